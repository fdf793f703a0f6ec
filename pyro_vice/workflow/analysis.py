"""The whole analysis: fit the seeds, choose the median, score it, and say what was found."""

import platform
import sys
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pyro_vice._version import __version__
from pyro_vice.analyses import agreement
from pyro_vice.analyses.hypotheses.dimensions import followed_columns
from pyro_vice.analyses.hypotheses.verdicts import judge
from pyro_vice.analyses.people import study_people
from pyro_vice.data.judgments import Judgments
from pyro_vice.data.splits import Split, split_by_question
from pyro_vice.errors import InputError, NoDimensionsError
from pyro_vice.inference.problem import Fit, Problem
from pyro_vice.posterior.frozen import Posterior
from pyro_vice.posterior.pruning import importance
from pyro_vice.posterior.remainder import remainder_tables
from pyro_vice.report.sentences.hypotheses import verdict_table
from pyro_vice.report.sentences.people import group_facts, people_facts
from pyro_vice.runs.run import Run
from pyro_vice.runs.summary import Share, Summary
from pyro_vice.settings import Unavailable, name_of
from pyro_vice.workflow.baseline import with_tuned_penalty
from pyro_vice.workflow.jobs import Runner
from pyro_vice.workflow.preparation import Study
from pyro_vice.workflow.scoring import add_scores, cross_validate

HALVES = ("participants", "trials")
PROFILE_SHARE = 0.6  # of the sampler's steps, for the people
SEED_DRAWS = 400  # of the full model, over all seeds together


def analyse(study: Study, runner: Runner, seeds: int = 1, halves: str | None = None) -> Run:
    parts = checked_halves(study, seeds, halves)
    study = replace(study, problem=with_tuned_penalty(study.problem, runner))
    problem, summary, settings = study.problem, _describe(study), study.problem.resolved()
    fits = _fit_seeds(problem, runner, seeds)
    if problem.features is not None:
        problem, fits = _weigh_features(problem, runner, seeds, fits, summary)
    seed, median = _median(fits)
    posterior = median.posterior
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
    counts = importance(posterior, settings.fdr)
    summary["dimensions"] = [
        {"dimension": name, "importance": int(count), "column": column}
        for name, count, column in zip(posterior.dimensions, counts, median.kept, strict=True)
    ]
    summary["warnings"] += median.warnings
    if settings.pruning == "none":
        summary["warnings"].append("Nothing was pruned, so some dimensions may be noise.")
    add_scores(summary, problem, held_out, median, list(fits.values()))
    tables = remainder_tables(median.full)
    if study.hypothesis:
        summary["hypothesis"] = followed_columns(posterior.embedding, study.hypothesis)
        verdicts = judge(study.judgments, study.hypothesis, settings.smallest_effect)
        tables["hypothesis"] = verdict_table(verdicts)
    members = [fit for fit in fits.values() if fit.kept or fit.full] if len(fits) > 1 else []
    found = [fit.posterior for fit in members if fit.kept]
    consensus = agreement.consensus(found) if len(found) > 1 else None
    if len(fits) > 1:
        _add_seeds(summary, fits, seed, consensus)
    if parts is not None and halves is not None:
        alone = {"likelihood": settings.guided_likelihood, "folds": 0}
        jobs = [problem.varied(f"half of the {halves}", part, **alone) for part in parts]
        _add_halves(summary, posterior, runner.run(jobs, required=False), halves)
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
    fits = runner.run([problem.varied(f"seed {seed}", seed=seed) for seed in seeds])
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
    helps = bool(error and gain > error)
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
        "dot,remainder, predicts even where there is no dimension."
    )


def _add_seeds(
    summary: Summary, fits: dict[int, Fit], median: int, consensus: Posterior | None
) -> None:
    counts = [len(fit.kept) for fit in fits.values()]
    kept = agreement.reproducibility([fit.posterior.embedding for fit in fits.values()])
    pruned = agreement.reproducibility(
        [np.delete(fit.unpruned.embedding, fit.kept, axis=1) for fit in fits.values()]
    )
    own, unpruned = list(fits).index(median), fits[median].unpruned
    for row, value in zip(summary["dimensions"], kept[own], strict=True):
        row["reproducibility"] = float(value)
    dropped = np.delete(np.arange(len(unpruned.dimensions)), fits[median].kept)
    importances = importance(unpruned, summary["settings"]["fdr"])
    summary["seeds"] = {
        "seeds": list(fits),
        "dimensions": counts,
        "tuning_cross_entropy": [fit.tuning_cross_entropy for fit in fits.values()],
        "dimensions_mean": float(np.mean(counts)),
        "dimensions_sd": float(np.std(counts, ddof=1)),
        "reproducible_kept": _shares(kept),
        "reproducible_pruned": _shares(pruned),
        "consensus_dimensions": len(consensus.dimensions) if consensus else 0,
        "pruned": [
            {
                "dimension": f"pruned_{number}",
                "importance": int(importances[column]),
                "column": int(column),
                "reproducibility": float(value),
            }
            for number, (column, value) in enumerate(zip(dropped, pruned[own], strict=True), 1)
        ],
    }
    if unconverged := sum(not fit.converged for fit in fits.values()):
        summary["warnings"].append(f"{unconverged} of {len(fits)} seeds had not converged.")


def _shares(scores: list[Any]) -> Share | None:
    """Across seeds, the share of dimensions that are reproducible."""
    shares = [np.mean(each > agreement.REPRODUCIBLE) for each in scores if len(each)]
    if len(shares) < 2:
        return None
    return {"mean": float(np.mean(shares)), "sd": float(np.std(shares, ddof=1))}


def checked_halves(study: Study, seeds: int, by: str | None) -> tuple[Judgments, Judgments] | None:
    """Refuses what `analyse` could not do, before any long work."""
    if seeds < 1:
        raise InputError(f"`seeds` must be 1 or more, not {seeds}.")
    if by is None:
        return None
    train = study.problem.split.train
    if by not in HALVES:
        raise InputError(f"`halves` must be one of {', '.join(HALVES)}, not {by!r}.")
    if by == "trials":
        return split_by_question(train, 0.5, study.problem.settings.split_seed + 1)
    codes, people = pd.factorize(np.empty(0) if train.participants is None else train.participants)
    if len(people) < 2:
        raise InputError(
            "`halves='participants'` needs two participants or more. Name their column with "
            "`participant`, or use `halves='trials'`."
        )
    first = (
        np.random.default_rng(study.problem.settings.split_seed).permutation(len(people))[codes] % 2
        == 0
    )
    return train[first], train[~first]


def _add_halves(summary: Summary, posterior: Posterior, fits: list[Fit | None], by: str) -> None:
    embeddings = [fit.posterior.embedding for fit in fits if fit is not None]
    if len(embeddings) < 2:
        return  # the failure is among the warnings
    values = agreement.split_half_reliability(posterior.embedding, *embeddings)
    for row, value in zip(summary["dimensions"], values, strict=True):
        row["split_half"] = float(value)
    summary["halves"] = {
        "by": by,
        "dimensions": [embedding.shape[1] for embedding in embeddings],
        "reliable": float(np.mean(values > agreement.REPRODUCIBLE)) if len(values) else 0.0,
    }
