"""Hints for naming an embedding's dimensions: the features that go with each, by collocation."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from pyro_vice.errors import InputError
from pyro_vice.identification.ratings import label_key, read_ratings
from pyro_vice.phrases import quoted

log = logging.getLogger(__name__)


def dimension_hints(
    embedding: pd.DataFrame, features: Any, top: int = 5
) -> dict[str, list[tuple[str, float]]]:
    """Return each dimension's `top` features with their collocations (0 to 1), best first.

    `embedding` is item labels x dimensions. `features` is a word-by-feature table or a list of
    them. A dimension acts as a concept to which an item belongs by its weight over the dimension's
    largest, and an item has a feature by the share of raters who say so.

    >>> embedding = pd.DataFrame({"dim_1": [2.0, 0.0]}, ["cat", "eel"])
    >>> dimension_hints(embedding, pd.DataFrame({"purrs": [1, 0], "eats": [1, 1]}, ["cat", "eel"]))
    {'dim_1': [('purrs', 1.0), ('eats', 0.5)]}
    """
    if top < 1:
        raise InputError(f"`top` must be 1 or more, not {top}.")
    weights = embedding.to_numpy(dtype=float)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("The embedding must hold finite weights of 0 or more.")
    ratings = read_ratings(features)
    row_of = {label_key(word): row for row, word in enumerate(ratings.words)}
    items = embedding.index.map(str)
    rows = np.array([row_of.get(label_key(item), -1) for item in items], dtype=int)
    matched = rows >= 0
    if not matched.any():
        raise InputError(
            f"None of the items ({quoted(items, 3)}) is a word in {', '.join(ratings.raters)} "
            f"({quoted(ratings.words, 3)}). The first column must hold the items' labels."
        )
    if not matched.all():
        log.warning(
            f"{(~matched).sum():,} of {len(items):,} items are in no feature table, so the hints "
            f"rest on the other {matched.sum():,}. Missing: {quoted(items[~matched])}."
        )

    yes, answers = ratings.counts()
    possession = (yes / np.maximum(answers, 1))[rows[matched]]
    # The largest over all items, so that a dimension whose own items are missing scores low.
    largest = weights.max(axis=0)
    membership = weights[matched] / np.where(largest > 0, largest, 1)
    totals = np.outer(membership.sum(axis=0), possession.sum(axis=0))
    collocations = (membership.T @ possession) ** 2 / np.where(totals > 0, totals, 1)
    return {
        str(dimension): [
            (ratings.features[feature], float(scores[feature]))
            for feature in np.argsort(-scores, kind="stable")[:top]
            if scores[feature] > 0
        ]
        for dimension, scores in zip(embedding.columns, collocations, strict=True)
    }
