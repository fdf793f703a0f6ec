"""Other descriptions of a run's items, joined to it by item."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pyro_vice.errors import InputError, warn
from pyro_vice.io import files
from pyro_vice.io.cells import cell_text, looks_missing
from pyro_vice.io.items import read_items
from pyro_vice.io.labels import positions_of
from pyro_vice.io.properties import Cells
from pyro_vice.io.tables import to_numbers
from pyro_vice.phrases import quoted
from pyro_vice.posterior.frozen import Floats
from pyro_vice.runs.folder import read_arrays
from pyro_vice.runs.kinds import require_features
from pyro_vice.runs.opening import load_run
from pyro_vice.runs.run import Run


@dataclass(frozen=True, eq=False)
class Description:
    """A table of features, or another run with its dimensions as the features."""

    values: Floats
    labels: tuple[str, ...]
    columns: tuple[str, ...]
    rows: dict[str, int]  # for each of the first run's items that it has, the row
    run: Run | None = None
    similarities: Floats | None = None  # if those were given; `values` are then their main axes


def describe(run: Run, name: str, source: Any, labels: Any = None) -> Description:
    """Read `source`. `labels` names the rows of a bare matrix."""
    if files.is_path(source):
        if Path(source).is_dir():
            source = load_run(source)
        elif Path(source).suffix == ".npz" and len(read_arrays(Path(source))) > 1:
            source = load_run(source, items=labels or run.items)  # a loc and a scale
    if isinstance(source, Run):
        values = source.posterior.embedding.astype(float)
        rows = _join(run, name, source.items)
        return Description(values, source.items, source.dimensions, rows, source)
    table = Cells.read(source, run.items, complete=False)
    if (given := _similarities(*table)) is None:
        values, columns = table.numbers()
        require_features(source, values, columns)
    else:
        values, columns = _main_axes(given), None
    own = table.rows or _labels_of_bare(run, name, source, labels, table.cells.shape)
    columns = columns or tuple(f"column {number + 1}" for number in range(values.shape[1]))
    return Description(values, own, columns, _join(run, name, own), similarities=given)


def _similarities(name: str, cells: Any, rows: Any, columns: Any) -> Floats | None:
    """Read a matrix of items by items, if that is what the cells are. Higher is more alike."""
    is_labelled = bool(rows and columns and min(order := positions_of(rows, columns)) >= 0)
    if len(cells) != cells.shape[1] or (rows and columns and not is_labelled):
        return None
    cells = cells[:, order] if is_labelled else cells
    is_blank = np.frompyfunc(lambda cell: looks_missing(cell_text(cell)), 1, 1)(cells).astype(bool)
    is_diagonal = np.eye(len(cells), dtype=bool)
    cells = np.where(is_blank & is_diagonal, 0, np.where(is_blank, cells.T, cells))
    values = to_numbers(name, cells, rows, rows)
    if not is_labelled and (not np.allclose(values, values.T) or not values[~is_diagonal].any()):
        return None
    if is_blank.diagonal().all():
        raise InputError(
            f"{name} is a matrix of items by items, but no diagonal shows which way it runs. Fill "
            "that with the highest value for similarities, or with 0 for distances."
        )
    sign = 1 if values.diagonal().mean() > values.mean() else -1
    warn(
        f"{name} is a matrix of items by items. By its diagonal, it is read as "
        f"{'similarities' if sign > 0 else 'distances'}"
        f"{'' if np.allclose(values, values.T) else ', with the two orders of a pair averaged'}."
    )
    return sign * (values + values.T) / 2


def _main_axes(similarities: Floats) -> Floats:
    """Coordinates whose dot products give the similarities, as in classical scaling."""
    centred = similarities - similarities.mean(0) - similarities.mean(1, keepdims=True)
    variances, axes = np.linalg.eigh(centred + similarities.mean())
    return (axes * np.sqrt(variances.clip(0)))[:, variances > 1e-9 * variances.max()]


def _labels_of_bare(
    run: Run, name: str, source: Any, labels: Any, shape: tuple[int, ...]
) -> tuple[str, ...]:
    if labels is None and files.is_path(source):
        beside = Path(source).with_name(f"{Path(source).stem}_items.txt")  # as `export` writes it
        labels = beside if beside.is_file() else None
    listed = run.items if labels is None else read_items(labels)
    if len(listed) != shape[0]:
        whose = "the run" if labels is None else labels if files.is_path(labels) else "their list"
        advice = "Give it a first column of labels, or list its rows' items with `feature_items`."
        if len(listed) == shape[1]:
            advice = "If its columns are the items, transpose it."
        raise InputError(
            f"{name} has {shape[0]:,} rows without labels, and {whose} has {len(listed):,} items. "
            f"{advice}"
        )
    if labels is None:
        warn(
            f"{name} has no labels, so its rows are taken in the run's order: {quoted(listed, 3)}. "
            "If they are in another, list their items with `feature_items`."
        )
    return listed


def _join(run: Run, name: str, labels: Sequence[str]) -> dict[str, int]:
    """Find the row of each of the run's items that `labels` has."""
    if all(label.isdecimal() for label in (*labels, *run.items)):
        ours, theirs = ({int(label) for label in side} for side in (run.items, labels))
        if min(ours) + min(theirs) == 1 and {i + min(theirs) - min(ours) for i in ours} == theirs:
            raise InputError(
                f"{name} counts its items from {min(theirs)}, and the run from {min(ours)}. "
                "Number them alike, or each item would get its neighbour's features."
            )
    rows = zip(run.items, positions_of(run.items, labels, name), strict=True)
    return {item: row for item, row in rows if row >= 0}
