"""Judgments as the model takes them: tensors, one set for each task."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pyro_vice.data.judgments import Design, Judgments, Rows
from pyro_vice.data.tasks import Task

_BY_ROW = ("items", "people", "sides", "votes", "values", "worth")


@dataclass(frozen=True, eq=False)
class Trials:
    """Trials of one task, in answer order."""

    task: Task
    items: Tensor  # trials x the task's size
    people: Tensor | None = None  # positions in the design's people; -1 for anyone else
    sides: Tensor | None = None  # trials x options: each one's place on the screen
    votes: Tensor | None = None
    values: Tensor | None = None  # the answers, where they are numbers
    worth: Tensor | None = None  # the share of an independent judgment that each is

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, rows: Tensor | slice) -> "Trials":
        chosen = {name: x[rows] for name in _BY_ROW if (x := getattr(self, name)) is not None}
        return replace(self, **chosen)


def trials_of(
    judgments: Judgments, design: Design, device: torch.device | str = "cpu"
) -> Iterator[tuple[Rows, Trials]]:
    """Each task's rows, with as much about them as a model of this design reads."""
    people = sides = None
    if design.people:
        people = np.full(len(judgments), -1)
        if judgments.participants is not None:
            codes, labels = pd.factorize(judgments.participants)
            people = pd.Index(design.people).get_indexer(pd.Index(map(str, labels)))[codes]
    if design.has_sides:
        sides = judgments.sides()

    def tensor(values: Any, rows: Rows, kind: torch.dtype = torch.int32) -> Any:
        if values is None:
            return None
        return torch.as_tensor(np.require(values[rows], None, ["C", "W"]), device=device).to(kind)

    places = max(len(task.options) for task in design.tasks)  # the model knows no further ones
    for task, rows, items in judgments.parts():
        count = len(task.options)
        trials = Trials(
            task,
            tensor(items, slice(None)),
            tensor(people, rows),
            tensor(None if sides is None or count > places else sides[:, :count], rows),
            tensor(judgments.votes, rows, torch.float32),
            tensor(judgments.values, rows, torch.float32),
            tensor(judgments.worth, rows, torch.float32),
        )
        yield rows, trials
