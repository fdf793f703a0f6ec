"""The tables of docs/results.md: the default model and SPoSE on THINGS."""

from typing import Any

import numpy as np
from common import THINGS, run_sections, table, things

from pyro_vice import Run, fit_embedding, place_items
from pyro_vice.analyses.agreement import correlations

FEATURES = THINGS / "name_features.npy"


def fit(rows: int, **options: Any) -> Run:
    return fit_embedding(things("train")[:rows], **options)


def row(rows: int, name: str, run: Run) -> tuple[Any, ...]:
    full, alone = (x.score(things("test_repeats")) for x in (run, run.dimensions_alone()))
    scores = f"{full.accuracy:.4f}", f"{full.paper_kl:.4f}", f"{alone.paper_kl:.4f}"
    return f"{rows:,}", name, *scores, len(run.dimensions)


HEADER = "Rows", "Model", "Accuracy", "KL", "KL, dimensions alone", "Dimensions"


def sizes() -> str:
    return table(HEADER, [row(n, "default", fit(n)) for n in (20_000, 67_500, 135_000, 450_000)])


def dimensions() -> str:
    """KL of the dimensions alone over three seeds, with a validation file and without."""
    rows = []
    for size in (67_500, 135_000):
        for name, held_out in (("cross-validated", None), ("20,000 more", things("validation"))):
            run = fit(size, validation=held_out, seeds=3, likelihood="dot")
            kls = [Run(seed).score(things("test_repeats")).paper_kl for seed in run.models(True)]
            count = run.summary["seeds"]["dimensions_mean"]
            rows.append((f"{size:,}", name, f"{np.mean(kls):.4f}", f"{count:.1f}"))
    return table(("Rows", "Validation", "KL", "Dimensions"), rows)


def spose() -> str:
    return table(HEADER, [row(n, "SPoSE", fit(n, method="spose")) for n in (67_500, 450_000)])


def features() -> str:
    runs = {n: fit(n, features=FEATURES) for n in (67_500, 450_000)}
    return table(HEADER, [row(n, "with name features", run) for n, run in runs.items()])


def seeds() -> str:
    """The dimensions are found before the remainder joins, so these fits leave it out."""
    run = fit(450_000, validation=things("validation"), seeds=8, likelihood="dot")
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
    run_sections(__doc__, sizes, dimensions, spose, features, seeds, new_items)
