"""Catch trials, and the participants who failed them or answered too fast or too slowly."""

import numpy as np
import pandas as pd

from pyro_vice.errors import InputError
from pyro_vice.io.cells import Column, numbers, where
from pyro_vice.io.options import Options
from pyro_vice.io.trials.ordering import Ordered
from pyro_vice.io.trials.table import TrialTable
from pyro_vice.phrases import counted


def exclude_participants(trials: TrialTable, ordered: Ordered, options: Options) -> dict[str, str]:
    """Set their rows aside, and return who is excluded and why."""
    if options.min_catch_accuracy is None and not options.screens_by_time:
        return {}
    if (people := trials.cells.get("participant")) is None:
        raise InputError(f"To exclude people, name their column in {trials.source}: `participant`.")
    reasons: dict[str, list[str]] = {}
    if options.min_catch_accuracy is not None:
        for person, passed, total in _catch_scores(trials, people, ordered).itertuples():
            if passed / total < options.min_catch_accuracy:
                reasons[person] = [f"passed {passed} of {total} catch trials"]
    if options.screens_by_time:
        for person, median in _median_times(trials, people).items():
            if not options.min_rt <= median <= options.max_rt:
                reasons.setdefault(person, []).append(f"median response time {median:g}")
    trials.remove("excluded participant", where(people, reasons.__contains__))
    return {person: " and ".join(why) for person, why in reasons.items()}


def exclusion_rules(options: Options) -> tuple[str, ...]:
    """For a paper's methods."""
    rules = {
        "passed less than {:g}% of the catch trials": 100 * (options.min_catch_accuracy or np.inf),
        "had a median response time below {:g}": options.min_rt,
        "had a median response time above {:g}": options.max_rt,
    }
    return tuple(rule.format(limit) for rule, limit in rules.items() if np.isfinite(limit))


def remove_catch_trials(trials: TrialTable, ordered: Ordered) -> None:
    twice = np.zeros_like(trials.kept)
    for task, rows in ordered.parts(trials.kept):
        twice |= rows & task.repeats_an_item(ordered.items[: task.size].T)
    number, total = np.count_nonzero(twice), int(np.count_nonzero(trials.kept))
    if number > 1 and number > 0.75 * total:
        raise InputError(
            f"{number:,} of {counted(total, 'trial')} show one item twice, as in "
            f"{trials.place(twice)}. That is too many for catch trials: one of the "
            "columns may hold the answer. Name only the items shown with `columns`, and the "
            "answer with `choice`."
        )
    trials.remove("catch trial (one item twice)", twice)


def _catch_scores(trials: TrialTable, people: Column, ordered: Ordered) -> pd.DataFrame:
    """To pass is to choose an option that keeps the identical items together."""
    scored, passed = np.zeros((2, len(trials.kept)), dtype=bool)
    for task, rows in ordered.parts(trials.kept):
        items = ordered.items[:, rows]
        same = task.membership @ np.array([items[one] == items[other] for one, other in task.pairs])
        scored[rows], passed[rows] = np.ptp(same, axis=0) > 0, same[0] == same.max(axis=0)
    if not scored.any():
        raise InputError(
            "`min_catch_accuracy` needs catch trials that show one item twice, and "
            f"{trials.source} has none. If `keep` or `drop` removes them, let them through."
        )
    return pd.Series(passed[scored]).groupby(people[scored], observed=True).agg(["sum", "size"])


def _median_times(trials: TrialTable, people: Column) -> pd.Series:
    times = numbers(column := trials.cells["time"], f"A response time in {trials.source}")
    timed = trials.kept & np.isfinite(times)
    if 2 * timed.sum() < trials.kept.sum():
        wrong = trials.kept & ~timed
        raise InputError(
            f"Most response times are not numbers; {trials.place(wrong)} has "
            f"{column[wrong.argmax()]!r}. Name a column of plain numbers with `rt`."
        )
    return pd.Series(times[timed]).groupby(people[timed], observed=True).median()
