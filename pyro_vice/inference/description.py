"""The choice among features, continua and circles: a simple description that predicts well.

No one score can make it. The ELBO favours continua, because a Normal guide suits their prior and
not a mixture, so a continuum must win by a margin for each item. Prediction favours whatever is
flexible, so it only rules out a description that is clearly worse. docs/method.md has the steps.
"""

from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from pyro_vice.inference import shapes
from pyro_vice.inference.candidates import STEPS, Candidate
from pyro_vice.inference.schedule import Schedule
from pyro_vice.inference.trainer import Trainer
from pyro_vice.posterior.gradients import similarity_gradients
from pyro_vice.posterior.pruning import TWIN_COSINE, feature_cosines, prune_by_threshold
from pyro_vice.posterior.rules import rule_of
from pyro_vice.settings import CIRCLE, CONTINUUM, FEATURE

MOST_CONTINUA, FEWEST_ITEMS, COSTLY_ROWS = 5, 6, 50_000
EVIDENCE = 3.0  # nats of ELBO that a new continuum must gain
# Margins of ELBO, in nats an item.
OVER_POLES = 0.45  # of a continuum over the two features at its ends
OVER_FEATURES = 0.7  # of each continuum, over the description by features alone
OVER_PLANE, ALONE_OVER_PLANE = 0.7, 0.1  # of a circle over two continua, with others or alone
PLANE_UNDER_LINE = 0.3  # what two continua may lose to one, where a circle has beaten that
# Shares of what a description predicts beyond no dimension.
AS_GOOD, CLEARLY_BETTER, MOST_LOST = 0.01, 0.03, 0.2
LEAST_DIFFERENCE = 10.0  # nats
STRETCH = 0.6  # the R² from which a feature is a mere stretch of a continuum
RING = 0.4  # the spread of radii under which two continua may be a circle
START, START_GAIN = 0.7, 0.7  # the spread of a new continuum's positions, and its gain
MERGING_COST = 0.001  # nats a judgment that two features may lose by becoming one


class Description(NamedTuple):
    schedule: Schedule  # whose trainer holds the dimensions
    is_sure: bool = True  # false if they are continua only because features could not be fitted
    had_continua: bool = False  # whether any continuum withstood the features at its ends


def describe(search: Schedule) -> Description:
    """Go on from a finished search for features, under the dimensions' whole likelihood."""
    settings, train = search.settings, search.split.train
    search = search.branch(_without_twins(search))
    if settings.guided_likelihood != search.trainer.model.likelihood.given:
        search.trainer = search.trainer.forked(settings.guided_likelihood)
        search.refit("own terms", search.span)
    if settings.kinds == FEATURE or len(train.items) < FEWEST_ITEMS:
        return Description(search)
    search.trainer.rest()
    features = _candidate(search, STEPS // 2)
    nothing = features.changed(lambda trainer: trainer.keep([]), STEPS // 3)
    if not (found := _continua(nothing, features, search)).closed:
        return Description(search)

    def gain(candidate: Candidate) -> float:
        return candidate.foresight - nothing.foresight

    best, chosen, defended = features, search, _defended(found, search)
    if defended.closed:
        lines = _without_features(defended)
        schedule = _beside(lines, features, search)
        mixed = _candidate(schedule, STEPS // 2)
        if gain(mixed) <= (1 + AS_GOOD) * gain(lines):
            mixed, schedule = lines, _pruned(lines, search)
        unit = max(gain(mixed), gain(features), LEAST_DIFFERENCE / AS_GOOD)
        lead = (gain(mixed) - gain(features)) / unit
        # Where there are categories, a continuum that adds little is most likely more of them.
        is_as_good = lead > (AS_GOOD if any(_clumps(found)) else -AS_GOOD)
        if lead > CLEARLY_BETTER or (is_as_good and _is_simpler(mixed, features)):
            best, chosen = mixed, schedule
    if gain(best) < (1 - MOST_LOST) * gain(found) and gain(found) > LEAST_DIFFERENCE:
        return Description(_pruned(found, search), False, True)
    return Description(chosen, True, bool(defended.closed))


def _pruned(candidate: Candidate, search: Schedule) -> Schedule:
    """The search, gone on to those of a candidate's dimensions that have a significant item."""
    trainer = candidate.trainer.forked()
    trainer.keep(prune_by_threshold(candidate.posterior, 0, search.settings.fdr))
    return search.branch(trainer)


def _candidate(schedule: Schedule, steps: int) -> Candidate:
    peak = schedule.settings.learning_rate
    return Candidate(schedule.trainer.forked(), schedule.split.train, peak, steps)


def _without_twins(search: Schedule) -> Trainer:
    """Many data can hold a feature apart in two halves, which predict no better than the whole."""
    trainer, best = search.trainer, None
    while search.settings.pruning == "evidence" and not search.is_quick:
        posterior = best.posterior if best else search.posterior(rough=True)
        cosines = feature_cosines(posterior)
        if cosines.max(initial=0) < TWIN_COSINE:
            break
        best = best or _candidate(search, STEPS)
        stays, goes = sorted(np.unravel_index(cosines.argmax(), cosines.shape))
        merged = best.changed(partial(_merge, stays=int(stays), goes=int(goes)))
        if merged.elbo < best.elbo - MERGING_COST * search.split.train.total:
            break
        best, trainer = merged, merged.trainer
    return trainer


def _merge(trainer: Trainer, stays: int, goes: int) -> None:
    loc = trainer.guide.loc.data
    loc[:, stays] = loc[:, stays].where(loc[:, goes] < 0, loc[:, stays].relu().hypot(loc[:, goes]))
    trainer.keep(np.delete(np.arange(loc.shape[1]), goes))


def _continua(nothing: Candidate, features: Candidate, search: Schedule) -> Candidate:
    """The best description by continua and circles alone."""
    best, kinds = nothing, search.settings.kinds
    while len(best.closed) < min(MOST_CONTINUA, search.settings.dimensions):
        search.on_window(search)
        grown = _with_more(best, kinds)
        gain = grown.elbo - best.elbo
        if EVIDENCE < gain < AS_GOOD * (best.elbo - nothing.elbo):
            best = best.changed(lambda trainer: None)  # so little may come from training alone
        if grown.elbo < best.elbo + EVIDENCE:
            break
        # A large study cannot afford to go on where even the strongest improves on no feature.
        if best is nothing and len(best.train) >= COSTLY_ROWS:
            both = grown.changed(partial(_add_unexplained, lines=grown, features=features))
            if not _is_simpler(both, features):
                return nothing
        best = grown
    return _with_ring(best) if CIRCLE in kinds else best


def _is_simpler(mixed: Candidate, features: Candidate) -> bool:
    return mixed.elbo - features.elbo > OVER_FEATURES * len(mixed.train.items) * len(mixed.closed)


def _with_more(base: Candidate, kinds: str) -> Candidate:
    """With one more continuum, two more, or a circle, where the residuals point."""
    size, (gradients, axes) = len(base.train.items), _residuals(base)
    line = _adding(base, START * axes[:, :1]) if CONTINUUM in kinds else base
    circle = _adding(base, shapes.as_circle(axes), closed=True)
    if circle.elbo < max(line.elbo, base.elbo) + EVIDENCE:
        return line
    # The structure fills a plane, of which a circle is a cheap likeness.
    angles = circle.posterior.loc[:, len(base.closed)]
    start = shapes.best_turn(0.7 * shapes.as_plane(angles) + 0.5 * axes, gradients, _seed(base))
    plane = _adding(base, START * start)
    margin = size * (OVER_PLANE if base.closed else ALONE_OVER_PLANE)
    if CIRCLE in kinds and circle.elbo > plane.elbo + margin and shapes.goes_round(angles):
        return circle
    if CONTINUUM not in kinds or plane.elbo < line.elbo - PLANE_UNDER_LINE * size:
        return line
    # A line may fold itself into the plane. If it has not, it keeps the stronger axis apart.
    in_turn = _adding(line, START * _residuals(line)[1][:, :1])
    return in_turn if in_turn.elbo > plane.elbo - PLANE_UNDER_LINE * size else plane


def _seed(base: Candidate) -> int:
    return base.trainer.seed + base.trainer.step


def _residuals(base: Candidate) -> tuple[Any, np.ndarray]:
    """Each pair's gradient, and the two directions in which they most want the items apart."""
    rules = [rule_of(base.posterior, draw) for draw in base.posterior.each(2, _seed(base))]
    gradients = similarity_gradients(rules, base.train)
    return gradients, shapes.leading_axes(gradients, _seed(base))


def _adding(base: Candidate, start: np.ndarray, closed: bool = False) -> Candidate:
    return base.changed(lambda trainer: trainer.add_continua(start, closed, START_GAIN))


def _with_ring(found: Candidate) -> Candidate:
    """With a circle in place of two continua that only together go round one."""
    loc, count = found.posterior.loc, len(found.closed)
    pairs = list(combinations(np.flatnonzero(np.logical_not(found.closed)), 2))
    if not pairs:
        return found
    pair = min(pairs, key=lambda pair: shapes.as_ring(loc[:, pair])[0])
    spread, start = shapes.as_ring(loc[:, pair])
    if spread > RING:
        return found

    def close(trainer: Trainer) -> None:
        trainer.keep(np.delete(np.arange(count), pair))
        trainer.add_continua(start, True, 2 * START_GAIN)

    closed = found.changed(close)
    margin = len(loc) * (OVER_PLANE if count > 2 else ALONE_OVER_PLANE)
    is_better = closed.elbo > found.elbo + margin
    return closed if is_better and shapes.goes_round(closed.posterior.loc[:, -1]) else found


def _defended(found: Candidate, search: Schedule) -> Candidate:
    """Each continuum in turn, the weakest first, gives way to features unless it is clearly one."""
    best, waiting = found, list(range(len(found.closed)))
    for column in np.argsort(_gains(found), kind="stable"):
        search.on_window(search)
        place, closed = waiting.index(column), found.closed[column]
        start = (
            0.8 * _gains(best)[place] ** 0.5 * shapes.poles(best.posterior.loc[:, place], closed)
        )
        slots = search.branch(best.trainer).free_columns()[: start.shape[1]]
        if not slots:
            break
        rival = best.changed(
            partial(_replace, place=place, slots=slots, start=start[:, : len(slots)])
        )
        margin = OVER_POLES * len(found.train.items) * (1 + closed)
        if best.elbo < rival.elbo + margin or _clumps(best)[place]:
            best = rival
            waiting.remove(column)
    return best


def _replace(trainer: Trainer, place: int, slots: list[int], start: np.ndarray) -> None:
    trainer.keep(np.delete(np.arange(len(trainer.model.kinds)), place))
    trainer.add_features(slots, start)


def _without_features(candidate: Candidate) -> Candidate:
    """Its continua alone, the strongest first."""
    order = np.argsort(-_gains(candidate), kind="stable")
    return candidate.changed(lambda trainer: trainer.keep(order))


def _beside(lines: Candidate, features: Candidate, search: Schedule) -> Schedule:
    """The continua, with any features that are no mere stretches of them."""
    schedule = search.branch(lines.trainer.forked())
    _add_unexplained(schedule.trainer, lines, features)
    schedule.regrow()
    posterior, closed = schedule.posterior(rough=True), schedule.trainer.model.closed
    stretches = _stretches(posterior.embedding, posterior.loc, closed) & posterior.is_feature
    if stretches.any():
        schedule.trainer.keep(np.flatnonzero(~stretches))
        schedule.refit("refit", schedule.span)
    return schedule


def _add_unexplained(trainer: Trainer, lines: Candidate, features: Candidate) -> None:
    own = ~_stretches(features.posterior.embedding, lines.posterior.loc, lines.closed)
    if own.any():
        slots = features.trainer.model.dimensions[own].tolist()
        trainer.add_features(slots, features.posterior.loc[:, own])


def _stretches(values: np.ndarray, positions: np.ndarray, closed: tuple[bool, ...]) -> np.ndarray:
    shares = [shapes.explained(values, positions[:, k], shut) for k, shut in enumerate(closed)]
    return np.max([np.zeros(values.shape[1]), *shares], axis=0) > STRETCH


def _gains(candidate: Candidate) -> np.ndarray:
    if not candidate.closed:
        return np.zeros(0)
    return candidate.trainer.guide.median()["continuum_gain"].detach().cpu().numpy()


def _clumps(candidate: Candidate) -> list[bool]:
    loc = candidate.posterior.loc
    return [shapes.is_clumped(loc[:, k], closed) for k, closed in enumerate(candidate.closed)]
