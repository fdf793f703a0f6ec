"""How well numbers that were given to pairs are predicted, and how well they could be."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyro_vice.phrases import counted
from pyro_vice.tasks.ceiling import Bounded

if TYPE_CHECKING:
    from pyro_vice.data.judgments import Judgments
    from pyro_vice.posterior.prediction import Predictions

FEWEST_PAIRS = 10  # that two people rated, for a ceiling
WIDEST = 0.2  # of an interval beside which the ceiling itself is given
_SPLITS = 20


@dataclass(frozen=True)
class PairScores:
    """How well a model predicts the mean answer for each pair, without knowing who gave it.

    The cross-entropy is that of the single answers, and does use who gave them.
    """

    judgments: int
    pairs: int
    r: float  # Pearson's; 0 if the predictions or the answers are all alike
    rmse: float  # on the answers' own scale
    chance_rmse: float  # of guessing the overall mean
    noise_ceiling: float | None  # of r; of a run's own rows, that of its whole study
    ceiling_interval: tuple[float, float] | None
    cross_entropy: float
    chance_cross_entropy: float  # of guessing by how often each answer is given
    cross_entropy_error: float | None

    @property
    def gain(self) -> float:
        """What the model explains beyond chance."""
        return max(self.r, 0) ** 2

    def is_informative(self) -> bool:
        return self.beats_chance()

    def beats_chance(self) -> bool:
        """Whether r is above 0 by a t test at 2.5%."""
        from scipy.special import stdtrit  # slow to import

        freedom = self.pairs - 2
        return freedom > 0 and bool(self.r >= (1 + freedom / stdtrit(freedom, 0.975) ** 2) ** -0.5)

    def against_chance(self) -> str:
        return f"r {self.r:.3f} with the mean answers for {counted(self.pairs, 'pair')}"


def score_pairs(
    judgments: "Judgments", predictions: "Predictions", guesses: NDArray[Any], study: "Judgments"
) -> PairScores:
    """`guesses` are the log probabilities of the answers by chance."""
    observed, predicted = (pair_means(judgments, x) for x in (None, predictions.chances[:, 0]))
    spread, ceiling = observed.std() * predicted.std(), pair_ceiling(study)
    covariance = np.mean((observed - observed.mean()) * (predicted - predicted.mean()))
    cross_entropy, error = judgments.mean_and_error(-predictions.log_answers)
    return PairScores(
        judgments=judgments.total,
        pairs=len(observed),
        r=float(covariance / spread) if np.ptp(predicted) and spread else 0.0,
        rmse=float(np.mean((observed - predicted) ** 2) ** 0.5),
        chance_rmse=float(observed.std()),
        noise_ceiling=ceiling.value if ceiling else None,
        ceiling_interval=(ceiling.low, ceiling.high) if ceiling else None,
        cross_entropy=cross_entropy,
        chance_cross_entropy=float(-guesses.mean()),
        cross_entropy_error=error,
    )


def pair_means(judgments: "Judgments", values: Any = None) -> NDArray[Any]:
    """For each distinct pair, the mean of a value a row: by default, of the answers."""
    pair = judgments.distinct.group
    return np.bincount(pair, judgments.values if values is None else values) / np.bincount(pair)


def pair_ceiling(study: "Judgments") -> Bounded | None:
    """The r between these pairs' mean answers and their means in the whole population.

    Its square is the share of the means' variance that different people have in common, which is
    their covariance between two halves of the people.
    """
    assert study.values is not None
    pair, means = study.distinct.group, pair_means(study)
    named = study.participants if len(study.people) > 1 else np.arange(len(study))
    person, random = pd.factorize(np.asarray(named))[0], np.random.default_rng(0)
    products, times = np.zeros((2, len(means)))
    for _ in range(_SPLITS):
        cell = 2 * pair + (random.permutation(person.max() + 1) % 2)[person]
        sums, sizes = (np.bincount(cell, x, 2 * len(means)) for x in (study.values, None))
        if (both := sizes.reshape(-1, 2).all(1)).any():
            halves = (sums / sizes.clip(1)).reshape(-1, 2)[both]
            products[both] += (halves - halves.mean(0)).prod(1)
            times += both
    shared, squares = pd.Series(products) / times, (means - means.mean()) ** 2
    if shared.count() < FEWEST_PAIRS or not squares.any():
        return None
    share = shared.mean() / squares.mean()
    influence = ((shared - shared.mean()) / shared.count()).fillna(0).to_numpy()
    influence = influence - share * (squares - squares.mean()) / len(squares)
    reach = 1.645 * np.linalg.norm(influence) / squares.mean()
    low, value, high = (np.clip([share - reach, share, share + reach], 0, 1) ** 0.5).tolist()
    return Bounded(value if high - low < WIDEST else None, low, high)
