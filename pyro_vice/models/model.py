"""The generative story."""

import copy
from collections.abc import Sequence
from typing import Any

import pyro
import torch
from torch import Tensor
from torch.distributions import Distribution

from pyro_vice.data.judgments import Design
from pyro_vice.models.answers import Answers
from pyro_vice.models.likelihoods import Likelihood
from pyro_vice.models.priors import Prior, SpikeAndSlab
from pyro_vice.models.rule import ChoiceRule
from pyro_vice.models.trials import Trials


def observe(rule: ChoiceRule, tasks: Sequence[Trials], rows: Sequence[Tensor] | None) -> None:
    """One answer a trial, for each task's trials or for a minibatch of `rows` from each."""
    for number, trials in enumerate(tasks):
        suffix, device = f"_{number}" if number else "", str(trials.items.device)
        batch = rows[number] if rows else None
        with pyro.plate(f"trials{suffix}", len(trials), subsample=batch, device=device) as at:
            assert at is not None  # a plate with a size gives indices
            answers = Answers(rule, trials, at)
            pyro.sample(f"choice{suffix}", answers, obs=answers.observed)


class ViceModel:
    """The Pyro model. With no `likelihood`, it is the paper's VICE.

        weights ~ prior                         items x dimensions
        embedding = relu(weights)
        rule = likelihood(softmax of the embedding's dot products)
        choice ~ Categorical(rule)              one a trial

    Call it with an integer tensor of rows in answer order, such as (pair, pair, odd), and
    optionally the `rows` of a minibatch; or with lists of `Trials` and of rows, one a task. The
    observed choice is always option 0; `poutine.uncondition(model)` samples choices instead.

    >>> model = ViceModel(n_items=4, n_dimensions=2, likelihood="lapses")
    >>> model(torch.tensor([[0, 1, 2], [3, 1, 0]])).shape
    torch.Size([4, 2])
    """

    def __call__(self, triplets: Tensor | Sequence[Trials], rows: Any = None) -> Tensor:
        if isinstance(triplets, Tensor):
            triplets, rows = [Trials(self.design.tasks[0], triplets)], [rows]
        weights, rule = self.latent()
        observe(rule, triplets, rows)
        return weights

    def latent(self) -> tuple[Tensor, ChoiceRule]:
        """Sample everything but the choices."""
        weights = self.weights()
        return weights, self.likelihood(ChoiceRule.of(weights.relu(), self.design))

    def weights(self) -> Tensor:
        if not len(self.dimensions):  # few data may support none, and the remainder still predicts
            return torch.zeros(self.n_items, 0, device=self.dimensions.device)
        return self.prior(self.n_items, self.dimensions)

    def __init__(
        self,
        n_items: int,
        n_dimensions: int,
        prior: Prior | Distribution | None = None,
        design: Design | None = None,
        device: torch.device | str = "cpu",
        likelihood: Any = None,
    ) -> None:
        prior = SpikeAndSlab() if prior is None else prior
        self.prior = (prior if isinstance(prior, Prior) else Prior(prior)).to(device)
        self.likelihood = Likelihood(likelihood)
        self.design = design or Design()
        self.n_items = n_items
        # Which of the prior's columns are in use. Pruning leaves gaps.
        self.dimensions = torch.arange(n_dimensions, device=device)

    def with_dimensions(self, dimensions: Tensor) -> "ViceModel":
        """The same model on other columns of its prior."""
        model = copy.copy(self)
        model.dimensions = dimensions
        return model

    def with_likelihood(self, likelihood: Any, design: Design) -> "ViceModel":
        model = copy.copy(self)
        model.likelihood, model.design = Likelihood(likelihood), design
        return model
