"""Gather the rows of one or several sources into one set of columns, by role."""

import ast
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyro_vice.errors import InputError
from pyro_vice.io.dialect import WHITESPACE
from pyro_vice.io.files import is_path
from pyro_vice.io.layouts import Layout, find_layout
from pyro_vice.io.options import Options
from pyro_vice.io.sheets import Column, Sheet, TextSheet, cell_text, join_columns, open_sheet
from pyro_vice.limits import MAX_ITEMS, MAX_ROWS
from pyro_vice.phrases import quoted

_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".npy", ".xlsx", ".xls", ".gz", ".zip")


class _Origin(NamedTuple):
    name: str
    first_number: int
    size: int


@dataclass(frozen=True)
class Rows:
    """Every row below a header, whether or not it is a trial."""

    source: str
    layout: Layout  # the first file's
    shown: NDArray[np.int32]  # 3 x rows, positions in `texts`
    texts: list[str]
    roles: dict[str, Column]  # choice, participant, time, "filter 0"..., "same 0"...
    marks: dict[str, NDArray[np.bool_]]  # blank, header, bad list
    origins: list[_Origin]
    remarks: tuple[str, ...]
    warnings: tuple[str, ...]

    def place(self, row: int) -> str:
        """The file and row number, as an editor or a spreadsheet counts."""
        for origin in self.origins:
            if row < origin.size:
                break
            row -= origin.size
        return f"{origin.name}, row {row + origin.first_number}"


def authors_folder(source: Any) -> tuple[Path, Path] | None:
    """The `train_90` and `test_10` files, if `source` is a folder with both."""
    if not is_path(source):
        return None
    for suffix in (".npy", ".txt"):
        train, test = (Path(source, stem + suffix) for stem in ("train_90", "test_10"))
        if train.is_file() and test.is_file():
            return train, test
    return None


def load_rows(
    source: Any, options: Options, known: Sequence[str], needs_choice: bool, items_file: Any = None
) -> Rows:
    """`known` are labels known to be items. A folder's `items_file` is not read as judgments."""
    given = [source] if is_path(source) else source
    if not (isinstance(given, list | tuple) and given and all(map(is_path, given))):
        return _load_sheet(open_sheet(source), options, known, needs_choice)
    paths = [path for one in given for path in _expand(Path(one), items_file)]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("One file is named twice, so its trials would count twice. Name it once.")
    stems = [path.name.removesuffix(".gz").rsplit(".", 1)[0] for path in paths]
    people = stems if len(set(stems)) == len(stems) else [str(path) for path in paths]
    parts, total = [], 0
    for path, person in zip(paths, people, strict=True):
        sheet = open_sheet(path, options.sheet, options.encoding)
        part = _load_sheet(sheet, options, known, needs_choice)
        if len(paths) > 1 and not authors_folder(given[0]):
            everyone = Column(np.zeros(part.shown.shape[1], dtype=np.int32), [person])
            part.roles.setdefault("participant", everyone)
        parts.append(part)
        total += part.shown.shape[1]
        if total > MAX_ROWS:
            raise InputError(f"With {path}, the files pass the limit of {MAX_ROWS:,} rows.")
    if len(parts) == 1:
        return parts[0]
    name = str(given[0]) if len(given) == 1 else f"{paths[0]} and others"
    return _join(f"{name} ({len(paths)} files)", parts)


def _expand(path: Path, items_file: Any) -> list[Path]:
    if not path.is_dir():
        return [path]
    if pair := authors_folder(path):
        return list(pair)
    try:
        found = [
            one
            for one in sorted(path.iterdir())
            if one.suffix.lower() in _SUFFIXES
            and not one.name.lower().startswith((".", "~$", "readme"))
            and not (is_path(items_file) and one.resolve() == Path(items_file).resolve())
        ]
    except OSError as error:
        raise InputError(f"Cannot read the folder {path}: {error.strerror}.") from error
    if not found:
        raise InputError(f"The folder {path} has no file that ends in {', '.join(_SUFFIXES)}.")
    return found


def _load_sheet(sheet: Sheet, options: Options, known: Sequence[str], needs_choice: bool) -> Rows:
    layout = find_layout(sheet, options, needs_choice)
    loaded, blank = sheet.columns(layout.positions)
    columns = dict(zip(layout.positions, loaded, strict=True))
    for position in layout.shown if len(layout.shown) == 3 else layout.shown[:-1]:
        if len(columns[position].texts) > 2 * MAX_ITEMS:
            raise InputError(
                f"In {sheet.name}, {layout.names[position]} has {len(columns[position].texts):,} "
                f"different values; the limit is {MAX_ITEMS:,} items. If they are trial numbers "
                "or times, name the columns of items with --columns."
            )
    shown, bad_list = _expand_list([columns[position] for position in layout.shown], layout, sheet)
    joined = join_columns(shown)
    codes = joined.codes.reshape(3, -1)
    header, remarks, warnings = np.zeros(len(blank), dtype=bool), sheet.remarks, []
    if isinstance(sheet, TextSheet):
        first = [sheet.top[0][position] for position in layout.shown]
        has_header = layout.has_header
        if has_header is None:
            has_header, doubt = _settle_header(sheet.name, first, codes, known)
            warnings += doubt
        if options.header is None and first == ["0", "1", "2"] and sheet.separator != WHITESPACE:
            warnings.append(
                f"{sheet.name} starts with 0, 1, 2, which is read as a trial. If that is the "
                "header that pandas writes, add --header; if not, --no-header ends this warning."
            )
        if has_header:
            # Files that were pasted together repeat their header.
            header = ~header
            for position, name in zip(layout.shown, first, strict=True):
                header &= columns[position].where(name.__eq__)
            header[0] = True
            if options.header and all(map(str.isdecimal, first)):
                header[1:] = False
        if sheet.first_number > 1:
            remarks += (f"the table starts in row {sheet.first_number}",)
    places = {"choice": layout.choice, "participant": layout.participant, "time": layout.time}
    places |= {f"filter {i}": position for i, position in enumerate(layout.filters)}
    places |= {f"same {i}": position for i, position in enumerate(layout.same_trials)}
    return Rows(
        source=sheet.name,
        layout=layout,
        shown=codes,
        texts=joined.texts,
        roles={role: columns[at] for role, at in places.items() if at is not None},
        marks={"blank": blank, "header": header, "bad list": bad_list},
        origins=[_Origin(sheet.name, sheet.first_number, len(blank))],
        remarks=remarks,
        warnings=tuple(warnings),
    )


def _settle_header(
    name: str, first: list[str], codes: NDArray[np.int32], known: Sequence[str]
) -> tuple[bool, list[str]]:
    """Whether a first row of words is a header, and any doubt. Items recur; headings do not."""
    if set(first) & set(known):
        return False, []
    rest = codes[:, (codes != codes[:, :1]).any(axis=0)]
    if np.isin(codes[:, 0], rest).any() or not rest.size:
        return False, []
    rows_recur = np.bincount(rest.ravel())[rest].max(axis=0) > 1
    is_header = bool(known) or (rest.shape[1] >= 10 and bool(rows_recur.mean() > 0.9))
    taken, flag = ("a header", "--no-header") if is_header else ("a trial", "--header")
    return is_header, [
        f"The first row of {name} ({quoted(first)}) shares no item with the others and is read "
        f"as {taken}. If that is wrong, add {flag}."
    ]


def _expand_list(
    columns: list[Column], layout: Layout, sheet: Sheet
) -> tuple[list[Column], NDArray[np.bool_]]:
    """Three columns of items, and the rows whose list of options is broken."""
    if len(columns) == 3:
        return columns, np.zeros(len(columns[0].codes), dtype=bool)
    *single, listed = columns
    size = 3 - len(single)
    lists = [_parse_list(text) for text in listed.texts]
    # A list of another length belongs to another screen, such as a "Continue" button.
    options = [one if one and len(one) == size else [""] * size for one in lists]
    if len(listed.codes) > 1 and not any(map(any, options)):
        raise InputError(
            f"In {sheet.name}, no cell of {layout.names[layout.shown[-1]]} is a list of {size} "
            "options. Give --columns three columns of items, an anchor and a list such as "
            '["a","b"], or one list of three.'
        )
    expanded = [Column(listed.codes, [one[i] for one in options]) for i in range(size)]
    return [*single, *expanded], np.array([one is None for one in lists])[listed.codes]


def _parse_list(text: str) -> list[str] | None:
    """A JSON or Python list's elements; none for other text; None for a broken list."""
    if not text.startswith("["):
        return []
    # Python's parser is kept from backslashes, on which it warns, and from huge cells.
    is_simple = len(text) < 10_000 and not re.search(r"\\[^\\']", text.replace("\\\\", ""))
    for parse in (json.loads, ast.literal_eval) if is_simple else (json.loads,):
        try:
            return [cell_text(element) for element in parse(text)]
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            continue
    return None


def _join(name: str, parts: list[Rows]) -> Rows:
    first = parts[0]
    for part in parts:
        kinds = {
            (one.layout.task, one.layout.choice_as, *sorted(one.roles)) for one in (first, part)
        }
        if len(kinds) > 1:
            raise InputError(
                f"{first.source} and {part.source} differ in task or layout. Read together only "
                "files with the same columns."
            )
    shown = join_columns([Column(part.shown[i], part.texts) for i in range(3) for part in parts])
    return replace(
        first,
        source=name,
        shown=shown.codes.reshape(3, -1),
        texts=shown.texts,
        roles={role: join_columns([part.roles[role] for part in parts]) for role in first.roles},
        marks={mark: np.concatenate([part.marks[mark] for part in parts]) for mark in first.marks},
        origins=[part.origins[0] for part in parts],
        remarks=tuple(dict.fromkeys(remark for part in parts for remark in part.remarks)),
        warnings=tuple(warning for part in parts for warning in part.warnings),
    )
