"""One fit, from a problem to its posterior: find the dimensions, predict, then use every row."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from pyro_vice.guides.columns import ColumnGuide
from pyro_vice.inference import assembly
from pyro_vice.inference.devices import choose_device, isolated, out_of_memory, reseed
from pyro_vice.inference.full import FullModel
from pyro_vice.inference.problem import Fit, Problem
from pyro_vice.inference.schedule import Schedule
from pyro_vice.inference.trainer import Trainer
from pyro_vice.models.informed import MAP_UNIT
from pyro_vice.posterior.frozen import Posterior, numbered
from pyro_vice.posterior.packing import Arrays
from pyro_vice.posterior.prediction import Predictions, predict
from pyro_vice.posterior.pruning import by_importance, importance
from pyro_vice.settings import Settings

Watcher = Callable[[Schedule], None]


def brief_chain(settings: Settings) -> tuple[int, int]:
    """The steps and draws of a chain that only gives a held-out score."""
    steps, draws = math.ceil(0.6 * settings.sampler_steps), math.ceil(0.4 * settings.draws)
    return min(800, steps), min(100, draws)


def fit_once(
    problem: Problem,
    *,
    watcher: Watcher = lambda schedule: None,
    resume: Arrays | None = None,
    threads: int | None = None,
    job: int = 0,
) -> Fit:
    """Fit one seed. `watcher` is called before each window; `resume` is a state that it saved."""
    settings, problem = problem.resolved(), replace(problem, split=problem.split.tempered())
    device = choose_device(settings.device, job)
    with isolated(device, threads), out_of_memory(device):
        reseed(device, settings.seed, 0, stream=1)
        model = assembly.build_model(problem, settings, device)
        factory = assembly.guide_factory(settings)
        guide = assembly.searching_guide(model, factory, settings)
        assembly.check_likelihood(model, guide, problem.split.train)
        beta2 = 0.999 if settings.recipe == "paper" else 0.99
        replay = not settings.own_objects()
        train = problem.split.train
        trainer = Trainer(model, guide, train, settings.batch_size, settings.seed, beta2, replay)
        schedule = Schedule(trainer, problem.split, settings, watcher)
        if resume is not None:
            schedule.restore(resume)
        schedule.search()
        if schedule.columns() and type(guide) is not factory:
            reseed(device, settings.seed, trainer.step, stream=1)
            trainer.use_guide(assembly.final_guide(trainer.model, factory, guide))
            schedule.refit("final guide", max(600, 3 * schedule.span), share=0.2)
        return _predict_and_finish(schedule, problem, guide)


def _predict_and_finish(schedule: Schedule, problem: Problem, searcher: ColumnGuide) -> Fit:
    settings, trainer, split = schedule.settings, schedule.trainer, problem.split
    posterior, full = schedule.posterior(), None
    held_out = alone = predict(posterior, split.validation, settings.draws)
    choosing = predict(posterior, split.choosing, settings.draws)
    goes_on = bool(settings.folds and len(split.validation))
    if settings.is_sampled:
        reseed(trainer.device, settings.seed, trainer.step, stream=1)
        design = assembly.design_of(split.everything, settings.likelihood)
        model = trainer.model.with_likelihood(settings.likelihood, design)
        sampler = FullModel(model, searcher.median(), settings.seed, trainer.replay)

        def sample(judgments: Any, steps: int, draws: int) -> Posterior:
            return sampler.sample(judgments, max(steps, 4), draws, schedule.sampling())

        whole = settings.sampler_steps, settings.draws
        full = sample(split.train, *(brief_chain(settings) if goes_on else whole))
        held_out = predict(full, split.validation, settings.draws)
    if goes_on:
        if schedule.columns():
            trainer.use_judgments(split.everything)
            schedule.refit("all rows", schedule.span)
            posterior = schedule.posterior()
        full = full and sample(split.everything, *whole)
    details: dict[str, Any] = {"steps": trainer.step, "device": str(trainer.device)}
    details["inference"] = "SVI" if full is None else "SVI, then Langevin sampling"
    if full is not None:
        details["sampler_steps"] = sampler.chain.step
    if problem.features is not None:
        details["feature_strength"] = MAP_UNIT * math.exp(searcher.locs["log_strength"].item())
    return _finish(schedule, posterior, full, (held_out, alone, choosing), details)


def _finish(
    schedule: Schedule,
    posterior: Posterior,
    full: Posterior | None,
    predictions: tuple[Predictions, Predictions, Predictions],
    details: dict[str, Any],
) -> Fit:
    settings, position, split = schedule.settings, schedule.position, schedule.split
    prior, order = schedule.trainer.model.prior, by_importance(posterior, settings.fdr)
    kept = [schedule.columns()[column] for column in order]
    weights = posterior.embedding.T[order]
    labels = numbered(len(kept), list(map(prior.name_for, kept, weights)))
    posterior = replace(posterior.select(order), dimensions=labels)
    loc, scale = schedule.archive
    slots = numbered(settings.dimensions, prior.names)
    unpruned = Posterior(loc, scale, posterior.items, posterior.design, slots)

    warnings = []
    if not position.converged:
        epochs = math.ceil(schedule.limit / schedule.per_epoch)
        warnings.append(f"The fit had not converged after {epochs:,} epochs. Raise `epochs`.")
    live = np.count_nonzero(importance(posterior, settings.fdr))
    if live > 0.9 * settings.dimensions and settings.pruning != "none":
        warnings.append(
            f"{live} of the {settings.dimensions} starting dimensions are in use, so the data may "
            "hold more. Raise `dimensions`."
        )
    weights = split.choosing.weights
    tuning = float(-(predictions[-1].log_answers @ weights) / max(1, weights.sum()))
    progress = position.history, tuning, position.converged
    return Fit(posterior, full, unpruned, *predictions, kept, *progress, warnings, details)
