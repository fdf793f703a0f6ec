"""Find which of the shown items the answers point to."""

import re
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from pyro_vice.data.tasks import TASKS, Task
from pyro_vice.errors import InputError
from pyro_vice.io.cells import Column, Mask, column_of, commonest, looks_missing, texts_of, where
from pyro_vice.io.labels import as_named, whole_number, whole_numbers
from pyro_vice.io.roles.known import Roles
from pyro_vice.io.trials.table import TrialTable
from pyro_vice.phrases import plain_name, quoted

NONE, WRONG, TIE = -1, -2, -3  # in place of a pick
IN_WORDS = {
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

Picks = NDArray[np.int8]  # choices x rows: the chosen option's first place among those shown


def option_places(roles: Roles) -> NDArray[np.intp]:
    """Options, as they were shown, x the places of each."""
    task = Task(roles.task, min(roles.size, TASKS[roles.task].sizes[-1]))
    return task.columns[task.listed]


def read_answers(trials: TrialTable, roles: Roles, rows: Mask) -> Picks:
    """Read the answers in `rows`, which share `roles`, in the one form that explains them."""
    columns, missing = trials.group("choice"), set() if roles.has_votes else trials.missing
    declared = np.array([where(one, lambda x: {x, whole_number(x)} & missing) for one in columns])
    is_mark = np.array([where(column, looks_missing) for column in columns])
    readings = {form: _read_as(form, trials, roles) for form in _forms(roles)}
    for picks in readings.values():
        for place, items in enumerate(trials.shown):
            picks[(picks == place) & (items == 0)] = WRONG
        picks[declared | (is_mark & (picks < 0))] = NONE
    if "ranks" in readings:
        readings["ranks"] = _by_rank(readings["ranks"], option_places(roles)[:, 0])
    fits = {
        form: np.count_nonzero(rows & (picks[0] >= 0) & (picks != WRONG).all(axis=0))
        for form, picks in readings.items()
    }
    best = max(fits, key=lambda form: fits[form] - 0.5 * (form == "from-2"))
    picks, name = readings[best], f"In {trials.source}, the choice in {roles.named(roles.choice)}"
    ties = (picks[0] == WRONG) & where(columns[0], lambda text: _TIES.fullmatch(plain_name(text)))
    answered = rows & (picks != NONE).any(axis=0) & ~ties
    keys = []  # as many different answers as options, some of which mean nothing
    if not (roles.keys or roles.choice_as) and fits[best] < 0.8 * np.count_nonzero(answered):
        keys = commonest(columns[0][answered])
        keys = keys if len(keys) == len(option_places(roles)) else []
    if keys or 2 * fits[best] < np.count_nonzero(answered):
        wrong = [one[answered & (row == WRONG)] for one, row in zip(columns, picks, strict=True)]
        values = keys or list(dict.fromkeys(text for column in wrong for text in commonest(column)))
        expected = IN_WORDS[best] if len(readings) == 1 else "one of the options or its position"
        is_rest = not keys and are_all_chosen(picks[:, answered], roles)
        fix = _advice(trials, roles, values, is_rest)
        raise InputError(f"{name} is mostly not {expected}: it holds {quoted(values)}. {fix}")
    for form, other in readings.items():
        is_rival = fits[form] >= _RIVAL_SHARE * fits[best] > 0 and "from-2" not in (form, best)
        if is_rival and ((other != picks) & rows).any():
            raise InputError(
                f"{name} could be {IN_WORDS[best]} or {IN_WORDS[form]}. Say which with "
                f"`choice_as={best!r}` or `choice_as={form!r}`.{_other_tasks(roles)}"
            )
    picks[0, ties], roles.form = TIE, best
    return picks


def are_all_chosen(picks: Picks, roles: Roles) -> bool:
    """If an option is never chosen, the answers that cannot be read may be those that chose it."""
    return 0 < (picks[0] >= 0).sum() < 10 or bool(np.isin(option_places(roles)[:, 0], picks).all())


def _forms(roles: Roles) -> list[str]:
    """List the forms that the answers may have."""
    places = option_places(roles)
    if roles.has_votes:
        return ["from-1"]
    if roles.keys and (numbers := set(roles.keys.values())) != set(range(len(places))):
        fix = _other_tasks(roles) if len(numbers) < len(places) else ""
        raise InputError(
            f"The keys are for {len(numbers)} options, but a trial of the {roles.task} task here "
            f"has {len(places)} options.{fix or ' Give each a key.'}"
        )
    if roles.keys or (set(roles.choice) <= set(roles.shown) and len(roles.shown) > 2):
        return ["keys" if roles.keys else "item"]
    usual = ["item", "from-0", "from-1", "column", *["from-2"] * int(places[0, 0] == 1)]
    return [roles.choice_as] if roles.choice_as else usual


def _other_tasks(roles: Roles) -> str:
    pairs = " For two pairs, add `task='pairs'`." * (roles.size == 4)
    return f" If the first column is an anchor, add `task='anchor'`.{pairs}" * roles.task_is_guessed


def _read_as(form: str, trials: TrialTable, roles: Roles) -> Picks:
    columns, places = trials.group("choice"), option_places(roles)
    firsts = places[:, 0].tolist()
    if form == "item":
        return _by_item(trials, places, columns)
    if form == "column":  # which names an option as the file lists it, not as it was mirrored
        picks = _by_text(columns, _column_words(roles, firsts), partial(map, plain_name))
        if "mirrored" in trials.cells:
            flipped = _by_text(
                columns, _column_words(roles, firsts[::-1]), partial(map, plain_name)
            )
            return np.where(where(trials.cells["mirrored"]), flipped, picks)
        return picks
    base = int(form[-1]) if form.startswith("from") else 1
    keys = roles.keys if form == "keys" else {str(base + k): k for k in range(len(firsts))}
    known = {key: firsts[number] for key, number in (keys or {}).items()}
    return _by_text(columns, known, lambda texts: map(str.casefold, whole_numbers(texts)))


def _by_text(
    columns: list[Column], known: dict[str, int], spell: Callable[[list[str]], Iterable[str]]
) -> Picks:
    picks = np.empty((len(columns), len(columns[0])), dtype=np.int8)
    for row, column in zip(picks, columns, strict=True):
        found = [known.get(text, WRONG) for text in spell(texts_of(column))]
        row[:] = np.array(found, dtype=np.int8).take(column.codes)
    return picks


def _column_words(roles: Roles, firsts: list[int]) -> dict[str, int]:
    """Map each column's name, and each word that only one option's names have, to its place."""
    found: dict[str, set[int]] = {}
    for option, first in zip(option_places(roles), firsts, strict=True):
        for name in (roles.names[roles.shown[at]] for at in option if len(roles.shown) > 2):
            for word in (name, *re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)):
                found.setdefault(plain_name(word), set()).add(first)
    return {word: places.pop() for word, places in found.items() if len(places) == 1}


def _by_item(trials: TrialTable, places: NDArray[np.intp], columns: list[Column]) -> Picks:
    picks = np.full((len(columns), trials.shown.shape[1]), WRONG, dtype=np.int8)
    for row, column in zip(picks, columns, strict=True):
        inside = np.asarray(_is_named(trials, column)[places].any(axis=1))
        for option, is_chosen in zip(places, inside, strict=True):
            row[is_chosen] = option[0]
        if places.shape[1] > 1:  # an item that two pairs share says nothing
            row[inside.all(axis=0) | where(column, looks_missing)] = NONE
    if places.shape[1] > 1:  # a pair may be named by both of its items
        told = picks.max(axis=0)
        is_clear = ((picks == told) | (picks == NONE)).all(axis=0) & (told >= 0)
        picks[0], picks[1:] = np.where(is_clear, told, WRONG), NONE
    return picks


def _is_named(trials: TrialTable, column: Column) -> Mask:
    """Places x rows: where the answer is that item, or else a spelling of only that one."""
    texts, codes = texts_of(column), {label: code for code, label in enumerate(trials.labels)}
    spellings = zip(texts, whole_numbers(texts), strict=True)
    found = [codes.get(text, codes.get(number, -1)) for text, number in spellings]
    is_named = trials.shown == np.array(found, dtype=np.int32).take(column.codes)
    loose = [as_named(text.strip("*\"'")) for text in trials.labels + texts]
    own, given = np.split(column_of(np.arange(len(loose)), loose).codes, [len(codes)])
    rows = np.flatnonzero(np.isin(given, own).take(column.codes) & ~is_named.any(axis=0))
    is_alike = own[trials.shown[:, rows]] == given[column.codes[rows]]
    alike = np.ma.array(trials.shown[:, rows], mask=~is_alike)
    is_named[:, rows] = is_alike & (alike.min(axis=0) == alike.max(axis=0)).filled(False)
    return np.asarray(is_named)


def _by_rank(ranks: Picks, firsts: NDArray[np.intp]) -> Picks:
    """From each option's rank, held as the place of that number, to the options in turn."""
    picks = np.full((len(firsts), ranks.shape[1]), NONE, dtype=np.int8)
    for option, row in zip(firsts, ranks, strict=False):
        picks[row == firsts[:, None]] = option
    picks[0, (picks != NONE).sum(axis=0) != (ranks != NONE).sum(axis=0)] = WRONG
    return picks[: len(ranks)]


def _advice(trials: TrialTable, roles: Roles, values: list[str], is_rest: bool) -> str:
    named, places = set(map(plain_name, values)), option_places(roles)
    unread = [at for at, name in enumerate(roles.names) if plain_name(name) in named]
    if unread := [at for at in unread if at not in roles.shown]:
        return (
            "Those are columns that are not read. For an anchor with more than two options, give "
            f"`task='rank', columns={roles.listed([*roles.shown, *unread])}`."
        )
    if is_rest and len(values) <= 2:
        return f"If that means no answer, add `missing={[*sorted(trials.missing), *values]!r}`."
    if roles.keys or roles.choice_as not in (None, "item"):
        return "Check that this column has the answer, and that the options describe it."
    if set(values) <= set(trials.labels) or len(values) > max(len(places) + 1, 5):
        return "Check that `columns` has all the items that were shown, with an anchor first."
    keys = ",".join(f"KEY{number + 1}" for number in range(len(places)))
    first = roles.names[roles.shown[places[0, 0]]] if len(roles.shown) > 2 else "the first"
    return f"If those are keys, add `keys={keys!r}` in the options' order: KEY1 means {first}."
