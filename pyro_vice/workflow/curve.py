"""How performance grows with the data: the paper's Figure 3."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from pyro_vice.data.judgments import Judgments
from pyro_vice.errors import InputError
from pyro_vice.inference.problem import Fit, Problem
from pyro_vice.phrases import counted
from pyro_vice.posterior.prediction import predict
from pyro_vice.posterior.scores import score_predictions
from pyro_vice.settings import SWAPPABLE
from pyro_vice.tasks.choice import shared_credit
from pyro_vice.workflow.baseline import with_tuned_penalty
from pyro_vice.workflow.jobs import Runner
from pyro_vice.workflow.preparation import Study, read_like

FRACTIONS = (0.05, 0.1, 0.2, 0.5, 1.0)
WORTHWHILE = 0.005  # nats a judgment, for a doubling of the data
MEASURES = ("accuracy", "cross_entropy", "kl", "dimensions")


def unseen_test(study: Study, test: Any, reading: dict[str, Any]) -> Judgments:
    """The judgments to score on, without triplets that occur in training."""
    study.judgments.require_choices("A learning curve")
    if test is None:
        return study.problem.split.validation
    judged = read_like(study.judgments, test, reading)
    seen = np.isin(judged.question_keys(), study.problem.split.train.question_keys())
    if seen.all():
        raise InputError("Every test triplet occurs in the training data. Give held-out ones.")
    if dropped := seen.sum() + sum(judged.reading.set_aside.values()):
        study.warnings.append(
            f"{dropped:,} test rows were set aside, {seen.sum():,} of them because their triplet "
            "occurs in training."
        )
    return judged[~seen]


def curve_fits(
    study: Study,
    runner: Runner,
    test: Judgments,
    fractions: Sequence[float],
    subsets: int,
    seeds: int,
) -> pd.DataFrame:
    """A row for each fit of VICE and SPoSE to disjoint subsets of the training judgments."""
    train = study.problem.split.train
    if not all(0 < share <= 1 and share * train.total >= 1 for share in fractions):
        raise InputError("Each of `fractions` must be at most 1, and leave a trial to train on.")
    if subsets < 1 or seeds < 1:
        raise InputError("`subsets` and `seeds` must be 1 or more.")
    # Votes are drawn one by one: a whole row would make its question look unanimous.
    row_of_vote = np.repeat(np.arange(len(train)), train.weights)
    order = np.random.default_rng(study.problem.settings.split_seed).permutation(row_of_vote)
    plan: list[tuple[dict[str, Any], Problem]] = []
    for share in sorted(set(fractions)):
        size = int(share * train.total)
        for subset in range(min(subsets, train.total // size)):
            rows, votes = np.unique(order[subset * size :][:size], return_counts=True)
            drawn = replace(train[rows], votes=None if train.votes is None else votes.astype("i4"))
            part = study.problem.varied("", drawn, folds=0, halves="none")
            for method, problem in _methods(part):
                tuned = with_tuned_penalty(problem, runner)
                for seed in range(part.settings.seed, part.settings.seed + seeds):
                    row = {"method": method, "rows": size, "subset": subset, "seed": seed}
                    label = f"{method} on subset {subset} of {size:,} rows, seed {seed}"
                    plan.append((row, tuned.varied(label, seed=seed)))
    fits = runner.run([job for _, job in plan])
    return pd.DataFrame(
        row | _measure(fit, test, job.resolved().draws)
        for (row, job), fit in zip(plan, fits, strict=True)
        if fit is not None
    )


def _methods(problem: Problem) -> list[tuple[str, Problem]]:
    if problem.settings.method == "spose":
        return [("SPoSE", problem)]
    unset = dict.fromkeys(
        (*SWAPPABLE, "spike", "slab", "pi", "scale", "pruning", "sampler_steps", "kinds")
    )
    baseline = Problem(problem.split, problem.settings).varied("", method="spose", **unset)
    return [("VICE", problem), ("SPoSE", baseline)]


def _measure(fit: Fit, test: Judgments, draws: int) -> dict[str, Any]:
    predictions = predict(fit.predictor, test, draws)
    scores = score_predictions(test, predictions)
    # Here a tie is a guess, so that a fit with few dimensions, or none, is not below chance.
    accuracy = np.average(shared_credit(predictions.chances), weights=test.weights)
    kl = math.nan if scores.kl is None else scores.kl
    return dict(zip(MEASURES, (accuracy, scores.cross_entropy, kl, len(fit.kept)), strict=True))


def summarise_curve(fits: pd.DataFrame) -> pd.DataFrame:
    """Means with 95% t intervals across subsets or, where there is one subset, across seeds."""
    rows = []
    for (method, size), group in fits.groupby(["method", "rows"], sort=False):
        unit = "subset" if group["subset"].nunique() > 1 else "seed"
        means = group.groupby(unit)[list(MEASURES)].mean()
        reach = means.sem() * stdtrit(len(means) - 1, 0.975)
        row = {"method": method, "rows": size, "interval_across": counted(len(means), unit)}
        for measure, mean in means.mean().items():
            ends = [mean - reach[measure], mean + reach[measure]]
            lower, upper = np.clip(ends, 0, 1 if measure == "accuracy" else None)
            row |= {measure: mean, f"{measure}_lower": lower, f"{measure}_upper": upper}
        rows.append(row)
    return pd.DataFrame(rows).sort_values(
        ["method", "rows"], ascending=[False, True], ignore_index=True
    )


def advice(table: pd.DataFrame) -> str:
    """Whether more data would help, from the first method's two largest sizes."""
    own = table[table["method"] == table["method"].iloc[0]]
    if len(own) < 2:
        return "Give two `fractions` or more to see a trend."
    before, last = own.iloc[-2], own.iloc[-1]
    gain = before["cross_entropy"] - last["cross_entropy"]
    change = (
        f"from {before['rows']:,} to {last['rows']:,} rows, {last['method']}'s cross-entropy went "
        f"from {before['cross_entropy']:.3f} to {last['cross_entropy']:.3f} and its accuracy from "
        f"{before['accuracy']:.3f} to {last['accuracy']:.3f}."
    )
    if not last["dimensions"] and gain <= 0:
        return "These data are too few to learn from, or hold no structure."
    if gain / math.log2(last["rows"] / before["rows"]) > WORTHWHILE:
        return f"More data would probably help: {change}"
    return f"More data would probably add little: {change}"
