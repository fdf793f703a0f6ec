"""Any one source as a `Table` of text cells, from which chosen columns are loaded."""

import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyro_vice.errors import InputError
from pyro_vice.io import files
from pyro_vice.io.cells import Column, cell_text, stack
from pyro_vice.io.sources import containers
from pyro_vice.io.sources.dialect import WHITESPACE, find_dialect, find_start
from pyro_vice.io.spreadsheet import unescape_formula
from pyro_vice.limits import MAX_ROWS

_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 40_000
_SAMPLE_CHARACTERS = 200_000
_CHUNK_CELLS = 1_200_000

Loaded = tuple[dict[int, Column], NDArray[np.bool_]]


class Table(ABC):
    """A grid of text. Its header, if it has one, is its first row."""

    name: str
    top: list[list[str]]  # the first rows that are not blank, each `width` long
    width: int
    has_header: bool | None = None  # None where the source does not say
    first_number = 1  # of the first row, as an editor or a spreadsheet counts
    separator: str | None = None
    remarks: tuple[str, ...] = ()
    _loaded: Loaded | None = None

    def columns(self, positions: Sequence[int]) -> Loaded:
        """At least these columns by position, and which rows are blank."""
        if self._loaded is None or not set(positions) <= set(self._loaded[0]):
            self._loaded = None
            self._loaded = self._load(sorted(set(positions)))
        return self._loaded

    @abstractmethod
    def cells(self) -> NDArray[np.object_]:
        """Every row that is not blank."""

    @abstractmethod
    def _load(self, positions: Sequence[int]) -> Loaded: ...


class FrameTable(Table):
    """A DataFrame, an array or a worksheet."""

    def __init__(self, name: str, frame: pd.DataFrame, is_sheet: bool = False) -> None:
        if not frame.size:
            raise InputError(f"{name} is empty.")
        if len(frame) > MAX_ROWS:
            raise InputError(f"{name} has {len(frame):,} rows; the limit is {MAX_ROWS:,}.")
        self.name, self.frame, self.width = name, frame, frame.shape[1]
        self._header = []
        if not is_sheet:
            self.has_header = any(isinstance(column, str) for column in frame.columns)
        if self.has_header:
            self._header, self.first_number = [list(map(cell_text, frame.columns))], 0
        size = min(_SAMPLE_ROWS, max(10, _SAMPLE_CELLS // self.width))
        rows = {i: row for i, row in enumerate(_texts(frame[:size]).tolist()) if any(row)}
        start = find_start(list(rows.values())) if is_sheet else 0
        if is_sheet:
            self.frame = frame.iloc[list(rows)[start] :]
            self.first_number = int(self.frame.index[0]) + 1
        self.top = [*self._header, *list(rows.values())[start:]] or [[""] * self.width]

    def cells(self) -> NDArray[np.object_]:
        grid = np.array([*self._header, *_texts(self.frame)], dtype=object)
        return grid[(grid != "").any(axis=1)]

    def _load(self, positions: Sequence[int]) -> Loaded:
        columns = {}
        for position in positions:
            values = self.frame.iloc[:, position]
            if values.dtype == object:  # lists do not hash, and True would merge with 1
                values = values.map(_text)
            codes, distinct = pd.factorize(values, use_na_sentinel=False)
            above = [Column.constant(row[position], 1) for row in self._header]
            columns[position] = stack([*above, Column(codes, list(map(_text, distinct)))], True)
        blank = np.zeros(len(self._header) + len(self.frame), dtype=bool)
        if self.has_header is None:
            blank = (self.frame == "").all(axis=1).to_numpy()
        return columns, blank


class TextTable(Table):
    """Delimited text, of which only the first lines are parsed at once."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.name, self._path, self._encoding = str(path), path, encoding
        with files.open_text(path, encoding) as stream:
            lines = stream.readlines(_SAMPLE_CHARACTERS)[:_SAMPLE_ROWS]
            lines += islice(stream, max(0, 10 - len(lines)))
        self._dialect = find_dialect(self.name, lines)
        self.separator = self._dialect.separator
        self.first_number = self._dialect.lines_above + 1
        self._is_tidy = _is_tidy(lines[self.first_number :], self.separator)
        self.remarks = ("Windows-1252 text",) if encoding == "cp1252" else ()
        rows = [[unescape_formula(cell) for cell in row] for row in self._dialect.rows]
        self.width = max(max(i for i, cell in enumerate(row) if cell) for row in rows) + 1
        if _has_unannounced_row_names(rows, self.width):
            rows[0] = ["", *rows[0]]
        self._most_cells = min(self.width, len(rows[0]))
        self.top = [(row + [""] * self.width)[: self.width] for row in rows]
        if self._most_cells < self.width:
            self.columns([0])  # names the long row, before its extra cell passes for a column

    def cells(self) -> NDArray[np.object_]:
        chunks = self._chunks(object, is_tidy=False)
        grid = np.concatenate([chunk.to_numpy() for chunk in chunks])
        codes, texts = pd.factorize(grid.ravel())
        grid = Column(codes, list(map(_text, texts))).cells().reshape(grid.shape)[:, : self.width]
        grid[0] = self.top[0]
        return grid[(grid != "").any(axis=1) & (grid[:, 0] != "```")]  # Markdown's end of a block

    def _load(self, positions: Sequence[int]) -> Loaded:
        if self._is_tidy:
            # Later rows may be unlike the first ones. The general way then reads or explains them.
            with suppress(InputError):
                columns, blank = self._parse(positions, is_tidy=True)
                texts = (text for column in columns.values() for text in column.texts)
                if not any("\t" in text or text.startswith('"') for text in texts):
                    return columns, blank
        return self._parse(positions, is_tidy=False)

    def _parse(self, positions: Sequence[int], is_tidy: bool) -> Loaded:
        # One byte of each other column is kept, since with `usecols` pandas would let pass a
        # row whose cells a stray separator has shifted.
        types = dict.fromkeys(range(self._dialect.fields), "S1") | dict.fromkeys(
            positions, "category"
        )
        parts: dict[int, list[Column]] = {position: [] for position in positions}
        blanks, clean = [], cache(_text)  # every chunk holds much the same texts
        for chunk in self._chunks(types, is_tidy):
            blank = np.ones(len(chunk), dtype=bool)
            for position, column_parts in parts.items():
                cells = chunk[position].array
                column_parts.append(
                    Column(cells.codes, list(map(clean, cells.categories.tolist())))
                )
                if blank.any():
                    blank &= column_parts[-1].where(lambda text: not text)
            for position in types.keys() - parts.keys():
                if blank.any():
                    blank &= np.isin(np.asarray(chunk[position], dtype="S1"), [b"", b" ", b"\t"])
            blanks.append(blank)
        for position, (first, *rest) in parts.items():  # R's header lacks a cell
            above = Column.constant(self.top[0][position], 1)
            parts[position] = [above, first.take(slice(1, None)), *rest]
        return {at: stack(parts.pop(at), True) for at in positions}, np.concatenate(blanks)

    def _chunks(self, types: Any, is_tidy: bool) -> Iterator[pd.DataFrame]:
        fields = self._dialect.fields
        with files.open_text(self._path, self._encoding) as stream, warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            for _ in range(self._dialect.lines_above):
                stream.readline()
            try:
                for chunk in pd.read_csv(
                    stream,
                    sep=" " if is_tidy and self.separator == WHITESPACE else self.separator,
                    header=None,
                    names=range(fields),
                    index_col=False,
                    dtype=types,
                    na_filter=False,
                    skipinitialspace=not is_tidy,
                    skip_blank_lines=False,  # keeps row numbers true
                    low_memory=False,
                    chunksize=max(1000, _CHUNK_CELLS // fields),
                ):
                    self._refuse_shifted_rows(chunk)
                    yield chunk
            except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
                raise self._explain(str(error)) from error

    def _refuse_shifted_rows(self, chunk: pd.DataFrame) -> None:
        for position in range(self._most_cells, chunk.shape[1]):
            cells = np.asarray(chunk[position]).astype(object)
            filled = (cells != "") & (cells != b"")
            if filled.any():
                raise self._too_many_cells(chunk.index[filled.argmax()] + self.first_number)

    def _too_many_cells(self, row: int) -> InputError:
        kind = "space" if self.separator == WHITESPACE else repr(self.separator)
        return InputError(
            f"{self.name}, row {row} has more cells than row {self.first_number}, where the table "
            f"starts. Put quotes around a cell that holds a {kind}, or mend the row. If rows are "
            "meant to differ in length, add a header that names every column."
        )

    def _explain(self, problem: str) -> InputError:
        if found := re.search(r"fields in line (\d+)", problem):
            return self._too_many_cells(int(found[1]) + self.first_number - 1)
        if found := re.search(r"inside string starting at row (\d+)", problem):
            row = int(found[1]) + self.first_number
            return InputError(f"{self.name}, row {row} opens a quote and never closes it. Mend it.")
        return InputError(f"{self.name} is not a regular table: {problem.strip()}")


def open_table(source: Any, sheet: str | None = None, encoding: str | None = None) -> Table:
    """Open a file, DataFrame or array. `sheet` names a worksheet, or one of several arrays."""
    if isinstance(source, pd.DataFrame):
        return FrameTable("the DataFrame", source)
    if not files.is_path(source):
        return FrameTable("the array", containers.array_frame("the array", source))
    path = Path(source)
    file_format = files.file_format(path)
    if file_format != "text":
        return FrameTable(
            str(path), containers.load(path, file_format, sheet), file_format == "xlsx"
        )
    encoding = files.find_encoding(path, encoding)
    records = containers.json_frame(path, encoding)
    return TextTable(path, encoding) if records is None else FrameTable(str(path), records)


def _text(value: Any) -> str:
    return unescape_formula(cell_text(value))


def _texts(frame: pd.DataFrame) -> NDArray[np.object_]:
    return np.frompyfunc(_text, 1, 1)(frame.astype(object).to_numpy())


def _is_tidy(lines: list[str], separator: str) -> bool:
    """Whether no cell is padded with spaces, which lets pandas take its fastest way."""
    if separator == WHITESPACE:
        return all(line.split() == line.rstrip("\r\n").split(" ") for line in lines)
    return not any(line.startswith(" ") or f"{separator} " in line for line in lines)


def _has_unannounced_row_names(rows: list[list[str]], width: int) -> bool:
    """R's write.table leaves the column of row names out of the header."""
    header, *body = rows
    if not body or any(len(row) != len(header) + 1 or len(row) != width for row in body):
        return False
    names = [row[0] for row in body]
    if all(name.isdecimal() and len(name) < 19 for name in names):
        return all(int(one) < int(following) for one, following in pairwise(names))
    return len(set(names)) == len(names)
