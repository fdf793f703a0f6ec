"""The verdicts on a hypothesis, as plain text."""

from textwrap import shorten

import pandas as pd

from pyro_vice.phrases import quoted

_KINDS = {
    "graded": "Numbers, read as amounts",
    "categorical": "Words, read as categories",
    "classes": "Classes, also tested together",
}


def describe_verdicts(table: pd.DataFrame) -> str:
    labels = [
        shorten(name, 40, placeholder=" ...") if kind == "classes" else name
        for name, kind in zip(table["column"], table["kind"], strict=True)
    ]
    width = max(map(len, labels))
    lines = [
        "Do the choices follow the hypothesis? (hypothesis.csv has a sentence for each column)",
        f"  {'':<{width}}  {'verdict':<10}{'effect':>7}{'95% interval':>18}{'p':>9}",
    ]
    for label, row in zip(labels, table.itertuples(), strict=True):
        interval = f"{row.low:.2f} to {row.high:.2f}"
        lines.append(
            f"  {label:<{width}}  {row.verdict:<10}{row.effect:7.2f}{interval:>18}{row.p:9.4f}"
        )
    lines.append(
        "  Effects are log odds, and p compares a column with its shuffles. Absent rules out an "
        f"effect of {table['smallest_effect'].iloc[0]:g}."
    )
    for kind, words in _KINDS.items():
        if names := list(table.loc[table["kind"] == kind, "column"]):
            lines.append(f"  {words}: {quoted(names)}")
    return "\n".join([*lines, *(f"  {note}" for note in table["note"] if note)])
