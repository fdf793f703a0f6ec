import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.special import expit, softmax
from scipy.stats import norm

from pyro_vice import Judgments, load_run, read_triplets, simulate_choices
from pyro_vice.data.judgments import Design
from pyro_vice.data.splits import split_by_question
from pyro_vice.posterior import Posterior
from pyro_vice.posterior.prediction import Predictions, predict
from pyro_vice.posterior.scores import score_predictions
from pyro_vice.posterior.similarity import similarity, similarity_interval


def predictions(chances):
    return Predictions(np.array(chances), np.log(chances)[:, 0])


def test_scores_by_hand():
    rows = [[0, 1, 2], [1, 0, 2], [0, 1, 2], [0, 2, 1], [1, 2, 3]]
    triplets = Judgments(np.array(rows), tuple("abcd"))
    scores = score_predictions(
        triplets,
        predictions(
            [[0.5, 0.3, 0.2], [0.5, 0.2, 0.3], [0.5, 0.3, 0.2], [0.3, 0.5, 0.2], [0.4, 0.4, 0.2]]
        ),
    )
    assert scores.accuracy == 3 / 5  # the last judgment meets a tie
    assert scores.cross_entropy == pytest.approx(-np.log([0.5, 0.5, 0.5, 0.3, 0.4]).mean())
    assert (scores.paper_ceiling, scores.noise_ceiling, scores.kl) == (0.75, None, None)
    assert scores.paper_kl == pytest.approx(0.75 * np.log(0.75 / 0.5) + 0.25 * np.log(0.25 / 0.3))


def test_known_answers_on_things(real_data):
    folder = real_data / "things"
    test = read_triplets(folder / "test_repeats.txt", items=folder / "items.txt", id_base=0)
    scores = load_run(folder / "published_vice_embedding.npy", items=test.items).score(test)
    uniform = score_predictions(test, predictions(np.full((len(test), 3), 1 / 3)))
    found = [scores.paper_ceiling, uniform.paper_kl, scores.accuracy, scores.paper_kl]
    assert found == pytest.approx([0.6722, 0.3662, 0.6357, 0.1040], abs=5e-5)


def test_prediction_integrates_over_the_rectified_weight():
    loc, scale = [[0.3], [2.0], [0.0]], [[1.0], [0.0], [0.0]]
    posterior = Posterior(loc, scale, tuple("abc"), Design.of("anchor"))
    exact = quad(lambda w: expit(2 * max(w, 0)) * norm.pdf(w, 0.3), -8, 8)[0]
    predicted = predict(posterior, Judgments([[0, 1, 2]], "abc", "anchor"), draws=4000).chances
    assert predicted[0, 0] == pytest.approx(exact, abs=0.003)


@pytest.mark.parametrize(("task", "logits"), [("odd-one-out", [2, 1, 2]), ("anchor", [2, 1])])
def test_simulated_choices_follow_the_softmax(task, logits):
    distinct = simulate_choices([[1], [2], [1]], 30_000, task=task).distinct
    assert distinct.questions[0].tolist() == [0, 1, 2]
    assert distinct.counts[0] / distinct.counts[0].sum() == pytest.approx(
        softmax(logits), abs=0.015
    )


def test_noise_free_choices_keep_the_most_similar_pair():
    features = np.random.default_rng(0).normal(size=(10, 3))
    a, b, c = features[simulate_choices(features, 500, noise_free=True).indices.T]
    assert ((a * b).sum(1) > np.maximum((a * c).sum(1), (b * c).sum(1))).all()


@given(st.integers(0, 100), st.sampled_from(["odd-one-out", "anchor"]))
def test_no_triplet_is_on_both_sides_of_a_split(seed, task):
    triplets = simulate_choices(np.ones((7, 1)), 300, task=task, seed=seed)
    parts = split_by_question(triplets, 0.3, seed)
    fixed = int(task == "anchor")
    first, second = ({(*row[:fixed], *sorted(row[fixed:])) for row in x.indices} for x in parts)
    assert first and second and not first & second
    assert sum(map(len, parts)) == 300


@given(st.integers(0, 100), st.integers(3, 9), st.sampled_from([0.5, 3.0, 12.0]))
def test_choice_similarity_equals_a_loop(seed, size, spread):
    random = np.random.default_rng(seed)
    embedding = (spread * random.random((size, 3))).astype(np.float32)
    dots, expected = embedding.astype(float) @ embedding.T, np.eye(size)
    for i, j, k in itertools.permutations(range(size), 3):
        expected[i, j] += softmax([dots[i, j], dots[i, k], dots[j, k]])[0] / (size - 2)
    rows = random.permutation(size)[: random.integers(2, size + 1)]
    np.testing.assert_allclose(
        similarity(load_run(embedding).posterior, "choice", rows),
        expected[np.ix_(rows, rows)],
        atol=1e-4,
    )


def test_similarity_intervals_are_the_normal_quantiles():
    posterior = Posterior([[5.0], [2.0], [1.0]], [[1.0], [0.0], [0.0]], tuple("abc"))
    lower, upper = similarity_interval(posterior, "dot", np.arange(3), 0.9, 3000)
    assert [lower[0, 1], upper[1, 0]] == pytest.approx(norm.interval(0.9, 10, 2), abs=0.2)


def test_a_split_holds_out_every_triplet_equally_often_and_a_typical_sample(planted):
    triplets = simulate_choices(planted.iloc[::3], 1200)
    samples = [split_by_question(triplets, 0.25, seed)[1] for seed in range(400)]
    keys = np.concatenate([np.unique(sample.question_keys()) for sample in samples])
    assert np.unique(keys, return_counts=True)[1] / 400 == pytest.approx([0.25] * 56, abs=0.08)
    unstratified = triplets.distinct.counts.sum(1).std() * (14 * 0.75) ** 0.5
    assert np.std([len(sample) for sample in samples]) < unstratified / 2
