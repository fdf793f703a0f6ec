"""How far several fits agree on their dimensions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.settings import CIRCLE, CONTINUUM, FEATURE

REPRODUCIBLE = 0.8  # the paper's threshold on r
SAME_DIMENSION = 0.7  # the least r at which a dimension joins one of the consensus


def correlations(first: Floats, second: Floats) -> Floats:
    """Pearson r between each column of `first` and each of `second`; 0 for a constant column."""

    def standard(columns: Floats) -> Floats:
        centred = columns - columns.mean(0, dtype=float)
        return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12)

    return standard(first).T @ standard(second)


def likeness(own: Posterior, other: Posterior) -> Floats:
    """The r of each of `own`'s dimensions with each of `other`'s; 0 between two kinds.

    A continuum may be reversed, and a circle also turned. Two circles' r is the mean resultant
    length of the differences between their angles.
    """
    kinds, r = (
        np.array(own.kinds, dtype=object)[:, None],
        correlations(own.embedding, other.embedding),
    )
    ours, theirs = (np.exp(2j * each.loc) for each in (own, other))
    around = np.maximum(abs(ours.T @ theirs), abs(ours.T @ theirs.conj())) / len(ours)
    # Angles that do not spread would agree whatever they are.
    around *= np.outer(*(abs(each.mean(0)) < 0.7 for each in (ours, theirs)))
    values = np.where(kinds == CIRCLE, around, np.where(kinds == CONTINUUM, abs(r), r))
    return values * (kinds == np.array(other.kinds, dtype=object))


def partners(r: Floats) -> tuple[NDArray[np.intp], Floats]:
    """For each row of `r`, its column and their value; or else -1 and 0.

    No column has two partners, and the sum of the values is the highest possible.
    """
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(r, maximize=True)
    found, values = np.full(len(r), -1), np.zeros(len(r))
    found[rows], values[rows] = columns, r[rows, columns]
    return found, values


def aligned(posterior: Posterior, column: int, onto: Floats) -> tuple[Floats, Floats]:
    """One dimension's loc and scale, with what the data leave free set to match the loc `onto`."""
    loc, scale, kind = posterior.loc[:, column], posterior.scale[:, column], posterior.kinds[column]
    if kind == CIRCLE:
        turns = max(
            (np.exp(2j * (way * loc - onto)) for way in (1, -1)), key=lambda x: abs(x.mean())
        )
        return onto + np.angle(turns / turns.mean()) / 2, scale
    if kind == CONTINUUM:
        stretch = onto.std() / max(loc.std(), 1e-6)
        centred = (loc - loc.mean()) * stretch
        return onto.mean() + centred * np.copysign(1, centred @ onto), scale * stretch
    return loc, scale


def reproducibility(posteriors: Sequence[Posterior]) -> list[Floats]:
    """For each dimension of each fit, its best r in each other fit, averaged.

    This is the paper's measure, in which several dimensions may share their best match.
    """
    return [
        np.mean(
            [likeness(own, other).max(1, initial=0) for other in posteriors if other is not own],
            axis=0,
        )
        for own in posteriors
    ]


def consensus(reported: Posterior, others: Sequence[Posterior]) -> Posterior | None:
    """The mean of each group of matched dimensions that more than half of the fits have.

    A group has the name of its `reported` dimension. Features that those lack are extra_1 and on.
    """
    fits = [reported, *others]
    groups = [[(reported, column)] for column in range(len(reported.dimensions))]
    for fit in others:
        heads = [likeness(fit, head.select([column])) for (head, column), *_ in groups]
        r = np.hstack([np.zeros((len(fit.kinds), 0)), *heads])
        for column, (group, value) in enumerate(
            zip(*partners(r * (r > SAME_DIMENSION)), strict=True)
        ):
            if value:
                groups[group].append((fit, column))
            elif fit.is_feature[column]:
                groups.append([(fit, column)])
    if not (groups := [group for group in groups if 2 * len(group) > len(fits)]):
        return None
    locs, scales = [], []
    for group in groups:
        onto = group[0][0].loc[:, group[0][1]]
        loc, scale = np.stack([aligned(fit, column, onto) for fit, column in group], axis=1)
        locs.append(loc.mean(0))
        scales.append(np.sqrt(loc.var(0) + (scale**2).mean(0)))
    own = reported.select([column for (fit, column), *_ in groups if fit is reported])
    extra = range(1, len(groups) - len(own.kinds) + 1)
    # The reported fit's other sites stand in for the consensus's, except those of single features.
    return replace(
        own,
        loc=np.column_stack(locs),
        scale=np.column_stack(scales),
        dimensions=(*own.dimensions, *(f"extra_{number}" for number in extra)),
        kinds=(*own.kinds, *[FEATURE] * len(extra)),
        widening=(),
        draws=None,
        sites={k: v for k, v in own.sites.items() if FEATURE not in own.axes.get(k, ())},
    )
