"""NUTS on the model that SVI fits: slow, but free of the guide's assumptions."""

from typing import NamedTuple

import numpy as np
import torch
from pyro import poutine
from pyro.infer import MCMC, NUTS
from pyro.infer.autoguide import init_to_median, init_to_value

from pyro_vice.data.judgments import Judgments
from pyro_vice.inference.devices import isolated, reseed
from pyro_vice.models.model import ViceModel
from pyro_vice.posterior.frozen import Floats

MAX_TREE_DEPTH = 6


class Chains(NamedTuple):
    weights: Floats  # chains x samples x items x dimensions, unrectified
    diverging: np.ndarray  # chains x samples


def run_chains(
    model: ViceModel, train: Judgments, starts: list[Floats], samples: int, seed: int
) -> Chains:
    """A chain from each start, on local cores, with as many warm-up steps as samples."""
    from joblib import Parallel, cpu_count, delayed, parallel_config

    with parallel_config("loky", inner_max_num_threads=1):
        results = Parallel(min(cpu_count(), len(starts)), max_nbytes=None)(
            delayed(_chain)(model, train, start, samples, seed, number)
            for number, start in enumerate(starts)
        )
    return Chains(*map(np.stack, zip(*results, strict=True)))


def _chain(
    model: ViceModel, train: Judgments, start: Floats, samples: int, seed: int, number: int
) -> tuple[Floats, np.ndarray]:
    device = torch.device("cpu")
    with isolated(device, threads=1):
        reseed(device, seed, number, stream=3)
        values = {model.prior.site: torch.tensor(start)}
        begin = init_to_value(values=values, fallback=init_to_median)
        kernel = NUTS(model, init_strategy=begin, max_tree_depth=MAX_TREE_DEPTH)
        sampler = MCMC(kernel, samples, samples, disable_progbar=True)
        sampler.run(torch.tensor(train.indices))
        sites = sampler.get_samples()
        weights = [
            poutine.condition(model.prior, {name: draws[draw] for name, draws in sites.items()})(
                model.n_items, model.dimensions
            )
            for draw in range(samples)
        ]
    diverging = np.isin(np.arange(samples), sampler._diagnostics[0]["divergences"])
    return torch.stack(weights).numpy(), diverging
