"""The stages of a fit: explore, grow, prune, refit; or the paper's one long stage."""

import copy
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from pyro_vice.data.splits import Split
from pyro_vice.inference.freezing import freeze_guide
from pyro_vice.inference.growth import propose_features
from pyro_vice.inference.trainer import Trainer
from pyro_vice.posterior import pruning
from pyro_vice.posterior.frozen import Posterior
from pyro_vice.posterior.packing import Arrays, as_text, from_text
from pyro_vice.posterior.prediction import predict_each
from pyro_vice.settings import Settings

WINDOW = 25  # steps between looks at the guide; only then does a GPU wait for the host
WARM_UP = 20
MAX_STEPS = 6000
MAX_ROUNDS = 8
CANDIDATES = 12
EXPLORERS = 4  # columns that stay even if idle: a weak signal takes hundreds of steps to catch
GENTLE = 0.4  # the later stages' share of the peak learning rate
TOLERANCE = 0.005  # nats a trial that the ELBO may still gain over a quarter of the steps so far
WATCHED_ROWS = 10_000
SEARCH = ("train", "explore", "cool", "grow", "refit")


@dataclass
class Position:
    """How far a fit has come."""

    stage: str
    began: int = 0  # the step at which the stage began
    rounds: int = 0
    established: int = 0  # dimensions before this round's candidates
    converged: bool = False
    is_saved: bool = True  # a resumed fit repeats what follows the first search
    history: list[dict[str, Any]] = field(default_factory=list)


class Schedule:
    """Runs the stages. Each can be re-entered at any window, which is how a fit resumes."""

    def __init__(
        self,
        trainer: Trainer,
        split: Split,
        settings: Settings,
        on_window: Callable[["Schedule"], None],
    ) -> None:
        self.trainer, self.split, self.settings = trainer, split, settings
        self.on_window = on_window
        self.position = Position("train" if settings.recipe == "paper" else "explore")
        n_items = len(split.train.items)
        # Loc and scale of every starting dimension, as it was when last trained.
        self.archive = np.zeros((2, n_items, settings.dimensions), dtype=np.float32)
        self.span = WINDOW * int(np.clip(round(n_items**0.5 / 3), 4, 16))
        self.is_quick = settings.recipe == "quick"
        if self.is_quick:
            self.span = max(3 * WINDOW, WINDOW * (self.span // WINDOW // 3))
        self.per_epoch = trainer.batches.per_epoch
        self.limit = settings.epochs * self.per_epoch if settings.epochs else MAX_STEPS
        self.sampled = 0.0  # the share of the present chain that has been run
        self._watched = split.choosing[:WATCHED_ROWS]

    def search(self) -> None:
        """Run up to the point where the dimensions are known."""
        while self.position.stage in SEARCH:
            getattr(self, f"_{self.position.stage}")()

    def branch(self, trainer: Trainer) -> "Schedule":
        """The same schedule from here on, with a history of its own, for another trainer."""
        other = copy.copy(self)
        other.trainer, other.archive = trainer, self.archive.copy()
        other.position = replace(self.position, history=list(self.position.history), is_saved=False)
        return other

    def regrow(self) -> None:
        """Search for features once more, beside the dimensions that are there."""
        self.position.rounds = 0
        self._add_candidates(0, self.settings.pruning == "evidence" and not self.is_quick)
        self.search()

    def free_columns(self) -> list[int]:
        named = len(self.trainer.model.prior.names)
        return sorted(set(range(named, self.settings.dimensions)) - set(self.columns()))

    def refit(self, stage: str, length: int, share: float = GENTLE) -> None:
        """Train on, after the search."""
        self.begin(stage)
        if self.trainer.optimiser.parameters:  # plain VICE has none without a dimension
            self._settle(length, share)

    def sampling(self) -> Callable[[float], None]:
        """Begin a chain. Returns what tells the watcher how far that has come."""
        self.begin("sampling")

        def watch(share: float) -> None:
            self.sampled = share
            self.on_window(self)

        return watch

    def begin(self, stage: str) -> None:
        self.position.stage, self.position.began = stage, self.trainer.step

    def posterior(self, rough: bool = False) -> Posterior:
        return freeze_guide(self.trainer, self.split.train.items, rough)

    def columns(self) -> list[int]:
        """Which of the starting dimensions the features use."""
        return self.trainer.model.dimensions.tolist()

    def expected_steps(self) -> int:
        """A guess at the fit's length, for a progress bar."""
        stage, step = self.position.stage, self.trainer.step
        if stage == "train":
            return self.limit
        if stage == "explore":
            return min(max(step + self.span, 4 * self.span), self.limit) + 3 * self.span
        return max(step, self.position.began + self.span * (1 if stage == "refit" else 2))

    @property
    def can_save(self) -> bool:
        return self.position.is_saved and self.position.stage in SEARCH

    def state(self) -> Arrays:
        extra: Arrays = {"archive": self.archive, "position": as_text(asdict(self.position))}
        return self.trainer.state() | extra

    def restore(self, state: Arrays) -> None:
        self.position, self.archive = Position(**from_text(state["position"])), state["archive"]
        self.trainer.restore(state)

    @property
    def _age(self) -> int:
        return self.trainer.step - self.position.began

    def _train(self) -> None:
        length = max(WINDOW, self.trainer.batches.per_epoch)
        while (left := self.limit - self.trainer.step) > 0:
            self._window([self.settings.learning_rate] * min(length, left))
        self.position.converged = self._has_converged()
        self._end(self._prune())

    def _explore(self) -> None:
        # A high, steady rate shakes out spurious dimensions and turns the rest to sparse axes.
        while not self.position.converged and (left := self.limit - self.trainer.step) > 0:
            self._window(self._rates(1, math.inf)[:left], drop_dead=True)
            self.position.converged = self._age >= 3 * self.span and (
                self.is_quick or self._has_converged()
            )
        self.begin("cool")

    def _cool(self) -> None:
        length = WINDOW * max(1, self.span // WINDOW // 4)
        while self._age < length:
            self._window(self._rates(1, length, decay=1, warm_up=1))
        self._next_round(self.settings.pruning == "evidence" and not self.is_quick)

    def _grow(self) -> None:
        while self._age < self.span:
            self._window(self._rates(GENTLE, self.span, decay=0.4), drop_dead=True)
        self._next_round(True)

    def _next_round(self, may_grow: bool) -> None:
        found = self._prune()
        is_fruitful = self.position.rounds == 0 or found > self.position.established
        self._add_candidates(found, may_grow and is_fruitful)

    def _add_candidates(self, found: int, may_grow: bool) -> None:
        position, free = self.position, self.free_columns()
        if may_grow and free and position.rounds < MAX_ROUNDS:
            position.rounds, position.established = position.rounds + 1, found
            count, seed = min(CANDIDATES, len(free)), self.settings.seed + self.trainer.step
            start = propose_features(self.posterior(), self.split.train, count, seed)
            if start.shape[1]:
                self.trainer.add_features(free[: start.shape[1]], start)
                self.begin("grow")
                return
        if found or self.trainer.model.closed:
            self.begin("refit")
        else:
            self._end(found)

    def _refit(self) -> None:
        """Let the kept dimensions take over what the dropped ones carried."""
        self._settle(self.span, GENTLE)
        # That may have emptied one.
        if self.settings.pruning == "evidence":
            self.trainer.keep(pruning.prune_by_threshold(self.posterior(), 0, self.settings.fdr))
        elif self.settings.pruning == "magnitude":
            self.trainer.keep(pruning.prune_by_magnitude(self.posterior(), self.settings.fdr))
        self.begin("done")

    def _settle(self, length: int, share: float) -> None:
        while self._age < length:
            self._window(self._rates(share, length, decay=0.8)[: length - self._age])

    def _end(self, found: int) -> None:
        if not found:
            self.trainer.keep([])
        self.begin("done")

    def _prune(self) -> int:
        """Apply the pruning rule, and return how many dimensions pass it."""
        kept = self._passing(self.posterior())
        if len(kept):
            self.trainer.keep(kept)
        return len(kept)

    def _passing(self, posterior: Posterior) -> pruning.Integers:
        settings, split, fdr = self.settings, self.split, self.settings.fdr
        if settings.pruning == "none":
            return pruning.by_importance(posterior, fdr)
        if settings.pruning == "magnitude" or posterior.is_point:
            return pruning.prune_by_magnitude(posterior, fdr)
        if settings.pruning == "threshold":
            return pruning.prune_by_threshold(posterior, settings.min_items, fdr)
        if settings.pruning == "evidence":
            expected = np.zeros(self.archive.shape[1:], dtype=bool)
            if (start := self.trainer.model.prior.start) is not None:
                expected[:, : start.shape[1]] = start.cpu().numpy() > 0.5
            expected = np.pad(
                expected[:, self.columns()], ((0, 0), (len(self.trainer.model.closed), 0))
            )
            return pruning.prune_by_evidence(posterior, split.train, split.choosing, fdr, expected)
        importances = pruning.importance(posterior, fdr)
        if not importances.any():
            return np.flatnonzero(importances)
        clusters = pruning.cluster_importances(importances)
        return pruning.best_cluster_subset(posterior, clusters, split.choosing, settings.draws)

    def _rates(
        self, share: float, length: float, decay: float = 0, warm_up: int = WARM_UP
    ) -> list[float]:
        """The next window's rates: up, level, and down over the last `decay` of the stage."""
        peak = share * self.settings.learning_rate
        return [
            peak * min(1, (age + 1) / warm_up, (length - age) / (decay * length) if decay else 1)
            for age in range(self._age, self._age + WINDOW)
        ]

    def _window(self, rates: list[float], drop_dead: bool = False) -> None:
        self.on_window(self)
        loss = self.trainer.run(rates)
        posterior = self.posterior(rough=True)
        self.archive[:, :, self.columns()] = np.stack([posterior.loc, posterior.scale])[
            ..., posterior.is_feature
        ]
        alive = pruning.importance(posterior, self.settings.fdr) > 0
        mean, weights = posterior.centre() | {"weights": posterior.mean()}, self._watched.weights
        ((_, log_answers),) = predict_each(posterior, self._watched, [mean])
        # Once the validation rows are trained on, they score nothing.
        is_held_out = len(weights) and self.position.stage != "all rows"
        held_out = -float(np.average(log_answers, weights=weights)) if is_held_out else None
        self.position.history.append(
            {
                "step": self.trainer.step,
                "epoch": self.trainer.step / self.trainer.batches.per_epoch,
                "stage": self.position.stage,
                "loss": loss,
                "validation_cross_entropy": held_out,
                "dimensions": int(alive.sum()),
            }
        )
        may_drop = drop_dead and self.settings.pruning != "none" and self._age >= self.span // 3
        if may_drop and not alive.all():
            least = EXPLORERS if self.position.stage == "explore" else 1
            alive[pruning.by_importance(posterior)[:least]] = True
            if not alive.all():
                self.trainer.keep(np.flatnonzero(alive))

    def _has_converged(self) -> bool:
        """Whether the last quarter of the steps was hardly better than the quarter before."""
        losses = [row["loss"] for row in self.position.history]
        quarter = len(losses) // 4
        if not quarter:
            return False
        gain = np.mean(losses[-2 * quarter : -quarter]) - np.mean(losses[-quarter:])
        return bool(gain < TOLERANCE)
