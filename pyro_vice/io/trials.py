"""Sort rows into usable trials and the rest, which are counted by reason."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pyro_vice.errors import InputError
from pyro_vice.io.choices import find_choices, put_in_order
from pyro_vice.io.labels import find_labels, looks_missing, whole_number
from pyro_vice.io.options import Options
from pyro_vice.io.rows import Rows
from pyro_vice.io.screening import screen_participants
from pyro_vice.io.sheets import Column, join_columns
from pyro_vice.phrases import counted, quoted

MAX_UNREADABLE_SHARE = 0.02
BLOCK_ROWS = 2**16  # NumPy widens 32-bit indices first, which is quick while they fit the cache
_UNANSWERED = "unanswered"
_INCOMPLETE = "incomplete or unanswered"


class Tally:
    """Which rows are still in, and how many left for each reason. A row's first reason counts."""

    def __init__(self, kept: NDArray[np.bool_]) -> None:
        self.kept = kept
        self.rows_read = int(np.count_nonzero(kept))
        self.set_aside: dict[str, int] = {}
        self.warnings: list[str] = []

    def remove(self, reason: str, rows: NDArray[np.bool_]) -> None:
        if number := int(np.count_nonzero(rows & self.kept)):
            self.set_aside[reason] = self.set_aside.get(reason, 0) + number
            self.kept = self.kept & ~rows


@dataclass(frozen=True)
class Trials:
    """All rows, of which `tally.kept` marks the usable ones."""

    codes: NDArray[np.int32]  # 3 x rows, positions in `labels`
    labels: list[str]
    people: Column | None
    tally: Tally
    layout: str
    excluded: dict[str, str]


def sift_rows(rows: Rows, options: Options, known: Sequence[str], needs_choice: bool) -> Trials:
    tally = Tally(~(rows.marks["blank"] | rows.marks["header"]))
    if not tally.rows_read:
        raise InputError(f"{rows.source} has a header but no rows below it.")
    _apply_filters(rows, options, tally)
    shown, labels, n_absent, has_stray = _label_cells(rows, options, known, tally)
    has_choice = "choice" in rows.roles

    # Where the order holds the answer, a trial without one lacks some of its items.
    is_screen = n_absent > (2 if needs_choice and not has_choice else 1)
    tally.remove("not a trial", is_screen & ~rows.marks["bad list"])
    unreadable = rows.marks["bad list"] | has_stray
    ordered, form = shown, ""
    if has_choice:
        choices = find_choices(rows, shown, labels, tally.kept & ~unreadable, options)
        tally.remove(_UNANSWERED, choices.unanswered & ~rows.marks["bad list"])
        unreadable |= (choices.picked < 0) | (n_absent > 0)
        ordered, form = put_in_order(shown, choices.picked, rows.layout.task), choices.form
    else:
        tally.remove(_INCOMPLETE, (n_absent > 0) & ~rows.marks["bad list"])
    _remove_unreadable(rows, unreadable, tally)
    _warn_of_few_answers(tally)
    _check_second_record(rows, ordered, tally.kept)

    people = rows.roles.get("participant")
    if people is not None:
        people = join_columns([Column(people.codes, [_person(text) for text in people.texts])])
    excluded = screen_participants(rows, people, ordered, tally.kept, options)
    if people is not None:
        tally.remove("excluded participant", people.where(excluded.__contains__))
    _remove_catch_trials(rows, ordered, tally)
    return Trials(ordered, labels, people, tally, _describe(rows, form, needs_choice), excluded)


def _person(text: str) -> str:
    """`3.0` is participant 3, but 3.1 and 3.10 stay apart."""
    return whole_number(text) if text else "(no name)"


def _apply_filters(rows: Rows, options: Options, tally: Tally) -> None:
    filters = [("--keep", *one) for one in options.keep] + [
        ("--drop", *one) for one in options.drop
    ]
    for number, (flag, name, values) in enumerate(filters):
        column = rows.roles[f"filter {number}"]
        cells = Column(column.codes, [whole_number(text).casefold() for text in column.texts])
        wanted = {whole_number(value).casefold(): value for value in values}
        if absent := [value for key, value in wanted.items() if key not in cells.texts]:
            present = np.unique(column.codes[~rows.marks["header"]])
            message = (
                f"{flag} names {quoted(absent)}, which {name} never is in {rows.source}. It holds "
                f"{quoted((column.texts[code] for code in present), 10)}."
            )
            if flag == "--keep" and len(absent) == len(wanted):
                raise InputError(message)
            tally.warnings.append(message)
        matches = cells.where(wanted.__contains__)
        tally.remove(f"filtered by {name}", ~matches if flag == "--keep" else matches)


def _label_cells(
    rows: Rows, options: Options, known: Sequence[str], tally: Tally
) -> tuple[NDArray[np.int32], list[str], NDArray[np.int8], NDArray[np.bool_]]:
    """Codes and their labels; for each row, how many items it lacks and if it has a stray cell."""
    shown = rows.shown
    # The instructions on other screens say nothing about how items are written.
    candidates = tally.kept
    if "" in rows.texts:
        candidates = candidates & (shown != rows.texts.index("")).all(axis=0)
    counts = count_codes(shown, candidates, len(rows.texts))
    vocabulary = find_labels(rows.texts, counts, known, options.missing)
    labels = vocabulary.labels

    def per_row(flags: Sequence[bool] | NDArray[np.bool_]) -> NDArray[np.int8]:
        if not any(flags):
            return np.zeros(shown.shape[1], dtype=np.int8)
        return np.array(flags, dtype=np.int8)[shown].sum(axis=0, dtype=np.int8)

    n_absent = per_row([not label for label in labels])
    # One NA among names may be an item. Several in a row are how R writes empty cells.
    listed = set(known)
    for code, label in enumerate(labels):
        if label and looks_missing(label) and label not in listed:
            times = (shown == code).sum(axis=0, dtype=np.int8)
            n_absent += times * (times > 1)
    has_stray = per_row(vocabulary.is_stray) > 0
    for code in np.flatnonzero(counts == 1).tolist():
        if "\n" in labels[code] and labels[code] not in listed:
            place = rows.place(int((shown == code).any(axis=0).argmax()))
            raise InputError(f"{place} has a stray quote or a line break in an item. Remove it.")
    if len(set(labels)) < len(labels):
        merged = join_columns([Column(shown.ravel(), labels)])
        shown, labels = merged.codes.reshape(3, -1), merged.texts
    return shown, labels, n_absent, has_stray


def count_codes(codes: NDArray[np.int32], rows: NDArray[np.bool_], size: int) -> NDArray[np.int64]:
    """How often each code occurs in the marked rows."""
    counts = np.zeros(size, dtype=np.int64)
    for start in range(0, len(rows), BLOCK_ROWS):
        block, marked = codes[:, start : start + BLOCK_ROWS], rows[start : start + BLOCK_ROWS]
        for column in block if marked.all() else block[:, marked]:
            counts += np.bincount(column, minlength=size)
    return counts


def _remove_unreadable(rows: Rows, unreadable: NDArray[np.bool_], tally: Tally) -> None:
    unreadable = unreadable & tally.kept
    number, total = np.count_nonzero(unreadable), np.count_nonzero(tally.kept)
    if not number:
        return
    row = int(unreadable.argmax())
    if rows.marks["bad list"][row]:
        problem, fix = "its list of options is broken", "Mend the rows"
    else:
        problem = f"it has the items {quoted(rows.texts[code] for code in rows.shown[:, row])}"
        fix = "If a value stands for no answer, name it with --missing. Otherwise mend the rows"
        if choice := rows.roles.get("choice"):
            problem += f" and the choice {choice.texts[choice.codes[row]]!r}"
            fix += ", check --choice-as"
    message = f"{number:,} of {total:,} trials cannot be read. The first is {rows.place(row)}: "
    if number > max(1, MAX_UNREADABLE_SHARE * total):
        raise InputError(f"{message}{problem}. {fix}, or filter them out with --drop.")
    tally.warnings.append(f"{message}{problem}.")
    tally.remove("unreadable", unreadable)


def _warn_of_few_answers(tally: Tally) -> None:
    number = tally.set_aside.get(_UNANSWERED, 0) + tally.set_aside.get(_INCOMPLETE, 0)
    total = number + np.count_nonzero(tally.kept)
    if number > max(2, 0.2 * total):
        tally.warnings.append(
            f"{number:,} of {total:,} trials lack an answer or an item. Check that the export is "
            "complete, and that no answer is recorded as an empty cell."
        )


def _check_second_record(rows: Rows, ordered: NDArray[np.int32], kept: NDArray[np.bool_]) -> None:
    if not rows.layout.same_trials:
        return
    records = [rows.roles[f"same {i}"] for i in range(3)]
    second = join_columns(
        [Column(one.codes[kept], [whole_number(text) for text in one.texts]) for one in records]
    )
    first = ordered[:, kept].ravel()
    conflicts = _has_unusual_partner(first, second.codes) | _has_unusual_partner(
        second.codes, first
    )
    differs = conflicts.reshape(3, -1).any(axis=0)
    if differs.any():
        names = rows.layout.names
        one, other = (
            ",".join(names[position] for position in positions)
            for positions in (rows.layout.shown, rows.layout.same_trials)
        )
        raise InputError(
            f"{rows.place(int(np.flatnonzero(kept)[differs.argmax()]))} is recorded one way in "
            f"{one} and another in {other}. Say which to trust: --columns {one} or "
            f"--columns {other}."
        )


def _has_unusual_partner(
    codes: NDArray[np.int32], partners: NDArray[np.int32]
) -> NDArray[np.bool_]:
    """Where a code is not paired with its most frequent partner."""
    size = int(partners.max(initial=0)) + 1
    pairs, counts = np.unique(codes.astype(np.int64) * size + partners, return_counts=True)
    usual = np.zeros(codes.max(initial=0) + 1, dtype=np.int32)
    for pair in pairs[np.argsort(counts, kind="stable")]:
        usual[pair // size] = pair % size
    return usual[codes] != partners


def _remove_catch_trials(rows: Rows, ordered: NDArray[np.int32], tally: Tally) -> None:
    first, second, third = ordered
    twice = tally.kept & ((first == second) | (first == third) | (second == third))
    number, total = np.count_nonzero(twice), int(np.count_nonzero(tally.kept))
    if number > 1 and number > 0.75 * total:
        raise InputError(
            f"{number:,} of {counted(total, 'trial')} show one item twice, as in "
            f"{rows.place(int(twice.argmax()))}. That is too many for catch trials: one of the "
            "columns may hold the answer. Name the items with --columns and the answer with "
            "--choice."
        )
    tally.remove("catch trial (one item twice)", twice)


def _describe(rows: Rows, choice_form: str, needs_choice: bool) -> str:
    layout = rows.layout
    names = ", ".join(layout.names[position] for position in layout.shown)
    is_anchor = layout.task == "anchor"
    if layout.choice is not None:
        answer = "chosen option" if is_anchor else "odd item"
        roles = "anchor and options" if is_anchor else "items"
        parts = [
            f"{roles} in {names}",
            f"{answer} in {layout.names[layout.choice]}, as {choice_form}",
        ]
    elif needs_choice:
        parts = [f"{'anchor, chosen, other' if is_anchor else 'pair, pair, odd'} in {names}"]
    else:
        parts = [f"items in {names}"]
    if layout.participant is not None:
        parts.append(f"participant in {layout.names[layout.participant]}")
    elif "participant" in rows.roles:
        parts.append("one participant a file")
    return (f"{layout.title}: " if layout.title else "") + "; ".join([*parts, *rows.remarks])
