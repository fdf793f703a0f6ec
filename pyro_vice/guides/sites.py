"""What a guide needs to know of a model: its latent sites."""

from typing import Any, NamedTuple

import torch
from pyro import poutine
from torch.distributions import biject_to
from torch.distributions.transforms import Transform, identity_transform

from pyro_vice.errors import InputError
from pyro_vice.models.model import ViceModel


class Site(NamedTuple):
    shape: torch.Size  # unconstrained
    transform: Transform | None  # from real numbers onto the support; None if they are the same
    by_dimension: bool  # whether the last axis is the dimensions


def latent_sites(model: ViceModel) -> dict[str, Site]:
    """Find the prior's sites by running it at two widths."""
    wider = torch.cat([model.dimensions, model.dimensions[:1]])
    found, other = _trace(model, model.dimensions), _trace(model, wider)
    if model.prior.site not in found:
        raise InputError(f"The prior must sample a site named {model.prior.site!r}.")
    sites = {}
    for name, node in found.items():
        try:
            transform = inner = biject_to(node["fn"].support)
        except NotImplementedError:
            raise InputError(
                f"The prior on {name!r} is not continuous, so no gradient reaches it. "
                "Choose a continuous distribution."
            ) from None
        while hasattr(inner, "base_transform"):
            inner = inner.base_transform
        shape = node["value"].shape
        sites[name] = Site(
            torch.Size(transform.inverse_shape(shape)),
            None if inner == identity_transform else transform,
            shape != other[name]["value"].shape,
        )
    return sites


def _trace(model: ViceModel, dimensions: torch.Tensor) -> dict[str, Any]:
    with poutine.block(), torch.no_grad():
        trace = poutine.trace(model.prior).get_trace(model.n_items, dimensions)
    if trace.param_nodes:
        raise InputError(
            f"The prior has the learned parameter {trace.param_nodes[0]!r}. "
            "Give it a distribution with pyro.sample instead."
        )
    nodes = poutine.util.prune_subsample_sites(trace).iter_stochastic_nodes()
    return dict(nodes)
