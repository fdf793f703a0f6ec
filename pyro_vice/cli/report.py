"""`pyro-vice report`: make a run's report again."""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pyro_vice.cli.opening import add_run_argument, open_run
from pyro_vice.cli.output import add_overwrite_argument, check_outputs
from pyro_vice.errors import InputError
from pyro_vice.io.properties import table_source
from pyro_vice.runs.folder import NAMES, REPORT, make_folder, set_aside
from pyro_vice.runs.names import write_names
from pyro_vice.runs.run import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_argument(parser)
    add = parser.add_argument
    add("--out", metavar="FILE", help=f"default: RUN/{REPORT}")
    add_content_arguments(parser)
    add("--figures", metavar="DIR", help="also save each plot as a file")
    add("--format", choices=("pdf", "svg", "png"), default="pdf", help="of those (default: pdf)")
    add_overwrite_argument(parser)


def add_content_arguments(group: Any) -> None:
    group.add_argument("--images", metavar="DIR", help="pictures named after the items")
    group.add_argument(
        "--hints",
        nargs="+",
        type=table_source,
        metavar="FILE",
        help="tables of the items' properties or captions, to suggest names",
    )


def hints_for(
    tables: Sequence[str] | None, fitted: Run | None = None, items: Sequence[str] = ()
) -> dict[str, list[tuple[str, float]]] | None:
    """A run's naming hints. With `items` instead, a quiet check that the tables will serve."""
    if not tables:
        return None
    from pyro_vice.analyses.correlates import dimension_correlates, hints_from, read_properties

    if fitted is not None:
        return hints_from(dimension_correlates(fitted, tables))
    logging.disable(logging.WARNING)
    try:
        read_properties(tables, items)
    finally:
        logging.disable(logging.NOTSET)
    return None


def run(args: argparse.Namespace) -> None:
    from pyro_vice.report.figures import make_figure, plots_for, save_figure
    from pyro_vice.report.page import is_own_report, write_report

    fitted, folder = open_run(args), Path(args.run)
    if not (args.out or folder.is_dir()):
        raise InputError(f"{folder} is not a run folder, so say where the page goes with --out.")
    target = Path(args.out or folder / REPORT)
    plots = plots_for(fitted) if args.figures else []
    figures = {Path(args.figures, f"{plot.name}.{args.format}"): plot.name for plot in plots}
    check_outputs(args, [] if is_own_report(fitted, target) else [target], fitted)
    check_outputs(args, figures, fitted, makes_folder=True)
    hints = hints_for(args.hints, fitted)
    write_report(fitted, target, images=args.images, hints=hints, overwrite=args.overwrite)
    print(f"Wrote {target}")
    if args.names and folder.is_dir() and Path(args.names).resolve() != (folder / NAMES).resolve():
        set_aside(folder / NAMES)
        if fitted.names:
            write_names(fitted.names, folder / NAMES)
        print(f"Kept the names in {folder / NAMES}; exports now use them")
    if args.figures:
        make_folder(args.figures)
        for file, plot in figures.items():
            save_figure(make_figure(fitted, plot), file)
        print(f"Wrote {', '.join(file.name for file in figures)} in {args.figures}")
