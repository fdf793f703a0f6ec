"""The `Roles` of columns, and the headers that give them by themselves."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pyro_vice.data.tasks import TASKS
from pyro_vice.io.cells import are_numbers, is_number
from pyro_vice.io.roles.header import ANCHOR, ANSWER, ITEM, ODD, Header


class _Layout(NamedTuple):
    title: str
    task: str
    columns: tuple[str, ...]  # the first is a pattern
    answers: tuple[str, ...] = ()  # none if the order of the columns holds the answer
    choice_as: str | None = None
    keys: Mapping[str, int] | None = None


@dataclass
class Roles:
    """What a table's columns hold. Columns are positions in the table."""

    shown: tuple[int, ...]  # with fewer than three, the last holds a list
    task: str = ""  # none while nothing says which it is
    title: str = ""
    choice: tuple[int, ...] = ()
    choice_as: str | None = None
    keys: Mapping[str, int] | None = None
    is_ordered: bool = False  # the order of `shown` is the answer, not the screen's
    counts: tuple[int, ...] = ()
    total: int | None = None  # which of `counts` is the total, in place of that option's votes
    # participant, time, task, "keep NAME" and likewise drop, mirrored and carry, and "same 0" on:
    # a second record of the outcome, which has to agree.
    others: dict[str, int] = field(default_factory=dict)
    names: tuple[str, ...] = ()  # of all the table's columns
    header_rows: int = 0
    task_is_guessed: bool = False  # so the answers may yet show an anchor
    offsets: tuple[int, ...] = (0,)  # of the trials that stand side by side
    packed: str | None = None  # what joins several trials in a cell
    size: int = 0  # the most items in a trial, once lists are taken apart
    form: str = ""  # in which the answers turn out to be given
    warnings: list[str] = field(default_factory=list)

    @property
    def trial(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys((*self.shown, *self.choice, *self.counts)))

    @property
    def has_votes(self) -> bool:
        """Whether the answer is a count for each option."""
        return bool(self.counts) and not (self.choice or self.is_ordered)

    @property
    def is_numeric(self) -> bool:
        return bool(self.task) and TASKS[self.task].response.is_numeric

    def named(self, positions: Sequence[int], separator: str = ", ") -> str:
        return separator.join(self.names[position] for position in positions)

    def listed(self, positions: Sequence[int]) -> str:
        """These columns as the value of a keyword."""
        return repr(re.sub(r"\bcolumn (?=\d)", "", self.named(positions, ",")))


SESSION_COLUMNS = ("session", "trial", "list", "listlength", "sitelists")  # of our own site
_ODD = "odd-one-out"
_ANSWERS = ("chosen", "winner", "answer", "choice", "selected", "picked", "response", "resp", "key")
_MLDS = ("response", "resp"), None, {"1": 0, "0": 1}  # 1: the later levels differ more
# Those that have the screen order come first.
_LAYOUTS = (
    _Layout("raw THINGS table", _ODD, ("image1", "image2", "image3"), ("choice",), "from-1"),
    _Layout("NEXT export", "anchor", ("center", "left", "right"), ("answer", "winner"), "item"),
    _Layout("", "anchor", (ANCHOR.pattern, "left", "right"), _ANSWERS),
    _Layout("MLDS table", "pairs", ("s1", "s2", "s3", "s4"), *_MLDS),
    _Layout("MLDS table", "anchor", ("s2", "s1", "s3"), *_MLDS),
    _Layout("", "pairs", ("a1", "a2", "b1", "b2"), _ANSWERS),
    _Layout("", "pairs", ("pair1a", "pair1b", "pair2a", "pair2b"), (*_ANSWERS, "choice1")),
    _Layout("SALMON or tripletTools table", "anchor", ("head", "winner", "loser")),
    _Layout("", "anchor", ("anchor", "chosen", "other")),
    _Layout("", "anchor", ("anchor", "positive", "negative")),
    _Layout("", _ODD, ("similar1", "similar2", "odd")),
    _Layout("", _ODD, ("pair1", "pair2", "odd")),
)
_RANKS = re.compile(r"rank|choice|chosen|pick|selected|answer|response")


def known_layouts(header: Header, items: Sequence[str]) -> list[Roles]:
    """Every known set of columns, the best first. Names beat ids, which files may not share."""

    def is_worse(known: Roles) -> tuple[bool, bool, int]:
        samples = [header.sample(position) for position in known.shown]
        has_names = {not are_numbers(sample) for sample in samples}
        cells = [cell for sample in samples for cell in sample]
        is_empty = not all(samples) and len(header.table.top) < 200
        is_markup = any(cell.startswith("<") for cell in cells)
        is_listed = not items or not set(items).isdisjoint(cells)
        kind = 1 if not any(has_names) else 0 if is_listed else 2
        return is_empty or len(has_names) > 1, is_markup, kind

    found = [known for layout in _LAYOUTS for known in _matches(header, layout)]
    ids = next((known.shown for known in found if known.title.startswith("SALMON")), ())
    for known in found if ids else ():
        are_ids = [are_numbers(header.sample(at)) for at in (ids[1], known.shown[1])]
        if known.choice == ids[1:2] and are_ids == [True, False]:
            known.choice_as, known.others = "id", {f"same {k}": at for k, at in enumerate(ids)}
            chosen = chosen_names(header.rows(ids + known.shown))
            if sum(map(is_number, chosen)) > len(chosen) / 50:
                known.choice = ()  # too few rows show whose id is which, so the ids are read
    return sorted(found, key=is_worse)


def _matches(header: Header, layout: _Layout) -> Iterator[Roles]:
    """The names may share a beginning and an end, as in `target_left` or `head_filename`."""
    first, *others = layout.columns
    is_numbered = others[-1][-1].isdigit()
    for position, name in enumerate(header.plain):
        if not (found := re.fullmatch(rf"(.*?)(?:{first})(.*)", name)):
            continue
        before, after = found.groups()
        names = [name, *(before + other + after for other in others)]
        if not set(names) <= set(header.plain) or (is_numbered and (before or after)):
            continue
        if is_numbered and others[-1][:-1] + str(int(others[-1][-1]) + 1) in header.plain:
            continue  # a larger set
        answers = [before + one + after for one in layout.answers]
        answers += [] if layout.choice_as == "item" and after else layout.answers
        choice = tuple(header.plain.index(one) for one in answers if one in header.plain)[:1]
        given = [cell.removesuffix(".0") for at in choice for cell in header.sample(at)]
        if layout.keys and sum(cell in (*layout.keys, "NA") for cell in given) <= 0.9 * len(given):
            continue
        shown = (position, *(header.find(one, "`columns`") for one in names[1:]))
        if first == "center" and choice and _is_chosen(header, shown, choice[0]):
            yield Roles(tuple(sorted(shown)), "odd-one-out", choice=choice)  # places on the screen
            continue
        # Other labs use the same header with other answers, which then show their own form.
        is_other = layout.choice_as == "from-1" and not set(given) <= {"1", "2", "3"}
        form = None if is_other else layout.choice_as
        yield Roles(shown, layout.task, layout.title, choice, form, layout.keys, not layout.answers)


def chosen_names(rows: Iterable[Sequence[str]]) -> list[str]:
    """Name each winner, from rows of the ids of head, winner and loser, then the names as shown."""
    names: dict[str, set[str]] = {}
    for head, winner, loser, anchor, *options in (rows := list(rows)):
        for one, possible in ((head, {anchor}), (winner, {*options}), (loser, {*options})):
            names[one] = names.get(one, possible) & possible
    chosen = []
    for _, winner, loser, _, *options in rows:
        left = names[winner] if len(names[winner]) == 1 else {*options} - names[loser]
        chosen.append(min(left) if winner and len(left) == 1 else winner)
    return chosen


def _is_chosen(header: Header, shown: Sequence[int], choice: int) -> bool:
    """Whether the first of these columns is the answer too often to be an anchor."""
    rows = [row for row in header.rows((choice, *shown)) if row[0]]
    return sum(row[0] == row[1] not in row[2:] for row in rows) > max(1, len(rows) / 10)


def numbered_layout(header: Header) -> Roles | None:
    """Items in `item_1`, `item_2` and so on, perhaps after an anchor, and perhaps an answer."""
    stems = families(header, ITEM)
    if len(stems) > 1 and "item" not in stems:
        return None
    options = stems.get("item") or next(iter(stems.values()), ())
    anchor = tuple(at for at, name in enumerate(header.plain) if ANCHOR.fullmatch(name))[:1]
    if len(options) < 2 or len(anchor + options) < 3:
        return None
    answers = [at for at, x in enumerate(header.plain) if ANSWER.fullmatch(x) or ODD.fullmatch(x)]
    answers.sort(key=lambda at: (*_ANSWERS, header.plain[at]).index(header.plain[at]))
    choice = next(iter(families(header, _RANKS).values()), tuple(answers[:1]))
    if not (header.present or anchor or choice):
        return None  # such names could be the items of a first trial
    is_odd = len(choice) == 1 and ODD.fullmatch(header.plain[choice[0]])
    task = "odd-one-out" if is_odd else "anchor" if anchor else ""
    return Roles(options if is_odd else anchor + options, task, choice=choice)


def families(header: Header, stems: re.Pattern[str]) -> dict[str, tuple[int, ...]]:
    """The columns that share a stem and count up from 0, 1 or a."""
    members: dict[str, dict[int, int]] = defaultdict(dict)
    for position, name in enumerate(header.plain):
        if found := re.fullmatch(rf"({stems.pattern})(\d\d?|[a-h])", name):
            stem, number = found.groups()
            place = int(number) if number.isdecimal() else ord(number) - 96
            members[stem].setdefault(place, position)
    return {
        stem: tuple(columns[number] for number in sorted(columns))
        for stem, columns in members.items()
        if min(columns) <= 1 and max(columns) - min(columns) == len(columns) - 1
    }
