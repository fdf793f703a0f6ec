"""Every setting of a fit, with its default, its meaning and its check."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any

from pyro_vice.errors import InputError
from pyro_vice.limits import MAX_DIMENSIONS, MAX_WEIGHTS

SPIKE, SLAB, PI = 0.15, 1.0, 0.5
PRIORS = ("spike-and-slab", "laplace-spike-and-slab", "laplace", "normal", "hypothesis")
GUIDES = ("mean-field", "point", "low-rank")
LIKELIHOODS = ("dot", "distance", "temperature", "lapses", "own", "remainder", "people")
# These join the model once the dimensions are found, and a sampler then fits all of it.
SAMPLED = ("remainder", "people")
PERSONAL = ("people",)  # these read who answered
SWAPPABLE = ("prior", "guide", "likelihood")  # each is a name, or an object of the user's own
KINDS = FEATURE, CONTINUUM, CIRCLE = "feature", "continuum", "circle"
HALVES = ("auto", "participants", "trials", "none")
PRUNINGS = ("evidence", "clusters", "threshold", "magnitude", "none")

MAX_FOLDS, SCORED_ROWS = 5, 2000  # as many give an accuracy to about one point
LARGE_STUDY = 100_000  # judgments from which a chain would double the time of a quick fit

_FAST = {"spike": SPIKE, "slab": SLAB, "pi": PI, "learning_rate": 0.1, "init": "small"}
_PAPER = {"spike": 0.125, "slab": 1.0, "pi": 0.4, "learning_rate": 0.001, "init": "paper"}
_PAPER |= {"dimensions": 100, "batch_size": 128, "epochs": 1000, "draws": 50}
_PAPER |= {"likelihood": ("dot",), "folds": 0}


def _setting(kind: type, meaning: str, default: Any = None, choices: tuple[str, ...] = ()) -> Any:
    return field(default=default, metadata={"kind": kind, "help": meaning, "choices": choices})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What to fit and how. Each field is also a flag; None leaves it to the recipe and the data."""

    method: str = _setting(str, "VICE, or its baseline SPoSE", "vice", ("vice", "spose"))
    recipe: str = _setting(
        str,
        "the adaptive schedule; a short one, for a first look; or the paper's exact one",
        "fast",
        ("fast", "quick", "paper"),
    )
    prior: Any = _setting(str, "the prior on the weights (default: spike-and-slab)", None, PRIORS)
    guide: Any = _setting(str, "the posterior's family (default: mean-field)", None, GUIDES)
    likelihood: Any = _setting(
        str,
        f"the choice rule, as a list from {', '.join(LIKELIHOODS)}; dot alone is the paper's VICE "
        "(default: dot,own,remainder; dot for a quick fit of a large study)",
    )
    kinds: str = _setting(
        str,
        f"the kinds of dimension to look for, as a list from {', '.join(KINDS)} (default: all; "
        "feature if the likelihood lacks own)",
    )
    spike: float = _setting(float, f"the spike's scale (default: {SPIKE})")
    slab: float = _setting(float, f"the slab's scale (default: {SLAB})")
    pi: float = _setting(float, f"the spike's probability (default: {PI}; paper: 0.4)")
    scale: float = _setting(float, "the scale of a laplace (default: 0.25) or normal (0.5) prior")
    l1: float = _setting(float, "SPoSE's lambda (default: tuned on held-out rows; paper: 5.75)")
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
    draws: int = _setting(int, "posterior draws a prediction (default: 100 to 300; paper: 50)")
    sampler_steps: int = _setting(int, "the full model's Langevin steps (default: by the data)")
    validation_fraction: float = _setting(
        float, "share of distinct triplets held out when no validation data are given", 0.1
    )
    folds: int = _setting(
        int,
        "held-out parts that are scored before the final fit sees every row; with 0, the held-out "
        "rows stay out (default: 1 to 5, by the data; paper: 0)",
    )
    halves: str = _setting(
        str,
        "what is halved to see which dimensions are reliable (default: auto, the participants if "
        "there are ids; none for the quick and the paper's recipe)",
        None,
        HALVES,
    )
    smallest_effect: float = _setting(
        float, "a hypothesised column is absent if this effect, in log odds, is ruled out", 0.2
    )
    split_seed: int = _setting(int, "chooses the held-out triplets", 0)
    seed: int = _setting(int, "chooses the start, the batches and the draws", 0)
    device: str = _setting(str, "auto, cpu, cuda or cuda:N", "auto")

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if setting.name == "likelihood" and value is not None:
                object.__setattr__(self, "likelihood", likelihood_parts(value))
            elif value is not None and (isinstance(value, str) or setting.name not in SWAPPABLE):
                _check(setting.name, value, **setting.metadata)
                object.__setattr__(self, setting.name, setting.metadata["kind"](value))
        if self.kinds is not None and not set(self.kinds.replace(" ", "").split(",")) <= set(KINDS):
            raise InputError(f"`kinds` takes a list from {', '.join(KINDS)}; not {self.kinds!r}.")

    def resolve(self, n_items: int, n_trials: int) -> "Settings":
        """A copy with the recipe's defaults filled in, checked as a whole."""
        defaults: dict[str, Any] = {
            "prior": "laplace" if self.method == "spose" else "spike-and-slab",
            "guide": "point" if self.method == "spose" else "mean-field",
            # Idle dimensions drown a weak signal in their noise, so start with what it can fill.
            "dimensions": min(100, max(16, min(2 * n_items, n_trials // n_items // 3))),
            "batch_size": min(n_trials, max(2048, min(math.ceil(n_trials / 8), 2**19))),
            # The first fold scores 5% of the rows, and each further one 22.5%.
            "folds": min(MAX_FOLDS, 1 + math.ceil(max(0, SCORED_ROWS / n_trials - 0.05) / 0.225)),
            **(_PAPER if self.recipe == "paper" else _FAST),
        }
        prior, guide = (
            defaults[name] if (given := getattr(self, name)) is None else given
            for name in ("prior", "guide")
        )
        if self.method == "spose" and (prior, guide) != ("laplace", "point"):
            raise InputError(
                "SPoSE is a laplace prior with a point guide. For another pairing, leave out "
                "`method='spose'`."
            )
        usual = "clusters" if self.recipe == "paper" else "evidence"
        defaults["pruning"] = "magnitude" if self.method == "spose" else usual
        is_plain = self.method == "spose" or (self.recipe == "quick" and n_trials >= LARGE_STUDY)
        defaults.setdefault("likelihood", ("dot",) if is_plain else ("dot", "own", "remainder"))
        # Without terms of their own, items that are like nothing would pass for a continuum's end.
        has_own = "own" in (self.likelihood or defaults["likelihood"])
        defaults["kinds"] = ",".join(KINDS) if has_own else FEATURE
        defaults["halves"] = "auto" if self.recipe == "fast" else "none"
        # A chain's draws are stored, and a small study's posterior is wide.
        sampled = replace(self, likelihood=self.likelihood or defaults["likelihood"]).is_sampled
        defaults.setdefault("draws", min(300, max(100, 30_000 // n_items)) if sampled else 100)
        if sampled:
            # A large study's posterior is narrow, so a shorter chain gives as good an average.
            defaults["sampler_steps"] = 100 * min(20, max(8, round(4000 / n_trials**0.5)))
        if self.method == "spose" and self.recipe != "paper":  # idle point estimates overfit
            supported = max(4, n_trials // n_items // 8)
            defaults["dimensions"] = min(defaults["dimensions"] + 8, supported, 100)
        if self.recipe == "quick":
            defaults |= {"folds": 0, "dimensions": min(defaults["dimensions"], 32), "draws": 30}
            defaults |= {"sampler_steps": 400} if sampled else {}
        # The penalty has to hold off the gradient's noise, which grows as this root does.
        l1 = 5.75 if self.recipe == "paper" else round(0.125 * (3 * n_trials / n_items) ** 0.5, 2)
        defaults |= {"l1": max(l1, 0.01), "scale": 0.25 if prior == "laplace" else 0.5}
        used = replace(self, prior=prior).prior_parameters()
        for name in {"spike", "slab", "pi", "scale", "l1"} - set(used):
            if getattr(self, name) is not None:
                raise InputError(
                    f"`{name}` has no effect on this model, whose prior takes "
                    f"{', '.join(f'`{x}`' for x in used) or 'no setting'}. Leave it out, or change "
                    "`prior` or `method`."
                )
            del defaults[name]
        full = replace(self, **{k: v for k, v in defaults.items() if getattr(self, k) is None})
        full._check_together(n_items)
        return full

    def prior_parameters(self) -> tuple[str, ...]:
        """The settings that this prior reads."""
        if self.method == "spose":
            return ("l1",)
        if "prior" in self.own_objects():
            return ()
        return ("scale",) if self.prior in ("laplace", "normal") else ("spike", "slab", "pi")

    @property
    def is_sampled(self) -> bool:
        """Whether a sampler follows the guide."""
        return self.guided_likelihood != tuple(self.likelihood or ())

    @property
    def guided_likelihood(self) -> tuple[Any, ...]:
        """The parts under which the guide finds the dimensions."""
        return tuple(part for part in self.likelihood or () if part not in SAMPLED)

    def own_objects(self) -> dict[str, Any]:
        """The parts of the model that are the user's own, which a run cannot store."""
        given = {name: getattr(self, name) for name in SWAPPABLE}
        if is_built_in(self.likelihood or ()):
            del given["likelihood"]
        return {name: part for name, part in given.items() if not isinstance(part, str | None)}

    def described(self) -> dict[str, Any]:
        """As JSON can hold them."""

        def text(part: Any) -> Any:
            return part if isinstance(part, str | None) else f"custom: {name_of(part)}"

        values = {setting.name: getattr(self, setting.name) for setting in fields(self)}
        parts = self.likelihood and ",".join(map(text, self.likelihood))
        return values | {"prior": text(self.prior), "guide": text(self.guide), "likelihood": parts}

    def _check_together(self, n_items: int) -> None:
        if FEATURE not in self.kinds:
            raise InputError("`kinds` must include feature, against which the others are judged.")
        if self.spike is not None and self.spike >= self.slab:
            raise InputError(
                f"The spike ({self.spike}) must be narrower than the slab ({self.slab}). "
                "Lower `spike` or raise `slab`."
            )
        if self.method == "spose" and (
            self.is_sampled or self.pruning not in ("magnitude", "none")
        ):
            raise InputError(
                "SPoSE has no posterior from which to sample the remainder or people, and prunes "
                "by magnitude. Leave out `method='spose'`, or else `likelihood`, `people`, `group` "
                "and `pruning`."
            )
        if self.dimensions > MAX_DIMENSIONS or self.dimensions * n_items > MAX_WEIGHTS:
            raise InputError(
                f"{self.dimensions:,} dimensions for {n_items:,} items are beyond the limits of "
                f"{MAX_DIMENSIONS:,} dimensions and {MAX_WEIGHTS:,} weights. Lower `dimensions`."
            )


@dataclass(frozen=True)
class Unavailable:
    """Stands for a user's own likelihood in a run that was loaded without it."""

    name: str

    def explanation(self) -> str:
        return (
            f"This run was fitted with a likelihood of your own, {self.name}, which a folder "
            "cannot store. Its dimensions, stored scores, report and exports work without it. To "
            "predict, score, simulate or diagnose, open it in Python with "
            f"load_run(folder, likelihood={self.name})."
        )


def likelihood_parts(given: Any) -> tuple[Any, ...]:
    """From names joined by commas, a function, or a list of either."""
    parts: list[Any] = []
    for part in given if isinstance(given, Sequence) and not isinstance(given, str) else [given]:
        parts += [name.strip() for name in part.split(",")] if isinstance(part, str) else [part]
    for part in parts:
        if not (part in LIKELIHOODS if isinstance(part, str) else callable(part)) and (
            not isinstance(part, Unavailable)
        ):
            raise InputError(
                f"`likelihood` takes a list from {', '.join(LIKELIHOODS)} or, in Python, a "
                f"function from a ChoiceRule to another; not {part!r}."
            )
        if isinstance(part, type):
            raise InputError(f"Give an instance as the likelihood: {part.__name__}().")
    names = [part for part in parts if isinstance(part, str)]
    if len(set(names)) < len(names) or {"dot", "distance"} <= set(names):
        raise InputError("`likelihood` takes each part once, and only one of dot and distance.")
    return tuple(sorted(parts, key=lambda part: SAMPLED.index(part) if part in SAMPLED else -1))


def name_of(part: Any) -> str:
    if isinstance(part, Unavailable):
        return part.name
    inner = getattr(part, "func", part)  # of a partial
    return getattr(inner, "__name__", type(inner).__name__)


def is_point(guide: Any) -> bool:
    return guide == "point" or name_of(guide) in ("PointEstimate", "AutoDelta")


def is_personal(likelihood: Iterable[Any]) -> bool:
    """Whether some part may read who answered, as a user's own may."""
    return any(not isinstance(part, str) or part in PERSONAL for part in likelihood)


def is_built_in(likelihood: Iterable[Any]) -> bool:
    """Whether no part is a user's own code, which can be neither stored nor replayed."""
    return all(isinstance(part, str) for part in likelihood)


def _check(name: str, value: Any, kind: type, choices: tuple[str, ...], **_: Any) -> None:
    if kind is str:
        valid = isinstance(value, str) and (not choices or value in choices)
        wanted = f"one of {', '.join(choices)}" if choices else "text"
    elif kind is int:
        least = 0 if name in ("seed", "split_seed", "min_items", "folds") else 1
        valid = isinstance(value, Integral) and least <= int(value) < 2**62
        wanted = f"a whole number, {least} or more"
    elif name in ("pi", "fdr", "validation_fraction"):
        valid, wanted = isinstance(value, Real) and 0 < float(value) < 1, "between 0 and 1"
    else:
        valid, wanted = isinstance(value, Real) and 0 < float(value) < math.inf, "above 0"
    if not valid:
        raise InputError(f"`{name}` must be {wanted}, not {value!r}.")
