"""How items lie along a continuum or round a circle: where one may be, and whether it is one.

A position on a circle is half its angle, as in the model.
"""

from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from pyro_vice.posterior.frozen import Floats

# Randomly spread items fall below these about 1 time in 100 on a line, and 4 round a circle. The
# bar is higher there, since any three categories lie on a circle.
CLUMPED = 0.27, 1.2
MOST_CLUMPS, MOST_ITEMS, MOST_PAIRS = 8, 300, 100_000
WIDEST_GAP = np.pi / 2  # of a circle that has items all the way round


def leading_axes(gradients: Any, seed: int) -> Floats:
    """Items x 2: the directions in which pairs' `gradients` most want the items apart."""

    def centred(vector: Floats) -> Floats:
        product = gradients @ (vector - vector.mean()).astype(np.float32)
        return product - product.mean()

    size = gradients.shape[0]
    start = np.random.default_rng(seed).standard_normal(size)
    operator = LinearOperator((size, size), centred, dtype=float)
    return eigsh(operator, 2, which="LA", v0=start, tol=1e-3)[1][:, ::-1] * size**0.5


def as_circle(plane: Floats) -> Floats:
    """Items x 1: the positions on a circle that points in a plane suggest."""
    return np.arctan2(plane[:, 1:], plane[:, :1]) / 2


def as_plane(circle: Floats) -> Floats:
    """Items x 2, on the unit circle."""
    return np.column_stack([np.cos(2 * circle), np.sin(2 * circle)])


def best_turn(plane: Floats, gradients: Any, seed: int) -> Floats:
    """The plane, turned so that its two axes suit the gradients as separate continua."""
    left, right = np.random.default_rng(seed).integers(len(plane), size=(2, MOST_PAIRS))
    if len(plane) ** 2 <= 2 * MOST_PAIRS:
        left, right = np.triu_indices(len(plane), 1)
    points = (plane @ [1, 1j])[:, None] * np.exp(1j * np.linspace(0, np.pi / 2, 8, endpoint=False))
    apart = points[left] - points[right]
    costs = gradients[left, right] @ (np.log1p(abs(apart.real)) + np.log1p(abs(apart.imag)))
    best = points[:, costs.argmin()]
    return np.column_stack([best.real, best.imag])


def as_ring(plane: Floats) -> tuple[float, Floats]:
    """How far two continua are from a ring, by the spread of its radius; and that ring."""
    centred = plane - plane.mean(0)
    round_ = np.linalg.svd(centred, full_matrices=False)[0]
    radii = np.linalg.norm(round_, axis=1)
    return float(radii.std() / radii.mean()), as_circle(round_)


def goes_round(circle: Floats) -> bool:
    angles = np.sort(2 * circle % (2 * np.pi))
    return bool(np.diff(angles, append=angles[0] + 2 * np.pi).max() < WIDEST_GAP)


def is_clumped(positions: Floats, closed: bool) -> bool:
    """Whether the items fall into a few tight groups, which are categories and no continuum.

    Evenly spread items leave 1 / k² of their variance within k groups, and 3 / k² on a circle.
    """
    from scipy.cluster.hierarchy import ward

    some = np.sort(positions)[:: 1 + len(positions) // MOST_ITEMS].astype(float)
    merges = ward(as_plane(some) if closed else some[:, None])[:, 2] ** 2
    within = np.cumsum(merges)[::-1] / max(merges.sum(), 1e-12)
    counts = np.arange(2, min(MOST_CLUMPS, len(some) // 4) + 1)
    return bool((within[counts - 1] * counts**2 < CLUMPED[closed]).any())


def poles(positions: Floats, closed: bool) -> Floats:
    """The features that could stand in for a continuum: its two ends, or a circle's four sides."""
    centred = (positions - np.median(positions))[:, None] / max(positions.std(), 1e-6)
    axes = 1.3 * as_plane(positions) if closed else centred
    return np.maximum(np.column_stack([axes, -axes]), -0.2)


def explained(features: Floats, positions: Floats, closed: bool) -> Floats:
    """For each feature, the adjusted R² of a smooth function of the positions."""
    size = len(positions)
    angles = 2 * positions if closed else np.pi * positions.argsort().argsort() / size
    waves = np.outer(angles, np.arange(4))
    basis = np.hstack([np.cos(waves), np.sin(waves[:, 1:])]) if closed else np.cos(waves)
    left = features - basis @ np.linalg.lstsq(basis, features, rcond=None)[0]
    return 1 - left.var(0) / np.maximum(features.var(0), 1e-12) * size / max(
        1, size - basis.shape[1]
    )
