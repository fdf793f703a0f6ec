"""The functions that fit: from judgments, in any form, to a result."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from pyro_vice.analyses.hypotheses.verdicts import judge
from pyro_vice.errors import InputError, warn
from pyro_vice.io.hypothesis import read_hypothesis
from pyro_vice.io.misreading import misreading_signs
from pyro_vice.io.reading import read_triplets
from pyro_vice.report.sentences.hypotheses import verdict_table
from pyro_vice.runs.folder import OutputFolder
from pyro_vice.runs.run import Run
from pyro_vice.settings import Settings
from pyro_vice.workflow.analysis import analyse
from pyro_vice.workflow.curve import FRACTIONS, curve_fits, summarise_curve, unseen_test
from pyro_vice.workflow.jobs import Runner
from pyro_vice.workflow.preparation import prepare
from pyro_vice.workflow.resuming import run_in
from pyro_vice.workflow.tuning import tune


def fit_embedding(
    judgments: Any,
    validation: Any = None,
    *,
    seeds: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> Run:
    """Find the dimensions, fit the full model, and score both.

    For example, this fits a platform's export, keeps the run in a folder, and lists its dimensions:

        run = fit_embedding("study.csv", reading={"choice": "odd_one"}, out="run")
        run.top_items()

    Args:
        judgments: `Judgments`, or anything that `read_triplets` takes.
        validation: Held-out judgments. By default the score is cross-validated, and the final
            fit sees every row.
        seeds: Fit this many models; the result is their median, with their agreement.
        jobs, scheduler: The number of local processes, or a Dask scheduler's address.
        progress: Show a progress bar, on a terminal.
        out: A folder for the run, which holds checkpoints while it is fitted.
        resume, overwrite: Continue the run in `out`, or replace it.
        task, items: As in `read_triplets`. Its other keywords go in `reading={...}`.
        prior: A name, a Pyro distribution or a `Prior`.
        guide: A name, or what makes a guide from a model, such as `AutoNormal`.
        likelihood: Names such as "dot,lapses", a function from a `ChoiceRule` to another, or a
            list of both. "dot" alone is the paper's VICE.
        hypothesis: A table of the items' properties, which `hypothesis_verdicts` tests for
            `run.tables["hypothesis"]`. It steers the dimensions only with `prior="hypothesis"`.
        features: A table about the items that informs the prior.
        people: Give each participant a precision, weights, a lapse rate and a side bias, which
            `tables["participants"]` lists.
        group: The column whose groups or conditions `tables["groups"]` compares. Implies `people`.
        group_table: A table with a row for each participant, if that column is there instead.
        **options: Any field of `Settings`.

    Raises:
        NoDimensionsError: if the data support no dimension, and the model has no remainder.
    """
    study = prepare(judgments, validation, **options)
    runner, work = Runner(jobs, scheduler, progress), partial(analyse, seeds=seeds)
    if out is None:
        if resume:
            raise InputError("`resume` needs `out`, the folder of the run to continue.")
        return _warned(work(study, runner))
    plan = study.plan(command="fit", seeds=seeds)
    return _warned(run_in(OutputFolder(out, resume, overwrite), study, runner, work, plan))


def tune_prior(
    judgments: Any,
    validation: Any = None,
    *,
    grid: Mapping[str, Sequence[float]] | None = None,
    search: str = "quick",
    seeds: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    **options: Any,
) -> Run:
    """Search a grid of the prior's settings, and fit at the best as `fit_embedding` would.

    The default `grid` is the paper's, and `search` is "quick" or "full". Every fit's score is in
    the run's `summary["tuning"]["fits"]`. Nothing is written until you save the run:

        tune_prior("study.csv", grid={"spike": [0.1, 0.2], "pi": [0.4, 0.6]}).save("tuned")
    """
    study = prepare(judgments, validation, **options)
    return _warned(tune(study, Runner(jobs, scheduler, progress), grid, search, seeds))


def learning_curve(
    judgments: Any,
    validation: Any = None,
    *,
    test: Any = None,
    fractions: Sequence[float] = FRACTIONS,
    subsets: int = 3,
    seeds: int = 2,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Fit VICE and SPoSE to `fractions` of the judgments, to see whether more data would help.

    Each fraction is drawn up to `subsets` times without overlap, and fitted with `seeds` seeds. The
    table has a row for each method and size, with its scores and their 95% intervals. The fits are
    scored on `test`, or else on the tuning half of the validation data.
    """
    study, runner = prepare(judgments, validation, **options), Runner(jobs, scheduler, progress)
    judged = unseen_test(study, test, options.get("reading") or {})
    fits = curve_fits(study, runner, judged, fractions, subsets, seeds)
    warn(*study.warnings, *runner.failures)
    return summarise_curve(fits)


def hypothesis_verdicts(
    judgments: Any,
    hypothesis: Any,
    *,
    smallest_effect: float = Settings.smallest_effect,
    **reading: Any,
) -> pd.DataFrame:
    """Test whether the choices follow each column of `hypothesis`, beyond its other columns.

    This gives the table of hypothesis.csv, and fits no embedding. A column's `verdict` is
    "supported", "absent" (an effect of `smallest_effect` log odds is ruled out) or "undecided".
    Other keywords go to `read_triplets`:

        hypothesis_verdicts("study.csv", "properties.csv", task="anchor")[["column", "verdict"]]
    """
    settings = Settings(smallest_effect=smallest_effect)
    judged = read_triplets(judgments, **reading)
    warn(*judged.reading.warnings, *misreading_signs(judged))
    properties = read_hypothesis(hypothesis, judged.items)
    return verdict_table(judge(judged, properties, settings.smallest_effect))


def _warned(run: Run) -> Run:
    warn(*run.summary["warnings"])
    return run
