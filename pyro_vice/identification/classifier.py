"""Collocation-weighted sparse classification (Yu, "Exploring feature collocation for semantic
concept identification") as a scikit-learn classifier."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import validate_data

from pyro_vice.errors import InputError
from pyro_vice.identification.collocation import (
    Floats,
    check_no_negatives,
    check_setting,
    checked_queries,
)
from pyro_vice.identification.dictionary import Dictionary, Solution
from pyro_vice.identification.selection import CANDIDATES, choose_settings
from pyro_vice.identification.solvers import VARIANTS


@dataclass(frozen=True)
class Explanation:
    """Says which training instances and which features carried one decision.

    Both series hold shares that sum to 1, largest first. They are empty when the query has nothing
    in common with any concept.
    """

    concept: Any
    instances: pd.Series  # by training row: its label in a DataFrame, or else its position
    features: pd.Series


class CollocationClassifier(ClassifierMixin, BaseEstimator):
    """Name the concept whose own instances best rebuild a list of features.

    Features are weighted by their maximum collocation, a query is written as a sparse combination
    of the training instances, and the concept whose own part of that combination leaves the
    smallest residual wins. Rows of `X` are instances (1 yes, 0 no, NaN unknown) and `y` names
    their concepts. Settings left at "auto" are chosen by cross-validation inside `fit`.

    Parameters
    ----------
    variant : "nonnegative", "lasso" or "l1_error"
    weight_power : the power of the collocation weights; 0 is none and 1 is the paper's
    smoothing : see `maximum_collocation`
    noise_discount : how far to shrink the directions in which instances of one concept differ
    atoms : combine the "instances" themselves, or the concepts' "means"
    normalize : scale every instance to unit length, so that ticking readily counts for nothing
    penalty : the paper's mu, as a share (between 0 and 1) of the loss's steepest slope at zero

    Attributes
    ----------
    classes_ : the concepts, sorted
    settings_ : the parameters with every "auto" resolved
    weights_ : each feature's weight

    >>> X = [[1, 1, 0], [1, 0, 0], [0, 1, 1], [0, 0, 1]]
    >>> model = CollocationClassifier().fit(X, ["cat", "cat", "eel", "eel"])
    >>> model.rank([[0, np.nan, 1]]).tolist()
    [['eel', 'cat']]
    """

    def __init__(
        self,
        variant: str = "nonnegative",
        *,
        weight_power: float | str = "auto",
        smoothing: float | str = "auto",
        noise_discount: float | str = "auto",
        atoms: str = "auto",
        normalize: bool = True,
        penalty: float | str = "auto",
    ) -> None:
        self.variant = variant
        self.weight_power = weight_power
        self.smoothing = smoothing
        self.noise_discount = noise_discount
        self.atoms = atoms
        self.normalize = normalize
        self.penalty = penalty

    @classmethod
    def from_paper(cls, variant: str = "nonnegative", **changes: Any) -> Self:
        """Return the method as the paper states it, with `changes` to any parameter."""
        paper = cls(
            variant,
            weight_power=1,
            smoothing=0,
            noise_discount=0,
            atoms="instances",
            normalize=False,
        )
        return paper.set_params(**changes)

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn the concepts. If `groups` names each row's rater, whole raters are held out."""
        self._check_parameters()
        instances, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        check_no_negatives(instances)
        check_consistent_length(instances, groups)
        # Not `check_classification_targets`: it warns of few instances a class, the usual case.
        if np.issubdtype(np.asarray(y).dtype, np.floating) and np.mod(y, 1).any():
            raise InputError("Unknown label type: continuous. y must name each row's concept.")
        type_of_target(np.asarray(y)[:1], input_name="y", raise_unknown=True)
        self.classes_, concepts = np.unique(y, return_inverse=True)
        raters = None if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1]
        self.settings_ = choose_settings(instances, concepts, raters, self.get_params())
        self._dictionary = Dictionary(instances, concepts, self.settings_)
        self._row_labels = X.index if isinstance(X, pd.DataFrame) else None
        self.weights_ = self._dictionary.weights
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the best concept for each row."""
        return self.rank(X)[:, 0]

    def rank(self, X: ArrayLike) -> NDArray[Any]:
        """Order the concepts for each row, smallest residual first. The nearer mean wins a tie."""
        ranking = self.match(X).ranking
        return self.classes_[ranking]

    def residuals(self, X: ArrayLike) -> Floats:
        """Return what each concept leaves unexplained, as rows x `classes_`."""
        return self.match(X).residuals

    def match(self, X: ArrayLike) -> Solution:
        """Solve once for the `codes`, the `residuals` and the `ranking` of class positions."""
        queries = checked_queries(self, X)
        return self._dictionary.match(queries)

    def explain(self, X: ArrayLike) -> list[Explanation]:
        """Say for each row which training instances and features carried its prediction."""
        queries = checked_queries(self, X)
        match = self._dictionary.match(queries)
        names = getattr(self, "feature_names_in_", None)
        explanations = []
        for query, code, concept in zip(queries, match.codes, match.ranking[:, 0], strict=True):
            by_instance, by_feature = self._dictionary.support(query, code, concept)
            explanations.append(
                Explanation(
                    self.classes_[concept],
                    _largest_first(by_instance, self._row_labels),
                    _largest_first(by_feature, names),
                )
            )
        return explanations

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.positive_only = True
        # scikit-learn's yardstick is blobs in a plane, which are not lists of features.
        tags.classifier_tags.poor_score = True
        return tags

    def _check_parameters(self) -> None:
        for name, choices in (("variant", VARIANTS), ("atoms", ("auto", *CANDIDATES["atoms"]))):
            if (value := getattr(self, name)) not in choices:
                raise InputError(f"`{name}` must be one of {', '.join(choices)}, not {value!r}.")
        for name in ("weight_power", "smoothing", "noise_discount", "penalty"):
            if (value := getattr(self, name)) != "auto":
                check_setting(name, value)
        if self.penalty != "auto" and not 0 < float(self.penalty) < 1:
            raise InputError(f"`penalty` must lie between 0 and 1, not {self.penalty!r}.")


def _largest_first(shares: Floats, labels: Any) -> pd.Series:
    series = pd.Series(shares, index=labels)
    return series[series != 0].sort_values(ascending=False, kind="stable")
