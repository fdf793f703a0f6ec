"""What the rest of the package asks of a kind of response."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyro_vice.tasks.ceiling import Bounded
from pyro_vice.tasks.pair_scores import pair_ceiling

if TYPE_CHECKING:
    from torch import Tensor

    from pyro_vice.data.judgments import Judgments
    from pyro_vice.data.tasks import Task
    from pyro_vice.models.rule import ChoiceRule
    from pyro_vice.models.trials import Trials
    from pyro_vice.posterior.prediction import Predictions


class Response(ABC):
    """How people answer a trial, given the similarities in `rule.scores(trials)`.

    The defaults suit an answer that is one number a trial, which `Judgments.values` holds.
    """

    is_numeric = True  # if not, the answer is the order of a trial's items
    is_personal = False  # whether the model must always know who answered
    is_posed = True  # whether a row is a trial that one could show, or is derived from a larger one
    sign = 1  # -1 if the answer falls as similarity rises

    @property
    def methods(self) -> str:
        """What a paper's methods must say about it."""
        return ""

    def on(self, scale: tuple[float, ...]) -> "Response":
        """This response on a task's own `scale`, if it has one."""
        return self

    def parameters(self, rule: "ChoiceRule") -> Any:
        """Sample the response's own Pyro sites, such as each person's use of a scale.

        The other methods find the result in `rule.parameters[self]`.
        """
        return None

    def usual(self, rule: "ChoiceRule", answers: NDArray[Any] | None = None) -> Any:
        """Parameters that were not fitted, but suit the rule or some `answers` roughly."""
        return None

    def with_typical_precision(self, parameters: Any) -> Any:
        """The parameters without whatever says how closely each person follows similarity."""
        return parameters

    def for_people(self, parameters: Any, people: "Tensor") -> Any:
        """The parameters for a new list of people, each of whom is like one of the known ones."""
        return parameters

    def observed(self, trials: "Trials", rows: "Tensor") -> "Tensor":
        """The answers that were given in `trials[rows]`."""
        assert trials.values is not None
        return trials.values[rows]

    @abstractmethod
    def log_prob(self, rule: "ChoiceRule", trials: "Trials", answers: Any = None) -> "Tensor":
        """The log probability of each trial's own answer, or of other `answers`."""

    @abstractmethod
    def expected(self, rule: "ChoiceRule", trials: "Trials") -> "Tensor":
        """The mean answer, as trials x options. A number has one option."""

    def expected_of_each(self, rule: "ChoiceRule", trials: "Trials") -> "Tensor":
        """The mean answer of each trial's own person, where `expected` is that of everyone."""
        return self.expected(rule, trials)

    @abstractmethod
    def sample(self, rule: "ChoiceRule", trials: "Trials", random: np.random.Generator) -> "Tensor":
        """Simulate an answer to each trial."""

    @abstractmethod
    def score(self, judgments: "Judgments", predictions: "Predictions", study: "Judgments") -> Any:
        """Say how well the predictions match the answers. Any ceiling is that of the `study`."""

    def ceiling(self, study: "Judgments") -> Bounded | None:
        """The best score that any model could expect on judgments with only this response."""
        return pair_ceiling(study) if self.is_numeric else study.ceiling

    def noise_free(
        self, rules: Sequence["ChoiceRule"], trials: "Trials", random: np.random.Generator
    ) -> NDArray[Any]:
        """The answers of someone who follows the mean of the `rules` exactly."""
        return np.mean([self.expected(rule, trials).numpy()[:, 0] for rule in rules], axis=0)

    def table(self, task: "Task", expected: NDArray[Any], labels: NDArray[Any]) -> pd.DataFrame:
        """The columns that `predict` puts after the `labels` of each trial's items."""
        return pd.DataFrame(expected, columns=["expected", "low", "high"])
