"""What every command that writes files does first."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pyro_vice.errors import InputError
from pyro_vice.protection import check_targets, inputs_of
from pyro_vice.runs.folder import LABELS, NAMES, OWN_FILES, REPORT, SUMMARY

# The arguments that name something to read.
_INPUTS = (
    *("run", "runs", "embedding", "triplets", "validation", "test", "lists", "items", "subset"),
    *("names", "features", "feature_items", "hypothesis", "group_table", "hints", "tables"),
    *("domains", "labels"),
)
_NOT_TEXT = (".npy", ".npz", ".xlsx", ".xls", ".mat", ".png", ".pdf")


def add_overwrite_argument(parser: Any) -> None:
    parser.add_argument(
        "--overwrite", action="store_true", help="replace earlier results, but never an input"
    )


def check_outputs(
    args: argparse.Namespace, targets: Iterable[Any], *read: Any, makes_folder: bool = False
) -> None:
    """Guard those of `targets` that are given. `read` are the runs and judgments in use."""
    inputs = named_inputs(args), read
    check_targets(
        filter(None, targets), inputs, overwrite=args.overwrite, makes_folder=makes_folder
    )


def named_inputs(args: argparse.Namespace) -> list[Path]:
    """A run folder stands for its own files, so that other results may be written beside them."""
    given = [Path(one["path"]) for one in inputs_of([getattr(args, x, None) for x in _INPUTS])]
    runs = [path for path in given if (path / SUMMARY).is_file()]
    own = [run / name for run in runs for name in (*OWN_FILES, NAMES, LABELS) if name != REPORT]
    return [path for path in given if path not in runs] + own


def table_targets(out: str | None, stem: str, *endings: str) -> list[Path]:
    """The table that `--out` names, or `stem`.csv in that folder, and the files beside it."""
    if not out:
        return []
    if (table := Path(out)).suffix.lower() != ".csv":
        if table.suffix and not table.is_dir():
            raise InputError(f"--out {table} must be a folder, or end in .csv.")
        table /= f"{stem}.csv"
    return [table, *(table.with_name(table.stem + ending) for ending in endings)]


def csv_target(name: str | None) -> Path | None:
    if name and Path(name).suffix.lower() in _NOT_TEXT:
        raise InputError(f"{name} would hold CSV text. End its name in .csv.")
    return Path(name) if name else None
