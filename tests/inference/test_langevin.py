import numpy as np
import pyro.distributions as dist
import pytest
import torch
from scipy.special import log_softmax

from pyro_vice import Judgments
from pyro_vice.guides.sites import latent_sites
from pyro_vice.inference.batches import Batches
from pyro_vice.inference.devices import isolated
from pyro_vice.inference.langevin import Chain
from pyro_vice.models import ViceModel

CPU = torch.device("cpu")


def test_the_chain_on_minibatches_recovers_a_posterior_known_by_quadrature():
    counts, answers = [120, 50, 30], [[0, 1, 2], [0, 2, 1], [1, 2, 0]]
    grid = np.linspace(0.01, 3, 90)
    weights = a, b, c = np.meshgrid(grid, grid, grid, indexing="ij")
    logs = np.tensordot(counts, log_softmax([a * b, a * c, b * c], axis=0), 1)
    density = np.exp(logs - sum((x - 1.2) ** 2 for x in weights) / (2 * 0.2**2))
    means = [np.average(x, weights=density) for x in weights]
    spreads = [np.cov(x.ravel(), aweights=density.ravel(), bias=True) ** 0.5 for x in weights]

    train = Judgments(np.repeat(answers, counts, axis=0), tuple("abc"))
    with isolated(CPU):
        model = ViceModel(3, 1, dist.Normal(1.2, 0.2))
        chain = Chain(model, latent_sites(model), {"weights": torch.ones(3, 1)}, 0, replay=True)
        chain.use(Batches(train, model.design, 50, 0, CPU))
        draws = np.array([chain.position.numpy().copy() for _ in chain.run(60_000)])[200:]
    assert draws.mean(0) == pytest.approx(means, abs=0.03)
    assert draws.std(0) == pytest.approx(spreads, rel=0.12)
