"""What a guide or a sampler needs to know of a model: its latent sites."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from pyro import poutine
from torch import Tensor
from torch.distributions import biject_to
from torch.distributions.transforms import Transform, identity_transform

from pyro_vice.errors import InputError
from pyro_vice.models.model import ViceModel
from pyro_vice.settings import CONTINUUM, FEATURE


class Site(NamedTuple):
    shape: torch.Size  # unconstrained
    transform: Transform | None  # from real numbers onto the support; None if they are the same
    axis: str | None  # its last, if that has a place for each feature, continuum or dimension
    distribution: Any
    device: torch.device

    def constrained(self, free: Tensor) -> Tensor:
        return self.transform(free) if self.transform else free

    def unconstrained(self, value: Tensor) -> Tensor:
        return self.transform.inv(value) if self.transform else value

    def typical(self) -> Tensor:
        """About the prior's median, unconstrained."""
        return self.unconstrained(self.distribution.sample((31,))).median(0).values


def latent_sites(model: ViceModel) -> dict[str, Site]:
    """Find the model's sites, and their last axes by running it with more dimensions."""
    features, closed = model.dimensions, model.closed
    # One more feature and two more continua, so that each axis grows by an amount of its own.
    wider = model.with_dimensions(torch.cat([features, features[:1]]), closed + closed[:1] * 2)
    found, other = sites_of(model.latent), sites_of(wider.latent)
    if model.prior.site not in found and len(features):
        raise InputError(f"The prior must sample a site named {model.prior.site!r}.")
    axes = {1: FEATURE, 2: CONTINUUM, 3: "dimension"}
    return {
        name: site._replace(axis=axes.get(sum(other[name].shape[-1:]) - sum(site.shape[-1:])))
        for name, site in found.items()
    }


def sites_of(program: Callable[[], Any]) -> dict[str, Site]:
    """The latent sites of any Pyro program."""
    sites = {}
    for name, node in _trace(program).items():
        try:
            transform = inner = biject_to(node["fn"].support)
        except NotImplementedError:
            raise InputError(
                f"The prior on {name!r} is not continuous, so no gradient reaches it. "
                "Choose a continuous distribution."
            ) from None
        while hasattr(inner, "base_transform"):
            inner = inner.base_transform
        sites[name] = Site(
            transform.inv(node["value"]).shape,  # `inverse_shape` would import SymPy
            None if inner == identity_transform else transform,
            None,
            node["fn"],
            node["value"].device,
        )
    return sites


def prior_sites(model: ViceModel) -> list[str]:
    """The names of those that the prior samples."""
    with torch.random.fork_rng([]):
        return list(_trace(model.columns))


def _trace(program: Callable[[], Any]) -> dict[str, Any]:
    with poutine.block(), torch.no_grad(), poutine.trace() as tracer:
        program()
    trace = tracer.trace
    if trace.param_nodes:
        raise InputError(
            f"The model has the learned parameter {trace.param_nodes[0]!r}. "
            "Give it a distribution with pyro.sample instead."
        )
    nodes = poutine.util.prune_subsample_sites(trace).iter_stochastic_nodes()
    return dict(nodes)
