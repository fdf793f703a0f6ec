"""Check what was assumed against the answers: the task, and what a number means."""

import re

import numpy as np

from pyro_vice.data.judgments import Judgments
from pyro_vice.errors import InputError
from pyro_vice.io.cells import Mask
from pyro_vice.io.misreading import CLEAR, direction
from pyro_vice.io.options import Options
from pyro_vice.io.roles.known import Roles
from pyro_vice.io.trials.answers import Picks, option_places
from pyro_vice.io.trials.table import TrialTable
from pyro_vice.phrases import plain_name


def check_task(
    trials: TrialTable, roles: Roles, picks: Picks, rows: Mask, options: Options
) -> None:
    """Each column is the odd one now and then. One that is never chosen is an anchor."""
    is_fixed = set(roles.choice) <= set(roles.shown) and len(roles.shown) == 3
    unchosen = [at for at in range(roles.size) if not (rows & (picks == at)).any()]
    if roles.task != "odd-one-out" or is_fixed or roles.counts[1:] or not (unchosen and rows.any()):
        return
    offered, picks = trials.shown[: roles.size, rows] != 0, picks[:, rows]
    share = (picks >= 0).sum(axis=0).clip(max=offered.sum(axis=0) - 1) / offered.sum(axis=0)
    chances = np.exp(offered @ np.log1p(-share))  # that a guesser never picks a column
    never = [at for at in unchosen if chances[at] < 0.2]
    is_ranked = len(picks) > 1 and (picks[1] >= 0).mean() > 0.5 and 0 in unchosen
    if not is_ranked and (not never or (roles.size == 3 and never == [0, 1])):
        return
    place, is_listed = 0 if is_ranked else never[0], len(roles.shown) < 3
    name = f"item {place + 1} of the list" if is_listed else roles.names[roles.shown[place]]
    fact = f"In {trials.source}, {name} is never chosen in {np.count_nonzero(rows):,} trials"
    if not roles.task_is_guessed:
        if chances[place] < 0.001:
            trials.warnings.append(f"{fact}, which suggests an anchor task, not odd-one-out.")
    elif is_ranked or (never == [0] and chances[0] < 0.02):
        trials.warnings.append(
            f"{fact}, so it is read as the anchor, and the chosen item as the most like it. To "
            "confirm that, add `task='anchor'`; to overrule it, `task='odd-one-out'`."
        )
        roles.task, roles.task_is_guessed = options.task_name("anchor", roles.size), False
    else:
        fix = "task='anchor'"
        if place and not is_listed and (roles.form in ("item", "column") or place < roles.size - 1):
            fix += f", columns={roles.listed(sorted(roles.shown, key=roles.shown[place].__ne__))}"
        message = (
            f"{fact}. If the trials have an anchor, give `{fix}`; if not, `task='odd-one-out'`."
        )
        if chances[place] < 0.02:
            raise InputError(message)
        trials.warnings.append(message)


def check_numbers(trials: TrialTable, number: int, judgments: Judgments) -> None:
    """Say what was assumed where the numbers that are a layout's answers could mean two things."""
    roles = trials.layouts[number]
    if roles.choice_as or not roles.choice or not roles.form.startswith("from"):
        return
    where, places = f"In {trials.source}, {roles.named(roles.choice)}", option_places(roles)
    if len(roles.choice) == len(places) > 2:
        trials.warnings.append(
            f"{where} are read as the positions of the options, the first choice first. If each "
            "holds the rank of one option instead, add `choice_as='ranks'`; if not, "
            f"`choice_as={roles.form!r}` ends this warning."
        )
    if roles.form != "from-0" or len(places) != 2 or len(roles.shown) < 3:
        return  # a position in a list counts from 0
    first, second = (roles.named([roles.shown[at] for at in option], " with ") for option in places)
    assumed = f"0 means {first} and 1 means {second}"
    fix = f"If 1 means {first}, add `keys='1,0'`; if not, `keys='0,1'`."
    evidence = direction(judgments[trials.layout[trials.kept] == number])
    words = re.findall(r"[a-z]+|[A-Z][a-z]*", roles.named(roles.choice))
    if evidence < -CLEAR:
        raise InputError(f"{where} is 0 or 1. If {assumed}, like items are judged unlike. {fix}")
    if evidence > CLEAR:
        trials.remarks.append(f"assumed that {assumed}, which the answers bear out")
    elif {"left", "first", plain_name(first)} & set(map(plain_name, words)):
        raise InputError(f"{where} is 0 or 1, and by its name 1 may mean {first}. {fix}")
    else:
        trials.warnings.append(
            f"{where} is 0 or 1, and it is assumed that {assumed}. The answers are too few to "
            f"check that. {fix}"
        )
