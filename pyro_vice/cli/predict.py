"""`pyro-vice predict`: choice probabilities for any triplets."""

import argparse
import logging
import sys

from pyro_vice.cli.opening import RUN_HELP, add_judgment_arguments, judgment_options, open_run
from pyro_vice.cli.output import add_overwrite_argument, check_outputs, csv_target
from pyro_vice.cli.printing import describe_strangers
from pyro_vice.cli.reading import describe_reading
from pyro_vice.errors import warn
from pyro_vice.io.spreadsheet import write_csv

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help=RUN_HELP)
    parser.add_argument("triplets", nargs="+", metavar="TRIPLETS", help="they need no answers")
    parser.add_argument("--out", metavar="FILE", help="a CSV file (default: print)")
    parser.add_argument("--average", action="store_true", help="average over the run's seeds")
    add_judgment_arguments(parser)
    add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> None:
    fitted = open_run(args)
    shown = fitted.read_questions(args.triplets, **judgment_options(args))
    check_outputs(args, [target := csv_target(args.out)], fitted, shown)
    log.info(describe_reading(shown))
    if strangers := describe_strangers(fitted, shown):
        log.info(strangers)
    warn(*shown.reading.warnings)
    write_csv(fitted.predict(shown, average=args.average).round(6), target or sys.stdout)
