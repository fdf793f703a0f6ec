"""Are the dimensions true? On planted ones, on studies whose items are known, and across people.

These fits leave out the remainder and the further folds, on which the dimensions do not depend.
"""

import numpy as np
import pandas as pd
from common import DATA, LAB, run_sections, table
from ladder import study
from scipy.stats import rankdata

from pyro_vice import Judgments, NoDimensionsError, Run, fit_embedding, read_triplets
from pyro_vice.data.splits import halved

# The number of items, and a letter for each dimension: feature, continuum, circle, 4 categories.
DESIGNS = {
    "noise": (30, ""),
    "four features": (30, "ffff"),
    "six features": (80, "ffffff"),
    "four categories": (24, "k"),
    "a continuum": (30, "c"),
    "two continua": (40, "cc"),
    "a circle": (30, "o"),
    "a continuum and two features": (40, "cff"),
    "a circle and two features": (40, "off"),
    "a circle and a continuum": (40, "oc"),
    "four categories and a continuum": (32, "kc"),
    "two continua and three features": (80, "ccfff"),
}
TRIALS_AN_ITEM, STUDIES = (25, 60, 200), 3
FIRST_SEED = 100  # the defaults were chosen on other seeds
# How similarity falls with distance. The model has only the middle one.
CURVES = (lambda d: 0.8 * d, lambda d: np.log2(1 + d), lambda d: 2.2 * (1 - np.exp(-0.7 * d)))


def fit(judgments: Judgments, **options: object) -> Run | None:
    try:
        return fit_embedding(judgments, likelihood="dot,own", folds=1, **options)
    except NoDimensionsError:
        return None


def simulated(size: int, letters: str, trials: int, seed: int) -> tuple[Judgments, list]:
    """Anchor or odd-one-out trials with 3% lapses, and each true dimension's kind and values."""
    random = np.random.default_rng([seed, size, trials, *letters.encode()])
    similarity, truth = np.zeros((size, size)), []
    for letter in letters:
        if letter == "f":
            members = random.permutation(size) < size * random.uniform(0.15, 0.35)
            truth.append(("feature", members * random.uniform(0.8, 2, size)))
        elif letter == "k":
            group = random.permutation(size) % 4
            truth += [("feature", (group == k) * random.uniform(1.2, 1.7)) for k in range(4)]
        elif letter == "o":
            truth.append(("circle", random.uniform(0, 360, size)))
        else:
            even, normal = random.uniform(-1.73, 1.73, size), random.normal(size=size)
            truth.append(("continuum", even if random.random() < 0.6 else normal))
    for kind, values in truth:
        apart = values[:, None] - values
        apart = abs(2 * np.sin(np.radians(apart) / 2) if kind == "circle" else apart)
        fall = random.uniform(1, 2.2) * CURVES[random.integers(3)](apart)
        similarity += np.outer(values, values) if kind == "feature" else -fall
    rows, options = random.random((trials, size)).argsort(1)[:, :3], 2 + seed % 2
    orders = np.array([[0, 1, 2], [0, 2, 1], [1, 2, 0]])[:options]
    scores = similarity[rows[:, orders[:, 0]], rows[:, orders[:, 1]]]
    scores = scores * (random.random((trials, 1)) > 0.03) + random.gumbel(size=scores.shape)
    answers = np.take_along_axis(rows, orders[scores.argmax(1)], axis=1)
    task = "anchor" if options == 2 else "odd-one-out"
    return Judgments(answers, tuple(f"i{k}" for k in range(size)), task), truth


def compared(kind: str, found: np.ndarray, true: np.ndarray) -> tuple[float, np.ndarray]:
    """Their r, and the true values with what no data can fix set as in those `found`."""
    if kind == "circle":
        gaps = [np.exp(1j * np.radians(way * true - found)) for way in (1, -1)]
        gap = max(gaps, key=lambda each: abs(each.mean()))
        return abs(gap.mean()), found + np.degrees(np.angle(gap / gap.mean()))
    r = np.corrcoef(found, true)[0, 1]
    if kind == "feature":
        return r, true
    slope, offset = np.polyfit(true, found, 1)
    return abs(r), found.mean() + (slope * true + offset - found.mean()) / r**2


def planted() -> str:
    rows, covered = [], {"feature": [], "non-zero": [], "continuum": [], "circle": []}
    for name, (size, letters) in DESIGNS.items():
        counts = np.zeros((len(TRIALS_AN_ITEM), 3), dtype=int)
        for place, each in enumerate(TRIALS_AN_ITEM):
            for seed in range(FIRST_SEED, FIRST_SEED + STUDIES):
                judgments, truth = simulated(size, letters, each * size, seed)
                counts[place, 2] += len(truth)
                if (run := fit(judgments)) is None:
                    continue
                lower, upper = run.posterior.interval(0.9)
                for column, row in enumerate(run.dimension_table.itertuples()):
                    found = run.posterior.embedding[:, column]
                    same = [compared(kind, found, x) for kind, x in truth if kind == row.kind]
                    r, true = max(same, key=lambda pair: pair[0], default=(0, None))
                    counts[place, :2] += row.established and r > 0.8, row.established
                    if r > 0.8:
                        inside = (lower[:, column] <= true) & (true <= upper[:, column])
                        covered[row.kind] += list(inside)
                        covered["non-zero"] += list(inside[true > 0]) * (row.kind == "feature")
        rows.append((name, counts))
    rows.append(("All", sum(counts for _, counts in rows)))
    cells = [(name, *("{} of {} ({})".format(*each) for each in counts)) for name, counts in rows]
    coverage = ", ".join(f"{kind} {np.mean(inside):.1%}" for kind, inside in covered.items())
    return (
        table(("Right of established (planted)", *TRIALS_AN_ITEM), cells)
        + f"\n\n90% intervals cover: {coverage}."
    )


def known() -> str:
    """Studies whose items' true properties are known."""
    sizes = {"eggs30": (300, 3394), "shapes300": (2000, 4500, 14094), "faces36": (5000,)}
    sizes |= {"markers16": (9080,), "orientations36": (500, 12489), "words30": (3346,)}
    rows = []
    for name, counts in sizes.items():
        train = study(name)[0]
        items = pd.read_csv(DATA / "ladder" / f"{name}_items.csv", dtype={"item": str})
        truth = items.set_index("item").loc[list(train.items)].select_dtypes("number")
        rows += [(name, f"{n:,}", *_against(fit(train[:n]), truth)) for n in counts]
    eggs = read_triplets(LAB / "eggs30_anchor.csv")
    order = pd.DataFrame({"order": [int(item[1:]) for item in eggs.items]})
    rows.append(("eggs30, all", f"{len(eggs):,}", *_against(fit(eggs), order)))
    return table(("Study", "Rows", "Found", "Established", "r with the truth"), rows)


def _against(run: Run, truth: pd.DataFrame) -> tuple[str, int, str]:
    found, values, best = run.dimension_table, run.posterior.embedding, []
    for name, true in truth.items():
        kind = "circle" if name == "angle" else "continuum"
        own, true = (rankdata(x, axis=0) if name == "order" else x for x in (values, true))
        best.append(f"{name} {max(compared(kind, x, np.array(true))[0] for x in own.T):.2f}")
    kinds = ", ".join(f"{n} x {kind}" for kind, n in found["kind"].value_counts().items())
    return kinds, found["established"].sum(), ", ".join(best)


def recurrence(splits: int = 2) -> str:
    """What is established in one half of the people, looked for in a fit of the other."""
    rows = []
    for name in (
        "markers16_odd",
        "faces36_anchor",
        "shapes64_anchor",
        "eggs30_anchor",
        "words30_anchor",
    ):
        humans = {"keep": {"group": "human"}} if name.startswith("words") else {}
        judgments, counts = read_triplets(LAB / f"{name}.csv", **humans), np.zeros(3, dtype=int)
        for seed in range(FIRST_SEED, FIRST_SEED + splits):
            runs = [fit(half) for half in halved(judgments, "participants", seed)]
            for own, other in (runs, runs[::-1]):
                r = np.corrcoef(own.posterior.embedding.T, other.posterior.embedding.T)
                recurs = abs(r[: len(own.dimensions), len(own.dimensions) :]).max(1) > 0.7
                established = own.dimension_table["established"].to_numpy()
                counts += len(recurs), established.sum(), (recurs & established).sum()
        rows.append((name.split("_")[0], *counts))
    rows.append(("All", *np.sum([row[1:] for row in rows], axis=0)))
    return table(("Study", "Dimensions", "Established", "Of those, recur"), rows)


if __name__ == "__main__":
    run_sections(__doc__, planted, known, recurrence)
