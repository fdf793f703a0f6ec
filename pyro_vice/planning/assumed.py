"""How many dimensions a study would establish, if the items have those that the user assumes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import softmax

from pyro_vice.analyses.agreement import REPRODUCIBLE, likeness, partners
from pyro_vice.data.judgments import Design, Judgments
from pyro_vice.errors import InputError, NoDimensionsError
from pyro_vice.io.properties import read_features
from pyro_vice.phrases import quoted
from pyro_vice.planning.questions import Questions
from pyro_vice.planning.simulation import simulate_choices
from pyro_vice.posterior.frozen import Posterior, numbered
from pyro_vice.posterior.rules import Asked, rule_of
from pyro_vice.runs.kinds import stated_kinds
from pyro_vice.runs.run import Run
from pyro_vice.settings import CIRCLE, CONTINUUM, FEATURE
from pyro_vice.workflow.analysis import analyse
from pyro_vice.workflow.jobs import Runner
from pyro_vice.workflow.preparation import prepare
from pyro_vice.workflow.progress import job_bar

SCENARIOS, SIZES, FEWEST_TRIALS = 3, 4, 100
SPARSE = 1 / 3  # the least share of zeros in a graded feature
GAIN, REACH = 0.6, 3.0  # with these, a continuum varies similarity about as much as a feature does
_PROBES = 5000


def assumed_run(
    dimensions: Any,
    *,
    circles: Sequence[str] = (),
    accuracy: float | None = None,
    task: str | None = None,
    shown: int | None = None,
    picks: int | None = None,
) -> Run:
    """Make a run of the dimensions that you expect, to simulate or to plan from.

    Args:
        dimensions: A table of the items' properties. Yes and no, each category, and a column that
            is zero for a third of the items or more are features. Other numbers are continua.
        circles: The columns that are angles in degrees.
        accuracy: The share of first choices that the true dimensions would predict, which is the
            noise ceiling. By default it lies halfway between chance and the most that they allow.
        task, shown, picks: As for `simulate_choices`.

    >>> table = pd.DataFrame({"size": [1, 2, 3, 4], "wild": [1, 0, 1, 0]}, list("abcd"))
    >>> assumed_run(table).posterior.kinds
    ('continuum', 'feature')
    """
    asked = Design().task_like(task, shown, picks)
    if asked.response.is_numeric:
        raise InputError(f"A forecast is only for choices, and not for the {asked.name} task.")
    unit = replace(_dimensions(dimensions, circles), design=Design((asked,)))
    questions = Questions(asked, len(unit.items))
    probes = questions.as_judgments(
        questions.uniform(_PROBES, np.random.default_rng(0)), unit.items
    )
    ((_, trials),) = Asked(probes, unit.design).parts()
    scores = rule_of(unit, unit.centre()).scores(trials).double().numpy()

    def accuracy_at(strength: float) -> float:
        return float(softmax(strength * scores, axis=1).max(1).mean())

    chance, most = accuracy_at(0), accuracy_at(100)
    wanted = (chance + most) / 2 if accuracy is None else accuracy
    if not chance < wanted < most:
        raise InputError(
            f"With these dimensions, `accuracy` must lie between {chance:.2f}, which is chance, "
            f"and {most:.2f}; not {wanted:.2f}."
        )
    strength = brentq(lambda x: accuracy_at(x) - wanted, 0, 100)
    loc = unit.loc * np.where(unit.is_feature, strength**0.5, 1)
    sites = {**unit.sites, "continuum_gain": unit.sites["continuum_gain"] * strength}
    return Run(replace(unit, loc=loc, sites=sites), {"assumed_accuracy": wanted})


def _dimensions(source: Any, circles: Sequence[str]) -> Posterior:
    """The table's columns on a common scale, with the continua and circles first."""
    values, items, columns = read_features(source)
    names = numbered(values.shape[1], columns or ())
    if absent := [name for name in circles if name not in names]:
        raise InputError(
            f"`circles` names {quoted(absent)}, but the table has {quoted(names, 20)}."
        )
    stated, found = stated_kinds(source) | dict.fromkeys(circles, CIRCLE), []
    for name, column in zip(names, values.T, strict=True):
        if not np.ptp(column):
            raise InputError(f"The column {name!r} is constant, so it is no dimension. Remove it.")
        is_sparse = column.min() == 0 and (column == 0).mean() >= SPARSE
        kind = stated.get(name, FEATURE if is_sparse or len(set(column)) == 2 else CONTINUUM)
        forms = {
            FEATURE: (column - column.min()) / np.ptp(column),
            CONTINUUM: (column - column.mean()) / column.std(),
            CIRCLE: np.radians(column) / 2,
        }
        found.append((name, kind, forms[kind]))
    names, kinds, locs = zip(*sorted(found, key=lambda one: one[1] == FEATURE), strict=True)
    loc, ones = np.column_stack(locs), np.ones((1, len(kinds) - kinds.count(FEATURE)))
    sites = {"continuum_gain": GAIN * ones, "continuum_reach": REACH * ones}
    labels, axes = items or tuple(map(str, range(len(loc)))), dict.fromkeys(sites, (CONTINUUM,))
    return Posterior(loc, 0 * loc, labels, dimensions=names, kinds=kinds, sites=sites, axes=axes)


def forecast_dimensions(
    truth: Run, trials: int, *, scenarios: int = SCENARIOS, seed: int = 0, progress: bool = False
) -> pd.DataFrame:
    """Simulate and fit studies of `trials`, and of a half, a quarter and an eighth as many.

    `truth` comes from `assumed_run`. There is a row for each size, with means over its `scenarios`:

        found           the dimensions that the fit reports
        established     those of them that it establishes; also the `_fewest` and the `_most`
        recovered       the assumed dimensions that an established one matches, at r > 0.8
    """
    most = Questions(truth.posterior.design.tasks[0], len(truth.items)).most_planned
    if not FEWEST_TRIALS <= trials <= most or scenarios < 1 or seed < 0:
        raise InputError(
            f"`trials` must lie between {FEWEST_TRIALS} and {most:,}, `scenarios` must be 1 or "
            "more, and `seed` 0 or more."
        )
    sizes = [size for step in range(SIZES)[::-1] if (size := trials >> step) >= FEWEST_TRIALS]
    rows = []
    with job_bar(scenarios * len(sizes), progress) as bar:
        for own in np.random.default_rng(seed).integers(2**31, size=scenarios).tolist():
            judged = simulate_choices(truth, trials, seed=own)
            for size in sizes:
                rows.append((size, *_counts(truth.posterior, judged[:size])))
                bar.update()
    by_size = pd.DataFrame(rows, columns=["trials", "found", "established", "recovered"]).groupby(
        "trials"
    )
    ends = by_size["established"].agg(established_fewest="min", established_most="max")
    return by_size.mean().join(ends).reset_index()


def _counts(truth: Posterior, judged: Judgments) -> tuple[int, int, int]:
    try:  # the remainder and further folds would only serve the scores
        run = analyse(prepare(judged, likelihood="dot,own", folds=1), Runner(1))
    except NoDimensionsError:
        return 0, 0, 0
    established = run.posterior.select(run.dimension_table["established"].to_numpy())
    matches = partners(likeness(truth, established))[1] > REPRODUCIBLE
    return len(run.dimensions), len(established.dimensions), int(matches.sum())
