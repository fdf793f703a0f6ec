"""Gather the columns of one or several tables by role, with one trial a row."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyro_vice.data.tasks import TASKS
from pyro_vice.errors import InputError
from pyro_vice.io.cells import Column, stack
from pyro_vice.io.options import Options
from pyro_vice.io.roles.columns import kind_of
from pyro_vice.io.roles.finding import Roles
from pyro_vice.io.sources.table import Table
from pyro_vice.io.trials.unfolding import unfold
from pyro_vice.limits import MAX_ITEMS, MAX_ROWS


class Origin(NamedTuple):
    name: str
    first_number: int
    size: int
    rows: NDArray[Any] | None  # each trial's row in the table, if they differ
    names_people: bool


@dataclass
class Trials:
    """Every row of the sources. Reading sets rows aside, and counts each under its first reason."""

    source: str
    origins: list[Origin]
    layouts: list[Roles]
    layout: NDArray[Any]  # for each row, a position in `layouts`
    shown: NDArray[Any]  # places x rows, positions in `labels`
    labels: list[str]  # the first is "", for no item
    cells: dict[str, Column]  # "choice 0" and so on, "votes", and the keys of `Roles.others`
    kept: NDArray[np.bool_]
    broken: NDArray[np.bool_]  # rows with a list that cannot be taken apart
    counted: NDArray[np.bool_]  # not headers, blank rows, or a row's second count of votes
    remarks: list[str]
    warnings: list[str]
    set_aside: dict[str, int] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)

    def remove(self, reason: str, rows: NDArray[np.bool_]) -> None:
        if (rows := rows & self.kept).any():
            if number := int(np.count_nonzero(rows & self.counted)):
                self.set_aside[reason] = self.set_aside.get(reason, 0) + number
            self.kept = self.kept & ~rows

    def place(self, row: int) -> str:
        """The file and row number, as an editor or a spreadsheet counts."""
        for origin in self.origins:
            if row < origin.size:
                break
            row -= origin.size
        row = row if origin.rows is None else origin.rows[row]
        return f"{origin.name}, row {row + origin.first_number}"

    def answers(self) -> list[Column]:
        return [
            self.cells[f"choice {k}"] for k in range(len(self.cells)) if f"choice {k}" in self.cells
        ]


def gather(table: Table, roles: Roles, options: Options, person: str | None) -> Trials:
    """`person` is the participant, if the table names none."""
    trial = (*roles.shown, *roles.choice, *roles.counts)
    moved = [at + offset for at in trial for offset in roles.offsets]
    loaded, blank = table.columns([*moved, *roles.others.values()])
    for position in roles.shown if len(roles.shown) > 2 and not roles.packed else ():
        if len(loaded[position].texts) > 2 * MAX_ITEMS:
            raise InputError(
                f"In {table.name}, {roles.names[position]} has {len(loaded[position].texts) - 1:,} "
                f"different values; the limit is {MAX_ITEMS:,} items. If they are trial numbers "
                "or times, name the columns of items with --columns."
            )
    is_row = ~blank
    if roles.header_rows:
        is_row[: roles.header_rows] = False
        first = [table.top[0][position] for position in roles.shown]
        if not all(map(str.isdecimal, first)):  # files that were pasted together repeat it
            repeats = [
                loaded[at].where(name.__eq__) for at, name in zip(roles.shown, first, strict=True)
            ]
            is_row &= ~np.logical_and.reduce(repeats)
    flat = unfold(table.name, roles, loaded, is_row)
    codes, labels = stack(flat.shown, small=True)
    size, cells = len(flat.kept), flat.cells

    remarks = [
        *table.remarks,
        *[f"the table starts in row {table.first_number}"] * (table.first_number > 1),
    ]
    names_people = "participant" in cells and bool(
        (flat.kept & cells["participant"].where(bool)).any()
    )
    if not names_people:
        cells.pop("participant", None)
        roles = replace(roles, others={k: v for k, v in roles.others.items() if k != "participant"})
        if flat.rows is not None and (roles.packed or len(roles.offsets) > 1):
            numbers = np.cumsum(is_row)
            start = f"{person}, " if person else ""
            cells["participant"] = Column(flat.rows, [f"{start}row {n}" for n in numbers])
            remarks.insert(0, "one participant a row")
        elif person:
            cells["participant"] = Column.constant(person, size)
            remarks.insert(0, "one participant a file")

    layouts = [replace(roles, task=task_name(roles.task, len(flat.shown), options))]
    layout = np.zeros(size, dtype=np.int16)
    if column := cells.pop("task", None):
        tasks = [text for text in column.texts if text in TASKS]
        layouts = [replace(roles, task=task) for task in tasks]
        layout = np.array([(*tasks, text).index(text) for text in column.texts], np.int16)[
            column.codes
        ]
        flat.broken[layout == len(tasks)] = True
        layout[layout == len(tasks)] = 0
    return Trials(
        source=table.name,
        origins=[Origin(table.name, table.first_number, size, flat.rows, names_people)],
        layouts=[replace(one, size=len(flat.shown)) for one in layouts],
        layout=layout,
        shown=codes.reshape(len(flat.shown), -1),
        labels=labels,
        cells=cells,
        kept=flat.kept,
        broken=flat.broken,
        counted=flat.counted,
        remarks=remarks,
        warnings=[*roles.warnings, *flat.warnings],
    )


def task_name(task: str, size: int, options: Options) -> str:
    """An anchor with two options is the anchor task, unless only rankings were asked for."""
    if kind_of(task) != "anchor":
        return task
    return (
        "rank"
        if size > 3 or ("rank" in options.task and "anchor" not in options.task)
        else "anchor"
    )


def pool(name: str, parts: Sequence[Trials]) -> Trials:
    """One table below the other. Those with the same roles share a layout, and are read alike."""
    sizes = [len(part.kept) for part in parts]
    if sum(sizes) > MAX_ROWS:
        raise InputError(f"Together, {name} pass the limit of {MAX_ROWS:,} rows.")
    layouts: dict[object, Roles] = {}
    codes = []
    for part in parts:
        keys = [_key(roles) for roles in part.layouts]
        for key, roles in zip(keys, part.layouts, strict=True):
            layouts.setdefault(key, roles)
        codes.append(np.array([list(layouts).index(key) for key in keys], np.int16)[part.layout])
    width = max(len(part.shown) for part in parts)
    empty = [Column.constant("", size) for size in sizes]
    shown = stack(
        [
            Column(part.shown[place], part.labels) if place < len(part.shown) else none
            for place in range(width)
            for part, none in zip(parts, empty, strict=True)
        ]
    )
    roles_used = dict.fromkeys(role for part in parts for role in part.cells)
    # A warning that only differs in the file's name is given once.
    alike = {w.replace(part.source, ""): w for part in parts[::-1] for w in part.warnings[::-1]}
    times = Counter(w.replace(part.source, "") for part in parts for w in part.warnings)
    return Trials(
        source=name,
        origins=[origin for part in parts for origin in part.origins],
        layouts=list(layouts.values()),
        layout=np.concatenate(codes),
        shown=shown.codes.reshape(width, -1),
        labels=shown.texts,
        cells={
            role: stack(
                [part.cells.get(role, none) for part, none in zip(parts, empty, strict=True)]
            )
            for role in roles_used
        },
        kept=np.concatenate([part.kept for part in parts]),
        broken=np.concatenate([part.broken for part in parts]),
        counted=np.concatenate([part.counted for part in parts]),
        remarks=list(dict.fromkeys(remark for part in parts for remark in part.remarks)),
        warnings=[
            alike[key] + f" The same holds for {n} files." * (n > 1) for key, n in times.items()
        ],
    )


def _key(roles: Roles) -> object:
    columns = [roles.named(some) for some in (roles.shown, roles.choice, roles.counts)]
    return roles.task, roles.size, roles.choice_as, str(roles.keys), *columns, *sorted(roles.others)
