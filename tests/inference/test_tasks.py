"""Rankings, larger sets, pairs of pairs and votes, from simulation to the report."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from pyro_vice import fit_embedding, load_run, simulate_choices
from pyro_vice.data.judgments import join
from pyro_vice.data.splits import split_by_question
from pyro_vice.diagnostics import diagnose
from pyro_vice.posterior.scores import score

TASKS = {
    "rank": ({"task": "rank", "shown": 9, "picks": 2}, 3000, 1 / 8, np.log(56)),
    "odd of four": ({"shown": 4}, 6000, 1 / 4, np.log(4)),
    "pairs": ({"task": "pairs"}, 12_000, 1 / 2, np.log(2)),
}


@pytest.fixture(scope="module")
def truth():
    random = np.random.default_rng(0)
    return (random.random((60, 5)) < 0.25) * random.uniform(1, 2, (60, 5))


@pytest.mark.parametrize("name", TASKS)
def test_the_default_finds_the_planted_dimensions(truth, name, command, tmp_path):
    task, count, chance, guessing = TASKS[name]
    brief = {"folds": 1, "halves": "none", "sampler_steps": 400, "draws": 40}
    fit_embedding(simulate_choices(truth, count, **task), out=tmp_path, **brief)
    run = load_run(tmp_path)
    assert np.corrcoef(truth.T, run.embedding.T)[:5, 5:].max(1).min() > 0.9
    assert len(run.dimensions) <= 6
    test = simulate_choices(truth, 2000, seed=1, **task)
    scores, best = run.score(test), load_run(truth, task=test.task).score(test)
    assert (scores.chance, scores.chance_cross_entropy) == pytest.approx((chance, guessing))
    assert scores.cross_entropy < best.cross_entropy + 0.03 * guessing
    assert run.predict(test[:5]).filter(regex="^p_").sum(axis=1).to_numpy() == pytest.approx(1)
    assert all(check.passed is not False for check in diagnose(run).checks[1:5])
    assert simulate_choices(run, 3).tasks == test.tasks
    command("report", tmp_path)


def test_simulated_rankings_follow_successive_softmaxes():
    x = np.array([[1.0], [2.0], [1.0], [0.0]])
    rows = simulate_choices(x, 40_000, task="rank", shown=4, picks=2).indices
    rows = rows[rows[:, 0] == 0]
    expected = softmax([2, 1, 0])[1] * softmax([2, 0])[0]
    assert np.mean((rows[:, 1] == 2) & (rows[:, 2] == 1)) == pytest.approx(expected, abs=0.015)


def test_votes_count_as_repeated_rows(fit_plain, plain, judgments):
    votes = 1 + np.arange(1000) % 5
    counted, repeated = (
        replace(judgments[:1000], votes=votes),
        judgments[np.arange(1000).repeat(votes)],
    )
    ours, theirs = (vars(score(plain.posterior, each)) for each in (counted, repeated))
    for name, value in ours.items():
        assert value == pytest.approx(theirs[name])
    few, many = (fit_plain(x, judgments[1000:1500]) for x in (counted, repeated))
    assert len(few.split.train) == 1000
    assert few.history["loss"].iloc[-1] == pytest.approx(many.history["loss"].iloc[-1], abs=0.02)


def test_tasks_share_a_fit_and_each_has_its_own_temperature(fit_plain, planted):
    odd = simulate_choices(planted, 3000)
    ranks = [
        simulate_choices(planted / 2**0.5, 1000, task="rank", shown=n, picks=2) for n in (4, 6)
    ]
    run = fit_plain(join([odd, *ranks]))
    assert run.posterior.sites["temperature_rank"].mean() == pytest.approx(2, rel=0.15)
    assert len(run.dimensions) == 4
    table = run.predict(join([odd[:2], ranks[1][:1]]))
    assert table.filter(regex="^p_").notna().sum(axis=1).tolist() == [3, 3, 5]


def test_a_split_keeps_the_repeats_of_a_ranking_together():
    asked = simulate_choices(np.zeros((6, 1)), 400, task="rank", shown=5, picks=4)
    first, second = (
        {(row[0], *sorted(row[1:])) for row in x.indices} for x in split_by_question(asked, 0.3)
    )
    assert (len(first), len(second), len(first | second)) == (21, 9, 30)
