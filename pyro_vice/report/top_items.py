"""A paper's main figure: a row for each dimension, drawn as its kind is read."""

import os
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from pyro_vice.errors import InputError, warn
from pyro_vice.phrases import quoted, suggestion
from pyro_vice.posterior.layout import telling_rows
from pyro_vice.posterior.similarity import Rows
from pyro_vice.report.lettering import fitted, widest_word
from pyro_vice.report.pictures import pictures_of
from pyro_vice.report.plots import DARK_BLUE, GREY, PALE_BLUE
from pyro_vice.report.rows import (
    BAR,
    GAP,
    Dimension,
    Sheet,
    draw_circle,
    draw_continuum,
    draw_feature,
)
from pyro_vice.report.sentences.dimensions import in_words, tentative
from pyro_vice.runs.run import Run
from pyro_vice.settings import CIRCLE, CONTINUUM, FEATURE

SHOWN = {FEATURE: 8, CONTINUUM: 10, CIRCLE: 12}  # items, where they fit
# Millimetres.
PAGE_HEIGHT, MARGIN = 230, 1.0
WORDS, PICTURES = (15.0, 28.0), 11.0  # a cell's width, from the narrowest that still reads well
PICTURE = (8.0, 20.0)  # the least and the most height
_COLOURS = {False: (PALE_BLUE, DARK_BLUE), True: ("#c9cdd1", "#666666")}  # by being tentative


def plot_top_items(
    run: Run,
    ax: Axes,
    dimensions: Sequence[str | int] | str | None = None,
    top: int | None = None,
    images: str | os.PathLike[str] | None = None,
) -> None:
    """Fill the figure of `ax`, whose height becomes what the rows need."""
    if top is not None and not 1 <= top <= 100:
        raise InputError(f"`top` must lie between 1 and 100, not {top}.")
    columns, figure = chosen_dimensions(run, dimensions), ax.get_figure(root=True)
    assert figure is not None
    width, kinds, doubted = figure.get_figwidth() * 25.4, run.posterior.kinds, tentative(run)
    names = {c: fitted(run.dimensions[c], max(0.16 * width, 16), weight="bold") for c in columns}
    shares = list(in_words(run).get("Share", [""] * len(kinds)))
    trust = {c: ", ".join(filter(None, [shares[c], "tentative" * doubted[c]])) for c in columns}
    notes = {c: [*filter(None, [kinds[c] * (kinds[c] != FEATURE), trust[c]])] for c in columns}
    under = {c: fitted("", 99)._replace(lines=(*notes[c],)) for c in columns if notes[c]}
    left = MARGIN + max(label.width for label in (*names.values(), *under.values())) + 1.5 * GAP
    room = width - left - MARGIN
    likely = (run.captions[row] for c in columns for row in _shown(run, c, top, 10))
    narrowest = PICTURES if images else float(np.clip(widest_word(likely), *WORDS))
    across = max(2, int((room + GAP) // (narrowest + GAP)))
    shown = {column: _shown(run, column, top, across) for column in columns}
    features = [column for column in columns if kinds[column] == FEATURE]
    longest = max((len(shown[column]) for column in features), default=1)
    n_lines = sum(-(-len(rows) // across) for rows in shown.values())
    across = -(-longest // -(-longest // across))  # lines of about equal length
    side = float(np.clip((PAGE_HEIGHT - 8) / n_lines - BAR - 1 - 1.4 * GAP, *PICTURE))
    cell = min((room + GAP) / across - GAP, max(side, WORDS[0]) if images else WORDS[1] + 6)
    wanted = np.concatenate(list(shown.values()))
    pictures = pictures_of(run.items, wanted, images, 320) if images else {}
    sheet = Sheet(ax, left, room, run.captions, pictures, side)

    values, (lower, upper) = run.posterior.embedding, run.posterior.interval()
    # One scale for all bars, so that they compare.
    reach = max([1e-9, *(upper[shown[column], column].max() for column in features)])
    y = MARGIN
    for c, name in names.items():
        own = Dimension(values[:, c], lower[:, c], upper[:, c], shown[c], *_COLOURS[doubted[c]])
        start = y
        if kinds[c] == FEATURE:
            y = draw_feature(sheet, own, y, across, cell, reach)
        elif kinds[c] == CONTINUUM:
            y = draw_continuum(sheet, own, y)
        else:
            y = draw_circle(sheet._replace(side=min(side, PICTURES)), own, y)
        tall = name.height + (under[c].height if c in under else 0)
        y = max(y, start + tall + 0.5 * GAP)
        head = (start + y - tall) / 2 - 0.1 * GAP
        name.draw(ax, MARGIN, head, va="top", color="#555555" if doubted[c] else "black")
        if c in under:
            under[c].draw(ax, MARGIN, head + name.height, va="top", color="#555555")
        if doubted[c]:
            ax.axhspan(start - 0.6 * GAP, y, color="#f1f1f1", linewidth=0, zorder=-1)
        ax.axhline(y, color="#d5d9dc", linewidth=0.4)
        y += 0.6 * GAP
    legend = fitted(_key(run, columns), width - 2 * MARGIN, most=12)
    legend.draw(ax, MARGIN, y, va="top", color=GREY)
    height = y + legend.height + MARGIN
    if height > PAGE_HEIGHT + 15:
        warn(
            f"The figure is {height:.0f} mm tall, which is more than a page. Choose fewer "
            '`dimensions`, such as "established", or lower `top`.'
        )
    figure.set_layout_engine("none")
    figure.set_figheight(height / 25.4)
    ax.set(position=(0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    ax.set_axis_off()


def chosen_dimensions(run: Run, wanted: Sequence[str | int] | str | None) -> list[int]:
    """The columns of dimensions that are given by name, by number from 1, or as a range `1-5`.

    "established" stands for all that are.
    """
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
            elif part == "established":
                if not (firm := np.flatnonzero(run.dimension_table["established"]).tolist()):
                    raise InputError(
                        "No dimension of this run is established. Leave out `dimensions`."
                    )
                columns += firm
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
    """Each dimension's name. One that is only numbered is known by two of its items too."""
    return [
        f"{name} ({items})" if name == f"dim_{number}" else name
        for number, (name, items) in enumerate(run.outlines(2).items(), 1)
    ]


def _shown(run: Run, column: int, top: int | None, across: int) -> Rows:
    """`across` items fit a line. Only a feature's can go on to the next."""
    kind = run.posterior.kinds[column]
    if kind == FEATURE and top:
        return np.argsort(-run.posterior.loc[:, column], kind="stable")[:top]
    count = max(2, top or SHOWN[kind])
    return telling_rows(run.posterior, column, min(count, 36 if kind == CIRCLE else across))


def _key(run: Run, columns: list[int]) -> str:
    kinds = {run.posterior.kinds[column] for column in columns}
    sentences = {
        f"Dots: the places of all {len(run.items):,} items.": kinds != {FEATURE},
        "Bars and numbers: the item's weight on the feature.": FEATURE in kinds,
        "Dark lines: its 90% interval.": FEATURE in kinds and not run.posterior.is_point,
        "Percentages: the prediction that is lost without the dimension.": "Share" in in_words(run),
        "Grey rows are tentative: they may not recur in a new study.": any(
            np.array(tentative(run))[columns]
        ),
    }
    return " ".join(text for text, applies in sentences.items() if applies)
