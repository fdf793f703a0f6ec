"""A run as ArviZ data: `InferenceData` up to ArviZ 0.23, `DataTree` from 1.0."""

import logging
import os
import warnings
from typing import Any

import numpy as np
import xarray as xr

from pyro_vice._version import __version__
from pyro_vice.atomic import atomic_path
from pyro_vice.data.judgments import Judgments
from pyro_vice.data.tasks import Task
from pyro_vice.diagnostics.sampling import model_of, sample_prior
from pyro_vice.errors import InputError
from pyro_vice.inference.nuts import Chains
from pyro_vice.posterior.prediction import log_softmax, pair_logits
from pyro_vice.runs.run import Run

with warnings.catch_warnings():
    warnings.simplefilter("ignore", FutureWarning)  # 0.23 announces 1.0, which works here too
    import arviz

log = logging.getLogger(__name__)

MAX_VALUES = 10_000_000  # of the weights, in the posterior and again in the prior


def to_arviz(
    run: Run,
    judgments: Any = None,
    *,
    draws: int = 200,
    max_trials: int = 2000,
    chains: Chains | None = None,
    prior: Any = None,
    seed: int = 0,
) -> Any:
    """Posterior, prior, posterior predictive, observed data and pointwise log likelihood.

    The trials are a random sample of `judgments` (default: the training data), and the items a
    random sample too where all would pass 10 million values. With `chains` from `sample_nuts`,
    the posterior is theirs. `prior` is needed only if the run's was given as an object.
    """
    if draws < 1 or max_trials < 1:
        raise InputError("`draws` and `max_trials` must be 1 or more.")
    random = np.random.default_rng(seed)
    source = _judgments(run, judgments)
    rows = np.sort(random.permutation(len(source))[:max_trials])
    questions, observed = _questions(source[rows])
    shape = (1, 1 if run.posterior.is_point else draws)
    weights = run.posterior.sample(draws, seed, mirrored=False)
    if chains is not None:
        shape, weights = chains.diverging.shape, (draw for chain in chains[0] for draw in chain)
    most = max(1, MAX_VALUES // (shape[0] * shape[1] * len(run.dimensions)))
    items = np.sort(random.permutation(len(run.items))[:most])

    kept, replicated, log_likelihood = [], [], []
    for draw in weights:
        logits = log_softmax(
            pair_logits(np.maximum(draw, 0), questions, len(Task(run.task).options))
        )
        kept.append(draw[items])
        replicated.append((logits + random.gumbel(size=logits.shape)).argmax(0).astype(np.int8))
        log_likelihood.append(logits[observed, np.arange(len(rows))].astype(float))

    labels = np.array(run.items)
    by_weight = {"item": labels[items], "dimension": list(run.dimensions)}
    by_trial = {"trial": rows}

    def group(name: str, values: Any, coords: dict[str, Any], count: int = shape[0]) -> xr.Dataset:
        array = np.reshape(values, (count, -1, *np.shape(values[0])))
        coords = {"chain": np.arange(count), "draw": np.arange(array.shape[1])} | coords
        return xr.Dataset({name: (list(coords), array)}, coords)

    groups = {
        "posterior": group("weights", kept, by_weight),
        "posterior_predictive": group("choice", replicated, by_trial),
        "log_likelihood": group("choice", log_likelihood, by_trial),
        "observed_data": xr.Dataset({"choice": ("trial", observed)}, by_trial),
        "constant_data": xr.Dataset(
            {"shown": (("trial", "position"), labels[questions])},
            by_trial | {"position": [0, 1, 2]},
        ),
    }
    if chains is not None:
        groups["sample_stats"] = group("diverging", chains.diverging.ravel(), {})
    if (model := model_of(run, prior)) is not None:
        groups["prior"] = group("weights", sample_prior(model, items, shape[1], seed), by_weight, 1)
    else:
        log.debug("The run does not hold its prior, so the ArviZ data have none.")
    groups["posterior"].attrs = {
        "inference_library": "pyro_vice",
        "inference_library_version": __version__,
        "draws_from": "the guide" if chains is None else "NUTS",
    }
    if arviz.__version__.startswith("0."):
        return arviz.InferenceData(**groups)  # type: ignore[arg-type,unused-ignore]
    return xr.DataTree.from_dict(groups)


def to_netcdf(
    run: Run, path: str | os.PathLike[str], judgments: Any = None, **options: Any
) -> None:
    """Save `to_arviz(run, judgments, **options)`, for `arviz.from_netcdf`."""
    data = to_arviz(run, judgments, **options)
    with atomic_path(path) as partial:
        data.to_netcdf(str(partial), engine="h5netcdf")


def _judgments(run: Run, judgments: Any) -> Judgments:
    if judgments is not None:
        return run.read(judgments)
    if run.split is None:
        raise InputError("An imported embedding holds no judgments. Give some, with --test FILE.")
    return run.split.train


def _questions(triplets: Judgments) -> tuple[np.ndarray, np.ndarray]:
    """Each trial's items in an order that hides the answer, and the option that was chosen."""
    questions = triplets.distinct.questions[triplets.distinct.group]
    left_out = (questions == triplets.indices[:, 2:]).argmax(1)
    return questions, (2 - left_out).astype(np.int8)
