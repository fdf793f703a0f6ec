"""How well predictions match people's answers. Each kind of response has its own scores."""

from collections.abc import Sequence
from typing import Any

from pyro_vice.data.judgments import Judgments
from pyro_vice.errors import InputError
from pyro_vice.posterior.frozen import Posterior
from pyro_vice.posterior.prediction import DRAWS, Predictions, predict


def score_predictions(
    judgments: Judgments, predictions: Predictions, study: Judgments | None = None
) -> Any:
    """The noise ceiling is that of the `study` of which `judgments` are a part, or their own."""
    if not len(judgments):
        raise InputError("There are no judgments to score.")
    (task, _), *others = judgments.by_response()
    if others:
        raise InputError("These judgments have several kinds of response. Score each by itself.")
    return task.response.score(
        judgments, predictions, (study and study.answered_as(task)) or judgments
    )


def score(
    posteriors: Posterior | Sequence[Posterior], judgments: Judgments, draws: int = DRAWS
) -> Any:
    """Score the posterior-predictive probabilities on judgments of the same items."""
    return score_predictions(judgments, predict(posteriors, judgments, draws))
