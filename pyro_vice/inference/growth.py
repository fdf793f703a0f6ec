"""Candidates for features that the fit has missed.

A feature that dies early does not come back by gradient steps, and two that merge do not part.
Both leave a group of items that people keep together more often than the model expects.
"""

from typing import Any

import numpy as np

from pyro_vice.data.judgments import Judgments
from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.posterior.gradients import similarity_gradients
from pyro_vice.posterior.rules import rule_of

MIN_PASSING_ITEMS = 200  # message passing rests on sums over many items
# What a faint dimension looks like: its weights, and the share of items at each.
LEVELS = np.array([0, 0.4, 0.8, 1.2], dtype=np.float32)
SHARES = np.array([0.88, 0.07, 0.035, 0.015], dtype=np.float32)


def propose_features(posterior: Posterior, train: Judgments, count: int, seed: int) -> Floats:
    """Items x up to `count` sparse, non-negative columns along which the residuals agree."""
    rules = [rule_of(posterior, draw) for draw in posterior.each(2, seed)]
    residuals = similarity_gradients(rules, train)
    size, random = len(posterior.items), np.random.default_rng(seed)
    # A weak group drowns in the noise of all pairs, but not among one dimension's top items.
    loc = posterior.loc[:, posterior.is_feature]
    cut = np.sort(loc, axis=0)[-min(size, max(6, size // 8))]
    masks = np.column_stack([loc >= cut, np.ones((size, 2))]).astype(np.float32)
    candidates = _tight_groups(residuals, masks, random)
    if size >= MIN_PASSING_ITEMS:
        faint = _distinct(_faint_groups(residuals, masks, random))[:, : (count + 1) // 2]
        candidates = np.column_stack([faint, candidates])
    return _distinct(candidates)[:, :count]


def _tight_groups(residuals: Any, masks: Floats, random: np.random.Generator) -> Floats:
    """Sparse leading eigenvectors, sought within each mask. The most promising come first."""
    size, squares = len(masks), residuals * residuals
    noise = np.sqrt((masks * (squares @ masks)).sum(0) / masks.sum(0))
    vectors: Floats = random.standard_normal(masks.shape, dtype=np.float32) * masks
    for _ in range(20):  # power iteration; the shift favours positive eigenvalues
        vectors = _unit(masks * (residuals @ vectors) + noise * vectors)

    vectors = _unit(np.maximum(np.column_stack([vectors, -vectors]), 0))
    for _ in range(6):  # let each group recruit among all items, and stay sparse
        pull = residuals @ vectors
        sharpened = np.maximum(pull - min(1.5, np.log10(size) / 2) * pull.std(0), 0)
        vectors = np.where(sharpened.sum(0) > 0, _unit(sharpened), vectors)

    spread = np.sqrt((vectors**2 * (squares @ vectors**2)).sum(0)) * vectors.sum(0)
    promise = (vectors * (residuals @ vectors)).sum(0) / np.maximum(spread, 1e-12)
    best = vectors[:, np.argsort(-promise, kind="stable")[: (promise > 0).sum()]]
    return best / best.max(0)


def _faint_groups(residuals: Any, masks: Floats, random: np.random.Generator) -> Floats:
    """Groups below the noise of any eigenvector, by approximate message passing; strongest first.

    Each item's weight is inferred from its residuals with the group, less the echo of its own
    last estimate, which would otherwise let noise confirm itself.
    """
    noise = np.float32((residuals * residuals).sum() / len(masks) ** 2)
    # The fit has absorbed each item's mean similarity, so only centred weights show.
    levels = (LEVELS - LEVELS @ SHARES)[:, None, None]
    masks = np.tile(masks, 2)
    weights = 0.2 * random.standard_normal(masks.shape, dtype=np.float32) * masks
    echo = np.zeros_like(weights)
    for _ in range(25):
        pull, precision = residuals @ weights - noise * echo, noise * (weights**2).sum(0)
        logits = np.log(SHARES)[:, None, None] + levels * pull - levels**2 * precision / 2
        chances = np.exp(np.maximum(logits - logits.max(0), -30))
        chances /= chances.sum(0)
        mean = (chances * levels).sum(0)
        echo = ((chances * levels**2).sum(0) - mean**2).sum(0) * weights
        weights = mean - mean.mean(0)
    groups = np.maximum(weights - np.median(weights, axis=0), 0)
    order = np.argsort(-(groups**2).sum(0), kind="stable")
    return groups[:, order[groups.max(0)[order] > LEVELS[1]]]


def _distinct(columns: Floats) -> Floats:
    """Without those that resemble an earlier one."""
    unit = _unit(columns)
    chosen: list[int] = []
    for column in range(unit.shape[1]):
        if (unit[:, column] @ unit[:, chosen] < 0.5).all():
            chosen.append(column)
    return columns[:, chosen]


def _unit(columns: Floats) -> Floats:
    return columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-12)
