"""`pyro-vice plan`: what a larger study would buy."""

import argparse

import pandas as pd

from pyro_vice.cli.output import add_overwrite_argument, check_outputs, csv_target
from pyro_vice.io.spreadsheet import write_csv
from pyro_vice.runs.opening import load_run

_LIMITS = (
    "The forecast takes the pilot's model for the truth. It cannot foresee dimensions too faint to "
    "show in the pilot, which would add to the gain, nor participants who answer differently."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", help="the pilot's run folder")
    add("--trials", type=int, required=True, metavar="N", help="the total, the pilot included")
    add("--out", metavar="FILE", help="a CSV file; the curve goes beside it, as PNG and PDF")
    add("--scenarios", type=int, metavar="N", help="larger studies to simulate (default: 6)")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> None:
    pilot, target = load_run(args.run), csv_target(args.out)
    files = [target, target.with_suffix(".png"), target.with_suffix(".pdf")] if target else []
    check_outputs(args, files, pilot)

    from pyro_vice.planning.forecast import SCENARIOS, advice, forecast_study
    from pyro_vice.report.forecast import save_forecast

    scenarios = SCENARIOS if args.scenarios is None else args.scenarios
    table = forecast_study(pilot, args.trials, scenarios=scenarios, seed=args.seed, progress=True)
    print(
        f"{_layout(table)}\n\n"
        "The gain is the fall in held-out cross-entropy from the pilot's, in nats. Endless trials "
        f"would gain about {table['gain_limit'].iloc[0]:.3f}.\n{advice(table)}\n{_LIMITS}"
    )
    if files:
        write_csv(table, files[0])
        save_forecast(table, files[1:])
        print(f"Saved {', '.join(map(str, files))}")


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
