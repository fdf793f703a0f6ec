"""`pyro-vice export`: the embedding or a similarity matrix, for another tool."""

import argparse
from pathlib import Path

from pyro_vice.cli.opening import (
    add_labels_argument,
    add_model_argument,
    add_run_argument,
    open_run,
    remember_labels,
)
from pyro_vice.cli.output import add_overwrite_argument, check_outputs
from pyro_vice.posterior.similarity import KINDS
from pyro_vice.runs.export import export_run, side_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_argument(parser)
    add_labels_argument(parser)
    add_model_argument(parser)
    add = parser.add_argument
    add("--out", required=True, metavar="FILE", help="ends in .csv, .npy or .mat")
    add(
        "--similarity",
        choices=KINDS,
        help="instead of the embedding: the probability that a pair is kept together, or the "
        "features' dot products plus the nearness along continua and circles",
    )
    add("--subset", metavar="FILE", help="only these items, one a line, in this order")
    add(
        "--interval",
        type=float,
        metavar="MASS",
        help="also write credible intervals (default: 0.9 for the embedding, none otherwise)",
    )
    add("--draws", type=int, default=50, metavar="N", help="for similarity intervals (default: 50)")
    add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> None:
    names = ("similarity", "subset", "interval", "draws", "overwrite")
    fitted, target = open_run(args), Path(args.out)
    check_outputs(args, [target, *side_files(target)], fitted)
    for file in export_run(fitted, target, **{name: getattr(args, name) for name in names}):
        print(f"Wrote {file}")
    remember_labels(args, fitted)
