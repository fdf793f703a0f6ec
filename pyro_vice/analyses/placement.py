"""Place new items in a fitted space, which stays as it is."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyro.distributions as dist
import torch
from torch import Tensor

from pyro_vice.data.judgments import Design, Judgments, join
from pyro_vice.data.splits import Split
from pyro_vice.errors import InputError
from pyro_vice.guides.columns import MeanFieldNormal
from pyro_vice.inference.devices import isolated
from pyro_vice.inference.extension import place_in_draws
from pyro_vice.inference.trainer import Trainer
from pyro_vice.io.files import is_path
from pyro_vice.io.labels import positions_of
from pyro_vice.io.reading import read_triplets
from pyro_vice.io.tables import read_items, read_matrix
from pyro_vice.models.model import ViceModel
from pyro_vice.models.priors import Prior
from pyro_vice.phrases import counted, quoted
from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.posterior.remainder import remainder_tables
from pyro_vice.posterior.rules import as_fitted
from pyro_vice.protection import recorded
from pyro_vice.runs.run import Run
from pyro_vice.threads import usual_torch

STEPS, RATE = 600, 0.05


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
    loc, errors = regress(old.loc)
    # What is unknown about a new item: how old ones scatter, and how unsure each of them is.
    covariance = errors.T @ errors / len(errors) + np.diag((old.scale**2).mean(0) + 1e-4)
    scale = np.tile(np.sqrt(np.diag(covariance)), (len(new), 1))
    labels, used = (*run.items, *new), None
    if trials is not None:
        indices = pd.Index(labels).get_indexer(pd.Index(trials.items))[trials.indices]
        rows = (indices >= len(known)).any(1)
        used = replace(trials[rows], indices=indices[rows], items=labels) if rows.any() else None
    if used is not None and old.dimensions:
        loc, scale = _update(_FixedSpace(old, loc, covariance), old, used, seed)
    posterior = replace(
        old,
        loc=np.vstack([old.loc, loc]),
        scale=np.vstack([old.scale, scale]),
        items=labels,
        draws=None,
        sites={k: v for k, v in old.sites.items() if "item" not in old.axes.get(k, ())},
        full=old.full and place_in_draws(old.full, labels, regress, used, seed),
    )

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
    split = None
    if run.split is not None:
        train, validation = (
            replace(x, items=labels) for x in (run.split.train, run.split.validation)
        )
        split = Split(train if used is None else join([train, used]), validation)
    tables = run.tables | remainder_tables(posterior)
    placed = Run(posterior, summary, split=split, names=run.names, tables=tables)
    return replace(placed, held_out=run.held_out, held_out_alone=run.held_out_alone)


def _respelt(labels: Sequence[str], items: Sequence[str], source: str) -> tuple[str, ...]:
    rows = zip(labels, positions_of(labels, items, source), strict=True)
    return tuple(label if row < 0 else items[row] for label, row in rows)


def _read_features(source: Any, items: Any) -> pd.DataFrame:
    names = None if items is None else read_items(items)
    values, rows, columns = read_matrix(source)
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


class _FixedSpace(Prior):
    """Old items are drawn from their frozen posterior; only the new ones are latent.

    The latent values are whitened, so that a mean-field guide can keep the prior's correlations.
    """

    def __init__(self, old: Posterior, loc: Floats, covariance: Floats) -> None:
        self.old_loc, self.old_scale = torch.tensor(old.loc), torch.tensor(old.scale)
        self.centre = torch.tensor(loc, dtype=torch.float32)
        variances, axes = np.linalg.eigh(covariance)
        self.root = torch.tensor(axes * np.sqrt(variances) @ axes.T, dtype=torch.float32)
        super().__init__(dist.Normal(0.0, 1.0))

    def __call__(self, n_items: int, dimensions: Tensor) -> Tensor:
        new = self.centre + super().__call__(len(self.centre), dimensions) @ self.root[dimensions]
        old = self.old_loc + self.old_scale * torch.randn_like(self.old_loc)
        return torch.cat([old, new])[:, dimensions]


def _update(
    prior: _FixedSpace, old: Posterior, trials: Judgments, seed: int
) -> tuple[Floats, Floats]:
    with isolated(torch.device("cpu")):
        size, design = (len(trials.items), len(old.dimensions)), Design(old.design.tasks)
        model = ViceModel(*size, prior, design, likelihood=partial(as_fitted, old, old.centre()))
        model.likelihood.parts.pop(0)  # the tasks' temperatures are among the fitted sites
        guide = MeanFieldNormal(model)
        guide.loc.data.zero_()
        trainer = Trainer(model, guide, trials, 2**17, seed)
        trainer.run([RATE * min(1, 2 * (1 - step / STEPS)) for step in range(STEPS)])
    loc, variance = prior.centre + guide.loc @ prior.root, guide.scale**2 @ prior.root**2
    return loc.detach().numpy(), variance.sqrt().detach().numpy()
