"""Open a text file, packed or not, within the limits."""

import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import charset_normalizer
import numpy as np
from pandas.io.common import get_handle

from pyro_vice.errors import InputError
from pyro_vice.limits import MAX_ROWS

MAX_UNPACKED_BYTES = 8 * 2**30
SAVE_AS = "Save the table as CSV, .xlsx or .npy."
_BLOCK_BYTES = 2**19
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError)


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


class TextFile:
    """A text file after one pass over its bytes, which refuses it if it is beyond the limits."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        self.is_padded = self.has_tabs = False  # without these, pandas parses a third faster
        sample, size, lines = b"", 0, 0
        with self._open_bytes() as stream:
            while block := stream.read(_BLOCK_BYTES) + stream.readline(_BLOCK_BYTES):
                if not sample and (not block.isascii() or b"\0" in block):
                    sample = block
                self.is_padded = self.is_padded or _is_padded(block)
                self.has_tabs |= b"\t" in block
                size += len(block)
                lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
                if lines > MAX_ROWS + 1 or size > MAX_UNPACKED_BYTES:
                    raise InputError(
                        f"{path} is beyond the limits of {MAX_ROWS:,} rows and "
                        f"{MAX_UNPACKED_BYTES // 2**30} GB. Keep only the rows and columns needed."
                    )
        self.encoding = encoding or self._encoding_of(sample)

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        """Open the text, unpacked, with its line ends as they are and without a byte-order mark."""
        encoding = "utf-8-sig" if self.encoding.lower() in ("utf8", "utf-8", "utf_8") else None
        with self._open_bytes() as stream:
            try:
                text = io.TextIOWrapper(stream, encoding or self.encoding, newline="")
            except LookupError:
                raise InputError(f"Unknown encoding {self.encoding!r}. Try cp1250, say.") from None
            try:
                yield text
            except UnicodeError as error:
                raise self._not_text(f"{self.encoding} text") from error

    def _encoding_of(self, sample: bytes) -> str:
        sample = sample[:-1] if b"\0" in sample and len(sample) % 2 else sample  # UTF-16
        # Labels are not prose, so no text is too odd, and what is valid UTF-8 is UTF-8.
        matches = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=np.inf)
        best = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
        if best is None or "\0" in str(best):
            raise self._not_text("text")
        return best.encoding

    def _not_text(self, expected: str) -> InputError:
        return InputError(
            f"{self.path} is not {expected} that can be read. {SAVE_AS} If it is text, save it as "
            "UTF-8 or, for judgments, name its encoding with `encoding`."
        )

    @contextmanager
    def _open_bytes(self) -> Iterator[Any]:
        try:
            if self.path.suffix.lower() == ".zip":
                with (
                    zipfile.ZipFile(self.path) as archive,
                    archive.open(_table_in(archive)) as file,
                ):
                    yield file
            else:
                with get_handle(self.path, "rb", compression="infer", is_text=False) as opened:
                    yield opened.handle
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(f"{self.path} is damaged or cut short ({error}).") from error
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror or error}.") from error
        except (ValueError, RuntimeError, ImportError) as error:  # several files, or a password
            raise InputError(f"Cannot read {self.path}. Unpack it first. ({error})") from error


def _table_in(archive: zipfile.ZipFile) -> str:
    """The name of the only file, apart from the hidden ones that macOS adds."""
    names = [x for x in archive.namelist() if not re.search(r"/$|(^|/)(__MACOSX/|\.[^./])", x)]
    if len(names) != 1:
        raise ValueError(f"it holds {len(names):,} files")
    return names[0]


def _is_padded(lines: bytes) -> bool:
    """Whether a space stands beside another space, a quote or the end of a line."""
    codes = np.frombuffer(lines, np.uint8)
    edge = codes <= ord('"')
    at = np.flatnonzero(edge[1:] & edge[:-1]) if b" " in lines else np.zeros(0, dtype=int)
    return bool((codes[np.r_[0, at, at + 1, -1]] == ord(" ")).any())
