import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso
from sklearn.utils.estimator_checks import check_estimator

from pyro_vice.errors import InputError
from pyro_vice.identification import CollocationClassifier, maximum_collocation
from pyro_vice.identification.solvers import VARIANTS


def noisy_raters(count, concepts=8, features=60, slips=0.1):
    random = np.random.default_rng(0)
    truth = random.random((concepts, features)) < 0.3
    answers = truth ^ (random.random((count, concepts, features)) < slips)
    return np.concatenate(answers).astype(float), np.tile(np.arange(concepts), count)


def test_the_default_follows_scikit_learn():
    results = check_estimator(CollocationClassifier(), on_skip=None)
    assert {result["status"] for result in results} <= {"passed", "skipped"}


def test_importing_leaves_torch_alone():
    modules = ", ".join(f"pyro_vice.identification.{name}" for name in ("evaluation", "hints"))
    script = f"import sys, {modules}; print({{'torch', 'matplotlib'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize("variant", ["lasso", "nonnegative"])
def test_from_paper_gives_the_residuals_of_the_papers_equations(variant):
    X, y = noisy_raters(4)
    training, words, query = X[:24], y[:24], X[24]
    weights = maximum_collocation(training, words)
    dictionary, target = (training * weights).T, query * weights
    mu = 0.05 * (target @ dictionary).max()
    solver = Lasso(mu / 60, fit_intercept=False, positive=variant == "nonnegative", tol=1e-10)
    code = solver.fit(dictionary, target).coef_
    expected = [np.linalg.norm(target - dictionary @ (code * (words == word))) for word in range(8)]
    model = CollocationClassifier.from_paper(variant, penalty=0.05).fit(training, words)
    assert model.residuals([query])[0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("instances", [1, 2, 12])
def test_names_concepts_from_one_two_or_many_instances(variant, instances):
    X, y = noisy_raters(instances + 2)
    model = CollocationClassifier(variant).fit(X[16:], y[16:])
    assert model.score(X[:16], y[:16]) >= 0.9
    assert "auto" not in vars(model.settings_).values()


def test_ranking_follows_the_residuals_and_survives_pickling():
    X, y = noisy_raters(4)
    model = CollocationClassifier(penalty=0.05).fit(X[8:], y[8:])
    ranking = pickle.loads(pickle.dumps(model)).rank(X[:8])
    assert (np.sort(ranking) == np.arange(8)).all()
    assert (np.diff(np.take_along_axis(model.residuals(X[:8]), ranking, axis=1)) >= 0).all()


def test_concepts_without_a_coefficient_are_ranked_by_likeness():
    model = CollocationClassifier().fit([[0, 0, 1], [0, 1, 1], [1, 1, 0]], ["far", "near", "same"])
    assert model.rank([[1, 1, 0]]).tolist() == [["same", "near", "far"]]


def test_an_unknown_feature_is_not_absent():
    model = CollocationClassifier().fit([[1, 1, 1, 1, 1, 1], [1, 0, 0, 0, 0, 0]], ["rich", "plain"])
    assert model.predict([[1, 1, 0, 0, 0, 0], [1, 1, *[np.nan] * 4]]).tolist() == ["plain", "rich"]


def test_a_query_with_nothing_known_has_no_explanation():
    X, y = noisy_raters(3)
    (explanation,) = CollocationClassifier(noise_discount=1).fit(X, y).explain([[np.nan] * 60])
    assert explanation.features.empty and explanation.instances.empty


def test_selection_keeps_instances_apart_when_the_means_are_alike():
    patterns = np.repeat([[1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 1, 0], [0, 1, 0, 1]], 5, axis=0)
    words = np.repeat(["a", "b"], 10)
    model = CollocationClassifier().fit(patterns, words)
    assert model.settings_.atoms == "instances"
    assert model.score(patterns, words) == 1


def test_selection_discounts_features_that_vary_together_within_concepts():
    X, y = noisy_raters(20, features=20, slips=0.05)
    habit = np.random.default_rng(1).random((len(X), 1)) < 0.5
    X = np.hstack([X, np.repeat(habit, 40, axis=1)])
    chosen = CollocationClassifier(weight_power=0).fit(X[:32], y[:32], groups=np.arange(32) // 8)
    plain = CollocationClassifier(weight_power=0, noise_discount=0, penalty=0.7, atoms="means")
    assert chosen.settings_.noise_discount > 0
    assert chosen.score(X[32:], y[32:]) > plain.fit(X[:32], y[:32]).score(X[32:], y[32:]) + 0.1


@pytest.mark.parametrize("atoms", ["means", "instances"])
def test_an_explanation_names_the_instances_and_features(atoms):
    X = pd.DataFrame(
        [[1, 1, 0, 0], [0, 1, 1, 0], [0, 1, 0, 1], [0, 1, 0, 1]],
        index=["cat 1", "cat 2", "eel 1", "eel 2"],
        columns=["purrs", "eats", "climbs", "swims"],
    )
    model = CollocationClassifier.from_paper(atoms=atoms, penalty=0.05)
    (explanation,) = model.fit(X, ["cat", "cat", "eel", "eel"]).explain(X[:1])
    assert explanation.concept == "cat"
    assert explanation.instances.index[0] == "cat 1"
    assert set(explanation.instances.index) <= {"cat 1", "cat 2"}
    assert set(explanation.features.index) == {"purrs", "eats"}
    assert explanation.features.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    "setting",
    [
        {"variant": "ridge"},
        {"atoms": "all"},
        {"penalty": 1},
        {"weight_power": -1},
        {"smoothing": "x"},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        CollocationClassifier(**setting).fit(*noisy_raters(2))
