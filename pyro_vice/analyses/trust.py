"""How far to trust each dimension, and how much of the prediction it carries."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyro_vice.analyses.agreement import SAME_DIMENSION, aligned, likeness, partners
from pyro_vice.inference.problem import Fit
from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.settings import FEATURE

RELIABLE, FOUND = 0.75, 0.8  # the least r between the halves, and with a fresh search's dimension
# A diagonal guide ignores that the weights move together, which in simulations costs a tenth.
LEAST_WIDENING, MOST_WIDENING = 1.1, 3.0


class Trust(NamedTuple):
    """A value for each dimension."""

    reliability: Floats  # NaN if the data were not halved
    established: NDArray[np.bool_]
    widening: Floats  # of its intervals


def assess(fit: Fit, fresh: Sequence[Posterior]) -> Trust:
    """`fresh` are the results of searches in each half, which knew nothing of the `fit`.

    The refits say how well the data fix a dimension's values. They cannot say whether it is one
    description among many, so a fresh search must find it again.
    """
    whole, count = fit.posterior, len(fit.kept)
    if not fit.refits:
        return Trust(np.full(count, np.nan), np.zeros(count, bool), np.full(count, LEAST_WIDENING))
    first, second = fit.refits
    # No more than its r with either half, or two halves that both left it would vouch for it.
    pairs = (first, second), (whole, first), (whole, second)
    reliability = np.min([likeness(*pair).diagonal() for pair in pairs], axis=0)
    again = np.max([np.zeros(count), *(partners(likeness(whole, x))[1] for x in fresh)], axis=0)
    widening = [_discord(whole, first, second, column) for column in range(count)]
    return Trust(
        reliability,
        (reliability >= RELIABLE) & (again >= FOUND) & fit.is_sure,
        np.clip(widening, LEAST_WIDENING, MOST_WIDENING),
    )


def _discord(whole: Posterior, first: Posterior, second: Posterior, column: int) -> float:
    """How far the halves differ, in units of what their scales lead one to expect."""
    loc, scale = whole.loc[:, column], whole.scale[:, column]
    (a, a_scale), (b, b_scale) = (aligned(half, column, loc) for half in (first, second))
    squares = (a - b) ** 2 / np.maximum(a_scale**2 + b_scale**2, 1e-12)
    if whole.kinds[column] == FEATURE:  # below zero, a weight's value means nothing
        squares = squares[(loc > 2 * scale) & (a > 0) & (b > 0)]
    # 0.455 is the median of chi-square.
    return float(np.sqrt(np.median(squares) / 0.455)) if len(squares) else 1.0


def shares(folds: Sequence[Fit]) -> Floats:
    """What held-out prediction loses without each of the first fold's dimensions.

    It is a share of what they all gain over none. A further fold counts where it has the dimension.
    """
    reported = folds[0].posterior
    losses, gains = np.zeros((2, len(reported.dimensions)))
    for fold in folds:
        partner, r = partners(likeness(reported, fold.posterior))
        has, (lost, scores) = r > SAME_DIMENSION, fold.ablation
        losses[has] += np.array(lost)[partner[has]]
        gains[has] += scores[-1] - scores[0]
    return np.divide(losses, gains, out=np.zeros_like(losses), where=gains > 0).clip(0, 1)


def log_scores_by_count(folds: Sequence[Fit]) -> Floats:
    """Summed over the folds' held-out judgments: with no dimension, the first, two, and so on."""
    each = [fold.ablation.with_first for fold in folds]
    return np.sum([np.pad(x, (0, max(map(len, each)) - len(x)), "edge") for x in each], axis=0)
