"""A table of the items' properties, which may mix yes and no, ratings, categories and free text."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyro_vice.data.hypothesis import Property
from pyro_vice.errors import InputError, warn
from pyro_vice.io.cells import cell_text, lacks_category
from pyro_vice.io.items import Labels
from pyro_vice.io.labels import as_meant, positions_of
from pyro_vice.io.tables import is_word, read_cells, to_numbers
from pyro_vice.limits import MAX_CATEGORIES
from pyro_vice.phrases import counted, quoted, suggestion

T = TypeVar("T")

SLIPS = 0.2  # up to this share of a column's cells, a gap or an odd cell is a fault to be mended
_MEASURE = re.compile(r"([$€£¥]?)\s*([+-]?[\d.,]*\d)\s*(\D*)")  # such as 10% or 5 cm
_PICK = "To leave the column out, name the others, as in FILE:a,b."


class Picked(str):
    """The path of a table, of which only some `columns` are wanted."""

    columns: tuple[str, ...]


def table_source(source: Any) -> Any:
    """`items.csv:size,colour` is those columns of that file. Anything else stays as it is."""
    if not isinstance(source, str) or os.path.exists(source):
        return source
    for colon in re.finditer(":", source):
        if os.path.isfile(source[: colon.start()]):
            picked = Picked(source[: colon.start()])
            picked.columns = tuple(name.strip() for name in source[colon.end() :].split(","))
            return picked
    return source


class UnusableError(InputError):
    """A column is of a kind that the reader cannot use. The message says what it is."""


class Cells(NamedTuple):
    """A table about items, with its cells as they stand."""

    where: str
    cells: NDArray[Any]
    rows: Labels | None
    columns: Labels | None

    @classmethod
    def read(cls, source: Any, items: Sequence[str] | None, complete: bool = True) -> "Cells":
        """As `read_cells` does, with only the columns that were picked."""
        table = cls(*read_cells(source, items, complete))
        if not isinstance(source, Picked):
            return table
        wanted, names = tuple(dict.fromkeys(source.columns)), table.columns or ()
        places = positions_of(wanted, names)
        if absent := [name for name, at in zip(wanted, places, strict=True) if at < 0]:
            raise InputError(
                f"{table.where} has no column {quoted(absent)}.{suggestion(absent[0], names)} "
                f"Beside its labels, it has {quoted(names, 20) or 'no named column'}."
            )
        return table._replace(cells=table.cells[:, places], columns=tuple(names[x] for x in places))

    def texts(self, column: int) -> list[str]:
        return [cell_text(cell) for cell in self.cells[:, column]]

    def usable(self, read: Callable[[int], T]) -> list[T]:
        """What `read` makes of each column. Those that it cannot use are named and passed over."""
        found, reasons = [], []
        for column, name in enumerate(self.columns or ()):
            try:
                found.append(read(column))
            except UnusableError as error:
                reasons.append(f"column {name!r} {error}")
        listed = "; ".join(reasons[:20]) + f"; and {len(reasons) - 20:,} more" * (len(reasons) > 20)
        if not found:
            raise InputError(f"{self.where} has no column that can be used: {listed}.")
        if reasons:
            warn(f"Passed over in {self.where}: {listed}.")
        return found

    def property(self, column: int, gaps: bool = False) -> Property:
        """A column of categories, or of numbers in their own unit. With `gaps`, those are NaN."""
        name, texts = (self.columns or ())[column], np.array(self.texts(column), dtype=object)
        rows = np.array(self.rows or range(1, len(texts) + 1), dtype=object)
        known = np.array([not lacks_category(text) for text in texts])
        if is_free_text(list(texts)):
            raise UnusableError(
                f"is free text, or its {len({*texts[known]}):,} categories are too many"
            )
        if not known.any() or (not gaps and _are_many(~known)):
            raise UnusableError(f"has no value for {counted((~known).sum(), 'item')}")
        if not gaps and not known.all():
            raise InputError(
                f"{self.where}, row {rows[~known][0]!r}, column {name!r} has no value"
                f"{f' ({text!r})' if (text := texts[~known][0]) else ''}. Give every item one; "
                f"where the column says yes or no, 0.5 means unsure. {_PICK}"
            )
        own, categories = _values(self.where, name, list(texts[known]), tuple(rows[known]))
        if not np.ptp(own, axis=0).any():
            raise UnusableError(f"is constant ({texts[known][0]!r})")
        values = np.full((len(texts), own.shape[1]), np.nan)
        values[known] = own
        return Property(name, values, categories)

    def numbers(self) -> tuple[NDArray[np.float64], Labels | None]:
        """The table as numbers and their names, with a column of 0 and 1 for each category."""
        if self.columns is None:
            return to_numbers(*self), None
        with suppress(InputError):  # a network's thousands of columns are read at once
            return to_numbers(*self), self.columns
        found = self.usable(self.property)
        return np.hstack([x.values for x in found]), sum((x.dimensions for x in found), ())


def read_features(
    source: Any, items: Sequence[str] | None = None
) -> tuple[NDArray[np.float64], Labels | None, Labels | None]:
    """As `read_matrix`, for a table that may also hold categories and text."""
    table = Cells.read(source, items)
    values, columns = table.numbers()
    return values, table.rows, columns


def is_free_text(texts: Sequence[str]) -> bool:
    """Whether these are captions or names, which few items share, and not categories."""
    filled = [text for text in texts if not lacks_category(text)]
    words = [text for text in filled if _is_word(text) and not _MEASURE.fullmatch(text)]
    distinct, phrases = len(set(map(as_meant, words))), sum(" " in text for text in words)
    is_varied = distinct > min(MAX_CATEGORIES, len(words) * (0.5 if phrases else 0.8))
    return 2 * len(words) > len(filled) and is_varied and distinct > 3


def _values(
    where: str, name: str, texts: list[str], rows: Labels
) -> tuple[NDArray[np.float64], Labels]:
    measures = [found for text in texts if (found := _MEASURE.fullmatch(text))]
    units = sorted({one[1] + one[3] for one in measures})
    if len(measures) == len(texts) and all(units):
        if len(units) > 1:
            raise InputError(
                f"In {where}, column {name!r} has numbers in several units: {quoted(units)}. Give "
                f"them in one or, if they name categories, start each with a letter. {_PICK}"
            )
        texts = [one[2] for one in measures]
    words = np.array(list(map(_is_word, texts)))
    if words.all():
        codes, _ = pd.factorize(np.array([as_meant(text) for text in texts]), sort=True)
        categories = tuple(texts[row] for row in np.unique(codes, return_index=True)[1])
        if len(categories) > MAX_CATEGORIES:
            raise UnusableError(f"has more than {MAX_CATEGORIES} categories")
        return np.eye(len(categories))[codes], categories
    if _are_many(odd := words != (words.mean() > 0.5)):
        raise UnusableError("mixes numbers and words")
    if odd.any():
        raise InputError(
            f"{where}, row {rows[odd.argmax()]!r}, column {name!r} holds {texts[odd.argmax()]!r}, "
            "unlike most of that column. A column holds either numbers (yes and no count as 1 and "
            f"0) or the names of categories, not both. {_PICK}"
        )
    return to_numbers(where, np.array(texts, dtype=object)[:, None], rows, (name,)), ()


def _is_word(text: str) -> bool:
    return is_word(re.sub(r"(?<=\d)[\s,](?=\d)", "", text))


def _are_many(faults: NDArray[np.bool_]) -> bool:
    return bool(faults.sum() > max(1, SLIPS * len(faults)))
