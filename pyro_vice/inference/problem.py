"""What a fit takes and gives, apart from its settings."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyro_vice.data.judgments import Judgments
from pyro_vice.data.splits import Split
from pyro_vice.posterior.frozen import Floats, Posterior, numbered

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Problem:
    """Judgments, side information in item order, and any prior or guide given as an object."""

    split: Split
    hypothesis: Floats | None = None
    names: tuple[str, ...] = ()  # of the hypothesis's columns
    features: Floats | None = None
    prior: Any = None
    guide: Any = None

    def trained_on(self, train: Judgments) -> "Problem":
        return replace(self, split=Split(train, self.split.validation))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all the data."""
        parts = [self.split.train.fingerprint(), self.split.validation.fingerprint(), self.names]
        digest = hashlib.sha256(json.dumps(parts).encode())
        for table in (self.hypothesis, self.features):
            digest.update(b"-" if table is None else np.ascontiguousarray(table, "<f4").tobytes())
        return digest.hexdigest()


@dataclass(frozen=True, eq=False)
class Fit:
    """One seed's result. It may have no dimension."""

    posterior: Posterior
    unpruned: Posterior  # every starting dimension, as it was when last trained
    kept: list[int]  # for each of the posterior's dimensions, its column in `unpruned`
    history: list[dict[str, Any]]
    tuning_cross_entropy: float
    converged: bool
    warnings: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)

    def to_arrays(self) -> Arrays:
        text = {k: v for k, v in vars(self).items() if not isinstance(v, Posterior)}
        arrays = {
            "text": as_text({"fields": text, "dimensions": self.posterior.dimensions}),
            "loc": self.posterior.loc,
            "scale": self.posterior.scale,
            "unpruned_loc": self.unpruned.loc,
            "unpruned_scale": self.unpruned.scale,
        }
        return arrays if self.posterior.draws is None else arrays | {"draws": self.posterior.draws}

    @classmethod
    def from_arrays(cls, arrays: Arrays, problem: Problem) -> "Fit":
        text, train = from_text(arrays["text"]), problem.split.train
        labels = train.items, train.task
        names = tuple(text["dimensions"])
        slots = numbered(arrays["unpruned_loc"].shape[1], problem.names)
        return cls(
            Posterior(arrays["loc"], arrays["scale"], *labels, names, arrays.get("draws")),
            Posterior(arrays["unpruned_loc"], arrays["unpruned_scale"], *labels, slots),
            **text["fields"],
        )


def as_text(value: Any) -> NDArray[np.uint8]:
    """JSON as an array, so that an .npz file holds it without a pickle."""
    return np.frombuffer(json.dumps(value).encode(), dtype=np.uint8)


def from_text(array: NDArray[Any]) -> Any:
    return json.loads(array.tobytes())
