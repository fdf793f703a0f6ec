"""Reading a hypothesis: a row for each item, and a column for each property."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyro_vice.data.hypothesis import Property, membership
from pyro_vice.errors import InputError
from pyro_vice.io.cells import cell_text, lacks_category
from pyro_vice.io.items import distinct_labels
from pyro_vice.io.labels import as_meant
from pyro_vice.io.tables import is_word, read_cells, to_numbers
from pyro_vice.limits import MAX_CATEGORIES, MAX_PROPERTIES
from pyro_vice.phrases import quoted

_MEASURE = re.compile(r"([$€£¥]?)\s*([+-]?[\d.,]*\d)\s*(\D*)")  # such as 10% or 5 cm


def read_hypothesis(source: Any, items: Sequence[str]) -> tuple[Property, ...]:
    """A column of words is categorical. One of numbers, or of yes and no, is binary or graded."""
    where, cells, _, names = read_cells(source, items)
    if not names or any(re.fullmatch(r"dim_\d+", name) for name in names):
        raise InputError(f"{where} needs a header with a name, other than dim_N, for each column.")
    if len(names) > MAX_PROPERTIES:
        raise InputError(
            f"{where} has {len(names):,} columns, but a hypothesis may have {MAX_PROPERTIES}. Keep "
            "those that you mean to test, or give a table of many measures as `features`."
        )
    hypothesis = tuple(
        _property(where, name, column, tuple(items))
        for name, column in zip(names, cells.T, strict=True)
    )
    distinct_labels(where, membership(hypothesis)[1], "column")
    return hypothesis


def _property(where: str, name: str, cells: NDArray[Any], items: tuple[str, ...]) -> Property:
    texts = [cell_text(cell) for cell in cells]
    for item, text in zip(items, texts, strict=True):
        if lacks_category(text):
            raise InputError(
                f"{where}, row {item!r}, column {name!r} has no value"
                f"{f' ({text!r})' if text else ''}. Give every item one; where the column says "
                "yes or no, 0.5 means unsure."
            )
    measures = [found for text in texts if (found := _MEASURE.fullmatch(text))]
    units = sorted({one[1] + one[3] for one in measures})
    if len(measures) == len(texts) and all(units):
        if len(units) > 1:
            raise InputError(
                f"In {where}, column {name!r} has numbers in several units: {quoted(units)}. Give "
                "them in one or, if they name categories, start each with a letter."
            )
        cells = np.array(texts := [one[2] for one in measures], dtype=object)
    words = np.array([is_word(re.sub(r"(?<=\d)[\s,](?=\d)", "", text)) for text in texts])
    if words.all():
        codes, _ = pd.factorize(np.array([as_meant(text) for text in texts]), sort=True)
        categories = tuple(texts[row] for row in np.unique(codes, return_index=True)[1])
        if len(categories) == len(items):
            raise InputError(
                f"In {where}, column {name!r} gives every item a word of its own, so no two items "
                "share a category. Remove the column."
            )
        if len(categories) > MAX_CATEGORIES:
            raise InputError(
                f"In {where}, column {name!r} has {len(categories):,} categories, but a column may "
                f"have {MAX_CATEGORIES}. Merge the small ones."
            )
        values = np.eye(len(categories))[codes]
    elif words.any():
        odd = int(np.argmax(words != (words.mean() > 0.5)))
        raise InputError(
            f"{where}, row {items[odd]!r}, column {name!r} holds {texts[odd]!r}, unlike most of "
            "that column. A column holds either numbers (yes and no count as 1 and 0) or the "
            "names of categories, not both."
        )
    else:
        values, categories = to_numbers(where, cells[:, None], items, (name,)), ()
    if not np.ptp(values, axis=0).any():
        raise InputError(
            f"In {where}, column {name!r} is constant: it holds {texts[0]!r} for all "
            f"{len(items):,} items of the study, so no choice could follow it. Remove the column."
        )
    if values.min() < 0 or values.max() > 1:
        values = (values - values.min()) / np.ptp(values)
    return Property(name, values, categories)
