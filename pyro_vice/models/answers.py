"""The answers to some trials as a Pyro distribution, whatever the kind of response."""

from typing import Any, ClassVar

import numpy as np
import torch
from pyro.distributions import TorchDistribution
from torch import Size, Tensor

from pyro_vice.models.kernel import fused_log_answer, suits_kernel, with_similarities
from pyro_vice.models.rule import ChoiceRule
from pyro_vice.models.trials import Trials


class Answers(TorchDistribution):
    """The distribution of the answers to `trials[rows]`, of which `observed` were given.

    An answer's log probability counts once for each of its row's votes.
    """

    arg_constraints: ClassVar[dict[str, Any]] = {}

    def __init__(self, rule: ChoiceRule, trials: Trials, rows: Tensor) -> None:
        # Vectorised particles arrive as (particles, 1, items, dimensions); trials take the 1.
        if rule.embedding.shape[-3:-2] == (1,):
            rule = rule.with_dimensions(vectors=rule.embedding.squeeze(-3))
        self.rule, self.trials, self.rows, self.response = rule, trials, rows, trials.task.response
        self.observed = self.response.observed(trials, rows)
        shape = Size((*rule.embedding.shape[:-2], len(rows)))
        super().__init__(shape, self.observed.shape[1:], validate_args=False)

    def sample(self, sample_shape: Any = ()) -> Tensor:
        random = np.random.default_rng(int(torch.randint(2**62, (), device="cpu")))
        batch, count = self.trials[self.rows], Size(sample_shape).numel()
        draws = [self.response.sample(self.rule, batch, random) for _ in range(count)]
        return torch.stack(draws).reshape(self.shape(Size(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        # The observed tensor has shortcuts. A copy of it gets the same result without them.
        answers = None if value is self.observed else value
        if answers is None and suits_kernel(self.rule, self.trials):
            return fused_log_answer(self.rule, self.trials, self.rows)
        batch = self.trials[self.rows]
        rule = with_similarities(self.rule, self.trials, self.rows) or self.rule
        values = self.response.log_prob(rule, batch, answers)
        return values if batch.votes is None else values * batch.votes
