"""`pyro-vice hints`: the properties and words that go with each dimension."""

import argparse
from typing import Any

import pandas as pd

from pyro_vice.cli.opening import add_run_argument, open_run
from pyro_vice.cli.output import add_overwrite_argument, check_outputs, table_targets
from pyro_vice.errors import InputError
from pyro_vice.io.properties import table_source
from pyro_vice.io.spreadsheet import write_csv
from pyro_vice.runs.folder import make_folder
from pyro_vice.settings import CIRCLE

_LEGEND = (
    "? marks an r that shuffled items could give somewhere in this table (p > 0.05). A continuum "
    "is listed from low to high, and a circle's r has no sign."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_argument(parser)
    add = parser.add_argument
    add(
        "tables",
        nargs="+",
        type=table_source,
        metavar="FILE",
        help="tables of the items' properties or captions; FILE:a,b picks columns",
    )
    add("--top", type=int, default=5, metavar="N", help="properties a dimension (default: 5)")
    add("--out", metavar="PATH", help="a folder, or a .csv file, for the table and the heat map")
    add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> None:
    from pyro_vice.analyses.correlates import WORD, dimension_correlates

    fitted, targets = open_run(args), table_targets(args.out, "correlates", ".pdf", ".png")
    if args.top < 1:
        raise InputError(f"`top` must be 1 or more, not {args.top}.")
    if not fitted.dimensions:
        raise InputError("The run found no dimension, so there is nothing to describe.")
    check_outputs(args, targets, fitted, makes_folder=True)
    table = dimension_correlates(fitted, args.tables)
    heading = "collocation  " if table["collocation"].notna().any() else ""
    print(f"{'r':>7}   {heading}property")
    for (name, items), kind in zip(fitted.outlines(5).items(), fitted.posterior.kinds, strict=True):
        rows, sign = table[table["dimension"] == name], "" if kind == CIRCLE else "+"
        print(f"{name} ({kind}): {items}")
        for row in rows[rows["kind"] != WORD][: args.top].itertuples():
            together = "" if pd.isna(row.collocation) else f"{row.collocation:.2f}"
            print(f"  {_r(row, sign, 5):6}  {together:{len(heading)}}{row.property}")
        if words := list(rows[rows["kind"] == WORD][: args.top].itertuples()):
            print("  words:", ", ".join(f"{row.property} ({_r(row, sign)})" for row in words))
    print(_LEGEND)
    if targets:
        from pyro_vice.report.correlates import correlates_figure
        from pyro_vice.report.figures import save_figure

        make_folder(targets[0].parent)
        write_csv(table.round(4), targets[0])
        save_figure(correlates_figure(table), *targets[1:])
        print(f"Wrote {', '.join(map(str, targets))}")


def _r(row: Any, sign: str, width: int = 1) -> str:
    return f"{row.r:{sign}{width}.2f}{'' if row.clear else '?'}"
