"""Choose the columns of items and of the answer, and the task, from the options and the header."""

from collections.abc import Sequence
from dataclasses import replace

from pyro_vice.errors import InputError
from pyro_vice.io.cells import list_separator
from pyro_vice.io.options import Options
from pyro_vice.io.roles import header as words
from pyro_vice.io.roles import shapes, votes
from pyro_vice.io.roles.header import Header
from pyro_vice.io.roles.known import Roles, known_layouts, numbered_layout
from pyro_vice.io.roles.numeric import WHICH_WAY
from pyro_vice.io.sources.dialect import RECIPES
from pyro_vice.phrases import counted, quoted


def recognised(
    header: Header, given: Roles, options: Options, items: Sequence[str], needs_choice: bool
) -> Roles | None:
    """Return the roles that the header gives, if they go with those that the user has `given`."""
    stated, is_answered = given.shown, given.choice or given.counts or not needs_choice
    usable = [
        one
        for one in [*known_layouts(header, items), None if stated else numbered_layout(header)]
        if one and set(stated) in (set(), set(one.shown))
        if is_answered or one.is_ordered or one.choice or votes.named_counts(header, one.shown)
    ]
    if not usable:
        return None
    header.present, known = True, usable[0]
    if known.task and (options.odd_first or not options.allows(known.task)):
        is_spelt_out = stated and (given.choice or given.counts)
        if is_spelt_out and not (known.is_ordered or options.odd_first):
            return None  # the names merely coincide
        wanted = "`odd_first`" if options.odd_first else f"the {' or '.join(options.task)} task"
        raise InputError(
            f"By its columns {quoted(header.cells[i] for i in known.shown)}, {header.source} holds "
            f"{known.task} trials, which does not go with {wanted}. Check the file and the "
            "options; if the names mislead, rename the columns."
        )
    if known.choice and not given.choice and needs_choice:
        again = next((one.shown for one in usable if one.is_ordered and one.task == known.task), ())
        known.others |= {f"same {number}": at for number, at in enumerate(again)}
    if stated in ((), known.shown) or (known.keys and not (options.keys or options.choice_as)):
        return known
    if known.is_ordered and not given.choice:
        return None  # another order is another answer, which `in_answer_order` checks
    anchor = known.shown[:1] if known.task == "anchor" else ()
    return replace(known, shown=(*anchor, *(at for at in stated if at not in anchor)))


def only_columns(header: Header, options: Options, taken: set[int]) -> tuple[int, ...]:
    """Return the columns that have no other role, if they can only be the items."""
    name, width = header.source, header.table.width
    if width < 3 and not any(list_separator(header.sample(at), "") for at in range(width)):
        raise InputError(
            f"{name} has {counted(width, 'column')}, but a trial needs three items. Separate "
            f"them by commas, semicolons, tabs or spaces. {header.listing()}"
        )
    if {"stimulus", "choices", "response"} <= set(header.plain):
        raise InputError(
            f"{name} looks like a jsPsych export. If its stimulus is the anchor, add "
            "`columns='stimulus,choices', choice='response'`. If the odd one was picked from "
            "three, add `columns='choices', choice='response'`."
        )
    if width > 3:
        taken = taken | {*header.participants(), *header.matching(words.TIME)}
        taken |= {0} if header.present and header.plain[0] in ("", "unnamed0") else set()
    shown = tuple(at for at in range(width) if at not in taken or width == 3)
    size = 4 if options.task == ("pairs",) else 3
    if options.side_by_side and not options.choice and len(shown) % size == 0:
        return shown[:size]
    if options.task == ("rank",) and (options.choice or options.counts) and not header.present:
        size = len(shown)
    counts = votes.count_like(header, ()) if header.present and not options.counts else []
    rest = tuple(at for at in shown if at not in counts)
    if len(rest) == 3 and votes.named_counts(header, rest):
        return rest
    if len(shown) == size and not set(shown) & set(header.matching(words.NOT_AN_ITEM)):
        return shown
    refuse_ratings(header, [at for at in shown if at not in header.matching(words.NOT_AN_ITEM)])
    advice = _how_to_name(header, options, shown, counts)
    raise InputError(f"Cannot tell which columns of {name} hold the items. {advice}")


def refuse_ratings(header: Header, shown: Sequence[int]) -> None:
    """Ratings of pairs have three columns too, and would be fitted as perfect triplets."""
    if (at := shapes.rating_column(header, shown)) is not None:
        raise InputError(
            f"{header.source} seems to hold ratings of pairs, or other measurements: "
            f"{header.name(at)!r} has {quoted(dict.fromkeys(header.sample(at)), 3)}, unlike the "
            f"items beside it. {WHICH_WAY} If it does hold items, give both `task` and `columns`."
        )


def _how_to_name(header: Header, options: Options, shown: Sequence[int], counts: list[int]) -> str:
    if sum(list_separator([cell], ",;|") is not None for cell in header.cells) > len(shown) / 2:
        return f"Its header lists them, as if each column were a question. {RECIPES}"
    if any(cell.startswith('["{') for at in shown for cell in header.sample(at)[:1]):
        return f"Its trials may be nested in a list. {RECIPES} {header.listing()}"
    if len(shown) > 8 and len(header.table.cells()) - len(shown) in (0, 1):
        return f"Is it a matrix of items by items? {WHICH_WAY} If not, name them with `columns`."
    if len(shown) in range(6, 999, 3) and shapes.holds_more_trials(header, shown[:3], shown[:3]):
        return (
            "They look like several trials side by side, three columns each. If so, add "
            f"`side_by_side=True`. Otherwise name them with `columns='A,B,C'`. {header.listing()}"
        )
    order = "anchor, chosen, other" if "anchor" in options.kinds else "pair, pair, odd"
    order += "" if options.task else " (or anchor, chosen, other, with `task='anchor'`)"
    if options.choice or options.counts:
        fix = "in the order shown, an anchor first."
    elif counts:
        fix = f"as shown. {votes.advice(header, counts)}"
    else:
        fix = f"in the order {order}. If another column holds the answer, add `choice=COLUMN`."
    numbers = [header.sample(at) for at, name in enumerate(header.plain) if "trial" in name]
    if any(cells[:3] == cells[:1] * 3 != cells[3:6] for cells in numbers if cells):
        fix += f" Does a trial take several rows? {RECIPES}"
    lists = [at for at in shown if at not in counts and list_separator(header.sample(at), "")]
    example = header.listed(lists) if len(shown) < 3 and lists else "'A,B,C'"
    return f"Name them with `columns={example}` {fix} {header.listing()}"


def find_task(header: Header, roles: Roles, options: Options) -> str:
    """Return the task that the options, the shape of the answer or an anchor shows, if any."""
    size, n_counts = len(roles.shown), len(roles.counts)
    anchors = header.with_word(words.ANCHOR, roles.shown) if size > 2 else []
    kinds = options.kinds or ({"odd-one-out"} if options.odd_first else set())
    if size not in (1, 2, 4) and len(kinds) > 1:
        kinds.discard("pairs")
    if len(kinds) == 1:
        return kinds.pop()
    if size == 2 or 1 < len(roles.choice) != size - 1 or 1 < n_counts == size - 1:
        return "anchor"
    if n_counts == 2 and size == 4:
        return "pairs"
    if anchors and not roles.is_ordered:
        return "anchor"
    if (roles.choice or (n_counts and size == 1)) and "pairs" not in kinds:
        return ""  # the answers will show it
    if n_counts == size > 1:
        return "odd-one-out"
    anchors = anchors or header.with_word(words.CENTRE, roles.shown)
    if not (kinds or size > 3 or anchors):
        return ""
    sign = f"The column {header.cells[anchors[0]]!r} suggests an anchor. " if anchors else ""
    tasks = ("odd-one-out", "rank", "pairs") if size > 3 else ("anchor", "odd-one-out")
    choices = " or ".join(f"`task={task!r}`" for task in options.task or tasks)
    answer = " If one of these columns is the answer, name it by `choice` instead."
    raise InputError(
        f"{sign}Say which task {header.source} holds: {choices}."
        + answer * (size > 3 and roles.is_ordered)
    )


def anchor_first(header: Header, roles: Roles) -> tuple[int, ...]:
    """Return the columns of items, with one that is named like an anchor before the others."""
    anchor = header.with_word(words.ANCHOR, roles.shown)[:1] if len(roles.shown) > 2 else []
    if roles.is_ordered and anchor not in ([], [roles.shown[0]]):
        raise InputError(
            f"The anchor has to come first, but in {header.source} {header.cells[anchor[0]]!r} "
            "does not. Give the order with `columns='ANCHOR,CHOSEN,OTHER'`."
        )
    return (*anchor, *(at for at in roles.shown if at not in anchor))


def in_answer_order(header: Header, roles: Roles, options: Options) -> tuple[int, ...]:
    """Check columns whose order is the answer. The order on the screen would fit only noise."""
    name, shown, is_odd = header.source, roles.shown, roles.task in ("", "odd-one-out")
    is_ranking = len(shown) > 3 and (roles.task == "anchor" or "task" in roles.others)
    if len(shown) < 3 or is_ranking or options.choice_as or options.keys:
        best = (
            "If the options stand in the order chosen, name as many as were chosen: "
            f"`choice={header.listed(shown[1:3])}` for the best two."
        )
        raise InputError(
            f"Name the column of {name} that holds the answer with `choice`, or those with votes "
            f"with `counts`. {best if is_ranking and roles.task else header.listing()}"
        )
    if is_odd:
        named_odd, odd = header.with_word(words.ODD, shown), shown[0 if options.odd_first else -1]
        if len(named_odd) == 1 and odd not in named_odd:
            if options.columns or options.odd_first:
                raise InputError(
                    f"The options make {header.cells[odd]!r} the odd item, but {name} has a column "
                    f"{header.cells[named_odd[0]]!r}. Give `columns` in the order pair, pair, odd."
                )
            odd = named_odd[0]
        shown = (*(position for position in shown if position != odd), odd)
    signs = [at for at in header.matching(words.ANSWER) if at not in shown]
    signs += header.with_word(words.SIDE, shown)
    if signs and not header.with_word(words.OUTCOME, shown):
        outcome = header.cells[shown[{"anchor": 1, "pairs": 0}.get(roles.task, -1)]]
        counts = votes.count_like(header, {*shown, *roles.others.values()})
        fix = f"If it is the answer, add `choice={header.listed(signs[:1])}`."
        if signs[0] in shown:
            fix = votes.advice(header, counts) if counts[1:] else "Name the answer with `choice`."
        raise InputError(
            f"{name} has a column {header.cells[signs[0]]!r}, so the items may be in the order "
            f"shown. {fix} If {outcome!r} is always the one chosen, name that as the answer."
        )
    return shown
