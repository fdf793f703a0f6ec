"""Open a run folder, or an embedding that another program made."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from pyro_vice.data.judgments import Design
from pyro_vice.errors import InputError, RunFolderError
from pyro_vice.io.files import is_path
from pyro_vice.io.items import read_items
from pyro_vice.io.tables import read_matrix
from pyro_vice.phrases import quoted
from pyro_vice.posterior.frozen import Posterior
from pyro_vice.protection import recorded
from pyro_vice.runs.folder import SUMMARY, read_arrays, reading
from pyro_vice.runs.kinds import other_kinds, require_features
from pyro_vice.runs.privacy import shareable
from pyro_vice.runs.run import Run
from pyro_vice.runs.storage import read_run
from pyro_vice.runs.summary import Summary
from pyro_vice.settings import likelihood_parts

_TURN = " If it has a column for each item, as SPoSE saves it, add `transposed=True`."
_AUTHORS_KEYS = (
    ("pruned_loc", "pruned_scale"),
    ("pruned_q_mu", "pruned_q_sigma"),
    ("loc", "scale"),
)


def load_run(
    source: Any,
    *,
    items: Any = None,
    task: str | None = None,
    likelihood: Any = None,
    transposed: bool = False,
) -> Run:
    """Open a run folder, the authors' `pruned_params.npz`, or a plain embedding matrix.

    The last two do not say what their items and task are: give `items` and `task` for them.
    A matrix is a point estimate of features, and is rectified as the model's weights are. It has a
    row for each item or, if `transposed`, a column, as SPoSE saves it. A folder cannot store a
    `likelihood` of your own, so give it again if the run is to predict.
    """
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if path is not None and not path.exists():
        raise RunFolderError(f"There is no run folder or file {path}. Check the path.")
    if path is None or not path.is_dir():
        return _load_foreign(source, path, items, task or "odd-one-out", transposed)

    stored = read_run(path, () if likelihood is None else likelihood_parts(likelihood))
    with reading(path / SUMMARY):
        run = shareable(Run(**vars(stored)))  # earlier releases stored paths and ids
    if task not in (None, run.task, *run.task.split("+")):
        raise InputError(f"{path} was fitted to the {run.task} task. Leave out `task`.")
    if items is not None and set(read_items(items)) != set(run.items):
        raise InputError(
            f"{path} has its own labels, which differ from `items`. Leave that out or, to name "
            "the items, fit again with it."
        )
    return run


def _load_foreign(source: Any, path: Path | None, items: Any, task: str, transposed: bool) -> Run:
    names = None if items is None else read_items(items)
    rows = columns = None
    warnings = []
    arrays = read_arrays(path) if path is not None and path.suffix == ".npz" else {}
    keys = next((pair for pair in _AUTHORS_KEYS if set(pair) <= set(arrays)), None)
    if keys:
        loc, scale = (arrays[key] for key in keys)
        if loc.ndim != 2 or loc.dtype.kind not in "fiu" or scale.dtype.kind not in "fiu":
            raise InputError(f"In {path}, {keys[0]} must be a matrix of items by dimensions.")
        if others := other_kinds(path):
            warnings.append(
                f"{path} holds only features, so it lacks the run's {quoted(others)}. Give the "
                "run's folder instead."
            )
            if not loc.shape[1]:
                raise InputError(warnings[-1])
        if not keys[0].startswith("pruned"):
            warnings.append(f"{path} is unpruned, so many of its dimensions may be empty.")
    elif len(arrays) > 1:
        raise InputError(f"{path} needs the arrays pruned_loc and pruned_scale, or loc and scale.")
    else:
        loc, rows, columns = read_matrix(source, None if transposed else names)
        require_features(source, loc, columns)
        scale = np.zeros_like(loc)
    if transposed:
        loc, scale, rows, columns = loc.T, scale.T, columns, rows
    if names is not None and len(names) != len(loc):
        turn = _TURN * (loc.shape[1] == len(names) and not transposed)
        raise InputError(f"{path} has {len(loc):,} items, but `items` lists {len(names):,}.{turn}")
    if names is not None and rows not in (None, names):
        raise InputError(f"{path} names its own items. Leave out `items`.")
    is_bare = not (names or rows or transposed)
    if is_bare and loc.shape[1] > 2 * len(loc):
        warnings.append(
            f"{path or 'The embedding'} is read as {len(loc):,} items with {loc.shape[1]:,} "
            f"dimensions.{_TURN}"
        )
    if len(loc) < 3 or not loc.shape[1]:
        turn = _TURN * (loc.shape[1] > 2 and not transposed)
        raise InputError(f"{path or 'The embedding'} needs 3 items and a dimension at least.{turn}")
    labels = names or rows or tuple(map(str, range(len(loc))))
    summary: Summary = {"imported_from": str(path or "an array"), "warnings": warnings}
    summary["inputs"] = recorded(path, items if is_path(items) else None)
    summary["unlabelled"] = is_bare
    if not scale.any() and (negative := (loc < 0).mean()):
        summary["warnings"].append(
            f"{negative:.0%} of the values in {path or 'the embedding'} are negative and count as "
            "0, as VICE's weights do. That does not suit an embedding whose signs matter."
        )
    return Run(Posterior(loc, scale, labels, Design.of(task), columns or ()), summary)
