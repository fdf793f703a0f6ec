"""A stored run's Pyro model, and a chain on it."""

from dataclasses import fields
from typing import Any

import torch

from pyro_vice.data.judgments import Judgments
from pyro_vice.inference.assembly import build_model
from pyro_vice.inference.devices import isolated, reseed
from pyro_vice.inference.full import FullModel
from pyro_vice.inference.problem import Problem
from pyro_vice.models.model import ViceModel
from pyro_vice.posterior.frozen import Draw, Posterior
from pyro_vice.runs.run import Run
from pyro_vice.settings import CIRCLE, FEATURE, Settings, is_built_in


def model_of(run: Run, prior: Any = None, as_full: bool = False) -> ViceModel | None:
    """The guide's model on the kept dimensions, or None if the run does not say what that was.

    `as_full` leaves out any continua that the full model left to its remainder.
    """
    summary = run.summary
    if run.split is None or "settings" not in summary or "placed" in summary:
        return None
    stored: dict[str, Any] = {
        setting.name: summary["settings"].get(setting.name) for setting in fields(Settings)
    }
    if "prior" in summary.get("own_objects", ()) and prior is None:
        return None
    stored |= {"guide": None, "likelihood": run.posterior.likelihood}
    stored |= {} if prior is None else {"prior": prior}
    is_informed = "features" in summary and summary["features"]["used"]
    names = tuple(summary.get("hypothesis", ()))
    problem = Problem(
        run.split, Settings(**stored), run.hypothesis, names, run.features if is_informed else None
    )
    model = build_model(problem, problem.settings, torch.device("cpu"))
    model = model.with_likelihood(run.posterior.likelihood, run.posterior.design)
    slots = [row["column"] for row in summary["dimensions"] if row["column"] is not None]
    kinds = (run.predictor if as_full else run.posterior).kinds
    closed = [kind == CIRCLE for kind in kinds if kind != FEATURE]
    return model.with_dimensions(torch.tensor(slots, dtype=torch.long), closed)


def sample_model(
    model: ViceModel, judgments: Judgments, start: Draw, steps: int, draws: int, seed: int
) -> Posterior:
    """One chain, which is far cheaper than a whole fit. Sites that `start` lacks begin as usual."""
    device = model.dimensions.device
    with isolated(device):
        reseed(device, seed, 0, stream=1)
        replay = is_built_in(model.likelihood.given)
        return FullModel(model, model.sites_of(start) if start else {}, seed, replay).sample(
            judgments, steps, draws
        )
