"""Reading a hypothesis: a row for each item, and a column for each property."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pyro_vice.data.hypothesis import Property, membership
from pyro_vice.errors import InputError
from pyro_vice.io.items import distinct_labels
from pyro_vice.io.properties import Cells
from pyro_vice.limits import MAX_PROPERTIES


def read_hypothesis(source: Any, items: Sequence[str]) -> tuple[Property, ...]:
    """A column of words is categorical. One of numbers, or of yes and no, is binary or graded."""
    table = Cells.read(source, items)._replace(rows=tuple(items))
    where, names = table.where, table.columns
    if not names or any(re.fullmatch(r"dim_\d+", name) for name in names):
        raise InputError(f"{where} needs a header with a name, other than dim_N, for each column.")
    if len(names) > MAX_PROPERTIES:
        raise InputError(
            f"{where} has {len(names):,} columns, but a hypothesis may have {MAX_PROPERTIES}. Keep "
            "those that you mean to test, or give a table of many measures as `features`."
        )
    hypothesis = tuple(map(_from_0_to_1, table.usable(table.property)))
    distinct_labels(where, membership(hypothesis)[1], "column")
    return hypothesis


def _from_0_to_1(column: Property) -> Property:
    values = column.values
    is_within = values.min() >= 0 and values.max() <= 1
    return column if is_within else replace(column, values=(values - values.min()) / np.ptp(values))
