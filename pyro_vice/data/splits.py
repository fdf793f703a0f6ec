"""Held-out data. Splits go by distinct question, so that repeats do not leak."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyro_vice.data.judgments import Judgments, join

FURTHER_FOLDS = 4  # the parts into which the training rows fall, unless more are asked for
FEWEST_FAIR_ROWS = 50
# Beyond this, the least misfit of any model would be significant, and would pass for a dimension.
MOST_VOTES = 100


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


def halved(judgments: Judgments, by: str, seed: int) -> tuple[Judgments, Judgments]:
    """Two disjoint parts of about one size: of the "participants", or else of the questions."""
    if by != "participants":
        return split_by_question(judgments, 0.5, seed + 1)
    assert judgments.participants is not None
    person = pd.factorize(judgments.participants)[0]
    sizes = np.bincount(person, judgments.weights)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    in_first, lead = np.zeros(len(sizes), dtype=bool), 0.0
    for one in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        in_first[one] = lead <= 0
        lead += sizes[one] if in_first[one] else -sizes[one]
    return judgments[in_first[person]], judgments[~in_first[person]]


def hold_out(judgments: Judgments, fraction: float, seed: int = 0) -> "Split":
    """Hold out a `fraction` of the questions; no active trial, unless nearly all are active."""
    active = judgments.is_active
    held_out = ~active if np.count_nonzero(~active) >= FEWEST_FAIR_ROWS else np.ones_like(active)
    fair = judgments if held_out.all() else judgments[held_out]
    held_out[held_out.copy()] = held_out_rows(fair, fraction, seed)
    return Split.of(judgments[~held_out], judgments[held_out])


@dataclass(frozen=True, eq=False)
class Split:
    """Training rows and two held-out parts, so that no score rests on rows that chose anything."""

    train: Judgments
    validation: Judgments  # scored
    choosing: Judgments  # these choose the dimensions, the seed and the settings

    @classmethod
    def of(cls, train: Judgments, held_out: Judgments) -> "Split":
        """Give half of the held-out questions to each part."""
        chooses = ~held_out_rows(held_out, 0.5) & (len(held_out.distinct.questions) > 1)
        return cls(train, held_out[~chooses], held_out[chooses])

    @cached_property
    def everything(self) -> Judgments:
        return join([self.train, self.validation, self.choosing])

    @cached_property
    def fingerprint(self) -> str:
        return "".join(part.fingerprint() for part in (self.train, self.validation, self.choosing))

    def tempered(self) -> "Split":
        """With at most about `MOST_VOTES` from one source for one question, in the same shares."""
        return Split(*map(_tempered, (self.train, self.validation, self.choosing)))

    def further_folds(self, count: int, seed: int) -> list["Split"]:
        """Up to `count` more splits of the same rows, each scored on other training rows."""
        if count < 1:
            return []
        _, counts, group = self.train.distinct
        parts = max(count, FURTHER_FOLDS)
        fold = np.random.default_rng(seed).permutation(len(counts))[group] % parts
        if not self.validation.is_active.any():
            fold[self.train.is_active] = -1
        return [
            replace(
                self, train=join([self.train[~rows], self.validation]), validation=self.train[rows]
            )
            for number in range(count if len(self.validation) else 0)
            if (rows := fold == number).any()
        ]


def _tempered(judgments: Judgments) -> Judgments:
    if judgments.votes is None or not len(judgments):
        return judgments
    keys = [judgments.distinct.group]
    keys += [] if judgments.participants is None else [judgments.participants]
    totals = pd.Series(judgments.votes, dtype=float).groupby(keys).transform("sum").to_numpy()
    votes = np.rint(judgments.votes * np.minimum(1, MOST_VOTES / totals)).clip(1)
    return replace(judgments, votes=votes.astype(np.int32))
