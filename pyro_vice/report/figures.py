"""The plots as whole figures: in files, and as SVG text for the page."""

import io
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from pyro_vice.atomic import atomic_path
from pyro_vice.report import plots
from pyro_vice.runs.folder import writing
from pyro_vice.runs.run import Run


class Plot(NamedTuple):
    name: str
    draw: Callable[..., Any]
    title: str
    caption: str


_PLOTS = (
    Plot(
        "training",
        plots.plot_training,
        "Training",
        "Both curves should level off. Bumps mark new dimensions being tried.",
    ),
    Plot(
        "dimensions",
        plots.plot_dimension_count,
        "Dimensions over time",
        "Those with at least one item clearly above zero.",
    ),
    Plot(
        "importances",
        plots.plot_importances,
        "Importance",
        "Items clearly above zero. Colours and rules show the paper's Gaussian-mixture clusters.",
    ),
    Plot(
        "weights",
        plots.plot_weights,
        "Weights",
        "The kept dimensions' weights, on a log scale. Most should lie near zero or below.",
    ),
    Plot(
        "calibration",
        plots.plot_calibration,
        "Calibration",
        "On held-out judgments, with 95% intervals. Honest probabilities follow the diagonal.",
    ),
    Plot(
        "similarity",
        plots.plot_similarity,
        "Similarity",
        "Dot products of the embedding, with similar items placed side by side.",
    ),
)


def plots_for(run: Run) -> list[Plot]:
    """Those that this run has the data for."""
    absent = {"training", "dimensions"} if run.history is None else set()
    absent |= set() if "calibration" in run.summary else {"calibration"}
    absent |= set() if run.dimensions else {"weights", "similarity", "importances"}
    return [plot for plot in _PLOTS if plot.name not in absent]


def as_svg(run: Run, plot: Plot) -> bytes:
    """Text stays text, so that the browser's fonts show any script."""
    stream = io.BytesIO()
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "pyro_vice"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        _figure(run, plot).savefig(stream, format="svg", dpi=110, metadata={"Date": None})
    return stream.getvalue()


def save_figures(run: Run, folder: str | os.PathLike[str], suffix: str) -> list[Path]:
    with writing(Path(folder)):
        Path(folder).mkdir(parents=True, exist_ok=True)
    files = {Path(folder, f"{plot.name}.{suffix}"): plot for plot in plots_for(run)}
    for file, plot in files.items():
        # Journals refuse the Type 3 fonts that are Matplotlib's default.
        with atomic_path(file) as partial, matplotlib.rc_context({"pdf.fonttype": 42}):
            if suffix == "svg":
                partial.write_bytes(as_svg(run, plot))
            else:
                _figure(run, plot).savefig(partial, dpi=300)
    return list(files)


def save_learning_curve(table: pd.DataFrame, path: Path, chance: float) -> None:
    measures = table[["accuracy", "cross_entropy", "kl", "dimensions"]].dropna(axis=1).columns
    figure = Figure(figsize=(3.6 * len(measures), 3.6), layout="constrained")
    for ax, measure in zip(figure.subplots(1, len(measures)), measures, strict=True):
        if measure == "accuracy":
            ax.axhline(chance, color=plots.GREY, linestyle=":", label="chance")
        plots.plot_learning_curve(table, ax, measure)
        if measure == "accuracy":
            ax.set_ylim(bottom=min(ax.get_ylim()[0], chance - 0.02))
    with atomic_path(path) as partial:
        figure.savefig(partial, dpi=150)


def _figure(run: Run, plot: Plot) -> Figure:
    # Fixed margins: an automatic layout would draw everything twice.
    if plot.name == "similarity":
        left = 0.2 if len(run.items) <= plots.MAX_LABELLED_ITEMS else 0.06
        size, margins = (8.0, 6.2), {"left": left, "right": 0.98, "bottom": 0.06, "top": 0.99}
    else:
        size, margins = (4.4, 3.1), {"left": 0.19, "right": 0.97, "bottom": 0.16, "top": 0.97}
    figure = Figure(figsize=size)
    plot.draw(run, figure.subplots(gridspec_kw=margins))
    return figure
