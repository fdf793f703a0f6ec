"""The report's plots. Each draws on a Matplotlib `ax`, or on a new figure, and returns the axes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter

from pyro_vice.errors import InputError
from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.posterior.pruning import cluster_importances, importance
from pyro_vice.posterior.similarity import similarity
from pyro_vice.report.lettering import MM_A_POINT, shortened
from pyro_vice.report.sentences.dimensions import tentative
from pyro_vice.runs.run import Run

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
BLUE, RED, GREY = COLOURS[0], COLOURS[1], "#777777"
PALE_BLUE, DARK_BLUE = "#a9d0e8", "#0b4a70"
MAX_MATRIX_ITEMS = 1000


def plot_training(run: Run, ax: Axes | None = None) -> Axes:
    """The negative ELBO and the validation cross-entropy, by epoch."""
    history, ax = _need(run.history, "training history"), _axes(ax)
    ax.plot(history["epoch"], history["loss"], color=BLUE, label="training loss (negative ELBO)")
    validation = history["validation_cross_entropy"].astype(float)
    ax.plot(history["epoch"], validation, "--", color=RED, label="validation cross-entropy")
    ax.set(xlabel="Epoch", ylabel="Nats a judgment")
    low, high = min(history["loss"].min(), validation.min()), history["loss"].quantile(0.9)
    high = max(high, validation.quantile(0.9), low + 0.01)
    ax.set_ylim(low - 0.1 * (high - low), high + 0.6 * (high - low))
    ax.legend(frameon=False, loc="upper right")
    return ax


def plot_dimension_count(run: Run, ax: Axes | None = None) -> Axes:
    """The number of dimensions with a significant item, by epoch."""
    history, ax = _need(run.history, "training history"), _axes(ax)
    ax.step(history["epoch"], history["dimensions"], where="post", color=BLUE, label="in use")
    ax.axhline(len(run.dimensions), color=GREY, linestyle=":", label="kept")
    ax.set(xlabel="Epoch", ylabel="Dimensions", ylim=(0, 1.3 * history["dimensions"].max() + 1))
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.legend(frameon=False, loc="upper right", ncols=2)
    return ax


def plot_dimension_curve(run: Run, ax: Axes | None = None) -> Axes:
    """The held-out cross-entropy against the number of dimensions, beside the full model's."""
    curve, ax = _need(run.tables.get("dimension_curve"), "held-out judgments"), _axes(ax)
    count, score = curve["dimensions"], curve["cross_entropy"]
    style: dict[str, Any] = {"color": BLUE, "markersize": 4 if len(curve) < 20 else 2.5}
    ax.plot(count, score, "o-", label="the dimensions", **style)
    if (doubted := count.isin(1 + np.flatnonzero(tentative(run)))).any():
        ax.plot(count[doubted], score[doubted], "o", mfc="white", label="a tentative one", **style)
    if "full_model" in curve:
        ax.axhline(curve["full_model"][0], color=RED, linestyle="--", label="the full model")
    ax.set(xlabel="Number of dimensions", ylabel="Held-out cross-entropy")
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    ax.legend(frameon=False, loc="upper right")
    return ax


def was_clustered(run: Run) -> bool:
    return run.summary.get("settings", {}).get("pruning") == "clusters"


def plot_importances(run: Run, ax: Axes | None = None) -> Axes:
    """Each feature's importance, kept or pruned, coloured by its cluster if those pruned it."""
    ax, fdr = _axes(ax), run.summary.get("settings", {}).get("fdr", 0.05)
    features = _features(run)
    counts = importance(features, fdr)
    if run.unpruned is not None:
        columns = [row["column"] for row in run.summary["dimensions"] if row["column"] is not None]
        counts = np.concatenate([counts, np.delete(importance(run.unpruned, fdr), columns)])
    order = np.argsort(-counts, kind="stable")
    counts, kept, ranks = counts[order], order < len(features.kinds), np.arange(len(order)) + 1
    clusters = cluster_importances(counts) if was_clustered(run) else np.zeros(len(counts), int)
    colours = np.array(COLOURS)[clusters.max() - clusters]
    for edge in np.flatnonzero(np.diff(clusters)):
        ax.axvline(edge + 1.5, color="#dddddd", linewidth=0.8, zorder=0)
    for chosen, marker, label in ((kept, "o", "kept"), (~kept, "x", "pruned")):
        if chosen.any():
            ax.scatter(ranks[chosen], counts[chosen], 20, colours[chosen], marker=marker)
            ax.scatter([], [], 20, GREY, marker=marker, label=label)
    ax.set(xlabel="Feature, by rank", ylabel="Importance (items)")
    ax.set_ylim(-0.05 * counts.max(), 1.1 * counts.max() + 0.5)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True))
    ax.legend(frameon=False, loc="upper right")
    return ax


def plot_weights(run: Run, ax: Axes | None = None) -> Axes:
    """The kept features' weights against the prior's density, as in the paper's Figure 1."""
    ax = _axes(ax)
    weights = np.concatenate([draw.ravel() for draw in _features(run).sample(10, mirrored=False)])
    heights, edges = np.histogram(weights, 50, density=True)
    ax.stairs(heights, edges, fill=True, color=BLUE, alpha=0.6, label="posterior")
    grid = np.linspace(edges[0], edges[-1], 400)
    if (density := _prior_density(run, grid)) is not None:
        ax.plot(grid, density, color=RED, label="prior")
    ax.set(xlabel="Weight, before the ReLU", ylabel="Density", yscale="log")
    ax.set_ylim(min(heights[heights > 0].min() / 2, heights.max() / 100), heights.max() * 3)
    # Plain labels and no minor ticks: the default ones take longer than the rest of the plot.
    ax.yaxis.set_major_formatter("{x:g}")
    ax.minorticks_off()
    ax.legend(frameon=False, loc="upper right")
    return ax


def _features(run: Run) -> Posterior:
    _need(run.posterior.is_feature.any() or None, "feature")
    return run.posterior.select(run.posterior.is_feature)


def _prior_density(run: Run, grid: Floats) -> Floats | None:
    settings = run.summary.get("settings", {})
    if run.summary.get("features", {}).get("used"):
        return None
    name, folded = settings.get("prior", ""), 2 if run.posterior.is_point else 1

    def family(scale: float) -> Floats:
        if name.startswith("laplace"):
            return np.exp(-abs(grid) / scale) / (2 * scale)
        return np.exp(-((grid / scale) ** 2) / 2) / (scale * np.sqrt(2 * np.pi))

    if name in ("laplace", "normal"):
        return folded * family(settings["scale"] or 1 / settings["l1"])
    if name in ("spike-and-slab", "laplace-spike-and-slab", "hypothesis"):
        pi = settings["pi"]
        return folded * (pi * family(settings["spike"]) + (1 - pi) * family(settings["slab"]))
    return None


def plot_calibration(run: Run, ax: Axes | None = None) -> Axes:
    """How often held-out options were chosen, by their predicted probability."""
    bins, ax = _need(run.summary.get("calibration"), "held-out judgments"), _axes(ax)
    predicted, chosen, count = np.array(bins).T
    reach = 1.96 * np.sqrt(predicted * (1 - predicted) / count)
    ax.plot([0, 1], [0, 1], ":", color=GREY)
    ax.errorbar(predicted, chosen, reach, fmt="o-", color=BLUE, markersize=4, elinewidth=1)
    ax.set(xlabel="Predicted probability", ylabel="Share chosen", xlim=(0, 1), ylim=(0, 1))
    return ax


def plot_pair_means(run: Run, ax: Axes | None = None) -> Axes:
    """The mean answers for held-out pairs, against those that were predicted."""
    means, ax = np.array(_need(run.summary.get("pair_means"), "held-out ratings")), _axes(ax)
    ax.plot(*[[means.min(), means.max()]] * 2, ":", color=GREY)
    ax.plot(*means.T, "o", color=BLUE, markersize=3, alpha=0.5, markeredgewidth=0)
    ax.set(xlabel="Predicted", ylabel="Mean answer")
    return ax


def leading_order(run: Run) -> str | None:
    """The name of the continuum or circle with the largest share, if there is one."""
    table = run.dimension_table[~run.posterior.is_feature]
    return next(iter(table.sort_values("share", ascending=False, kind="stable")["dimension"]), None)


def plot_similarity(run: Run, ax: Axes | None = None, kind: str | None = None) -> Axes:
    """The similarity matrix in the order of the leading continuum or circle, or else clustered.

    Of more than 1,000 items, it shows an even sample.
    `kind` is "dot" unless the run has no dimension, and "choice" then.
    """
    ax, size = _axes(ax), len(run.items)
    rows = np.linspace(0, size - 1, min(size, MAX_MATRIX_ITEMS)).round().astype(np.intp)
    kind = kind or ("dot" if run.dimensions else "choice")
    matrix = similarity(run.predictor if kind == "choice" else run.posterior, kind, rows)
    if leading := leading_order(run):
        order = np.argsort(run.embedding[leading].to_numpy()[rows], kind="stable")
    else:
        from scipy.cluster.hierarchy import leaves_list, ward  # slow to import
        from scipy.spatial.distance import pdist

        profiles = run.posterior.embedding[rows] if kind == "dot" else matrix
        order = leaves_list(ward(pdist(profiles)))
    rows, matrix = rows[order], matrix[np.ix_(order, order)]
    width, height = np.array(ax.get_window_extent().size) / ax.figure.dpi * 25.4
    top = float(np.quantile(matrix, 0.995))
    image = ax.imshow(matrix, cmap="cividis", vmax=top, interpolation_stage="data")
    on_dimensions = "Similarity on the dimensions" if leading else "Dot product"
    label = on_dimensions if kind == "dot" else "Probability of being kept together"
    ax.figure.colorbar(image, ax=ax, label=label, shrink=0.6)
    ax.set_xticks([])
    points = min(8, 0.7 * min(width, 1.4 * height) / len(rows) / MM_A_POINT)
    if points >= 4:
        labels = [shortened(run.captions[row], 0.27 * width, points) for row in rows]
        # Labels are users' text, in which dollar signs are not mathematics.
        ax.set_yticks(range(len(rows)), labels, fontsize=points, parse_math=False)
        ax.tick_params(length=0)
    else:
        ax.set(yticks=[], ylabel=f"{len(rows):,} of {size:,} items")
    ax.set_xlabel("The same items, in that order")
    return ax


def plot_learning_curve(
    table: pd.DataFrame, ax: Axes | None = None, measure: str = "accuracy"
) -> Axes:
    """A measure from `learning_curve`'s table against the training rows, with 95% intervals."""
    ax = _axes(ax)
    for (method, rows), colour, marker in zip(
        table.groupby("method", sort=False), COLOURS, "os^", strict=False
    ):
        reach = [
            (rows[f"{measure}_{end}"] - rows[measure]).abs().fillna(0) for end in ("lower", "upper")
        ]
        style: dict[str, Any] = {"color": colour, "marker": marker, "capsize": 3}
        ax.errorbar(rows["rows"], rows[measure], reach, label=method, **style)
    # An interval from two subsets can be so wide that it would flatten the curves.
    low, high = table[measure].min(), table[measure].max()
    if margin := (high - low) / 2:
        bottom, top = ax.get_ylim()
        ax.set_ylim(max(bottom, low - margin), min(top, high + margin))
    name = "KL" if measure == "kl" else measure.replace("_", "-").capitalize()
    ax.set(xscale="log", xlabel="Training judgments", ylabel=name)
    sizes = sorted(set(table["rows"]))
    ax.set_xticks(sizes, [f"{size:,}" for size in sizes], rotation=30)
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.legend(frameon=False)
    return ax


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _need(value: Any, what: str) -> Any:
    if value is None:
        raise InputError(f"This run holds no {what} to plot.")
    return value
