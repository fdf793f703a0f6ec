"""The formats that are not delimited text, each loaded as a DataFrame by its own library."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyro_vice.errors import InputError
from pyro_vice.io import files
from pyro_vice.io.cells import cell_text
from pyro_vice.limits import MAX_ROWS
from pyro_vice.phrases import quoted


def load(path: Path, file_format: str, sheet: str | None) -> pd.DataFrame:
    """The named worksheet or array, or the only one that is filled."""
    try:
        parts = _LOADERS[file_format](path)
    except Exception as error:  # each library passes on whatever its layers raise
        cause = "" if file_format in ("xlsx", "mat") else " or holds pickled objects, never loaded"
        raise InputError(f"{path} is damaged{cause} ({error}). {files.SAVE_AS}") from error
    parts = {name: part for name, part in parts.items() if part.size}
    if not parts:
        raise InputError(f"{path} is empty, or holds no table. {files.SAVE_AS}")
    tables = [name for name, part in parts.items() if part.ndim == 2 and min(part.shape) > 1]
    if file_format == "xlsx" or not tables:
        tables = list(parts)
    if len(tables) == 1 and (sheet is None or file_format == "npy"):
        [sheet] = tables
    if sheet not in parts:
        kind = "sheets" if file_format == "xlsx" else "arrays"
        raise InputError(
            f"{path} has the {kind} {quoted(parts, 20)}. "
            "Save the one to read as a file of its own or, for judgments, name it with --sheet."
        )
    part = parts[sheet]
    if file_format == "xlsx":
        return part
    return array_frame(
        str(path), part[:, None] if part.ndim == 1 and not part.dtype.names else part
    )


def array_frame(name: str, source: Any) -> pd.DataFrame:
    if isinstance(source, list | tuple) and source and all(isinstance(r, dict) for r in source):
        return pd.json_normalize(list(source))
    if isinstance(source, list | tuple) and all(isinstance(r, list | tuple) for r in source):
        return pd.DataFrame(list(source), dtype=object)  # rows may differ in length
    try:
        array = np.asarray(source, dtype=object if isinstance(source, list | tuple) else None)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot read a {type(source).__name__} as a table: {error}") from error
    if array.ndim != (1 if array.dtype.names else 2):
        raise InputError(f"{name} has shape {array.shape}, but a table needs rows and columns.")
    if len(array) > MAX_ROWS:
        raise InputError(f"{name} has {len(array):,} rows; the limit is {MAX_ROWS:,}.")
    native = np.float32 if array.dtype == np.float16 else array.dtype.newbyteorder("=")
    return pd.DataFrame(array.astype(native, copy=False), copy=False)


def json_frame(path: Path, encoding: str) -> pd.DataFrame | None:
    """The table in a JSON file: a list of trials, one trial a line, or a list for each column."""
    with files.open_text(path, encoding) as stream:
        start = stream.read(1000)
        if not start.lstrip().startswith(("[", "{")):
            return None
        text = start + stream.read(files.MAX_WORKBOOK_BYTES)
    try:
        content = json.loads(text)
    except (ValueError, RecursionError):
        try:
            lines = [json.loads(line) for line in text.splitlines() if line.strip()]
        except (ValueError, RecursionError):
            return None
        # JATOS writes each participant's list of trials on a line.
        if all(isinstance(one, list) and {*map(type, one)} == {dict} for one in lines):
            lines = [{"result_id": n, **row} for n, rows in enumerate(lines, 1) for row in rows]
        content = lines
    if isinstance(content, dict):
        lists = {key: value for key, value in content.items() if isinstance(value, list)}
        others = {key: cell_text(content[key]) for key in content if key not in lists}
        if len(lists) == 1 and (frame := _rows_frame(path, *lists.values())) is not None:
            is_named = isinstance(frame.columns[0], str)
            return frame.assign(**{k: v for k, v in others.items() if is_named and k not in frame})
        is_table = len({len(value) for value in lists.values()}) == 1
        return pd.DataFrame(lists, dtype=object).assign(**others) if is_table else None
    return _rows_frame(path, content)


def _rows_frame(path: Path, rows: list[Any]) -> pd.DataFrame | None:
    is_table = {type(row) for row in rows} in ({dict}, {list}) and any(rows)
    return array_frame(str(path), rows) if is_table else None


def _load_matlab(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat  # slow to import

    def texts(cell: Any) -> Any:
        return cell.item() if np.size(cell) == 1 else cell_text(np.ravel(cell)) * bool(cell.size)

    with path.open("rb") as stream:
        variables = loadmat(stream)
    return {
        name: np.frompyfunc(texts, 1, 1)(array) if array.dtype == object else array
        for name, array in variables.items()
        if isinstance(array, np.ndarray) and not array.dtype.names and not name.startswith("__")
    }


def _load_workbook(path: Path) -> dict[str, Any]:
    with path.open("rb") as stream:
        sheets = pd.read_excel(
            stream, None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    filled = {name: (cells := sheet.map(cell_text), cells != "") for name, sheet in sheets.items()}
    return {name: cells[has.any(axis=1).cummax()] for name, (cells, has) in filled.items()}


_LOADERS = {
    "npy": lambda path: {"": np.load(path, mmap_mode="r", allow_pickle=False)},
    "npz": lambda path: dict(np.load(path, allow_pickle=False)),
    "mat": _load_matlab,
    "xlsx": _load_workbook,
}
