"""Whether a chain has mixed, judged on similarities, which no order of its columns can change."""

from dataclasses import replace
from typing import Any

import numpy as np

from pyro_vice.posterior.frozen import Floats, Posterior

ITEMS, PARTS = 24, 4
MAX_R_HAT = 1.2  # of the typical similarity; that is about nine effective draws


def similarity_draws(posterior: Posterior, draws: int, seed: int = 0) -> Floats:
    """Draws x pairs among some of the items, less each draw's mean, which no choice reveals."""
    import torch

    from pyro_vice.posterior.rules import read_each

    rows = torch.tensor(np.random.default_rng(0).permutation(len(posterior.items))[:ITEMS])
    pairs = np.triu_indices(len(rows), 1)

    def among(rule: Any) -> list[torch.Tensor]:
        terms = tuple(replace(term, vectors=term.vectors[rows]) for term in rule.terms)
        return [rule.replace(terms=terms).similarities(torch.arange(len(rows)))]

    each = read_each(posterior, among, posterior.each(draws, seed, mirrored=False))
    values = np.array([matrix.numpy()[pairs] for (matrix,) in each], float)
    return values - values.mean(1, keepdims=True)


def split_chain(full: Posterior) -> Floats:
    """Parts x draws x pairs: one chain's similarities, cut into stretches that should agree."""
    assert full.draws is not None
    values = similarity_draws(full, len(full.draws))
    length = len(values) // PARTS
    return values[len(values) - PARTS * length :].reshape(PARTS, length, values.shape[1])


def r_hat(chains: Floats) -> Floats:
    """Gelman and Rubin's statistic for each pair; infinite where a chain has not moved.

    ArviZ gives the same, but takes longer to import than a small fit runs.
    """
    length = chains.shape[1]
    if length < 4:
        return np.full(chains.shape[2], np.inf)
    within, between = chains.var(1, ddof=1).mean(0), chains.mean(1).var(0, ddof=1)
    ratio = np.divide(between, within, out=np.full_like(within, np.inf), where=within > 1e-12)
    return np.sqrt(1 - 1 / length + ratio)


def has_mixed(r_hats: Floats) -> bool:
    return bool(np.median(r_hats) < MAX_R_HAT)
