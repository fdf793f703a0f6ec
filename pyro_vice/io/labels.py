"""Turn the texts in a file into item labels, and place those on a list of items."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyro_vice.errors import InputError
from pyro_vice.phrases import counted, quoted

_MISSING_MARKS = {"na", "n/a", "#n/a", "<na>", "nan", "null", "none", "undefined", "-", "--", "."}
_INTEGER = re.compile(r"-?[0-9]{1,18}")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}[,.'\s][0-9]{3}")
_SPELT_OUT = re.compile(r"[+-]?\d{1,18}([.,]\d{0,30}([eE][+-]?\d\d?)?|[eE][+-]\d\d?)?")


def looks_missing(text: str) -> bool:
    return not text or text.casefold() in _MISSING_MARKS


def is_integer(text: str) -> bool:
    return _INTEGER.fullmatch(text) is not None


def whole_number(text: str) -> str:
    """`3.0` and `3.000e+00` as `3`. Any other text, `007` too, stays as it is."""
    if is_integer(text) or not _SPELT_OUT.fullmatch(text):
        return text
    value = Decimal(text.replace(",", "."))
    return str(int(value)) if value == int(value) else text


def whole_numbers(texts: list[str]) -> list[str]:
    """As `whole_number`, but beside 999 and with no 1001 in sight, 1,000 is a thousand."""
    digits = {len(text) for text in texts if is_integer(text)}
    has_groups = max(digits, default=0) == 3
    return [
        re.sub(r"\D", "", text) if has_groups and _GROUPED.fullmatch(text) else whole_number(text)
        for text in texts
    ]


class Vocabulary(NamedTuple):
    """For each text in the columns of items."""

    labels: list[str]  # "" where the text stands for no item
    is_stray: NDArray[np.bool_]  # a slip among integer ids
    are_ids: bool


def find_labels(
    texts: list[str], counts: NDArray[np.int64], known: Sequence[str], missing: Sequence[str]
) -> Vocabulary:
    """Among names every text is a name, `NA` too. Among integer ids, `NA` is a missing value."""
    protected = set(known)
    numbers = whole_numbers(texts)
    is_id = np.array([is_integer(number) for number in numbers])
    is_mark = np.array([looks_missing(text) for text in texts])
    is_padded = any(re.fullmatch(r"0\d+", text) for text in texts)
    n_ids, n_others = counts[is_id].sum(), counts[~is_id & ~is_mark].sum()
    are_ids = bool(n_ids and n_ids >= 9 * n_others)
    labels, is_stray = list(texts), np.zeros(len(texts), dtype=bool)
    for i, text in enumerate(texts):
        if text in missing or numbers[i] in missing:
            labels[i] = ""
        elif are_ids and text not in protected:
            labels[i] = "" if is_mark[i] and not is_padded else numbers[i]
            is_stray[i] = counts[i] == 1 and not is_id[i] and not is_mark[i]
    return Vocabulary(labels, is_stray, are_ids)


def in_natural_order(labels: Sequence[str]) -> tuple[str, ...]:
    if all(map(is_integer, labels)):
        return tuple(sorted(labels, key=lambda label: (int(label), label)))
    return tuple(sorted(labels))


def find_id_base(source: str, labels: Sequence[str], items: Sequence[str]) -> int | None:
    """Whether ids count the items from 0 or from 1. None if the labels are names."""
    if set(labels) <= set(items) or not all(map(is_integer, labels)):
        return None
    low, high, size = min(map(int, labels)), max(map(int, labels)), len(items)
    bases = [base for base in (0, 1) if low >= base and high < size + base]
    span = f"The ids in {source} run from {low} to {high}, and --items lists {size:,} items"
    if not bases:
        raise InputError(
            f"{span}, so they count it neither from 0 nor from 1. Check that the list is complete "
            "and that the columns hold items. If an id stands for no answer, add --missing ID."
        )
    if len(bases) == 2:
        raise InputError(
            f"{span}, so the first item, {items[0]!r}, could be 0 or 1. Say which with "
            "--id-base 0 or --id-base 1."
        )
    return bases[0]


def positions_in(items: Sequence[str], labels: Sequence[str], id_base: int | None) -> list[int]:
    """Each label's position in `items`, or -1."""
    if id_base is None:
        positions = {item: position for position, item in enumerate(items)}
        return [positions.get(label, -1) for label in labels]
    ids = [int(label) - id_base if is_integer(label) else -1 for label in labels]
    return [one if 0 <= one < len(items) else -1 for one in ids]


def label_warnings(labels: Sequence[str], known: Sequence[str]) -> list[str]:
    """Labels that may be one item spelt twice, or no item at all."""
    warnings = []
    spellings = defaultdict(list)
    for label in labels:
        folded = re.sub(r"[\s_\u200b\ufeff]", "", unicodedata.normalize("NFKC", label).casefold())
        spellings[str(int(folded)) if is_integer(folded) else folded].append(label)
    if alike := [group for group in spellings.values() if len(group) > 1]:
        shown = "; ".join(" and ".join(map(repr, sorted(group)[:3])) for group in alike[:3])
        more = f"; {counted(len(alike) - 3, 'more group')}" if len(alike) > 3 else ""
        warnings.append(
            "Labels that differ only in case, spacing or leading zeros are read as different "
            f"items: {shown}{more}. If they are the same item, spell them alike."
        )
    unlisted = sorted(set(labels) - set(known))
    ids = sorted(int(label) for label in unlisted if is_integer(label))
    doubtful = [label for label in unlisted if looks_missing(label)]
    if len(ids) > 3 and 2 * len(ids) > len(labels):
        doubtful = [label for label in unlisted if not is_integer(label)]
        doubtful += [str(ids[0])] if ids[0] < 0 <= ids[1] else []
        doubtful += [str(ids[-1])] if ids[-1] > 20 * max(ids[-2], 1) else []
    if doubtful:
        warnings.append(
            f"Read as an item, though unlike the others: {quoted(doubtful)}. If it marks a "
            f"missing value, add --missing={doubtful[0]}."
        )
    return warnings
