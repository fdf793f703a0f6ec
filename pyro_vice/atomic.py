"""Replace a file in one step, so that a crash or a full disk leaves the old content."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pyro_vice.errors import RunFolderError

PARTIAL_PREFIX = ".partial-"


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, with the same suffix, that becomes `path` on success."""
    target = Path(path)
    partial = target.with_name(f"{PARTIAL_PREFIX}{os.getpid()}-{target.name}")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(target)
    except OSError as error:
        raise RunFolderError(
            f"Cannot write {target}: {error.strerror or error}. Check that the folder exists, "
            "is writable and has free space. Files written earlier are intact."
        ) from error
    finally:
        if partial.exists():
            partial.unlink()
