"""Sort rows into whole, answered trials and the rest, which are counted by reason."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pyro_vice.data.tasks import TASKS
from pyro_vice.errors import InputError
from pyro_vice.io.cells import Mask, mapped, numbers
from pyro_vice.io.options import Options, kind_of
from pyro_vice.io.roles.known import Roles
from pyro_vice.io.sources.dialect import RECIPES
from pyro_vice.io.trials.answers import NONE, WRONG, Picks, option_places, read_answers
from pyro_vice.io.trials.checking import check_task
from pyro_vice.io.trials.labelling import Shown, apply_filters, label_items
from pyro_vice.io.trials.table import TrialTable
from pyro_vice.phrases import quoted

MAX_UNREADABLE_SHARE = 0.02
_UNANSWERED, _INCOMPLETE = "unanswered", "incomplete or unanswered"


def sift(
    trials: TrialTable, options: Options, known: Sequence[str], needs_choice: bool
) -> tuple[Shown, Picks]:
    """Return the items as they were on the screen, and which of them were picked."""
    if not trials.kept.any():
        raise InputError(f"{trials.source} has a header but no rows below it.")
    mirrored = apply_filters(trials, options)
    shown, unreadable = label_items(trials, options, known)
    unreadable |= trials.broken
    n_shown = (shown.codes != 0).sum(axis=0, dtype=np.int8)
    picks = np.full((len(trials.group("choice")), len(n_shown)), NONE, dtype=np.int8)
    n_declared = 0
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
        is_whole = _is_whole(shown, roles, n_shown, needs_choice and not has_answer)
        if not has_answer:
            trials.remove(_INCOMPLETE, rows & ~is_whole)
            continue
        _refuse_spread_trials(trials, shown, roles, rows & trials.kept)
        if (flipped := rows & trials.kept & mirrored).any():
            shown = _mirror(trials, shown, roles, flipped)
        usable = rows & trials.kept & ~unreadable
        answers = read_answers(trials, shown, roles, usable, mirrored, options)
        n_declared += int(np.count_nonzero(rows & trials.kept & answers.declared))
        trials.remove(_UNANSWERED, rows & answers.unanswered)
        trials.remove("tie", rows & answers.ties)
        unreadable |= rows & ~(is_whole & _are_valid(answers.picks))
        usable, roles.form = rows & trials.kept & ~unreadable, answers.form
        check_task(trials, shown, roles, answers.picks, usable, options)
        np.copyto(picks, answers.picks, where=rows)
        if roles.task == "odd-one-out" and (picks[1:2, usable] >= 0).any():
            # The answer names the items that belong together, so the odd one is the one left.
            is_left = [(x != 0) & (picks != at).all(axis=0) for at, x in enumerate(shown.codes)]
            unreadable |= rows & (np.sum(is_left, axis=0) != 1)
            usable = rows & ~unreadable
            picks[0, usable], picks[1:, usable] = np.argmax(is_left, axis=0)[usable], NONE
            trials.remarks.append("the answer names the items that were kept together")
    _remove_unreadable(trials, unreadable & trials.kept, picks)
    lacking = trials.set_aside.get(_UNANSWERED, 0) + trials.set_aside.get(_INCOMPLETE, 0)
    if lacking - n_declared > max(2, 0.2 * (total := lacking + np.count_nonzero(trials.kept))):
        trials.warnings.append(
            f"{lacking - n_declared:,} of {total:,} trials lack an answer or an item. Check that "
            "the export is complete, and that no answer is recorded as an empty cell."
        )
    return shown, picks


def read_votes(trials: TrialTable) -> NDArray[np.int32] | None:
    """Return how many judgments each row stands for. Rows that stand for none are set aside."""
    if "count 0" not in trials.cells:
        return None
    column = mapped(trials.cells["count 0"], lambda text: text or "0")
    has_counts = np.array([bool(roles.counts) for roles in trials.layouts])[trials.layout]
    votes = np.where(has_counts, numbers(column, f"A count in {trials.source}"), 1)
    if (wrong := trials.kept & ~((votes >= 0) & (votes < 2**31) & (votes == votes.round()))).any():
        raise InputError(
            f"{trials.place(wrong)} has the count {column[wrong.argmax()]!r}. Counts are whole "
            "numbers of judgments, not shares."
        )
    trials.remove("no votes", votes == 0)
    return np.where(trials.kept, votes, 0).astype(np.int32)


def _is_whole(shown: Shown, roles: Roles, n_shown: NDArray[np.int8], is_ordered: bool) -> Mask:
    sizes = range(roles.size, roles.size + 1) if is_ordered else TASKS[roles.task].sizes
    needed = sizes[0] if len(sizes) == 1 else int(roles.task == "rank")
    return (n_shown >= sizes[0]) & (n_shown <= sizes[-1]) & shown.codes[:needed].all(axis=0)


def _are_valid(picks: Picks) -> Mask:
    """No pick is wrong, follows a gap, or repeats another."""
    valid = (picks != WRONG).all(axis=0)
    for turn in range(1, len(picks)):
        is_new = (picks[:turn] != picks[turn]).all(axis=0)
        valid &= (picks[turn] == NONE) | (is_new & (picks[turn - 1] != NONE))
    return np.asarray(valid)


def _mirror(trials: TrialTable, shown: Shown, roles: Roles, rows: Mask) -> Shown:
    """Put the options of these rows as they were on the screen."""
    places, codes = option_places(roles), shown.codes.copy()
    if roles.size > 3 and (smaller := rows & ~codes[: roles.size].all(axis=0)).any():
        place = trials.place(smaller)
        raise InputError(f"{place} is mirrored but lacks an item. Put its items in screen order.")
    codes[np.ix_(places.ravel(), rows)] = codes[np.ix_(places[::-1].ravel(), rows)]
    return Shown(codes, shown.labels)


def _refuse_spread_trials(trials: TrialTable, shown: Shown, roles: Roles, rows: Mask) -> None:
    """The anchor's column has one text in every trial, and items in the rows between."""
    first = shown.codes[0]
    if kind_of(roles.task) != "anchor" or rows.sum() < 2 or np.ptp(first[rows]):
        return
    offered = np.setdiff1d(shown.codes[1:, rows], 0)
    if np.isin(first[trials.counted & ~trials.kept & (shown.codes[1] == 0)], offered).any():
        raise InputError(
            f"In {trials.source}, each trial seems to be spread over several rows: every row with "
            f"options has the anchor {shown.labels[first[rows][0]]!r}, and the items stand in "
            f"the rows between. {RECIPES}"
        )


def _remove_unreadable(trials: TrialTable, unreadable: Mask, picks: Picks) -> None:
    if not unreadable.any():
        return
    number, total = (np.count_nonzero(rows & trials.counted) for rows in (unreadable, trials.kept))
    problem, fix = _why_unreadable(trials, int(unreadable.argmax()), picks)
    message = f"{number:,} of {total:,} trials cannot be read. The first is "
    message += f"{trials.place(unreadable)}: {problem}."
    if number > max(1, MAX_UNREADABLE_SHARE * total):
        raise InputError(f"{message}{fix} Mend the rows, or filter them out with `drop`.")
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
    fix = " If a value stands for a tie or for no answer, name it with `missing`."
    chosen = [pick for pick in picked if pick >= 0]
    if WRONG in picked:
        problem += f", but {(wrong := given[picked.index(WRONG)])!r} is none of the options"
        if wrong and wrong == items[0] and kind == "anchor":
            fix = " That is the anchor. If the task was odd-one-out, add `task='odd-one-out'`."
    elif len(set(chosen)) < len(chosen):
        return f"{problem}, which ranks an item twice", ""
    elif len(chosen) > 1 and kind != "anchor":
        fix = " Only an anchor's options can be ranked, with `task='rank'`."
    return problem, fix
