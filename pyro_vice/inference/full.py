"""The full model: the dimensions that the guide found, with the remainder, by sampling."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from scipy.special import logsumexp
from torch import Tensor

from pyro_vice.data.judgments import Design, Judgments
from pyro_vice.guides.sites import latent_sites
from pyro_vice.inference.freezing import freeze_draws
from pyro_vice.inference.langevin import Chain, large_batches, starting_point
from pyro_vice.models.model import ViceModel
from pyro_vice.models.remainder import AXES
from pyro_vice.posterior.frozen import Posterior, unnamed
from pyro_vice.posterior.prediction import predict_each

WARM_UP = 0.25  # the share of the steps that settle
FIRST_WARM_UP, STRETCHES = 300, 6  # a new chain's steps, if it has twice as many, and their parts
JUDGED_ROWS = 20_000


class FullModel:
    """A chain on `model`. Its sites begin at `start`, or where the likelihood says."""

    def __init__(self, model: ViceModel, start: dict[str, Tensor], seed: int, replay: bool) -> None:
        self.model, sites = model, latent_sites(model)
        free = starting_point(sites, model.likelihood.declared.start, start)
        self.chain = Chain(model, sites, free, seed, replay)
        # The remainder could not stand in for many features, so then one start will do.
        rival = model.likelihood.declared.rival_start if 0 < len(model.dimensions) < AXES else {}
        self._rival = {k: v for k, v in rival.items() if k in sites and k not in start}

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
        chain.use(large_batches(merged, model.design, chain))
        settling = round(WARM_UP * steps)
        if chain.step:
            for taken in chain.run(settling):
                watch(taken / steps)
        else:
            settling = max(settling, min(FIRST_WARM_UP, steps // 2))
            self._begin(merged, settling, lambda taken: watch(taken / steps))
        kept: list[dict[str, Tensor]] = []
        for taken in chain.run(steps - settling):
            watch((settling + taken) / steps)
            if len(kept) < min(draws, taken * draws // (steps - settling)):
                kept.append(chain.values())
        full = freeze_draws(model, chain.sites, judgments.items, kept, chains=1, step=chain.step)
        return replace(full, dimensions=unnamed(len(full.dimensions)))

    def _begin(self, judgments: Judgments, steps: int, watch: Callable[[int], None]) -> None:
        """Settle from each start, and go on from the better.

        The dimensions and the remainder can explain the same choices, and whichever has them
        first keeps them. On a continuum the dimensions do so badly, and a chain cannot leave that.
        """
        chain, start = self.chain, self.chain.state()
        draws = self._settle(steps, watch)
        if self._rival and len(draws) > 1:
            first, fit = chain.state(), self._waic(draws, judgments)
            chain.restore(start)
            shapes = chain.values()
            chain.move_to({k: torch.full_like(shapes[k], v) for k, v in self._rival.items()})
            if self._waic(self._settle(steps, watch), judgments) < fit:
                chain.restore(first)

    def _settle(self, steps: int, watch: Callable[[int], None]) -> list[dict[str, Tensor]]:
        """Returns some draws from the last third."""
        chain, length, draws = self.chain, steps // STRETCHES, []
        for stretch in range(STRETCHES):
            for move in self.model.likelihood.declared.moves.values() if stretch else ():
                chain.move_to(move(chain.values()))
            for number, taken in enumerate(chain.run(length)):
                watch(stretch * length + taken)
                if 3 * stretch >= 2 * STRETCHES and number % max(1, length // 24) == 0:
                    draws.append(chain.values())
        return draws

    def _waic(self, draws: list[dict[str, Tensor]], judgments: Judgments) -> float:
        """The log score to expect on new judgments, estimated from the training ones."""
        some = judgments[:: 1 + len(judgments) // JUDGED_ROWS]
        posterior = freeze_draws(self.model, self.chain.sites, some.items, draws, chains=1)
        logs = np.array([x for _, x in predict_each(posterior, some, posterior.each(len(draws)))])
        return float((logsumexp(logs, axis=0) - logs.var(0, ddof=1)) @ some.weights)


def _merged(judgments: Judgments, design: Design) -> Judgments:
    """Equal answers as one row with votes, where the model cannot tell them apart."""
    if (
        design.people
        or judgments.values is not None
        or any(task.picks > 1 for task in judgments.tasks)
    ):
        return judgments
    # Only a study of few items repeats itself enough to repay the search.
    if len(judgments.items) ** 3 > 100 * len(judgments):
        return judgments
    answers = judgments.distinct.group * judgments.n_options + judgments.question_order().argmin(1)
    _, first, same = np.unique(answers, return_index=True, return_inverse=True)
    return replace(judgments[first], votes=np.bincount(same, judgments.weights).astype(np.int32))
