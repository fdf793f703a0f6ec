"""Rank concepts for a short list of features: "has a tail, cannot swim"."""

import difflib
import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy.special import softmax

from pyro_vice.errors import InputError
from pyro_vice.identification.collocation import Floats
from pyro_vice.identification.ratings import Ratings, label_key
from pyro_vice.phrases import quoted

# In raters. The first stands when no cell has two answers to compare.
_PRIOR_STRENGTHS = (1.0, 0.125, 0.25, 0.5, 2.0, 4.0, 8.0)


def rank_concepts(
    ratings: Ratings, has: str | Iterable[str] = (), lacks: str | Iterable[str] = ()
) -> pd.DataFrame:
    """Rank the concepts by how well they fit the features that one `has` and `lacks`.

    The table gives each `concept`, its `probability`, and how many raters agree on each feature.
    Features that are not listed are unknown, not absent, so only the listed ones count: their
    category validities, smoothed towards each feature's base rate, are multiplied. Concepts that
    were rated on none of the features are left out.
    """
    present, absent = _positions(has, ratings.features), _positions(lacks, ratings.features)
    if both := [ratings.features[feature] for feature in present if feature in absent]:
        raise InputError(f"{quoted(both)} is listed as both present and absent. Keep one.")
    if not present and not absent:
        raise InputError("List at least one feature that the concept has or lacks.")
    yes, answers = ratings.counts()
    base_rates = (yes.sum(axis=0) + 0.5) / (answers.sum(axis=0) + 1)
    strength = _prior_strength(yes, answers, base_rates)

    agreeing = np.hstack([yes[:, present], (answers - yes)[:, absent]])
    asked = answers[:, present + absent]
    prior = np.concatenate([base_rates[present], 1 - base_rates[absent]])
    evidence = np.log((agreeing + strength * prior) / (asked + strength)).sum(axis=1)
    rated = np.flatnonzero(asked.any(axis=1))
    if not len(rated):
        raise InputError("No rater answered any of the listed features. List another.")
    order = rated[np.argsort(-evidence[rated].round(10), kind="stable")]

    headings = [f"+ {ratings.features[feature]}" for feature in present]
    headings += [f"- {ratings.features[feature]}" for feature in absent]
    table = pd.DataFrame(
        {
            "concept": [ratings.words[word] for word in order],
            "probability": softmax(evidence[order]),
        }
    )
    for heading, some, of in zip(headings, agreeing[order].T, asked[order].T, strict=True):
        table[heading] = [f"{a:.0f} of {b:.0f}" for a, b in zip(some, of, strict=True)]
    return table


def _prior_strength(yes: Floats, answers: Floats, base_rates: Floats) -> float:
    """The strength under which each answer is best predicted from the other raters' answers."""
    words, features = np.nonzero(answers > 1)
    total, said_yes, rate = answers[words, features], yes[words, features], base_rates[features]

    def log_likelihood(strength: float) -> float:
        return sum(
            float(
                count @ np.log((np.maximum(count - 1, 0) + strength * p) / (total - 1 + strength))
            )
            for count, p in ((said_yes, rate), (total - said_yes, 1 - rate))
        )

    return max(_PRIOR_STRENGTHS, key=log_likelihood)


def _positions(typed: str | Iterable[str], features: Sequence[str]) -> list[int]:
    position_of = {label_key(feature): position for position, feature in enumerate(features)}
    names = []
    for text in [typed] if isinstance(typed, str) else typed:
        # A comma separates features, unless it is part of a feature's name.
        names += [text] if label_key(text) in position_of else text.split(",")
    names = [name.strip() for name in names if name.strip()]
    if unknown := [name for name in names if label_key(name) not in position_of]:
        raise InputError("\n".join(_no_such_feature(name, features) for name in unknown))
    return list(dict.fromkeys(position_of[label_key(name)] for name in names))


def _no_such_feature(name: str, features: Sequence[str]) -> str:
    by_key = {label_key(feature): feature for feature in features}
    key = label_key(name)
    containing = sorted((other for other in by_key if key in other), key=len)
    nearest = list(dict.fromkeys(containing[:3] + difflib.get_close_matches(key, by_key, n=3)))
    if not nearest:
        advice = f"Use the tables' headings, such as {quoted(features[:3])}."
    else:
        advice = f"The nearest: {quoted([by_key[other] for other in nearest], 6)}."
    if re.search(r"\b(no|not|cannot|never)\b|n't\b", key):
        advice += " To deny a feature, list it under `lacks`."
    return f"No feature is named {name!r}. {advice}"
