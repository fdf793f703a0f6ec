"""Write CSV files in which no label becomes a spreadsheet formula."""

import csv
import os
import re
from typing import Any, TextIO

import pandas as pd

from pyro_vice.atomic import atomic_path

# Text that already has apostrophes before such a sign gains one too, so the step can be undone.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def escape_formula(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would evaluate."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unescape_formula(cell: str) -> str:
    """The inverse of `escape_formula`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_csv(frame: pd.DataFrame, target: str | os.PathLike[str] | TextIO) -> None:
    """Write `frame` without its index, as UTF-8. A path is replaced in one step."""
    safe = frame.set_axis(range(frame.shape[1]), axis="columns")
    header = [escape_formula(name) for name in frame.columns]
    texts = set(header)
    for position, column in list(safe.items()):
        if not pd.api.types.is_numeric_dtype(column):
            distinct = column.unique()
            texts.update(distinct)
            if any(escape_formula(cell) is not cell for cell in distinct):
                safe[position] = column.astype(object).map(escape_formula)
    # Some Python versions leave a lone carriage return unquoted, which would end the row.
    has_return = any(isinstance(text, str) and "\r" in text for text in texts)
    settings = {
        "index": False,
        "header": header,
        "lineterminator": "\n",
        "quoting": csv.QUOTE_NONNUMERIC if has_return else csv.QUOTE_MINIMAL,
    }
    if isinstance(target, str | os.PathLike):
        with atomic_path(target) as partial:
            safe.to_csv(partial, encoding="utf-8", **settings)
    else:
        safe.to_csv(target, **settings)
