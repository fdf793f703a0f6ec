"""Put each trial's items in answer order, and find its task."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyro_vice.data.tasks import Task
from pyro_vice.errors import InputError
from pyro_vice.io.trials.answers import Picks
from pyro_vice.io.trials.table import TrialTable


class Ordered(NamedTuple):
    """As in `Judgments`, but places x rows, and with the rows that were set aside."""

    items: NDArray[Any]
    screen: NDArray[np.int8]
    tasks: list[Task]
    kinds: NDArray[np.uint8]
    values: NDArray[Any] = np.zeros((0, 0))  # answers that are numbers, in one line or several

    def parts(self, kept: NDArray[np.bool_]) -> list[tuple[Task, NDArray[np.bool_]]]:
        return [(task, kept & (self.kinds == kind)) for kind, task in enumerate(self.tasks)]


def put_in_order(trials: TrialTable, picks: Picks) -> Ordered:
    """The kept rows must be whole trials. A row without picks stays as it is."""
    shown, (width, size) = trials.shown, trials.shown.shape
    names = {roles.task for roles in trials.layouts}
    if not len(picks) and width == 3 and len(names) == 1:
        screen = np.broadcast_to(np.arange(3, dtype=np.int8)[:, None], shown.shape)
        return Ordered(shown, screen, [Task(names.pop())], np.zeros(size, dtype=np.uint8))

    # Rows with the same gaps and picks move alike, so each such pattern is worked out once.
    pattern = (trials.layout.astype(np.int32) + 1) * trials.kept
    for values in (*picks, *(shown != 0 if width > 3 else ())):
        pattern = pattern * (width + 1) + (values.astype(np.int8) + 1) * trials.kept
        if pattern.max() > 1000:
            pattern = pd.factorize(pattern)[0].astype(np.int32)
    examples = np.zeros(pattern.max() + 1, dtype=np.intp)  # an unused pattern gets row 0
    examples[pattern] = np.arange(size)
    filled, chosen = (shown[:, examples] != 0).T, picks[:, examples].T
    places = np.argsort(~filled, axis=1, kind="stable").astype(np.int8)
    screens, kinds = np.zeros_like(places), np.zeros(len(examples), dtype=np.uint8)
    shapes = np.column_stack([trials.layout[examples], filled.sum(1), (chosen >= 0).sum(1)])
    tasks: list[Task] = []
    for layout, n_shown, n_picks in np.unique(shapes[trials.kept[examples]], axis=0).tolist():
        alike = (shapes == (layout, n_shown, n_picks)).all(axis=1) & trials.kept[examples]
        name = trials.layouts[layout].task
        task = Task(name, n_shown, max(n_picks, 1) if name == "rank" else 1)
        tasks += [task] * (task not in tasks)
        if len(tasks) > 255:
            raise InputError(f"The trials of {trials.source} come in too many sizes.")
        screen = np.tile(np.arange(n_shown), (alike.sum(), 1))
        if n_picks:
            option_at = np.zeros(n_shown, dtype=np.intp)
            option_at[task.columns[:, 0]] = range(len(task.options))
            without_gaps = filled[alike].cumsum(axis=1) - 1
            picked = option_at[np.take_along_axis(without_gaps, chosen[alike, :n_picks], axis=1)]
            screen = task.rearranged(screen, task.answer_order(picked))
        screens[alike] = np.column_stack([screen, *[screen[:, 0]] * (width - n_shown)])
        kinds[alike] = tasks.index(task)
    places = np.take_along_axis(places, screens, axis=1).T.take(pattern, axis=1)
    items = np.take_along_axis(shown, places, axis=0)
    return Ordered(items, screens.T.take(pattern, axis=1), tasks, kinds.take(pattern))
