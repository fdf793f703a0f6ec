"""How well a feature marks out a concept: cue validity, category validity and their product.

Throughout, `X` is instances x features with 1 for yes, 0 for no and NaN for unknown, and `y` names
each instance's concept. A fraction counts as part of a yes; a larger number counts as one yes.
"""

from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_X_y
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from pyro_vice.errors import InputError

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


def cue_validity(X: ArrayLike, y: ArrayLike) -> Floats:
    """Return p(concept | feature) as sorted concepts x features. A feature never seen gets 0."""
    return _validities(*_checked(X, y))[0]


def category_validity(X: ArrayLike, y: ArrayLike) -> Floats:
    """Return p(feature | concept) as sorted concepts x features."""
    return _validities(*_checked(X, y))[1]


def maximum_collocation(X: ArrayLike, y: ArrayLike, *, smoothing: float = 0.0) -> Floats:
    """Return each feature's largest product of p(concept | feature) and p(feature | concept).

    `smoothing` adds that many instances, half of them with the feature, to each p(feature |
    concept), which a few raters estimate poorly.

    >>> maximum_collocation([[1, 1], [1, 1], [0, 1], [0, 0]], ["cat", "cat", "eel", "eel"]).round(2)
    array([1.  , 0.67])
    """
    check_setting("smoothing", smoothing)
    return collocation_weights(*_checked(X, y), smoothing)


class CollocationWeighting(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Multiply each feature by its maximum collocation to the power `power` (the paper: 1).

    `fit` sets `weights_`. See `maximum_collocation` for `smoothing`.

    >>> X, y = [[1, 1], [1, 1], [0, 1], [0, 0]], ["cat", "cat", "eel", "eel"]
    >>> CollocationWeighting().fit(X, y).transform([[1, 1]]).round(2)
    array([[1.  , 0.67]])
    """

    def __init__(self, power: float = 1.0, smoothing: float = 0.0) -> None:
        self.power = power
        self.smoothing = smoothing

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_setting("power", self.power)
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        self.weights_ = maximum_collocation(X, y, smoothing=self.smoothing) ** self.power
        return self

    def transform(self, X: ArrayLike) -> Floats:
        return checked_queries(self, X) * self.weights_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.positive_only = True
        tags.target_tags.required = True
        return tags


def check_setting(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise InputError(f"`{name}` must be a number of 0 or more, not {value!r}.")


def check_no_negatives(X: Floats) -> None:
    # A NaN would hide a negative from scikit-learn's check, which takes the minimum.
    check_non_negative(np.nan_to_num(X), "collocation: write 1 for yes, 0 for no, NaN for unknown")


def checked_queries(estimator: BaseEstimator, X: ArrayLike) -> Floats:
    check_is_fitted(estimator)
    rows = validate_data(estimator, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
    check_no_negatives(rows)
    return rows


def collocation_weights(instances: Floats, concepts: Indices, smoothing: float) -> Floats:
    """Do as `maximum_collocation`, on checked input that has no unknown cells."""
    cue, category = _validities(instances, concepts, smoothing)
    return (cue * category).max(axis=0)


def concept_sums(rows: Floats, concepts: Indices) -> Floats:
    members = sparse.csr_array((np.ones(len(rows)), (concepts, np.arange(len(rows)))))
    return members @ rows


def concept_means(rows: Floats, concepts: Indices) -> Floats:
    return concept_sums(rows, concepts) / np.bincount(concepts)[:, None]


def fill_unknown(instances: Floats, concepts: Indices) -> Floats:
    """Give an unknown cell its concept's mean on that feature, or else the feature's mean."""
    known = ~np.isnan(instances)
    if known.all():
        return instances
    sums = concept_sums(np.nan_to_num(instances), concepts)
    counts = concept_sums(known.astype(float), concepts)
    overall = sums.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
    means = np.where(counts > 0, sums / np.maximum(counts, 1), overall)
    return np.where(known, instances, means[concepts])


def _checked(X: ArrayLike, y: ArrayLike) -> tuple[Floats, Indices]:
    instances, labels = check_X_y(X, y, dtype=np.float64, ensure_all_finite="allow-nan")
    check_no_negatives(instances)
    concepts = np.unique(labels, return_inverse=True)[1]
    return fill_unknown(instances, concepts), concepts


def _validities(
    instances: Floats, concepts: Indices, smoothing: float = 0.0
) -> tuple[Floats, Floats]:
    counts = concept_sums(np.minimum(instances, 1), concepts)
    totals = counts.sum(axis=0)
    category = (counts + smoothing / 2) / (np.bincount(concepts)[:, None] + smoothing)
    return counts / np.where(totals > 0, totals, 1), category
