"""Choice similarity: the probability that a pair is kept together, over every third item."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from pyro_vice.models.rule import ChoiceRule, softmax

_BLOCK_VALUES = 65_536  # what stays in the cache
_WIDEST_SPAN = 1400  # of scores whose exponentials a double can hold


@torch.no_grad()
def kept_together(rules: Sequence[ChoiceRule], rows: NDArray[np.intp]) -> NDArray[np.float32]:
    """Among `rows`, for the average person, at the mean of the rules' similarities and lapses."""
    chosen = torch.tensor(rows)
    scores: Any = sum(rule.similarities(chosen) for rule in rules) / len(rules)
    lapses = [rule.lapse.mean() for rule in rules if rule.lapse is not None]
    rule = rules[0].replace(lapse=torch.stack(lapses).mean() if lapses else None)
    scores[torch.arange(len(rows)), chosen] = scores.min()
    if rule.choose is softmax and scores.max() - scores.min() < _WIDEST_SPAN:
        result = _by_odds(scores.numpy(), rows)
        # Lapses are linear in the probabilities, so the rule's two extremes give the whole line.
        extremes = rule.log_choice(torch.tensor([[0.0, -1e3, -1e3]])).exp().numpy()
        result = extremes[0, 1] + (extremes[0, 0] - extremes[0, 1]) * result
    else:
        result = _by_rule(rule, scores, chosen)
    np.fill_diagonal(result, 1)
    return result


def _by_rule(rule: ChoiceRule, scores: torch.Tensor, rows: torch.Tensor) -> NDArray[np.float32]:
    result = torch.empty(len(rows), len(rows))
    for first, own in enumerate(scores):
        trios = torch.stack(torch.broadcast_tensors(own[rows, None], own, scores), dim=-1)
        kept = rule.log_choice(trios.flatten(0, 1))[:, 0].exp().view_as(scores)
        kept[:, rows[first]] = kept[torch.arange(len(rows)), rows] = 0
        result[first] = kept.sum(1) / (scores.shape[1] - 2)
    return result.numpy()


def _by_odds(scores: NDArray[Any], rows: NDArray[np.intp]) -> NDArray[np.float32]:
    """A fast path for the softmax, whose exponentials can be taken once for each pair."""
    low, high, size = float(scores.min()), float(scores.max()), scores.shape[1]
    odds = np.exp((scores - (low + high) / 2).astype(np.float32 if high - low < 160 else float))
    # An infinite term drops the two cases where the third item is one of the pair.
    odds[np.arange(len(rows)), rows] = np.inf
    result = np.eye(len(rows), dtype=np.float32)
    step, ones = max(1, _BLOCK_VALUES // size), np.ones(size, dtype=odds.dtype)
    for start in range(0, len(rows), step):
        for first in range(min(start + step, len(rows)) - 1):
            others = slice(max(start, first + 1), start + step)
            pair = odds[first, rows[others], None]
            shares = odds[others] + odds[first]
            shares += pair
            np.divide(pair, shares, out=shares)
            result[first, others] = result[others, first] = shares @ ones / (size - 2)
    return result
