"""No write replaces a file that the user gave, under any spelling of its path."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from pyro_vice.errors import InputError


class Input(TypedDict):
    """How a run remembers a file. By its content, it is still known after it was moved."""

    path: str
    bytes: NotRequired[int]
    sha256: NotRequired[str]


_protected: ContextVar[list[Input] | None] = ContextVar("protected", default=None)


@contextmanager
def protecting() -> Iterator[None]:
    """Within this, whatever is read cannot be replaced. Each command runs in one."""
    token = _protected.set([])
    try:
        yield
    finally:
        _protected.reset(token)


def protect(*sources: Any) -> None:
    if (protected := _protected.get()) is not None:
        protected += inputs_of(sources)


def inputs_of(source: Any) -> list[Input]:
    """The files behind paths, judgments, a run or its summary. Anything else has none."""
    if isinstance(source, str | os.PathLike):
        return [{"path": os.path.abspath(source)}] if os.fspath(source) else []
    if isinstance(source, list | tuple):
        return [found for one in source for found in inputs_of(one)]
    if isinstance(source, Mapping):
        return [source] if "path" in source else _inputs_in_summary(source)  # type: ignore[list-item]
    held = getattr(source, "__dict__", {})
    return inputs_of(held.get("summary") or getattr(held.get("reading"), "files", ()))


def recorded(*sources: Any) -> list[Input]:
    """Their files and folders, for a run's summary."""
    found = {one["path"]: one for one in inputs_of(sources)}
    for name, one in found.items():
        if "sha256" not in one and os.path.isfile(name):
            found[name] = {"path": name, "bytes": os.path.getsize(name), "sha256": _hash(name)}
    return list(found.values())


def refuse_inputs(targets: Iterable[str | os.PathLike[str]], *sources: Any) -> None:
    """Raise if one of `targets` is a file of `sources`, or one that this command has read."""
    for target in filter(os.path.isfile, targets):
        for one in (*inputs_of(sources), *(_protected.get() or ())):
            is_alike = one.get("bytes") == os.path.getsize(target)
            if is_same(target, one["path"]) or (is_alike and one.get("sha256") == _hash(target)):
                role = "what the run was made from" if "sha256" in one else "also an input"
                raise InputError(f"{target} is {role}, and would be lost. Write somewhere else.")


def is_same(one: str | os.PathLike[str], other: str | os.PathLike[str]) -> bool:
    """Whether two paths lead to one file or folder, through links or in another case."""
    with suppress(OSError, ValueError):
        return os.path.samefile(one, other)
    return False


def _inputs_in_summary(summary: Mapping[str, Any]) -> list[Input]:
    if "inputs" in summary:
        return list(summary["inputs"])
    # Format 1 names only its source, as it was typed.
    data = summary.get("data", {})
    names = [data.get(part, {}).get("source", "") for part in ("reading", "validation_reading")]
    return inputs_of([re.sub(r"( and others)? \(\d+ files\)$", "", name) for name in names])


def _hash(path: str | os.PathLike[str]) -> str:
    with suppress(OSError), Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
    return ""
