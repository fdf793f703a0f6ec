"""Which items stand for a dimension of each kind, and where the items lie."""

import numpy as np
from numpy.typing import NDArray

from pyro_vice.posterior.coordinates import coordinates
from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.settings import CIRCLE, CONTINUUM


def telling_rows(posterior: Posterior, column: int, count: int) -> NDArray[np.intp]:
    """Up to `count` items by which a dimension is read.

    For a feature they are the highest, down to a quarter of the top weight. For a continuum they
    are both ends and some between, in order. For a circle they are evenly spaced round it.
    """
    values, kind = posterior.embedding[:, column], posterior.kinds[column]
    order, size = np.argsort(values, kind="stable"), len(values)
    count = min(count, size)
    if kind == CIRCLE:
        return order[np.arange(count) * size // count]
    if kind == CONTINUUM:
        outer = np.arange(at_each_end(count) - 1)
        inner = np.linspace(len(outer), size - 1 - len(outer), count - 2 * len(outer))
        return order[np.concatenate([outer, inner.round(), size - 1 - outer[::-1]]).astype(np.intp)]
    loading = max(1, int((values > values.max() / 4).sum()))
    return np.argsort(-values, kind="stable")[: min(count, loading)]


def at_each_end(count: int) -> int:
    """How many of a continuum's `telling_rows` are from either end."""
    return 1 if count < 4 else max(2, (count + 2) // 4)


def evenly_round(degrees: Floats) -> Floats:
    """For labels of these rising angles: evenly spaced angles near them, in radians."""
    even = np.linspace(0, 2 * np.pi, len(degrees), endpoint=False)
    return even + np.mean(np.radians(degrees) - even)


def weighted_coordinates(posterior: Posterior) -> Floats:
    """The `coordinates`, stretched so that like items lie near each other."""
    gains = np.ones(len(posterior.kinds))
    gains[~posterior.is_feature] = posterior.centre().get("continuum_gain", 1.0)
    values, owners = coordinates(posterior)
    return values * gains[owners] ** 0.5
