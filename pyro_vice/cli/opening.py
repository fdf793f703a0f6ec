"""The flags that open a fitted run, or another program's embedding."""

import argparse
from dataclasses import replace
from typing import Any

from pyro_vice.cli.reading import add_reading_arguments, reading_options
from pyro_vice.data.tasks import TASKS
from pyro_vice.errors import warn
from pyro_vice.runs.names import read_names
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
    source = source or args.run
    transposed = getattr(args, "transposed", False)
    run = load_run(source, items=args.items, task=args.task, transposed=transposed)
    if "imported_from" in run.summary:
        warn(*run.summary["warnings"])
    if getattr(args, "average", False) and not run.seeds:
        warn(f"{source} has one seed, so --average changes nothing for it.")
    if names := getattr(args, "names", None):
        run = replace(run, names=read_names(names, run.posterior.dimensions, run.names))
    return run.dimensions_alone() if getattr(args, "dimensions_only", False) else run
