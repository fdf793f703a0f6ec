"""A trial's answer as a Pyro distribution."""

from typing import Any, ClassVar

import torch
from pyro.distributions import Categorical, TorchDistribution, constraints
from torch import Size, Tensor

from pyro_vice.models.kernel import fused_log_answer, suits_kernel
from pyro_vice.models.rule import ChoiceRule
from pyro_vice.models.trials import Trials


class Choice(TorchDistribution):
    """A categorical distribution over the options of `trials[rows]`.

    Trials stand in answer order, so what was observed is `first_option`. Its log probability is
    that of the whole answer, a ranking's later choices included, once for each vote.
    """

    arg_constraints: ClassVar[dict[str, Any]] = {}

    def __init__(self, rule: ChoiceRule, trials: Trials, rows: Tensor) -> None:
        # Vectorised particles arrive as (particles, 1, items, dimensions); trials take the 1.
        if rule.embedding.shape[-3:-2] == (1,):
            rule = rule.with_dimensions(vectors=rule.embedding.squeeze(-3))
        self.rule, self.trials, self.rows = rule, trials, rows
        self.first_option = torch.zeros((), dtype=torch.long, device=rows.device).expand(len(rows))
        super().__init__(Size((*rule.embedding.shape[:-2], len(rows))), validate_args=False)

    @property
    def support(self) -> Any:
        return constraints.integer_interval(0, len(self.trials.task.options) - 1)

    @property
    def logits(self) -> Tensor:
        return self.rule.log_chances(self.trials[self.rows])

    def sample(self, sample_shape: Any = ()) -> Tensor:
        return Categorical(logits=self.logits).sample(Size(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        if value is not self.first_option:
            return Categorical(logits=self.logits).log_prob(value)
        if suits_kernel(self.rule, self.trials):
            return fused_log_answer(self.rule, self.trials, self.rows)
        batch = self.trials[self.rows]
        values = self.rule.log_answer(batch)
        return values if batch.votes is None else values * batch.votes
