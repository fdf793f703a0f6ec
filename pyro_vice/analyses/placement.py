"""Place new items in a fitted space, which stays as it is."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from typing import Any

import numpy as np
import pandas as pd
import pyro
import torch
from torch import Tensor

from pyro_vice.data.judgments import Design, Judgments, join
from pyro_vice.data.splits import Split
from pyro_vice.errors import InputError
from pyro_vice.inference.conditional import infer
from pyro_vice.io.files import is_path
from pyro_vice.io.items import read_items
from pyro_vice.io.labels import positions_of
from pyro_vice.io.properties import read_features
from pyro_vice.io.reading import read_triplets
from pyro_vice.models.lean import Normals
from pyro_vice.models.rule import ChoiceRule
from pyro_vice.phrases import counted, quoted
from pyro_vice.posterior.coordinates import circles, mean_on_circle, shorter_way
from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.posterior.remainder import remainder_tables
from pyro_vice.posterior.rules import as_fitted
from pyro_vice.posterior.similarity import Rows
from pyro_vice.protection import recorded
from pyro_vice.runs.run import Run
from pyro_vice.settings import CONTINUUM, is_built_in
from pyro_vice.threads import usual_torch

DRAWS, STEPS = 100, (300, 12)  # the steps settle, and then part two draws


@usual_torch()
def place_items(
    run: Run,
    judgments: Any = None,
    *,
    features: Any = None,
    items: Any = None,
    seed: int = 0,
    **reading: Any,
) -> Run:
    """A run with the new items after the old ones, whose loc and scale do not change.

    The new items are those in `judgments` or `features` that the run lacks. `features` must also
    cover the old items, unless the run was fitted with the same features and has not been enlarged
    since. `items` labels the ids of `judgments` and the rows of a bare feature matrix.
    """
    if judgments is None and features is None:
        raise InputError("Give judgments that include the new items, their features, or both.")
    if seed < 0:
        raise InputError(f"`seed` must be 0 or more, not {seed}.")
    old = run.posterior
    reading = {"task": run.task, "items": items, **reading}
    trials = None if judgments is None else read_triplets(judgments, **reading)
    table = None if features is None else _read_features(features, items)
    if table is not None:
        table.index = _respelt(list(table.index), run.items, "The features")
    if trials is not None:
        named = dict.fromkeys([*run.items, *([] if table is None else table.index)])
        trials = trials.on_scales_of(old.design.tasks)
        trials = replace(trials, items=_respelt(trials.items, list(named), trials.reading.source))
    shown = [] if trials is None else [trials.items[i] for i in np.unique(trials.indices)]
    known = set(run.items)
    new = [
        x
        for x in dict.fromkeys([*([] if table is None else table.index), *shown])
        if x not in known
    ]
    if not new:
        raise InputError("Every item given is already in the run, so there is nothing to place.")
    if trials is not None and (
        not set(trials.task.split("+")) <= set(run.task.split("+")) or known.isdisjoint(shown)
    ):
        raise InputError(
            f"The judgments must be of the run's task ({run.task}) and show some of its items, "
            f"such as {quoted(run.items, 3)}. If they hold ids, give `items`."
        )

    regress = partial(_regress, run, table, new)
    labels, used = (*run.items, *new), None
    if trials is not None:
        indices = pd.Index(labels).get_indexer(pd.Index(trials.items))[trials.indices]
        rows = (indices >= len(known)).any(1)
        used = replace(trials[rows], indices=indices[rows], items=labels) if rows.any() else None
    posterior = _enlarged(old, labels, regress, used, seed)
    full = run.full and _enlarged(run.full, labels, regress, used, seed)

    sources = [] if table is None else ["their features"]
    sources += [] if used is None else [counted(used.total, "judgment")]
    summary = run.summary.copy()
    for outdated in ("seeds", "plan", "tuning"):
        summary.pop(outdated, None)  # type: ignore[misc]
    summary["inputs"] = recorded(run, trials, *filter(is_path, (features, items)))
    summary["placed"] = [*summary.get("placed", []), *new]
    summary["notes"] = [
        *summary.get("notes", []),
        f"{counted(len(new), 'item')} ({quoted(new)}) were placed afterwards from "
        f"{' and '.join(sources)}. The scores are those of the original fit.",
    ]
    moved = posterior.loc.min(0) < old.loc.min(0)
    for name, kind, has_moved in zip(run.dimensions, old.kinds, moved, strict=True):
        if kind == CONTINUUM and has_moved:
            summary["notes"][-1] += (
                f" A new item is now the zero of {name}, so all its values rose."
            )
    split = None
    if run.split is not None:
        parts = run.split.train, run.split.validation, run.split.choosing
        train, *held_out = (replace(part, items=labels) for part in parts)
        split = Split(train if used is None else join([train, used]), *held_out)
    tables = run.tables | remainder_tables(full)
    placed = Run(posterior, summary, full=full, split=split, tables=tables)
    placed = replace(placed, names=run.names, named_at=run.named_at, labels=run.labels)
    return replace(
        placed, people=run.people, held_out=run.held_out, held_out_alone=run.held_out_alone
    )


def _respelt(labels: Sequence[str], items: Sequence[str], source: str) -> tuple[str, ...]:
    rows = zip(labels, positions_of(labels, items, source), strict=True)
    return tuple(label if row < 0 else items[row] for label, row in rows)


def _read_features(source: Any, items: Any) -> pd.DataFrame:
    names = None if items is None else read_items(items)
    values, rows, columns = read_features(source)
    if rows is None and (names is None or len(names) != len(values)):
        raise InputError(
            "The features need a first column of labels, or `items` with a name for each row."
        )
    return pd.DataFrame(values, list(rows or names or ()), columns and list(columns))


def _regress(
    run: Run, table: pd.DataFrame | None, new: Sequence[str], values: Floats
) -> tuple[Floats, Floats]:
    """Ridge predictions of `values` for the new items, and leave-one-out errors for the old."""
    from sklearn.linear_model import RidgeCV

    if table is None or not values.size:
        return np.tile(values.mean(0), (len(new), 1)), values - values.mean(0)
    if absent := [item for item in new if item not in table.index]:
        raise InputError(f"The features have no row for the new items {quoted(absent)}.")
    if set(run.items) <= set(table.index):
        old = table.loc[list(run.items)].to_numpy()
    elif run.features is not None and run.features.shape[1] == table.shape[1]:
        old, table = run.features.astype(float), _in_fitted_order(run, table)
    else:
        raise InputError(
            "The features must cover the run's own items too, since the run does not hold "
            f"these {table.shape[1]:,} features for them."
        )
    centre, spread = old.mean(0), np.where(old.std(0) > 0, old.std(0), np.inf)
    old, loc = (old - centre) / spread, values.astype(float)
    penalties = old.shape[1] * np.geomspace(1e-3, 1e3, 19)
    ridge = RidgeCV(penalties, alpha_per_target=True).fit(old, loc)
    errors = loc - ridge.predict(old).reshape(loc.shape)
    left_out = -ridge.best_score_  # each column's mean squared error
    errors *= np.sqrt(left_out / np.maximum((errors**2).mean(0), 1e-12))
    predicted = ridge.predict((table.loc[list(new)].to_numpy() - centre) / spread)
    return predicted.reshape(len(new), -1), errors


def _in_fitted_order(run: Run, table: pd.DataFrame) -> pd.DataFrame:
    """Columns are matched by name where both the run's features and these have names."""
    fitted = run.summary.get("data", {}).get("feature_names")
    if not fitted or isinstance(table.columns, pd.RangeIndex):
        return table
    if absent := [name for name in fitted if name not in table.columns]:
        raise InputError(
            f"The features lack the columns {quoted(absent)}, which the run was fitted with. "
            "Use the same names, or add rows for the run's own items."
        )
    return table[list(fitted)]


def _guessed(
    known: Floats, closed: Rows, regress: Callable[[Floats], tuple[Floats, Floats]]
) -> tuple[Floats, Floats]:
    """`regress` on draws x items x columns. The `closed` columns go by their cosine and sine."""
    width, angles = known.shape[2], 2 * known[..., closed]
    values = np.concatenate([known, np.sin(angles)], axis=2)
    values[..., closed] = np.cos(angles)
    guesses, errors = (
        np.stack(np.split(part, len(known), axis=1)) for part in regress(np.hstack(list(values)))
    )
    guessed, fitted = (
        np.arctan2(x[..., width:], x[..., closed]) / 2 for x in (guesses, values - errors)
    )
    guesses[..., closed], errors[..., closed] = guessed, shorter_way(known[..., closed] - fitted)
    return guesses[..., :width], errors[..., :width]


def _enlarged(
    old: Posterior,
    labels: tuple[str, ...],
    regress: Callable[[Floats], tuple[Floats, Floats]],
    judgments: Judgments | None,
    seed: int,
) -> Posterior:
    """`old` with rows for the items that `labels` adds.

    `regress` takes values of the old items, and gives its guess for the new ones and its errors
    on the old. In each draw those are a Normal prior, which the `judgments` update.
    """
    count = DRAWS if old.draws is None else len(old.draws)
    draws = list(islice(cycle(old.each(count, seed)), count))
    names = ["weights", *(name for name, axes in old.axes.items() if "item" in axes)]
    widths = [draws[0][name].shape[1] for name in names]
    known = np.array([np.hstack([draw[name] for name in names]) for draw in draws], np.float32)
    guesses, errors = _guessed(known, closed := circles(old), regress)
    variances, axes = np.linalg.eigh(errors.swapaxes(1, 2) @ errors / errors.shape[1])
    roots = axes * np.sqrt(variances.clip(1e-4))[:, None] @ axes.swapaxes(1, 2)

    def with_new_items(draw: dict[str, Tensor]) -> ChoiceRule:
        standard = pyro.sample("standard", Normals(1.0, guesses.shape[1:], draw["guess"].device))
        new = (draw["guess"] + standard @ draw["root"]).split(widths, dim=1)
        rows = {name: torch.cat([draw[name], x]) for name, x in zip(names, new, strict=True)}
        return as_fitted(old, draw | rows)

    standard = np.random.default_rng(seed).standard_normal(guesses.shape)
    standard -= standard.mean(0)
    if judgments is not None and sum(widths):
        priors = zip(draws, guesses, roots, strict=True)
        drawn = infer(
            with_new_items,
            judgments,
            Design(old.design.tasks),
            fixed=[draw | {"guess": guess, "root": root} for draw, guess, root in priors],
            start={"standard": (0, 0)},
            steps=STEPS,
            seed=seed,
            replay=is_built_in(old.likelihood),
        )
        standard = np.array([one.values["standard"].numpy() for one in drawn])
    new = guesses + standard @ roots
    middle = mean_on_circle(new[..., closed])
    new[..., closed] = middle + shorter_way(new[..., closed] - middle)
    joined = np.concatenate([known, new], axis=1, dtype=np.float32)
    weights, *others = np.split(joined, np.cumsum(widths)[:-1], axis=2)
    sites = {name: np.array([draw[name] for draw in draws]) for name in old.sites}
    return replace(
        old,
        loc=np.vstack([old.loc, weights[:, len(old.items) :].mean(0)]),
        scale=np.vstack([old.scale, weights[:, len(old.items) :].std(0)]),
        items=labels,
        draws=None if old.draws is None else weights,
        sites=sites | dict(zip(names[1:], others, strict=True)),
    )
