"""Turn the texts in a file into labels, and match labels, in the one way that all readers do."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from pyro_vice.errors import warn
from pyro_vice.io.cells import looks_missing
from pyro_vice.phrases import counted, quoted

_FOLDER_OR_ENDING = re.compile(r"(?i).*[/\\]|\.(jpe?g|png|webp|gif|bmp|tiff?|svg|wav|mp3|mp4)$")
_SPACING = re.compile(r"(?<!\d)\s|\s(?!\d)|\.$")  # but 1 12 is not 11 2
_INTEGER = re.compile(r"-?[0-9]{1,18}")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}[,.'\s][0-9]{3}")
_SPELT_OUT = re.compile(r"[+-]?\d{1,18}([.,]\d{0,30}([eE][+-]?\d\d?)?|[eE][+-]\d\d?)?")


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


def as_seen(text: str) -> str:
    """Equal for texts that look the same, but differ in how accents or spaces are stored."""
    if text.isascii():
        return text
    return re.sub("[\u200b\ufeff]", "", unicodedata.normalize("NFC", text)).replace("\xa0", " ")


def as_meant(text: str) -> str:
    """Equal also for texts that differ in case, spacing, leading zeros or a final period."""
    text = unicodedata.normalize("NFKC", as_seen(text)).casefold().replace("_", " ")
    text = whole_number(_SPACING.sub("", text))
    return str(int(text)) if is_integer(text) else text


@lru_cache(2**14)
def as_named(text: str) -> str:
    """Equal also for the names of one stimulus with and without its folder or its ending."""
    return as_meant(_FOLDER_OR_ENDING.sub("", text)) or text


def positions_of(
    labels: Sequence[str],
    items: Sequence[str],
    source: str = "",
    tell: Callable[[str], object] = warn,
) -> list[int]:
    """Find each label's position in `items`, or -1.

    A label that is not there may match in a looser spelling, if that is the spelling of only one
    label and only one item. If the `source` is named, a warning says so.

    >>> positions_of(["Teddy_Bear", "img/cat.png", "a", "A"], ["cat", "teddy bear", "a"])
    [1, 0, 2, -1]
    """
    found, distinct = {item: at for at, item in enumerate(items)}, dict.fromkeys(labels)
    for spelling in (as_seen, as_meant, as_named):
        if distinct.keys() <= found.keys():
            break
        ours, theirs = _unambiguous(distinct, spelling), _unambiguous(items, spelling)
        found |= {label: found[theirs[key]] for key, label in ours.items() if key in theirs}
    loose = [x for x in distinct if x in found and as_seen(x) != as_seen(items[found[x]])]
    if loose and source:
        tell(
            f"{source}: {counted(len(loose), 'label')} matched apart from case, spacing, folder "
            f"or file ending, such as {loose[0]!r} and {items[found[loose[0]]]!r}."
        )
    return [found.get(label, -1) for label in labels]


def _unambiguous(labels: Iterable[str], spelling: Callable[[str], str]) -> dict[str, str]:
    keys = {label: spelling(label) for label in labels}
    times = Counter(keys.values())
    return {key: label for label, key in keys.items() if times[key] == 1}


def find_labels(
    texts: list[str], counts: NDArray[np.int64], known: Sequence[str], missing: Sequence[str]
) -> tuple[list[str], NDArray[np.bool_]]:
    """Each text's label, "" for no item, and which texts are slips among integer ids.

    Among names every text is a name, `NA` too. Among integer ids, `NA` is a missing value.
    """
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
    # Of spellings that look the same, a known one is kept, or else the commonest.
    order = np.argsort(2 * counts + [as_seen(label) == label for label in labels]).tolist()
    spelling = {as_seen(labels[code]): labels[code] for code in order}
    spelling |= {as_seen(label): label for label in known}
    return [one if one in protected else spelling[as_seen(one)] for one in labels], is_stray


def in_natural_order(labels: Sequence[str]) -> tuple[str, ...]:
    if all(map(is_integer, labels)):
        return tuple(sorted(labels, key=lambda label: (int(label), label)))
    return tuple(sorted(labels))


def spelt_alike(labels: Sequence[str], kind: str) -> list[str]:
    """A warning about labels that may be one item, or one participant, spelt twice."""
    spellings = defaultdict(list)
    for label in labels:
        spellings[as_meant(label)].append(label)
    if not (alike := [group for group in spellings.values() if len(group) > 1]):
        return []
    shown = "; ".join(" and ".join(map(repr, sorted(group)[:3])) for group in alike[:3])
    more = f"; {counted(len(alike) - 3, 'more group')}" if len(alike) > 3 else ""
    return [
        "Labels that differ only in case, spacing or leading zeros are read as different "
        f"{kind}s: {shown}{more}. If they are the same {kind}, spell them alike."
    ]


def label_warnings(labels: Sequence[str], known: Sequence[str]) -> list[str]:
    """Labels that may be one item spelt twice, or no item at all."""
    warnings = spelt_alike(labels, "item")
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
            f"missing value, add `missing={doubtful[0]!r}`."
        )
    return warnings
