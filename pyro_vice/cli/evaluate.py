"""`pyro-vice evaluate`: score a run on judgments."""

import argparse
import json
from dataclasses import asdict

from pyro_vice.cli.opening import RUN_HELP, add_judgment_arguments, judgment_options, open_run
from pyro_vice.cli.printing import describe_scores, describe_strangers
from pyro_vice.cli.reading import describe_reading
from pyro_vice.errors import warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help=RUN_HELP)
    parser.add_argument("triplets", nargs="+", metavar="TRIPLETS", help="judgments to score on")
    parser.add_argument("--average", action="store_true", help="average over the run's seeds")
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    parser.add_argument("--paper", action="store_true", help="add the paper's ceiling and KL")
    add_judgment_arguments(parser)


def run(args: argparse.Namespace) -> None:
    fitted = open_run(args)
    triplets = fitted.read(args.triplets, **judgment_options(args))
    scores = fitted.score(triplets, average=args.average)
    is_choice = triplets.values is None  # r and RMSE are of predictions for the population
    rows, seen = triplets.reading.source, int(fitted.seen(triplets).sum())
    if (count := len(fitted.models(args.average))) > 1:
        rows += f", predictions averaged over {count} seeds"
    if args.json:
        facts: dict[str, object] = {"rows": rows, "model": fitted.model_name, "trained_on": seen}
        facts["set_aside"] = triplets.reading.set_aside
        facts |= fitted.known_people(triplets)
        print(json.dumps(facts | asdict(scores), indent=2), flush=True)
    else:
        lines = [describe_reading(triplets), describe_strangers(fitted, triplets) * is_choice]
        print(
            *filter(None, lines),
            describe_scores(asdict(scores), rows, fitted.model_name),
            sep="\n",
            flush=True,
        )
        if args.paper and is_choice and scores.repeated_triplets:
            print(
                f"  As the paper defines them, the ceiling is {scores.paper_ceiling:.4f} and KL is "
                f"{scores.paper_kl:.4f}. Few repeats make both too high."
            )
    warn(*triplets.reading.warnings)
    if not scores.beats_chance():
        warn(
            "That is not clearly better than chance. Check that the file labels its items as the "
            "run does (--id-base), and with `pyro-vice inspect` how its answers are read."
        )
