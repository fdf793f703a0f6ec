"""From a guide, or from a sampler's draws, to a `Posterior`."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from pyro import poutine
from torch import Tensor

from pyro_vice.guides.columns import ColumnGuide, PointEstimate
from pyro_vice.guides.sites import Site
from pyro_vice.inference.devices import reseed
from pyro_vice.inference.trainer import Trainer, diverged
from pyro_vice.models.model import ViceModel
from pyro_vice.models.priors import Prior
from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.settings import FEATURE

STORED_VALUES = 4_000_000  # how much of a guide's draws a run keeps
MAX_SINGLE = 200_000  # values of a site beyond which its draws are stored as float16

Values = dict[str, Tensor]


@torch.no_grad()
def freeze_guide(trainer: Trainer, items: tuple[str, ...], rough: bool = False) -> Posterior:
    """A `rough` one serves to watch the fit: it rests on few draws."""
    model, guide = trainer.model, trainer.guide
    reseed(trainer.device, trainer.seed, trainer.step, stream=2)
    count = min(400, max(20, STORED_VALUES // max(1, model.n_items * len(model.kinds))))
    if not isinstance(guide, ColumnGuide):
        draws = _guide_draws(trainer, 16 if rough else count)
        return freeze_draws(model, trainer.sites, items, draws, step=trainer.step)
    loc = _weights(model, guide.median())
    if isinstance(guide, PointEstimate):
        scale, count = torch.zeros_like(loc), 1
    elif (exact := _exact_scale(model, guide.scales())) is not None:
        scale = exact
    else:
        scale = torch.stack([_weights(model, x) for x in _guide_draws(trainer, 64)]).std(0)
    others = [name for name in guide.sites if name not in _is_weights(model)]
    sites = {name: guide.draw(name, min(count, 2) if rough else count) for name in others}
    return _frozen(model, guide.sites, items, loc, scale, None, sites, 0, trainer.step)


@torch.no_grad()
def freeze_draws(
    model: ViceModel,
    sites: dict[str, Site],
    items: tuple[str, ...],
    draws: Iterable[Values],
    chains: int = 0,
    step: int = 0,
) -> Posterior:
    kept = list(draws)
    weights = torch.stack([_weights(model, values) for values in kept])
    others = {k: torch.stack([x[k] for x in kept]) for k in sites if k not in _is_weights(model)}
    loc = weights.mean(0)
    scale = (weights - loc).square_().sum(0).div_(max(1, len(kept) - 1)).sqrt_()
    return _frozen(model, sites, items, loc, scale, weights, others, chains, step)


def _frozen(
    model: ViceModel,
    sites: dict[str, Site],
    items: tuple[str, ...],
    loc: Tensor,
    scale: Tensor,
    draws: Tensor | None,
    others: Values,
    chains: int,
    step: int,
) -> Posterior:
    if not all(values.sum().isfinite() for values in (loc, scale, *others.values())):
        raise diverged(step)
    axes: dict[str, tuple[str, ...]] = {k: (axis,) for k in others if (axis := sites[k].axis)}
    axes |= {k: v for k, v in model.likelihood.declared.axes.items() if k in others}
    if model.prior.site in others and others[model.prior.site].shape[1:-1] == (len(items),):
        axes[model.prior.site] = ("item", FEATURE)
    # The weights may be derived from a site of the same name.
    names = {name: "latent_weights" if name == "weights" else name for name in others}
    return Posterior(
        _array(loc),
        _array(scale),
        items,
        model.design,
        draws=None if draws is None else _array(draws, compact=True),
        sites={names[name]: _array(values, compact=True) for name, values in others.items()},
        axes={names[name]: value for name, value in axes.items()},
        likelihood=model.likelihood.given,
        chains=chains,
        kinds=model.kinds,
    )


def _is_weights(model: ViceModel) -> tuple[str, ...]:
    """The sites that are the posterior's columns themselves."""
    own, site = type(model.prior), model.prior.site
    plain = {site: own.__call__ is Prior.__call__, "positions": own.positions is Prior.positions}
    return tuple(name for name, is_plain in plain.items() if is_plain)


def _weights(model: ViceModel, values: Values) -> Tensor:
    return poutine.condition(model.columns, values)()


def _exact_scale(model: ViceModel, scales: Values) -> Tensor | None:
    parts = [model.prior.position_scale(scales) if model.closed else model.positions()]
    if len(model.dimensions):
        if (features := model.prior.marginal_scale(scales)) is None:
            return None
        parts.append(features)
    return torch.cat(parts, dim=-1)


def _guide_draws(trainer: Trainer, count: int) -> Iterator[Values]:
    for _ in range(count):
        arguments = trainer.batches.trials, trainer.batches[trainer.step]
        nodes: Any = poutine.trace(trainer.guide).get_trace(*arguments).nodes
        yield {name: nodes[name]["value"] for name in trainer.sites}


def _array(values: Tensor, compact: bool = False) -> Floats:
    halve = compact and values.numel() > MAX_SINGLE and values.abs().max() < 1e4
    return np.array(values.detach().to("cpu", torch.float16 if halve else torch.float32).numpy())
