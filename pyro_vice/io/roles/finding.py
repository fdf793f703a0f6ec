"""Decide which column of a table plays which role: the items, the answer, the task, the rest."""

from collections.abc import Sequence
from dataclasses import replace

from pyro_vice.data.judgments import SAMPLING
from pyro_vice.data.tasks import TASKS
from pyro_vice.errors import InputError
from pyro_vice.io.cells import list_separator
from pyro_vice.io.options import Options
from pyro_vice.io.roles import columns, shapes
from pyro_vice.io.roles.header import PARTICIPANT, TIME, Header
from pyro_vice.io.roles.known import Roles
from pyro_vice.io.sources.table import Table


def find_roles(table: Table, options: Options, items: Sequence[str], needs_choice: bool) -> Roles:
    """Without `needs_choice`, the rows are questions: a choice is neither sought nor read."""
    header = Header(table, options.header)
    given = _stated(header, options)
    if not (roles := columns.recognised(header, given, options, items, needs_choice)):
        taken = {*given.trial, *given.others.values()}
        shown = given.shown or columns.only_columns(header, options, taken)
        roles = Roles(shown, warnings=header.settle(shown, items))
    roles.others = usual_columns(header, options, roles.shown) | given.others | roles.others
    if needs_choice:
        _add_answer(header, roles, given, options)
    else:
        roles.choice = ()
    _add_task(header, roles, options, needs_choice)
    _add_repeats(header, roles, options)
    if not options.side_by_side:
        doubts = shapes.unused_columns(header, roles, needs_choice)
        roles.warnings += [f"In {table.name}, {doubt}" for doubt in doubts]
    roles.names, roles.header_rows = tuple(map(header.name, range(table.width))), header.depth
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
    named = {"participant": (options.participant, "`participant`"), "time": (options.rt, "`rt`")}
    for keyword in ("keep", "drop", "mirrored"):
        for name, _ in getattr(options, keyword):
            named[f"{keyword} {name}"] = (name, f"`{keyword}`")
    groups = "the groups or conditions (if another file lists them, give it as `group_table`)"
    named |= {f"carry {name}": (name, groups) for name in options.carry}
    if SAMPLING in header.plain and header.table.width > 3:
        named[f"carry {SAMPLING}"] = (SAMPLING, "the kind of trial")
    tasks = set(header.sample(header.plain.index("task"))) if "task" in header.plain else set()
    if tasks and tasks <= TASKS.keys():
        named["task"] = ("task", "each trial's task")
    return Roles(
        others={role: header.find(name, use) for role, (name, use) in named.items() if name},
        counts=header.find_all(options.counts, "`counts`"),
        choice=header.find_all(options.choice, "`choice`"),
        shown=header.find_all(options.columns, "`columns`"),
    )


def usual_columns(header: Header, options: Options, shown: Sequence[int]) -> dict[str, int]:
    """Find the participants and the response times, where the user has not named them."""
    others: dict[str, int] = {}
    if options.participant is None:
        if misnamed := [at for at in header.matching(PARTICIPANT) if at in shown]:
            raise InputError(
                f"`columns` includes {header.cells[misnamed[0]]!r}, which in {header.source} seems "
                f"to name participants, not items. Columns count from 1. {header.listing()}"
            )
        if found := [at for at in header.participants() if at not in shown]:
            others["participant"] = found[0]
    if options.screens_by_time and options.rt is None:
        times = [at for at in range(header.table.width) if "rt" in header.words(at)]
        if not (times := header.matching(TIME) or times * (len(times) == 1)):
            where = f"{header.source} with `rt`. {header.listing()}"
            raise InputError(f"Name the column of response times in {where}")
        others["time"] = times[0]
    return others


def _add_answer(header: Header, roles: Roles, given: Roles, options: Options) -> None:
    if given.choice not in ((), roles.choice):
        roles.choice, roles.choice_as, roles.keys = given.choice, None, None
    if options.keys or options.choice_as:
        roles.keys, roles.choice_as = options.keys, options.choice_as
    counts = given.counts or (() if roles.choice else shapes.vote_columns(header, roles.shown))
    if counts and given.shown and not given.counts:
        roles.warnings.append(
            f"In {header.source}, {header.listed(counts)} look like vote counts, and are read as "
            f"such. To confirm that, add `counts={header.listed(counts)}`."
        )
    roles.counts = counts
    if len(counts) > 1 or (counts and list_separator(header.sample(counts[0]), "")):
        if given.choice:
            raise InputError("`choice` and `counts` both give the answer. Give one of them.")
        roles.choice, roles.is_ordered = (), False
    elif not roles.choice:
        roles.is_ordered = True
    if options.mirrored and not roles.choice:
        raise InputError("`mirrored` says how to read an answer. Name its column with `choice`.")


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
        answers = set(header.sample(roles.trial[-1]))
        is_item = any(answers & set(header.sample(at)) for at in roles.shown)
        is_key = {answer.casefold() for answer in answers} & set(options.keys or ())
        roles.packed = None if is_item or is_key else shapes.packed_separator(header, roles.trial)
