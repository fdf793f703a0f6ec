"""Which properties of the items do the choices follow? The data are simulated."""

import pyro_vice
from pyro_vice.data.example import example_features

features = example_features()  # the simulated people follow these ten, and nothing else
judgments = pyro_vice.simulate_choices(features, 12_000, seed=1)

hypothesis = features[["animal", "food"]] > 0  # binary
hypothesis["water"] = features["water"]  # graded
hypothesis["early_in_alphabet"] = features.index < "g"

for rows in (150, 12_000):
    verdicts = pyro_vice.hypothesis_verdicts(judgments[:rows], hypothesis)
    print(f"\nFrom {rows:,} judgments:")
    print(verdicts[["column", "verdict", "effect", "low", "high", "p"]].round(3).to_string())
print("", *verdicts["sentence"], sep="\n")
