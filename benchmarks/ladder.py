"""The default fit at every size of study, on human data, and its honesty on simulated data."""

import tempfile
from pathlib import Path

import numpy as np
from common import DATA, run_sections, table, timed_python

from pyro_vice import (
    Judgments,
    NoDimensionsError,
    fit_embedding,
    load_run,
    read_triplets,
    simulate_choices,
)

# Cross-entropy on the test file, measured once elsewhere: the better of cblearn 0.4.0's SOE and
# STE, tuned on a tenth of the rows; and a prototype of the remainder alone.
RUNGS = {
    "markers16": {200: (0.686, 0.457), 1000: (0.458, 0.416), 9080: (0.390, 0.380)},
    "faces36": {
        220: (0.699, 0.669),
        1000: (0.624, 0.600),
        5000: (0.555, 0.548),
        29563: (0.532, 0.523),
    },
    "shapes300": {2000: (0.445, 0.378), 4500: (0.361, 0.342), 14094: (0.319, 0.316)},
    "shapes64": {1000: (0.674, 0.644), 7212: (0.592, 0.593)},
    "eggs30": {300: (0.504, 0.471), 3394: (0.474, 0.447)},
    "words30": {500: (0.599, 0.556), 3346: (0.545, 0.534)},
}


def study(name: str) -> tuple[Judgments, Judgments]:
    train = read_triplets(DATA / "ladder" / f"{name}_train.csv")
    return train, read_triplets(DATA / "ladder" / f"{name}_test.csv", items=train.items)


def ladder() -> str:
    """Further folds only steady the printed score, so one is enough here."""
    rows, scores = [], []
    for name, rungs in RUNGS.items():
        train, test = study(name)
        for size, baselines in rungs.items():
            run = fit_embedding(train[:size], folds=1)
            spose = _spose(train[:size], test)
            ours = [x.score(test).cross_entropy for x in (run, run.dimensions_alone())]
            scores.append([*ours, spose, *baselines])
            rows.append((name, f"{size:,}", len(run.dimensions), *_figures(scores[-1])))
    rows.append(("Mean", "", "", *(f"{x:.4f}" for x in np.mean(scores, axis=0))))
    ahead = sum(row[0] < row[3] for row in scores)
    header = "Study", "Rows", "Dimensions", "Default", "Dimensions alone", "SPoSE", "cblearn"
    return f"{table((*header, 'Prototype'), rows)}\n\nAhead of cblearn on {ahead} of {len(scores)}."


def _spose(train: Judgments, test: Judgments) -> float:
    try:
        return fit_embedding(train, method="spose", folds=1).score(test).cross_entropy
    except NoDimensionsError:
        return test.tasks[0].chance_cross_entropy


def _figures(values: list[float]) -> list[str]:
    return [f"{value:.3f}" for value in values]


def seconds() -> str:
    """The whole default command, with its five folds and its report."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, size in (("markers16", 1000), ("faces36", 5000), ("shapes300", 4500)):
            lines = (DATA / "ladder" / f"{name}_train.csv").read_text().splitlines()
            (file := Path(folder, f"{name}.csv")).write_text("\n".join(lines[: size + 1]))
            took, _ = timed_python("-m", "pyro_vice.fit", file, "--out", Path(folder, name))
            rows.append((name, f"{size:,}", f"{took:.1f}"))
    return table(("Study", "Rows", "Seconds"), rows)


def honesty() -> str:
    """Simulated: 30 items with four sparse dimensions, or with none."""
    rows, pairs = [], np.triu_indices(30, 1)
    for planted, size in ((0, 300), (0, 3000), (4, 300), (4, 1000), (4, 3000)):
        counts, covered, excess = [], [], []
        for seed in range(10):
            random = np.random.default_rng([seed, size, planted])
            truth = (random.random((30, 4)) < 0.3) * random.uniform(0.8, 2, (30, 4)) * (planted > 0)
            run = fit_embedding(simulate_choices(truth, size, seed=seed), folds=1)
            counts.append(len(run.dimensions))
            actual = load_run(truth).similarity().to_numpy()[pairs]
            lower, upper = (x.to_numpy()[pairs] for x in run.similarity_interval(draws=200))
            covered.append(np.mean((lower <= actual) & (actual <= upper)))
            test = simulate_choices(truth, 5000, seed=100 + seed)
            excess.append(run.score(test).cross_entropy - load_run(truth).score(test).cross_entropy)
        found = f"{np.mean(counts):.1f}", sum(count > planted for count in counts)
        rows.append(
            (planted, f"{size:,}", *found, f"{np.mean(covered):.0%}", f"{np.mean(excess):.3f}")
        )
    header = "Planted", "Rows", "Mean found", "Studies with too many, of 10"
    return table((*header, "90% intervals cover", "Cross-entropy above the truth's"), rows)


if __name__ == "__main__":
    run_sections(__doc__, ladder, seconds, honesty)
