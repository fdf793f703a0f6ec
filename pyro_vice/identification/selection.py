"""Choose the settings left at "auto" by cross-validation inside the training data."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar

from pyro_vice.identification.collocation import Floats, Indices
from pyro_vice.identification.dictionary import Dictionary, Parameters

# A setting's first value wins ties, and stands when no concept has an instance to hold out.
CANDIDATES: dict[str, tuple[Any, ...]] = {
    "weight_power": (0.25, 0.0, 0.125, 0.5, 1.0),
    "smoothing": (2.0, 0.0, 20.0),
    "noise_discount": (0.0, 0.25, 2.0),
    "atoms": ("means", "instances"),
    "penalty": (0.7, 0.3, 0.05),
}
_L1_ERROR_PENALTY = 0.1

_MAX_FOLDS = 5
_MAX_QUERIES_A_FOLD = 200
_MAX_INSTANCE_ATOMS = 4_000


def choose_settings(
    instances: Floats, concepts: Indices, raters: Indices | None, requested: Mapping[str, Any]
) -> Parameters:
    """Choose the weights, then the noise discount, then the sparse code.

    The first two are judged by the log loss of distances to the concepts' means, which needs no
    solver and varies far less than accuracy. The code is judged by mean reciprocal rank.
    """
    free = {name: values for name, values in CANDIDATES.items() if requested[name] == "auto"}
    if "atoms" in free and len(instances) > _MAX_INSTANCE_ATOMS:
        free["atoms"] = ("means",)
    if requested["variant"] == "l1_error":
        # Too slow to search with. Mixing features would also spread its few large errors.
        fixed = {"atoms": "instances", "penalty": _L1_ERROR_PENALTY, "noise_discount": 0.0}
        free.update({name: (value,) for name, value in fixed.items() if name in free})
    best = Parameters(**{**requested, **{name: values[0] for name, values in free.items()}})
    folds = _folds(concepts, raters) or _folds(concepts, None)

    def trials(settings: Parameters) -> Iterator[tuple[Dictionary, Floats, Indices]]:
        for training, queries in folds:
            seen, renumbered = np.unique(concepts[training], return_inverse=True)
            dictionary = Dictionary(instances[training], renumbered, settings)
            yield dictionary, instances[queries], np.searchsorted(seen, concepts[queries])

    @cache
    def log_loss(settings: Parameters) -> float:
        return sum(
            _softmax_loss(dictionary.distances(queries), truth)
            for dictionary, queries, truth in trials(settings)
        )

    def rank_loss(settings: Parameters) -> float:
        return -sum(
            (1 / ranks_of(truth, dictionary.match(queries).ranking)).sum()
            for dictionary, queries, truth in trials(settings)
        )

    for names, loss in (
        (("weight_power", "smoothing"), log_loss),
        (("noise_discount",), log_loss),
        (("atoms", "penalty"), rank_loss),
    ):
        grid = product(*(free.get(name, (requested[name],)) for name in names))
        options = [replace(best, **dict(zip(names, values, strict=True))) for values in grid]
        if len(options) > 1:
            best = min(options, key=loss)
    return best


def ranks_of(truth: Any, ranking: Any) -> Indices:
    """Return the place, from 1, of each row's true concept in that row of `ranking`."""
    return 1 + (ranking == truth[:, None]).argmax(axis=1)


def _softmax_loss(distances: Floats, truth: Indices) -> float:
    """The summed log loss of a softmax over negative distances, at its best temperature."""
    gaps = distances - distances.min(axis=1, keepdims=True)
    gaps /= gaps.mean() or 1
    true_gaps = gaps[np.arange(len(truth)), truth].sum()

    def loss(log_sharpness: float) -> float:
        sharpness = np.exp(log_sharpness)
        return np.log(np.exp(-sharpness * gaps).sum(axis=1)).sum() + sharpness * true_gaps

    return float(minimize_scalar(loss, bounds=(-3, 5), options={"xatol": 0.01}).fun)


def _folds(concepts: Indices, raters: Indices | None) -> list[tuple[Indices, Indices]]:
    """Training and query rows. Without raters, every concept's n-th instance forms one fold."""
    if raters is None:
        raters = pd.Series(concepts).groupby(concepts).cumcount().to_numpy()
    fold_of = raters % _MAX_FOLDS
    folds = []
    for fold in np.unique(fold_of):
        training = np.flatnonzero(fold_of != fold)
        queries = np.flatnonzero((fold_of == fold) & np.isin(concepts, concepts[training]))
        if len(queries):
            sample = np.random.default_rng(fold).permutation(queries)[:_MAX_QUERIES_A_FOLD]
            folds.append((training, sample))
    return folds
