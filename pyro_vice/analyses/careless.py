"""Who answered without regard to the items? Bayes' rule over ways of answering.

Being unlike the others is not carelessness, so three rare ways stand beside the usual one: to
follow the others only faintly, to go by one dimension alone, and to be steady in one's own way.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import torch
from scipy.special import log_ndtr, logsumexp

from pyro_vice.analyses.profiles import for_the_typical_person
from pyro_vice.data.judgments import Judgments
from pyro_vice.models.rule import ChoiceRule
from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.posterior.prediction import Predictions, average
from pyro_vice.posterior.rules import Asked, rule_of

# The prior of each way. An attentive person has one of these shares of the typical precision.
CARELESS, ONE_DIMENSION, OWN_WAY = 0.1, 0.003, 0.003
ATTENTIVE = {0.1: 0.003, 0.25: 0.003, 0.5: 0.018, 0.75: 0.22, 1.0: 0.45, 1.4: 0.2}
LEAST_LAPSE = 0.05  # so that a few slips never count against attention
DRAWS, SIMULATIONS = 10, 100
STEADINESS = 3.0  # the prior scale of an own way's z score


def careless_probability(posterior: Posterior, judgments: Judgments, seed: int = 0) -> Floats:
    """For each of `judgments.people`, whom the posterior's full model must know."""
    full, person = posterior.predictor, person_of(judgments)
    asked = Asked(judgments, full.design)
    typical = [for_the_typical_person(rule_of(full, draw)) for draw in full.each(DRAWS)]

    def predicted(rules: Iterable[ChoiceRule], precision: float = 1.0) -> Predictions:
        return average(Predictions(*asked.predict(_with(rule, precision))) for rule in rules)

    blind = predicted(typical, 0.0)  # only the bias to a side is left

    def log_odds(way: Predictions, prior: float) -> Floats:
        gains = (way.log_answers - blind.log_answers) * judgments.weights
        return np.bincount(person, gains) + np.log(prior / CARELESS)

    ways = [log_odds(predicted(typical, share), prior) for share, prior in ATTENTIVE.items()]
    named = for_the_typical_person(rule_of(posterior, posterior.centre()))
    for column in named.embedding.T:
        alone = named.with_dimensions(vectors=column[:, None]).replace(
            design=full.design, side_bias=typical[0].side_bias
        )
        ways.append(log_odds(predicted([alone]), ONE_DIMENSION / len(posterior.dimensions)))
    in_doubt = logsumexp(ways, axis=0)[person] < 5
    z = np.zeros(len(judgments.people))
    if in_doubt.any():
        z[pd.unique(person[in_doubt])] = steadiness(
            judgments[in_doubt], blind.chances[in_doubt], np.random.default_rng(seed)
        )
    # The Bayes factor of a z score whose mean is HalfNormal, against a mean of zero.
    kept = STEADINESS**2 / (1 + STEADINESS**2)
    factor = kept * z**2 / 2 + log_ndtr(z * kept**0.5) + np.log(2 * (1 - kept) ** 0.5)
    ways.append(factor + np.log(OWN_WAY / CARELESS))
    return np.exp(-np.logaddexp(0, logsumexp(ways, axis=0)))


def steadiness(judgments: Judgments, chances: Floats, random: np.random.Generator) -> Floats:
    """For each person, as a z score: how often the same pairs win, beyond answers by `chances`."""
    person, size = person_of(judgments), len(judgments.items)
    keys, parts = [], []
    for task, rows, items in judgments.parts():
        low, high = np.sort(items[:, np.array(task.pairs)], axis=2).transpose(2, 0, 1)
        keys.append(((person[rows, None] * size + low) * size + high).ravel())
        own = chances[rows, : len(task.options)].astype(float)
        parts.append((task.membership, judgments.weights[rows], own / own.sum(1, keepdims=True)))
    cell, cells = pd.factorize(np.concatenate(keys))

    def squared_excess(is_observed: bool) -> np.ndarray:
        excess = []
        for membership, votes, own in parts:
            first = np.outer(votes, np.arange(own.shape[1]) == 0)
            counts = first if is_observed else random.multinomial(votes, own)
            excess.append(((counts - votes[:, None] * own) @ membership).ravel())
        return np.bincount(cells // size**2, np.bincount(cell, np.concatenate(excess)) ** 2)

    by_chance = np.array([squared_excess(False) for _ in range(SIMULATIONS)])
    return (squared_excess(True) - by_chance.mean(0)) / (by_chance.std(0) + 0.1)


def person_of(judgments: Judgments) -> np.ndarray:
    """For each row, its position in `judgments.people`."""
    assert judgments.participants is not None
    return pd.factorize(judgments.participants)[0].astype(np.int64)


def _with(rule: ChoiceRule, precision: float) -> ChoiceRule:
    sharpness = precision * (torch.ones(()) if rule.sharpness is None else rule.sharpness)
    lapse = torch.zeros(()) if rule.lapse is None else rule.lapse
    return rule.replace(sharpness=sharpness, lapse=lapse.clamp(min=LEAST_LAPSE))
