"""Read the list of items: names alone, or a table of names and ids."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from pyro_vice.errors import InputError, warn
from pyro_vice.io.cells import cell_text, is_number
from pyro_vice.io.files import is_path
from pyro_vice.io.labels import is_integer, whole_number
from pyro_vice.io.sources.dialect import WHITESPACE
from pyro_vice.io.sources.table import FrameTable, Table, open_table, text_file
from pyro_vice.io.spreadsheet import unescape_formula
from pyro_vice.limits import MAX_ITEMS
from pyro_vice.phrases import plain_name, quoted

Labels = tuple[str, ...]

# What R and pandas call a lone column, unless the items are like that too.
_DEFAULT, _LIKE_DEFAULT = re.compile(r"x|v1|0|value"), re.compile(r".|[vV]?\d+")
_THING = r"(item|stim|stimulus|object|image|img|concept|word)"
NAME_HEADING = re.compile(rf"{_THING}?(name|label)s?|items?|stimul(us|i)|uniqueid|filenames?")
ID_HEADING = re.compile(rf".*id|({_THING}|row)?(index|idx|nr|no|num|number|code)")
_HEADING = re.compile(
    rf"{NAME_HEADING.pattern}|{ID_HEADING.pattern}|{_THING}s?|file|path|unnamed0|"
)


class ItemList(NamedTuple):
    names: Labels = ()
    keys: tuple[Labels, ...] = ()  # a table's other columns by which trials may name the items
    file: str | None = None  # if a plain list, whose first line could be a header


def read_items(source: Any) -> Labels:
    """Read item names in order, from a sequence, a file with one a line, or a table with ids."""
    return read_item_list(source).names


def read_item_list(source: Any) -> ItemList:
    if isinstance(source, ItemList):
        return source
    if isinstance(source, dict) and all(is_integer(cell_text(key)) for key in source):
        source = pd.Series(source)
    if isinstance(source, pd.Series) and not source.index.equals(pd.RangeIndex(len(source))):
        source = source.to_frame("name")
    if isinstance(source, pd.DataFrame):
        is_plain = source.index.equals(pd.RangeIndex(len(source)))
        frame = source if is_plain else source.reset_index(allow_duplicates=True)
        name, found = "the table of items", _from_table(FrameTable("the table of items", frame))
    elif is_path(source):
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
    if not (file := text_file(path)):
        return _from_table(open_table(path))
    with file.open() as stream:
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
    first, rest = plain_name("".join(names[:1])), names[1:]
    is_default = _DEFAULT.fullmatch(first) and not any(map(_LIKE_DEFAULT.fullmatch, rest))
    if re.fullmatch(rf"{NAME_HEADING.pattern}|{_THING}?id", first) or (rest and is_default):
        return ItemList(rest)
    start, shapes = f"The first line of {name}, {quoted(names[:1])},", set(map(_shape, rest))
    if rest and re.fullmatch(rf"{_THING}s?|files?|pictures?|sounds?", first):
        warn(f"{start} is read as a header. If it is an item, put the line 'item' above it.")
        return ItemList(rest)
    if len(rest) > 2 and len(shapes) == 1 and _shape(names[0]) not in shapes:
        warn(f"{start} is read as an item, though unlike the rest. Remove it if a header.")
    return ItemList(names, file=name)


def _shape(label: str) -> tuple[bool, ...]:
    return label[0].isupper(), "." in label, any(map(str.isdigit, label))


def _unquoted(line: str) -> str:
    is_quoted = re.fullmatch(r'"([^"]|""){0,10000}"', line)
    return line[1:-1].replace('""', '"').strip() if is_quoted else line


def _is_heading(cell: str) -> bool:
    return bool(_HEADING.fullmatch(plain_name(cell)))


def _are_ids(cells: Sequence[str]) -> bool:
    return all(map(is_integer, map(whole_number, cells))) and len(set(cells)) == len(cells) > 1


def _is_table(table: Table) -> bool:
    (header, *rows), is_spaced = table.top, table.separator == WHITESPACE
    if table.width > 1 and not is_spaced and any(map(_is_heading, filter(None, header))):
        return True
    if table.width < 2 or not rows or sum(all(row[:2]) for row in rows) < 0.9 * len(rows):
        return False
    columns = list(zip(*rows, strict=True))
    if not is_spaced:  # but "Smith, Ann" and "255,0,0" are names
        return any(map(_are_ids, columns)) and not all(map(is_number, rows[0]))
    # "face 1" and "2 dogs" are names, unless a heading says otherwise or the numbers count up.
    is_headed = all(map(_is_heading, header)) and header[0] != rows[0][0]
    return is_headed or id_base_of(columns[0], (0, 1, 2)) is not None


def _from_table(table: Table) -> ItemList:
    grid = table.cells()
    if grid.shape[1] == 1:
        found = _from_lines(table.name, list(grid[int(bool(table.has_header)) :, 0]))
        return found._replace(file=None) if table.has_header else found
    is_headed = table.has_header or any(map(_is_heading, grid[0]))
    if len(grid) == 1:
        is_headed = table.has_header or all(map(_is_heading, grid[0]))
        return ItemList(() if is_headed else tuple(filter(None, grid[0])))
    above_ids = [whole_number(column[0]) for column in grid.T if _are_ids(column[1:])]
    has_header = table.has_header or not all(map(is_integer, above_ids)) if above_ids else is_headed
    if not (has_header or above_ids):
        raise InputError(
            f"{table.name} has several columns, but no header says which has the names. Add one "
            "such as id,name, or put quotes around each name that holds a separator."
        )
    headings = [plain_name(cell) if has_header else "" for cell in grid[0]]
    columns = [tuple(column) for column in grid[int(has_header) :].T]
    return _from_columns(headings, columns, bool(has_header))


def _from_columns(headings: list[str], columns: list[Labels], has_header: bool) -> ItemList:
    # A column called `id` counts for more than the row numbers that pandas and R add.
    ids = [at for at, column in enumerate(columns) if _are_ids(column)]
    ids.sort(
        key=lambda at: (not headings[at].endswith("id"), not ID_HEADING.fullmatch(headings[at]))
    )
    is_plain = not has_header or len(columns) == 2
    ids = [at for at in ids[:1] if at == 0 or is_plain or _is_heading(headings[at])]
    texts = [at for at, column in enumerate(columns) if not all(map(is_integer, column))]
    unique = [at for at in texts if len(set(columns[at])) == len(columns[at]) and all(columns[at])]
    named = [
        at for at, name in enumerate(headings) if NAME_HEADING.fullmatch(name) and at not in ids
    ]
    named.sort(key=lambda at: (at not in unique, "file" in headings[at]))
    names = columns[next(iter([*named, *unique, *texts, *ids]), 0)]
    keys = [tuple(map(whole_number, columns[at])) for at in ids] + [columns[at] for at in unique]
    if ids and id_base_of(sorted(keys[0], key=int)) is not None:
        rows = sorted(zip(names, *keys, strict=True), key=lambda row: int(row[1]))
        names, *keys = zip(*rows, strict=True)
    return ItemList(names, tuple(key for key in keys if key != names))


def id_base_of(ids: Sequence[str], bases: Sequence[int] = (0, 1)) -> int | None:
    """Return the one of `bases` from which the ids count up, if there is one."""
    return next((b for b in bases if list(ids) == [str(b + k) for k in range(len(ids))]), None)
