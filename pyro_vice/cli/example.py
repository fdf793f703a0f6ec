"""`pyro-vice example`: write a simulated study, and fit it."""

import argparse
from pathlib import Path

from pyro_vice.cli import fit
from pyro_vice.data.example import example_features
from pyro_vice.io.spreadsheet import write_csv
from pyro_vice.planning.example import example_export
from pyro_vice.runs.folder import writing

_DATA, _FEATURES, _TRUTH = (f"simulated_{name}.csv" for name in ("study", "features", "truth"))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", default="example-run", metavar="DIR", help="default: example-run")
    add("--data-only", action="store_true", help="only write the simulated files there")
    add("--overwrite", action="store_true", help="replace the run in DIR; other files stay")


def run(args: argparse.Namespace) -> None:
    folder = Path(args.out)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    write_csv(example_export(), folder / _DATA)
    write_csv((example_features() > 0).astype(int).reset_index(), folder / _FEATURES)
    write_csv(example_features().reset_index(), folder / _TRUTH)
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
