"""Rival descriptions of one study, each briefly trained, and the scores that compare them."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from pyro_vice.data.judgments import Judgments
from pyro_vice.inference.freezing import freeze_guide
from pyro_vice.inference.trainer import Trainer
from pyro_vice.posterior.frozen import Posterior
from pyro_vice.posterior.prediction import average, predict_each

STEPS, WARM_UP, RATE = 144, 20, 0.8  # the rate is a share of the peak
JUDGED_ROWS, DRAWS = 20_000, 24


class Candidate:
    """A trainer, which is trained here for `steps` and must not change afterwards."""

    def __init__(self, trainer: Trainer, train: Judgments, peak: float, steps: int = STEPS) -> None:
        self.trainer, self.train, self.peak = trainer, train, peak
        ages = np.arange(steps)
        rates = RATE * peak * np.minimum(1, np.minimum((ages + 1) / WARM_UP, 2 - 2 * ages / steps))
        # Over whole epochs, the noise of the batches cancels.
        scored = trainer.batches.per_epoch * max(1, steps // 3 // trainer.batches.per_epoch)
        scored = min(scored, steps - 1)
        trainer.run(rates[:-scored].tolist())
        self.elbo = -trainer.run(rates[-scored:].tolist()) * train.total
        trainer.rest()

    def changed(self, change: Callable[[Trainer], None], steps: int = STEPS) -> "Candidate":
        """Another, which starts from this one with its dimensions changed."""
        trainer = self.trainer.forked()
        change(trainer)
        return Candidate(trainer, self.train, self.peak, steps)

    @property
    def closed(self) -> tuple[bool, ...]:
        return self.trainer.model.closed

    @cached_property
    def posterior(self) -> Posterior:
        return freeze_guide(self.trainer, self.train.items, rough=True)

    @cached_property
    def foresight(self) -> float:
        """The log score to expect on as many new judgments, as WAIC estimates it.

        Its penalty counts only the part of the variance that mirrored draws reverse, since the rest
        comes from the ReLU's kink and not from what the weights have learned.
        """
        posterior, some = self.posterior, self.train[:: 1 + len(self.train) // JUDGED_ROWS]
        centre = {name: x.detach().cpu().numpy() for name, x in self.trainer.guide.median().items()}
        draws = (centre | {"weights": weights} for weights in posterior.sample(DRAWS))
        each = list(predict_each(posterior, some, draws))
        logs = np.array([one.log_answers for one in each])
        penalty = np.square(logs[::2] - logs[1::2]).mean(0) / 4 if len(logs) > 1 else 0
        return (
            float((average(each).log_answers - penalty) @ some.weights)
            * self.train.total
            / some.total
        )
