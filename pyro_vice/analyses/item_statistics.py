"""Statistics in which the item is the unit: linear maps that never saw it, and intervals."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from pyro_vice.posterior.frozen import Floats

_PENALTIES = np.logspace(-4, 3, 22)  # times the number of items, on features of variance 1 in all


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    lower: float
    upper: float


class _Ridge(NamedTuple):
    error: float  # of each item when it is left out
    penalty: float
    axes: Floats  # the features' principal components, which are never more than the items
    squares: Floats  # their sums of squares


class LinearMaps:
    """Ridge regressions from items x features to other numbers about the items.

    The features are standardised only if that predicts `targets` better: ratings in different
    units need it, while it would make a network's idle units as loud as the others.
    """

    def __init__(self, features: Floats, targets: Floats) -> None:
        varying = features[:, np.ptp(features, axis=0) > 0]
        centred, targets = varying - varying.mean(0), targets - targets.mean(0)
        fits = (_best_ridge(form, targets) for form in (centred, centred / centred.std(0)))
        self._ridge = min(fits, key=lambda fit: fit.error)

    def explained(self, columns: Floats) -> Floats:
        """R² of each column on held-out items. Each fold chooses each column's penalty anew."""
        from sklearn.linear_model import RidgeCV
        from sklearn.model_selection import KFold, cross_val_predict

        components = self._ridge.axes * self._ridge.squares**0.5
        ridge = RidgeCV(_PENALTIES * len(columns), alpha_per_target=True)
        folds = KFold(10 if len(columns) <= 500 else 5, shuffle=True, random_state=0)
        predicted = cross_val_predict(ridge, components, columns, cv=folds).reshape(columns.shape)
        spread = columns.var(0)
        return 1 - ((columns - predicted) ** 2).mean(0) / np.where(spread > 0, spread, np.nan)

    def residual_maker(self) -> Floats:
        """The matrix that turns the targets into their residuals."""
        _, penalty, axes, squares = self._ridge
        return np.eye(len(axes)) - 1 / len(axes) - (axes * squares / (squares + penalty)) @ axes.T


def _best_ridge(features: Floats, targets: Floats) -> _Ridge:
    """Both are centred."""
    size, features = len(features), features / features.var(0).sum() ** 0.5
    if features.shape[1] > size:
        squares, axes = np.linalg.eigh(features @ features.T)
    else:
        axes, lengths, _ = np.linalg.svd(features, full_matrices=False)
        squares = lengths**2
    real = squares > 1e-10 * squares.max()
    axes, squares = axes[:, real], squares[real]
    along, leverages = axes.T @ targets, axes**2

    def at(penalty: float) -> _Ridge:
        kept = squares / (squares + penalty)
        errors = (targets - axes @ (kept[:, None] * along)).T / (1 - 1 / size - leverages @ kept)
        return _Ridge(np.sum(errors**2), penalty, axes, squares)

    return min(map(at, _PENALTIES * size), key=lambda fit: fit.error)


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

    z = _jackknife(fisher_z(total, size)[0], fisher_z(total - by_item, size - 1))
    return Estimate(*np.tanh(z).tolist())


def mean_over_items(values: Floats, weights: Floats, trials: NDArray[np.int32]) -> Estimate:
    """The weighted mean of one value a trial, with a jackknife interval over the trials' items."""
    ordered = np.sort(trials, axis=1)
    row, column = np.nonzero(np.diff(ordered, axis=1, prepend=-1))
    sums, counts = (np.bincount(ordered[row, column], x[row]) for x in (values * weights, weights))
    total, count = (values * weights).sum(), weights.sum()
    usable = (counts > 0) & (counts < count)
    return _jackknife(total / count, (total - sums[usable]) / (count - counts[usable]))


def _jackknife(value: float, without_each: Floats) -> Estimate:
    freedom = len(without_each) - 1
    reach = stdtrit(freedom, 0.975) * (freedom * without_each.var()) ** 0.5
    return Estimate(float(value), float(value - reach), float(value + reach))
