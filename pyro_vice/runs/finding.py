"""One sentence on what a run found."""

import pandas as pd

from pyro_vice.settings import CIRCLE, CONTINUUM, FEATURE

_NUMBERS = ("none", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_PLURALS = {CONTINUUM: "continua", CIRCLE: "circles", FEATURE: "features"}
_ALONE = {
    CONTINUUM: "The items lie along one continuum",
    CIRCLE: "The items lie round one circle",
    FEATURE: "The items differ in one feature",
}


def finding(table: pd.DataFrame) -> str:
    """From `Run.dimension_table`: how many there are of each kind, and how many are established.

    >>> table = pd.DataFrame({"kind": ["feature"] * 3, "reliability": [0.9, 0.9, 0.4]})
    >>> finding(table.assign(established=[True, True, False]))
    'The data show three features, two of them established.'
    """
    count, established = len(table), int(table["established"].sum())
    if not count:
        return "The data show no dimension."
    kinds = table["kind"].value_counts()
    *others, last = (
        f"{_spelt(kinds[kind])} {kind if kinds[kind] == 1 else plural}"
        for kind, plural in _PLURALS.items()
        if kind in kinds
    )
    listed = f"{', '.join(others)} and {last}" if others else last
    opening = _ALONE[kinds.index[0]] if count == 1 else f"The data show {listed}"
    if table["reliability"].isna().all():
        return f"{opening}; reliability was not checked."
    if count == 1:
        return f"{opening}, which is {'established' if established else 'tentative'}."
    if established == count:
        return f"{opening}, {'both' if count == 2 else 'all'} established."
    return f"{opening}, {_spelt(established)} of them established."


def _spelt(count: int) -> str:
    return _NUMBERS[count] if count < len(_NUMBERS) else str(count)
