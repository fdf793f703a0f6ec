"""A paper's main figure: a row for each dimension, with its top items."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pyro_vice.errors import InputError, warn
from pyro_vice.phrases import captions, quoted, suggestion
from pyro_vice.report.lettering import Label, fitted
from pyro_vice.report.pictures import pictures_of
from pyro_vice.report.plots import DARK_BLUE, GREY, PALE_BLUE
from pyro_vice.runs.run import Run

# Millimetres.
PAGE_HEIGHT = 230
MARGIN, GAP, BAR, VALUE = 1.0, 1.6, 1.5, 5.0
CELL = {"words": 17.0, "pictures": 11.0}  # the narrowest that still reads well
PICTURE = (8.0, 20.0)  # the least and the most height


def plot_top_items(
    run: Run,
    ax: Axes,
    dimensions: Sequence[str | int] | str | None = None,
    top: int | None = None,
    images: str | os.PathLike[str] | None = None,
) -> None:
    """Fill the figure of `ax`, whose height becomes what the rows need."""
    columns, figure = chosen_dimensions(run, dimensions), ax.get_figure(root=True)
    assert figure is not None
    width = figure.get_figwidth() * 25.4
    names = [fitted(run.dimensions[c], max(0.16 * width, 16), 7.5, "bold") for c in columns]
    left = MARGIN + max(name.width for name in names) + 1.5 * GAP
    room = width - left - MARGIN + GAP
    across = max(1, int(room // CELL["words" if images is None else "pictures"]))
    shown = [_top_rows(run, column, top, min(across, 8)) for column in columns]
    longest = max(map(len, shown))
    across = -(-longest // -(-longest // across))  # lines of about equal length
    cell = room / across - GAP
    pictures = {} if images is None else pictures_of(run.items, np.concatenate(shown), images, 320)
    n_lines = sum(-(-len(rows) // across) for rows in shown)
    side = min(cell, float(np.clip((PAGE_HEIGHT - 8) / n_lines - BAR - 1 - 1.4 * GAP, *PICTURE)))
    cell = min(cell, max(side, CELL["words"]) if pictures else 2 * CELL["words"])

    values, (lower, upper) = run.posterior.embedding, run.posterior.interval()
    reach = max(1e-9, *(upper[rows, c].max() for c, rows in zip(columns, shown, strict=True)))
    unit = (cell - VALUE) / reach  # one scale for all bars, so that they compare
    y, rules, bars = MARGIN, [], []
    for column, name, rows in zip(columns, names, shown, strict=True):
        start = y
        for line in np.split(rows, range(across, len(rows), across)):
            words = {
                row: fitted(captions(run.items)[row], cell) for row in line if row not in pictures
            }
            y += max(words[row].height if row in words else side for row in line)
            for place, row in enumerate(line):
                x, middle = left + place * (cell + GAP), y + 1 + BAR / 2
                if row in words:
                    words[row].draw(ax, x, y - 0.5, va="baseline")
                else:
                    _draw_picture(ax, pictures[row], x, y, cell, side)
                end, low, high = (x + unit * of[row, column] for of in (values, lower, upper))
                bars.append((middle, x, end, low, high))
                Label((f"{values[row, column]:.1f}",), 6).draw(
                    ax, high + 0.6, middle, va="center_baseline", color="#444444"
                )
            y += 1 + BAR + 0.8 * GAP
        y = max(y, start + name.height + 0.5 * GAP)
        name.draw(ax, MARGIN, (start + y) / 2 - 0.3 * GAP, va="center")
        rules.append(y)
        y += 0.6 * GAP
    ax.hlines(rules, MARGIN, width - MARGIN, "#d5d9dc", linewidth=0.4)
    middles, starts, ends, lows, highs = np.array(bars).T
    ax.barh(middles, ends - starts, BAR, starts, color=PALE_BLUE)
    key = "Bars and numbers: the item's weight on the dimension."
    if not run.posterior.is_point:
        ax.hlines(middles, lows, highs, DARK_BLUE, linewidth=0.7)
        key += " Lines: its 90% interval."
    legend = fitted(key, width - 2 * MARGIN, 6.5)
    legend.draw(ax, MARGIN, y, va="top", color=GREY)
    height = y + legend.height + MARGIN
    if height > PAGE_HEIGHT + 15:
        warn(
            f"The figure is {height:.0f} mm tall, which is more than a page. Choose fewer "
            "`dimensions`, or lower `top`."
        )
    figure.set_layout_engine("none")
    figure.set_figheight(height / 25.4)
    ax.set(position=(0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    ax.set_axis_off()


def chosen_dimensions(run: Run, wanted: Sequence[str | int] | str | None) -> list[int]:
    """The columns of dimensions that are given by name, by number from 1, or as a range `1-5`."""
    count = len(run.dimensions)
    if wanted is None:
        return list(range(count))
    known = {str(column + 1): column for column in range(count)}
    for names in (run.posterior.dimensions, run.dimensions):
        known |= {name: column for column, name in enumerate(names)}
    columns = []
    for entry in map(str, [wanted] if isinstance(wanted, str | int) else wanted):
        for part in [entry] if entry in known else filter(None, map(str.strip, entry.split(","))):
            first, _, last = part.partition("-")
            if part in known:
                columns.append(known[part])
            elif first.isdecimal() and last.isdecimal() and 1 <= int(first) <= int(last) <= count:
                columns += range(int(first) - 1, int(last))
            else:
                raise InputError(
                    f"The run has no dimension {part!r}.{suggestion(part, run.dimensions)} Give "
                    f"numbers from 1 to {count}, or names: {quoted(run.dimensions)}."
                )
    if not columns:
        raise InputError("`dimensions` is empty. Name some, or leave it out to show all.")
    return list(dict.fromkeys(columns))


def known_as(run: Run) -> list[str]:
    """Each dimension's name. One that is only numbered is known by its top items too."""
    short = dict(zip(run.items, captions(run.items), strict=True))
    return [
        f"{name} ({', '.join(map(short.__getitem__, items))})" if name == f"dim_{number}" else name
        for number, (name, items) in enumerate(run.top_items(2).items(), 1)
    ]


def _top_rows(run: Run, column: int, top: int | None, fitting: int) -> np.ndarray:
    """`top` rows or else, of those that fit a line, the ones with a quarter of the top weight."""
    weights = run.posterior.loc[:, column]
    order = np.argsort(-weights, kind="stable")
    if top is None:
        return order[: np.clip((weights > weights.max() / 4).sum(), 1, fitting)]
    if not 1 <= top <= 100:
        raise InputError(f"`top` must lie between 1 and 100, not {top}.")
    return order[:top]


def _draw_picture(ax: Axes, picture: Any, x: float, y: float, width: float, height: float) -> None:
    scale = min(width / picture.width, height / picture.height)
    extent = (x, x + scale * picture.width, y, y - scale * picture.height)
    ax.imshow(picture, extent=extent, aspect="auto", interpolation="none")
