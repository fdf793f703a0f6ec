"""A prior of your own: any Pyro distribution, or a small Pyro program. The data are simulated."""

import pyro
import pyro.distributions as dist

import pyro_vice
from pyro_vice.data.example import example_features
from pyro_vice.models import Prior


class ScalePerDimension(Prior):
    """Each dimension learns how wide its weights are."""

    def __init__(self) -> None:
        pass

    def __call__(self, n_items, dimensions):
        zeros = dimensions.new_zeros(len(dimensions), dtype=float).float()
        scale = pyro.sample("scale", dist.LogNormal(zeros - 1, zeros + 0.5).to_event(1))
        weights = dist.Laplace(zeros, scale).expand([n_items, len(dimensions)])
        return pyro.sample("weights", weights.to_event(2))


judgments = pyro_vice.simulate_choices(example_features(), 15_000)
alone = {"likelihood": "dot", "folds": 1}  # a remainder would make up for a poor prior
runs = {
    "Student's t": pyro_vice.fit_embedding(judgments, prior=dist.StudentT(2.0, 0.0, 0.2), **alone),
    "scale per dimension": pyro_vice.fit_embedding(judgments, prior=ScalePerDimension(), **alone),
}
for name, run in runs.items():
    print(f"{name}: {len(run.dimensions)} dimensions")
print(pyro_vice.compare_runs(runs).round(4).to_string())
