"""`pyro-vice plan`: what a larger study would buy."""

import argparse
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import pandas as pd

from pyro_vice.cli.output import add_overwrite_argument, check_outputs, csv_target
from pyro_vice.data.tasks import TASKS
from pyro_vice.errors import InputError
from pyro_vice.io.properties import table_source
from pyro_vice.io.spreadsheet import write_csv
from pyro_vice.phrases import quoted
from pyro_vice.runs.opening import load_run

_LIMITS = (
    "The forecast takes the pilot's model for the truth. It cannot foresee dimensions too faint to "
    "show in the pilot, which would add to the gain, nor participants who answer differently."
)
_ASSUMPTIONS = (
    "Recovered are the assumed dimensions that an established one matches. Here all count about "
    "equally, and everyone answers alike. A fainter dimension, or people who differ, need more."
)
_ASSUMED = ("circles", "accuracy", "task", "shown", "picks")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "run",
        type=table_source,
        metavar="RUN|TABLE",
        help="a pilot's run folder, or a table of assumed dimensions; FILE:a,b picks columns",
    )
    add("--trials", type=int, required=True, metavar="N", help="the total, any pilot included")
    add("--out", metavar="FILE", help="a CSV file; the curve goes beside it, as PNG and PDF")
    add(
        "--scenarios",
        type=int,
        metavar="N",
        help="studies to simulate (default: 6, or 3 of a table)",
    )
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    add_overwrite_argument(parser)

    add = parser.add_argument_group("with a table of assumed dimensions").add_argument
    add("--circles", type=lambda text: text.split(","), metavar="A,B", help="columns in degrees")
    add(
        "--accuracy",
        type=float,
        metavar="X",
        help="the noise ceiling (default: halfway between chance and the most that they allow)",
    )
    add("--task", choices=TASKS, help="default: odd-one-out")
    add("--shown", type=int, metavar="N", help="items a trial (default: the fewest)")
    add("--picks", type=int, metavar="N", help="choices in a ranking (default: 1)")


def run(args: argparse.Namespace) -> None:
    target = csv_target(args.out)
    files = [target, target.with_suffix(".png"), target.with_suffix(".pdf")] if target else []
    table = (_from_table if Path(args.run).is_file() else _from_pilot)(args, files)
    if files:
        from pyro_vice.report.forecast import save_forecast

        write_csv(table, files[0])
        save_forecast(table, files[1:])
        print(f"Saved {', '.join(map(str, files))}")


def _from_table(args: argparse.Namespace, files: Sequence[Path]) -> pd.DataFrame:
    check_outputs(args, files)

    from pyro_vice.planning.assumed import SCENARIOS, assumed_run, forecast_dimensions

    given = {name: value for name in _ASSUMED if (value := getattr(args, name)) is not None}
    truth = assumed_run(args.run, **given)
    print(f"Assumed: {len(truth.items):,} items, in the {truth.task} task")
    for kind in dict.fromkeys(kinds := truth.posterior.kinds):
        print(f"  {kind}: {quoted(compress(truth.dimensions, map(kind.__eq__, kinds)), 12)}")
    accuracy = truth.summary["assumed_accuracy"]
    print(f"They predict {accuracy:.0%} of the choices (--accuracy).\n", flush=True)
    scenarios = SCENARIOS if args.scenarios is None else args.scenarios
    table = forecast_dimensions(
        truth, args.trials, scenarios=scenarios, seed=args.seed, progress=True
    )
    layout = "{established:.1f} ({established_fewest:.0f} to {established_most:.0f})"
    columns = {
        "trials": table["trials"].map("{:,}".format),
        "found": table["found"],
        "established (range)": [layout.format(**row) for _, row in table.iterrows()],
        f"recovered, of {len(truth.dimensions)}": table["recovered"],
    }
    print(pd.DataFrame(columns).to_string(index=False, float_format="{:.1f}".format))
    print(f"\n{_ASSUMPTIONS}")
    return table


def _from_pilot(args: argparse.Namespace, files: Sequence[Path]) -> pd.DataFrame:
    pilot = load_run(args.run)
    if given := [name for name in _ASSUMED if getattr(args, name) is not None]:
        raise InputError(f"--{given[0]} goes with a table of assumed dimensions, not with a pilot.")
    check_outputs(args, files, pilot)

    from pyro_vice.planning.forecast import SCENARIOS, advice, forecast_study

    scenarios = SCENARIOS if args.scenarios is None else args.scenarios
    table = forecast_study(pilot, args.trials, scenarios=scenarios, seed=args.seed, progress=True)
    print(
        f"{_layout(table)}\n\n"
        "The gain is the fall in held-out cross-entropy from the pilot's, in nats. Endless trials "
        f"would gain about {table['gain_limit'].iloc[0]:.3f}.\n{advice(table)}\n{_LIMITS}"
    )
    return table


def _layout(table: pd.DataFrame) -> str:
    gains = [
        f"{row.gain:.3f} ({row.gain_lower:.3f} to {row.gain_upper:.3f})"
        for row in table[1:].itertuples()
    ]
    columns = {
        "trials": table["trials"].map("{:,}".format),
        "gain (90% interval)": ["the pilot", *gains],
        "accuracy": table["accuracy"],
        "similarities: r with truth": table["similarity_r"],
        "their error": table["similarity_error"],
    }
    return pd.DataFrame(columns).to_string(index=False, float_format="{:.3f}".format)
