"""One fit, from a problem and its settings to a pruned posterior."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pyro_vice.data.tasks import Task
from pyro_vice.guides.columns import ColumnGuide
from pyro_vice.inference import assembly
from pyro_vice.inference.devices import choose_device, isolated, reseed
from pyro_vice.inference.problem import Arrays, Fit, Problem
from pyro_vice.inference.schedule import Schedule
from pyro_vice.inference.trainer import Trainer
from pyro_vice.models.informed import MAP_UNIT
from pyro_vice.posterior.frozen import Posterior, numbered
from pyro_vice.posterior.pruning import (
    by_importance,
    importance,
    prune_by_magnitude,
    prune_by_threshold,
)
from pyro_vice.posterior.scores import score
from pyro_vice.settings import Settings

Watcher = Callable[[Schedule], None]


def fit_once(
    problem: Problem,
    settings: Settings,
    *,
    watcher: Watcher = lambda schedule: None,
    resume: Arrays | None = None,
    threads: int | None = None,
    job: int = 0,
) -> Fit:
    """Fit one seed. `watcher` is called before each window; `resume` is a state that it saved."""
    train = problem.split.train
    settings = settings.resolve(len(train.items), len(train))
    device = choose_device(settings.device, job)
    with isolated(device, threads):
        reseed(device, settings.seed, 0, stream=1)
        model = assembly.build_model(problem, settings, device)
        factory = assembly.guide_factory(problem, settings)
        guide = assembly.searching_guide(model, factory, settings)
        beta2 = 0.999 if settings.recipe == "paper" else 0.99
        trainer = Trainer(model, guide, train, settings.batch_size, settings.seed, beta2)
        schedule = Schedule(trainer, problem.split, settings, watcher)
        if resume is not None:
            schedule.restore(resume)
        schedule.search()
        if schedule.position.stage == "refit":
            schedule.refit(schedule.span)
        if schedule.position.stage != "empty" and not assembly.has_columns(factory):
            reseed(device, settings.seed, trainer.step, stream=1)
            trainer.use_guide(assembly.final_guide(trainer.model, factory, guide))
            schedule.begin("final guide")
            schedule.refit(max(600, 3 * schedule.span), share=0.2)
        return _finish(schedule, problem, guide)


def _finish(schedule: Schedule, problem: Problem, searcher: ColumnGuide) -> Fit:
    settings, position = schedule.settings, schedule.position
    names = schedule.trainer.model.prior.names
    posterior = schedule.posterior()
    order = by_importance(posterior, settings.fdr)
    if position.stage == "empty":
        order = order[:0]
    elif settings.pruning == "evidence":
        order = prune_by_threshold(posterior, 0, settings.fdr)
    elif settings.pruning == "magnitude":  # the refit may have emptied a dimension
        order = prune_by_magnitude(posterior, settings.fdr)
    kept = [schedule.columns()[column] for column in order]
    labels = numbered(len(kept), [names[slot] if slot < len(names) else None for slot in kept])
    posterior = replace(posterior.select(order), dimensions=labels)
    slots = numbered(settings.dimensions, names)
    unpruned = Posterior(
        schedule.archive[0], schedule.archive[1], posterior.items, posterior.task, slots
    )

    warnings = []
    if not position.converged:
        epochs = math.ceil(schedule.limit / schedule.trainer.batches.per_epoch)
        warnings.append(f"The fit had not converged after {epochs:,} epochs. Raise --epochs.")
    live = np.count_nonzero(importance(posterior, settings.fdr))
    if live > 0.9 * settings.dimensions and settings.pruning != "none":
        warnings.append(
            f"{live} of the {settings.dimensions} starting dimensions are in use, so the data may "
            "hold more. Raise --dimensions."
        )
    details = {"steps": schedule.trainer.step, "device": str(schedule.trainer.device)}
    if problem.features is not None:
        details["feature_strength"] = MAP_UNIT * math.exp(searcher.locs["log_strength"].item())
    if kept:
        tuning = score(posterior, problem.split.tuning, settings.draws).cross_entropy
    else:
        tuning = math.log(len(Task(posterior.task).options))
    return Fit(
        posterior, unpruned, kept, position.history, tuning, position.converged, warnings, details
    )
