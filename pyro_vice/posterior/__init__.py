"""A fitted model's loc, scale and draws, and all that is computed from them."""

from pyro_vice.posterior.frozen import Posterior
from pyro_vice.posterior.pruning import (
    best_cluster_subset,
    cluster_importances,
    importance,
    prune_by_evidence,
    prune_by_threshold,
)
from pyro_vice.tasks.choice import Scores

__all__ = [
    "Posterior",
    "Scores",
    "best_cluster_subset",
    "cluster_importances",
    "importance",
    "prune_by_evidence",
    "prune_by_threshold",
]
