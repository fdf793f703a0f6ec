from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pyro_vice import simulate_choices
from pyro_vice.data.judgments import Judgments
from pyro_vice.data.splits import Split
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
    facts |= {"established": [True, True, True, False], "column": [0, 1, 2, 3]}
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


@pytest.fixture(scope="session")
def with_people(mixed):
    """Five people answer as the dimensions predict, but the fourth gives the opposite answers."""
    judged = simulate_choices(mixed, 1000)
    people = np.repeat([f"person {name}" for name in "abcde"], 200).astype(object)
    indices = np.where((people == "person d")[:, None], judged.indices[:, ::-1], judged.indices)
    judged = Judgments(indices, mixed.items, participants=people)
    table = pd.DataFrame({"participant": judged.people, "group": ["_old"] * 2 + ["young"] * 3})
    table = table.assign(trials=200, careless=0.0)
    for name in ("precision", "lapse", *(f"weight_{x}" for x in mixed.dimensions)):
        values = np.linspace(0.5, 0.9, 5)
        table = table.assign(**{name: values, f"{name}_low": 0.4, f"{name}_high": 1.0})
    return replace(
        mixed,
        summary=mixed.summary | {"people": {"careless": [], "sentences": []}},
        split=Split(judged, judged[:0], judged[:0]),
        tables={"participants": table},
    )
