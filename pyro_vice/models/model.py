"""The generative story."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import pyro
import torch
from torch import Tensor
from torch.distributions import Distribution

from pyro_vice.data.judgments import Design
from pyro_vice.models.answers import Answers
from pyro_vice.models.continua import along
from pyro_vice.models.likelihoods import Likelihood
from pyro_vice.models.priors import Prior, SpikeAndSlab
from pyro_vice.models.rule import ChoiceRule
from pyro_vice.models.trials import Trials
from pyro_vice.settings import CIRCLE, CONTINUUM, FEATURE


def observe(rule: ChoiceRule, tasks: Sequence[Trials], rows: Sequence[Tensor] | None) -> None:
    """One answer a trial, for each task's trials or for a minibatch of `rows` from each."""
    for number, trials in enumerate(tasks):
        suffix, device = f"_{number}" if number else "", str(trials.items.device)
        batch = rows[number] if rows else None
        with pyro.plate(f"trials{suffix}", len(trials), subsample=batch, device=device) as at:
            assert at is not None  # a plate with a size gives indices
            answers = Answers(rule, trials, at)
            pyro.sample(f"choice{suffix}", answers, obs=answers.observed)


def rule_from(
    weights: Tensor, positions: Tensor, closed: Sequence[bool], design: Design
) -> ChoiceRule:
    """Items are alike as far as they share features, and are near along any continua."""
    rule = ChoiceRule.of(weights.relu(), design)
    return rule.plus(along(positions, closed)) if closed else rule


class ViceModel:
    """The Pyro model. With no continuum and no `likelihood`, it is the paper's VICE.

        weights ~ prior                         items x features
        positions ~ Normal(0, 1)                items x continua and circles, if there are any
        similarity = the dot product of relu(weights) + the nearness of the positions
        rule = likelihood(softmax of the similarities)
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
        """Sample everything but the choices. Returns the features' weights, and the rule."""
        weights = self.weights()
        return weights, self.likelihood(
            rule_from(weights, self.positions(), self.closed, self.design)
        )

    def weights(self) -> Tensor:
        if not len(self.dimensions):
            return torch.zeros(self.n_items, 0, device=self.dimensions.device)
        return self.prior(self.n_items, self.dimensions)

    def positions(self) -> Tensor:
        if not self.closed:
            return torch.zeros(self.n_items, 0, device=self.dimensions.device)
        return self.prior.positions(self.n_items, len(self.closed), self.dimensions.device)

    def columns(self) -> Tensor:
        """Items x all the dimensions, in the order of `kinds`."""
        return torch.cat([self.positions(), self.weights()], dim=-1)

    def sites_of(self, draw: Mapping[str, Any]) -> dict[str, Tensor]:
        """A posterior's draw, whose "weights" are all the `columns`, as values of the sites."""
        values = {name: torch.tensor(value, dtype=torch.float32) for name, value in draw.items()}
        positions, weights = values["weights"].tensor_split([len(self.closed)], dim=-1)
        return (
            {"positions": positions} | values | {"weights": values.get("latent_weights", weights)}
        )

    @property
    def kinds(self) -> tuple[str, ...]:
        continua = (CIRCLE if closed else CONTINUUM for closed in self.closed)
        return *continua, *[FEATURE] * len(self.dimensions)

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
        self.closed: tuple[bool, ...] = ()  # for each continuum, whether it is a circle
        # Which of the prior's columns the features use. Pruning leaves gaps.
        self.dimensions = torch.arange(n_dimensions, device=device)

    def with_dimensions(
        self, features: Tensor, closed: Sequence[bool] | None = None
    ) -> "ViceModel":
        """The same model on other columns of its prior, and perhaps with other continua."""
        model = copy.copy(self)
        model.dimensions, model.closed = features, self.closed if closed is None else tuple(closed)
        return model

    def with_likelihood(self, likelihood: Any, design: Design) -> "ViceModel":
        model = copy.copy(self)
        model.likelihood, model.design = Likelihood(likelihood), design
        return model
