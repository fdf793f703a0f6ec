"""The run folder's format. docs/run-folder.md describes it."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pyro_vice.data.judgments import Judgments
from pyro_vice.data.splits import Split
from pyro_vice.errors import InputError, RunFolderError
from pyro_vice.io.spreadsheet import write_csv
from pyro_vice.io.tables import read_items, read_matrix
from pyro_vice.posterior.frozen import Posterior
from pyro_vice.runs.folder import (
    CHECKPOINTS,
    NAMES,
    SUMMARY,
    claim,
    read_arrays,
    read_json,
    reading,
    write_arrays,
    write_json,
)
from pyro_vice.runs.names import read_names, write_names
from pyro_vice.runs.run import Run

FORMAT_VERSION = 1
HISTORY = ("step", "epoch", "stage", "loss", "validation_cross_entropy", "dimensions")


def save_run(run: Run, path: str | os.PathLike[str], overwrite: bool = False) -> None:
    with claim(path, overwrite=overwrite) as folder:
        folder.publish(lambda staging: write_run(run, staging))
        folder.discard_checkpoints()


def write_run(run: Run, folder: Path) -> None:
    posterior = run.posterior
    labels: dict[str, Any] = {"items": run.items, "dimensions": posterior.dimensions}
    write_csv(_embedding_table(posterior), folder / "embedding.csv")
    pruned = {"pruned_loc": posterior.loc, "pruned_scale": posterior.scale}
    write_arrays(folder / "pruned_params.npz", pruned | {"draws": posterior.draws})
    if run.unpruned is not None:
        labels["unpruned"] = run.unpruned.dimensions
        write_arrays(folder / "params.npz", {"loc": run.unpruned.loc, "scale": run.unpruned.scale})
    if run.history is not None:
        write_csv(run.history, folder / "history.csv")
    if run.split is not None:
        compact = np.min_scalar_type(len(run.items))
        parts = {"train": run.split.train, "validation": run.split.validation}
        arrays = {name: part.indices.astype(compact) for name, part in parts.items()}
        side = {"hypothesis": run.hypothesis, "features": run.features}
        write_arrays(folder / "data.npz", arrays | side)
    if run.seeds:
        members = {f"seed_{number}": seed for number, seed in enumerate(run.seeds)}
        if run.consensus is not None:
            members["consensus"] = run.consensus
            write_csv(_embedding_table(run.consensus), folder / "consensus.csv")
        labels["seeds"] = {name: member.dimensions for name, member in members.items()}
        write_arrays(
            folder / "seeds.npz",
            {
                f"{name}_{part}": getattr(member, part)
                for name, member in members.items()
                for part in ("loc", "scale", "draws")
            },
        )
    if "seeds" in run.summary or "halves" in run.summary:
        rows = [{**row, "kept": True} for row in run.summary["dimensions"]]
        rows += [{**row, "kept": False} for row in run.summary.get("seeds", {}).get("pruned", [])]
        write_csv(pd.DataFrame(rows), folder / "reproducibility.csv")
    if "tuning" in run.summary:
        write_csv(pd.DataFrame(run.summary["tuning"]["fits"]), folder / "tuning.csv")
    if run.names:
        write_names(run.names, folder / NAMES)
    write_json(folder / "labels.json", labels)
    head = {"format_version": FORMAT_VERSION, "task": run.task}
    head |= {"n_items": len(run.items), "n_dimensions": len(run.dimensions)}
    write_json(folder / SUMMARY, head | run.summary | head)


def _embedding_table(posterior: Posterior) -> pd.DataFrame:
    frame = pd.DataFrame(posterior.embedding, columns=list(posterior.dimensions))
    frame.insert(0, "item", posterior.items, allow_duplicates=True)
    return frame


def load_run(source: Any, *, items: Any = None, task: str | None = None) -> Run:
    """Open a run folder, the authors' `pruned_params.npz`, or a plain embedding matrix.

    The last two do not say what their items and task are: give `items` and `task` for them.
    A matrix is a point estimate, and is rectified as the model's weights are.
    """
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if path is not None and not path.exists():
        raise RunFolderError(f"There is no run folder or file {path}. Check the path.")
    if path is None or not path.is_dir():
        return _load_foreign(source, path, items, task or "odd-one-out")
    run = _load_folder(path)
    if task not in (None, run.task):
        raise InputError(f"{path} was fitted to the {run.task} task. Leave out --task.")
    if items is not None and set(read_items(items)) != set(run.items):
        raise InputError(
            f"{path} has its own labels, which differ from --items. Leave that out or, to name "
            "the items, fit again with it."
        )
    return run


def _load_folder(folder: Path) -> Run:
    if not (folder / SUMMARY).exists():
        if (folder / CHECKPOINTS).exists():
            raise RunFolderError(f"{folder} is unfinished. Repeat its command with --resume.")
        raise RunFolderError(
            f"{folder} has no {SUMMARY}, so it is not a finished run. To open another program's "
            "result, name its .npz or matrix file."
        )
    summary = read_json(folder / SUMMARY)
    with reading(folder / SUMMARY):
        if summary["format_version"] > FORMAT_VERSION:
            raise RunFolderError(
                f"{folder} has format {summary['format_version']}, which is newer than this "
                f"version of pyro_vice reads ({FORMAT_VERSION}). Upgrade pyro_vice."
            )
        if "curve" in summary:
            raise RunFolderError(f"{folder} holds a learning curve, not a fitted run.")
        task = summary["task"]
    labels = read_json(folder / "labels.json")
    with reading(folder / "labels.json"):
        items, dimensions = tuple(labels["items"]), labels["dimensions"]

    def posterior(file: str, arrays: dict[str, Any], prefix: str, names: Any) -> Posterior:
        with reading(folder / file):
            draws = arrays.get("draws", arrays.get(f"{prefix}draws"))
            return Posterior(
                arrays[f"{prefix}loc"], arrays[f"{prefix}scale"], items, task, names, draws
            )

    file = "pruned_params.npz"
    run = Run(posterior(file, read_arrays(folder / file), "pruned_", dimensions), summary)
    with reading(folder / SUMMARY):
        _check_summary(summary, len(dimensions))
    if "unpruned" in labels:
        unpruned = posterior(
            "params.npz", read_arrays(folder / "params.npz"), "", labels["unpruned"]
        )
        with reading(folder / "history.csv"):
            history = pd.read_csv(folder / "history.csv")
            history = history[list(HISTORY)]
            if history.empty:
                raise ValueError("it has no rows")
        run = replace(run, unpruned=unpruned, history=history)
    if "hash" in summary.get("data", {}):
        data = read_arrays(folder / "data.npz")
        with reading(folder / "data.npz"):
            split = Split(*(Judgments(data[part], items, task) for part in ("train", "validation")))
            if len(split.validation) != summary["data"]["validation_rows"]:
                raise ValueError(f"its rows are not those that {SUMMARY} counts")
        run = replace(
            run, split=split, hypothesis=data.get("hypothesis"), features=data.get("features")
        )
    if "seeds" in labels:
        arrays = read_arrays(folder / "seeds.npz")
        members = {
            k: posterior("seeds.npz", arrays, f"{k}_", v) for k, v in labels["seeds"].items()
        }
        consensus = members.pop("consensus", None)
        run = replace(run, seeds=tuple(members.values()), consensus=consensus)
    if (folder / NAMES).exists():
        run = replace(run, names=read_names(folder / NAMES, run.posterior.dimensions))
    return run


def _check_summary(summary: dict[str, Any], n_dimensions: int) -> None:
    """A fitted run's summary has the parts that the commands rely on."""
    if "settings" not in summary:
        return
    for part in ("settings", "versions", "data", "training", "scores"):
        if not isinstance(summary[part], dict) or not summary[part]:
            raise ValueError(f"its {part} are empty, or not a JSON object")
    if len([row["column"] for row in summary["dimensions"]]) != n_dimensions:
        raise ValueError("its dimensions are not those of labels.json")


def _load_foreign(source: Any, path: Path | None, items: Any, task: str) -> Run:
    names = None if items is None else read_items(items)
    rows = columns = None
    if path is not None and path.suffix == ".npz":
        arrays = read_arrays(path)
        if not {"pruned_loc", "pruned_scale"} <= set(arrays):
            raise InputError(f"{path} needs the arrays pruned_loc and pruned_scale.")
        loc, scale = arrays["pruned_loc"], arrays["pruned_scale"]
        if loc.ndim != 2 or loc.dtype.kind not in "fiu" or scale.dtype.kind not in "fiu":
            raise InputError(f"In {path}, pruned_loc must be a matrix of items by dimensions.")
        if names is not None and len(names) != len(loc):
            raise InputError(f"{path} has {len(loc):,} rows, but --items lists {len(names):,}.")
    else:
        loc, rows, columns = read_matrix(source, names)
        scale = np.zeros_like(loc)
    if len(loc) < 3 or not loc.shape[1]:
        raise InputError(f"{path or 'The embedding'} needs 3 items and a dimension at least.")
    labels = names or rows or tuple(map(str, range(len(loc))))
    summary: dict[str, Any] = {"imported_from": str(path or "an array"), "warnings": []}
    if not scale.any() and (negative := (loc < 0).mean()):
        summary["warnings"].append(
            f"{negative:.0%} of the values in {path or 'the embedding'} are negative and count as "
            "0, as VICE's weights do. That does not suit an embedding whose signs matter."
        )
    return Run(Posterior(loc, scale, labels, task, columns or ()), summary)
