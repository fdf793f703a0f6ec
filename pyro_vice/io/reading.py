"""Read triplet judgments from the files that labs have."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from pyro_vice.data.judgments import Judgments, Reading
from pyro_vice.errors import InputError
from pyro_vice.io.labels import (
    find_id_base,
    in_natural_order,
    is_integer,
    label_warnings,
    positions_in,
)
from pyro_vice.io.misreading import misreading_signs
from pyro_vice.io.options import Options
from pyro_vice.io.rows import Rows, authors_folder, load_rows
from pyro_vice.io.tables import read_items
from pyro_vice.io.trials import BLOCK_ROWS, Trials, count_codes, sift_rows
from pyro_vice.limits import MAX_ITEMS
from pyro_vice.phrases import by_reason, counted, quoted, suggestion

__all__ = ["authors_folder", "misreading_signs", "read_for", "read_questions", "read_triplets"]

Unknown = Literal["error", "skip"]

_UNKNOWN_ITEM = "item unknown to the model"


def read_triplets(
    source: Any,
    *,
    task: str | None = None,
    items: Any = None,
    columns: str | Sequence[str | int] | None = None,
    choice: str | int | None = None,
    **options: Any,
) -> Judgments:
    """Read judgments from a file, several files, a folder, a DataFrame or an array.

    The result's `reading` says how the source was read and which rows were set aside. Anything
    that could be read in two ways raises an `InputError` that names the option to give.
    A column is given by its name or by its number from 1.

    Args:
        task: "odd-one-out" or "anchor". By default the header decides, or else odd-one-out.
        items: All item names in order, as a list or a file. Integer ids are positions in it.
        columns: The items' columns. Without `choice`: pair, pair, odd or anchor, chosen, other.
            With fewer than three, the last holds a JSON list of the options.
        choice: The column with the odd item, or with the option chosen for the anchor.
        choice_as: Whether that is the "item", or its position "from-0" or "from-1".
        keys: The key for each option, in order or as a mapping to positions from 1.
        odd_first: The odd item is in the first column, not the last.
        id_base: Whether ids count `items` from 0 or from 1.
        participant: The column that names participants.
        keep, drop: Row filters, as {column: values}.
        min_catch_accuracy: Exclude participants who pass a smaller share of catch trials.
        min_rt, max_rt, rt: Exclude participants by their median in the column `rt`.
        missing: Values that stand for no item or no answer.
        header: Whether the first row of a file is a header.
        sheet, encoding: The sheet of a workbook; the encoding of a text file.

    Example:
        >>> read_triplets([("cat", "dog", "car"), ("car", "bus", "dog")]).items
        ('bus', 'car', 'cat', 'dog')
    """
    settings = Options.from_keywords(task=task, columns=columns, choice=choice, **options)
    names = () if items is None else read_items(items)
    if settings.id_base is not None and not names:
        raise InputError("--id-base says how ids count the list in --items. Give that list too.")
    if isinstance(source, Judgments):
        return _relabel(source, names, settings, None)
    rows = load_rows(source, settings, names, needs_choice=True, items_file=items)
    return _place(rows, sift_rows(rows, settings, names, True), names, settings.id_base, None)


def read_for(
    items: Sequence[str],
    task: str,
    source: Any,
    *,
    unknown: Unknown = "error",
    id_base: int | None = None,
    **options: Any,
) -> Judgments:
    """Read judgments onto a model's items, with the options of `read_triplets`.

    Integer ids are positions in `items` if `id_base` is 0 or 1, and labels otherwise. With
    `unknown="skip"`, rows that show another item are set aside and counted.
    """
    settings = Options.from_keywords(task=task, id_base=id_base, **options)
    return _read_onto(tuple(items), source, settings, unknown, needs_choice=True)


def read_questions(
    items: Sequence[str],
    task: str,
    source: Any,
    *,
    unknown: Unknown = "error",
    id_base: int | None = None,
    **options: Any,
) -> Judgments:
    """As `read_for`, but rows need no choice, and their items stay in the order shown."""
    settings = Options.from_keywords(task=task, id_base=id_base, **options)
    settings = replace(settings, min_catch_accuracy=None, min_rt=None, max_rt=None)
    return _read_onto(tuple(items), source, settings, unknown, needs_choice=False)


def _read_onto(
    items: tuple[str, ...], source: Any, options: Options, unknown: Unknown, needs_choice: bool
) -> Judgments:
    if unknown not in ("error", "skip"):
        raise InputError(f"--unknown must be 'error' or 'skip', not {unknown!r}.")
    if isinstance(source, Judgments):
        return _relabel(source, items, options, unknown)
    rows = load_rows(source, options, items, needs_choice)
    trials = sift_rows(rows, options, items, needs_choice)
    return _place(rows, trials, items, options.id_base, unknown)


def _place(
    rows: Rows, trials: Trials, items: tuple[str, ...], id_base: int | None, unknown: Unknown | None
) -> Judgments:
    """Put the trials on `items`: a model's if `unknown` is given, else the user's, if any."""
    tally = trials.tally
    counts = count_codes(trials.codes, tally.kept, len(trials.labels))
    used = [trials.labels[code] for code in np.flatnonzero(counts)]
    if len(used) > MAX_ITEMS:
        raise InputError(
            f"{rows.source} has {len(used):,} different items; the limit is {MAX_ITEMS:,}. If a "
            "column holds trial numbers or times, name the columns of items with --columns."
        )
    warnings = [*rows.warnings, *tally.warnings]
    if unknown is None:
        warnings += label_warnings(used, items)
    if not items:
        items = in_natural_order(used)
    elif id_base is None and unknown is None:
        id_base = find_id_base(rows.source, used, items)
    elif 2 * sum(map(is_integer, used)) < len(used):
        id_base = None  # names match by label

    positions = np.array(positions_in(items, trials.labels, id_base), dtype=np.int32)
    if absent := [trials.labels[code] for code in np.flatnonzero((positions < 0) & (counts > 0))]:
        has_absent = tally.kept & (positions < 0)[trials.codes].any(axis=0)
        if unknown != "skip" or len(absent) == len(used):
            row = int(has_absent.argmax())
            first = next(trials.labels[one] for one in trials.codes[:, row] if positions[one] < 0)
            absent.sort(key=first.__ne__)
            raise _unknown_items(rows.place(row), absent, items, id_base, unknown)
        tally.remove(_UNKNOWN_ITEM, has_absent)
    if not tally.kept.any():
        reasons = by_reason(tally.set_aside)
        raise InputError(
            f"No trial is left of {counted(tally.rows_read, 'row')} in {rows.source}: {reasons}. "
            f"Check the file and the flags. It was read as: {trials.layout}."
        )

    kept = slice(None) if tally.kept.all() else tally.kept
    indices = np.empty((np.count_nonzero(tally.kept), 3), dtype=np.int32)
    codes = trials.codes[:, kept]
    for start in range(0, len(indices), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        for column in range(3):
            indices[block, column] = positions.take(codes[column, block])
    reading = Reading(
        source=rows.source,
        layout=trials.layout,
        rows_read=tally.rows_read,
        set_aside=tally.set_aside,
        excluded_participants=trials.excluded,
        warnings=tuple(warnings),
        id_base=id_base,
    )
    participants = None if trials.people is None else trials.people.cells()[kept]
    return Judgments(indices, items, rows.layout.task, participants, reading)


def _unknown_items(
    place: str,
    absent: list[str],
    items: tuple[str, ...],
    id_base: int | None,
    unknown: Unknown | None,
) -> InputError:
    owner = "--items does not list" if unknown is None else "the model does not know"
    message = f"{place} shows an item that {owner}. Unknown in all: {quoted(absent)}."
    if id_base is not None:
        message += f" Ids are read as positions from {id_base} to {len(items) - 1 + id_base}."
    elif all(map(is_integer, absent)) and not any(map(is_integer, items)):
        return InputError(
            f"{message} The items have names, such as {items[0]!r}. Use those, or add --id-base 0 "
            "or --id-base 1 if the ids are positions in the list of items."
        )
    elif absent == [str(len(items))] and items == tuple(map(str, range(len(items)))):
        message += " The model's ids count from 0; if the file's count from 1, add --id-base 1."
    else:
        message += suggestion(absent[0], items) or f" Its items are {quoted(items, 3)}."
    fix = {
        None: "Mend the file or the list.",
        "error": "To set such rows aside, add --unknown skip.",
    }
    return InputError(f"{message} {fix.get(unknown, 'No row is left to use.')}")


def _relabel(
    triplets: Judgments, items: tuple[str, ...], options: Options, unknown: Unknown | None
) -> Judgments:
    """Judgments that were read before, on other items if those are given."""
    if options.task not in (None, triplets.task):
        raise InputError(f"These are {triplets.task} judgments, but the task is {options.task}.")
    if replace(options, task=None, id_base=None) != Options():
        raise InputError("Reading options apply to files and tables, not to Judgments.")
    if not items or items == triplets.items:
        return triplets
    labels, id_base = triplets.items, options.id_base
    if not all(map(is_integer, labels)):
        id_base = None
    elif id_base is None and unknown is None:
        id_base = find_id_base("the triplets", labels, items)
    positions = np.array(positions_in(items, labels, id_base), dtype=np.int32)
    indices = positions[triplets.indices]
    known = np.asarray((indices >= 0).all(axis=1))
    set_aside = dict(triplets.reading.set_aside)
    if not known.all():
        if unknown != "skip" or not known.any():
            absent = dict.fromkeys(labels[one] for one in triplets.indices[indices < 0])
            place = f"Triplet {known.argmin() + 1}"
            raise _unknown_items(place, list(absent), items, id_base, unknown)
        set_aside[_UNKNOWN_ITEM] = set_aside.get(_UNKNOWN_ITEM, 0) + int((~known).sum())
    reading = replace(triplets.reading, set_aside=set_aside, id_base=id_base)
    return replace(triplets[known], indices=indices[known], items=items, reading=reading)
