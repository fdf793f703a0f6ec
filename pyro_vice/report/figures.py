"""The list of plots, and each as a whole figure: for a paper, and for the report."""

import inspect
import io
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.text import Text

from pyro_vice.atomic import atomic_path
from pyro_vice.errors import InputError, warn
from pyro_vice.phrases import quoted, suggestion
from pyro_vice.report import people, plots
from pyro_vice.report.hypotheses import plot_hypothesis
from pyro_vice.report.items import plot_map, plot_profile, plot_remainder
from pyro_vice.report.lettering import MISSING_GLYPH, families_for, unprintable
from pyro_vice.report.top_items import plot_top_items
from pyro_vice.runs.run import Run

FORMATS = ("pdf", "svg", "png")
WIDTHS = {"single": 85.0, "double": 175.0}  # a journal's columns, in millimetres
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "legend.fontsize": 7,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.2,
    # Text stays text. Journals refuse the Type 3 fonts that are Matplotlib's default.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "pyro_vice",
}


class Plot(NamedTuple):
    """A plot joins the report and the `figure` command by its entry in `PLOTS`."""

    name: str
    draw: Callable[..., Any]  # of the run and the axes; further arguments are the user's options
    title: str
    caption: str | Callable[[Run], str]
    applies: Callable[[Run], object] = lambda run: run.dimensions
    width: str = "single"
    in_report: Callable[[Run], object] = lambda run: True
    section: str = "checks"  # of the report


def _was_trained(run: Run) -> bool:
    return run.history is not None


def _has_features(run: Run) -> bool:
    return bool(run.posterior.is_feature.any())


def _remainder_matters(run: Run) -> bool:
    share = run.summary["remainder"]["dimensions_share"] if "remainder" in run.summary else None
    return bool(run.dimensions) and share is not None and share <= 0.9


def _similarity_caption(run: Run) -> str:
    most, size = plots.MAX_MATRIX_ITEMS, len(run.items)
    pairs = "Every pair of items" if size <= most else f"A sample of {most:,} of the {size:,} items"
    leading = plots.leading_order(run)
    order = f"in the order of {leading}" if leading else "with similar items side by side"
    return f"{pairs}, {order}."


PLOTS = (
    Plot("top-items", plot_top_items, "Top items", "", width="double", in_report=lambda run: False),
    Plot("profile", plot_profile, "An item's profile", "", in_report=lambda run: False),
    Plot(
        "hypothesis",
        plot_hypothesis,
        "Hypothesis",
        "Each property's effect, with its 95% interval. Absent rules out an effect at the dotted "
        "line. To be supported, a property must also beat its own shuffles.",
        lambda run: "hypothesis" in run.tables,
    ),
    Plot(
        "map",
        plot_map,
        "Map",
        "Items that lie close together are alike in what the axes summarise.",
        lambda run: run.dimensions or "remainder" in run.tables,
        width="double",
    ),
    Plot(
        "remainder",
        plot_remainder,
        "The remainder",
        "How the items are arranged in what the dimensions leave over.",
        lambda run: "remainder" in run.tables,
        width="double",
        in_report=_remainder_matters,
    ),
    Plot(
        "dimension-curve",
        plots.plot_dimension_curve,
        "Prediction against the number of dimensions",
        "Cross-entropy is the error on judgments that the model had not seen, so lower is better. "
        "The dimensions are added in order. Where the curve reaches the full model, which also has "
        "the remainder, there is little more to find in these data.",
        lambda run: run.dimensions and "dimension_curve" in run.tables,
        section="count",
    ),
    Plot(
        "similarity",
        plots.plot_similarity,
        "Similarity",
        _similarity_caption,
        lambda run: run.dimensions or "likelihood" not in run.summary.get("own_objects", ()),
        width="double",
    ),
    Plot(
        "people",
        people.plot_people,
        "Precision and lapses",
        "A point a participant, with 90% intervals. Precision is how closely choices follow "
        "similarity. A lapse is an answer at random, and lowers it.",
        lambda run: "participants" in run.tables,
        section="people",
    ),
    Plot(
        "personal-weights",
        people.plot_personal_weights,
        "Personal weights",
        "A point a participant. At 1, a dimension counts as much as for the typical person.",
        people.has_weights,
        section="people",
    ),
    Plot(
        "groups",
        people.plot_groups,
        "Differences between groups",
        "How much more one group weighs each dimension than another does. The 95% intervals hold "
        "for all comparisons at once.",
        people.has_groups,
        section="groups",
    ),
    Plot(
        "training",
        plots.plot_training,
        "Training",
        "Both curves should level off. Bumps mark new dimensions being tried.",
        _was_trained,
    ),
    Plot(
        "dimensions",
        plots.plot_dimension_count,
        "Dimensions over time",
        "Those with at least one item clearly above zero.",
        lambda run: _was_trained(run) and run.posterior.is_feature.all(),
    ),
    Plot(
        "importances",
        plots.plot_importances,
        "Importance",
        lambda run: (
            "The number of items whose weight is clearly above zero."
            + " Colours and rules show the paper's Gaussian-mixture clusters."
            * plots.was_clustered(run)
        ),
        _has_features,
    ),
    Plot(
        "weights",
        plots.plot_weights,
        "Weights",
        "The kept features' weights, on a log scale. Most should lie near zero or below.",
        _has_features,
    ),
    Plot(
        "calibration",
        plots.plot_calibration,
        "Calibration",
        "On held-out judgments, with 95% intervals. Honest probabilities follow the diagonal.",
        lambda run: "calibration" in run.summary,
    ),
    Plot(
        "pairs",
        plots.plot_pair_means,
        "Held-out pairs",
        "A point a pair. Honest predictions scatter around the diagonal.",
        lambda run: "pair_means" in run.summary,
    ),
)


class PaperFigure(Figure):
    """A figure that is saved with editable text and at 300 dpi, whatever Matplotlib's settings."""

    def savefig(self, fname: Any, **options: Any) -> None:
        options.setdefault("dpi", 300)
        with _paper_style():
            super().savefig(fname, **options)

    def _repr_png_(self) -> bytes:
        """What a notebook shows."""
        self.savefig(stream := io.BytesIO(), format="png", dpi=130)
        return stream.getvalue()


def make_figure(
    run: Run, plot: str = "top-items", *, width: str | float | None = None, **options: Any
) -> Figure:
    """A Matplotlib figure at print size. Its `savefig` keeps the text editable.

    Args:
        plot: "top-items", "profile", "map", "similarity", or another plot of the report.
        width: "single" (85 mm), "double" (175 mm), or millimetres.
        dimensions: For "top-items" and "profile": which, by name or number, or "established".
        top: For "top-items": how many items each dimension shows.
        images: For "top-items" and "map": a folder of pictures named after the items.
        item: For "profile": whose.
        kind: For "similarity": "dot" or "choice".
    """
    chosen = _find(run, plot)
    options = {name: value for name, value in options.items() if value is not None}
    if extra := [name for name in options if name not in _options(chosen)]:
        takers = [other.name for other in PLOTS if extra[0] in _options(other)]
        advice = f"It serves the plot {' and '.join(takers)}." if takers else "Leave it out."
        raise InputError(f"`{extra[0]}` has no effect on the plot {plot!r}. {advice}")
    figure = _figure(run, chosen, width, **options)
    if absent := unprintable("".join(text.get_text() for text in figure.findobj(Text))):
        warn(
            f"No installed font has {quoted(sorted(absent))}, so a PDF or PNG shows boxes for "
            "them. Install one that does, such as Noto, or use SVG, which takes the viewer's fonts."
        )
    return figure


def plots_for(run: Run) -> list[Plot]:
    """Those of the report that this run has the data for."""
    return [plot for plot in PLOTS if plot.applies(run) and plot.in_report(run)]


def as_svg(run: Run, plot: Plot) -> bytes:
    """For the page, where the browser's fonts show any script."""
    figure, stream = _figure(run, plot), io.BytesIO()
    with _paper_style():
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        figure.set_layout_engine(None)  # or saving would draw everything twice
    figure.savefig(stream, format="svg", dpi=110, metadata={"Date": None})
    return stream.getvalue()


def save_figure(figure: Figure, *paths: Path, **options: Any) -> None:
    for path in paths:
        with atomic_path(path) as partial:
            figure.savefig(partial, **options)


def save_learning_curve(table: pd.DataFrame, chance: float, *paths: Path) -> None:
    measures = table[["accuracy", "cross_entropy", "kl", "dimensions"]].dropna(axis=1).columns
    figure = Figure(figsize=(3.6 * len(measures), 3.6), layout="constrained")
    for ax, measure in zip(figure.subplots(1, len(measures)), measures, strict=True):
        if measure == "accuracy":
            ax.axhline(chance, color=plots.GREY, linestyle=":", label="chance")
        plots.plot_learning_curve(table, ax, measure)
        if measure == "accuracy":
            ax.set_ylim(bottom=min(ax.get_ylim()[0], chance - 0.02))
    save_figure(figure, *paths, dpi=150)


@contextmanager
def paper_figure(width: str | float) -> Iterator[Figure]:
    """A figure to draw on, in the paper's style. Afterwards each text gets the fonts it needs."""
    millimetres = WIDTHS.get(width, width) if isinstance(width, str) else width
    if not (isinstance(millimetres, Real) and 50 <= float(millimetres) <= 1000):
        raise InputError(
            f"`width` must be single, double, or millimetres from 50 to 1000; not {width!r}."
        )
    inches = float(millimetres) / 25.4
    with _paper_style():
        figure = PaperFigure((inches, 0.75 * inches), layout="compressed")
        yield figure
        for text in figure.findobj(Text):
            if not text.get_text().isascii():
                text.set_fontfamily(families_for(text.get_text()))


@contextmanager
def _paper_style() -> Iterator[None]:
    fonts = logging.getLogger("matplotlib.font_manager")  # reports each font without a bold face
    level = fonts.level
    fonts.setLevel(logging.ERROR)
    try:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", MISSING_GLYPH)
            yield
    finally:
        fonts.setLevel(level)


def _figure(run: Run, plot: Plot, width: str | float | None = None, **options: Any) -> Figure:
    with paper_figure(plot.width if width is None else width) as figure:
        plot.draw(run, figure.subplots(), **options)
    return figure


def _find(run: Run, name: str) -> Plot:
    known = {plot.name: plot for plot in PLOTS}
    usable = ", ".join(plot.name for plot in PLOTS if plot.applies(run))
    if name not in known:
        raise InputError(f"Unknown plot {name!r}.{suggestion(name, known)} Choose from: {usable}.")
    if not known[name].applies(run):
        lack = "no data" if run.dimensions else "no dimension, and no data"
        raise InputError(
            f"This run has {lack} for the plot {name!r}. Choose `plot` from: {usable}."
        )
    return known[name]


def _options(plot: Plot) -> list[str]:
    return list(inspect.signature(plot.draw).parameters)[2:]
