"""Load a table's columns by role, and take apart the rows and cells that hold several values."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pyro_vice.data.tasks import MAX_SHOWN, TASKS
from pyro_vice.errors import InputError
from pyro_vice.io import cells
from pyro_vice.io.cells import Column, Mask, column_of, commonest, constant, texts_of, where
from pyro_vice.io.labels import as_named, is_integer, whole_number
from pyro_vice.io.options import Options
from pyro_vice.io.roles.known import Roles, chosen_names
from pyro_vice.io.sources.table import Table
from pyro_vice.io.trials.table import TrialTable
from pyro_vice.limits import MAX_ITEMS
from pyro_vice.phrases import counted, plain_name


def gather(table: Table, roles: Roles, options: Options, person: str | None) -> TrialTable:
    """Return a trial a row and a value a cell. `person` answered, if the table names nobody."""
    trials = _load(table, roles)
    if roles.choice and roles.choice_as == "id":
        names = chosen_names(zip(*trials.group("same"), *trials.group("item"), strict=True))
        trials.cells["choice 0"] = column_of(np.arange(len(names)), names)
        roles = replace(roles, choice_as="item")
    if roles.packed:
        _unpack(trials, roles.packed)
    if len(roles.shown) < 3 and not roles.is_numeric:
        _spread_items(trials, roles)
    if len(roles.choice) == 1 and roles.choice[0] not in roles.shown:
        _spread_choices(trials, roles)
    if roles.has_votes:
        _vote_rows(trials, roles)
    roles = replace(roles, size=len(trials.group("item")), others=dict(roles.others))
    _add_people(trials, roles, person)
    if "file" in options.participant[:-1]:
        trials.cells.setdefault("within file", constant(person or "", len(trials.kept)))
    trials.layouts = [replace(roles, task=options.task_name(roles.task, roles.size))]
    if "task" in trials.cells and not roles.is_numeric:
        named = trials.cells["task"]
        tasks = [x for x in TASKS if x in named.categories and not TASKS[x].response.is_numeric]
        codes = named.set_categories(tasks).codes
        trials.layouts = [replace(roles, task=task) for task in tasks] or trials.layouts
        trials.layout, trials.broken = codes.clip(min=0), trials.broken | (codes < 0)
    return trials


def _load(table: Table, roles: Roles) -> TrialTable:
    positions = [at + offset for at in roles.trial for offset in roles.offsets]
    loaded, blank = table.columns([*positions, *roles.others.values()])
    for at in roles.shown if len(roles.shown) > 2 and not roles.packed else ():
        if len(loaded[at].categories) > 2 * MAX_ITEMS:
            raise InputError(
                f"In {table.name}, {roles.names[at]} has {len(loaded[at].categories):,} different "
                f"values; the limit is {MAX_ITEMS:,} items. If they are trial numbers or times, "
                "name the columns of items with `columns`."
            )
    is_row, headings = ~blank, {at: table.top[0][at] for at in roles.shown}
    is_row[: roles.header_rows] = False
    if roles.header_rows and not all(map(str.isdecimal, headings.values())):
        # Files that were pasted together repeat the header.
        is_row &= np.any([loaded[at] != name for at, name in headings.items()], axis=0)
    size, start = len(is_row), table.first_number
    others = {role: loaded[at] for role, at in roles.others.items()}
    rows = (
        np.arange(start, start + size, dtype=np.int32) if table.numbers is None else table.numbers
    )
    layout = np.zeros(size, dtype=np.int8)
    trials = TrialTable(table.name, [], others, rows, layout, is_row, is_row, np.zeros_like(blank))
    trials.cells["file"] = constant(table.name, size)
    trials.remarks += [*table.remarks, *[f"the table starts in row {start}"] * (start > 1)]
    trials.warnings += roles.warnings
    if len(roles.offsets) > 1:
        trials.repeat(len(roles.offsets))
        loaded = {at: _interleave([loaded[at + by] for by in roles.offsets]) for at in roles.trial}
    for role, some in (("item", roles.shown), ("choice", roles.choice), ("count", roles.counts)):
        trials.put(role, [loaded[at] for at in some])
    return trials


def _add_people(trials: TrialTable, roles: Roles, person: str | None) -> None:
    if "participant" in roles.others and (trials.kept & where(trials.cells["participant"])).any():
        return
    trials.cells.pop("participant", None)
    roles.others.pop("participant", None)
    if roles.packed or len(roles.offsets) > 1:
        rows = np.unique(trials.numbers[trials.counted])
        names = [f"{f'{person}, ' if person else ''}row {n + 1}" for n in range(len(rows) + 1)]
        trials.cells["participant"] = column_of(rows.searchsorted(trials.numbers), names)
        trials.remarks.insert(0, "one participant a row")
    elif person:
        trials.cells["participant"] = constant(person, len(trials.kept))
        trials.remarks.insert(0, "one participant a file")


def _interleave(parts: Sequence[Column]) -> Column:
    """Take the first cell of each column, then the second of each, and so on."""
    stacked = cells.stack(parts)
    return stacked[np.arange(len(stacked)).reshape(len(parts), -1).T.ravel()]


def _unpack(trials: TrialTable, separator: str) -> None:
    """Make a row for each of the trials that its cells list."""
    roles = [x for x in trials.cells if x.split()[0] in ("item", "choice", "count", "time")]
    lists = {
        x: [cells.split_list(text, separator) or [] for text in trials.cells[x]] for x in roles
    }
    lengths = np.array([list(map(len, lists[role])) for role in roles if role != "time"])
    trials.broken = (lengths != lengths[0]).any(axis=0)  # nothing says which trial a list lacks
    trials.repeat(times := np.maximum(lengths.max(axis=0), 1))
    for role, split in lists.items():
        texts = [x for one, n in zip(split, times, strict=True) for x in (one + [""] * n)[:n]]
        trials.cells[role] = column_of(np.arange(len(texts)), texts)


def _spread_items(trials: TrialTable, roles: Roles) -> None:
    """The last column of items holds a list, or each holds a pair."""
    columns = trials.group("item")
    items = [] if roles.task == "pairs" else columns[:-1]
    fewest = 4 // len(columns) if roles.task == "pairs" else 3 - len(items)
    for at, column in list(zip(roles.shown, columns, strict=True))[len(items) :]:
        texts = commonest(column[trials.kept])
        lists = _lists(trials, column, cells.list_separator(texts, ",;| ") or "[", trials.kept)
        sized = {k: v for k, v in lists.items() if fewest <= len(v) <= MAX_SHOWN - 3 + fewest}
        if texts and not sized:
            raise InputError(
                f"In {trials.source}, no cell of {roles.names[at]} is a list of {fewest} to "
                f"{MAX_SHOWN} items. Give `columns` a column for each item, an anchor and a list "
                'such as ["a","b"], or one list of all the items.'
            )
        items += _places(column, _of_trials(sized), fewest)
    trials.put("item", items)


def _of_trials(lists: dict[str, list[str]]) -> dict[str, list[str]]:
    """Leave out the lists of other screens, such as a questionnaire's."""
    # A rating scale is always the same list. Trials are many lists, whose items recur.
    n_lists = Counter(item for one in lists.values() for item in set(one))
    lengths: Counter[int] = Counter()
    for one in lists.values():
        lengths[len(one)] += 1 + any(n_lists[item] > 1 for item in one)
    usual = max(lengths, key=lambda length: (lengths[length], -length), default=0)
    items = {item for one in lists.values() if len(one) == usual for item in one}
    return {text: one for text, one in lists.items() if not items.isdisjoint(one)}


def _spread_choices(trials: TrialTable, roles: Roles) -> None:
    """The one column of the answer may hold a list."""
    items, column = trials.group("item"), trials.cells["choice 0"]
    labels = set(map(as_named, {text for one in items for text in texts_of(one)}))
    names = {*map(plain_name, [*roles.names, *(roles.keys or ())])}

    def is_single(text: str) -> bool:
        is_name = plain_name(text) in names and not text.startswith("[")
        return is_name or is_integer(whole_number(text)) or as_named(text) in labels

    if all(map(is_single, filter(None, texts_of(column)))):
        return
    is_trial = trials.kept & (np.sum(list(map(where, items)), axis=0, dtype=np.int8) > 1)
    texts = [text for text in commonest(column[is_trial]) if not is_single(text)]
    if separator := cells.list_separator(texts):
        n_lists = sum(all(map(is_single, cells.split_list(x, separator) or ())) for x in texts)
        if separator == "[" or 2 * n_lists > len(texts):
            lists = _lists(trials, column, separator, is_trial, len(items))
            trials.put("choice", _places(column, lists))


def _lists(
    trials: TrialTable, column: Column, separator: str, rows: Mask, most: float = np.inf
) -> dict[str, list[str]]:
    """Split each text in these rows. A row whose list is broken or too long is marked."""
    lists = {text: cells.split_list(text, separator) for text in commonest(column[rows])}
    whole = {text: one for text, one in lists.items() if one is not None and len(one) <= most}
    trials.broken = trials.broken | (rows & where(column, lambda text: text not in whole))
    return whole


def _places(column: Column, lists: dict[str, list[str]], fewest: int = 1) -> list[Column]:
    """Make a column for each element of the lists."""
    size = max([fewest, *map(len, lists.values())])
    padded = [[*lists.get(text, ()), *[""] * size] for text in texts_of(column)]
    return [column_of(column.codes, [one[place] for one in padded]) for place in range(size)]


def _vote_rows(trials: TrialTable, roles: Roles) -> None:
    """Make a row for each option that has votes, as if it had been chosen."""
    items, counts = trials.group("item"), trials.group("count")
    if len(counts) == 1:
        counts = _places(counts[0], _lists(trials, counts[0], "[", trials.kept, len(items)))
    if roles.total is not None:
        values = np.nan_to_num([cells.numbers(x, f"A count in {trials.source}") for x in counts])
        rest, codes = np.unique(2 * values[roles.total] - values.sum(axis=0), return_inverse=True)
        counts[roles.total] = column_of(codes, map(cells.cell_text, rest))
    size = {"odd-one-out": len(items), "pairs": 2}.get(roles.task, len(items) - 1)
    if len(counts) != size and "task" not in roles.others:
        raise InputError(
            f"A trial of {trials.source} has {size} options, but {len(counts)} counts of votes. "
            "Name a column of counts for each option, in order, and check the `task`."
        )
    size, votes = len(counts), _interleave(counts)
    is_whole = all(where(column)[trials.kept].all() for column in items)
    trials.repeat(size)
    n_empty = int(np.sum(trials.kept & (votes == "")))
    if n_empty and is_whole and (votes == "0").any():
        trials.warnings.append(f"In {trials.source}, {counted(n_empty, 'empty count')} read as 0.")
    has_votes = where(votes, lambda text: whole_number(text) not in ("", "0"))
    places = np.arange(len(votes)) % size
    is_first = places == has_votes.reshape(-1, size).argmax(axis=1).repeat(size)
    trials.counted, trials.kept = trials.counted & is_first, trials.kept & (has_votes | is_first)
    trials.cells |= {"count 0": votes, "choice 0": column_of(places, map(str, range(1, size + 1)))}
