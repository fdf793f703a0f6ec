"""Priors that bring in knowledge about the items."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.distributions import Distribution

from pyro_vice.errors import InputError
from pyro_vice.models.priors import Prior, SpikeAndSlab

DOUBT = 0.01  # the chance that the table is wrong about an item
MAX_COMPONENTS = 256
RESIDUAL_SHARE = 0.5  # what the features explain, the residual need not
MAP_UNIT = 0.3  # one entry of the map moves every item, so its steps must be smaller


class HypothesisPrior(Prior):
    """A spike-and-slab prior that says which items load on the first, named dimensions.

    `membership` is items x names, from 0 (should not load) to 1 (should). The remaining columns,
    up to `n_dimensions`, keep the prior `free`.
    """

    def __init__(
        self,
        membership: ArrayLike,
        names: Sequence[str],
        n_dimensions: int,
        free: SpikeAndSlab | None = None,
    ) -> None:
        free = SpikeAndSlab() if free is None else free
        self.start = torch.tensor(np.asarray(membership), dtype=torch.float32)
        self.names = tuple(names)
        if len(names) > n_dimensions:
            raise InputError(
                f"The hypothesis names {len(names)} dimensions, but the model starts with "
                f"{n_dimensions}. Raise `dimensions`."
            )
        pi = free.pi.expand(len(self.start), n_dimensions).clone()
        pi[:, : len(names)] = 1 - DOUBT - (1 - 2 * DOUBT) * self.start
        super().__init__(type(free)(free.spike, free.slab, pi))


class FeaturePrior(Prior):
    """Weights whose mean is a learned linear map of the items' features.

        log strength ~ Normal(0, 2)
        map ~ Normal(0, strength)          components x dimensions
        weights = components(features) @ map + residual / 2

    The residual has the prior `residual`. Features that explain nothing drive the strength to 0.
    Positions along continua get a map and a strength of their own.
    """

    site, position_unit = "residual", RESIDUAL_SHARE
    # From a start that ignores the features, dimensions die before the map is learned.
    start_spreads: ClassVar[dict[str, float]] = {"map": 1.3, "residual": 0.1}

    def __init__(self, features: ArrayLike, residual: Prior | Distribution | None = None) -> None:
        residual = SpikeAndSlab() if residual is None else residual
        if isinstance(residual, Prior):
            if type(residual).__call__ is not Prior.__call__:
                raise InputError("Features cannot be added to a hierarchical prior.")
            self.names, self.start = residual.names, residual.start
            residual = residual.distribution
        super().__init__(residual)
        self.components = MAP_UNIT * _principal_components(features)

    def __call__(self, n_items: int, dimensions: Tensor) -> Tensor:
        mapped = self._mapped("", len(dimensions))
        return mapped + RESIDUAL_SHARE * super().__call__(n_items, dimensions)

    def positions(self, n_items: int, count: int, device: torch.device) -> Tensor:
        mapped = self._mapped("continuum_", count)
        return mapped + RESIDUAL_SHARE * super().positions(n_items, count, device)

    def _mapped(self, prefix: str, count: int) -> Tensor:
        zero = self.components.new_zeros(())
        strength = pyro.sample(f"{prefix}log_strength", dist.Normal(zero, zero + 2)).exp()
        shape = (*strength.shape, self.components.shape[1], count)
        entries = dist.Normal(zero, strength[..., None, None]).expand(shape).to_event(2)
        return self.components @ pyro.sample(f"{prefix}map", entries)

    def marginal_scale(self, scales: dict[str, Tensor]) -> Tensor:
        mapped = self.components.square() @ scales["map"].square()
        return (mapped + (RESIDUAL_SHARE * scales[self.site]) ** 2).sqrt()

    def position_scale(self, scales: dict[str, Tensor]) -> Tensor:
        mapped = self.components.square() @ scales["continuum_map"].square()
        return (mapped + (RESIDUAL_SHARE * scales["positions"]) ** 2).sqrt()


def _principal_components(features: ArrayLike) -> Tensor:
    """Leading components of the standardised features, with a total variance of 1.

    Each has a spread in proportion to its eigenvalue, so that the minor ones need more evidence.
    """
    values = torch.tensor(np.asarray(features), dtype=torch.float64)
    values = values[:, values.std(0) > 0]
    if not values.shape[1]:
        raise InputError("Every feature is the same for all items, so they cannot inform a prior.")
    values = ((values - values.mean(0)) / values.std(0)).float()
    tall = len(values) >= values.shape[1]
    variances, vectors = torch.linalg.eigh(values.T @ values if tall else values @ values.T)
    count = min(MAX_COMPONENTS, int((variances > 1e-5 * variances[-1]).sum()))
    variances, vectors = variances[-count:], vectors[:, -count:]
    components = values @ vectors if tall else vectors * variances.sqrt()
    components = components * variances.sqrt()
    return (components / components.square().sum(1).mean().sqrt()).contiguous()
