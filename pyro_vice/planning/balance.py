"""Trials in which items, pairs and screen positions are as even as a bounded search makes them."""

import itertools
import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pyro_vice.planning.levelling import Tally, level
from pyro_vice.planning.questions import NO_KEYS, Keys, Questions, Rows, repeated

CYCLIC_FROM = 16  # rounds; with fewer, a cyclic design would link the items poorly


def balanced_trials(
    questions: Questions, count: int, random: np.random.Generator, avoid: Keys = NO_KEYS
) -> Rows:
    """No question comes again before all the others have come, except those to `avoid`."""
    available = questions.count - len(avoid)
    if 2 * count <= available:
        return _search(questions, count, random, avoid)
    # What a balanced set leaves over is balanced too, and the smaller is the easier to find.
    rest = count % available
    found = _search(questions, min(rest, available - rest), random, avoid)
    others = random.permutation(questions.every(np.concatenate([avoid, questions.keys(found)])))
    cycle = np.concatenate([found, others] if len(found) == rest else [others, found])
    rows = questions.shuffled(np.resize(cycle, (count, questions.task.size)), random)
    return level_positions(questions, rows, random)


def level_positions(questions: Questions, rows: Rows, random: np.random.Generator) -> Rows:
    """The same questions, with each item about equally often in each place on the screen."""
    size = questions.task.size

    def reorder(both: Rows) -> Rows:
        return np.stack([questions.shuffled(both[:, 0], random), both[:, 1]], axis=1)

    places = Tally(lambda rows: rows * size + np.arange(size), questions.n_items * size)
    return level(rows, [places], reorder, random)


def deal(questions: Questions, rows: Rows, people: int, random: np.random.Generator) -> Rows:
    """People x trials x items: each person sees the items about equally often.

    The search starts from consecutive rows, and gives nobody a question that they have.
    """
    n_items = questions.n_items
    owned = np.column_stack([np.arange(len(rows)) // (len(rows) // people), rows])

    def trade(both: Rows) -> Rows:
        return np.concatenate([both[..., :1], both[:, ::-1, 1:]], axis=2)

    def keys(rows: Rows) -> Keys:
        return questions.keys(rows[..., 1:]) + rows[..., 0]

    seen = Tally(lambda rows: rows[..., :1] * n_items + rows[..., 1:], people * n_items)
    owned = level(owned, [seen], trade, random, keys, effort=500_000)
    return owned[:, 1:].reshape(people, -1, rows.shape[1])


def connect(questions: Questions, rows: Rows, random: np.random.Generator, avoid: Keys) -> Rows:
    """Swap items between sets of trials that share none, until there is one set."""
    parts, part_of = _parts(rows, questions.n_items)
    while parts > 1:
        first = random.integers(len(rows))
        at = [first, random.choice(np.flatnonzero(part_of != part_of[first]))]
        swapped = rows.copy()
        swapped[at] = _swap_items(rows[None, at], random)[0]
        after = _parts(swapped, questions.n_items)
        if after[0] <= parts and not np.isin(questions.keys(swapped[at]), avoid).any():
            rows, (parts, part_of) = swapped, after
    return rows


def _parts(rows: Rows, n_items: int) -> tuple[int, NDArray[np.int32]]:
    """How many unconnected sets the trials fall into, and each trial's."""
    links = (np.repeat(rows[:, 0], rows.shape[1]), rows.ravel())
    graph = sparse.coo_array((np.ones(rows.size, dtype=bool), links), shape=(n_items, n_items))
    part_of = connected_components(graph, directed=False)[1][rows[:, 0]]
    return len(np.unique(part_of)), part_of


def _search(questions: Questions, count: int, random: np.random.Generator, avoid: Keys) -> Rows:
    """Different questions. Items and positions start level, and swaps within a column keep that."""
    n_items, size = questions.n_items, questions.task.size
    swap = partial(_swap_items, random=random)
    rows = _rounds(n_items, size, count, random)
    if not count:
        return rows
    if (rounds := count // n_items) >= CYCLIC_FROM:
        # Adding 0, 1, 2, ... to a trial's items, around a circle, gives a round that holds every
        # pair at the same distances. So only the distances of one trial a round need levelling.
        def distances(first: Rows, second: Rows) -> Rows:
            return np.concatenate([first - second, second - first], axis=-1) % n_items - 1

        starts = _rounds(n_items, size, rounds, random)
        starts = level(starts, _pair_tallies(questions, distances, n_items - 1), swap, random)
        circle = (starts[:, None] + np.arange(n_items)[:, None]) % n_items
        rows[: rounds * n_items] = random.permutation(n_items)[circle].reshape(-1, size)

    def pairs(first: Rows, second: Rows) -> Rows:
        high = np.maximum(first, second)
        return high * (high - 1) // 2 + np.minimum(first, second)

    tallies = _pair_tallies(questions, pairs, math.comb(n_items, 2))
    rows = level(rows, tallies, swap, random, questions.keys, avoid)
    # Where hardly any question is left to swap to, being different matters more than balance.
    keys = questions.keys(rows)
    if (again := repeated(keys, avoid)).any():
        rows[again] = questions.sample(again.sum(), random, np.concatenate([avoid, keys]))
    return rows


def _rounds(n_items: int, size: int, count: int, random: np.random.Generator) -> Rows:
    """Rounds of `n_items` trials that show each item once in each place. The last may be cut."""
    slots = np.arange(n_items * size)
    pattern = (slots + slots // math.lcm(n_items, size)) % n_items
    labels = random.permuted(np.tile(np.arange(n_items), (count // n_items + 1, 1)), axis=1)
    return labels[:, pattern].reshape(-1, size)[:count]


def _pair_tallies(
    questions: Questions, cell: Callable[[Rows, Rows], Rows], size: int
) -> list[Tally]:
    """The pairs that the task compares count most; then those that only share the screen."""

    def tally(pairs: list[tuple[int, int]], weight: int) -> Tally:
        first, second = np.transpose(pairs)
        return Tally(lambda rows: cell(rows[..., first], rows[..., second]), size, weight)

    compared = list(questions.task.pairs)
    others = [p for p in itertools.combinations(range(questions.task.size), 2) if p not in compared]
    return [tally(pairs, weight) for pairs, weight in ((compared, 4), (others, 1)) if pairs]


def _swap_items(both: Rows, random: np.random.Generator) -> Rows:
    """Each two rows swap their items in one column, unless a row would then show one twice."""
    moves, column = np.arange(len(both)), random.integers(both.shape[2], size=len(both))
    incoming = both[moves, ::-1, column]
    fits = (both != incoming[..., None]).all((1, 2))
    swapped = both.copy()
    swapped[moves[fits], :, column[fits]] = incoming[fits]
    return swapped
