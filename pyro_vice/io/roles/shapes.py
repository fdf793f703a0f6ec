"""Tables that are not one trial a row, and unused columns that suggest such a table."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, pairwise
from statistics import fmean

from pyro_vice.io.cells import are_numbers, is_number, list_separator, looks_missing, split_list
from pyro_vice.io.roles import votes
from pyro_vice.io.roles.header import OUTCOME, Header
from pyro_vice.io.roles.known import Roles
from pyro_vice.io.sources.dialect import BY_PERSON
from pyro_vice.phrases import quoted

_VERDICT = re.compile(r"(is)?correct|label|y|result|outcome|acc|accuracy")
_CODES = {"-1", "0", "1", "2", "3", "true", "false"}
_MIRROR = re.compile(r"side|sides|mirror(ed)?|flip(ped)?|swap(ped)?|reversed?|counterbalanced?")
_RATING = re.compile(r"ratings?|score|(dis)?similarity|relatedness|distance|slider|likert|mean")
_SOME_ID = re.compile(r"(?!.*(trial|item|stim|triplet|block|set|list|cond|group)).*(id|code)|name")
_NO_ANSWER = {"correct", "corr", "expected", "predicted", "key", "condition", "block", "type"}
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
    rows = [row for row in header.rows(trial) if not any(map(looks_missing, row))]
    if not (separator := list_separator([cell for row in rows for cell in row], ",;| ")):
        return None
    lengths = [{len(split_list(cell, separator) or ()) for cell in row} for row in rows]
    agree = sum(len(one) == 1 and one != {1} for one in lengths)
    return separator if 2 * agree > len(rows) else None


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
    counts = votes.count_like(header, used - {*roles.counts}) if needs_choice else []
    if not (roles.has_votes or {*counts} <= {*roles.counts} or (counts[1:] and roles.choice)):
        yield f"each row is read as one answer, but {votes.advice(header, counts)}"
    elif needs_choice and roles.is_ordered and (found := _answer_like(header, shown, used)):
        yield (
            f"the order of the items is read as the answer, but the unused "
            f"{header.name(found[0])!r} looks like one. If so, add `choice={header.listed(found)}`."
        )
    yield from other_people(header, roles)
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


def other_people(header: Header, roles: Roles) -> Iterator[str]:
    """Without a column of participants, people may have a column each, or an unknown heading."""
    if "participant" in roles.others:
        return
    unused = set(range(header.table.width)) - {*roles.trial, *roles.others.values()}
    free = {at: header.sample(at) for at in sorted(unused)}
    if like := [at for at in free if len(roles.choice) == 1 and _is_like_answer(header, at, roles)]:
        yield (
            f"the unused {quoted(map(header.name, like))} may hold answers like those in "
            f"{header.name(roles.choice[0])!r}, which alone is read. {BY_PERSON}"
        )
    for at in header.matching(_SOME_ID):
        if 1 < len(set(free.get(at, ()))) < len(free[at]) / 2 and at not in like:
            yield (
                f"no column is read as the participants. If {header.name(at)!r} names them, add "
                f"`participant={header.listed([at])}`."
            )


def _is_like_answer(header: Header, at: int, roles: Roles) -> bool:
    """Whether a column holds answers of the same form, which often agree but not always."""
    rows = list(filter(all, header.rows([at, *roles.choice])))
    if len(rows) < 10 or _NO_ANSWER & {*header.words(at)}:
        return False
    own, given = zip(*rows, strict=True)
    is_alike = set(own) == set(given) or _is_among(header, at, roles.shown)
    changes = sum(one != following for one, following in pairwise(own))
    return is_alike and 4 * changes > len(rows) and 0 < sum(a == b for a, b in rows) < len(rows)


def _is_among(header: Header, at: int, shown: Sequence[int]) -> bool:
    """Whether this column holds one of each row's items, and not always the same column's."""
    rows = [row for row in header.table.top[header.depth :] if row[at]]
    places = {next((place for place in shown if row[place] == row[at]), None) for row in rows}
    return None not in places and len(places) > 1


def rating_column(header: Header, shown: Sequence[int]) -> int | None:
    """Find the one of three columns that holds a rating of the other two, and no items."""
    cells = {at: header.sample(at) for at in shown}
    is_numeric = {at: are_numbers(one) for at, one in cells.items()}
    for at in reversed(shown) if len(shown) == 3 and all(cells.values()) else ():
        own, pair = cells[at], [other for other in shown if other != at]
        items = {*cells[pair[0]], *cells[pair[1]]}
        is_foreign = 2 * sum(cell in items for cell in own) < len(own)
        mixed = [set(cells[other]) for other in pair if not is_numeric[other]]
        is_worded = any(fmean(map(is_number, labels)) <= 0.5 for labels in mixed)
        is_named = at in header.with_word(_RATING, shown) and (is_numeric[at] or is_foreign)
        is_scale = len(own) > 30 and (is_foreign or 2 * len(set(own)) < min(len(items), 24))
        is_scale &= at == shown[-1] and 2 * len(items) < len(own) and len(set(own)) > 1
        if is_named and not header.with_word(OUTCOME, shown):
            return at
        if is_numeric[at] and (is_scale or (len(own) > 2 and is_worded)):
            return at
    return None


def _answer_like(header: Header, shown: Sequence[int], used: Collection[int]) -> list[int]:
    """The one unused column that holds one of each row's items, or what could be its position."""
    found = []
    for at in set(range(header.table.width)) - set(used):
        cells = [cell.casefold() for cell in header.sample(at)]
        may_be_code = not header.present or _VERDICT.fullmatch(header.plain[at])
        changes = sum(one != following for one, following in pairwise(cells))
        is_code = may_be_code and set(cells) <= _CODES and changes >= len(set(cells)) > 1
        found += [at] if is_code or _is_among(header, at, shown) else []
    return found if len(found) == 1 and not header.with_word(OUTCOME, shown) else []


def _further_options(header: Header, shown: Sequence[int]) -> list[int]:
    """Unused columns that count on from the last of `shown`: stim3 after stim1, stim2."""
    found = re.fullmatch(r"(.*?)(\d\d?)", header.plain[shown[-1]]) if header.present else None
    more: list[int] = []
    while found and (name := f"{found[1]}{int(found[2]) + len(more) + 1}") in header.plain:
        more.append(header.plain.index(name))
    return more if found and found[1] not in ("v", "x") else []
