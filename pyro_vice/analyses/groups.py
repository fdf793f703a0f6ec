"""Groups of people, or conditions within them, compared in their weights and their precision."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyro_vice.analyses.permutation import Measure, compare_groups
from pyro_vice.analyses.profiles import Profiles, unshrunk
from pyro_vice.posterior.frozen import Floats

_COLUMNS = ["dimension", "group_a", "group_b", "people_a", "people_b", "weight_a", "weight_b"]
_COLUMNS += ["difference", "low", "high", "p", "differs", "tested", "overall_p"]


class Groups(NamedTuple):
    """How the groups in one column of the judgments differ."""

    column: str
    sizes: dict[str, int]  # the people in each group
    in_several: int  # the people who are in more than one
    weights: pd.DataFrame  # a row for each dimension and pair of groups
    precision: pd.DataFrame  # a row for each pair of groups
    overall_p: float | None  # None if no weights could be tested


def contrast_groups(
    column: str, cells: pd.DataFrame, profiles: Profiles, dimensions: Sequence[str], seed: int
) -> Groups:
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
    return Groups(column, sizes, in_several, weights, precision.drop(columns="measure"), overall)


def _median(means: Floats) -> Floats:
    return np.median(means, axis=1, keepdims=True) if means.size else np.zeros((len(means), 1))
