"""The report: one HTML file that needs no network."""

import logging
import os
from pathlib import Path

import jinja2
import numpy as np
import pandas as pd

from pyro_vice.analyses.correlates import best_correlates, hints_from
from pyro_vice.atomic import atomic_path
from pyro_vice.errors import warn
from pyro_vice.protection import check_targets
from pyro_vice.report import table
from pyro_vice.report.cards import Hints, cards_of
from pyro_vice.report.figures import as_svg, plots_for
from pyro_vice.report.items import places_of
from pyro_vice.report.media import PLAYED, media_sources
from pyro_vice.report.methods import methods_paragraph
from pyro_vice.report.pictures import data_uri, find_pictures, thumbnails
from pyro_vice.report.results import ceiling_of, results_paragraphs
from pyro_vice.report.sentences import dimensions, scores
from pyro_vice.report.sentences.people import group_sentences
from pyro_vice.report.unlike import most_unlike
from pyro_vice.runs.finding import finding
from pyro_vice.runs.folder import REPORT, read_arrays
from pyro_vice.runs.names import key_of
from pyro_vice.runs.privacy import shareable
from pyro_vice.runs.run import Run

MAX_PICTURES = 2000  # beyond the cards' own; keeps the file small enough to mail

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("pyro_vice.report"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    optimized=False,  # a page is rendered once
)
_TEMPLATES.filters |= {"count": "{:,}".format, "percent": "{:.1%}".format}
_TEMPLATES.globals |= {"words": scores, "dimensions": dimensions, "on_groups": group_sentences}
_TEMPLATES.globals["finding"] = finding
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def write_report(
    run: Run,
    path: str | os.PathLike[str],
    *,
    images: str | os.PathLike[str] | None = None,
    hints: pd.DataFrame | Hints | None = None,
    overwrite: bool = False,
) -> None:
    """Write a run's report, as one HTML file.

    `images` is a folder of pictures, sounds or videos. `hints` is the table that
    `dimension_correlates` gives. A file that exists is replaced only with `overwrite`, unless it is
    the report in this run's own folder.
    """
    pictures = list(find_pictures(images, run.items).values()) if images else []
    check_targets([path], run, pictures, overwrite=overwrite or is_own_report(run, Path(path)))
    page = render_report(run, images, hints, Path(path))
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
    run: Run,
    images: str | os.PathLike[str] | None = None,
    hints: pd.DataFrame | Hints | None = None,
    path: Path = Path(REPORT),
) -> str:
    run, best = shareable(run), None
    if isinstance(hints, pd.DataFrame):
        hints, best = hints_from(hints), best_correlates(hints)
    cards, warnings = cards_of(run, hints or {}), list(run.summary.get("warnings", ()))
    pictures: dict[int, str] = {}
    media = {}
    if images is not None:
        files, played = find_pictures(images, run.items), find_pictures(images, run.items, PLAYED)
        rows = [entry["row"] for card in cards for entry in card["top"] + card["lower"]]
        rows += list(files) if len(files) <= MAX_PICTURES else []
        (pictures, broken), media = thumbnails(files, rows), media_sources(played, path)
        if (lacking := len(run.items) - len(files | played)) or broken:
            warnings.append(
                f"Pictures{', sounds or videos' * bool(played)}: {lacking:,} of {len(run.items):,} "
                f"items have none in {Path(images).name or 'the folder'}, and {broken:,} could not "
                "be read."
            )
            warn(warnings[-1])
    posterior = run.posterior
    values = np.rint(100 * np.array([posterior.embedding, *posterior.interval()])).astype(int)
    has_cosines = run.dimensions and posterior.is_feature.all()
    data = {
        "key": key_of(run),
        "typed": [run.named_at.get(label, "") for label in posterior.dimensions],
        "ids": run.items if run.labels else None,
        "media": media,
        "items": run.captions,
        "dimensions": posterior.dimensions,
        "kinds": posterior.kinds,
        **dict(zip(("values", "lower", "upper"), values.tolist(), strict=True)),
        "pictures": pictures,
        "places": None if has_cosines else places_of(run).astype(float).round(3).tolist(),
    }
    if (unlike := most_unlike(run)) and unlike.code != unlike.participant:
        logging.getLogger("pyro_vice").info(  # the page is for sharing, so it has only the code
            "The report calls the participant who is most unlike the others %s; their id is %s.",
            unlike.code,
            unlike.participant,
        )
    methods, references = methods_paragraph(run, has_correlates=best is not None)
    return _TEMPLATES.get_template("report.html").render(
        run=run,
        summary=run.summary,
        warnings=warnings,
        ceiling=ceiling_of(run),
        cards=cards,
        unlike=unlike,
        table=table.paper_table(run, best),
        table_note=table.table_note(run),
        downloads={
            suffix: data_uri(write(run, best), "application/octet-stream")
            for suffix, write in table.FORMATS.items()
        },
        results=results_paragraphs(run, best),
        plots=[(plot, data_uri(as_svg(run, plot), "image/svg+xml")) for plot in plots_for(run)],
        methods=methods,
        references=references,
        data=data,
    )
