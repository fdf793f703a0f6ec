"""`pyro-vice fit`: fit an embedding to triplet judgments."""

import argparse
from typing import Any

from pyro_vice.cli.fitting import add_run_arguments, add_study_arguments, make_run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_arguments(parser)
    add_run_arguments(parser)


def run(args: argparse.Namespace) -> None:
    def work(study: Any, runner: Any) -> Any:
        from pyro_vice.study.analysis import analyse

        return analyse(study, runner, args.seeds, args.halves)

    make_run(args, work)
