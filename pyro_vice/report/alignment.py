"""The plot of an alignment: choices, similarities and dimensions, for each description."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pyro_vice.analyses.alignment import Alignment
from pyro_vice.report.figures import paper_figure
from pyro_vice.report.lettering import shortened
from pyro_vice.report.plots import BLUE, COLOURS, GREY, RED

_MARKERS, _COLOURS = "^DvPX", COLOURS[2:]  # unlike those of the choices


def alignment_figure(alignment: Alignment) -> Figure:
    """Two columns wide. Its `savefig` keeps the text editable."""
    table, dimensions = alignment.table, alignment.dimensions
    heights = [24 + 7 * len(table)]
    if len(dimensions):
        heights.append(18 + 3.6 * dimensions["dimension"].nunique() + 3.5 * len(table))
    with paper_figure("double") as figure:
        figure.set_figheight(sum(heights) / 25.4)
        parts = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
        choices, similarities = parts[0].subplots(1, 2, sharey=True)
        _plot_choices(table, alignment.measure, choices)
        _points(similarities, table, "pearson", 0, BLUE, "o")
        similarities.axvline(0, color=GREY, linestyle=":", linewidth=0.8)
        similarities.set(xlabel="Correlation of similarities", xlim=(None, 1.02))
        _name_rows(choices, list(table["features"]))
        if len(dimensions):
            _plot_dimensions(dimensions, parts[1].subplots())
    return figure


def _plot_choices(table: pd.DataFrame, measure: str, ax: Axes) -> None:
    ax.set_xlabel("Correlation with answers" if measure == "r" else "Share of choices predicted")
    if table[measure].isna().all():
        ax.text(0.5, 0.5, "Too few judgments", ha="center", transform=ax.transAxes)
        return
    _points(ax, table, measure, -0.13, BLUE, "o", "as they are")
    _points(ax, table, f"mapped_{measure}", 0.13, RED, "s", "after a map")
    marks = {"chance": ":", f"run_{measure}": "-", "noise_ceiling": "--"}
    for (column, style), label in zip(marks.items(), ("chance", "the run", "ceiling"), strict=True):
        if pd.notna(value := table[column].iloc[0]):
            ax.axvline(value, color=GREY, linestyle=style, linewidth=0.8, label=label)
    ax.get_figure(root=False).legend(loc="outside upper center", ncols=5, frameon=False)  # type: ignore[union-attr]


def _points(
    ax: Axes,
    table: pd.DataFrame,
    column: str,
    shift: float,
    colour: str,
    mark: str,
    label: str = "",
) -> None:
    places = np.arange(len(table)) + shift
    ax.hlines(places, table[f"{column}_lower"], table[f"{column}_upper"], colour, linewidth=1)
    ax.plot(table[column], places, mark, color=colour, markersize=4, label=label)


def _plot_dimensions(dimensions: pd.DataFrame, ax: Axes) -> None:
    for number, (name, rows) in enumerate(dimensions.groupby("features", sort=False)):
        ax.plot(
            rows["r2"].clip(lower=0),
            range(len(rows)),
            _MARKERS[number % len(_MARKERS)],
            color=_COLOURS[number % len(_COLOURS)],
            markersize=4,
            clip_on=False,
            # A leading underscore would hide it from the legend.
            label=" " + shortened(str(name), 45, 7).replace("$", r"\$"),
        )
    _name_rows(ax, [f"{row.dimension} ({row.top_items})" for row in rows.itertuples()])
    ax.grid(axis="y", color="#e5e8ea", linewidth=0.5)
    ax.set(xlabel="Variance explained on held-out items (R², 0 if below)", xlim=(0, 1))
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, handletextpad=0)


def _name_rows(ax: Axes, names: list[str]) -> None:
    labels = [shortened(name, 50, 7) for name in names]
    ax.set_yticks(range(len(names)), labels, fontsize=7, parse_math=False)
    ax.set_ylim(len(names) - 0.5, -0.5)
