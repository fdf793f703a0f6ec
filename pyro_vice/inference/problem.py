"""What one fit takes and gives."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from pyro_vice.data.judgments import Judgments
from pyro_vice.data.splits import Split, halved
from pyro_vice.posterior.ablation import Ablation
from pyro_vice.posterior.frozen import Floats, Posterior, numbered
from pyro_vice.posterior.packing import Arrays, as_text, from_text, pack, unpack, unpack_full
from pyro_vice.posterior.prediction import Predictions
from pyro_vice.settings import Settings


@dataclass(frozen=True, eq=False)
class Problem:
    """Judgments, settings, and side information in item order.

    The model is fitted to the training rows and predicts the held-out ones. If the settings'
    `folds` are not 0, it then goes on to see them all.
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

    @property
    def rows(self) -> int:
        return len(self.split.train) + len(self.split.validation)

    @property
    def halves_by(self) -> str | None:
        """What is halved to judge the dimensions' reliability, if anything is."""
        by = self.resolved().halves
        if by == "auto":
            return "participants" if len(self.split.train.people) > 1 else "trials"
        return None if by == "none" else by

    def halves(self) -> list[Judgments]:
        """Of the rows that the final fit sees; none if they are not wanted, or one is empty."""
        if (by := self.halves_by) is None:
            return []
        rows = self.split.everything if self.resolved().folds else self.split.train
        parts = halved(rows, by, self.settings.split_seed)
        return list(parts) if all(map(len, parts)) else []

    def varied(self, label: str, train: Judgments | None = None, **settings: Any) -> "Problem":
        """With other training rows or settings."""
        split = self.split if train is None else replace(self.split, train=train)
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

    posterior: Posterior  # of the dimensions
    full: Posterior | None  # of the full model
    unpruned: Posterior  # every starting dimension, as it was when last trained
    refits: list[Posterior]  # of the same dimensions, on each of the problem's halves
    # For the validation rows, from before they were seen: the full model's and the dimensions'.
    held_out: Predictions
    held_out_alone: Predictions
    choosing: Predictions  # the dimensions', for the rows that choose among fits
    kept: list[int | None]  # for each of the posterior's features, its column in `unpruned`
    history: list[dict[str, Any]]
    tuning_cross_entropy: float  # of `choosing`
    converged: bool
    ablation: Ablation
    is_sure: bool  # of its dimensions' kinds
    had_continua: bool  # whether any was a serious candidate
    warnings: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def predictor(self) -> Posterior:
        return self.full or self.posterior

    def to_arrays(self) -> Arrays:
        arrays = pack(self.posterior) | pack(self.full, "full_") | pack(self.unpruned, "unpruned_")
        for number, refit in enumerate(self.refits):
            arrays |= pack(refit, f"refit_{number}_")
        text: dict[str, Any] = {"dimensions": self.posterior.dimensions}
        for name, value in (vars(self) | {"refits": len(self.refits)}).items():
            if isinstance(value, Predictions):
                arrays |= {f"{name}.{part}": x for part, x in value._asdict().items()}
            elif not isinstance(value, Posterior | None):
                text[name] = value
        return arrays | {"text": as_text(text)}

    @classmethod
    def from_arrays(cls, arrays: Arrays, problem: Problem) -> "Fit":
        text, train = from_text(arrays["text"]), problem.split.train
        labels, own = (train.items, train.task), problem.settings.likelihood or ()
        posterior = unpack(arrays, "", *labels, text.pop("dimensions"), own)
        slots = numbered(arrays["unpruned_loc"].shape[1], problem.names)
        for name in ("held_out", "held_out_alone", "choosing"):
            text[name] = Predictions(*(arrays[f"{name}.{part}"] for part in Predictions._fields))
        text["ablation"] = Ablation(*text["ablation"])
        text["refits"] = [
            unpack(arrays, f"refit_{k}_", *labels, (), own) for k in range(text["refits"])
        ]
        full = unpack_full(arrays, "", posterior, own)
        return cls(posterior, full, unpack(arrays, "unpruned_", *labels, slots), **text)
