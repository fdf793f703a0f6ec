"""`pyro-vice predict`: choice probabilities for any triplets."""

import argparse
import logging
import sys

from pyro_vice.cli.opening import RUN_HELP, add_judgment_arguments, judgment_options, open_run
from pyro_vice.cli.printing import describe_strangers
from pyro_vice.cli.reading import describe_reading
from pyro_vice.io.spreadsheet import write_csv
from pyro_vice.runs.folder import check_csv_target

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help=RUN_HELP)
    parser.add_argument("triplets", nargs="+", metavar="TRIPLETS", help="they need no answers")
    parser.add_argument("--out", metavar="FILE", help="a CSV file (default: print)")
    parser.add_argument("--average", action="store_true", help="average over the run's seeds")
    add_judgment_arguments(parser)


def run(args: argparse.Namespace) -> None:
    fitted = open_run(args)
    inputs = args.run, args.items, *args.triplets
    target = check_csv_target(args.out, *inputs) if args.out else sys.stdout
    shown = fitted.read_questions(args.triplets, **judgment_options(args))
    log.info(describe_reading(shown))
    if strangers := describe_strangers(fitted, shown):
        log.info(strangers)
    for warning in shown.reading.warnings:
        log.warning(warning)
    write_csv(fitted.predict(shown, average=args.average).round(6), target)
