"""The one form that judgments have inside the package."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyro_vice.errors import InputError
from pyro_vice.limits import MAX_ITEMS, MAX_ROWS

Task = Literal["odd-one-out", "anchor"]
TASKS: tuple[Task, ...] = ("odd-one-out", "anchor")


def count_options(task: str) -> int:
    """How many answers a trial has. Option 0 keeps columns (0, 1), 1 keeps (0, 2), 2 (1, 2)."""
    if task not in TASKS:
        raise InputError(f"Unknown task {task!r}. Choose from: {', '.join(TASKS)}.")
    return 3 if task == "odd-one-out" else 2


@dataclass(frozen=True)
class Reading:
    """How a source was read, in a form that is printed and stored with a run."""

    source: str = ""
    layout: str = ""
    rows_read: int = 0
    set_aside: Mapping[str, int] = field(default_factory=dict)  # reason -> rows
    excluded_participants: Mapping[str, str] = field(default_factory=dict)  # who -> why
    warnings: tuple[str, ...] = ()
    id_base: int | None = None  # the first item's id, if ids were positions in a list of items


class Distinct(NamedTuple):
    """Judgments grouped by the question that was asked."""

    questions: NDArray[np.int32]  # distinct x 3
    counts: NDArray[np.int64]  # distinct x options
    group: NDArray[np.intp]  # for each judgment, its row in `questions`


@dataclass(frozen=True, eq=False)
class Triplets:
    """Validated judgments.

    A row of `indices` is (pair, pair, odd) or (anchor, chosen, other), as positions in `items`.
    In both tasks, the first two columns hold the pair that was judged most alike.
    """

    indices: NDArray[np.int32]
    items: tuple[str, ...]
    task: Task = "odd-one-out"
    participants: NDArray[Any] | None = None  # one label a row
    reading: Reading = field(default_factory=Reading)

    def __post_init__(self) -> None:
        count_options(self.task)
        indices = np.asarray(self.indices)
        items = tuple(str(item) for item in self.items)
        if indices.ndim != 2 or indices.shape[1] != 3 or indices.dtype.kind not in "iu":
            raise InputError(
                f"Triplets need integers of shape (rows, 3), not {indices.dtype} {indices.shape}."
            )
        if len(items) > MAX_ITEMS or len(indices) > MAX_ROWS:
            raise InputError(
                f"{len(items):,} items and {len(indices):,} rows are beyond the limits of "
                f"{MAX_ITEMS:,} items and {MAX_ROWS:,} rows."
            )
        if len(set(items)) < len(items):
            raise InputError("Two items have the same label. Give each item its own.")
        if len(indices) and (indices.min() < 0 or indices.max() >= len(items)):
            raise InputError(f"Indices must lie between 0 and {len(items) - 1}, one an item.")
        first, second, third = indices.T
        twice = (first == second) | (first == third) | (second == third)
        if twice.any():
            raise InputError(
                f"Row {twice.argmax()} shows one item twice. read_triplets sets such rows aside."
            )
        if self.participants is not None and len(self.participants) != len(indices):
            raise InputError("`participants` needs one label for each row.")
        object.__setattr__(self, "indices", np.ascontiguousarray(indices, dtype=np.int32))
        object.__setattr__(self, "items", items)

    def __len__(self) -> int:
        return len(self.indices)

    def __repr__(self) -> str:
        return f"Triplets({len(self):,} {self.task} judgments of {len(self.items):,} items)"

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Triplets":
        """Some of the judgments, on the same items."""
        participants = None if self.participants is None else self.participants[rows]
        return replace(self, indices=self.indices[rows], participants=participants)

    def question_keys(self) -> NDArray[np.int64]:
        """One integer a row, equal for rows that asked the same question."""
        first, second, third = self.indices.T
        if self.task == "anchor":
            low, middle, high = first, np.minimum(second, third), np.maximum(second, third)
        else:
            low = np.minimum(np.minimum(first, second), third)
            high = np.maximum(np.maximum(first, second), third)
            middle = first + second + third - low - high
        size = len(self.items)
        return (low.astype(np.int64) * size + middle) * size + high

    @cached_property
    def distinct(self) -> Distinct:
        """The distinct questions, and how often each option was chosen."""
        keys, group = np.unique(self.question_keys(), return_inverse=True)
        size, options = len(self.items), count_options(self.task)
        questions = np.empty((len(keys), 3), dtype=np.int32)
        for column, divisor in enumerate((size * size, size, 1)):
            questions[:, column] = keys // divisor % size
        left_out = self.indices[:, 2]
        option = (left_out == questions[group, 1]) + 2 * (left_out == questions[group, 0])
        counts = np.bincount(group * options + option, minlength=len(keys) * options)
        return Distinct(questions, counts.reshape(-1, options), group)

    def noise_ceiling(self) -> float | None:
        """The majority answer's mean share over repeated triplets; None if none repeats."""
        counts = self.distinct.counts
        repeated = counts[counts.sum(axis=1) > 1]
        return float(np.mean(repeated.max(1) / repeated.sum(1))) if len(repeated) else None

    def fingerprint(self) -> str:
        """A SHA-256 hash of the task, the labels and the rows in order."""
        digest = hashlib.sha256(json.dumps([self.task, self.items]).encode())
        digest.update(self.indices.astype("<i4", copy=False).tobytes())
        return digest.hexdigest()
