"""Binary columns that divide the items into classes, such as `bird`, `fish` and `mammal`."""

from collections.abc import Iterator, Sequence

import numpy as np

from pyro_vice.data.hypothesis import Property

FEWEST_COLUMNS = 3


def sets_of_classes(hypothesis: Sequence[Property]) -> Iterator[tuple[Property, list[Property]]]:
    """Yield each set as one categorical property, with its columns.

    No item is in two columns of a set. The items that are in none make one more class, which may
    be no larger than the largest of the others.
    """
    from scipy.optimize import milp  # slow to import

    left = [column for column in hypothesis if column.kind == "binary"]
    while len(left) >= FEWEST_COLUMNS:
        has = np.hstack([column.values == column.values.max() for column in left])
        # Cover the most items, none of them twice, and among equals prefer the finer classes.
        worth = has.sum(0) * len(left) + 1
        best = milp(-worth, integrality=1, constraints=(np.unique(has, axis=0), 0, 1))
        chosen = np.flatnonzero(best.x > 0.5)
        members, classes = [left[k] for k in chosen], has[:, chosen]
        left, rest = [column for column in left if column not in members], ~classes.any(1)
        if len(members) >= FEWEST_COLUMNS and rest.sum() <= classes.sum(0).max():
            names = [column.name for column in members]
            values = np.column_stack([classes, rest]).astype(float)
            yield Property(" + ".join(names), values, (*names, "none")), members
