"""The remainder as a map of the items."""

import numpy as np
import pandas as pd

from pyro_vice.posterior.frozen import Posterior

DRAWS = 20


def remainder_tables(full: Posterior | None) -> dict[str, pd.DataFrame]:
    """The map under its name among a run's tables, if the full model has a remainder."""
    return {"remainder": remainder_map(full)} if full and "remainder" in full.sites else {}


def remainder_map(full: Posterior) -> pd.DataFrame:
    """Each item's `x` and `y` on the remainder's two main axes, and its `own_term`.

    Positions turn freely from draw to draw, but their distances do not. So the axes are the
    principal components of several draws' positions, side by side.
    """
    draws = np.stack([draw["remainder"] * draw["remainder_scale"] for draw in full.each(DRAWS)])
    draws -= draws.mean(1, keepdims=True)
    columns = np.concatenate(draws[..., :-1], axis=1) / len(draws) ** 0.5
    axes = np.linalg.eigh(columns.T @ columns)[1][:, :-3:-1]
    x, y = (columns @ axes).T
    return pd.DataFrame({"item": full.items, "x": x, "y": y, "own_term": draws[..., -1].mean(0)})
