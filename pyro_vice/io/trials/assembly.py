"""From the trials of all sources to judgments on a list of items."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pyro_vice.data.judgments import Judgments, Reading
from pyro_vice.errors import InputError
from pyro_vice.io.cells import blocks
from pyro_vice.io.items import ItemList, Match, match_items, unknown_items
from pyro_vice.io.labels import (
    in_natural_order,
    is_integer,
    label_warnings,
    spelt_alike,
    whole_number,
)
from pyro_vice.io.misreading import CLEAR, direction
from pyro_vice.io.options import Options
from pyro_vice.io.roles.finding import Roles
from pyro_vice.io.trials.agreement import check_second_record, repeated_files
from pyro_vice.io.trials.answers import in_words, option_places
from pyro_vice.io.trials.gathering import Trials
from pyro_vice.io.trials.ordering import Ordered, put_in_order
from pyro_vice.io.trials.screening import exclude_participants, exclusion_rules, remove_catch_trials
from pyro_vice.io.trials.sifting import count_codes, read_votes, sift
from pyro_vice.limits import MAX_ITEMS
from pyro_vice.phrases import by_reason, counted, plain_name

UNKNOWN_ITEM = "item unknown to the model"
_ROLES = {  # in answer order; as shown; the answer
    "odd-one-out": ("pair, pair, odd", "items", "odd item"),
    "anchor": ("anchor, chosen, other", "anchor and options", "chosen option"),
    "rank": ("anchor, chosen, other", "anchor and options", "choices in turn"),
    "pairs": ("closer pair, other pair", "two pairs", "closer pair"),
}


class Wanted(NamedTuple):
    """What the caller reads for."""

    items: ItemList
    unknown: str | None = None  # what to do with other items, if these are a model's
    needs_choice: bool = True

    @property
    def known(self) -> tuple[str, ...]:
        """The texts that are known to be items."""
        return self.items.names + tuple(label for key in self.items.keys for label in key)

    def match(self, source: str, used: Sequence[str], id_base: int | None) -> Match:
        if self.unknown is None:
            return match_items(source, used, self.items, id_base)
        names, keys, _ = self.items
        if keys and len(set(used) & set(keys[0])) > len(set(used) & set(names)):
            return Match(ids=keys[0])
        return Match(id_base if 2 * sum(map(is_integer, used)) >= len(used) else None)


def assemble(trials: Trials, options: Options, wanted: Wanted) -> Judgments:
    picks, forms = sift(trials, options, wanted.known, wanted.needs_choice)
    votes = read_votes(trials)
    ordered = put_in_order(trials, picks)
    check_second_record(trials, ordered)
    people = trials.cells.get("participant")
    people = people and people.map(lambda text: whole_number(text) or "(no name)")
    if people and any(origin.names_people for origin in trials.origins):
        trials.warnings += spelt_alike(people.take(trials.kept).commonest(), "participant")
    if len(trials.origins) > 1 and people and wanted.needs_choice and votes is None:
        trials.warnings += repeated_files(trials, ordered, people)
    excluded = exclude_participants(trials, people, ordered, options)
    remove_catch_trials(trials, ordered)
    items, match, positions = _place_items(trials, ordered, options, wanted)
    layouts = [
        _describe(roles, forms.get(number), wanted.needs_choice)
        for number, roles in enumerate(trials.layouts)
    ]
    layout = "; ".join([" | ".join(dict.fromkeys(layouts)), *trials.remarks])
    rows_read = int(np.count_nonzero(trials.counted))
    if not trials.kept.any():
        why = "".join(f" (such as {who!r}: {excluded[who]})" for who in list(excluded)[:1])
        raise InputError(
            f"No trial is left of {counted(rows_read, 'row')} in {trials.source}: "
            f"{by_reason(trials.set_aside)}{why}. Check the file and the flags. "
            f"It was read as: {layout}."
        )

    kept = slice(None) if trials.kept.all() else np.flatnonzero(trials.kept)
    kinds = ordered.kinds[kept]
    present = np.unique(kinds) if len(ordered.tasks) > 1 else np.zeros(1, dtype=np.uint8)
    tasks = tuple(ordered.tasks[kind] for kind in present)
    codes = [row[kept] for row in ordered.items[: max(task.size for task in tasks)]]
    indices = np.empty((len(kinds), len(codes)), dtype=np.int32)
    for block in blocks(len(indices)):
        for place, column in enumerate(codes):
            indices[block, place] = positions.take(column[block], mode="clip")
    has_screen = all(map(_has_screen_order, trials.layouts))
    judgments = Judgments(
        indices,
        items,
        tasks[0].name,
        participants=people and people.take(kept).cells(),
        screen=np.column_stack([row[kept] for row in ordered.screen[: len(codes)]])
        if has_screen
        else None,
        columns={
            role.removeprefix("carry "): column.take(kept).cells()
            for role, column in trials.cells.items()
            if role.startswith("carry ")
        },
        votes=None if votes is None else votes[kept],
        tasks=tasks,
        kinds=np.searchsorted(present, kinds).astype(np.uint8) if len(tasks) > 1 else None,
    )
    for number, form in forms.items():
        layout += _check_assumption(trials, number, form, judgments)
    reading = Reading(
        trials.source,
        layout,
        rows_read,
        trials.set_aside,
        excluded,
        tuple(trials.warnings),
        match.id_base,
        match.ids,
        tuple(trials.files),
        exclusion_rules(options),
    )
    object.__setattr__(judgments, "reading", reading)  # `replace` would check every row again
    return judgments


def _place_items(
    trials: Trials, ordered: Ordered, options: Options, wanted: Wanted
) -> tuple[tuple[str, ...], Match, np.ndarray]:
    """The list of items, and each label's position in it. Rows with other items are set aside."""
    counts = count_codes(ordered.items, trials.kept, len(trials.labels))
    used = [trials.labels[code] for code in np.flatnonzero(counts) if code]
    if len(used) > MAX_ITEMS:
        raise InputError(
            f"{trials.source} has {len(used):,} different items; the limit is {MAX_ITEMS:,}. If a "
            "column holds trial numbers or times, name the columns of items with --columns."
        )
    if wanted.unknown is None:
        trials.warnings += label_warnings(used, wanted.known)
    items = wanted.items.names or in_natural_order(used)
    match = (
        wanted.match(trials.source, used, options.id_base)
        if wanted.items.names and used
        else Match()
    )
    trials.warnings += match.warnings
    positions = np.array(match.positions(items, trials.labels), dtype=np.int32)
    if absent := [trials.labels[code] for code in np.flatnonzero((positions < 0) & (counts > 0))]:
        has_absent = trials.kept & (positions < 0)[ordered.items].any(axis=0)
        if wanted.unknown != "skip" or len(absent) == len(used):
            row = int(has_absent.argmax())
            first = next(trials.labels[one] for one in ordered.items[:, row] if positions[one] < 0)
            absent.sort(key=first.__ne__)
            raise unknown_items(trials.place(row), absent, items, match, wanted.unknown)
        trials.remove(UNKNOWN_ITEM, has_absent)
    return items, match, positions


def _has_screen_order(roles: Roles) -> bool:
    is_fixed = bool(roles.choice) and set(roles.choice) <= set(roles.shown)
    return not (roles.is_ordered or is_fixed or roles.counts)


def _check_assumption(trials: Trials, number: int, form: str, judgments: Judgments) -> str:
    """Say what was assumed where numbers could mean two things. Return a remark on the layout."""
    roles = trials.layouts[number]
    places = option_places(roles.task, roles.size)
    if roles.choice_as or roles.keys or not roles.choice or not form.startswith("from"):
        return ""
    where = f"In {trials.source}, {roles.named(roles.choice)}"
    if len(roles.choice) == len(places) > 2:
        trials.warnings.append(
            f"{where} are read as the positions of the options, the first choice first. If each "
            "holds the rank of one option instead, add --choice-as ranks; if not, "
            f"--choice-as {form} ends this warning."
        )
    if form != "from-0" or len(places) != 2 or len(roles.shown) < 3:
        return ""  # a position in a list counts from 0
    first, second = (roles.named([roles.shown[at] for at in option], " with ") for option in places)
    assumed = f"0 means {first} and 1 means {second}"
    evidence = direction(judgments[trials.layout[trials.kept] == number])
    if evidence < -CLEAR:
        raise InputError(
            f"{where} is 0 or 1. If {assumed}, the answers make like items unlike, so 1 seems to "
            f"mean {first}. If so, add --keys 1,0; if not, --keys 0,1."
        )
    if evidence > CLEAR:
        return f"; assumed that {assumed}, which the answers bear out"
    words = re.findall(r"[a-z]+|[A-Z][a-z]*", roles.named(roles.choice))
    if {"left", "first", plain_name(first)} & set(map(plain_name, words)):
        raise InputError(
            f"{where} is 0 or 1, and by its name 1 may mean {first}. If so, add --keys 1,0; if "
            f"{assumed}, --keys 0,1."
        )
    trials.warnings.append(
        f"{where} is 0 or 1, and it is assumed that {assumed}. The answers are too few to check "
        f"that. If 1 means {first}, add --keys 1,0; if not, --keys 0,1 ends this warning."
    )
    return ""


def _describe(roles: Roles, form: str | None, needs_choice: bool) -> str:
    in_order, as_shown, answer = _ROLES[roles.task]
    names = roles.named(roles.shown)
    if roles.choice and form:
        how = in_words(form)
        if roles.title == "MLDS table" and form == "keys":
            how = f"{next(iter(roles.keys or ()))} for {roles.names[roles.shown[roles.size % 2]]}"
        parts = [f"{as_shown} in {names}", f"{answer} in {roles.named(roles.choice)}, as {how}"]
    else:
        in_order = (
            "the others, then the odd one," if roles.size > 3 and "odd" in in_order else in_order
        )
        parts = [f"{in_order if needs_choice and roles.is_ordered else as_shown} in {names}"]
    parts += [f"votes in {roles.named(roles.counts)}"] * bool(roles.counts)
    parts += [f"{len(roles.offsets)} trials side by side"] * (len(roles.offsets) > 1)
    parts += ["several trials in each cell"] * bool(roles.packed)
    for role in ("mirrored", "participant"):
        if role in roles.others:
            parts.append(
                f"{role} {'by' if role == 'mirrored' else 'in'} {roles.names[roles.others[role]]}"
            )
    return (f"{roles.title}: " if roles.title else "") + "; ".join(parts)
