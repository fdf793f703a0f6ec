"""Statistics in which the item is the unit: linear maps that never saw it, and intervals."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold, cross_val_predict

from pyro_vice.posterior.frozen import Floats

_PENALTIES = np.logspace(-4, 3, 22)  # times the number of items, on features of variance 1 in all


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    lower: float
    upper: float


class Jackknife(NamedTuple):
    """A statistic, and what it is without each item in turn."""

    value: float
    without_each: Floats

    def minus(self, other: "Jackknife") -> "Jackknife":
        """The paired difference from a statistic of the same items."""
        return Jackknife(self.value - other.value, self.without_each - other.without_each)

    def estimate(self) -> Estimate:
        reach = stdtrit(len(self.without_each) - 1, 0.975) * self._error()
        return Estimate(float(self.value), float(self.value - reach), float(self.value + reach))

    def p(self) -> float:
        """Two-sided, against a value of zero."""
        t = abs(self.value) / max(self._error(), 1e-9)
        return float(2 * stdtr(len(self.without_each) - 1, -t))

    def _error(self) -> float:
        return float((len(self.without_each) - 1) * self.without_each.var()) ** 0.5


class LinearMaps:
    """Ridge regressions from items x features to other numbers about the items.

    The features are standardised only if that predicts `targets` better: ratings in different
    units need it, while it would make a network's idle units as loud as the others.
    """

    def __init__(self, features: Floats, targets: Floats) -> None:
        varying = features[:, np.ptp(features, axis=0) > 0]
        centred = varying - varying.mean(0)
        forms = [_condensed(form) for form in (centred, centred / centred.std(0))]
        fits = [RidgeCV(_PENALTIES * len(form)).fit(form, targets) for form in forms]
        best = np.argmax([fit.best_score_ for fit in fits])  # on each item when it is left out
        self.features, self._penalty = forms[best], fits[best].alpha_

    def explained(self, columns: Floats, groups: NDArray[np.intp]) -> Floats:
        """R² of each group of columns on held-out items. Each fold chooses its penalties anew."""
        ridge = RidgeCV(_PENALTIES * len(columns), alpha_per_target=True)
        folds = KFold(10 if len(columns) <= 500 else 5, shuffle=True, random_state=0)
        predicted = cross_val_predict(ridge, self.features, columns, cv=folds)
        errors = np.bincount(groups, ((columns - predicted.reshape(columns.shape)) ** 2).mean(0))
        spread = np.bincount(groups, columns.var(0))
        return 1 - errors / np.where(spread > 0, spread, np.nan)

    def residual_maker(self) -> Floats:
        """The matrix that turns the targets into their residuals."""
        size, gram = len(self.features), self.features @ self.features.T
        return np.linalg.inv(np.eye(size) + gram / self._penalty) - 1 / size


def _condensed(centred: Floats) -> Floats:
    """Features with the same dot products, in no more columns than items, of variance 1 in all."""
    return np.transpose(np.linalg.qr(centred.T, mode="r")) / centred.var(0).sum() ** 0.5


class LeftOut:
    """For each trial, what a map predicts for its items when it is fitted to all the others.

    This needs no refit: with `maker` as M, the errors on a set S of items that is left out are
    inverse(M[S, S]) (M targets)[S].
    """

    def __init__(self, maker: Floats, trials: NDArray[np.int32]) -> None:
        self._maker, self._trials = maker, trials
        # An item that two pairs share is left out once.
        first = (trials[:, :, None] == trials[:, None, :]).argmax(2)
        new = first == np.arange(trials.shape[1])
        both = new[:, :, None] & new[:, None, :]
        blocks = maker[trials[:, :, None], trials[:, None, :]]
        inverses = np.linalg.inv(np.where(both, blocks, np.eye(trials.shape[1])))
        self._inverses = np.take_along_axis(inverses, first[:, :, None], axis=1)

    def predict(self, targets: Floats) -> Floats:
        """Trials x their items x the columns of `targets`."""
        return targets[self._trials] - self._inverses @ (self._maker @ targets)[self._trials]


def matrix_correlation(first: Floats, second: Floats) -> Estimate:
    """Pearson's r over the pairs of different items, with a jackknife interval over items."""
    size = len(first)
    x, y = (np.array(m, dtype=float) - m[np.triu_indices(size, 1)].mean() for m in (first, second))
    for matrix in (x, y):
        np.fill_diagonal(matrix, 0)
    by_item = np.array([m.sum(1) for m in (x, y, x * x, y * y, x * y)])
    total = by_item.sum(1, keepdims=True) / 2

    def fisher_z(sums: Floats, items: int) -> Floats:
        a, b, aa, bb, ab = sums / (items * (items - 1) / 2)
        spread = np.maximum((aa - a * a) * (bb - b * b), 1e-300) ** 0.5
        return np.arctanh(np.clip((ab - a * b) / spread, -1 + 1e-12, 1 - 1e-12))

    z = Jackknife(fisher_z(total, size)[0], fisher_z(total - by_item, size - 1))
    return Estimate(*np.tanh(z.estimate()).tolist())


def mean_over_items(values: Floats, weights: Floats, trials: NDArray[np.int32]) -> Jackknife:
    """The weighted mean of one value a trial, and without the trials that show each item."""
    ordered = np.sort(trials, axis=1)
    row, column = np.nonzero(np.diff(ordered, axis=1, prepend=-1))
    sums, counts = (np.bincount(ordered[row, column], x[row]) for x in (values * weights, weights))
    total, count = (values * weights).sum(), weights.sum()
    usable = (counts > 0) & (counts < count)
    return Jackknife(total / count, (total - sums[usable]) / (count - counts[usable]))
