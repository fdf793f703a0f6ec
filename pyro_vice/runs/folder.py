"""An output folder: one writer at a time, checkpoints, and results that appear whole."""

import errno
import json
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from pyro_vice.atomic import PARTIAL_PREFIX, atomic_path
from pyro_vice.errors import RunFolderError, WrongLikelihoodError, warn
from pyro_vice.protection import PathLike, check_targets

SUMMARY = "summary.json"  # written last, so it marks a finished result
NAMES = "dimension_names.csv"
LABELS = "item_labels.csv"
REPORT = "report.html"
CHECKPOINTS = ".checkpoints"
# Users keep tables of their own under such names, so these are ours only if the summary says so.
_TABLES = (
    "dimensions.csv",
    "dimension_curve.csv",
    "remainder.csv",
    "hypothesis.csv",
    "participants.csv",
    "groups.csv",
    "group_precision.csv",
)
# Only these are ever replaced or removed.
OWN_FILES = (
    *(SUMMARY, "labels.json", "embedding.csv", "pruned_params.npz", "params.npz", "history.csv"),
    *("data.npz", "seeds.npz", "consensus.csv", "reproducibility.csv", "tuning.csv"),
    *("model.npz", "tables.json", *_TABLES),
    *(REPORT, "curve.csv", "curve_fits.csv", "curve.png", "curve.pdf"),
)
DAMAGE = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error)

Plan = dict[str, Any]  # what must be the same for work to be resumed


class OutputFolder:
    """Where a result goes. Write to it only within `claim`."""

    def __init__(self, path: PathLike, resume: bool = False, overwrite: bool = False) -> None:
        self.path, self.resume, self.overwrite = Path(path), resume, overwrite
        self.checkpoints = self.path / CHECKPOINTS
        self._plan = self.checkpoints / "plan.json"

    @contextmanager
    def claim(self, inputs: Any = ()) -> Iterator[Self]:
        """Create and lock the folder, or say at once why it cannot take a result."""
        check_folder(self.path, inputs, overwrite=True)  # before anything is made there
        with _locked(make_folder(self.path)):
            check_folder(self.path, overwrite=self._is_ours_to_replace())
            yield self

    def begin(self, plan: Plan) -> bool:
        """Start work on `plan`, or take it up again. False if it is already finished."""
        plan = json.loads(json.dumps(plan))
        if self.resume and self._plan.exists():
            self._check_same(read_json(self._plan), plan)
        elif self.resume and (self.path / SUMMARY).exists() and not self.overwrite:
            self._check_same(read_json(self.path / SUMMARY).get("plan", {}), plan)
            return False
        else:
            with writing(self.path):
                self.discard_checkpoints()
                self.checkpoints.mkdir()
            write_json(self._plan, plan)
        return True

    def publish(self, write: Callable[[Path], None]) -> None:
        """Let `write` fill a scratch folder; the old result goes only when the new one is whole."""
        staging = self.path / f"{PARTIAL_PREFIX}result"
        with writing(self.path):
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
            try:
                write(staging)
                written = {}
                if (self.path / SUMMARY).exists():
                    set_aside(self.path / NAMES)  # they would mislabel the new dimensions
                    with suppress(RunFolderError):
                        written = read_json(self.path / SUMMARY).get("files", {})
                for name in OWN_FILES:
                    if name not in _TABLES or name in written:
                        (self.path / name).unlink(missing_ok=True)
                for file in sorted(staging.iterdir(), key=lambda file: file.name == SUMMARY):
                    set_aside(self.path / file.name)
                    file.replace(self.path / file.name)
            finally:
                shutil.rmtree(staging, ignore_errors=True)

    def discard_checkpoints(self) -> None:
        shutil.rmtree(self.checkpoints, ignore_errors=True)

    def _is_ours_to_replace(self) -> bool:
        """Whether the run's files may be replaced. Raises if a run is in the way."""
        is_finished = (self.path / SUMMARY).exists()
        if self.overwrite or (self.resume and (is_finished or self._plan.exists())):
            return True
        if is_finished:
            raise RunFolderError(
                f"{self.path} holds a finished run. Choose another folder, or add `overwrite=True`."
            )
        if any(self.checkpoints.glob("*.npz")):
            raise RunFolderError(
                f"{self.path} holds an unfinished run. Add `resume=True` to continue it, or "
                "`overwrite=True` to start again."
            )
        return False

    def _check_same(self, before: Plan, now: Plan) -> None:
        changes = [
            "the data differ"
            if key == "data"
            else f"{key} was {before.get(key)}, not {now.get(key)}"
            for key in dict.fromkeys([*now, *before])
            if before.get(key) != now.get(key)
        ]
        if changes:
            raise RunFolderError(
                f"Cannot resume {self.path}: {'; '.join(changes[:4])}. Repeat the first command, "
                "or start again with `overwrite=True` instead of `resume=True`."
            )


def check_folder(folder: Path, *inputs: Any, overwrite: bool) -> None:
    """Guard every file that a run may write."""
    own = [folder / name for name in (*OWN_FILES, NAMES)]
    own += folder.glob(f"{CHECKPOINTS}/*")
    check_targets(own, inputs, overwrite=overwrite, makes_folder=True)


def make_folder(path: PathLike) -> Path:
    with writing(folder := Path(path)):
        folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    # The system releases this lock when the process dies, however it dies. A soft lock would
    # outlive a job that was killed on another node, and bar its resumption for ever.
    lock = FileLock(folder / ".lock", timeout=0, fallback_to_soft=False)
    with writing(folder):
        try:
            lock.acquire()
        except Timeout:
            raise RunFolderError(
                f"Another process is writing to {folder}. Wait, or choose another folder."
            ) from None
        except OSError as error:
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                raise
            warn(f"The file system of {folder} has no locks. Run one job there at a time.")
    try:
        yield
    finally:
        lock.release()


def set_aside(file: Path) -> None:
    """Rename a file, if it is there: what a user wrote is never removed."""
    number = 1
    while (old := file.with_stem(f"{file.stem}.old{number}")).exists():
        number += 1
    if file.exists():
        with writing(file.parent):
            file.rename(old)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunFolderError(
            f"Cannot write to {path}: {error.strerror or error}. It must be a folder that you "
            "may write to, on a disk with free space."
        ) from error


def write_json(path: Path, content: Any) -> None:
    with atomic_path(path) as partial:
        partial.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def write_arrays(path: Path, arrays: dict[str, Any]) -> None:
    with atomic_path(path) as partial:
        np.savez(partial, **{name: value for name, value in arrays.items() if value is not None})


def read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        content = json.loads(path.read_text(encoding="utf-8"))
        if not isinstance(content, dict):
            raise ValueError("it is not a JSON object")
        return content


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    with reading(path), path.open("rb") as file:
        if not zipfile.is_zipfile(file):
            raise ValueError("it is not a whole .npz archive")
        file.seek(0)
        return dict(np.load(file, allow_pickle=False))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a damaged file raises into one message."""
    try:
        yield
    except WrongLikelihoodError:
        raise
    except (*DAMAGE, TypeError, IndexError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise RunFolderError(
            f"{path} is missing or damaged ({getattr(error, 'strerror', None) or cause}). "
            "Restore it from a copy, or fit again with `overwrite=True`."
        ) from error
