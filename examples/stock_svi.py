"""The model and guide under plain Pyro: no schedule, no pruning. The data are simulated."""

import pyro
import torch
from pyro import poutine
from pyro.infer import SVI, Predictive, Trace_ELBO

from pyro_vice import simulate_choices
from pyro_vice.data.example import example_features
from pyro_vice.guides import MeanFieldNormal
from pyro_vice.models import SpikeAndSlab, ViceModel

pyro.set_rng_seed(0)
judgments = simulate_choices(example_features(), 16_000)
train, test = torch.from_numpy(judgments.indices).split([15_000, 1_000])

model = ViceModel(len(judgments.items), n_dimensions=16, prior=SpikeAndSlab(0.15, 1.0, 0.5))
guide = MeanFieldNormal(model)
svi = SVI(model, guide, pyro.optim.Adam({"lr": 0.05}), Trace_ELBO())
for _ in range(400):
    svi.step(train, torch.randint(len(train), (2048,)))

# Rows list the pair that was kept first, so a choice of 0 agrees with the data.
choices = Predictive(poutine.uncondition(model), guide=guide, num_samples=100)(test)["choice"]
print(f"Held-out accuracy: {(choices.mode(0).values == 0).float().mean():.2f}")
