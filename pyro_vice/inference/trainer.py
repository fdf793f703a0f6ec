"""SVI steps on one model and guide, whose dimensions can change between steps."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from pyro import poutine
from pyro.infer import Trace_ELBO
from torch import Tensor, nn

from pyro_vice.data.judgments import Judgments
from pyro_vice.errors import FitError
from pyro_vice.guides.columns import ColumnGuide
from pyro_vice.inference.adam import Adam
from pyro_vice.inference.batches import Batches
from pyro_vice.inference.devices import reseed
from pyro_vice.models.model import ViceModel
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
        total = torch.zeros((), dtype=torch.float64, device=self.device)
        for rate in rates:
            loss, *gradients = (self._recording or self._differentiate)(*self.batches[self.step])
            self.optimiser.step(rate, gradients)
            if is_own:
                self.guide.constrain()
            total += loss
            self.step += 1
        return total

    def _differentiate(self, *rows: Tensor) -> Sequence[Tensor]:
        """The loss, then its gradient for each parameter."""
        arguments = self.batches.trials, rows
        if isinstance(self.guide, ColumnGuide):
            # For a reparameterised guide this is Trace_ELBO, less its six waits for the device.
            drawn = poutine.trace(self.guide).get_trace(*arguments)
            replayed = poutine.trace(poutine.replay(self.model, drawn)).get_trace(*arguments)
            loss: Any = drawn.log_prob_sum() - replayed.log_prob_sum()
        else:
            loss = Trace_ELBO().differentiable_loss(self.model, self.guide, *arguments)
        parameters = list(self.optimiser.parameters.values())
        return loss.detach(), *torch.autograd.grad(loss, parameters, materialize_grads=True)

    def keep(self, columns: ArrayLike) -> None:
        """Go on with these columns only, in this order."""
        index = torch.as_tensor(np.array(columns), dtype=torch.long, device=self.device)
        self.model = self.model.with_dimensions(self.model.dimensions[index])
        self._reshape(lambda name, values: values[..., index].contiguous())

    def add(self, dimensions: Sequence[int], start: NDArray[Any]) -> None:
        """Bring the prior's unused `dimensions` in, with their weights at `start`."""
        new = torch.as_tensor(dimensions, device=self.device)
        self.model = self.model.with_dimensions(torch.cat([self.model.dimensions, new]))

        def widen(name: str, values: Tensor) -> Tensor:
            extra = values.new_zeros(*values.shape[:-1], len(new))
            if name == f"locs.{self.guide.weights_site}":
                extra = torch.as_tensor(start).to(values)
            elif name.startswith("log_scales."):
                extra += NEW_LOG_SCALE
            return torch.cat([values, extra], dim=-1)

        self._reshape(widen)
        self.use_guide(self.guide)

    def state(self) -> dict[str, NDArray[Any]]:
        adam = self.optimiser
        tensors = {"dimensions": self.model.dimensions}
        for part in ("parameters", "means", "squares"):
            tensors |= {f"{part}.{name}": value for name, value in getattr(adam, part).items()}
        arrays = {name: value.detach().cpu().numpy() for name, value in tensors.items()}
        return arrays | {"steps": np.array([self.step, adam.steps])}

    def restore(self, state: dict[str, NDArray[Any]]) -> None:
        tensors = {name: torch.tensor(value, device=self.device) for name, value in state.items()}
        self.model = self.model.with_dimensions(tensors["dimensions"])
        for name in self.optimiser.parameters:
            self._set(name, *(tensors[f"{x}.{name}"] for x in ("parameters", "means", "squares")))
        self.step, self.optimiser.steps = state["steps"].tolist()

    def _reshape(self, change: Callable[[str, Tensor], Tensor]) -> None:
        adam = self.optimiser
        for name, values in adam.parameters.items():
            if self.guide.sites[name.split(".", 1)[1]].by_dimension:
                moments = (change("", part[name]) for part in (adam.means, adam.squares))
                self._set(name, change(name, values.detach()), *moments)

    def _set(self, name: str, values: Tensor, mean: Tensor, square: Tensor) -> None:
        # In place, so that the parameter keeps its identity and its entry in Pyro's store.
        parameter = self.optimiser.parameters[name]
        assert isinstance(parameter, nn.Parameter)
        with torch.no_grad():
            parameter.set_(values)  # type: ignore[call-overload]
        self.optimiser.means[name], self.optimiser.squares[name] = mean, square
        self._recording = None


def diverged(step: int) -> FitError:
    return FitError(
        f"The loss diverged by step {step}. Lower `learning_rate`; with a prior, guide or "
        "likelihood of your own, check that it gives no NaN or infinity wherever the guide "
        "can draw."
    )
