"""Which of a hypothesis's columns show among the dimensions."""

from collections.abc import Sequence

from pyro_vice.analyses.agreement import correlations
from pyro_vice.data.hypothesis import Property, membership
from pyro_vice.models.priors import FOLLOWS
from pyro_vice.posterior.frozen import Floats


def followed_columns(embedding: Floats, hypothesis: Sequence[Property]) -> dict[str, float | None]:
    """For each column or category, its r with the dimension that follows it; None if none does."""
    values, names = membership(hypothesis)
    best = correlations(values, embedding).max(1, initial=0)
    return {name: float(r) if r >= FOLLOWS else None for name, r in zip(names, best, strict=True)}
