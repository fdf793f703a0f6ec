"""A run's held-out score, and what it says about the dimensions and the remainder."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyro_vice.analyses.trust import log_scores_by_count
from pyro_vice.data.judgments import Judgments, join
from pyro_vice.inference.fitting import brief_chain
from pyro_vice.inference.problem import Fit, Problem
from pyro_vice.posterior.mixing import has_mixed, r_hat, split_chain
from pyro_vice.posterior.prediction import Predictions, average
from pyro_vice.posterior.scores import score_predictions
from pyro_vice.runs.summary import DIMENSIONS, FULL_MODEL, RemainderFacts, Summary, described_scores
from pyro_vice.tasks.choice import Scores, calibration
from pyro_vice.tasks.pair_scores import pair_means
from pyro_vice.workflow.jobs import Runner

PLOTTED_PAIRS = 500
_BEYOND = {"remainder": "the remainder", "people": "the differences between people"}


class HeldOut(NamedTuple):
    """Rows, with what fits that had not seen them predicted."""

    judgments: Judgments
    full: Predictions
    alone: Predictions  # from the dimensions
    folds: int  # 0 if the rows stayed out of the final fit
    fits: Sequence[Fit]  # of each fold


def further_folds(problem: Problem) -> list[Problem]:
    """A small study needs more held-out rows than the first fold has, for a steady score."""
    settings = problem.resolved()
    steps, draws = brief_chain(settings) if settings.is_sampled else (None, settings.draws)
    brief = {"folds": 0, "sampler_steps": steps, "draws": draws, "likelihood": settings.likelihood}
    brief |= {"halves": "none"}
    return [
        replace(problem, split=split).varied(f"fold {number}", None, **brief)
        for number, split in enumerate(
            problem.split.further_folds(settings.folds - 1, settings.split_seed), 2
        )
    ]


def cross_validate(problem: Problem, fit: Fit, runner: Runner) -> HeldOut:
    """`fit` has predicted the first fold."""
    jobs = further_folds(problem)
    further = zip(jobs, runner.run(jobs, required=False), strict=True)
    problems, fits = zip((problem, fit), *((job, one) for job, one in further if one), strict=True)
    return HeldOut(
        join([each.split.validation for each in problems]),
        _stacked([each.held_out for each in fits]),
        _stacked([each.held_out_alone for each in fits]),
        len(fits) if problem.resolved().folds else 0,
        fits,
    )


def _stacked(parts: Sequence[Predictions]) -> Predictions:
    return Predictions(*(np.concatenate(each) for each in zip(*parts, strict=True)))


def score_by_count(held_out: HeldOut) -> pd.DataFrame:
    """The held-out cross-entropy against the number of dimensions, beside the full model's."""
    judged = held_out.judgments
    table = pd.DataFrame(
        {"cross_entropy": -log_scores_by_count(held_out.fits) / max(1, judged.total)}
    )
    if held_out.fits[0].full:
        table["full_model"] = -(held_out.full.log_answers @ judged.weights) / max(1, judged.total)
    return table.rename_axis("dimensions").reset_index().round(5)


def add_scores(
    summary: Summary, problem: Problem, held_out: HeldOut, median: Fit, fits: Sequence[Fit]
) -> None:
    """`fits` are those of all the seeds."""
    split, judged, source = problem.split, held_out.judgments, summary["data"]["validation"]
    scores = summary["scores"] = {}
    if not len(judged):
        summary["warnings"].append("Only one question was asked, so nothing could be held out.")
        return
    if held_out.folds > 1:
        source = f"held out in {held_out.folds} folds; the final fit then saw all rows"
    elif held_out.folds:
        source += " until the final fit"
    if judged.is_active.any():
        summary["warnings"].append(
            "The score includes actively chosen trials, which are harder than most, so it "
            "understates the model. For a fair one, mix in more random trials (`random_share`)."
        )
    elif split.train.is_active.any():
        source += "; no actively chosen trial is scored"
    model, study = FULL_MODEL if median.full else DIMENSIONS, split.everything
    (task, rows), *others = judged.by_response()
    full, alone = held_out.full.of(rows), held_out.alone.of(rows)
    whole = score_predictions(judged[rows], full, study)
    scores["validation"] = described_scores(whole, f"{task.name}, " * bool(others) + source, model)
    for other, own in others:
        each = score_predictions(judged[own], held_out.full.of(own), study)
        rows_of = f"{other.name}, {source}"
        scores[f"validation_{other.name}"] = described_scores(each, rows_of, model)
    judged = judged[rows]
    if len(fits) > 1:
        first, own = split.validation.by_response()[0]
        mean = average(fit.held_out for fit in fits).of(own)
        mixed = score_predictions(split.validation[own], mean, study)
        which = f"{'the first fold' if held_out.folds > 1 else 'the same rows'}, predictions"
        which = f"{first.name}, " * bool(others) + which
        scores["seed_average"] = described_scores(
            mixed, f"{which} averaged over {len(fits)} seeds", model
        )
    if task.response.is_numeric:
        means = np.column_stack([pair_means(judged, full.chances[:, 0]), pair_means(judged)])
        summary["pair_means"] = means[:: 1 + len(means) // PLOTTED_PAIRS].round(6).tolist()
    else:
        summary["calibration"] = calibration(judged, full).tolist()
    if median.full is not None:
        named = score_predictions(judged, alone, study)
        parts = median.full.likelihood
        rest = " and ".join(words for part, words in _BEYOND.items() if part in parts)
        scores["dimensions_alone"] = described_scores(named, "the same rows", DIMENSIONS)
        summary["remainder"] = _explain(whole, named, len(median.kept), rest)
        if not has_mixed(r_hat(split_chain(median.full))):
            summary["warnings"].append(
                "The full model's chain has not mixed, so its predictions and their intervals are "
                "rough. The dimensions do not depend on it. Raise `sampler_steps`."
            )
    if not whole.beats_chance():
        per_item = study.times_shown().mean()
        summary["warnings"].append(
            "The fit is not clearly better than chance on held-out judgments "
            f"({whole.against_chance()}). Check with `pyro-vice inspect` "
            f"how the file is read. If it is right, {per_item:,.0f} judgments an item are too "
            "few to learn from, or people did not agree: collect more, or study fewer items."
        )


def _explain(full: Scores, alone: Scores, n_dimensions: int, rest: str) -> RemainderFacts:
    if not full.is_informative():
        sentence = "These data are too few, or too noisy, to say what dimensions would carry."
        return {"dimensions_share": None, "sentence": sentence}
    if not n_dimensions:
        sentence = (
            "These data support no nameable dimension, so all that the model predicts comes from "
            f"{rest}; the remainder's map shows how the items are arranged."
        )
        return {"dimensions_share": 0.0, "sentence": sentence}
    share = round(float(np.clip(alone.gain / full.gain, 0, 1)), 2)
    subject = "dimension carries" if n_dimensions == 1 else f"{n_dimensions} dimensions carry"
    sentence = (
        f"The {subject} {share:.0%} of what the model can predict beyond chance, and {rest} "
        f"{'add' if 'people' in rest else 'adds'} {1 - share:.0%}."
    )
    return {"dimensions_share": share, "sentence": sentence}
