"""Tables that are not one trial a row, and unused columns that suggest such a table."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, pairwise

from pyro_vice.io.cells import list_separator, looks_missing, split_list
from pyro_vice.io.roles.header import OUTCOME, Header
from pyro_vice.io.roles.known import Roles
from pyro_vice.phrases import quoted

_VOTES = re.compile(r"votes?|counts?|tally|wins|freq|frequency")
_VERDICT = re.compile(r"(is)?correct|label|y|result|outcome|acc|accuracy")
_CODES = {"-1", "0", "1", "2", "3", "true", "false"}
_MIRROR = re.compile(r"side|sides|mirror(ed)?|flip(ped)?|swap(ped)?|reversed?|counterbalanced?")
_NOT_MIRROR = {"chosen", "choice", "response", "resp", "correct"}


def repeat_offsets(header: Header, trial: Sequence[int]) -> tuple[int, ...]:
    """How far to the right the columns of one trial recur, starting with 0."""
    room = header.table.width - max(trial)
    if not header.present:
        return tuple(range(0, room, max(trial) - min(trial) + 1))
    # pandas tells equal names apart by .1, .2 and so on.
    stems = [re.sub(r"\d", "", name) for name in header.plain]
    for step in range(1, room):
        offsets, used = [0], set(trial)
        for offset in range(step, room, step):
            moved = [at + offset for at in trial]
            if used & set(moved) or any(stems[at] != stems[at + offset] for at in trial):
                break
            offsets.append(offset)
            used.update(moved)
        if len(offsets) > 1:
            return tuple(offsets)
    return (0,)


def holds_more_trials(header: Header, shown: Sequence[int], trial: Sequence[int]) -> bool:
    """Whether the columns recur, with items like the first trial's."""
    offsets = repeat_offsets(header, trial)
    if len(offsets) == 1:
        return False
    first, second = ([header.sample(at + offset) for at in shown] for offset in offsets[:2])
    items, more = set(chain(*first)), list(chain(*second))
    same = all(one == other for one, other in zip(first, second, strict=True))
    if header.present or same:
        return not same
    is_varied = all(len(set(cells)) > min(2, len(cells) - 1) for cells in second)
    is_sparse = len(items) > 0.7 * len(more) and len(offsets) > 2
    return is_varied and (is_sparse or 3 * sum(cell in items for cell in more) > len(more))


def packed_separator(header: Header, trial: Sequence[int]) -> str | None:
    """What joins the trials in a cell, if each of these columns has equally many in a row."""
    rows = [[row[at] for at in trial] for row in header.table.top[header.depth :]]
    rows = [row for row in rows if not any(map(looks_missing, row))]
    if not (separator := list_separator([cell for row in rows for cell in row], ",;| ")):
        return None
    lengths = [{len(split_list(cell, separator) or ()) for cell in row} for row in rows]
    agree = sum(len(one) == 1 and one != {1} for one in lengths)
    return separator if 2 * agree > len(rows) else None


def vote_columns(header: Header, shown: Sequence[int]) -> tuple[int, ...]:
    """A column such as `votes_1` for each option such as `option_1`, if the header has them."""
    found: dict[int, int] = {}
    for position in sorted(set(range(header.table.width)) - set(shown)):
        words = header.words(position)
        rest = "".join(word for word in words if not _VOTES.fullmatch(word))
        if rest and rest != "".join(words):
            ending = [at for at in shown if header.plain[at].endswith(rest)]
            starting = [at for at in shown if header.plain[at].startswith(rest)]
            found |= dict.fromkeys((ending or starting)[:1], position)
    options = [at for at in shown if at in found]
    is_whole = options in (list(shown), list(shown[1:])) or (len(shown) == 4 and len(found) == 2)
    return tuple(found[at] for at in options) if is_whole and len(found) > 1 else ()


def unused_columns(header: Header, roles: Roles, needs_choice: bool) -> Iterator[str]:
    """Say which of the columns that are not read may matter."""
    shown, used = roles.shown, {*roles.trial, *roles.others.values()}
    if len(shown) > 2 and holds_more_trials(header, shown, roles.trial):
        yield (
            "the columns that are not read look like more trials side by side. Only each row's "
            "first trial is read. To read them all, add `side_by_side=True`."
        )
        return
    if more := [at for at in _further_options(header, shown) if at not in used]:
        yield (
            f"{header.listed(more)} is not read, but looks like more items of the same trials. "
            f"If so, give `columns={header.listed([*shown, *more])}`."
        )
    if needs_choice and not roles.counts and (counts := count_like(header, used)):
        yield (
            f"the unused {quoted(map(header.name, counts))} may hold vote counts, yet each row is "
            f"read as one trial. To use them, add `counts={header.listed(counts)}`."
        )
    elif needs_choice and roles.is_ordered and (found := _answer_like(header, shown, used)):
        yield (
            f"the order of the items is read as the answer, but the unused "
            f"{header.name(found[0])!r} looks like one. If so, add `choice={header.listed(found)}`."
        )
    answers = {cell for at in roles.choice for cell in header.sample(at)}
    is_by_side = answers and answers.isdisjoint(header.sample(shown[-1]))
    for at in sorted(set(range(header.table.width)) - used) if is_by_side else ():
        words, values = set(header.words(at)), sorted(set(header.sample(at)))
        if len(values) == 2 and any(map(_MIRROR.fullmatch, words)) and not words & _NOT_MIRROR:
            yield (
                f"{header.name(at)!r} may say that the options were mirrored on the screen in some "
                f"rows. If so, add `mirrored={{{header.listed([at])}: VALUE}}`, with the one of "
                f"{quoted(values)} that marks those rows."
            )


def count_like(header: Header, used: Collection[int]) -> list[int]:
    """Unused columns of whole numbers: named like counts, or two with the same sum in each row."""
    samples = {at: header.sample(at) for at in range(header.table.width) if at not in used}
    whole = {at: cells for at, cells in samples.items() if cells and all(map(str.isdecimal, cells))}
    named = [
        at
        for at in samples
        if (words := header.words(at))
        and (any(map(_VOTES.fullmatch, words)) or (words[0] == "n" and at in whole))
        and not {"trial", "trials", "click", "word", "frame", "block", "this"} & set(words)
    ]
    for at in whole:
        if not named and len(set(whole[at])) > 1 and len(whole[at]) == len(whole.get(at + 1, ())):
            sums = {int(a) + int(b) for a, b in zip(whole[at], whole[at + 1], strict=True)}
            named = [at, at + 1] if len(sums) == 1 and len(whole[at]) > 3 else []
    if not named and not header.present and len(whole) == len(samples) == 2:
        return list(whole) if max(map(int, chain(*whole.values()))) < 100 else []
    return named


def _answer_like(header: Header, shown: Sequence[int], used: Collection[int]) -> list[int]:
    """The one unused column that holds one of each row's items, or what could be its position."""
    rows, found = header.table.top[header.depth :], []
    for at in set(range(header.table.width)) - set(used):
        cells = [cell.casefold() for cell in header.sample(at)]
        places = {next((p for p in shown if row[p] == row[at]), None) for row in rows if row[at]}
        may_be_code = not header.present or _VERDICT.fullmatch(header.plain[at])
        changes = sum(one != following for one, following in pairwise(cells))
        is_code = may_be_code and set(cells) <= _CODES and changes >= len(set(cells)) > 1
        found += [at] if is_code or (None not in places and len(places) > 1) else []
    return found if len(found) == 1 and not header.with_word(OUTCOME, shown) else []


def _further_options(header: Header, shown: Sequence[int]) -> list[int]:
    """Unused columns that count on from the last of `shown`: stim3 after stim1, stim2."""
    found = re.fullmatch(r"(.*?)(\d\d?)", header.plain[shown[-1]]) if header.present else None
    more: list[int] = []
    while found and (name := f"{found[1]}{int(found[2]) + len(more) + 1}") in header.plain:
        more.append(header.plain.index(name))
    return more if found and found[1] not in ("v", "x") else []
