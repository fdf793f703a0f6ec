"""`align` on THINGS, and its error rates on simulated data."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import THINGS, run_sections, table, timed_python

from pyro_vice import align_run, load_run, simulate_choices
from pyro_vice.analyses.item_statistics import matrix_correlation

FEATURES = ("name_features.npy", "published_vice_embedding.npy")


def _interval(row: pd.Series, column: str) -> str:
    return f"{row[column]:.3f} ({row[f'{column}_lower']:.3f} to {row[f'{column}_upper']:.3f})"


def things() -> str:
    """The whole command, for each file on its own."""
    items, rows, notes = THINGS / "items.txt", [], []
    with tempfile.TemporaryDirectory() as folder:
        run, out = Path(folder, "run"), Path(folder, "out")
        fit = ["fit", THINGS / "train.txt", "--items", items, "--id-base", 0, "--no-report"]
        timed_python("-m", "pyro_vice", *fit, "--out", run)
        for name in FEATURES:
            align = ["-m", "pyro_vice", "align", run, THINGS / name, "--feature-items", items]
            align.append("--overwrite")
            usual, _ = timed_python(*align, "--out", out)
            seconds, peak = timed_python(
                *align, "--test", THINGS / "test_repeats.txt", "--out", out
            )
            row = pd.read_csv(out / "alignment.csv").iloc[0]
            dimensions = pd.read_csv(out / "alignment_dimensions.csv")
            r2, matched = dimensions["r2"], dimensions["match_r"].dropna()
            rows.append(
                [name]
                + [_interval(row, column) for column in ("accuracy", "mapped_accuracy", "pearson")]
                + [f"{r2.median():.2f} ({r2.min():.2f} to {r2.max():.2f})"]
                + [
                    f"{(matched > 0.8).sum()} of {len(r2)}" if len(matched) else "",
                    f"{seconds:.0f}",
                ]
            )
            worst = "; ".join(dimensions.nsmallest(3, "r2")["top_items"])
            notes.append(f"{name}: {usual:.0f} s without --test, {peak:.1f} GB. Lowest R²: {worst}")
    notes.append(f"The run: {_interval(row, 'run_accuracy')}; ceiling {row['noise_ceiling']:.3f}")
    header = [
        "Features",
        "As they are",
        "After a map",
        "Pearson r",
        "R², median",
        "Matched",
        "Seconds",
    ]
    return "\n".join([table(header, rows), "", *notes])


def chance() -> str:
    """Features that say nothing about the items, and the coverage of the correlation's interval."""
    random, rows = np.random.default_rng(0), []
    for size in (12, 30, 100):
        results, r2 = [], []
        for seed in range(100):
            truth = random.uniform(0.8, 2.2, (size, 5)) * (random.random((size, 5)) < 0.35)
            noise = random.normal(size=(size, (5, 300)[seed % 2]))
            labels = [f"item{row}" for row in range(size)]
            truth, noise = pd.DataFrame(truth, labels), pd.DataFrame(noise, labels)
            found = align_run(load_run(truth), noise, simulate_choices(truth, 2000, seed=seed))
            results.append(found.table)
            r2 += list(found.dimensions["r2"])
        each = pd.concat(results)
        limits = {"accuracy": 1 / 3, "mapped_accuracy": 1 / 3, "pearson": 0}
        above = [f"{(each[f'{name}_lower'] > x).mean():.1%}" for name, x in limits.items()]
        mean, high = each["mapped_accuracy"].mean(), np.mean(np.array(r2) > 0.2)
        rows.append([size, f"{mean:.3f}", *above, f"{high:.1%}", f"{_coverage(size, random):.1%}"])
    header = ["Items", "Mean accuracy after a map", "Above chance: as they are", "After a map"]
    return table([*header, "Correlation", "R² above 0.2", "Coverage of r = 0.5"], rows)


def paired() -> str:
    """How often the paired tests err, on equally good sets and on sets that add nothing.

    The equal sets hold different dimensions of the same kind, so they differ in any one sample of
    items. A copy is the first set with noise added, and so has nothing of its own.
    """
    random, rows = np.random.default_rng(0), []
    for size in (12, 30, 100):
        results = []
        for seed in range(200):
            truth = random.uniform(0.8, 2.2, (size, 6)) * (random.random((size, 6)) < 0.35)
            width = (3, 300)[seed % 2]
            first, second = (
                half @ random.normal(size=(3, width)) / 3 if seed % 2 else half
                for half in np.split(truth + random.normal(0, 0.3, truth.shape), 2, axis=1)
            )
            sets = {"first": first, "equal": second, "noise": random.normal(size=(size, width))}
            sets["copy"] = first + random.normal(0, first.std(), first.shape)
            labels = [f"item{row}" for row in range(size)]
            truth, sets = (
                pd.DataFrame(truth, labels),
                {k: pd.DataFrame(x, labels) for k, x in sets.items()},
            )
            results.append(
                align_run(load_run(truth), sets, simulate_choices(truth, 2000, seed=seed)).contrasts
            )
        each = pd.concat(results).set_index(["second", "contrast"]).sort_index()
        differs, gains = each["p"] < 0.05, each["lower"] > 0
        shares = [differs["equal", contrast] for contrast in ("as they are", "after a map")]
        shares += [gains[name, "second adds"] for name in ("noise", "copy", "equal")]
        rows.append([size, *(f"{share.mean():.1%}" for share in shares)])
    header = ["Items", "Equal sets differ, as they are", "After a map", "Noise adds", "A copy adds"]
    return table([*header, "Three real dimensions add"], rows)


def _coverage(size: int, random: np.random.Generator) -> float:
    covered = []
    for _ in range(1000):
        shared, *own = random.normal(size=(3, size, 3))
        x, y = (np.hstack([shared, part]) for part in own)
        _, lower, upper = matrix_correlation(x @ x.T, y @ y.T)
        covered.append(lower < 0.5 < upper)
    return float(np.mean(covered))


if __name__ == "__main__":
    run_sections(__doc__, things, chance, paired)
