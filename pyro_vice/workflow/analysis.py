"""The whole analysis: fit the seeds, choose the median, score it, and say what was found."""

import platform
import sys
from dataclasses import replace

import pandas as pd

from pyro_vice._version import __version__
from pyro_vice.analyses.hypotheses.dimensions import followed_columns
from pyro_vice.analyses.hypotheses.verdicts import judge
from pyro_vice.analyses.people import study_people
from pyro_vice.data.splits import Split
from pyro_vice.errors import InputError, NoDimensionsError
from pyro_vice.inference.problem import Fit, Problem
from pyro_vice.posterior.remainder import remainder_tables
from pyro_vice.report.sentences.hypotheses import verdict_table
from pyro_vice.report.sentences.people import group_facts, people_facts
from pyro_vice.runs.run import Run
from pyro_vice.runs.summary import Summary
from pyro_vice.settings import Unavailable, name_of
from pyro_vice.workflow.baseline import with_tuned_penalty
from pyro_vice.workflow.jobs import Runner
from pyro_vice.workflow.preparation import Study
from pyro_vice.workflow.reliability import add_dimensions, add_seeds
from pyro_vice.workflow.scoring import add_scores, cross_validate, further_folds, score_by_count

PROFILE_SHARE = 0.6  # of the sampler's steps, for the people
SEED_DRAWS = 400  # of the full model, over all seeds together


def analyse(study: Study, runner: Runner, seeds: int = 1) -> Run:
    check_seeds(seeds)
    study = replace(study, problem=with_tuned_penalty(study.problem, runner))
    problem, summary, settings = study.problem, _describe(study), study.problem.resolved()
    fits = _fit_seeds(problem, runner, seeds)
    if problem.features is not None:
        problem, fits = _weigh_features(problem, runner, seeds, fits, summary)
    seed, median = _median(fits)
    if not median.kept and "remainder" not in settings.likelihood:
        raise NoDimensionsError(_too_few(problem))
    held_out = cross_validate(problem.varied("", seed=seed), median, runner)
    split = problem.split
    if held_out.folds:  # the final fit saw every row
        seen = split.everything if "validation_reading" in study.facts else study.judgments
        split = Split(seen, held_out.judgments, split.choosing[:0])

    summary["seed"], summary["training"] = seed, {"converged": median.converged, **median.details}
    summary["data"] = study.facts | {
        "training_rows": len(split.train),
        "validation_rows": len(split.validation),
        "folds": held_out.folds,
    }
    posterior = add_dimensions(summary, problem.varied("", seed=seed), held_out, runner)
    summary["warnings"] += median.warnings
    if settings.pruning == "none":
        summary["warnings"].append("Nothing was pruned, so some dimensions may be noise.")
    add_scores(summary, problem, held_out, median, list(fits.values()))
    tables = remainder_tables(median.full) | {"dimension_curve": score_by_count(held_out)}
    if study.hypothesis:
        summary["hypothesis"] = followed_columns(posterior, study.hypothesis)
        verdicts = judge(study.judgments, study.hypothesis, settings.smallest_effect)
        tables["hypothesis"] = verdict_table(verdicts)
    members = [fit for fit in fits.values() if fit.kept or fit.full] if len(fits) > 1 else []
    consensus = add_seeds(summary, fits, seed) if len(fits) > 1 else None
    summary["warnings"] += runner.failures
    traits = {}
    if median.full and "people" in settings.likelihood:
        steps = round(PROFILE_SHARE * settings.sampler_steps)
        people = study_people(posterior, median.full, study.judgments, study.group, steps, seed)
        traits, tables["participants"] = people.traits, people.table
        summary["people"] = people_facts(people.screening, len(posterior.dimensions))
        if groups := people.groups:
            summary["groups"] = group_facts(groups, len(posterior.dimensions))
            tables |= {"groups": groups.weights, "group_precision": groups.precision}
    few = max(20, SEED_DRAWS // len(fits))  # seeds are only averaged, so each needs few draws
    return Run(
        posterior,
        summary,
        median.full,
        median.unpruned,
        pd.DataFrame(median.history),
        split,
        seeds=tuple(fit.posterior for fit in members),
        full_seeds=tuple(fit.full.thinned(few) for fit in members if fit.full),
        consensus=consensus,
        hypothesis=problem.hypothesis,
        features=study.problem.features,
        held_out=held_out.full,
        held_out_alone=held_out.alone,
        people=traits,
        tables=tables,
    )


def _describe(study: Study) -> Summary:
    settings = study.problem.resolved()
    versions = {"pyro_vice": __version__, "python": platform.python_version()}
    for name in ("torch", "pyro", "numpy", "scipy", "pandas"):
        versions[name] = str(sys.modules[name].__version__)
    own = [part for part in settings.likelihood if not isinstance(part, str)]
    return {
        "settings": settings.described(),
        "own_objects": list(settings.own_objects()),
        "versions": versions,
        "inputs": list(study.inputs),
        "warnings": list(study.warnings),
        "notes": [Unavailable(name_of(part)).explanation() for part in own],
    }


def _fit_seeds(problem: Problem, runner: Runner, count: int) -> dict[int, Fit]:
    seeds = range(problem.settings.seed, problem.settings.seed + count)
    jobs = [problem.varied(f"seed {seed}", seed=seed) for seed in seeds]
    is_chosen = count == 1 and problem.features is None
    fits = runner.run(jobs, ahead=further_folds(problem) if is_chosen else ())
    return {seed: fit for seed, fit in zip(seeds, fits, strict=True) if fit is not None}


def _median(fits: dict[int, Fit]) -> tuple[int, Fit]:
    return sorted(fits.items(), key=lambda pair: pair[1].tuning_cross_entropy)[(len(fits) - 1) // 2]


def _weigh_features(
    problem: Problem, runner: Runner, seeds: int, informed: dict[int, Fit], summary: Summary
) -> tuple[Problem, dict[int, Fit]]:
    """Fit once without the features: that measures what they add, and is their strength of zero."""
    plain = replace(problem, features=None)
    (baseline,) = _fit_seeds(plain, runner, 1).values()
    median = _median(informed)[1]
    # The features are a prior on the dimensions, so it is those that must clearly gain.
    gains = median.choosing.log_answers - baseline.choosing.log_answers
    gain, error = problem.split.choosing.mean_and_error(gains) if len(gains) else (0.0, None)
    helps = bool(error and gain > error and "feature_strength" in median.details)
    summary["features"] = {
        "used": helps,
        "strength": median.details["feature_strength"] if helps else 0.0,
        "tuning_cross_entropy_with": median.tuning_cross_entropy,
        "tuning_cross_entropy_without": baseline.tuning_cross_entropy,
    }
    scores = (
        f"the dimensions' cross-entropy on the rows kept for choosing: "
        f"{median.tuning_cross_entropy:.4f} with, {baseline.tuning_cross_entropy:.4f} without"
    )
    if helps:
        summary["notes"].append(
            "This embedding is not from behaviour alone: the items' features informed its prior. "
            f"They added {gain:.4f} nats a judgment ({scores})."
        )
        return problem, informed
    summary["notes"].append(
        f"The features did not clearly help ({scores}), so their strength is zero and this "
        "embedding is from behaviour alone."
    )
    return plain, _fit_seeds(plain, runner, seeds)


def _too_few(problem: Problem) -> str:
    train = problem.split.train
    if problem.settings.method == "spose":
        return (
            f"No dimension survived SPoSE's penalty on {len(train):,} judgments of "
            f"{len(train.items):,} items. Lower `l1`, choose it with `pyro-vice tune`, or leave "
            "out `method='spose'`: VICE needs fewer data."
        )
    return (
        f"No dimension survived pruning: {len(train):,} judgments of {len(train.items):,} items "
        f"({train.times_shown().mean():,.0f} an item) are too few, or no better than "
        "chance. Check with `pyro-vice inspect` that the choices are read rightly. Then collect "
        "more judgments, study fewer items, or add `features`. The default likelihood, "
        "dot,own,remainder, predicts even where there is no dimension."
    )


def check_seeds(seeds: int) -> None:
    if seeds < 1:
        raise InputError(f"`seeds` must be 1 or more, not {seeds}.")
