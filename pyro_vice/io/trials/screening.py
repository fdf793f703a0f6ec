"""Catch trials, participants to exclude, and records that disagree or repeat."""

from collections import defaultdict

import numpy as np
import pandas as pd

from pyro_vice.errors import InputError
from pyro_vice.io.cells import Column, Mask, mapped, numbers, stack, where
from pyro_vice.io.labels import is_integer, whole_number
from pyro_vice.io.options import Options
from pyro_vice.io.sources.dialect import RECIPES
from pyro_vice.io.trials.ordering import Ordered
from pyro_vice.io.trials.table import TrialTable
from pyro_vice.phrases import counted

_FEWEST_REPEATED = 3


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
        if task.scale:  # or to rate them in the most similar quarter of the scale
            low, high = task.scale[:2]
            above = task.response.sign * (ordered.values[0, rows] - (low + high) / 2)
            scored[rows], passed[rows] = same[0] > 0, above >= (high - low) / 4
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


def warn_of_recurring_ids(trials: TrialTable, options: Options) -> None:
    """Numbers that start again in each file, site or set would merge people, or items."""
    names = {role: one.names[at] for one in trials.layouts for role, at in one.others.items()}
    start = f"In {trials.source}, the ids of"
    for role in ("site", "file") if "participant" in names and not options.participant[1:] else ():
        people, place = trials.cells["participant"], names.get(role, role)
        is_short = where(people, lambda text: len(text) < 16)  # a platform's ids do not start again
        if number := _recurring(
            trials, people.codes, role, is_short & trials.having("participant")
        ):
            trials.warnings.append(
                f"{start} {counted(number, 'participant')} recur in more than one {place}, and "
                "each is read as one person. If they are different people, add "
                f"`participant={','.join([place, names['participant']])!r}`."
            )
            break
    if "set" in names:
        is_id = np.array(list(map(is_integer, trials.labels)))[trials.shown[0]]
        if number := _recurring(trials, trials.shown[0], "set", is_id):
            trials.warnings.append(
                f"{start} {counted(number, 'item')} recur in more than one {names['set']}, and "
                f"each is read as one item. If they differ, join that column to the ids. {RECIPES}"
            )


def _recurring(trials: TrialTable, ids: np.ndarray, role: str, rows: Mask) -> int:
    """Count the ids that go with several values of a column."""
    if role not in trials.cells or len((places := trials.cells[role]).categories) < 2:
        return 0
    rows = rows & trials.kept & where(places)
    return int((pd.Series(places.codes[rows]).groupby(ids[rows]).nunique() > 1).sum())


def warn_of_copies(trials: TrialTable, ordered: Ordered) -> None:
    """Warn if all of a file's trials and answers stand, in order, in another file."""
    # Two people may give the same answers, so where the files name people, they count too.
    people = trials.cells["participant"].codes * trials.having("participant")
    keys = pd.util.hash_pandas_object(
        pd.DataFrame(np.c_[ordered.items.T, *ordered.values, people]), index=False
    )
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
