import numpy as np
import pandas as pd
import pytest

from pyro_vice.errors import InputError
from pyro_vice.identification import CollocationClassifier
from pyro_vice.identification.evaluation import (
    accuracy_table,
    baselines,
    concept_table,
    leave_one_rater_out,
    rater_folds,
)
from pyro_vice.identification.ratings import read_ratings


def rater(words, cells=None):
    return pd.DataFrame(np.eye(len(words)) if cells is None else cells, index=list(words))


def test_the_held_out_rater_teaches_nothing():
    swapped = rater("abc", [[0, 1, 0], [1, 0, 0], [0, 0, 1]])
    models = {"ours": CollocationClassifier(), **baselines()}
    predictions = leave_one_rater_out(read_ratings([rater("abc"), swapped]), models)
    assert predictions.groupby(["method", "rater"])["prediction"].sum().tolist() == ["bac"] * 8


def test_sets_of_words_are_separate_tasks_and_lone_words_are_not_asked(caplog):
    folds = list(rater_folds(read_ratings([rater("ab"), rater("xy"), rater("abc"), rater("xy")])))
    assert [("".join(fold.training_words), "".join(fold.words)) for fold in folds] == [
        ("abc", "ab"),
        ("ab", "ab"),
        ("xy", "xy"),
        ("xy", "xy"),
    ]
    assert "1 word cannot be tested" in caplog.text


@pytest.mark.parametrize(
    ("words", "message"), [(["ab", "xy"], "two or more raters"), (["a", "ab"], "only one word")]
)
def test_too_little_to_hold_out(words, message):
    with pytest.raises(InputError, match=message):
        list(rater_folds(read_ratings([rater(some) for some in words])))


def test_the_tables_count_a_word_in_each_of_its_domains_and_once_overall():
    predictions = pd.DataFrame(
        {
            "method": "ours",
            "word": list("aabbcc"),
            "prediction": list("aabcaa"),
            "residual": [0.3, 0.5, 0.1, 0.3, 0.9, 0.9],
        }
    )
    domains = {"first": ["a", "b"], "second": ["b", "c"]}
    assert accuracy_table(predictions, domains).to_numpy().tolist() == [
        ["first", 2, 0.75],
        ["second", 2, 0.25],
        ["all words", 3, 0.5],
    ]
    concepts = concept_table(predictions, domains)[["word", "rank", "accuracy", "mistaken_for"]]
    assert concepts.to_numpy().tolist() == [
        ["b", 1, 0.5, "c"],
        ["b", 1, 0.5, "c"],
        ["a", 2, 1.0, ""],
        ["c", 3, 0.0, "a"],
    ]


def test_the_default_beats_the_paper_and_logistic_regression_on_human_raters(real_data):
    ratings = read_ratings(sorted((real_data / "leuven").glob("animal_rater*.csv")))
    models = {
        "default": CollocationClassifier(),
        "paper": CollocationClassifier.from_paper(penalty=0.05),
        "logistic": baselines()["logistic regression"],
    }
    fold = next(rater_folds(ratings))  # the benchmark holds out all eight
    default, paper, logistic = (
        model.fit(fold.training, fold.training_words).score(fold.queries, fold.words)
        for model in models.values()
    )
    assert len(fold.words) == 129
    assert default > logistic > paper
