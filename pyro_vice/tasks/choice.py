"""Choices: one option of several is picked or, in a ranking, some are picked in turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyro_vice.tasks.ceiling import Floats, divergence, plain_divergences
from pyro_vice.tasks.response import Response

if TYPE_CHECKING:
    from torch import Tensor

    from pyro_vice.data.judgments import Judgments
    from pyro_vice.data.tasks import Task
    from pyro_vice.models.rule import ChoiceRule
    from pyro_vice.models.trials import Trials
    from pyro_vice.posterior.prediction import Predictions


class Choice(Response):
    """An answer is the number of an option or, in a ranking, the numbers of the options picked.

    Trials stand in answer order, so what was observed is option 0, then 1, and so on.
    """

    is_numeric = False

    def observed(self, trials: "Trials", rows: "Tensor") -> "Tensor":
        import torch

        picks = torch.arange(trials.task.picks, device=rows.device)
        return picks.expand(len(rows), -1).squeeze(-1)

    def log_prob(self, rule: "ChoiceRule", trials: "Trials", answers: Any = None) -> "Tensor":
        import torch

        scores, task = rule.scores(trials), trials.task
        if answers is not None:  # move the options that were picked to the front
            picks = answers.long() if task.picks > 1 else answers.long()[..., None]
            options = torch.arange(len(task.options), device=scores.device)
            weights = (picks[..., None] == options) * (task.picks - options[: task.picks, None])
            order = weights.sum(-2).argsort(dim=-1, descending=True, stable=True)
            scores, order = torch.broadcast_tensors(scores, order)
            scores = scores.gather(-1, order)
        first, *later = (
            rule.log_choice(scores[..., pick:], trials.people)[..., 0] for pick in range(task.picks)
        )
        return sum(later, first)

    def expected(self, rule: "ChoiceRule", trials: "Trials") -> "Tensor":
        """The probability that each option is the first choice."""
        return rule.log_chances(trials).exp()

    def sample(self, rule: "ChoiceRule", trials: "Trials", random: np.random.Generator) -> "Tensor":
        import torch

        scores = rule.scores(trials)
        left = torch.arange(scores.shape[-1], device=scores.device).expand(scores.shape)
        picks = []
        for _ in range(trials.task.picks):
            logs = rule.log_choice(scores.gather(-1, left), trials.people)
            noise = torch.as_tensor(random.gumbel(size=logs.shape), device=logs.device)
            place = (logs + noise).argmax(-1, keepdim=True)
            picks.append(left.gather(-1, place))
            left = left.scatter(-1, place, left[..., :1])[..., 1:]
        return torch.cat(picks, -1).squeeze(-1)

    def noise_free(
        self, rules: Sequence["ChoiceRule"], trials: "Trials", random: np.random.Generator
    ) -> NDArray[Any]:
        """The options with the highest scores. Exact ties are broken at random."""
        scores: Any = sum(rule.scores(trials).numpy() for rule in rules)
        return np.lexsort((-random.gumbel(size=scores.shape), -scores))[:, : trials.task.picks]

    def table(self, task: "Task", expected: Floats, labels: NDArray[Any]) -> pd.DataFrame:
        chances = expected[:, task.listed]
        best = np.take_along_axis(labels, task.columns[task.listed][chances.argmax(1)], axis=1)
        named = best[:, 0] if best.shape[1] == 1 else [" & ".join(pair) for pair in best]
        prediction = np.where(first_choices(chances).sum(1) > 1, "", named)
        return pd.DataFrame(chances, columns=task.headings[1]).assign(prediction=prediction)

    def score(
        self, judgments: "Judgments", predictions: "Predictions", study: "Judgments"
    ) -> "Scores":
        chances, weights = predictions.by_question(judgments), judgments.weights
        repeats = [(x, chances[asked, : x.shape[1]]) for asked, x in judgments.choice_counts(2)]
        majorities = [counts.max(1) / counts.sum(1) for counts, _ in repeats]
        plain = [plain_divergences(*task) for task in repeats]
        ceiling, kl = study.ceiling, divergence(repeats) if repeats else None
        accuracy, accuracy_error = judgments.mean_and_error(correct(predictions))
        cross_entropy, cross_entropy_error = judgments.mean_and_error(-predictions.log_answers)
        shares = {
            task: weights[rows].sum() / judgments.total for task, rows, _ in judgments.parts()
        }
        return Scores(
            judgments=judgments.total,
            accuracy=accuracy,
            cross_entropy=cross_entropy,
            chance=judgments.chance,
            repeated_triplets=sum(map(len, plain)),
            noise_ceiling=ceiling.value if ceiling else None,
            ceiling_interval=(ceiling.low, ceiling.high) if ceiling else None,
            kl=kl.value if kl else None,
            kl_interval=(kl.low, kl.high) if kl else None,
            paper_ceiling=float(np.concatenate(majorities).mean()) if repeats else None,
            paper_kl=float(np.concatenate(plain).mean()) if repeats else None,
            ties=float(np.average(first_choices(predictions.chances).sum(1) > 1, weights=weights)),
            chance_cross_entropy=float(
                sum(x * task.chance_cross_entropy for task, x in shares.items())
            ),
            accuracy_error=accuracy_error,
            cross_entropy_error=cross_entropy_error,
        )


@dataclass(frozen=True)
class Scores:
    """How well a model predicts some choices.

    The noise ceiling and KL come with 90% intervals, and are None where the repeats cannot tell.
    Of a ranking, cross-entropy scores the whole answer, and the others score the first choice.
    """

    judgments: int
    accuracy: float  # a tie for first place is wrong
    cross_entropy: float  # nats
    chance: float
    repeated_triplets: int
    noise_ceiling: float | None  # of a run's own rows, that of its whole study
    ceiling_interval: tuple[float, float] | None
    kl: float | None  # from the true probabilities of the repeated questions to the model's
    kl_interval: tuple[float, float] | None
    # As the paper defines them, from the shares of votes. Few repeats make both too high.
    paper_ceiling: float | None
    paper_kl: float | None
    ties: float  # the share of judgments for which the model has no single first choice
    chance_cross_entropy: float
    # Standard errors, with the repeats of a question as one unit; None if there is only one.
    accuracy_error: float | None
    cross_entropy_error: float | None

    @property
    def gain(self) -> float:
        """What the model explains beyond chance."""
        return self.chance_cross_entropy - self.cross_entropy

    def is_informative(self) -> bool:
        """Whether that gain is two standard errors above nothing."""
        return self.gain > 2 * (self.cross_entropy_error or np.inf)

    def against_chance(self) -> str:
        return f"accuracy {self.accuracy:.3f}, where chance is {self.chance:.3f}"

    def beats_chance(self) -> bool:
        """Whether accuracy is two standard errors above guessing."""
        error = (self.chance * (1 - self.chance) / self.judgments) ** 0.5
        return self.accuracy >= self.chance + 2 * max(error, self.accuracy_error or 0)


def first_choices(probabilities: Floats) -> NDArray[np.bool_]:
    """Marks each trial's most probable option; several are a tie."""
    return probabilities == probabilities.max(1, keepdims=True)


def correct(predictions: "Predictions") -> NDArray[np.bool_]:
    """The rows whose choice was the model's one most probable option."""
    return predictions.chances[:, 0] > predictions.chances[:, 1:].max(1)


def shared_credit(chances: Floats) -> Floats:
    """As `correct`, but options that tie share the credit, as if one guessed among them."""
    best = first_choices(chances)
    return best[:, 0] / best.sum(1)


def calibration(judgments: "Judgments", predictions: "Predictions", bins: int = 10) -> Floats:
    """A row for each bin of predicted probability: its mean, the share chosen, and the count."""
    chances = predictions.chances
    shown = judgments.weights[:, None] * (chances > 0)
    place = np.minimum(chances * bins, bins - 1).astype(int)
    predicted, total = (
        np.bincount(place.ravel(), x.ravel(), bins) for x in (shown * chances, shown)
    )
    chosen, used = np.bincount(place[:, 0], judgments.weights, bins), total > 0
    return np.column_stack([predicted[used] / total[used], chosen[used] / total[used], total[used]])
