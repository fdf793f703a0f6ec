"""The result of inference, as labelled arrays."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, ndtri

from pyro_vice.data.judgments import Design
from pyro_vice.errors import InputError
from pyro_vice.settings import CIRCLE, CONTINUUM, FEATURE

Floats = NDArray[np.floating[Any]]
Draw = dict[str, Floats]  # one value of the "weights", and of every other latent site


@dataclass(frozen=True, eq=False)
class Posterior:
    """What is known of a model's latent sites, whether from a guide, a consensus or chains.

    `loc` and `scale` are items x dimensions: a feature's weights, unrectified, or the positions
    along a continuum. On a circle they are half the angle in radians. A point estimate has a
    scale of zero. Where the weights are correlated, `draws` (draws x items x dimensions)
    carries that, and `loc` and `scale` are their marginal moments.
    """

    loc: Floats
    scale: Floats
    items: tuple[str, ...]
    design: Design = field(default_factory=Design)
    dimensions: tuple[str, ...] = ()  # default: dim_1, dim_2, ...
    draws: Floats | None = None
    sites: Mapping[str, Floats] = field(default_factory=dict)  # the other sites' draws
    axes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # a site's last axes' names
    likelihood: tuple[Any, ...] = ()  # its parts; none is the paper's rule
    chains: int = 0  # how many Markov chains lie end to end in the draws; 0 if independent

    kinds: tuple[str, ...] = ()  # of the dimensions; default: all are features
    widening: tuple[float, ...] = ()  # by how much each dimension's intervals exceed its scale's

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
        checked: dict[str, Any] = {"loc": loc, "scale": scale, "dimensions": names}
        checked["kinds"] = tuple(self.kinds) or (FEATURE,) * len(names)
        checked["widening"] = tuple(self.widening) or (1.0,) * len(names)
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def __repr__(self) -> str:
        return f"Posterior({len(self.items):,} items, {len(self.dimensions)} dimensions)"

    @property
    def is_feature(self) -> NDArray[np.bool_]:
        return np.array(self.kinds, dtype=object) == FEATURE

    @property
    def embedding(self) -> Floats:
        """The loc, which is the posterior median, as it is read and never negative.

        A feature is rectified, a continuum starts at zero, and a circle is in degrees.
        """
        return self._as_read(self.loc)

    def _as_read(self, values: Floats) -> Floats:
        """Values near the loc. Those of a continuum or a circle may pass its ends."""
        kinds = np.array(self.kinds, dtype=object)
        angles = np.degrees(2 * (values - self.loc)) + np.degrees(2 * self.loc) % 360 % 360
        others = np.where(kinds == CONTINUUM, values - self.loc.min(0), np.maximum(values, 0))
        return np.where(kinds == CIRCLE, angles, others)

    @property
    def is_point(self) -> bool:
        is_single = all(len(values) == 1 for values in self.sites.values())
        return is_single and self.draws is None and not self.scale.any()

    def mean(self) -> Floats:
        """The posterior mean of each rectified weight, and of each position."""
        z = np.clip(self.loc / np.maximum(self.scale, 1e-12), -12, 12)
        rectified = self.loc * ndtr(z) + self.scale * np.exp(-z * z / 2) / (2 * np.pi) ** 0.5
        return np.where(self.is_feature, rectified, self.loc)

    def interval(self, mass: float = 0.9) -> tuple[Floats, Floats]:
        """The central interval of each value of the `embedding`."""
        check_mass(mass)
        if self.draws is not None:
            ends = central_interval(self.draws.astype(np.float32), mass) - self.loc
        else:
            ends = np.multiply.outer(ndtri([0.5 - mass / 2, 0.5 + mass / 2]), self.scale)
        lower, upper = (self.loc + ends * self.widening).astype(np.float32)
        return self._as_read(lower), self._as_read(upper)

    def select(self, columns: ArrayLike) -> "Posterior":
        """Some of the dimensions, by position or by mask."""
        columns = np.asarray(columns)
        chosen = np.arange(len(self.dimensions))[columns if columns.size else slice(0)]
        places = {"dimension": chosen}
        for axis, members in {FEATURE: self.is_feature, CONTINUUM: ~self.is_feature}.items():
            places[axis] = (members.cumsum() - 1)[chosen[members[chosen]]]
        sites = {}
        for name, values in self.sites.items():
            axis = self.axes.get(name, ("",))[-1]
            sites[name] = values[..., places[axis]] if axis in places else values
        labels: dict[str, Any] = {
            name: tuple(getattr(self, name)[column] for column in chosen)
            for name in ("dimensions", "kinds", "widening")
        }
        draws = None if self.draws is None else self.draws[:, :, chosen]
        loc, scale = self.loc[:, chosen], self.scale[:, chosen]
        return replace(self, loc=loc, scale=scale, draws=draws, sites=sites, **labels)

    def thinned(self, count: int) -> "Posterior":
        """With at most `count` stored draws."""
        if self.draws is None:
            return self
        kept = self._stored(count)
        sites = {name: values[kept % len(values)] for name, values in self.sites.items()}
        return replace(self, draws=self.draws[kept], sites=sites)

    def each(self, count: int, seed: int = 0, mirrored: bool = True) -> Iterator[Draw]:
        """Up to `count` joint draws, one at a time; a point estimate has one.

        Mirrored draws come in pairs on either side of the loc, which makes an average steadier.
        """
        random = np.random.default_rng(seed)
        for draw in range(min(count, 1)) if self.is_point else self._stored(count):
            if self.draws is not None:
                weights = self.draws[draw].astype(np.float32)
            elif self.is_point:
                weights = self.loc
            elif not mirrored or draw % 2 == 0:
                noise = self.scale * random.standard_normal(self.loc.shape, dtype=np.float32)
                weights = self.loc + noise
            else:
                weights = self.loc - noise
            sites = {name: values[draw % len(values)] for name, values in self.sites.items()}
            yield sites | {"weights": weights}

    def sample(self, count: int, seed: int = 0, mirrored: bool = True) -> Iterator[Floats]:
        """The weights of `each` draw."""
        return (draw["weights"] for draw in self.each(count, seed, mirrored))

    def centre(self) -> Draw:
        """The loc, with the mean of every other site."""
        means = {name: values.mean(0, dtype=np.float32) for name, values in self.sites.items()}
        return means | {"weights": self.loc}

    def typical(self, count: int) -> list[Draw]:
        """What stands for the model as a whole: a guide's centre, or draws from a chain.

        A chain has no centre, since its positions turn and flip freely.
        """
        return list(self.each(count)) if self.chains else [self.centre()]

    def _stored(self, count: int) -> NDArray[np.intp]:
        if self.draws is None:
            return np.arange(count)
        count = min(count, len(self.draws))
        return np.arange(count) * len(self.draws) // count if self.chains else np.arange(count)


def numbered(count: int, names: Sequence[str | None] = ()) -> tuple[str, ...]:
    """dim_1, dim_2, ..., except where `names` gives one."""
    given = [*names, *[None] * count]
    return tuple(given[column] or f"dim_{column + 1}" for column in range(count))


def unnamed(count: int) -> tuple[str, ...]:
    """Labels for the full model's columns, which drift too far to be the dimensions."""
    return tuple(f"column_{column + 1}" for column in range(count))


def central_interval(draws: Floats, mass: float, axis: int = 0) -> Floats:
    """The two ends. With few draws, the usual estimator would give too narrow an interval."""
    ends = np.quantile(draws, [0.5 - mass / 2, 0.5 + mass / 2], axis=axis, method="weibull")
    return np.asarray(ends, dtype=draws.dtype)


def check_mass(mass: float) -> None:
    if not 0 < mass < 1:
        raise InputError(f"An interval's mass must lie between 0 and 1, such as 0.9; not {mass}.")
