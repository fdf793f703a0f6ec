"""Held-out data. Splits go by distinct question, so that repeats do not leak."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pyro_vice.data.judgments import Judgments, join

FURTHER_FOLDS = 4  # the parts into which the training rows fall, unless more are asked for
FEWEST_FAIR_ROWS = 50


def held_out_rows(judgments: Judgments, fraction: float, seed: int = 0) -> NDArray[np.bool_]:
    """The rows of a random `fraction` of the distinct questions; none if there is only one.

    Where questions repeat, the sample is stratified by how often they were asked and how well
    people agreed. Otherwise a small study's score would mostly tell which questions were drawn.
    """
    _, counts, group = judgments.distinct
    size = len(counts)
    if size < 2:
        return np.zeros(len(judgments), dtype=bool)
    count = min(max(round(fraction * size), 1), size - 1)
    random = np.random.default_rng(seed)
    order = random.permutation(size)
    if size < 0.99 * judgments.total:
        order = order[np.lexsort((counts[order].max(1), counts[order].sum(1)))]
    held_out = np.zeros(size, dtype=bool)
    held_out[order[(np.arange(count) * size + random.integers(size)) // count]] = True
    return held_out[group]


def split_by_question(
    judgments: Judgments, fraction: float, seed: int = 0
) -> tuple[Judgments, Judgments]:
    """The rest, and the `held_out_rows`."""
    held_out = held_out_rows(judgments, fraction, seed)
    return judgments[~held_out], judgments[held_out]


def fair_rows(judgments: Judgments) -> NDArray[np.bool_]:
    """Those that may be held out: none that was chosen actively, unless nearly all were."""
    active = judgments.is_active
    return ~active if np.count_nonzero(~active) >= FEWEST_FAIR_ROWS else np.ones_like(active)


def hold_out(judgments: Judgments, fraction: float, seed: int = 0) -> "Split":
    """For validation, a `fraction` of the questions of the `fair_rows`."""
    held_out = fair_rows(judgments)
    fair = judgments if held_out.all() else judgments[held_out]
    held_out[held_out.copy()] = held_out_rows(fair, fraction, seed)
    return Split(judgments[~held_out], judgments[held_out])


@dataclass(frozen=True, eq=False)
class Split:
    """Training data, and validation data with the paper's two halves."""

    train: Judgments
    validation: Judgments

    @cached_property
    def is_tuning(self) -> NDArray[np.bool_]:
        return held_out_rows(self.validation, 0.5)

    @cached_property
    def pruning(self) -> Judgments:
        """The half that decides which dimensions stay."""
        return self.validation[~self.is_tuning]

    @cached_property
    def tuning(self) -> Judgments:
        """The half that chooses among settings and seeds."""
        return self.validation[self.is_tuning]

    @cached_property
    def everything(self) -> Judgments:
        return join([self.train, self.validation])

    @cached_property
    def fingerprint(self) -> str:
        return self.train.fingerprint() + self.validation.fingerprint()

    def further_folds(self, count: int, seed: int) -> list["Split"]:
        """Up to `count` more splits of the same rows, each holding out other training rows."""
        if count < 1:
            return []
        _, counts, group = self.train.distinct
        fold = np.random.default_rng(seed).permutation(len(counts))[group] % max(
            count, FURTHER_FOLDS
        )
        if not self.validation.is_active.any():
            fold[self.train.is_active] = -1
        return [
            Split(join([self.train[fold != number], self.validation]), self.train[fold == number])
            for number in range(count if len(self.validation) else 0)
            if (fold == number).any()
        ]
