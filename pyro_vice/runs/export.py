"""Embeddings and similarity matrices in the formats of other tools."""

import logging
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyro_vice.atomic import atomic_path
from pyro_vice.errors import InputError
from pyro_vice.io.spreadsheet import write_csv
from pyro_vice.protection import check_targets
from pyro_vice.runs.run import Run

log = logging.getLogger(__name__)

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
    them only if it is given. A file that exists is replaced only with `overwrite`. The result is
    the list of files written.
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
    if similarity is None:
        rows = run.rows(subset)
        tables = {"": run.embedding.iloc[rows]}
        if not run.posterior.is_point:
            ends = run.posterior.interval(interval or 0.9)
            for suffix, values in zip(("_lower", "_upper"), ends, strict=True):
                tables[suffix] = pd.DataFrame(values[rows], tables[""].index, tables[""].columns)
    else:
        tables = {}
        if interval is not None:
            bounds = run.similarity_interval(similarity, subset, interval, draws)
            tables = dict(zip(("_lower", "_upper"), bounds, strict=True))
        tables = {"": run.similarity(similarity, subset)} | tables
    if path.suffix.lower() == ".mat":
        return [_write_mat(tables, path, "embedding" if similarity is None else "similarity")]
    written = {path.with_stem(path.stem + suffix): table for suffix, table in tables.items()}
    if stale := [str(file) for file in side_files(path)[:2] if file.exists() and len(tables) == 1]:
        log.warning(f"{' and '.join(stale)} are from an earlier export, not from this one.")
    if path.suffix.lower() == ".csv":
        for file, table in written.items():
            write_csv(table.reset_index(allow_duplicates=True), file)
        return list(written)
    for file, table in written.items():
        with atomic_path(file) as partial, partial.open("wb") as stream:
            np.save(stream, table.to_numpy())
    labels = {"items": tables[""].index} | (
        {} if similarity else {"dimensions": tables[""].columns}
    )
    for kind, names in labels.items():
        with atomic_path(path.with_name(f"{path.stem}_{kind}.txt")) as partial:
            partial.write_text("".join(f"{name}\n" for name in names), encoding="utf-8")
    return [*written, *(path.with_name(f"{path.stem}_{kind}.txt") for kind in labels)]


def side_files(path: Path) -> list[Path]:
    """What an export to `path` may write beside it: the intervals first, then the labels."""
    bounds = [f"_lower{path.suffix}", f"_upper{path.suffix}"]
    endings = {".csv": bounds, ".npy": [*bounds, "_items.txt", "_dimensions.txt"]}
    return [path.with_name(path.stem + end) for end in endings.get(path.suffix.lower(), [])]


def _write_mat(tables: dict[str, pd.DataFrame], path: Path, variable: str) -> Path:
    from scipy.io import savemat

    content = {variable + suffix: table.to_numpy(float) for suffix, table in tables.items()}
    content["items"] = np.array(list(tables[""].index), dtype=object)  # a cell array
    if variable == "embedding":
        content["dimensions"] = np.array(list(tables[""].columns), dtype=object)
    with atomic_path(path) as partial, partial.open("wb") as stream:
        savemat(stream, content, oned_as="column")
    return path
