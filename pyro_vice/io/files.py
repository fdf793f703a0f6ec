"""Open a file by what it holds, whatever its name: compression, format and encoding."""

import codecs
import gzip
import io
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyro_vice.errors import InputError
from pyro_vice.limits import MAX_ROWS

MAX_UNPACKED_BYTES = 8 * 2**30
MAX_WORKBOOK_BYTES = 2**30  # unpacked; a workbook is parsed in memory
_BLOCK_BYTES = 2**20
_SAVE_AS = "Save the table as CSV, .xlsx or .npy."


def file_format(path: Path) -> Literal["npy", "xlsx", "text"]:
    """The format that the first bytes announce."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name one file.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save its content to a file first.")
    with _explained(path):
        with path.open("rb") as stream:
            start = stream.read(8)
        if start.startswith(b"\x93NUMPY"):
            return "npy"
        if start.startswith(b"\xd0\xcf\x11\xe0"):
            raise InputError(f"{path} is an old or password-protected Excel file. {_SAVE_AS}")
        if start.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(path) as archive:
                if "xl/workbook.xml" in archive.namelist():
                    return "xlsx"
    return "text"


def load_array(path: Path) -> NDArray[Any]:
    """Map a .npy file, so that its shape can be checked before its content is loaded."""
    try:
        return np.load(path, mmap_mode="r", allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(
            f"{path} is damaged or holds pickled objects, which are never loaded ({error}). "
            "Save an array of numbers or strings with numpy.save."
        ) from error


def load_worksheet(path: Path, sheet: str | None = None) -> pd.DataFrame:
    """The cells of the named sheet, or of the only one that is filled."""
    with _explained(path), zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise InputError(f"{path} is too large a workbook. Save the table as CSV.")
    try:
        with path.open("rb") as stream:
            sheets = pd.read_excel(
                stream, None, header=None, dtype=object, na_filter=False, engine="openpyxl"
            )
    except Exception as error:  # openpyxl passes on whatever its XML and zip layers raise
        raise InputError(f"{path} is a damaged workbook ({error}). Save it again.") from error
    filled = {name: cells for name, cells in sheets.items() if cells.size}
    if not filled:
        raise InputError(f"{path} is empty.")
    if sheet is None and len(filled) == 1:
        [sheet] = filled
    if sheet not in filled:
        raise InputError(
            f"{path} has the sheets {', '.join(map(repr, filled))}. Save the one to read as a "
            "file of its own or, for judgments, name it with --sheet."
        )
    return filled[sheet]


def find_encoding(path: Path, given: str | None = None) -> str:
    """The text's encoding. This pass also refuses a file that is beyond the limits."""
    with _open_bytes(path) as stream:
        block = stream.read(_BLOCK_BYTES)
        encoding = _known_encoding(given) if given else _announced_encoding(path, block)
        decoder = codecs.getincrementaldecoder("utf-8")()
        size = lines = 0
        while block:
            size += len(block)
            lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            if lines > MAX_ROWS + 1 or size > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"{path} is beyond the limits of {MAX_ROWS:,} rows and "
                    f"{MAX_UNPACKED_BYTES // 2**30} GB. Keep only the rows and columns needed."
                )
            if encoding is None:
                try:
                    decoder.decode(block)
                except UnicodeDecodeError:
                    encoding = "cp1252"
            block = stream.read(_BLOCK_BYTES)
    unfinished_character = decoder.getstate()[0]
    return encoding or ("cp1252" if unfinished_character else "utf-8")


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[IO[str]]:
    """The file's text, unpacked, with its line ends as they are."""
    with _open_bytes(path) as stream:
        try:
            yield io.TextIOWrapper(stream, encoding=encoding, newline="")
        except UnicodeError as error:
            raise InputError(
                f"{path} is not {encoding} text. Save it as UTF-8 or, for judgments, name its "
                "encoding with --encoding."
            ) from error


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
        encoding = codecs.lookup(name).name
    except LookupError:
        raise InputError(f"Unknown encoding {name!r}. Try utf-8, cp1250 or shift_jis.") from None
    return "utf-8-sig" if encoding == "utf-8" else encoding


def _announced_encoding(path: Path, start: bytes) -> str | None:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if start.startswith(codecs.BOM_UTF8):
        return "utf-8-sig"
    if b"\0" not in start:
        return None
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4 and min(even, odd) <= len(start) / 100:
        return "utf-16-le" if odd > even else "utf-16-be"
    raise InputError(f"{path} is not text, or is damaged. {_SAVE_AS}")


@contextmanager
def _open_bytes(path: Path) -> Iterator[Any]:
    with _explained(path), ExitStack() as stack:
        stream = stack.enter_context(path.open("rb"))
        start = stream.read(4)
        stream.seek(0)
        if start.startswith(b"\x1f\x8b"):
            yield stack.enter_context(gzip.open(stream))
        elif start == b"PK\x03\x04":
            archive = stack.enter_context(zipfile.ZipFile(stream))
            yield stack.enter_context(_open_only_member(path, archive))
        else:
            yield stream


def _open_only_member(path: Path, archive: zipfile.ZipFile) -> IO[bytes]:
    names = [
        name
        for name in archive.namelist()
        if not name.endswith("/") and not Path(name).name.startswith(".")
    ]
    if len(names) != 1:
        raise InputError(
            f"{path} holds {len(names)} files, not one table. Unpack it, then name a file or the "
            f"folder. If it is a spreadsheet or an .npz file: {_SAVE_AS}"
        )
    try:
        return archive.open(names[0])
    except RuntimeError as error:  # a password, or a method that Python lacks
        raise InputError(f"Cannot unpack {path}: {error}. Unpack it first.") from error


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the name and the folder.") from None
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path} is damaged or cut short ({error}). Copy it again.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
