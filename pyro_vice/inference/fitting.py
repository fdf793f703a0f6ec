"""One fit, from a problem to its posterior: find the dimensions, predict, then use every row."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from pyro_vice.data.judgments import Judgments
from pyro_vice.inference import assembly
from pyro_vice.inference.candidates import Candidate
from pyro_vice.inference.description import Description, describe
from pyro_vice.inference.devices import choose_device, isolated, out_of_memory, reseed
from pyro_vice.inference.full import FullModel
from pyro_vice.inference.langevin import MIN_BATCH
from pyro_vice.inference.problem import Fit, Problem
from pyro_vice.inference.schedule import Schedule
from pyro_vice.inference.trainer import Trainer
from pyro_vice.models.informed import MAP_UNIT
from pyro_vice.posterior.ablation import ablate, strongest_first
from pyro_vice.posterior.frozen import Posterior, numbered
from pyro_vice.posterior.packing import Arrays
from pyro_vice.posterior.prediction import DRAWS, Predictions, predict
from pyro_vice.posterior.pruning import importance
from pyro_vice.settings import Settings

HALF_STEPS = 200
MANY_ITEMS, FEW_TRIALS = 100, 40  # the trials are those of one item
BATCHES_AT_ONCE = 3  # of the guide's, that the sampler may hold in memory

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
    device = choose_device(settings.device, problem.rows, job)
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
        return _finish(describe(schedule), problem, factory)


def _finish(description: Description, problem: Problem, factory: Any) -> Fit:
    """Train the final guide, predict the held-out rows, and then use them too."""
    schedule, split = description.schedule, problem.split
    settings, trainer = schedule.settings, schedule.trainer
    searcher = trainer.forked()
    if trainer.model.kinds and type(trainer.guide) is not factory:
        reseed(trainer.device, settings.seed, trainer.step, stream=1)
        trainer.use_guide(assembly.final_guide(trainer.model, factory, trainer.guide))
        schedule.refit("final guide", max(600, 3 * schedule.span), share=0.2)
    posterior = unseen = schedule.posterior()
    alone, choosing = (
        predict(unseen, x, min(settings.draws, DRAWS)) for x in (split.validation, split.choosing)
    )
    goes_on = bool(settings.folds and len(split.validation))
    details: dict[str, Any] = {"inference": "SVI"}
    full, held_out = None, alone
    if settings.is_sampled:
        full, held_out, details = _sample(schedule, searcher, goes_on)
    if goes_on:
        trainer.use_judgments(split.everything)
        schedule.refit("all rows", schedule.span)
        posterior = schedule.posterior()
    trainer.rest()
    details |= {"steps": trainer.step, "device": str(trainer.device)}
    strengths = [x.mean() for name, x in posterior.sites.items() if name.endswith("log_strength")]
    if problem.features is not None and strengths:
        details["feature_strength"] = MAP_UNIT * math.exp(max(strengths))

    order, prior = strongest_first(posterior, split.train, settings.fdr), trainer.model.prior
    slots = [None] * len(trainer.model.closed) + schedule.columns()
    kept, weights = [slots[column] for column in order], posterior.embedding.T[order]
    names = [k if k is None else prior.name_for(k, x) for k, x in zip(kept, weights, strict=True)]
    posterior = replace(posterior.select(order), dimensions=numbered(len(kept), names))
    loc, scale = schedule.archive
    starting = numbered(settings.dimensions, prior.names)
    halves = problem.halves() if kept else []
    return Fit(
        posterior,
        full,
        Posterior(loc, scale, posterior.items, posterior.design, starting),
        [_refitted(searcher, half, schedule).select(order) for half in halves],
        held_out,
        alone,
        choosing,
        kept,
        schedule.position.history,
        float(-(choosing.log_answers @ split.choosing.weights) / max(1, split.choosing.total)),
        schedule.position.converged,
        ablate(unseen.select(order), split.validation, alone),
        description.is_sure,
        description.had_continua,
        _warnings(schedule, posterior),
        details,
    )


def _sample(
    schedule: Schedule, searcher: Trainer, goes_on: bool
) -> tuple[Posterior, Predictions, dict[str, Any]]:
    """The full model, and its predictions from before it saw the validation rows."""
    settings, split = schedule.settings, schedule.split
    # Many items tell the remainder its scales, and it then does better without rough continua.
    is_thin = len(split.train.items) >= MANY_ITEMS and split.train.times_shown().mean() < FEW_TRIALS
    if is_thin and "remainder" in settings.likelihood:
        searcher = searcher.forked()
        searcher.keep(np.arange(len(searcher.model.closed), len(searcher.model.kinds)))
    reseed(searcher.device, settings.seed, searcher.step, stream=1)
    design = assembly.design_of(split.everything, settings.likelihood)
    model = searcher.model.with_likelihood(settings.likelihood, design)
    sampler = FullModel(model, searcher.guide.median(), settings.seed, searcher.replay)
    sampler.chain.most_rows = max(MIN_BATCH, BATCHES_AT_ONCE * settings.batch_size)

    def sample(judgments: Judgments, steps: int, draws: int) -> Posterior:
        return sampler.sample(judgments, max(steps, 4), draws, schedule.sampling())

    whole = settings.sampler_steps, settings.draws
    full = sample(split.train, *(brief_chain(settings) if goes_on else whole))
    held_out = predict(full, split.validation, settings.draws)
    full = sample(split.everything, *whole) if goes_on else full
    details = {"inference": "SVI, then Langevin sampling", "sampler_steps": sampler.chain.step}
    return full, held_out, details


def _refitted(found: Trainer, half: Judgments, schedule: Schedule) -> Posterior:
    """The dimensions as `half` alone would have them. A high rate makes them forget the rest."""
    trainer, steps = found.forked(), max(HALF_STEPS, schedule.span)
    trainer.use_judgments(half)
    schedule.on_window(schedule)
    return Candidate(trainer, half, 1.25 * schedule.settings.learning_rate, steps).posterior


def _warnings(schedule: Schedule, posterior: Posterior) -> list[str]:
    settings, warnings = schedule.settings, []
    if not schedule.position.converged:
        epochs = math.ceil(schedule.limit / schedule.per_epoch)
        warnings.append(f"The fit had not converged after {epochs:,} epochs. Raise `epochs`.")
    live = np.count_nonzero(importance(posterior, settings.fdr)[posterior.is_feature])
    if live > 0.9 * settings.dimensions and settings.pruning != "none":
        warnings.append(
            f"{live} of the {settings.dimensions} starting dimensions are in use, so the data may "
            "hold more. Raise `dimensions`."
        )
    return warnings
