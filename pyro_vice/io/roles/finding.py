"""Decide which column of a table plays which role."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pyro_vice.data.judgments import SAMPLING
from pyro_vice.data.tasks import TASKS
from pyro_vice.errors import InputError
from pyro_vice.io.options import Options
from pyro_vice.io.roles import shapes
from pyro_vice.io.roles.columns import choose_columns
from pyro_vice.io.roles.header import PARTICIPANT, TIME, Header
from pyro_vice.io.roles.known import Known
from pyro_vice.io.sources.table import Table
from pyro_vice.phrases import quoted


@dataclass(frozen=True)
class Roles:
    """What a table's columns hold. Columns are positions in the table."""

    task: str
    shown: tuple[int, ...]  # with fewer than three, the last holds a list
    names: tuple[str, ...]  # of all the table's columns
    header_rows: int = 0
    size: int = 0  # the most items in a trial, once lists are taken apart
    title: str = ""
    task_is_guessed: bool = False  # so the answers may yet show an anchor
    is_ordered: bool = False  # the order of `shown` is the answer, not the screen's
    choice: tuple[int, ...] = ()
    choice_as: str | None = None
    keys: Mapping[str, int] | None = None
    counts: tuple[int, ...] = ()
    # participant, time, task, mirrored, "filter 0", "carry NAME", and "same 0" to "same 2":
    # a second record of the outcome, which has to agree.
    others: Mapping[str, int] = field(default_factory=dict)
    offsets: tuple[int, ...] = (0,)  # of the trials that stand side by side
    packed: str | None = None  # what joins several trials in a cell
    warnings: tuple[str, ...] = ()

    def named(self, positions: Sequence[int], separator: str = ", ") -> str:
        return separator.join(self.names[position] for position in positions)

    def for_columns(self, moved: Sequence[int]) -> "Roles":
        """The same roles in a table that has column `i` at `moved[i]`."""
        return replace(
            self,
            shown=tuple(moved[at] for at in self.shown),
            choice=tuple(moved[at] for at in self.choice),
            counts=tuple(moved[at] for at in self.counts),
            others={role: moved[at] for role, at in self.others.items()},
            names=tuple(name for _, name in sorted(zip(moved, self.names, strict=True))),
            warnings=(),
        )


def find_roles(table: Table, options: Options, items: Sequence[str], needs_choice: bool) -> Roles:
    """Without `needs_choice`, the rows are questions: a choice is neither sought nor read."""
    header = Header(table, options.header)
    others = _stated_others(header, options)
    counts = header.find_all(options.counts, "--counts")
    choice = header.find_all(options.choice, "--choice")
    task_column = [
        at
        for at, name in enumerate(header.plain)
        if name == "task" and header.sample(at) and set(header.sample(at)) <= TASKS.keys()
    ]
    if task_column:
        others["task"], header.present = task_column[0], True
    found = choose_columns(header, options, items, others, choice, counts, needs_choice)
    layout, counts, warnings = found.layout, found.counts, list(found.warnings)
    others |= {f"same {number}": at for number, at in enumerate(found.second_record)}
    others = _usual_others(header, options, layout.shown) | others
    trial = tuple(dict.fromkeys((*layout.shown, *layout.choice, *counts)))
    offsets = shapes.repeat_offsets(header, trial) if options.side_by_side else (0,)
    if options.side_by_side and len(offsets) == 1:
        raise InputError(
            f"In {table.name}, the columns {header.flag_value(trial)} do not recur further to the "
            f"right, under names that differ only in a number. {header.listing()}"
        )
    if options.mirrored and needs_choice and not layout.choice:
        raise InputError("--mirrored says how to read an answer. Name its column with --choice.")
    packed = None
    if len(layout.shown) > 2 and len(trial) > len(layout.shown):
        is_item = any(set(header.sample(trial[-1])) & set(header.sample(at)) for at in layout.shown)
        is_key = {cell.casefold() for cell in header.sample(trial[-1])} & set(options.keys or ())
        packed = None if is_item or is_key else shapes.packed_separator(header, trial)
    if not options.side_by_side:
        used = {*trial, *others.values()}
        warnings += _unused_warnings(header, layout, trial, used, needs_choice and not counts)
    return Roles(
        task=layout.task or "odd-one-out",
        shown=layout.shown,
        names=tuple(map(header.name, range(table.width))),
        header_rows=header.depth,
        title=layout.title,
        task_is_guessed=layout.task is None and not task_column,
        is_ordered=layout.is_ordered,
        choice=layout.choice,
        choice_as=None if options.keys else options.choice_as or layout.choice_as,
        keys=options.keys or (None if options.choice_as else layout.keys),
        counts=counts,
        others=others,
        offsets=offsets,
        packed=packed,
        warnings=tuple(warnings),
    )


def _stated_others(header: Header, options: Options) -> dict[str, int]:
    named = {"participant": (options.participant, "--participant"), "time": (options.rt, "--rt")}
    filters = [(name, "--keep") for name, _ in options.keep]
    filters += [(name, "--drop") for name, _ in options.drop]
    named |= {f"filter {number}": one for number, one in enumerate(filters)}
    if options.mirrored:
        named["mirrored"] = (options.mirrored[0][0], "--mirrored")
    groups = "the groups or conditions (if another file lists them, give it as --group-table)"
    named |= {f"carry {name}": (name, groups) for name in options.carry}
    if SAMPLING in header.plain and header.table.width > 3:
        named[f"carry {SAMPLING}"] = (SAMPLING, "the kind of trial")
    return {role: header.find(name, flag) for role, (name, flag) in named.items() if name}


def _usual_others(header: Header, options: Options, shown: Sequence[int]) -> dict[str, int]:
    others: dict[str, int] = {}
    if options.participant is None:
        if misnamed := [at for at in header.matching(PARTICIPANT) if at in shown]:
            raise InputError(
                f"--columns includes {header.cells[misnamed[0]]!r}, which in {header.source} seems "
                f"to name participants, not items. Columns count from 1. {header.listing()}"
            )
        if found := [at for at in header.participants() if at not in shown]:
            others["participant"] = found[0]
    if options.screens_by_time and options.rt is None:
        times = [at for at in range(header.table.width) if "rt" in header.words(at)]
        if not (times := header.matching(TIME) or times * (len(times) == 1)):
            raise InputError(
                f"Name the column of response times in {header.source} with --rt. "
                f"{header.listing()}"
            )
        others["time"] = times[0]
    return others


def _unused_warnings(
    header: Header, layout: Known, trial: Sequence[int], used: set[int], may_lack_counts: bool
) -> list[str]:
    start, shown = f"In {header.source},", layout.shown
    if len(shown) > 2 and shapes.holds_more_trials(header, shown, trial):
        return [
            f"{start} the columns that are not read look like more trials side by side. Only each "
            "row's first trial is read. To read them all, add --side-by-side."
        ]
    warnings = []
    if more := [at for at in shapes.further_options(header, shown) if at not in used]:
        warnings.append(
            f"{start} {header.flag_value(more)} is not read, but looks like more items of the same "
            f"trials. If so, give --columns {header.flag_value([*shown, *more])}."
        )
    if may_lack_counts and (counts := shapes.count_like(header, used)):
        warnings.append(
            f"{start} the unused {quoted(map(header.name, counts))} may hold vote counts, yet each "
            f"row is read as one trial. To use them, add --counts {header.flag_value(counts)}."
        )
    if (
        may_lack_counts
        and len(shown) > 2
        and trial == shown
        and shapes.packed_separator(header, shown)
    ):
        cells = [cell for at in shown for cell in header.sample(at)]
        if len(set(cells)) > 0.9 * len(cells) and min(map(len, cells)) > 14 and not layout.title:
            warnings.append(
                f"{start} each cell looks like a list of several trials, but is read as one item. "
                "If so, name the column that has the answers with --choice."
            )
    if (
        may_lack_counts
        and layout.is_ordered
        and not warnings
        and (found := shapes.answer_like(header, shown, used))
    ):
        warnings.append(
            f"{start} the order of the items is read as the answer, but the unused "
            f"{header.name(found[0])!r} looks like one. If it is, add --choice "
            f"{header.flag_value(found)}."
        )
    answers = {cell for at in layout.choice for cell in header.sample(at)}
    is_by_side = answers and answers.isdisjoint(header.sample(shown[-1]))
    if is_by_side and (sides := shapes.mirror_like(header, used)):
        warnings.append(
            f"{start} {header.name(sides[0])!r} may say that the options were mirrored on the "
            f"screen in some rows. If so, add --mirrored {header.flag_value(sides[:1])}=VALUE, "
            f"with the one of {quoted(sorted(set(header.sample(sides[0]))))} that marks those rows."
        )
    return warnings
