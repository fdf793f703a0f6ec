"""Priors on the weights."""

import copy
from typing import Any, ClassVar, Self

import pyro
import pyro.distributions as dist
import torch
from numpy.typing import ArrayLike
from torch import Size, Tensor
from torch.distributions import Distribution, constraints
from torch.distributions.transforms import Transform
from torch.nn.functional import softplus

from pyro_vice.errors import InputError
from pyro_vice.models.lean import Normals
from pyro_vice.settings import PI, SLAB, SPIKE

FOLLOWS = 0.8  # the least r at which a dimension may bear a column's name


class SpikeAndSlab(dist.MixtureSameFamily):
    """`pi Normal(0, spike) + (1 - pi) Normal(0, slab)`, where `pi` may differ by weight.

    It is the stock mixture, with the support that autoguides and NUTS need and a faster density.
    """

    support = constraints.real
    family: ClassVar[Any] = dist.Normal

    def __init__(self, spike: float = SPIKE, slab: float = SLAB, pi: float | Tensor = PI) -> None:
        self.pi = torch.as_tensor(pi, dtype=torch.get_default_dtype())
        if not 0 < spike < slab:
            raise InputError(f"The spike ({spike}) must be above 0 and below the slab ({slab}).")
        if not ((self.pi > 0) & (self.pi < 1)).all():
            raise InputError("pi, the spike's probability, must lie strictly between 0 and 1.")
        self.spike, self.slab = spike, slab
        scales = self.pi.new_tensor([spike, slab]).expand(*self.pi.shape, 2)
        super().__init__(
            dist.Categorical(torch.stack([self.pi, 1 - self.pi], dim=-1)),
            self.family(torch.zeros_like(scales), scales),
        )
        at_zero = self.component_distribution.log_prob(self.pi.new_zeros(()))
        in_spike, self._in_slab = (self.mixture_distribution.logits + at_zero).unbind(-1)
        self._odds = in_spike - self._in_slab

    def _energy(self, value: Tensor) -> tuple[Tensor, float, float]:
        """A component's log density is its value at zero less `distance * rate`."""
        return value * value, 0.5 / self.spike**2, 0.5 / self.slab**2

    def log_prob(self, value: Tensor) -> Tensor:
        distance, spike_rate, slab_rate = self._energy(value)
        # Far out the spike adds nothing, and exp is slow where it underflows.
        odds = self._odds.sub(distance, alpha=spike_rate - slab_rate).clamp(min=-30)
        return self._in_slab.sub(distance, alpha=slab_rate) + softplus(odds)

    def expand(self, batch_shape: Any, _instance: Any = None) -> Distribution:
        return dist.torch_distribution.ExpandedDistribution(self, Size(batch_shape))


class LaplaceSpikeAndSlab(SpikeAndSlab):
    """`pi Laplace(0, spike) + (1 - pi) Laplace(0, slab)`."""

    family = dist.Laplace

    def _energy(self, value: Tensor) -> tuple[Tensor, float, float]:
        return value.abs(), 1 / self.spike, 1 / self.slab


class Prior:
    """A Pyro program that samples the items x dimensions weights.

    This class draws them from one distribution, whose shape must broadcast to items x starting
    dimensions. For a hierarchical prior, override `__call__`; a latent site with one value for
    each dimension must have the dimensions on its last axis.
    """

    site = "weights"  # the latent items x dimensions site
    position_unit = 1.0  # how far one unit of the site "positions" moves an item
    names: tuple[str, ...] = ()  # of the first dimensions
    start: Tensor | None = None  # items x names: where the named dimensions begin
    start_spreads: ClassVar[dict[str, float]] = {}  # of a site's random start, if not the usual

    def __init__(self, distribution: Distribution) -> None:
        if not isinstance(distribution, Distribution):
            raise InputError(
                f"A prior must be a name, a Pyro distribution or a Prior, not {distribution!r}."
            )
        self.distribution = distribution

    def __call__(self, n_items: int, dimensions: Tensor) -> Tensor:
        return pyro.sample(self.site, WeightMatrix(self.distribution, n_items, dimensions))

    def positions(self, n_items: int, count: int, device: torch.device) -> Tensor:
        """Sample the items' places along `count` continua. Their gains give them their scale."""
        return pyro.sample("positions", Normals(1.0, (n_items, count), device))

    def to(self, device: torch.device | str) -> Self:
        """A copy with its tensors on `device`, in torch's default precision."""
        return _moved(self, device)

    def name_for(self, column: int, weights: ArrayLike) -> str | None:
        """The name of a starting dimension, if its fitted `weights` still follow its start."""
        if column >= len(self.names) or self.start is None:
            return None
        pair = torch.stack([self.start[:, column].cpu(), torch.tensor(weights)])
        return self.names[column] if pair.corrcoef()[0, 1] >= FOLLOWS else None

    def position_scale(self, scales: dict[str, Tensor]) -> Tensor:
        """The positions' scale under independent Normal sites."""
        return scales["positions"]

    def marginal_scale(self, scales: dict[str, Tensor]) -> Tensor | None:
        """The weights' scale under independent Normal sites; None if it has to be sampled."""
        return scales[self.site] if type(self).__call__ is Prior.__call__ else None


def _moved(value: Any, device: torch.device | str) -> Any:
    if isinstance(value, Tensor):
        return value.to(device, torch.get_default_dtype() if value.is_floating_point() else None)
    if isinstance(value, list):
        return [_moved(part, device) for part in value]
    if isinstance(value, Prior | Distribution | Transform):
        value = copy.copy(value)
        fields = vars(value)
        fields.update({name: _moved(fields[name], device) for name in fields if name != "_inv"})
    return value


class WeightMatrix(dist.TorchDistribution):
    """`base` broadcast over the items and the chosen columns, as one event."""

    arg_constraints: ClassVar[dict[str, Any]] = {}

    def __init__(
        self, base: Distribution, n_items: int, dimensions: Tensor, batch_shape: Any = ()
    ) -> None:
        self.base, self.dimensions = base, dimensions
        shape = base.batch_shape + base.event_shape
        self._columns = shape[-1] if shape and shape[-1] > 1 else None
        super().__init__(Size(batch_shape), Size((n_items, len(dimensions))), validate_args=False)

    @property
    def support(self) -> Any:
        return constraints.independent(self.base.support, 2 - len(self.base.event_shape))

    def expand(self, batch_shape: Any, _instance: Any = None) -> "WeightMatrix":
        return WeightMatrix(self.base, self.event_shape[0], self.dimensions, batch_shape)

    def sample(self, sample_shape: Any = ()) -> Tensor:
        *leading, width = self.shape(Size(sample_shape))
        shape = (*leading, self._columns or width)
        values = self.base.expand(Size(shape[: len(shape) - len(self.base.event_shape)])).sample()
        return values[..., self.dimensions] if self._columns else values

    def log_prob(self, value: Tensor) -> Tensor:
        event_axes = len(self.base.event_shape)
        if self._columns:
            # Unused columns stand at zero, where the likelihood would not see them either.
            full = value.new_zeros(*value.shape[:-1], self._columns)
            density = self.base.log_prob(full.index_copy(-1, self.dimensions, value))
            density = density if event_axes else density.index_select(-1, self.dimensions)
        else:
            density = self.base.log_prob(value)
        return density if event_axes == 2 else density.sum((-2, -1)[event_axes:])
