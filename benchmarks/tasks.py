"""Rankings and pairs of pairs: on human data, beside triplets cut from them, and at scale."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import LAB, run_sections, table, timed_python

from pyro_vice import Judgments, Run, fit_embedding, load_run, read_triplets, simulate_choices
from pyro_vice.cli import main
from pyro_vice.data.splits import split_by_question

OPTIONS = [f"option_{n}" for n in range(1, 9)]
RANKINGS = {"task": "rank", "columns": ["anchor", *OPTIONS], "choice": "rank_1,rank_2"}
EIGHT_RANK_TWO = {"task": "rank", "shown": 9, "picks": 2}


def sparse(n_items: int, n_dimensions: int, seed: int) -> np.ndarray:
    random, shape = np.random.default_rng(seed), (n_items, n_dimensions)
    return (random.random(shape) < 0.25) * random.uniform(1, 2, shape)


def cut(rankings: Judgments) -> Judgments:
    """The 13 anchor triplets that an 8-rank-2 trial implies."""
    columns = [(0, better, worse) for better in (1, 2) for worse in range(better + 1, 9)]
    return Judgments(rankings.indices[:, columns].reshape(-1, 3), rankings.items, "anchor")


def cross_entropy(run: Run, judged: Judgments) -> float:
    """Of rankings or of triplets, under a run of either task."""
    full = replace(run.full, design=judged.design(False))
    return Run(full).score(judged).cross_entropy


def human() -> str:
    files = {
        "animals37_rank8.csv": RANKINGS,
        "animals37_anchor_counts.csv": {
            "task": "anchor",
            "columns": "anchor,option_1,option_2",
            "counts": "votes_1,votes_2",
        },
        "textures25_quadruplet_counts.csv": {
            "task": "pairs",
            "columns": "a1,a2,b1,b2",
            "counts": "votes_a,votes_b",
        },
    }
    rows = []
    for name, reading in files.items():
        run = fit_embedding(read_triplets(LAB / name, **reading), folds=1, halves="none")
        held_out = run.summary["scores"]["validation"]
        figures = (
            f"{held_out[measure]:.3f} ({held_out[chance]:.3f})"
            for measure, chance in (
                ("accuracy", "chance"),
                ("cross_entropy", "chance_cross_entropy"),
            )
        )
        rows.append((f"`{name}`", len(run.dimensions), *figures))
    return table(("File", "Dimensions", "Accuracy (chance)", "Cross-entropy (chance)"), rows)


def cutting() -> str:
    """The same trials as rankings and as triplets. Coverage is of 90% intervals."""
    train, test = split_by_question(read_triplets(LAB / "animals37_rank8.csv", **RANKINGS), 0.2)
    studies, pairs = [(None, train, test)], np.triu_indices(60, 1)
    for seed in range(3):
        truth = sparse(60, 5, seed)
        made = (simulate_choices(truth, n, seed=n, **EIGHT_RANK_TWO) for n in (1000, 4000))
        studies.append((truth, *made))
    rows = []
    for name, prepare in (("As rankings", lambda x: x), ("Cut into triplets", cut)):
        scores, covered = [], []
        for truth, train, test in studies:
            run = fit_embedding(prepare(train), folds=1, halves="none")
            scores.append((cross_entropy(run, test), cross_entropy(run, cut(test))))
            if truth is not None:
                actual = load_run(truth).similarity().to_numpy()[pairs]
                lower, upper = (x.to_numpy()[pairs] for x in run.similarity_interval(draws=200))
                covered.append(np.mean((lower <= actual) & (actual <= upper)))
        figures = *scores[0], np.mean(scores[1:], axis=0)[0]
        rows.append((name, *(f"{x:.3f}" for x in figures), f"{np.mean(covered):.0%}"))
    header = "Animals: rankings", "Animals: triplets", "Simulated: rankings", "Simulated: coverage"
    return table(("Fitted", *header), rows)


def worth() -> str:
    """Simulated: how many random anchor triplets predict as well as 1,000 8-rank-2 trials."""
    ratios, sizes = [], (2000, 5000, 12_000)
    for seed in range(2):
        truth = sparse(60, 5, seed)
        test = simulate_choices(truth, 20_000, task="anchor", seed=9)
        made = [simulate_choices(truth, n, task="anchor") for n in sizes]
        made.append(simulate_choices(truth, 1000, **EIGHT_RANK_TWO))
        runs = (fit_embedding(each, folds=1, halves="none") for each in made)
        best = load_run(truth, task="anchor").score(test).cross_entropy
        *triplets, rankings = np.log([cross_entropy(run, test) - best for run in runs])
        ratios.append(np.exp(np.interp(-rankings, -np.array(triplets), np.log(sizes))) / 1000)
    return (
        f"One trial is worth {' and '.join(f'{x:.1f}' for x in ratios)} triplets, in two studies."
    )


def scale() -> str:
    """Simulated: 50,000 8-rank-2 trials of 1,000 items with 12 dimensions; the whole command."""
    with tempfile.TemporaryDirectory() as folder:
        truth, trials, run = (Path(folder, name) for name in ("truth.npy", "trials.csv", "run"))
        np.save(truth, sparse(1000, 12, 0) * 0.7)
        task = ["--task", "rank", "--shown", "9", "--picks", "2"]
        main(["simulate", str(truth), "--trials", "50000", *task, "--out", str(trials)])
        reading = "--columns", ",".join(["anchor", *OPTIONS]), "--choice", "choice_1,choice_2"
        seconds, memory = timed_python(
            "-m", "pyro_vice.fit", trials, "--task", "rank", *reading, "--out", run
        )
        return (
            f"{seconds:.0f} seconds, {memory:.2f} GB, {len(load_run(run).dimensions)} dimensions."
        )


if __name__ == "__main__":
    run_sections(__doc__, human, cutting, worth, scale)
