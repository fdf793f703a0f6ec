"""What a user can say about how a file of judgments is to be read."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from pyro_vice.data.tasks import MAX_SHOWN, Task
from pyro_vice.errors import InputError
from pyro_vice.io.cells import cell_text

CHOICE_FORMS = ("item", "from-0", "from-1", "column", "ranks")

Filters = tuple[tuple[str, tuple[str, ...]], ...]  # (column, values)


@dataclass(frozen=True)
class Options:
    """The keywords of `read_triplets`, which describes them, checked and in one form."""

    task: tuple[str, ...] = ()  # a model may have been fitted to several
    columns: tuple[str, ...] = ()
    choice: tuple[str, ...] = ()
    counts: tuple[str, ...] = ()
    choice_as: str | None = None
    keys: Mapping[str, int] | None = None  # key -> the option's position from 0
    odd_first: bool = False
    side_by_side: bool = False
    mirrored: Filters = ()
    id_base: int | None = None
    participant: str | None = None
    carry: tuple[str, ...] = ()
    keep: Filters = ()
    drop: Filters = ()
    min_catch_accuracy: float | None = None
    rt: str | None = None
    min_rt: float | None = None
    max_rt: float | None = None
    missing: tuple[str, ...] = ()
    header: bool | None = None
    sheet: str | None = None
    encoding: str | None = None

    @classmethod
    def from_keywords(cls, **keywords: Any) -> "Options":
        names = [field.name for field in fields(cls)]
        if unknown := keywords.keys() - names:
            raise InputError(f"Unknown option {min(unknown)!r}. Choose from: {', '.join(names)}.")
        converters: dict[str, Any] = {
            "task": lambda task: tuple(str(task).split("+")),
            "columns": _texts,
            "choice": _texts,
            "counts": _texts,
            "carry": lambda names: (names,) if isinstance(names, str) else _texts(names),
            "mirrored": _filters,
            "keys": _keys,
            "participant": cell_text,
            "keep": _filters,
            "drop": _filters,
            "rt": cell_text,
            "missing": _texts,
        }
        given = {
            name: converters[name](value) if name in converters else value
            for name, value in keywords.items()
            if value is not None
        }
        return cls(**given)

    def __post_init__(self) -> None:
        for name in self.task:
            Task(name)
        if len(self.columns) > MAX_SHOWN:
            raise InputError(f"A trial shows at most {MAX_SHOWN} items, not {len(self.columns)}.")
        if len(self.mirrored) > 1:
            raise InputError("--mirrored takes one column.")
        if self.choice_as not in (None, *CHOICE_FORMS):
            raise InputError(f"--choice-as must be one of: {', '.join(CHOICE_FORMS)}.")
        if self.choice_as and self.keys:
            raise InputError("--choice-as and --keys both say how to read the choice. Give one.")
        if self.id_base not in (None, 0, 1):
            raise InputError(f"--id-base must be 0 or 1, not {self.id_base!r}.")
        if self.min_catch_accuracy is not None and not 0 <= self.min_catch_accuracy <= 1:
            raise InputError("--min-catch-accuracy is a share between 0 and 1, such as 0.8.")
        if not self.rt_range[0] <= self.rt_range[1]:
            raise InputError("--min-rt and --max-rt must be numbers, and --min-rt the smaller.")

    @property
    def screens_by_time(self) -> bool:
        return self.min_rt is not None or self.max_rt is not None

    @property
    def rt_range(self) -> tuple[float, float]:
        return (
            -math.inf if self.min_rt is None else self.min_rt,
            math.inf if self.max_rt is None else self.max_rt,
        )


def _texts(values: Any) -> tuple[str, ...]:
    """A list, one value, or values joined by commas."""
    if isinstance(values, str):
        values = values.split(",")
    return tuple(map(cell_text, values if isinstance(values, Iterable) else [values]))


def _keys(keys: Any) -> dict[str, int]:
    if isinstance(keys, Mapping):
        pairs = [(cell_text(key), cell_text(place)) for key, place in keys.items()]
    else:
        pairs = []
        for place, text in enumerate(_texts(keys), start=1):
            key, _, stated = text.rpartition("=")
            pairs.append((key.strip(), stated.strip()) if key else (text, str(place)))
    places = {str(place + 1): place for place in range(MAX_SHOWN)}
    mapping = {key.casefold(): places[place] for key, place in pairs if place in places}
    if len(mapping) < max(2, len(pairs)) or "" in mapping:
        raise InputError(
            "--keys takes a different key for each option: in order, as in f,j, or with "
            "positions from 1, as in f=1,j=2."
        )
    return mapping


def _filters(filters: Any) -> Filters:
    if isinstance(filters, Mapping):
        return tuple((cell_text(column), _texts(values)) for column, values in filters.items())
    merged: dict[str, tuple[str, ...]] = {}
    for text in [filters] if isinstance(filters, str) else filters:
        column, sign, values = (part.strip() for part in str(text).partition("="))
        if not sign:
            raise InputError(f"Name rows as COLUMN=VALUE,VALUE,..., not as {text!r}.")
        merged[column] = merged.get(column, ()) + _texts(values)
    return tuple(merged.items())
