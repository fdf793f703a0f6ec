"""Any one source as a grid of text cells, from which chosen columns are loaded."""

import io
import json
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import lru_cache, partial
from itertools import islice, pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyro_vice.errors import InputError
from pyro_vice.io import files
from pyro_vice.io.dialect import WHITESPACE, find_dialect
from pyro_vice.io.spreadsheet import unescape_formula
from pyro_vice.limits import MAX_ROWS

_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 200_000
_CHUNK_CELLS = 750_000


class Column(NamedTuple):
    """Each distinct text is held once, so that work on text does not grow with the rows."""

    codes: NDArray[np.int32]  # for each row, a position in `texts`
    texts: list[str]

    def where(self, test: Callable[[str], object]) -> NDArray[np.bool_]:
        """The rows whose text passes `test`."""
        passes = np.array([bool(test(text)) for text in self.texts], dtype=bool)
        return passes[self.codes] if passes.any() else np.zeros(len(self.codes), dtype=bool)

    def cells(self) -> NDArray[np.object_]:
        return np.array(self.texts, dtype=object)[self.codes]


def join_columns(parts: Sequence[Column]) -> Column:
    """One column below the other, with equal texts merged."""
    positions: dict[str, int] = {}
    codes = np.empty(sum(len(part.codes) for part in parts), dtype=np.int32)
    start = 0
    for part in parts:
        recode = [positions.setdefault(text, len(positions)) for text in part.texts]
        stop = start + len(part.codes)
        np.array(recode, dtype=np.int32).take(part.codes, out=codes[start:stop], mode="clip")
        start = stop
    return Column(codes, list(positions))


def cell_text(value: Any) -> str:
    """A value from a DataFrame, array or workbook, as a CSV file would hold it."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str):
        return str(value).strip()
    if isinstance(value, list | tuple | np.ndarray):
        return json.dumps([cell_text(element) for element in value])
    if pd.isna(value):
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


class _LongCellError(Exception):
    """A cell may have been cut short."""


class FrameSheet:
    """A DataFrame or an array. Its header, if any, is not one of its rows."""

    separator = None
    first_number = 1
    remarks: tuple[str, ...] = ()

    def __init__(self, name: str, frame: pd.DataFrame) -> None:
        if not frame.size:
            raise InputError(f"{name} is empty.")
        if len(frame) > MAX_ROWS:
            raise InputError(f"{name} has {len(frame):,} rows; the limit is {MAX_ROWS:,}.")
        self.name = name
        self.frame = frame
        self.width = frame.shape[1]
        is_named = any(isinstance(column, str) for column in frame.columns)
        self.header = [cell_text(column) for column in frame.columns] if is_named else None

    def columns(self, positions: Sequence[int]) -> tuple[list[Column], NDArray[np.bool_]]:
        """The given columns, and which rows are blank."""
        columns = []
        for position in positions:
            values = self.frame.iloc[:, position]
            if values.dtype == object:  # lists do not hash, and True would merge with 1
                values = values.map(cell_text)
            codes, distinct = pd.factorize(values, use_na_sentinel=False)
            columns.append(Column(codes.astype(np.int32), [cell_text(one) for one in distinct]))
        return columns, np.zeros(len(self.frame), dtype=bool)


class TextSheet:
    """Delimited text. Its first row may be a header; the caller decides."""

    def __init__(
        self,
        name: str,
        open_text: Callable[[], AbstractContextManager[IO[str]]],
        separator: str | None = None,
        remarks: tuple[str, ...] = (),
    ) -> None:
        self.name = name
        self._open_text = open_text
        with open_text() as stream:
            lines = stream.readlines(_SAMPLE_CHARACTERS)[:_SAMPLE_ROWS]
            lines += islice(stream, max(0, 10 - len(lines)))
        self._dialect = find_dialect(name, lines, separator)
        self.separator = self._dialect.separator
        self.first_number = self._dialect.lines_above + 1
        self.remarks = remarks
        self._is_tidy = _is_tidy(lines[self.first_number :], self.separator)
        rows = [[unescape_formula(cell) for cell in row] for row in self._dialect.rows]
        self.width = max(max(i for i, cell in enumerate(row) if cell) for row in rows) + 1
        if _has_unannounced_row_names(rows, self.width):
            rows[0] = ["", *rows[0]]
        self._first_row_fields = len(rows[0])
        self.top = [(row + [""] * self.width)[: self.width] for row in rows]
        if self._first_row_fields < self.width:
            self.columns([0])  # names the long row, before its extra cell passes for a column

    def columns(self, positions: Sequence[int]) -> tuple[list[Column], NDArray[np.bool_]]:
        """The given columns, and which rows are blank."""
        short = [i for i in positions if all(len(row[i].encode()) < 8 for row in self.top[1:])]
        if short or self._is_tidy:
            # Later rows may be unlike the first ones. The general way then reads or explains them.
            with suppress(InputError, _LongCellError):
                columns, blank = self._load(positions, short, self._is_tidy)
                texts = (text for column in columns for text in column.texts)
                if not any("\t" in text or text.startswith('"') for text in texts):
                    return columns, blank
        return self._load(positions, [], is_tidy=False)

    def _load(
        self, positions: Sequence[int], short: Sequence[int], is_tidy: bool
    ) -> tuple[list[Column], NDArray[np.bool_]]:
        # One byte of each other column is kept, since with `usecols` pandas would let pass a
        # row whose cells a stray separator has shifted.
        types: dict[int, Any] = dict.fromkeys(range(self._dialect.fields), "S1")
        types |= {position: "S8" if position in short else object for position in positions}
        parts: dict[int, list[Column]] = {position: [] for position in positions}
        blanks = []
        for chunk in self._chunks(types, is_tidy):
            blank = np.ones(len(chunk), dtype=bool)
            for position, column_parts in parts.items():
                cells = np.asarray(chunk[position], dtype=types[position])
                first_cell = None if column_parts else self.top[0][position]
                column_parts.append(_factorize(cells, first_cell))
                if blank.any():
                    blank &= column_parts[-1].where(lambda text: not text)
            for position in types.keys() - parts.keys():
                if blank.any():
                    blank &= np.isin(np.asarray(chunk[position], dtype="S1"), [b"", b" ", b"\t"])
            blanks.append(blank)
        return [join_columns(parts[position]) for position in positions], np.concatenate(blanks)

    def cells(self) -> NDArray[np.object_]:
        """Every row that is not blank."""
        grid = np.concatenate([chunk.to_numpy() for chunk in self._chunks(object, is_tidy=False)])
        codes, texts = pd.factorize(grid.ravel())
        grid = Column(codes, list(map(_clean, texts))).cells().reshape(grid.shape)[:, : self.width]
        grid[0] = self.top[0]
        return grid[(grid != "").any(axis=1)]

    def _chunks(self, types: Any, is_tidy: bool) -> Iterator[pd.DataFrame]:
        fields = self._dialect.fields
        with self._open_text() as stream, warnings.catch_warnings():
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
        for position in range(min(self.width, self._first_row_fields), chunk.shape[1]):
            cells = np.asarray(chunk[position]).astype(object)
            filled = (cells != "") & (cells != b"")
            if filled.any():
                raise self._too_many_cells(chunk.index[filled.argmax()] + self.first_number)

    def _too_many_cells(self, row: int) -> InputError:
        kind = "space" if self.separator == WHITESPACE else repr(self.separator)
        return InputError(
            f"{self.name}, row {row} has more cells than row {self.first_number}, where the table "
            f"starts. Put quotes around a cell that holds a {kind}, or mend the row."
        )

    def _explain(self, problem: str) -> InputError:
        if found := re.search(r"fields in line (\d+)", problem):
            return self._too_many_cells(int(found[1]) + self.first_number - 1)
        if found := re.search(r"inside string starting at row (\d+)", problem):
            row = int(found[1]) + self.first_number
            return InputError(f"{self.name}, row {row} opens a quote and never closes it. Mend it.")
        return InputError(f"{self.name} is not a regular table: {problem.strip()}")


Sheet = FrameSheet | TextSheet


def open_sheet(source: Any, sheet: str | None = None, encoding: str | None = None) -> Sheet:
    """Open a file, DataFrame or array. Of a text file, only the first lines are parsed here."""
    if isinstance(source, pd.DataFrame):
        return FrameSheet("the DataFrame", source)
    if not files.is_path(source):
        return _array_sheet("the array", source)
    path = Path(source)
    file_format = files.file_format(path)
    if file_format == "npy":
        return _array_sheet(str(path), files.load_array(path))
    if file_format == "xlsx":
        cells = files.load_worksheet(path, sheet).map(cell_text)
        text = cells.to_csv(index=False, header=False)
        return TextSheet(str(path), partial(io.StringIO, text, newline=""), separator=",")
    found = files.find_encoding(path, encoding)
    remarks = ("Windows-1252 text",) if found == "cp1252" else ()
    return TextSheet(str(path), partial(files.open_text, path, found), remarks=remarks)


def _array_sheet(name: str, source: Any) -> FrameSheet:
    try:
        array = np.asarray(source, dtype=object if isinstance(source, list | tuple) else None)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot read a {type(source).__name__} as a table: {error}") from error
    if array.ndim != (1 if array.dtype.names else 2):
        raise InputError(
            f"{name} has shape {array.shape}, but a table needs rows and columns, with the same "
            "number of cells in each row."
        )
    if len(array) > MAX_ROWS:
        raise InputError(f"{name} has {len(array):,} rows; the limit is {MAX_ROWS:,}.")
    native = np.float32 if array.dtype == np.float16 else array.dtype.newbyteorder("=")
    return FrameSheet(name, pd.DataFrame(array.astype(native, copy=False), copy=False))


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


def _factorize(cells: NDArray[Any], first_cell: str | None) -> Column:
    """`first_cell` replaces the first row's text, which as a header may be long."""
    rest = cells if first_cell is None else cells[1:]
    if cells.dtype == object:
        codes, distinct = pd.factorize(rest)
        texts = [_clean(text) for text in distinct]
    else:
        # Eight bytes hash as one integer, several times faster than a string, and 007 stays 007.
        codes, distinct = pd.factorize(np.ascontiguousarray(rest).view(np.uint64), size_hint=8192)
        texts = list(map(_clean_word, distinct.view("S8").tolist()))
    if first_cell is None:
        return Column(codes.astype(np.int32), texts)
    return Column(np.insert(codes.astype(np.int32), 0, len(texts)), [*texts, first_cell])


@lru_cache(maxsize=2**14)  # every chunk holds much the same words
def _clean_word(word: bytes) -> str:
    if len(word) == 8:
        raise _LongCellError
    return _clean(word.decode())


def _clean(text: str) -> str:
    return unescape_formula(text.strip())
