"""Draws that need a run's Pyro model again: from its prior, and by NUTS."""

from typing import Any

import numpy as np
import torch

from pyro_vice.errors import InputError
from pyro_vice.inference.devices import isolated, reseed
from pyro_vice.inference.nuts import Chains, run_chains
from pyro_vice.models.model import ViceModel
from pyro_vice.posterior.frozen import Floats
from pyro_vice.posterior.similarity import Rows
from pyro_vice.runs.rebuilding import model_of
from pyro_vice.runs.run import Run
from pyro_vice.settings import is_built_in

MAX_NUTS_WEIGHTS, MAX_NUTS_ROWS = 5_000, 200_000
_CPU = torch.device("cpu")


def sample_prior(model: ViceModel, rows: Rows, draws: int, seed: int) -> Floats:
    """Draws x `rows` x dimensions."""
    with isolated(_CPU), torch.no_grad():
        reseed(_CPU, seed, 0, stream=4)
        each = (model.columns().numpy()[rows] for _ in range(draws))
        return np.stack(list(each))


def sample_nuts(
    run: Run, *, chains: int = 4, samples: int = 250, seed: int = 0, prior: Any = None
) -> Chains:
    """NUTS on the run's kept dimensions, each chain starting at a draw from its guide.

    A prior that was given as an object is not stored with a run, so pass it again.
    """
    if chains < 2 or samples < 10:
        raise InputError("NUTS needs `chains=2` and `samples=10` at least, to judge its mixing.")
    model = model_of(run, prior)
    if model is None or run.split is None or run.posterior.is_point:
        raise InputError(
            "NUTS checks a guide with uncertainty against the model that it was fitted to. This "
            "run is a point estimate, has no dimension, was imported or enlarged, or had a prior "
            "of your own: pass that as sample_nuts(run, prior=...)."
        )
    weights, train = run.posterior.loc.size, run.split.train
    if weights > MAX_NUTS_WEIGHTS or len(train) > MAX_NUTS_ROWS:
        raise InputError(
            f"NUTS is for up to {MAX_NUTS_WEIGHTS:,} weights and {MAX_NUTS_ROWS:,} judgments; this "
            f"run has {weights:,} and {len(train):,}. Diagnose it without NUTS."
        )
    starts = list(run.posterior.each(chains, seed, mirrored=False))
    replay = prior is None and is_built_in(model.likelihood.given)
    return run_chains(model, train, starts, samples, seed, replay)
