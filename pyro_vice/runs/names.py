"""The two small files in which a user names the dimensions and labels the items.

The file of names has `dimension,name` rows. One that the report saves also says when each name was
typed and for which run, so that neither an older name nor another study's can replace the run's.
"""

import hashlib
import os
import re
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from pyro_vice.errors import InputError, warn
from pyro_vice.io.labels import positions_of
from pyro_vice.io.spreadsheet import write_csv
from pyro_vice.io.tables import read_grid, read_labelled_table
from pyro_vice.phrases import counted, plain_name, quoted
from pyro_vice.runs.record import Record

AnyRun = TypeVar("AnyRun", bound=Record)
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z")  # as a browser writes it
_LABEL_HEADINGS = ("label", "caption", "name", "title", "description")  # the best first


def key_of(run: Record) -> str:
    """The same for a run folder and for its embedding, and different for any other fit."""
    values = run.posterior.embedding.astype("<f4") + np.float32(0)  # -0.0 becomes 0.0
    return f"run-{hashlib.sha256(values.tobytes()).hexdigest()[:16]}"


def with_names(run: AnyRun, path: str | os.PathLike[str], *, is_own: bool = False) -> AnyRun:
    """The run with the names that are filled in, unless it has newer ones.

    A dimension's own label takes its name away. Further columns, such as notes, are passed over.
    A name without a time counts as typed now or, in the run's own file, when that was saved.
    """
    table, dimensions = (
        read_labelled_table(path).rename(columns=str.lower),
        run.posterior.dimensions,
    )
    if list(table.columns).count("name") != 1:
        raise InputError(f"{path} must start with the header line: dimension,name")
    if set(table.get("run", ())) - {"", key_of(run)}:
        raise InputError(
            f"{path} has the names of another study or another fit, whose dimensions differ. Give "
            "the file that this run's report saved. If the names do fit, delete the column 'run'."
        )
    if unknown := [label for label in table.index if label not in dimensions]:
        raise InputError(
            f"{path} names {quoted(unknown)}, but the run's dimensions are {quoted(dimensions)}. "
            "Mend its first column."
        )
    moment = datetime.fromtimestamp(os.path.getmtime(path), UTC) if is_own else datetime.now(UTC)
    untimed = moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    given, times = dict(run.names), dict(run.named_at)
    for key, row in table[table["name"] != ""].iterrows():
        label, name = str(key), row["name"]
        before, time = times.get(label, ""), row.get("typed", "")
        time = time if _TIME.fullmatch(time) else max(untimed, before)
        if time >= before:
            given[label], times[label] = name, time
        elif name != given.get(label, label):
            warn(
                f"{label} stays {given.get(label, label)!r}, which is newer than {name!r} in "
                f"{path}. To go back, type that again, or empty its cell in the column 'typed'."
            )
    names = {label: given[label] for label in dimensions if given.get(label, label) != label}
    final = Counter(names.get(label, label) for label in dimensions)
    if repeated := [name for name, count in final.items() if count > 1]:
        clash = " and ".join(
            label for label in dimensions if names.get(label, label) == repeated[0]
        )
        raise InputError(
            f"With {path}, two dimensions have the name {repeated[0]!r}: {clash}. Change one."
        )
    return replace(run, names=names, named_at=times)


def write_names(run: Record, path: str | os.PathLike[str]) -> None:
    rows = [
        (label, run.names.get(label, label), run.named_at.get(label, ""), key_of(run))
        for label in run.posterior.dimensions
        if label in run.names or label in run.named_at
    ]
    write_csv(pd.DataFrame(rows, columns=["dimension", "name", "typed", "run"]), path)


def with_labels(run: AnyRun, source: Any, *, is_own: bool = False) -> AnyRun:
    """The run with the labels in a table that has a column of its items and one of their labels.

    The run's own file may be left from an earlier fit, so it need not have all the items.
    """
    name, header, body = read_grid(source)
    items, grid = run.posterior.items, np.vstack([header, body])
    matches = [sum(at >= 0 for at in positions_of(items, list(cells))) for cells in grid.T]
    ids = int(np.argmax(matches))
    if not (matches[ids] or is_own):
        raise InputError(
            f"{name} has none of the run's items, such as {quoted(items, 3)}. It needs a column of "
            "them, and a column 'label'."
        )
    others = {plain_name(heading): at for at, heading in enumerate(header) if at != ids}
    known = [others[heading] for heading in _LABEL_HEADINGS if heading in others]
    if not known and len(header) > 2:
        raise InputError(
            f"{name} has the columns {quoted(header, 8)}. Call the one with the labels 'label'."
        )
    grid = grid if header[ids] in items and not known else body  # it may have no header
    texts = grid[:, known[0] if known else 1 - ids]
    distinct = dict.fromkeys(zip(grid[:, ids], texts, strict=True))
    if twice := [x for x, count in Counter(x for x, _ in distinct).items() if count > 1 and x]:
        raise InputError(f"{name} gives {quoted(twice)} more than one label. Keep one row an item.")
    rows = zip(items, positions_of(items, list(grid[:, ids]), "" if is_own else name), strict=True)
    labels = {item: " ".join(texts[at].split()) for item, at in rows if at >= 0 and texts[at]}
    if (absent := [item for item in items if item not in labels]) and not is_own:
        warn(f"{name} has no label for {counted(len(absent), 'item')}: {quoted(absent)}.")
    return replace(run, labels=labels)


def write_labels(run: Record, path: str | os.PathLike[str]) -> None:
    write_csv(pd.DataFrame(run.labels.items(), columns=["item", "label"]), path)
