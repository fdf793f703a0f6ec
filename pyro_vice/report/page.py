"""The report: one HTML file that needs no network."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from pyro_vice.atomic import atomic_path
from pyro_vice.errors import warn
from pyro_vice.phrases import captions
from pyro_vice.posterior.pruning import importance
from pyro_vice.protection import check_targets
from pyro_vice.report.figures import as_svg, plots_for
from pyro_vice.report.items import map_of
from pyro_vice.report.methods import methods_paragraph
from pyro_vice.report.pictures import data_uri, find_pictures, thumbnails
from pyro_vice.report.sentences import scores
from pyro_vice.runs.folder import REPORT, read_arrays
from pyro_vice.runs.privacy import shareable
from pyro_vice.runs.run import Run

Hints = Mapping[str, Sequence[tuple[str, float]]]

TOP_ITEMS = 8
MAX_PICTURES = 2000  # beyond the cards' own; keeps the file small enough to mail

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("pyro_vice.report"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"count": "{:,}".format, "percent": "{:.1%}".format}
_TEMPLATES.globals["words"] = scores
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def write_report(
    run: Run,
    path: str | os.PathLike[str],
    *,
    images: str | os.PathLike[str] | None = None,
    hints: Hints | None = None,
    overwrite: bool = False,
) -> None:
    """Write a run's report, as one HTML file.

    `images` is a folder of pictures, and `hints` come from `dimension_hints`. A file that exists is
    replaced only with `overwrite`, unless it is the report in this run's own folder.
    """
    pictures = list(find_pictures(images, run.items).values()) if images else []
    check_targets([path], run, pictures, overwrite=overwrite or is_own_report(run, Path(path)))
    page = render_report(run, images, hints)
    with atomic_path(path) as partial:
        partial.write_text(page, encoding="utf-8")


def is_own_report(run: Run, path: Path) -> bool:
    stored = path.with_name("pruned_params.npz") if path.name == REPORT else None
    if stored is None or not stored.is_file():
        return False
    return np.array_equal(
        read_arrays(stored).get("pruned_loc", ()), run.posterior.loc[:, run.posterior.is_feature]
    )


def render_report(
    run: Run, images: str | os.PathLike[str] | None = None, hints: Hints | None = None
) -> str:
    run = shareable(run)
    cards, warnings = _cards(run, hints or {}), list(run.summary.get("warnings", ()))
    pictures: dict[int, str] = {}
    if images is not None:
        files = find_pictures(images, run.items)
        rows = [entry["row"] for card in cards for entry in card["top"] + card["lower"]]
        rows += list(files) if len(files) <= MAX_PICTURES else []
        pictures, broken = thumbnails(files, rows)
        if broken or len(files) < len(run.items):
            warnings.append(
                f"Pictures: {len(run.items) - len(files):,} of {len(run.items):,} items have none "
                f"in {Path(images).name or 'the folder'}, and {broken:,} could not be read."
            )
            warn(warnings[-1])
    posterior = run.posterior
    data = {
        "key": hashlib.sha256(posterior.loc.tobytes()).hexdigest()[:16],
        "items": captions(run.items),
        "dimensions": posterior.dimensions,
        "loc": np.rint(100 * posterior.loc).astype(int).tolist(),
        "scale": np.rint(100 * posterior.scale).astype(int).tolist(),
        "pictures": pictures,
        "places": None if run.dimensions else map_of(run)[0].round(3).tolist(),
    }
    methods, references = methods_paragraph(run)
    return _TEMPLATES.get_template("report.html").render(
        run=run,
        summary=run.summary,
        warnings=warnings,
        ceiling=run.split and run.study_of(run.split.validation).ceiling,
        cards=cards,
        pictures=pictures,
        plots=[(plot, data_uri(as_svg(run, plot), "image/svg+xml")) for plot in plots_for(run)],
        methods=methods,
        references=references,
        data=data,
    )


def _cards(run: Run, hints: Hints) -> list[dict[str, Any]]:
    posterior, size, labels = run.posterior, len(run.items), captions(run.items)
    embedding, (lower, upper) = posterior.embedding, posterior.interval()
    counts = importance(posterior, run.summary.get("settings", {}).get("fdr", 0.05))
    reach = max(float(upper.max(initial=0)), 1e-9)  # one scale for all cards, so that bars compare

    def entry(row: int, column: int, rank: str = "") -> dict[str, Any]:
        value, low, high = (float(x[row, column]) for x in (embedding, lower, upper))
        shares = [round(100 * x / reach, 1) for x in (value, low, high - low)]
        return {
            "row": int(row),
            "label": labels[row],
            "rank": rank,
            "value": value,
            "interval": None if posterior.is_point else (low, high),
            "shares": shares,
        }

    cards = []
    for column, key in enumerate(posterior.dimensions):
        order = np.argsort(-posterior.loc[:, column], kind="stable")
        weights = embedding[order, column]
        top = int(np.clip((weights > weights[0] / 4).sum(), 1, min(TOP_ITEMS, size - 1)))
        # Quantiles among the items that load: among all items, they would all be zero.
        loading = int((weights > weights[0] / 10).sum())
        places = {round((1 - q / 100) * loading): f"{q}%" for q in (75, 50, 25)}
        places = {at: rank for at, rank in places.items() if top <= at < min(loading, size - 1)}
        facts: Any = run.summary["dimensions"][column] if "dimensions" in run.summary else {}
        cards.append(
            facts
            | {
                "key": key,
                "name": run.names.get(key, ""),
                "importance": int(counts[column]),
                "top": [entry(row, column) for row in order[:top]],
                "lower": [
                    entry(order[at], column, rank)
                    for at, rank in (places | {size - 1: "lowest"}).items()
                ],
                "hints": hints.get(run.dimensions[column], ()),
            }
        )
    return cards
