"""Arrangements and sorts: one layout of many items gives a number for each of their pairs.

Those numbers are not independent, since moving one item changes many of them. So each counts as
only a share of a judgment, its worth, and a layout counts for about as much as it is free to say.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

ARRANGED = (
    "An arrangement of n items gave a distance for each pair, rescaled to agree between trials. "
    "These are not independent, so together they counted as 2n - 3 judgments. "
)
SORTED = (
    "A sort gave each pair a 1 if it shared a pile, and otherwise a 0. These are not independent, "
    "so each one's log likelihood was divided by the mean size of that sort's piles. "
)
_RESCALINGS = 30


class Pairs(NamedTuple):
    """Every two rows of one layout."""

    first: NDArray[np.intp]
    second: NDArray[np.intp]
    values: NDArray[Any]
    worth: NDArray[Any]


def arranged(layout: NDArray[Any], item: NDArray[Any], points: NDArray[Any]) -> Pairs:
    """The distances between the `points`, in a unit that makes their mean square 1.

    A trial of a few items fills the whole arena too. So each layout is scaled until its distances
    are as long as those of the same pairs elsewhere. Of the distances between n points, 2n - 3 are
    free.
    """
    first, second = _pairs_within(layout)
    own, distance = layout[first], np.linalg.norm(points[first] - points[second], axis=1)
    low, high = np.sort([item[first], item[second]], axis=0).astype(np.int64)
    pair, usual = pd.factorize(low * (item.max() + 1) + high)[0], np.ones(len(own))
    for _ in range(_RESCALINGS):
        wanted, found = (np.bincount(own, x**2)[own] for x in (usual, distance))
        distance = distance * np.sqrt(wanted / np.maximum(found, 1e-300))
        usual = (np.bincount(pair, distance) / np.bincount(pair))[pair]
        usual /= max(np.sqrt(np.mean(usual**2)), 1e-300)
    distance /= max(np.sqrt(np.mean(distance**2)), 1e-300)
    n = np.bincount(layout)[own]
    return Pairs(first, second, distance, (2 * n - 3) / (n * (n - 1) / 2))


def sorted_into(layout: NDArray[Any], pile: NDArray[Any]) -> Pairs:
    """1 for two items in one `pile`, and otherwise 0.

    An item joins all of a pile at once, so a pair's worth is 1 over the mean size of a pile.
    """
    first, second = _pairs_within(layout)
    piles = pd.Series(pile).groupby(layout).transform("nunique").to_numpy()
    worth = piles / np.bincount(layout)[layout]
    return Pairs(first, second, pile[first] == pile[second], worth[first])


def _pairs_within(layout: NDArray[Any]) -> NDArray[np.intp]:
    members = pd.Series(layout).groupby(layout).indices.values()
    return np.hstack(
        [np.asarray(rows)[np.array(np.triu_indices(len(rows), 1))] for rows in members]
    )
