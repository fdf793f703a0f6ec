"""Time `read_triplets` against `pandas.read_csv` and `factorize` on one large text file.

    python benchmarks/reading.py [--rows 5000000] [--names] [--choice]

The target is a ratio under 1.5. Times are CPU seconds, without start-up. To measure another
version of the package, put its folder in PYTHONPATH.
"""

import argparse
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from pyro_vice import read_triplets

N_ITEMS = 1854


def write_study(path: Path, rows: int, names: bool, choice: bool) -> None:
    rng = np.random.default_rng(0)
    labels = np.array([f"object_{i}" if names else str(i) for i in range(N_ITEMS)], dtype=object)
    steps = rng.integers(1, N_ITEMS // 2, size=(rows, 3))
    steps[:, 0] = rng.integers(N_ITEMS, size=rows)
    frame = pd.DataFrame(labels[steps.cumsum(axis=1) % N_ITEMS], dtype=object)
    if choice:
        frame.columns = ["image1", "image2", "image3"]
        frame["choice"], frame["subject_id"] = rng.integers(1, 4, rows), np.arange(rows) // 1000
    frame.to_csv(path, sep=" ", header=choice, index=False)


def read_with_pandas(path: Path) -> object:
    return pd.factorize(pd.read_csv(path, sep=" ").iloc[:, :3].to_numpy().ravel("K"))


def seconds(read: Callable[[Path], object], path: Path) -> float:
    start = time.process_time()
    read(path)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--names", action="store_true", help="items as names instead of ids")
    parser.add_argument("--choice", action="store_true", help="as a raw THINGS table")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "triplets.txt")
        write_study(path, args.rows, args.names, args.choice)
        # The two alternate, so that a busy machine slows both alike.
        times = [
            [seconds(read, path) for read in (read_with_pandas, read_triplets)]
            for _ in range(args.repeats)
        ]
        tracemalloc.start()
        triplets = read_triplets(path)
        peak = tracemalloc.get_traced_memory()[1]
    baseline, ours = np.min(times, axis=0)
    print(f"{len(triplets):,} rows, best of {args.repeats}")
    print(f"read_csv and factorize  {baseline:.2f} s")
    print(f"read_triplets           {ours:.2f} s, arrays of {peak / 2**20:.0f} MB at the peak")
    print(f"ratio                   {ours / baseline:.2f} (target: under 1.5)")


if __name__ == "__main__":
    main()
