"""The questions that a task can ask of some items. A question is a trial in any screen order."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyro_vice.data.judgments import Judgments
from pyro_vice.data.tasks import Task
from pyro_vice.errors import InputError
from pyro_vice.limits import MAX_PLANNED_PAIRS

Rows = NDArray[np.int64]  # trials x the items shown
Keys = NDArray[np.int64]
NO_KEYS: Keys = np.zeros(0, dtype=np.int64)


@dataclass(frozen=True)
class Questions:
    """Those whose items all differ.

    >>> [Questions(Task(name), 5).count for name in ("odd-one-out", "anchor", "pairs")]
    [10, 30, 15]
    """

    task: Task
    n_items: int

    def __post_init__(self) -> None:
        if not self.task.response.is_posed:
            raise InputError(
                f"In the {self.task.name} task, a person lays out many items at once, so there "
                "are no trials to list or simulate. For ratings of pairs, add `task='similarity'`."
            )
        if self.n_items < (size := self.task.size):
            raise InputError(f"A trial shows {size} items, but there are only {self.n_items}.")

    @property
    def count(self) -> int:
        return math.comb(self.n_items, self.task.size) * len(self._castings)

    @property
    def most_planned(self) -> int:
        """The most trials that a design or a forecast takes. Larger trials cost more."""
        return MAX_PLANNED_PAIRS // math.comb(self.task.size, 2)

    def keys(self, rows: Rows) -> Keys:
        """A 64-bit hash of the pairs that a row compares, which are what makes its question."""
        codes = self._codes[rows]
        return np.asarray(sum(codes[..., a] * codes[..., b] for a, b in self.task.pairs))

    def every(self, avoid: Keys = NO_KEYS) -> Rows:
        sets = itertools.combinations(range(self.n_items), self.task.size)
        rows = np.fromiter(sets, (np.int64, self.task.size))[:, self._castings]
        rows = rows.reshape(-1, self.task.size)
        return rows[~np.isin(self.keys(rows), avoid)]

    def sample(self, count: int, random: np.random.Generator, avoid: Keys = NO_KEYS) -> Rows:
        """Different questions, drawn uniformly; all of them if there are no more."""
        if 2 * (count + len(avoid)) > self.count:
            return self.shuffled(random.permutation(self.every(avoid))[:count], random)
        rows = np.zeros((0, self.task.size), dtype=np.int64)
        while len(rows) < count:
            rows = np.concatenate([rows, self.uniform(count, random)])
            rows = rows[~repeated(self.keys(rows), avoid)]
        return rows[:count]

    def shuffled(self, rows: Rows, random: np.random.Generator) -> Rows:
        """The same questions, each in a random screen order."""
        task = self.task
        options = np.broadcast_to(task.columns, (len(rows), *task.columns.shape))
        order = np.argsort(random.random(options.shape[:2]), axis=1)
        rows = task.rearranged(rows, order)
        rows[:, task.columns] = random.permuted(rows[:, task.columns], axis=2)
        return rows

    def as_judgments(self, rows: Rows, items: tuple[str, ...]) -> Judgments:
        return Judgments(rows.astype(np.int32), items, self.task.name, tasks=(self.task,))

    def uniform(self, count: int, random: np.random.Generator) -> Rows:
        return random_trials(self.n_items, count, random, self.task.size)

    @cached_property
    def _codes(self) -> Keys:
        return np.random.default_rng(0).integers(2**63, size=self.n_items) | 1

    @cached_property
    def _castings(self) -> Rows:
        """The orders of one set of items that ask different questions."""
        orders = np.tile(np.arange(self.task.size), (self.task.size, 1))
        orders[:, 0] = orders.diagonal()
        np.fill_diagonal(orders, 0)
        return orders[~repeated(Questions(self.task, self.task.size).keys(orders))]


def random_trials(n_items: int, count: int, random: np.random.Generator, size: int = 3) -> Rows:
    """`size` different items a row, uniformly."""
    rows = np.column_stack([random.integers(n_items - taken, size=count) for taken in range(size)])
    for column in range(1, size):
        for taken in np.sort(rows[:, :column], axis=1).T:
            rows[:, column] += rows[:, column] >= taken
    return rows


def repeated(keys: NDArray[Any], earlier: Keys = NO_KEYS) -> NDArray[np.bool_]:
    """Which keys stand before, or in `earlier`."""
    return np.asarray(pd.Index(np.concatenate([earlier, keys])).duplicated()[len(earlier) :])
