"""Write the static site that runs an experiment."""

import base64
import hashlib
import html
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

from pyro_vice.atomic import atomic_path
from pyro_vice.errors import InputError, warn
from pyro_vice.phrases import as_ranges
from pyro_vice.planning.experiment.lists import RATINGS, Lists, read_site_lists
from pyro_vice.planning.experiment.settings import PAGE, default_settings, read_settings
from pyro_vice.planning.experiment.stimuli import TAGS, find_stimuli, published_name
from pyro_vice.protection import PathLike, check_targets

JSPSYCH = "jspsych@8.3.0"  # package.json pins the same, and the browser tests check the hashes.
_HASHES = {
    "dist/index.browser.min.js": "PPMNzYQfqrWFhrOxhpwxXmKK+LDH//fBCLsvA/JIRHOfiuOcZ2j8wJhqo87V4R4B",
    "css/jspsych.css": "+gGUkbtw2BJWSroKW2jzIEXGe7KxdycJ0Bo+CqzpIOSBHOYEHHRWETaV+v2mpdWX",
}
_NAMED_BY_CONTENT = re.compile(r"(list-\d+-)?[0-9a-f]{16}\.\w+")

Files = dict[str, str | Path]  # a path within the site -> its text, or the file to copy


@dataclass(frozen=True)
class Site:
    """A site that was written: its `index.html`, its task, its lists' numbers and its settings."""

    index: Path
    task: str
    lists: list[int]
    settings: Mapping[str, Any]


def write_experiment(
    lists: Any,
    out: PathLike,
    *,
    stimuli: PathLike | None = None,
    settings: PathLike | Mapping[str, Any] | None = None,
    jspsych: PathLike | None = None,
    overwrite: bool = False,
) -> Site:
    """Write a site that shows the trials of `lists` with jsPsych, and saves the answers.

    Anything that would stop a participant raises an `InputError` before a file is written.

    Args:
        lists: A table or a file from `design_trials` or `design_batch`.
        out: The site's folder. It works from a disk, or on any static host.
        stimuli: A folder with a picture, sound or video for each item. Without it, people see the
            items' names.
        settings: A TOML file of settings and texts, or a dictionary of them. The default is
            `settings.toml` in `out`, which is written for you to edit if it is not there.
        jspsych: The folder `node_modules/jspsych`, to be copied for use without the internet.
        overwrite: Whether an earlier site may be replaced. Its `settings.toml` always stays.

    Example:
        write_experiment("lists.csv", "site", stimuli="pictures", settings={"break_every": 100})
    """
    folder, trials = Path(out), read_site_lists(lists)
    files: Files = {}
    if settings is None:
        settings = folder / "settings.toml"
        if not settings.exists():
            files[settings.name], settings = default_settings(trials), {}
    source = settings if isinstance(settings, Mapping) else Path(settings)
    chosen = read_settings(source, trials)
    found = find_stimuli(trials.items, Path(stimuli) if stimuli else None)
    files |= _study_files(trials, chosen, found)
    beside = source.parent if isinstance(source, Path) else Path()
    files |= _page_files(chosen, beside, Path(jspsych) if jspsych else None)

    targets = [folder / name for name in files if not _NAMED_BY_CONTENT.fullmatch(Path(name).name)]
    inputs = lists, source, stimuli, [beside / script for script in chosen["scripts"]]
    check_targets(targets, inputs, overwrite=overwrite, makes_folder=True)
    _write(folder, files)
    if chosen["consent"] is not False and not chosen["consent"].strip():
        warn(
            "The site has no consent text, and its first screen says so. Put yours in the "
            "settings, and write the site again with `overwrite=True`."
        )
    return Site(folder / "index.html", trials.task, trials.numbers, chosen)


def _study_files(lists: Lists, settings: Mapping[str, Any], stimuli: Mapping[str, Path]) -> Files:
    """Each list has a script of its own, so that a person loads only that and its stimuli."""
    paths = {item: f"page/{published_name(file)}" for item, file in stimuli.items()}
    files: Files = {paths[item]: file for item, file in stimuli.items()}
    picks = settings.get("picks", 1)
    answers = [f"answer_{pick + 1}" for pick in range(picks)] if picks > 1 else ["answer"]
    # A browser continues a stored session only while the key, and so the study, is the same.
    key = hashlib.sha256(json.dumps([lists.table.to_csv(), paths, picks]).encode()).hexdigest()[:16]
    for number, rows in lists.table.groupby(level=0):
        shown = sorted(stimuli.keys() & set(rows[lists.item_columns].to_numpy().ravel()))
        own = [(item, (TAGS[stimuli[item].suffix.lower()], paths[item])) for item in shown]
        content = json.dumps({"trials": rows.to_dict("records"), "files": own})
        files[f"page/list-{number}-{key}.js"] = f"study.loadedList = {content};\n"
    study = {
        "key": key,
        "task": lists.task,
        "lists": lists.numbers,
        "list_ranges": as_ranges(lists.numbers),
        "item_columns": lists.item_columns,
        "answer_columns": ["similarity"] if lists.task == RATINGS else answers,
        "settings": settings,
    }
    return files | {"page/study.js": f"const study = {json.dumps(study, indent=2)};\n"}


def _page_files(settings: Mapping[str, Any], beside: Path, jspsych: Path | None) -> Files:
    """The page's code, the researcher's scripts from `beside` the settings, and `index.html`."""
    files: Files = {f"page/{f.name}": f for f in PAGE.iterdir() if f.suffix in (".js", ".css")}
    libraries = ['<script src="jatos.js"></script>'] if settings["save"] == "jatos" else []
    for name, digest in _HASHES.items():
        if jspsych is None:
            address = f"https://unpkg.com/{JSPSYCH}/{name}"
            libraries.append(_tag(address, f' integrity="sha384-{digest}" crossorigin="anonymous"'))
        elif _digest(jspsych / name) == digest:
            address = f"page/jspsych{Path(name).suffix}"
            files[address] = jspsych / name
            libraries.append(_tag(address))
        else:
            raise InputError(
                f"{jspsych} does not hold {JSPSYCH}. Run 'npm install {JSPSYCH}', and give "
                '`jspsych="node_modules/jspsych"`.'
            )
    scripts = {f"page/own-{n + 1}.js": beside / one for n, one in enumerate(settings["scripts"])}
    if absent := [file for file in scripts.values() if not file.is_file()]:
        raise InputError(f"The setting 'scripts' names {absent[0]}, but there is no such file.")
    index = Template((PAGE / "index.html").read_text(encoding="utf-8")).substitute(
        title=html.escape(settings["title"]),
        libraries="\n".join(libraries),
        scripts="\n".join(map(_tag, scripts)),
    )
    return {**files, **scripts, "index.html": index}


def _tag(address: str, attributes: str = "") -> str:
    if address.endswith(".css"):
        return f'<link rel="stylesheet" href="{address}"{attributes}>'
    return f'<script defer src="{address}"{attributes}></script>'


def _digest(file: Path) -> str:
    content = file.read_bytes() if file.is_file() else b""
    return base64.b64encode(hashlib.sha384(content).digest()).decode()


def _write(folder: Path, files: Files) -> None:
    try:
        (folder / "page").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    for name, content in files.items():
        with atomic_path(folder / name) as partial:
            partial.write_bytes(
                content.read_bytes() if isinstance(content, Path) else content.encode()
            )
    # An earlier site's lists and stimuli must not be published with this one.
    for file in (folder / "page").iterdir():
        if _NAMED_BY_CONTENT.fullmatch(file.name) and f"page/{file.name}" not in files:
            file.unlink()
