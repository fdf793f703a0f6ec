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
    ) -> None:
        self.model, self.seed, self.beta2, self.step = model, seed, beta2, 0
        self.device = model.dimensions.device
        # In order of their first item, so that its row is still in the cache for the next trial.
        first = train.indices[:, 0].astype(np.min_scalar_type(model.n_items))
        in_order = train.indices[np.argsort(first, kind="stable")]
        self.triplets = torch.from_numpy(in_order).to(self.device)
        self.batches = Batches(len(train), batch_size, seed, self.device)
        self.elbo = Trace_ELBO()
        self.use_guide(guide)

    def use_guide(self, guide: Any) -> None:
        """Train `guide` from here on, with a fresh optimiser."""
        self.guide = guide
        if isinstance(guide, ColumnGuide):
            parameters: dict[str, Tensor] = dict(guide.named_parameters())
        else:
            with poutine.trace(param_only=True) as capture:
                guide(self.triplets, self.batches[self.step])
            nodes: dict[str, Any] = capture.trace.nodes
            parameters = {name: node["value"].unconstrained() for name, node in nodes.items()}
        self.optimiser = Adam(parameters, self.beta2)

    def run(self, rates: Sequence[float]) -> float:
        """Take a step at each learning rate. Returns the mean of -ELBO for a trial."""
        reseed(self.device, self.seed, self.step)
        total = torch.zeros((), dtype=torch.float64, device=self.device)
        for rate in rates:
            rows = self.batches[self.step]
            loss = self.elbo.differentiable_loss(self.model, self.guide, self.triplets, rows)
            loss.backward()
            self.optimiser.step(rate)
            if isinstance(self.guide, ColumnGuide):
                self.guide.constrain()
            total += loss.detach()
            self.step += 1
        mean = float(total) / len(rates) / len(self.triplets)
        if not math.isfinite(mean):
            raise diverged(self.step)
        return mean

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


def diverged(step: int) -> FitError:
    return FitError(
        f"The loss diverged by step {step}. Lower --learning-rate; with a prior or guide of your "
        "own, check that its density is finite wherever the guide can draw."
    )
