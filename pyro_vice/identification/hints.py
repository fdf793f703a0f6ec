"""Hints for naming an embedding's dimensions: the features that go with each, by collocation."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyro_vice.errors import InputError, warn
from pyro_vice.identification.ratings import Ratings, label_key, read_ratings
from pyro_vice.phrases import quoted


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
    ratings, items = read_ratings(features), list(embedding.index.map(str))
    shares = shares_of(ratings, items)
    check_coverage(
        items, shares.notna().to_numpy().any(1), ", ".join(ratings.raters), ratings.words
    )
    return {
        str(dimension): [
            (ratings.features[feature], float(scores[feature]))
            for feature in np.argsort(-scores, kind="stable")[:top]
            if scores[feature] > 0
        ]
        for dimension, scores in zip(
            embedding, collocations(weights, shares.to_numpy()), strict=True
        )
    }


def shares_of(ratings: Ratings, items: Sequence[str]) -> pd.DataFrame:
    """Items x features: the share of the raters who said yes, or NaN where none answered."""
    yes, answers = ratings.counts()
    shares = yes / np.where(answers > 0, answers, np.nan)
    table = pd.DataFrame(shares, list(map(label_key, ratings.words)), list(ratings.features))
    return table.reindex(list(map(label_key, items))).set_axis(list(items))


def collocations(weights: NDArray[Any], shares: NDArray[Any]) -> NDArray[Any]:
    """Dimensions x features, over the items that have any share."""
    matched = ~np.isnan(shares).all(axis=1)
    # The largest over all items, so that a dimension whose own items are missing scores low.
    largest, possession = weights.max(axis=0), np.nan_to_num(shares[matched])
    membership = weights[matched] / np.where(largest > 0, largest, 1)
    totals = np.outer(membership.sum(axis=0), possession.sum(axis=0))
    return (membership.T @ possession) ** 2 / np.where(totals > 0, totals, 1)


def check_coverage(
    items: Sequence[str], matched: NDArray[Any], where: str, labels: Sequence[str]
) -> None:
    """Refuse tables that have none of the items, and count those that they lack."""
    if not matched.any():
        raise InputError(
            f"None of the items ({quoted(items, 3)}) is a word in {where} ({quoted(labels, 3)}). "
            "The first column must hold the items' labels."
        )
    if missing := list(compress(items, ~matched)):
        warn(
            f"{len(missing):,} of {len(items):,} items are in no feature table, so the hints "
            f"rest on the other {matched.sum():,}. Missing: {quoted(missing)}."
        )
