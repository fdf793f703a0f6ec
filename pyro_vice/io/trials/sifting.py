"""Sort rows into whole, answered trials and the rest, which are counted by reason."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyro_vice.data.tasks import TASKS
from pyro_vice.errors import InputError
from pyro_vice.io import cells
from pyro_vice.io.cells import Mask, column_of, mapped, texts_of, where
from pyro_vice.io.labels import find_labels, whole_number
from pyro_vice.io.options import Options, kind_of
from pyro_vice.io.roles.known import Roles
from pyro_vice.io.sources.dialect import BY_PERSON, RECIPES
from pyro_vice.io.trials import answers
from pyro_vice.io.trials.answers import NONE, TIE, WRONG, Picks
from pyro_vice.io.trials.checking import check_task
from pyro_vice.io.trials.table import TrialTable
from pyro_vice.phrases import quoted

MAX_UNREADABLE_SHARE = 0.02
_UNANSWERED, _INCOMPLETE = "unanswered", "incomplete or unanswered"


def sift(trials: TrialTable, options: Options, known: Sequence[str], needs_choice: bool) -> Picks:
    """Keep only whole, answered trials, and return which of their items were picked."""
    if not trials.kept.any():
        raise InputError(f"{trials.source} has a header but no rows below it.")
    apply_filters(trials, options)
    unreadable = label_items(trials, options, known) | trials.broken
    n_shown = (trials.shown != 0).sum(axis=0, dtype=np.int8)
    picks = np.full((len(trials.group("choice")), len(n_shown)), NONE, dtype=np.int8)
    for number, roles in enumerate(trials.layouts):
        rows = (trials.layout == number) & ~trials.broken
        has_answer = bool(roles.choice) or roles.has_votes
        # Where the order holds the answer, a trial without one lacks some of its items.
        trials.remove("not a trial", rows & (n_shown <= (has_answer or not needs_choice)))
        if not options.allows(roles.task) and (rows & trials.kept).any():
            raise InputError(
                f"{trials.place(rows & trials.kept)} has the task {roles.task}, not "
                f"{' or '.join(options.task)}. Add `drop={{'task': {roles.task!r}}}`."
            )
        is_whole = _is_whole(trials, roles, n_shown, needs_choice and not has_answer)
        if not has_answer:
            trials.remove(_INCOMPLETE, rows & ~is_whole)
            continue
        _refuse_spread_trials(trials, roles, rows & trials.kept)
        if options.mirrored:
            _mirror(trials, roles, rows & trials.kept & where(trials.cells["mirrored"]))
        own = answers.read_answers(trials, roles, rows & trials.kept & ~unreadable)
        trials.remove(_UNANSWERED, rows & (own == NONE).all(axis=0))
        trials.remove("tie", rows & (own[0] == TIE))
        unreadable |= rows & ~(is_whole & _are_valid(own))
        usable = rows & trials.kept & ~unreadable
        # One row with two clicks does not make a ranking, or a choice of the two most alike.
        has_more = usable & (own[1:2] >= 0).any(axis=0)
        if roles.task != "rank" and 2 * np.count_nonzero(has_more) < np.count_nonzero(usable):
            unreadable, usable = unreadable | has_more, usable & ~has_more
        check_task(trials, roles, own, usable, options)
        np.copyto(picks, own, where=rows)
        if roles.task == "odd-one-out" and (picks[1:2, usable] >= 0).any():
            # The answer names the items that belong together, so the odd one is the one left.
            is_left = [(x != 0) & (picks != at).all(axis=0) for at, x in enumerate(trials.shown)]
            unreadable |= rows & (np.sum(is_left, axis=0) != 1)
            usable = rows & ~unreadable
            picks[0, usable], picks[1:, usable] = np.argmax(is_left, axis=0)[usable], NONE
            trials.remarks.append("the answer names the items that were kept together")
    _remove_unreadable(trials, unreadable & trials.kept, picks, options)
    lacking = trials.set_aside.get(_UNANSWERED, 0) + trials.set_aside.get(_INCOMPLETE, 0)
    total = lacking + np.count_nonzero(trials.kept)
    if lacking > max(2, 0.2 * total) and not options.missing:
        trials.warnings.append(
            f"{lacking:,} of {total:,} trials lack an answer or an item. Check that "
            "the export is complete, and that no answer is recorded as an empty cell."
        )
    return picks


def read_votes(trials: TrialTable) -> NDArray[np.int32] | None:
    """Return how many judgments each row stands for. Rows that stand for none are set aside."""
    if "count 0" not in trials.cells:
        return None
    column = mapped(trials.cells["count 0"], lambda text: text or "0")
    has_counts = np.array([bool(roles.counts) for roles in trials.layouts])[trials.layout]
    votes = np.where(has_counts, cells.numbers(column, f"A count in {trials.source}"), 1)
    if (wrong := trials.kept & ~((votes >= 0) & (votes < 2**31) & (votes == votes.round()))).any():
        raise InputError(
            f"{trials.place(wrong)} has the count {column[wrong.argmax()]!r}. Counts are whole "
            "numbers of judgments, not shares, and are no more than any total."
        )
    trials.remove("no votes", votes == 0)
    return np.where(trials.kept, votes, 0).astype(np.int32)


def _is_whole(
    trials: TrialTable, roles: Roles, n_shown: NDArray[np.int8], is_ordered: bool
) -> Mask:
    sizes = range(roles.size, roles.size + 1) if is_ordered else TASKS[roles.task].sizes
    needed = sizes[0] if len(sizes) == 1 else int(roles.task == "rank")
    return (n_shown >= sizes[0]) & (n_shown <= sizes[-1]) & trials.shown[:needed].all(axis=0)


def _are_valid(picks: Picks) -> Mask:
    """No pick is wrong, follows a gap, or repeats another."""
    valid = (picks != WRONG).all(axis=0)
    for turn in range(1, len(picks)):
        is_new = (picks[:turn] != picks[turn]).all(axis=0)
        valid &= (picks[turn] == NONE) | (is_new & (picks[turn - 1] != NONE))
    return np.asarray(valid)


def _mirror(trials: TrialTable, roles: Roles, rows: Mask) -> None:
    """Put the options of these rows as they were on the screen."""
    places, codes = answers.option_places(roles), trials.shown.copy()
    if roles.size > 3 and (smaller := rows & ~codes[: roles.size].all(axis=0)).any():
        place = trials.place(smaller)
        raise InputError(f"{place} is mirrored but lacks an item. Put its items in screen order.")
    codes[np.ix_(places.ravel(), rows)] = codes[np.ix_(places[::-1].ravel(), rows)]
    trials.shown = codes


def _refuse_spread_trials(trials: TrialTable, roles: Roles, rows: Mask) -> None:
    """The anchor's column has one text in every trial, and items in the rows between."""
    first = trials.shown[0]
    if kind_of(roles.task) != "anchor" or rows.sum() < 2 or np.ptp(first[rows]):
        return
    offered = np.setdiff1d(trials.shown[1:, rows], 0)
    if np.isin(first[trials.counted & ~trials.kept & (trials.shown[1] == 0)], offered).any():
        raise InputError(
            f"In {trials.source}, each trial seems to be spread over several rows: every row with "
            f"options has the anchor {trials.labels[first[rows][0]]!r}, and the items stand in "
            f"the rows between. {RECIPES}"
        )


def _remove_unreadable(
    trials: TrialTable, unreadable: Mask, picks: Picks, options: Options
) -> None:
    if not unreadable.any():
        return
    number, total = (np.count_nonzero(rows & trials.counted) for rows in (unreadable, trials.kept))
    problem, fix = _why_unreadable(trials, int(unreadable.argmax()), picks)
    message = f"{number:,} of {total:,} trials cannot be read. The first is "
    message += f"{trials.place(unreadable)}: {problem}."
    if number > max(1, MAX_UNREADABLE_SHARE * total) and options.unreadable == "error":
        rest = (
            " Mend the rows, or name a value that stands for no answer with `missing`, or have "
            "all such rows set aside and counted with `unreadable='skip'`."
        )
        raise InputError(message + (fix or rest))
    trials.warnings.append(message)
    trials.remove("unreadable", unreadable)


def _why_unreadable(trials: TrialTable, row: int, picks: Picks) -> tuple[str, str]:
    """Return what is wrong with a row, and any advice."""
    roles, picked = trials.layouts[trials.layout[row]], picks[:, row].tolist()
    if trials.broken[row]:
        return "its lists differ in length" if roles.packed else "its list or task is broken", ""
    items, given = ([column[row] for column in trials.group(role)] for role in ("item", "choice"))
    problem, kind = f"it has the items {quoted(items[: roles.size], 9)}", kind_of(roles.task)
    problem += f" and the choice {quoted(filter(None, given), 9)}" * bool(roles.choice)
    if WRONG in picked:
        problem += f", but {(wrong := given[picked.index(WRONG)])!r} is none of the options"
        if kind == "anchor" and wrong == items[0] and 6 * np.sum(picks == WRONG) > picks.shape[1]:
            return problem, " That is the anchor. If any item could be odd: `task='odd-one-out'`."
        is_stray = answers.are_all_chosen(picks, roles)
        return problem, "" if is_stray else " One option is never chosen. Is that its answer?"
    if kind != "anchor" and 2 * np.sum(picks[1:2] >= 0) > picks.shape[1]:
        return problem, f" Only an anchor's options can be ranked, with `task='rank'`. {BY_PERSON}"
    chosen = [pick for pick in picked if pick >= 0]
    return problem + ", which ranks an item twice" * (len(set(chosen)) < len(chosen)), ""


def apply_filters(trials: TrialTable, options: Options) -> None:
    """Follow `keep`, `drop` and `mirrored`. The rows left must be of a task that is read."""
    for keyword in ("keep", "drop", "mirrored"):
        for name, values in getattr(options, keyword):
            column = mapped(written := trials.cells[f"{keyword} {name}"], _folded)
            if absent := [value for value in values if not (column == _folded(value)).any()]:
                held = cells.commonest(written[trials.counted])
                message = (
                    f"`{keyword}` names {quoted(absent)}, which {name} never is in "
                    f"{trials.source}. It holds {quoted(held, 10)}."
                )
                if keyword != "drop" and len(absent) == len(values):
                    raise InputError(message)
                trials.warnings.append(message)
            matches = where(column, set(map(_folded, values)).__contains__)
            if keyword == "mirrored":
                trials.cells["mirrored"] = column_of(matches.astype(int), ["", "yes"])
            else:
                trials.remove(f"filtered by {name}", ~matches if keyword == "keep" else matches)
    if (tasks := trials.cells.get("task")) is not None:
        read = dict.fromkeys(roles.task for roles in trials.layouts)
        if (others := trials.kept & where(tasks, (TASKS.keys() - read).__contains__)).any():
            raise InputError(
                f"{trials.place(others)} has the task {tasks[others.argmax()]}, but the file is "
                f"read as {' and '.join(read)}. Give that task a file of its own."
            )


def label_items(trials: TrialTable, options: Options, known: Sequence[str]) -> Mask:
    """Turn the texts of items into labels, and mark the rows with a stray word among ids."""
    written = cells.stack(trials.group("item"))
    codes, listed = written.codes.reshape(-1, len(trials.kept)), set(known)
    trials.shown, trials.labels, trials.missing = codes, texts_of(written), {*options.missing}
    # The instructions on other screens say nothing about how items are written.
    counts = trials.times_shown(trials.kept & trials.counted & codes[:3].all(axis=0))
    labels, is_stray = find_labels(trials.labels, counts, known, options.missing)
    has_stray = is_stray[codes].any(axis=0) if is_stray.any() else np.zeros_like(trials.kept)
    for code, label in enumerate(labels):
        if "\n" in label and counts[code] == 1 and label not in listed:
            place = trials.place((codes == code).any(axis=0))
            raise InputError(f"{place} has a stray quote or a line break in an item. Remove it.")
        # One NA among names may be an item. Several in a row, or one past the third place, are
        # how R writes empty cells.
        if label and cells.looks_missing(label) and label not in listed:
            is_alone = (is_mark := codes == code).sum(axis=0) < 2
            is_padding = is_mark[3:].any() and not is_mark[:3, is_alone].any()
            codes = np.where(is_mark & (is_padding | ~is_alone), 0, codes)
        elif len(codes) > 3 and re.fullmatch(r"-\d+|0", label) and _pads(codes == code, codes):
            trials.remarks.append(f"{label} fills the spare cells of smaller trials")
            trials.missing.add(label)
            labels[code] = ""
    merged = column_of(codes.ravel(), labels)
    trials.shown, trials.labels = merged.codes.reshape(codes.shape), texts_of(merged)
    return has_stray


def _pads(is_mark: Mask, codes: NDArray[Any]) -> bool:
    """Whether a number only ever stands at the end of a trial, there twice or in many."""
    is_trailing = not (is_mark[:3].any() or (is_mark[:-1] & ~is_mark[1:] & (codes[1:] != 0)).any())
    return is_trailing and bool((is_mark.sum(axis=0) > 1).any() or is_mark.sum() > 9)


def _folded(text: str) -> str:
    return whole_number(text).casefold()
