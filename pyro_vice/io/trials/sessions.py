"""The results of `pyro-vice experiment`, which say of each row whose session and list it is."""

import numpy as np
import pandas as pd

from pyro_vice.data.provenance import Session
from pyro_vice.errors import InputError
from pyro_vice.io.cells import mapped
from pyro_vice.io.labels import whole_number
from pyro_vice.io.roles.known import SESSION_COLUMNS
from pyro_vice.io.trials.table import TrialTable
from pyro_vice.phrases import counted


def remove_copies(trials: TrialTable) -> pd.DataFrame | None:
    """Set aside what a session saved more than once, and return the sessions' other rows."""
    if "session" not in trials.cells:
        return None
    rows = pd.DataFrame(
        {name: mapped(trials.cells[name], whole_number) for name in SESSION_COLUMNS}
    )
    rows = rows[trials.kept & (rows["session"] != "")]
    is_copy = rows.duplicated(["session", "trial"])
    trials.remove("saved twice", np.isin(np.arange(len(trials.kept)), rows.index[is_copy]))
    return rows[~is_copy]


def describe_sessions(trials: TrialTable, rows: pd.DataFrame | None) -> tuple[Session, ...]:
    """Say how far each session got, once it is known which trials are used."""
    sessions = []
    for name, own in () if rows is None else rows.groupby("session", observed=True, sort=False):
        first = own.iloc[0]
        if not (first["list"].isdecimal() and first["listlength"].isdecimal()):
            raise InputError(
                f"{trials.place(np.arange(len(trials.kept)) == first.name)} needs whole numbers in "
                "list and list_length. Use the file as the experiment saved it."
            )
        person = trials.cells["participant"][first.name] if "participant" in trials.cells else name
        numbers = int(first["list"]), len(own), int(first["listlength"])
        is_used = bool(trials.kept[own.index].any())
        sessions.append(Session(person, *numbers, is_used, first["sitelists"]))
    if short := sum(one.is_used and not one.is_finished for one in sessions):
        trials.warnings.append(
            f"The answers of {counted(short, 'unfinished session')} are used. `pyro-vice inspect` "
            "names the people; to leave one out, add `drop={'participant': 'ID'}`."
        )
    return tuple(sessions)
