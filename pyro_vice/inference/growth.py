"""Candidates for dimensions that the fit has missed.

A dimension that dies early does not come back by gradient steps, and two that merge do not part.
Both leave a group of items that people keep together more often than the model expects.
"""

from typing import Any

import numpy as np

from pyro_vice.data.triplets import Triplets
from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.posterior.prediction import choice_probabilities

MAX_DENSE_ITEMS = 2500


def propose_dimensions(posterior: Posterior, train: Triplets, count: int, seed: int) -> Floats:
    """Items x up to `count` sparse, non-negative columns along which the residuals agree."""
    residuals = _pair_residuals(posterior, train, seed)
    squares = residuals * residuals
    size = len(posterior.items)

    # A weak group drowns in the noise of all pairs, but not among one dimension's top items.
    cut = np.sort(posterior.loc, axis=0)[-min(size, max(6, size // 8))]
    masks = np.column_stack([posterior.loc >= cut, np.ones((size, 2))]).astype(np.float32)
    noise = np.sqrt((masks * (squares @ masks)).sum(0) / masks.sum(0))
    vectors = np.random.default_rng(seed).standard_normal(masks.shape, dtype=np.float32) * masks
    for _ in range(20):  # power iteration; the shift favours positive eigenvalues
        vectors = _unit(masks * (residuals @ vectors) + noise * vectors)

    vectors = _unit(np.maximum(np.column_stack([vectors, -vectors]), 0))
    for _ in range(6):  # let each group recruit among all items, and stay sparse
        pull = residuals @ vectors
        sharpened = np.maximum(pull - min(1.5, np.log10(size) / 2) * pull.std(0), 0)
        vectors = np.where(sharpened.sum(0) > 0, _unit(sharpened), vectors)

    spread = np.sqrt((vectors**2 * (squares @ vectors**2)).sum(0)) * vectors.sum(0)
    promise = (vectors * (residuals @ vectors)).sum(0) / np.maximum(spread, 1e-12)
    chosen: list[int] = []
    for column in np.argsort(-promise, kind="stable"):
        if promise[column] > 0 and (vectors[:, column] @ vectors[:, chosen] < 0.5).all():
            chosen.append(column)
    best = vectors[:, chosen[:count]]
    return best / best.max(0)


def _unit(columns: Floats) -> Floats:
    return columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-12)


def _pair_residuals(posterior: Posterior, train: Triplets, seed: int) -> Any:
    """Items x items: how much more often each pair was kept together than predicted."""
    size = len(posterior.items)
    surplus = -choice_probabilities(posterior, train.indices, 2, seed).T.astype(np.float32)
    surplus[0] += 1
    options = len(surplus)
    left, right = (train.indices.T[side[:options]].ravel() for side in ([0, 0, 1], [1, 2, 2]))
    matrix: Any
    if size <= MAX_DENSE_ITEMS:
        matrix = np.bincount(left * size + right, surplus.ravel(), size * size)
        matrix = matrix.astype(np.float32).reshape(size, size)
    else:
        from scipy.sparse import csr_array

        matrix = csr_array((surplus.ravel(), (left, right)), shape=(size, size))
    return matrix + matrix.T
