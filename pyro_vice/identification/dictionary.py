"""The weighted dictionary of one choice of settings, and how a query is matched against it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd

from pyro_vice.identification.collocation import (
    Floats,
    Indices,
    collocation_weights,
    concept_means,
    fill_unknown,
)
from pyro_vice.identification.solvers import sparse_codes

Columns = NDArray[np.bool_] | slice

_MAX_NOISE_DIRECTIONS = 32


@dataclass(frozen=True)
class Parameters:
    """These are the parameters of `CollocationClassifier`, with none left at "auto"."""

    variant: str
    weight_power: float
    smoothing: float
    noise_discount: float
    atoms: str
    normalize: bool
    penalty: float


class Solution(NamedTuple):
    codes: Floats  # queries x atoms
    residuals: Floats  # queries x concepts
    ranking: Indices  # queries x concepts, best first


class Dictionary:
    """Holds the training instances, weighted by collocation. `concepts` counts up from 0."""

    def __init__(self, instances: Floats, concepts: Indices, settings: Parameters) -> None:
        instances = fill_unknown(instances, concepts)
        self.settings = settings
        self.concepts = concepts
        self.weights = (
            collocation_weights(instances, concepts, settings.smoothing) ** settings.weight_power
        )
        weighted = instances * self.weights
        self._instances = weighted / self._lengths(weighted)
        means = concept_means(self._instances, concepts)
        self._noise = _noise_factors(self._instances - means[concepts], settings.noise_discount)

        # Lengths are taken over all features, so that a concept which barely has the known
        # features of a partial query is not stretched to fit them.
        discount = _Discount(self._noise)
        self._means = means / self._lengths(discount(means))
        if settings.atoms == "means":
            self._atoms, self.atom_concepts = self._means, np.arange(len(means))
        else:
            self._atoms = self._instances / self._lengths(discount(self._instances))
            self.atom_concepts = concepts

    def match(self, queries: Floats) -> Solution:
        """Code the queries on their known features, and rank the concepts by residual."""
        codes = np.empty((len(queries), len(self._atoms)))
        residuals = np.empty((len(queries), len(self._means)))
        for rows, known, discount, targets in self._targets(queries):
            atoms = discount(self._atoms[:, known])
            codes[rows] = sparse_codes(atoms, targets, self.settings.variant, self.settings.penalty)
            residuals[rows] = self._residuals(atoms, targets, codes[rows])
        # Most concepts get no coefficient and tie; the distance to their mean orders those.
        return Solution(codes, residuals, np.lexsort((self.distances(queries), residuals)))

    def distances(self, queries: Floats) -> Floats:
        """Return the squared distances to the concepts' means, less a constant for each query."""
        distances = np.empty((len(queries), len(self._means)))
        for rows, known, discount, targets in self._targets(queries):
            means = discount(self._means[:, known])
            distances[rows] = (means**2).sum(axis=1) - 2 * targets @ means.T
        return distances

    def support(self, query: Floats, code: Floats, concept: int) -> tuple[Floats, Floats]:
        """Divide a query's overlap with a concept among the instances, and among the features."""
        known = ~np.isnan(query)
        discount = _Discount(self._noise[:, known])
        own = np.where(self.atom_concepts == concept, code, 0)
        weighted = query[known] * self.weights[known]
        by_feature = np.zeros(len(query))
        by_feature[known] = weighted * discount(discount(own @ self._atoms[:, known]))
        probe = discount(discount(weighted))
        if self.settings.atoms == "means":
            by_instance = own[self.concepts] * (self._instances[:, known] @ probe)
        else:
            by_instance = own * (self._atoms[:, known] @ probe)
        return _shares(by_instance), _shares(by_feature)

    def _targets(self, queries: Floats) -> Iterator[tuple[list[int], Columns, "_Discount", Floats]]:
        for rows, known in _rows_by_known_features(queries):
            discount = _Discount(self._noise[:, known])
            targets = discount(queries[rows][:, known] * self.weights[known])
            yield rows, known, discount, targets / self._lengths(targets)

    def _residuals(self, atoms: Floats, targets: Floats, codes: Floats) -> Floats:
        untouched = np.linalg.norm(targets, axis=1, keepdims=True)
        residuals = np.repeat(untouched, len(self._means), axis=1)
        for concept in np.unique(self.atom_concepts[codes.any(axis=0)]):
            own = self.atom_concepts == concept
            rows = codes[:, own].any(axis=1)
            errors = targets[rows] - codes[np.ix_(rows, own)] @ atoms[own]
            residuals[rows, concept] = np.linalg.norm(errors, axis=1)
        return residuals

    def _lengths(self, rows: Floats) -> Floats | float:
        if not self.settings.normalize:
            return 1.0
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        return np.where(lengths > 0, lengths, 1)


class _Discount:
    """Multiplication by (I + N'N)^(-1/2), which shrinks the directions of the noise factors N."""

    def __init__(self, noise: Floats) -> None:
        variances, mixtures = np.linalg.eigh(noise @ noise.T)
        roots = np.sqrt(1 + np.maximum(variances, 0))
        self._factors = mixtures.T @ noise
        self._shrinkage = 1 / (roots * (1 + roots))

    def __call__(self, rows: Floats) -> Floats:
        if not len(self._factors):
            return rows
        return rows - (rows @ self._factors.T * self._shrinkage) @ self._factors


def _noise_factors(deviations: Floats, strength: float) -> Floats:
    """The main ways in which instances of one concept differ, such as a rater's own habits."""
    total = (deviations**2).sum()
    if strength == 0 or total < 1e-20:
        return np.empty((0, deviations.shape[1]))
    count = min(_MAX_NOISE_DIRECTIONS, *deviations.shape)
    _, sizes, directions = randomized_svd(deviations, count, n_iter=3, random_state=0)
    mean_variance = total / min(deviations.shape)
    return directions * (sizes * np.sqrt(strength / mean_variance))[:, None]


def _rows_by_known_features(queries: Floats) -> Iterator[tuple[list[int], Columns]]:
    known = ~np.isnan(queries)
    alike: dict[bytes, list[int]] = {}
    for row, pattern in enumerate(known):
        alike.setdefault(pattern.tobytes(), []).append(row)
    for rows in alike.values():
        # A slice saves a copy of the dictionary in the usual case.
        yield rows, slice(None) if known[rows[0]].all() else known[rows[0]]


def _shares(parts: Floats) -> Floats:
    return parts / (parts.sum() or 1)
