"""The trial lists of a site, read and checked."""

import re
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pyro_vice.data.tasks import Task
from pyro_vice.errors import InputError
from pyro_vice.io.labels import whole_number
from pyro_vice.io.sources.table import open_table
from pyro_vice.phrases import plain_name, quoted

RATINGS = "similarity"
ADDED = re.compile(  # the columns that the page adds
    r"answer(_\d+)?|similarity|scale_points|rt|trial_type|session|list|list_length|site_lists"
)


@dataclass(frozen=True)
class Lists:
    """`table` has a row a trial, in order, and is indexed by the number of the list."""

    table: pd.DataFrame
    item_columns: list[str]
    task: str

    @property
    def numbers(self) -> list[int]:
        return list(self.table.index.unique().tolist())

    @property
    def items(self) -> list[str]:
        return list(pd.unique(self.table[self.item_columns].to_numpy().ravel()))


def read_site_lists(source: Any) -> Lists:
    """Read lists as `design` writes them. Further columns are passed on to the results."""
    opened = open_table(source)
    name, (header, *body) = opened.name, opened.cells()
    table = pd.DataFrame(body, columns=list(map(_usual_name, header))).drop(
        columns="", errors="ignore"
    )
    shown = [f"item_{n + 1}" for n in range(table.columns.str.fullmatch(r"item_\d+").sum())]
    needed = {"participant", "item_1", "item_2", *shown}
    if table.empty or table.columns.has_duplicates or not needed <= set(table):
        raise InputError(
            f"{name} needs trials in the columns participant, item_1, item_2 and so on, each "
            f"once, as `pyro-vice design` writes them. It has {quoted(header, 10)}."
        )
    if taken := list(filter(ADDED.fullmatch, table)):
        raise InputError(
            f"{name} already has the column {taken[0]!r}, which the experiment writes. Give lists "
            "without answers, or rename the column."
        )
    if "trial" not in table:
        table.insert(1, "trial", (table.groupby("participant").cumcount() + 1).astype(str))

    def refuse(rows: pd.Series, fault: str) -> None:
        if rows.any():
            row = table[rows].iloc[0]
            raise InputError(f"{name}, list {row['participant']!r}, trial {row['trial']!r} {fault}")

    for column in ("participant", "trial"):
        table[column] = table[column].map(whole_number)
        refuse(~table[column].str.fullmatch("[0-9]{1,9}"), f"needs a whole number as its {column}.")
    table = table.astype({"participant": int, "trial": int}).astype(object)
    refuse(table.duplicated(["participant", "trial"]), "occurs twice. Give each its own number.")
    refuse((table[shown] == "").any(axis=1), "lacks an item. All trials must show equally many.")
    table = table.sort_values(["participant", "trial"]).set_index("participant")
    task = _task_of(table, len(shown), name)
    return Lists(table.assign(task=task), shown, task)


def _usual_name(column: str) -> str:
    """`Item 1` is `item_1`. The researcher's own columns keep their names."""
    found = re.fullmatch(r"participant|trial|task|sampling|item\d+", plain_name(column))
    return found[0].replace("item", "item_") if found else column


def _task_of(table: pd.DataFrame, size: int, name: str) -> str:
    usual = {2: [RATINGS], 3: ["odd-one-out"]}.get(size, [])
    tasks = list(table["task"].unique()) if "task" in table else usual
    if len(tasks) != 1:
        found = f"holds {quoted(tasks)}" if tasks else "is missing"
        raise InputError(
            f"The column 'task' of {name} {found}. A site runs one task, which that column names."
        )
    if (tasks[0] == RATINGS) != (size == 2):
        raise InputError(
            f"{name} has {tasks[0]} trials of {size} items. Lists of two items, and only those, "
            f"have the task {RATINGS!r}."
        )
    return Task(tasks[0], size).name
