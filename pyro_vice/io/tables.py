"""Tables about items: their names, their features, an embedding, a hypothesis."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyro_vice.errors import InputError
from pyro_vice.io import files
from pyro_vice.io.sheets import FrameSheet, Sheet, TextSheet, cell_text, open_sheet
from pyro_vice.io.spreadsheet import unescape_formula
from pyro_vice.limits import MAX_ITEMS
from pyro_vice.phrases import plain_name, quoted, suggestion

__all__ = ["read_items", "read_labelled_table", "read_matrix"]

Labels = tuple[str, ...]

_TRUTH = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_LIST_HEADING = re.compile(r"(item|name|filename|label|uniqueid|itemname)s?|stimul(us|i)")
_LABEL_HEADING = re.compile(rf"{_LIST_HEADING.pattern}|id|itemid|word|concept|object|unnamed0|")


def read_items(source: Any) -> Labels:
    """Item names in order, from a file with one name a line or from a sequence."""
    if files.is_path(source):
        name, labels = str(source), _read_names(Path(source))
        if labels and _LIST_HEADING.fullmatch(plain_name(labels[0])):
            raise InputError(
                f"{name} starts with {labels[0]!r}, which looks like a header and would shift "
                "every id by one. Remove that line, or rename the item if it is one."
            )
    elif isinstance(source, Iterable) and not isinstance(source, set | frozenset | pd.DataFrame):
        name, labels = "the list of items", [cell_text(label) for label in source]
    else:
        raise InputError("`items` must be a file with one name a line, or a list of names.")
    if not labels:
        raise InputError(f"{name} is empty. Give one item name a line.")
    if len(labels) > MAX_ITEMS:
        raise InputError(f"{name} has {len(labels):,} items; the limit is {MAX_ITEMS:,}.")
    return _distinct_labels(name, labels, "item")


def read_labelled_table(source: Any) -> pd.DataFrame:
    """A table with a header and a first column of row labels. Cells are stripped text.

    A DataFrame's index gives the row labels, unless it is the default 0, 1, 2, ...
    """
    sheet = open_sheet(source)
    if isinstance(sheet, TextSheet):
        grid = _table_cells(sheet)
        header, body = list(grid[0]), grid[1:]
    else:
        frame = sheet.frame
        if _has_labelled_index(frame):
            frame = frame.reset_index(allow_duplicates=True)
        header = [cell_text(column) for column in frame.columns]
        body = frame.astype(object).map(cell_text).to_numpy(dtype=object)
    if len(header) < 2 or not len(body):
        raise InputError(
            f"{sheet.name} needs a header, then rows that each hold a label and its values."
        )
    rows = _distinct_labels(sheet.name, body[:, 0], "row")
    columns = _distinct_labels(sheet.name, header[1:], "column")
    index = pd.Index(rows, name=header[0] or None)
    return pd.DataFrame(body[:, 1:], index=index, columns=list(columns), dtype=object)


def read_matrix(
    source: Any, items: Sequence[str] | None = None
) -> tuple[NDArray[np.float64], Labels | None, Labels | None]:
    """Finite numbers, with their row and column labels where the source has them.

    With `items`, the rows come back in that order: by label, or else by position.
    """
    sheet = open_sheet(source)
    cells, rows, columns = (
        _split_text(sheet, items or ()) if isinstance(sheet, TextSheet) else _split_frame(sheet)
    )
    if not cells.size:
        raise InputError(f"{sheet.name} holds no numbers. It needs a row of them for each item.")
    if items is not None and rows is not None:
        positions = {label: position for position, label in enumerate(rows)}
        if absent := [item for item in items if item not in positions]:
            raise InputError(
                f"{sheet.name} has no row for {len(absent):,} of the {len(items):,} items: "
                f"{quoted(absent)}.{suggestion(absent[0], rows)} Its first column must hold the "
                "items' labels as the judgments or --items give them."
            )
        cells, rows = cells[[positions[item] for item in items]], tuple(items)
    elif items is not None and len(cells) != len(items):
        raise InputError(
            f"{sheet.name} has {len(cells):,} rows without labels for {len(items):,} items. Give "
            "one row an item in item order (--items sets it), or a first column of labels."
        )
    return _to_numbers(sheet, cells, rows, columns), rows, columns


def _read_names(path: Path) -> list[str]:
    file_format = files.file_format(path)
    if file_format == "text":
        with files.open_text(path, files.find_encoding(path)) as stream:
            names = [unescape_formula(_unquoted(line.strip())) for line in stream]
    else:
        load = files.load_array if file_format == "npy" else files.load_worksheet
        cells = np.asarray(load(path))
        if cells.ndim == 0 or cells.size != len(cells):
            raise InputError(f"{path} must have one column, with an item's name in each row.")
        names = [cell_text(cell) for cell in cells.ravel()]
    return [name for name in names if name]


def _unquoted(line: str) -> str:
    is_quoted = re.fullmatch(r'"([^"]|""){0,10000}"', line)
    return next(csv.reader([line]))[0].strip() if is_quoted else line


def _distinct_labels(name: str, labels: Iterable[Any], kind: str) -> Labels:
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


def _table_cells(sheet: TextSheet) -> NDArray[Any]:
    grid = sheet.cells()
    if len(grid) > 1 and grid[-1, 0] == "```":  # the end of a block pasted from Markdown
        grid = grid[:-1]
    if len(grid) > 3 and plain_name(grid[-1, 0]) in ("total", "totals", "sum"):
        values = np.array([[_number(cell) or 0 for cell in row] for row in grid[1:, 1:]])
        if values.any() and np.allclose(values[:-1].sum(axis=0), values[-1], rtol=0.01):
            raise InputError(
                f"The last row of {sheet.name}, {grid[-1, 0]!r}, adds up the others. Remove it."
            )
    return grid


def _has_labelled_index(frame: pd.DataFrame) -> bool:
    """Integers without a name are what pandas leaves after sorting or filtering, not labels."""
    return frame.index.name is not None or not pd.api.types.is_integer_dtype(frame.index)


def _split_frame(sheet: FrameSheet) -> tuple[NDArray[Any], Labels | None, Labels | None]:
    frame, header, labels = sheet.frame, sheet.header, None
    first = [cell_text(cell) for cell in frame.iloc[:, 0]]
    if _has_labelled_index(frame):
        labels = [cell_text(label) for label in frame.index]
    elif _is_mostly_text(first) or (header and _LABEL_HEADING.fullmatch(plain_name(header[0]))):
        frame, header, labels = frame.iloc[:, 1:], header and header[1:], first
    rows = None if labels is None else _distinct_labels(sheet.name, labels, "row")
    columns = _distinct_labels(sheet.name, header, "column") if header else None
    return frame.to_numpy(), rows, columns


def _split_text(
    sheet: TextSheet, items: Sequence[str]
) -> tuple[NDArray[Any], Labels | None, Labels | None]:
    grid = _table_cells(sheet)
    corner, *others = grid[0]
    names_labels = corner not in items and bool(_LABEL_HEADING.fullmatch(plain_name(corner)))
    has_header = (
        names_labels
        or _is_mostly_text(others or [corner])
        or (corner not in items and _is_mostly_text([corner]) and _counts_up(others))
    )
    body = grid[1:] if has_header else grid
    first = list(body[:, 0])
    are_ids = all(map(str.isdecimal, first)) and len(set(first)) == len(first) > 2
    has_labels = names_labels or _is_mostly_text(first) or (has_header and bool(others) and are_ids)
    if not has_labels and others and len(first) > 3 and _counts_up(first):
        raise InputError(
            f"The first column of {sheet.name} counts up like item ids, but no header says so. "
            "Add a header that names it 'item', or remove the column."
        )
    start = int(has_labels)
    rows = _distinct_labels(sheet.name, first, "row") if has_labels else None
    columns = _distinct_labels(sheet.name, grid[0, start:], "column") if has_header else None
    return body[:, start:], rows, columns


def _counts_up(cells: list[str]) -> bool:
    runs = ([str(base + step) for step in range(len(cells))] for base in (0, 1))
    return len(cells) > 2 and cells in runs


def _is_mostly_text(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return 2 * sum(_number(cell.replace(",", ".")) is None for cell in filled) > len(filled)


def _number(text: str) -> float | None:
    try:
        return None if "_" in text else float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return _TRUTH.get(text.lower())


def _has_decimal_commas(texts: list[str]) -> bool:
    """True only if no point is in use and some comma cannot be a mark of thousands."""
    return not any("." in text for text in texts) and any(
        "," in text and not re.fullmatch(r"[+-]?[1-9]\d{0,2}(,\d{3})+", text) for text in texts
    )


def _to_numbers(
    sheet: Sheet, cells: NDArray[Any], rows: Labels | None, columns: Labels | None
) -> NDArray[np.float64]:
    if cells.dtype.kind in "biuf":
        values = np.array(cells, dtype=np.float64, order="C")
    else:
        codes, distinct = pd.factorize(cells.ravel(), use_na_sentinel=False)
        texts = [cell_text(cell) for cell in distinct]
        if _has_decimal_commas(texts):
            texts = [text.replace(",", ".") for text in texts]
        numbers = np.array([_number(text) for text in texts], dtype=np.float64)
        values = numbers[codes].reshape(cells.shape)
    if len(wrong := np.argwhere(~np.isfinite(values))):
        row, column = wrong[0]
        text = cell_text(cells[row, column])
        raise InputError(
            f"{sheet.name}, row {repr(rows[row]) if rows else row + 1}, column "
            f"{repr(columns[column]) if columns else column + 1} "
            f"{f'holds {text!r}' if text else 'has no value'}. Each cell needs a finite number "
            f"such as 1234.5, or yes or no; {len(wrong):,} of {values.size:,} have none."
        )
    return values
