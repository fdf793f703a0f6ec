"""The tables of docs/results.md: VICE and SPoSE on human data, beside the paper."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from common import LAB, THINGS, run_sections, table, things

from pyro_vice import Run, fit_embedding, place_items, read_triplets, tune_prior
from pyro_vice.posterior import Posterior
from pyro_vice.posterior.scores import score
from pyro_vice.study.agreement import consensus, correlations
from pyro_vice.study.jobs import Job, Runner
from pyro_vice.study.preparation import prepare

SIZES = (67_500, 135_000, 450_000)
FEATURES = THINGS / "name_features.npy"
SPOSE_GRID = {"l1": (1, 1.5, 2, 2.5, 3, 4, 5.75, 7), "dimensions": (4, 8, 16, 100)}


def fit(rows: int, seeds: int = 3, **options: Any) -> Run:
    return fit_embedding(things("train")[:rows], things("validation"), seeds=seeds, **options)


def spose(rows: int, **options: Any) -> list[Posterior]:
    """Three seeds. One that ends with no dimension predicts chance, and counts."""
    study = prepare(things("train")[:rows], things("validation"), method="spose", **options)
    jobs = [Job(study.problem, replace(study.settings, seed=seed), "") for seed in range(3)]
    return [each.posterior for each in Runner().run(jobs)]


def means(seeds: Sequence[Posterior]) -> tuple[str, str, str]:
    """Accuracy, KL and dimensions on the paper's test set, as means over single seeds."""
    scores = [score(seed, things("test_repeats"), 100) for seed in seeds]
    # With no dimension every choice is a tie, which would count as wrong rather than as a guess.
    pairs = [(each.accuracy or each.chance, each.kl) for each in scores]
    accuracy, kl = np.mean(pairs, axis=0)
    return f"{accuracy:.4f}", f"{kl:.4f}", f"{np.mean([len(x.dimensions) for x in seeds]):.0f}"


def averaged(run: Run) -> str:
    scores = run.score(things("test_repeats"), average=True)
    return f"accuracy {scores.accuracy:.4f}, KL {scores.kl:.4f}"


def sizes() -> str:
    rows = []
    for size in SIZES:
        data = things("train")[:size], things("validation")
        tuned = tune_prior(*data, method="spose", grid=SPOSE_GRID, search="full")
        best = tuned.summary["tuning"]["best"]
        runs = {
            "VICE": fit(size).seeds,
            "SPoSE, the paper's λ": spose(size),
            f"SPoSE, tuned: λ {best['l1']:g} from {best['dimensions']} dimensions": spose(
                size, **best
            ),
        }
        rows += [(f"{size:,}", name, *means(members)) for name, members in runs.items()]
    return table(("Rows", "Model", "Accuracy", "KL", "Dimensions"), rows)


def seeds() -> str:
    rows, vice = [], fit(450_000, seeds=20)
    for name, run in (("VICE", vice), ("SPoSE", fit(450_000, seeds=20, method="spose"))):
        facts = run.summary["seeds"]
        shares = [
            f"{share['mean']:.1%} ({100 * share['sd']:.1f})" if share else "none pruned"
            for share in (facts["reproducible_kept"], facts["reproducible_pruned"])
        ]
        count = f"{facts['dimensions_mean']:.1f} ({facts['dimensions_sd']:.2f})"
        rows.append((name, len(run.seeds), count, *shares))
    first, second = consensus(vice.seeds[:10]), consensus(vice.seeds[10:])
    r = correlations(first.embedding, second.embedding)
    shared = ((r.max(0) > 0.8).sum() + (r.max(1) > 0.8).sum()) / sum(r.shape)
    header = "Model", "Seeds", "Dimensions (sd)", "Kept, reproducible (sd)", "Pruned, reproducible"
    return table(header, rows) + (
        f"\n\nVICE averaged over its seeds: {averaged(vice)}. The consensus of ten seeds and of "
        f"ten others have {r.shape[0]} and {r.shape[1]} dimensions, and share {shared:.0%}."
    )


def features() -> str:
    shuffled = np.random.default_rng(0).permutation(np.load(FEATURES))
    runs = {(size, "names"): fit(size, features=FEATURES) for size in (20_000, 67_500, 450_000)}
    runs[67_500, "shuffled"] = fit(67_500, features=shuffled)
    rows = [(f"{size:,}", kind, *means(run.seeds)) for (size, kind), run in runs.items()]
    return table(("Rows", "Features", "Accuracy", "KL", "Dimensions"), rows) + (
        f"\n\nAveraged over three seeds, on all rows: {averaged(runs[450_000, 'names'])}."
    )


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


def lab() -> str:
    """Ten splits, because a tenth of a small study is few triplets."""
    rows = []
    for name in ("markers16_odd.csv", "faces36_anchor.csv", "shapes300_anchor.csv"):
        triplets = read_triplets(LAB / name)
        runs = [fit_embedding(triplets, split_seed=split) for split in range(10)]
        accuracy = np.array([run.summary["scores"]["validation"]["accuracy"] for run in runs])
        unseen = np.mean([run.summary["scores"]["tuning_half"]["accuracy"] for run in runs])
        counts = [len(run.dimensions) for run in runs]
        spread = f"{accuracy.mean():.3f} ({accuracy.std(ddof=1):.3f})"
        dimensions = f"{min(counts)} to {max(counts)}"
        rows.append((f"`{name}`", spread, f"{unseen:.3f}", f"{accuracy[0]:.3f}", dimensions))
    return table(("File", "Accuracy (sd)", "Tuning half", "Default split", "Dimensions"), rows)


if __name__ == "__main__":
    run_sections(__doc__, sizes, seeds, features, new_items, lab)
