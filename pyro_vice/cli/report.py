"""`pyro-vice report`: make a run's report again."""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from pyro_vice.cli.opening import (
    add_labels_argument,
    add_run_argument,
    as_asked,
    open_stored,
    remember_labels,
)
from pyro_vice.cli.output import add_overwrite_argument, check_outputs
from pyro_vice.errors import InputError
from pyro_vice.io.properties import table_source
from pyro_vice.runs.folder import NAMES, REPORT, make_folder, set_aside
from pyro_vice.runs.names import write_names
from pyro_vice.runs.run import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_argument(parser)
    add_labels_argument(parser)
    add = parser.add_argument
    add("--out", metavar="FILE", help=f"default: RUN/{REPORT}")
    add_content_arguments(parser)
    add(
        "--table",
        nargs="+",
        default=(),
        metavar="FILE",
        help="the paper's table: .csv, .docx, .tex",
    )
    add("--figures", metavar="DIR", help="also save each plot as a file")
    add("--format", choices=("pdf", "svg", "png"), default="pdf", help="of those (default: pdf)")
    add_overwrite_argument(parser)


def add_content_arguments(group: Any) -> None:
    group.add_argument(
        "--images", metavar="DIR", help="pictures, sounds or videos named after the items"
    )
    group.add_argument(
        "--hints",
        nargs="+",
        type=table_source,
        metavar="FILE",
        help="tables of the items' properties or captions, to suggest names",
    )


def hints_for(
    tables: Sequence[str] | None, fitted: Run | None = None, items: Sequence[str] = ()
) -> pd.DataFrame | None:
    """A run's correlates. With `items` instead, a quiet check that the tables will serve."""
    if not tables:
        return None
    from pyro_vice.analyses.correlates import dimension_correlates, read_properties

    if fitted is not None:
        return dimension_correlates(fitted, tables)
    logging.disable(logging.WARNING)
    try:
        read_properties(tables, items)
    finally:
        logging.disable(logging.NOTSET)
    return None


def run(args: argparse.Namespace) -> None:
    from pyro_vice.analyses.correlates import best_correlates
    from pyro_vice.report.figures import make_figure, plots_for, save_figure
    from pyro_vice.report.page import is_own_report, write_report
    from pyro_vice.report.table import check_table, save_table

    stored, folder = open_stored(args), Path(args.run)
    fitted = as_asked(stored, args)
    if not (args.out or folder.is_dir()):
        raise InputError(f"{folder} is not a run folder, so say where the page goes with --out.")
    target = Path(args.out or folder / REPORT)
    plots = plots_for(fitted) if args.figures else []
    figures = {Path(args.figures, f"{plot.name}.{args.format}"): plot.name for plot in plots}
    for table in args.table:
        check_table(fitted, table)
    check_outputs(args, [None if is_own_report(fitted, target) else target, *args.table], fitted)
    check_outputs(args, figures, fitted, makes_folder=True)
    hints = hints_for(args.hints, fitted)
    write_report(fitted, target, images=args.images, hints=hints, overwrite=args.overwrite)
    print(f"Wrote {target}")
    if args.names and folder.is_dir():
        _remember_names(stored, fitted, folder / NAMES, Path(args.names))
    remember_labels(args, fitted)
    for table in args.table:
        save_table(fitted, Path(table), None if hints is None else best_correlates(hints))
        print(f"Wrote {table}")
    if args.figures:
        make_folder(args.figures)
        for file, plot in figures.items():
            save_figure(make_figure(fitted, plot), file)
        print(f"Wrote {', '.join(file.name for file in figures)} in {args.figures}")


def _remember_names(before: Run, after: Run, kept: Path, given: Path) -> None:
    labels = after.posterior.dimensions
    changes = [
        f"  {label}: "
        + (f"{old!r} is now " if old != label else "")
        + (repr(new) if new != label else "unnamed")
        for label, old, new in zip(labels, before.dimensions, after.dimensions, strict=True)
        if old != new
    ]
    if (changes or after.named_at != before.named_at) and given.resolve() != kept.resolve():
        set_aside(kept)
        write_names(after, kept)
    title = f"Kept the names in {kept}; figures and exports now use them"
    print("\n".join([title, *changes]) if changes else "No name changed.")
