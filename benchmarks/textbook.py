"""The paper's recipe written plainly in Pyro: the yardstick for speed."""

import math
import time

import pyro
import pyro.distributions as dist
import torch
from pyro.infer import SVI, Trace_ELBO

from pyro_vice import Judgments

DIMENSIONS, BATCH, STEPS = 100, 128, 200


def textbook_epoch(train: Judgments) -> float:
    """Seconds for one pass over `train`, estimated from 200 steps."""
    triplets, shape = torch.tensor(train.indices).long(), (len(train.items), DIMENSIONS)
    prior = dist.MixtureSameFamily(
        dist.Categorical(torch.tensor([0.4, 0.6])),
        dist.Normal(torch.zeros(2), torch.tensor([0.125, 1.0])),
    )
    start = torch.randn(shape) * (2 / DIMENSIONS) ** 0.5

    def model() -> None:
        embedding = pyro.sample("weights", prior.expand(shape).to_event(2)).relu()
        with pyro.plate("trials", len(triplets), subsample_size=BATCH) as rows:
            a, b, c = embedding[triplets[rows]].unbind(1)
            logits = torch.stack([(a * b).sum(1), (a * c).sum(1), (b * c).sum(1)], dim=1)
            pyro.sample("choice", dist.Categorical(logits=logits), obs=torch.zeros_like(rows))

    def guide() -> None:
        loc = pyro.param("loc", start)
        log_scale = pyro.param("log_scale", lambda: torch.full(shape, -1 / start.std().item()))
        pyro.sample("weights", dist.Normal(loc, log_scale.exp()).to_event(2))

    with pyro.get_param_store().scope():
        svi = SVI(model, guide, pyro.optim.Adam({"lr": 0.001}), Trace_ELBO())
        for _ in range(10):
            svi.step()
        began = time.perf_counter()
        for _ in range(STEPS):
            svi.step()
    return (time.perf_counter() - began) / STEPS * math.ceil(len(train) / BATCH)
