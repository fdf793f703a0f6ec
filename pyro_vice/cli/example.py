"""`pyro-vice example`: write a simulated study, and fit it."""

import argparse
import io
from pathlib import Path

import pandas as pd

from pyro_vice.cli import fit
from pyro_vice.cli.output import add_overwrite_argument, check_outputs
from pyro_vice.data.example import example_features
from pyro_vice.io.spreadsheet import write_csv
from pyro_vice.runs.folder import make_folder

_DATA, _FEATURES, _TRUTH = (f"simulated_{name}.csv" for name in ("study", "features", "truth"))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", default="example-run", metavar="DIR", help="default: example-run")
    add("--data-only", action="store_true", help="only write the simulated files there")
    add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> None:
    from pyro_vice.planning.example import example_export

    folder, truth = Path(args.out), example_features()
    tables = {
        folder / _DATA: example_export(),
        folder / _FEATURES: (truth > 0).astype(int).reset_index(),
        folder / _TRUTH: truth.reset_index(),
    }
    missing = {file: table for file, table in tables.items() if not _holds(file, table)}
    check_outputs(args, missing, makes_folder=True)
    make_folder(folder)
    for file, table in missing.items():
        write_csv(table, file)
    print("These data are simulated: no person made the choices, and the features that")
    print(f"produced them are model-labelled. In {folder}: {_DATA}, {_FEATURES}, {_TRUTH}")
    if args.data_only:
        return
    arguments = [str(folder / _DATA), "--columns", "left,middle,right", "--choice", "odd_one"]
    arguments += ["--out", str(folder), "--overwrite" if args.overwrite else "--resume"]
    print(f"\npyro-vice fit {' '.join(arguments[:-1])}\n")
    parser = argparse.ArgumentParser()
    fit.add_arguments(parser)
    fit.run(parser.parse_args(arguments, argparse.Namespace(command="fit", as_flags=args.as_flags)))


def _holds(file: Path, table: pd.DataFrame) -> bool:
    write_csv(table, text := io.StringIO())
    return file.is_file() and file.read_bytes() == text.getvalue().encode()
