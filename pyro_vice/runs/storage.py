"""The run folder's format. docs/run-folder.md describes it."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from pyro_vice.data.judgments import NUMBERS_BY_ROW, Judgments
from pyro_vice.data.splits import Split
from pyro_vice.data.tasks import Task
from pyro_vice.errors import RunFolderError, warn
from pyro_vice.io.spreadsheet import write_csv
from pyro_vice.posterior.frozen import Posterior
from pyro_vice.posterior.packing import Arrays, as_text, from_text, pack, unpack, unpack_full
from pyro_vice.posterior.prediction import Predictions
from pyro_vice.runs.folder import (
    CHECKPOINTS,
    LABELS,
    NAMES,
    SUMMARY,
    OutputFolder,
    read_arrays,
    read_json,
    reading,
    write_arrays,
    write_json,
)
from pyro_vice.runs.names import with_labels, with_names, write_labels, write_names
from pyro_vice.runs.privacy import shareable
from pyro_vice.runs.record import DERIVED, Record
from pyro_vice.runs.summary import Summary

FORMAT_VERSION = 3
HISTORY = ("step", "epoch", "stage", "loss", "validation_cross_entropy", "dimensions")
_AUTHORS_NAMES = {"loc": "pruned_loc", "scale": "pruned_scale", "draws": "draws"}
_PARTS = ("train", "validation", "choosing")
_HELD_OUT = ("held_out", "held_out_alone")


def save_run(run: Record, path: str | os.PathLike[str], overwrite: bool = False) -> None:
    with OutputFolder(path, overwrite=overwrite).claim(run) as folder:
        folder.publish(lambda staging: write_run(run, staging))
        folder.discard_checkpoints()


def write_run(run: Record, folder: Path) -> None:
    run = shareable(run)
    posterior, summary = run.posterior, run.summary
    labels: dict[str, Any] = {"items": posterior.items, "dimensions": posterior.dimensions}
    tables = {k: v for k, v in run.tables.items() if k not in DERIVED or k == "history"}
    model = pack(posterior) | pack(run.full, "full_")
    model |= {f"people.{trait}": draws for trait, draws in run.people.items()}
    features = pack(posterior.select(posterior.is_feature))  # all that the authors' format can hold
    pruned = {theirs: features.get(ours) for ours, theirs in _AUTHORS_NAMES.items()}
    write_arrays(folder / "pruned_params.npz", pruned)
    write_arrays(folder / "model.npz", model)
    if run.unpruned is not None:
        labels["unpruned"] = run.unpruned.dimensions
        write_arrays(folder / "params.npz", {"loc": run.unpruned.loc, "scale": run.unpruned.scale})
    if run.split is not None:
        data: dict[str, Any] = {"hypothesis": run.hypothesis, "features": run.features}
        for part in _PARTS:
            data |= _pack_judgments(getattr(run.split, part), part)
        for name in _HELD_OUT:
            if (predictions := getattr(run, name)) is not None:
                data |= {f"{name}.{k}": v for k, v in predictions._asdict().items()}
        write_arrays(folder / "data.npz", data)
    if run.seeds:
        members = {f"seed_{number}": seed for number, seed in enumerate(run.seeds)}
        if run.consensus is not None:
            members["consensus"] = run.consensus
        labels["seeds"] = {name: member.dimensions for name, member in members.items()}
        packed = [pack(member, f"{name}_") for name, member in members.items()]
        packed += [pack(full, f"seed_{number}_full_") for number, full in enumerate(run.full_seeds)]
        write_arrays(folder / "seeds.npz", {k: v for each in packed for k, v in each.items()})
    # A spreadsheet program changes a CSV file when it saves it, so the run is read from these.
    write_json(folder / "tables.json", {name: _as_lists(table) for name, table in tables.items()})
    write_json(folder / "labels.json", labels)
    for name, table in run.tables.items():
        write_csv(table, folder / f"{name}.csv")
    head: Summary = {
        "format_version": FORMAT_VERSION,
        "task": posterior.design.task,
        "n_items": len(posterior.items),
        "n_dimensions": len(posterior.dimensions),
        "files": {file.name: _hash(file) for file in sorted(folder.iterdir())},
    }
    if run.names:
        write_names(run, folder / NAMES)
    if run.labels:
        write_labels(run, folder / LABELS)
    write_json(folder / SUMMARY, head | summary | head)


def _as_lists(table: pd.DataFrame) -> dict[str, list[Any]]:
    """JSON has no NaN, and no infinity."""
    finite = table.replace([np.inf, -np.inf], np.nan)
    return cast(Any, finite.astype(object).where(finite.notna(), None).to_dict("list"))


def _pack_judgments(judgments: Judgments, name: str) -> dict[str, Any]:
    arrays = {name: judgments.indices.astype(np.min_scalar_type(len(judgments.items)))}
    arrays |= {f"{name}.{part}": getattr(judgments, part) for part in NUMBERS_BY_ROW}
    texts = {f"column.{column}": values for column, values in judgments.columns.items()}
    texts |= {} if judgments.participants is None else {"participants": judgments.participants}
    labels = {}
    for part, values in texts.items():
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        arrays[f"{name}.{part}"] = codes.astype(np.min_scalar_type(len(distinct)))
        labels[part] = list(map(str, distinct))
    about = {"tasks": list(map(astuple, judgments.tasks)), "labels": labels}
    return arrays | {f"{name}.about": as_text(about)}


def _unpack_judgments(arrays: Arrays, name: str, items: tuple[str, ...], task: str) -> Judgments:
    if f"{name}.about" not in arrays:  # format 1
        return Judgments(arrays[name], items, task)
    about = from_text(arrays[f"{name}.about"])
    texts = {k: np.array(v, object)[arrays[f"{name}.{k}"]] for k, v in about["labels"].items()}
    by_row: dict[str, Any] = {k: arrays.get(f"{name}.{k}") for k in NUMBERS_BY_ROW}
    tasks, people = tuple(Task(*one) for one in about["tasks"]), texts.pop("participants", None)
    columns = {part.removeprefix("column."): values for part, values in texts.items()}
    return Judgments(
        arrays[name], items, tasks[0].name, people, columns=columns, tasks=tasks, **by_row
    )


def _hash(file: Path) -> str:
    content = file.read_bytes()
    # Git and other programs may change a text file's line ends.
    is_text = file.suffix != ".npz"
    return hashlib.sha256(content.replace(b"\r\n", b"\n") if is_text else content).hexdigest()


def read_run(folder: Path, likelihood: Sequence[Any] = ()) -> Record:
    """Of any format up to the present one."""
    summary = _read_summary(folder)
    labels, is_format_1 = read_json(folder / "labels.json"), summary["format_version"] == 1
    with reading(folder / "labels.json"):
        items, dimensions, task = tuple(labels["items"]), labels["dimensions"], summary["task"]
    _check_files(folder, summary.get("files", {}))
    with reading(folder / SUMMARY):
        _check_summary(summary, len(dimensions))

    def posterior(file: str, arrays: Arrays, prefix: str, names: Any) -> Posterior:
        with reading(folder / file):
            return unpack(arrays, prefix, items, task, names, likelihood)

    theirs = read_arrays(folder / "pruned_params.npz")
    model = {} if is_format_1 else read_arrays(folder / "model.npz")
    # Before format 3, only the authors' file held the loc and scale.
    model = {ours: theirs[name] for ours, name in _AUTHORS_NAMES.items() if name in theirs} | model
    found = posterior("pruned_params.npz", model, "", dimensions)
    people = {k.removeprefix("people."): v for k, v in model.items() if k.startswith("people.")}
    with reading(folder / "model.npz"):
        run = Record(found, summary, unpack_full(model, "", found, likelihood), people=people)
    if not is_format_1:
        tables = {k: pd.DataFrame(v) for k, v in read_json(folder / "tables.json").items()}
        run = replace(run, history=tables.pop("history", None), tables=tables)
    if "unpruned" in labels:
        with reading(folder / "params.npz"):
            arrays, names = read_arrays(folder / "params.npz"), labels["unpruned"]
            design = run.posterior.design
            unpruned = Posterior(arrays["loc"], arrays["scale"], items, design, names)
        run = replace(run, unpruned=unpruned)
        if is_format_1:
            run = replace(run, history=_read_history(folder / "history.csv"))
    if "hash" in summary.get("data", {}):
        run = _with_data(run, folder / "data.npz")
    if "seeds" in labels:
        arrays = read_arrays(folder / "seeds.npz")
        members = {
            k: posterior("seeds.npz", arrays, f"{k}_", v) for k, v in labels["seeds"].items()
        }
        consensus = members.pop("consensus", None)
        fulls = filter(None, (unpack_full(arrays, f"{k}_", found, likelihood) for k in members))
        seeds, full_seeds = tuple(members.values()), tuple(fulls)
        run = replace(run, seeds=seeds, full_seeds=full_seeds, consensus=consensus)
    if (folder / NAMES).exists():
        run = with_names(run, folder / NAMES, is_own=True)
    if (folder / LABELS).exists():
        run = with_labels(run, folder / LABELS, is_own=True)
    return run


def _read_summary(folder: Path) -> Summary:
    if not (folder / SUMMARY).exists():
        if (folder / CHECKPOINTS).exists():
            raise RunFolderError(f"{folder} is unfinished. Repeat its command with `resume=True`.")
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
        if not isinstance(summary["task"], str):
            raise ValueError("its task is not text")
        if summary["format_version"] == 1 and "settings" in summary:
            settings = summary["settings"]
            own = [x for x in ("prior", "guide") if settings[x].startswith("custom: ")]
            summary["own_objects"] = own
    return cast(Summary, summary)


def _check_files(folder: Path, hashes: dict[str, str]) -> None:
    for name, expected in hashes.items():
        path = folder / Path(name).name
        if path.suffix == ".csv":
            if path.is_file() and _hash(path) != expected:
                warn(
                    f"{path} was changed, or is from another run. This run is not read from it, "
                    "so its results may differ from that file."
                )
            continue
        with reading(path):
            if _hash(path) != expected:
                raise ValueError(f"it was changed, or it and {SUMMARY} are from different runs")


def _check_summary(summary: Any, n_dimensions: int) -> None:
    """A fitted run's summary has the parts that the commands rely on."""
    if "settings" not in summary:
        return
    for part in ("settings", "versions", "data", "training", "scores"):
        if not isinstance(summary[part], dict) or not (summary[part] or part == "scores"):
            raise ValueError(f"its {part} are empty, or not a JSON object")
    if len([row["column"] for row in summary["dimensions"]]) != n_dimensions:
        raise ValueError("its dimensions are not those of labels.json")


def _read_history(path: Path) -> pd.DataFrame:
    with reading(path):
        history = pd.read_csv(path)[list(HISTORY)]
        if history.empty:
            raise ValueError("it has no rows")
        return history


def _with_data(run: Record, path: Path) -> Record:
    data, labels = read_arrays(path), (run.posterior.items, run.posterior.design.task)
    with reading(path):
        parts = [_unpack_judgments(data, part, *labels) for part in _PARTS if part in data]
        split = Split(*(*parts, parts[0][:0])[:3])  # formats 1 and 2 keep no rows for choosing
        if len(split.validation) != run.summary["data"]["validation_rows"]:
            raise ValueError(f"its rows are not those that {SUMMARY} counts")
        held_out: dict[str, Any] = {
            name: Predictions(*(data[f"{name}.{part}"] for part in Predictions._fields))
            for name in _HELD_OUT
            if f"{name}.chances" in data
        }
    side: dict[str, Any] = {name: data.get(name) for name in ("hypothesis", "features")}
    return replace(run, split=split, **side, **held_out)
