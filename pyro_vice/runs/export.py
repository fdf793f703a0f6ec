"""Embeddings and similarity matrices in the formats of other tools."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import savemat

from pyro_vice.atomic import atomic_path
from pyro_vice.errors import InputError, warn
from pyro_vice.io.spreadsheet import write_csv
from pyro_vice.protection import check_targets
from pyro_vice.runs.run import Run

FORMATS = (".csv", ".npy", ".mat")


def export_run(
    run: Run,
    target: str | os.PathLike[str],
    *,
    similarity: str | None = None,
    subset: Any = None,
    interval: float | None = None,
    draws: int = 50,
    overwrite: bool = False,
) -> list[Path]:
    """Write the embedding, or a similarity matrix, in the format of `target`'s suffix.

    The embedding has 90% intervals unless `interval` gives another mass; a similarity matrix has
    them only if it is given. The kinds of its dimensions go with it, unless all are features. A
    file that exists is replaced only with `overwrite`. The result is the list of files written.
    """
    path = Path(target)
    subset_file = subset if isinstance(subset, str | os.PathLike) else None
    check_targets([path, *side_files(path)], run, subset_file, overwrite=overwrite)
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path} must end in one of {', '.join(FORMATS)}, which sets the format.")
    if (interval is not None and not 0 < interval < 1) or draws < 2:
        raise InputError("`interval` must lie between 0 and 1, and `draws` must be 2 or more.")
    if interval is not None and run.predictor.is_point:
        raise InputError("A point estimate has no intervals. Leave out `interval`.")
    broken = [name for name in (*run.items, *run.dimensions) if len(name.splitlines()) > 1]
    if broken and path.suffix.lower() == ".npy":
        raise InputError(
            f"The label {broken[0]!r} has a line break, so it cannot be listed beside {path} with "
            "one label a line. Export to .csv or .mat instead."
        )
    if not run.dimensions and similarity in (None, "dot"):
        raise InputError(
            "The run found no dimension, so it has no embedding to export. For what its full model "
            'knows of the items, add `similarity="choice"`.'
        )
    if similarity is None:
        rows = run.rows(subset)
        table = run.embedding.iloc[rows]
        ends = () if run.posterior.is_point else run.posterior.interval(interval or 0.9)
        bounds = [pd.DataFrame(end[rows], table.index, table.columns) for end in ends]
    else:
        table, bounds = run.similarity(similarity, subset), []
        if interval is not None:
            bounds = list(run.similarity_interval(similarity, subset, interval, draws))
    shown = {x: text for x, text in zip(run.items, run.captions, strict=True) if x in run.labels}
    renaming = {"index": shown, "columns": shown if similarity else {}}
    table, *bounds = (each.rename(**renaming) for each in (table, *bounds))
    tables = dict(zip(("", "_lower", "_upper"), [table, *bounds], strict=False))
    labels = {"items": table.index} | ({} if similarity else {"dimensions": table.columns})
    if path.suffix.lower() == ".mat":
        variable = "similarity" if similarity else "embedding"
        content = {variable + suffix: one.to_numpy(float) for suffix, one in tables.items()}
        cell_arrays = {kind: names.to_numpy(object) for kind, names in labels.items()}
        cell_arrays |= {} if similarity else {"kinds": np.array(run.posterior.kinds, dtype=object)}
        with atomic_path(path) as partial, partial.open("wb") as stream:
            savemat(stream, content | cell_arrays, oned_as="column")
        return [path]
    written = {path.with_stem(path.stem + suffix): one for suffix, one in tables.items()}
    if stale := [str(file) for file in side_files(path)[:2] if file.exists() and not bounds]:
        warn(f"{' and '.join(stale)} are from an earlier export, not from this one.")
    kinds = side_files(path)[-1:]
    if similarity or (run.posterior.is_feature.all() and not kinds[0].exists()):
        kinds = []
    for file in kinds:
        write_csv(run.dimension_table[["dimension", "kind"]], file)
    if path.suffix.lower() == ".csv":
        for file, table in written.items():
            write_csv(table.reset_index(allow_duplicates=True), file)
        return [*written, *kinds]
    for file, table in written.items():
        with atomic_path(file) as partial, partial.open("wb") as stream:
            np.save(stream, table.to_numpy())
    lists = dict(zip(side_files(path)[2:], labels.values(), strict=False))
    for file, names in lists.items():
        with atomic_path(file) as partial:
            partial.write_text("".join(f"{name}\n" for name in names), encoding="utf-8")
    return [*written, *lists, *kinds]


def side_files(path: Path) -> list[Path]:
    """What an export to `path` may write beside it: the intervals, any labels, and the kinds."""
    bounds = [f"_lower{path.suffix}", f"_upper{path.suffix}"]
    labels = ["_items.txt", "_dimensions.txt"]
    endings = {".csv": [*bounds, "_kinds.csv"], ".npy": [*bounds, *labels, "_kinds.csv"]}
    return [path.with_name(path.stem + end) for end in endings.get(path.suffix.lower(), [])]
