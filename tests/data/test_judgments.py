from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyro_vice import InputError, Judgments
from pyro_vice.data.judgments import join
from pyro_vice.data.tasks import Task

ITEMS = tuple("abcdefghijkl")
TASKS = [Task("odd-one-out"), Task("odd-one-out", 5), Task("anchor"), Task("rank", 6, 2)]
TASKS += [Task("pairs")]


def of(task, rows, **more):
    return Judgments(np.array(rows), ITEMS, task.name, tasks=(task,), **more)


@given(st.sampled_from(TASKS), st.integers(0, 100))
def test_every_answer_to_a_question_is_counted_under_it(task, seed):
    shown = np.random.default_rng(seed).permutation(12)[None, : task.size]
    count = len(task.options)
    picked = np.arange(count)[:, None]
    rows = task.rearranged(shown.repeat(count, 0), task.answer_order(picked))
    (question,), (counts,), _ = of(task, rows, votes=1 + picked[:, 0]).distinct
    for option, columns in enumerate(task.columns):
        (same,) = [k for k, c in enumerate(task.columns) if {*question[c]} == {*shown[0, columns]}]
        assert counts[same] == 1 + option


def test_the_screen_order_comes_back():
    judged = of(Task("odd-one-out"), [[4, 5, 6]], screen=np.array([[2, 0, 1]]))
    assert judged.shown().tolist() == [[5, 6, 4]]
    assert judged.sides().tolist() == [[1, 0, 2]]  # the odd item was in the middle


def test_tasks_are_joined_and_their_questions_stay_apart():
    rows = [[0, 1, 2]]
    both = join([of(TASKS[0], rows), of(TASKS[2], rows), of(TASKS[4], [[0, 1, 0, 2]])])
    assert both.task == "odd-one-out+anchor+pairs"
    assert both.distinct.counts.sum(1).tolist() == [1, 1, 1]
    assert both.times_shown()[:3].tolist() == [4, 3, 3]
    assert [part.tolist() for _, _, part in both[1:].parts()] == [rows, [[0, 1, 0, 2]]]


def test_two_pairs_may_share_one_item_but_not_both():
    with pytest.raises(InputError, match="Row 1 shows one item twice"):
        of(Task("pairs"), [[0, 1, 0, 2], [0, 1, 1, 0]])


def test_the_hash_covers_who_answered():
    judged = of(TASKS[0], [[0, 1, 2], [3, 4, 5]], participants=np.array(["x", "y"]))
    assert judged.fingerprint() != replace(judged, participants=np.array(["x", "x"])).fingerprint()
    assert judged.fingerprint() == replace(judged, participants=["x", "y"]).fingerprint()
