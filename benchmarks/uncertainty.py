"""On simulated data: do intervals cover the truth?"""

import numpy as np
from common import run_sections, table

from pyro_vice import fit_embedding, simulate_choices
from pyro_vice.diagnostics import diagnose, sample_nuts

ITEMS, DIMENSIONS, TRIALS, STUDIES = 30, 4, 5000, 4


def coverage() -> str:
    """The truth is drawn from the prior, so exact inference would cover 90%."""
    found: dict[str, list[list[float]]] = {"mean-field": [], "low-rank": [], "NUTS": []}
    pairs, r_hats = np.triu_indices(ITEMS, 1), []
    for study in range(STUDIES):
        random, shape = np.random.default_rng(study), (ITEMS, DIMENSIONS)
        truth = random.normal(0, np.where(random.random(shape) < 0.3, 0.15, 1.5)).clip(0)
        judgments = simulate_choices(truth, TRIALS, seed=study)
        prior = {"spike": 0.15, "slab": 1.5, "pi": 0.3, "likelihood": "dot", "folds": 0}
        runs = {name: fit_embedding(judgments, guide=name, **prior) for name in list(found)[:2]}
        chains = sample_nuts(runs["mean-field"], chains=2, samples=400)
        r_hats.append(diagnose(runs["mean-field"], chains=chains).checks[-2].values["r_hat"])
        draws = {name: list(run.posterior.sample(400, 0, False)) for name, run in runs.items()}
        actual = (truth @ truth.T)[pairs]
        for name, weights in (draws | {"NUTS": np.concatenate(chains.weights)}).items():
            values = [(x @ x.T)[pairs] for x in np.maximum(weights, 0)]
            lower, upper = np.quantile(values, [0.05, 0.95], axis=0)
            inside = (lower <= actual) & (actual <= upper)
            found[name].append([inside.mean(), inside[actual > 0.5].mean(), np.mean(upper - lower)])
    rows = []
    for name, values in found.items():
        every, similar, width = np.mean(values, axis=0)
        rows.append((name, f"{every:.0%}", f"{similar:.0%}", f"{width:.2f}"))
    header = "Inference", "All pairs", "Pairs with a true dot product above 0.5", "Mean width"
    return (
        table(header, rows) + f"\n\nThe worst study's R-hat (95th percentile): {max(r_hats):.2f}."
    )


if __name__ == "__main__":
    run_sections(__doc__, coverage)
