"""How much each person weighs the reported dimensions.

In the full model the remainder may take over part of a dimension, so that a personal weight on what
is left would say little. Here the dimensions are held fixed, and only the people are sampled.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyro
import torch
from numpy.typing import NDArray

from pyro_vice.data.judgments import Judgments
from pyro_vice.inference.devices import isolated, reseed
from pyro_vice.inference.full import FullModel
from pyro_vice.models.lean import Normals
from pyro_vice.models.model import ViceModel
from pyro_vice.models.rule import ChoiceRule, Term
from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.posterior.prediction import predict
from pyro_vice.posterior.rules import rule_of
from pyro_vice.settings import is_built_in

DRAWS = 200
_CPU = torch.device("cpu")


class Profiles(NamedTuple):
    """Draws of logarithms, from a model that knows nothing of who belongs to which group."""

    weights: Floats  # draws x people x dimensions; they add up to 0 over each of the last two
    precision: Floats  # draws x people


def sample_profiles(posterior: Posterior, judgments: Judgments, steps: int, seed: int) -> Profiles:
    """For `judgments.people`. With no dimension, precision is measured on the remainder."""
    source = posterior if posterior.dimensions else posterior.predictor
    fixed = for_the_typical_person(rule_of(source, source.typical(1)[0]))
    n_dimensions = len(posterior.dimensions)

    def on_fixed_items(rule: ChoiceRule) -> ChoiceRule:
        rule = rule.replace(terms=fixed.terms, sharpness=fixed.sharpness, choose=fixed.choose)
        if not n_dimensions:
            return rule
        # The pooled fit is a blend of people, so its weights need not be the typical person's.
        typical = pyro.sample("typical_weights", Normals(0.5, (n_dimensions,), _CPU))
        return rule.with_dimensions(vectors=fixed.embedding * (typical / 2).exp())

    with isolated(_CPU):
        reseed(_CPU, seed, 0, stream=1)
        design, likelihood = judgments.design(personal=True), (on_fixed_items, "people")
        model = ViceModel(len(posterior.items), 0, design=design, likelihood=likelihood)
        start = {"typical_weights": torch.zeros(n_dimensions)}
        replay = is_built_in(source.likelihood)
        chain = FullModel(model, start, seed, replay).sample(judgments, max(steps, 40), DRAWS)
    weights, precision = [], []
    for rule in (rule_of(chain, draw) for draw in chain.each(DRAWS)):
        own = rule.terms[0].weights
        logs = torch.zeros(len(design.people), 0) if own is None else own.log()
        level = logs.sum(1) / max(1, n_dimensions)
        weights.append((logs - level[:, None]).numpy())
        precision.append((precision_of(rule).log() + level).numpy())
    return Profiles(np.array(weights), np.array(precision))


def mean_gains(posterior: Posterior, judgments: Judgments, cell: NDArray[np.intp]) -> Floats:
    """For each `cell` of trials, how far above chance the full model predicts it, in nats."""
    gains = predict(posterior.predictor, judgments).log_answers.astype(float)
    for task, rows, _ in judgments.parts():
        gains[rows] += task.chance_cross_entropy
    return np.bincount(cell, gains * judgments.weights) / np.bincount(cell, judgments.weights)


def precision_of(rule: ChoiceRule) -> torch.Tensor:
    """Each person's sharpness, less their share of lapses: data hardly tell those two apart."""
    assert rule.sharpness is not None
    assert rule.lapse is not None
    return rule.sharpness * (1 - rule.lapse).clamp(min=1e-3)


def for_the_typical_person(rule: ChoiceRule) -> ChoiceRule:
    """Without anyone's own weights, precision and lapses. The biases to a side stay."""
    terms: tuple[Term, ...] = tuple(replace(term, weights=None) for term in rule.terms)
    sharpness = None if rule.sharpness is None else rule.sharpness.log().mean().exp()
    lapse = None if rule.lapse is None else rule.lapse.median()
    return rule.replace(terms=terms, sharpness=sharpness, lapse=lapse)


def unshrunk(draws: Floats) -> Floats:
    """Each person's mean, without the pull toward the others, which would hide a group's part.

    The pull leaves a share of a deviation, the reliability. Someone measured worse than the average
    keeps some of it, and so counts for less.
    """
    means, errors = draws.mean(0, dtype=float), draws.var(0, dtype=float)
    means -= means.mean(0)
    total = (means**2 + errors).mean(0) + 1e-12
    reliability = 1 - np.minimum(errors, errors.mean(0)) / total
    return means / np.maximum(reliability, 0.01)
