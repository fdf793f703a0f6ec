"""The dimensions as numbers that a regression can use, which a circle's degrees are not."""

import numpy as np
from numpy.typing import NDArray

from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.settings import CIRCLE


def circles(posterior: Posterior) -> NDArray[np.intp]:
    """The positions of the dimensions that are circles."""
    return np.flatnonzero([kind == CIRCLE for kind in posterior.kinds])


def coordinates(posterior: Posterior) -> tuple[Floats, NDArray[np.intp]]:
    """The embedding with each circle as its cosine and sine, and each column's dimension."""
    widths = 1 + np.isin(np.arange(len(posterior.kinds)), circles(posterior))
    owners = np.repeat(np.arange(len(widths)), widths)
    values = posterior.embedding[:, owners].astype(float)
    for circle in circles(posterior):
        angles = 2 * posterior.loc[:, circle]
        values[:, owners == circle] = np.column_stack([np.cos(angles), np.sin(angles)])
    return values, owners


def mean_on_circle(positions: Floats) -> Floats:
    """The mean along the first axis of positions on circles, which are half their angles."""
    return np.angle(np.exp(2j * positions).mean(0)) / 2


def shorter_way(differences: Floats) -> Floats:
    """Differences between positions on circles, taken the shorter way round."""
    return np.angle(np.exp(2j * differences)) / 2
