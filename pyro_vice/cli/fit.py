"""`pyro-vice fit`: fit an embedding to triplet judgments."""

import argparse

from pyro_vice.cli.fitting import add_run_arguments, add_study_arguments, make_run, read_study

OVERVIEW = """%(prog)s FILE --out DIR [options]

Find the dimensions behind people's judgments, and a model that predicts them.

Most studies need only some of these:
  --columns A,B,C    the columns of items
  --choice COLUMN    the column with the answer
  --task TASK        odd-one-out, anchor, rank, pairs, similarity, and more
  --people           estimate each participant's weights, and find careless ones
  --group COLUMN     test whether groups or conditions differ
  --hypothesis FILE  test whether choices follow these properties of the items
  --recipe quick     take a first look

Check first how a file is read, with `pyro-vice inspect`. Every option follows."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_arguments(parser)
    add_run_arguments(parser)


def run(args: argparse.Namespace) -> None:
    study = read_study(args)
    from pyro_vice.workflow.analysis import analyse

    make_run(args, study, analyse)
