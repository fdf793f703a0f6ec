"""What the report's card shows of each dimension. Places on a card are in percent."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pyro_vice.posterior.layout import evenly_round, telling_rows
from pyro_vice.report.sentences.dimensions import in_words
from pyro_vice.runs.run import Run
from pyro_vice.settings import CIRCLE, CONTINUUM, FEATURE

Hints = Mapping[str, Sequence[tuple[str, float]]]

SHOWN = {FEATURE: 8, CONTINUUM: 10, CIRCLE: 12}
RING, OUTER_RING = 27, 32  # the radii of the dots, and of the lines' ends at the labels


def cards_of(run: Run, hints: Hints) -> list[dict[str, Any]]:
    posterior, cards = run.posterior, []
    embedding, (lower, upper) = posterior.embedding, posterior.interval()
    # One scale for all features, so that their bars compare.
    reach = float(upper[:, posterior.is_feature].max(initial=1e-9))

    def entry(row: int, column: int, rank: str = "") -> dict[str, Any]:
        value, low, high = (float(x[row, column]) for x in (embedding, lower, upper))
        return {
            "row": int(row),
            "rank": rank,
            "value": value,
            "interval": None if posterior.is_point else (low, high),
            "shares": [round(100 * x / reach, 1) for x in (value, low, high - low)],
        }

    for column, facts in enumerate(in_words(run).to_dict("records")):
        key, kind, values = posterior.dimensions[column], facts["Kind"], embedding[:, column]
        shown = telling_rows(posterior, column, min(SHOWN[kind], len(values) - (kind == FEATURE)))
        card = {"key": key, "facts": facts, "hints": hints.get(run.dimensions[column], ())}
        card |= {"top": [entry(row, column) for row in shown], "lower": []}
        if kind == FEATURE:
            weaker = _for_contrast(posterior.loc[:, column], len(shown))
            card["lower"] = [entry(row, column, rank) for row, rank in weaker.items()]
        else:
            card |= (_ring if kind == CIRCLE else _line)(values, shown)
            card["is_wordy"] = max(len(run.captions[row]) for row in shown) > 8
            card["order"] = np.argsort(values, kind="stable").tolist()
        cards.append(card)
    return cards


def _for_contrast(loc: np.ndarray, top: int) -> dict[int, str]:
    """Quantiles among the items that load: among all items, they would all be zero."""
    order, last = np.argsort(-loc, kind="stable"), len(loc) - 1
    loading = int((loc > max(loc.max(), 0) / 10).sum())
    places = {round((1 - q / 100) * loading): f"{q}%" for q in (75, 50, 25)}
    between = {order[at]: rank for at, rank in places.items() if top <= at < min(loading, last)}
    return between | {order[last]: "lowest"}


def _line(values: np.ndarray, shown: np.ndarray) -> dict[str, Any]:
    centres = 100 * (np.arange(len(shown)) + 0.5) / len(shown)
    places = np.interp(values, [0, values.max()], centres[[0, -1]])
    dots = np.column_stack([places, np.full(len(places), 80)])
    return _drawn(dots, shown, np.column_stack([centres, np.zeros(len(shown))]))


def _ring(degrees: np.ndarray, shown: np.ndarray) -> dict[str, Any]:
    def clockwise(angles: np.ndarray) -> np.ndarray:
        return np.column_stack([np.sin(angles), -np.cos(angles)])

    towards = clockwise(evenly_round(degrees[shown]))
    drawn = _drawn(50 + RING * clockwise(np.radians(degrees)), shown, 50 + OUTER_RING * towards)
    return drawn | {"radius": RING, "labels": (50 + 40 * towards).round(1).tolist()}


def _drawn(dots: np.ndarray, shown: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
    leaders = np.hstack([labels, dots[shown]]).round(1).tolist()
    return {"dots": np.unique(dots.round(1), axis=0).tolist(), "leaders": leaders}
