"""Checks across the parts of a study: two records of one trial, and files that repeat others."""

from collections import defaultdict

import numpy as np
import pandas as pd

from pyro_vice.errors import InputError
from pyro_vice.io.cells import mapped, stack
from pyro_vice.io.labels import whole_number
from pyro_vice.io.trials.ordering import Ordered
from pyro_vice.io.trials.table import TrialTable
from pyro_vice.phrases import counted

_FEWEST_REPEATED = 3


def check_second_record(trials: TrialTable, ordered: Ordered) -> None:
    """Where a file gives the outcome twice, as names and as ids, the two must agree."""
    if not (records := trials.group("same")):
        return
    second = stack(mapped(column, whole_number) for column in records).codes.reshape(3, -1)
    rows = np.flatnonzero(trials.kept & second.all(axis=0))
    cells = pd.DataFrame({"one": ordered.items[:3, rows].ravel(), "other": second[:, rows].ravel()})
    cells["row"], cells["file"] = np.tile(rows, 3), np.tile(trials.cells["file"].codes[rows], 3)
    pairs = cells.groupby(["file", "one", "other"], as_index=False)["row"].agg(["size", "min"])
    pairs = pairs.sort_values("size", ascending=False, kind="stable")  # an item's usual id first
    if len(rare := pairs[pairs.duplicated(["file", "one"]) | pairs.duplicated(["file", "other"])]):
        roles = trials.layouts[trials.layout[row := rare["min"].min()]]
        first = roles.listed(roles.shown)
        again = roles.listed([roles.others[f"same {place}"] for place in range(3)])
        raise InputError(
            f"{trials.place(np.arange(len(trials.kept)) == row)} is recorded one way in {first} "
            f"and another in {again}. Say which to trust: `columns={first}` or `columns={again}`."
        )


def warn_of_copies(trials: TrialTable, ordered: Ordered) -> None:
    """Warn if all of a file's trials and answers stand, in order, in another file."""
    # Two people may give the same answers, so where the files name people, they count too.
    people = trials.cells["participant"].codes * trials.having("participant")
    keys = pd.util.hash_pandas_object(pd.DataFrame(np.c_[ordered.items.T, people]), index=False)
    by_file = keys[trials.kept].groupby(np.asarray(trials.cells["file"][trials.kept]), sort=False)
    files = {name: own.to_numpy() for name, own in by_file if len(own) >= _FEWEST_REPEATED}
    starts, copies = defaultdict(list), {}
    for name, own in files.items():
        starts[own[0]].append(name)
    for whole, own in files.items():
        for start in np.flatnonzero(np.isin(own, list(starts))) if whole not in copies else ():
            for part in starts[own[start]]:
                if part != whole and np.array_equal(files[part], own[start:][: len(files[part])]):
                    copies[part] = f"{part} repeats {whole}"
    if copies:
        trials.warnings.append(
            f"{counted(len(copies), 'file')} with the same trials and answers as another, in the "
            f"same order: {'; '.join(list(copies.values())[:5])}. Copies count twice: remove them."
        )
