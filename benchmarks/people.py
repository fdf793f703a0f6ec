"""People and groups: the figures of docs/error-rates.md."""

import tempfile
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, LAB, THINGS, run_sections, table, things, timed_python
from scipy.special import expit, logit

from pyro_vice import Judgments, fit_embedding, read_triplets, simulate_people
from pyro_vice.analyses.agreement import correlations
from pyro_vice.analyses.careless import person_of
from pyro_vice.analyses.groups import contrast_groups
from pyro_vice.analyses.profiles import mean_gains, sample_profiles
from pyro_vice.data.judgments import join
from pyro_vice.data.splits import split_by_question

# Further folds and the halves would only measure it: the final fit is the default's.
fit = partial(fit_embedding, folds=1, halves="none")
dimensions_only = partial(fit, likelihood="dot,own")
STEPS = 1200  # of the chain on fixed dimensions, as in a default fit
SMALL = "markers16", "faces36", "shapes64"
# 24 simulated items in 4 clusters.
PLANTED = pd.DataFrame(np.kron(np.eye(4), np.full((6, 1), 1.6)), columns=list("abcd"))


@cache
def study(name: str) -> tuple[Judgments, Judgments]:
    """Training and test rows."""
    if name == "things":
        read = partial(read_triplets, items=THINGS / "items.txt", id_base=0)
        return read(THINGS / "people_train.csv"), read(THINGS / "people_test.csv")
    if name == "things with the rest of train.txt":
        (named, test), everyone = study("things"), things("train")
        rest = everyone[~answers(everyone).isin(answers(named))]
        return join([named, replace(rest, participants=np.full(len(rest), "others", object))]), test
    if name == "shapes64 with sides":
        return split_by_question(read_triplets(LAB / "shapes64_anchor.csv"), 0.2)
    train = read_triplets(DATA / "ladder" / f"{name}_train.csv")
    return train, read_triplets(DATA / "ladder" / f"{name}_test.csv", items=train.items)


def answers(judgments: Judgments) -> pd.MultiIndex:
    """Each row's question and answer, and how often that has come before."""
    keys = pd.Series(3 * judgments.question_keys() + judgments.question_order().argmin(1))
    return pd.MultiIndex.from_arrays([keys, keys.groupby(keys).cumcount()])


def shuffled(judgments: Judgments) -> Judgments:
    people = np.random.default_rng(len(judgments)).permutation(judgments.participants)
    return replace(judgments, participants=people)


def scores(
    names=(*SMALL, "shapes64 with sides", "things", "things with the rest of train.txt"),
) -> str:
    rows = []
    for name in names:
        train, test = study(name)
        personal = fit(train, people=True)
        results = [
            fit(train).score(test),
            personal.score(test),
            personal.score(replace(test, participants=None)),
            fit(shuffled(train), people=True).score(shuffled(test)),
        ]
        rows.append([name, len(train.people), *(f"{x.cross_entropy:.4f}" for x in results)])
    return table(["Study", "People", "Pooled", "--people", "As strangers", "Ids shuffled"], rows)


def with_random_responders(judgments: Judgments, count: int, seed: int) -> Judgments:
    """Each answers 200 of the study's own questions."""
    random, (task,) = np.random.default_rng(seed), judgments.tasks
    asked = judgments[random.integers(len(judgments), size=200 * count)]
    order = task.answer_order(random.integers(len(task.options), size=(len(asked), 1)))
    planted = replace(
        asked,
        indices=task.rearranged(asked.indices, order),
        screen=None if asked.screen is None else task.rearranged(asked.screen, order),
        participants=np.repeat([f"random {k}" for k in range(count)], 200).astype(object),
    )
    return join([judgments, planted])


def careless(names=(*SMALL, "words30", "things")) -> str:
    """A fifth of the people in each fit are planted."""
    rows = []
    for name in names:
        train, found = study(name)[0], []
        for seed in range(1 if name == "things" else 2):
            mixed = with_random_responders(train, len(train.people) // 4, seed)
            found.append(fit(mixed, people=True, seed=seed).tables["participants"])
        people = pd.concat(found)
        is_planted, flagged = (
            people["participant"].str.startswith("random"),
            people["careless"] > 0.5,
        )
        real = f"{flagged[~is_planted].sum() / len(found):g} of {len(train.people)}"
        rows.append([name, f"{flagged[is_planted].sum()} of {is_planted.sum()}", real])
        if name == "markers16":
            right = dimensions_only(train).predictions(train).chances.argmax(1) == 0
            agreement = pd.Series(right).groupby(train.participants).mean()
            own = people[people["participant"] == agreement.idxmin()]["careless"].max()
            dissenter = f"{agreement.idxmin()} agrees on {agreement.min():.0%}; careless {own:.4f}"
            rows[-1][-1] += f" (the dissenter: {dissenter})"
    return table(["Study", "Random responders flagged", "Real people flagged"], rows)


def false_flags() -> str:
    """Simulated attentive people, whose log precision and log weights have an SD of 0.4."""
    rows = []
    for name in ("markers16", "shapes64"):
        source, rates = dimensions_only(study(name)[0]), []
        for trials in (20, 50, 200):
            judgments, _ = simulate_people(source, 200, trials, spread=0.4, seed=trials)
            run = fit(judgments, people=True, sampler_steps=800)
            rates.append(f"{(run.tables['participants']['careless'] > 0.5).mean():.1%}")
        rows.append([name, *rates])
    return table(["Dimensions from", "20 trials", "50 trials", "200 trials"], rows)


def with_sides(lefts: list[float], biases: np.ndarray, trials: int, seed: int) -> Judgments:
    """Anchor trials of people who press left blindly at these rates, then of attentive people."""
    random, n_people = np.random.default_rng(seed), len(lefts) + len(biases)
    person, similarity = np.repeat(np.arange(n_people), trials), (PLANTED @ PLANTED.T).to_numpy()
    shown = random.random((len(person), len(PLANTED))).argsort(1)[:, :3]
    lead = similarity[shown[:, 0], shown[:, 1]] - similarity[shown[:, 0], shown[:, 2]]
    precision = np.append(np.zeros(len(lefts)), random.lognormal(0, 0.4, len(biases)))
    odds = precision[person] * lead + np.append(logit(lefts), biases)[person]
    screen = np.where((random.random(len(odds)) < expit(odds))[:, None], [0, 1, 2], [0, 2, 1])
    answers, items = np.take_along_axis(shown, screen, 1), tuple(map(str, PLANTED.index))
    return Judgments(answers, items, "anchor", person, screen=screen.astype(np.int8))


def one_key() -> str:
    """Flags among people who favour a side, in two simulated studies of each length."""
    blind = {f"Blind, {share:.0%} left": share for share in (1, 0.95, 0.8)}
    labels = np.repeat([*blind, "Attentive, bias 2.5", "Attentive, bias SD 0.5"], [5, 5, 5, 5, 50])
    found = {}
    for trials in (20, 50, 200):
        flags = []
        for seed in range(2):
            biases = np.append([2.5] * 5, np.random.default_rng(seed).normal(0, 0.5, 50))
            judgments = with_sides(list(np.repeat(list(blind.values()), 5)), biases, trials, seed)
            run = fit(judgments, people=True, folds=0, sampler_steps=800)
            flags.append(run.tables["participants"]["careless"].set_axis(labels) > 0.5)
        counts = pd.concat(flags).groupby(level=0, sort=False)
        found[f"{trials} trials"] = counts.agg(lambda own: f"{own.sum()} of {len(own)}")
    return table(["People", *found], pd.DataFrame(found).reset_index().to_numpy())


def random_splits(count: int = 200) -> str:
    """The people's estimates do not depend on the labels, so one fit serves all splits."""
    rows, random = [], np.random.default_rng(0)
    for name in SMALL:
        train = study(name)[0]
        posterior = dimensions_only(train).posterior
        profiles, found = sample_profiles(posterior, train, STEPS, 0), []
        cells = pd.DataFrame({"participant": train.people})
        cells["gain"] = mean_gains(posterior, train, person_of(train))
        for seed in range(count):
            cells["group"] = random.permutation(cells.index % 2).astype(str)
            groups = contrast_groups("half", cells, profiles, posterior.dimensions, seed)
            found.append([each["differs"].any() for each in (groups.weights, groups.precision)])
        shares = (f"{share:.1%}" for share in np.mean(found, axis=0))
        rows.append([name, len(posterior.dimensions), count, *shares])
    return table(["Study", "Dimensions", "Splits", "Any weight differs", "Precision differs"], rows)


def simulated_comparison(change: dict, n_people: int, seed: int, within: bool = False) -> list:
    """One study of 200 trials a person and group, analysed as `fit --group` does."""
    groups, size = {"changed": change, "plain": {}}, n_people * (1 if within else 2)
    judgments, truth = simulate_people(PLANTED, size, 200, groups=groups, within=within, seed=seed)
    posterior = dimensions_only(judgments).posterior
    by_cell = replace(judgments, participants=np.repeat(truth.index, 200))
    profiles = sample_profiles(posterior, by_cell, STEPS, seed)
    truth["gain"] = mean_gains(posterior, judgments, by_cell.participants)
    groups = contrast_groups("group", truth, profiles, posterior.dimensions, seed)
    found = groups.weights
    is_changed = correlations(PLANTED.to_numpy(), posterior.embedding).argmax(0) == 0
    true = is_changed * np.log(change.get("a", 1))
    return [
        found["differs"][true != 0].any(),
        found["differs"][true == 0].any(),
        groups.precision["differs"].any(),
        ((found["low"] <= true) & (true <= found["high"])).all(),
        np.exp(found["difference"][is_changed].mean()),
    ]


def _comparisons(cases: list[tuple[dict, int, bool]], studies: int) -> str:
    rows = []
    for change, n_people, within in cases:
        results = [simulated_comparison(change, n_people, seed, within) for seed in range(studies)]
        *counts, ratio = np.array(results, dtype=float).T
        about = [change, n_people, "within" if within else "between"]
        rows.append(
            [*about, *(f"{x.sum():.0f} of {studies}" for x in counts), f"{ratio.mean():.2f}"]
        )
    header = ["Change", "People a group", "Design", "Found", "Another dimension flagged"]
    return table([*header, "Precision differs", "Intervals cover", "Mean ratio"], rows)


def power() -> str:
    cases = [({"a": 1.5}, n_people, False) for n_people in (5, 10, 20, 40)]
    return _comparisons([*cases, ({"a": 1.5}, 10, True)], 10)


def noisier() -> str:
    return _comparisons([({"precision": 0.5}, 20, False)], 40)


def real_groups() -> str:
    texts = []
    for file, column in (("animals37_anchor_counts", "condition"), ("words30_anchor", "group")):
        run = fit(LAB / f"{file}.csv", group=column)
        found = run.tables["groups"].drop(columns=["people_a", "people_b", "overall_p"]).round(3)
        found["top items"] = found["dimension"].map(run.top_items(3)).str.join(", ")
        texts += [*run.summary["groups"]["sentences"], table(list(found), found.to_numpy())]
    return "\n\n".join(texts)


def speed() -> str:
    """The whole command. Run this on a quiet machine."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        files = {"things/people_train.csv": THINGS / "people_train.csv"}
        source = dimensions_only(study("faces36")[0])
        for n_people in (200, 2000):
            judgments, _ = simulate_people(source, n_people, 200)
            frame = pd.DataFrame(judgments.indices, columns=["anchor", "chosen", "other"])
            files[f"{n_people:,} simulated people"] = file = Path(folder, f"{n_people}.csv")
            frame.assign(participant=judgments.participants).to_csv(file, index=False)
        for name, file in files.items():
            command = ["-m", "pyro_vice", "fit", file, "--out", Path(folder, "run"), "--overwrite"]
            both = (timed_python(*command, *more) for more in ([], ["--people"]))
            rows.append([name, *(f"{seconds:.0f} s, {peak:.2f} GB" for seconds, peak in both)])
    return table(["Data", "Pooled", "--people"], rows)


if __name__ == "__main__":
    sections = scores, careless, false_flags, one_key, random_splits, power, noisier, real_groups
    run_sections(__doc__, *sections, speed)
