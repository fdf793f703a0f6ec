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


class Scales(_Lean):
    """LogNormal(log `median`, `spread`), for each of `count`."""

    support = constraints.independent(constraints.positive, 1)

    def __init__(self, median: float, spread: float, count: int, device: torch.device) -> None:
        self.centre, self.spread = math.log(median), spread
        super().__init__((count,), device)

    def _sample(self, empty: Tensor) -> Tensor:
        return empty.normal_(self.centre, self.spread).exp()

    def log_prob(self, value: Tensor) -> Tensor:
        logs, constant = value.log(), math.log(self.spread * math.sqrt(2 * math.pi))
        return ((logs - self.centre).square() * (-0.5 / self.spread**2) - logs - constant).sum(-1)


class Standard(_Lean):
    """Normal(0, 1), for each value of a matrix."""

    support = constraints.independent(constraints.real, 2)

    def _sample(self, empty: Tensor) -> Tensor:
        return empty.normal_()

    def log_prob(self, value: Tensor) -> Tensor:
        return -0.5 * (value.square().sum((-2, -1)) + self.event_shape.numel() * math.log(math.tau))
