"""Choose the prior's settings on the held-out rows that are kept for choosing."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pyro_vice.errors import InputError
from pyro_vice.runs.run import Run
from pyro_vice.runs.summary import Summary
from pyro_vice.settings import Settings
from pyro_vice.workflow.analysis import analyse, check_seeds
from pyro_vice.workflow.jobs import Runner
from pyro_vice.workflow.preparation import Study

Grid = Mapping[str, Sequence[float]]

GRIDS: Grid = {
    "spike": (0.125, 0.25, 0.5, 1.0, 2.0),  # these three are the paper's
    "slab": (0.25, 0.5, 1.0, 2.0, 4.0, 8.0),
    "pi": tuple(tenths / 10 for tenths in range(1, 10)),
    "scale": tuple(2 ** (step / 2) for step in range(-8, 5)),
    "l1": tuple(quarters / 4 for quarters in range(1, 65)),
}
TUNABLE = (*GRIDS, "dimensions", "learning_rate")
SEARCHES = ("quick", "full")
SCOUTS, FINALISTS, SCOUTING_STEPS = 16, 3, 150


def candidates(study: Study, grid: Grid | None = None) -> list[dict[str, float]]:
    """Every valid combination. By default, the grid of each prior setting that is not fixed."""
    settings: Any = study.problem.settings
    usual = study.problem.resolved()
    if fixed := [name for name in grid or () if name in GRIDS and getattr(settings, name)]:
        raise InputError(f"`{fixed[0]}` is both fixed and in the grid. Leave out one of them.")
    if grid is None:
        if "prior" in settings.own_objects():
            raise InputError("A prior given as an object has no settings to tune. Give a grid.")
        free = [name for name in usual.prior_parameters() if getattr(settings, name) is None]
        grid = {name: GRIDS[name] for name in free}
    if unknown := [name for name in grid if name not in TUNABLE]:
        raise InputError(f"{unknown[0]!r} cannot be tuned. Choose from: {', '.join(TUNABLE)}.")
    checked = ({getattr(replace(settings, **{k: v}), k) for v in axis} for k, axis in grid.items())
    values = itertools.product(*map(sorted, checked))
    points = [dict(zip(grid, combination, strict=True)) for combination in values]
    if usual.spike is not None:
        points = [p for p in points if p.get("spike", usual.spike) < p.get("slab", usual.slab)]
    if not grid or not points:
        raise InputError("Nothing is left to tune: leave a setting free, with spike below slab.")
    for point in points:
        replace(settings, **point).resolve(len(study.judgments.items), len(study.judgments))
    return points


def tune(
    study: Study,
    runner: Runner,
    grid: Grid | None = None,
    search: str = "quick",
    seeds: int = 1,
) -> Run:
    """Search the grid, and return the run at its best point."""
    if search not in SEARCHES:
        raise InputError(f"`search` must be one of {', '.join(SEARCHES)}, not {search!r}.")
    check_seeds(seeds)
    points = candidates(study, grid)
    table: list[dict[str, Any]] = []

    def evaluate(chosen: Sequence[int], short: bool = False) -> dict[int, float]:
        base = _shortened(study) if short else study.problem.settings
        # The prior is that of the dimensions, so they are scored alone.
        base = replace(
            base, likelihood=study.problem.resolved().guided_likelihood, folds=0, halves="none"
        )
        problem = replace(study.problem, settings=base)
        jobs = [problem.varied(_label(points[i]), None, **points[i]) for i in chosen]
        fits = {i: fit for i, fit in zip(chosen, runner.run(jobs), strict=True) if fit is not None}
        table.extend(
            points[i]
            | {"fit": "short" if short else "full", "kept_dimensions": len(fit.kept)}
            | {"tuning_cross_entropy": fit.tuning_cross_entropy}
            for i, fit in fits.items()
        )
        return {i: fit.tuning_cross_entropy for i, fit in fits.items()}

    if search == "full" or len(points) <= 2 * FINALISTS:
        scores = evaluate(range(len(points)))
    else:
        # A point's place is its rank on each axis, so that neighbours are one step apart.
        columns = np.array([list(point.values()) for point in points]).T
        places = np.column_stack([np.unique(axis, return_inverse=True)[1] for axis in columns])
        usual = np.array([getattr(study.problem.resolved(), name) for name in points[0]])
        nearest = int(np.abs(np.log(columns.T / usual)).sum(1).argmin())
        scouted = evaluate(_spread(places, nearest), short=True)
        finalists = sorted(scouted, key=scouted.__getitem__)[:FINALISTS]
        # A short fit can misjudge a setting, so the one nearest the default always runs in full.
        scores = evaluate(list(dict.fromkeys([*finalists, nearest])))
        steps = np.abs(places - places[min(scores, key=scores.__getitem__)]).sum(1)
        scores |= evaluate([int(i) for i in np.flatnonzero(steps == 1) if i not in scores])
    best = points[min(scores, key=scores.__getitem__)]
    run = analyse(study.with_settings(**best), runner, seeds)
    note = f"Of {len(points)} settings, the {search} search chose {_label(best)}."
    more: Summary = {
        "tuning": {"search": search, "grid_size": len(points), "best": best, "fits": table},
        "notes": [*run.summary["notes"], note],
    }
    return replace(run, summary=run.summary | more)


def _label(point: dict[str, float]) -> str:
    return " ".join(f"`{name}={value:g}`" for name, value in point.items())


def _shortened(study: Study) -> Settings:
    """A few steps, and a pruning rule that does not go on to try new dimensions."""
    full = study.problem.resolved()
    if full.recipe == "paper":
        return replace(study.problem.settings, epochs=max(1, full.epochs // 20))
    per_epoch = math.ceil(len(study.problem.split.train) / full.batch_size)
    short = replace(study.problem.settings, epochs=math.ceil(SCOUTING_STEPS / per_epoch))
    return replace(short, pruning="threshold", min_items=0) if full.pruning == "evidence" else short


def _spread(places: np.ndarray, first: int) -> list[int]:
    """Points far from one another, starting at `first`."""
    scaled = places / np.maximum(places.max(0), 1)
    chosen, distance = [first], np.full(len(places), np.inf)
    while len(chosen) < min(SCOUTS, len(places)):
        distance = np.minimum(distance, np.linalg.norm(scaled - scaled[chosen[-1]], axis=1))
        chosen.append(int(distance.argmax()))
    return chosen
