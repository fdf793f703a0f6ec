import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.utils.estimator_checks import check_estimator

from pyro_vice.identification import (
    CollocationWeighting,
    category_validity,
    cue_validity,
    maximum_collocation,
)

SIZES = (3, 2, 2)
CONCEPTS = np.repeat(["a", "b", "c"], SIZES)


def feature_with(counts):
    ticks = [np.arange(size) < count for count, size in zip(counts, SIZES, strict=True)]
    return np.concatenate(ticks)[:, None]


@pytest.mark.parametrize(
    ("counts", "cue", "category", "collocation"),
    [
        ((3, 0, 0), 1, 1, 1),
        ((3, 1, 0), 3 / 4, 1, 3 / 4),
        ((2, 0, 0), 1, 2 / 3, 2 / 3),
        ((1, 0, 0), 1, 1 / 3, 1 / 3),
        ((3, 2, 2), 3 / 7, 1, 3 / 7),
        ((3, 1, 2), 1 / 2, 1, 1 / 2),
    ],
)
def test_table_1_of_the_paper(counts, cue, category, collocation):
    feature = feature_with(counts)
    assert cue_validity(feature, CONCEPTS).max() == pytest.approx(cue)
    assert category_validity(feature, CONCEPTS).max() == pytest.approx(category)
    assert maximum_collocation(feature, CONCEPTS) == pytest.approx([collocation])


@given(arrays(bool, (9, 4)), arrays(int, 9, elements=st.integers(0, 3)))
def test_collocation_equals_its_definition_on_sets(X, y):
    concepts = [set(np.flatnonzero(y == concept)) for concept in set(y)]
    expected = [
        max(len(having & members) ** 2 / (len(having) * len(members)) for members in concepts)
        if having
        else 0
        for having in (set(np.flatnonzero(column)) for column in X.T)
    ]
    assert maximum_collocation(X, y) == pytest.approx(expected)


def test_smoothing_adds_instances_to_the_category_validity():
    assert maximum_collocation(feature_with((3, 1, 0)), CONCEPTS, smoothing=2) == pytest.approx(
        [3 / 4 * 4 / 5]
    )


def test_an_unknown_cell_is_not_a_no():
    assert category_validity([[1], [np.nan], [0]], ["a", "a", "b"]).tolist() == [[1], [0]]


def test_a_negative_value_is_refused_even_beside_an_unknown():
    with pytest.raises(ValueError, match="Negative"):
        maximum_collocation([[-1], [np.nan]], ["a", "b"])


def test_the_transformer_scales_named_columns():
    X = pd.DataFrame(
        np.hstack([feature_with((1, 0, 0)), feature_with((3, 1, 2))]), columns=["p", "q"]
    )
    weighted = (
        CollocationWeighting(power=2).set_output(transform="pandas").fit_transform(X, CONCEPTS)
    )
    assert weighted.iloc[0].to_dict() == pytest.approx({"p": 1 / 9, "q": 1 / 4})


def test_the_transformer_follows_scikit_learn():
    results = check_estimator(CollocationWeighting(), on_skip=None)
    assert {result["status"] for result in results} <= {"passed", "skipped"}
