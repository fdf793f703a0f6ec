"""New items in a full model's draws, which stay as they are for the old items."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from torch import Tensor

from pyro_vice.data.judgments import Design, Judgments
from pyro_vice.guides.sites import Site
from pyro_vice.inference.batches import Batches
from pyro_vice.inference.devices import isolated, reseed
from pyro_vice.inference.langevin import Chain
from pyro_vice.models.model import observe
from pyro_vice.models.rule import ChoiceRule
from pyro_vice.models.trials import Trials
from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.posterior.rules import as_fitted
from pyro_vice.settings import is_built_in

SETTLING, STEPS_A_DRAW = 300, 12
_CPU = torch.device("cpu")


def place_in_draws(
    full: Posterior,
    labels: tuple[str, ...],
    regress: Callable[[Floats], tuple[Floats, Floats]],
    judgments: Judgments | None,
    seed: int,
) -> Posterior:
    """`full` with rows for the items that `labels` adds.

    `regress` takes values of the old items, and gives its guess for the new ones and its errors
    on the old. In each draw those are a Normal prior, which a chain updates by the `judgments`.
    """
    assert full.draws is not None
    draws = list(full.each(len(full.draws)))
    names = ["weights", *(name for name, axes in full.axes.items() if "item" in axes)]
    widths = [draws[0][name].shape[1] for name in names]
    old = np.array([np.hstack([draw[name] for name in names]) for draw in draws], np.float32)
    guesses, errors = (
        torch.tensor(x, dtype=torch.float32).unflatten(1, (len(draws), -1)).transpose(0, 1)
        for x in regress(np.hstack(list(old)))
    )
    variances, axes = torch.linalg.eigh(errors.mT @ errors / errors.shape[1])
    roots = axes * variances.clamp(min=1e-4).sqrt()[:, None] @ axes.mT
    # The present draw, changed in place so that one recording of the step serves them all.
    now = {name: torch.tensor(values).float() for name, values in draws[0].items()}
    guess, root = guesses[0].clone(), roots[0].clone()
    standard = dist.Normal(torch.zeros_like(guess), 1.0).to_event(2)

    def model(trials: Sequence[Trials], rows: Any) -> None:
        new = (guess + pyro.sample("standard", standard) @ root).split(widths, dim=1)
        sites = now | {name: torch.cat([now[name], x]) for name, x in zip(names, new, strict=True)}
        rule = ChoiceRule.of(sites["weights"].relu(), full.design)
        observe(as_fitted(full, sites, rule), trials, rows)

    with isolated(_CPU):
        reseed(_CPU, seed, 0, stream=1)
        placed: Tensor = torch.randn(guesses.shape)
        if judgments is not None:
            sites = {"standard": Site(guess.shape, None, False, standard)}
            start, replay = {"standard": 0 * guess}, is_built_in(full.likelihood)
            chain = Chain(model, sites, start, seed, replay, [guess, root, *now.values()])
            chain.use(Batches(judgments, Design(full.design.tasks), 2**17, seed, _CPU))
            for number, draw in enumerate(draws):
                for name, values in draw.items():
                    now[name].copy_(torch.tensor(values))
                guess.copy_(guesses[number]), root.copy_(roots[number])
                for _ in chain.run(STEPS_A_DRAW if number else SETTLING):
                    placed[number] = chain.values()["standard"]
    joined = np.concatenate([old, (guesses + placed @ roots).numpy()], axis=1)
    weights, *others = np.split(joined, np.cumsum(widths)[:-1], axis=2)
    sites_now = {**full.sites, **dict(zip(names[1:], others, strict=True))}
    moments = {"loc": weights.mean(0), "scale": weights.std(0)}
    return replace(full, **moments, items=labels, draws=weights, sites=sites_now)
