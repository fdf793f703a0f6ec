"""A simulated study of people who differ, with the truth about each of them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import torch

from pyro_vice.analyses.profiles import for_the_typical_person
from pyro_vice.data.judgments import Design, Judgments
from pyro_vice.data.provenance import Reading
from pyro_vice.errors import InputError
from pyro_vice.io.items import read_items
from pyro_vice.limits import MAX_ROWS
from pyro_vice.phrases import quoted
from pyro_vice.planning.questions import Questions
from pyro_vice.planning.simulation import answer, features_of, rules_of
from pyro_vice.runs.run import Run

Groups = Mapping[str, Mapping[str | int, float]]


def simulate_people(
    embedding: Any,
    n_people: int,
    n_trials: int,
    *,
    groups: Groups | None = None,
    within: bool = False,
    spread: float = 0.3,
    careless: int = 0,
    task: str | None = None,
    shown: int | None = None,
    picks: int | None = None,
    items: Any = None,
    seed: int = 0,
) -> tuple[Judgments, pd.DataFrame]:
    """`n_trials` random trials for each person and group, and a table of the true values.

    Args:
        embedding, task, shown, picks, items: As for `simulate_choices`. Of a run, the dimensions
            answer without the remainder, unless it has none.
        groups: For each group, factors on "precision" and on dimensions, by name or by number from
            1: `{"controls": {}, "patients": {2: 1.5}}`. The people are dealt out to them in turn.
        within: Everyone takes part in every group, as in conditions.
        spread: The standard deviation between people of log precision and of each log weight.
        careless: How many people, the last ones, answer at random.

    >>> judgments, truth = simulate_people(np.eye(5), 4, 10, groups={"a": {}, "b": {1: 2}})
    >>> len(judgments), list(truth["group"])
    (40, ['a', 'b', 'a', 'b'])
    """
    if within and len(groups or ()) < 2:
        raise InputError("`within` needs two conditions or more. Name each in `groups`.")
    kinds = dict(groups or {"": {}})
    each = len(kinds) if within else 1
    if n_people * each < len(kinds) or not 1 <= n_people * each * n_trials <= MAX_ROWS or seed < 0:
        raise InputError(
            f"Simulate at least one person for each group and between 1 and {MAX_ROWS:,} trials "
            "in all, with a seed of 0 or more."
        )
    if not (0 <= careless <= n_people and 0 <= spread <= 3):
        raise InputError(f"`careless` must be from 0 to {n_people} people, and `spread` 0 to 3.")
    if isinstance(embedding, Run):
        dimensions = embedding.dimensions
        embedding = embedding.dimensions_alone() if dimensions else embedding
    else:
        embedding = features_of(embedding, None if items is None else read_items(items))
        dimensions = tuple(embedding)
    rules, labels = rules_of(embedding, items)
    rule, random = for_the_typical_person(rules[-1]), np.random.default_rng(seed)
    asked = rule.design.task_like(task, shown, picks)

    factors = np.array([_factors(name, given, dimensions) for name, given in kinds.items()])
    person, kind = np.arange(n_people * each) // each, np.arange(n_people * each) % len(kinds)
    values = random.lognormal(0, spread, (n_people, factors.shape[1]))[person] * factors[kind]
    values[person >= n_people - careless, 0] = 0
    truth = pd.DataFrame(values, columns=["precision", *(f"weight_{x}" for x in dimensions)])
    about = {"participant": [f"p{number + 1}" for number in person]}
    about |= {"group": [list(kinds)[number] for number in kind]} if groups else {}
    truth = pd.DataFrame(about).assign(careless=values[:, 0] == 0).join(truth)

    like = torch.tensor(person % max(1, len(rule.design.people)))  # in their use of a scale
    own = torch.tensor(values, dtype=torch.float32)
    terms = rule.dimension_terms if dimensions else []
    parts = own[:, 1:].split([term.width for term in terms], 1) if terms else ()
    weighted = {term: replace(term, weights=x) for term, x in zip(terms, parts, strict=True)}
    rule = rule.replace(
        terms=tuple(weighted.get(term, term) for term in rule.terms),
        design=Design((asked,), tuple(map(str, truth.index))),
        sharpness=own[:, 0] * (1 if rule.sharpness is None else rule.sharpness),
        side_bias=None,
        parameters={kind: kind.for_people(x, like) for kind, x in rule.parameters.items()},
    )
    cell = np.repeat(truth.index.to_numpy(), n_trials)
    rows = Questions(asked, len(labels)).uniform(len(cell), random).astype(np.int32)
    answered = answer([rule], Judgments(rows, labels, asked.name, cell, tasks=(asked,)), random)
    by_row = {name: np.array(column, dtype=object)[cell] for name, column in about.items()}
    people, reading = by_row.pop("participant"), Reading("simulated people", rows_read=len(cell))
    return replace(answered, participants=people, columns=by_row, reading=reading), truth


def _factors(
    group: str, given: Mapping[str | int, float], dimensions: Sequence[str]
) -> list[float]:
    """On precision, then on each dimension."""
    places = {str(number): number for number in range(1, len(dimensions) + 1)}
    places |= {name: number for number, name in enumerate(["precision", *dimensions])}
    factors = [1.0] * (1 + len(dimensions))
    for name, factor in given.items():
        if str(name) not in places:
            raise InputError(
                f"The group {group!r} changes {name!r}, which the embedding lacks. Choose from "
                f"{quoted(['precision', *dimensions], 8)}, or give a dimension's number from 1."
            )
        if not (isinstance(factor, Real) and 0 < float(factor) < math.inf):
            raise InputError(f"The group {group!r} needs a factor above 0 for {name!r}.")
        factors[places[str(name)]] = float(factor)
    return factors
