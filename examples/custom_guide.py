"""Any Pyro autoguide in place of the mean-field one. The data are simulated."""

from functools import partial

from pyro.infer.autoguide import AutoLowRankMultivariateNormal

import pyro_vice
from pyro_vice.data.example import example_features

judgments = pyro_vice.simulate_choices(example_features(), 15_000)
guide = partial(AutoLowRankMultivariateNormal, rank=8)
run = pyro_vice.fit_embedding(judgments, guide=guide, likelihood="dot", folds=1)

print(f"{len(run.dimensions)} dimensions")
lower, upper = run.similarity_interval("choice", subset=["dog", "cat"])
print(
    f"Dog and cat stay together with probability {lower.iloc[0, 1]:.2f} to {upper.iloc[0, 1]:.2f}"
)
