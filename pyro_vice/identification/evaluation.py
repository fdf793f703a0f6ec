"""Leave one rater out: train on the others, and name each word from that rater's features."""

import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from pyro_vice.errors import InputError
from pyro_vice.identification.classifier import CollocationClassifier
from pyro_vice.identification.collocation import Floats
from pyro_vice.identification.ratings import Ratings
from pyro_vice.identification.selection import ranks_of
from pyro_vice.phrases import counted, quoted

log = logging.getLogger(__name__)

ALL_WORDS = "all words"


class Fold(NamedTuple):
    rater: str
    training: Floats
    training_words: Any
    training_raters: Any
    queries: Floats
    words: Any


def baselines() -> dict[str, BaseEstimator]:
    """Return the paper's three comparisons, at scikit-learn's defaults but for one neighbour."""
    models = {
        "nearest neighbour": KNeighborsClassifier(n_neighbors=1),
        "logistic regression": LogisticRegression(max_iter=1000),
        "decision tree": DecisionTreeClassifier(random_state=0),
    }
    return {
        name: make_pipeline(SimpleImputer(keep_empty_features=True), model)
        for name, model in models.items()
    }


def rater_folds(ratings: Ratings) -> Iterator[Fold]:
    """Each set of words is a task of its own. A word needs a second rater to be a query."""
    sets = ratings.sets()
    for some in sets:
        _check_can_hold_out(some)
    for some in sets:
        instances, positions, raters = some.instances()
        words = np.array(some.words, dtype=object)[positions]
        is_shared = np.bincount(positions)[positions] > 1
        if len(lone := words[~is_shared]):
            log.warning(
                f"{counted(len(lone), 'word')} cannot be tested, for want of a second rater: "
                f"{quoted(lone)}."
            )
        for number, rater in enumerate(some.raters):
            others, own = raters != number, (raters == number) & is_shared
            yield Fold(
                rater, instances[others], words[others], raters[others], instances[own], words[own]
            )


def leave_one_rater_out(ratings: Ratings, models: Mapping[str, BaseEstimator]) -> pd.DataFrame:
    """Train each model without one rater at a time, and name that rater's words.

    The table has the `prediction` for each `method`, held-out `rater` and `word`.
    For a `CollocationClassifier`, `rank` and `residual` are those of the true word.
    """
    parts = []
    for fold in rater_folds(ratings):
        log.info(f"Holding out {fold.rater}")
        for name, template in models.items():
            answers = _answers(clone(template), fold)
            labels = {"method": name, "rater": fold.rater, "word": fold.words}
            parts.append(pd.DataFrame(labels | answers))
    return pd.concat(parts, ignore_index=True)


def accuracy_table(
    predictions: pd.DataFrame, domains: Mapping[str, Sequence[str]] | None = None
) -> pd.DataFrame:
    """Tabulate the number of `words` and each method's accuracy, by domain and over all words."""
    correct = predictions["prediction"] == predictions["word"]
    rows = []
    for domain, words in [*(domains or {}).items(), (ALL_WORDS, predictions["word"])]:
        if (inside := predictions["word"].isin(words)).any():
            means = correct[inside].groupby(predictions["method"], sort=False).mean()
            rows.append({"domain": domain, "words": predictions["word"][inside].nunique(), **means})
    return pd.DataFrame(rows)


def concept_table(
    predictions: pd.DataFrame, domains: Mapping[str, Sequence[str]] | None = None
) -> pd.DataFrame:
    """Tabulate the paper's Figure 1 from the predictions of one `CollocationClassifier`.

    `rank` orders the words by their mean `residual`; 1 is the least ambiguous. A word in two
    domains has two rows.
    """
    wrong = predictions["prediction"] != predictions["word"]
    table = pd.DataFrame({"residual": predictions.groupby("word")["residual"].mean()})
    table["rank"] = table["residual"].rank(method="min").astype(int)
    table["accuracy"] = (~wrong).groupby(predictions["word"]).mean()
    confusions = predictions[wrong].groupby("word")["prediction"].agg(lambda row: row.mode()[0])
    table["mistaken_for"] = [confusions.get(word, "") for word in table.index]
    members = pd.Series(domains or {ALL_WORDS: list(table.index)}, name="word").explode()
    rows = members.rename_axis("domain").reset_index().join(table, on="word", how="inner")
    return rows.sort_values(["rank", "word"], ignore_index=True)


def _answers(model: Any, fold: Fold) -> dict[str, Any]:
    if not isinstance(model, CollocationClassifier):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The number of unique classes")
            return {
                "prediction": model.fit(fold.training, fold.training_words).predict(fold.queries)
            }
    match = model.fit(fold.training, fold.training_words, fold.training_raters).match(fold.queries)
    truth = np.searchsorted(model.classes_, fold.words)
    return {
        "prediction": model.classes_[match.ranking[:, 0]],
        "rank": ranks_of(truth, match.ranking),
        "residual": match.residuals[np.arange(len(truth)), truth],
    }


def _check_can_hold_out(ratings: Ratings) -> None:
    if len(ratings.raters) < 2:
        raise InputError(
            f"No other table has any of the words in {ratings.raters[0]} "
            f"({quoted(ratings.words, 3)}). To hold a rater out, give one table for each of two "
            "or more raters, with the same words in the first column. To rank concepts from one "
            "table, list features with `has`."
        )
    judged = ~np.isnan(ratings.values).all(axis=2)
    for number, rater in enumerate(ratings.raters):
        if np.delete(judged, number, axis=0).any(axis=0).sum() < 2:
            raise InputError(
                f"Without {rater}, only one word is left to choose from. Give each rater's table "
                "two or more words, one a row."
            )
