"""What held-out prediction loses without some of the dimensions."""

from typing import NamedTuple

import numpy as np

from pyro_vice.data.judgments import Judgments
from pyro_vice.posterior.frozen import Posterior
from pyro_vice.posterior.prediction import Predictions, predict

DRAWS, MOST_ROWS = 12, 10_000


class Ablation(NamedTuple):
    """Log scores, summed over the held-out judgments. Nothing is refitted."""

    losses: list[float]  # of each dimension's absence
    with_first: list[float]  # with none of the dimensions, with one, and so on to all


def ablate(posterior: Posterior, held_out: Judgments, whole: Predictions) -> Ablation:
    """`whole` are the predictions of all the dimensions."""
    some, every = held_out[:: 1 + len(held_out) // MOST_ROWS], np.arange(len(posterior.dimensions))

    def score(columns: np.ndarray) -> float:
        values = predict(posterior.select(columns), some, DRAWS).log_answers
        return float(values @ some.weights) * held_out.total / max(1, some.total)

    rough, exact = score(every), float(whole.log_answers @ held_out.weights)
    with_first = [score(every[:count]) - rough + exact for count in every]
    return Ablation([rough - score(every != column) for column in every], [*with_first, exact])
