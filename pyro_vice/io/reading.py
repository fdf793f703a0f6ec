"""Read judgments from the files that labs have."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from pyro_vice.data.judgments import Judgments, Reading, join
from pyro_vice.errors import InputError
from pyro_vice.io.files import is_path
from pyro_vice.io.folders import authors_folder, file_people, find_files
from pyro_vice.io.items import ItemList, read_item_list, unknown_items
from pyro_vice.io.labels import in_natural_order
from pyro_vice.io.misreading import misreading_signs
from pyro_vice.io.options import Options
from pyro_vice.io.participants import with_groups
from pyro_vice.io.roles.columns import kind_of
from pyro_vice.io.roles.finding import Roles, find_roles
from pyro_vice.io.sources.table import Table, open_table
from pyro_vice.io.trials.assembly import UNKNOWN_ITEM, Wanted, assemble
from pyro_vice.io.trials.gathering import Trials, gather, pool

__all__ = ["authors_folder", "misreading_signs", "read_for", "read_questions", "read_triplets"]

Unknown = Literal["error", "skip"]


def read_triplets(
    source: Any,
    *,
    task: str | None = None,
    items: Any = None,
    columns: str | Sequence[str | int] | None = None,
    choice: str | int | Sequence[str | int] | None = None,
    group_table: Any = None,
    **options: Any,
) -> Judgments:
    """Read judgments from a file, several files, a folder, a DataFrame or an array.

    The result's `reading` says how the source was read and which rows were set aside. Anything
    that could be read in two ways raises an `InputError` that names the option to give.
    A list of `Judgments`, each read with its own options, is pooled by the items' names.
    A column is given by its name or by its number from 1.

    Args:
        task: "odd-one-out", "anchor", "rank" or "pairs". By default the header and the answers
            decide, or else it is odd-one-out.
        items: All item names in order, as a list or a file, or a table of ids and names.
        columns: The items' columns, an anchor first. Without `choice`, their order is the answer:
            pair, pair, odd; anchor, chosen, other; or the closer pair, then the other.
            With fewer than three, the last holds a list.
        choice: The column with the odd item or the chosen option. For a ranking, one for each
            choice in turn, or one with a list.
        choice_as: Whether that is the "item", its position "from-0" or "from-1", the name of its
            "column", or whether the columns hold each option's "ranks".
        counts: A column of votes for each option, or one that says how often the row occurred.
        keys: The key for each option, in order or as a mapping to positions from 1.
        odd_first: The odd item is in the first column, not the last.
        side_by_side: The trial's columns recur to the right, with a trial each time.
        mirrored: {column: values} for the rows whose options were shown in reverse order.
        id_base: Whether ids count `items` from 0 or from 1.
        participant: The column that names participants.
        carry: Further columns to keep as text in the result's `columns`, such as a group.
        group_table: A table with a row for each participant, from which to take those columns.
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
    listed = ItemList() if items is None else read_item_list(items)
    if settings.id_base is not None and not listed.names:
        raise InputError("--id-base says how ids count the list in --items. Give that list too.")
    beside = list(filter(is_path, (items, group_table)))
    if group_table is None:
        return _read(source, settings, Wanted(listed), beside)
    judgments = _read(source, replace(settings, carry=()), Wanted(listed), beside)
    return with_groups(judgments, group_table, settings)


def read_for(
    items: Sequence[str],
    task: str,
    source: Any,
    *,
    unknown: Unknown = "error",
    id_base: int | None = None,
    ids: Sequence[str] = (),
    **options: Any,
) -> Judgments:
    """Read judgments onto a model's items, with the options of `read_triplets`.

    The source may hold any of the tasks in `task`, such as "anchor+rank". Integer ids are
    positions in `items` if `id_base` is 0 or 1, and labels otherwise; `ids` gives each item a
    second label. With `unknown="skip"`, rows that show another item are set aside and counted.
    """
    settings = Options.from_keywords(task=task, id_base=id_base, **options)
    return _read(source, settings, _model(items, ids, unknown, needs_choice=True))


def read_questions(
    items: Sequence[str],
    task: str,
    source: Any,
    *,
    unknown: Unknown = "error",
    id_base: int | None = None,
    ids: Sequence[str] = (),
    **options: Any,
) -> Judgments:
    """As `read_for`, but rows need no choice, and their items stay in the order shown."""
    settings = Options.from_keywords(task=task, id_base=id_base, **options)
    settings = replace(settings, min_catch_accuracy=None, min_rt=None, max_rt=None)
    return _read(source, settings, _model(items, ids, unknown, needs_choice=False))


def _model(items: Sequence[str], ids: Sequence[str], unknown: str, needs_choice: bool) -> Wanted:
    if unknown not in ("error", "skip"):
        raise InputError(f"--unknown must be 'error' or 'skip', not {unknown!r}.")
    return Wanted(ItemList(tuple(items), (tuple(ids),) if ids else ()), unknown, needs_choice)


def _read(source: Any, options: Options, wanted: Wanted, beside: Sequence[Any] = ()) -> Judgments:
    given = source if isinstance(source, list | tuple) and source else [source]
    if all(isinstance(one, Judgments) for one in given):
        return _pool_judgments(given, options, wanted)
    if not all(map(is_path, given)):
        table = open_table(source)
        roles = find_roles(table, options, wanted.known, wanted.needs_choice)
        trials = gather(table, roles, options, None)
    else:
        trials = _read_files(given, options, wanted, beside)
    trials.files += map(os.path.abspath, beside)
    return assemble(trials, options, wanted)


def _read_files(
    given: Sequence[Any], options: Options, wanted: Wanted, beside: Sequence[Any]
) -> Trials:
    paths, warnings = find_files(given, beside)
    is_by_person = len(paths) > 1 and not authors_folder(given[0])
    parts: list[Trials] = []
    first: tuple[str, list[str], Roles] | None = None
    for path, person in zip(paths, file_people(paths), strict=True):
        table = open_table(path, options.sheet, options.encoding)
        roles = first and _matched_by_name(table, *first[1:])
        roles = roles or find_roles(table, options, wanted.known, wanted.needs_choice)
        first = first or (table.name, table.top[0], roles)
        _refuse_other_order(table, roles, first[0], first[2], options)
        parts.append(gather(table, roles, options, person if is_by_person else None))
    name = str(given[0]) if len(given) == 1 else f"{paths[0]} and others"
    trials = parts[0] if len(parts) == 1 else pool(f"{name} ({len(paths)} files)", parts)
    trials.warnings += warnings
    trials.files += dict.fromkeys(map(os.path.abspath, (*given, *paths)))
    return trials


def _matched_by_name(table: Table, header: list[str], roles: Roles) -> Roles | None:
    """The first file's roles, if this one has the same header in any order."""
    own = table.top[0]
    is_same = sorted(own) == sorted(header) and len(set(own)) == len(own)
    if not (is_same and roles.header_rows == 1 and len(roles.offsets) == 1) or roles.keys:
        return None
    return roles.for_columns([own.index(name) for name in header])


def _refuse_other_order(
    table: Table, roles: Roles, name: str, first: Roles, options: Options
) -> None:
    """Columns that are taken by position must not have changed places."""
    own, wanted = ([one.names[at] for at in (*one.shown, *one.choice)] for one in (roles, first))
    are_named = roles.header_rows and first.header_rows and not roles.title
    if (
        are_named
        and own != wanted
        and (set(own) == set(wanted) or (options.columns and set(wanted) <= set(roles.names)))
    ):
        raise InputError(
            f"{name} would be read from {', '.join(wanted)}, but {table.name} from "
            f"{', '.join(own)}. Give the columns by their names, not their numbers or their order, "
            f"as in --columns {first.named(first.shown, ',')}."
        )


def _pool_judgments(parts: Sequence[Judgments], options: Options, wanted: Wanted) -> Judgments:
    """Judgments that were read before, on other items if those are given."""
    for task in (task.name for part in parts for task, _, _ in part.parts()):
        if options.task and kind_of(task) not in map(kind_of, options.task):
            raise InputError(
                f"These are {task} judgments, but the task is {'+'.join(options.task)}."
            )
    if replace(options, task=(), id_base=None, carry=()) != Options():
        raise InputError("Reading options apply to files and tables, not to Judgments.")
    if absent := [name for name in options.carry for part in parts if name not in part.columns]:
        raise InputError(
            f"The judgments have no column {absent[0]!r}. Read them with carry={absent[:1]}."
        )
    if len(parts) == 1:
        return _relabel(parts[0], options, wanted)
    if not wanted.items.names:
        names = parts[0].items
        if any(part.items != names for part in parts):
            names = in_natural_order(list({item for part in parts for item in part.items}))
        wanted = wanted._replace(items=ItemList(names))
    parts = [_relabel(part, options, wanted) for part in parts]
    readings = [part.reading for part in parts]
    reasons = dict.fromkeys(reason for one in readings for reason in one.set_aside)
    reading = Reading(
        source=" and ".join(filter(None, (one.source for one in readings))),
        layout=" | ".join(dict.fromkeys(filter(None, (one.layout for one in readings)))),
        rows_read=sum(one.rows_read for one in readings),
        set_aside={why: sum(one.set_aside.get(why, 0) for one in readings) for why in reasons},
        excluded_participants={k: v for r in readings for k, v in r.excluded_participants.items()},
        warnings=tuple(warning for one in readings for warning in one.warnings),
        files=tuple(file for one in readings for file in one.files),
        exclusion_rules=tuple(dict.fromkeys(rule for r in readings for rule in r.exclusion_rules)),
    )
    return replace(join(parts), reading=reading)


def _relabel(judgments: Judgments, options: Options, wanted: Wanted) -> Judgments:
    items, labels = wanted.items.names, judgments.items
    if not items or items == labels:
        return judgments
    match = wanted.match("the judgments", labels, options.id_base)
    indices = np.array(match.positions(items, labels), dtype=np.int32)[judgments.indices]
    known = np.asarray((indices >= 0).all(axis=1))
    set_aside = dict(judgments.reading.set_aside)
    if not known.all():
        if wanted.unknown != "skip" or not known.any():
            absent = dict.fromkeys(labels[one] for one in judgments.indices[indices < 0])
            place = f"Trial {known.argmin() + 1}"
            raise unknown_items(place, list(absent), items, match, wanted.unknown)
        set_aside[UNKNOWN_ITEM] = set_aside.get(UNKNOWN_ITEM, 0) + int((~known).sum())
    reading = replace(judgments.reading, set_aside=set_aside, id_base=match.id_base, ids=match.ids)
    return replace(judgments[known], indices=indices[known], items=items, reading=reading)
