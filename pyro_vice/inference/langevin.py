"""Underdamped Langevin dynamics on a Pyro model's log density.

A step costs one gradient, as a step of SVI does, and may use a minibatch. There is no
accept-or-reject test, so the draws are approximate; the tests hold them against quadrature.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from pyro import poutine
from torch import Tensor

from pyro_vice.data.judgments import Design, Judgments
from pyro_vice.guides.sites import Site
from pyro_vice.inference.batches import Batches
from pyro_vice.inference.devices import reseed
from pyro_vice.speed.tape import Replayed

MIN_BATCH, MOST_BATCHES = 16_384, 4
STEP = 0.35  # in standard deviations of one value, given all the others
FRICTION = 0.085  # the share of the momentum that is lost over a whole standard deviation
ROUND = 4  # the fewest steps between two draws of fresh momentum
ADAPTATION = 0.05  # how far the precisions move in a round
MAX_PULL = 4.0  # in standard deviations a step; a steeper gradient is cut


class Chain:
    """One chain on the `sites` of `model(trials, rows)`, from the unconstrained `start`.

    With `replay`, the gradient is recorded once, so the model may read no changing tensor but
    those in `state`.
    """

    def __init__(
        self,
        model: Callable[..., Any],
        sites: dict[str, Site],
        start: dict[str, Tensor],
        seed: int,
        replay: bool,
        state: Sequence[Tensor] = (),
    ) -> None:
        self.model, self.sites, self.seed, self.step = model, sites, seed, 0
        self.position = torch.cat([start[name].detach().flatten() for name in sites])
        self.velocity = torch.zeros_like(self.position)
        self.most_rows = math.inf  # in memory at once; a larger batch is taken in pieces
        self._precision: Tensor | None = None
        self._replay, self._state = replay, [self.position, *state]

    def use(self, batches: Batches) -> None:
        """Go on with these judgments."""
        self._batches = batches
        self._recording = Replayed(self._differentiate, self._state) if self._replay else None

    def run(self, steps: int) -> Iterator[int]:
        """Yields the steps taken, after each round. A round is a whole number of epochs."""
        batches, position, velocity = self._batches, self.position, self.velocity
        length = batches.per_epoch * math.ceil(ROUND / batches.per_epoch)
        size = STEP / batches.per_epoch ** (1 / 3)  # minibatches need shorter steps, or they heat
        kept = (1 - FRICTION * size) ** length
        reseed(position.device, self.seed, self.step, stream=5)
        if self._precision is None:
            self._precision = self._smoothed(self.gradient(batches[0]).square()) + 10
        stride = (self._precision + 1).rsqrt_().mul_(size)
        for taken in range(length, steps + length, length):
            total = torch.zeros_like(position)
            for step in range(length):
                # The same batches in the same order: their noise then cancels, and heats nothing.
                gradient = self.gradient(batches[step % batches.per_epoch])
                if step >= length - batches.per_epoch:
                    total += gradient
                velocity += gradient.mul_(stride).clamp_(-MAX_PULL, MAX_PULL)
                if step < length - 1:
                    position.addcmul_(velocity, stride)
            # Fresh momentum halfway through a move leaves a Normal's variance exact (BAOAB).
            position.addcmul_(velocity, stride, value=0.5)
            velocity.mul_(kept).add_(torch.randn_like(velocity), alpha=(1 - kept**2) ** 0.5)
            position.addcmul_(velocity, stride, value=0.5)
            self.step += length
            # The mean square of the whole gradient is the precision.
            squares = self._smoothed(total.div_(batches.per_epoch).square_())
            stride = (self._precision.lerp_(squares, ADAPTATION) + 1).rsqrt_().mul_(size)
            yield taken

    def gradient(self, rows: Sequence[Tensor]) -> Tensor:
        """Of the log density, as these rows of each task estimate it."""
        differentiate = self._recording or self._differentiate
        count = math.ceil(sum(map(len, rows)) / self.most_rows)
        if count <= 1:
            return differentiate(*rows)[0]
        # A task with few rows is whole in every piece, since its parts would be unequal.
        parts = [x.tensor_split(count) if len(x) >= 100 * count else [x] * count for x in rows]
        total = torch.zeros_like(self.position)
        for piece in zip(*parts, strict=True):
            total += differentiate(*piece)[0]
        return total.div_(count)

    def _smoothed(self, squares: Tensor) -> Tensor:
        """A matrix as its row means times its column means.

        A stride that followed its own value would linger in the tails. Learned variances feed on
        such a bias, and grow without end.
        """
        for part in self._split(squares).values():
            if part.ndim == 2 and min(part.shape) > 1:
                rows, columns = part.mean(1, keepdim=True), part.mean(0, keepdim=True)
                torch.mul(rows, columns / (rows.mean() + 1e-12), out=part)
        return squares

    def values(self) -> dict[str, Tensor]:
        """Where the chain is now."""
        free = self._split(self.position.clone())
        return {name: site.constrained(free[name]) for name, site in self.sites.items()}

    def state(self) -> tuple[Tensor, Tensor, Tensor | None]:
        precision = None if self._precision is None else self._precision.clone()
        return self.position.clone(), self.velocity.clone(), precision

    def restore(self, state: tuple[Tensor, Tensor, Tensor | None]) -> None:
        self.position.copy_(state[0])  # in place, since a recording reads it
        self.velocity, self._precision = state[1:]

    def move_to(self, values: dict[str, Tensor]) -> None:
        """Put some sites elsewhere, with fresh momentum. Only while the chain settles."""
        positions, velocities = self._split(self.position), self._split(self.velocity)
        for name, value in values.items():
            positions[name].copy_(self.sites[name].unconstrained(value))
            velocities[name].normal_()

    def _split(self, position: Tensor) -> dict[str, Tensor]:
        parts = position.split([site.shape.numel() for site in self.sites.values()])
        named = zip(self.sites.items(), parts, strict=True)
        return {name: part.view(site.shape) for (name, site), part in named}

    def _differentiate(self, *rows: Tensor) -> Sequence[Tensor]:
        position = self.position.detach().requires_grad_()
        values, volume = self._split(position), []
        with torch.enable_grad():
            for name, site in self.sites.items():
                if site.transform:
                    free, values[name] = values[name], site.transform(values[name])
                    volume.append(site.transform.log_abs_det_jacobian(free, values[name]).sum())
            model = poutine.trace(poutine.condition(self.model, values))
            density: Any = model.get_trace(self._batches.trials, rows).log_prob_sum()
            return torch.autograd.grad(sum(volume, density), position)


def large_batches(judgments: Judgments, design: Design, chain: Chain) -> Batches:
    """A few at most, since the noise of smaller ones would heat the chain."""
    size = max(MIN_BATCH, math.ceil(len(judgments) / MOST_BATCHES))
    return Batches(judgments, design, size, chain.seed, chain.position.device)


def starting_point(
    sites: dict[str, Site], usual: Mapping[str, tuple[float, float]], given: dict[str, Tensor]
) -> dict[str, Tensor]:
    """Each site, unconstrained: as `given`, around its `usual` centre, or at its prior's median."""
    free = {}
    for name, site in sites.items():
        if name in given:
            free[name] = site.unconstrained(given[name])
        elif name in usual:
            centre, spread = usual[name]
            noise = torch.randn(site.shape, device=site.device)
            free[name] = site.unconstrained(centre + spread * noise)
        else:
            free[name] = site.typical()
    return free
