"""The full model: the dimensions that the guide found, with the remainder, by sampling."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from pyro_vice.data.judgments import Design, Judgments
from pyro_vice.guides.sites import latent_sites
from pyro_vice.inference.batches import Batches
from pyro_vice.inference.freezing import freeze_draws
from pyro_vice.inference.langevin import Chain
from pyro_vice.models.model import ViceModel
from pyro_vice.posterior.frozen import Posterior

MIN_BATCH, MOST_BATCHES = 16_384, 4
WARM_UP, STRETCHES = 0.25, 6  # the share of the steps that settle, and its parts


class FullModel:
    """A chain on `model`. Its sites begin at `start`, or where the likelihood says."""

    def __init__(self, model: ViceModel, start: dict[str, Tensor], seed: int, replay: bool) -> None:
        self.model, sites = model, latent_sites(model)
        usual, free = model.likelihood.declared("start"), {}
        for name, site in sites.items():
            if name in start:
                free[name] = site.unconstrained(start[name])
            elif name in usual:
                noise = torch.randn(site.shape, device=model.dimensions.device)
                free[name] = site.unconstrained(usual[name][0] + usual[name][1] * noise)
            else:
                free[name] = site.typical()
        self.chain = Chain(model, sites, free, seed, replay)

    def sample(
        self,
        judgments: Judgments,
        steps: int,
        draws: int,
        watch: Callable[[float], None] = lambda share: None,
    ) -> Posterior:
        """Go on with `judgments`: settle for a quarter of the steps, then keep up to `draws`."""
        chain, model = self.chain, self.model
        merged = _merged(judgments, model.design)
        size = max(MIN_BATCH, math.ceil(len(merged) / MOST_BATCHES))
        chain.use(Batches(merged, model.design, size, chain.seed, model.dimensions.device))
        settling = round(WARM_UP * steps)
        moves = [] if chain.step else model.likelihood.declared("moves").values()
        for stretch in range(STRETCHES):
            for move in moves if stretch else ():
                chain.move_to(move(chain.values()))
            for taken in chain.run(settling // STRETCHES):
                watch((stretch * settling // STRETCHES + taken) / steps)
        kept: list[dict[str, Tensor]] = []
        for taken in chain.run(steps - settling):
            watch((settling + taken) / steps)
            if len(kept) < min(draws, taken * draws // (steps - settling)):
                kept.append(chain.values())
        return freeze_draws(model, chain.sites, judgments.items, kept, chains=1, step=chain.step)


def _merged(judgments: Judgments, design: Design) -> Judgments:
    """Equal answers as one row with votes, where the model cannot tell them apart."""
    if design.people or any(task.picks > 1 for task in judgments.tasks):
        return judgments
    # Only a study of few items repeats itself enough to repay the search.
    if len(judgments.items) ** 3 > 100 * len(judgments):
        return judgments
    answers = judgments.distinct.group * judgments.n_options + judgments.question_order().argmin(1)
    _, first, same = np.unique(answers, return_index=True, return_inverse=True)
    return replace(judgments[first], votes=np.bincount(same, judgments.weights).astype(np.int32))
