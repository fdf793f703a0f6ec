"""Read the answers that are not choices, and turn them into a number for each pair."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyro_vice.data.judgments import Judgments
from pyro_vice.data.tasks import Task
from pyro_vice.errors import InputError
from pyro_vice.io.cells import Mask, lacks_category, looks_missing, mapped, numbers, where
from pyro_vice.io.labels import as_meant, whole_number
from pyro_vice.io.options import Options
from pyro_vice.io.roles.numeric import LAYOUTS
from pyro_vice.io.trials.ordering import Ordered
from pyro_vice.io.trials.placing import Wanted
from pyro_vice.io.trials.sifting import MAX_UNREADABLE_SHARE, apply_filters, label_items
from pyro_vice.io.trials.table import TrialTable
from pyro_vice.limits import MAX_ROWS
from pyro_vice.phrases import counted, quoted
from pyro_vice.tasks import layouts
from pyro_vice.tasks.rating import Scale, stray_values

_FEWEST_MIRRORED = 6
_FEWEST_FOR_A_SCALE = 20  # answers in a file
_STEP_LABEL = re.compile(r"(?<=\d)\s*[-\u2013=:(]\s*[^\W\d]\D*$")  # as in "7 - very similar"
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")


def sift_numbers(trials: TrialTable, options: Options, wanted: Wanted) -> Ordered:
    """Keep only the rows with their items and answers. A row of a layout is no trial yet."""
    name = trials.layouts[0].task
    is_layout = trials.layouts[0].size == 1
    roles = LAYOUTS[name] if is_layout else ("value",) * wanted.needs_choice
    if not trials.kept.any() or not set(roles) <= set(trials.cells):
        columns = LAYOUTS.get(name, [name])
        raise InputError(f"{trials.source} has no rows with answers, in {quoted(columns)}.")
    apply_filters(trials, options)
    label_items(trials, options, wanted.known)
    trials.remove("not a trial", np.asarray(~trials.shown.all(axis=0)))
    values = np.array([_read_values(trials, role, options) for role in roles])
    if "scalepoints" in trials.cells and not options.rating_scale:  # our own site says
        points = numbers(trials.cells["scalepoints"][trials.kept], "scale_points").max(initial=2)
        options = replace(options, rating_scale=(1, points, 1))
    task = Task(name, scale=Scale.of(None, options.rating_scale) if options.rating_scale else ())
    if roles == ("value",) and trials.kept.any():
        task = replace(task, scale=_find_scale(trials, values[0], options))
    kinds = np.zeros(len(trials.kept), dtype=np.uint8)
    return Ordered(trials.shown, np.zeros(0, np.int8), [task] * (not is_layout), kinds, values)


def _read_values(trials: TrialTable, role: str, options: Options) -> NDArray[Any]:
    column = trials.cells[role]
    is_gap = lacks_category if role == "pile" else looks_missing
    blank = where(column, lambda x: is_gap(x) or {x, whole_number(x)} & {*options.missing})
    trials.remove("unanswered", blank)
    if role == "pile":
        trials.remove("unreadable", where(column, _SPREADSHEET_ERROR.fullmatch))
        return mapped(column, as_meant).codes
    values = numbers(mapped(column, partial(_STEP_LABEL.sub, "")), f"A number in {trials.source}")
    wrong = trials.kept & ~np.isfinite(values)
    fix = "Write each answer as a number, or name a value that stands for none with `missing`."
    _set_aside(trials, "unreadable", wrong, f"has {column[wrong.argmax()]!r}", fix, options)
    return values


def _set_aside(
    trials: TrialTable, reason: str, rows: Mask, problem: str, fix: str, options: Options
) -> None:
    """A few such rows are slips, but many mean that the file is misread."""
    if number := int(np.count_nonzero(rows := rows & trials.kept)):
        message = (
            f"{counted(number, 'row')} cannot be used ({reason}). {trials.place(rows)} {problem}."
        )
        if (
            number > max(2, MAX_UNREADABLE_SHARE * trials.kept.sum())
            and options.unreadable == "error"
        ):
            raise InputError(f"{message} {fix} To set such rows aside, add `unreadable='skip'`.")
        trials.warnings.append(message)
        trials.remove(reason, rows)


def _find_scale(trials: TrialTable, values: NDArray[Any], options: Options) -> Scale:
    if options.rating_scale:
        low, high = options.rating_scale[:2]
        off = trials.kept & ((values < low) | (values > high))
        problem = f"has {values[off.argmax()]:g}, which is not from {low:g} to {high:g}"
        _set_aside(trials, "off the scale", off, problem, "Check `rating_scale`.", options)
    elif (stray := trials.kept & np.isin(values, stray_values(values[trials.kept]))).any():
        rest, every = values[trials.kept & ~stray], values[trials.kept]
        raise InputError(
            f"{trials.place(stray)} has {values[stray.argmax()]:g}, but the other answers run from "
            f"{rest.min():g} to {rest.max():g}. If it stands for no answer or is a slip, add "
            f"`rating_scale='{rest.min():g},{rest.max():g}', unreadable='skip'`. If it is an "
            f"answer, add `rating_scale='{every.min():.9g},{every.max():.9g}'`."
        )
    elif not np.ptp(values[trials.kept]):
        raise InputError(f"All the answers in {trials.source} are the same. Check `columns`.")
    else:
        _refuse_two_scales(trials, values[trials.kept])
    scale = Scale.of(values[trials.kept], options.rating_scale)
    trials.remarks.append(f"{'the given' if options.rating_scale else 'a'} scale from {scale}")
    return scale


def _refuse_two_scales(trials: TrialTable, answers: NDArray[Any]) -> None:
    """On one scale, ratings from 1 to 7 would all lie at the bottom of a slider's 0 to 100."""
    files = pd.Series(answers).groupby(trials.cells["file"][trials.kept], observed=True)
    tops, low = files.max()[files.size() >= _FEWEST_FOR_A_SCALE], answers.min()
    if 3 * (tops.min() - low) < tops.max() - low:
        raise InputError(
            f"The answers reach {tops.min():g} in {tops.idxmin()}, but {tops.max():g} in "
            f"{tops.idxmax()}. If the scale was the same, add `rating_scale='{low:.9g},"
            f"{answers.max():.9g}'`. If not, bring them to one scale or, in Python, read each with "
            "read_triplets and fit the list."
        )


def remove_doubles(trials: TrialTable, ordered: Ordered, options: Options) -> None:
    """Set aside an item that stands twice in a layout, and the copy in a symmetric table."""
    if not len(ordered.values):
        return
    rows = pd.DataFrame({"layout": _layouts(trials), "one": ordered.items[0]})[trials.kept]
    is_double = np.zeros_like(trials.kept)
    if not ordered.tasks:
        is_double[rows.index[rows.duplicated(keep=False)]] = True
        item = trials.labels[ordered.items[0, is_double.argmax()]]
        fix = "Name the `participant` column. If people did several trials, add a column 'trial'."
        problem = f"has {item!r}, which stands twice in that trial"
        _set_aside(trials, "an item placed twice", is_double, problem, fix, options)
        sizes = np.bincount(layout := _layouts(trials), trials.kept)
        trials.remove("alone in its trial", sizes[layout] < 2)
        if sizes @ sizes / 2 > MAX_ROWS:
            raise InputError(f"The trials of {trials.source} have more than {MAX_ROWS:,} pairs.")
        return
    rows = rows.assign(other=ordered.items[1, rows.index], value=ordered.values[0, rows.index])
    rows = rows.reset_index().drop_duplicates(keys := ["layout", "one", "other"])
    both = rows[rows["one"] < rows["other"]].merge(
        rows.rename(columns={"one": "other", "other": "one"}), on=keys
    )
    if len(both) < _FEWEST_MIRRORED:
        return
    if np.allclose(both["value_x"], both["value_y"], rtol=1e-4) and 3 * len(both) > len(rows):
        is_double[both["index_y"]] = True
        trials.remove("copy of the same pair in the other order", is_double)
    else:
        gap = (both["value_x"] - both["value_y"]).abs().mean()
        trials.remarks.append(
            f"not symmetric: the two orders of {len(both):,} pairs differ by {gap:.3g} on "
            "average, and count as two answers for one pair"
        )


def _layouts(trials: TrialTable) -> NDArray[np.intp]:
    """Number each participant's trials."""
    roles = [x for x in trials.cells if x.split()[0] in ("file", "participant", "layout", "carry")]
    keys = {role: mapped(trials.cells[role], whole_number).codes for role in roles}
    return pd.DataFrame(keys | {"": trials.layout}).groupby([*roles, ""]).ngroup().to_numpy()


def as_pairs(
    trials: TrialTable, ordered: Ordered, items: tuple[str, ...], positions: NDArray[Any]
) -> Judgments:
    rows, task, worth = np.flatnonzero(trials.kept), Task(trials.layouts[0].task), None
    shown, answers = positions[ordered.items[:, rows]], [one[rows] for one in ordered.values]
    if ordered.tasks:
        task, values = ordered.tasks[0], answers[0] if answers else None
    else:
        layout = pd.factorize(_layouts(trials)[rows])[0]
        if len(answers) == 1:
            first, second, values, worth = layouts.sorted_into(layout, answers[0])
        else:
            first, second, values, worth = layouts.arranged(layout, shown[0], np.transpose(answers))
            task = replace(task, scale=Scale(0.0, float(values.max()) or 1.0))
        rows, shown = rows[first], shown[0, [first, second]]
        trials.remarks.append(
            f"{counted(layout.max() + 1, task.name)}, read as pairs that together count as "
            f"{worth.sum():,.0f} independent judgments"
        )
    more: dict[str, Any] = {
        k: x.astype(np.float32) for k, x in (("values", values), ("worth", worth)) if x is not None
    }
    return Judgments(shown.T, items, task.name, tasks=(task,), **more | trials.carried(rows))
