"""How well predictions match people's choices."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr

from pyro_vice.data.judgments import Judgments
from pyro_vice.data.tasks import Task
from pyro_vice.errors import InputError
from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.posterior.prediction import DRAWS, choice_probabilities


@dataclass(frozen=True)
class Scores:
    """Accuracy and cross-entropy average over judgments; the rest over repeated triplets."""

    judgments: int
    accuracy: float  # a tie for first place is wrong
    cross_entropy: float  # nats
    chance: float
    repeated_triplets: int
    noise_ceiling: float | None
    kl: float | None  # from people's choice frequencies to the model's
    ties: float  # the share of judgments for which the model has no single first choice

    def beats_chance(self) -> bool:
        """Whether accuracy is two standard errors above guessing."""
        error = (self.chance * (1 - self.chance) / self.judgments) ** 0.5
        return self.accuracy >= self.chance + 2 * error


def first_choices(probabilities: Floats) -> NDArray[np.bool_]:
    """Marks each triplet's most probable option; several are a tie."""
    return probabilities == probabilities.max(1, keepdims=True)


def correct_counts(counts: NDArray[np.int64], probabilities: Floats) -> NDArray[np.int64]:
    """For each triplet, the judgments that chose the model's one most probable option."""
    best = first_choices(probabilities)
    return (counts * best).sum(1) * (best.sum(1) == 1)


def divergences(counts: NDArray[np.int64], probabilities: Floats) -> Floats:
    """For each triplet, KL(people, model)."""
    return rel_entr(counts / counts.sum(1, keepdims=True), probabilities).sum(1)


def score_probabilities(triplets: Judgments, probabilities: Floats) -> Scores:
    """Score predictions for `triplets.distinct.questions`."""
    if not len(triplets):
        raise InputError("There are no judgments to score.")
    counts = triplets.distinct.counts
    repeated = counts.sum(1) > 1
    kl = divergences(counts[repeated], probabilities[repeated])
    tied = first_choices(probabilities).sum(1) > 1
    return Scores(
        judgments=len(triplets),
        accuracy=float(correct_counts(counts, probabilities).sum() / len(triplets)),
        cross_entropy=float(-(counts * np.log(probabilities)).sum() / len(triplets)),
        chance=1 / len(Task(triplets.task).options),
        repeated_triplets=int(repeated.sum()),
        noise_ceiling=triplets.noise_ceiling(),
        kl=float(kl.mean()) if len(kl) else None,
        ties=float(counts[tied].sum() / len(triplets)),
    )


def score(
    posteriors: Posterior | Sequence[Posterior], triplets: Judgments, draws: int = DRAWS
) -> Scores:
    """Score the posterior-predictive probabilities on judgments of the same items."""
    probabilities = choice_probabilities(posteriors, triplets.distinct.questions, draws)
    return score_probabilities(triplets, probabilities)


def calibration(counts: NDArray[np.int64], probabilities: Floats, bins: int = 10) -> Floats:
    """A row for each bin of predicted probability: its mean, the share chosen, and the count."""
    shown = np.broadcast_to(counts.sum(1, keepdims=True), counts.shape)
    place = np.minimum(probabilities * bins, bins - 1).astype(int).ravel()
    predicted, chosen, total = (
        np.bincount(place, values.ravel(), bins)
        for values in (shown * probabilities, counts, shown)
    )
    used = total > 0
    return np.column_stack([predicted[used] / total[used], chosen[used] / total[used], total[used]])
