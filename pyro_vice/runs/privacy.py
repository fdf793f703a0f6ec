"""The summary and the report are for sharing, so they name no folder and no participant's id."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar

from pyro_vice.phrases import is_file_name, quoted
from pyro_vice.protection import Input, PathLike, place_of
from pyro_vice.runs.record import Record

_SHORT_CODE = re.compile(r"[A-Za-z]{0,3}[-_]?\d{1,3}")  # such as 7, S12 or sub-03
_UNMISTAKABLE = re.compile(r"(?=.*\d).{8,}")  # an id that cannot be an ordinary word or number
_POOLED = re.compile(r"( and others)? \((\d+ files)\)$")
# What the program reads back, and compares.
_EXACT = ("plan", "settings", "dimensions", "ids", "files", "hash", "place", "sha256")
_READINGS = ("reading", "validation_reading")

AnyRun = TypeVar("AnyRun", bound=Record)


def shareable(run: AnyRun) -> AnyRun:
    """The run with codes for people and bare names for files. Doing it twice changes nothing.

    Its table of participants keeps their ids, and gains the codes.
    """
    summary: Any = _rewritten(run.summary, str)  # a copy
    tables, ids = dict(run.tables), list(run.split.train.people) if run.split else []
    if (table := tables.get("participants")) is not None:
        ids = list(map(str, table["participant"]))
        tables["participants"] = table.drop(columns="code", errors="ignore")
        tables["participants"].insert(1, "code", list(codes_for(ids).values()))
    codes = {person: code for person, code in codes_for(ids).items() if person != code}
    if people := summary.get("people"):
        in_quotes = {quoted([person]): code for person, code in codes.items()}
        people["sentences"] = _rewritten(people["sentences"], _replacer(in_quotes))
        people["careless"] = [codes.get(person, person) for person in people["careless"]]

    readings = [summary["data"][key] for key in _READINGS if key in summary.get("data", {})]
    paths = [summary.get("imported_from", ""), *(x.get("path", "") for x in _inputs(summary))]
    file_codes: dict[str, str] = {}
    for reading in readings:
        source, files = reading.get("source", ""), reading.pop("files", ())
        reading.pop("sessions", None)
        paths += [_POOLED.sub("", source), *files]
        if pooled := _POOLED.search(source):  # a file for each person is often named after them
            file_codes |= {_name(x): f"file {n}" for n, x in enumerate(files, 1) if "." in _name(x)}
            file_codes |= {source: pooled[2]} if pooled[1] else {}
        excluded = reading.get("excluded_participants", {})
        their_codes = codes_for(list(excluded), "X")
        reading["excluded_participants"] = {their_codes[x]: why for x, why in excluded.items()}
        codes |= their_codes
    if "data" in summary or "inputs" in summary:
        summary["inputs"] = list(map(_without_path, _inputs(summary)))

    hide = _replacer({x: code for x, code in codes.items() if _UNMISTAKABLE.match(x)} | file_codes)
    paths += filter(is_file_name, run.posterior.items)
    summary = without_folders(_rewritten(summary, hide, _EXACT), paths)
    return replace(run, summary=summary, tables=tables)


def codes_for(ids: Sequence[str], letter: str = "P") -> dict[str, str]:
    """P1, P2 and so on, unless the ids are short codes already.

    >>> codes_for(["5f3a9c", "ann"]), codes_for(["S2", "S7"])
    ({'5f3a9c': 'P1', 'ann': 'P2'}, {'S2': 'S2', 'S7': 'S7'})
    """
    if all(map(_SHORT_CODE.fullmatch, ids)):
        return {person: person for person in ids}
    while any(re.fullmatch(rf"{letter}\d+", person) for person in ids):
        letter += letter[0]
    return {person: f"{letter}{number}" for number, person in enumerate(ids, 1)}


def without_folders(content: Any, paths: Iterable[str]) -> Any:
    """In every text of `content`, each of `paths` is cut to its name, however it was typed."""
    tails = set()
    for folder in {re.sub(r"[^/\\]*[/\\]*$", "", path) for path in paths}:
        parts = [re.escape(part) for part in re.split(r"[/\\]+", folder) if part]
        tails |= {r"[/\\]+".join(parts[start:]) for start in range(len(parts))}
    if not tails:
        return content
    longest_first = "|".join(sorted(tails, key=len, reverse=True))
    pattern = re.compile(rf"(?<![\w.-])(\.{{0,2}}[/\\])*({longest_first})[/\\]+(?=[^\s,])")
    return _rewritten(content, lambda text: pattern.sub("", text), _EXACT)


def short_names(paths: Sequence[PathLike]) -> list[str]:
    """The last part of each path, and only as many more as it takes to tell them apart.

    >>> short_names(["/home/ann/a/layer.npy", "/home/ann/b/layer.npy"])
    ['a/layer.npy', 'b/layer.npy']
    """
    parts, depth = [Path(os.path.abspath(path)).parts for path in paths], 1
    while len({one[-depth:] for one in parts}) < len(set(parts)):
        depth += 1
    return ["/".join(one[-depth:]) for one in parts]


def _inputs(summary: Any) -> list[Input]:
    if "inputs" in summary:
        return summary["inputs"]
    # Format 1 names only its source, as it was typed.
    sources = [summary.get("data", {}).get(key, {}).get("source") for key in _READINGS]
    return [{"path": _POOLED.sub("", source)} for source in sources if source]


def _without_path(one: Input) -> Input:
    if path := one.pop("path", None):
        one |= {"name": _name(path), "place": place_of(path)}
    return one


def _name(path: str) -> str:
    return PureWindowsPath(path).name  # which knows both kinds of slash


def _replacer(changes: dict[str, str]) -> Callable[[str], str]:
    longest_first = sorted(changes, key=len, reverse=True)
    pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")
    return lambda text: changes.get(text) or pattern.sub(lambda found: changes[found[0]], text)


def _rewritten(content: Any, change: Callable[[str], str], but: Sequence[str] = ()) -> Any:
    if isinstance(content, dict):
        return {k: v if k in but else _rewritten(v, change, but) for k, v in content.items()}
    if isinstance(content, list | tuple):
        return [_rewritten(value, change, but) for value in content]
    return change(content) if isinstance(content, str) else content
