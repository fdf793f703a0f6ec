"""The researcher's settings and texts. `page/settings.toml` names them and has their defaults."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from string import Template
from typing import Any

from pyro_vice.errors import InputError
from pyro_vice.phrases import suggestion
from pyro_vice.planning.experiment.lists import ADDED, RATINGS, Lists

PAGE = Path(__file__).with_name("page")

_WORDING = {  # the instructions, and the question
    "odd-one-out": (
        "You will see several things at a time. Choose the one that is least like the others.",
        "Which is the odd one out?",
    ),
    "anchor": (
        "You will see one thing at the top and two below. Choose the one that is more like it.",
        "Which is more like the one at the top?",
    ),
    "rank": (
        "You will see one thing at the top and several below. Choose the one that is most like "
        "it, then the next, until the screen changes. Choose one again to take it back.",
        "Which are most like the one at the top? Choose the most similar first.",
    ),
    "pairs": (
        "You will see two pairs of things. Choose the pair whose two things are more alike.",
        "Which pair is more alike?",
    ),
    RATINGS: (
        "You will see two things at a time. Rate how similar they are.",
        "How similar are these two?",
    ),
}
_OWN_SETTINGS = {
    "rank": "picks = {picks}  # How many options people choose in turn.\n",
    RATINGS: 'scale_points = 7\nscale_low = "Not at all similar"\nscale_high = "Very similar"\n',
}
_KINDS = {
    str: "text in quotes",
    int: "a whole number, 0 or more",
    bool: "true or false",
    list: 'a list of names, such as ["a", "b"]',
}
_MAY_BE_EMPTY = ("consent", "instructions", "datapipe_id", "return_to")


def default_settings(lists: Lists) -> str:
    """The text of a settings file for these lists, for the researcher to edit."""
    instructions, question = _WORDING[lists.task]
    own = _OWN_SETTINGS.get(lists.task, "").format(picks=len(lists.item_columns) - 2)
    return Template((PAGE / "settings.toml").read_text(encoding="utf-8")).substitute(
        task=lists.task, instructions=instructions, question=question, own_settings=own
    )


def read_settings(source: Path | Mapping[str, Any], lists: Lists) -> dict[str, Any]:
    """Every setting, checked. Those that `source` leaves out have their defaults."""
    defaults = tomllib.loads(default_settings(lists))
    given = _read_file(source) if isinstance(source, Path) else dict(source)
    settings = defaults | given
    if fault := next(_wrong_kinds(settings, defaults), "") or next(_conflicts(settings, lists), ""):
        raise InputError(f"In {source if isinstance(source, Path) else 'the settings'}, {fault}")
    return settings


def _read_file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the settings in {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it again in that encoding.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'Cannot read the settings in {path}: {error}. Write each once, as name = "text", '
            "with straight quotes, and three of them around a text of several lines."
        ) from error


def _wrong_kinds(settings: Mapping[str, Any], defaults: Mapping[str, Any]) -> Iterator[str]:
    if settings["task"] != defaults["task"]:
        yield (
            f"the texts are for the task {settings['task']!r}, but the lists are for "
            f"{defaults['task']!r}. Give other lists, or change the task and its texts."
        )
    for name, value in settings.items():
        if name not in defaults:
            yield f"{name!r} is no setting of this task.{suggestion(name, defaults)}"
        elif not (_is_like(value, defaults[name]) or (name == "consent" and value is False)):
            yield f"{name} must be {_KINDS[type(defaults[name])]}, not {value!r}."
        elif isinstance(value, str) and not value.strip() and name not in _MAY_BE_EMPTY:
            yield f"{name} is empty. Write a text, or remove the line to have the default."


def _is_like(value: Any, default: Any) -> bool:
    if type(value) is not type(default):
        return False
    if isinstance(value, list):
        return all(isinstance(name, str) and name for name in value)
    return isinstance(value, str) or value >= 0


def _conflicts(settings: Mapping[str, Any], lists: Lists) -> Iterator[str]:
    save, address = settings["save"], settings["return_to"]
    if save not in ("download", "datapipe", "jatos"):
        yield f'save must be "download", "datapipe" or "jatos", not {save!r}.'
    if save == "datapipe" and not re.fullmatch(r"[\w-]+", settings["datapipe_id"]):
        yield "datapipe_id must be the experiment's id, as DataPipe shows it."
    if save != "datapipe" and settings["datapipe_id"]:
        yield f'datapipe_id is given, but save is {save!r}. Write save = "datapipe", or no id.'
    if address and not re.fullmatch(r"https?://\S+", address):
        yield f"return_to must be a whole address that starts with https://, not {address!r}."
    if address and save == "download":
        yield (
            "return_to would send people on while their answers are still on their own computer. "
            'Write save = "datapipe" or "jatos".'
        )
    parameters = [*settings["id_parameters"], *settings["other_parameters"]]
    for name in parameters:
        if ADDED.fullmatch(name) or name in ("participant", *lists.table):
            yield f"the parameter {name!r} has the name of a column of the results. Rename it."
    for found in re.finditer(r"\{([^{}]*)\}|\[?%[A-Z_]{4,}%\]?|=XXXX\b", address):
        if found[1] not in parameters:
            yield (
                f"return_to has {found[0]!r}, which would not be filled in. Write the name of one "
                "of id_parameters or other_parameters in braces, as in survey_code={SONA_ID}."
            )
    for name, least, most in (("picks", 1, len(lists.item_columns) - 2), ("scale_points", 2, 9)):
        if name in settings and not least <= settings[name] <= most:
            yield f"{name} must be from {least} to {most}, not {settings[name]}."
