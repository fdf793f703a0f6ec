"""SVI steps on one model and guide, whose dimensions can change between steps."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from pyro import poutine
from pyro.infer import Trace_ELBO
from torch import Tensor

from pyro_vice.data.judgments import Judgments
from pyro_vice.errors import FitError
from pyro_vice.guides.columns import ColumnGuide
from pyro_vice.inference.adam import Adam, flat
from pyro_vice.inference.batches import Batches
from pyro_vice.inference.devices import reseed
from pyro_vice.models.continua import REACH
from pyro_vice.models.model import ViceModel
from pyro_vice.settings import CONTINUUM, FEATURE
from pyro_vice.speed.tape import Replayed

NEW_LOG_SCALE = -2.0


class Trainer:
    """The one training path. Its whole state is `step` and the arrays of `state()`."""

    def __init__(
        self,
        model: ViceModel,
        guide: Any,
        train: Judgments,
        batch_size: int,
        seed: int,
        beta2: float = 0.99,
        replay: bool = False,
    ) -> None:
        """`replay` is for a model whose course does not depend on its tensors' values."""
        self.model, self.seed, self.beta2, self.step = model, seed, beta2, 0
        self.device, self.replay, self._batch_size = model.dimensions.device, replay, batch_size
        self.batches = Batches(train, model.design, batch_size, seed, self.device)
        self._recording: Replayed | None = None
        self.use_guide(guide)

    def use_judgments(self, judgments: Judgments) -> None:
        """Train on these from here on, in as many batches."""
        size = max(self._batch_size, math.ceil(len(judgments) / self.batches.per_epoch))
        self.batches = Batches(judgments, self.model.design, size, self.seed, self.device)
        self._recording = None

    def use_guide(self, guide: Any) -> None:
        """Train `guide` from here on, with a fresh optimiser."""
        self.guide = guide
        if isinstance(guide, ColumnGuide):
            self.sites = guide.sites
            parameters: dict[str, Tensor] = dict(guide.named_parameters())
        else:
            with poutine.trace(param_only=True) as capture:
                guide(self.batches.trials, self.batches[self.step])
            nodes: dict[str, Any] = capture.trace.nodes
            parameters = {name: node["value"].unconstrained() for name, node in nodes.items()}
        self.optimiser = Adam(parameters, self.beta2)
        self._recording = None

    def rest(self) -> None:
        """Free the recorded step's memory."""
        self._recording = None

    def run(self, rates: Sequence[float]) -> float:
        """Take a step at each learning rate. Returns the mean of -ELBO for a judgment."""
        reseed(self.device, self.seed, self.step)
        mean = float(self.steps(rates)) / len(rates) / self.batches.total
        if not math.isfinite(mean):
            raise diverged(self.step)
        return mean

    def steps(self, rates: Sequence[float]) -> Tensor:
        """The sum of the losses. Nothing here waits for the device."""
        is_own = isinstance(self.guide, ColumnGuide)
        if self.replay and is_own and self._recording is None:
            self._recording = Replayed(self._differentiate, self.optimiser.parameters.values())
        losses = []
        for rate in rates:
            loss, gradient = (self._recording or self._differentiate)(*self.batches[self.step])
            self.optimiser.step(rate, gradient)
            if is_own:
                self.guide.constrain()
            losses.append(loss)
            self.step += 1
        return torch.stack(losses).sum(dtype=torch.float64)

    def _differentiate(self, *rows: Tensor) -> Sequence[Tensor]:
        """The loss, and its gradient."""
        arguments = self.batches.trials, rows
        if isinstance(self.guide, ColumnGuide):
            # For a reparameterised guide this is Trace_ELBO, less its six waits for the device.
            drawn = poutine.trace(self.guide).get_trace(*arguments)
            replayed = poutine.trace(poutine.replay(self.model, drawn)).get_trace(*arguments)
            loss: Any = drawn.log_prob_sum() - replayed.log_prob_sum()
        else:
            loss = Trace_ELBO().differentiable_loss(self.model, self.guide, *arguments)
        parameters = list(self.optimiser.parameters.values())
        return loss.detach(), flat(torch.autograd.grad(loss, parameters, materialize_grads=True))

    def keep(self, columns: ArrayLike) -> None:
        """Go on with these of the model's `columns` only. Continua stay before the features."""
        if np.array_equal(columns, range(len(self.model.kinds))):
            return
        closed, before = self.model.closed, self.optimiser
        chosen = np.array(columns, dtype=int) - len(closed)
        places = {FEATURE: chosen[chosen >= 0].tolist(), CONTINUUM: chosen[chosen < 0].tolist()}
        features = self.model.dimensions[places[FEATURE]]
        self._move(
            self.model.with_dimensions(features, [closed[k] for k in places[CONTINUUM]]), places
        )
        self.optimiser.steps = before.steps
        for part in ("means", "squares"):
            self._carry(getattr(before, part), getattr(self.optimiser, part), places)

    def add_features(self, slots: Sequence[int], start: NDArray[Any]) -> None:
        """Bring the prior's unused columns `slots` in, with their weights at `start`."""
        new = torch.as_tensor(slots, device=self.device)
        self._move(self.model.with_dimensions(torch.cat([self.model.dimensions, new])))
        self._begin(FEATURE, {self.guide.weights_site: start}, len(slots))

    def add_continua(self, start: NDArray[Any], closed: bool, gain: float) -> None:
        """Bring in continua, or circles if `closed`, with their positions at `start`."""
        count, model = start.shape[1], self.model
        self._move(model.with_dimensions(model.dimensions, model.closed + (closed,) * count))
        values = {
            "positions": start / model.prior.position_unit,
            "continuum_gain": np.log(gain),
            "continuum_reach": np.log(REACH[0]),
        }
        self._begin(CONTINUUM, values, count)

    def forked(self, likelihood: Any = None) -> "Trainer":
        """A copy that trains on its own, under another `likelihood` if one is given."""
        fork, model = copy.copy(self), self.model
        fork._move(model if likelihood is None else model.with_likelihood(likelihood, model.design))
        return fork

    def _move(self, model: ViceModel, places: dict[str, list[int]] | None = None) -> None:
        """Go on with a new guide for `model`, which starts with all that the old one knew."""
        before, self.model = self.optimiser.parameters, model
        reseed(self.device, self.seed, self.step, stream=6)
        self.use_guide(type(self.guide)(model))
        self._carry(before, self.optimiser.parameters, places or {})

    @torch.no_grad()
    def _carry(
        self, old: dict[str, Tensor], new: dict[str, Tensor], places: dict[str, list[int]]
    ) -> None:
        for name in old.keys() & new.keys():
            if axis := self.sites[name.split(".", 1)[1]].axis:
                values = old[name][..., places.get(axis, slice(None))]
                new[name][..., : values.shape[-1]] = values
            else:
                new[name].copy_(old[name])

    @torch.no_grad()
    def _begin(self, axis: str, starts: dict[str, Any], count: int) -> None:
        """Set the last `count` columns of every site along `axis`."""
        for name in [name for name, site in self.sites.items() if site.axis == axis]:
            loc = self.guide.locs[name]
            loc[..., -count:] = torch.as_tensor(starts.get(name, 0.0)).to(loc)
            if name in self.guide.log_scales:
                self.guide.log_scales[name][..., -count:] = NEW_LOG_SCALE

    def state(self) -> dict[str, NDArray[Any]]:
        adam = self.optimiser
        tensors = {"dimensions": self.model.dimensions}
        for part in ("parameters", "means", "squares"):
            tensors |= {f"{part}.{name}": value for name, value in getattr(adam, part).items()}
        arrays = {name: value.detach().cpu().numpy() for name, value in tensors.items()}
        return arrays | {"steps": np.array([self.step, adam.steps])}

    @torch.no_grad()
    def restore(self, state: dict[str, NDArray[Any]]) -> None:
        tensors = {name: torch.tensor(value, device=self.device) for name, value in state.items()}
        self.model = self.model.with_dimensions(tensors["dimensions"])
        self.use_guide(type(self.guide)(self.model))
        for part in ("parameters", "means", "squares"):
            for name, values in getattr(self.optimiser, part).items():
                values.copy_(tensors[f"{part}.{name}"])
        self.step, self.optimiser.steps = state["steps"].tolist()


def diverged(step: int) -> FitError:
    return FitError(
        f"The loss diverged by step {step}. Lower `learning_rate`; with a prior, guide or "
        "likelihood of your own, check that it gives no NaN or infinity wherever the guide "
        "can draw."
    )
