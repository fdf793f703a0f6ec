"""Choose the columns of items and of the answer, and the task, from the flags and the header."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pyro_vice.errors import InputError
from pyro_vice.io.cells import list_separator
from pyro_vice.io.options import Options
from pyro_vice.io.roles import shapes
from pyro_vice.io.roles.header import (
    ANCHOR,
    ANSWER,
    CENTRE,
    NOT_AN_ITEM,
    ODD,
    OUTCOME,
    SIDE,
    TIME,
    Header,
)
from pyro_vice.io.roles.known import Known, known_layouts, numbered_layout
from pyro_vice.io.sources.dialect import RECIPES
from pyro_vice.phrases import counted, quoted


class Chosen(NamedTuple):
    layout: Known  # its task is None where nothing says which it is
    counts: tuple[int, ...]
    second_record: tuple[int, ...]
    warnings: list[str]


def kind_of(task: str) -> str:
    """An anchor trial is a ranking of two options, so they are laid out alike."""
    return "anchor" if task == "rank" else task


def choose_columns(
    header: Header,
    options: Options,
    items: Sequence[str],
    others: Mapping[str, int],
    choice: tuple[int, ...],
    counts: tuple[int, ...],
    needs_choice: bool,
) -> Chosen:
    stated = header.find_all(options.columns, "--columns")
    is_answered = bool(choice or counts) or not needs_choice
    usable = [
        known
        for known in [*known_layouts(header, items), *([] if stated else [numbered_layout(header)])]
        if known
        and set(stated) in (set(), set(known.shown))
        and (is_answered or known.is_ordered or known.choice or _votes(header, known.shown))
    ]
    layout, warnings = None, []
    second_record: tuple[int, ...] = ()
    if usable:
        header.present = True
        layout = _recognised(header, usable[0], stated, choice, options)
    if layout and layout.choice and not choice and needs_choice:
        second_record = next(
            (k.shown for k in usable if k.is_ordered and k.task == layout.task), ()
        )
    if layout is None:
        shown = stated or _only_columns(header, options, {*others.values(), *choice, *counts})
        warnings = header.settle(shown, items)
        layout = Known(shown)
    if choice and choice != layout.choice:
        layout = layout._replace(choice=choice, choice_as=None, keys=None)
    if not needs_choice:
        layout, counts = layout._replace(choice=()), ()
    elif not (layout.choice or counts) and (votes := _votes(header, layout.shown)):
        counts = tuple(votes.values())
        if stated:
            warnings.append(
                f"In {header.source}, {header.flag_value(counts)} look like vote counts, and are "
                f"read as such. To confirm that, add --counts {header.flag_value(counts)}."
            )
    if len(counts) > 1 or (counts and list_separator(header.sample(counts[0]), "") == "["):
        if choice:
            raise InputError("--choice and --counts both give the answer. Give one of them.")
        layout = layout._replace(choice=(), is_ordered=False)
    elif needs_choice and not layout.choice:
        layout = layout._replace(is_ordered=True)
    if layout.task is None and "task" not in others:
        layout = _with_task(header, layout, options, len(counts))
    if options.odd_first and layout.task not in (None, "odd-one-out"):
        raise InputError("--odd-first is for the odd-one-out task. Order the items with --columns.")
    if options.odd_first and needs_choice and not layout.is_ordered:
        raise InputError("--odd-first and the answer both say which item was odd. Give one.")
    if needs_choice and layout.is_ordered and not layout.choice:
        layout = _in_answer_order(header, layout, options, "task" in others)
    return Chosen(layout, counts, second_record, warnings)


def _votes(header: Header, shown: Sequence[int]) -> dict[int, int]:
    """A column of votes for each option, in the options' order, if the header has them."""
    votes = shapes.vote_columns(header, shown)
    options = [at for at in shown if at in votes]
    is_whole = options in (list(shown), list(shown[1:])) or (len(shown) == 4 and len(votes) == 2)
    return {at: votes[at] for at in options} if is_whole and len(votes) > 1 else {}


def _recognised(
    header: Header, known: Known, stated: tuple[int, ...], choice: tuple[int, ...], options: Options
) -> Known | None:
    is_spelt_out = bool(stated and (choice or options.counts))
    if known.task is None:
        return known
    if options.odd_first or (
        options.task and kind_of(known.task) not in map(kind_of, options.task)
    ):
        if is_spelt_out and not known.is_ordered and not options.odd_first:
            return None  # the names merely coincide
        wanted = "--odd-first" if options.odd_first else f"the {' or '.join(options.task)} task"
        raise InputError(
            f"By its columns {quoted(header.cells[i] for i in known.shown)}, {header.source} holds "
            f"{known.task} trials, which does not go with {wanted}. Check the file and the "
            "flags; if the names mislead, rename the columns."
        )
    if stated in ((), known.shown):
        return known
    if known.is_ordered and not choice:
        return None  # another order is another answer, which `_in_answer_order` checks
    if known.keys and not (options.keys or options.choice_as):
        return known
    anchor = known.shown[:1] if known.task == "anchor" else ()
    return known._replace(shown=(*anchor, *(at for at in stated if at not in anchor)))


def _only_columns(header: Header, options: Options, taken: set[int]) -> tuple[int, ...]:
    """The columns that have no other role, if they can only be the items."""
    name, width = header.source, header.table.width
    has_lists = any(list_separator(header.sample(at), "") for at in range(width))
    if width < 3 and not has_lists:
        raise InputError(
            f"{name} has {counted(width, 'column')}, but a trial needs three items. Separate "
            f"them by commas, semicolons, tabs or spaces. {header.listing()}"
        )
    if width > 3:
        taken = taken | {*header.participants(), *header.matching(TIME)}
        taken |= {0} if header.present and header.plain[0] in ("", "unnamed0") else set()
    shown = tuple(at for at in range(width) if at not in taken or width == 3)
    if {"stimulus", "choices", "response"} <= set(header.plain):
        raise InputError(
            f"{name} looks like a jsPsych export. If `stimulus` is the anchor, add --columns "
            "stimulus,choices --choice response. If the odd one was picked from three, add "
            "--columns choices --choice response."
        )
    sizes = [4] if options.task == ("pairs",) else [3]
    if options.side_by_side and not options.choice and len(shown) % sizes[0] == 0:
        return shown[: sizes[0]]
    if options.task and (options.choice or options.counts) and not header.present:
        sizes = [len(shown)] if options.task == ("rank",) else sizes
    votes = shapes.count_like(header, ()) if header.present and not options.counts else []
    if len(rest := tuple(at for at in shown if at not in votes)) == 3 and _votes(header, rest):
        return rest
    if len(shown) in sizes and not set(shown) & set(header.matching(NOT_AN_ITEM)):
        return shown
    start = f"Cannot tell which columns of {name} hold the items."
    if (
        len(shown) > 5
        and len(shown) % 3 == 0
        and shapes.holds_more_trials(header, *[shown[:3]] * 2)
    ):
        raise InputError(
            f"{start} They look like several trials side by side, three columns each. If so, add "
            f"--side-by-side. Otherwise name them with --columns A,B,C. {header.listing()}"
        )
    order = "pair, pair, odd" + " (or anchor, chosen, other, with --task anchor)" * (
        not options.task
    )
    order = "anchor, chosen, other" if "anchor" in map(kind_of, options.task) else order
    if options.choice or options.counts:
        fix = "in the order shown, an anchor first."
    elif votes:
        fix = f"as shown. If it holds vote counts, add --counts {header.flag_value(votes)}."
    else:
        fix = f"in the order {order}. If another column holds the answer, add --choice COLUMN."
    over_rows = f" Does a trial take several rows? {RECIPES}" if _is_long(header) else ""
    lists = [at for at in shown if at not in votes and list_separator(header.sample(at), "")]
    example = header.flag_value(lists) if len(shown) < 3 and lists else "A,B,C"
    raise InputError(
        f"{start} Name them with --columns {example} {fix} {header.listing()}{over_rows}"
    )


def _is_long(header: Header) -> bool:
    """Whether a trial's number stands in several rows in turn."""
    numbers = [header.sample(at) for at, name in enumerate(header.plain) if "trial" in name]
    return any(cells[:3] == cells[:1] * 3 != cells[3:6] for cells in numbers if cells)


def _with_task(header: Header, layout: Known, options: Options, n_counts: int) -> Known:
    shown, has_answer = layout.shown, not layout.is_ordered
    anchors = header.with_word(ANCHOR, shown)[:1] if len(shown) > 2 else []
    kinds = set(map(kind_of, options.task))
    if len(shown) not in (1, 2, 4) and len(kinds) > 1:
        kinds.discard("pairs")
    if len(kinds) == 1:
        [task] = kinds
    elif (
        len(shown) == 2
        or (1 < len(layout.choice) != len(shown) - 1)
        or (n_counts > 1 and n_counts == len(shown) - 1)
    ):
        task = "anchor"
    elif n_counts == 2 and len(shown) == 4:
        task = "pairs"
    elif anchors and has_answer:
        task = "anchor"
    elif (layout.choice or (n_counts and len(shown) == 1)) and kinds in (
        set(),
        {"anchor", "odd-one-out"},
    ):
        return layout
    elif n_counts == len(shown) > 1:
        task = "odd-one-out"
    elif kinds or len(shown) > 3 or (anchors := anchors or header.with_word(CENTRE, shown)):
        sign = f"The column {header.cells[anchors[0]]!r} suggests an anchor. " if anchors else ""
        tasks = options.task or (
            ("odd-one-out", "rank", "pairs") if len(shown) > 3 else ("anchor", "odd-one-out")
        )
        answer = " If one of these columns is the answer, name it by --choice instead."
        raise InputError(
            f"{sign}Say which task {header.source} holds: --task {' or --task '.join(tasks)}."
            + answer * (len(shown) > 3 and not has_answer)
        )
    else:
        return layout
    if task == "pairs" and len(shown) not in (1, 2, 4):
        raise InputError(f"Two pairs take four --columns, the first pair first, not {len(shown)}.")
    if (
        task == "anchor"
        and anchors
        and anchors[0] != shown[0]
        and not (options.task and options.columns)
    ):
        if not has_answer:
            raise InputError(
                f"The anchor has to come first, but in {header.source} "
                f"{header.cells[anchors[0]]!r} does not. Give the order with --columns "
                "ANCHOR,CHOSEN,OTHER."
            )
        shown = (*anchors, *(at for at in shown if at not in anchors))
    return layout._replace(shown=shown, task=task)


def _in_answer_order(header: Header, layout: Known, options: Options, has_tasks: bool) -> Known:
    """Taking the order on the screen for the answer would fit a model to noise."""
    name, shown = header.source, layout.shown
    is_ranking = layout.task == "anchor" and len(shown) > 3
    is_list = len(shown) < 3
    if is_list or is_ranking or options.choice_as or options.keys or (has_tasks and len(shown) > 3):
        best = f"--choice {header.flag_value(shown[1:3])} for the best two" if is_ranking else ""
        other = f"If the options stand in the order chosen, name as many as were chosen: {best}."
        raise InputError(
            f"Name the column of {name} that holds the answer with --choice, or those with votes "
            f"with --counts. {other if is_ranking else header.listing()}"
        )
    if layout.task in (None, "odd-one-out"):
        named_odd = header.with_word(ODD, shown)
        odd = shown[0] if options.odd_first else shown[-1]
        if len(named_odd) == 1 and odd not in named_odd:
            if options.columns or options.odd_first:
                raise InputError(
                    f"The flags make {header.cells[odd]!r} the odd item, but {name} has a column "
                    f"{header.cells[named_odd[0]]!r}. Give --columns in the order pair, pair, odd."
                )
            odd = named_odd[0]
        shown = (*(position for position in shown if position != odd), odd)
    answers = [at for at in header.matching(ANSWER) if at not in shown]
    sides = header.with_word(SIDE, shown)
    if (answers or sides) and not header.with_word(OUTCOME, shown):
        is_odd = layout.task in (None, "odd-one-out")
        outcome = header.cells[shown[{"anchor": 1, "pairs": 0}.get(layout.task or "", -1)]]
        raise InputError(
            f"{name} has a column {header.cells[(answers or sides)[0]]!r}, so the items may be in "
            f"the order shown. Name the column with the answer by --choice. If {outcome!r} is "
            f"always the {'odd' if is_odd else 'chosen'} item, name that one."
        )
    return layout._replace(shown=shown)
