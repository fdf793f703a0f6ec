"""`pyro-vice compare`: paired differences between runs on held-out judgments."""

import argparse

from pyro_vice.analyses.comparison import MODELS, compare_runs
from pyro_vice.cli.opening import RUN_HELP, add_judgment_arguments, judgment_options, open_run
from pyro_vice.cli.output import add_overwrite_argument, check_outputs, csv_target
from pyro_vice.io.spreadsheet import write_csv

_MEASURES = {"log_score": "log score", "accuracy": "accuracy", "kl": "KL", "squared_error": "MSE"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", nargs="+", metavar="RUN", help=RUN_HELP)
    add("--test", metavar="FILE", help="default: the rows that all the runs held out")
    add("--model", choices=MODELS, help="which to score (default: the one in which they differ)")
    add("--average", action="store_true", help="average over each run's seeds")
    add("--out", metavar="FILE", help="also write the table as CSV")
    add_judgment_arguments(parser)
    add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> None:
    runs = {source: open_run(args, source) for source in args.runs}
    check_outputs(args, [target := csv_target(args.out)], *runs.values())
    table = compare_runs(
        runs, args.test, model=args.model, average=args.average, **judgment_options(args)
    )
    differences = " and ".join(table.attrs["differences"])
    why = (
        f", since the runs differ in their {differences}" if differences and not args.model else ""
    )
    print(f"Scoring {table.attrs['model']}{why}.")
    source = args.test or "the held-out rows"
    people = table["people"].max()
    units = "the distinct questions" + (f" and the {people:,} people" if people > 1 else "")
    print(f"{table.attrs['judgments']:,} judgments of {source}; the evidence counts {units}")
    for reason, count in table.attrs["set_aside"].items():
        print(f"  set aside {count:,}: {reason}")
    for (first, second), pair in table.groupby(["first", "second"], sort=False):
        print(f"\n{first} against {second}")
        print(
            f"  {'':<10}{'first':>9}{'second':>9}{'difference':>12}{'s.e.':>8}"
            f"{'95% interval':>21}{'t':>7}{'p':>9}{'questions':>11}"
        )
        for row in pair.itertuples():
            print(
                f"  {_MEASURES[row.measure]:<10}{row.first_mean:9.4f}{row.second_mean:9.4f}"
                f"{row.difference:+12.4f}{row.se:8.4f}{row.low:+10.4f} to {row.high:+.4f}"
                f"{row.t:7.2f}{row.p:9.2g}{row.triplets:11,}"
            )
        lead = pair.iloc[0]
        if lead["preferred"]:
            print(f"  By log score, {lead['preferred']} predicts better.")
        elif lead["p"] < 0.05:
            noise = lead["seed_noise"]
            print(f"  No clear difference: two seeds of one model can differ by {noise:.3f}.")
            if not (runs[str(first)].seeds and runs[str(second)].seeds):
                print("  To see how much they do here, fit each model with --seeds 5.")
        else:
            print("  No clear difference in log score.")
    if target:
        write_csv(table, target)
