"""What one fit takes and gives."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from pyro_vice.data.judgments import Judgments
from pyro_vice.data.splits import Split
from pyro_vice.posterior.frozen import Floats, Posterior, numbered
from pyro_vice.posterior.packing import Arrays, as_text, from_text, pack, unpack
from pyro_vice.posterior.prediction import Predictions
from pyro_vice.settings import Settings


@dataclass(frozen=True, eq=False)
class Problem:
    """Judgments, settings, and side information in item order.

    The model is fitted to the training rows and predicts the validation rows. If the settings'
    `folds` are not 0, it then goes on to see both.
    """

    split: Split
    settings: Settings = field(default_factory=Settings)  # as given; see `resolved`
    hypothesis: Floats | None = None  # only if it informs the prior
    names: tuple[str, ...] = ()  # of the hypothesis's columns
    features: Floats | None = None
    label: str = "the fit"  # for messages

    def resolved(self) -> Settings:
        """The settings, with the defaults for these data."""
        train = self.split.train
        return self.settings.resolve(len(train.items), train.total)

    def varied(self, label: str, train: Judgments | None = None, **settings: Any) -> "Problem":
        """With other training rows or settings."""
        split = self.split if train is None else Split(train, self.split.validation)
        return replace(self, split=split, settings=replace(self.settings, **settings), label=label)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all the data."""
        digest = hashlib.sha256(json.dumps([self.split.fingerprint, self.names]).encode())
        for table in (self.hypothesis, self.features):
            digest.update(b"-" if table is None else np.ascontiguousarray(table, "<f4").tobytes())
        return digest.hexdigest()


@dataclass(frozen=True, eq=False)
class Fit:
    """One seed's result. It may have no dimension."""

    posterior: Posterior
    unpruned: Posterior  # every starting dimension, as it was when last trained
    # For the validation rows, from before they were seen: the full model's and the dimensions'.
    held_out: Predictions
    held_out_alone: Predictions
    kept: list[int]  # for each of the posterior's dimensions, its column in `unpruned`
    history: list[dict[str, Any]]
    tuning_cross_entropy: float
    converged: bool
    warnings: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)

    def to_arrays(self) -> Arrays:
        text = {k: v for k, v in vars(self).items() if not isinstance(v, Posterior | Predictions)}
        return {
            "text": as_text({"fields": text, "dimensions": self.posterior.dimensions}),
            **pack(self.posterior, "kept_"),
            **pack(self.unpruned, "unpruned_"),
            "chances": np.stack([self.held_out.chances, self.held_out_alone.chances]),
            "answers": np.stack([self.held_out.log_answers, self.held_out_alone.log_answers]),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, problem: Problem) -> "Fit":
        text, train = from_text(arrays["text"]), problem.split.train
        labels, own = (train.items, train.task), problem.settings.likelihood or ()
        slots = numbered(arrays["unpruned_loc"].shape[1], problem.names)
        held_out, alone = map(Predictions, arrays["chances"], arrays["answers"])
        return cls(
            unpack(arrays, "kept_", *labels, text["dimensions"], own),
            unpack(arrays, "unpruned_", *labels, slots),
            held_out,
            alone,
            **text["fields"],
        )
