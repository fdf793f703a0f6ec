"""Which of a hypothesis's columns show among the dimensions."""

from collections.abc import Sequence

import numpy as np

from pyro_vice.analyses.agreement import correlations
from pyro_vice.data.hypothesis import Property, membership
from pyro_vice.models.priors import FOLLOWS
from pyro_vice.posterior.frozen import Posterior


def followed_columns(
    posterior: Posterior, hypothesis: Sequence[Property]
) -> dict[str, float | None]:
    """For each column or category, its r with the dimension that follows it; None if none does."""
    values, names = membership(hypothesis)
    r = correlations(values, posterior.embedding)
    # A continuum runs either way.
    best = np.where(posterior.is_feature, r, abs(r)).max(1, initial=0)
    return {name: float(r) if r >= FOLLOWS else None for name, r in zip(names, best, strict=True)}
