"""The flags that open a fitted run, or another program's embedding."""

import argparse
from pathlib import Path
from typing import Any

from pyro_vice.cli.reading import add_reading_arguments, reading_options
from pyro_vice.data.tasks import TASKS
from pyro_vice.errors import warn
from pyro_vice.runs.folder import LABELS, set_aside, writing
from pyro_vice.runs.names import with_labels, with_names, write_labels
from pyro_vice.runs.opening import load_run
from pyro_vice.runs.run import Run

RUN_HELP = "a run folder, the authors' pruned_params.npz, or an embedding matrix"


def add_run_argument(parser: argparse.ArgumentParser) -> None:
    """For a command that reads no judgments."""
    parser.add_argument("run", metavar="RUN", help=RUN_HELP)
    parser.add_argument("--items", metavar="FILE", help="names for the rows of a bare matrix")
    parser.add_argument("--task", choices=TASKS, help="a matrix's task (default: odd-one-out)")
    parser.add_argument("--names", metavar="FILE", help="the dimensions' names: dimension,name")
    add_transposed_argument(parser)


def add_labels_argument(parser: argparse.ArgumentParser) -> None:
    """For a command that shows items. It ends with `remember_labels`."""
    parser.add_argument(
        "--labels", metavar="FILE", help="what to show for each item: item,label. The run keeps it"
    )


def add_transposed_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--transposed", action="store_true", help="a bare matrix has a column for each item"
    )


def add_model_argument(parser: argparse.ArgumentParser) -> None:
    """For a command that predicts."""
    parser.add_argument(
        "--dimensions-only",
        action="store_true",
        help="predict from the nameable dimensions, without the remainder",
    )


def add_judgment_arguments(parser: argparse.ArgumentParser) -> None:
    """For a command that reads judgments onto a run's items, and predicts them."""
    add_model_argument(parser)
    parser.add_argument(
        "--unknown",
        choices=("error", "skip"),
        default="error",
        help="what to do with rows that show an item which the run lacks (default: error)",
    )
    add_transposed_argument(parser)
    add_reading_arguments(parser)


def judgment_options(args: argparse.Namespace) -> dict[str, Any]:
    return reading_options(args) | {"unknown": args.unknown}


def open_run(args: argparse.Namespace, source: str | None = None) -> Run:
    return as_asked(open_stored(args, source), args)


def open_stored(args: argparse.Namespace, source: str | None = None) -> Run:
    source = source or args.run
    transposed = getattr(args, "transposed", False)
    run = load_run(source, items=args.items, task=args.task, transposed=transposed)
    if "imported_from" in run.summary:
        warn(*run.summary["warnings"])
    if getattr(args, "average", False) and not run.seeds:
        warn(f"{source} has one seed, so --average changes nothing for it.")
    return run


def as_asked(run: Run, args: argparse.Namespace) -> Run:
    """With the names, the labels and the model that the command was given."""
    if names := getattr(args, "names", None):
        run = with_names(run, names)
    if labels := getattr(args, "labels", None):
        run = run.with_labels(labels)
    return run.dimensions_alone() if getattr(args, "dimensions_only", False) else run


def remember_labels(args: argparse.Namespace, run: Run) -> None:
    kept = Path(args.run, LABELS)
    if not (args.labels and kept.parent.is_dir()):
        return
    if not kept.exists() or with_labels(run, kept, is_own=True).labels != run.labels:
        set_aside(kept)
        with writing(kept.parent):
            write_labels(run, kept)
        print(f"Kept the labels in {kept}; the report, figures and exports now use them")
