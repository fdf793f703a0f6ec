"""The categorical choice in a triplet, and three ways to compute it."""

from typing import Any, ClassVar

import torch
from pyro.distributions import Categorical, TorchDistribution, constraints
from torch import Size, Tensor

from pyro_vice.data.tasks import Task

MAX_PRODUCT_ITEMS = 4096  # beyond this, an items x items matrix is not worth its memory
# Below both, plain torch is done before Numba would have loaded.
SMALL_ITEMS, SMALL_BATCH = 400, 8192


def gather_logits(embedding: Tensor, trials: Tensor, options: int) -> Tensor:
    """The pairs' dot products, from each trial's three rows. Shape (..., options, trials)."""
    a, b, c = (embedding[..., trials[:, column], :] for column in range(3))
    pairs = ((a, b), (a, c), (b, c))[:options]
    return torch.stack([(left * right).sum(-1) for left, right in pairs], dim=-2)


def product_logits(embedding: Tensor, trials: Tensor, options: int) -> Tensor:
    """The same, looked up in the matrix of all dot products."""
    size = embedding.shape[-2]
    a, b, c = trials.long().unbind(1)
    pairs = ((a, b), (a, c), (b, c))[:options]
    cells = torch.cat([right.add(left, alpha=size) for left, right in pairs])
    products = (embedding @ embedding.mT).flatten(-2)
    # Only indexing has a reproducible gradient on CUDA; index_select is faster on the CPU.
    chosen = products.index_select(-1, cells) if cells.is_cpu else products[..., cells]
    return chosen.unflatten(-1, (options, len(trials)))


class TripletChoice(TorchDistribution):
    """A categorical distribution over the pair that is kept together in `triplets[rows]`.

    Option 0 keeps columns (0, 1), option 1 keeps (0, 2), and option 2, which the anchor task
    lacks, keeps (1, 2). On the CPU, large batches of `first_option` go through a fused kernel.
    """

    arg_constraints: ClassVar[dict[str, Any]] = {}

    def __init__(self, embedding: Tensor, triplets: Tensor, rows: Tensor, task: str) -> None:
        self.embedding, self.triplets, self.rows = embedding, triplets, rows
        self.options = len(Task(task).options)
        self.first_option = rows.new_zeros(()).expand(len(rows))
        # Vectorised particles arrive as (particles, 1, items, dimensions); trials take the 1.
        particles = embedding.shape[:-2]
        self._particles = particles[:-1] if particles[-1:] == (1,) else particles
        super().__init__(Size((*self._particles, len(rows))), validate_args=False)

    @property
    def support(self) -> Any:
        return constraints.integer_interval(0, self.options - 1)

    @property
    def logits(self) -> Tensor:
        return self._logits().mT

    def sample(self, sample_shape: Any = ()) -> Tensor:
        return Categorical(logits=self.logits).sample(Size(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        if value is not self.first_option:
            return Categorical(logits=self.logits).log_prob(value)
        if self._suits_kernel():
            from pyro_vice.models.kernel import fused_log_prob

            return fused_log_prob(self.embedding, self.triplets, self.rows, self.options == 2)
        return self._logits().log_softmax(-2)[..., 0, :]

    def _suits_kernel(self) -> bool:
        embedding = self.embedding
        small = len(embedding) <= SMALL_ITEMS and len(self.rows) <= SMALL_BATCH
        plain = embedding.ndim == 2 and embedding.dtype == torch.float32
        return embedding.is_cpu and plain and not small and not torch.jit.is_tracing()

    def _logits(self) -> Tensor:
        n_items, n_dimensions = self.embedding.shape[-2:]
        embedding = self.embedding.reshape(*self._particles, n_items, n_dimensions)
        trials = self.triplets.index_select(0, self.rows)
        dense = n_items <= MAX_PRODUCT_ITEMS and n_items**2 <= 8 * len(trials) * n_dimensions
        return (product_logits if dense else gather_logits)(embedding, trials, self.options)
