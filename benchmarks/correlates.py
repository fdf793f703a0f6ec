"""The correlates of THINGS' dimensions, and how often shuffled properties seem to be one."""

import logging
import os
from functools import cache

import numpy as np
import pandas as pd
from common import DATA, THINGS, run_sections, table
from common import things as things_trials

from pyro_vice import Run, dimension_correlates, fit_embedding, load_run
from pyro_vice.analyses.correlates import best_correlates

PROPERTIES = THINGS / "properties.csv"


@cache
def _fitted() -> Run:
    """THINGS_RUN may name a finished run, to save the fit."""
    stored = os.environ.get("THINGS_RUN")
    return load_run(stored) if stored else fit_embedding(things_trials("train"))


def things() -> str:
    run = _fitted()
    best = best_correlates(dimension_correlates(run, PROPERTIES))
    rows = [
        [name, ", ".join(items), best["property"].get(name, ""), f"{best['r'].get(name, 0):+.2f}"]
        for name, items in run.top_items(4).items()
    ]
    return table(["Dimension", "Top items", "Best correlate", "r"], rows)


def shuffled() -> str:
    """The share of tables with any clear correlate, when their rows are dealt to other items."""
    logging.disable(logging.WARNING)
    random, rows = np.random.default_rng(0), []
    rocks = pd.read_csv(DATA / "ratings" / "rocks360_items.csv", index_col=0)
    for size in (20, 60):
        found = []
        for _ in range(200):
            some = rocks.sample(size, random_state=random)
            weights = random.uniform(0.8, 2.2, (size, 6)) * (random.random((size, 6)) < 0.25)
            run = load_run(pd.DataFrame(weights, some.index, list("abcdef")))
            found.append(dimension_correlates(run, some)["clear"].any())
        rows.append([size, len(found), f"{np.mean(found):.1%}"])
    return table(["Items", "Tables", "With a clear correlate"], rows)


if __name__ == "__main__":
    run_sections(__doc__, things, shuffled)
