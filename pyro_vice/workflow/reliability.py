"""What the summary says of each dimension, from folds, halves and seeds."""

from dataclasses import replace

import numpy as np

from pyro_vice.analyses import agreement, trust
from pyro_vice.data.judgments import join
from pyro_vice.data.splits import Split, hold_out
from pyro_vice.inference.problem import Fit, Problem
from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.posterior.pruning import importance
from pyro_vice.runs.summary import Share, Summary
from pyro_vice.settings import FEATURE
from pyro_vice.workflow.jobs import Runner
from pyro_vice.workflow.scoring import HeldOut


def add_dimensions(
    summary: Summary, problem: Problem, held_out: HeldOut, runner: Runner
) -> Posterior:
    """Describe the first fold's dimensions, and return them with their intervals widened."""
    fit = held_out.fits[0]
    fresh = [each.posterior for each in _search_halves(problem, fit, runner) if each]
    judged, shares = trust.assess(fit, fresh), trust.shares(held_out.fits)
    counts = importance(fit.posterior, problem.settings.fdr)
    summary["dimensions"] = [
        {
            "dimension": name,
            "kind": fit.posterior.kinds[column],
            "share": round(float(shares[column]), 4),
            "established": bool(judged.established[column]),
            "importance": int(counts[column]),
            "column": fit.kept[column],
        }
        for column, name in enumerate(fit.posterior.dimensions)
    ]
    if fit.refits and (by := problem.halves_by):
        for row, value in zip(summary["dimensions"], judged.reliability, strict=True):
            row["split_half"] = round(float(value), 4)
        found = [len(each.dimensions) for each in fresh]
        summary["halves"] = {
            "by": by,
            "dimensions": found,
            "reliable": float(judged.established.mean()),
        }
    if not fit.is_sure:
        summary["notes"].append(
            "The data are too few to say whether these are continua or categories, so none is "
            "established."
        )
    return replace(fit.posterior, widening=tuple(judged.widening.tolist()))


def _search_halves(problem: Problem, fit: Fit, runner: Runner) -> list[Fit | None]:
    settings, jobs = problem.resolved(), []
    alone = {"likelihood": settings.guided_likelihood, "folds": 0, "halves": "none"}
    if not fit.had_continua:  # then a half would only find one by chance
        parts = tuple(part for part in settings.guided_likelihood if part != "own")
        alone |= {"kinds": FEATURE, "likelihood": parts}
    for half in problem.halves() if fit.refits else ():
        held = hold_out(half, settings.validation_fraction, settings.split_seed)
        split = Split(join([held.train, held.validation]), half[:0], held.choosing)
        jobs.append(
            replace(problem, split=split).varied(f"half of the {problem.halves_by}", None, **alone)
        )
    return runner.run(jobs, required=False)


def add_seeds(summary: Summary, fits: dict[int, Fit], median: int) -> Posterior | None:
    """Say how far the seeds agree. Returns their consensus."""
    counts, own = [len(fit.kept) for fit in fits.values()], list(fits).index(median)
    others = [fit.posterior for seed, fit in fits.items() if seed != median]
    consensus = agreement.consensus(fits[median].posterior, others)
    dropped = [_dropped(fit) for fit in fits.values()]
    kept = agreement.reproducibility([fit.posterior for fit in fits.values()])
    pruned = agreement.reproducibility(
        [x.unpruned.select(k) for x, k in zip(fits.values(), dropped, strict=True)]
    )
    for row, value in zip(summary["dimensions"], kept[own], strict=True):
        row["reproducibility"] = float(value)
    importances = importance(fits[median].unpruned, summary["settings"]["fdr"])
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
                "column": column,
                "reproducibility": float(value),
            }
            for number, (column, value) in enumerate(zip(dropped[own], pruned[own], strict=True), 1)
        ],
    }
    if unconverged := sum(not fit.converged for fit in fits.values()):
        summary["warnings"].append(f"{unconverged} of {len(fits)} seeds had not converged.")
    return consensus


def _dropped(fit: Fit) -> list[int]:
    return [column for column in range(len(fit.unpruned.dimensions)) if column not in fit.kept]


def _shares(scores: list[Floats]) -> Share | None:
    """Across seeds, the share of dimensions that are reproducible."""
    shares = [np.mean(each > agreement.REPRODUCIBLE) for each in scores if len(each)]
    if len(shares) < 2:
        return None
    return {"mean": float(np.mean(shares)), "sd": float(np.std(shares, ddof=1))}
