"""The choice log-likelihood and its gradient in one pass over the trials, on the CPU."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd.function import once_differentiable

from pyro_vice.models.simd import LANES, add_pair_gradients, pair_products, softmax_in_place
from pyro_vice.threads import run_in_threads

BLOCK = 64  # trials whose rows stay in the first-level cache between the two sweeps
MIN_SHARD = 16_384  # fewer trials do not repay a thread's wake-up
MAX_SHARDS = 4

f32 = np.float32


def _compiled(function: Callable[..., Any]) -> Any:
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no writable cache folder
        return numba.njit(**options)(function)


@_compiled
def _sweep(
    embedding: NDArray[np.float32],
    triplets: NDArray[np.int32],
    rows: NDArray[np.int64],
    anchored: bool,
    weights: NDArray[np.float32],
    log_probs: NDArray[np.float32],
    gradient: NDArray[np.float32],
) -> bool:
    """Fill `log_probs`, and `gradient` unless it is empty. Empty `weights` stand for ones."""
    items = np.empty((BLOCK, 3), np.int32)
    scores = np.zeros((4, BLOCK), f32)
    ab, ac, bc = scores[0], scores[1], scores[2]
    for start in range(0, len(rows), BLOCK):
        size = min(BLOCK, len(rows) - start)
        for i in range(size):
            row = np.uint64(rows[start + i])
            if row >= len(triplets):
                return False
            for column in range(3):
                items[i, column] = triplets[row, column]
                if np.uint32(items[i, column]) >= len(embedding):
                    return False
        for i in range(size):
            ab[i], ac[i], bc[i] = pair_products(embedding, (items[i, 0], items[i, 1], items[i, 2]))
        for i in range(0, size, LANES):
            softmax_in_place(scores, i, anchored)
        for i in range(size):
            log_probs[start + i] = scores[3, i]
        if len(gradient):
            for i in range(size):
                weight = weights[start + i] if len(weights) else f32(1)
                add_pair_gradients(
                    gradient,
                    embedding,
                    (items[i, 0], items[i, 1], items[i, 2]),
                    (weight * ab[i], weight * ac[i], weight * bc[i]),
                )
    return True


def _evaluate(
    embedding: Tensor,
    triplets: Tensor,
    rows: Tensor,
    anchored: bool,
    with_gradient: bool,
    weights: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    n_items, n_dimensions = embedding.shape
    padded = torch.nn.functional.pad(embedding.detach(), (0, -n_dimensions % LANES)).contiguous()
    # The shards depend on the sizes alone, so the sum is the same on any number of threads.
    shards = int(np.clip(len(rows) // max(MIN_SHARD, 8 * n_items), 1, MAX_SHARDS))
    shards -= shards == 3
    edges = np.linspace(0, len(rows), shards + 1).astype(int)
    log_probs = padded.new_empty(len(rows))
    gradients = padded.new_empty(shards, n_items if with_gradient else 0, padded.shape[1])
    matrix, table, order = padded.numpy(), triplets.numpy(), rows.numpy()
    scale = np.empty(0, f32) if weights is None else weights.contiguous().numpy()
    outputs, buffers = log_probs.numpy(), gradients.numpy()

    def sweep(shard: int) -> bool:
        part = slice(edges[shard], edges[shard + 1])
        buffers[shard] = 0
        return _sweep(
            matrix, table, order[part], anchored, scale[part], outputs[part], buffers[shard]
        )

    if not all(run_in_threads(sweep, shards)):
        raise IndexError(f"A trial or an item is out of range; the model has {n_items} items.")
    return log_probs, gradients.sum(0)[:, :n_dimensions]


class _FusedLogProb(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, embedding: Tensor, triplets: Tensor, rows: Tensor, anchored: bool
    ) -> Tensor:
        ctx.evaluate = partial(_evaluate, triplets=triplets, rows=rows, anchored=anchored)
        log_probs, ctx.gradient = ctx.evaluate(embedding, with_gradient=ctx.needs_input_grad[0])
        ctx.save_for_backward(embedding)
        return log_probs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        # An ELBO weighs all trials alike, and then the forward pass has done the work.
        values = upstream.numpy()
        if len(values) and values.min() == values.max():
            return ctx.gradient * upstream[0], None, None, None
        (embedding,) = ctx.saved_tensors
        return ctx.evaluate(embedding, with_gradient=True, weights=upstream)[1], None, None, None


def fused_log_prob(embedding: Tensor, triplets: Tensor, rows: Tensor, anchored: bool) -> Tensor:
    """Log probability that each of `triplets[rows]` keeps its first two items together."""
    return _FusedLogProb.apply(embedding, triplets.int().contiguous(), rows.contiguous(), anchored)
