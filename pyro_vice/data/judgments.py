"""The one form that judgments have inside the package."""

import hashlib
import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyro_vice.data.provenance import Reading
from pyro_vice.data.tasks import Task
from pyro_vice.errors import InputError
from pyro_vice.limits import MAX_ITEMS, MAX_JUDGMENTS, MAX_ROWS
from pyro_vice.tasks.ceiling import Bounded, Counts, noise_ceiling

Rows = slice | NDArray[Any]
SAMPLING, ACTIVE = "sampling", "active"  # the column that says how a trial was chosen, and a mark
SCALE_SLACK = 0.22  # of a scale's length; 1 to 9 is not taken for 1 to 7
NO_NAME = "(no name)"  # stands for the participant where a row names nobody
NUMBERS_BY_ROW = ("screen", "votes", "kinds", "values", "worth")  # the optional arrays


@dataclass(frozen=True)
class Design:
    """What a model knows of a study besides its items."""

    tasks: tuple[Task, ...] = (Task("odd-one-out"),)
    people: tuple[str, ...] = ()  # none if the model pools them
    has_sides: bool = False  # whether it reads the order on the screen

    @classmethod
    def of(cls, task: str) -> "Design":
        """The design of one task at its usual size, with the people pooled."""
        return cls((Task(task),))

    @property
    def task(self) -> str:
        return "+".join(dict.fromkeys(task.name for task in self.tasks))

    def task_like(self, name: str | None, size: int | None, picks: int | None = None) -> Task:
        """The first task, or the one of that `name`, with whatever else is given changed."""
        usual = next((one for one in self.tasks if name in (None, one.name)), None) or Task(
            str(name)
        )
        size = size or usual.size
        return Task(usual.name, size, picks or min(usual.picks, size - 1), usual.scale)


class Distinct(NamedTuple):
    """Judgments grouped by the question that was asked."""

    questions: NDArray[np.int32]  # distinct x width, in an order that hides the answer
    counts: NDArray[np.int64]  # distinct x options: how often each was the first choice
    group: NDArray[np.intp]  # for each judgment, its row in `questions`


@dataclass(frozen=True, eq=False)
class Judgments:
    """Validated judgments: what was shown, what was answered, and who answered.

    A row of `indices` holds positions in `items`, in answer order:

        odd-one-out   the items that were kept together, then the odd one
        anchor, rank  the anchor, the options chosen (best first), then the others
        pairs         the pair judged more alike, then the other pair
        any other     a pair, whose rating, distance or sharing of a pile is in `values`

    Where trials differ in task or size, `kinds` says which of `tasks` each row is, and a short
    row is filled up with its first item. Work on such data a task at a time, through `parts`.
    """

    indices: NDArray[np.int32]
    items: tuple[str, ...]
    task: str = "odd-one-out"  # of several, their names joined by "+"
    participants: NDArray[Any] | None = None  # one label a row
    reading: Reading = field(default_factory=Reading)
    screen: NDArray[np.int8] | None = None  # for each cell of `indices`, its place on the screen
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # such as a group, by name
    votes: NDArray[np.int32] | None = None  # how many judgments a row stands for; default 1
    tasks: tuple[Task, ...] = ()  # default: `task`, with one choice among all the columns
    kinds: NDArray[np.uint8] | None = None
    values: NDArray[np.float32] | None = None  # answers that are numbers; NaN in a row of a choice
    # Where one answer gives many rows, as a sort does: the share of a judgment that each is worth.
    worth: NDArray[np.float32] | None = None

    def __post_init__(self) -> None:
        indices = np.asarray(self.indices)
        items = tuple(str(item) for item in self.items)
        if indices.ndim != 2 or indices.shape[1] < 2 or indices.dtype.kind not in "iu":
            raise InputError(
                "Judgments need integers, with a row a trial and a column an item, not "
                f"{indices.dtype} {indices.shape}."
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
        tasks = tuple(self.tasks)
        if not tasks or (len(tasks) == 1 and tasks[0].name != self.task):
            tasks = (Task(self.task, indices.shape[1]),)
        if indices.shape[1] != max(task.size for task in tasks):
            raise InputError("`indices` needs as many columns as the largest task shows items.")
        if (self.kinds is None) != (len(tasks) == 1):
            raise InputError("`kinds` is for several `tasks`, and they need it.")
        checked = {
            "indices": np.ascontiguousarray(indices, dtype=np.int32),
            "items": items,
            "tasks": tasks,
            "task": Design(tasks).task,
            "columns": {name: np.asarray(values) for name, values in self.columns.items()},
        }
        for name, value in (checked | self._by_row()).items():
            object.__setattr__(self, name, value)
        for name, values in (self._by_row() | dict(self.columns)).items():
            if len(values) != len(indices):
                raise InputError(f"`{name}` needs one value for each row.")
        if self.votes is not None and (self.votes.dtype.kind not in "iu" or (self.votes < 1).any()):
            raise InputError("`votes` must be whole numbers, 1 or more.")
        if self.total > MAX_JUDGMENTS:
            raise InputError(
                f"The votes add up to {self.total:,} judgments, beyond the limit of "
                f"{MAX_JUDGMENTS:,}. Check that the column holds counts of people's answers."
            )
        for task, rows, part in self.parts():
            if (twice := task.repeats_an_item(part)).any():
                raise InputError(
                    f"Row {np.arange(len(indices))[rows][twice.argmax()]} shows one item twice. "
                    "read_triplets sets such rows aside."
                )

    def __len__(self) -> int:
        return len(self.indices)

    def __repr__(self) -> str:
        return f"Judgments({self.total:,} {self.task} judgments of {len(self.items):,} items)"

    def __getitem__(self, rows: Rows) -> "Judgments":
        """Some of the rows, on the same items."""
        chosen: dict[str, Any] = {name: values[rows] for name, values in self._by_row().items()}
        columns = {name: values[rows] for name, values in self.columns.items()}
        return replace(self, indices=self.indices[rows], columns=columns, **chosen)

    def parts(self) -> Iterator[tuple[Task, Rows, NDArray[np.int32]]]:
        """Each task that has rows, with which they are and their items."""
        if self.kinds is None:
            yield self.tasks[0], slice(None), self.indices
            return
        for kind, task in enumerate(self.tasks):
            if len(rows := np.flatnonzero(self.kinds == kind)):
                yield task, rows, self.indices[rows, : task.size]

    def by_response(self) -> list[tuple[Task, NDArray[np.bool_]]]:
        """For each kind of response, the commonest first: its first task, and all its rows."""
        found: dict[object, tuple[Task, NDArray[np.bool_]]] = {}
        for task, rows, _ in self.parts():
            found.setdefault(task.response, (task, np.zeros(len(self), dtype=bool)))[1][rows] = True
        return sorted(found.values(), key=lambda kind: -kind[1].sum())

    def answered_as(self, task: Task) -> "Judgments":
        """The rows with the same kind of response as `task`."""
        own = [rows for one, rows in self.by_response() if one.response == task.response]
        return self if own and own[0].all() else self[own[0] if own else slice(0)]

    def on_scales_of(self, fitted: Sequence[Task]) -> "Judgments":
        """With each scale replaced by that of a `fitted` task, if that has much the same ends.

        A few answers need not reach the ends of their scale, or show its steps.
        """

        def misfit(task: Task, other: Task) -> float:
            if task.name != other.name or not other.scale:
                return np.inf
            (low, high), (least, most) = other.scale[:2], (task.scale or other.scale)[:2]
            return max(low - least, most - high, (least - low + high - most) / 4) / (high - low)

        nearest = [min(fitted, key=partial(misfit, task)) for task in self.tasks]
        pairs = zip(self.tasks, nearest, strict=True)
        tasks = tuple(new if misfit(old, new) <= SCALE_SLACK else old for old, new in pairs)
        return self if tasks == self.tasks else replace(self, tasks=tasks)

    def require_choices(self, what: str) -> None:
        if self.values is not None:
            raise InputError(f"{what} is only for choices, and these are {self.task} judgments.")

    @property
    def weights(self) -> NDArray[Any]:
        """How many judgments each row stands for."""
        return np.ones(len(self), dtype=np.int32) if self.votes is None else self.votes

    @property
    def total(self) -> int:
        """The number of judgments, counting votes."""
        return len(self) if self.votes is None else int(self.votes.sum())

    @property
    def n_options(self) -> int:
        """Of the task that has the most."""
        return max(len(task.options) for task in self.tasks)

    @property
    def chance(self) -> float:
        """The share of first choices that guessing gets right."""
        hits = (self.weights[rows].sum() / len(task.options) for task, rows, _ in self.parts())
        return float(sum(hits) / self.total)

    @cached_property
    def people(self) -> tuple[str, ...]:
        """The participants, in order of appearance."""
        return () if self.participants is None else tuple(map(str, pd.unique(self.participants)))

    def design(self, personal: bool) -> Design:
        """What a model knows of these judgments. A `personal` one knows who answered."""
        personal = personal or any(task.response.is_personal for task in self.tasks)
        if not personal or self.participants is None:
            return Design(self.tasks)
        return Design(self.tasks, self.people, self.screen is not None)

    @cached_property
    def is_active(self) -> NDArray[np.bool_]:
        """The rows that were chosen for being hard to predict."""
        if SAMPLING not in self.columns:
            return np.zeros(len(self), dtype=bool)
        codes, marks = pd.factorize(self.columns[SAMPLING], use_na_sentinel=False)
        return np.array([str(mark).lower().startswith(ACTIVE) for mark in marks], dtype=bool)[codes]

    def times_shown(self) -> NDArray[np.int64]:
        """For each item, the judgments that showed it."""
        times = np.zeros(len(self.items))
        for _, rows, part in self.parts():
            for column in part.T:
                times += np.bincount(column, self.weights[rows], len(self.items))
        return times.astype(np.int64)

    def shown(self) -> NDArray[np.int32]:
        """`indices` in screen order or, where that is unknown, in one that hides the answer."""
        if self.screen is None:
            return self.distinct.questions[self.distinct.group]
        shown = self.indices.copy()
        for task, rows, part in self.parts():
            order = np.argsort(self.screen[rows, : task.size], axis=1)
            shown[rows, : task.size] = np.take_along_axis(part, order, axis=1)
        return shown

    def sides(self) -> NDArray[np.int8] | None:
        """Rows x options: each option's place among the options on the screen, from 0."""
        if self.screen is None:
            return None
        sides = np.zeros((len(self), self.n_options), dtype=np.int8)
        for task, rows, _ in self.parts():
            places = self.screen[rows][:, task.columns[:, 0]]
            sides[rows, : len(task.options)] = places.argsort(1).argsort(1)
        return sides

    def question_keys(self) -> NDArray[np.int64]:
        """One integer a row, equal for rows that asked the same question of the same items."""
        return self._questions[1]

    def question_order(self) -> NDArray[np.int8]:
        """Rows x options: which of the row's options stands in each place of its question."""
        return self._questions[2]

    @cached_property
    def distinct(self) -> Distinct:
        """The distinct questions, and how often each option was chosen first."""
        questions, keys, order = self._questions
        keys, group = np.unique(keys, return_inverse=True)
        example = np.empty(len(keys), dtype=np.intp)
        example[group] = np.arange(len(group))
        cells, size = group * self.n_options + order.argmin(1), len(keys) * self.n_options
        counts = np.bincount(cells, self.votes, size).astype(np.int64)
        return Distinct(questions[example], counts.reshape(-1, self.n_options), group)

    def mean_and_error(self, values: NDArray[Any]) -> tuple[float, float | None]:
        """The mean of a value a row, and its error with a question's repeats as one unit."""
        mean = float(np.average(values, weights=self.weights))
        sums = np.bincount(self.distinct.group, self.weights * (values.astype(float) - mean))
        if len(sums) < 2:
            return mean, None
        return mean, float(sums.std(ddof=1) * len(sums) ** 0.5 / self.total)

    def choice_counts(self, fewest: int = 1) -> list[tuple[NDArray[np.intp], Counts]]:
        """For each task of choices, its `distinct` questions with `fewest` votes, and the votes."""
        (_, counts, group), found = self.distinct, []
        for task, rows, _ in self.parts():
            asked = np.flatnonzero(np.bincount(group[rows], self.weights[rows]) >= fewest)
            if len(asked) and not task.response.is_numeric:
                found.append((asked, counts[asked, : len(task.options)]))
        return found

    @cached_property
    def ceiling(self) -> Bounded | None:
        """The noise ceiling: the accuracy of a model that knew each question's probabilities.

        Trials that were chosen for being hard are left out, as they are of a run's scores.
        """
        is_mixed = self.is_active.any() and not self.is_active.all()
        fair = self[~self.is_active] if is_mixed else self
        return noise_ceiling([counts for _, counts in fair.choice_counts()])

    def fingerprint(self) -> str:
        """A SHA-256 hash of the tasks, the labels and all that the rows hold, in order."""
        tasks = [(task.name, task.size, task.picks, *task.scale) for task in self.tasks]
        digest = hashlib.sha256(json.dumps([tasks, self.items]).encode())
        digest.update(self.indices.astype("<i4", copy=False).tobytes())
        for name, values in (*self._by_row().items(), *sorted(self.columns.items())):
            if name in ("screen", "votes", "kinds") and name not in self.columns:
                codes, labels = values, []
            else:
                codes, labels = pd.factorize(values)
            digest.update(json.dumps([name, *map(str, labels)]).encode())
            digest.update(np.asarray(codes, "<i4").tobytes())
        return digest.hexdigest()

    def _by_row(self) -> dict[str, Any]:
        fields = {n: getattr(self, n) for n in ("participants", *NUMBERS_BY_ROW)}
        return {name: np.asarray(values) for name, values in fields.items() if values is not None}

    @cached_property
    def _questions(self) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.int8]]:
        questions, keys = self.indices.copy(), np.zeros(len(self), dtype=np.int64)
        orders = np.tile(np.arange(self.n_options, dtype=np.int8), (len(self), 1))
        for task, rows, part in self.parts():
            asked, orders[rows, : len(task.options)] = task.question(part)
            questions[rows] = asked[:, :1]
            questions[rows, : task.size] = asked
            # Exact for three items. For more, a 64-bit hash, whose products wrap around.
            base = len(self.items) if task.size == 3 else 0x2545F4914F6CDD1D
            key = np.zeros(len(asked), dtype=np.int64)
            for column in asked.T:
                key = key * base + column
            keys[rows] = key + (zlib.crc32(repr(task).encode()) % 4096 << 50)
        return questions, keys, orders


def join(parts: Sequence[Judgments]) -> Judgments:
    """Judgments of the same items, one set below the other. A detail that one lacks is dropped."""
    first = parts[0]
    if any(part.items != first.items for part in parts):
        raise InputError("Only judgments of the same list of items can be joined.")
    tasks = tuple(dict.fromkeys(task for part in parts for task in part.tasks))
    width = max(task.size for task in tasks)

    def widened(cells: NDArray[Any]) -> NDArray[Any]:
        return np.column_stack([cells, *[cells[:, 0]] * (width - cells.shape[1])])

    def kinds(part: Judgments) -> NDArray[np.uint8]:
        places = np.array([tasks.index(task) for task in part.tasks], dtype=np.uint8)
        return places[np.zeros(len(part), dtype=int) if part.kinds is None else part.kinds]

    def stacked(values: list[Any]) -> Any:
        return None if any(value is None for value in values) else np.concatenate(values)

    def filled(name: str, default: Any) -> Any:
        given = [getattr(part, name) for part in parts]
        if all(one is None for one in given):
            return None
        each = zip(parts, given, strict=True)
        return stacked([np.full(len(part), default) if one is None else one for part, one in each])

    if any(SAMPLING in part.columns for part in parts):  # a pilot may have no marks
        parts = [replace(x, columns={SAMPLING: np.full(len(x), ""), **x.columns}) for x in parts]
        first = parts[0]
    people = stacked([part.participants for part in parts])
    has_people = any(task.response.is_personal for task in tasks)
    names = [name for name in first.columns if all(name in part.columns for part in parts)]
    return replace(
        first,
        indices=stacked([widened(part.indices) for part in parts]),
        participants=filled("participants", NO_NAME) if has_people else people,
        screen=stacked([None if part.screen is None else widened(part.screen) for part in parts]),
        columns={name: stacked([part.columns[name] for part in parts]) for name in names},
        votes=filled("votes", np.int32(1)),
        values=filled("values", np.float32("nan")),
        worth=filled("worth", np.float32(1)),
        tasks=tasks,
        kinds=stacked([kinds(part) for part in parts]) if len(tasks) > 1 else None,
    )
