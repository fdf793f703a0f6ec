"""Sounds and videos of the items, for the page to play."""

import mimetypes
import os
from pathlib import Path
from urllib.parse import quote

from pyro_vice.planning.experiment.stimuli import TAGS
from pyro_vice.report.pictures import data_uri

PLAYED = tuple(suffix for suffix, tag in TAGS.items() if tag != "img")
MOST_BYTES = 12_000_000  # in the page, which keeps it small enough to mail


def media_sources(files: dict[int, Path], page: Path) -> dict[int, tuple[str, str]]:
    """Each file's element and address. Files that are too large to embed are linked from `page`."""
    fits = sum(file.stat().st_size for file in files.values()) <= MOST_BYTES

    def address(file: Path) -> str:
        if fits:
            return data_uri(file.read_bytes(), mimetypes.guess_type(file)[0] or "")
        if file.resolve().drive != page.resolve().drive:
            return file.resolve().as_uri()
        return quote(Path(os.path.relpath(file.resolve(), page.resolve().parent)).as_posix())

    return {row: (TAGS[file.suffix.lower()], address(file)) for row, file in files.items()}
