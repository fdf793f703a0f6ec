"""A local search that changes rows, two at a time, until some counts are level."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from pyro_vice.planning.questions import NO_KEYS, Keys, Rows, repeated

MAX_CELLS = 2**23  # beyond this, cells share a counter
PATIENCE = 60  # steps without a gain


class Tally(NamedTuple):
    """Something to count, such as pairs of items."""

    cells: Callable[[Rows], Rows]  # for each row, the cells that it adds one to
    size: int  # how many cells there are
    weight: int = 1


def level(
    rows: Rows,
    tallies: Sequence[Tally],
    move: Callable[[Rows], Rows],
    random: np.random.Generator,
    keys: Callable[[Rows], Keys] | None = None,
    avoid: Keys = NO_KEYS,
    effort: int = 3_000_000,
) -> Rows:
    """Lower the counts' sum of squares. `move` proposes new rows for moves x 2 x columns old ones.

    Making the rows' `keys` differ, from each other and from `avoid`, comes before all counts.
    The search ends when it stalls, or has tried rows with about `effort` cells in all.
    """
    rows, counts = rows.copy(), _Counts(tallies, rows)
    cells = counts.cells(rows)
    own_keys = keys(rows) if keys else NO_KEYS
    clashes = repeated(own_keys, avoid)
    batch = max(256, min(len(rows) // 32, len(counts.counts)))
    idle = 0
    for step in range(max(PATIENCE // 2, effort // (batch * cells.shape[1]))):
        if idle > PATIENCE or (counts.are_level() and not clashes.any()):
            break
        if clashes.any() or step % (1 + len(rows) // (64 * batch)) == 0:
            wanting = np.flatnonzero(clashes if clashes.any() else counts.are_over(cells))
        at = random.integers(len(rows), size=(batch, 2))
        if len(wanting):
            at[:, 0] = random.choice(wanting, batch)
        proposed = move(rows[at])
        change = counts.change(cells[at], counts.cells(proposed))
        cost = counts.cost(change)
        allowed = ((cost <= 0) | clashes.any()) & (at[:, 0] != at[:, 1])
        chosen = np.flatnonzero(allowed & (proposed != rows[at]).any((1, 2)))
        chosen = chosen[np.argsort(cost[chosen], kind="stable")]
        if keys:
            new_keys, old_keys = keys(proposed[chosen]).ravel(), np.concatenate([avoid, own_keys])
            taken = repeated(new_keys, old_keys[pd.Index(old_keys).isin(new_keys)])
            chosen = chosen[~taken.reshape(-1, 2).any(1)]
        # Moves that share no row and no cell can be made at once.
        chosen = chosen[~repeated(at[chosen].ravel()).reshape(-1, 2).any(1)]
        touched = change[chosen].tocoo()
        chosen = np.delete(chosen, touched.row[repeated(touched.col)])
        idle = 0 if len(chosen) and cost[chosen].any() else idle + 1
        counts.add(change[chosen])
        rows[at[chosen]], cells[at[chosen]] = proposed[chosen], counts.cells(proposed[chosen])
        if keys:
            own_keys[at[chosen]] = keys(proposed[chosen])
            clashes = repeated(own_keys, avoid) if clashes.any() else clashes
    return rows


class _Counts:
    """The cells of all tallies, end to end."""

    def __init__(self, tallies: Sequence[Tally], rows: Rows) -> None:
        self.tallies = tallies
        self.sizes = [min(tally.size, MAX_CELLS) for tally in tallies]
        self.starts = np.cumsum([0, *self.sizes[:-1]])
        self.counts = np.bincount(self.cells(rows).ravel(), minlength=sum(self.sizes))
        self.weights = np.repeat([tally.weight for tally in tallies], self.sizes)
        totals = np.add.reduceat(self.counts, self.starts)
        self.ceilings = np.repeat(-(-totals // self.sizes), self.sizes)

    def cells(self, rows: Rows) -> Rows:
        parts = zip(self.tallies, self.sizes, self.starts, strict=True)
        return np.concatenate([t.cells(rows) % size + start for t, size, start in parts], axis=-1)

    def are_level(self) -> bool:
        return all(np.ptp(part) <= 1 for part in np.split(self.counts, self.starts[1:]))

    def are_over(self, cells: Rows) -> NDArray[np.bool_]:
        return np.asarray((self.counts > self.ceilings)[cells].any(1))

    def change(self, old: Rows, new: Rows) -> sparse.csr_array:
        """Moves x cells: what each would add."""
        differs = old != new
        moves = np.repeat(np.nonzero(differs)[0], 2)
        cells = np.column_stack([old[differs], new[differs]]).ravel()
        signs = np.tile([-1, 1], len(cells) // 2)
        change = sparse.csr_array((signs, (moves, cells)), shape=(len(old), len(self.counts)))
        change.eliminate_zeros()
        return change

    def cost(self, change: sparse.csr_array) -> NDArray[np.int64]:
        terms = change.copy()
        terms.data *= (2 * self.counts[change.indices] + change.data) * self.weights[change.indices]
        return np.asarray(terms.sum(axis=1))

    def add(self, change: sparse.csr_array) -> None:
        np.add.at(self.counts, change.indices, change.data)
