"""Tables about items: their names, their features, an embedding, a hypothesis."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyro_vice.errors import InputError, warn
from pyro_vice.io.cells import cell_text, decimal_mark, number_in
from pyro_vice.io.items import NAME_HEADING, Labels, distinct_labels, id_base_of
from pyro_vice.io.labels import is_integer, positions_of
from pyro_vice.io.sources.table import FrameTable, Table, open_table
from pyro_vice.phrases import plain_name, quoted, suggestion

UNNAMED = re.compile(r"unnamed0|")
_LABEL_HEADING = re.compile(
    rf"{NAME_HEADING.pattern}|(item|image|img|stim|stimulus|object|word|concept)(id|nr|number)"
    rf"|id|word|concept|object|image|{UNNAMED.pattern}"
)


def read_labelled_table(source: Any) -> pd.DataFrame:
    """Read a table with a header and a first column of row labels. Cells are stripped text.

    A DataFrame gives what the file that it writes would give.
    """
    name, header, body = read_grid(source)
    rows = distinct_labels(name, body[:, 0], "row")
    columns = distinct_labels(name, header[1:], "column")
    index = pd.Index(rows, name=header[0] or None)
    return pd.DataFrame(body[:, 1:], index=index, columns=list(columns), dtype=object)


def read_grid(source: Any) -> tuple[str, list[str], NDArray[Any]]:
    """The source's name, its header and its other rows, as text."""
    table = _open(source)
    grid = _table_cells(table)
    if table.has_header is False and isinstance(table, FrameTable):
        grid = np.vstack([np.array(list(map(cell_text, table.frame.columns)), dtype=object), grid])
    grid = grid[:, int(_has_row_numbers(list(grid[0]), list(grid[1:, 0]))) :]
    header, body = list(grid[0]), grid[1:]
    if len(header) < 2 or not len(body):
        raise InputError(
            f"{table.name} needs a header, then rows that each hold a label and its values."
        )
    return table.name, header, body


def read_matrix(
    source: Any, items: Sequence[str] | None = None
) -> tuple[NDArray[np.float64], Labels | None, Labels | None]:
    """Read finite numbers, with their row and column labels where the source has them.

    With `items`, the rows come back in that order: by label, or else by position.
    """
    name, cells, rows, columns = read_cells(source, items)
    return to_numbers(name, cells, rows, columns), rows, columns


def read_cells(
    source: Any, items: Sequence[str] | None = None, complete: bool = True
) -> tuple[str, NDArray[Any], Labels | None, Labels | None]:
    """The source's name, then what `read_matrix` gives, with the cells as they stand.

    Unless the table must be `complete`, `items` only show which column holds the labels.
    """
    table = _open(source, items if complete else None)
    has_index = isinstance(source, pd.DataFrame) and table.width > source.shape[1]
    cells, rows, columns = _split(table, items or (), has_index)
    if not cells.size:
        raise InputError(f"{table.name} holds no numbers. It needs a row of them for each item.")
    items = items if complete else None
    if items and columns and _has_all(columns, items) and not _has_all(rows or (), items):
        cells, rows, columns = cells.T, columns, rows  # the items are named across the top
    if items is not None and rows is not None:
        positions = positions_of(items, rows, table.name)
        if absent := [item for item, at in zip(items, positions, strict=True) if at < 0]:
            raise InputError(
                f"{table.name} has no row for {len(absent):,} of the {len(items):,} items: "
                f"{quoted(absent)}.{suggestion(absent[0], rows)} Its first column must hold the "
                "items' labels as the judgments or `items` give them."
            )
        cells, rows = cells[positions], tuple(items)
    elif items is not None and len(cells) != len(items):
        if cells.shape[1] != len(items) or columns:
            raise InputError(
                f"{table.name} has {len(cells):,} rows without labels for {len(items):,} items. "
                "Give one row an item in item order (`items` sets it), or a first column of labels."
            )
        warn(f"{table.name} has a column for each item, not a row, so it is transposed.")
        cells = cells.T
    is_numbered = has_index and _counts_up(list(columns or ()))
    return table.name, cells, rows, None if is_numbered else columns


def _open(source: Any, items: Sequence[str] | None = None) -> Table:
    """A DataFrame's index becomes its first column, unless it is only what pandas put there."""
    if isinstance(source, pd.Series):
        source = source.to_frame()
    if not isinstance(source, pd.DataFrame) or not source.size:
        return open_table(source)
    index, heading = source.index, plain_name(cell_text(source.columns[0]))
    if index.name is None and pd.api.types.is_integer_dtype(index):
        first = [cell_text(cell) for cell in source.iloc[:, 0]]
        is_reordered = index.sort_values().equals(pd.RangeIndex(len(index)))
        are_ids = _has_all(first, items) if items else is_reordered and all(map(is_integer, first))
        is_labelled = are_ids or is_mostly_text(first) or (heading and _heads_labels(heading))
        has_labels = is_labelled and len(set(first)) == len(first)
        # Filtering leaves rising numbers, which are no ids if the items have names.
        is_filtered = items and not all(map(is_integer, items)) and index.is_monotonic_increasing
        if index.equals(pd.RangeIndex(len(index))) or has_labels or is_filtered:
            return open_table(source)
    frame = source.set_axis(list(map(cell_text, source.columns)), axis="columns")
    frame = frame.set_axis(index.to_flat_index()).rename_axis(index.name or "item")
    return open_table(frame.reset_index(allow_duplicates=True))


def _table_cells(table: Table) -> NDArray[Any]:
    grid = table.cells()
    if len(grid) > 3 and plain_name(grid[-1, 0]) in ("total", "totals", "sum"):
        values = np.array([[number_in(cell) or 0 for cell in row] for row in grid[1:, 1:]])
        if values.any() and np.allclose(values[:-1].sum(axis=0), values[-1], rtol=0.01):
            raise InputError(
                f"The last row of {table.name}, {grid[-1, 0]!r}, adds up the others. Remove it."
            )
    return grid


def _has_row_numbers(header: Sequence[str], first: Sequence[str]) -> bool:
    """Whether pandas or R numbered the rows, before a column that has the labels."""
    is_unnamed = len(header) > 2 and UNNAMED.fullmatch(plain_name(header[0])) and header[1]
    return bool(is_unnamed and _heads_labels(header[1]) and all(map(str.isdecimal, first)))


def _heads_labels(heading: str) -> bool:
    return bool(_LABEL_HEADING.fullmatch(plain_name(heading)))


def _has_all(labels: Sequence[str], items: Sequence[str]) -> bool:
    return bool(items) and min(positions_of(items, labels)) >= 0


def _split(
    table: Table, items: Sequence[str], has_index: bool
) -> tuple[NDArray[Any], Labels | None, Labels | None]:
    """The cells, the row labels and the column labels."""
    if isinstance(table, FrameTable) and table.has_header is not None:
        body, has_header = table.frame.to_numpy(), table.has_header  # numbers stay numbers
        top = table.top[0] if has_header else [""] * table.width
    else:
        grid = _table_cells(table)
        corner, *others = top = list(grid[0])
        is_heading = _heads_labels(corner) or (is_mostly_text([corner]) and _counts_up(others))
        has_header = (is_heading and corner not in items) or is_mostly_text(others or [corner])
        body = grid[int(has_header) :]

    def texts(at: int) -> list[str]:
        return list(body[:, at] if table.has_header is None else map(cell_text, body[:, at]))

    if has_header and _has_row_numbers(top, texts(0)):
        top, body = top[1:], body[:, 1:]
    first, named = (
        texts(0),
        [at for at, name in enumerate(top) if has_header and _heads_labels(name)],
    )
    shared = {at: sum(x >= 0 for x in positions_of(items, texts(at))) for at in (*named, 0)}
    most = max(shared.values())
    with_items = [at for at in shared if shared[at] == most > 0 and (at or most == len(items))]
    with_items = with_items if most == len(items) or most > shared[0] else []
    are_ids = all(map(str.isdecimal, first)) and len(set(first)) == len(first) > 2
    labels = None
    if has_header and with_items and len(top) > 1:
        labels = with_items[0]
    elif 0 in named or has_index or is_mostly_text(first) or (has_header and top[1:] and are_ids):
        labels = 0
    elif table.has_header is None and top[1:] and len(first) > 3 and _counts_up(first):
        raise InputError(
            f"The first column of {table.name} counts up like item ids, but no header says so. "
            "Add a header that names it 'item', or remove the column."
        )
    rows = None if labels is None else distinct_labels(table.name, texts(labels), "row")
    # A table may have both ids and names.
    keys = {at: texts(at) for at in named if rows and len(set(texts(at))) == len(body) > 2}
    aside = [at for at, key in keys.items() if is_mostly_text(key) or all(map(is_integer, key))]
    values = [at for at in range(len(top)) if at != labels and at not in aside]
    columns = (
        distinct_labels(table.name, [top[at] for at in values], "column") if has_header else None
    )
    return body[:, values] if len(values) < len(top) else body, rows, columns


def _counts_up(cells: list[str]) -> bool:
    return len(cells) > 2 and id_base_of(cells) is not None


def is_mostly_text(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return 2 * sum(map(is_word, filled)) > len(filled)


def is_word(text: str) -> bool:
    """Neither a number, nor yes or no."""
    return number_in(text.replace(",", ".")) is None


def to_numbers(
    name: str, cells: NDArray[Any], rows: Labels | None, columns: Labels | None
) -> NDArray[np.float64]:
    if cells.dtype.kind in "biuf" or pd.api.types.infer_dtype(cells.ravel()) == "floating":
        values = np.array(cells, dtype=np.float64, order="C")
    else:
        codes, distinct = pd.factorize(cells.ravel(), use_na_sentinel=False)
        texts = [cell_text(cell) for cell in distinct]
        decimal = decimal_mark(texts) if re.search(r"[,\s]", "".join(texts)) else None
        numbers = np.array([number_in(text, decimal) for text in texts], dtype=np.float64)
        values = numbers[codes].reshape(cells.shape)
    if len(wrong := np.argwhere(~np.isfinite(values))):
        row, column = wrong[0]
        text = cell_text(cells[row, column])
        raise InputError(
            f"{name}, row {repr(rows[row]) if rows else row + 1}, column "
            f"{repr(columns[column]) if columns else column + 1} "
            f"{f'holds {text!r}' if text else 'has no value'}. Each cell needs a finite number "
            f"such as 1234.5, or yes or no; {len(wrong):,} of {values.size:,} have none."
        )
    return values
