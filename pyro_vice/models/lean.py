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
    """`most` x Beta(1, `against`), for one rate."""

    def __init__(self, against: float, device: torch.device, most: float = 1.0) -> None:
        self.against, self.most = against, most
        super().__init__((), device)

    @property
    def support(self) -> Any:
        return constraints.interval(0.0, self.most)

    def _sample(self, empty: Tensor) -> Tensor:
        return self.most * (1 - empty.uniform_(1e-6, 1 - 1e-4) ** (1 / self.against))

    def log_prob(self, value: Tensor) -> Tensor:
        density_at_zero = self.against / self.most
        return (self.against - 1) * (1 - value / self.most).log() + math.log(density_at_zero)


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


class Normals(_Lean):
    """Zero-mean Normals of one fixed scale."""

    def __init__(self, scale: float, shape: tuple[int, ...], device: torch.device) -> None:
        self.scale = scale
        super().__init__(shape, device)

    @property
    def support(self) -> Any:
        return constraints.independent(constraints.real, self.event_dim)

    def _sample(self, empty: Tensor) -> Tensor:
        return empty.normal_(0, self.scale)

    def log_prob(self, value: Tensor) -> Tensor:
        squares = value.square()
        squares = squares.sum(tuple(range(-self.event_dim, 0))) if self.event_dim else squares
        return squares * (-0.5 / self.scale**2) + self.event_shape.numel() * self._log_height()

    def _log_height(self) -> float:
        return -0.5 * math.log(2 * math.pi * self.scale**2)


class Spreads(Normals):
    """HalfNormals of one fixed scale."""

    @property
    def support(self) -> Any:
        return constraints.independent(constraints.positive, self.event_dim)

    def _sample(self, empty: Tensor) -> Tensor:
        return super()._sample(empty).abs()

    def _log_height(self) -> float:
        return super()._log_height() + math.log(2)
