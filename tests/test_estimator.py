import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.utils import estimator_checks

from pyro_vice import VICE, InputError, simulate_choices

QUICK = {"likelihood": "dot", "options": {"folds": 0, "halves": "none"}}
SKETCH = {"likelihood": "dot", "epochs": 1, "dimensions": 2}
SKETCH["options"] = {"folds": 0, "pruning": "none", "recipe": "paper", "draws": 2}
SKETCH["options"]["validation_fraction"] = 0.5
LEFT_OUT = {
    "check_positive_only_tag_during_fit": "it fits the iris measurements, which are not items",
    "check_array_api_input": "it needs SCIPY_ARRAY_API, and ids gain nothing from other arrays",
}


@pytest.fixture(scope="module")
def anchors(planted):
    return simulate_choices(planted, 2000, task="anchor").indices


@pytest.fixture(scope="module")
def anchored(anchors):
    return VICE("anchor", **QUICK).fit(anchors)


@estimator_checks.parametrize_with_checks([VICE(**SKETCH)])
def test_scikit_learns_checks(estimator, check, monkeypatch):
    def as_triplets(estimator, X, X_test=None, kernel=None):
        """The checks draw arbitrary numbers. Each row becomes a triplet of the same type."""
        if X_test is not None:
            return as_triplets(estimator, X), as_triplets(estimator, X_test)
        triplets = np.random.default_rng(0).random((len(X), 6)).argsort()[:, :3]
        return X if X.shape[1] == 1 else triplets.astype(X.dtype)

    if reason := LEFT_OUT.get(check.func.__name__):
        pytest.skip(reason)
    monkeypatch.setattr(estimator_checks, "_enforce_estimator_tags_X", as_triplets)
    monkeypatch.setattr(estimator_checks, "_enforce_estimator_tags_y", lambda _, y: y % 3)
    check(estimator)


def test_cross_validation_works_with_a_fold_that_lacks_an_item(judgments, caplog):
    triplets = judgments.indices[:600].copy()
    triplets[:3, 2] = 40
    model = VICE(options={"sampler_steps": 300, "folds": 1, "halves": "none"})
    assert cross_val_score(model, triplets, cv=2, error_score="raise").min() > 0.55
    assert "never saw '40'" in caplog.text


def test_a_search_prefers_the_setting_that_can_hold_the_truth(judgments):
    start = VICE(likelihood="dot", epochs=60, options=QUICK["options"] | {"pruning": "none"})
    search = GridSearchCV(start, {"dimensions": [1, 6]}, cv=2, refit=False, error_score="raise")
    assert search.fit(judgments.indices[:2000]).best_params_ == {"dimensions": 6}


def test_it_gives_what_its_run_gives(anchored, anchors):
    run, shown = anchored.run_, anchors[:50]
    table = run.predict(shown)
    np.testing.assert_allclose(anchored.predict_proba(shown), table[["p_option_1", "p_option_2"]])
    assert list(shown[range(50), anchored.predict(shown)]) == list(table["prediction"].astype(int))
    assert anchored.score(anchors) == pytest.approx(run.score(anchors).accuracy)
    np.testing.assert_array_equal(anchored.embedding_, run.embedding)
    np.testing.assert_array_equal(
        anchored.transform(shown)[0], anchored.embedding_[shown[0]].ravel()
    )


def test_cblearns_forms_of_an_answer_are_the_same_data(anchored, anchors):
    kept = np.arange(len(anchors)) % 3 > 0
    shown = np.where(kept[:, None], anchors, anchors[:, [0, 2, 1]])
    for y in (kept, np.where(kept, 1, -1), np.where(kept, 1, 2)):
        assert anchored.score(shown, y) == anchored.score(anchors)
    refitted = clone(anchored).fit(shown, kept)
    np.testing.assert_array_equal(refitted.embedding_, anchored.embedding_)
    assert (refitted.predict(shown) == kept).mean() == pytest.approx(anchored.score(anchors))
    with pytest.raises(InputError, match="y holds 0"):
        anchored.score(shown, kept.astype(int))


@pytest.mark.parametrize(
    ("task", "size", "picks", "classes"),
    [("odd-one-out", 4, 1, [0, 1, 2, 3]), ("rank", 5, 2, [1, 2, 3, 4]), ("pairs", 4, 1, [0, 2])],
)
def test_other_tasks_and_named_items(task, size, picks, classes):
    """Items lie in two groups, and every trial is answered by them."""
    random = np.random.default_rng(0)
    sides = {"odd-one-out": [0, 0, 0, 1], "rank": [0, 0, 0, 1, 1], "pairs": [0, 0, 0, 1]}[task]
    groups = (np.array(sides) + random.integers(2, size=(300, 1))) % 2
    names = np.array([list("abcdef"), list("uvwxyz")])
    trials = names[groups, random.random((300, 6)).argsort()[:, :size]]
    model = VICE(task, picks=picks, epochs=60, dimensions=4, **QUICK).fit(trials)
    chances = model.predict_proba(trials)
    assert list(model.classes_) == classes
    chosen = {"odd-one-out": [3], "rank": [0, 1], "pairs": [0]}[task]
    assert chances[:, chosen].sum(1).min() > 0.8
    np.testing.assert_allclose(chances.sum(1), 1)


def test_importing_it_does_not_import_torch():
    script = (
        "import sys, pyro_vice; assert 'sklearn' not in sys.modules; "
        "pyro_vice.VICE(); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_nullable_booleans_are_answers_and_none_is_no_item(anchored, anchors):
    y = np.arange(len(anchors)) % 3 > 0
    nullable = pd.Series(y, dtype="boolean")
    assert anchored.score(anchors, nullable) == anchored.score(anchors, y)
    with pytest.raises(InputError, match="Row 0 of `y` lacks"):
        anchored.score(anchors, nullable.shift())
    with pytest.raises(InputError, match="Row 1 of `X` lacks"):
        VICE().fit([["a", "b", "c"], ["a", None, "c"]])


def test_transform_gives_a_circle_as_its_cosine_and_sine(mixture, monkeypatch):
    monkeypatch.setattr("pyro_vice.api.fit_embedding", lambda *_, **__: mixture)
    fitted = VICE().fit(trials := np.arange(36).reshape(12, 3))
    line, degrees, *features = fitted.embedding_.T
    angles = np.radians(degrees)
    vectors = np.column_stack([line, np.cos(angles), np.sin(angles), *features])
    assert fitted.transform(trials) == pytest.approx(vectors.reshape(12, -1), abs=1e-5)
    assert list(fitted.kinds_[:2]) == ["continuum", "circle"]
