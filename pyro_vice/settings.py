"""Every setting of a fit, with its default, its meaning and its check."""

import math
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any

from pyro_vice.errors import InputError
from pyro_vice.limits import MAX_DIMENSIONS, MAX_WEIGHTS

__all__ = ["Settings"]

SPIKE, SLAB, PI = 0.15, 1.0, 0.5
PRIORS = ("spike-and-slab", "laplace-spike-and-slab", "laplace", "normal")
GUIDES = ("mean-field", "point", "low-rank")
PRUNINGS = ("evidence", "clusters", "threshold", "magnitude", "none")

_FAST = {"spike": SPIKE, "slab": SLAB, "pi": PI, "learning_rate": 0.1, "init": "small"}
_PAPER = {"spike": 0.125, "slab": 1.0, "pi": 0.4, "learning_rate": 0.001, "init": "paper"}
_PAPER |= {"dimensions": 100, "batch_size": 128, "epochs": 1000, "draws": 50}


def _setting(kind: type, meaning: str, default: Any = None, choices: tuple[str, ...] = ()) -> Any:
    return field(default=default, metadata={"kind": kind, "help": meaning, "choices": choices})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What to fit and how. Each field is also a flag; None leaves it to the recipe and the data."""

    method: str = _setting(str, "VICE, or its baseline SPoSE", "vice", ("vice", "spose"))
    recipe: str = _setting(
        str, "the adaptive schedule, or the paper's exact one", "fast", ("fast", "paper")
    )
    prior: str = _setting(str, "the prior on the weights (default: spike-and-slab)", None, PRIORS)
    guide: str = _setting(str, "the posterior's family (default: mean-field)", None, GUIDES)
    spike: float = _setting(float, f"the spike's scale (default: {SPIKE})")
    slab: float = _setting(float, f"the slab's scale (default: {SLAB})")
    pi: float = _setting(float, f"the spike's probability (default: {PI}; paper: 0.4)")
    scale: float = _setting(float, "the scale of a laplace (default: 0.25) or normal (0.5) prior")
    l1: float = _setting(float, "SPoSE's lambda (default: 5.75)")
    dimensions: int = _setting(int, "dimensions to start with (default: 16 to 100, by the data)")
    learning_rate: float = _setting(float, "Adam's peak rate (default: 0.1; paper: 0.001)")
    batch_size: int = _setting(int, "trials a step (default: an eighth of them; paper: 128)")
    epochs: int = _setting(int, "most passes before pruning (default: to converge; paper: 1000)")
    init: str = _setting(str, "how the guide starts (default: small)", None, ("small", "paper"))
    pruning: str = _setting(
        str, "which dimensions stay (default: evidence; paper: clusters)", None, PRUNINGS
    )
    fdr: float = _setting(float, "false discovery rate behind a dimension's importance", 0.05)
    min_items: int = _setting(int, "threshold pruning keeps an importance above this", 5)
    draws: int = _setting(int, "posterior draws a prediction (default: 100; paper: 50)")
    validation_fraction: float = _setting(
        float, "share of distinct triplets held out when no validation data are given", 0.1
    )
    split_seed: int = _setting(int, "chooses the held-out triplets", 0)
    seed: int = _setting(int, "chooses the start, the batches and the draws", 0)
    device: str = _setting(str, "auto, cpu, cuda or cuda:N", "auto")

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if value is not None:
                _check(setting.name, value, **setting.metadata)
                object.__setattr__(self, setting.name, setting.metadata["kind"](value))

    def resolve(self, n_items: int, n_trials: int) -> "Settings":
        """A copy with the recipe's defaults filled in, checked as a whole."""
        defaults: dict[str, Any] = {
            "prior": "laplace" if self.method == "spose" else "spike-and-slab",
            "guide": "point" if self.method == "spose" else "mean-field",
            # Idle dimensions drown a weak signal in their noise, so start with what it can fill.
            "dimensions": min(100, max(16, min(2 * n_items, n_trials // n_items // 3))),
            "batch_size": min(n_trials, max(2048, min(math.ceil(n_trials / 8), 2**19))),
            "draws": 100,
            **(_PAPER if self.recipe == "paper" else _FAST),
        }
        prior, guide = self.prior or defaults["prior"], self.guide or defaults["guide"]
        if self.method == "spose" and (prior, guide) != ("laplace", "point"):
            raise InputError(
                "SPoSE is a laplace prior with a point guide. For another pairing, leave out "
                "--method spose."
            )
        usual = "clusters" if self.recipe == "paper" else "evidence"
        defaults["pruning"] = "magnitude" if guide == "point" else usual
        defaults |= {"l1": 5.75, "scale": 0.25 if prior == "laplace" else 0.5}
        used = replace(self, prior=prior).prior_parameters()
        for name in {"spike", "slab", "pi", "scale", "l1"} - set(used):
            if getattr(self, name) is not None:
                raise InputError(
                    f"{flag(name)} has no effect on this model, whose prior takes "
                    f"{', '.join(map(flag, used))}. Leave it out, or change --prior or --method."
                )
            del defaults[name]
        full = replace(self, **{k: v for k, v in defaults.items() if getattr(self, k) is None})
        full._check_together(n_items)
        return full

    def prior_parameters(self) -> tuple[str, ...]:
        """The settings that this prior reads."""
        if self.method == "spose":
            return ("l1",)
        return ("scale",) if self.prior in ("laplace", "normal") else ("spike", "slab", "pi")

    def _check_together(self, n_items: int) -> None:
        if self.spike is not None and self.spike >= self.slab:
            raise InputError(
                f"The spike ({self.spike}) must be narrower than the slab ({self.slab}). "
                "Lower --spike or raise --slab."
            )
        if self.guide == "point" and self.pruning not in ("magnitude", "none"):
            raise InputError(
                f"Pruning by {self.pruning} reads the guide's scale, which a point estimate lacks. "
                "Use --pruning magnitude."
            )
        if self.dimensions > MAX_DIMENSIONS or self.dimensions * n_items > MAX_WEIGHTS:
            raise InputError(
                f"{self.dimensions:,} dimensions for {n_items:,} items are beyond the limits of "
                f"{MAX_DIMENSIONS:,} dimensions and {MAX_WEIGHTS:,} weights. Lower --dimensions."
            )


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _check(name: str, value: Any, kind: type, choices: tuple[str, ...], **_: Any) -> None:
    if kind is str:
        valid = isinstance(value, str) and (not choices or value in choices)
        wanted = f"one of {', '.join(choices)}" if choices else "text"
    elif kind is int:
        least = 0 if name in ("seed", "split_seed", "min_items") else 1
        valid = isinstance(value, Integral) and least <= int(value) < 2**62
        wanted = f"a whole number, {least} or more"
    elif name in ("pi", "fdr", "validation_fraction"):
        valid, wanted = isinstance(value, Real) and 0 < float(value) < 1, "between 0 and 1"
    else:
        valid, wanted = isinstance(value, Real) and 0 < float(value) < math.inf, "above 0"
    if not valid:
        raise InputError(f"{flag(name)} must be {wanted}, not {value!r}.")
