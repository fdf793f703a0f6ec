"""The curve of what a larger study would buy."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from pyro_vice.report.figures import save_figure
from pyro_vice.report.plots import GREY

_PANELS = {
    "gain": "Fall in cross-entropy (nats)",
    "accuracy": "Held-out accuracy",
    "similarity_r": "Similarities: r with the truth",
    "established": "Dimensions established",
    "recovered": "Assumed dimensions recovered",
}


def save_forecast(table: pd.DataFrame, files: Iterable[Path]) -> None:
    """Draw the table of `forecast_study` or of `forecast_dimensions`."""
    panels = {column: label for column, label in _PANELS.items() if column in table}
    figure, trials = Figure(figsize=(3.3 * len(panels), 3.2), layout="constrained"), table["trials"]
    axes = figure.subplots(1, len(panels), sharey="gain" not in table)
    for ax, (column, label) in zip(axes, panels.items(), strict=True):
        ax.plot(trials, table[column], marker="o", label="forecast")
        ax.set(xscale="log", xlabel="Trials in all", ylabel=label)
        ax.set_xticks(trials, [f"{count:,}" for count in trials], fontsize="small")
        ax.minorticks_off()
        ax.spines[["top", "right"]].set_visible(False)
    if "gain" in table:
        ends, label = (table["gain_lower"], table["gain_upper"]), "90% interval"
        axes[0].axhline(
            table["gain_limit"].iloc[0], color=GREY, linestyle=":", label="endless trials"
        )
    else:
        ends, label = (table["established_fewest"], table["established_most"]), "range"
    axes[0].fill_between(trials, *ends, alpha=0.2, label=label)
    axes[0].legend(frameon=False, loc="lower right")
    save_figure(figure, *files, dpi=150)
