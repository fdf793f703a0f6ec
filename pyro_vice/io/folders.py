"""Which files a path or a list of paths stands for."""

from collections.abc import Sequence
from glob import glob
from pathlib import Path
from typing import Any

from pyro_vice.errors import InputError
from pyro_vice.io.files import is_path
from pyro_vice.phrases import quoted

SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".npy", ".xlsx", ".xls", ".gz", ".bz2", ".xz", ".zip")
_SIDECARS = (".json", ".jsonl", ".mat")  # beside tables, these mostly repeat or describe them


def authors_folder(source: Any) -> tuple[Path, Path] | None:
    """The `train_90` and `test_10` files, if `source` is a folder with both."""
    for suffix in (".npy", ".txt") if is_path(source) else ():
        train, test = (Path(source, stem + suffix) for stem in ("train_90", "test_10"))
        if train.is_file() and test.is_file():
            return train, test
    return None


def is_run(folder: Path) -> bool:
    """Whether a fit has written here."""
    marks = ("pruned_params.npz", "curve_fits.csv")
    has_result = (folder / "summary.json").exists() and any((folder / m).exists() for m in marks)
    return has_result or (folder / ".checkpoints").exists()


def find_files(given: Sequence[Any], beside: Sequence[Any] = ()) -> tuple[list[Path], list[str]]:
    """The files of judgments, and warnings. A folder may also hold the tables `beside` them."""
    paths: list[Path] = []
    passed_over, others = [], [_identity(Path(one)) for one in beside]
    for path in (path for one in given for path in _expanded(Path(one), others)):
        if (pair := authors_folder(path)) or not path.is_dir():
            paths += pair or [path]
            continue
        if is_run(path):
            raise InputError(f"{path} holds a fit's results. Name the files of judgments instead.")
        found = [one for one in _tables_in(path) if _identity(one) not in others]
        below = sorted({one.parent for one in _tables_below(path)})
        if not found and below:
            pattern = path.joinpath(*["*"] * (len(below[0].parts) - len(path.parts)))
            raise InputError(f"{path} has tables only in subfolders. Name them: {pattern}")
        if not found:
            raise InputError(f"The folder {path} has no file that ends in {', '.join(SUFFIXES)}.")
        paths += found
        passed_over += below
    identities = [_identity(path) for path in paths]
    if len(set(identities)) < len(paths):
        twice = next(path for at, path in enumerate(paths) if identities[at] in identities[:at])
        raise InputError(f"{twice} is named twice, so its trials would count twice. Name it once.")
    read = {path.parent.resolve() for path in paths}
    left = quoted(folder.name for folder in passed_over if folder.resolve() not in read)
    doubt = f"Subfolders are not read, and these hold tables: {left}. If they belong, name them."
    return paths, [doubt] if left else []


def _expanded(path: Path, others: list[object]) -> list[Path]:
    """Windows' shells leave a wildcard as it is."""
    matches = [] if path.exists() else map(Path, sorted(glob(str(path))))
    return [one for one in matches if _identity(one) not in others] or [path]


def file_people(paths: Sequence[Path]) -> list[str]:
    """Name each file's participant: after it or, if files share a name, after its folder."""
    stems = [path.name.removesuffix(".gz").rsplit(".", 1)[0] for path in paths]
    levels = zip(*([one.name for one in path.resolve().parents] for path in paths), strict=False)
    folders = next((list(level) for level in levels if len(set(level)) > 1), stems)
    both = [f"{folder} {stem}" for folder, stem in zip(folders, stems, strict=True)]
    numbered = [f"{stem} ({number})" for number, stem in enumerate(stems, start=1)]
    return next(ids for ids in (stems, folders, both, numbered) if len(set(ids)) == len(ids))


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(one for one in folder.iterdir() if not one.name.startswith((".", "~$", "__")))
    except OSError as error:
        raise InputError(f"Cannot read the folder {folder}: {error.strerror}.") from error


def _tables_in(folder: Path) -> list[Path]:
    files = [one for one in _entries(folder) if not one.name.lower().startswith("readme")]
    tables, sidecars = (
        [one for one in files if one.suffix.lower() in suffixes and not one.is_dir()]
        for suffixes in (SUFFIXES, _SIDECARS)
    )
    return tables or sidecars


def _tables_below(folder: Path, depth: int = 4) -> list[Path]:
    below = [one for one in _entries(folder) if depth and one.is_dir() and not is_run(one)]
    return [file for one in below for file in (*_tables_in(one), *_tables_below(one, depth - 1))]


def _identity(path: Path) -> object:
    """Equal for every name of one file, links included."""
    return (status.st_dev, status.st_ino) if path.exists() and (status := path.stat()) else path
