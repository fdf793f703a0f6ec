"""Planning: balance, forecasts, active choice and speed (docs/error-rates.md)."""

import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
from common import DATA, THINGS, run_sections, table, things, timed_python

from pyro_vice import Judgments, design_trials, fit_embedding, forecast_study, read_triplets
from pyro_vice.data.example import example_features
from pyro_vice.data.judgments import join
from pyro_vice.data.tasks import Task
from pyro_vice.models.model import ViceModel
from pyro_vice.planning.active import FEWEST_CANDIDATES, choose, information
from pyro_vice.planning.simulation import simulate_choices
from pyro_vice.posterior.frozen import Posterior
from pyro_vice.posterior.prediction import predict
from pyro_vice.runs.rebuilding import sample_model

PILOTS = {
    "markers16": 200,
    "eggs30": 300,
    "words30": 500,
    "faces36": 1000,
    "shapes64": 1000,
    "shapes300": 2000,
}
# The trials before the first round of active choice, and after the last.
SPANS = {
    "shapes300": (1000, 3000),
    "faces36": (500, 2500),
    "shapes64": (1000, 2500),
    "markers16": (100, 500),
    "eggs30": (200, 700),
    "words30": (300, 1000),
}
ROUNDS, STEPS, DRAWS = 5, 800, 100
SCORED = 3  # times as many steps for a chain that is scored, whose noise would hide a difference


@cache
def ladder(name: str) -> tuple[Judgments, Judgments]:
    train = read_triplets(DATA / "ladder" / f"{name}_train.csv")
    return train, read_triplets(DATA / "ladder" / f"{name}_test.csv", items=train.items)


def balance() -> str:
    """The fewest and the most showings of an item, a pair, and an item in a place or a list."""
    rows = []
    for task, shown, n_items, people, trials in [
        ("odd-one-out", 3, 30, 20, 100),
        ("odd-one-out", 3, 300, 40, 500),
        ("anchor", 3, 36, 20, 200),
        ("rank", 9, 60, 30, 100),
        ("pairs", 4, 25, 10, 200),
    ]:
        lists = design_trials(range(n_items), people, trials, task=task, shown=shown)
        items = lists.filter(like="item_").to_numpy(dtype=int)
        pairs = np.zeros((n_items, n_items), dtype=int)
        for first, second in Task(task, shown).pairs:
            np.add.at(pairs, (items[:, first], items[:, second]), 1)
        counts = [
            np.bincount(items.ravel()),
            (pairs + pairs.T)[np.triu_indices(n_items, 1)],
            *(
                [np.bincount(part, minlength=n_items) for part in parts]
                for parts in (items.T, items.reshape(people, -1))
            ),
        ]
        spans = [f"{np.min(each)} to {np.max(each)}" for each in counts]
        rows.append([f"{task} of {shown}", n_items, f"{people} x {trials}", *spans])
    header = ["Task", "Items", "Lists", "An item", "A pair", "An item in a place", "In one list"]
    return table(header, rows)


def forecasts() -> str:
    """The first rows as a pilot, against a fit to five times as many, on all the other rows."""
    rows = []
    for name, size in PILOTS.items():
        train, test = ladder(name)
        test = join([test, train[5 * size :]])
        pilot, larger = (
            fit_embedding(train[:count], folds=1, halves="none") for count in (size, 5 * size)
        )
        last = forecast_study(pilot, 5 * size).iloc[-1]
        each = larger.predictions(test).log_answers - pilot.predictions(test).log_answers
        gain, error = test.mean_and_error(each)
        rows.append(
            [
                name,
                f"{size:,}",
                f"{last.gain:.3f} ({last.gain_lower:.3f} to {last.gain_upper:.3f})",
                f"{gain:.3f} ± {error:.3f}",
                f"{last.gain / gain:.2f}",
                f"{last.accuracy:.3f}",
                f"{larger.score(test).accuracy:.3f}",
            ]
        )
    header = ["Study", "Pilot", "Forecast gain", "Real gain", "Ratio", "Forecast accuracy", "Real"]
    return table(header, rows)


def chain(judgments: Judgments, earlier: Posterior | None, seed: int, length: int = 1) -> Posterior:
    """One chain of the remainder alone, which is far cheaper than a whole fit."""
    model = ViceModel(
        len(judgments.items), 0, design=judgments.design(False), likelihood="remainder"
    )
    start = list(earlier.each(DRAWS))[-1] if earlier else {}
    return sample_model(model, judgments, start, STEPS * length, DRAWS, seed)


def whole_fit(judgments: Judgments, _: Posterior | None, seed: int, length: int = 1) -> Posterior:
    """For a truth of sparse dimensions, which the remainder alone would be the wrong model of."""
    return fit_embedding(
        judgments, folds=1, halves="none", sampler_steps=STEPS, seed=seed
    ).predictor


def worth(
    pool_for: Callable[[int], Judgments],
    test: Judgments,
    first: int,
    last: int,
    refit: Callable[..., Posterior] = chain,
    seeds: int = 8,
) -> list[str]:
    """How many random trials predict as well as `last` trials, of which `first` were random."""
    sizes, active, at_random = np.array([1, 1.5, 2.25]) * last, [], []
    for seed in range(seeds):
        pool, random = pool_for(seed), np.random.default_rng(seed)
        asked, left = pool[:first], np.arange(first, len(pool))
        model = start = refit(asked, None, seed, 2)
        for length in [1] * (ROUNDS - 1) + [SCORED]:
            picked = choose(information(model, pool[left]), (last - first) // ROUNDS, random)
            asked, left = join([asked, pool[left[picked]]]), np.delete(left, picked)
            model = refit(asked, model, seed, length)
        active.append(-predict(model, test).log_answers.mean())
        model = start
        for size in sizes.astype(int):
            model = refit(pool[:size], model, seed, SCORED)
            at_random.append(-predict(model, test).log_answers.mean())
    curves = np.reshape(at_random, (seeds, -1))
    slope, _ = np.polyfit(np.log(sizes), curves.mean(0), 1)
    logs = np.log(sizes / last).mean() + (np.array(active) - curves.mean(1)) / slope
    error = logs.std(ddof=1) / seeds**0.5
    ratio, lower, upper = np.exp(logs.mean() + np.array([0, -error, error]))
    losses = f"{curves[:, 0].mean():.3f}", f"{np.mean(active):.3f}"
    return [f"{first:,} to {last:,}", *losses, f"{ratio:.2f} ({lower:.2f} to {upper:.2f})"]


WORTH = ["Study", "Trials", "Random", "Active", "Worth in random trials (± 1 standard error)"]


def active() -> str:
    """From the trials that people really answered."""
    rows = []
    for name, span in SPANS.items():
        train, test = ladder(name)
        rows.append([name, *worth(partial(shuffled, train), test, *span)])
    return table(WORTH, rows)


def shuffled(judgments: Judgments, seed: int) -> Judgments:
    return judgments[np.random.default_rng(seed).permutation(len(judgments))]


def simulated() -> str:
    """Where any trial may be asked: there are as many candidates as `design --from` weighs."""
    angles = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    studies = {
        "62 items, 10 dimensions": (example_features(), "odd-one-out", 1000, 3000, whole_fit),
        "100 items on a circle": (
            2 * np.c_[np.cos(angles), np.sin(angles)],
            "anchor",
            500,
            1500,
            chain,
        ),
    }
    rows = []
    for name, (truth, task, *rounds) in studies.items():

        def trials(seed: int, truth=truth, task=task) -> Judgments:
            return simulate_choices(truth, FEWEST_CANDIDATES, task=task, seed=seed)

        rows.append([name, *worth(trials, trials(4), *rounds, seeds=4)])
    return table(WORTH, rows)


def speed() -> str:
    """Whole commands."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        fit_embedding(ladder("shapes300")[0][:3000]).save(folder / "pilot")
        fit_embedding(things("train")).save(folder / "things")
        lists, batch = (
            ("--participants", 1000, "--trials", 1000),
            ("--participants", 20, "--trials", 500),
        )
        commands = {
            "Lists of a million trials for 1,854 items": ("design", THINGS / "items.txt", *lists),
            "An active batch of 10,000 for THINGS": ("design", "--from", folder / "things", *batch),
            "A forecast from 3,000 to 15,000 trials": (
                "plan",
                folder / "pilot",
                "--trials",
                15_000,
            ),
        }
        rows = []
        for name, command in commands.items():
            out = "--out", folder / "out.csv", "--overwrite"
            seconds, memory = timed_python("-m", "pyro_vice", *command, *out)
            rows.append([name, f"{seconds:.0f}", f"{memory:.2f}"])
    return table(["Command", "Seconds", "GB"], rows)


if __name__ == "__main__":
    run_sections(__doc__, balance, forecasts, active, simulated, speed)
