"""Which pairs of items the answers would have more alike than a model has them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array

from pyro_vice.data.judgments import Judgments
from pyro_vice.models.kernel import fused_prediction, suits_kernel
from pyro_vice.models.rule import ChoiceRule
from pyro_vice.models.trials import Trials
from pyro_vice.posterior.frozen import Floats
from pyro_vice.posterior.rules import Asked, in_chunks

MAX_DENSE_ITEMS = 2500


def similarity_gradients(rules: Sequence[ChoiceRule], judgments: Judgments) -> Any:
    """The gradient of the log likelihood with respect to each pair's similarity, for any task.

    It is averaged over the `rules`. The items x items matrix is sparse where items are many.
    """
    size, cells = len(judgments.items), []
    for rows, trials in Asked(judgments, rules[0].design).parts():
        by_pair: Any = sum(_by_pair(rule, trials) for rule in rules)
        by_pair *= judgments.weights[rows, None] / np.float32(len(rules))
        first, second = np.transpose(trials.task.pairs)
        cells.append((trials.items.numpy()[:, first], trials.items.numpy()[:, second], by_pair))
    left, right, values = (np.concatenate(parts, axis=None) for parts in zip(*cells, strict=True))
    matrix: Any
    if size <= MAX_DENSE_ITEMS:
        matrix = np.bincount(left * size + right, values, size * size)
        matrix = matrix.astype(np.float32).reshape(size, size)
    else:
        matrix = csr_array((values, (left, right)), shape=(size, size))
    return matrix + matrix.T


def _by_pair(rule: ChoiceRule, trials: Trials) -> Floats:
    task = trials.task
    is_plain = task.picks == 1 and rule.lapse is None and rule.sharpness_in(task.name) is None
    if is_plain and suits_kernel(rule, trials):  # a softmax's gradient is its residual
        return task.membership[0] - fused_prediction(rule, trials)[0].numpy() @ task.membership
    return torch.cat([rule.pair_gradients(chunk) for chunk in in_chunks(rule, trials)]).numpy()
