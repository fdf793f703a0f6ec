"""Decide which column of a table plays which role: the items, the answer, the task, the rest."""

from collections.abc import Sequence
from dataclasses import replace

from pyro_vice.data.judgments import SAMPLING
from pyro_vice.data.tasks import MAX_SHOWN, TASKS
from pyro_vice.errors import InputError
from pyro_vice.io.cells import list_separator
from pyro_vice.io.labels import as_named
from pyro_vice.io.options import Options
from pyro_vice.io.roles import columns, shapes, votes
from pyro_vice.io.roles.header import PARTICIPANT, SETS, SITES, TIME, Header
from pyro_vice.io.roles.known import SESSION_COLUMNS, Roles
from pyro_vice.io.roles.numeric import numeric_roles
from pyro_vice.io.sources.dialect import BY_PERSON
from pyro_vice.io.sources.table import Table
from pyro_vice.phrases import plain_name


def find_roles(
    table: Table, options: Options, items: Sequence[str], needs_choice: bool, for_model: bool
) -> Roles:
    """Without `needs_choice`, the rows are questions: a choice is neither sought nor read."""
    header = Header(table, options.header)
    given = _stated(header, options)
    if roles := numeric_roles(header, given, options, for_model):
        roles.others |= _usual_others(header, options, roles.shown) | given.others
        _add_sessions(header, roles)
        answered = replace(roles, choice=tuple(x for k, x in roles.others.items() if k == "value"))
        roles.warnings += [f"In {table.name}, {x}" for x in shapes.other_people(header, answered)]
    else:
        roles = _choice_roles(header, given, options.for_choices(), items, needs_choice)
    roles.names, roles.header_rows = tuple(map(header.name, range(table.width))), header.depth
    return roles


def _choice_roles(
    header: Header, given: Roles, options: Options, items: Sequence[str], needs_choice: bool
) -> Roles:
    table = header.table
    if not (roles := columns.recognised(header, given, options, items, needs_choice)):
        taken = {*given.trial, *given.others.values()}
        shown = given.shown or columns.only_columns(header, options, taken)
        roles = Roles(shown, warnings=header.settle(shown, items))
    roles.others = _usual_others(header, options, roles.shown) | given.others | roles.others
    _add_sessions(header, roles)
    if not (roles.title or given.choice or given.counts or (options.task and options.columns)):
        columns.refuse_ratings(header, roles.shown)
    if (size := len(roles.shown)) > MAX_SHOWN:
        raise InputError(f"{table.name} has {size} items a trial; the limit is {MAX_SHOWN}.")
    if needs_choice:
        _add_answer(header, roles, given, options)
    else:
        roles.choice = ()
    _add_task(header, roles, options, needs_choice)
    _add_repeats(header, roles, options)
    if not options.side_by_side:
        doubts = shapes.unused_columns(header, roles, needs_choice)
        roles.warnings += [f"In {table.name}, {doubt}" for doubt in doubts]
    return roles


def like_first(table: Table, header: list[str], first: Roles) -> Roles | None:
    """Return the first file's roles, if this one has the same `header` in any order."""
    own = table.top[0]
    is_same = sorted(own) == sorted(header) and len(set(own)) == len(own)
    if not (is_same and first.header_rows == 1 and len(first.offsets) == 1) or first.keys:
        return None
    moved = [own.index(name) for name in header]
    roles = replace(first, names=tuple(first.names[header.index(x)] for x in own), warnings=[])
    roles.shown, roles.choice, roles.counts = (
        tuple(moved[at] for at in some) for some in (first.shown, first.choice, first.counts)
    )
    roles.others = {role: moved[at] for role, at in first.others.items()}
    return roles


def refuse_other_order(table: Table, roles: Roles, first: Roles, options: Options) -> None:
    """Columns that are taken by position must not have changed places since the first file."""
    own, wanted = ([one.names[at] for at in (*one.shown, *one.choice)] for one in (roles, first))
    has_moved = set(own) == set(wanted) or (options.columns and set(wanted) <= set(roles.names))
    if own != wanted and has_moved and roles.header_rows and first.header_rows and not roles.title:
        raise InputError(
            f"The first file would be read from {', '.join(wanted)}, but {table.name} from "
            f"{', '.join(own)}. Give the columns by their names, not their numbers or their order, "
            f"as in `columns={first.listed(first.shown)}`."
        )


def _stated(header: Header, options: Options) -> Roles:
    named = {"time": (options.rt, "`rt`"), "total": (options.total, "`total`")}
    for number, name in enumerate(reversed(options.participant)):
        if name != "file" or name in header.cells:
            named[f"within {name}" if number else "participant"] = (name, "`participant`")
    for keyword in ("keep", "drop", "mirrored"):
        for name, _ in getattr(options, keyword):
            named[f"{keyword} {name}"] = (name, f"`{keyword}`")
    groups = "the groups or conditions (if another file lists them, give it as `group_table`)"
    for name in options.carry:
        if options.group_table is None or plain_name(name) in header.plain:
            named[f"carry {name}"] = (name, groups)
    if SAMPLING in header.plain and header.table.width > 3:
        named[f"carry {SAMPLING}"] = (SAMPLING, "the kind of trial")
    tasks = header.sample(header.plain.index("task")) if "task" in header.plain else []
    if 2 * sum(task in TASKS for task in tasks) > len(tasks):
        named["task"] = ("task", "each trial's task")
    return Roles(
        others={role: header.find(name, use) for role, (name, use) in named.items() if name},
        counts=header.find_all(options.counts, "`counts`"),
        choice=header.find_all(options.choice, "`choice`"),
        shown=header.find_all(options.columns, "`columns`"),
    )


def _usual_others(header: Header, options: Options, shown: Sequence[int]) -> dict[str, int]:
    """Find the participants and the response times, where the user has not named them."""
    others: dict[str, int] = {}
    if not options.participant:
        if misnamed := [at for at in header.matching(PARTICIPANT) if at in shown]:
            raise InputError(
                f"In {header.source}, {header.cells[misnamed[0]]!r} seems to name participants, "
                f"not items. Check `task` and `columns`, which count from 1. {header.listing()}"
            )
        if found := [at for at in header.participants() if at not in shown]:
            others["participant"] = found[0]
    for role, pattern in (("site", SITES), ("set", SETS)):
        if found := [at for at in header.matching(pattern) if at not in shown]:
            others[role] = found[0]
    if options.screens_by_time and options.rt is None:
        times = [at for at in range(header.table.width) if "rt" in header.words(at)]
        if not (times := header.matching(TIME) or times * (len(times) == 1)):
            where = f"{header.source} with `rt`. {header.listing()}"
            raise InputError(f"Name the column of response times in {where}")
        others["time"] = times[0]
    return others


def _add_sessions(header: Header, roles: Roles) -> None:
    """Our own site's results need no guesses. Items that are numbers would pass for positions."""
    if not set(SESSION_COLUMNS) <= set(header.plain):
        return
    roles.title = "results of pyro-vice experiment"
    named = [name for name in (*SESSION_COLUMNS, "scalepoints") if name in header.plain]
    roles.others |= {name: header.plain.index(name) for name in named}
    tasks = header.sample(roles.others["task"]) if "task" in roles.others else []
    roles.choice_as = "from-1" if "pairs" in tasks else "item"


def _add_answer(header: Header, roles: Roles, given: Roles, options: Options) -> None:
    if given.choice not in ((), roles.choice):
        roles.choice, roles.choice_as, roles.keys = given.choice, None, None
    if options.keys or options.choice_as:
        roles.keys, roles.choice_as = options.keys, options.choice_as
    counts = given.counts or (() if roles.choice else votes.named_counts(header, roles.shown))
    roles.counts = counts and _with_total(header, roles, counts, given)
    if len(roles.choice) > len(roles.shown) > 2:
        raise InputError(f"`choice` names more columns than there are options. {BY_PERSON}")
    if len(roles.counts) > 1 or (counts and list_separator(header.sample(counts[0]), "")):
        if given.choice:
            raise InputError("`choice` and `counts` both give the answer. Give one of them.")
        roles.choice, roles.is_ordered = (), False
    elif not roles.choice:
        roles.is_ordered = True
    if options.mirrored and not roles.choice:
        raise InputError("`mirrored` says how to read an answer. Name its column with `choice`.")


def _with_total(
    header: Header, roles: Roles, counts: Sequence[int], given: Roles
) -> tuple[int, ...]:
    """Return the counts. A total takes the place among them of the option that has none."""
    total, is_sure = votes.total_among(header, counts)
    doubt = f"In {header.source}, {votes.advice(header, counts)}"
    if "total" in given.others:
        total, is_sure = given.others["total"], True
    elif given.counts and is_sure:
        raise InputError(f"One of `counts` is a total, and not an option's votes. {doubt}")
    elif (given.shown and not given.counts) or (total is not None and not is_sure):
        roles.warnings.append(f"{doubt} They are read as votes.")
    parts = [at for at in counts if at != total]
    if total is None or not is_sure or not (given.counts or len(parts) == 1):
        return tuple(counts)
    roles.total = votes.uncounted_option(header, roles.shown, parts)
    return (*parts[: roles.total], total, *parts[roles.total :])


def _add_task(header: Header, roles: Roles, options: Options, needs_choice: bool) -> None:
    if not roles.task and "task" not in roles.others:
        roles.task = columns.find_task(header, roles, options)
        roles.task_is_guessed = not roles.task
        if roles.task == "pairs" and (size := len(roles.shown)) not in (1, 2, 4):
            raise InputError(f"Two pairs take four `columns`, the first pair first, not {size}.")
        if roles.task == "anchor" and not (options.task and options.columns):
            roles.shown = columns.anchor_first(header, roles)
    if options.odd_first and roles.task not in ("", "odd-one-out"):
        raise InputError("`odd_first` is for the odd-one-out task. Order the items with `columns`.")
    if options.odd_first and needs_choice and not roles.is_ordered:
        raise InputError("`odd_first` and the answer both say which item was odd. Give one.")
    if needs_choice and roles.is_ordered and not roles.choice:
        roles.shown = columns.in_answer_order(header, roles, options)
    roles.task = roles.task or "odd-one-out"


def _add_repeats(header: Header, roles: Roles, options: Options) -> None:
    """A row may hold several trials: side by side, or in each of its cells."""
    if options.side_by_side:
        roles.offsets = shapes.repeat_offsets(header, roles.trial)
        if len(roles.offsets) == 1:
            raise InputError(
                f"In {header.source}, the columns {header.listed(roles.trial)} do not recur to "
                f"the right, under names that differ only in a number. {header.listing()}"
            )
    if len(roles.trial) > len(roles.shown) > 2:
        answers = set(map(as_named, header.sample(roles.trial[-1])))
        is_item = any(answers & set(map(as_named, header.sample(at))) for at in roles.shown)
        is_key = answers & set(map(as_named, options.keys or ()))
        roles.packed = None if is_item or is_key else shapes.packed_separator(header, roles.trial)
