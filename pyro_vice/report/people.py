"""Plots of people and of groups, and their sentences for the methods paragraph."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pyro_vice.analyses.permutation import PERMUTATIONS
from pyro_vice.phrases import counted
from pyro_vice.report.lettering import shortened
from pyro_vice.report.plots import COLOURS, GREY
from pyro_vice.report.top_items import known_as
from pyro_vice.report.unlike import most_unlike
from pyro_vice.runs.privacy import codes_for
from pyro_vice.runs.run import Run

MAX_INTERVALS = 60  # people, beyond which a plot is too crowded for them
_MARKERS = "osD^vP"
_ROW, _MARGIN = 0.15, 0.9  # inches


def has_weights(run: Run) -> bool:
    return "participants" in run.tables and len(run.dimensions) > 1


def has_groups(run: Run) -> bool:
    return len(run.tables.get("groups", ())) > 0


def plot_people(run: Run, ax: Axes) -> None:
    """Each participant's precision against their lapse rate, with the careless marked."""
    table = run.tables["participants"]
    careless = table["careless"] > 0.5
    if len(table) <= MAX_INTERVALS:
        style: dict[str, Any] = {"color": "#d5d9dd", "linewidth": 0.5, "zorder": 1}
        ax.hlines(table["lapse"], table["precision_low"], table["precision_high"], **style)
        ax.vlines(table["precision"], table["lapse_low"], table["lapse_high"], **style)
    for number, (name, rows) in enumerate(_by_group(table).items()):
        own = rows[rows["careless"] <= 0.5]
        ax.scatter(own["precision"], own["lapse"], 12, label=name, **_style(number))
    if len(flagged := table[careless]):
        ax.scatter(
            flagged["precision"], flagged["lapse"], 22, "black", marker="x", label="careless"
        )
    for row in _named(run).itertuples():
        _label(ax, row.code, row.precision, row.lapse)
    ax.set(xscale="log", xlabel="Precision (1 is the average)", ylabel="Lapse rate")
    _ratio_ticks(ax)
    _legend(ax)


def plot_personal_weights(run: Run, ax: Axes) -> None:
    """Each participant's weight on each dimension."""
    table = run.tables["participants"]
    columns, groups = [f"weight_{name}" for name in run.posterior.dimensions], _by_group(table)
    unlike = _named(run, careless=0)
    for number, (name, rows) in enumerate(groups.items()):
        offsets = (number + np.linspace(0.25, 0.75, len(rows))) / len(groups) - 0.5
        heights = np.arange(len(columns)) + 0.8 * offsets[:, None]
        size, alpha = (7, 0.8) if len(table) <= MAX_INTERVALS else (2, 0.5)
        ax.scatter(rows[columns], heights, size, label=name, alpha=alpha, **_style(number))
        for at in np.flatnonzero(rows.index.isin(unlike.index)):
            weights = rows[columns].to_numpy(float)[at]
            ax.scatter(
                weights, heights[at], 24, facecolor="none", edgecolor="black", linewidths=0.6
            )
            farthest = abs(np.log(weights)).argmax()
            _label(ax, unlike["code"].iloc[0], weights[farthest], heights[at, farthest])
    _by_dimension(run, ax, "Relative weight", len(groups))


def plot_groups(run: Run, ax: Axes) -> None:
    """For each dimension and pair of groups, the ratio of their weights, with its interval."""
    pairs = run.tables["groups"].groupby(["group_a", "group_b"], sort=False)
    for number, ((a, b), rows) in enumerate(pairs):
        heights = np.arange(len(rows)) + 0.8 * ((number + 0.5) / len(pairs) - 0.5)
        style, ratios = _style(number), np.exp(rows[["difference", "low", "high"]].astype(float))
        ax.hlines(heights, ratios["low"], ratios["high"], color=style["color"], linewidth=0.9)
        label = f" {_short(a)} / {_short(b)}" + ("" if rows["tested"].all() else " (not tested)")
        style |= {"linewidths": 0.8, "zorder": 3}
        ax.scatter(ratios["difference"], heights, 14, label=label, facecolor="white", **style)
        ax.scatter(ratios["difference"].where(rows["differs"]), heights, 14, **style)
    _by_dimension(run, ax, "Ratio of weights (filled: differs)", len(pairs))


def people_model(run: Run) -> str:
    sides = ", bias to places on the screen" * run.predictor.design.has_sides
    return ("people" in run.summary) * (
        f"Each participant had their own precision, weights{sides} and lapse rate, drawn from "
        "population distributions with learned spreads."
    )


def people_methods(run: Run) -> list[str]:
    summary = run.summary
    if "people" not in summary:
        return []
    sentences = [
        "The probability that a participant was careless compared answering without regard to the "
        "items (prior 0.1) with following the group, one dimension, or a steady way of their own; "
        f"it exceeded 0.5 for {counted(len(summary['people']['careless']), 'participant')}, and "
        "nobody was excluded on this ground.",
    ]
    if has_weights(run):
        sentences.append(
            "The personal weights that we report were sampled with the dimensions held fixed."
        )
    if groups := summary.get("groups"):
        what = "relative log weights and, separately, on " * has_groups(run) + "log precision"
        sizes = "; ".join(f"{name}, n = {size:,}" for name, size in groups["people"].items())
        sentences.append(f"The groups ({sizes}) were compared on the participants' {what}.")
        if run.tables["group_precision"]["tested"].any():
            within = ", within participants who were in both groups" * bool(groups["in_several"])
            sentences.append(
                f"These were estimated without the labels, which we permuted {PERMUTATIONS:,} "
                f"times{within}. We corrected for the number of dimensions by the largest t "
                "statistic, and for the pairs of groups by Bonferroni's method, at a level of "
                "0.05. A group counted as noisier only if the full model also predicted its "
                "choices less well, by the same test."
            )
        if not run.tables["group_precision"]["tested"].all():
            sentences.append("Groups with too few participants were described but not tested.")
    return sentences


def _named(run: Run, careless: int = 4) -> pd.DataFrame:
    """The rows of the participant most unlike the others, and of a few careless ones."""
    table, unlike = run.tables["participants"], most_unlike(run)
    table = table.assign(code=list(codes_for(list(map(str, table["participant"]))).values()))
    flagged = table[table["careless"] > 0.5]
    is_named = table.index.isin(flagged.index) & (len(flagged) <= careless)
    return table[is_named | (table["code"] == (unlike and unlike.code))]


def _label(ax: Axes, code: Any, x: Any, y: Any) -> None:
    ax.annotate(code, (x, y), (4, 2), textcoords="offset points", fontsize=7, parse_math=False)


def _by_group(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    if "group" not in table or table["group"].nunique() > len(COLOURS):
        return {"": table}
    return {f" {_short(name)}": rows for name, rows in table.groupby("group", sort=False)}


def _by_dimension(run: Run, ax: Axes, label: str, per_row: int) -> None:
    """A row for each dimension, named by the user or else by its top items."""
    names = known_as(run)
    ax.axvline(1, color=GREY, linewidth=0.6, linestyle=":", zorder=0)
    ax.set_yticks(
        range(len(names)), [shortened(name, 36, 7) for name in names], fontsize=7, parse_math=False
    )
    ax.set(xscale="log", xlabel=label, ylim=(len(names) - 0.5, -0.5))
    ax.tick_params(axis="y", length=0)
    _ratio_ticks(ax)
    _legend(ax)
    if figure := ax.get_figure(root=True):
        rows = len(names) * max(1, min(per_row, 6) / 2) + per_row
        figure.set_figheight(max(2.0, _MARGIN + _ROW * rows))


def _ratio_ticks(ax: Axes) -> None:
    """A few round ratios, on either side of 1."""
    low, high = ax.get_xlim()
    factor = next((x for x in (1.1, 1.25, 1.5, 2, 4, 10) if x**5 > high / low), 100)
    ticks = [tick for tick in float(factor) ** np.arange(-5, 6) if low <= tick <= high]
    ax.set_xticks(ticks, [f"{round(tick, 2) or tick:.3g}" for tick in ticks])
    ax.set_xticks([], minor=True)


def _legend(ax: Axes) -> None:
    """Groups come with a space before their names, as Matplotlib drops those that start with _."""
    if labels := ax.get_legend_handles_labels()[1]:
        columns = 2 if max(map(len, labels)) < 15 else 1
        legend = ax.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1), ncols=columns)
        for text in legend.get_texts():
            text.set(text=text.get_text().strip(), parse_math=False)


def _style(number: int) -> dict[str, Any]:
    marker = _MARKERS[(number + number // len(COLOURS)) % len(_MARKERS)]
    return {"color": COLOURS[number % len(COLOURS)], "marker": marker, "linewidths": 0}


def _short(text: object) -> str:
    return shortened(str(text), 28, 7)
