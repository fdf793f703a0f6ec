"""Sort rows into usable trials and the rest, which are counted by reason."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyro_vice.data.tasks import TASKS
from pyro_vice.errors import InputError
from pyro_vice.io.cells import Column, blocks, looks_missing, numbers, stack
from pyro_vice.io.labels import find_labels, whole_number
from pyro_vice.io.options import Options
from pyro_vice.io.roles.columns import kind_of
from pyro_vice.io.roles.finding import Roles
from pyro_vice.io.sources.dialect import RECIPES
from pyro_vice.io.trials.answers import (
    NONE,
    WRONG,
    Mask,
    Picks,
    option_places,
    read_answers,
)
from pyro_vice.io.trials.checking import check_task, left_over
from pyro_vice.io.trials.gathering import Trials
from pyro_vice.phrases import quoted

MAX_UNREADABLE_SHARE = 0.02
_FEW_CODES = 8
_UNANSWERED = "unanswered"
_INCOMPLETE = "incomplete or unanswered"


def sift(
    trials: Trials, options: Options, known: Sequence[str], needs_choice: bool
) -> tuple[Picks, dict[int, str]]:
    """Keep only whole, answered trials. Return their picks, and each layout's form of answer."""
    if not trials.kept.any():
        raise InputError(f"{trials.source} has a header but no rows below it.")
    _apply_filters(trials, options)
    as_written = trials.shown, trials.labels
    unreadable = _label_cells(trials, options, known) | trials.broken
    n_shown = (trials.shown != 0).sum(axis=0, dtype=np.int8)
    picks = np.full((len(trials.answers()), len(n_shown)), NONE, dtype=np.int8)
    forms, n_declared = {}, 0
    for number, roles in enumerate(trials.layouts):
        rows = (trials.layout == number) & ~trials.broken
        has_answer = bool(roles.choice) or (needs_choice and not roles.is_ordered)
        # Where the order holds the answer, a trial without one lacks some of its items.
        trials.remove("not a trial", rows & (n_shown <= (has_answer or not needs_choice)))
        if (
            (rows & trials.kept).any()
            and options.task
            and kind_of(roles.task) not in map(kind_of, options.task)
        ):
            raise InputError(
                f"{trials.place(int((rows & trials.kept).argmax()))} has the task {roles.task}, "
                f"not {' or '.join(options.task)}. Leave such rows out with "
                f"--drop task={roles.task}."
            )
        is_whole = _is_whole(trials, roles, n_shown, needs_choice and not has_answer)
        if not has_answer:
            trials.remove(_INCOMPLETE, rows & ~is_whole)
            continue
        _refuse_spread_trials(trials, roles, rows & trials.kept)
        _mirror(trials, roles, rows & trials.kept, n_shown)
        answers = read_answers(trials, roles, rows & trials.kept & ~unreadable, options)
        n_declared += int(np.count_nonzero(rows & trials.kept & answers.declared))
        trials.remove(_UNANSWERED, rows & answers.unanswered)
        trials.remove("tie", rows & answers.ties)
        unreadable |= rows & ~(is_whole & _are_valid(answers.picks))
        readable = rows & trials.kept & ~unreadable
        roles = check_task(trials, roles, answers.picks, answers.form, readable, options)
        if (
            roles.task == "odd-one-out"
            and len(picks) > 1
            and (answers.picks[1, readable] >= 0).any()
        ):
            odd = left_over(trials, answers.picks)
            unreadable |= rows & (odd[0] == WRONG)
            np.copyto(answers.picks, odd, where=~unreadable)
            trials.remarks.append("the answer names the items that were kept together")
        trials.layouts[number], forms[number] = roles, answers.form
        np.copyto(picks, answers.picks, where=rows)
    _remove_unreadable(trials, unreadable, picks, *as_written)
    number = trials.set_aside.get(_UNANSWERED, 0) + trials.set_aside.get(_INCOMPLETE, 0)
    total = number + np.count_nonzero(trials.kept)
    if (number := number - n_declared) > max(2, 0.2 * total):
        trials.warnings.append(
            f"{number:,} of {total:,} trials lack an answer or an item. Check that the export is "
            "complete, and that no answer is recorded as an empty cell."
        )
    return picks, forms


def read_votes(trials: Trials) -> NDArray[np.int32] | None:
    """How many judgments each row stands for. Rows that stand for none are set aside."""
    if (column := trials.cells.get("votes")) is None:
        return None
    column = column.map(lambda text: text or "0")
    has_counts = np.array([bool(roles.counts) for roles in trials.layouts])[trials.layout]
    votes = np.where(has_counts, numbers(column, f"A count in {trials.source}"), 1)
    if (wrong := trials.kept & ~((votes >= 0) & (votes < 2**31) & (votes == votes.round()))).any():
        row = int(wrong.argmax())
        raise InputError(
            f"{trials.place(row)} has the count {column.text(row)!r}. Counts are whole numbers "
            "of judgments, not shares."
        )
    trials.remove("no votes", votes == 0)
    return np.where(trials.kept, votes, 0).astype(np.int32)


def count_codes(codes: NDArray[Any], rows: Mask, size: int) -> NDArray[np.int64]:
    """How often each code occurs in the marked rows, counted up to 2 or further."""
    counts = np.zeros(size, dtype=np.int64)
    for block in blocks(len(rows)):
        for column in codes[:, block] if rows[block].all() else codes[:, block][:, rows[block]]:
            counts += np.bincount(column, minlength=size)
        if (counts < 2).sum() <= _FEW_CODES and block.stop < len(rows):
            # The rest of the rows can only add to a few codes, which are quicker to look for.
            for code in np.flatnonzero(counts[1:] < 2) + 1:
                counts[code] = np.count_nonzero((codes == int(code)) & rows)
            break
    return counts


def _apply_filters(trials: Trials, options: Options) -> None:
    filters = [("--keep", *one) for one in options.keep] + [
        ("--drop", *one) for one in options.drop
    ]
    roles = [f"filter {number}" for number in range(len(filters))] + ["mirrored"]
    filters += [("--mirrored", *one) for one in options.mirrored]
    for role, (flag, name, values) in zip(roles, filters, strict=False):
        column = trials.cells[role]
        cells = Column(column.codes, [whole_number(text).casefold() for text in column.texts])
        wanted = {whole_number(value).casefold(): value for value in values}
        if absent := [value for key, value in wanted.items() if not cells.where(key.__eq__).any()]:
            message = (
                f"{flag} names {quoted(absent)}, which {name} never is in {trials.source}. It "
                f"holds {quoted(column.take(trials.counted).commonest(), 10)}."
            )
            if flag != "--drop" and len(absent) == len(wanted):
                raise InputError(message)
            trials.warnings.append(message)
        matches = cells.where(wanted.__contains__)
        if role == "mirrored":
            trials.cells[role] = Column(matches.astype(np.int8), ["", "mirrored"])
        else:
            trials.remove(f"filtered by {name}", ~matches if flag == "--keep" else matches)


def _label_cells(trials: Trials, options: Options, known: Sequence[str]) -> Mask:
    """Turn the texts into labels, and return the rows that have a stray cell."""
    shown = trials.shown
    # The instructions on other screens say nothing about how items are written.
    counts = count_codes(shown, trials.kept & (shown[:3] != 0).all(axis=0), len(trials.labels))
    labels, is_stray = find_labels(trials.labels, counts, known, options.missing)
    has_stray = is_stray[shown].any(axis=0) if is_stray.any() else np.zeros_like(trials.kept)
    listed = set(known)
    for code in np.flatnonzero(counts == 1).tolist():
        if "\n" in labels[code] and labels[code] not in listed:
            place = trials.place(int((shown == code).any(axis=0).argmax()))
            raise InputError(f"{place} has a stray quote or a line break in an item. Remove it.")
    # One NA among names may be an item. Several in a row, or one past the third place, are how
    # R writes empty cells.
    for code, label in enumerate(labels):
        if label and looks_missing(label) and label not in listed:
            is_mark = shown == code
            is_padding = is_mark[3:].any() and not is_mark[:3, (is_mark.sum(axis=0) < 2)].any()
            shown = np.where(is_mark & (is_padding | (is_mark.sum(axis=0) > 1)), 0, shown)
    if len(set(labels)) < len(labels):
        codes, labels = stack([Column(shown.ravel(), labels)], small=True)
        shown = codes.reshape(shown.shape)
    trials.shown, trials.labels = shown, labels
    return has_stray


def _is_whole(trials: Trials, roles: Roles, n_shown: NDArray[np.int8], is_ordered: bool) -> Mask:
    sizes = TASKS[roles.task].sizes
    if is_ordered:
        return np.asarray(n_shown == roles.size)
    needed = sizes[0] if len(sizes) == 1 else int(roles.task == "rank")
    return (n_shown >= sizes[0]) & (n_shown <= sizes[-1]) & (trials.shown[:needed] != 0).all(axis=0)


def _are_valid(picks: Picks) -> Mask:
    """No pick is wrong, follows a gap, or repeats another."""
    valid = (picks != WRONG).all(axis=0)
    for turn in range(1, len(picks)):
        is_new = (picks[:turn] != picks[turn]).all(axis=0)
        valid &= (picks[turn] == NONE) | (is_new & (picks[turn - 1] != NONE))
    return np.asarray(valid)


def _mirror(trials: Trials, roles: Roles, rows: Mask, n_shown: NDArray[np.int8]) -> None:
    """Put the options of mirrored rows as they were on the screen."""
    if "mirrored" not in trials.cells:
        return
    rows = rows & trials.cells["mirrored"].where(bool)
    places = option_places(roles.task, roles.size)
    if roles.size > 3 and (smaller := rows & (n_shown < roles.size)).any():
        place = trials.place(int(smaller.argmax()))
        raise InputError(f"{place} is mirrored but lacks an item. Put its items in screen order.")
    trials.shown = trials.shown.copy()
    trials.shown[np.ix_(places.ravel(), rows)] = trials.shown[np.ix_(places[::-1].ravel(), rows)]


def _refuse_spread_trials(trials: Trials, roles: Roles, rows: Mask) -> None:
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
    trials: Trials, unreadable: Mask, picks: Picks, shown: NDArray[Any], texts: list[str]
) -> None:
    unreadable = unreadable & trials.kept
    if not unreadable.any():
        return
    number, total = (np.count_nonzero(rows & trials.counted) for rows in (unreadable, trials.kept))
    row = int(unreadable.argmax())
    roles = trials.layouts[trials.layout[row]]
    problem = f"it has the items {quoted((texts[code] for code in shown[: roles.size, row]), 9)}"
    fix = "If a value stands for a tie or for no answer, name it with --missing."
    if trials.broken[row]:
        problem = (
            "its lists differ in length" if roles.packed else "a list or the task in it is broken"
        )
        fix = ""
    elif roles.choice:
        given = [column.text(row) for column in trials.answers()]
        problem += f" and the choice {quoted(filter(None, given), 9)}"
        if WRONG in picks[:, row]:
            wrong = given[picks[:, row].tolist().index(WRONG)]
            problem += f", but {wrong!r} is none of the options"
            if wrong and wrong == texts[shown[0, row]] and kind_of(roles.task) == "anchor":
                fix = "That is the anchor. If the task was odd-one-out, add --task odd-one-out."
        elif len(set(chosen := picks[picks[:, row] >= 0, row])) < len(chosen):
            problem, fix = f"{problem}, which ranks an item twice", ""
        elif len(chosen) > 1 and kind_of(roles.task) != "anchor":
            fix = "Only an anchor's options can be ranked, with --task rank."
    message = f"{number:,} of {total:,} trials cannot be read. The first is {trials.place(row)}: "
    if number > max(1, MAX_UNREADABLE_SHARE * total):
        raise InputError(
            f"{message}{problem}. {f'{fix} Otherwise mend' if fix else 'Mend'} the rows, or "
            "filter them out with --drop."
        )
    trials.warnings.append(f"{message}{problem}.")
    trials.remove("unreadable", unreadable)
