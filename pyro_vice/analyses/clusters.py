"""Uncertainty when judgments come in clusters, such as one person's trials."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def clustered_variance(
    values: NDArray[Any], weights: NDArray[Any], cluster: NDArray[Any]
) -> tuple[float, float]:
    """The variance of `weights @ values`, and its degrees of freedom, from two clusters or more.

    Clusters are numbered from 0. If they weigh the same, this gives Student's t-test on their
    means. A heavy cluster drags the mean towards itself, so its deviation is enlarged, and
    unequal clusters count as fewer.
    """
    share = np.bincount(cluster, weights) / weights.sum()
    deviations = np.bincount(cluster, weights * (values - np.average(values, weights=weights)))
    return float(deviations**2 @ (1 / (1 - share))), max(1.0, float(1 / (share @ share) - 1))
