"""Columns that count votes: one for each option, or for all options but one beside a total."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from pyro_vice.io.labels import whole_number
from pyro_vice.io.roles.header import Header
from pyro_vice.phrases import quoted

_VOTES = re.compile(r"^n |\b(votes?|counts?|tally|wins|freq|frequency)\b")
_TOTAL = re.compile(r"(n|num|votes?|counts?)?(total|all|outof|raters|people|subjects|shown)|n")


def named_counts(header: Header, shown: Sequence[int]) -> tuple[int, ...]:
    """Return the counts, if the header names one for each option, or for one of two and a total."""
    found = _by_option(header, shown)
    if len(found) == 1 and len(shown) == 3 and shown[0] not in found:
        counts = (*found.values(), *header.matching(_TOTAL)[:1])
        return counts if total_among(header, counts)[1] else ()
    is_whole = [*found] in (list(shown), list(shown[1:])) or (len(shown) == 4 and len(found) == 2)
    return tuple(found.values()) if is_whole and len(found) > 1 else ()


def uncounted_option(header: Header, shown: Sequence[int], counts: Sequence[int]) -> int:
    """Find which option has no count: the last, unless the names of the counts say otherwise."""
    are_pairs = len(shown) == 4 and len(counts) == 1
    options = shown[::2] if are_pairs else shown[-len(counts) - 1 :]
    found = _by_option(header, shown)
    return max((k for k, at in enumerate(options) if found.get(at) not in counts), default=0)


def count_like(header: Header, used: Collection[int]) -> list[int]:
    """Find unused columns that are named like counts, or adjacent ones with a sum or a total."""
    free = [at for at in range(header.table.width) if at not in used]
    whole = [at for at in free if len(_numbers(header, [at])) > 0.9 * len(header.sample(at))]
    # Such as `count`, `votes_1`, `n_total`, or `n_left` beside `left`; but not `n_select`.
    stems = {at: stem for at in whole if (stem := _counted(header, at)) is not None}
    named = [at for at, x in stems.items() if len(x) < 2 or x in (*header.plain, "chosen")]
    named += [*_by_option(header, [*used]).values(), *header.matching(_TOTAL)]
    named = [at for at in whole if at in named]
    for size in range(min(len(whole), 5), 1, -1) if len(named) < 2 else ():
        for some in (whole[start : start + size] for start in range(len(whole) - size + 1)):
            if some[-1] - some[0] >= size or not len(rows := _numbers(header, some)):
                continue
            is_varied = np.ptp(rows[:, :-1], axis=0).all()
            is_split = len(rows) > 3 and is_varied and not np.ptp(rows.sum(axis=1))
            is_bare = not header.present and len(free) == 2 and rows.max() < 100
            has_total = is_varied and named == some[-1:] and total_among(header, some)[1]
            if is_split or is_bare or has_total:
                return some
    is_row_number = len(named) == 1 and (np.diff(_numbers(header, named)[:5, 0]) == 1).sum() == 4
    return [] if is_row_number else named


def total_among(header: Header, counts: Sequence[int]) -> tuple[int | None, bool]:
    """Find one that is never below the sum of the others, and say whether it is surely a total."""
    rows = _numbers(header, counts)
    for values, at in zip(rows.T, counts, strict=True) if len(counts) > 1 and len(rows) else ():
        is_named = bool(header.present and _TOTAL.fullmatch(header.plain[at]))
        is_sure = is_named or (len(rows) >= 10 and not np.ptp(values))
        may_be = is_sure or (len(rows) >= 10 and at == counts[-1])
        if may_be and (2 * values >= rows.sum(axis=1)).all():
            return at, is_sure
    return None, False


def advice(header: Header, counts: Sequence[int]) -> str:
    """Say which keywords read these columns as votes."""
    total, is_sure = total_among(header, counts)
    start = f"{quoted(map(header.name, counts))} may hold vote counts."
    each = f"add `counts={header.listed(counts)}`"
    if total is None:
        return f"{start} If so, {each}."
    parts = [at for at in counts if at != total]
    rows = _numbers(header, [*parts, total])
    is_sum = len(parts) > 1 and (rows.sum(axis=1) == 2 * rows[:, -1]).all()
    beside = "" if is_sum else f", total={header.listed([total])}"
    fix = f"{header.name(total)!r} as their total, add `counts={header.listed(parts)}{beside}`"
    return f"{start} With {fix}." if is_sure else f"{start} With {fix}; if it is no total, {each}."


def _counted(header: Header, at: int) -> str | None:
    """What a column counts, by its name: "left" for `votes_left`. None if it is no count."""
    stem, found = _VOTES.subn("", " ".join(header.words(at)))
    return stem.replace(" ", "") if found else None


def _by_option(header: Header, shown: Sequence[int]) -> dict[int, int]:
    """For each column such as `option_1`, find the one such as `votes_1`."""
    found: dict[int, int] = {}
    for position in sorted(set(range(header.table.width)) - set(shown)):
        if stem := _counted(header, position):
            ending = [at for at in shown if header.plain[at].endswith(stem)]
            starting = [at for at in shown if header.plain[at].startswith(stem)]
            found |= dict.fromkeys((ending or starting)[:1], position)
    return {at: found[at] for at in shown if at in found}


def _numbers(header: Header, positions: Sequence[int]) -> np.ndarray:
    """The first rows in which these columns all hold whole numbers."""
    rows = [list(map(whole_number, row)) for row in header.rows(positions)]
    whole = [row for row in rows if all(map(str.isdecimal, row))]
    return np.array(whole, dtype=float).reshape(len(whole), len(positions))
