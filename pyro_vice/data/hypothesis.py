"""A hypothesis: properties of the items that people's choices may follow."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Property:
    """One column of a hypothesis."""

    name: str
    values: NDArray[np.float64]  # items x 1, from 0 to 1; or items x categories, one 1 in a row
    categories: tuple[str, ...] = ()

    @property
    def kind(self) -> str:
        if self.categories:
            return "categorical"
        return "binary" if len(np.unique(self.values)) == 2 else "graded"

    @property
    def dimensions(self) -> tuple[str, ...]:
        """The names that the informed prior gives to the dimensions for this property."""
        return tuple(f"{self.name}: {category}" for category in self.categories) or (self.name,)

    @cached_property
    def step(self) -> float:
        """The difference in value for which an effect is stated, as a share of the range.

        It is the typical difference between two items, where each pair counts as much as it bears
        on the effect. For a binary column that is the whole range, however rare the property is.
        """
        if self.kind != "graded":
            return 1.0
        squares = np.square((self.values - self.values.mean()) / np.ptp(self.values))
        # Over all pairs, this is the root of mean(difference^4) / mean(difference^2).
        return float(np.sqrt(np.square(squares).mean() / squares.mean() + 3 * squares.mean()))

    @cached_property
    def vectors(self) -> NDArray[np.float64]:
        """The values, centred and such that two items a step apart have a squared distance of 2.

        Up to a term for each item, their dot product is then 1 less than that of two equal items.
        """
        stretch = 1 if self.categories else 2**0.5 / (self.step * np.ptp(self.values))
        return np.asarray(stretch * (self.values - self.values.mean(0)))

    def is_opposite_of(self, other: "Property") -> bool:
        """Whether the two mirror each other, as `reptile` and `tool` do if nothing is neither."""
        if self.categories or other.categories:
            return False
        return bool(np.allclose(self.vectors, -other.vectors))


def membership(hypothesis: Sequence[Property]) -> tuple[NDArray[np.float32], tuple[str, ...]]:
    """Return items x named dimensions, and the names, as `HypothesisPrior` takes them."""
    values = np.hstack([column.values for column in hypothesis]).astype(np.float32)
    return values, tuple(name for column in hypothesis for name in column.dimensions)


def fingerprint(hypothesis: Sequence[Property]) -> str:
    """Return a hash of the names and the values."""
    values, names = membership(hypothesis)
    return hashlib.sha256(repr(names).encode() + values.tobytes()).hexdigest()
