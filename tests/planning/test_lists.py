import itertools
import json
import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import DisjointSet

from pyro_vice import InputError, design_trials, read_triplets

TASKS = [("odd-one-out", 3), ("odd-one-out", 4), ("anchor", 3), ("rank", 5), ("pairs", 4)]


def names(count):
    return [f"thing {number}" for number in range(count)]


def shown(lists):
    return [tuple(row) for row in lists.filter(like="item_").to_numpy()]


def compared(task, row):
    """The pairs that a trial compares, which are what it asks."""
    if task == "odd-one-out":
        pairs = itertools.combinations(row, 2)
    else:
        pairs = [row[:2], row[2:]] if task == "pairs" else [(row[0], other) for other in row[1:]]
    return frozenset(map(frozenset, pairs))


def possible(task, size, n_items):
    return math.comb(n_items, size) * {"odd-one-out": 1, "pairs": 3}.get(task, size)


def spread(counted, cells):
    counts = Counter(counted)
    return max(counts.values()) - (min(counts.values()) if len(counts) == cells else 0)


def is_connected(rows, items):
    sets = DisjointSet(items)
    for row in rows:
        for other in row[1:]:
            sets.merge(row[0], other)
    return sets.n_subsets == 1


@st.composite
def studies(draw):
    task, size = draw(st.sampled_from(TASKS))
    n_items, people = draw(st.integers(size, 18)), draw(st.integers(1, 8))
    fewest = math.ceil((n_items - 1) / (size - 1) / people)
    trials = draw(st.integers(fewest, min(40, possible(task, size, n_items))))
    return task, size, n_items, people, trials, draw(st.integers(0, 9))


@settings(max_examples=30)
@given(studies())
def test_lists_are_balanced_and_go_back_into_the_reader(study):
    task, size, n_items, people, trials, seed = study
    lists = design_trials(names(n_items), people, trials, task=task, shown=size, seed=seed)
    rows = shown(lists)
    assert list(lists["participant"]) == list(np.repeat(range(1, people + 1), trials))
    assert list(lists["trial"]) == list(range(1, trials + 1)) * people
    assert all(len(set(row)) == size for row in rows)
    assert is_connected(rows, names(n_items))
    assert spread(itertools.chain(*rows), n_items) <= 1
    assert all(spread(column, n_items) <= 1 for column in zip(*rows, strict=True))
    asked = [compared(task, row) for row in rows]
    assert spread(itertools.chain(*asked), math.comb(n_items, 2)) <= (2 if size == 3 else 3)
    assert spread(asked, possible(task, size, n_items)) <= 1
    assert len(set(zip(lists["participant"], asked, strict=True))) == len(lists)

    # Any option may be chosen; a pair is named by its position.
    random = np.random.default_rng(seed)
    picked = random.integers(task in ("anchor", "rank"), 2 if task == "pairs" else size, len(rows))
    answers = (
        picked + 1 if task == "pairs" else [row[at] for row, at in zip(rows, picked, strict=True)]
    )
    read = read_triplets(
        lists.assign(answer=answers),
        task=task,
        columns=list(lists.filter(like="item_")),
        choice="answer",
        choice_as="from-1" if task == "pairs" else "item",
    )
    labels = np.array(read.items)
    assert [tuple(row) for row in labels[read.shown()]] == rows
    chosen = labels[read.indices[:, {"odd-one-out": -1, "pairs": 0}.get(task, 1)]]
    places = picked * 2 if task == "pairs" else picked
    assert list(chosen) == [row[at] for row, at in zip(rows, places, strict=True)]
    assert list(map(str, read.participants)) == list(map(str, lists["participant"]))


def test_a_larger_study_is_level_overall_and_nearly_so_for_each_person():
    lists = design_trials(names(40), 20, 60)
    rows = shown(lists)
    assert spread(itertools.chain(*rows), 40) == 0
    # Random trials would leave each of these near 13.
    assert spread(itertools.chain(*(compared("odd-one-out", row) for row in rows)), 780) <= 2
    assert (
        spread(
            lists.melt("participant", lists.filter(like="item_"))
            .drop(columns="variable")
            .itertuples(index=False),
            800,
        )
        <= 3
    )


def test_everyone_can_be_given_every_triplet():
    lists = design_trials(names(9), 3, 84)
    every = set(map(frozenset, itertools.combinations(names(9), 3)))
    assert all(set(map(frozenset, shown(own))) == every for _, own in lists.groupby("participant"))


def test_the_fewest_trials_that_can_link_the_items_do():
    assert is_connected(shown(design_trials(names(61), 3, 10)), names(61))


@pytest.mark.parametrize(("task", "size"), TASKS)
def test_added_trials(task, size):
    lists = design_trials(names(7), 4, 20, task=task, shown=size, shared=5, repeats=3, catch=2)
    lists["asked"] = [compared(task, row) for row in shown(lists)]
    common = set(lists["asked"][lists["sampling"] == "shared"])
    assert len(common) == 5
    for _, own in lists.groupby("participant"):
        kind = own["sampling"]
        assert Counter(kind) == {"random": 20, "shared": 5, "repeat": 3, "catch": 2}
        assert set(own["asked"][kind == "shared"]) == common
        assert list(own["asked"][kind != "catch"].duplicated()) == list(
            kind[kind != "catch"] == "repeat"
        )
        assert [min(map(len, asked)) == 1 for asked in own["asked"]] == list(kind == "catch")


def test_the_seed_decides():
    first, again, other = (design_trials(names(12), 2, 10, seed=seed) for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(
    ("items", "options", "message"),
    [
        (5, {"trials": 11}, "only 10 different odd-one-out trials"),
        (5, {"trials": 8, "shared": 3}, "would need 11"),
        (30, {"trials": 7}, "at least 15 trials to link 30 items"),
        (2, {"trials": 1}, "there are only 2"),
        (9, {"trials": 0}, "`trials` must be a whole number, 1 or more"),
        (9, {"trials": 2.5}, "`trials` must be a whole number"),
        (9, {"trials": 5, "catch": -1}, "`catch` must be"),
        (9, {"trials": 5, "repeats": 6}, "at most 5"),
        (9, {"trials": 5, "task": "rank"}, "`shown`"),
        (900, {"trials": 6_000_000}, "the limit is 5,000,000"),
        (900, {"trials": 500_000, "task": "rank", "shown": 9}, "the limit is 416,666"),
    ],
)
def test_what_cannot_be_met_is_refused(items, options, message):
    with pytest.raises(InputError, match=message):
        design_trials(names(items), 2, **options)


def test_names_stay_text_and_come_back_as_they_were(command, tmp_path):
    items = ["=1+1", "-less", "@home", "NA", "crème, brûlée", "007"]
    (tmp_path / "items.txt").write_text("\n".join(items), encoding="utf-8")
    for name in ("lists.csv", "lists.json"):
        command("design", tmp_path / "items.txt", "--trials", 20, "--out", tmp_path / name)
    lists = pd.read_csv(tmp_path / "lists.csv", dtype=str, keep_default_na=False)
    assert all(name.isidentifier() for name in lists)  # as PsychoPy demands
    assert set(lists["item_1"]) == {"'=1+1", "'-less", "'@home", *items[3:]}
    records = json.loads((tmp_path / "lists.json").read_text(encoding="utf-8"))
    assert {record["item_1"] for record in records} == set(items)

    answers = [row[number % 3] for number, row in enumerate(shown(lists))]
    lists.assign(answer=answers).to_csv(tmp_path / "answers.csv", index=False)
    read = read_triplets(tmp_path / "answers.csv")
    assert [tuple(row) for row in np.array(read.items)[read.shown()]] == shown(
        pd.DataFrame(records)
    )


def test_items_may_be_a_folder_of_pictures_or_a_table(tmp_path):
    pictures = {"a.png", "b.JPG", "more/c.png", "more/a.png"}
    for name in (*pictures, "notes.txt", ".a.png", ".thumbnails/a.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert set(design_trials(tmp_path, 1, 4)["item_1"]) == pictures
    (tmp_path / "items.csv").write_text("item,size\nfern,1\nmoss,2\nreed,2\nharp,5\n")
    assert set(design_trials(tmp_path / "items.csv", 1, 4)["item_1"]) == {
        "fern",
        "moss",
        "reed",
        "harp",
    }


@pytest.mark.parametrize("task", ["pairs", "anchor"])
def test_lists_carry_their_task_through_simulation_into_the_reader(command, tmp_path, task):
    items, lists, answers = (tmp_path / name for name in ("items.csv", "lists.csv", "answers.csv"))
    pd.DataFrame({"item": list("abcdefgh"), "size": range(8)}).to_csv(items, index=False)
    command("design", items, "--task", task, "--trials", 60, "--out", lists)
    command("simulate", items, "--lists", lists, "--out", answers)
    assert f"60 {task} trials" in command("inspect", answers).out
    refused = command("simulate", items, "--lists", lists, "--task", "odd-one-out", status=1)
    assert f"holds '{task}'" in refused.err
