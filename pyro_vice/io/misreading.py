"""Patterns in judgments that people do not produce, but a misread file does."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyro_vice.data.judgments import Judgments

CLEAR = 4  # standard errors
_MIN_ROWS = 20
_SAMPLE_ROWS = 75_000
_SAMPLE_ITEMS = 400
_SAMPLE_PAIRS = 3_000_000


def misreading_signs(judgments: Judgments) -> list[str]:
    """A warning for each sign that the columns do not mean what they were taken to mean.

    Also one for items that no trial connects, whose similarities the data cannot give.
    """
    signs = []
    if len(judgments) >= _MIN_ROWS:
        signs.append(_items_occur_once(judgments))
        for task, _, part in judgments.parts():
            sample = part[:: 1 + len(part) // _SAMPLE_ROWS]
            if task.size != 3 or len(part) < _MIN_ROWS or judgments.votes is not None:
                continue
            signs.append(_rows_are_sorted(judgments.items, task.name, sample))
            if task.name == "odd-one-out" and not any(signs):
                signs.append(_another_column_is_odd(sample, len(judgments.items)))
        if not any(signs) and direction(judgments) < -CLEAR:
            signs.append(
                "The answers seem to be reversed: two items that are both judged like a third are "
                "judged unlike each other. Check which option the answer names, and whether "
                "people were asked for the item that fits best or the one that fits least. Of "
                "ratings, check which way the scale runs."
            )
    if not any(signs[:1]):  # items that occur once connect nothing
        signs.append(unconnected(judgments))
    return [sign for sign in signs if sign]


def direction(judgments: Judgments) -> float:
    """Measure the evidence, in standard errors, that the answers favour pairs that are alike.

    If A is like B and B is like C, then A tends to be like C. So the product of three pairs'
    net wins, around a triangle, is positive on average. Reversing every answer flips its sign.
    """
    commonest = np.argsort(-judgments.times_shown(), kind="stable")[:_SAMPLE_ITEMS]
    size = len(commonest) + 1
    position = np.full(len(judgments.items), size - 1)
    position[commonest] = range(size - 1)
    sums = np.zeros((2, size * size))  # each pair's wins beyond chance, and their variance
    for task, rows, part in judgments.parts():
        step = 1 + len(part) * len(task.pairs) // _SAMPLE_PAIRS
        places, weights = position[part[::step]].T, judgments.weights[rows][::step]
        chances = task.membership.mean(axis=0)
        for pair, win, chance in zip(task.pairs, task.membership[0], chances, strict=True):
            lead, variance = win - chance, chance * (1 - chance)
            if task.response.is_numeric and judgments.values is not None:
                own = judgments.values[rows][::step]
                lead, variance = task.response.sign * (own - own.mean()), own.var()
            cells = places[pair[0]] * size + places[pair[1]]
            sums += [np.bincount(cells, weights * x, size * size) for x in (lead, variance)]
    won, spread = (one + one.T for one in sums.reshape(2, size, size)[:, :-1, :-1])
    net = won / np.sqrt(np.maximum(spread, 1e-9))
    total, variance = (np.sum(matrix @ matrix * matrix) / 6 for matrix in (net, net**2))
    return float(total / np.sqrt(variance)) if variance else 0.0


def connected_sets(judgments: Judgments) -> list[NDArray[np.intp]]:
    """The sets of items that trials connect, the largest first. Unseen items are in none."""
    size, sample = len(judgments.items), judgments.indices[:_SAMPLE_ROWS]
    is_near = np.isin(np.arange(size), sample[:1])
    for _ in range(4):
        is_near[sample[is_near[sample].any(axis=1)]] = True
    if is_near.all():  # as in most studies, which are spared the slow import
        return [np.arange(size)]
    from scipy.sparse import coo_array, csgraph

    sets = np.arange(size)
    for start in range(0, len(judgments), _SAMPLE_ROWS):
        if sets.any():
            rows = sets[judgments.indices[start : start + _SAMPLE_ROWS]]
            ends = rows[:, 0].repeat(rows.shape[1]), rows.ravel()
            links = coo_array((np.ones(rows.size), ends), shape=(size, size))
            sets = csgraph.connected_components(links, directed=False)[1][sets]
    seen = np.flatnonzero(judgments.times_shown()) if sets.any() else np.arange(size)
    members = pd.Series(seen).groupby(sets[seen]).indices.values()
    return sorted((seen[some] for some in members), key=len, reverse=True)


def unconnected(judgments: Judgments) -> str | None:
    """A warning, if some items share no trial with the others."""
    if len(sets := connected_sets(judgments)) < 2:
        return None
    listing = "; ".join(
        f"{len(members):,} items, such as {judgments.items[members[0]]!r}" for members in sets[:3]
    )
    return (
        f"The items fall into {len(sets):,} unconnected sets that share no trial: {listing}"
        f"{'; and more' * (len(sets) > 3)}. Similarities between the sets mean nothing. Add trials "
        "that mix them, or fit each set alone."
    )


def _items_occur_once(judgments: Judgments) -> str | None:
    counts = judgments.times_shown()
    once, seen = np.count_nonzero(counts == 1), np.count_nonzero(counts)
    advice = "If trial numbers or times were read as items, name the right ones with `columns`."
    if 2 * once > seen:
        return f"{once:,} of {seen:,} items occur only once. {advice}"
    # Trial numbers hide among ids of the same range, but never repeat within their column.
    if 100 <= len(judgments) <= seen:
        distinct = [len(np.unique(column)) for column in judgments.indices.T]
        if max(distinct) == len(judgments) > 1.5 * min(distinct):
            return f"One column has a different item in every row. {advice}"
    return None


def _rows_are_sorted(items: tuple[str, ...], task: str, sample: NDArray[np.int32]) -> str | None:
    alphabetical = np.argsort(sorted(range(len(items)), key=items.__getitem__))
    for first, second, third in (sample.T, alphabetical[sample].T):
        rising, falling = second < third, second > third
        if task == "odd-one-out":
            rising, falling = rising & (first < third), falling & (first > third)
        if (share := max(rising.mean(), falling.mean())) > 0.95:
            return (
                f"In {share:.0%} of rows the items are in sorted order, so their order holds no "
                "choice. If another column has the answer, name it with `choice`."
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
    fix = "If the file has the odd item first, it needs `odd_first=True`, and otherwise not."
    return (
        f"The {'second' if best else 'first'} item of a row fits the role of the odd one much "
        f"better than the last. {'Give `columns` in the order pair, pair, odd.' if best else fix} "
        "Rows of anchor, chosen, other need `task='anchor'`."
    )
