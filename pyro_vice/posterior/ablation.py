"""What held-out prediction loses without some of the dimensions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pyro_vice.data.judgments import Judgments
from pyro_vice.posterior.frozen import Posterior
from pyro_vice.posterior.prediction import Predictions, predict
from pyro_vice.posterior.pruning import Integers, by_importance

DRAWS, MOST_ROWS = 12, 10_000


class Ablation(NamedTuple):
    """Log scores, summed over the held-out judgments. Nothing is refitted."""

    losses: list[float]  # of each dimension's absence
    with_first: list[float]  # with none of the dimensions, with one, and so on to all


def ablate(posterior: Posterior, held_out: Judgments, whole: Predictions) -> Ablation:
    """`whole` are the predictions of all the dimensions."""
    score, every = _scorer(posterior, held_out, DRAWS), np.arange(len(posterior.dimensions))
    rough, exact = score(every), float(whole.log_answers @ held_out.weights)
    with_first = [score(every[:count]) - rough + exact for count in every]
    return Ablation([rough - score(every != column) for column in every], [*with_first, exact])


def strongest_first(posterior: Posterior, train: Judgments, fdr: float) -> Integers:
    """The continua, by what prediction loses without each; then the features, by importance."""
    order, count = by_importance(posterior, fdr), np.count_nonzero(~posterior.is_feature)
    score = _scorer(posterior, train, 2)
    order[:count] = sorted(order[:count], key=lambda column: score(order[order != column]))
    return order


def _scorer(posterior: Posterior, judged: Judgments, draws: int) -> Callable[[np.ndarray], float]:
    some = judged[:: 1 + len(judged) // MOST_ROWS]

    def score(columns: np.ndarray) -> float:
        values = predict(posterior.select(columns), some, draws).log_answers
        return float(values @ some.weights) * judged.total / max(1, some.total)

    return score
