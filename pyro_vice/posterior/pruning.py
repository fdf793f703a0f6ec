"""Which dimensions are real, judged from the guide's loc and scale.

Each rule returns the positions of the dimensions to keep, the most important first.
"""

import itertools
import math
import warnings
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from pyro_vice.data.judgments import Judgments
from pyro_vice.posterior.frozen import Draw, Floats, Posterior
from pyro_vice.posterior.prediction import predict

Integers = NDArray[np.intp]

MIN_WEIGHT = 0.1  # SPoSE's threshold
TWIN_COSINE = 0.7
MOST_CLUSTERS = 6
# Noise reaches this likelihood ratio at most 1 time in 1,000, and a fit tries dozens of dimensions.
HELD_OUT_EVIDENCE = math.log(1000)
ALLOWANCE = 20  # nats; in a small study, a real dimension can gain this much less than it holds


def importance(posterior: Posterior, fdr: float = 0.05) -> Integers:
    """For each dimension, the items whose weight is above zero by the Benjamini-Hochberg rule.

    Along a continuum, they are those that are clearly off the middle, on either side.
    A point estimate has no p-values; its importance is the number of weights above 0.1.
    """
    loc = np.where(posterior.is_feature, posterior.loc, abs(posterior.loc - posterior.loc.mean(0)))
    if posterior.is_point:
        return (loc > MIN_WEIGHT).sum(0)
    ranks = np.arange(1, len(posterior.items) + 1)
    # p = Phi(-loc / scale) is monotone, so compare before Phi: one ndtri a rank, not a weight.
    z = np.sort((-loc / np.maximum(posterior.scale, 1e-12)).T, axis=1)
    return ((z <= ndtri(fdr * ranks / len(ranks))) * ranks).max(1, initial=0)


def by_importance(posterior: Posterior, fdr: float = 0.05) -> Integers:
    """All dimensions. Continua come first, as they stand; the sum of the weights breaks ties."""
    keys = np.array([-posterior.embedding.sum(0), -importance(posterior, fdr)])
    return np.lexsort((*keys * posterior.is_feature, posterior.is_feature))


def prune_by_threshold(posterior: Posterior, min_items: int = 5, fdr: float = 0.05) -> Integers:
    """The authors' later rule: keep a dimension whose importance exceeds `min_items`."""
    order = by_importance(posterior, fdr)
    return order[importance(posterior, fdr)[order] > min_items]


def prune_by_magnitude(posterior: Posterior, fdr: float = 0.05) -> Integers:
    """SPoSE's rule: keep a dimension if a weight passes 0.1."""
    order = by_importance(posterior, fdr)
    return order[posterior.loc.max(0)[order] > MIN_WEIGHT]


def cluster_importances(importances: Integers) -> Integers:
    """The paper's second step: Gaussian-mixture clusters by BIC, numbered from the lowest."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    values = np.asarray(importances, dtype=float)[:, None]
    most = min(MOST_CLUSTERS, len(np.unique(values)))
    if most == 1:
        return np.zeros(len(values), dtype=np.intp)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        # Counts are rounded; without that variance, any lone value earns a cluster of its own.
        mixtures = [
            GaussianMixture(size, reg_covar=1 / 12, random_state=0).fit(values)
            for size in range(1, most + 1)
        ]
    best = min(mixtures, key=lambda mixture: mixture.bic(values))
    return np.unique(best.means_[best.predict(values), 0], return_inverse=True)[1]


def best_cluster_subset(
    posterior: Posterior, clusters: Integers, held_out: Judgments, draws: int = 50
) -> Integers:
    """The paper's third step: the clusters that together give the lowest cross-entropy."""
    labels = np.unique(clusters)
    subsets = [
        np.isin(clusters, subset)
        for size in range(1, len(labels) + 1)
        for subset in itertools.combinations(labels, size)
    ]
    each = (predict(posterior.select(mask), held_out, draws).log_answers for mask in subsets)
    best = subsets[np.argmax([answers @ held_out.weights for answers in each])]
    order = by_importance(posterior)
    return order[best[order]]


def prune_by_evidence(
    posterior: Posterior,
    train: Judgments,
    held_out: Judgments,
    fdr: float = 0.05,
    expected: NDArray[np.bool_] | None = None,
) -> Integers:
    """The default rule. A dimension needs a significant item, and one of two kinds of evidence.

    Either held-out choices are 1,000 times likelier with it than without, or the log likelihood
    that it gains on the training data nearly pays for the information in its weights. The weakest
    go first. One that resembles another must also beat the two merged. `expected` marks the
    weights that a hypothesis said would load; which those are is then not counted as information.
    """
    order = prune_by_threshold(posterior, 0, fdr)
    if not len(order):
        return order
    live = posterior.select(order)
    marked = np.zeros(live.loc.shape, dtype=bool) if expected is None else expected[:, order]
    information = _information(live, marked) + _information(live, ~marked)
    needed = np.maximum(information - ALLOWANCE, information / 2 + HELD_OUT_EVIDENCE)
    unseen = _Ablation(live, [live.centre() | {"weights": live.mean()}], held_out)
    seen: _Ablation | None = None
    keep = np.ones(len(order), dtype=bool)
    cosines = feature_cosines(live)
    for column in reversed(range(len(order))):
        likeness = cosines[column] * keep
        for heir in [None] + [int(likeness.argmax())] * bool(likeness.max() > TWIN_COSINE):
            if unseen.gain(column, heir) > HELD_OUT_EVIDENCE:
                continue
            seen = seen or _Ablation(live, live.each(2), train)
            if seen.gain(column, heir) < needed[column]:
                keep[column] = False
                seen.remove(column, heir)
                unseen.remove(column, heir)
                break
    return order[keep]


def feature_cosines(posterior: Posterior) -> Floats:
    """Between each two different features; 0 for any other pair of dimensions."""
    values = posterior.embedding * posterior.is_feature
    unit = values / np.maximum(np.linalg.norm(values, axis=0), 1e-12)
    return unit.T @ unit * (1 - np.eye(unit.shape[1]))


def _information(posterior: Posterior, part: NDArray[np.bool_]) -> Floats:
    """The KL divergence from a part of each column to the zero-mean Normal that fits it best."""
    squares = ((posterior.loc**2 + posterior.scale**2) * part).sum(0) / np.maximum(part.sum(0), 1)
    return np.log(np.where(part, np.sqrt(squares) / np.maximum(posterior.scale, 1e-12), 1)).sum(0)


class _Ablation:
    """The log likelihood, averaged over some draws, as dimensions are taken away.

    An `heir` is a dimension that takes over the weights of the one that goes.
    """

    def __init__(self, posterior: Posterior, draws: Iterable[Draw], judgments: Judgments) -> None:
        from pyro_vice.posterior.rules import Asked

        self.posterior, self.draws, self.weights = posterior, list(draws), judgments.weights
        self.asked = Asked(judgments, posterior.design)
        self.total = self._total(self.draws)

    def gain(self, column: int, heir: int | None = None) -> float:
        return self.total - self._total(self._without(column, heir))

    def remove(self, column: int, heir: int | None) -> None:
        self.draws = self._without(column, heir)
        self.total = self._total(self.draws)

    def _without(self, column: int, heir: int | None) -> list[Draw]:
        reduced = []
        for draw in self.draws:
            x = np.where(self.posterior.is_feature, np.maximum(draw["weights"], 0), draw["weights"])
            if heir is not None:
                x[:, heir] = np.hypot(x[:, heir], x[:, column])
            x[:, column] = 0
            reduced.append(draw | {"weights": x})
        return reduced

    def _total(self, draws: list[Draw]) -> float:
        from pyro_vice.posterior.rules import rule_of

        each = (self.asked.predict(rule_of(self.posterior, draw))[1] for draw in draws)
        return float(np.mean([(values * self.weights).sum(dtype=float) for values in each]))
