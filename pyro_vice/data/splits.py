"""Held-out data. Splits go by distinct triplet, so that repeats do not leak."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyro_vice.data.judgments import Judgments
from pyro_vice.errors import InputError


def split_by_triplet(
    triplets: Judgments, fraction: float, seed: int = 0
) -> tuple[Judgments, Judgments]:
    """The rest, and the judgments of a random `fraction` of the distinct triplets.

    Where triplets repeat, the sample is stratified by how often they were asked and how well
    people agreed. Otherwise a small study's score would mostly tell which triplets were drawn.
    """
    keys, group = np.unique(triplets.question_keys(), return_inverse=True)
    if len(keys) < 2:
        raise InputError("The data hold too few distinct triplets to set any aside.")
    count = min(max(round(fraction * len(keys)), 1), len(keys) - 1)
    random = np.random.default_rng(seed)
    order = random.permutation(len(keys))
    if len(keys) < 0.99 * len(triplets):
        counts = triplets.distinct.counts[order]
        order = order[np.lexsort((counts.max(1), counts.sum(1)))]
    held_out = np.zeros(len(keys), dtype=bool)
    held_out[order[(np.arange(count) * len(keys) + random.integers(len(keys))) // count]] = True
    return triplets[~held_out[group]], triplets[held_out[group]]


@dataclass(frozen=True, eq=False)
class Split:
    """Training data, and validation data with the paper's two halves."""

    train: Judgments
    validation: Judgments

    @cached_property
    def _halves(self) -> tuple[Judgments, Judgments]:
        return split_by_triplet(self.validation, 0.5)

    @property
    def pruning(self) -> Judgments:
        """The half that decides which dimensions stay."""
        return self._halves[0]

    @property
    def tuning(self) -> Judgments:
        """The half that chooses among settings and seeds."""
        return self._halves[1]
