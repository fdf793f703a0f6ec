"""Read the weights' loc and scale from any guide."""

from typing import Any

import numpy as np
import torch
from pyro import poutine
from torch import Tensor

from pyro_vice.guides.columns import ColumnGuide, PointEstimate
from pyro_vice.inference.devices import reseed
from pyro_vice.inference.trainer import Trainer, diverged
from pyro_vice.posterior.frozen import Floats

STORED_VALUES = 4_000_000  # how much of a correlated guide's draws a run keeps


@torch.no_grad()
def weight_moments(trainer: Trainer, rough: bool = False) -> tuple[Floats, Floats, Floats | None]:
    """Loc, scale and, for a guide that may correlate the weights, draws."""
    model, guide = trainer.model, trainer.guide
    reseed(trainer.device, trainer.seed, trainer.step, stream=2)
    stored = None
    if isinstance(guide, ColumnGuide):
        loc = poutine.condition(model.prior, guide.median())(model.n_items, model.dimensions)
        if isinstance(guide, PointEstimate):
            scale = torch.zeros_like(loc)
        else:
            exact = model.prior.marginal_scale({k: v.exp() for k, v in guide.log_scales.items()})
            scale = _sampled(trainer, 64, 0)[1] if exact is None else exact
    elif rough:
        loc, scale, _ = _sampled(trainer, 16, 0)
    else:
        size = model.n_items * len(model.dimensions)
        loc, scale, stored = _sampled(trainer, 1000, min(400, max(20, STORED_VALUES // size)))
    if not (loc.isfinite().all() and scale.isfinite().all()):
        raise diverged(trainer.step)
    return _array(loc), _array(scale), None if stored is None else _array(stored)


def _sampled(trainer: Trainer, count: int, stored: int) -> tuple[Tensor, Tensor, Tensor | None]:
    model, draws = trainer.model, []
    mean: Any = 0.0
    squares: Any = 0.0
    for seen in range(1, count + 1):
        trace = poutine.trace(trainer.guide).get_trace(
            trainer.triplets, trainer.batches[trainer.step]
        )
        weights = poutine.replay(model.prior, trace)(model.n_items, model.dimensions)
        change = weights - mean
        mean = mean + change / seen
        squares = squares + change * (weights - mean)
        if seen <= stored:
            draws.append(weights)
    return mean, (squares / (count - 1)).sqrt(), torch.stack(draws) if draws else None


def _array(values: Tensor) -> Floats:
    return np.array(values.detach().cpu().numpy(), dtype=np.float32)
