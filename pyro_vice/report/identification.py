"""Figure 1 of the collocation paper: how ambiguous each concept is, by domain."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pyro_vice.report.figures import save_figure
from pyro_vice.report.plots import BLUE, RED

_INK = "#444444"
_MOST_LABELS = 350


def plot_residual_ranks(concepts: pd.DataFrame, ax: Axes) -> None:
    """Draw each word's rank by mean residual, from the table that `concept_table` returns."""
    medians = concepts.groupby("domain")["rank"].median().sort_values(kind="stable")
    parts, centres, start = [], [], 0
    for domain, median in medians.items():
        words = concepts[concepts["domain"] == domain].sort_values("rank", kind="stable")
        parts.append(words.assign(place=start + np.arange(len(words))))
        centres.append(start + (len(words) - 1) / 2)
        label = "median" if start == 0 else ""
        ax.hlines(median, start - 0.5, start + len(words) - 0.5, _INK, linewidth=0.8, label=label)
        start += len(words) + 2
    placed = pd.concat(parts)

    ax.vlines(placed["place"], 0, placed["rank"], "#dddddd", linewidth=0.8, zorder=0)
    always = placed["accuracy"] == 1
    for some, colour, marker, label in (
        (placed[always], BLUE, "o", "always named"),
        (placed[~always], RED, "^", "mistaken at least once"),
    ):
        ax.scatter(some["place"], some["rank"], s=20, color=colour, marker=marker, label=label)
    shown = placed if len(placed) <= _MOST_LABELS else placed.iloc[:0]
    # Labels are users' text, in which dollar signs are not mathematics.
    ax.set_xticks(shown["place"], shown["word"], rotation=90, fontsize=7, parse_math=False)
    above = ax.secondary_xaxis("top")
    above.set_xticks(centres, medians.index, parse_math=False)
    for axes in (ax, above):
        axes.tick_params(axis="x", length=0)
        axes.spines[["top", "right"]].set_visible(False)
    ax.set(xlim=(-2, start - 1), ylim=(0, placed["rank"].max() * 1.04 + 0.5))
    ax.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    ax.set_ylabel("Rank by mean residual\n(higher is more ambiguous)")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1.08), ncols=3, frameon=False)


def save_residual_ranks(sets: list[pd.DataFrame], path: Path) -> None:
    """Write one panel for each set of words, wide enough to name them."""
    width = np.clip(2 + 0.11 * min(max(map(len, sets)), _MOST_LABELS), 7, None)
    figure = Figure(figsize=(width, 4.8 * len(sets)), layout="constrained")
    for concepts, ax in zip(sets, figure.subplots(len(sets), squeeze=False)[:, 0], strict=True):
        plot_residual_ranks(concepts, ax)
    save_figure(figure, path, dpi=150)
