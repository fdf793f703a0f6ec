"""Adam, with its moments in the open.

Dropping a dimension means dropping its moments, and making a `torch.optim` optimiser imports the
compiler stack, which takes longer than a small study's whole fit.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

BETA1 = 0.9


class Adam:
    """The parameters become views of one vector, so that a step is a few operations in all."""

    def __init__(self, parameters: dict[str, Tensor], beta2: float) -> None:
        self.parameters, self.beta2, self.steps = parameters, beta2, 0
        self._values = flat([value.detach() for value in parameters.values()])
        self._moments = self._values.new_zeros(2, len(self._values))
        for name, view in self._views(self._values).items():
            parameters[name].data = view
        self.means, self.squares = map(self._views, self._moments)

    @torch.no_grad()
    def step(self, rate: float, gradient: Tensor) -> None:
        """`gradient` is `flat`."""
        self.steps += 1
        correction = (1 - self.beta2**self.steps) ** 0.5
        size = rate * correction / (1 - BETA1**self.steps)
        mean = self._moments[0].lerp_(gradient, 1 - BETA1)
        square = self._moments[1].lerp_(gradient.square(), 1 - self.beta2)
        self._values.addcdiv_(mean, square.sqrt().add_(1e-8 * correction), value=-size)

    def _views(self, values: Tensor) -> dict[str, Tensor]:
        parts = values.split([each.numel() for each in self.parameters.values()])
        named = zip(self.parameters.items(), parts, strict=True)
        return {name: part.view(each.shape) for (name, each), part in named}


def flat(tensors: Sequence[Tensor]) -> Tensor:
    return torch.cat([each.reshape(-1) for each in tensors]) if tensors else torch.zeros(0)
