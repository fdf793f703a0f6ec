"""NUTS on the model that SVI fits: slow, but free of the guide's assumptions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from pyro.infer import MCMC, NUTS
from pyro.infer.autoguide import init_to_median, init_to_value
from pyro.infer.mcmc.util import initialize_model
from torch import Tensor

from pyro_vice.data.judgments import Judgments
from pyro_vice.guides.sites import latent_sites
from pyro_vice.inference.devices import isolated, reseed
from pyro_vice.inference.freezing import Values, freeze_draws
from pyro_vice.models.model import ViceModel
from pyro_vice.models.trials import trials_of
from pyro_vice.posterior.frozen import Draw, Floats, Posterior
from pyro_vice.speed.tape import Replayed
from pyro_vice.workers import shared_out, usable_cores

MAX_TREE_DEPTH = 6
_CPU = torch.device("cpu")


@dataclass(frozen=True, eq=False)
class Chains:
    posterior: Posterior  # the chains' draws, end to end
    diverging: np.ndarray  # chains x samples

    @property
    def weights(self) -> Floats:
        """Chains x samples x items x dimensions, unrectified."""
        shape = *self.diverging.shape, *self.posterior.loc.shape
        return np.asarray(self.posterior.draws, np.float32).reshape(shape)


def run_chains(
    model: ViceModel,
    train: Judgments,
    starts: list[Draw],
    samples: int,
    seed: int,
    replay: bool = False,
) -> Chains:
    """A chain from each start, on local cores, with as many warm-up steps as samples.

    `replay` is for a model whose course does not depend on its tensors' values.
    """

    def run(number: int, _process: int) -> tuple[int, Any]:
        return number, _chain(model, train, starts[number], samples, seed, number, replay)

    calls = [partial(run, number) for number in range(len(starts))]
    finished = dict(shared_out(calls, usable_cores(), keep=replay))
    results = [finished[number] for number in range(len(starts))]
    draws = [values for chain, _ in results for values in chain]
    with isolated(_CPU):
        posterior = freeze_draws(model, latent_sites(model), train.items, draws, len(starts))
    return Chains(posterior, np.stack([diverging for _, diverging in results]))


def _chain(
    model: ViceModel,
    train: Judgments,
    start: Draw,
    samples: int,
    seed: int,
    number: int,
    replay: bool,
) -> tuple[list[Values], np.ndarray]:
    with isolated(_CPU, threads=1):
        reseed(_CPU, seed, number, stream=3)
        begin = init_to_value(values=model.sites_of(start), fallback=init_to_median)
        arguments = ([trials for _, trials in trials_of(train, model.design)],)
        first, potential, transforms, _ = initialize_model(model, arguments, init_strategy=begin)
        potential = _replayed(potential, list(first)) if replay else potential
        kernel = NUTS(potential_fn=potential, max_tree_depth=MAX_TREE_DEPTH)
        sampler = MCMC(kernel, samples, samples, first, disable_progbar=True, transforms=transforms)
        sampler.run()
    sites = sampler.get_samples()
    diverging = np.isin(np.arange(samples), sampler._diagnostics[0]["divergences"])
    return [{name: x[draw] for name, x in sites.items()} for draw in range(samples)], diverging


def _replayed(
    potential: Callable[[Values], Tensor], names: list[str]
) -> Callable[[Values], Tensor]:
    """The same function and gradient, from one recording of Pyro's."""

    @torch.enable_grad()
    def differentiate(*values: Tensor) -> Sequence[Tensor]:
        leaves = [value.detach().requires_grad_() for value in values]
        energy = potential(dict(zip(names, leaves, strict=True)))
        return energy.detach(), *torch.autograd.grad(energy, leaves)

    recording = Replayed(differentiate, ())

    class Energy(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, *values: Tensor) -> Tensor:
            energy, *ctx.gradients = recording(*values)
            return energy

        @staticmethod
        def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, ...]:
            return tuple(upstream * gradient for gradient in ctx.gradients)

    return lambda values: Energy.apply(*(values[name] for name in names))
