"""`pyro-vice export`: the embedding or a similarity matrix, for another tool."""

import argparse
from pathlib import Path

from pyro_vice.cli.opening import add_model_argument, add_run_argument, open_run
from pyro_vice.posterior.similarity import KINDS
from pyro_vice.runs.export import export_run, side_files
from pyro_vice.runs.folder import check_target


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_argument(parser)
    add_model_argument(parser)
    add = parser.add_argument
    add("--out", required=True, metavar="FILE", help="ends in .csv, .npy or .mat")
    add(
        "--similarity",
        choices=KINDS,
        help="instead of the embedding: the probability that a pair is kept together, or dot "
        "products",
    )
    add("--subset", metavar="FILE", help="only these items, one a line, in this order")
    add(
        "--interval",
        type=float,
        metavar="MASS",
        help="also write credible intervals (default: 0.9 for the embedding, none otherwise)",
    )
    add("--draws", type=int, default=50, metavar="N", help="for similarity intervals (default: 50)")


def run(args: argparse.Namespace) -> None:
    options = {name: getattr(args, name) for name in ("similarity", "subset", "interval", "draws")}
    target = Path(args.out)
    for file in (target, *side_files(target)):
        check_target(file, args.run, args.subset, args.names, args.items)
    for file in export_run(open_run(args), target, **options):
        print(f"Wrote {file}")
