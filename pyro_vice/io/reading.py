"""Read judgments from the files that labs have."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from pyro_vice.data.judgments import Judgments, join
from pyro_vice.data.provenance import Reading
from pyro_vice.data.tasks import Task
from pyro_vice.errors import InputError
from pyro_vice.io.files import is_path
from pyro_vice.io.folders import authors_folder, file_people, find_files
from pyro_vice.io.items import ItemList, read_item_list
from pyro_vice.io.labels import in_natural_order
from pyro_vice.io.options import Options
from pyro_vice.io.participants import with_groups
from pyro_vice.io.roles.finding import find_roles, like_first, refuse_other_order
from pyro_vice.io.roles.numeric import labelled, matrix_as_pairs
from pyro_vice.io.sources.table import open_table
from pyro_vice.io.trials.assembly import assemble
from pyro_vice.io.trials.placing import UNKNOWN_ITEM, Wanted, place_labels, unknown_items
from pyro_vice.io.trials.table import TrialTable, pool
from pyro_vice.io.trials.unfolding import gather

Unknown = Literal["error", "skip"]


def read_triplets(
    source: Any,
    *,
    task: str | None = None,
    items: Any = None,
    columns: str | Sequence[str | int] | None = None,
    choice: str | int | Sequence[str | int] | None = None,
    **options: Any,
) -> Judgments:
    """Read judgments from a file, several files, a folder, a DataFrame or an array.

    The result's `reading` says how the source was read and which rows were set aside. Anything
    that could be read in two ways raises an `InputError` that names the option to give.
    A list of `Judgments`, each read with its own options, is pooled by the items' names.
    A column is given by its name or by its number from 1.

    Args:
        task: "odd-one-out", "anchor", "rank" or "pairs". By default the header and the answers
            decide, or else it is odd-one-out. Ratings of pairs and square matrices are "similarity"
            or "dissimilarity"; layouts of many items are "arrangement" or "sort".
        items: All item names in order, as a list or a file, or a table of ids and names.
        columns: The items' columns, an anchor first. Without `choice`, their order is the answer:
            pair, pair, odd; anchor, chosen, other; or the closer pair, then the other.
            With fewer than three, the last holds a list. For ratings they are item, item, rating;
            for an arrangement item, x, y; and for a sort item, pile.
        rating_scale: The lowest and the highest rating, and optionally the step between two.
        choice: The column with the odd item or the chosen option. For a ranking, one for each
            choice in turn, or one with a list.
        choice_as: Whether that is the "item", its position "from-0" or "from-1", the name of its
            "column", or whether the columns hold each option's "ranks".
        counts: A column of votes for each option, or one that says how often the row occurred.
        total: The column with the total of votes, if one option has no column in `counts`.
        keys: The key for each option, in order or as a mapping to positions from 1.
        odd_first: The odd item is in the first column, not the last.
        side_by_side: The trial's columns recur to the right, with a trial each time.
        mirrored: {column: values} for the rows whose options were shown in reverse order.
        id_base: Whether ids count `items` from 0 or from 1.
        participant: The column that names participants. Where ids start again in each site or
            file, give that first: "site,id" or "file,id".
        carry: Further columns to keep as text in the result's `columns`, such as a group.
        group_table: A table with a row for each participant, from which to take those columns.
        keep, drop: Row filters, as {column: values}.
        min_catch_accuracy: Exclude participants who pass a smaller share of catch trials.
        min_rt, max_rt, rt: Exclude participants by their median in the column `rt`.
        missing: Values that stand for no item or no answer.
        unreadable: "skip" sets aside and counts the rows that cannot be read, however many.
        header: Whether the first row of a file is a header.
        sheet, encoding: The sheet of a workbook; the encoding of a text file.

    Example:
        >>> read_triplets([("cat", "dog", "car"), ("car", "bus", "dog")]).items
        ('bus', 'car', 'cat', 'dog')
    """
    settings = Options.from_keywords(task=task, columns=columns, choice=choice, **options)
    listed = ItemList() if items is None else read_item_list(items)
    if settings.id_base is not None and not listed.names:
        raise InputError("`id_base` says how ids count the list in `items`. Give that list too.")
    beside = list(filter(is_path, (items, settings.group_table)))
    judgments = _read(source, settings, Wanted(listed), beside)
    return judgments if settings.group_table is None else with_groups(judgments, settings)


def read_for(
    items: Sequence[str],
    task: str,
    source: Any,
    *,
    unknown: Unknown = "error",
    ids: Sequence[str] = (),
    needs_choice: bool = True,
    **options: Any,
) -> Judgments:
    """Read judgments onto a model's items, with the options of `read_triplets`.

    The source may hold any of the tasks in `task`, such as "anchor+rank". Integer ids are
    positions in `items` if `id_base` is 0 or 1, and labels otherwise; `ids` gives each item a
    second label. With `unknown="skip"`, rows that show another item are set aside and counted.
    """
    if unknown not in ("error", "skip"):
        raise InputError(f"`unknown` must be 'error' or 'skip', not {unknown!r}.")
    wanted = Wanted(ItemList(tuple(items), (tuple(ids),) if ids else ()), unknown, needs_choice)
    return _read(source, Options.from_keywords(task=task, **options), wanted)


def read_questions(items: Sequence[str], task: str, source: Any, **options: Any) -> Judgments:
    """Read as `read_for` does, but rows need no choice, and their items stay in the order shown."""
    unscreened: dict[str, Any] = dict.fromkeys(("min_catch_accuracy", "min_rt", "max_rt"))
    return read_for(items, task, source, needs_choice=False, **options | unscreened)


def _read(source: Any, options: Options, wanted: Wanted, beside: Sequence[Any] = ()) -> Judgments:
    given = source if isinstance(source, list | tuple) and source else [source]
    if all(isinstance(one, Judgments) for one in given):
        return _pool_judgments(given, options, wanted)
    paths, warnings = find_files(given, beside) if all(map(is_path, given)) else ([], [])
    people = file_people(paths) if len(paths) > 1 and not authors_folder(given[0]) else None
    kinds: dict[str, list[TrialTable]] = {}  # all choices are read together, and each other task
    first, for_model = None, wanted.unknown is not None
    for number, one in enumerate(paths or [source]):
        table = open_table(labelled(one), options.sheet, options.encoding)
        table = matrix_as_pairs(table, options, for_model) or table
        roles = first and like_first(table, *first)
        roles = roles or find_roles(table, options, wanted.known, wanted.needs_choice, for_model)
        first = first or (table.top[0], roles)
        refuse_other_order(table, roles, first[1], options)
        trials = gather(table, roles, options, people[number] if people else None)
        kinds.setdefault(roles.task * roles.is_numeric, []).append(trials)
    name = f"{paths[0]} and others" if paths and len(given) > 1 else given[0]
    files = dict.fromkeys(
        map(os.path.abspath, (*filter(os.path.exists, given if paths else ()), *paths, *beside))
    )
    read: list[Judgments] = []
    for parts in kinds.values():
        trials = pool(f"{name} ({len(parts)} files)", parts) if len(parts) > 1 else parts[0]
        trials.warnings += [] if read else warnings
        read.append(assemble(trials, options, wanted, list(files)))
    return _pool_judgments(read, Options(), wanted) if read[1:] else read[0]


def _pool_judgments(parts: Sequence[Judgments], options: Options, wanted: Wanted) -> Judgments:
    """Join judgments that were read before, on other items if those are given."""
    for task in (task.name for part in parts for task, _, _ in part.parts()):
        is_across = wanted.unknown and (options.numeric_tasks or Task(task).response.is_numeric)
        if not (options.allows(task) or is_across):
            raise InputError(
                f"These are {task} judgments, but the task is {'+'.join(options.task)}."
            )
    if replace(options, task=(), id_base=None, carry=(), group_table=None) != Options():
        raise InputError("Reading options apply to files and tables, not to Judgments.")
    absent = [name for name in options.carry for part in parts if name not in part.columns]
    if absent and options.group_table is None:
        raise InputError(f"The judgments lack {absent[0]!r}. Read them with `carry={absent[:1]}`.")
    if not wanted.items.names and any(part.items != parts[0].items for part in parts):
        names = in_natural_order(list({item for part in parts for item in part.items}))
        wanted = replace(wanted, items=ItemList(names))
    parts = [_relabel(part, options, wanted) for part in parts]
    if len(parts) == 1:
        return parts[0]
    return replace(join(parts), reading=Reading.pooled([part.reading for part in parts]))


def _relabel(judgments: Judgments, options: Options, wanted: Wanted) -> Judgments:
    if wanted.items.names in ((), labels := judgments.items):
        return judgments
    placing = place_labels("the judgments", labels, wanted, options.id_base)
    indices = np.array(placing.positions, dtype=np.int32)[judgments.indices]
    known, old = np.asarray((indices >= 0).all(axis=1)), judgments.reading
    if not known.all() and (wanted.unknown != "skip" or not known.any()):
        absent = dict.fromkeys(labels[one] for one in judgments.indices[indices < 0])
        raise unknown_items(f"Trial {known.argmin() + 1}", list(absent), placing, wanted)
    set_aside = dict(Counter(old.set_aside) + Counter({UNKNOWN_ITEM: int((~known).sum())}))
    reading = replace(old, set_aside=set_aside, warnings=(*old.warnings, *placing.warnings))
    reading = replace(reading, id_base=placing.id_base, ids=placing.ids)
    return replace(judgments[known], indices=indices[known], items=placing.items, reading=reading)
