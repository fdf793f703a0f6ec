"""The whole analysis: fit the seeds, choose the median, score it, and say what was found."""

import platform
import sys
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from pyro_vice._version import __version__
from pyro_vice.data.judgments import Judgments
from pyro_vice.data.splits import split_by_triplet
from pyro_vice.errors import InputError, NoDimensionsError
from pyro_vice.inference.problem import Fit, Problem
from pyro_vice.posterior.prediction import choice_probabilities
from pyro_vice.posterior.pruning import importance
from pyro_vice.posterior.scores import calibration, score, score_probabilities
from pyro_vice.runs.run import Run
from pyro_vice.study import agreement
from pyro_vice.study.jobs import Job, Runner
from pyro_vice.study.preparation import Study

HALVES = ("participants", "trials")
HYPOTHESIS_AGREEMENT = 0.5  # a named dimension that follows its column less is flagged


def analyse(study: Study, runner: Runner, seeds: int = 1, halves: str | None = None) -> Run:
    if seeds < 1:
        raise InputError(f"--seeds must be 1 or more, not {seeds}.")
    parts = None if halves is None else _split_in_halves(study, halves)
    problem, summary = study.problem, _describe(study)
    fits = _fit_seeds(problem, study, runner, seeds)
    if problem.features is not None:
        problem, fits = _weigh_features(study, runner, seeds, fits, summary)
    seed, median = _median(fits)
    if not median.kept:
        raise NoDimensionsError(_too_few(study))
    members = [fit.posterior for fit in fits.values() if fit.kept]
    run = Run(
        median.posterior,
        summary,
        median.unpruned,
        pd.DataFrame(median.history),
        problem.split,
        tuple(members) if len(fits) > 1 else (),
        agreement.consensus(members) if len(members) > 1 else None,
        problem.hypothesis,
        study.problem.features,
    )
    summary |= {"seed": seed, "training": {"converged": median.converged, **median.details}}
    counts = importance(run.posterior, study.settings.fdr)
    summary["dimensions"] = [
        {"dimension": name, "importance": int(count), "column": column}
        for name, count, column in zip(run.dimensions, counts, median.kept, strict=True)
    ]
    summary["warnings"] += median.warnings
    _add_scores(run, study)
    if problem.hypothesis is not None:
        _add_hypothesis(run, problem)
    if len(fits) > 1:
        _add_seeds(run, fits, seed)
    if parts is not None:
        jobs = [
            Job(problem.trained_on(part), study.settings, f"half of the {halves}") for part in parts
        ]
        _add_halves(run, runner.run(jobs), halves)
    summary["warnings"] += runner.failures
    return run


def _describe(study: Study) -> dict[str, Any]:
    settings = asdict(study.resolved())
    for part in ("prior", "guide"):
        if (given := getattr(study.problem, part)) is not None:
            settings[part] = f"custom: {getattr(given, '__name__', type(given).__name__)}"
    if study.problem.prior is not None:
        settings |= dict.fromkeys(("spike", "slab", "pi", "scale", "l1"))
    versions = {"pyro_vice": __version__, "python": platform.python_version()}
    for name in ("torch", "pyro", "numpy", "scipy", "pandas"):
        versions[name] = str(sys.modules[name].__version__)
    return {
        "settings": settings,
        "versions": versions,
        "data": study.facts,
        "warnings": list(study.warnings),
        "notes": [],
    }


def _fit_seeds(problem: Problem, study: Study, runner: Runner, count: int) -> dict[int, Fit]:
    seeds = range(study.settings.seed, study.settings.seed + count)
    fits = runner.run([Job(problem, replace(study.settings, seed=s), f"seed {s}") for s in seeds])
    return {seed: fit for seed, fit in zip(seeds, fits, strict=True) if fit is not None}


def _median(fits: dict[int, Fit]) -> tuple[int, Fit]:
    return sorted(fits.items(), key=lambda pair: pair[1].tuning_cross_entropy)[(len(fits) - 1) // 2]


def _weigh_features(
    study: Study, runner: Runner, seeds: int, informed: dict[int, Fit], summary: dict[str, Any]
) -> tuple[Problem, dict[int, Fit]]:
    """Fit once without the features: that measures what they add, and is their strength of zero."""
    plain = replace(study.problem, features=None)
    (baseline,) = _fit_seeds(plain, study, runner, 1).values()
    median = _median(informed)[1]
    gain = baseline.tuning_cross_entropy - median.tuning_cross_entropy
    strength = median.details["feature_strength"] if gain > 0 else 0.0
    summary["features"] = {
        "used": gain > 0,
        "strength": strength,
        "tuning_cross_entropy_with": median.tuning_cross_entropy,
        "tuning_cross_entropy_without": baseline.tuning_cross_entropy,
    }
    scores = f"{median.tuning_cross_entropy:.4f} with, {baseline.tuning_cross_entropy:.4f} without"
    if gain > 0:
        summary["notes"].append(
            "This embedding is not from behaviour alone: the items' features informed its prior. "
            f"They added {gain:.4f} nats a judgment (cross-entropy on the tuning half: {scores})."
        )
        return study.problem, informed
    summary["notes"].append(
        f"The features did not help (cross-entropy on the tuning half: {scores}), so their "
        "strength is zero and this embedding is from behaviour alone."
    )
    return plain, _fit_seeds(plain, study, runner, seeds)


def _too_few(study: Study) -> str:
    train = study.problem.split.train
    if study.settings.method == "spose":
        return (
            f"No dimension survived SPoSE's penalty on {len(train):,} judgments of "
            f"{len(train.items):,} items. Lower --l1, choose it with `pyro-vice tune`, or leave "
            "out --method spose: VICE needs fewer data."
        )
    return (
        f"No dimension survived pruning: {len(train):,} judgments of {len(train.items):,} items "
        f"({3 * len(train) / len(train.items):,.0f} an item) are too few, or no better than "
        "chance. Check with `pyro-vice inspect` that the choices are read rightly. Then collect "
        "more judgments, study fewer items, or add --features. For a first look at so little "
        "data, use --prior normal --scale 1 --dimensions 2 --pruning none."
    )


def _add_scores(run: Run, study: Study) -> None:
    split, source = study.problem.split, study.facts["validation"]
    questions, counts, _ = split.validation.distinct
    chances = choice_probabilities(run.posterior, questions, run.draws)
    whole = score_probabilities(split.validation, chances)
    tuning = np.isin(np.unique(split.validation.question_keys()), split.tuning.question_keys())
    half = score_probabilities(split.tuning, chances[tuning])
    run.summary["scores"] = {
        "validation": {"rows": f"{source}; half of them helped to prune", **asdict(whole)},
        "tuning_half": {"rows": "the half of those that pruning did not see", **asdict(half)},
    }
    if run.seeds:
        average = score(run.seeds, split.validation, run.draws)
        rows = f"all validation rows, predictions averaged over {len(run.seeds)} seeds"
        run.summary["scores"]["seed_average"] = {"rows": rows, **asdict(average)}
    if whole.repeated_triplets:
        run.summary["median_repeats"] = float(np.median(counts.sum(1)[counts.sum(1) > 1]))
    run.summary["calibration"] = calibration(counts, chances).tolist()
    if not whole.beats_chance():
        run.summary["warnings"].append(
            "The fit is not clearly better than chance on held-out judgments "
            f"({whole.accuracy:.3f} against {whole.chance:.3f}). Check with `pyro-vice inspect` "
            "how the file is read; if it is right, the data are too few to trust these dimensions."
        )
    if study.settings.pruning == "none":
        run.summary["warnings"].append("Nothing was pruned, so some dimensions may be noise.")


def _add_hypothesis(run: Run, problem: Problem) -> None:
    assert problem.hypothesis is not None
    r = agreement.correlations(problem.hypothesis, run.posterior.embedding)
    found = run.summary["hypothesis"] = {
        name: float(r[row, run.dimensions.index(name)]) if name in run.dimensions else None
        for row, name in enumerate(problem.names)
    }
    for name, value in found.items():
        if value is None:
            run.summary["notes"].append(f"The data did not support {name!r}; it was pruned.")
        elif value < HYPOTHESIS_AGREEMENT:
            run.summary["warnings"].append(
                f"The dimension {name!r} has moved away from the hypothesis (r = {value:.2f}), "
                "so its name may mislead."
            )


def _add_seeds(run: Run, fits: dict[int, Fit], median: int) -> None:
    counts = [len(fit.kept) for fit in fits.values()]
    kept = agreement.reproducibility([fit.posterior.embedding for fit in fits.values()])
    pruned = agreement.reproducibility(
        [np.delete(fit.unpruned.embedding, fit.kept, axis=1) for fit in fits.values()]
    )
    own, unpruned = list(fits).index(median), fits[median].unpruned
    for row, value in zip(run.summary["dimensions"], kept[own], strict=True):
        row["reproducibility"] = float(value)
    dropped = np.delete(np.arange(len(unpruned.dimensions)), fits[median].kept)
    importances = importance(unpruned, run.summary["settings"]["fdr"])
    run.summary["seeds"] = {
        "seeds": list(fits),
        "dimensions": counts,
        "tuning_cross_entropy": [fit.tuning_cross_entropy for fit in fits.values()],
        "dimensions_mean": float(np.mean(counts)),
        "dimensions_sd": float(np.std(counts, ddof=1)),
        "reproducible_kept": _shares(kept),
        "reproducible_pruned": _shares(pruned),
        "consensus_dimensions": len(run.consensus.dimensions) if run.consensus else 0,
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
        run.summary["warnings"].append(f"{unconverged} of {len(fits)} seeds had not converged.")


def _shares(scores: list[Any]) -> dict[str, float] | None:
    """Across seeds, the share of dimensions that are reproducible."""
    shares = [np.mean(each > agreement.REPRODUCIBLE) for each in scores if len(each)]
    if len(shares) < 2:
        return None
    return {"mean": float(np.mean(shares)), "sd": float(np.std(shares, ddof=1))}


def _split_in_halves(study: Study, by: str) -> tuple[Judgments, Judgments]:
    train = study.problem.split.train
    if by not in HALVES:
        raise InputError(f"--halves must be one of {', '.join(HALVES)}, not {by!r}.")
    if by == "trials":
        return split_by_triplet(train, 0.5, study.settings.split_seed + 1)
    codes, people = pd.factorize(np.empty(0) if train.participants is None else train.participants)
    if len(people) < 2:
        raise InputError(
            "--halves participants needs two participants or more. Name their column with "
            "--participant, or use --halves trials."
        )
    first = (
        np.random.default_rng(study.settings.split_seed).permutation(len(people))[codes] % 2 == 0
    )
    return train[first], train[~first]


def _add_halves(run: Run, fits: list[Fit | None], by: str | None) -> None:
    embeddings = [fit.posterior.embedding for fit in fits if fit is not None]
    if len(embeddings) < 2:
        return  # the failure is among the warnings
    values = agreement.split_half_reliability(run.posterior.embedding, *embeddings)
    for row, value in zip(run.summary["dimensions"], values, strict=True):
        row["split_half"] = float(value)
    run.summary["halves"] = {
        "by": by,
        "dimensions": [embedding.shape[1] for embedding in embeddings],
        "reliable": float(np.mean(values > agreement.REPRODUCIBLE)),
    }
