"""Tables whose answers are not choices: ratings of pairs, matrices, arrangements and sorts."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pyro_vice.errors import InputError
from pyro_vice.io.cells import is_number, list_separator, looks_missing
from pyro_vice.io.items import distinct_labels
from pyro_vice.io.labels import positions_of, whole_number
from pyro_vice.io.options import Options
from pyro_vice.io.roles import header as words
from pyro_vice.io.roles import shapes
from pyro_vice.io.roles.header import Header
from pyro_vice.io.roles.known import Roles, families
from pyro_vice.io.sources.dialect import BY_PERSON
from pyro_vice.io.sources.table import FrameTable, Table
from pyro_vice.io.tables import UNNAMED, is_mostly_text, to_numbers
from pyro_vice.phrases import plain_name, quoted

DIRECTIONS = {"similarity": "similarity"} | dict.fromkeys(
    ("dissimilarity", "distance"), "dissimilarity"
)
LAYOUTS = {"arrangement": ("x", "y"), "sort": ("pile",)}  # the columns beside the item's
WHICH_WAY = (
    "Say which way the numbers run: `task='similarity'` if higher means more alike, or "
    "`task='dissimilarity'` if it means less."
)
_VALUE = re.compile(r"ratings?|score|slider|value|answer|resp(onse)?")


def numeric_roles(header: Header, given: Roles, options: Options, for_model: bool) -> Roles | None:
    """Return None for choices. A model's task only counts where the table does not name its own."""
    stated = options.numeric_tasks
    if (for_model and given.counts) or (options.task and not (stated or for_model)):
        return None
    presence, columns = header.present, range(header.table.width)
    if presence is None:  # words above numbers, or a heading that is known, make a header
        is_known = any(words.ITEM.fullmatch(name.rstrip("12")) for name in header.plain)
        is_heading = is_known or any(_is_numeric(header.sample(at)) for at in columns)
        header.present = is_heading and not _is_numeric(header.cells[-1:])
    roles = _layout(header, given, options) or _rating(header, given, options, for_model)
    header.present = header.present if roles else presence
    if roles and (given.counts or options.keys or options.side_by_side):
        raise InputError(
            f"{header.source} holds {roles.task} answers, but `counts`, `keys` and `side_by_side` "
            "are only for choices. Give it a row for each answer."
        )
    if stated and not for_model and not (roles and roles.task in stated):
        if roles:
            raise InputError(
                f"By its header, the task of {header.source} is {roles.task}, not {stated[0]}. "
                "Leave out `task` or, if the header misleads, rename the column."
            )
        if stated == options.task:
            order = ", ".join(LAYOUTS.get(stated[0], ("item", "rating")))
            raise InputError(
                f"Name the columns of {header.source} with `columns`, in the order item, {order}. "
                f"{header.listing()} {BY_PERSON}"
            )
    return roles


def _layout(header: Header, given: Roles, options: Options) -> Roles | None:
    items = [at for at, name in enumerate(header.plain) if words.ITEM.fullmatch(name)]
    for task, names in LAYOUTS.items():
        columns = given.shown if options.task == (task,) else ()
        if not given.shown and len(items) == 1 and set(names) <= set(header.plain):
            columns, header.present = (*items, *map(header.plain.index, names)), True
        if len(columns) - len(names) in (1, 2):
            *trial, item = columns[: -len(names)]
            others = dict(zip(names, columns[-len(names) :], strict=True))
            others |= dict(zip(["layout"], trial or header.matching(words.TRIAL), strict=False))
            return Roles((item,), task, others=others)
    return None


def _rating(header: Header, given: Roles, options: Options, for_model: bool) -> Roles | None:
    stated = [task for task in options.task if task in DIRECTIONS]
    columns = (*given.shown, *given.choice) if given.shown else _pair(header, given, bool(stated))
    pair, value = columns[:2], columns[2:]
    if len(columns) not in (2, 3) or list_separator(header.sample(pair[1]), "" if value else ";|"):
        return None
    names = [plain_name(header.name(at)) for at in value]
    is_sure = DIRECTIONS.keys() & names or (len(stated) == len(options.task) > 0 and not for_model)
    if not (is_sure or all(_is_numeric(header.sample(at)) for at in value)):
        return None
    names += header.sample(given.others["task"])[:1] if "task" in given.others else []
    names += stated if not value or options.numeric_tasks == options.task else []
    names += [*options.numeric_tasks, "similarity"] if for_model and not value else []  # questions
    task = next((DIRECTIONS.get(x, x) for x in names if x in (*DIRECTIONS, *LAYOUTS)), None)
    return Roles(pair, task, others=dict(zip(["value"], value, strict=False))) if task else None


def _pair(header: Header, given: Roles, is_likely: bool) -> tuple[int, ...]:
    """Find two columns of items and, if there is one, the column of their ratings."""
    aside = {*given.others.values(), *header.participants(), *header.matching(words.NOT_AN_ITEM)}
    free = [at for at in range(header.table.width) if at not in aside | {*header.matching(UNNAMED)}]
    named = given.choice or [at for at, name in enumerate(header.plain) if name in DIRECTIONS]
    value = named or [at for at in header.matching(_VALUE) if at in free]
    if header.matching(words.OUTCOME) or header.matching(words.ANCHOR) or value[1:]:
        return ()
    if numbered := list(families(header, words.ITEM).values()):
        return (*numbered[0], *value) if {*map(len, numbered)} == {2} else ()
    if not value and len(free) == 3 and is_likely:
        found = shapes.rating_column(header, free)
        value = [free[-1] if found is None else found]
    pair = [at for at in free if at not in value]
    return (*pair, *value) if len(pair) == 2 else ()


def _is_numeric(cells: Sequence[str]) -> bool:
    return not is_mostly_text([cell for cell in cells if not looks_missing(cell)])


def labelled(source: Any) -> Any:
    """A DataFrame that names the same items on both axes gets its index as a first column."""
    is_matrix = isinstance(source, pd.DataFrame) and set(source.index) == set(source.columns)
    if not is_matrix or isinstance(source.columns, pd.RangeIndex):
        return source
    return source.rename_axis(source.index.name or "item").reset_index().rename(columns=str)


def matrix_as_pairs(table: Table, options: Options, for_model: bool) -> Table | None:
    """Return a square matrix, or one for each participant, as a table with a row a cell."""
    (top, *body), stated = table.top, [x for x in options.task if x in DIRECTIONS]
    if len(body) < 3 or table.width < 4 or options.columns:
        return None
    start = int(any(x.fullmatch(plain_name(top[0])) for x in (words.PARTICIPANT, words.PERSON)))
    down = [whole_number(row[start]) for row in body]
    across = [whole_number(cell) for cell in top[start + 1 :]]
    is_labelled = 2 * sum(at >= 0 for at in positions_of(down, across)) > len(body)
    is_labelled &= not is_number(top[start]) and len({*down[:3]}) == 3
    if not _is_numeric([cell for row in body[-3:] for cell in row[start + 1 :]]):
        return None
    if not is_labelled and not (stated and not for_model and _is_numeric(down) and not start):
        return None
    if not (task := DIRECTIONS.get(plain_name(top[start])) or "".join(stated[:1])):
        raise InputError(f"{table.name} is a matrix of items by items. {WHICH_WAY}")
    grid: Any = table.cells()
    if is_labelled:
        down, cells = list(map(whole_number, grid[1:, start])), grid[1:, start + 1 :]
    elif len(grid) - table.width == int(has_header := not _is_numeric(top)):
        down = across = top if has_header else list(map(str, range(table.width)))
        cells = grid[-table.width :]
    else:
        return None
    labels = distinct_labels(table.name, across, "column")
    rows = np.array(
        positions_of(down if start else distinct_labels(table.name, down, "row"), labels)
    )
    if lone := [*np.array(down)[rows < 0].tolist(), *np.delete(labels, rows[rows >= 0]).tolist()]:
        raise InputError(
            f"The rows and columns of {table.name} must name the same items, but only one of the "
            f"two has {quoted(dict.fromkeys(lone))}. Mend the labels, or give a row for each pair."
        )
    side = np.arange(len(labels)) - rows[:, None]
    is_given = np.vectorize(lambda x: not looks_missing(x) and x not in options.missing)(cells)
    is_given &= side != 0
    values = to_numbers(table.name, np.where(is_given, cells, "0"), tuple(down), labels)
    remarks = [*table.remarks, f"from a matrix of {len(labels):,} items, without its diagonal"]
    for half in (side > 0, side < 0):
        if is_given[half].any() and not values[half].any() and values.any():
            is_given[half] = False
            remarks.append("one triangle holds only zeros, and is left out")
    row, column = np.nonzero(is_given)
    one, other = np.array(labels, dtype=object)[[rows[row], column]]
    people = {top[0]: grid[1:, 0][row]} if start else {}
    pairs = pd.DataFrame(people | {"item_1": one, "item_2": other, task: values[row, column]})
    unfolded = FrameTable(table.name, pairs)
    unfolded.remarks = tuple(remarks)
    unfolded.numbers = np.r_[0, row] + table.first_number + len(grid) - len(cells)
    return unfolded
