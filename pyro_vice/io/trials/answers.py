"""Find which of the shown items the answers point to, and check the task against them."""

import re
import shlex
from collections import Counter
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyro_vice.data.tasks import TASKS, Task
from pyro_vice.errors import InputError
from pyro_vice.io.cells import Column, looks_missing
from pyro_vice.io.labels import as_seen, whole_number, whole_numbers
from pyro_vice.io.options import Options
from pyro_vice.io.roles.finding import Roles
from pyro_vice.io.trials.gathering import Trials
from pyro_vice.phrases import plain_name, quoted

NONE, WRONG = -1, -2  # in place of a pick
_IN_WORDS = {
    "item": "the item itself",
    "from-0": "its position from 0",
    "from-1": "its position from 1",
    "column": "the name of its column",
    "ranks": "the rank of each option",
    "keys": "a key",
    "from-2": "its position from 1, counting the anchor",
}
# A second reading that explains this share of what the best one does cannot be ruled out.
_RIVAL_SHARE = 0.9
_TIES = re.compile(r"same|tie|tied|equal|equally|equallysimilar|neither|both|nodifference")

Mask = NDArray[np.bool_]
Picks = NDArray[np.int8]  # choices x rows: the chosen option's first place among those shown


class Answers(NamedTuple):
    picks: Picks
    unanswered: Mask
    declared: Mask  # those of the unanswered that the user named
    ties: Mask
    form: str


def option_places(task: str, size: int) -> NDArray[np.intp]:
    """Options, as they were shown, x the places of each."""
    columns = Task(task, min(size, TASKS[task].sizes[-1])).columns
    return columns[np.argsort(columns[:, 0])]


def in_words(form: str) -> str:
    return _IN_WORDS[form]


def read_answers(trials: Trials, roles: Roles, rows: Mask, options: Options) -> Answers:
    """The answers in `rows`, which share `roles`, in the one form that explains them."""
    columns = trials.answers()
    missing = set(options.missing) if not len(roles.counts) > 1 else set()
    declared = np.array([one.where(lambda t: {t, whole_number(t)} & missing) for one in columns])
    is_mark = np.array([column.where(looks_missing) for column in columns])
    readings = _readings(trials, roles, columns)
    for picks in readings.values():
        for place, items in enumerate(trials.shown):
            picks[(picks == place) & (items == 0)] = WRONG
        picks[declared | (is_mark & (picks < 0))] = NONE
    if "ranks" in readings:
        readings["ranks"] = _by_rank(readings["ranks"], option_places(roles.task, roles.size)[:, 0])
    fits = {
        form: np.count_nonzero(rows & (picks[0] >= 0) & (picks != WRONG).all(axis=0))
        for form, picks in readings.items()
    }
    best = max(fits, key=lambda form: fits[form] - 0.5 * (form == "from-2"))
    picks = readings[best]
    name = f"In {trials.source}, the choice in {roles.named(roles.choice)}"
    unanswered = (picks == NONE).all(axis=0)
    ties = (picks[0] == WRONG) & columns[0].where(lambda text: _TIES.fullmatch(plain_name(text)))
    answered = rows & ~unanswered & ~ties
    keys = []  # as many different answers as options, some of which mean nothing
    if not (roles.keys or roles.choice_as) and fits[best] < 0.8 * np.count_nonzero(answered):
        keys = columns[0].take(answered).commonest()
        keys = keys if len(keys) == len(option_places(roles.task, roles.size)) else []
    if keys or 2 * fits[best] < np.count_nonzero(answered):
        wrong = [
            one.take(answered & (row == WRONG)) for one, row in zip(columns, picks, strict=True)
        ]
        values = list(dict.fromkeys(text for column in wrong for text in column.commonest()))
        expected = _IN_WORDS[best] if len(readings) == 1 else "one of the options or its position"
        fix = _advice(trials, roles, keys or values, options, bool(fits[best]) and not keys)
        raise InputError(
            f"{name} is mostly not {expected}: it holds {quoted(keys or values)}. {fix}"
        )
    for form, other in readings.items():
        is_rival = fits[form] >= _RIVAL_SHARE * fits[best] > 0 and form != "from-2"
        if is_rival and form != best != "from-2" and ((other != picks) & rows).any():
            anchor = " If the first column is an anchor, add --task anchor instead."
            raise InputError(
                f"{name} could be {_IN_WORDS[best]} or {_IN_WORDS[form]}. Say which with "
                f"--choice-as {best} or --choice-as {form}.{anchor * roles.task_is_guessed}"
                + " For two pairs, add --task pairs."
                * (roles.task_is_guessed and roles.size == 4)
            )
    return Answers(picks, unanswered, declared[0], ties, best)


def _readings(trials: Trials, roles: Roles, columns: list[Column]) -> dict[str, Picks]:
    """The picks under each form that the answers may have."""
    places = option_places(roles.task, roles.size)
    firsts = places[:, 0].tolist()
    flipped = np.arange(len(trials.shown) + 2, dtype=np.int8)
    flipped[firsts], flipped[WRONG] = firsts[::-1], WRONG

    def by_text(known: dict[str, int], spelling: Any, is_on_screen: bool = True) -> Picks:
        found = [[known.get(text, WRONG) for text in spelling(one.texts)] for one in columns]
        picks = np.array(
            [c.lookup(np.array(one, np.int8)) for one, c in zip(found, columns, strict=True)]
        )
        if "mirrored" in trials.cells and not is_on_screen:
            return np.where(trials.cells["mirrored"].where(bool), flipped[picks], picks)
        return picks

    def folded(texts: list[str]) -> list[str]:
        return [text.casefold() for text in whole_numbers(texts)]

    def by_position(base: int) -> Picks:
        return by_text({str(base + k): place for k, place in enumerate(firsts)}, folded)

    def by_column() -> Picks:
        names: dict[str, list[int]] = {}
        for option in places if len(roles.shown) == roles.size else ():
            for name in (roles.names[roles.shown[place]] for place in option):
                words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)
                for word in {plain_name(name), *map(plain_name, words)}:
                    names.setdefault(word, []).append(option[0])
        own = {word: found[0] for word, found in names.items() if len(set(found)) == 1}
        return by_text(own, lambda texts: map(plain_name, texts), is_on_screen=False)

    if len(roles.counts) > 1 or (roles.counts and not roles.choice):
        return {"from-1": by_position(1)}
    if roles.keys:
        if set(roles.keys.values()) != set(range(len(firsts))):
            fewer = len(set(roles.keys.values())) < len(firsts) and roles.task_is_guessed
            raise InputError(
                f"The keys are for {len(set(roles.keys.values()))} options, but a trial of the "
                f"{roles.task} task here has {len(firsts)} options. "
                + (
                    "If the first column is an anchor, add --task anchor."
                    if fewer
                    else "Give each a key."
                )
                + " For two pairs, add --task pairs." * (fewer and roles.size == 4)
            )
        return {"keys": by_text({key: firsts[k] for key, k in roles.keys.items()}, folded)}
    if set(roles.choice) <= set(roles.shown) and len(roles.shown) > 2:
        return {"item": _by_item(trials, places, columns)}
    forms = {
        "item": lambda: _by_item(trials, places, columns),
        "from-0": lambda: by_position(0),
        "from-1": lambda: by_position(1),
        "column": by_column,
    }
    if roles.choice_as == "ranks":
        return {"ranks": by_text({str(k + 1): firsts[k] for k in range(len(firsts))}, folded)}
    if roles.choice_as:
        return {roles.choice_as: forms[roles.choice_as]()}
    if firsts[0] == 1:
        forms["from-2"] = lambda: by_position(2)
    return {form: read() for form, read in forms.items()}


def _by_item(trials: Trials, places: NDArray[np.intp], columns: list[Column]) -> Picks:
    # The answer may be a picture's name without its folder or its suffix.
    short = [(PurePath(label.replace("\\", "/")), code) for code, label in enumerate(trials.labels)]
    names = [
        (name, code)
        for path, code in short
        for name in {path.name, path.stem}
        if path.suffix[1:].isalpha()
    ]
    times = Counter(name for name, _ in names)
    codes = {name: code for name, code in names if times[name] == 1}
    codes |= {as_seen(label): code for code, label in enumerate(trials.labels) if label}
    picks = np.full((len(columns), trials.shown.shape[1]), WRONG, dtype=np.int8)
    for row, column in zip(picks, columns, strict=True):
        spellings = zip(column.texts, whole_numbers(column.texts), strict=True)
        found = [codes.get(as_seen(text), codes.get(number, -1)) for text, number in spellings]
        chosen = column.lookup(np.array(found, np.int32))
        inside = (trials.shown[places] == chosen).any(axis=1)
        for option, is_chosen in zip(places, inside, strict=True):
            row[is_chosen] = option[0]
        if places.shape[1] > 1:  # an item that two pairs share says nothing
            row[inside.all(axis=0)] = NONE
    if places.shape[1] > 1:  # a pair may be named by both of its items
        told = picks.max(axis=0)
        is_clear = (
            (picks == told)
            | (picks == NONE)
            | (np.array([c.where(looks_missing) for c in columns]))
        ).all(axis=0)
        picks[:] = NONE
        picks[0] = np.where(is_clear & (told >= 0), told, WRONG)
    return picks


def _by_rank(ranks: Picks, firsts: NDArray[np.intp]) -> Picks:
    """From each option's rank, held as the place of that number, to the options in turn."""
    picks = np.full((len(firsts), ranks.shape[1]), NONE, dtype=np.int8)
    for option, row in zip(firsts, ranks, strict=False):
        for turn, place in enumerate(firsts):
            picks[turn, row == place] = option
    picks[0, (picks != NONE).sum(axis=0) != (ranks != NONE).sum(axis=0)] = WRONG
    return picks[: len(ranks)]


def _advice(
    trials: Trials, roles: Roles, values: list[str], options: Options, some_fit: bool
) -> str:
    plain = [plain_name(name) for name in roles.names]
    named = sorted({plain.index(plain_name(one)) for one in values if plain_name(one) in plain})
    if unread := [at for at in named if at not in roles.shown]:
        return (
            "Those are columns that are not read. For an anchor with more than two options, give "
            f"--task rank --columns {roles.named([*roles.shown, *unread], ',')}."
        )
    if some_fit and len(values) <= 2:
        missing = ",".join([*options.missing, *values])
        return f"If that means a tie or no answer, add --missing {shlex.quote(missing)}.".replace(
            "g -", "g=-"
        )
    n_options = len(option_places(roles.task, roles.size))
    if roles.keys or options.choice_as:
        return "Check that this column has the answer, and that the flags describe it."
    if set(values) <= set(trials.labels) or len(values) > max(n_options + 1, 5):
        return "Check that --columns has all the items that were shown, with an anchor first."
    keys = ",".join(f"KEY{number + 1}" for number in range(n_options))
    place = option_places(roles.task, roles.size)[0, 0]
    first = roles.names[roles.shown[place]] if len(roles.shown) > 2 else "the first"
    return f"If those are keys, add --keys={keys} in the options' order: KEY1 means {first}."
