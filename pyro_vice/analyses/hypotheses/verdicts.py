"""A verdict for each column of a hypothesis, and a sentence that states it."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from pyro_vice.analyses.hypotheses.regression import Regression
from pyro_vice.analyses.hypotheses.shuffles import has_pattern, lookalikes, shuffle_p
from pyro_vice.data.hypothesis import Property
from pyro_vice.data.judgments import Judgments
from pyro_vice.phrases import p_value, quoted

LEVEL = 0.025  # one-sided, like each end of a 95% interval
MAX_MARGIN = 2  # in smallest effects; a small study must not rule one out by a stray low estimate


def judge(
    judgments: Judgments, hypothesis: Sequence[Property], smallest_effect: float
) -> pd.DataFrame:
    """The table of hypothesis.csv."""
    # A column and its opposite draw one distinction, so the first stands for both.
    tested: list[Property] = []
    stand_in = {}
    for column in hypothesis:
        stand_in[column] = next(filter(column.is_opposite_of, tested), column)
        if stand_in[column] is column:
            tested.append(column)

    estimates = Regression(judgments, [column.vectors for column in tested]).estimates()
    found: dict[Property, dict[str, Any]] = {}
    for column, (effect, margin) in zip(tested, estimates, strict=True):
        others = [other for other in tested if other is not column]
        rivals = [other.vectors for other in others]
        p = shuffle_p(Regression(judgments, rivals).residuals(), column.vectors, rivals)
        if p <= LEVEL and effect > margin:
            verdict = "supported"
        elif effect + margin < smallest_effect and margin < MAX_MARGIN * smallest_effect:
            verdict = "absent"
        else:
            verdict = "undecided"
        found[column] = {
            "verdict": verdict,
            "effect": effect,
            "low": effect - margin,
            "high": effect + margin,
            "p": p,
            "smallest_effect": smallest_effect,
            "alike": [others[other].name for other in lookalikes(column.vectors, rivals)],
        }

    rows = []
    for column, twin in stand_in.items():
        row = {"column": column.name, "kind": column.kind, **found[twin]}
        opposites = [x.name for x in hypothesis if stand_in[x] is twin and x is not column]
        row["note"] = _note(column, row, opposites)
        row["sentence"] = _sentence(row, len(tested) > 1)
        rows.append(row | {"alike": "; ".join(row["alike"] + opposites)})
    return pd.DataFrame(rows)


def _sentence(row: dict[str, Any], has_rivals: bool) -> str:
    name, smallest = repr(row["column"]), row["smallest_effect"]
    beyond = " beyond the other hypothesised properties" if has_rivals else ""
    figures = (
        f"(effect {row['effect']:.2f} log odds, 95% CI {row['low']:.2f} to {row['high']:.2f}; "
        f"one-sided permutation {p_value(row['p'])})"
    )
    if row["verdict"] == "supported":
        return f"Choices followed {name}{beyond} {figures}."
    if row["verdict"] == "absent":
        return f"The data ruled out an effect of {name} of {smallest:g} or more{beyond} {figures}."
    if row["low"] > 0:
        return (
            f"Choices went with {name}{beyond}, but not clearly more than with the same values "
            f"shuffled across the items, so the test was undecided {figures}."
        )
    if row["high"] < smallest:
        return f"The effect of {name}{beyond} was too uncertain for a verdict {figures}."
    return (
        f"The data neither showed an effect of {name}{beyond} nor ruled out one of {smallest:g} "
        f"{figures}."
    )


def _note(column: Property, row: dict[str, Any], opposites: list[str]) -> str:
    name, alike, notes = repr(column.name), quoted(row["alike"]), []
    if not has_pattern(column.vectors):
        notes.append(f"Too few items share {name} for any test.")
    if opposites:
        notes.append(f"{name} is the opposite of {quoted(opposites)}; they were tested as one.")
    if alike and row["verdict"] == "undecided":
        notes.append(f"{name} and {alike} are too alike to be told apart by these data.")
    elif alike:
        notes.append(f"{name} and {alike} are alike; only what sets {name} apart was tested.")
    return " ".join(notes)
