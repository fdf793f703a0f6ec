"""How each person uses the reported dimensions.

In the full model the remainder may take over part of a dimension, so that a personal weight on what
is left would say little. Here the dimensions are held fixed, and only the people are sampled.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyro
import torch
from numpy.typing import NDArray

from pyro_vice.data.judgments import Judgments
from pyro_vice.inference.conditional import infer
from pyro_vice.models.lean import Normals
from pyro_vice.models.likelihoods import response_parameters
from pyro_vice.models.people import people
from pyro_vice.models.rule import ChoiceRule, Term
from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.posterior.prediction import predict
from pyro_vice.posterior.rules import Asked, rule_of
from pyro_vice.settings import is_built_in

DRAWS = 200


class Profiles(NamedTuple):
    """Draws x people of each trait, from a model that knows nothing of their groups."""

    weights: Floats  # logs, x dimensions; they add up to 0 over the people and over the dimensions
    precision: Floats  # logs
    lapse: Floats
    side_bias: Floats  # x places on the screen; none if the judgments do not record them


def sample_profiles(posterior: Posterior, judgments: Judgments, steps: int, seed: int) -> Profiles:
    """For `judgments.people`. A chain has no dimensions to weigh, so it gives no weights."""
    design = judgments.design(personal=True)
    pooled = for_the_typical_person(rule_of(posterior, posterior.typical(1)[0]))
    pooled = pooled.replace(design=design, lapse=None, side_bias=None)
    n_dimensions = 0 if posterior.chains else len(posterior.dimensions)

    def with_people(_: dict[str, torch.Tensor]) -> ChoiceRule:
        # The pooled fit is a blend of people, so its weights need not be the typical person's.
        rule = people(pooled)
        weighted = [term for term in rule.dimension_terms if term.weights is not None]
        widths = [term.width for term in weighted]
        typical = pyro.sample(
            "typical_weights", Normals(0.5, (sum(widths),), rule.embedding.device)
        )
        parts = zip(weighted, typical.exp().split(widths) if widths else (), strict=True)
        scaled = {term: replace(term, weights=term.weights * part) for term, part in parts}
        return response_parameters(rule.replace(terms=tuple(scaled.get(x, x) for x in rule.terms)))

    fitted: Any = {k: (torch.tensor(x), 0) for k, x in posterior.centre().items() if x.ndim < 2}

    drawn = infer(
        with_people,
        judgments,
        design,
        fixed=[{}] * DRAWS,
        start={**fitted, **people.declared.start, "typical_weights": (0, 0)},
        steps=(steps // 4, math.ceil(0.75 * steps / DRAWS)),
        seed=seed,
        replay=is_built_in(posterior.likelihood),
    )
    traits, nothing = [], torch.zeros(len(design.people), 0)
    for _, rule in drawn:
        assert rule.sharpness is not None
        assert rule.lapse is not None
        own = [term.weights for term in rule.dimension_terms if term.weights is not None]
        logs = torch.cat(own, dim=1).log() if n_dimensions else nothing
        logs = logs - logs.mean(0)
        level = logs.sum(1) / max(1, n_dimensions)
        # Data hardly tell a low sharpness from many lapses, so precision counts both.
        precision = (rule.sharpness * (1 - rule.lapse).clamp(min=1e-3)).log() + level
        sides = nothing if rule.side_bias is None else rule.side_bias
        traits.append((logs - level[:, None], precision, rule.lapse, sides))
    return Profiles(*(torch.stack(each).numpy() for each in zip(*traits, strict=True)))


def mean_gains(full: Posterior, judgments: Judgments, cell: NDArray[np.intp]) -> Floats:
    """For each `cell` of trials, how far above chance the full model predicts it, in nats."""
    gains = predict(full, judgments).log_answers.astype(float)
    for task, rows, _ in judgments.parts():
        gains[rows] += task.chance_cross_entropy
        if task.response.is_numeric:  # guesses follow the person's own use of the scale
            blind = rule_of(full, full.typical(1)[0]).replace(sharpness=torch.zeros(()))
            gains[rows] -= Asked(judgments[rows], full.design).predict(blind)[1]
    return np.bincount(cell, gains * judgments.weights) / np.bincount(cell, judgments.weights)


def for_the_typical_person(rule: ChoiceRule) -> ChoiceRule:
    """Without anyone's own weights, precision and lapses. The biases to a side stay."""
    terms: tuple[Term, ...] = tuple(replace(term, weights=None) for term in rule.terms)
    sharpness = None if rule.sharpness is None else rule.sharpness.log().mean().exp()
    lapse = None if rule.lapse is None else rule.lapse.median()
    parameters = {kind: kind.with_typical_precision(x) for kind, x in rule.parameters.items()}
    return rule.replace(terms=terms, sharpness=sharpness, lapse=lapse, parameters=parameters)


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
