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
}


def save_forecast(table: pd.DataFrame, files: Iterable[Path]) -> None:
    figure, trials = Figure(figsize=(10, 3.2), layout="constrained"), table["trials"]
    axes = figure.subplots(1, len(_PANELS))
    for ax, (column, label) in zip(axes, _PANELS.items(), strict=True):
        ax.plot(trials, table[column], marker="o", label="forecast")
        ax.set(xscale="log", xlabel="Trials in all, from the pilot's", ylabel=label)
        ax.set_xticks(trials, [f"{count:,}" for count in trials], fontsize="small")
        ax.minorticks_off()
        ax.spines[["top", "right"]].set_visible(False)
    axes[0].fill_between(
        trials, table["gain_lower"], table["gain_upper"], alpha=0.2, label="90% interval"
    )
    axes[0].axhline(table["gain_limit"].iloc[0], color=GREY, linestyle=":", label="endless trials")
    axes[0].legend(frameon=False, loc="lower right")
    save_figure(figure, *files, dpi=150)
