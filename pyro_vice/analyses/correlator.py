"""Correlations of dimensions of any kind with columns of numbers about the items."""

import numpy as np
from numpy.typing import ArrayLike

from pyro_vice.posterior.coordinates import circles, coordinates
from pyro_vice.posterior.frozen import Floats, Posterior


class Correlator:
    """The r of each dimension with each column of `values`, over the items that have a value.

    A circle's r has no sign. It is the multiple correlation with the circle's cosine and sine or,
    if that is higher, how closely the column follows it as an angle that goes round once.
    """

    def __init__(self, posterior: Posterior, values: Floats) -> None:
        self._circles = circles(posterior)
        self._coordinates, self._owners = coordinates(posterior)
        known = ~np.isnan(values)
        self.counts = known.sum(0)
        # Most columns lack the same items, so their sums over the others are taken once.
        patterns, pattern = np.unique(known, axis=1, return_inverse=True)
        self._shares, self._pattern = patterns / np.maximum(patterns.sum(0), 1), pattern.ravel()
        means = np.nansum(values, axis=0) / np.maximum(self.counts, 1)
        centred = np.nan_to_num(values - means)
        self._standard = centred / np.maximum(np.sqrt(self.counts * (centred**2).sum(0)), 1e-300)
        if len(self._circles):
            self._turns = np.array([_as_turns(x) for x in values.T]).reshape(-1, len(values)).T

    def __call__(self, rows: ArrayLike) -> Floats:
        """Dimensions x columns, where `rows` gives the item of each row of the values."""
        own = self._coordinates[np.asarray(rows)]

        def mean(x: Floats) -> Floats:
            return (x.T @ self._shares)[:, self._pattern]

        means = mean(own)
        spreads = np.sqrt(np.maximum(mean(own**2) - means**2, 1e-12))
        each = own.T @ self._standard / spreads
        r = each[np.unique(self._owners, return_index=True)[1]]
        for circle in self._circles:
            x, y = np.flatnonzero(self._owners == circle)
            shared = (mean(own[:, [x]] * own[:, [y]])[0] - means[x] * means[y]) / (
                spreads[x] * spreads[y]
            )
            squared = each[x] ** 2 + (each[y] - shared * each[x]) ** 2 / np.maximum(
                1 - shared**2, 1e-6
            )
            turns = own[:, x] + 1j * own[:, y]
            around = np.maximum(abs(turns @ self._turns), abs(turns.conj() @ self._turns))
            r[circle] = np.maximum(np.sqrt(squared), around)
        return r.clip(-1, 1)


def _as_turns(column: Floats) -> Floats:
    """A column wrapped once round a circle, as points that are centred and share a weight of 1."""
    distinct = np.unique(column[known := ~np.isnan(column)])
    turns = np.zeros(len(column), dtype=complex)
    if len(distinct) > 2:
        period = np.ptp(distinct) * len(distinct) / (len(distinct) - 1)
        points = np.exp(2j * np.pi * column[known] / period)
        turns[known] = (points - points.mean()) / len(points)
    return turns
