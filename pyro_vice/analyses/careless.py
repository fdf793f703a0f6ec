"""Who answered without regard to the items? Bayes' rule over ways of answering.

Being unlike the others is not carelessness, so three rare ways stand beside the usual one: to
follow the others only faintly, to go by one dimension alone, and to be steady in one's own way.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from scipy.special import expit, log_ndtr, logsumexp

from pyro_vice.analyses.profiles import for_the_typical_person
from pyro_vice.data.judgments import Judgments
from pyro_vice.models.rule import ChoiceRule
from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.posterior.prediction import Predictions, average
from pyro_vice.posterior.rules import Asked, rule_of

# The prior of each way. An attentive person has one of these shares of the typical precision.
CARELESS, ONE_DIMENSION, OWN_WAY = 0.1, 0.003, 0.003
ATTENTIVE = {0.1: 0.003, 0.25: 0.003, 0.5: 0.018, 0.75: 0.22, 1.0: 0.45, 1.4: 0.2}
# A strong bias to a side explains one key pressed throughout, whatever the person attends to. So
# the priors must tell: such a habit is common among the careless, and rare among the others.
CARELESS_HABIT, HABIT = 0.5, 0.001
MILD_BIAS = 1.0  # log odds of a place against the mean place: 88% for one of two
LEAST_LAPSE = 0.05  # so that a few slips never count against attention
DRAWS, SIMULATIONS = 10, 100
FEWEST_SHARED = 20  # pairs, for two people's numbers to be compared
STEADINESS = 3.0  # the prior scale of an own way's z score


@dataclass(frozen=True, eq=False)
class Screening:
    """The probability that each person answered without regard to the items."""

    people: tuple[str, ...]
    probability: Floats

    @property
    def careless(self) -> list[str]:
        """The people who more probably did than not."""
        return list(compress(self.people, self.probability > 0.5))

    @property
    def unclear(self) -> list[str]:
        """The people of whom the data cannot say."""
        return list(compress(self.people, (self.probability >= 0.02) & (self.probability <= 0.5)))


def screen(posterior: Posterior, full: Posterior, judgments: Judgments, seed: int = 0) -> Screening:
    """Screen `judgments.people` by the dimensions and by the `full` model, which knows them."""
    person = person_of(judgments)
    asked = Asked(judgments, full.design)
    fitted = [rule_of(full, draw) for draw in full.each(DRAWS)]
    typical = [for_the_typical_person(rule) for rule in fitted]

    def predicted(rules: Iterable[ChoiceRule], precision: float) -> Predictions:
        return average(Predictions(*asked.predict(_with(rule, precision))) for rule in rules)

    def log_evidence(rules: list[ChoiceRule], precision: float, habit: float = HABIT) -> Floats:
        """With the prior probability `habit`, the bias to a side may be more than mild."""
        strong, mild = (
            np.bincount(person, predicted(each, precision).log_answers * judgments.weights)
            for each in (rules, map(_with_mild_bias, rules))
        )
        return np.logaddexp(strong + np.log(habit), mild + np.log1p(-habit))

    careless = log_evidence(typical, 0.0, CARELESS_HABIT) + np.log(CARELESS)
    ways = [log_evidence(typical, share) + np.log(prior) for share, prior in ATTENTIVE.items()]
    for column in range(len(posterior.dimensions)):
        one = posterior.select([column])
        alone = for_the_typical_person(rule_of(one, one.centre())).replace(
            design=full.design, side_bias=typical[0].side_bias
        )
        ways.append(log_evidence([alone], 1.0) + np.log(ONE_DIMENSION / len(posterior.dimensions)))
    in_doubt = (logsumexp(ways, axis=0) - careless)[person] < 5
    is_number = np.zeros_like(in_doubt) if judgments.values is None else ~np.isnan(judgments.values)
    z = np.zeros(len(judgments.people))
    if (rows := in_doubt & ~is_number).any():
        blind = predicted(fitted, 0.0)  # only each person's bias to a side and lapses are left
        z[pd.unique(person[rows])] = steadiness(
            judgments[rows], blind.chances[rows], np.random.default_rng(seed)
        )
    if len(doubted := np.unique(person[in_doubt & is_number])):
        z[doubted] = np.maximum(z[doubted], like_another(judgments, is_number, doubted))
    # The Bayes factor of a z score whose mean is HalfNormal, against a mean of zero.
    kept = STEADINESS**2 / (1 + STEADINESS**2)
    factor = kept * z**2 / 2 + log_ndtr(z * kept**0.5) + np.log(2 * (1 - kept) ** 0.5)
    ways.append(log_evidence(typical, 0.0) + factor + np.log(OWN_WAY))
    return Screening(judgments.people, expit(careless - logsumexp(ways, axis=0)))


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


def like_another(judgments: Judgments, rows: np.ndarray, people: np.ndarray) -> Floats:
    """For these people, as a z score: how far their numbers agree with someone else's.

    People who sort by one rare principle agree with each other, and careless ones with nobody.
    """
    assert judgments.values is not None
    person, pair = person_of(judgments)[rows], judgments.distinct.group[rows]
    cells = pd.Series(judgments.values[rows], dtype=float).groupby([person, pair]).mean()
    own = cells.groupby(level=0)
    standard = ((cells - own.transform("mean")) / own.transform("std")).fillna(0)
    places = tuple(cells.index.get_level_values(level) for level in (0, 1))
    shape = len(judgments.people), pair.max() + 1
    answers = sparse.csr_array((standard, places), shape)
    given = sparse.csr_array((np.ones(len(cells)), places), shape)
    products, shared = ((x[people] @ x.T).toarray() for x in (answers, given))
    shared[np.arange(len(people)), people] = 0
    is_compared = shared >= FEWEST_SHARED
    best = np.where(is_compared, products / np.sqrt(shared.clip(1)), 0).max(1)
    return best - np.sqrt(2 * np.log(is_compared.sum(1).clip(1)))  # the best of so many by chance


def person_of(judgments: Judgments) -> np.ndarray:
    """For each row, its position in `judgments.people`."""
    assert judgments.participants is not None
    return pd.factorize(judgments.participants)[0].astype(np.int64)


def _with(rule: ChoiceRule, precision: float) -> ChoiceRule:
    sharpness = precision * (torch.ones(()) if rule.sharpness is None else rule.sharpness)
    lapse = torch.zeros(()) if rule.lapse is None else rule.lapse
    return rule.replace(sharpness=sharpness, lapse=lapse.clamp(min=LEAST_LAPSE))


def _with_mild_bias(rule: ChoiceRule) -> ChoiceRule:
    if (bias := rule.side_bias) is None:
        return rule
    return rule.replace(side_bias=(bias - bias.mean(-1, keepdim=True)).clamp(-MILD_BIAS, MILD_BIAS))
