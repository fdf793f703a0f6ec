"""Patterns in judgments that people do not produce, but a misread file does."""

import numpy as np
from numpy.typing import NDArray

from pyro_vice.data.judgments import Judgments

_MIN_ROWS = 20
_SAMPLE_ROWS = 75_000


def misreading_signs(triplets: Judgments) -> list[str]:
    """A warning for each sign that the columns do not mean what they were taken to mean."""
    if len(triplets) < _MIN_ROWS:
        return []
    sample = triplets.indices[:: 1 + len(triplets) // _SAMPLE_ROWS]
    signs = [_items_occur_once(triplets), _rows_are_sorted(triplets, sample)]
    if triplets.task == "odd-one-out" and not any(signs):
        signs.append(_another_column_is_odd(sample, len(triplets.items)))
    return [sign for sign in signs if sign]


def _items_occur_once(triplets: Judgments) -> str | None:
    counts = np.bincount(triplets.indices.ravel())
    once, seen = np.count_nonzero(counts == 1), np.count_nonzero(counts)
    advice = "If trial numbers or times were read as items, name the right ones with --columns."
    if 2 * once > seen:
        return f"{once:,} of {seen:,} items occur only once. {advice}"
    # Trial numbers hide among ids of the same range, but never repeat within their column.
    if 100 <= len(triplets) <= seen:
        distinct = [len(np.unique(column)) for column in triplets.indices.T]
        if max(distinct) == len(triplets) > 1.5 * min(distinct):
            return f"One column has a different item in every row. {advice}"
    return None


def _rows_are_sorted(triplets: Judgments, sample: NDArray[np.int32]) -> str | None:
    alphabetical = np.argsort(sorted(range(len(triplets.items)), key=triplets.items.__getitem__))
    for first, second, third in (sample.T, alphabetical[sample].T):
        rising, falling = second < third, second > third
        if triplets.task == "odd-one-out":
            rising, falling = rising & (first < third), falling & (first > third)
        if (share := max(rising.mean(), falling.mean())) > 0.95:
            return (
                f"In {share:.0%} of rows the items are in sorted order, so their order holds no "
                "choice. If another column has the answer, name it with --choice."
            )
    return None


def _another_column_is_odd(sample: NDArray[np.int32], n_items: int) -> str | None:
    """Whether two items are kept together depends on which two they are.

    So if a pair is shown twice and one time a column's item is left out, the same is likelier the
    other time. That covariance is four times as large for the true odd column as for the others,
    which share the remaining trials between them.
    """
    one, other = sample[:, [1, 0, 0]].astype(np.int64), sample[:, [2, 2, 1]]
    pairs = np.minimum(one, other) * n_items + np.maximum(one, other)
    pair, left_out = np.divmod(np.sort(3 * pairs + np.arange(3), axis=None), 3)
    group = np.cumsum(np.diff(pair, prepend=pair[0]) > 0)
    counts = np.bincount(3 * group + left_out, minlength=3 * group[-1] + 3).reshape(-1, 3)
    shown = counts.sum(axis=1)
    counts, shown = counts[shown > 1], shown[shown > 1, None]
    if len(shown) < _MIN_ROWS:
        return None
    same = counts * (counts - 1) / (shown * (shown - 1))
    agreement = same - 2 / 3 * counts / shown + 1 / 9
    covariance = agreement.mean(axis=0)
    best = int(covariance.argmax())
    lead = agreement[:, best] - agreement[:, 2]
    is_certain = lead.mean() > 4 * lead.std() / np.sqrt(len(lead))
    if best == 2 or not is_certain or covariance[best] < 1.4 * np.delete(covariance, best).max():
        return None
    place, fix = (
        ("first", "If the odd item comes first, add --odd-first.")
        if best == 0
        else ("second", "Give --columns in the order pair, pair, odd.")
    )
    return (
        f"The {place} item of a row fits the role of the odd one much better than the last. {fix}"
    )
