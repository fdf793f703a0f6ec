"""Plots about single items: one item's profile, and the map of them all."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from matplotlib.transforms import Affine2D

from pyro_vice.errors import InputError
from pyro_vice.posterior.frozen import Floats
from pyro_vice.posterior.layout import weighted_coordinates
from pyro_vice.report.lettering import MM_A_POINT, fitted, shortened
from pyro_vice.report.pictures import pictures_of
from pyro_vice.report.plots import BLUE, DARK_BLUE, GREY, PALE_BLUE
from pyro_vice.report.top_items import chosen_dimensions, known_as
from pyro_vice.runs.run import Run
from pyro_vice.settings import CIRCLE, CONTINUUM

MOST_TRIED = 200  # labels or pictures on a map
FEW_POINTS = 100
_AROUND = np.array([(0, 1), (1, 0), (-1, 0), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])


def plot_profile(
    run: Run,
    ax: Axes,
    item: str | None = None,
    dimensions: Sequence[str | int] | str | None = None,
) -> None:
    """One item's places and weights with their 90% intervals, the largest weight first."""
    if item is None:
        raise InputError(f"Say whose profile to draw, as in `item={run.items[0]!r}`.")
    (row,), columns = run.rows([item]), np.array(chosen_dimensions(run, dimensions))
    posterior = run.posterior
    if dimensions is None:
        weights = np.where(posterior.is_feature, posterior.loc[row], np.inf)
        columns = columns[np.argsort(-weights[columns], kind="stable")]
    figure, names = ax.get_figure(root=True), known_as(run)
    assert figure is not None
    width = figure.get_figwidth() * 25.4
    labels = [fitted(names[column], 0.45 * width, most=3) for column in columns]
    is_bar = posterior.is_feature[columns]
    heights = [
        max(label.height, 0 if bar else 7) + 1.2 for label, bar in zip(labels, is_bar, strict=True)
    ]
    edges = np.cumsum([0, *heights])
    places, bars = (edges[1:] + edges[:-1]) / 2, columns[is_bar]
    lower, upper = posterior.interval()
    ax.barh(places[is_bar], posterior.embedding[row, bars], 2.6, color=PALE_BLUE)
    ax.hlines(places[is_bar], lower[row, bars], upper[row, bars], DARK_BLUE, linewidth=0.9)
    for place, column in zip(places[~is_bar], columns[~is_bar], strict=True):
        _draw_place(run, ax, row, column, place - 1, 0.2 * width)
    ax.set_yticks(places, ["\n".join(label.lines) for label in labels], parse_math=False)
    ax.tick_params(axis="y", length=0, labelsize=7)
    ax.xaxis.set_visible(len(bars) > 0)
    ax.spines["bottom"].set_visible(len(bars) > 0)
    interval = "" if run.posterior.is_point else " and 90% interval"
    ax.set(xlabel=f"Weight{interval}", xlim=(0, None), ylim=(edges[-1], 0))
    title = fitted(run.captions[row], width - 6, 9, "bold", most=3)
    figure.suptitle("\n".join(title.lines), size=title.size, weight="bold", parse_math=False)
    figure.set_figheight((edges[-1] + title.height + 15) / 25.4)


def _draw_place(run: Run, ax: Axes, row: int, column: int, y: float, width: float) -> None:
    """A continuum or a circle has a scale of its own, from end to end of the axes."""
    values, is_circle = run.posterior.embedding[:, column], run.posterior.kinds[column] == CIRCLE
    ends = [run.captions[values.argmin()], run.captions[values.argmax()]]
    span, ends = (360, ["0°", "360°"]) if is_circle else (values.max(), ends)
    interval = np.array([end[row, column] for end in run.posterior.interval()])
    style: dict[str, Any] = {"transform": ax.get_yaxis_transform()}
    ax.plot([0.04, 0.96], [y, y], color=PALE_BLUE, linewidth=2.5, **style)
    for turn in (-360, 0, 360) if is_circle else (0,):
        shares = np.interp(interval + turn, [0, span], [0.04, 0.96])
        ax.plot(shares, [y, y], color=DARK_BLUE, linewidth=0.9, solid_capstyle="butt", **style)
    ax.plot(0.04 + 0.92 * values[row] / span, y, "o", color=DARK_BLUE, markersize=4, **style)
    for x, end, side in zip((0.03, 0.97), ends, ("left", "right"), strict=True):
        fitted(end, width, most=1).draw(ax, x, y + 1.2, va="top", ha=side, color=GREY, **style)


def plot_map(run: Run, ax: Axes, images: str | os.PathLike[str] | None = None) -> None:
    """The items on their dimensions or, where there is none, in the remainder."""
    if not run.dimensions:
        return plot_remainder(run, ax, images)
    points, kinds = weighted_coordinates(run.posterior), run.posterior.kinds
    names = [shortened(name, 60, 8) for name in run.dimensions]
    if kinds[0] == CIRCLE:
        points = points[:, 1::-1]  # clockwise from the top, as on the cards
        axes = [f"The circle {names[0]}", ""]
    elif len(kinds) == 1 or kinds[:2] == (CONTINUUM, CONTINUUM):
        axes = [*names, ""][:2]
    else:
        centred = points - points.mean(0)
        points = centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
        axes = ["First axis of the dimensions", "Second axis"]
    if len(axes[1]) == 0 and kinds[0] != CIRCLE and (figure := ax.get_figure(root=True)):
        figure.set_figheight(2.2)
    return _draw_map(run, ax, np.pad(points, ((0, 0), (0, 1)))[:, :2], axes, images)


def plot_remainder(run: Run, ax: Axes, images: str | os.PathLike[str] | None = None) -> None:
    """The items on the two main axes of what the dimensions leave over."""
    _draw_map(run, ax, _remainder(run), ["First axis of the remainder", "Second axis"], images)


def places_of(run: Run) -> Floats:
    """Coordinates in which an item's neighbours are those nearest to it."""
    return weighted_coordinates(run.posterior) if run.dimensions else _remainder(run)


def _remainder(run: Run) -> Floats:
    return run.tables["remainder"][["x", "y"]].to_numpy(float)


def _draw_map(
    run: Run, ax: Axes, points: Floats, axes: list[str], images: str | os.PathLike[str] | None
) -> None:
    """The items as points, with as many labels or pictures as have room."""
    figure, few = ax.get_figure(root=True), len(points) <= FEW_POINTS
    assert figure is not None
    ax.scatter(
        points[:, 0], points[:, 1], s=10 if few else 3, c=BLUE if few else PALE_BLUE, linewidths=0
    )
    ax.set_xlabel(axes[0], parse_math=False)
    ax.set_ylabel(axes[1], parse_math=False)
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(True)
    ax.set_aspect("equal", adjustable="datalim")
    ax.margins(0.14 if few else 0.04)
    # Settle where each point lies on the paper.
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    ax.apply_aspect()
    to_paper = ax.transData + Affine2D().scale(25.4 / figure.dpi)
    places, frame = to_paper.transform(points), to_paper.transform(ax.viewLim.get_points())
    order = _spread_out(places, MOST_TRIED)
    pictures = {} if images is None else pictures_of(run.items, order, images, 160)
    side = np.clip(0.35 * (np.ptp(frame, axis=0).prod() / len(points)) ** 0.5, 5, 11)
    # Among few points, a label hides none, and moves away on a line if it must.
    taken = np.stack([places - 0.6, places + 0.6], axis=1)[: len(points) * few]
    for row in order:
        if not few and not _free(places[row] + np.array([[[-2, -1], [2, 1]]]), frame, taken):
            continue
        if row in pictures:
            zoom = side / max(pictures[row].size)
            half = zoom * np.array(pictures[row].size) / 2 + 0.2
        else:
            label = fitted(run.captions[row], 24, 6.5, most=2)
            half = np.array([label.width + 0.8, label.height]) / 2
        shifts = np.concatenate([(half + gap) * _AROUND for gap in (0.7, 3, 6, 10, 15)])
        centres = places[row] + (shifts if few else np.zeros((1, 2)))
        boxes = np.stack([centres - half, centres + half], axis=1)
        for box in boxes[_free(boxes, frame, taken)[:1]]:
            taken = np.concatenate([taken, [box]])
            centre, edge = to_paper.inverted().transform([box.mean(0), places[row].clip(*box)])
            if few:
                ends = zip(points[row], edge, strict=True)
                ax.add_artist(Line2D(*ends, color="#b5bcc2", linewidth=0.4, zorder=0))
            if row in pictures:
                image = OffsetImage(
                    np.asarray(pictures[row]), zoom=zoom / MM_A_POINT, interpolation="none"
                )
                ax.add_artist(AnnotationBbox(image, centre, frameon=False, pad=0))
            else:
                label.draw(ax, *centre, ha="center", va="center", in_layout=False)


def _spread_out(places: Floats, count: int) -> list[int]:
    """Rows in an order in which each lies as far as it can from those before it."""
    order: list[int] = []
    nearest = np.linalg.norm(places - places.mean(0), axis=1) + 1e6
    for _ in range(min(count, len(places))):
        order.append(int(nearest.argmax()))
        nearest = np.minimum(nearest, np.linalg.norm(places - places[order[-1]], axis=1))
        nearest[order[-1]] = -1
    return order


def _free(boxes: Floats, frame: Floats, taken: Floats) -> list[int]:
    """Which boxes lie within `frame` and touch none of `taken`. A box is two corners."""
    low, high = boxes[:, None, 0], boxes[:, None, 1]
    inside = ((low >= frame[0]) & (high <= frame[1])).all((1, 2))
    touches = np.any(((low < taken[:, 1]) & (high > taken[:, 0])).all(2), axis=1)
    return list(np.flatnonzero(inside & ~touches))
