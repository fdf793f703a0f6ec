import numpy as np
import pytest

from pyro_vice import Judgments
from pyro_vice.io.misreading import CLEAR, direction, misreading_signs
from pyro_vice.io.reading import read_triplets


@pytest.fixture(scope="module")
def study():
    """Noisy odd-one-out choices among 30 items."""
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(30, 3))
    shown = rng.random((3000, 30)).argsort(axis=1)[:, :3]
    similarity = (weights @ weights.T)[shown[:, [1, 0, 0]], shown[:, [2, 2, 1]]]
    odd = (similarity + rng.gumbel(size=shown.shape)).argmax(axis=1)
    return np.take_along_axis(shown, (odd[:, None] + [1, 2, 0]) % 3, axis=1)


def signs(rows, **options):
    return " ".join(misreading_signs(read_triplets(rows, **options)))


def with_sorted_pair(rows):
    return np.column_stack([np.sort(rows[:, :2]), rows[:, 2]])


def test_sound_or_merely_random_choices_give_no_sign(study):
    guesses = np.random.default_rng(1).permuted(study, axis=1)
    for rows in (study, with_sorted_pair(study), guesses, with_sorted_pair(guesses)):
        assert signs(rows) == ""


@pytest.mark.parametrize(("task", "size"), [("odd-one-out", 3), ("odd-one-out", 5), ("rank", 5)])
def test_the_opposite_question_is_noticed_with_any_number_of_options(task, size):
    rng = np.random.default_rng(0)
    weights, shown = rng.normal(size=(30, 3)), rng.random((3000, 30)).argsort(axis=1)[:, :size]
    alike = (weights @ weights.T)[shown[:, :, None], shown[:, None]] * (1 - np.eye(size))
    merit = alike[:, 0, 1:] if task == "rank" else -alike.sum(axis=2)
    options = {"task": task, "columns": range(1, size + 1), "choice": size + 1}
    for sign in (1, -1):
        answers = (sign * merit + rng.gumbel(size=merit.shape)).argmax(axis=1)
        found = signs(np.c_[shown, answers], **options, choice_as="from-0")
        assert "reversed" in found if sign < 0 else found == ""


@pytest.mark.parametrize("task", ["odd-one-out", "rank"])
@pytest.mark.parametrize("n_rows", [30, 300])
def test_a_few_guesses_among_many_options_are_not_called_reversed(task, n_rows):
    shown = np.random.default_rng(0).random((n_rows, 30)).argsort(axis=1)[:, :9]
    assert direction(Judgments(shown, tuple(map(str, range(30))), task)) > -CLEAR


def test_the_odd_item_in_another_column(study):
    assert "`odd_first" in signs(study[:, [2, 0, 1]])
    assert "second item" in signs(study[:, [0, 2, 1]])
    assert signs(study[:, [2, 0, 1]], odd_first=True) == ""


@pytest.mark.parametrize("task", ["odd-one-out", "anchor"])
def test_sorted_rows(study, task):
    assert "sorted" in signs(np.sort(study), task=task)
    assert "sorted" in signs(np.sort(study.astype(str)), task=task)


def test_trial_numbers_as_items(study):
    assert "only once" in signs(np.column_stack([np.arange(3000), study[:, :2]]))
    ids = np.random.default_rng(2).integers(600, size=(600, 2))
    assert "every row" in signs(np.column_stack([np.arange(600), ids]))
