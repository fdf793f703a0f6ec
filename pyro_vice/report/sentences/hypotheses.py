"""The verdicts on a hypothesis, each with a sentence that states it."""

from collections.abc import Sequence

import pandas as pd

from pyro_vice.analyses.hypotheses.verdicts import Verdict
from pyro_vice.phrases import p_value, quoted

_FIELDS = ("column", "kind", "verdict", "effect", "low", "high", "p", "smallest_effect", "step")


def verdict_table(verdicts: Sequence[Verdict]) -> pd.DataFrame:
    """Return the table of hypothesis.csv."""
    return pd.DataFrame(
        {name: getattr(row, name) for name in _FIELDS}
        | {"alike": "; ".join(row.alike + row.opposites)}
        | {"note": _note(row), "sentence": _sentence(row)}
        for row in verdicts
    )


def _sentence(row: Verdict) -> str:
    name, smallest = (
        "the classes " * (row.kind == "classes") + repr(row.column),
        row.smallest_effect,
    )
    beyond = " beyond the other hypothesised properties" if row.has_rivals else ""
    figures = (
        f"(effect {row.effect:.2f} log odds, 95% CI {row.low:.2f} to {row.high:.2f}; "
        f"one-sided permutation {p_value(row.p)})"
    )
    if row.verdict == "supported":
        return f"Choices followed {name}{beyond} {figures}."
    if row.verdict == "absent":
        return f"The data ruled out an effect of {name} of {smallest:g} or more{beyond} {figures}."
    if row.low > 0:
        return (
            f"Choices went with {name}{beyond}, but not clearly more than with the same values "
            f"shuffled across the items, so the test was undecided {figures}."
        )
    if row.high < smallest:
        return f"The effect of {name}{beyond} was too uncertain for a verdict {figures}."
    return (
        f"The data neither showed an effect of {name}{beyond} nor ruled out one of {smallest:g} "
        f"{figures}."
    )


def _note(row: Verdict) -> str:
    name, alike, notes = repr(row.column), quoted(row.alike), []
    if not row.is_testable:
        notes.append(f"Too few items share {name} for any test.")
    if row.opposites:
        notes.append(f"{name} is the opposite of {quoted(row.opposites)}; they were tested as one.")
    if alike and row.verdict == "undecided":
        notes.append(f"{name} and {alike} are too alike to be told apart by these data.")
    elif alike:
        notes.append(f"{name} and {alike} are alike; only what sets {name} apart was tested.")
    return " ".join(notes)
