"""The tables of docs/results.md: the default model and SPoSE on THINGS."""

from typing import Any

import numpy as np
import pandas as pd
from common import THINGS, run_sections, table, things

from pyro_vice import Run, fit_embedding, load_run, place_items
from pyro_vice.analyses.agreement import correlations

FEATURES = THINGS / "name_features.npy"


def fit(rows: int, **options: Any) -> Run:
    return fit_embedding(things("train")[:rows], halves="none", **options)


def among_48(run: Run) -> float:
    """The r with the similarities of 48 objects, all of whose triplets people judged."""
    true = pd.read_csv(THINGS / "similarity48.csv")
    ours = run.similarity(subset=sorted({*true["item_1"], *true["item_2"]})).stack()
    return np.corrcoef(
        ours[list(zip(true["item_1"], true["item_2"], strict=True))], true["similarity"]
    )[0, 1]


def row(rows: int, name: str, run: Run) -> tuple[Any, ...]:
    full, alone = (x.score(things("test_repeats")) for x in (run, run.dimensions_alone()))
    scores = f"{full.accuracy:.4f}", f"{full.paper_kl:.4f}", f"{alone.paper_kl:.4f}"
    return f"{rows:,}", name, *scores, len(run.dimensions), f"{among_48(run):.3f}"


HEADER = "Rows", "Model", "Accuracy", "KL", "KL, dimensions alone", "Dimensions", "r, 48 objects"


def sizes() -> str:
    return table(HEADER, [row(n, "default", fit(n)) for n in (20_000, 67_500, 135_000, 450_000)])


def spose() -> str:
    return table(HEADER, [row(n, "SPoSE", fit(n, method="spose")) for n in (67_500, 450_000)])


def published() -> str:
    files = "published_vice_embedding.npy", "spose66.csv"
    runs = {
        name: load_run(THINGS / name, items=things("train").items if ".npy" in name else None)
        for name in files
    }
    return table(HEADER[1:], [row(0, name, run)[1:] for name, run in runs.items()])


def features() -> str:
    runs = {n: fit(n, features=FEATURES) for n in (67_500, 450_000)}
    return table(HEADER, [row(n, "with name features", run) for n, run in runs.items()])


def shuffled_features() -> str:
    """Features in the wrong order should change nothing. These are the dimensions alone."""
    real, rows = np.load(FEATURES), []
    for seed in range(3):
        kinds = None, np.random.default_rng(seed).permutation(real), real
        runs = (fit(67_500, features=x, seed=seed, likelihood="dot,own", folds=1) for x in kinds)
        rows.append([run.score(things("test_repeats")).paper_kl for run in runs])
    return table(("No features", "Shuffled", "Real"), [[f"{x:.4f}" for x in np.mean(rows, axis=0)]])


def seeds() -> str:
    """The dimensions are found before the remainder joins, so these fits leave it out."""
    run = fit(450_000, seeds=4, likelihood="dot,own", jobs=1)
    facts, published = run.summary["seeds"], np.load(THINGS / "published_vice_embedding.npy")
    matched = [(correlations(published, x.embedding).max(1) > 0.8).sum() for x in run.seeds]
    kls = [Run(seed).score(things("test_repeats")).paper_kl for seed in run.models(True)]
    share = facts["reproducible_kept"]
    figures = (
        f"{facts['dimensions_mean']:.1f} ({facts['dimensions_sd']:.2f})",
        f"{share['mean']:.1%} ({100 * share['sd']:.1f})",
        f"{np.mean(matched):.1f} ({np.std(matched, ddof=1):.1f})",
        f"{np.mean(kls):.4f} ({np.std(kls, ddof=1):.4f})",
    )
    return table(("Dimensions", "Reproducible", "Published ones matched", "KL"), [figures])


def new_items() -> str:
    """100 objects are left out, placed afterwards, and tested on validation rows that hold them."""
    train, held_out, random = things("train"), things("validation"), np.random.default_rng(0)
    labels, new = np.array(train.items), random.permutation(len(train.items))[:100]
    counts, holds_new = np.isin(train.indices, new).sum(1), np.isin(held_out.indices, new).any(1)
    old = np.delete(labels, new).tolist()
    run = fit_embedding(
        labels[train.indices[counts == 0]], labels[held_out.indices[~holds_new]], items=old
    )
    single = train.indices[counts == 1]
    few = labels[np.concatenate([single[(single == item).any(1)][:50] for item in new])]
    placed = {
        "Features alone": place_items(run, features=FEATURES, items=train.items),
        "50 triplets each": place_items(run, few),
        "Both": place_items(run, few, features=FEATURES, items=train.items),
        "For comparison: in training from the start": fit_embedding(train, held_out[~holds_new]),
    }
    test = held_out[holds_new]
    scores = {name: each.score(test) for name, each in placed.items()}
    rows = [(name, f"{s.accuracy:.3f}", f"{s.cross_entropy:.3f}") for name, s in scores.items()]
    return table(("Placed from", f"Accuracy on {len(test):,} judgments", "Cross-entropy"), rows)


if __name__ == "__main__":
    run_sections(__doc__, sizes, spose, published, features, shuffled_features, seeds, new_items)
