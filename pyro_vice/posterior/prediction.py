"""Posterior-predictive choice probabilities, in bounded memory."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pyro_vice.data.tasks import Task
from pyro_vice.errors import InputError
from pyro_vice.posterior.frozen import Floats, Posterior

DRAWS = 100
_CHUNK = 2048  # trials whose rows stay in the cache


def pair_logits(embedding: Floats, trials: NDArray[np.int32], options: int) -> Floats:
    """Options x trials: the dot products of columns (0, 1), (0, 2) and (1, 2)."""
    logits = np.empty((options, len(trials)), dtype=np.float32)
    size = len(embedding)
    if size <= 2048 and size * size <= 64 * len(trials):
        products = (embedding @ embedding.T).ravel()
        for option, (left, right) in enumerate(((0, 1), (0, 2), (1, 2))[:options]):
            logits[option] = products.take(trials[:, left] * size + trials[:, right])
        return logits
    for start in range(0, len(trials), _CHUNK):
        part = slice(start, start + _CHUNK)
        a, b, c = embedding.take(trials[part].T, axis=0)
        for option, pair in enumerate(((a, b), (a, c), (b, c))[:options]):
            np.einsum("ij,ij->i", *pair, out=logits[option, part])
    return logits


def log_softmax(logits: Floats) -> Floats:
    """Over the first axis."""
    shifted = logits - logits.max(0)
    return shifted - np.log(np.exp(shifted).sum(0))


def choice_probabilities(
    posteriors: Posterior | Sequence[Posterior],
    trials: NDArray[np.int32],
    draws: int = DRAWS,
    seed: int = 0,
) -> Floats:
    """Trials x options, averaged over the draws and, if there are several, over the posteriors."""
    if draws < 1:
        raise InputError(f"--draws must be 1 or more, not {draws}.")
    if not isinstance(posteriors, Posterior):
        each = (choice_probabilities(member, trials, draws, seed) for member in posteriors)
        return sum(each, np.zeros(())) / len(posteriors)
    options = len(Task(posteriors.task).options)
    total = np.zeros((options, len(trials)))
    for weights in posteriors.sample(draws, seed):
        logits = pair_logits(np.maximum(weights, 0), trials, options)
        # The floor keeps a log score finite when float32 would underflow.
        odds = np.exp(np.maximum(logits - logits.max(0), -80))
        total += odds / odds.sum(0)
    return (total / total.sum(0)).T
