"""What a user can say about how a file of judgments is to be read."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from pyro_vice.data.tasks import MAX_SHOWN, Task
from pyro_vice.errors import InputError
from pyro_vice.io.cells import cell_text, number_in

CHOICE_FORMS = ("item", "from-0", "from-1", "column", "ranks")

Filters = tuple[tuple[str, tuple[str, ...]], ...]  # (column, values)


@dataclass(frozen=True)
class Options:
    """The keywords of `read_triplets`, which describes them, checked and in one form."""

    task: tuple[str, ...] = ()  # a model may have been fitted to several
    columns: tuple[str, ...] = ()
    choice: tuple[str, ...] = ()
    counts: tuple[str, ...] = ()
    total: str | None = None
    choice_as: str | None = None
    rating_scale: tuple[float, ...] = ()  # the lowest, the highest, and perhaps the step
    keys: Mapping[str, int] | None = None  # key -> the option's position from 0
    odd_first: bool = False
    side_by_side: bool = False
    mirrored: Filters = ()
    id_base: int | None = None
    participant: tuple[str, ...] = ()
    carry: tuple[str, ...] = ()
    group_table: Any = None
    keep: Filters = ()
    drop: Filters = ()
    min_catch_accuracy: float | None = None
    rt: str | None = None
    min_rt: float = -math.inf
    max_rt: float = math.inf
    missing: tuple[str, ...] = ()
    unreadable: str = "error"
    header: bool | None = None
    sheet: str | None = None
    encoding: str | None = None

    @classmethod
    def from_keywords(cls, **keywords: Any) -> "Options":
        names = [field.name for field in fields(cls)]
        if unknown := keywords.keys() - names:
            raise InputError(f"Unknown option {min(unknown)!r}. Choose from: {', '.join(names)}.")
        given = {name: value for name, value in keywords.items() if value is not None}
        return cls(**given | {k: read(given[k]) for k, read in _READERS.items() if k in given})

    def __post_init__(self) -> None:
        if len(self.mirrored) > 1:
            raise InputError("`mirrored` takes one column.")
        if self.choice_as not in (None, *CHOICE_FORMS):
            raise InputError(f"`choice_as` must be one of: {', '.join(CHOICE_FORMS)}.")
        if self.choice_as and self.keys:
            raise InputError("`choice_as` and `keys` both say how to read the choice. Give one.")
        if self.total and not self.counts:
            raise InputError("`total` goes with the votes in `counts`. Name those too.")
        if self.unreadable not in ("error", "skip"):
            raise InputError(f"`unreadable` must be 'error' or 'skip', not {self.unreadable!r}.")
        if self.id_base not in (None, 0, 1):
            raise InputError(f"`id_base` must be 0 or 1, not {self.id_base!r}.")
        if not 0 <= (self.min_catch_accuracy or 0) <= 1:
            raise InputError("`min_catch_accuracy` is a share between 0 and 1, such as 0.8.")
        if not self.min_rt <= self.max_rt:
            raise InputError("`min_rt` and `max_rt` must be numbers, and `min_rt` the smaller.")

    @property
    def screens_by_time(self) -> bool:
        return math.isfinite(self.min_rt) or math.isfinite(self.max_rt)

    @property
    def kinds(self) -> set[str]:
        return set(map(kind_of, self.task))

    @property
    def numeric_tasks(self) -> tuple[str, ...]:
        return tuple(name for name in self.task if Task(name).response.is_numeric)

    def for_choices(self) -> "Options":
        return replace(self, task=tuple(x for x in self.task if x not in self.numeric_tasks))

    def allows(self, task: str) -> bool:
        return not self.task or kind_of(task) in self.kinds

    def task_name(self, task: str, size: int) -> str:
        """An anchor with two options is the anchor task, unless only rankings were asked for."""
        is_ranking = size > 3 or ("rank" in self.task and "anchor" not in self.task)
        return "rank" if kind_of(task) == "anchor" and is_ranking else kind_of(task)


def kind_of(task: str) -> str:
    """An anchor trial is a ranking of two options, so they are laid out alike."""
    return "anchor" if task == "rank" else task


def _texts(values: Any) -> tuple[str, ...]:
    """A list, one value, or values joined by commas."""
    if isinstance(values, str):
        values = values.split(",")
    return tuple(map(cell_text, values if isinstance(values, Iterable) else [values]))


def _keys(keys: Any) -> dict[str, int]:
    if isinstance(keys, Mapping):
        keys = [f"{cell_text(key)}={cell_text(place)}" for key, place in keys.items()]
    places, mapping = [str(place + 1) for place in range(MAX_SHOWN)], {}
    for number, text in enumerate(texts := _texts(keys), start=1):
        key, _, place = map(str.strip, text.rpartition("="))
        key, place = (key, place) if key else (text, str(number))
        if key and place in places:
            mapping[key.casefold()] = places.index(place)
    if len(mapping) < max(2, len(texts)):
        raise InputError(
            "`keys` takes a different key for each option: in order, as in f,j, or with "
            "positions from 1, as in f=1,j=2."
        )
    return mapping


def _scale(scale: Any) -> tuple[float, ...]:
    given = np.array([number_in(text) for text in _texts(scale)], dtype=float)
    if (
        len(given) not in (2, 3)
        or not np.isfinite(given).all()
        or min([given[1] - given[0], *given[2:]]) <= 0
    ):
        raise InputError(
            "`rating_scale` takes the lowest rating, the highest and any step: '1,7,1', say."
        )
    return tuple(given.tolist())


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


_READERS: dict[str, Any] = {
    "task": lambda task: tuple(Task(name).name for name in str(task).split("+")),
    "carry": lambda names: (names,) if isinstance(names, str) else _texts(names),
    "keys": _keys,
    "rating_scale": _scale,
    **dict.fromkeys(("columns", "choice", "counts", "missing", "participant"), _texts),
    **dict.fromkeys(("mirrored", "keep", "drop"), _filters),
    **dict.fromkeys(("total", "rt"), cell_text),
}
