"""Filter the rows, and turn the texts of their items into labels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyro_vice.errors import InputError
from pyro_vice.io import cells
from pyro_vice.io.cells import Mask
from pyro_vice.io.labels import find_labels, whole_number
from pyro_vice.io.options import Options
from pyro_vice.io.trials.table import TrialTable
from pyro_vice.phrases import quoted


class Shown(NamedTuple):
    """The items of every row."""

    codes: NDArray[Any]  # places x rows, positions in `labels`
    labels: list[str]  # the first is "", for no item


def apply_filters(trials: TrialTable, options: Options) -> Mask:
    """Set aside the rows that `keep` and `drop` say to, and mark those that were mirrored."""
    is_mirrored = np.zeros_like(trials.kept)
    for keyword in ("keep", "drop", "mirrored"):
        for name, values in getattr(options, keyword):
            column = cells.mapped(written := trials.cells[f"{keyword} {name}"], _folded)
            if absent := [value for value in values if not (column == _folded(value)).any()]:
                held = cells.commonest(written[trials.counted])
                message = (
                    f"`{keyword}` names {quoted(absent)}, which {name} never is in "
                    f"{trials.source}. It holds {quoted(held, 10)}."
                )
                if keyword != "drop" and len(absent) == len(values):
                    raise InputError(message)
                trials.warnings.append(message)
            matches = cells.where(column, set(map(_folded, values)).__contains__)
            if keyword == "mirrored":
                is_mirrored = matches
            else:
                trials.remove(f"filtered by {name}", ~matches if keyword == "keep" else matches)
    return is_mirrored


def label_items(trials: TrialTable, options: Options, known: Sequence[str]) -> tuple[Shown, Mask]:
    """Return the items, and which rows have a stray word among ids."""
    written = cells.stack(trials.group("item"))
    codes, listed = written.codes.reshape(-1, len(trials.kept)), set(known)
    # The instructions on other screens say nothing about how items are written.
    counts = count_codes(codes, trials.kept & codes[:3].all(axis=0), len(written.categories))
    labels, is_stray = find_labels(cells.texts_of(written), counts, known, options.missing)
    has_stray = is_stray[codes].any(axis=0) if is_stray.any() else np.zeros_like(trials.kept)
    for code, label in enumerate(labels):
        if "\n" in label and counts[code] == 1 and label not in listed:
            place = trials.place((codes == code).any(axis=0))
            raise InputError(f"{place} has a stray quote or a line break in an item. Remove it.")
        # One NA among names may be an item. Several in a row, or one past the third place, are
        # how R writes empty cells.
        if label and cells.looks_missing(label) and label not in listed:
            is_alone = (is_mark := codes == code).sum(axis=0) < 2
            is_padding = is_mark[3:].any() and not is_mark[:3, is_alone].any()
            codes = np.where(is_mark & (is_padding | ~is_alone), 0, codes)
    merged = cells.column_of(codes.ravel(), labels)
    return Shown(merged.codes.reshape(codes.shape), cells.texts_of(merged)), has_stray


def count_codes(codes: NDArray[Any], rows: Mask, size: int) -> NDArray[np.int64]:
    """Count how often each code occurs in the marked rows."""
    others = sum(np.bincount(place[~rows], minlength=size) for place in codes)
    return np.sum([np.bincount(place, minlength=size) for place in codes], axis=0) - others


def _folded(text: str) -> str:
    return whole_number(text).casefold()
