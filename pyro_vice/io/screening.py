"""Exclude participants who failed the catch trials, or answered too fast or too slowly."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyro_vice.errors import InputError
from pyro_vice.io.options import Options
from pyro_vice.io.rows import Rows
from pyro_vice.io.sheets import Column


def screen_participants(
    rows: Rows,
    people: Column | None,
    ordered: NDArray[np.int32],
    answered: NDArray[np.bool_],
    options: Options,
) -> dict[str, str]:
    """Who is excluded, and why."""
    if options.min_catch_accuracy is None and not options.screens_by_time:
        return {}
    if people is None:
        raise InputError(
            f"To exclude participants, name their column in {rows.source} with --participant."
        )
    reasons: dict[str, list[str]] = {}
    if options.min_catch_accuracy is not None:
        for person, (passed, total) in _catch_scores(rows, people, ordered, answered).items():
            if passed / total < options.min_catch_accuracy:
                reasons[person] = [f"passed {passed} of {total} catch trials"]
    if options.screens_by_time:
        low, high = options.rt_range
        for person, median in _median_times(rows, people, answered).items():
            if not low <= median <= high:
                reasons.setdefault(person, []).append(f"median response time {median:g}")
    return {person: " and ".join(why) for person, why in reasons.items()}


def _catch_scores(
    rows: Rows, people: Column, ordered: NDArray[np.int32], answered: NDArray[np.bool_]
) -> dict[str, tuple[int, int]]:
    first, second, third = ordered
    passed = answered & (first == second) & (first != third)
    # Two equal options beside a different anchor have no wrong answer.
    missed = (first == third) | ((second == third) & (rows.layout.task == "odd-one-out"))
    scored = passed | (answered & missed & (first != second))
    if not scored.any():
        raise InputError(
            f"--min-catch-accuracy needs catch trials that show one item twice, and {rows.source} "
            "has none. If --keep or --drop removes them, let them through."
        )
    totals = np.bincount(people.codes[scored])
    passes = np.bincount(people.codes[passed], minlength=len(totals))
    return {people.texts[i]: (int(passes[i]), int(totals[i])) for i in np.flatnonzero(totals)}


def _median_times(rows: Rows, people: Column, answered: NDArray[np.bool_]) -> dict[str, float]:
    column = rows.roles["time"]
    texts = [text.replace(",", ".") for text in column.texts]
    times = np.asarray(pd.to_numeric(np.array(texts, dtype=object), errors="coerce"), dtype=float)
    timed = answered & np.isfinite(times)[column.codes]
    if 2 * timed.sum() < answered.sum():
        row = int((answered & ~timed).argmax())
        raise InputError(
            f"Most response times are not numbers; {rows.place(row)} has "
            f"{column.texts[column.codes[row]]!r}. Name the right column with --rt."
        )
    medians = pd.Series(times[column.codes[timed]]).groupby(people.codes[timed]).median()
    return {people.texts[code]: float(median) for code, median in medians.items()}
