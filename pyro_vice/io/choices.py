"""Find which of the shown items a choice column points to."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyro_vice.errors import InputError
from pyro_vice.io.labels import looks_missing, whole_number, whole_numbers
from pyro_vice.io.options import CHOICE_FORMS, Options
from pyro_vice.io.rows import Rows
from pyro_vice.phrases import quoted

_IN_WORDS = {
    "item": "the item itself",
    "from-0": "its position from 0",
    "from-1": "its position from 1",
}
# A second reading that explains this share of what the best one does cannot be ruled out.
_RIVAL_SHARE = 0.9


class Choices(NamedTuple):
    picked: NDArray[np.int8]  # the chosen item's place among the three shown, or -1
    unanswered: NDArray[np.bool_]
    form: str  # in words


def find_choices(
    rows: Rows,
    shown: NDArray[np.int32],
    labels: list[str],
    is_trial: NDArray[np.bool_],
    options: Options,
) -> Choices:
    """`shown` holds positions in `labels`. An anchor is not an option, and has no position."""
    column = rows.roles["choice"]
    first = 1 if rows.layout.task == "anchor" else 0
    numbers = whole_numbers(column.texts)

    def by_position(places: dict[str, int]) -> NDArray[np.int8]:
        found = [places.get(number.casefold(), -1 - first) + first for number in numbers]
        return np.array(found, dtype=np.int8)[column.codes]

    def by_item() -> NDArray[np.int8]:
        codes = {label: code for code, label in enumerate(labels) if label}
        found = [codes.get(a, codes.get(b, -1)) for a, b in zip(column.texts, numbers, strict=True)]
        chosen = np.array(found, dtype=np.int32)[column.codes]
        picked = np.full(len(chosen), -1, dtype=np.int8)
        for place in range(first, 3):
            picked[shown[place] == chosen] = place
        return picked

    readings = {}
    if options.keys:
        if set(options.keys.values()) != set(range(3 - first)):
            raise InputError(f"--keys needs a key for each of this task's {3 - first} options.")
        readings["keys"] = by_position(dict(options.keys))
    elif rows.layout.choice in rows.layout.shown[first:] and len(rows.layout.shown) == 3:
        place = rows.layout.shown.index(rows.layout.choice)
        readings["item"] = np.full(len(is_trial), place, dtype=np.int8)
    else:
        for form in [rows.layout.choice_as] if rows.layout.choice_as else CHOICE_FORMS:
            places = {str(place + (form == "from-1")): place for place in range(3 - first)}
            readings[form] = by_item() if form == "item" else by_position(places)

    declared = column.where(lambda text: {text, whole_number(text)} & set(options.missing))
    answered = is_trial & ~declared
    fits = {form: np.count_nonzero(answered & (one >= 0)) for form, one in readings.items()}
    best = max(fits, key=lambda form: fits[form])
    picked = readings[best]
    name = f"In {rows.source}, the choice in {rows.layout.names[rows.layout.choice or 0]}"
    for form, other in readings.items():
        if fits[form] >= _RIVAL_SHARE * fits[best] > 0 and (other != picked)[answered].any():
            raise InputError(
                f"{name} could be {_IN_WORDS[best]} or {_IN_WORDS[form]}. Say which with "
                f"--choice-as {best} or --choice-as {form}."
            )
    unanswered = declared | (column.where(looks_missing) & (picked < 0))
    in_words = _IN_WORDS.get(best, "a key")
    if 2 * fits[best] < np.count_nonzero(is_trial & ~unanswered):
        common = np.bincount(column.codes[is_trial & ~unanswered])
        values = [column.texts[code] for code in np.argsort(-common)[: np.count_nonzero(common)]]
        expected = in_words if len(readings) == 1 else "one of the options or its position"
        raise InputError(
            f"{name} is mostly not {expected}: it holds {quoted(values)}. Check --columns and "
            "--task, or give the key for each option in order, as in --keys f,j."
        )
    return Choices(picked, unanswered, in_words)


def put_in_order(
    shown: NDArray[np.int32], picked: NDArray[np.int8], task: str
) -> NDArray[np.int32]:
    """As (pair, pair, odd) or (anchor, chosen, other). The pair keeps the order shown."""
    first, second, third = shown
    left_out = 3 - picked if task == "anchor" else picked
    return np.stack(
        [
            np.where(left_out == 0, second, first),
            np.where(left_out <= 1, third, second),
            np.where(left_out == 0, first, np.where(left_out == 1, second, third)),
        ]
    )
