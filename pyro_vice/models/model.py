"""VICE's generative story."""

import copy

import pyro
import torch
from torch import Tensor
from torch.distributions import Distribution

from pyro_vice.data.tasks import Task
from pyro_vice.models.choice import TripletChoice
from pyro_vice.models.priors import Prior, SpikeAndSlab


class ViceModel:
    """The Pyro model.

        weights ~ prior                                   items x dimensions
        embedding = relu(weights)
        choice ~ Categorical(softmax(pair similarities))  one a trial

    Call it with `triplets`, an integer tensor of (pair, pair, odd) or (anchor, chosen, other)
    rows, and optionally the `rows` of a minibatch. In that order the observed choice is always
    option 0; `poutine.uncondition(model)` samples choices instead.

    >>> model = ViceModel(n_items=4, n_dimensions=2)
    >>> model(torch.tensor([[0, 1, 2], [3, 1, 0]])).shape
    torch.Size([4, 2])
    """

    def __init__(
        self,
        n_items: int,
        n_dimensions: int,
        prior: Prior | Distribution | None = None,
        task: str = "odd-one-out",
        device: torch.device | str = "cpu",
    ) -> None:
        Task(task)
        prior = SpikeAndSlab() if prior is None else prior
        self.prior = (prior if isinstance(prior, Prior) else Prior(prior)).to(device)
        self.n_items = n_items
        self.task = task
        # Which of the prior's columns are in use. Pruning leaves gaps.
        self.dimensions = torch.arange(n_dimensions, device=device)

    def __call__(self, triplets: Tensor, rows: Tensor | None = None) -> Tensor:
        weights = self.prior(self.n_items, self.dimensions)
        embedding = weights.relu()
        with pyro.plate("trials", len(triplets), subsample=rows, device=str(triplets.device)) as at:
            assert at is not None  # a plate with a size gives indices
            choice = TripletChoice(embedding, triplets, at, self.task)
            pyro.sample("choice", choice, obs=choice.first_option)
        return weights

    def with_dimensions(self, dimensions: Tensor) -> "ViceModel":
        """The same model on other columns of its prior."""
        model = copy.copy(self)
        model.dimensions = dimensions
        return model
