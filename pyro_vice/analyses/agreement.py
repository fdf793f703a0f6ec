"""How far several fits agree on their dimensions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pyro_vice.posterior.frozen import Floats, Posterior, numbered
from pyro_vice.posterior.pruning import by_importance

REPRODUCIBLE = 0.8  # the paper's threshold on r
SAME_DIMENSION = 0.7  # the least r at which a dimension joins one of the consensus


def correlations(first: Floats, second: Floats) -> Floats:
    """Pearson r between each column of `first` and each of `second`; 0 for a constant column."""

    def standard(columns: Floats) -> Floats:
        centred = columns - columns.mean(0, dtype=float)
        return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12)

    return standard(first).T @ standard(second)


def match(own: Floats, other: Floats) -> tuple[NDArray[np.intp], Floats]:
    """For each of `own`'s columns, its partner in `other` and their r; or else -1 and 0.

    No column has two partners, and the sum of r is the highest possible.
    """
    from scipy.optimize import linear_sum_assignment

    r = correlations(own, other)
    rows, columns = linear_sum_assignment(r, maximize=True)
    partners, values = np.full(len(r), -1), np.zeros(len(r))
    partners[rows], values[rows] = columns, r[rows, columns]
    return partners, values


def reproducibility(embeddings: Sequence[Floats]) -> list[Floats]:
    """For each dimension of each embedding, its best r in each other embedding, averaged.

    This is the paper's measure, in which several dimensions may share their best match.
    """
    return [
        np.mean(
            [
                correlations(own, other).max(1, initial=0)
                for index, other in enumerate(embeddings)
                if index != position
            ],
            axis=0,
        )
        for position, own in enumerate(embeddings)
    ]


def split_half_reliability(embedding: Floats, first: Floats, second: Floats) -> Floats:
    """For each dimension, r between its one-to-one matches in two fits that share no data.

    A dimension without a match gets 0, and none gets more than its own r with either match.
    Otherwise two leftovers that agree with each other would vouch for it.
    """
    (left, with_first), (right, with_second) = match(embedding, first), match(embedding, second)
    both, between = (left >= 0) & (right >= 0), np.zeros(embedding.shape[1])
    between[both] = correlations(first, second)[left[both], right[both]]
    return np.min([between, with_first, with_second], axis=0)


def consensus(posteriors: Sequence[Posterior]) -> Posterior | None:
    """The mean of each group of matched dimensions that more than half of the fits have."""
    from scipy.optimize import linear_sum_assignment

    centres = posteriors[0].embedding
    for _ in range(3):  # later passes match against means, which no single seed biases
        groups: list[list[tuple[Posterior, int]]] = [[] for _ in centres.T]
        for posterior in posteriors:
            r = correlations(posterior.embedding, centres)
            pairs = zip(
                *linear_sum_assignment(r * (r > SAME_DIMENSION), maximize=True), strict=True
            )
            matched = {own: group for own, group in pairs if r[own, group] > SAME_DIMENSION}
            for column, values in enumerate(posterior.embedding.T):
                if column not in matched:
                    matched[column] = len(groups)
                    groups.append([])
                    centres = np.column_stack([centres, values])
                groups[matched[column]].append((posterior, column))
        groups = [group for group in groups if len(group) > min(1, len(posteriors) // 2)]
        if not groups:
            return None
        centres = np.column_stack([np.mean([p.embedding[:, c] for p, c in g], 0) for g in groups])
    groups = [group for group in groups if 2 * len(group) > len(posteriors)]
    if not groups:
        return None
    locs = [np.array([p.loc[:, column] for p, column in group]) for group in groups]
    scales = [np.array([p.scale[:, column] for p, column in group]) for group in groups]
    loc = np.column_stack([each.mean(0) for each in locs])
    spreads = zip(locs, scales, strict=True)
    scale = np.column_stack([np.sqrt(each.var(0) + (own**2).mean(0)) for each, own in spreads])
    first = posteriors[0]
    # The seeds' other sites stand in for the consensus's own, except those of single dimensions.
    sites = {k: v for k, v in first.sites.items() if "dimension" not in first.axes.get(k, ())}
    mean = replace(first, loc=loc, scale=scale, dimensions=(), draws=None, sites=sites)
    order = by_importance(mean)
    names = numbered(len(order), [_given_name(groups[column]) for column in order])
    return replace(mean.select(order), dimensions=names)


def _given_name(group: list[tuple[Posterior, int]]) -> str | None:
    """The hypothesis's name for a group, if most of its members carry it."""
    names = Counter(p.dimensions[c] for p, c in group if p.dimensions[c] != f"dim_{c + 1}")
    return next((name for name, count in names.items() if 2 * count > len(group)), None)
