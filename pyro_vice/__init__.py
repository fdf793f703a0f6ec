"""Sparse, interpretable concept embeddings from triplet judgments."""

import importlib
from typing import TYPE_CHECKING, Any

from pyro_vice._version import __version__
from pyro_vice.errors import FitError, InputError, NoDimensionsError, RunFolderError, ViceError

if TYPE_CHECKING:
    from pyro_vice.analyses.alignment import align_run as align_run
    from pyro_vice.analyses.comparison import compare_runs as compare_runs
    from pyro_vice.analyses.correlates import dimension_correlates as dimension_correlates
    from pyro_vice.analyses.placement import place_items as place_items
    from pyro_vice.api import fit_embedding as fit_embedding
    from pyro_vice.api import hypothesis_verdicts as hypothesis_verdicts
    from pyro_vice.api import learning_curve as learning_curve
    from pyro_vice.api import tune_prior as tune_prior
    from pyro_vice.data.judgments import Judgments as Judgments
    from pyro_vice.estimator import VICE as VICE
    from pyro_vice.io.reading import read_triplets as read_triplets
    from pyro_vice.planning.active import design_batch as design_batch
    from pyro_vice.planning.assumed import assumed_run as assumed_run
    from pyro_vice.planning.assumed import forecast_dimensions as forecast_dimensions
    from pyro_vice.planning.experiment.site import write_experiment as write_experiment
    from pyro_vice.planning.forecast import forecast_study as forecast_study
    from pyro_vice.planning.lists import design_trials as design_trials
    from pyro_vice.planning.people import simulate_people as simulate_people
    from pyro_vice.planning.simulation import answer_lists as answer_lists
    from pyro_vice.planning.simulation import simulate_choices as simulate_choices
    from pyro_vice.report.figures import make_figure as make_figure
    from pyro_vice.runs.export import export_run as export_run
    from pyro_vice.runs.opening import load_run as load_run
    from pyro_vice.runs.run import Run as Run
    from pyro_vice.settings import Settings as Settings

# Imported on first use, so that reading a file or a run does not wait for torch.
_HOMES = {
    "Judgments": "data.judgments",
    "Run": "runs.run",
    "Settings": "settings",
    "VICE": "estimator",
    "align_run": "analyses.alignment",
    "answer_lists": "planning.simulation",
    "assumed_run": "planning.assumed",
    "compare_runs": "analyses.comparison",
    "design_batch": "planning.active",
    "design_trials": "planning.lists",
    "dimension_correlates": "analyses.correlates",
    "export_run": "runs.export",
    "fit_embedding": "api",
    "forecast_dimensions": "planning.assumed",
    "forecast_study": "planning.forecast",
    "hypothesis_verdicts": "api",
    "learning_curve": "api",
    "load_run": "runs.opening",
    "make_figure": "report.figures",
    "place_items": "analyses.placement",
    "read_triplets": "io.reading",
    "simulate_choices": "planning.simulation",
    "simulate_people": "planning.people",
    "tune_prior": "api",
    "write_experiment": "planning.experiment.site",
}
__all__ = ["FitError", "InputError", "NoDimensionsError", "RunFolderError", "ViceError"]
__all__ += ["__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
