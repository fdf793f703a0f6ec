"""Likelihoods: Pyro programs that turn the paper's choice rule into another.

A likelihood is any function from a `ChoiceRule` to a `ChoiceRule`, and may have `pyro.sample`
sites. Several are applied in turn, so they combine.
"""

from collections.abc import Callable, Iterable
from functools import reduce
from operator import or_
from typing import Any

import pyro
import pyro.distributions as dist
import torch
from torch import Tensor

from pyro_vice.errors import InputError
from pyro_vice.models.declaring import Declared, Declaring
from pyro_vice.models.lean import Rare
from pyro_vice.models.own import own
from pyro_vice.models.people import people
from pyro_vice.models.remainder import remainder
from pyro_vice.models.rule import ChoiceRule, distance
from pyro_vice.settings import Unavailable, likelihood_parts, name_of

Part = Callable[[ChoiceRule], ChoiceRule]


def dot_products(rule: ChoiceRule) -> ChoiceRule:
    """The paper's rule, unchanged."""
    return rule


def distances(rule: ChoiceRule) -> ChoiceRule:
    """Items are alike as far as they are near each other on the dimensions."""
    return rule.with_dimensions(similarity=distance)


def temperature(rule: ChoiceRule) -> ChoiceRule:
    """Choices may be sharper or noisier than the prior's scale implies."""
    one = _one(rule)
    sharpness = 1 / pyro.sample("temperature", dist.LogNormal(0 * one, one))
    return rule.replace(
        sharpness=sharpness if rule.sharpness is None else sharpness * rule.sharpness
    )


def lapses(rule: ChoiceRule) -> ChoiceRule:
    """On some trials people answer at random. The rate's prior is Beta(1, 20)."""
    return rule.replace(lapse=pyro.sample("lapse", Rare(20, rule.embedding.device)))


def task_temperatures(rule: ChoiceRule) -> ChoiceRule:
    """Where tasks share a fit, each after the first has a temperature relative to that one."""
    _, *others = dict.fromkeys(task.name for task in rule.design.tasks)
    one = _one(rule)
    return rule.replace(
        task_sharpness={
            name: 1 / pyro.sample(f"temperature_{name}", dist.LogNormal(0 * one, one))
            for name in others
        }
    )


def response_parameters(rule: ChoiceRule) -> ChoiceRule:
    """Each kind of response samples the sites that it needs, once the rule is otherwise whole."""
    responses = dict.fromkeys(task.response for task in rule.design.tasks)
    return rule.replace(parameters={each: each.parameters(rule) for each in responses})


# The names are those of `settings.LIKELIHOODS`.
BUILT_IN: dict[str, Part] = {
    "dot": dot_products,
    "distance": distances,
    "temperature": temperature,
    "lapses": lapses,
    "own": own,
    "remainder": remainder,
    "people": people,
}


class Likelihood:
    """Built-in parts by name, and functions of your own, in turn."""

    def __init__(self, parts: Any = None) -> None:
        self.given = () if parts is None else likelihood_parts(parts)
        # The remainder has items' own terms too.
        used = [x for x in self.given if x != "own" or "remainder" not in self.given]
        self.parts: list[Part] = [task_temperatures, *map(_resolved, used), response_parameters]

    def __call__(self, rule: ChoiceRule) -> ChoiceRule:
        for part in self.parts:
            rule = part(rule)
            if not isinstance(rule, ChoiceRule):
                found = f"a {type(rule).__name__}"
                found += f" of shape {tuple(rule.shape)}" if isinstance(rule, Tensor) else ""
                raise InputError(
                    f"The likelihood {name_of(part)} returned {found}. It must take a ChoiceRule "
                    "and return one, as with rule.with_dimensions(similarity=...)."
                )
        return rule

    @property
    def declared(self) -> Declared:
        """All that the parts say about their sites."""
        parts: Iterable[object] = self.parts
        each = [part.declared for part in parts if isinstance(part, Declaring)]
        return Declared(*(reduce(or_, said, {}) for said in zip(Declared(), *each, strict=True)))


def _resolved(part: Any) -> Part:
    if isinstance(part, Unavailable):
        raise InputError(part.explanation())
    return BUILT_IN[part] if isinstance(part, str) else part


def _one(rule: ChoiceRule) -> Tensor:
    return torch.ones((), device=rule.embedding.device)
