"""A table with a row for each participant, joined to their judgments."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pyro_vice.data.judgments import Judgments
from pyro_vice.errors import InputError
from pyro_vice.io.files import is_path
from pyro_vice.io.labels import is_integer, positions_of
from pyro_vice.io.tables import read_labelled_table
from pyro_vice.phrases import counted, quoted, suggestion


def with_groups(judgments: Judgments, source: Any, columns: Sequence[str]) -> Judgments:
    """Give each trial its participant's values in `columns`. The first column has the ids."""
    name = str(source) if is_path(source) else "The table of groups"
    if not columns:
        raise InputError(f"Name the column of {name} that holds the groups, with --group COLUMN.")
    if judgments.participants is None:
        raise InputError(
            f"{name} has a row for each participant, but the judgments do not say who answered. "
            "Name that column with --participant COLUMN, or give one file for each person."
        )
    table = read_labelled_table(source)
    if absent := [column for column in columns if column not in table]:
        raise InputError(
            f"{name} has no column {absent[0]!r}.{suggestion(absent[0], table)} After the "
            f"participants' ids, it has {quoted(table, 12)}."
        )
    person, people = pd.factorize(judgments.participants)
    rows = _rows_of(list(people), list(table.index))
    if unlisted := list(people[rows < 0]):
        raise InputError(
            f"{name} has no row for {counted(len(unlisted), 'participant')}: {quoted(unlisted)}. "
            f"Its first column must hold their ids, and has {quoted(table.index, 3)}. Add them, "
            "or leave them out with --drop."
        )
    joined = {column: table[column].to_numpy()[rows[person]] for column in columns}
    return replace(judgments, columns={**judgments.columns, **joined})


def _rows_of(people: list[str], ids: list[str]) -> np.ndarray:
    """A spreadsheet drops leading zeros, so 7 stands for 007 unless either side has both."""
    plain = [[str(int(x)) if is_integer(x) else x for x in labels] for labels in (people, ids)]
    if all(len(set(labels)) == len(labels) for labels in plain):
        people, ids = plain
    return np.array(positions_of(people, ids))
