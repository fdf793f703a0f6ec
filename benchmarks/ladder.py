"""The default fit at every size of study, on human data, and its honesty on simulated data."""

from collections import Counter

import numpy as np
from common import DATA, run_sections, table

from pyro_vice import (
    Judgments,
    NoDimensionsError,
    fit_embedding,
    load_run,
    read_triplets,
    simulate_choices,
)
from pyro_vice.diagnostics.mixing import check_chain

# Cross-entropy on the test file, measured once elsewhere: the better of cblearn 0.4.0's SOE and
# STE, tuned on a tenth of the rows.
RUNGS = {
    "markers16": {200: 0.686, 1000: 0.458, 9080: 0.390},
    "faces36": {220: 0.699, 1000: 0.624, 5000: 0.555, 29563: 0.532},
    "shapes300": {2000: 0.445, 4500: 0.361, 14094: 0.319},
    "shapes64": {1000: 0.674, 7212: 0.592},
    "eggs30": {300: 0.504, 3394: 0.474},
    "words30": {500: 0.599, 3346: 0.545},
}


def study(name: str) -> tuple[Judgments, Judgments]:
    train = read_triplets(DATA / "ladder" / f"{name}_train.csv")
    return train, read_triplets(DATA / "ladder" / f"{name}_test.csv", items=train.items)


def ladder() -> str:
    """Further folds and the halves change neither model, so they are left out here."""
    rows, scores, chains = [], [], []
    for name, rungs in RUNGS.items():
        train, test = study(name)
        for size, cblearn in rungs.items():
            run = fit_embedding(train[:size], folds=1, halves="none")
            ours = [x.score(test).cross_entropy for x in (run.dimensions_alone(), run)]
            scores.append([*ours, _spose(train[:size], test), cblearn])
            chains.append(check_chain(run))
            kinds = ", ".join(f"{n} x {kind}" for kind, n in Counter(run.posterior.kinds).items())
            rows.append((name, f"{size:,}", kinds or "none", *_figures(scores[-1])))
    rows.append(("Mean", "", "", *(f"{x:.4f}" for x in np.mean(scores, axis=0))))
    ahead = np.sum(np.array(scores)[:, :2] < np.array(scores)[:, 3:], axis=0)
    header = "Study", "Rows", "Found", "Dimensions alone", "Full model", "SPoSE", "cblearn"
    return (
        f"{table(header, rows)}\n\nAhead of cblearn, alone and in full: {ahead} of {len(scores)}. "
        f"Chains that pass their check: {sum(x.passed for x in chains)}; the highest R-hat is "
        f"{max(x.values['r_hat'] for x in chains):.3f}."
    )


def short_chains() -> str:
    """How often the check of mixing fails a chain that was cut short."""
    rows = []
    for steps in (40, 100, 200):
        fits = (
            fit_embedding(
                study(name)[0][:3000],
                folds=0,
                halves="none",
                sampler_steps=steps,
            )
            for name in RUNGS
        )
        rows.append((steps, f"{sum(not check_chain(run).passed for run in fits)} of {len(RUNGS)}"))
    return table(("Steps", "Chains that fail"), rows)


def _spose(train: Judgments, test: Judgments) -> float:
    try:
        return (
            fit_embedding(train, method="spose", folds=1, halves="none").score(test).cross_entropy
        )
    except NoDimensionsError:
        return test.tasks[0].chance_cross_entropy


def _figures(values: list[float]) -> list[str]:
    return [f"{value:.3f}" for value in values]


def honesty() -> str:
    """Simulated: 30 items with four sparse dimensions, or with none."""
    rows, pairs = [], np.triu_indices(30, 1)
    for planted, size in ((0, 300), (0, 3000), (4, 300), (4, 1000), (4, 3000)):
        counts, covered, excess = [], [], []
        for seed in range(10):
            random = np.random.default_rng([seed, size, planted])
            truth = (random.random((30, 4)) < 0.3) * random.uniform(0.8, 2, (30, 4)) * (planted > 0)
            run = fit_embedding(simulate_choices(truth, size, seed=seed), folds=1, halves="none")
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
    run_sections(__doc__, ladder, short_chains, honesty)
