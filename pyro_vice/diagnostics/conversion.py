"""A run as ArviZ data: `InferenceData` up to ArviZ 0.23, `DataTree` from 1.0."""

import os
import warnings
from itertools import compress
from typing import Any

import numpy as np
import xarray as xr

from pyro_vice._version import __version__
from pyro_vice.atomic import atomic_path
from pyro_vice.data.judgments import Judgments
from pyro_vice.diagnostics.sampling import sample_prior
from pyro_vice.errors import InputError
from pyro_vice.inference.nuts import Chains
from pyro_vice.planning.simulation import answer
from pyro_vice.posterior.prediction import predict_each
from pyro_vice.posterior.rules import rule_of
from pyro_vice.protection import check_targets
from pyro_vice.runs.rebuilding import model_of
from pyro_vice.runs.run import Run
from pyro_vice.settings import CONTINUUM, FEATURE

with warnings.catch_warnings():
    warnings.simplefilter("ignore", FutureWarning)  # 0.23 announces 1.0, which works here too
    import arviz

MAX_VALUES = 10_000_000  # of the weights, in the posterior and again in the prior


def to_arviz(
    run: Run,
    judgments: Any = None,
    *,
    model: str = "dimensions",
    draws: int = 200,
    max_trials: int = 2000,
    chains: Chains | None = None,
    prior: Any = None,
    seed: int = 0,
) -> Any:
    """Posterior, prior, posterior predictive, observed data and pointwise log likelihood.

    All are of one `model`: the "dimensions", or the "full" model, whose columns have no names.
    The trials are a random sample of `judgments` (default: the training data), and the items a
    random sample too where all would pass 10 million values. With `chains` from `sample_nuts`,
    the posterior is theirs. `weights` are raw values of each `kind`: a feature's are not rectified,
    a continuum's have no fixed zero, and a circle's are half its angle in radians. `prior` is
    needed only if the run's was given as an object.
    """
    if draws < 1 or max_trials < 1:
        raise InputError("`draws` and `max_trials` must be 1 or more.")
    if model not in ("dimensions", "full") or (model == "full" and (chains or not run.full)):
        raise InputError(
            '`model` must be "dimensions" or, if the run has one and NUTS is not used, "full".'
        )
    if judgments is not None:
        source = run.read(judgments)
    elif run.split is not None:
        source = run.split.train
    else:
        raise InputError("An imported embedding holds no judgments. Give some, as `judgments`.")
    random = np.random.default_rng(seed)
    rows = np.sort(random.permutation(len(source))[:max_trials])
    judged = source[rows]
    order = judged.question_order()
    fitted = chains.posterior if chains else run.predictor if model == "full" else run.posterior
    shape = (1, -1) if chains is None else chains.diverging.shape
    drawn = list(fitted.each(draws if chains is None else chains.diverging.size, seed, False))
    most = max(1, MAX_VALUES // (len(drawn) * max(1, len(fitted.dimensions))))
    items = np.sort(random.permutation(len(run.items))[:most])

    def with_numbers(chosen: Any, answered: Judgments) -> Any:
        numbers = answered.values
        return (
            chosen.astype(np.int8)
            if numbers is None
            else np.where(np.isnan(numbers), chosen, numbers)
        )

    replicated, log_likelihood = [], []
    for draw, (chances, log_answers) in zip(
        drawn, predict_each(fitted, judged, drawn), strict=True
    ):
        again = judged if judged.values is None else answer([rule_of(fitted, draw)], judged, random)
        totals = np.take_along_axis(chances, order, axis=1).cumsum(1)
        chosen = (totals < totals[:, -1:] * random.random((len(rows), 1))).sum(1)
        replicated.append(with_numbers(chosen, again))
        log_likelihood.append(log_answers.astype(float) * judged.weights)

    labels = np.array(run.items)
    column, names = (
        ("column", fitted.dimensions) if model == "full" else ("dimension", run.dimensions)
    )
    by_weight = {"item": labels[items], column: list(names)}
    by_trial = {"trial": rows}

    def group(name: str, values: Any, coords: dict[str, Any], count: int = shape[0]) -> xr.Dataset:
        array = np.reshape(values, (count, len(values) // count, *np.shape(values[0])))
        coords = {"chain": np.arange(count), "draw": np.arange(array.shape[1])} | coords
        return xr.Dataset({name: (list(coords), array)}, coords)

    known = by_weight | {"participant": list(fitted.design.people)}
    for axis, members in {FEATURE: fitted.is_feature, CONTINUUM: ~fitted.is_feature}.items():
        known[axis] = list(compress(names, members))
    sites: dict[str, Any] = {name: [draw[name] for draw in drawn] for name in drawn[0]}
    axes = {**fitted.axes, "weights": ("item", "dimension")}
    for name in [name for name in sites if name.startswith("person_")]:  # of the full model
        sites[f"standard_{name}"], axes[f"standard_{name}"] = sites.pop(name), axes[name]
    if fitted is run.posterior and run.people:
        known["participant"] = list(run.tables["participants"]["participant"])
        for trait, values in run.people.items():
            sites[f"person_{trait}"] = values[np.arange(len(drawn)) % len(values)]
            axes[f"person_{trait}"] = ("participant", "dimension")[: values.ndim - 1]

    def site(name: str) -> xr.Dataset:
        values = np.array(sites[name], dtype=np.float32)
        whole = ("dimension", FEATURE) if fitted.is_feature.all() else ("dimension",)
        named = [column if axis in whole else axis for axis in axes.get(name, ())]
        names = [*(f"{name}_dim_{k}" for k in range(values.ndim - 1 - len(named))), *named]
        values = values.take(items, names.index("item") + 1) if "item" in names else values
        sizes = zip(names, values.shape[1:], strict=True)
        return group(name, values, {axis: known.get(axis, np.arange(n)) for axis, n in sizes})

    shown = labels[judged.distinct.questions[judged.distinct.group]]
    by_position = by_trial | {"position": np.arange(shown.shape[1])}
    groups = {
        "posterior": xr.merge(list(map(site, sites)), join="exact", compat="no_conflicts"),
        "posterior_predictive": group("choice", replicated, by_trial),
        "log_likelihood": group("choice", log_likelihood, by_trial),
        "observed_data": xr.Dataset(
            {"choice": ("trial", with_numbers(order.argmin(1), judged))}, by_trial
        ),
        "constant_data": xr.Dataset({"shown": (list(by_position), shown)}, by_position),
    }
    if "participant" in groups["posterior"].dims and run.summary.get("groups"):
        own = run.tables["participants"].set_index("participant")["group"]
        own = own.reindex(known["participant"], fill_value="")
        groups["posterior"].coords["group"] = "participant", own.to_numpy(str)
    groups["posterior"].coords["kind"] = column, np.array(fitted.kinds, dtype=str)
    if chains is not None:
        groups["sample_stats"] = group("diverging", chains.diverging.ravel(), {})
    if (program := model_of(run, prior, model == "full")) is not None:
        weights = sample_prior(program, items, len(drawn) // shape[0], seed)
        groups["prior"] = group("weights", weights, by_weight, 1)
    groups["posterior"].attrs = {
        "inference_library": "pyro_vice",
        "inference_library_version": __version__,
        "model": model,
        "draws_from": "NUTS" if chains else "a Langevin chain" if fitted.chains else "the guide",
    }
    if arviz.__version__.startswith("0."):
        return arviz.InferenceData(**groups)  # type: ignore[arg-type,unused-ignore]
    return xr.DataTree.from_dict(groups)


def to_netcdf(
    run: Run,
    path: str | os.PathLike[str],
    judgments: Any = None,
    *,
    overwrite: bool = False,
    **options: Any,
) -> None:
    """Save `to_arviz(run, judgments, **options)`, for `arviz.from_netcdf`."""
    check_targets([path], run, judgments, overwrite=overwrite)
    data = to_arviz(run, judgments, **options)
    with atomic_path(path) as partial:
        data.to_netcdf(str(partial), engine="h5netcdf")
