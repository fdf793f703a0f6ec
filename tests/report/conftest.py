import numpy as np
import pandas as pd
import pytest

from pyro_vice.posterior.frozen import Posterior
from pyro_vice.runs.run import Run


@pytest.fixture(scope="session")
def mixed():
    """A planted run: items `p00` to `p23` in the order of a continuum, a circle, and two features.

    Round the circle, item number n lies at 7 n steps of 15 degrees. The last feature is tentative.
    """
    numbers = np.random.default_rng(0).permutation(24)
    half_angles = np.radians(7 * numbers % 24 * 15 + 1 - 360 * (numbers % 2)) / 2
    features = [np.where(numbers % 4 == k, 2 - numbers / 50, -1) for k in (0, 1)]
    loc = np.column_stack([numbers / 8 - 1.5, half_angles, *features])
    sites = {"continuum_gain": np.ones((1, 2)), "continuum_reach": np.full((1, 2), 3.0)}
    posterior = Posterior(
        loc,
        np.full_like(loc, 0.1),
        tuple(f"p{number:02}" for number in numbers),
        sites={name: values.astype(np.float32) for name, values in sites.items()},
        axes=dict.fromkeys(sites, ("continuum",)),
        kinds=("continuum", "circle", "feature", "feature"),
    )
    facts = {"share": [0.52, 0.31, 0.12, 0.002], "split_half": [0.97, 0.91, 0.83, 0.0]}
    facts |= {"established": [True, True, True, False], "column": [None, None, 0, 1]}
    curve = {"dimensions": range(5), "cross_entropy": [1.1, 0.8, 0.7, 0.66, 0.659]}
    summary = {
        "dimensions": pd.DataFrame(facts).to_dict("records"),
        "halves": {"by": "participants"},
        "scores": {},
        "notes": [],
    }
    return Run(
        posterior, summary, tables={"dimension_curve": pd.DataFrame(curve).assign(full_model=0.65)}
    )
