"""Names as they are compared, and as they are shown in messages."""

import difflib
import os
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache


@lru_cache(1)
def captions(items: tuple[str, ...]) -> tuple[str, ...]:
    """Items that are named by their files lose the folder and the ending that all share."""
    files = list(filter(is_file_name, items))
    folder = re.sub(r"[^/\\]*$", "", os.path.commonprefix(files))  # noqa: RUF071
    endings = {os.path.splitext(item)[1] for item in items}
    ending = endings.pop() if len(endings) == 1 and files else ""
    return tuple(item.removeprefix(folder).removesuffix(ending) for item in items)


def is_file_name(text: str) -> bool:
    return bool(re.fullmatch(r"\.[A-Za-z]\w{2,3}", os.path.splitext(text)[1]))


def plain_name(name: str) -> str:
    """A column name without case, spaces or punctuation: `Worker ID` is `worker_id`."""
    return re.sub(r"[\W_]", "", name.casefold())


def quoted(texts: Iterable[str], most: int = 5) -> str:
    """The first few texts, for a message."""
    texts = list(texts)
    shown = ", ".join(repr(text if len(text) < 60 else f"{text[:56]}...") for text in texts[:most])
    return shown + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def as_ranges(numbers: Iterable[int]) -> str:
    """Whole numbers in order, with runs of them shortened.

    >>> as_ranges([7, 1, 2, 3])
    '1 to 3, 7'
    """
    known = set(numbers)
    firsts = sorted(number for number in known if number - 1 not in known)
    lasts = sorted(number for number in known if number + 1 not in known)
    return ", ".join(f"{a} to {b}" if a < b else str(a) for a, b in zip(firsts, lasts, strict=True))


def from_ranges(text: str) -> list[int]:
    """The inverse of `as_ranges`."""
    ranges = re.findall(r"(\d+)(?:\s+to\s+(\d+))?", text)
    return [number for a, b in ranges for number in range(int(a), int(b or a) + 1)]


def by_reason(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {reason}" for reason, number in counts.items())


def suggestion(text: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or nothing."""
    by_lower_case = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(text.casefold(), by_lower_case, n=1, cutoff=0.7)
    if not nearest or text.isdecimal():
        return ""
    return f" Is {text!r} meant to be {by_lower_case[nearest[0]]!r}?"


def p_value(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"
