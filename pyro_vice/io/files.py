"""Open a file by what it holds, whatever its name: compression, format and encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import numpy as np

from pyro_vice.errors import InputError
from pyro_vice.limits import MAX_ROWS

MAX_UNPACKED_BYTES = 8 * 2**30
MAX_WORKBOOK_BYTES = 2**30  # unpacked; a workbook is parsed in memory
SAVE_AS = "Save the table as CSV, .xlsx or .npy."
_BLOCK_BYTES = 2**20

# By the first bytes or, for a zip archive, by the name of a member.
_FORMATS = {rb"\x93NUMPY": "npy", rb"MATLAB 5": "mat", rb"xl/workbook\.xml\Z": "xlsx"}
_NOT_READ = {
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel file, or an E-Prime file",
    rb"MATLAB 7\.3": "a MATLAB 7.3 file, unlike those that save(..., '-v7') writes",
    rb"RD[ABX][23]\n|[ABX]\n\0\0\0[\x02\x03]": "an R data file",
    rb"\$FL[23]@": "an SPSS file",
    rb"<stata_dta>": "a Stata file",
    rb"\0{12}\xc2\xea\x81\x60": "a SAS file",
    rb"PAR1\x15": "a Parquet file",
    rb"ARROW1\0": "a Feather file",
    rb"\x89HDF": "an HDF5 file",
    rb"SQLite format": "an SQLite database",
    rb"\x80[\x02-\x05]|.*/data\.pkl\Z": "a pickle or a PyTorch file, which could run code",
    rb"content\.xml\Z": "an OpenDocument file",
    rb"xl/workbook\.bin\Z": "a binary Excel workbook",
    rb"Index/Document\.iwa\Z": "an Apple Numbers file",
    rb"word/document\.xml\Z|%PDF-|\{\\rtf": "a text document",
    rb"\x89PNG|\xff\xd8\xff": "a picture",
    rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|(?s:.{257})ustar": "an archive that needs unpacking",
}


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def file_format(path: Path) -> str:
    """One of npy, npz, mat, xlsx and text. Any other format is refused by its name."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name one file.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a pipe or a device. Save its content to a file first.")
    with _explained(path), path.open("rb") as stream:
        marks = [stream.read(512)]
        if marks[0].startswith(b"PK\x03\x04"):
            members = zipfile.ZipFile(stream).infolist()
            marks = [member.filename.encode() for member in members]
            if b"xl/workbook.xml" in marks or any(mark.endswith(b".npy") for mark in marks):
                if sum(member.file_size for member in members) > MAX_WORKBOOK_BYTES:
                    raise InputError(f"{path} is too large when unpacked. Save the table as CSV.")
                if all(mark.endswith(b".npy") for mark in marks):
                    return "npz"
    if found := _first_match(_FORMATS, marks):
        return found
    if not (foreign := _first_match(_NOT_READ, marks)):
        with _open_bytes(path) as stream:
            foreign = _first_match(_NOT_READ, [stream.read(512)])
    if foreign:
        raise InputError(f"{path} is {foreign}. That format is not read. {SAVE_AS}")
    return "text"


def find_encoding(path: Path, given: str | None = None) -> str:
    """The text's encoding. This pass also refuses a file that is beyond the limits."""
    sample, size, lines = b"", 0, 0
    with _open_bytes(path) as stream:
        while block := stream.read(_BLOCK_BYTES):
            if b"\0" not in block:  # then a line's end is a character's end
                block += stream.readline(_BLOCK_BYTES)
            if not sample and (not block.isascii() or b"\0" in block):
                sample = block
            size += len(block)
            lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            if lines > MAX_ROWS + 1 or size > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"{path} is beyond the limits of {MAX_ROWS:,} rows and "
                    f"{MAX_UNPACKED_BYTES // 2**30} GB. Keep only the rows and columns needed."
                )
    if given or not sample:
        return _known_encoding(given or "utf-8")
    usual = ["utf_16", "utf_32"] if b"\0" in sample else ["utf_8", "cp1252"]
    usual += ["utf_16_le", "utf_16_be"] * (sample.count(0) > len(sample) / 4)
    # Labels are not prose, so no text is too odd, and what is valid UTF-8 is UTF-8.
    matches = charset_normalizer.from_bytes(sample, cp_isolation=usual, threshold=np.inf)
    best = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if b"\0" in sample and (best is None or "\0" in str(best)):
        raise InputError(f"{path} has NUL bytes, so it is not text that can be read. {SAVE_AS}")
    return _known_encoding(best.encoding if best else "utf-8")


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[IO[str]]:
    """The file's text, unpacked, with its line ends as they are."""
    with _open_bytes(path) as stream:
        try:
            yield io.TextIOWrapper(stream, encoding=encoding, newline="")
        except UnicodeError as error:
            raise InputError(
                f"{path} is not {encoding.removesuffix('-sig')} text. Save it as UTF-8 or, for "
                "judgments, name its encoding with --encoding."
            ) from error


def _first_match(patterns: dict[bytes, Any], marks: list[bytes]) -> Any:
    found = (value for key, value in patterns.items() for mark in marks if re.match(key, mark))
    return next(found, None)


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
        encoding = codecs.lookup(name).name
    except LookupError:
        raise InputError(f"Unknown encoding {name!r}. Try utf-8, cp1250 or shift_jis.") from None
    return "utf-8-sig" if encoding == "utf-8" else encoding


def _open_only_member(path: Path, mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if re.search(r"(^|/)[^./][^/]*$", name)]
        if len(names) != 1:
            raise InputError(
                f"{path} holds {len(names)} files, not one table. Unpack it, then name a file or "
                "the folder."
            )
        try:
            return archive.open(names[0])
        except RuntimeError as error:  # a password, or a method that Python lacks
            raise InputError(f"Cannot unpack {path}: {error}. Unpack it first.") from error


_UNPACKERS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"PK\x03\x04": _open_only_member,
}


@contextmanager
def _open_bytes(path: Path) -> Iterator[Any]:
    with _explained(path):
        with path.open("rb") as stream:
            unpack = _first_match(_UNPACKERS, [stream.read(8)]) or open
        with unpack(path, "rb") as stream:
            yield stream


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the name and the folder.") from None
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError) as error:
        raise InputError(f"{path} is damaged or cut short ({error}). Copy it again.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
