"""Take the rows of all sources, step by step, to judgments on a list of items."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pyro_vice.data.judgments import NO_NAME, Judgments
from pyro_vice.data.provenance import Reading
from pyro_vice.errors import InputError
from pyro_vice.io.cells import column_of, commonest, mapped
from pyro_vice.io.labels import label_warnings, spelt_alike, whole_number
from pyro_vice.io.options import Options
from pyro_vice.io.roles.known import Roles
from pyro_vice.io.trials import numeric, screening, sessions
from pyro_vice.io.trials.answers import IN_WORDS
from pyro_vice.io.trials.checking import check_numbers
from pyro_vice.io.trials.ordering import Ordered, put_in_order
from pyro_vice.io.trials.placing import UNKNOWN_ITEM, Placing, Wanted, place_labels, unknown_items
from pyro_vice.io.trials.sifting import read_votes, sift
from pyro_vice.io.trials.table import TrialTable
from pyro_vice.limits import MAX_ITEMS
from pyro_vice.phrases import by_reason, counted

_ROLES = {  # in answer order; as shown; the answer
    "odd-one-out": ("pair, pair, odd", "items", "odd item"),
    "anchor": ("anchor, chosen, other", "anchor and options", "chosen option"),
    "rank": ("anchor, chosen, other", "anchor and options", "choices in turn"),
    "pairs": ("closer pair, other pair", "two pairs", "closer pair"),
}


def assemble(
    trials: TrialTable, options: Options, wanted: Wanted, files: Sequence[str]
) -> Judgments:
    session_rows = sessions.remove_copies(trials)
    if is_numeric := trials.layouts[0].is_numeric:
        ordered, votes = numeric.sift_numbers(trials, options, wanted), None
    else:
        picks = sift(trials, options.for_choices(), wanted.known, wanted.needs_choice)
        votes, ordered = read_votes(trials), put_in_order(trials, picks)
    screening.check_second_record(trials, ordered)
    if "participant" in trials.cells:
        _name_people(trials, options)
        if len(trials.cells["file"].categories) > 1 and wanted.needs_choice and votes is None:
            screening.warn_of_copies(trials, ordered)
    screening.warn_of_recurring_ids(trials, options)
    excluded = screening.exclude_participants(trials, ordered, options)
    screening.remove_catch_trials(trials, ordered)
    rows_read = int(np.count_nonzero(trials.counted))
    if trials.kept.any():
        placing, positions = _place_items(trials, ordered, options, wanted)
        numeric.remove_doubles(trials, ordered, options)
    if not trials.kept.any():
        why = "".join(f" (such as {who!r}: {excluded[who]})" for who in list(excluded)[:1])
        raise InputError(
            f"No trial is left of {counted(rows_read, 'row')} in {trials.source}: "
            f"{by_reason(trials.set_aside)}{why}. Check the file and the options. "
            f"It was read as: {_describe(trials, wanted)}."
        )
    if is_numeric:
        judgments = numeric.as_pairs(trials, ordered, placing.items, positions)
    else:
        judgments = _judgments(trials, ordered, placing.items, positions, votes)
    for number in range(len(trials.layouts)):
        check_numbers(trials, number, judgments)
    facts = trials.source, _describe(trials, wanted), rows_read, trials.set_aside, excluded
    ids, rules = (placing.id_base, placing.ids), screening.exclusion_rules(options)
    progress = sessions.describe_sessions(trials, session_rows)
    reading = Reading(*facts, tuple(trials.warnings), *ids, tuple(files), rules, progress)
    object.__setattr__(judgments, "reading", reading)  # `replace` would check every row again
    return judgments


def _name_people(trials: TrialTable, options: Options) -> None:
    people = mapped(trials.cells["participant"], lambda text: whole_number(text) or NO_NAME)
    is_named = trials.kept & trials.having("participant")
    trials.warnings += spelt_alike(commonest(people[is_named]), "participant")
    for name in reversed(options.participant[:-1]):
        pairs = pd.MultiIndex.from_arrays([trials.cells[f"within {name}"], people])
        codes, names = pairs.factorize()
        people = column_of(codes, map(" ".join, names))
    trials.cells["participant"] = people


def _place_items(
    trials: TrialTable, ordered: Ordered, options: Options, wanted: Wanted
) -> tuple[Placing, np.ndarray]:
    """Find each label's position among the items. Rows with other items are set aside."""
    labels, codes = trials.labels, np.flatnonzero(trials.times_shown(trials.kept))
    if len(used := [labels[code] for code in codes]) > MAX_ITEMS:
        raise InputError(
            f"{trials.source} has {len(used):,} different items; the limit is {MAX_ITEMS:,}. If a "
            "column holds trial numbers or times, name the columns of items with `columns`."
        )
    placing = place_labels(trials.source, used, wanted, options.id_base)
    trials.warnings += [] if wanted.unknown else label_warnings(used, wanted.known)
    trials.warnings += placing.warnings
    positions = np.zeros(len(labels), dtype=np.int32)
    positions[codes] = placing.positions
    if positions.min() < 0:
        is_absent = trials.kept & (positions < 0)[ordered.items]
        if wanted.unknown != "skip" or max(placing.positions) < 0:
            absent = [labels[code] for code in dict.fromkeys(ordered.items.T[is_absent.T].tolist())]
            raise unknown_items(trials.place(is_absent.any(axis=0)), absent, placing, wanted)
        trials.remove(UNKNOWN_ITEM, is_absent.any(axis=0))
    return placing, positions


def _judgments(
    trials: TrialTable,
    ordered: Ordered,
    items: tuple[str, ...],
    positions: np.ndarray,
    votes: np.ndarray | None,
) -> Judgments:
    kept = slice(None) if trials.kept.all() else trials.kept
    kinds = ordered.kinds[kept]
    present = np.unique(kinds) if len(ordered.tasks) > 1 else [0]
    tasks = tuple(ordered.tasks[kind] for kind in present)
    width = max(task.size for task in tasks)
    indices = positions[np.column_stack([place[kept] for place in ordered.items[:width]])]
    screen = None
    if not any(x.is_ordered or x.counts or set(x.choice) & set(x.shown) for x in trials.layouts):
        screen = np.column_stack([place[kept] for place in ordered.screen[:width]])
    return Judgments(
        indices,
        items,
        tasks[0].name,
        screen=screen,
        votes=None if votes is None else votes[kept],
        tasks=tasks,
        kinds=np.searchsorted(present, kinds).astype(np.uint8) if len(tasks) > 1 else None,
        **trials.carried(kept),
    )


def _describe(trials: TrialTable, wanted: Wanted) -> str:
    layouts = dict.fromkeys(_layout(roles, wanted.needs_choice) for roles in trials.layouts)
    return "; ".join([" | ".join(layouts), *trials.remarks])


def _layout(roles: Roles, needs_choice: bool) -> str:
    in_order, as_shown, answer = _ROLES.get(roles.task, ("", "items", ""))
    in_order = "the others, then the odd one," if roles.size > 3 and "odd" in in_order else in_order
    is_ordered = needs_choice and roles.is_ordered and not roles.choice
    parts = [f"{in_order if is_ordered else as_shown} in {roles.named(roles.shown)}"]
    if roles.choice and (how := IN_WORDS.get(roles.form)):
        if roles.title == "MLDS table" and roles.keys:
            how = f"{next(iter(roles.keys))} for {roles.names[roles.shown[roles.size % 2]]}"
        parts.append(f"{answer} in {roles.named(roles.choice)}, as {how}")
    parts += [f"votes in {roles.named(roles.counts)}"] * bool(roles.counts)
    if roles.total is not None:
        parts.append(f"{roles.names[roles.counts[roles.total]]} is the total")
    parts += [f"{len(roles.offsets)} trials side by side"] * (len(roles.offsets) > 1)
    parts += ["several trials in each cell"] * bool(roles.packed)
    others = {role.split()[0]: roles.names[at] for role, at in roles.others.items()}
    phrases = {"value": f"{roles.task} in", "x": "x in", "y": "y in", "pile": "piles in"}
    phrases |= {"layout": "trials in", "mirrored": "mirrored by", "participant": "participant in"}
    parts += [f"{phrase} {others[role]}" for role, phrase in phrases.items() if role in others]
    return (f"{roles.title}: " if roles.title else "") + "; ".join(parts)
