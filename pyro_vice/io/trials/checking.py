"""Check the task against the answers."""

from dataclasses import replace

import numpy as np

from pyro_vice.errors import InputError
from pyro_vice.io.options import Options
from pyro_vice.io.roles.finding import Roles
from pyro_vice.io.trials.answers import NONE, WRONG, Mask, Picks
from pyro_vice.io.trials.gathering import Trials, task_name

_EARLY_ROWS = 1000  # in most files, these already show that every column is chosen


def check_task(
    trials: Trials, roles: Roles, picks: Picks, form: str, rows: Mask, options: Options
) -> Roles:
    """Each column is the odd one now and then. One that is never chosen is an anchor."""
    is_fixed = set(roles.choice) <= set(roles.shown) and len(roles.shown) > 2
    if (
        roles.task != "odd-one-out"
        or not rows.any()
        or (is_fixed and roles.size == 3)
        or roles.counts[1:]
    ):
        return roles
    early = picks[:, :_EARLY_ROWS][:, rows[:_EARLY_ROWS]]
    if set(range(roles.size)) <= set(early.ravel().tolist()):
        return roles
    shown, picks = trials.shown[: roles.size, rows] != 0, picks[:, rows]
    by_chance = np.log1p(
        -(picks >= 0).sum(axis=0).clip(max=shown.sum(axis=0) - 1) / shown.sum(axis=0)
    )
    log_chances = shown @ by_chance  # that a guesser never picks a column
    never = [at for at in range(roles.size) if log_chances[at] < np.log(0.2) and at not in picks]
    is_sure = len(never) == 1 and log_chances[never[0]] < np.log(0.02)
    is_ranked = len(picks) > 1 and (picks[1] >= 0).mean() > 0.5 and 0 not in picks
    if not is_ranked and (not never or (roles.size == 3 and never == [0, 1])):
        return roles
    place = 0 if is_ranked else never[0]
    is_listed = len(roles.shown) < 3
    name = f"item {place + 1} of the list" if is_listed else roles.names[roles.shown[place]]
    fact = f"In {trials.source}, {name} is never chosen in {np.count_nonzero(rows):,} trials"
    if not roles.task_is_guessed:
        if log_chances[place] < np.log(0.001):
            trials.warnings.append(f"{fact}, which suggests an anchor task, not odd-one-out.")
        return roles
    if place == 0 and (is_sure or is_ranked):
        trials.warnings.append(
            f"{fact}, so it is read as the anchor, and the chosen item as the most like it. To "
            "confirm that, add --task anchor; to overrule it, --task odd-one-out."
        )
        return replace(roles, task=task_name("anchor", roles.size, options), task_is_guessed=False)
    flags = "--task anchor"
    if place and not is_listed and (form in ("item", "column") or place < roles.size - 1):
        order = [roles.shown[place], *roles.shown[:place], *roles.shown[place + 1 :]]
        flags += f" --columns {roles.named(order, ',').replace('column ', '')}"
    message = f"{fact}. If the trials have an anchor, give {flags}; if not, --task odd-one-out."
    if log_chances[place] < np.log(0.02):
        raise InputError(message)
    trials.warnings.append(message)
    return roles


def left_over(trials: Trials, picks: Picks) -> Picks:
    """Where the answer names the items that belong together, the odd one is the one left."""
    is_left = np.array(
        [(items != 0) & (picks != at).all(axis=0) for at, items in enumerate(trials.shown)]
    )
    odd = np.full_like(picks, NONE)
    odd[0] = np.where(is_left.sum(axis=0) == 1, is_left.argmax(axis=0), WRONG)
    return odd
