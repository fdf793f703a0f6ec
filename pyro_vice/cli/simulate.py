"""`pyro-vice simulate`: choices from an embedding or a feature matrix."""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from pyro_vice.data.tasks import TASKS
from pyro_vice.io.spreadsheet import write_csv
from pyro_vice.planning.simulation import simulate_choices
from pyro_vice.runs.folder import check_csv_target
from pyro_vice.runs.storage import load_run

_HEADERS = {"odd-one-out": "similar_1 similar_2 odd", "anchor": "anchor chosen other"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("embedding", metavar="EMBEDDING", help="a run, or any matrix or table of items x features")
    add("--trials", type=int, required=True, metavar="N", help="how many random triplets")
    add("--out", metavar="FILE", help="a CSV file (default: print)")
    add("--task", choices=TASKS, help="default: the run's, or odd-one-out")
    add("--items", metavar="FILE", help="names for the rows of a bare matrix")
    add("--noise-free", action="store_true", help="always keep the most similar pair")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")


def run(args: argparse.Namespace) -> None:
    source = Path(args.embedding)
    target = check_csv_target(args.out, source, args.items) if args.out else sys.stdout
    is_run = source.is_dir() or source.suffix == ".npz"
    triplets = simulate_choices(
        load_run(source, items=args.items) if is_run else source,
        args.trials,
        task=args.task,
        items=args.items,
        noise_free=args.noise_free,
        seed=args.seed,
    )
    labels = np.array(triplets.items, dtype=object)[triplets.indices]
    write_csv(pd.DataFrame(labels, columns=_HEADERS[triplets.task].split()), target)
    if args.out:
        print(f"Wrote {len(triplets):,} simulated {triplets.task} trials to {args.out}")
