"""Columns of text cells, and the numbers and lists that cells spell out."""

import ast
import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyro_vice.errors import InputError

_MISSING_MARKS = {"na", "n/a", "#n/a", "<na>", "nan", "null", "none", "undefined", "-", "--", "."}
_BRACKETED = re.compile(r"\[|c?\(.*,.*\)$", re.DOTALL)
_DECIMAL = re.compile(r"[+-]?[\d.,\s'\u2019]*([,.])\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([,.])\d{3}")


class Column(NamedTuple):
    """Each distinct text is held once, so that work on text does not grow with the rows."""

    codes: NDArray[Any]  # for each row, a position in `texts`
    texts: list[str]

    @classmethod
    def of(cls, cells: Iterable[str]) -> "Column":
        codes, texts = pd.factorize(np.array(list(cells), dtype=object))
        return cls(codes.astype(np.int32), list(texts))

    @classmethod
    def constant(cls, text: str, size: int) -> "Column":
        return cls(np.zeros(size, dtype=np.int8), [text])

    def where(self, test: Callable[[str], object]) -> NDArray[np.bool_]:
        """The rows whose text passes `test`."""
        passes = np.array([bool(test(text)) for text in self.texts], dtype=bool)
        return self.lookup(passes) if passes.any() else np.zeros(len(self.codes), dtype=bool)

    def lookup(self, values: NDArray[Any], out: NDArray[Any] | None = None) -> NDArray[Any]:
        """For each row, the one of `values` that goes with its text."""
        out = np.empty(len(self.codes), values.dtype) if out is None else out
        for block in blocks(len(out)):
            values.take(self.codes[block], out=out[block], mode="clip")
        return out

    def map(self, change: Callable[[str], str]) -> "Column":
        return stack([Column(self.codes, [change(text) for text in self.texts])])

    def take(self, rows: Any) -> "Column":
        return Column(self.codes[rows], self.texts)

    def cells(self) -> NDArray[np.object_]:
        return np.array(self.texts, dtype=object)[self.codes]

    def text(self, row: int) -> str:
        return self.texts[self.codes[row]]

    def commonest(self) -> list[str]:
        """The texts that occur, the most frequent first."""
        counts = np.zeros(len(self.texts), dtype=np.int64)
        for block in blocks(len(self.codes)):
            counts += np.bincount(self.codes[block], minlength=len(counts))
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        return [self.texts[code] for code in order]


def stack(parts: Sequence[Column], small: bool = False) -> Column:
    """One column below the other, with equal texts merged. Text 0 is always the empty one."""
    positions = {"": 0}
    recodes = [[positions.setdefault(text, len(positions)) for text in one.texts] for one in parts]
    kind = np.int16 if small and len(positions) < 2**15 else np.int32
    codes = np.empty(sum(len(part.codes) for part in parts), dtype=kind)
    start = 0
    for part, recode in zip(parts, recodes, strict=True):
        part.lookup(np.array(recode, dtype=kind), out=codes[start : start + len(part.codes)])
        start += len(part.codes)
    return Column(codes, list(positions))


def interleave(parts: Sequence[Column]) -> Column:
    """The first cell of each column, then the second of each, and so on."""
    codes, texts = stack(parts)
    return Column(codes.reshape(len(parts), -1).T.ravel(), texts)


def blocks(size: int, step: int = 2**16) -> list[slice]:
    """NumPy widens small indices first, which is quick while they fit the cache."""
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


def cell_text(value: Any) -> str:
    """A value from a DataFrame, array or workbook, as a CSV file would hold it."""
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


def numbers(column: Column, name: str) -> NDArray[np.float64]:
    """Each row's time or count, or NaN. The other cells say whether 1,450 is 1.45 or 1450."""
    decimal = decimal_mark(column.texts)
    if decimal is None and any(re.fullmatch(r"\d{3}|\d+([,.])\d{3}\1.*", t) for t in column.texts):
        decimal = ""  # beside 850, it is a thousand and more
    unclear = [text for text in column.texts if _THOUSANDS.fullmatch(text) and "," in text]
    if decimal is None and unclear:
        raise InputError(
            f"{name} holds {unclear[0]!r}, in which the comma could mark decimals or thousands. "
            "Save the numbers with a decimal point and no mark of thousands."
        )
    plain = [plain_number(text, "." if decimal is None else decimal) for text in column.texts]
    values = pd.to_numeric(np.array(plain, dtype=object), errors="coerce")
    return column.lookup(np.asarray(values, dtype=float))


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The one that these numbers use, if any shows it. It comes last, and only once."""
    marks = {
        found[1]
        for text in texts
        if (found := _DECIMAL.fullmatch(text))
        and text.count(found[1]) == 1
        and not _THOUSANDS.fullmatch(text)
    }
    return max(marks, default=None)


def plain_number(text: str, decimal: str) -> str:
    """Without marks of thousands, and with a decimal point."""
    marks = ",.".replace(decimal, "") + r"\s'\u2019"
    if re.match(rf"[+-]?[1-9]\d{{0,2}}([{marks}]\d{{3}})+(\D|$)", text):
        text = re.sub(rf"[{marks}](?=\d{{3}})", "", text)
    return text.replace(",", ".") if decimal == "," else text


def list_separator(texts: Sequence[str], others: str = ",;|> ") -> str | None:
    """How most of these cells join a list's elements: "[" for brackets, or one of `others`."""
    filled = [text for text in texts if not looks_missing(text)]
    if any(_BRACKETED.match(text) and text != "[]" for text in filled):
        return "["
    return next(
        (one for one in others if 2 * sum(one in t for t in filled) >= len(filled) > 0), None
    )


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
