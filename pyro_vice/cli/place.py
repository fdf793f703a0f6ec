"""`pyro-vice place`: add new items to a fitted space, which stays as it is."""

import argparse

import numpy as np

from pyro_vice.cli.opening import RUN_HELP, open_run
from pyro_vice.cli.output import add_overwrite_argument, named_inputs
from pyro_vice.cli.reading import add_reading_arguments, reading_options
from pyro_vice.io.items import read_items
from pyro_vice.io.properties import table_source
from pyro_vice.runs.folder import OutputFolder
from pyro_vice.runs.opening import load_run
from pyro_vice.runs.storage import write_run
from pyro_vice.settings import CIRCLE

_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", help=RUN_HELP)
    add("triplets", nargs="*", metavar="TRIPLETS", help="judgments that include the new items")
    add("--features", type=table_source, metavar="FILE", help="a table of the old and new items")
    add("--out", required=True, metavar="DIR", help="the folder for the enlarged run")
    add_overwrite_argument(parser)
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from pyro_vice.analyses.placement import place_items

    # Here --items lists the old and the new items, so only its start can name a matrix's rows.
    old = open_run(argparse.Namespace(run=args.run, items=None, task=args.task))
    unnamed = old.items == tuple(map(str, range(len(old.items))))
    if args.items and unnamed and "imported_from" in old.summary:
        old = load_run(args.run, items=read_items(args.items)[: len(old.items)], task=args.task)
        print(f"The rows of {args.run} are taken as the first {len(old.items):,} of {args.items}.")
    options = reading_options(args) | {"features": args.features, "seed": args.seed}
    inputs = old, named_inputs(args)
    with OutputFolder(args.out, overwrite=args.overwrite).claim(inputs) as folder:
        placed = place_items(old, args.triplets or None, **options)
        folder.publish(lambda staging: write_run(placed, staging))
    print(placed.summary["notes"][-1])
    posterior, (lower, upper) = placed.posterior, placed.posterior.interval()
    features = np.flatnonzero(posterior.is_feature)
    if placed.dimensions:
        print("Their place on any continuum or circle and their highest features (90% intervals):")
    for row in range(len(old.items), len(placed.items))[: _SHOWN if placed.dimensions else 0]:
        values = np.column_stack([posterior.embedding[row], lower[row], upper[row]])
        highest = features[values[features, 0].argsort()[:-3:-1]]
        shown = (
            f"{placed.dimensions[at]} {_with_interval(posterior.kinds[at], *values[at])}"
            for at in (*np.flatnonzero(~posterior.is_feature), *highest)
        )
        print(f"  {placed.items[row]}: {', '.join(shown)}")
    print(f"Saved in {args.out}")


def _with_interval(kind: str, value: float, lower: float, upper: float) -> str:
    if kind != CIRCLE:
        return f"{value:.2f} ({lower:.2f} to {upper:.2f})"
    ends = "anywhere" if upper - lower >= 360 else f"{lower % 360:.0f}° to {upper % 360:.0f}°"
    return f"{value:.0f}° ({ends})"
