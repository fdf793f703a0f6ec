"""`pyro-vice curve`: how performance grows with the data."""

import argparse
from pathlib import Path

import pandas as pd

from pyro_vice.cli.fitting import add_study_arguments, read_study, runner_for
from pyro_vice.cli.reading import reading_options
from pyro_vice.errors import warn
from pyro_vice.io.spreadsheet import write_csv
from pyro_vice.protection import inputs_of
from pyro_vice.runs.folder import SUMMARY, OutputFolder, write_json
from pyro_vice.runs.privacy import without_folders
from pyro_vice.runs.storage import FORMAT_VERSION


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the curve").add_argument
    add("--test", metavar="FILE", help="score on these (default: half of the validation data)")
    add(
        "--fractions",
        type=float,
        nargs="+",
        metavar="X",
        help="shares of the training rows (default: 0.05 0.1 0.2 0.5 1)",
    )
    add("--subsets", type=int, default=3, metavar="N", help="most subsets a size (default: 3)")
    add("--seeds", type=int, default=2, metavar="N", help="fits a subset (default: 2)")
    add_study_arguments(parser)


def run(args: argparse.Namespace) -> None:
    study = read_study(args)

    from pyro_vice.report.figures import save_learning_curve
    from pyro_vice.workflow.curve import FRACTIONS, advice, curve_fits, summarise_curve, unseen_test
    from pyro_vice.workflow.resuming import working_in

    known = len(study.warnings)
    test = unseen_test(study, args.test, reading_options(args))
    design = {
        "fractions": args.fractions or FRACTIONS,
        "subsets": args.subsets,
        "seeds": args.seeds,
    }
    plan = study.plan(command="curve", test=test.fingerprint(), **design)
    rows = f"{len(test):,} judgments of {args.test or 'the tuning half of the validation data'}"
    folder, runner = OutputFolder(args.out, args.resume, args.overwrite), runner_for(args)
    with working_in(folder, study, runner, plan) as has_work:
        if not has_work:
            return
        fits = curve_fits(study, runner, test, **design)
        table = summarise_curve(fits)
        warnings = [*study.warnings, *runner.failures]
        paths = [one["path"] for one in inputs_of([study.inputs, test])]

        def write(staging: Path) -> None:
            write_csv(table, staging / "curve.csv")
            write_csv(fits, staging / "curve_fits.csv")
            save_learning_curve(table, test.chance, staging / "curve.png", staging / "curve.pdf")
            summary = {"format_version": FORMAT_VERSION, "curve": {"scored_on": rows}}
            summary = without_folders(summary | {"warnings": warnings}, paths)
            write_json(staging / SUMMARY, summary | {"plan": plan})

        folder.publish(write)
    print(f"\nMeans and 95% intervals on {rows}\n{_layout(table)}\n")
    print(args.as_flags(advice(table)))
    print(f"Saved in {args.out}: curve.csv, curve.png, curve.pdf", flush=True)
    warn(*warnings[known:])


def _layout(table: pd.DataFrame) -> str:
    shown = table[["method", "rows"]].assign(dimensions=table["dimensions"].round(1))
    for measure in ("accuracy", "cross_entropy"):
        shown[measure] = [
            f"{mean:.3f}" + ("" if pd.isna(lower) else f" ({lower:.3f} to {upper:.3f})")
            for mean, lower, upper in table.filter(regex=f"^{measure}").to_numpy()
        ]
    return shown.assign(across=table["interval_across"]).to_string(index=False)
