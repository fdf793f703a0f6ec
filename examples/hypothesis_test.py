"""State an idea as a prior, and test it against the same table shuffled. The data are simulated."""

import pyro_vice
from pyro_vice.data.example import example_features

features = example_features()
few = pyro_vice.simulate_choices(features, 2_500, seed=1)  # with many, the data drown any prior
test = pyro_vice.simulate_choices(features, 10_000, seed=2)

hypothesis = features[["animal", "food", "vehicle", "tool", "water"]] > 0
shuffled = hypothesis.sample(frac=1, random_state=0).set_axis(hypothesis.index)
runs = {
    "hypothesis": pyro_vice.fit_embedding(few, hypothesis=hypothesis, likelihood="dot", folds=0),
    "shuffled": pyro_vice.fit_embedding(few, hypothesis=shuffled, likelihood="dot", folds=0),
}

print(runs["hypothesis"].top_items(4))
result = pyro_vice.compare_runs(runs, test).iloc[0]
print(f"Log score differs by {result.difference:.3f} (s.e. {result.se:.3f})")
print(f"Preferred: {result.preferred or 'neither'}")
