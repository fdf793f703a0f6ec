"""Where judgments came from, and what became of each row."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pyro_vice.phrases import from_ranges


class Session(NamedTuple):
    """One person's way through one list, on a site that `write_experiment` wrote."""

    participant: str
    list: int
    answered: int
    length: int  # of the list
    is_used: bool  # false if the person was excluded or filtered out
    site_lists: str  # the numbers of all the site's lists, such as "1 to 30"

    @property
    def is_finished(self) -> bool:
        return self.answered >= self.length


@dataclass(frozen=True)
class Reading:
    """How a source was read, in a form that is printed and stored with a run."""

    source: str = ""
    layout: str = ""
    rows_read: int = 0
    set_aside: Mapping[str, int] = field(default_factory=dict)  # reason -> rows
    excluded_participants: Mapping[str, str] = field(default_factory=dict)  # who -> why
    warnings: tuple[str, ...] = ()
    id_base: int | None = None  # the first item's id, if ids were positions in a list of items
    ids: tuple[str, ...] = ()  # or each item's id, if a table of items gave others
    files: tuple[str, ...] = ()  # the absolute path of each file and folder that was read
    exclusion_rules: tuple[str, ...] = ()  # each goes on from "participants who"
    sessions: tuple[Session, ...] = ()

    @property
    def open_lists(self) -> list[int]:
        """The site's lists that nobody finished, or only people who were left out."""
        lists = {number for one in self.sessions for number in from_ranges(one.site_lists)}
        return sorted(lists - {x.list for x in self.sessions if x.is_finished and x.is_used})

    @classmethod
    def pooled(cls, parts: Sequence["Reading"]) -> "Reading":
        """Of several sources together, whose ids no longer apply."""
        return cls(
            source=" and ".join(filter(None, (x.source for x in parts))),
            layout=" | ".join(dict.fromkeys(filter(None, (x.layout for x in parts)))),
            rows_read=sum(x.rows_read for x in parts),
            set_aside=dict(sum((Counter(x.set_aside) for x in parts), Counter[str]())),
            excluded_participants={k: v for x in parts for k, v in x.excluded_participants.items()},
            warnings=tuple(warning for x in parts for warning in x.warnings),
            files=tuple(dict.fromkeys(file for x in parts for file in x.files)),
            exclusion_rules=tuple(dict.fromkeys(rule for x in parts for rule in x.exclusion_rules)),
            sessions=tuple(session for x in parts for session in x.sessions),
        )
