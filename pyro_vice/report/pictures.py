"""Thumbnails of the items, matched by label."""

import base64
import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from PIL import Image, ImageOps

from pyro_vice.errors import InputError, warn
from pyro_vice.io.labels import as_meant
from pyro_vice.io.pictures import SUFFIXES, picture_files
from pyro_vice.phrases import counted, quoted
from pyro_vice.planning.experiment.stimuli import TAGS

SIDE = 112  # pixels: twice the size shown


def find_pictures(
    folder: str | os.PathLike[str], items: Sequence[str], suffixes: tuple[str, ...] = SUFFIXES
) -> dict[int, Path]:
    """For each item that has one: a file with its name, or the first in a folder with its name."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder. Give `images` the folder of pictures.")
    files = picture_files(folder, suffixes)
    # Later entries win: an exact path beats a file's name, which beats its folder's.
    known = {as_meant(file.parent.name): file for file in reversed(files)}
    known |= {as_meant(file.stem): file for file in reversed(files)}
    exact = {name: file for file in reversed(files) for name in (file.stem, file.name)}
    exact |= {file.relative_to(folder).as_posix(): file for file in files}
    found = {}
    for row, item in enumerate(items):
        path = PurePosixPath(item.replace("\\", "/"))
        stem = path.stem if path.suffix.lower() in (*SUFFIXES, *TAGS) else item
        tails = ("/".join(path.parts[start:]) for start in range(len(path.parts)))
        if file := next(
            (exact[tail] for tail in tails if tail in exact), known.get(as_meant(stem))
        ):
            found[row] = file
    return found


def thumbnails(files: dict[int, Path], rows: Iterable[int]) -> tuple[dict[int, str], int]:
    """Data URIs for those of `rows` that have a readable picture, and how many were broken."""
    made, wanted = {}, [row for row in dict.fromkeys(rows) if row in files]
    for row in wanted:
        if picture := _read(files[row], SIDE):
            picture.save(stream := io.BytesIO(), "JPEG", quality=78)
            made[row] = data_uri(stream.getvalue(), "image/jpeg")
    return made, len(wanted) - len(made)


def pictures_of(
    items: Sequence[str], rows: Iterable[int], folder: str | os.PathLike[str], side: int
) -> dict[int, Image.Image]:
    """For a figure, at most `side` pixels large. Those that are missing get a warning."""
    files, wanted = find_pictures(folder, items), list(dict.fromkeys(rows))
    pictures = {row: _read(files[row], side) for row in wanted if row in files}
    if absent := [items[row] for row in wanted if not pictures.get(row)]:
        warn(
            f"{folder} has no readable picture of {counted(len(absent), 'item')}: "
            f"{quoted(absent)}. The figure has the name in its place."
        )
    return {row: picture for row, picture in pictures.items() if picture}


def _read(file: Path, side: int) -> Image.Image | None:
    """Upright and on white; None if the file is broken."""
    try:
        with Image.open(file) as picture:
            picture.thumbnail((side, side))
            upright = ImageOps.exif_transpose(picture).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")


def data_uri(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
