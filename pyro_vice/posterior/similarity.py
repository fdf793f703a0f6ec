"""Item-by-item similarity matrices, for representational similarity analysis."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pyro_vice.errors import InputError
from pyro_vice.posterior.frozen import Draw, Floats, Posterior, central_interval, check_mass

KINDS = ("choice", "dot")
MAX_VALUES = 100_000_000  # held at once, as float32
MAX_TRIOS = 400_000_000_000  # pairs x third items x draws: some minutes
MAX_DRAWS_VALUES = 30_000_000  # over the draws that a chain's mean similarities rest on
_BLOCK_VALUES = 65_536  # what stays in the cache

Rows = NDArray[np.intp]


def similarity(posterior: Posterior, kind: str, rows: Rows) -> Floats:
    """Among `rows`: the embedding's dot products, or the model's choice similarities."""
    _check(posterior, kind, rows, 1)
    count = max(20, MAX_DRAWS_VALUES // len(posterior.items) ** 2)
    return _measure(posterior, kind, posterior.typical(count), rows)


def similarity_interval(
    posterior: Posterior, kind: str, rows: Rows, mass: float = 0.9, draws: int = 50
) -> tuple[Floats, Floats]:
    """The central credible interval of each similarity, from posterior draws."""
    check_mass(mass)
    _check(posterior, kind, rows, draws)
    upper = np.triu_indices(len(rows))
    values = [_measure(posterior, kind, [x], rows)[upper] for x in posterior.each(draws, 0, False)]
    bounds = np.empty((2, len(rows), len(rows)), dtype=np.float32)
    for start in range(0, len(upper[0]), _BLOCK_VALUES):
        part = slice(start, start + _BLOCK_VALUES)
        ends = central_interval(np.stack([draw[part] for draw in values], axis=1), mass, axis=1)
        bounds[:, upper[0][part], upper[1][part]] = bounds[:, upper[1][part], upper[0][part]] = ends
    return bounds[0], bounds[1]


def _measure(posterior: Posterior, kind: str, draws: Sequence[Draw], rows: Rows) -> Floats:
    if kind == "dot":
        if posterior.is_feature.all():  # which needs no torch
            embedding = np.maximum(draws[0]["weights"][rows], 0)
            return embedding @ embedding.T
        return _on_dimensions(posterior, draws[0], rows)
    from pyro_vice.models.together import kept_together
    from pyro_vice.posterior.rules import rule_of

    return kept_together([rule_of(posterior, draw) for draw in draws], rows)


def _on_dimensions(posterior: Posterior, draw: Draw, rows: Rows) -> Floats:
    """The features' dot products, plus the nearness along the continua."""
    import torch

    from pyro_vice.posterior.rules import rule_of

    terms = rule_of(replace(posterior, likelihood=()), draw).terms
    return np.sum([term.matrix(torch.tensor(rows)).numpy()[:, rows] for term in terms], axis=0)


def _check(posterior: Posterior, kind: str, rows: Rows, draws: int) -> None:
    if kind not in KINDS:
        raise InputError(f"Unknown similarity {kind!r}. Choose from: {', '.join(KINDS)}.")
    width = len(posterior.items) if kind == "choice" else len(rows)
    is_slow = kind == "choice" and len(rows) ** 2 * width * draws > MAX_TRIOS
    if is_slow or len(rows) * max(width, len(rows) * draws // 2) > MAX_VALUES:
        raise InputError(
            f"The similarities of {len(rows):,} items would take too much time or memory. "
            f"Choose some items with `subset`{', or fewer `draws`' if draws > 1 else ''}."
        )
