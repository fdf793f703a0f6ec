"""Choose the settings left at "auto" by cross-validation inside the training data."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from pyro_vice.identification.collocation import Floats, Indices
from pyro_vice.identification.dictionary import Dictionary, Settings

# The search starts from each setting's first value, which also wins ties and stands when no
# concept has a second instance to hold out.
CANDIDATES: dict[str, tuple[Any, ...]] = {
    "weight_power": (0.25, 0.0, 0.125, 0.5, 1.0),
    "noise_discount": (0.25, 0.0, 2.0),
    "atoms": ("means", "instances"),
    "penalty": (0.3, 0.02, 0.1, 0.7),
}

_MAX_FOLDS = 5
_MAX_QUERIES_A_FOLD = 200
_MAX_INSTANCE_ATOMS = 4_000
_MAX_PASSES = 2


def choose_settings(
    instances: Floats, concepts: Indices, raters: Indices | None, requested: Mapping[str, Any]
) -> Settings:
    """Vary one setting at a time, keeping the best mean reciprocal rank of held-out instances."""
    free = {name: values for name, values in CANDIDATES.items() if requested[name] == "auto"}
    best = Settings(**{**requested, **{name: values[0] for name, values in free.items()}})
    if len(instances) > _MAX_INSTANCE_ATOMS:
        free.pop("atoms", None)
    if best.variant == "l1_error":
        # Too slow to search with, so the lasso stands in, and its penalty means something else.
        # Mixing features would spread the few large errors that this variant looks for.
        free.pop("penalty", None)
        if free.pop("noise_discount", None):
            best = replace(best, noise_discount=0.0)
        best = replace(best, variant="lasso")

    folds = _folds(concepts, raters) or _folds(concepts, None)

    @cache
    def score(settings: Settings) -> float:
        ranks = [_ranks(instances, concepts, *fold, settings) for fold in folds]
        return float(np.mean(1 / np.concatenate(ranks)))

    for _ in range(_MAX_PASSES if folds else 0):
        for name, values in free.items():
            best = max([best, *(replace(best, **{name: value}) for value in values)], key=score)
    return replace(best, variant=requested["variant"])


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


def _ranks(
    instances: Floats, concepts: Indices, training: Indices, queries: Indices, settings: Settings
) -> Indices:
    seen, renumbered = np.unique(concepts[training], return_inverse=True)
    ranking = Dictionary(instances[training], renumbered, settings).match(instances[queries]).ranking
    return 1 + (seen[ranking] == concepts[queries, None]).argmax(axis=1)
