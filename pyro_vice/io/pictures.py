"""A folder of pictures as a list of items."""

import os
from pathlib import Path
from typing import Any

from pyro_vice.errors import InputError
from pyro_vice.io.files import is_path
from pyro_vice.io.items import read_items

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff")


def picture_files(
    folder: str | os.PathLike[str], suffixes: tuple[str, ...] = SUFFIXES
) -> list[Path]:
    """Also those in subfolders, but none that is hidden."""
    return sorted(
        file
        for file in Path(folder).rglob("*")
        if file.suffix.lower() in suffixes
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    )


def read_items_or_pictures(source: Any) -> tuple[str, ...]:
    """As `read_items`. A picture's name is its path within the folder, so that it can be shown."""
    if not (is_path(source) and Path(source).is_dir()):
        return read_items(source)
    names = [file.relative_to(source).as_posix() for file in picture_files(source)]
    if not names:
        raise InputError(
            f"{source} holds no pictures ({', '.join(SUFFIXES)}). For other stimuli, give a file "
            "with one name a line."
        )
    return read_items(names)
