"""The rows of the main figure: a feature's bars, a continuum's line and a circle's ring.

Lengths are in millimetres, from the top left. Each function draws below `y`, and returns its foot.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Circle
from PIL.Image import Image

from pyro_vice.posterior.frozen import Floats
from pyro_vice.posterior.layout import evenly_round
from pyro_vice.posterior.similarity import Rows
from pyro_vice.report.lettering import fitted

GAP, BAR, VALUE = 1.6, 1.5, 5.0
LEADER, RADIUS = 3.0, 13.0  # the length of a line from an item to its place; a ring's least radius


class Dimension(NamedTuple):
    values: Floats
    lower: Floats
    upper: Floats
    shown: Rows
    pale: str
    dark: str


class Sheet(NamedTuple):
    """Where the items are drawn, as words or as pictures."""

    ax: Axes
    left: float
    room: float  # the width
    captions: Sequence[str]
    pictures: Mapping[int, Image]
    side: float  # the most height of a picture

    def size(self, row: int, width: float) -> tuple[float, float]:
        if picture := self.pictures.get(row):
            scale = min(width / picture.width, self.side / picture.height)
            return scale * picture.width, scale * picture.height
        label = fitted(self.captions[row], width)
        return label.width, label.height

    def draw(self, row: int, width: float, x: float, foot: float, align: str = "left") -> None:
        if row not in self.pictures:
            fitted(self.captions[row], width).draw(self.ax, x, foot - 0.7, va="baseline", ha=align)
            return
        wide, tall = self.size(row, width)
        x -= wide / 2 * (align == "center")
        extent = (x, x + wide, foot, foot - tall)
        self.ax.imshow(self.pictures[row], extent=extent, aspect="auto", interpolation="none")


def draw_feature(
    sheet: Sheet, feature: Dimension, y: float, across: int, cell: float, reach: float
) -> float:
    """The top items, `across` to a line. A weight of `reach` fills its cell."""
    unit, ax = (cell - VALUE) / reach, sheet.ax
    for line in np.split(feature.shown, range(across, len(feature.shown), across)):
        y += max(sheet.size(row, cell)[1] for row in line)
        starts, middle = sheet.left + np.arange(len(line)) * (cell + GAP), y + 0.8 + BAR / 2
        lows, highs = (starts + unit * end[line] for end in (feature.lower, feature.upper))
        ax.barh(middle, unit * feature.values[line], BAR, starts, color=feature.pale)
        ax.hlines(np.full(len(line), middle), lows, highs, feature.dark, linewidth=0.7)
        for row, x, high in zip(line, starts, highs, strict=True):
            sheet.draw(row, cell, x, y)
            value = fitted(f"{feature.values[row]:.1f}", 99)
            value.draw(ax, high + 0.6, middle, va="center_baseline", color="#555555")
        y += 0.8 + BAR + 0.8 * GAP
    return y


def draw_continuum(sheet: Sheet, continuum: Dimension, y: float) -> float:
    """Items from end to end, each joined to its place on a line that has a dot for every item."""
    rows, ax = continuum.shown, sheet.ax
    step = (sheet.room + GAP) / len(rows)
    cell = step - GAP
    centres = sheet.left + cell / 2 + step * np.arange(len(rows))
    y += max(sheet.size(row, cell)[1] for row in rows)
    for row, x in zip(rows, centres, strict=True):
        sheet.draw(row, cell, x, y, "center")
    places = np.interp(continuum.values, [0, continuum.values.max()], centres[[0, -1]])
    level = y + 0.5 + 1.5 * LEADER
    ax.hlines(level, *centres[[0, -1]], color=continuum.pale, linewidth=2.5, capstyle="round")
    points = np.column_stack([places, np.full(len(places), level)])
    _mark(ax, continuum, points, np.column_stack([centres, np.full(len(rows), y + 0.5)]))
    return level + 1.3 * GAP


def draw_circle(sheet: Sheet, circle: Dimension, y: float) -> float:
    """Items clockwise round a ring that has a dot for every item."""
    rows, width = circle.shown, min(24, sheet.room / 5)
    halves = np.array([sheet.size(row, width) for row in rows]) / 2
    towards = _clockwise(evenly_round(circle.values[rows]))
    # From a label's point on the outer ring to its middle, so that it just touches that ring.
    offsets = halves * np.clip(1.6 * towards, -1, 1)
    radius = RADIUS + LEADER
    while _overlap(radius * towards + offsets, halves + np.array([1.2, 0.5])):
        radius += 0.5
    middles = radius * towards + offsets
    if radius + 2 * halves[:, 0].max() > sheet.room / 2 and len(rows) > 4:
        fewer = rows[np.arange(len(rows) - 1) * len(rows) // (len(rows) - 1)]
        return draw_circle(sheet, circle._replace(shown=fewer), y)
    top = min(-radius, (middles - halves)[:, 1].min())
    centre = np.array([sheet.left + sheet.room / 2, y - top])
    for row, (x, middle), half in zip(rows, centre + middles, halves[:, 1], strict=True):
        sheet.draw(row, width, x, middle + half, "center")
    sheet.ax.add_artist(Circle((*centre,), radius - LEADER, fill=False, ec=circle.pale, lw=2.5))
    points = centre + (radius - LEADER) * _clockwise(np.radians(circle.values))
    _mark(sheet.ax, circle, points, centre + (radius - 0.5) * towards)
    return centre[1] + max(radius, (middles + halves)[:, 1].max()) + GAP


def _mark(ax: Axes, dimension: Dimension, points: Floats, labels: Floats) -> None:
    leaders = np.stack([labels, points[dimension.shown]], axis=1)
    ax.add_collection(LineCollection(list(leaders), color="#8b949c", linewidth=0.4))
    size = 5 if len(points) <= 100 else 1.5
    ax.scatter(points[:, 0], points[:, 1], size, dimension.dark, linewidths=0, zorder=3)


def _clockwise(radians: Floats) -> Floats:
    return np.column_stack([np.sin(radians), -np.cos(radians)])


def _overlap(middles: Floats, halves: Floats) -> bool:
    pairs = combinations(zip(middles, halves, strict=True), 2)
    return any((abs(a - b) < a_half + b_half).all() for (a, a_half), (b, b_half) in pairs)
