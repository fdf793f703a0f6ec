"""Checks across the parts of a study: two records of one trial, and files that repeat others."""

from collections import defaultdict
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyro_vice.errors import InputError
from pyro_vice.io.cells import Column, stack
from pyro_vice.io.labels import whole_number
from pyro_vice.io.trials.gathering import Trials
from pyro_vice.io.trials.ordering import Ordered
from pyro_vice.phrases import counted

_FEWEST_REPEATED = 3


def check_second_record(trials: Trials, ordered: Ordered) -> None:
    """Where a file gives the outcome twice, as names and as ids, the two must agree."""
    if "same 0" not in trials.cells:
        return
    has_record = np.array(["same 0" in roles.others for roles in trials.layouts])[trials.layout]
    records = [trials.cells[f"same {place}"].map(whole_number) for place in range(3)]
    second = stack(records).codes.reshape(3, -1)
    for rows in _rows_by_file(trials, trials.kept & has_record & (second != 0).all(axis=0)):
        one, other = ordered.items[:3, rows].ravel(), second[:, rows].ravel()
        conflicts = _has_unusual_partner(one, other) | _has_unusual_partner(other, one)
        if (differs := conflicts.reshape(3, -1).any(axis=0)).any():
            row = rows[differs.argmax()]
            roles = trials.layouts[trials.layout[row]]
            first = roles.named(roles.shown, ",")
            again = roles.named([roles.others[f"same {place}"] for place in range(3)], ",")
            raise InputError(
                f"{trials.place(row)} is recorded one way in {first} and another in {again}. Say "
                f"which to trust: --columns {first} or --columns {again}."
            )


def repeated_files(trials: Trials, ordered: Ordered, people: Column | None) -> list[str]:
    """A warning if all of a file's trials and answers stand, in order, in another file."""
    keys = np.zeros(len(trials.kept), dtype=np.int64)
    for items in ordered.items:
        keys = keys * 0x2545F4914F6CDD1D + items
    files = _rows_by_file(trials, trials.kept)
    starts = defaultdict(list)
    for file, rows in enumerate(files):
        if len(rows) >= _FEWEST_REPEATED:
            starts[keys[rows[0]]].append(file)
    repeats: dict[int, int] = {}
    for whole, rows in enumerate(files):
        for start in np.flatnonzero(np.isin(keys[rows], list(starts))):
            for part in starts[keys[rows[start]]]:
                own, there = files[part], rows[start : start + len(files[part])]
                is_earlier = len(own) == len(rows) and part <= whole
                if is_earlier or part in repeats or not np.array_equal(keys[own], keys[there]):
                    continue
                are_named = trials.origins[part].names_people and trials.origins[whole].names_people
                if not (people and are_named) or np.array_equal(
                    people.codes[own], people.codes[there]
                ):
                    repeats[part] = whole
    if not repeats:
        return []
    names = [origin.name for origin in trials.origins]
    pairs = "; ".join(
        f"{names[part]} repeats {names[whole]}" for part, whole in list(repeats.items())[:5]
    )
    return [
        f"{counted(len(repeats), 'file')} with the same trials and answers as another, in the same "
        f"order: {pairs}. Copies count twice, so remove them."
    ]


def _rows_by_file(trials: Trials, marked: NDArray[np.bool_]) -> list[NDArray[np.intp]]:
    ends = np.cumsum([0, *(origin.size for origin in trials.origins)])
    return [start + np.flatnonzero(marked[start:stop]) for start, stop in pairwise(ends)]


def _has_unusual_partner(codes: NDArray[Any], partners: NDArray[Any]) -> NDArray[np.bool_]:
    """Where a code is not paired with its most frequent partner."""
    size = int(partners.max(initial=0)) + 1
    pairs, counts = np.unique(codes.astype(np.int64) * size + partners, return_counts=True)
    usual = np.zeros(int(codes.max(initial=0)) + 1, dtype=np.int32)
    for pair in pairs[np.argsort(counts, kind="stable")]:
        usual[pair // size] = pair % size
    return usual[codes] != partners
