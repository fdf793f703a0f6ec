"""The tasks that people are given. A task says which pairs of items count, and how people answer.

Inside the package, a trial's items stand in *answer order*: the chosen option is option 0, the
second choice of a ranking is option 1, and so on.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyro_vice.errors import InputError
from pyro_vice.tasks import layouts
from pyro_vice.tasks.choice import Choice
from pyro_vice.tasks.rating import Rating, Scale
from pyro_vice.tasks.response import Response

Pair = tuple[int, int]


class Option(NamedTuple):
    columns: tuple[int, ...]  # what one points at to choose it
    pairs: tuple[Pair, ...]  # their similarities add up to its score


def _odd_one_out(size: int) -> list[Option]:
    """An item is odd as far as the others are alike. The odd item stands last."""
    return [
        Option((odd,), tuple(itertools.combinations([c for c in range(size) if c != odd], 2)))
        for odd in reversed(range(size))
    ]


def _nearest_to_anchor(size: int) -> list[Option]:
    return [Option((column,), ((0, column),)) for column in range(1, size)]


def _closer_pair(size: int) -> list[Option]:
    return [Option(pair, (pair,)) for pair in ((0, 1), (2, 3))]


def _one_pair(size: int) -> list[Option]:
    return [Option((0, 1), ((0, 1),))]


class Description(NamedTuple):
    """What all the trials of one name have in common."""

    response: Response
    options: Callable[[int], list[Option]]
    sizes: range  # how many items a trial may show
    # The headings of a table: of what is chosen, of option n's items, and of any items before.
    chosen: str
    items: tuple[str, ...]
    fixed: tuple[str, ...] = ()
    ordered: bool = False  # whether the answer may go on after the first choice


MAX_SHOWN = 32
_CHOICE, _ANY_SIZE = Choice(), range(3, MAX_SHOWN + 1)
_ANCHORED = "option", ("option_{}",), ("anchor",)
_RATED = _one_pair, range(2, 3), "pair", ("item_1", "item_2")
TASKS = {
    "odd-one-out": Description(_CHOICE, _odd_one_out, _ANY_SIZE, "odd", ("item_{}",)),
    "anchor": Description(_CHOICE, _nearest_to_anchor, range(3, 4), *_ANCHORED),
    "rank": Description(_CHOICE, _nearest_to_anchor, _ANY_SIZE, *_ANCHORED, ordered=True),
    "pairs": Description(_CHOICE, _closer_pair, range(4, 5), "pair", ("pair_{}_a", "pair_{}_b")),
    "similarity": Description(Rating("similarity", 1), *_RATED),
    "dissimilarity": Description(Rating("dissimilarity", -1), *_RATED),
    # These two are read as a number for every pair: its distance, or 1 if it shares a pile.
    "arrangement": Description(Rating("arrangement", -1, derived=layouts.ARRANGED), *_RATED),
    "sort": Description(
        Rating("sort", 1, Scale(0, 1, 1), layouts.SORTED, has_lapses=False), *_RATED
    ),
}


@dataclass(frozen=True)
class Task:
    """A trial shows `size` items, and `picks` options are chosen in turn, without replacement.

    >>> Task("odd-one-out").pairs
    ((0, 1), (0, 2), (1, 2))
    """

    name: str
    size: int = 0  # default: the fewest that the task allows
    picks: int = 1
    # Of an answer that is a number: the lowest, the highest, and how many steps lie between.
    scale: tuple[float, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        if self.name not in TASKS:
            raise InputError(f"Unknown task {self.name!r}. Choose from: {', '.join(TASKS)}.")
        sizes, ordered = TASKS[self.name].sizes, TASKS[self.name].ordered
        object.__setattr__(self, "size", int(self.size) or sizes[0])
        object.__setattr__(self, "scale", tuple(self.scale))
        if self.size not in sizes:
            allowed = f"{sizes[0]} to {sizes[-1]}" if len(sizes) > 1 else sizes[0]
            raise InputError(f"A {self.name} trial shows {allowed} items, not {self.size}.")
        if not 1 <= self.picks <= (len(self.options) if ordered else 1):
            raise InputError(
                f"A {self.name} trial of {self.size} items cannot have {self.picks} choices."
            )
        # The last place of a full order is no choice.
        object.__setattr__(self, "picks", min(int(self.picks), len(self.options) - 1) or 1)

    @cached_property
    def response(self) -> Response:
        return TASKS[self.name].response.on(self.scale)

    @cached_property
    def options(self) -> tuple[Option, ...]:
        return tuple(TASKS[self.name].options(self.size))

    @cached_property
    def pairs(self) -> tuple[Pair, ...]:
        """Every pair that counts for some option."""
        return tuple(dict.fromkeys(pair for option in self.options for pair in option.pairs))

    @cached_property
    def membership(self) -> NDArray[np.float32]:
        """Options x pairs: 1 where the pair counts for the option."""
        rows = [[pair in option.pairs for pair in self.pairs] for option in self.options]
        return np.array(rows, dtype=np.float32)

    @cached_property
    def columns(self) -> NDArray[np.intp]:
        """Options x the columns of each."""
        return np.array([option.columns for option in self.options])

    @cached_property
    def listed(self) -> NDArray[np.intp]:
        """The options in the order of their columns."""
        return np.argsort(self.columns[:, 0])

    @property
    def headings(self) -> tuple[list[str], list[str]]:
        """For a table: of the items' columns, and of the `listed` options' probabilities."""
        description, numbers = TASKS[self.name], range(1, len(self.options) + 1)
        items = [name.format(n) for n in numbers for name in description.items]
        return [*description.fixed, *items], [f"p_{description.chosen}_{n}" for n in numbers]

    @property
    def chance_cross_entropy(self) -> float:
        """Of the whole answer, for someone who guesses."""
        return math.log(math.perm(len(self.options), self.picks))

    def rearranged(self, rows: NDArray[Any], order: NDArray[Any]) -> NDArray[Any]:
        """`rows`, with each row's option `order[row, k]` moved to the place of option `k`."""
        moved = rows.copy()
        for part in self.columns.T:
            moved[:, part] = np.take_along_axis(rows, part[order], axis=1)
        return moved

    def answer_order(self, picked: NDArray[Any]) -> NDArray[Any]:
        """Rows x options: those `picked` (rows x picks), then the rest as they stand."""
        count = len(self.options)
        rank = np.tile(np.arange(count, 2 * count, dtype=np.int8), (len(picked), 1))
        np.put_along_axis(rank, picked, np.arange(picked.shape[1]), axis=1)
        return np.argsort(rank, axis=1)

    def question(self, rows: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """`rows` in an order that hides the answer, and which option stands in each place."""
        rows = rows.copy()
        if self.columns.shape[1] > 1:
            rows[:, self.columns] = np.sort(rows[:, self.columns], axis=2)
        ascending = np.lexsort([rows[:, part] for part in self.columns.T[::-1]], axis=1)
        order = ascending[:, np.argsort(self.listed)]
        return self.rearranged(rows, order), order

    def repeats_an_item(self, rows: NDArray[Any]) -> NDArray[np.bool_]:
        """The catch trials. Two pairs may share one item, but not both."""
        same = np.zeros(len(rows), dtype=bool)
        pairs = set(self.pairs)
        for option, other in itertools.combinations(self.columns, 2):
            if len(option) == 1:
                pairs.add((min(*option, *other), max(*option, *other)))
            else:
                same |= (np.sort(rows[:, option]) == np.sort(rows[:, other])).all(1)
        for left, right in pairs:
            same |= rows[:, left] == rows[:, right]
        return same
