"""Ratings, arrangements and sorts: human data, and simulated data with a known truth.

Nothing was chosen on the test files.
"""

import itertools
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, run_sections, table, timed_python

from pyro_vice import fit_embedding, read_triplets
from pyro_vice.analyses.groups import contrast_groups
from pyro_vice.analyses.profiles import sample_profiles
from pyro_vice.data.splits import split_by_question

RATINGS = DATA / "ratings"
# pysrf 0.1.1 on the pairs' means, at the rank that did best on the test pairs.
PYSRF = {
    "markers16": {200: 0.761},
    "rocks30": {500: 0.398, 5000: 0.799},
    "colours93": {2000: 0.674, 10_000: 0.856, 68_804: 0.933},
    "objects92": {2000: 0.728, 53_072: 0.991},
    "rocks360": {5000: 0.203, 20_000: 0.386, 101_914: 0.505},
}
N_ITEMS, N_PEOPLE, STUDIES = 24, 30, 3


def fit(judgments, **settings):
    """The default fit. Further folds and halves would only measure it."""
    return fit_embedding(judgments, folds=1, halves="none", **settings)


def ladder() -> str:
    """The r with the test pairs' mean ratings, of predictions that know nothing of their raters."""
    rows = []
    for name, rungs in PYSRF.items():
        train = pd.read_csv(RATINGS / f"{name}_train.csv")
        for size, theirs in rungs.items():
            run = fit(train[:size], items=sorted({*train["item_1"], *train["item_2"]}))
            scores = run.score(RATINGS / f"{name}_test.csv")
            rows.append([name, size, len(run.dimensions), round(scores.r, 3), theirs])
    ours, theirs = np.array([row[-2:] for row in rows]).T
    rows.append(
        [f"Mean; ahead on {sum(ours > theirs)}", "", "", *np.mean([ours, theirs], 1).round(3)]
    )
    return table(["Study", "Rows", "Dimensions", "r", "pysrf"], rows)


def transfer() -> str:
    """Other people's odd-one-out choices, from the markers' ratings, 200 triplets, or both."""
    ratings = read_triplets(RATINGS / "markers16_train.csv")
    choices, alone = read_triplets(RATINGS / "markers16_odd.csv"), fit(ratings)
    results = []
    for seed in range(3):
        rest, test = split_by_question(choices, 0.5, seed)
        few = rest[np.random.default_rng(seed).permutation(len(rest))[:200]]
        scores = [run.score(test) for run in (alone, fit(few), fit([few, ratings]))]
        results.append([(x.accuracy, x.cross_entropy) for x in scores])
    means = zip(["Ratings", "200 triplets", "Both"], np.mean(results, 0).round(3), strict=True)
    whole = f"The ratings predict {alone.score(choices).accuracy:.3f} of all the choices."
    return f"{whole}\n\n" + table(["", "Accuracy", "Cross-entropy"], [[k, *v] for k, v in means])


def _features(random):
    """Four groups of items, each of which has its feature to its own degree."""
    return np.eye(4)[np.arange(N_ITEMS) % 4] * random.uniform(1.2, 2, (N_ITEMS, 1))


def _continuum(random):
    return random.permutation(np.linspace(0, 4, N_ITEMS))[:, None]


def _answers(kind, truth, people, random):
    """A table as a lab would have it. Arrangements and sorts come from noisy views of the items."""
    is_line, pairs = truth.shape[1] == 1, np.array(list(itertools.combinations(range(N_ITEMS), 2)))
    alike = -np.abs(truth - truth.T) * 1.2 if is_line else truth @ truth.T
    alike, parts = alike[*pairs.T] - alike[*pairs.T].mean(), []
    for person in range(people):
        seen = truth + random.normal(0, 0.5, truth.shape)
        if kind in ("ratings", "matrix"):
            differ = kind == "ratings"  # a matrix of means cannot show how its raters were sampled
            felt = alike * random.lognormal(0, 0.3 * differ) + random.normal(0, 0.7 * differ)
            rating = np.rint(3.5 + felt + random.logistic(0, 0.8, len(pairs))).clip(1, 7)
            own = {"item_1": pairs[:, 0], "item_2": pairs[:, 1], "similarity": rating}
        elif kind == "arrangements":
            turns = 2 * np.pi * random.permutation(truth.shape[1]) / truth.shape[1]
            x, y = (
                seen @ np.c_[np.cos(turns), np.sin(turns)] + random.normal(0, 0.3, (N_ITEMS, 2))
            ).T
            own = {"item": range(N_ITEMS), "x": x, "y": y}
        else:
            piles = np.floor(seen[:, 0] / 1.3 + random.random()) if is_line else seen.argmax(1)
            own = {"item": range(N_ITEMS), "pile": piles}
        parts.append(pd.DataFrame({"participant": person, **own}))
    return pd.concat(parts)


def recovery() -> str:
    """Planted structure, and how often `predict`'s 90% interval holds the population's mean."""
    rows = []
    for kind in ("ratings", "matrix", "arrangements", "sorts"):
        for name, plant in (("features", _features), ("continuum", _continuum)):
            found = []
            for seed in range(STUDIES):
                truth = plant(random := np.random.default_rng(seed))
                data = _answers(kind, truth, N_PEOPLE, random)
                if kind == "matrix":
                    data = data.groupby(["item_1", "item_2"], as_index=False)["similarity"].mean()
                run = fit(data.sample(frac=0.3, random_state=seed) if kind == "ratings" else data)
                everyone = read_triplets(_answers(kind, truth, 2000, random))
                pairs = pd.DataFrame(np.sort(everyone.indices)).assign(mean=everyone.values)
                means = pairs.groupby([0, 1], as_index=False)["mean"].mean()
                said = run.predict(means[[0, 1]].to_numpy())
                r = np.abs(np.corrcoef(truth.T, run.embedding.T))[
                    : truth.shape[1], truth.shape[1] :
                ]
                covered = means["mean"].between(said["low"], said["high"]).mean()
                found.append([len(run.dimensions), r.max(1, initial=0).min(), covered])
            rows.append([kind, name, *np.mean(found, 0).round(2)])
    return table(["Data", "Planted", "Dimensions", "Worst r with the truth", "Coverage"], rows)


def groups() -> str:
    """The two groups of colours93, and random halves of the larger one."""
    run = fit(RATINGS / "colours93_train.csv", group="group")
    judged = run.judgments[run.judgments.columns["group"] == "neurotypical"]
    profiles, random = sample_profiles(run.posterior, judged, 600, 0), np.random.default_rng(0)
    cells, found = pd.DataFrame({"participant": judged.people, "gain": 0.0}), []
    for seed in range(200):
        cells["group"] = random.permutation(np.arange(len(cells)) % 2).astype(str)
        found.append(
            contrast_groups("half", cells, profiles, run.dimensions, seed).overall_p < 0.05
        )
    sentences = "\n".join(run.summary["groups"]["sentences"])
    return f"{sentences}\n\nRandom halves differ in {np.mean(found):.1%} of 200 splits."


def kinship() -> str:
    """The dimensions of the kinship sorts, with the share of each that a property explains."""
    known = pd.read_csv(RATINGS / "kinship15_items.csv", index_col="item")
    known, rows = known.assign(generations_away=known["generation"].abs()).map(str), []
    run = fit(RATINGS / "kinship15_sorting.csv")
    for (name, top), kind in zip(run.top_items(6).items(), run.posterior.kinds, strict=True):
        values = run.embedding[name]
        shares = [values.groupby(known[by]).transform("mean").var() / values.var() for by in known]
        rows.append([kind, ", ".join(top), *np.round(shares, 2)])
    return table(["Kind", "Top items", *known], rows)


@cache
def _rocks(name):
    return pd.concat(pd.read_csv(RATINGS / f"{name}_{part}.csv") for part in ("train", "test"))


def careless() -> str:
    """The flags beside the authors' exclusions, which were for low agreement with the others."""
    rows = []
    for name in ("rocks30", "rocks360"):
        people = fit(_rocks(name), people=True).tables["participants"].set_index("participant")
        is_out = _rocks(name).groupby("participant")["excluded_by_authors"].max()[people.index] > 0
        flagged, least = people["careless"] > 0.5, people["precision"].rank() <= is_out.sum()
        counts = is_out, flagged, flagged & is_out, least & is_out
        rows.append([name, len(people), *map(sum, counts)])
    header = [
        "Study",
        "People",
        "Excluded",
        "Flagged",
        "Both",
        "Excluded among as many least precise",
    ]
    return table(header, rows)


def speed() -> str:
    """The whole command on all of rocks360, and on a tenth of it."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for share in (0.1, 1):
            data, path = (
                _rocks("rocks360").sample(frac=share, random_state=0),
                Path(folder, "r.csv"),
            )
            data.to_csv(path, index=False)
            seconds, peak = timed_python("-m", "pyro_vice", "fit", path, "--out", f"{path}{share}")
            rows.append([len(data), f"{seconds:.0f}", f"{peak:.2f}"])
    return table(["Ratings", "Seconds", "GB"], rows)


if __name__ == "__main__":
    run_sections(__doc__, ladder, transfer, recovery, groups, kinship, careless, speed)
