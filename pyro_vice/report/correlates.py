"""The heat map of the dimensions' correlations with the items' properties."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pyro_vice.analyses.correlates import LEVEL, WORD
from pyro_vice.report.figures import paper_figure
from pyro_vice.report.lettering import shortened

MOST_PROPERTIES = 30


def correlates_figure(table: pd.DataFrame) -> Figure:
    """Draw the table of `dimension_correlates`, two columns wide. A clear r has its number.

    Of many properties, each dimension's best are shown. Words are shown only if there is no other.
    """
    rows = table if (is_word := table["kind"] == WORD).all() else table[~is_word]
    rows = rows.drop_duplicates(["dimension", "property"])
    rank = rows.groupby("dimension", sort=False).cumcount()
    names = rows["property"].iloc[np.argsort(rank, kind="stable")].unique()[:MOST_PROPERTIES]
    r, clear = (
        rows.pivot(index="dimension", columns="property", values=column).reindex(
            rows["dimension"].unique(), columns=names
        )
        for column in ("r", "clear")
    )
    r = r.iloc[:, np.argsort(r.abs().fillna(0).to_numpy().argmax(0), kind="stable")]
    with paper_figure("double") as figure:
        figure.set_figheight((42 + 4.5 * len(r)) / 25.4)
        ax = figure.subplots()
        cells = ax.pcolormesh(r, cmap="RdBu_r", vmin=-1, vmax=1, edgecolors="white", linewidth=0.5)
        for row, column in np.argwhere(clear[r.columns].eq(True)):
            value = r.to_numpy()[row, column]
            text = f"{value:.2f}".replace("0.", ".").replace(
                "-", "\N{EN DASH}"
            )  # a minus is too wide
            colour = "white" if abs(value) > 0.6 else "black"
            ax.text(column + 0.5, row + 0.5, text, color=colour, size=6, ha="center", va="center")
        slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        for axis, labels, style in ((ax.xaxis, r.columns, slant), (ax.yaxis, r.index, {})):
            short = [shortened(str(label), 32, 7) for label in labels]
            axis.set_ticks(np.arange(len(short)) + 0.5, short, size=7, parse_math=False, **style)
        ax.set_xlabel(f"Numbers mark the clear correlates (p ≤ {LEVEL}, by permutation).", size=7)
        ax.invert_yaxis()
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
        figure.colorbar(cells, label="r", ticks=[-1, 0, 1], aspect=max(6, 2 * len(r)), pad=0.02)
    return figure
