"""Posterior predictions, in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pyro_vice.data.judgments import Judgments, Rows
from pyro_vice.errors import InputError
from pyro_vice.posterior.frozen import Draw, Floats, Posterior, central_interval

DRAWS = 100
_HELD_VALUES = 10_000_000
_LEAST = 1e-30  # keeps a log score finite where float32 underflows


class Predictions(NamedTuple):
    """What a model predicts for each row of some judgments.

    `chances` is the mean answer. Of a choice, it is the probability that each option is picked
    first, and option 0 is the one that was. An answer that is a number has one option.
    """

    chances: Floats  # rows x options; 0 beyond a task's options
    log_answers: Floats  # of the whole answer, which for a ranking is more than the first choice

    def of(self, rows: Rows) -> "Predictions":
        return Predictions(self.chances[rows], self.log_answers[rows])

    def by_question(self, judgments: Judgments) -> Floats:
        """The mean chances of `judgments.distinct.questions`."""
        _, counts, group = judgments.distinct
        ordered = np.take_along_axis(self.chances, judgments.question_order(), axis=1)
        sums = [np.bincount(group, column * judgments.weights) for column in ordered.T]
        return np.column_stack(sums) / counts.sum(1, keepdims=True)


def predict_each(
    posterior: Posterior, judgments: Judgments, draws: Iterable[Draw]
) -> Iterator[Predictions]:
    """What each of some of `posterior`'s draws predicts, by the rule that was fitted."""
    from pyro_vice.posterior.rules import Asked

    return (
        Predictions(*x) for x in Asked(judgments, posterior.design).predict_each(posterior, draws)
    )


def predict(
    posteriors: Posterior | Sequence[Posterior],
    judgments: Judgments,
    draws: int = DRAWS,
    seed: int = 0,
) -> Predictions:
    """Averaged over the draws and, if there are several, over the posteriors."""
    if draws < 1:
        raise InputError(f"`draws` must be 1 or more, not {draws}.")
    if isinstance(posteriors, Posterior):
        return average(predict_each(posteriors, judgments, posteriors.each(draws, seed)))
    return average(predict(member, judgments, draws, seed) for member in posteriors)


def expected_answers(posteriors: Sequence[Posterior], judgments: Judgments, draws: int) -> Floats:
    """Rows x 3: the mean of an answer that is a number, and the ends of its 90% interval.

    It is the mean of the row's own person if the model knows them, and otherwise of everyone.
    """
    from pyro_vice.posterior.rules import Asked, in_chunks, rule_of

    rules = [rule_of(model, x) for model in posteriors for x in model.each(draws, mirrored=False)]
    design, blocks = posteriors[0].design, []
    for start in range(0, len(judgments), step := 1 + _HELD_VALUES // len(rules)):
        block = judgments[start : start + step]
        is_known = np.isin(np.asarray(block.participants, dtype=str), design.people)
        known = np.flatnonzero(np.broadcast_to(is_known, len(block)))
        everyone, own = Asked(replace(block, values=None), design), Asked(block[known], design)
        values = np.array([everyone.predict(rule)[0][:, 0] for rule in rules])
        for rows, trials in own.parts() if len(known) else ():
            of_each = trials.task.response.expected_of_each
            for draw, rule in zip(values, rules, strict=True):
                means = np.vstack([of_each(rule, chunk) for chunk in in_chunks(rule, trials)])
                draw[known[rows]] = means[:, 0]
        blocks.append(np.column_stack([values.mean(0), *central_interval(values, 0.9)]))
    return np.vstack(blocks)


def average(predictions: Iterable[Predictions]) -> Predictions:
    """The mixture, with equal weights."""
    chances, answers, count = np.zeros(()), np.zeros(()), 0
    for each in predictions:
        chances, count = chances + each.chances.astype(float), count + 1
        answers = answers + np.maximum(np.exp(each.log_answers), _LEAST).astype(float)
    return Predictions(chances / count, np.log(answers / count))
