"""The one form in which the rows of all sources are read: a column a role, and a trial a row."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyro_vice.errors import InputError
from pyro_vice.io.cells import Column, Mask, constant, stack
from pyro_vice.io.roles.known import Roles
from pyro_vice.limits import MAX_ROWS

_BLOCK = 2**16  # NumPy widens small indices first, which is quick while they fit the cache
_STATES = ("numbers", "layout", "kept", "counted", "broken")


@dataclass
class TrialTable:
    """Every row of the sources. Reading sets rows aside, and counts each under its first reason."""

    source: str
    layouts: list[Roles]
    cells: dict[str, Column]  # "item 0" on, "choice 0" on, votes, file, and `Roles.others`
    numbers: NDArray[Any]  # of each row in its file, as an editor or a spreadsheet counts
    layout: NDArray[Any]  # for each row, a position in `layouts`
    kept: Mask
    counted: Mask  # not headers, blank rows, or a row's second count of votes
    broken: Mask  # rows with a list that cannot be taken apart
    remarks: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    missing: set[str] = field(default_factory=set)  # texts that stand for no item or answer
    set_aside: dict[str, int] = field(default_factory=dict)
    shown: NDArray[Any] = field(init=False)  # once labelled: places x rows, positions in `labels`
    labels: list[str] = field(init=False)  # the first is "", for no item

    def group(self, role: str) -> list[Column]:
        """Return the numbered columns of a role, such as "item"."""
        names = (f"{role} {number}" for number in range(len(self.cells)))
        return [self.cells[name] for name in names if name in self.cells]

    def put(self, role: str, columns: Iterable[Column]) -> None:
        self.cells |= {f"{role} {number}": column for number, column in enumerate(columns)}

    def repeat(self, times: Any) -> None:
        rows = np.repeat(np.arange(len(self.kept)), times)
        self.cells = {role: column[rows] for role, column in self.cells.items()}
        vars(self).update({name: getattr(self, name)[rows] for name in _STATES})

    def remove(self, reason: str, rows: Mask) -> None:
        if number := int(np.count_nonzero(rows & self.kept & self.counted)):
            self.set_aside[reason] = self.set_aside.get(reason, 0) + number
        self.kept = self.kept & ~rows

    def place(self, rows: Mask) -> str:
        """Name the file and the number of the first of these rows."""
        return f"{self.cells['file'][rows.argmax()]}, row {self.numbers[rows.argmax()]}"

    def times_shown(self, rows: Mask) -> NDArray[np.int64]:
        """Count how often each label occurs in these rows, up to 2 or further."""
        times = np.zeros(len(self.labels), dtype=np.int64)
        for start in range(0, len(rows), _BLOCK):
            block = self.shown[:, start : start + _BLOCK] * rows[start : start + _BLOCK]
            times[1:] += np.bincount(block.ravel(), minlength=len(times))[1:]
            if len(rare := np.flatnonzero(times < 2)[1:].tolist()) < 8:  # quicker to look for
                times[rare] = [np.count_nonzero((self.shown == code) & rows) for code in rare]
                break
        return times

    def carried(self, rows: Any) -> dict[str, Any]:
        """Return the `participants` and `columns` of `Judgments` for these rows."""
        people = self.cells.get("participant")
        named = {x.removeprefix("carry "): x for x in self.cells if x.startswith("carry ")}
        return {
            "participants": None if people is None else np.asarray(people[rows]),
            "columns": {name: np.asarray(self.cells[role][rows]) for name, role in named.items()},
        }

    def having(self, role: str) -> Mask:
        """Mark the rows whose source has a column for this role."""
        return np.array([role in roles.others for roles in self.layouts])[self.layout]


def pool(source: str, parts: Sequence[TrialTable]) -> TrialTable:
    """Put one table below the other. Those with the same roles share a layout."""
    if sum(len(part.kept) for part in parts) > MAX_ROWS:
        raise InputError(f"Together, {source} pass the limit of {MAX_ROWS:,} rows.")
    layouts: dict[object, tuple[int, Roles]] = {}
    for part in parts:
        codes = [layouts.setdefault(_key(one), (len(layouts), one))[0] for one in part.layouts]
        part.layout = np.array(codes, dtype=np.int16)[part.layout]
    cells = {
        role: stack(x.cells[role] if role in x.cells else constant("", len(x.kept)) for x in parts)
        for role in dict.fromkeys(role for part in parts for role in part.cells)
    }
    states: Any = [np.concatenate([getattr(x, name) for x in parts]) for name in _STATES]
    pooled = TrialTable(source, [roles for _, roles in layouts.values()], cells, *states)
    pooled.remarks += dict.fromkeys(remark for part in parts for remark in part.remarks)
    # A warning that only differs in the file's name is given once.
    doubts = [(doubt.replace(part.source, ""), doubt) for part in parts for doubt in part.warnings]
    first = dict(reversed(doubts))
    for key, times in Counter(key for key, _ in doubts).items():
        pooled.warnings.append(first[key] + f" The same holds for {times} files." * (times > 1))
    return pooled


def _key(roles: Roles) -> object:
    columns = [roles.named(some) for some in (roles.shown, roles.choice, roles.counts)]
    return roles.task, roles.size, roles.choice_as, str(roles.keys), *columns, *sorted(roles.others)
