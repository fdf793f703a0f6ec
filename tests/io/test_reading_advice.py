"""A user does as each message says. The reading is then the truth, or is still in question."""

import ast
import random
import re
from collections import Counter, defaultdict
from contextlib import suppress

import pandas as pd
import pytest

from pyro_vice import InputError, read_triplets

N_TRIALS = 48


def written_study(rng):
    """A table, the keywords that its owner thinks of, and each person's true answers."""
    task, form = rng.choice(["anchor", "odd-one-out"]), rng.choice(list(ANSWERS))
    items = rng.choice([[str(n) for n in range(11, 23)], [f"Thing {x}" for x in "abcdefghijkl"]])
    names = rng.choice([["a", "b", "c"], ["image1", "image2", "image3"], ["top", "left", "right"]])
    names = ["anchor", "left", "right"] if (task, names[0]) == ("anchor", "image1") else names
    fixed, total = int(task == "anchor"), rng.choice([lambda: 6, lambda: rng.randint(4, 9)])
    stray = rng.choice([None, None, "timeout", "-1", "no idea {}"]) if form in SINGLE else None
    truth, records = Counter(), []
    for number in range(N_TRIALS):
        shown, site, person = rng.sample(items, 3), "AB"[number % 2], str(number % 3)
        votes = [0] * (3 - fixed)
        for _ in range(1 if form in SINGLE else total()):
            votes[rng.randrange(len(votes))] += 1
        answer = ANSWERS[form](shown[fixed:], votes)
        if stray and number % 8 == 0:
            answer, votes = {"choice": stray.format(number)}, []
        for option, times in zip(shown[fixed:], votes, strict=False):
            truth[task, f"{site} {person}", shown[0] * fixed, option, frozenset(shown)] += times
        people = {"site": site, "subject": person}
        records.append(people | dict(zip(names, shown, strict=True)) | answer)
    table = pd.DataFrame(records).assign(**rng.choice([{}, {"n_options": 3}, {"n_select": 1}]))
    keywords = {"columns": names, "task": task}
    keywords |= {"choice": "choice"} if form in SINGLE else {}
    keywords |= {"choice_as": "from-1"} if form == "from-0" and rng.random() < 0.3 else {}
    return (
        table,
        {k: v for k, v in keywords.items() if k == "columns" or rng.random() < 0.7},
        +truth,
    )


SINGLE = {
    "item": lambda options, votes: {"choice": options[votes.index(1)].upper()},
    "from-0": lambda options, votes: {"choice": votes.index(1)},
    "from-1": lambda options, votes: {"choice": votes.index(1) + 1},
}
ANSWERS = SINGLE | {
    "votes": lambda options, votes: {
        f"count_{k}" if k else "count": n for k, n in enumerate(votes)
    },
    "k of n": lambda options, votes: dict(zip("kj", votes[:-1], strict=False), n=sum(votes)),
    "and total": lambda options, votes: dict(zip("ijk", votes, strict=False), total=sum(votes)),
}


def answers_in(read):
    found = Counter()
    for person, row, times in zip(read.participants, read.indices, read.weights, strict=True):
        shown = [read.items[item] for item in row]
        anchor, chosen = shown[:2] if read.task == "anchor" else ("", shown[2])
        found[read.task, person, anchor, chosen, frozenset(shown)] += times
    return found


def advised(message):
    """The keywords in a message. Those that set the same first one are answers to one question."""
    questions = defaultdict(list)
    for text in re.findall(r"`(\w+=[^`]+)`", message):
        with suppress(ValueError):  # a placeholder, such as COLUMN
            given = ast.parse(f"f({text})").body[0].value.keywords
            questions[given[0].arg].append({x.arg: ast.literal_eval(x.value) for x in given})
    return questions.values()


def follow(table, keywords, truth, steps=4):
    """Return the outcomes of all the advice: right, refused, doubted, or wrong in silence."""
    try:
        read = read_triplets(table, **keywords)
    except InputError as refusal:
        outcome, message = "refused", str(refusal)
    else:
        if answers_in(read) == truth:
            return {"right"}
        message = " ".join(read.reading.warnings)
        outcome = "doubted" if message else "silent"
    outcomes = {outcome}
    for question in advised(message) if steps else ():
        tried = [follow(table, keywords | one, truth, steps - 1) for one in question]
        outcomes |= min(tried, key=lambda one: ("right" not in one, "silent" in one))
    return outcomes


@pytest.mark.parametrize("first_seed", [0, 50])
def test_no_advice_leads_to_a_wrong_reading_in_silence(first_seed):
    n_right = 0
    for seed in range(first_seed, first_seed + 50):
        table, keywords, truth = written_study(random.Random(seed))
        outcomes = follow(table, keywords, truth)
        assert "silent" not in outcomes, (seed, keywords, list(table))
        n_right += "right" in outcomes
    assert n_right >= 45
