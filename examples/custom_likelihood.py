"""A likelihood of your own: does each further shared feature count for less? Simulated data."""

import pyro
import pyro.distributions as dist

import pyro_vice
from pyro_vice.data.example import example_features
from pyro_vice.models import ChoiceRule


def saturating(rule: ChoiceRule) -> ChoiceRule:
    power = pyro.sample("power", dist.LogNormal(0.0, 0.5))  # 1 is the paper's dot product
    return rule.with_dimensions(similarity=lambda a, b: (1 + (a * b).sum(-1)) ** power)


judgments = pyro_vice.simulate_choices(example_features(), 15_000)
run = pyro_vice.fit_embedding(judgments, likelihood=saturating, folds=1)
print(f"power {run.posterior.sites['power'].mean():.2f}")

run.save("saturating-run", overwrite=True)
run = pyro_vice.load_run("saturating-run", likelihood=saturating)  # a folder cannot store code
print(run.predict([("dog", "cat", "bus")]).round(2))
