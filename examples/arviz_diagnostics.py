"""Check a fit, and hand it to ArviZ. The data are simulated."""

import arviz

import pyro_vice
from pyro_vice.data.example import example_features
from pyro_vice.diagnostics import diagnose, to_arviz

run = pyro_vice.fit_embedding(pyro_vice.simulate_choices(example_features(), 15_000))
print(diagnose(run).verdict)

data = to_arviz(run)
print(data.posterior["weights"].sel(item="whale").mean(["chain", "draw"]).to_pandas().round(2))
print(arviz.loo(data, reff=1.0))  # draws from a guide are independent
