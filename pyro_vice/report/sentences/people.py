"""What a run says of its participants and their groups."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pyro_vice.analyses.permutation import ALPHA
from pyro_vice.phrases import counted, p_value, quoted
from pyro_vice.runs.run import Run
from pyro_vice.runs.summary import GroupFacts, PeopleFacts

if TYPE_CHECKING:  # they bring in torch
    from pyro_vice.analyses.careless import Screening
    from pyro_vice.analyses.groups import Groups


def people_facts(screening: Screening, n_dimensions: int) -> PeopleFacts:
    careless, everyone = screening.careless, counted(len(screening.people), "participant")
    sentences = [f"Of {everyone}, none was found to answer without regard to the items."]
    if careless:
        sentences = [
            f"Of {everyone}, {len(careless):,} probably answered without regard to the items: "
            f"{quoted(careless, 10)}. They are still in the fit; `drop` leaves rows out."
        ]
    if unclear := len(screening.unclear):
        sentences.append(f"For {counted(unclear, 'participant')}, the data cannot say.")
    if n_dimensions < 2:
        sentences.append("With fewer than two dimensions, there are no personal weights to report.")
    return {"careless": careless, "sentences": sentences}


def group_facts(groups: Groups, n_dimensions: int) -> GroupFacts:
    sentences = [
        _sizes(groups.column, groups.sizes, groups.in_several),
        _on_weights(groups.weights, groups.overall_p, n_dimensions),
        _on_precision(groups.precision),
        _untested(groups.precision, groups.sizes),
    ]
    return {
        "column": groups.column,
        "people": groups.sizes,
        "in_several": groups.in_several,
        "overall_p": groups.overall_p,
        "sentences": list(filter(None, sentences)),
    }


def group_sentences(run: Run) -> list[str]:
    """The stored sentences, with the dimensions under their present names."""
    facts, table = run.summary["groups"], run.tables["groups"]
    sizes, _, *others = facts["sentences"]
    named = table.replace({"dimension": run.names})
    return [sizes, _on_weights(named, facts["overall_p"], len(run.dimensions)), *others]


def _sizes(column: str, sizes: dict[str, int], in_several: int) -> str:
    listed = ", ".join(f"{name} ({counted(n, 'participant')})" for name, n in sizes.items())
    text = f"Groups by {column!r}: {listed}."
    if in_several:
        text += (
            f" The same id appears in several groups for {counted(in_several, 'participant')}, "
            "whom the tests compare with themselves; different people need different ids."
        )
    return text


def _on_weights(table: pd.DataFrame, overall: float | None, n_dimensions: int) -> str:
    if n_dimensions < 2:
        return (
            f"The run has {'one' if n_dimensions else 'no'} dimension, and it takes two to ask "
            "whether groups weigh them differently. Only their precision can be compared."
        )
    if overall is None:
        return "The weights of the groups are described, but no difference could be tested."
    if overall > ALPHA:
        return (
            f"No difference in how the groups weigh the dimensions was found (overall "
            f"{p_value(overall)}). The intervals show how large one could still be."
        )
    findings = [f"The groups weigh the dimensions differently (overall {p_value(overall)})."]
    for (a, b), rows in table[table["differs"]].groupby(["group_a", "group_b"], sort=False):
        parts = [
            f"{word} to {', '.join(names)}"
            for word, sign in (("more weight", 1), ("less weight", -1))
            if (names := list(rows["dimension"][sign * rows["difference"] > 0]))
        ]
        findings.append(f"Against {b!r}, {a!r} gives {' and '.join(parts)}.")
    return " ".join(findings)


def _on_precision(table: pd.DataFrame) -> str:
    findings, others = [], []
    for row in table[table["p"] <= ALPHA].to_dict("records"):
        low, high = (row["group_a"], row["group_b"])[:: 1 if row["difference"] < 0 else -1]
        share = np.exp(-abs(row["difference"]))
        if row["differs"]:
            p = max(row["p"], row["gain_p"])
            findings.append(f"{low!r} has {share:.0%} of the precision of {high!r} ({p_value(p)})")
        else:
            others.append(
                f"{low!r} follows its median dimension less closely than {high!r} "
                f"({p_value(row['p'])}), but its choices are not clearly harder to predict, so "
                "it may go by something else."
            )
    verdict = "No group is clearly noisier than another." * bool(table["tested"].any())
    if findings:
        verdict = f"Apart from any weights, the groups differ in noise: {'; '.join(findings)}."
    return " ".join([verdict, *others])


def _untested(table: pd.DataFrame, sizes: dict[str, int]) -> str:
    sentences = []
    if single := [name for name, size in sizes.items() if size == 1]:
        sentences.append(
            f"Described but not tested: {quoted(single)}. One participant cannot show how much "
            "the members of a group vary, so a difference may be that participant's own."
        )
    few = table[~table["tested"] & (table[["people_a", "people_b"]].min(axis=1) > 1)]
    if len(few):
        pairs = (f"{a} with {b}" for a, b in zip(few["group_a"], few["group_b"], strict=True))
        sentences.append(
            f"Too few people to compare {quoted(pairs)}: no result could reach p = {ALPHA}."
        )
    return " ".join(sentences)
