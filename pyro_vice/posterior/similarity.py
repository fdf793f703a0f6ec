"""Item-by-item similarity matrices, for representational similarity analysis."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from pyro_vice.errors import InputError
from pyro_vice.posterior.frozen import Floats, Posterior, check_mass

KINDS = ("choice", "dot")
MAX_VALUES = 100_000_000  # held at once, as float32
_BLOCK_VALUES = 65_536  # what stays in the cache

Rows = NDArray[np.intp]


def dot_similarity(embedding: Floats, rows: Rows) -> Floats:
    return embedding[rows] @ embedding[rows].T


def choice_similarity(embedding: Floats, rows: Rows) -> Floats:
    """The probability that a pair is kept together, averaged over every other item as the third."""
    odds = embedding[rows] @ embedding.T
    odds[np.arange(len(rows)), rows] = odds.min()
    low, high = float(odds.min()), float(odds.max())
    if high - low > 1400:
        raise InputError(
            f"The dot products span {high - low:,.0f}, too wide for choice probabilities. "
            "Check the embedding's scale, or use the dot products."
        )
    odds = np.exp((odds - (low + high) / 2).astype(np.float32 if high - low < 160 else np.float64))
    # An infinite term drops the two cases where the third item is one of the pair.
    odds[np.arange(len(rows)), rows] = np.inf
    result = np.eye(len(rows), dtype=np.float32)
    step = max(1, _BLOCK_VALUES // len(embedding))
    ones = np.ones(len(embedding), dtype=odds.dtype)
    for start in range(0, len(rows), step):
        for first in range(min(start + step, len(rows)) - 1):
            others = slice(max(start, first + 1), start + step)
            pair = odds[first, rows[others], None]
            shares = odds[others] + odds[first]
            shares += pair
            np.divide(pair, shares, out=shares)
            result[first, others] = result[others, first] = shares @ ones / (len(embedding) - 2)
    return result


def similarity(posterior: Posterior, kind: str, rows: Rows) -> Floats:
    """Among `rows`, from the embedding."""
    return _measure(posterior, kind, rows, 1)(posterior.embedding, rows)


def similarity_interval(
    posterior: Posterior, kind: str, rows: Rows, mass: float = 0.9, draws: int = 50
) -> tuple[Floats, Floats]:
    """The central credible interval of each similarity, from posterior draws."""
    check_mass(mass)
    measure = _measure(posterior, kind, rows, draws)
    upper = np.triu_indices(len(rows))
    values = [measure(np.maximum(x, 0), rows)[upper] for x in posterior.sample(draws, 0, False)]
    bounds = np.empty((2, len(rows), len(rows)), dtype=np.float32)
    for start in range(0, len(upper[0]), _BLOCK_VALUES):
        part = slice(start, start + _BLOCK_VALUES)
        block = np.stack([draw[part] for draw in values], axis=1)
        # With few draws, the usual estimator would give too narrow an interval.
        ends = np.quantile(block, [0.5 - mass / 2, 0.5 + mass / 2], axis=1, method="weibull")
        bounds[:, upper[0][part], upper[1][part]] = bounds[:, upper[1][part], upper[0][part]] = ends
    return bounds[0], bounds[1]


def _measure(
    posterior: Posterior, kind: str, rows: Rows, draws: int
) -> Callable[[Floats, Rows], Floats]:
    if kind not in KINDS:
        raise InputError(f"Unknown similarity {kind!r}. Choose from: {', '.join(KINDS)}.")
    width = len(posterior.items) if kind == "choice" else len(rows)
    if len(rows) * max(width, len(rows) * draws // 2) > MAX_VALUES:
        raise InputError(
            f"That would hold over {MAX_VALUES:,} numbers at once for {len(rows):,} items. "
            f"Choose some items with --subset{', or fewer --draws' if draws > 1 else ''}."
        )
    return choice_similarity if kind == "choice" else dot_similarity
