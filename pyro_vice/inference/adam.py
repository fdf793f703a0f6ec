"""Adam, with its moments in the open.

Dropping a dimension means dropping its moments, and making a `torch.optim` optimiser imports the
compiler stack, which takes longer than a small study's whole fit.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

BETA1 = 0.9


class Adam:
    def __init__(self, parameters: dict[str, Tensor], beta2: float) -> None:
        self.parameters, self.beta2, self.steps = parameters, beta2, 0
        self.means = {name: torch.zeros_like(value) for name, value in parameters.items()}
        self.squares = {name: torch.zeros_like(value) for name, value in parameters.items()}

    @torch.no_grad()
    def step(self, rate: float, gradients: Sequence[Tensor]) -> None:
        self.steps += 1
        correction = (1 - self.beta2**self.steps) ** 0.5
        size = rate * correction / (1 - BETA1**self.steps)
        for (name, parameter), gradient in zip(self.parameters.items(), gradients, strict=True):
            mean = self.means[name].lerp_(gradient, 1 - BETA1)
            square = self.squares[name].lerp_(gradient.square(), 1 - self.beta2)
            parameter.addcdiv_(mean, square.sqrt().add_(1e-8 * correction), value=-size)
