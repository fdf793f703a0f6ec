"""Columns of text cells, and the numbers and lists that cells spell out."""

import ast
import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyro_vice.errors import InputError

# Each text is held once, so that work on text does not grow with the rows.
Column: TypeAlias = pd.Categorical
Mask = NDArray[np.bool_]

_EMPTY = Column([], pd.Index([""], dtype=str))
_TRUTH = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_MISSING_MARKS = {"na", "n/a", "#n/a", "<na>", "nan", "null", "none", "undefined", "-", "--", "."}
_BRACKETED = re.compile(r"\[|c?\(.*,.*\)$", re.DOTALL)
_DECIMAL = re.compile(r"[+-]?[\d.,\s'\u2019]*([,.])\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([,.])\d{3}")


def column_of(codes: Any, texts: Iterable[str]) -> Column:
    """Make the column whose rows hold `texts[codes]`. The texts may repeat."""
    merged, distinct = pd.factorize(np.array(list(texts), dtype=object))
    codes = codes if len(distinct) == len(merged) else merged.take(codes)
    return Column.from_codes(codes, pd.Index(distinct, dtype=str), validate=False)


def constant(text: str, size: int) -> Column:
    return column_of(np.zeros(size, dtype=np.int8), [text])


def texts_of(column: Column) -> list[str]:
    return column.categories.tolist()


def mapped(column: Column, change: Callable[[str], str]) -> Column:
    changed = list(map(change, texts := texts_of(column)))
    return column if changed == texts else column_of(column.codes, changed)


def where(column: Column, test: Callable[[str], object] = bool) -> Mask:
    """Mark the rows whose text passes `test`, or that have any text."""
    passes = np.array([bool(test(text)) for text in texts_of(column)], dtype=bool)
    return passes.take(column.codes) if passes.any() else np.zeros(len(column), dtype=bool)


def commonest(column: Column) -> list[str]:
    """List the texts that occur, the most frequent first."""
    counts = np.bincount(column.codes)
    return list(column.categories[np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]])


def stack(parts: Iterable[Column]) -> Column:
    """Put one column below the other. Code 0 is always the empty text."""
    return pd.api.types.union_categoricals([_EMPTY, *parts])


def cell_text(value: Any) -> str:
    """Spell a value from a DataFrame, array or workbook as a CSV file would hold it."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str):
        return str(value).strip()
    if isinstance(value, list | tuple | np.ndarray):
        return json.dumps([cell_text(element) for element in value])
    if pd.isna(value):
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def lacks_category(text: str) -> bool:
    """As `looks_missing`, but "none" may name a category, as it does for a medication."""
    return text == "?" or (looks_missing(text) and text.casefold() != "none")


def looks_missing(text: str) -> bool:
    return not text or text.casefold() in _MISSING_MARKS


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def are_numbers(texts: Sequence[str]) -> bool:
    """Whether most are, so that one odd cell changes nothing."""
    return 2 * sum(map(is_number, texts)) >= len(texts)


def number_in(text: str, decimal: str | None = None) -> float | None:
    """Read a number, or yes or no. Given the `decimal` mark, other marks part the thousands."""
    if decimal is not None:
        marks = ",.".replace(decimal, "") + r"\s'\u2019"
        if re.match(rf"[+-]?[1-9]\d{{0,2}}([{marks}]\d{{3}})+(\D|$)", text):
            text = re.sub(rf"[{marks}](?=\d{{3}})", "", text)
        text = text.replace(decimal or ".", ".")
    try:
        return None if "_" in text else float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return _TRUTH.get(text.lower())


def decimal_mark(texts: Iterable[str]) -> str | None:
    """Find the mark that these numbers use, if any shows it. It comes last, and only once."""
    decimals = (_DECIMAL.fullmatch(text) for text in texts if not _THOUSANDS.fullmatch(text))
    return max((one[1] for one in decimals if one and one[0].count(one[1]) == 1), default=None)


def numbers(column: Column, name: str) -> NDArray[np.float64]:
    """Read each row's time or count, or NaN. Other cells say whether 1,450 is 1.45 or 1450."""
    decimal = decimal_mark(texts := texts_of(column))
    if decimal is None and any(re.fullmatch(r"\d{3}|\d+([,.])\d{3}\1.*", text) for text in texts):
        decimal = ""  # beside 850, it is a thousand and more
    if decimal is None and (unclear := [t for t in texts if "," in t and _THOUSANDS.fullmatch(t)]):
        raise InputError(
            f"{name} holds {unclear[0]!r}, in which the comma could mark decimals or thousands. "
            "Save the numbers with a decimal point and no mark of thousands."
        )
    values = [number_in(text, "." if decimal is None else decimal) for text in texts]
    return np.array(values, dtype=float).take(column.codes)


def list_separator(texts: Sequence[str], others: str = ",;|> ") -> str | None:
    """How most of these cells join a list's elements: "[" for brackets, or one of `others`."""
    filled = [text for text in texts if not looks_missing(text)]
    plain = [text for text in filled if not _BRACKETED.match(text)]
    for separator in others:
        if 2 * sum(separator in text for text in plain) >= len(filled) > 0:
            return separator
    return "[" if set(filled) - {*plain, "[]"} else None


def split_list(text: str, separator: str) -> list[str] | None:
    """A list's elements, or None if it is broken. Other text is a list of one."""
    if separator != "[":
        return [part.strip() for part in text.split(separator.strip() or None)] if text else []
    if not _BRACKETED.match(text):
        return [text] if text else []
    # Python's parser is kept from backslashes, on which it warns, and from huge cells.
    is_simple = len(text) < 10_000 and not re.search(r"\\[^\\']", text.replace("\\\\", ""))
    for parse in (json.loads, _python_list) if is_simple else (json.loads,):
        try:
            return [cell_text(element) for element in parse(text)]
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            continue
    if bare := re.fullmatch(r"""c?[\[(]([^"'\[\]]*)[\])]""", text):
        return split_list(bare[1].strip(), "," if "," in text else " ")
    return None


def _python_list(text: str) -> Any:
    """Also as R writes it, and as NumPy does, without commas."""
    return ast.literal_eval(re.sub(r"""(?<=[^,\s]['"])\s+(?=['"])""", ",", text.removeprefix("c")))
