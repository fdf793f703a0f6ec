"""The list of items, and where the labels in a file of judgments stand in it."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from pyro_vice.errors import InputError
from pyro_vice.io import files
from pyro_vice.io.cells import cell_text
from pyro_vice.io.labels import is_integer, positions_of, whole_number
from pyro_vice.io.sources.dialect import WHITESPACE, is_number
from pyro_vice.io.sources.table import FrameTable, Table, open_table
from pyro_vice.io.spreadsheet import unescape_formula
from pyro_vice.limits import MAX_ITEMS
from pyro_vice.phrases import plain_name, quoted, suggestion

Labels = tuple[str, ...]

_THING = r"(item|stim|stimulus|object|image|img|concept|word)"
NAME_HEADING = re.compile(rf"{_THING}?(name|label)s?|items?|stimul(us|i)|uniqueid|filenames?")
ID_HEADING = re.compile(rf".*id|({_THING}|row)?(index|idx|nr|no|num|number|code)")
_OTHER_HEADING = re.compile(rf"{_THING}s?|file|path|unnamed0|")


class ItemList(NamedTuple):
    names: Labels = ()
    keys: tuple[Labels, ...] = ()  # a table's other columns by which trials may name the items
    file: str | None = None  # if a plain list, whose first line could be a header


class Match(NamedTuple):
    """How the labels in a file name the items."""

    id_base: int | None = None  # as positions in the list
    ids: Labels = ()  # or by another label for each item
    warnings: tuple[str, ...] = ()

    def positions(self, items: Sequence[str], labels: Sequence[str]) -> list[int]:
        """Each label's position in `items`, or -1."""
        if self.id_base is None:
            return positions_of(labels, self.ids or items)
        ids = [int(label) - self.id_base if is_integer(label) else -1 for label in labels]
        return [one if 0 <= one < len(items) else -1 for one in ids]


def read_items(source: Any) -> Labels:
    """Item names in order: from a sequence, a file with one a line, or a table with their ids."""
    return read_item_list(source).names


def read_item_list(source: Any) -> ItemList:
    if isinstance(source, ItemList):
        return source
    if isinstance(source, pd.Series) and not source.index.equals(pd.RangeIndex(len(source))):
        source = source.to_frame("name")
    if isinstance(source, dict) and all(is_integer(cell_text(key)) for key in source):
        source = pd.Series(source).to_frame("name")
    if isinstance(source, pd.DataFrame):
        is_plain = source.index.equals(pd.RangeIndex(len(source)))
        frame = source if is_plain else source.reset_index(allow_duplicates=True)
        name, found = "the table of items", _from_table(FrameTable("the table of items", frame))
    elif files.is_path(source):
        name, found = str(source), _from_file(Path(source))
    elif isinstance(source, Iterable) and not isinstance(source, set | frozenset):
        name, found = "the list of items", ItemList(tuple(cell_text(label) for label in source))
    else:
        raise InputError("`items` must be a file, a table, or a list of names.")
    if not found.names:
        raise InputError(f"{name} is empty. Give one item name a line.")
    if len(found.names) > MAX_ITEMS:
        raise InputError(f"{name} has {len(found.names):,} items; the limit is {MAX_ITEMS:,}.")
    distinct_labels(name, found.names, "item")
    return found


def distinct_labels(name: str, labels: Iterable[Any], kind: str) -> Labels:
    texts = tuple(str(label) for label in labels)
    where = " Row labels belong in the first column." if kind == "row" else ""
    if "" in texts:
        position = texts.index("")
        place = f"the {kind} after {texts[position - 1]!r}" if position else f"the first {kind}"
        raise InputError(f"In {name}, {place} has no label. Give it one or remove it.{where}")
    if repeated := [label for label, count in Counter(texts).items() if count > 1]:
        raise InputError(
            f"In {name}, more than one {kind} has the label {quoted(repeated)}. "
            f"Give each its own.{where}"
        )
    return texts


def _from_file(path: Path) -> ItemList:
    if files.file_format(path) != "text":
        return _from_table(open_table(path))
    with files.open_text(path, files.find_encoding(path)) as stream:
        lines = [line for line in map(str.strip, stream) if line.strip(",; \t`")]
    cells = re.split("[,;\t]", lines[0].replace('"', "")) if lines else []
    is_headed = len(cells) > 1 and all(cell and _is_heading(cell) for cell in cells[:2])
    try:
        table = open_table(path)
    except InputError:  # names may hold commas and spaces, and then are no table
        if is_headed:
            raise
        table = None
    if table and (isinstance(table, FrameTable) or _is_table(table)):
        return _from_table(table)
    if is_headed:
        raise InputError(f"{path} has the header {lines[0]!r}, but its rows do not fill it.")
    if lines and all(line[-1] == lines[0][-1] in ",;" for line in lines):
        lines = [line.rstrip(",; \t") for line in lines]
    return _from_lines(str(path), [unescape_formula(_unquoted(line)) for line in lines])


def _from_lines(name: str, lines: Sequence[str]) -> ItemList:
    names = tuple(filter(None, lines))
    if names and re.fullmatch(rf"{NAME_HEADING.pattern}|{_THING}?id", plain_name(names[0])):
        return ItemList(names[1:])
    return ItemList(names, file=name)


def _unquoted(line: str) -> str:
    is_quoted = re.fullmatch(r'"([^"]|""){0,10000}"', line)
    return next(csv.reader([line]))[0].strip() if is_quoted else line


def _is_heading(cell: str) -> bool:
    return any(
        one.fullmatch(plain_name(cell)) for one in (NAME_HEADING, ID_HEADING, _OTHER_HEADING)
    )


def _are_ids(cells: Sequence[str]) -> bool:
    return all(map(is_integer, map(whole_number, cells))) and len(set(cells)) == len(cells) > 1


def _is_table(table: Table) -> bool:
    header, *rows = table.top
    if (
        table.separator != WHITESPACE
        and table.width > 1
        and any(map(_is_heading, filter(None, header)))
    ):
        return True
    if table.width < 2 or not rows or sum(all(row[:2]) for row in rows) < 0.9 * len(rows):
        return False
    if table.separator != WHITESPACE:  # but "Smith, Ann" and "255,0,0" are names
        columns = list(zip(*rows, strict=True))
        return any(map(_are_ids, columns)) and not all(is_number(cell) for cell in rows[0])
    # "face 1" and "2 dogs" are names, unless a heading says otherwise or the numbers count up.
    counts_up = [row[0] for row in rows] in (
        [str(base + k) for k in range(len(rows))] for base in (0, 1, 2)
    )
    return counts_up or (all(map(_is_heading, header)) and header[0] != rows[0][0])


def _from_table(table: Table) -> ItemList:
    grid = table.cells()
    if grid.shape[1] == 1:
        found = _from_lines(table.name, list(grid[int(bool(table.has_header)) :, 0]))
        return found._replace(file=None) if table.has_header else found
    if len(grid) == 1 and (table.has_header or all(map(_is_heading, grid[0]))):
        return ItemList()
    if len(grid) == 1:
        return ItemList(tuple(filter(None, grid[0])))
    above_ids = [column[0] for column in grid.T if _are_ids(column[1:])]
    has_header = table.has_header or (
        not all(map(is_integer, map(whole_number, above_ids)))
        if above_ids
        else any(map(_is_heading, grid[0]))
    )
    if not (has_header or above_ids):
        raise InputError(
            f"{table.name} has several columns, but no header says which has the names. Add one "
            "such as id,name, or put quotes around each name that holds a separator."
        )
    headings = [plain_name(cell) if has_header else "" for cell in grid[0]]
    columns = [tuple(column) for column in grid[int(has_header) :].T]
    # A column called `id` counts for more than the row numbers that pandas and R add.
    ids = [at for at, column in enumerate(columns) if _are_ids(column)]
    ids = sorted(
        ids,
        key=lambda at: (
            not headings[at].endswith("id"),
            not ID_HEADING.fullmatch(headings[at]),
            at != 0,
        ),
    )
    ids = [
        at
        for at in ids[:1]
        if at == 0 or not has_header or len(columns) == 2 or _is_heading(headings[at])
    ]
    texts = [at for at, column in enumerate(columns) if not all(map(is_integer, column))]
    unique = [at for at in texts if len(set(columns[at])) == len(columns[at]) and all(columns[at])]
    named = [
        at for at in range(len(columns)) if NAME_HEADING.fullmatch(headings[at]) and at not in ids
    ]
    named.sort(key=lambda at: (at not in unique, "file" in headings[at]))
    name = next(iter([*named, *unique, *texts, *ids]), 0)
    keys = [tuple(map(whole_number, columns[at])) for at in ids] + [columns[at] for at in unique]
    order = range(len(columns[name]))
    if ids and id_base_of(sorted(keys[0], key=int)) is not None:
        order = sorted(order, key=lambda row: int(keys[0][row]))  # type: ignore[assignment]
    names, *keys = (tuple(column[row] for row in order) for column in (columns[name], *keys))
    return ItemList(names, tuple(key for key in keys if key != names))


def id_base_of(ids: Sequence[str]) -> int | None:
    """0 or 1, if the ids count up from it."""
    return next(
        (base for base in (0, 1) if list(ids) == [str(base + k) for k in range(len(ids))]), None
    )


def match_items(source: str, used: Sequence[str], items: ItemList, id_base: int | None) -> Match:
    """Labels are names if they can be; else ids in the table of items; else positions."""
    labels, size = set(used), len(items.names)
    are_numbers = 2 * sum(map(is_integer, used)) >= len(used)
    if labels <= set(items.names) and (id_base is None or not are_numbers):
        return Match()
    best = max((items.names, *items.keys), key=lambda key: len(labels.intersection(key)))
    has_ids = bool(items.keys) and is_integer(items.keys[0][0])
    if are_numbers and has_ids and id_base is None:
        best = items.keys[0]
    if best is not items.names and (id_base is None or not are_numbers):
        return Match(ids=best) if id_base_of(best) is None else Match(id_base_of(best))
    if not are_numbers or (id_base is None and not all(map(is_integer, used))):
        return Match()
    ids = [int(label) for label in used if is_integer(label)]
    low, high = min(ids), max(ids)
    span = f"The ids in {source} run from {low} to {high}, and --items lists {size:,} items"
    header = f"If {items.names[0]!r} is a header, which would shift every name, remove that line."
    bases = (
        [id_base] if id_base is not None else [b for b in (0, 1) if low >= b and high < size + b]
    )
    if not bases:
        raise InputError(
            f"{span}, so they count it neither from 0 nor from 1. Check that the list is complete "
            "and that the columns hold items. If an id stands for no answer, add --missing ID."
        )
    if len(bases) == 2:
        raise InputError(
            f"{span}, so the first item, {items.names[0]!r}, could be 0 or 1. "
            f"{f'{header} Otherwise say' if items.file else 'Say'} which with "
            "--id-base 0 or --id-base 1."
        )
    n_left = size - (high - bases[0] + 1)
    if not items.file or not 1 <= n_left <= 3:
        return Match(bases[0])
    doubt = f"{span}, so {quoted(items.names[-n_left:])} would never be shown. {header}"
    if id_base is None and len(ids) == size - n_left:
        raise InputError(f"{doubt} If it is the first item, add --id-base {bases[0]}.")
    return Match(bases[0], warnings=(doubt,))


def unknown_items(
    place: str, absent: list[str], items: Labels, match: Match, unknown: str | None
) -> InputError:
    owner = "--items does not list" if unknown is None else "the model does not know"
    message = f"{place} shows an item that {owner}. Unknown in all: {quoted(absent)}."
    if match.id_base is not None:
        last = len(items) - 1 + match.id_base
        message += f" Ids are read as positions from {match.id_base} to {last}."
    elif match.ids:
        message += f" The items' ids are {quoted(match.ids, 3)}."
    elif all(map(is_integer, absent)) and not any(map(is_integer, items)):
        return InputError(
            f"{message} The items have names, such as {items[0]!r}. Use those, or add --id-base 0 "
            "or --id-base 1 if the ids are positions in the list of items."
        )
    elif absent == [str(len(items))] and items == tuple(map(str, range(len(items)))):
        message += " The model's ids count from 0; if the file's count from 1, add --id-base 1."
    else:
        message += suggestion(absent[0], items) or f" Its items are {quoted(items, 3)}."
    fix = {
        None: "Mend the file or the list.",
        "error": "To set such rows aside, add --unknown skip.",
    }
    return InputError(f"{message} {fix.get(unknown, 'No row is left to use.')}")
