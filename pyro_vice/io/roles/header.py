"""Whether a table has a header, and what the words in it suggest."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from pyro_vice.errors import InputError
from pyro_vice.io.cells import is_number, list_separator, stack, texts_of
from pyro_vice.io.sources.dialect import WHITESPACE
from pyro_vice.io.sources.table import Table
from pyro_vice.phrases import plain_name, quoted, suggestion

_ENOUGH_ROWS = 200_000  # for one of three items to recur
# These match plain names: no case, spaces or punctuation.
PARTICIPANT = re.compile(
    r"(participant|subject|subj|worker|respondent|prolific|mturk|mturkworker|sona)"
    r"((private|public)?id|[pu]id|uuid|nr|no|num|number|code|name|label)?|puid|ppid"
)
# Less sure, so they are tried later, and may be items.
PERSON = re.compile(
    r"(sub|sbj|pp|ppt|person|user|rater|annotator|observer|judge|turker|individual"
    r"|child|patient|student|volunteer|listener|informant|proband|vpn?)(id|nr|no|num|name|code)?"
    r"|[psu]id|(run|assignment|result|studyresult|jatosstudyresult)id"
)
SITES = re.compile(r"(site|lab|school|cohort|sample|study|exp|experiment|batch|wave)(id|nr|name)?")
SETS = re.compile(r"(stim|stimulus|item|image)?(set|category|domain|class)(id|nr|name)?")
TIME = re.compile(r"(rt|responsetime|reactiontime)(s|ms)?")
ODD = re.compile(r"odd(one|oneout|item)?|outlier|ooo")
ANCHOR = re.compile(r"anchor|head|target|reference|ref|probe|query|cue|standard")
CENTRE = re.compile(r"cent(er|re)")
ANSWER = re.compile(r"chosen|winner|answer|choice|selected|picked|clicks|ranking|resp(onse)?|key")
OUTCOME = re.compile(rf"{ODD.pattern}|winner|loser|chosen|positive|negative")
SIDE = re.compile(r"left|middle|right")
ITEM = re.compile(r"item|image|img|stim|stimulus|object|word|option|opt|ref|reference|o|s")
TRIAL = re.compile(r"trial(id|nr|num|number|index)?")
NOT_AN_ITEM = re.compile(rf"{PARTICIPANT.pattern}|{TIME.pattern}|{TRIAL.pattern}|timestamp|session")
_HEADING = re.compile(
    "|".join(one.pattern for one in (NOT_AN_ITEM, OUTCOME, SIDE, ANCHOR, CENTRE, ANSWER))
    + r"|(item|image|img|stim|stimulus|object|word|option|pair|similar|col|column|v|x)[123abc]"
    + r"|first|second|third|other"
)


class Header:
    """A table's first row, taken as column names as far as anything suggests that it is."""

    def __init__(self, table: Table, present: bool | None = None) -> None:
        self.table, self.source = table, table.name
        self.is_stated = present is not None
        self.present = table.has_header if table.has_header is not None else present
        if self.present is None:
            self.present = _has_header(table.top)
        self.cells = [] if self.present is False else table.top[0]
        self.plain = [plain_name(cell) for cell in self.cells]

    @property
    def depth(self) -> int:
        """How many rows it takes. Qualtrics adds one of questions and one of ids."""
        if not self.present:
            return 0
        for number, row in enumerate(self.table.top[1:3], start=2):
            if any(cell.startswith(('{"ImportId"', "{'ImportId'")) for cell in row):
                return number
        second = {plain_name(cell) for row in self.table.top[1:2] for cell in row}
        return 2 if second & set(self.plain) & {"startdate", "responseid"} else 1

    def sample(self, position: int) -> list[str]:
        """The filled cells of a column's first rows."""
        start = self.depth if self.present else int(self.present is None)
        return [row[position] for row in self.table.top[start:] if row[position]]

    def rows(self, positions: Sequence[int]) -> list[list[str]]:
        """These columns' cells in the first rows."""
        return [[row[at] for at in positions] for row in self.table.top[self.depth :]]

    def name(self, position: int) -> str:
        return (self.present and self.cells[position]) or f"column {position + 1}"

    def listed(self, positions: Iterable[int]) -> str:
        """These columns as the value of a keyword."""
        return repr(",".join((self.present and self.cells[at]) or str(at + 1) for at in positions))

    def words(self, position: int) -> list[str]:
        cell = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.cells[position]) if self.present else ""
        return re.findall(r"[^\W\d_]+|\d+", cell.casefold())

    def find(self, name: str, flag: str) -> int:
        """A column by its name, or else by its number from 1."""
        matches = [i for i, cell in enumerate(self.cells) if cell == name]
        if not name.isdecimal():
            matches = matches or [i for i, one in enumerate(self.plain) if one == plain_name(name)]
        elif not (matches and self.present):
            if 1 <= int(name) <= self.table.width:
                return int(name) - 1
            matches = []
        if len(matches) > 1:  # PsychoPy writes some columns twice
            loaded, _ = self.table.columns(matches)
            cells = [np.asarray(loaded[at][1:]) for at in matches]
            matches = matches[: 1 if all((one == cells[0]).all() for one in cells) else None]
        if len(matches) > 1:
            raise InputError(
                f"{self.source} has {len(matches)} columns called {name!r}. Rename one, or "
                f"give {flag} the column's number, counting from 1."
            )
        if not matches:
            raise InputError(
                f"{self.source} has no column {name!r} for {flag}."
                f"{suggestion(name, self.cells)} {self.listing()}"
            )
        self.present = True
        return matches[0]

    def find_all(self, names: Sequence[str], flag: str) -> tuple[int, ...]:
        if len(names) > 1 and ",".join(names) in self.cells:
            names = [",".join(names)]
        found = tuple(self.find(name, flag) for name in names)
        if len(set(found)) < len(found):
            raise InputError(f"{flag} names one column twice. Name different ones.")
        return found

    def matching(self, pattern: re.Pattern[str]) -> list[int]:
        return [i for i, name in enumerate(self.plain) if self.present and pattern.fullmatch(name)]

    def with_word(self, pattern: re.Pattern[str], among: Sequence[int]) -> list[int]:
        """Those whose name has such a word, which none of the others has."""
        words = {at: set(self.words(at)) for at in among}
        return [
            at
            for at in among
            for word in words[at]
            if pattern.fullmatch(word) and sum(word in other for other in words.values()) == 1
        ]

    def participants(self) -> list[int]:
        """The columns that may name participants, the likeliest first."""
        found = [*self.matching(PARTICIPANT), *self.matching(PERSON)]
        for at in self.matching(re.compile("responseid")):  # outside Qualtrics, it may be a trial's
            ids = self.sample(at)
            is_qualtrics = "startdate" in self.plain or all(one.startswith("R_") for one in ids)
            found += [at] * (is_qualtrics or len(set(ids)) < len(ids))
        return sorted(found, key=lambda at: set(self.sample(at)) <= {"BLINDED"})  # as in Gorilla

    def listing(self) -> str:
        if not self.cells:
            return f"It has no header; its columns are numbered 1 to {self.table.width}."
        return f"Its {'header' if self.present else 'first row'} has {quoted(self.cells, 30)}."

    def settle(self, shown: Sequence[int], known: Sequence[str]) -> list[str]:
        """Decide on a first row of words, and return any doubt. Items recur; headings do not."""
        table = self.table
        first = [table.top[0][position] for position in shown]
        if self.present is not None:
            may_be_header = table.has_header is None and not (self.is_stated or self.present)
            if may_be_header and first == ["0", "1", "2"] and table.separator != WHITESPACE:
                return [
                    f"{self.source} starts with 0, 1, 2, which is read as a trial. If that is the "
                    "header that pandas writes, add `header=True`; if not, `header=False`."
                ]
            return []
        self.present = len(shown) < 3 and list_separator(first[-1:]) is None
        if len(shown) < 3 or set(first) & set(known):
            return []
        loaded, blank = table.columns(shown)
        items = stack(loaded[position][:_ENOUGH_ROWS] for position in shown)
        codes = items.codes.reshape(len(shown), -1)
        others = codes[:, ~blank[:_ENOUGH_ROWS] & (codes != codes[:, :1]).any(axis=0)]
        times = np.bincount(others.ravel(), minlength=len(items.categories))
        if not others.size or times[1:][np.isin(texts_of(items)[1:], first)].any():
            return []
        is_few, recur = others.shape[1] < 10, (times > 1)[others].any(axis=0).mean() > 0.9
        self.present = any(_HEADING.fullmatch(plain_name(cell)) for cell in first)
        if self.present and (is_few or recur):
            return []
        self.present = bool(known or (recur and not is_few))
        return [
            f"The first row of {self.source} ({quoted(first)}) shares no item with the others and "
            f"is read as {'a header' if self.present else 'a trial'}. If that is wrong, add "
            f"`header={not self.present}`."
        ]


def _has_header(top: list[list[str]]) -> bool | None:
    first, *rest = top
    plain = [plain_name(cell) for cell in first]
    if sum(bool(_HEADING.fullmatch(name)) for name in plain) >= min(3, len(first)):
        return True
    if len(first) > 3 and (any(map(PARTICIPANT.fullmatch, plain)) or "responseid" in plain):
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
