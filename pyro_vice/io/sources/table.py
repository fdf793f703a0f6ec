"""Any one source as a `Table` of text cells, from which chosen columns are loaded."""

import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from functools import cache
from itertools import islice, pairwise, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyro_vice.errors import InputError
from pyro_vice.io.cells import Column, Mask, cell_text, column_of, constant, mapped, stack, where
from pyro_vice.io.files import SAVE_AS, TextFile, is_path
from pyro_vice.io.sources import containers
from pyro_vice.io.sources.dialect import WHITESPACE, find_dialect, find_start
from pyro_vice.io.spreadsheet import unescape_formula
from pyro_vice.limits import MAX_ROWS

_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 40_000
_SAMPLE_CHARACTERS = 200_000
_CHUNK_CELLS = 1_200_000
# Before 3.1, pandas cuts a chunk's first row to length in silence. A spare column shows the rest.
_SPARE = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
_NOT_READ = {
    ".rds .rda .rdata": "an R data file",
    ".sav .zsav .dta .sas7bdat": "an SPSS, Stata or SAS file",
    ".parquet .feather .h5 .hdf5": "a Parquet, Feather or HDF5 file",
    ".pkl .pickle .pt .pth .psydat": "a pickle or a PyTorch file, which could run code",
}

Loaded = tuple[dict[int, Column], Mask]


class Table(ABC):
    """A grid of text. Its header, if it has one, is its first row."""

    name: str
    top: list[list[str]]  # the first rows that are not blank, each `width` long
    width: int
    has_header: bool | None = None  # None where the source does not say
    first_number = 1  # of the first row, as an editor or a spreadsheet counts
    numbers: NDArray[Any] | None = None  # of every row, where they do not count up from that
    separator: str | None = None
    remarks: tuple[str, ...] = ()
    _loaded: Loaded | None = None

    def columns(self, positions: Collection[int]) -> Loaded:
        """Return at least these columns by position, and which rows are blank."""
        if self._loaded is None or not set(positions) <= set(self._loaded[0]):
            self._loaded = self._load(set(positions))
        return self._loaded

    @abstractmethod
    def cells(self) -> NDArray[np.object_]:
        """Return every row that is not blank."""

    @abstractmethod
    def _load(self, positions: set[int]) -> Loaded: ...


class FrameTable(Table):
    """A DataFrame, an array or a worksheet."""

    def __init__(self, name: str, frame: pd.DataFrame, is_sheet: bool = False) -> None:
        if not frame.size:
            raise InputError(f"{name} is empty.")
        if len(frame) > MAX_ROWS:
            raise InputError(f"{name} has {len(frame):,} rows; the limit is {MAX_ROWS:,}.")
        self.name, self.frame, self.width = name, frame, frame.shape[1]
        size = min(_SAMPLE_ROWS, max(10, _SAMPLE_CELLS // self.width))
        rows = {i: row for i, row in enumerate(_texts(frame[:size]).tolist()) if any(row)}
        start = find_start(list(rows.values())) if is_sheet else 0
        if is_sheet:
            self.frame = frame.iloc[list(rows)[start] :]
            self.first_number = int(self.frame.index[0]) + 1
        else:
            self.has_header = any(isinstance(column, str) for column in frame.columns)
            self.first_number = int(not self.has_header)
        self._header = [list(map(cell_text, frame.columns))] if self.has_header else []
        self.top = [*self._header, *list(rows.values())[start:]] or [[""] * self.width]

    def cells(self) -> NDArray[np.object_]:
        grid = np.array([*self._header, *_texts(self.frame)], dtype=object)
        return grid[(grid != "").any(axis=1)]

    def _load(self, positions: set[int]) -> Loaded:
        columns = {}
        for at in positions:
            values = self.frame.iloc[:, at]
            if values.dtype == object:  # lists do not hash, and True would merge with 1
                values = values.map(_text)
            codes, distinct = pd.factorize(values, use_na_sentinel=False)
            column = column_of(codes, map(_text, distinct))
            columns[at] = stack([constant(self.top[0][at], 1), column]) if self._header else column
        if self.has_header is None:
            return columns, (self.frame == "").all(axis=1).to_numpy()
        return columns, np.zeros(len(self._header) + len(self.frame), dtype=bool)


class TextTable(Table):
    """Delimited text, of which only the first lines are parsed at once."""

    def __init__(self, file: TextFile) -> None:
        self.name, self._file = str(file.path), file
        with file.open() as stream:
            lines = stream.readlines(_SAMPLE_CHARACTERS)[:_SAMPLE_ROWS]
            lines += islice(stream, max(0, 10 - len(lines)))
        self.separator, lines_above, rows = find_dialect(self.name, lines)
        self.first_number, self._fields = lines_above + 1, max(map(len, rows)) + _SPARE
        self.remarks = ("Windows-1252 text",) if file.encoding == "cp1252" else ()
        self.width = max(at for at, cells in enumerate(zip_longest(*rows), 1) if any(cells))
        if _has_unannounced_row_names(rows, self.width):
            rows[0] = ["", *rows[0]]
        self._most_cells = min(self.width, len(rows[0]))
        self.top = [[*map(unescape_formula, row), *[""] * self.width][: self.width] for row in rows]
        if self._most_cells < self.width:
            self.columns([0])  # names the long row, before its extra cell passes for a column

    def cells(self) -> NDArray[np.object_]:
        grid = np.concatenate(
            [chunk.to_numpy() for chunk in self._chunks(object, range(self.width))]
        )
        grid = np.frompyfunc(cache(_text), 1, 1)(grid[:, : self.width])
        grid[0] = self.top[0]
        return grid[(grid != "").any(axis=1) & (grid[:, 0] != "```")]  # Markdown's end of a block

    def _load(self, positions: set[int]) -> Loaded:
        parts, blanks, clean = [], [], cache(_text)  # every chunk holds much the same texts
        for chunk in self._chunks("category", positions):
            parts.append({at: mapped(chunk[at].array, clean) for at in positions})
            blanks.append(blank := np.ones(len(chunk), dtype=bool))
            for at in (*positions, *set(range(self.width)) - positions):
                if blank.any():
                    blank &= ~where(parts[-1][at]) if at in positions else _is_empty(chunk[at])
        if len(parts) > 1:
            parts = [{at: stack(one.pop(at) for one in parts) for at in positions}]
        return parts[0], np.concatenate(blanks)

    def _chunks(self, kind: Any, positions: Collection[int]) -> Iterator[pd.DataFrame]:
        # One byte of each other column is kept, since with `usecols` pandas would let pass a
        # row whose cells a stray separator has shifted.
        types = {at: kind if at in positions else "S1" for at in range(self._fields)}
        is_plain = self.separator == WHITESPACE and not (
            self._file.is_padded or self._file.has_tabs
        )
        with self._file.open() as stream, warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            for _ in range(self.first_number - 1):
                stream.readline()
            try:
                for chunk in pd.read_csv(
                    stream,
                    sep=" " if is_plain else self.separator,
                    header=None,
                    names=range(self._fields),
                    index_col=False,
                    dtype=types,
                    na_filter=False,
                    thousands="'",  # with one, pandas leaves categories such as 007 as text
                    skipinitialspace=self._file.is_padded,
                    skip_blank_lines=False,  # keeps row numbers true
                    low_memory=False,
                    chunksize=max(1000, _CHUNK_CELLS // self._fields),
                ):
                    for at in range(self._most_cells, self._fields):
                        if (is_shifted := ~_is_empty(chunk[at])).any():
                            raise self._too_many_cells(chunk.index[is_shifted.argmax()])
                    yield chunk
            except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
                raise self._explain(str(error)) from error

    def _too_many_cells(self, row: int) -> InputError:
        kind = "space" if self.separator == WHITESPACE else repr(self.separator)
        return InputError(
            f"{self.name}, row {row + self.first_number} has more cells than row "
            f"{self.first_number}, where the table starts. Put quotes around a cell that holds a "
            f"{kind}, or mend the row. If rows are meant to differ in length, add a header that "
            "names every column."
        )

    def _explain(self, problem: str) -> InputError:
        if found := re.search(r"fields in line (\d+)", problem):
            return self._too_many_cells(int(found[1]) - 1)
        if found := re.search(r"inside string starting at row (\d+)", problem):
            row = int(found[1]) + self.first_number
            return InputError(f"{self.name}, row {row} opens a quote and never closes it. Mend it.")
        return InputError(f"{self.name} is not a regular table: {problem.strip()}")


def open_table(source: Any, sheet: str | None = None, encoding: str | None = None) -> Table:
    """Open a file, DataFrame or array. `sheet` names a worksheet, or one of several arrays."""
    if isinstance(source, pd.DataFrame):
        return FrameTable("the DataFrame", source)
    if not is_path(source):
        return FrameTable("the array", containers.as_frame("the array", source))
    if file := text_file(path := Path(source), encoding):
        records = containers.json_frame(file)
        return TextTable(file) if records is None else FrameTable(str(path), records)
    if isinstance(part := containers.load(path, sheet), pd.DataFrame):
        return FrameTable(str(path), part, is_sheet=True)
    return FrameTable(str(path), containers.as_frame(str(path), part))


def text_file(path: Path, encoding: str | None = None) -> TextFile | None:
    """Return None if the file's ending names a workbook or an array."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the name and the folder.")
    if not path.is_file():
        raise InputError(f"{path} is a {'folder' if path.is_dir() else 'pipe'}. Name one file.")
    for endings, kind in _NOT_READ.items():
        if path.suffix.lower() in endings.split():
            raise InputError(f"{path} is {kind}. That format is not read. {SAVE_AS}")
    return None if path.suffix.lower() in containers.LOADERS else TextFile(path, encoding)


def _text(value: Any) -> str:
    return unescape_formula(cell_text(value))


def _texts(frame: pd.DataFrame) -> NDArray[np.object_]:
    return np.frompyfunc(_text, 1, 1)(frame.astype(object).to_numpy())


def _is_empty(cells: pd.Series) -> Mask:
    return np.asarray(cells, dtype="S1").view(np.uint8) <= ord(" ")


def _has_unannounced_row_names(rows: list[list[str]], width: int) -> bool:
    """R's write.table leaves the column of row names out of the header."""
    header, *body = rows
    if not body or any(len(row) != len(header) + 1 or len(row) != width for row in body):
        return False
    names = [row[0] for row in body]
    if all(name.isdecimal() and len(name) < 19 for name in names):
        return all(int(one) < int(following) for one, following in pairwise(names))
    return len(set(names)) == len(names)
