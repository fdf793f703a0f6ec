"""A column against the same column shuffled across the items.

A column acts through its *pattern*: the dot products of its vectors, over all pairs of items, less
what a term for each item can mimic.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Vectors = NDArray[np.float64]  # items x columns, centred

SHUFFLES = 1999
ENOUGH = 100  # shuffles that do as well; by then p is over 0.05, and known to about a tenth
AT_ONCE = 100
ALIKE = 0.4  # as for two columns that correlate at about 0.8
NOTHING = 1e-8
SLACK = 0.01  # of a pattern's size; steadies the score of a shuffle that copies another column


def shuffle_p(residuals: sparse.csr_array, column: Vectors, others: Sequence[Vectors]) -> float:
    """The share of shuffles that match the residuals at least as well as the column does.

    The residuals must come from a fit that never saw the column. Then, if the column has nothing to
    do with the items, it is one shuffle among the rest and the p-value is exact.
    """
    if not has_pattern(column):
        return 1.0
    size, inverse = overlap(column, column), _inverse_overlaps(others)
    matches = np.array([(other * (residuals @ other)).sum() for other in others])

    def scores(versions: Vectors) -> Vectors:
        """Of what the other columns' patterns leave of each version's."""
        flat = versions.transpose(1, 0, 2).reshape(len(column), -1)
        match = (flat * (residuals @ flat)).sum(0).reshape(len(versions), -1).sum(1)
        shared = np.reshape([overlap(versions, x) for x in others], (len(others), len(versions)))
        slopes = inverse @ shared
        own = np.maximum(size - (slopes * shared).sum(0), 0)
        return np.asarray((match - matches @ slopes) / np.sqrt(own + SLACK * size))

    observed, random = scores(column[None])[0], np.random.default_rng(0)
    as_good = tried = 1  # the column itself
    at_once = min(AT_ONCE, 1 + 2**22 // column.size)
    while tried <= SHUFFLES and as_good <= ENOUGH:
        orders = np.tile(np.arange(len(column)), (min(at_once, SHUFFLES + 1 - tried), 1))
        shuffled = scores(column[random.permuted(orders, axis=1)])
        as_good += int((shuffled >= observed - 1e-9 * (1 + abs(observed))).sum())
        tried += len(orders)
    return as_good / tried


def overlap(first: Vectors, second: Vectors) -> Any:
    """The inner product of two patterns. `first` may be a stack of columns."""
    if (n := len(second)) < 4:  # item terms can mimic anything
        return np.zeros(first.shape[:-2])
    a, b = np.square(first).sum(-1), np.square(second).sum(-1)
    whole = np.square(first.swapaxes(-1, -2) @ second).sum((-1, -2))
    return whole - n / (n - 2) * a @ b + a.sum(-1) * b.sum() / ((n - 1) * (n - 2))


def has_pattern(column: Vectors) -> bool:
    """A column that singles out one item has none: no pair shares the property."""
    return bool(overlap(column, column) > NOTHING)


def lookalikes(column: Vectors, others: Sequence[Vectors]) -> list[int]:
    """Those of `others` that, together, mimic much of the column's pattern."""
    size, shared = overlap(column, column), np.array([overlap(column, x) for x in others])
    parts = shared * (_inverse_overlaps(others) @ shared)
    if not has_pattern(column) or parts.sum() <= ALIKE * size:
        return []
    return [int(other) for other in np.flatnonzero(parts >= parts.max() / 4)]


def _inverse_overlaps(columns: Sequence[Vectors]) -> Vectors:
    table = np.reshape([overlap(a, b) for a in columns for b in columns], (len(columns),) * 2)
    sizes, axes = np.linalg.eigh(table)
    real = sizes > NOTHING * sizes.max(initial=1)
    return np.asarray(axes[:, real] / sizes[real] @ axes[:, real].T)
