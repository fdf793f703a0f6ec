"""The formats that are not delimited text, each loaded as a DataFrame by its own library."""

import json
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyro_vice.errors import InputError
from pyro_vice.io.cells import cell_text
from pyro_vice.io.files import SAVE_AS, TextFile
from pyro_vice.io.sources.dialect import RECIPES
from pyro_vice.phrases import quoted

MAX_PARSED_BYTES = 2**30  # a workbook or a JSON file is parsed in memory


def load(path: Path, sheet: str | None) -> Any:
    """Load the named worksheet as a DataFrame, or the named array, or the only one filled."""
    try:
        parts = LOADERS[path.suffix.lower()](path)
    except Exception as error:  # each library passes on whatever its layers raise
        raise InputError(
            f"{path} is damaged, or is of a kind that is not read, as MATLAB 7.3 files and "
            f"pickled objects are not ({error}). {SAVE_AS}"
        ) from error
    if not (parts := {name: part for name, part in parts.items() if part.size}):
        raise InputError(f"{path} holds no array, struct or sheet with rows. {SAVE_AS}")
    is_workbook = LOADERS[path.suffix.lower()] is _load_workbook
    tables = [name for name, part in parts.items() if is_workbook or _is_table(part)] or list(parts)
    if len(tables) == 1 and (sheet is None or tables == [""]):
        [sheet] = tables
    if sheet not in parts:
        raise InputError(
            f"{path} has the {'sheets' if is_workbook else 'arrays'} {quoted(parts, 20)}. "
            "Save the one to read as a file of its own or, for judgments, name it with `sheet`."
        )
    return part[:, None] if (part := parts[sheet]).ndim == 1 and not part.dtype.names else part


def _is_table(array: Any) -> bool:
    return bool(array.dtype.names) or (array.ndim == 2 and min(array.shape) > 1)


def as_frame(name: str, source: Any) -> pd.DataFrame:
    """Make a DataFrame of an array, or of a list of rows or of records."""
    is_list = isinstance(source, list | tuple)
    if is_list and source and all(isinstance(row, dict) for row in source):
        return pd.json_normalize(list(source))
    if is_list and all(isinstance(row, list | tuple) for row in source):
        return pd.DataFrame(list(source), dtype=object)  # rows may differ in length
    try:
        array = np.asarray(source, dtype=object if is_list else None)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot read a {type(source).__name__} as a table: {error}") from error
    if array.ndim != (1 if array.dtype.names else 2):
        raise InputError(f"{name} has shape {array.shape}, but a table needs rows and columns.")
    native = np.float32 if array.dtype == np.float16 else array.dtype.newbyteorder("=")
    return pd.DataFrame(array.astype(native, copy=False), copy=False)


def json_frame(file: TextFile) -> pd.DataFrame | None:
    """Load a list of trials, one trial a line, or a list for each column, if the file is JSON."""
    with file.open() as stream:
        if not (start := stream.read(1000)).lstrip().startswith(("[", "{")):
            return None
        text = start + stream.read(MAX_PARSED_BYTES)
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        try:
            content = [json.loads(line) for line in text.splitlines() if line.strip()]
        except (ValueError, RecursionError):
            if not re.match(r'\s*(\[\s*[\[{]|\{\s*")', start):
                return None
            raise InputError(
                f"{file.path} is JSON that is cut short or broken ({error}). Copy it again. Does "
                f"other text follow the JSON? {RECIPES}"
            ) from None
        # JATOS writes each participant's list of trials on a line.
        if all(isinstance(one, list) and {*map(type, one)} == {dict} for one in content):
            content = [{"result_id": n, **row} for n, rows in enumerate(content, 1) for row in rows]
    if not isinstance(content, dict):
        return _rows_frame(content)
    lists = {key: value for key, value in content.items() if isinstance(value, list)}
    others = {key: cell_text(content[key]) for key in content if key not in lists}
    if len(lists) == 1 and (frame := _rows_frame(*lists.values())) is not None:
        is_named = isinstance(frame.columns[0], str)
        return frame.assign(**{k: v for k, v in others.items() if is_named and k not in frame})
    is_table = len({len(value) for value in lists.values()}) == 1
    return pd.DataFrame(lists, dtype=object).assign(**others) if is_table else None


def _rows_frame(rows: list[Any]) -> pd.DataFrame | None:
    is_table = {type(row) for row in rows} in ({dict}, {list}) and any(rows)
    return as_frame("the JSON", rows) if is_table else None


def _load_matlab(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat  # slow to import

    return dict(_matlab_arrays("", loadmat(str(path), simplify_cells=True)))


def _matlab_arrays(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A struct is a table if it has a field for each column, and otherwise holds arrays."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        yield name, pd.json_normalize(value).to_records(index=False)
    elif isinstance(value, dict):
        shapes = [x.shape for x in value.values() if isinstance(x, np.ndarray) and x.size]
        if name and len(shapes) > 1 and set(shapes) == {shapes[0][:1]}:
            columns = {key: x for key, x in value.items() if np.shape(x) in (shapes[0], ())}
            yield name, pd.DataFrame(columns).to_records(index=False)
        for key in value:
            yield from _matlab_arrays(f"{name}.{key}".lstrip("."), value[key])
    elif isinstance(value, np.ndarray) and not (value.dtype.names or name.startswith("__")):
        filled = np.frompyfunc(lambda cell: cell if np.size(cell) else "", 1, 1)
        yield name, filled(value) if value.dtype == object else value


def _load_workbook(path: Path) -> dict[str, Any]:
    sheets = pd.read_excel(
        _not_too_large(path), None, header=None, dtype=object, na_filter=False, engine="openpyxl"
    )
    filled = {name: sheet.map(cell_text) for name, sheet in sheets.items()}
    return {name: cells[(cells != "").any(axis=1).cummax()] for name, cells in filled.items()}


def _not_too_large(path: Path) -> Path:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_PARSED_BYTES:
            raise InputError("it is too large when unpacked")
    return path


LOADERS = {
    ".npy": lambda path: {"": np.load(path, mmap_mode="r", allow_pickle=False)},
    ".npz": lambda path: dict(np.load(_not_too_large(path), allow_pickle=False)),
    ".mat": _load_matlab,
    ".xlsx": _load_workbook,
    ".xlsm": _load_workbook,
}
