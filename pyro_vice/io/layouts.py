"""Decide which column of a sheet plays which part."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from pyro_vice.errors import InputError
from pyro_vice.io.dialect import is_number
from pyro_vice.io.options import Options
from pyro_vice.io.sheets import FrameSheet, Sheet
from pyro_vice.phrases import counted, plain_name, quoted, suggestion


class _Known(NamedTuple):
    title: str
    task: str
    columns: tuple[str, ...]
    choice: str | None = None
    choice_as: str | None = None


# NEXT comes before SALMON: where a file has both, the former has names and the latter ids.
_KNOWN = (
    _Known("raw THINGS table", "odd-one-out", ("image1", "image2", "image3"), "choice", "from-1"),
    _Known("NEXT export", "anchor", ("center", "left", "right"), "answer", "item"),
    _Known("SALMON or tripletTools table", "anchor", ("head", "winner", "loser")),
    _Known("", "anchor", ("anchor", "chosen", "other")),
    _Known("", "odd-one-out", ("similar1", "similar2", "odd")),
    _Known("", "odd-one-out", ("pair1", "pair2", "odd")),
)
_PARTICIPANT = re.compile(r"(participant|subject|subj|worker)(id|nr|number)?|prolificpid")
_TIME = re.compile(r"(rt|responsetime|reactiontime)(s|ms)?")
_ODD = re.compile(r"odd(one|oneout|item)?|outlier|ooo")
_ANCHOR = re.compile(r"anchor|head|target|reference|ref|cent(er|re)|probe|query")
_ANSWER = re.compile(r"choice|response|answer|key")
_OUTCOME = re.compile(rf"{_ODD.pattern}|winner|loser|chosen|positive|negative")
_SIDE = re.compile(r"left|middle|right")
_NOT_AN_ITEM = re.compile(
    rf"{_PARTICIPANT.pattern}|{_TIME.pattern}|trial(id|nr|num|number|index)?|timestamp|session"
)
_HEADING = re.compile(
    "|".join(pattern.pattern for pattern in (_NOT_AN_ITEM, _OUTCOME, _SIDE, _ANCHOR, _ANSWER))
    + r"|(item|image|img|stim|stimulus|object|word|option|pair|similar|col|column|v|x)[123abc]"
    + r"|first|second|third|other"
)


@dataclass(frozen=True)
class Layout:
    """Columns are positions in the sheet."""

    task: str
    shown: tuple[int, ...]  # with fewer than three, the last holds a list of options
    title: str = ""
    choice: int | None = None
    choice_as: str | None = None
    same_trials: tuple[int, ...] = ()  # a second record of the outcome, which has to agree
    participant: int | None = None
    time: int | None = None
    filters: tuple[int, ...] = ()  # for `keep`, then for `drop`
    has_header: bool | None = None  # None if the first rows leave it open
    names: tuple[str, ...] = ()  # of all the sheet's columns

    @property
    def positions(self) -> list[int]:
        extras = [one for one in (self.choice, self.participant, self.time) if one is not None]
        return sorted({*self.shown, *self.same_trials, *self.filters, *extras})


class _Header:
    """A sheet's first row, taken as column names as far as anything suggests that it is."""

    def __init__(self, sheet: Sheet, options: Options) -> None:
        self.sheet = sheet
        if isinstance(sheet, FrameSheet):
            self.present: bool | None = sheet.header is not None
            cells = sheet.header or []
        else:
            cells = sheet.top[0]
            self.present = _has_header(sheet.top) if options.header is None else options.header
        self.cells = [] if self.present is False else cells
        self.plain = [plain_name(cell) for cell in self.cells]

    def find(self, name: str, flag: str) -> int:
        """A column by its name, or else by its number from 1."""
        matches = [i for i, cell in enumerate(self.cells) if cell == name]
        if not name.isdecimal():
            matches = matches or [i for i, one in enumerate(self.plain) if one == plain_name(name)]
        elif not (matches and self.present):
            if 1 <= int(name) <= self.sheet.width:
                return int(name) - 1
            matches = []
        if len(matches) > 1:
            raise InputError(
                f"{self.sheet.name} has {len(matches)} columns called {name!r}. Rename one, or "
                f"give {flag} the column's number, counting from 1."
            )
        if not matches:
            raise InputError(
                f"{self.sheet.name} has no column {name!r} for {flag}."
                f"{suggestion(name, self.cells)} {self.listing()}"
            )
        self.present = True
        return matches[0]

    def matching(self, pattern: re.Pattern[str]) -> list[int]:
        return [i for i, name in enumerate(self.plain) if self.present and pattern.fullmatch(name)]

    def listing(self) -> str:
        if not self.cells:
            return f"It has no header; its columns are numbered 1 to {self.sheet.width}."
        return f"Its {'header' if self.present else 'first row'} has {quoted(self.cells, 30)}."


def find_layout(sheet: Sheet, options: Options, needs_choice: bool) -> Layout:
    """Without `needs_choice`, the rows are questions: a choice is neither sought nor read."""
    header = _Header(sheet, options)
    stated = tuple(header.find(name, "--columns") for name in options.columns or ())
    layout = _recognise(header, stated, options, needs_choice) or _plain_layout(
        header, stated or _only_columns(header), options, needs_choice
    )
    if needs_choice:
        layout = _with_choice(layout, header, options)
    participant = _named_or_usual(header, options.participant, "--participant", _PARTICIPANT)
    if options.participant is None and participant in layout.shown:
        raise InputError(
            f"--columns includes {header.cells[participant]!r}, which in {sheet.name} seems to "
            f"name participants, not items. Columns count from 1. {header.listing()}"
        )
    time = _named_or_usual(header, options.rt, "--rt", _TIME) if options.screens_by_time else None
    if options.screens_by_time and time is None:
        raise InputError(
            f"Name the column of response times in {sheet.name} with --rt. {header.listing()}"
        )
    filters = [header.find(column, "--keep") for column, _ in options.keep]
    filters += [header.find(column, "--drop") for column, _ in options.drop]
    names = header.cells if header.present else [""] * sheet.width
    return replace(
        layout,
        participant=participant,
        time=time,
        filters=tuple(filters),
        has_header=header.present,
        names=tuple(name or f"column {number}" for number, name in enumerate(names, start=1)),
    )


def _has_header(top: list[list[str]]) -> bool | None:
    first, *rest = top
    if sum(bool(_HEADING.fullmatch(plain_name(cell))) for cell in first) >= min(3, len(first)):
        return True
    if all(is_number(cell) for cell in first if cell):
        return False
    above_numbers = [
        cell
        for position, cell in enumerate(first)
        if cell and rest and sum(is_number(row[position]) for row in rest) > 0.6 * len(rest)
    ]
    words = sum(not is_number(cell) and cell.lower() not in ("na", "nan") for cell in above_numbers)
    if words > 1 and 2 * words > len(above_numbers):
        return True
    return False if words == 0 and above_numbers else None


def _recognise(
    header: _Header, stated: tuple[int, ...], options: Options, needs_choice: bool
) -> Layout | None:
    found = []
    for known in _KNOWN:
        has_choice = known.choice is None or known.choice in header.plain or options.choice
        if set(known.columns) <= set(header.plain) and (has_choice or not needs_choice):
            shown = tuple(header.find(name, "--columns") for name in known.columns)
            if stated in ((), shown):
                found.append((known, shown))
    if not found:
        return None
    known, shown = found[0]
    if options.task not in (None, known.task) or options.odd_first:
        if stated and known.choice and options.choice and not options.odd_first:
            return None  # every part is spelt out, so the names merely coincide
        wanted = "--odd-first" if options.odd_first else f"the {options.task} task"
        raise InputError(
            f"By its columns {quoted(header.cells[i] for i in shown)}, {header.sheet.name} holds "
            f"{known.task} trials, which does not go with {wanted}. Check the file and the "
            "flags; if the names mislead, rename the columns."
        )
    layout = Layout(known.task, shown, known.title)
    if needs_choice and known.choice in header.plain:
        choice = header.find(known.choice, "--choice")
        if options.choice is None or header.find(options.choice, "--choice") == choice:
            others = [at for one, at in found[1:] if one.task == known.task and not one.choice]
            same_trials = others[0] if others else ()
            return replace(
                layout, choice=choice, choice_as=known.choice_as, same_trials=same_trials
            )
    return layout


def _only_columns(header: _Header) -> tuple[int, ...]:
    """The three columns of a table that has no others, but for row numbers and participants."""
    name, width = header.sheet.name, header.sheet.width
    if width < 3:
        raise InputError(
            f"{name} has {counted(width, 'column')}, but a trial needs three items. Separate "
            f"them by commas, semicolons, tabs or spaces. {header.listing()}"
        )
    others = set(header.matching(_PARTICIPANT))
    if header.present and width > 3 and header.plain[0] in ("", "unnamed0"):
        others.add(0)
    shown = tuple(position for position in range(width) if position not in others)
    if {"stimulus", "choices", "response"} <= set(header.plain):
        raise InputError(
            f"{name} looks like a jsPsych export. If `stimulus` is the anchor, add --columns "
            "stimulus,choices --choice response. If the odd one was picked from three, add "
            "--columns choices --choice response."
        )
    if len(shown) != 3 or set(shown) & set(header.matching(_NOT_AN_ITEM)):
        raise InputError(
            f"Cannot tell which columns of {name} hold the three items. Name them with --columns "
            "A,B,C in the order pair, pair, odd (or anchor, chosen, other, with --task anchor). "
            f"If another column holds the answer, add --choice COLUMN. {header.listing()}"
        )
    return shown


def _plain_layout(
    header: _Header, shown: tuple[int, ...], options: Options, needs_choice: bool
) -> Layout:
    name = header.sheet.name
    if len(set(shown)) < len(shown):
        raise InputError("--columns names one column twice. Name three different ones.")
    anchors = [position for position in header.matching(_ANCHOR) if position in shown]
    if anchors and options.task is None and len(shown) == 3:
        raise InputError(
            f"The column {header.cells[anchors[0]]!r} suggests that {name} holds anchor trials. "
            "Say which task it was: --task anchor or --task odd-one-out."
        )
    task = options.task or ("anchor" if len(shown) == 2 else "odd-one-out")
    if task == "anchor" and options.odd_first:
        raise InputError("--odd-first is for the odd-one-out task. Order anchors with --columns.")
    if task == "anchor" and anchors and shown[0] not in anchors and not options.columns:
        raise InputError(
            f"The anchor has to come first, but in {name} {header.cells[anchors[0]]!r} does not. "
            "Give the order with --columns ANCHOR,CHOSEN,OTHER."
        )
    if task == "odd-one-out" and needs_choice and options.choice is None:
        named_odd = [position for position in header.matching(_ODD) if position in shown]
        odd = shown[0] if options.odd_first else shown[-1]
        if len(named_odd) == 1 and odd not in named_odd:
            if options.columns or options.odd_first:
                raise InputError(
                    f"The flags make {header.cells[odd]!r} the odd item, but {name} has a column "
                    f"{header.cells[named_odd[0]]!r}. Give --columns in the order pair, pair, odd."
                )
            odd = named_odd[0]
        shown = (*(position for position in shown if position != odd), odd)
    return Layout(task, shown)


def _with_choice(layout: Layout, header: _Header, options: Options) -> Layout:
    if options.choice is not None:
        layout = replace(layout, choice=header.find(options.choice, "--choice"))
    if layout.choice is None:
        if len(layout.shown) < 3 or options.choice_as or options.keys:
            raise InputError(
                f"Name the column of {header.sheet.name} that holds the answer with --choice, or "
                f"give three --columns whose order holds it. {header.listing()}"
            )
        _refuse_order_shown(layout, header)
        return layout
    if options.odd_first:
        raise InputError("--odd-first and --choice both say which item was odd. Give one.")
    return replace(
        layout, choice_as=None if options.keys else options.choice_as or layout.choice_as
    )


def _refuse_order_shown(layout: Layout, header: _Header) -> None:
    """Taking the order on the screen for the answer would fit a model to noise."""
    if layout.title or set(header.matching(_OUTCOME)) & set(layout.shown):
        return
    answers = [one for one in header.matching(_ANSWER) if one not in layout.shown]
    sides = [one for one in header.matching(_SIDE) if one in layout.shown]
    if answers or sides:
        is_anchor = layout.task == "anchor"
        outcome = header.cells[layout.shown[1 if is_anchor else 2]]
        raise InputError(
            f"{header.sheet.name} has a column {header.cells[(answers or sides)[0]]!r}, so the "
            "items may be in the order shown. Name the column with the answer by --choice. If "
            f"{outcome!r} is always the {'chosen' if is_anchor else 'odd'} item, name that one."
        )


def _named_or_usual(
    header: _Header, name: str | None, flag: str, usual: re.Pattern[str]
) -> int | None:
    return next(iter(header.matching(usual)), None) if name is None else header.find(name, flag)
