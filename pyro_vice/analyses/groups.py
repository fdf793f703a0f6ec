"""Groups of people, or conditions within them: the tables, and what they say."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pyro_vice.analyses.permutation import ALPHA, Measure, compare_groups
from pyro_vice.analyses.profiles import Profiles, unshrunk
from pyro_vice.phrases import counted, p_value, quoted
from pyro_vice.posterior.frozen import Floats
from pyro_vice.runs.summary import GroupFacts

_COLUMNS = ["dimension", "group_a", "group_b", "people_a", "people_b", "weight_a", "weight_b"]
_COLUMNS += ["difference", "low", "high", "p", "differs", "tested", "overall_p"]


def describe_groups(
    column: str, cells: pd.DataFrame, profiles: Profiles, dimensions: Sequence[str], seed: int
) -> tuple[GroupFacts, dict[str, pd.DataFrame]]:
    """`cells` has the `participant`, `group` and mean `gain` of each of the `profiles`."""
    labels = cells["participant"].to_numpy(), cells["group"].to_numpy()

    def compared(values: pd.DataFrame, name: str, measure: Measure) -> pd.DataFrame:
        table = compare_groups(values, *labels, measure, seed)
        table[["a", "b"]] = np.exp(table[["a", "b"]])
        return table.rename(columns={"a": f"{name}_a", "b": f"{name}_b"}).round(4)

    # A group's median dimension is its yardstick, so that a change in one dimension shows neither
    # in the others nor in its precision.
    values = pd.DataFrame(unshrunk(profiles.weights), columns=list(dimensions))
    both = pd.DataFrame(np.column_stack([unshrunk(profiles.precision), values]))
    precision = compared(both, "precision", lambda means: means[:, :1] + _median(means[:, 1:]))
    # People who go by one dimension, or by the remainder, neglect the median one but are not noisy.
    gains = compare_groups(cells[["gain"]], *labels, seed=seed).round(4)
    precision = precision.assign(gain_a=gains["a"], gain_b=gains["b"], gain_p=gains["p"])
    precision["differs"] &= gains["differs"] & (gains["difference"] * precision["difference"] > 0)
    weights, overall = pd.DataFrame(columns=_COLUMNS), None
    if len(dimensions) > 1:
        weights = compared(values, "weight", lambda means: means - _median(means))
        weights = weights.rename(columns={"measure": "dimension"})
        weights["overall_p"] = weights["p"].min()
        overall = float(weights["p"].min()) if weights["tested"].any() else None
    sizes = {str(name): int(n) for name, n in cells["group"].value_counts(sort=False).items()}
    in_several = int((cells["participant"].value_counts() > 1).sum())
    sentences = [
        _sizes(column, sizes, in_several),
        _on_weights(weights, overall, len(dimensions)),
        _on_precision(precision),
        _untested(precision, sizes),
    ]
    facts: GroupFacts = {
        "column": column,
        "people": sizes,
        "in_several": in_several,
        "overall_p": overall,
        "sentences": list(filter(None, sentences)),
    }
    return facts, {"groups": weights, "group_precision": precision.drop(columns="measure")}


def _median(means: Floats) -> Floats:
    return np.median(means, axis=1, keepdims=True) if means.size else np.zeros((len(means), 1))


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
