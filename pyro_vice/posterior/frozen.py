"""The result of inference, as labelled arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, ndtri

from pyro_vice.errors import InputError

Floats = NDArray[np.floating[Any]]


@dataclass(frozen=True, eq=False)
class Posterior:
    """Items x dimensions weights, unrectified. A point estimate has a scale of zero.

    Where the weights are correlated, `draws` (draws x items x dimensions) carries that, and
    `loc` and `scale` are their marginal moments.
    """

    loc: Floats
    scale: Floats
    items: tuple[str, ...]
    task: str = "odd-one-out"
    dimensions: tuple[str, ...] = ()  # default: dim_1, dim_2, ...
    draws: Floats | None = None

    def __post_init__(self) -> None:
        loc, scale = (np.ascontiguousarray(x, dtype=np.float32) for x in (self.loc, self.scale))
        if loc.ndim != 2 or loc.shape != scale.shape or len(loc) != len(self.items):
            raise InputError(
                f"loc {loc.shape} and scale {scale.shape} must both be {len(self.items)} items "
                "by the dimensions."
            )
        if not (np.isfinite(loc).all() and np.isfinite(scale).all() and (scale >= 0).all()):
            raise InputError("loc and scale must be finite, and scale must not be negative.")
        names = tuple(self.dimensions) or numbered(loc.shape[1])
        if len(names) != loc.shape[1]:
            raise InputError(f"{len(names)} names were given for {loc.shape[1]} dimensions.")
        for name, value in (("loc", loc), ("scale", scale), ("dimensions", names)):
            object.__setattr__(self, name, value)

    def __repr__(self) -> str:
        return f"Posterior({len(self.items):,} items, {len(self.dimensions)} dimensions)"

    @property
    def embedding(self) -> Floats:
        """The non-negative embedding: the rectified loc, which is the posterior median."""
        return np.maximum(self.loc, 0)

    @property
    def is_point(self) -> bool:
        return not self.scale.any()

    def mean(self) -> Floats:
        """The posterior mean of the rectified weights."""
        z = np.clip(self.loc / np.maximum(self.scale, 1e-12), -12, 12)
        return self.loc * ndtr(z) + self.scale * np.exp(-z * z / 2) / (2 * np.pi) ** 0.5

    def interval(self, mass: float = 0.9) -> tuple[Floats, Floats]:
        """The central credible interval of each rectified weight."""
        check_mass(mass)
        reach = float(ndtri(0.5 + mass / 2)) * self.scale
        return np.maximum(self.loc - reach, 0), np.maximum(self.loc + reach, 0)

    def select(self, columns: ArrayLike) -> "Posterior":
        """Some of the dimensions, by position or by mask."""
        chosen = np.arange(len(self.dimensions))[np.asarray(columns)]
        return replace(
            self,
            loc=self.loc[:, chosen],
            scale=self.scale[:, chosen],
            dimensions=tuple(self.dimensions[column] for column in chosen),
            draws=None if self.draws is None else self.draws[:, :, chosen],
        )

    def sample(self, count: int, seed: int = 0, mirrored: bool = True) -> Iterator[Floats]:
        """Up to `count` draws of the weights, one at a time; a point estimate has one.

        Mirrored draws come in pairs on either side of the loc, which makes an average steadier.
        """
        if self.is_point:
            yield self.loc
        elif self.draws is not None:
            yield from self.draws[:count]
        else:
            random = np.random.default_rng(seed)
            for draw in range(count):
                if not mirrored or draw % 2 == 0:
                    noise = self.scale * random.standard_normal(self.loc.shape, dtype=np.float32)
                    yield self.loc + noise
                else:
                    yield self.loc - noise


def numbered(count: int, names: Sequence[str | None] = ()) -> tuple[str, ...]:
    """dim_1, dim_2, ..., except where `names` gives one."""
    given = [*names, *[None] * count]
    return tuple(given[column] or f"dim_{column + 1}" for column in range(count))


def check_mass(mass: float) -> None:
    if not 0 < mass < 1:
        raise InputError(f"An interval's mass must lie between 0 and 1, such as 0.9; not {mass}.")
