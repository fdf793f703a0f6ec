from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import pyro_vice
from pyro_vice import InputError, Judgments, answer_lists, design_batch, design_trials
from pyro_vice.data.splits import hold_out
from pyro_vice.planning.active import information
from pyro_vice.posterior import Posterior

ITEMS = ["item_1", "item_2", "item_3"]


def test_information_is_the_entropy_that_the_draws_disagree_about():
    draws = np.random.default_rng(0).uniform(0, 2, (7, 4, 2)).astype(np.float32)
    model = Posterior(draws.mean(0), draws.std(0), tuple("abcd"), draws=draws)
    rows = np.array([[0, 1, 2], [3, 1, 0]])
    for (a, b, c), value in zip(
        rows, information(model, Judgments(rows, model.items)), strict=True
    ):
        chances = special.softmax([[x[a] @ x[b], x[a] @ x[c], x[b] @ x[c]] for x in draws], axis=1)
        expected = stats.entropy(chances.mean(0)) - stats.entropy(chances, axis=1).mean()
        assert value == pytest.approx(expected, abs=1e-5)


def test_a_batch_asks_about_the_items_that_are_least_known(plain):
    scale = np.full_like(plain.posterior.scale, 0.1)
    scale[:3] = 0.5
    run = replace(plain, posterior=replace(plain.posterior, scale=scale))
    lists = design_batch(run, 6, 50)
    touches = lists[ITEMS].isin(run.items[:3]).any(axis=1).groupby(lists["sampling"]).mean()
    assert touches["active"] > 0.95
    assert touches["random"] == pytest.approx(1 - 21 * 20 * 19 / (24 * 23 * 22), abs=0.06)
    assert lists[lists["sampling"] == "active"][ITEMS].melt()["value"].nunique() == 24
    assert lists.equals(design_batch(run, 6, 50))


@pytest.mark.parametrize(("share", "n_random"), [(0, 0), (0.2, 100), (1, 500)])
def test_nobody_gets_a_question_twice_though_candidates_are_few(plain, share, n_random):
    lists = design_batch(plain, 3, 500, random_share=share, shared=10)
    for _, own in lists.groupby("participant"):
        assert len(set(map(frozenset, own[ITEMS].to_numpy()))) == 510
        assert Counter(own["sampling"]) == Counter(
            random=n_random, active=500 - n_random, shared=10
        )


def test_a_batch_may_be_of_another_task(fitted):
    lists = design_batch(fitted, 2, 10, task="rank", shown=5, random_share=0, repeats=2)
    assert list(lists.filter(like="item_")) == [f"item_{place}" for place in range(1, 6)]
    assert Counter(lists["sampling"]) == {"active": 20, "active repeat": 4}


def test_a_batch_needs_uncertainty(planted):
    with pytest.raises(InputError, match="no uncertainty"):
        design_batch(pyro_vice.load_run(planted), 2, 10)


def test_a_later_fit_scores_only_the_trials_that_were_not_chosen(
    command, planted, run_folder, tmp_path
):
    pilot, batch, out = tmp_path / "pilot.csv", tmp_path / "batch.csv", tmp_path / "later"
    unmarked = design_trials(planted.index, 2, 100).drop(columns="sampling")
    answer_lists(planted, unmarked).to_csv(pilot, index=False)
    sizes = "--participants", 4, "--trials", 100, "--first-participant", 3, "--repeats", 5
    assert (
        "80 active, 20 random"
        in command("design", "--from", run_folder, *sizes, "--out", batch).out
    )
    answer_lists(planted, batch).to_csv(batch, index=False)
    quick = "--sampler-steps", 100, "--folds", 2, "--recipe", "quick", "--no-report"
    assert "no actively chosen trial" in command("fit", pilot, batch, *quick, "--out", out).out
    run = pyro_vice.load_run(out)
    assert set(run.split.validation.columns["sampling"]) <= {"", "random", "repeat"}
    assert Counter(run.split.train.columns["sampling"])["active"] == 320
    assert set(design_batch(run, 2, 5)["participant"]) == {7, 8}


def test_the_marks_survive_pooling_and_too_few_random_trials_do_not_stop_a_fit(judgments):
    marked = replace(judgments[:500], columns={"sampling": np.full(500, "Active")})
    pooled = pyro_vice.read_triplets([judgments[500:700], marked])
    assert list(pooled.is_active) == [False] * 200 + [True] * 500
    assert not hold_out(pooled, 0.5).validation.is_active.any()
    assert len(hold_out(marked, 0.1).train) == pytest.approx(450, abs=10)


@pytest.mark.parametrize(
    ("task", "shown", "picks"), [("odd-one-out", 3, 1), ("rank", 4, 2), ("pairs", 4, 1)]
)
def test_simulated_answers_follow_the_embedding(task, shown, picks):
    angles = np.array([0, 0.1, 0.35, 0.75, 1.3, 2.2])
    places = pd.DataFrame({"x": np.cos(angles), "y": np.sin(angles)}, list("abcdef")) * 100
    lists = design_trials(places.index, 1, 15, task=task, shown=shown, catch=2)
    answered = answer_lists(places, lists, task=task, picks=picks)
    read = pyro_vice.read_triplets(answered, task=task, items=places.index)
    assert len(read) == 15
    apart = [
        abs(angles[read.indices[:, a]] - angles[read.indices[:, b]]) for a, b in read.tasks[0].pairs
    ]
    assert (np.arange(picks) == np.argsort(apart, axis=0)[:picks].T).all()
