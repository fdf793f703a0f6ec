"""How well predictions match people's choices."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr

from pyro_vice.data.judgments import FEWEST_FOR_CEILING, Judgments
from pyro_vice.errors import InputError
from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.posterior.prediction import DRAWS, Predictions, predict


@dataclass(frozen=True)
class Scores:
    """Accuracy and cross-entropy average over judgments; the rest over repeated questions.

    Of a ranking, cross-entropy scores the whole answer, and the others the first choice.
    """

    judgments: int
    accuracy: float  # a tie for first place is wrong
    cross_entropy: float  # nats
    chance: float
    repeated_triplets: int
    noise_ceiling: float | None
    kl: float | None  # from people's choice frequencies to the model's
    ties: float  # the share of judgments for which the model has no single first choice
    chance_cross_entropy: float | None = None
    # Standard errors, with the repeats of a question as one unit.
    accuracy_error: float | None = None
    cross_entropy_error: float | None = None

    def beats_chance(self) -> bool:
        """Whether accuracy is two standard errors above guessing."""
        error = (self.chance * (1 - self.chance) / self.judgments) ** 0.5
        return self.accuracy >= self.chance + 2 * max(error, self.accuracy_error or 0)


def first_choices(probabilities: Floats) -> NDArray[np.bool_]:
    """Marks each trial's most probable option; several are a tie."""
    return probabilities == probabilities.max(1, keepdims=True)


def correct(predictions: Predictions) -> NDArray[np.bool_]:
    """The rows whose choice was the model's one most probable option."""
    return predictions.chances[:, 0] > predictions.chances[:, 1:].max(1)


def shared_credit(chances: Floats) -> Floats:
    """As `correct`, but options that tie share the credit, as if one guessed among them."""
    best = first_choices(chances)
    return best[:, 0] / best.sum(1)


def divergences(counts: NDArray[np.int64], probabilities: Floats) -> Floats:
    """For each question, KL(people, model)."""
    shares = counts / counts.sum(1, keepdims=True)
    return rel_entr(shares, np.maximum(probabilities, 1e-30)).sum(1)


def mean_and_error(judgments: Judgments, values: np.ndarray) -> tuple[float, float | None]:
    """Of a value for each row, with the repeats of a question as one unit."""
    mean = float(np.average(values, weights=judgments.weights))
    sums = np.bincount(judgments.distinct.group, judgments.weights * (values.astype(float) - mean))
    if len(sums) < 2:
        return mean, None
    return mean, float(sums.std(ddof=1) * len(sums) ** 0.5 / judgments.total)


def score_predictions(judgments: Judgments, predictions: Predictions) -> Scores:
    if not len(judgments):
        raise InputError("There are no judgments to score.")
    counts, weights = judgments.distinct.counts, judgments.weights
    repeated = counts.sum(1) > 1
    kl = divergences(counts[repeated], predictions.by_question(judgments)[repeated])
    accuracy, accuracy_error = mean_and_error(judgments, correct(predictions))
    cross_entropy, cross_entropy_error = mean_and_error(judgments, -predictions.log_answers)
    shares = {task: weights[rows].sum() / judgments.total for task, rows, _ in judgments.parts()}
    return Scores(
        judgments=judgments.total,
        accuracy=accuracy,
        cross_entropy=cross_entropy,
        chance=judgments.chance,
        repeated_triplets=int(repeated.sum()),
        noise_ceiling=judgments.noise_ceiling(FEWEST_FOR_CEILING),
        kl=float(kl.mean()) if len(kl) else None,
        ties=float(np.average(first_choices(predictions.chances).sum(1) > 1, weights=weights)),
        chance_cross_entropy=float(
            sum(x * task.chance_cross_entropy for task, x in shares.items())
        ),
        accuracy_error=accuracy_error,
        cross_entropy_error=cross_entropy_error,
    )


def score(
    posteriors: Posterior | Sequence[Posterior], judgments: Judgments, draws: int = DRAWS
) -> Scores:
    """Score the posterior-predictive probabilities on judgments of the same items."""
    return score_predictions(judgments, predict(posteriors, judgments, draws))


def calibration(judgments: Judgments, predictions: Predictions, bins: int = 10) -> Floats:
    """A row for each bin of predicted probability: its mean, the share chosen, and the count."""
    chances = predictions.chances
    shown = judgments.weights[:, None] * (chances > 0)
    place = np.minimum(chances * bins, bins - 1).astype(int)
    predicted, total = (
        np.bincount(place.ravel(), x.ravel(), bins) for x in (shown * chances, shown)
    )
    chosen, used = np.bincount(place[:, 0], judgments.weights, bins), total > 0
    return np.column_stack([predicted[used] / total[used], chosen[used] / total[used], total[used]])
