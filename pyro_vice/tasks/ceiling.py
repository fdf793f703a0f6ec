"""What repeated questions say about the best that any model of choices could do.

The majority answer's share overstates that: two random answers among three give 0.67. So the
true probabilities of each question are inferred. Some questions are toss-ups, and for the others

    lead ~ LogNormal(centre, spread)
    probabilities ~ Dirichlet(base for each option, and the lead more for one of them)

A study's base, centre, spread and share of toss-ups are integrated out on a grid. Active sampling
repeats the hard questions most, so where the answers show that questions asked more often are of
another sort, those have values of their own.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Counts = NDArray[np.int64]  # questions x options

FEWEST_REPEATED = 60  # judgments, as of 30 questions asked twice
CEILING_MARGIN, KL_MARGIN = 0.03, 0.05  # a figure is withheld if its interval reaches further
SHARED_ERROR = 0.05  # the share of a question's error that all have alike, since no model is exact
_DRAWS = 3000
_BASES, _LEADS = np.exp(np.arange(-3, 4.1, 0.5)), np.exp(np.arange(-3, 7.1, 0.75))
_BANDS, _OTHER_SORT = (3, 5, 9, 17), np.log(20)  # of repeats; the log Bayes factor that parts them
_TOSS_UP = 1e7  # a base beside which any lead is nothing


class Bounded(NamedTuple):
    """An estimate with its 90% interval. The `value` is None where the interval is too wide."""

    value: float | None
    low: float
    high: float


def noise_ceiling(tasks: Sequence[Counts]) -> Bounded | None:
    """The accuracy on these judgments of a model that knew each question's probabilities."""
    if sum(counts[counts.sum(1) > 1].sum() for counts in tasks) < FEWEST_REPEATED:
        return None
    hits, total, random = np.zeros(_DRAWS), 0, np.random.default_rng(0)
    for counts in tasks:
        times = counts.sum(1)
        means = _posterior_mean(lambda p: p.max(-1), counts, times, random)
        errors = times * np.sqrt(0.2 / (times + 6))  # about the posterior sd of a probability
        spread = np.hypot(np.linalg.norm(errors), SHARED_ERROR * errors.sum()) / times.sum()
        hits += times.sum() * random.normal(means, spread).clip(1 / counts.shape[1], 1)
        total += times.sum()
    return _bounded(hits / total, CEILING_MARGIN)


def divergence(tasks: Sequence[tuple[Counts, Floats]]) -> Bounded | None:
    """The mean KL divergence from the questions' true probabilities to the predicted ones.

    It is None where the answers are too few to give it, or would put it clearly below zero.
    """
    plain = np.concatenate([plain_divergences(*task) for task in tasks])
    times = np.concatenate([counts.sum(1) for counts, _ in tasks])
    options = max(counts.shape[1] for counts, _ in tasks)
    errors = np.sqrt((2 * plain + (options - 1) / 2 / times) / times)  # of each plain divergence
    spread = np.hypot(np.linalg.norm(errors), SHARED_ERROR * errors.sum()) / len(plain)
    if 1.645 * spread > KL_MARGIN:
        return None
    means = plain.mean() - divergence_bias([counts for counts, _ in tasks])
    draws = np.random.default_rng(1).normal(means, spread)
    # An estimate that is raised to zero is no surer for it, so its interval moves along.
    found = _bounded((draws - min(np.median(draws), 0)).clip(0), KL_MARGIN)
    return None if found.value is None or np.quantile(draws, 0.95) < 0 else found


def divergence_bias(tasks: Sequence[Counts]) -> Floats:
    """Draws of how much too high the mean plain divergence is, whatever the model.

    A divergence is a cross-entropy less an entropy, and few votes understate only the entropy.
    """
    from scipy.special import entr

    bias, random = np.zeros(_DRAWS), np.random.default_rng(0)
    for counts in tasks:
        entropy = _posterior_mean(lambda p: entr(p).sum(-1), counts, np.ones(len(counts)), random)
        bias += len(counts) * entropy - entr(counts / counts.sum(1, keepdims=True)).sum()
    return bias / sum(map(len, tasks))


def plain_divergences(counts: Counts, predicted: Floats) -> Floats:
    """For each question, the KL divergence from the shares of votes, as the paper has it."""
    from scipy.special import rel_entr

    return rel_entr(counts / counts.sum(1, keepdims=True), np.maximum(predicted, 1e-30)).sum(1)


def _bounded(draws: Floats, margin: float) -> Bounded:
    low, middle, high = map(float, np.quantile(draws, [0.05, 0.5, 0.95]))
    return Bounded(middle if max(middle - low, high - middle) <= margin else None, low, high)


def _posterior_mean(
    measure: Callable[[Floats], Floats],
    counts: Counts,
    weights: NDArray[Any],
    random: np.random.Generator,
) -> Floats:
    """Draws of the weighted mean, over questions, of a `measure` of their true probabilities."""
    bands = np.digitize(counts.sum(1), _BANDS)
    likelihoods = {band: _grid_likelihood(counts[bands == band]) for band in np.unique(bands)}
    total = np.zeros(_DRAWS)
    for sort in _sorts(list(likelihoods), likelihoods):
        own, posterior = np.isin(bands, sort), _grid_posterior(sort, likelihoods)
        means = _mean_of_sort(measure, counts[own], weights[own], posterior, random)
        total += weights[own].sum() * means
    return total / weights.sum()


def _sorts(bands: list[int], likelihoods: dict[int, Floats]) -> list[list[int]]:
    """The bands of repeats, in runs whose questions may come from one population."""
    from scipy.special import logsumexp

    def evidence(*parts: list[int]) -> float:
        return sum(logsumexp(_grid_posterior(part, likelihoods)) for part in parts)

    apart = {cut: evidence(bands[:cut], bands[cut:]) for cut in range(1, len(bands))}
    if max(apart.values(), default=-np.inf) < evidence(bands) + _OTHER_SORT:
        return [bands]
    cut = max(apart, key=apart.__getitem__)
    return _sorts(bands[:cut], likelihoods) + _sorts(bands[cut:], likelihoods)


def _grid_likelihood(counts: Counts) -> Floats:
    """Bases x the studies on the grid: the log likelihood of the counts, but for a constant."""
    from scipy.special import logsumexp, softmax  # reading a file must not wait for SciPy

    tally, shares, rows = pd.DataFrame(np.sort(counts)).value_counts(), _populations()[0], []
    patterns = tally.index.to_frame().to_numpy()
    for base in _BASES:
        logs = logsumexp(_log_likelihood(patterns, base), -1)
        fits = np.log(softmax(logs, 1) @ shares + 1e-300) + logsumexp(logs, 1, keepdims=True)
        rows.append(tally.to_numpy() @ fits)
    return np.array(rows)


def _grid_posterior(bands: list[int], likelihoods: dict[int, Floats]) -> Floats:
    """The log prior plus the log likelihood of these bands."""
    bases = np.exp(-abs(np.log(_BASES)) / 2)
    prior = np.outer(bases / bases.sum(), _populations()[1])
    return np.log(prior) + sum(likelihoods[band] for band in bands)


def _mean_of_sort(
    measure: Callable[[Floats], Floats],
    counts: Counts,
    weights: NDArray[Any],
    posterior: Floats,
    random: np.random.Generator,
) -> Floats:
    from scipy.special import logsumexp, softmax

    # Questions with the same counts, in any order, have the same posterior.
    groups = pd.DataFrame(np.sort(counts)).assign(weight=weights)
    tally = groups.groupby(list(range(counts.shape[1])))["weight"].sum()
    patterns, reach = tally.index.to_frame().to_numpy(), tally.cumsum().to_numpy()
    some = np.searchsorted(reach, (np.arange(_DRAWS) + 0.5) * reach[-1] / _DRAWS)

    shares, drawn = _populations()[0], random.multinomial(_DRAWS, softmax(posterior).ravel())

    means = []
    for base, times in zip(_BASES, drawn.reshape(len(_BASES), -1), strict=True):
        if times.any():
            logs = _log_likelihood(patterns, base)
            leader = (logs[some] + random.gumbel(size=logs[some].shape)).argmax(-1, keepdims=True)
            bases, leads = _components(base)
            leads = leads * (leader == np.arange(counts.shape[1]))
            gammas = random.standard_gamma(patterns[some, None] + bases + leads)
            values = measure(gammas / gammas.sum(-1, keepdims=True))
            fits, used = softmax(logsumexp(logs, -1), 1)[some] + 1e-300, shares[:, times > 0]
            means.append(((fits * values) @ used / (fits @ used)).mean(0).repeat(times[times > 0]))
    return random.permutation(np.concatenate(means))


def _components(base: float) -> tuple[Floats, Floats]:
    """Columns of the base and the lead of each kind of question. The last is a toss-up."""
    return np.append(np.full(len(_LEADS), base), _TOSS_UP)[:, None], np.append(_LEADS, 0)[:, None]


def _log_likelihood(patterns: Counts, base: float) -> Floats:
    """Patterns x components x the option that leads, but for a constant."""
    from scipy.special import gammaln

    (bases, leads), counts = _components(base), patterns[:, None]
    own = gammaln(counts + bases) - gammaln(bases)
    leading = gammaln(counts + bases + leads) - gammaln(bases + leads)
    total = patterns.shape[1] * bases + leads
    scale = gammaln(total) - gammaln(total + counts.sum(-1, keepdims=True))
    return own.sum(-1, keepdims=True) - own + leading + scale


@cache
def _populations() -> tuple[Floats, Floats]:
    """Components x the studies on the grid, and the prior of each. The last is all guessing."""
    from scipy.special import softmax

    grid = np.meshgrid(np.arange(-3, 6, 0.15), [0.4, 1, 2], [0, 0, 0.1, 0.2, 0.3, 0.45, 0.6])
    centre, spread, toss_ups = (axis.ravel() for axis in grid)
    leads = softmax(-(((np.log(_LEADS)[:, None] - centre) / spread) ** 2) / 2, 0)
    shares = np.vstack([leads * (1 - toss_ups), toss_ups])
    guessing = np.arange(len(shares)) == len(_LEADS)
    return np.column_stack([shares, guessing]), np.append(
        np.full(len(centre), 0.8 / len(centre)), 0.2
    )
