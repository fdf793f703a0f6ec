"""From settings, names and objects to a model and a guide."""

import inspect
from functools import partial
from typing import Any

import pyro.distributions as dist
import torch
from pyro import poutine
from pyro.infer import autoguide

from pyro_vice.data.judgments import Design, Judgments
from pyro_vice.errors import InputError
from pyro_vice.guides.columns import ColumnGuide, MeanFieldNormal, PointEstimate
from pyro_vice.guides.sites import latent_sites
from pyro_vice.inference.problem import Problem
from pyro_vice.models.informed import FeaturePrior, HypothesisPrior
from pyro_vice.models.model import ViceModel
from pyro_vice.models.priors import LaplaceSpikeAndSlab, Prior, SpikeAndSlab
from pyro_vice.models.trials import trials_of
from pyro_vice.settings import Settings, is_built_in, is_personal, is_point

RANK = 16


def build_model(problem: Problem, settings: Settings, device: torch.device) -> ViceModel:
    """The model in which the guide first finds the features, for resolved `settings`."""
    prior: Any = _named_prior(settings) if isinstance(settings.prior, str) else settings.prior
    train = problem.split.train
    if isinstance(prior, torch.distributions.Distribution):
        shape, wanted = (
            prior.batch_shape + prior.event_shape,
            (len(train.items), settings.dimensions),
        )
        if len(shape) > 2 or any(a not in (1, b) for a, b in zip(shape[::-1], wanted[::-1])):  # noqa: B905
            raise InputError(
                f"The prior's shape {tuple(shape)} does not broadcast to {wanted[0]} items by "
                f"{wanted[1]} dimensions. Change its parameters, or `dimensions`."
            )
    if problem.hypothesis is not None:
        prior = HypothesisPrior(problem.hypothesis, problem.names, settings.dimensions, prior)
    if problem.features is not None:
        prior = FeaturePrior(problem.features, prior)
    # With terms of their own, items could hide which of them lack a feature. Those come later.
    likelihood = tuple(part for part in settings.guided_likelihood if part != "own")
    design = design_of(problem.split.everything, likelihood)
    return ViceModel(len(train.items), settings.dimensions, prior, design, device, likelihood)


def design_of(judgments: Judgments, likelihood: tuple[Any, ...]) -> Design:
    """A likelihood of the user's own may read who answered, so it is told."""
    return judgments.design(is_personal(likelihood))


@torch.no_grad()
def check_likelihood(model: ViceModel, guide: ColumnGuide, train: Judgments) -> None:
    """Try a likelihood of the user's own on a few trials, before the long work."""
    if is_built_in(model.likelihood.given):
        return
    _, rule = poutine.condition(model.latent, guide.median())()
    for _, trials in trials_of(train[:: 1 + len(train) // 500], model.design, guide.loc.device):
        totals = trials.task.response.expected(rule, trials).sum(-1)
        if totals.isnan().any():
            raise InputError(
                "The likelihood gives NaN at the start of the fit. Look for a logarithm or a root "
                "of a negative number, or a division by zero: many weights are exactly 0."
            )
        if not trials.task.response.is_numeric and (totals - 1).abs().max() > 1e-3:
            raise InputError(
                "The likelihood's probabilities do not add up to 1. Its `choose` must return log "
                "probabilities, as log_softmax(-1) does."
            )


def _named_prior(settings: Settings) -> Prior | torch.distributions.Distribution:
    if settings.method == "spose":
        return dist.Laplace(0.0, 1 / settings.l1)
    if settings.prior in ("laplace", "normal"):
        return (dist.Laplace if settings.prior == "laplace" else dist.Normal)(0.0, settings.scale)
    family = LaplaceSpikeAndSlab if settings.prior == "laplace-spike-and-slab" else SpikeAndSlab
    return family(settings.spike, settings.slab, settings.pi)


def guide_factory(settings: Settings) -> Any:
    """What makes the final guide from a model."""
    named = {
        "mean-field": MeanFieldNormal,
        "point": PointEstimate,
        "low-rank": partial(autoguide.AutoLowRankMultivariateNormal, rank=RANK),
    }
    factory = named[settings.guide] if isinstance(settings.guide, str) else settings.guide
    if not callable(factory) or isinstance(factory, torch.nn.Module):
        raise InputError(
            "A guide must be a name, or a class or function that makes a guide from a model, such "
            "as AutoNormal: pruning changes the model, so a ready-made guide would not fit it."
        )
    return factory


def searching_guide(model: ViceModel, factory: Any, settings: Settings) -> ColumnGuide:
    """The guide that finds the dimensions, at its start.

    It is the mean-field one, so that another guide changes the posterior and not the search. The
    exceptions are a column guide of the user's own, and a prior or pruning that needs points.
    """
    if factory is PointEstimate:
        factory(model)  # it refuses some priors, and should before the search
    if factory is PointEstimate or ColumnGuide not in getattr(factory, "__mro__", ()):
        by_magnitude = is_point(factory) and settings.pruning == "magnitude"
        restricted = latent_sites(model)[model.prior.site].transform
        factory = PointEstimate if by_magnitude or restricted else MeanFieldNormal
    guide = factory(model)
    with torch.no_grad():
        if settings.init == "paper":
            guide.loc.normal_(0, (2 / settings.dimensions) ** 0.5)
            if guide.log_scales:
                guide.log_scales[guide.weights_site].fill_(-1 / guide.loc.std())
            else:
                guide.loc.abs_()
        if model.prior.start is not None:
            guide.loc[:, : len(model.prior.names)] = model.prior.start
    guide.constrain()
    return guide


def final_guide(model: ViceModel, factory: Any, found: ColumnGuide) -> Any:
    """Any other guide, started where the search ended if it can be."""
    options: dict[str, Any] = {}
    if "init_loc_fn" in inspect.signature(factory).parameters:
        values = {name: value.detach().clone() for name, value in found.median().items()}
        options["init_loc_fn"] = autoguide.init_to_value(values=values)
    guide = factory(model, **options)
    if isinstance(guide, ColumnGuide):
        guide.locs.load_state_dict(found.locs.state_dict())
        guide.constrain()
    return guide
