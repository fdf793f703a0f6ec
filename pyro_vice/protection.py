"""The one rule for writing: nothing that exists is replaced unasked, and an input never."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from glob import glob
from pathlib import Path
from typing import Any, TypedDict

from pyro_vice.errors import InputError

PathLike = str | os.PathLike[str]


class Input(TypedDict, total=False):
    """How a run remembers a file or a folder. By its content, a file is known after it moved."""

    path: str  # only in memory: a stored summary has `name` and `place` instead
    name: str
    place: str  # a hash of the path, which does not give the folders away
    bytes: int
    sha256: str


def check_targets(
    targets: Iterable[PathLike], *sources: Any, overwrite: bool = False, makes_folder: bool = False
) -> None:
    """Raise unless all of `targets` may be written. Every writer calls this before its work.

    `sources` are the paths, judgments, runs or summaries that the work reads. A target's folder
    must exist, unless the writer `makes_folder`.
    """
    paths, inputs = list(map(Path, targets)), inputs_of(sources)
    places = {one.get("place") or place_of(one["path"]) for one in inputs}
    for path in paths:
        if place_of(path) in places or (os.path.isfile(path) and _is_among(path, inputs)):
            raise InputError(
                f"{path} is an input, or what the run was made from, and would be lost. Write "
                "somewhere else."
            )
        if os.path.isdir(path) or not (makes_folder or os.path.isdir(path.parent)):
            raise InputError(f"Cannot write {path}: name a file in a folder that exists.")
        is_in_input = place_of(path.parent) in places
        if is_in_input and (makes_folder or any(path.parent.glob(f"*{path.suffix}"))):
            raise InputError(
                f"{path} is in a folder of inputs, and would be read as one. Write somewhere else."
            )
    if len(set(map(place_of, paths))) < len(paths):
        raise InputError("Two of the outputs have the same name. Give each a file of its own.")
    if not overwrite and (taken := [str(path) for path in paths if os.path.lexists(path)]):
        raise InputError(
            f"{', '.join(taken)} would be replaced. Choose another name, or add `overwrite=True`."
        )


def inputs_of(source: Any) -> list[Input]:
    """The files behind paths, judgments, a run or its summary. Anything else has none."""
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        paths = [name] if os.path.exists(name) else glob(name) or [name]
        return [{"path": os.path.abspath(path)} for path in paths if path]
    if isinstance(source, list | tuple):
        return [found for one in source for found in inputs_of(one)]
    if isinstance(source, Mapping):
        return [source] if source.keys() & {"path", "place"} else source.get("inputs", [])  # type: ignore[list-item]
    held = getattr(source, "__dict__", {})
    return inputs_of(held.get("summary") or getattr(held.get("reading"), "files", ()))


def recorded(*sources: Any) -> list[Input]:
    """Their files and folders, for a run's summary."""
    found = {one.get("path") or one["place"]: one for one in inputs_of(sources)}
    for name, one in found.items():
        if "sha256" not in one and os.path.isfile(name):
            found[name] = {"path": name, "bytes": os.path.getsize(name), "sha256": _hash(name)}
    return list(found.values())


def place_of(path: PathLike) -> str:
    """The same for every spelling of a path, and through symbolic links."""
    return hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(path)))).hexdigest()


def _is_among(file: Path, inputs: list[Input]) -> bool:
    """Through a hard link, in another case, or by its content."""
    for path in (one["path"] for one in inputs if "path" in one):
        with suppress(OSError):
            if file.samefile(path):
                return True
    size = file.stat().st_size
    hashes = {one["sha256"] for one in inputs if one.get("bytes") == size}
    return bool(hashes) and _hash(file) in hashes


def _hash(path: PathLike) -> str:
    with suppress(OSError), Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
    return ""
