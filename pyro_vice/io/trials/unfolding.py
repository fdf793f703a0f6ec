"""Take apart the rows and cells that hold several trials, items, choices or counts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyro_vice.data.tasks import MAX_SHOWN
from pyro_vice.errors import InputError
from pyro_vice.io.cells import Column, interleave, list_separator, split_list
from pyro_vice.io.labels import is_integer, whole_number
from pyro_vice.io.roles.finding import Roles
from pyro_vice.phrases import counted, plain_name


@dataclass
class Unfolded:
    """A table's columns by role, with one value a cell."""

    shown: list[Column]
    choice: list[Column]
    counts: list[Column]
    cells: dict[str, Column]
    kept: NDArray[np.bool_]
    counted: NDArray[np.bool_]
    broken: NDArray[np.bool_]
    rows: NDArray[Any] | None = None  # in the table
    warnings: tuple[str, ...] = ()

    def repeat(self, times: Any) -> None:
        """Have each row so many times."""
        rows = np.repeat(np.arange(len(self.kept), dtype=np.int32), times)
        for columns in (self.shown, self.choice, self.counts):
            columns[:] = [column.take(rows) for column in columns]
        self.cells = {role: column.take(rows) for role, column in self.cells.items()}
        self.kept, self.counted, self.broken = (
            self.kept[rows],
            self.counted[rows],
            self.broken[rows],
        )
        self.rows = rows if self.rows is None else self.rows[rows]


def unfold(
    source: str, roles: Roles, loaded: Mapping[int, Column], is_row: NDArray[np.bool_]
) -> Unfolded:
    groups = roles.shown, roles.choice, roles.counts
    shown, choice, counts = ([loaded[at] for at in positions] for positions in groups)
    cells = {role: loaded[at] for role, at in roles.others.items()}
    flat = Unfolded(shown, choice, counts, cells, is_row, is_row, np.zeros_like(is_row))
    if len(roles.offsets) > 1:
        flat.repeat(len(roles.offsets))
        for columns, positions in zip((shown, choice, counts), groups, strict=True):
            columns[:] = [
                interleave([loaded[at + one] for one in roles.offsets]) for at in positions
            ]
    if roles.packed:
        _unpack(flat, roles.packed)
    if len(shown) < 3:
        listed = slice(0 if roles.task == "pairs" else len(shown) - 1, None)
        fewest = (4 if roles.task == "pairs" else 3) - listed.start
        names = [roles.names[at] for at in roles.shown[listed]]
        shown[listed] = [
            place
            for name, column in zip(names, shown[listed], strict=True)
            for place in _list_of_items(
                flat, column, fewest // len(names), f"{source}, no cell of {name}"
            )
        ]
    is_trial = (
        flat.kept & (np.sum([column.where(bool) for column in shown], axis=0, dtype=np.int8) > 1)
        if choice or counts
        else flat.kept
    )
    if len(choice) == 1 and roles.choice[0] not in roles.shown:
        whole = {*(text for column in shown for text in column.texts)}
        names = [*map(plain_name, [*roles.names, *(roles.keys or ())])]
        texts = choice[0].take(is_trial).commonest()
        are_single = [
            text in whole
            or is_integer(whole_number(text))
            or (plain_name(text) in names and not text.startswith("["))
            for text in texts
        ]
        if 2 * sum(are_single) <= len(texts) and (separator := list_separator(texts)):
            choice[:] = _spread(flat, choice[0], separator, len(shown), is_trial)
    if len(counts) == 1 and not roles.is_ordered and not choice:
        counts[:] = _spread(flat, counts[0], "[", len(shown), is_trial)
    if counts and not roles.is_ordered and not choice:
        _vote_rows(source, flat, roles)
    elif counts:
        flat.cells["votes"] = counts[0]
    flat.cells |= {f"choice {number}": column for number, column in enumerate(choice)}
    return flat


def _unpack(flat: Unfolded, separator: str) -> None:
    """A row for each of the trials that its cells list."""
    columns = [*flat.shown, *flat.choice, *flat.counts, *filter(None, [flat.cells.get("time")])]
    lists = [[split_list(text, separator) or [] for text in one.cells()] for one in columns]
    n_needed = len(columns) - ("time" in flat.cells)
    lengths = np.array([list(map(len, cells)) for cells in lists[:n_needed]])
    # Nothing says which of the trials a short list lacks.
    flat.broken = (lengths != lengths[0]).any(axis=0)
    times = np.maximum(lengths.max(axis=0), 1)
    flat.repeat(times)
    unpacked = iter(
        Column.of(
            text for one, n in zip(cells, times, strict=True) for text in (one + [""] * n)[:n]
        )
        for cells in lists
    )
    for group in (flat.shown, flat.choice, flat.counts):
        group[:] = [next(unpacked) for _ in group]
    if "time" in flat.cells:
        flat.cells["time"] = next(unpacked)


def _list_of_items(flat: Unfolded, column: Column, fewest: int, where: str) -> list[Column]:
    separator = list_separator(column.take(flat.kept).commonest(), ",;| ") or "["
    lists = [split_list(text, separator) for text in column.texts]
    flat.broken = flat.broken | np.array([one is None for one in lists])[column.codes]
    times = np.bincount(column.codes[flat.kept], minlength=len(lists))
    sized = [one if one and fewest <= len(one) <= MAX_SHOWN - 3 + fewest else [] for one in lists]
    offered = [one for one, number in zip(sized, times, strict=True) if one and number]
    if not offered and flat.kept.any():
        raise InputError(
            f"In {where} is a list of {fewest} items or more. Give --columns a column for each "
            'item, an anchor and a list such as ["a","b"], or one list of all the items.'
        )
    # A rating scale is always the same list. Trials are many lists, whose items recur.
    n_lists = Counter(item for one in offered for item in set(one))
    lengths: Counter[int] = Counter()
    for one in offered:
        lengths[len(one)] += 1 + any(n_lists[item] > 1 for item in one)
    usual = max(lengths, key=lambda length: (lengths[length], -length), default=fewest)
    items = {item for one in sized if len(one) == usual for item in one}
    # A list of other things belongs to another screen, such as a questionnaire.
    trials = [one if not items.isdisjoint(one) else [] for one in sized]
    return _places(column, trials, max(fewest, *map(len, trials)))


def _spread(
    flat: Unfolded, column: Column, separator: str, most: int, rows: NDArray[np.bool_]
) -> list[Column]:
    """A column for each element of the lists in these rows."""
    lists = [split_list(text, separator) for text in column.texts]
    is_broken = np.array([one is None or len(one) > most for one in lists])
    flat.broken = flat.broken | (rows & is_broken[column.codes])
    longest = max((len(lists[code] or ()) for code in np.unique(column.codes[rows])), default=1)
    return _places(column, [one or [] for one in lists], min(max(longest, 1), most))


def _places(column: Column, lists: Sequence[list[str]], size: int) -> list[Column]:
    return [
        Column(column.codes, [one[place] if place < len(one) else "" for one in lists])
        for place in range(size)
    ]


def _vote_rows(source: str, flat: Unfolded, roles: Roles) -> None:
    """A row for each option that has votes, as if it had been chosen."""
    size = len(flat.shown)
    n_options = {"odd-one-out": size, "pairs": 2}.get(roles.task, size - 1)
    if len(flat.counts) != n_options and "task" not in roles.others:
        other = "Or give the task: --task anchor, say." if roles.task_is_guessed else ""
        raise InputError(
            f"A trial of {source} has {n_options} options, but {len(flat.counts)} counts of votes. "
            f"Name a column of counts for each option, in order. {other}".strip()
        )
    n_options, votes = len(flat.counts), interleave(flat.counts)
    has_votes = votes.where(lambda text: whole_number(text) not in ("", "0")).reshape(-1, n_options)
    is_first = np.arange(n_options) == has_votes.argmax(axis=1)[:, None]
    is_empty, is_zero = (
        votes.where(text.__eq__).reshape(-1, n_options)[flat.kept] for text in ("", "0")
    )
    if (
        is_zero.any()
        and is_empty.any()
        and all(one.where(bool)[flat.kept].all() for one in flat.shown)
    ):
        flat.warnings = (
            f"In {source}, {counted(is_empty.sum(), 'empty count')} read as no votes.",
        )
    flat.repeat(n_options)
    flat.counted = flat.counted & is_first.ravel()
    flat.kept = flat.kept & (has_votes | is_first).ravel()
    flat.cells["votes"] = votes
    places = [str(place + 1) for place in range(n_options)]
    flat.choice[:] = [Column(np.tile(np.arange(n_options, dtype=np.int8), len(is_first)), places)]
