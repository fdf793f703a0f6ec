"""Stock distributions with short densities. A sampler's step pays for every tensor operation."""

import math
from typing import Any, ClassVar

import torch
from pyro.distributions import TorchDistribution, constraints
from torch import Size, Tensor


class _Lean(TorchDistribution):
    arg_constraints: ClassVar[dict[str, Any]] = {}

    def __init__(self, shape: tuple[int, ...], device: torch.device) -> None:
        self.device = device
        super().__init__(event_shape=Size(shape), validate_args=False)

    def sample(self, sample_shape: Any = ()) -> Tensor:
        return self._sample(torch.empty(self.shape(Size(sample_shape)), device=self.device))

    def _sample(self, empty: Tensor) -> Tensor:
        raise NotImplementedError


class Rare(_Lean):
    """Beta(1, `against`), for one rate."""

    support = constraints.unit_interval

    def __init__(self, against: float, device: torch.device) -> None:
        self.against = against
        super().__init__((), device)

    def _sample(self, empty: Tensor) -> Tensor:
        return 1 - empty.uniform_(1e-6, 1 - 1e-4) ** (1 / self.against)

    def log_prob(self, value: Tensor) -> Tensor:
        return (self.against - 1) * (1 - value).log() + math.log(self.against)


class Variances(_Lean):
    """InverseGamma(1/2, `rate`), for each of `count`: unlikely near zero, but free to be large."""

    support = constraints.independent(constraints.positive, 1)

    def __init__(self, rate: float, count: int, device: torch.device) -> None:
        self.rate = rate
        super().__init__((count,), device)

    def _sample(self, empty: Tensor) -> Tensor:
        return 2 * self.rate / empty.normal_().square().clamp(min=1e-8)

    def log_prob(self, value: Tensor) -> Tensor:
        constant = 0.5 * math.log(self.rate / math.pi)
        return (constant - value.reciprocal() * self.rate - 1.5 * value.log()).sum(-1)


class Columns(_Lean):
    """`n_items` rows of zero-mean Normals, with a variance for each column."""

    support = constraints.independent(constraints.real, 2)

    def __init__(self, variance: Tensor, n_items: int) -> None:
        self.column_variance = variance
        super().__init__((n_items, variance.shape[-1]), variance.device)

    def _sample(self, empty: Tensor) -> Tensor:
        return empty.normal_() * self.column_variance.sqrt()

    def log_prob(self, value: Tensor) -> Tensor:
        variance, n_items = self.column_variance, self.event_shape[0]
        squares = value.square().sum(-2) / variance
        return -0.5 * (squares + n_items * (variance.log() + math.log(2 * math.pi))).sum(-1)
