"""`pyro-vice identify`: name a concept from its features, or test how well that works."""

import argparse
from pathlib import Path

import pandas as pd

from pyro_vice.cli.output import add_overwrite_argument, check_outputs
from pyro_vice.errors import InputError
from pyro_vice.identification import CollocationClassifier, evaluation
from pyro_vice.identification.description import rank_concepts
from pyro_vice.identification.domains import read_domains
from pyro_vice.identification.ratings import Ratings, read_ratings
from pyro_vice.io.spreadsheet import write_csv
from pyro_vice.phrases import counted
from pyro_vice.runs.folder import make_folder

_TABLES, _FIGURE = ("accuracy.csv", "concepts.csv", "predictions.csv"), "residual_ranks.png"
_METHOD = "collocation"
_TOP = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "tables",
        nargs="+",
        metavar="FILE",
        help="one table a rater: words in the first column, a yes/no column for each feature",
    )
    ranking = parser.add_argument_group("to rank concepts for a list of features")
    for flag, meaning in (("--has", "has"), ("--lacks", "does not have")):
        ranking.add_argument(
            flag,
            nargs="+",
            action="extend",
            metavar="FEATURE",
            help=f"features that the concept {meaning}, each in quotes",
        )
    ranking.add_argument("--top", type=int, metavar="N", help=f"concepts to show (default {_TOP})")
    testing = parser.add_argument_group("otherwise, each rater is held out in turn")
    testing.add_argument("--domains", metavar="FILE", help="a table of each word's domain")
    testing.add_argument(
        "--variant",
        choices=("nonnegative", "lasso", "l1_error"),
        help="the sparse code (default nonnegative; l1_error is slow)",
    )
    testing.add_argument(
        "--paper", action="store_true", help="use the method as the paper states it"
    )
    testing.add_argument(
        "--out", type=Path, metavar="FOLDER", help="write the tables and the figure here"
    )
    add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> None:

    is_ranking = bool(args.has or args.lacks)
    for name in ("domains", "variant", "paper", "out"):
        if is_ranking and getattr(args, name):
            raise InputError(
                f"--{name} belongs to the evaluation. Remove it, or --has and --lacks."
            )
    if args.top is not None and (args.top < 1 or not is_ranking):
        raise InputError("--top needs a number of 1 or more, and features from --has or --lacks.")
    (_rank if is_ranking else _evaluate)(read_ratings(args.tables), args)


def _rank(ratings: Ratings, args: argparse.Namespace) -> None:

    ranking = rank_concepts(ratings, args.has or (), args.lacks or ())
    shown = ranking.head(args.top or _TOP)
    print(_as_text(shown))
    rest = ranking["probability"].iloc[len(shown) :]
    if len(rest):
        ties = (rest > shown["probability"].iloc[-1] * (1 - 1e-9)).sum()
        print(f"... and {len(rest):,} more" + (f", {ties:,} tied with the last" if ties else ""))
    print("\nCounts are the raters who agree that it has (+) or lacks (-) the feature.")


def _evaluate(ratings: Ratings, args: argparse.Namespace) -> None:

    domains = read_domains(args.domains, ratings.words) if args.domains else None
    if args.out:
        check_outputs(args, [args.out / name for name in (*_TABLES, _FIGURE)], makes_folder=True)
        make_folder(args.out)
    build = CollocationClassifier.from_paper if args.paper else CollocationClassifier
    models = {_METHOD: build(args.variant or "nonnegative"), **evaluation.baselines()}
    predictions = evaluation.leave_one_rater_out(ratings, models)
    accuracy = evaluation.accuracy_table(predictions, domains)
    own = predictions[predictions["method"] == _METHOD]
    concepts = []
    for some in ratings.sets():
        concepts.append(evaluation.concept_table(own[own["rater"].isin(some.raters)], domains))
        sizes = counted(len(some.words), "word"), counted(len(some.features), "feature")
        print(f"{sizes[0]} x {sizes[1]}, {len(some.raters)} raters")
        hardest = concepts[-1].drop_duplicates("word").query("accuracy < 1").tail(5)[::-1]
        if len(hardest):
            pairs = [f"{row.word} (taken for {row.mistaken_for})" for row in hardest.itertuples()]
            print(f"  most ambiguous: {', '.join(pairs)}")
    print(f"\nAccuracy on the held-out rater\n{_as_text(accuracy)}\n")
    if not args.out:
        print("Add --out FOLDER for every prediction and the figure of ranks by residual.")
        return
    from pyro_vice.report.identification import save_residual_ranks

    tables = accuracy, pd.concat(concepts), predictions.astype({"rank": "Int64"})
    for name, table in zip(_TABLES, tables, strict=True):
        write_csv(table, args.out / name)
    save_residual_ranks(concepts, args.out / _FIGURE)
    print(f"Wrote {', '.join(_TABLES)} and {_FIGURE} to {args.out}")


def _as_text(table: pd.DataFrame) -> str:
    """Labels on the left, and shares as percentages."""
    heading = table.columns[0]
    width = max(map(len, [heading, *table[heading]]))
    return table.to_string(
        index=False,
        header=[heading.ljust(width), *(f" {name}" for name in table.columns[1:])],
        formatters={heading: lambda label: label.ljust(width)},
        float_format="{:.1%}".format,
    )
