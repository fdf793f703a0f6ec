"""A table with a row for each participant, joined to their judgments."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from pyro_vice.data.judgments import Judgments
from pyro_vice.errors import InputError
from pyro_vice.io.cells import lacks_category
from pyro_vice.io.files import is_path
from pyro_vice.io.items import distinct_labels
from pyro_vice.io.labels import as_meant, positions_of
from pyro_vice.io.options import Options
from pyro_vice.io.roles.header import Header
from pyro_vice.io.sources.table import FrameTable
from pyro_vice.io.tables import read_grid
from pyro_vice.phrases import counted, plain_name, quoted


def with_groups(judgments: Judgments, options: Options) -> Judgments:
    """Give each trial its participant's values in the columns to `carry`."""
    source = options.group_table
    name = str(source) if is_path(source) else "The table of groups"
    if not options.carry:
        raise InputError(f"Name the column of {name} that holds the groups, with `carry`.")
    if judgments.participants is None:
        raise InputError(
            f"{name} has a row for each participant, but the judgments do not say who answered. "
            "Name that column with `participant`, or give one file for each person."
        )
    _, names, body = read_grid(source)
    header = Header(FrameTable(name, pd.DataFrame(body, columns=names)), present=True)
    values = body[:, [header.find(column, "`carry`") for column in options.carry]]
    person, people = pd.factorize(judgments.participants)
    stated = options.participant and plain_name(options.participant[-1])
    candidates = [at for at, heading in enumerate(header.plain) if heading == stated]
    candidates += [*header.participants(), *header.matching(re.compile("id")), 0]
    found = {at: np.array(positions_of(list(people), list(body[:, at]))) for at in candidates}
    best, *others = sorted(found, key=lambda at: np.count_nonzero(found[at] < 0))
    if unlisted := list(people[found[best] < 0]):
        raise InputError(
            f"{name} has no row for {counted(len(unlisted), 'participant')}: {quoted(unlisted)}. "
            f"Their ids belong in {header.name(best)!r}, which has {quoted(body[:, best], 3)}. "
            "Add them, or leave them out with `drop`. If another column has the ids, put it first."
        )
    distinct_labels(name, body[:, best], "row")
    own = values[found[best]]
    for other in others:
        if (found[other] >= 0).all() and (values[found[other]] != own).any():
            raise InputError(
                f"In {name}, both {header.name(best)!r} and {header.name(other)!r} could be the "
                "participants' ids, and they give different groups. Remove one of them."
            )
    joined = dict(zip(options.carry, own[person].T, strict=True))
    for column in joined.keys() & judgments.columns.keys():
        if who := _disagreeing(judgments.participants, judgments.columns[column], joined[column]):
            raise InputError(
                f"{name} and the judgments' own column {column!r} disagree about "
                f"{counted(len(who), 'participant')}: {quoted(who, 20)}. Mend or rename one."
            )
    return replace(judgments, columns={**judgments.columns, **joined})


def _disagreeing(*columns: np.ndarray) -> list[str]:
    """From each row's person and two groups, list whose differ. They may be coded in two ways."""
    rows = [
        row for row in dict.fromkeys(zip(*columns, strict=True)) if not lacks_category(str(row[1]))
    ]
    pairs = [(as_meant(str(one)), as_meant(other)) for _, one, other in rows]
    ones, others = {one for one, _ in pairs}, {other for _, other in pairs}
    if ones.isdisjoint(others) and len(ones) == len(others) == len(set(pairs)):
        return []
    return list({row[0]: 0 for row, pair in zip(rows, pairs, strict=True) if pair[0] != pair[1]})
