"""`pyro-vice tune`: choose the prior's settings, and fit at the best."""

import argparse
import math

from pyro_vice.cli.fitting import add_run_arguments, add_study_arguments, make_run, read_study
from pyro_vice.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the search").add_argument
    add(
        "--grid",
        nargs="+",
        action="extend",
        metavar="NAME=V1,V2",
        help="values to try, such as spike=0.1,0.2 pi=0.4,0.6 (default: the paper's grid)",
    )
    add(
        "--search",
        choices=("quick", "full"),
        default="quick",
        help="drop poor settings early, or fit every one (default: quick)",
    )
    add_study_arguments(parser)
    add_run_arguments(parser)


def run(args: argparse.Namespace) -> None:
    grid = dict(map(_axis, args.grid)) if args.grid else None
    if grid and len(grid) < len(args.grid):
        raise InputError("--grid names a setting twice. List its values once, as in pi=0.4,0.6.")
    study = read_study(args)
    from pyro_vice.workflow.tuning import candidates, tune

    candidates(study, grid)  # a wrong grid should fail before the folder is made
    make_run(args, study, tune, grid=grid, search=args.search)


def _axis(text: str) -> tuple[str, list[float]]:
    name, _, values = text.partition("=")
    number = int if name == "dimensions" else float
    try:
        numbers: list[float] = [number(value) for value in values.split(",")]
    except ValueError:
        numbers = [math.nan]
    if not all(map(math.isfinite, numbers)):
        raise InputError(f"--grid takes a name and numbers, as in pi=0.4,0.6; not {text!r}.")
    return name.replace("-", "_"), numbers
