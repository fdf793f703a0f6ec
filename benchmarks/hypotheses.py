"""The error rates of hypothesis tests and of comparisons between runs (docs/error-rates.md)."""

import itertools
import tempfile
from collections import Counter
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, LAB, THINGS, run_sections, table, timed_python
from scipy.special import expit

from pyro_vice import (
    Judgments,
    compare_runs,
    fit_embedding,
    hypothesis_verdicts,
    read_triplets,
    simulate_choices,
)
from pyro_vice.analyses.hypotheses.regression import Regression
from pyro_vice.analyses.hypotheses.shuffles import shuffle_p
from pyro_vice.analyses.hypotheses.verdicts import LEVEL
from pyro_vice.data.example import example_features
from pyro_vice.data.hypothesis import Property
from pyro_vice.errors import NoDimensionsError
from pyro_vice.io.hypothesis import read_hypothesis

ANCHOR = {"task": "anchor", "columns": "anchor,left,right", "choice": "chosen"}
TOOLS = ("Anvil", "Axe", "Chisel", "Grinding disk", "Hammer", "Knife", "Lawn Mower", "Nail")
TOOLS += ("Oil can", "Paint brush", "Saw", "Screwdriver", "Shovel", "Spanner", "Vacuum")
VERDICTS = ("supported", "undecided", "absent")
RANDOM_COLUMNS = 200


@cache
def study(name: str) -> tuple[Judgments, pd.DataFrame]:
    """Real judgments, and columns that people are known to follow."""
    if name == "markers":
        judgments = read_triplets(LAB / "markers16_odd.csv")
        ids = np.array(judgments.items, dtype=int)
        true = {f"shape{k}": ids % 4 == k for k in range(4)}
        true |= {f"colour{k}": ids // 4 == k for k in range(4)}
    elif name == "words30":
        rows = pd.read_csv(LAB / "words30_anchor.csv").query("group == 'human'")
        judgments = read_triplets(rows, **ANCHOR)
        true = {"reptile": ~np.isin(judgments.items, TOOLS)}
    elif name == "eggs30":
        judgments = read_triplets(LAB / "eggs30_anchor.csv", **ANCHOR)
        true = {"order": [int(item[1:]) for item in judgments.items]}
    elif name == "faces36":
        layout = {"columns": "Center,Left,Right", "choice": "Answer"}
        judgments = read_triplets(LAB / "faces36_anchor.csv", **ANCHOR | layout)
        codes = [item.split("-") for item in judgments.items]  # such as CFD-BF-002-004-HO
        true = {
            "race": [code[1][0] == "B" for code in codes],
            "sex": [code[1][1] == "F" for code in codes],
            "expression": [code[-1] for code in codes],
        }
    else:
        judgments = read_triplets(THINGS / "people_train.csv", items=THINGS / "items.txt")
        published = np.load(THINGS / "published_vice_embedding.npy")
        true = {f"published{k}": published[:, k] for k in (1, 10, 20)}
    return judgments, pd.DataFrame(true, judgments.items)


def sample(judgments: Judgments, rows: int | None, seed: int = 0) -> Judgments:
    return judgments[np.random.default_rng(seed).permutation(len(judgments))[:rows]]


def tally(tables: list[pd.DataFrame]) -> str:
    counts = Counter(pd.concat(tables)["verdict"])
    return " / ".join(str(counts[verdict]) for verdict in VERDICTS)


def true_columns() -> str:
    """Supported / undecided / absent, over several samples of each size."""
    cases = [
        ("markers, all eight", "markers", ""),
        ("markers, shapes alone", "markers", "shape"),
        ("markers, colours alone", "markers", "colour"),
        ("words30, reptile", "words30", ""),
        ("eggs30, order", "eggs30", ""),
        ("faces36, race, sex and expression", "faces36", ""),
        ("THINGS, three published dimensions", "THINGS", ""),
    ]
    lines = []
    for label, name, part in cases:
        judgments, true = study(name)
        columns, found = true.filter(regex=f"^{part}"), []
        for rows, samples in ((200, 10), (1000, 3), (3000, 2), (None, 1)):
            samples = 1 if name == "THINGS" else samples
            parts = (sample(judgments, rows, seed) for seed in range(samples))
            found.append(pd.concat(hypothesis_verdicts(part, columns) for part in parts))
        for title, which in (
            (label, "kind != 'classes'"),
            ("the same, as classes", "kind == 'classes'"),
        ):
            if len(found[0].query(which)):
                cells = [tally([each.query(which)]) for each in found]
                lines.append([title, *cells, f"{len(judgments):,}"])
    return table(["True columns", "200 rows", "1,000", "3,000", "All", "Rows in all"], lines)


def random_properties(items: tuple[str, ...], seed: int) -> list[Property]:
    """Half of the columns are binary, a quarter graded and a quarter categorical."""
    random, n = np.random.default_rng(seed), len(items)

    def column(kind: int) -> np.ndarray:
        order = random.permutation(n)
        if kind == 2:
            return random.normal(size=n)
        if kind == 3:
            return np.array(list("abcd"))[order % random.integers(3, 5)]
        return order < n * random.uniform(0.15, 0.5)

    tables = (pd.DataFrame({"random": column(k % 4)}, items) for k in range(RANDOM_COLUMNS))
    return [read_hypothesis(each, items)[0] for each in tables]


def random_columns() -> str:
    """How many pass the permutation test, without which no column is supported.

    That test's fit does not see the column, so one fit serves them all.
    """
    lines, seeds = [], itertools.count()
    for name in ("markers", "words30", "eggs30", "faces36", "THINGS"):
        judgments, true = study(name)
        known = [column.vectors for column in read_hypothesis(true, judgments.items)]
        cells = []
        for rows, others in itertools.product((200, 3000, None), ([], known)):
            residuals = Regression(sample(judgments, rows), others).residuals()
            columns = random_properties(judgments.items, next(seeds))
            passed = [shuffle_p(residuals, column.vectors, others) <= LEVEL for column in columns]
            cells.append(f"{np.mean(passed):.1%}")
        lines.append([name, *(f"{a} / {b}" for a, b in zip(cells[::2], cells[1::2], strict=True))])
    return table(["Alone / beside the true columns", "200 rows", "3,000", "All"], lines)


def simulated(columns: np.ndarray, effects: np.ndarray, rows: int, seed: int) -> Judgments:
    """Anchor trials from binary `columns`, with `effects` as people x columns.

    With two options, effects of opposite sign cancel exactly, which they do not with three.
    """
    random = np.random.default_rng(seed)
    shown = random.random((rows, len(columns))).argsort(1)[:, :3]
    person = np.arange(rows) % len(effects)
    differ = columns[shown[:, 1:]] != columns[shown[:, :1]]
    scores = random.gumbel(size=(rows, 2)) - (differ * effects[person, None]).sum(2)
    answers = np.where(scores[:, :1] > scores[:, 1:], shown, shown[:, [0, 2, 1]])
    return Judgments(answers, tuple(f"item{k}" for k in range(len(columns))), "anchor", person)


def planted() -> str:
    """Thirty items and twenty people. Two strong properties are left out of the hypothesis."""
    truth = {
        "Effect 1": 1.0,
        "Effect 0.2": 0.2,
        "No effect": 0.0,
        "No effect, but agrees with the first column on 26 items": 0.0,
        "No effect on average, but varies among people (SD 0.7)": 0.0,
    }
    found: dict[int, list[pd.DataFrame]] = {500: [], 5_000: [], 50_000: []}
    for rows, seed in itertools.product(found, range(20)):
        random = np.random.default_rng([rows, seed])
        columns = random.permuted(np.tile(np.arange(30)[:, None] < 10, 7), axis=0)
        columns[:, 3] = columns[:, 0] ^ (random.permutation(30) < 4)
        effects = np.tile([*truth.values(), 1.0, 0.7], (20, 1))
        effects[:, 4] = random.normal(0, 0.7, 20)
        judgments = simulated(columns, effects, rows, seed)
        hypothesis = pd.DataFrame(columns[:, :5], judgments.items, list(truth))
        found[rows].append(hypothesis_verdicts(judgments, hypothesis).set_index("column"))
    return against_truth(truth, found, "Rows")


def against_truth(truth: dict[str, float], found: dict[int, list[pd.DataFrame]], unit: str) -> str:
    lines = []
    for name, effect in truth.items():
        cells = [[result.loc[[name]] for result in results] for results in found.values()]
        every = pd.concat(itertools.chain(*cells))
        covered = ((every["low"] <= effect) & (effect <= every["high"])).mean()
        lines.append([name, *map(tally, cells), f"{covered:.0%}"])
    return table(["Planted column", *(f"{unit}: {size:,}" for size in found), "Covered"], lines)


def with_votes(similarity: np.ndarray, votes: int, random: np.random.Generator) -> Judgments:
    """A thousand anchor questions, each answered `votes` times."""
    shown = random.random((1000, len(similarity))).argsort(1)[:, :3]
    lead = similarity[shown[:, 0], shown[:, 1]] - similarity[shown[:, 0], shown[:, 2]]
    first = random.binomial(votes, expit(lead))
    rows, counts = np.vstack([shown, shown[:, [0, 2, 1]]]), np.append(first, votes - first)
    items = tuple(f"item{k}" for k in range(len(similarity)))
    return Judgments(rows[counts > 0], items, "anchor", votes=counts[counts > 0])


def kinds_and_votes() -> str:
    """Graded columns and classes among 30 items, beside twelve properties that are left out."""
    truth = {"graded": 0.5, "idle graded": 0.0, "a0 + a1 + a2": 0.5, "b0 + b1 + b2": 0.0}
    found: dict[int, list[pd.DataFrame]] = {1: [], 100: [], 1_000_000: []}
    for votes, seed in itertools.product(found, range(10)):
        random = np.random.default_rng([votes, seed])
        amounts, unlisted = random.normal(size=(30, 2)), random.normal(0, 0.4, (30, 12))
        classes = {name: random.permutation(30) % 3 for name in "ab"}
        squares = np.subtract.outer(amounts[:, 0], amounts[:, 0]) ** 2
        apart = squares / np.average(squares, weights=squares)
        apart += np.not_equal.outer(classes["a"], classes["a"])
        judgments = with_votes(unlisted @ unlisted.T - 0.5 * apart, votes, random)
        columns = {"graded": amounts[:, 0], "idle graded": amounts[:, 1]}
        columns |= {f"{name}{k}": classes[name] == k for name in "ab" for k in range(3)}
        hypothesis = pd.DataFrame(columns, judgments.items)
        found[votes].append(hypothesis_verdicts(judgments, hypothesis).set_index("column"))
    return against_truth(truth, found, "Votes")


def winners(train: Judgments, test: object, likelihood: str) -> tuple[str, str]:
    """Among four seeds: how many comparisons name one, and the largest difference."""
    fit = partial(fit_embedding, train, likelihood=likelihood, folds=1, halves="none")
    try:
        runs = {str(seed): fit(seed=seed) for seed in range(4)}
    except NoDimensionsError:
        return "no dimension", ""
    pairs = pd.concat([compare_runs(runs, test), compare_runs(runs)])
    pairs = pairs.query("measure == 'log_score'")
    return str((pairs["preferred"] != "").sum()), f"{pairs['difference'].abs().max():.4f}"


def same_model() -> str:
    """How often `compare` names a winner between two single seeds of one model."""
    truth = example_features()
    studies = {
        "simulated": (simulate_choices(truth, 3000), simulate_choices(truth, 20_000, seed=1))
    }
    for name, rows in (
        ("markers16", 1000),
        ("words30", 500),
        ("eggs30", 3394),
        ("shapes300", 2000),
    ):
        train, test = (DATA / "ladder" / f"{name}_{part}.csv" for part in ("train", "test"))
        studies[name] = read_triplets(train)[:rows], test
    lines = []
    for name, (train, test) in studies.items():
        cells = [*winners(train, test, "dot,own,remainder"), *winners(train, test, "dot")]
        lines.append([f"{name}, {len(train):,} rows", *cells])
    return table(["Study", "Default: winners, of 12", "Largest gap", "dot", "Largest gap"], lines)


def speed() -> str:
    """The whole command, with its fit and report, for the markers' eight columns."""
    with tempfile.TemporaryDirectory() as folder:
        study("markers")[1].to_csv(columns := Path(folder, "columns.csv"), index_label="item")
        arguments = "--hypothesis", columns, "--out", Path(folder, "run")
        seconds, _ = timed_python("-m", "pyro_vice", "fit", LAB / "markers16_odd.csv", *arguments)
    return f"{seconds:.0f} s"


if __name__ == "__main__":
    run_sections(__doc__, true_columns, random_columns, planted, kinds_and_votes, same_model, speed)
