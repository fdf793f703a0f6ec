"""The report: one HTML file that needs no network."""

import hashlib
import os
from pathlib import Path

import jinja2
import numpy as np

from pyro_vice.atomic import atomic_path
from pyro_vice.errors import warn
from pyro_vice.protection import check_targets
from pyro_vice.report.cards import Hints, cards_of
from pyro_vice.report.figures import as_svg, plots_for
from pyro_vice.report.items import places_of
from pyro_vice.report.methods import methods_paragraph
from pyro_vice.report.pictures import data_uri, find_pictures, thumbnails
from pyro_vice.report.sentences import dimensions, scores
from pyro_vice.report.sentences.people import group_sentences
from pyro_vice.runs.folder import REPORT, read_arrays
from pyro_vice.runs.privacy import shareable
from pyro_vice.runs.run import Run

MAX_PICTURES = 2000  # beyond the cards' own; keeps the file small enough to mail

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("pyro_vice.report"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"count": "{:,}".format, "percent": "{:.1%}".format}
_TEMPLATES.globals |= {"words": scores, "dimensions": dimensions, "on_groups": group_sentences}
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
    cards, warnings = cards_of(run, hints or {}), list(run.summary.get("warnings", ()))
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
    values = np.rint(100 * np.array([posterior.embedding, *posterior.interval()])).astype(int)
    has_cosines = run.dimensions and posterior.is_feature.all()
    data = {
        "key": hashlib.sha256(posterior.loc.tobytes()).hexdigest()[:16],
        "items": run.captions,
        "dimensions": posterior.dimensions,
        "kinds": posterior.kinds,
        **dict(zip(("values", "lower", "upper"), values.tolist(), strict=True)),
        "pictures": pictures,
        "places": None if has_cosines else places_of(run).astype(float).round(3).tolist(),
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
