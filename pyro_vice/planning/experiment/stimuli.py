"""Find the file that shows each item."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from pyro_vice.errors import InputError
from pyro_vice.io.labels import as_seen
from pyro_vice.phrases import counted, quoted, suggestion

_PICTURES = (".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp")
TAGS = {  # the formats that all current browsers show, and the element that does
    **dict.fromkeys((*_PICTURES, ".svg"), "img"),
    **dict.fromkeys((".mp3", ".wav", ".ogg", ".m4a", ".flac"), "audio"),
    **dict.fromkeys((".mp4", ".webm"), "video"),
}
_OTHER_MEDIA = (".tif", ".tiff", ".heic", ".aiff", ".avi", ".mov", ".wmv")


def find_stimuli(items: Sequence[str], folder: Path | None) -> dict[str, Path]:
    """Each item's file in `folder`. Without a folder the items are words, and have none.

    An item is named by its file's path within the folder or by the file's name, with or without
    the ending.
    """
    if folder is None:
        if files := [item for item in items if _is_media(Path(item))]:
            raise InputError(
                f"People would see names of files, such as {files[0]!r}. Name the folder that "
                "holds those files with `stimuli`."
            )
        return {}
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give `stimuli` the folder of the stimuli.")
    by_path, by_name = defaultdict(set), defaultdict(set)
    for file in filter(_is_media, folder.rglob("*")):
        path = file.relative_to(folder)
        for form in (path, path.with_suffix("")):
            by_path[as_seen(form.as_posix())].add(file)
            by_name[as_seen(form.name)].add(file)
    known = by_name | by_path
    if missing := [item for item in items if as_seen(item) not in known]:
        raise InputError(
            f"{folder} has no picture, sound or video for {counted(len(missing), 'item')}: "
            f"{quoted(missing)}.{suggestion(missing[0], known)}"
        )
    return {item: _checked(item, sorted(known[as_seen(item)])) for item in items}


def published_name(file: Path) -> str:
    """Named by its content, a file suits every host, is never stale and tells people nothing."""
    return hashlib.sha256(file.read_bytes()).hexdigest()[:16] + file.suffix.lower()


def _is_media(path: Path) -> bool:
    return path.suffix.lower() in (*TAGS, *_OTHER_MEDIA)


def _checked(item: str, files: list[Path]) -> Path:
    file, *others = [one for one in files if one.suffix.lower() in TAGS] or files[:1]
    if others:
        raise InputError(f"The item {item!r} could be {file} or {others[0]}. Remove one of them.")
    if file.suffix.lower() not in TAGS:
        raise InputError(f"Not all browsers show {file}. Convert it to one of {', '.join(TAGS)}.")
    try:
        if not file.read_bytes():
            raise OSError("it is empty")
        if file.suffix.lower() in _PICTURES:
            with Image.open(file) as picture:
                picture.load()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"The stimulus {file} cannot be read ({error}). Replace it.") from error
    return file
