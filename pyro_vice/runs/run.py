"""A fitted embedding with everything needed to use, judge and store it."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pyro_vice.data.judgments import Judgments
from pyro_vice.data.splits import Split
from pyro_vice.errors import InputError
from pyro_vice.io.labels import is_integer
from pyro_vice.io.reading import Unknown, read_for, read_questions, read_triplets
from pyro_vice.io.tables import read_items
from pyro_vice.phrases import by_reason, quoted, suggestion
from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.posterior.prediction import DRAWS, choice_probabilities
from pyro_vice.posterior.scores import Scores, first_choices, score
from pyro_vice.posterior.similarity import Rows, similarity, similarity_interval

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Run:
    """The result of `fit_embedding` or `load_run`.

    Methods that take judgments take whatever `read_triplets` does, with its keywords.
    """

    posterior: Posterior
    summary: dict[str, Any] = field(default_factory=dict)
    unpruned: Posterior | None = None
    history: pd.DataFrame | None = None
    split: Split | None = None
    seeds: tuple[Posterior, ...] = ()  # every seed's result, if there are several
    consensus: Posterior | None = None
    hypothesis: Floats | None = None
    features: Floats | None = None
    names: dict[str, str] = field(default_factory=dict)  # dimension -> the user's name for it

    def __repr__(self) -> str:
        return f"Run({len(self.items):,} items, {len(self.dimensions)} dimensions, {self.task})"

    @property
    def items(self) -> tuple[str, ...]:
        return self.posterior.items

    @property
    def task(self) -> str:
        return self.posterior.task

    @property
    def dimensions(self) -> tuple[str, ...]:
        """The dimensions' names, the most important first."""
        return tuple(self.names.get(name, name) for name in self.posterior.dimensions)

    @property
    def embedding(self) -> pd.DataFrame:
        """Items x dimensions, non-negative."""
        index = pd.Index(self.items, name="item")
        return pd.DataFrame(self.posterior.embedding, index, list(self.dimensions))

    @property
    def draws(self) -> int:
        """How many posterior draws a prediction averages over."""
        return self.summary.get("settings", {}).get("draws", DRAWS)

    @property
    def id_base(self) -> int | None:
        """Where the training file's ids began, if they were positions in a list of items."""
        return self.summary.get("data", {}).get("id_base")

    def top_items(self, count: int = 6) -> dict[str, list[str]]:
        """Each dimension's highest items, leaving out those under a quarter of its top weight."""
        return {
            str(name): list(column[column > column.max() / 4].nlargest(count).index)
            for name, column in self.embedding.items()
        }

    def read(self, judgments: Any, *, unknown: Unknown = "error", **reading: Any) -> Judgments:
        """Judgments on this run's items."""
        options = self._options(reading)
        if reading.get("items") is not None and options["id_base"] is None and unknown == "error":
            # An imported matrix has no id base of its own, so the file must show it.
            return read_triplets(judgments, task=self.task, items=self.items, **options)
        return read_for(self.items, self.task, judgments, unknown=unknown, **options)

    def read_questions(
        self, shown: Any, *, unknown: Unknown = "error", **reading: Any
    ) -> Judgments:
        """Judgments that need no answer, on this run's items."""
        options = self._options(reading)
        return read_questions(self.items, self.task, shown, unknown=unknown, **options)

    def predict(self, shown: Any, *, average: bool = False, **reading: Any) -> pd.DataFrame:
        """For each triplet, the probability that each item is odd, or that each option is chosen.

        With `average`, predictions are averaged over all seeds.
        """
        if isinstance(shown, tuple | list) and len(shown) == 3 and all(map(self._has, shown)):
            shown = [shown]
        asked = self.read_questions(shown, **reading)
        if asked.reading.set_aside and not isinstance(shown, Judgments):
            reasons = by_reason(asked.reading.set_aside)
            log.warning(f"The predictions have fewer rows than the input. Set aside: {reasons}.")
        trials = asked.indices
        chances = choice_probabilities(self.models(average), trials, self.draws)
        labels = np.array(self.items, dtype=object)[trials]
        if self.task == "anchor":
            heads, answers = ["anchor", "option_1", "option_2"], labels[:, 1:]
            columns = ["p_option_1", "p_option_2"]
        else:
            heads, answers, chances = ["item_1", "item_2", "item_3"], labels, chances[:, ::-1]
            columns = ["p_odd_1", "p_odd_2", "p_odd_3"]
        frame = pd.DataFrame(labels, columns=heads).join(pd.DataFrame(chances, columns=columns))
        tied = first_choices(chances).sum(1) > 1
        frame["prediction"] = np.where(tied, "", answers[np.arange(len(frame)), chances.argmax(1)])
        return frame

    def score(self, judgments: Any, *, average: bool = False, **reading: Any) -> Scores:
        """Accuracy and cross-entropy and, where triplets repeat, the noise ceiling and KL."""
        return score(self.models(average), self.read(judgments, **reading), self.draws)

    def models(self, average: bool = False) -> Sequence[Posterior]:
        """The posteriors that a prediction averages over."""
        return self.seeds if average and self.seeds else (self.posterior,)

    def seen(self, triplets: Judgments) -> np.ndarray:
        """For each of `triplets`, on this run's items, whether training showed that triplet."""
        if self.split is None:
            return np.zeros(len(triplets), dtype=bool)
        return np.isin(triplets.question_keys(), self.split.train.question_keys())

    def similarity(self, kind: str = "choice", subset: Any = None) -> pd.DataFrame:
        """Dot products, or the probability that a pair is kept together, with a diagonal of 1."""
        rows = self.rows(subset)
        return self._square(similarity(self.posterior, kind, rows), rows)

    def similarity_interval(
        self, kind: str = "choice", subset: Any = None, mass: float = 0.9, draws: int = 50
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The lower and upper ends of each similarity's central credible interval."""
        rows = self.rows(subset)
        lower, upper = similarity_interval(self.posterior, kind, rows, mass, draws)
        return self._square(lower, rows), self._square(upper, rows)

    def rows(self, subset: Any = None) -> Rows:
        """The positions of some items, given as a list or a file of labels."""
        if subset is None:
            return np.arange(len(self.items))
        position = {item: row for row, item in enumerate(self.items)}
        wanted = read_items(subset)
        if absent := [item for item in wanted if item not in position]:
            raise InputError(
                f"The run has no item {quoted(absent)}.{suggestion(absent[0], self.items)}"
            )
        return np.array([position[item] for item in wanted])

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the run folder that `load_run` and the commands read."""
        from pyro_vice.runs.storage import save_run

        save_run(self, folder, overwrite)

    def _has(self, item: Any) -> bool:
        return isinstance(item, str) and item in self.items

    def _square(self, values: Floats, rows: Rows) -> pd.DataFrame:
        labels = [self.items[row] for row in rows]
        return pd.DataFrame(values, pd.Index(labels, name="item"), labels)

    def _has_ids_with_gaps(self) -> bool:
        if self.id_base is not None or not all(map(is_integer, self.items)):
            return False
        return bool((np.diff([int(item) for item in self.items]) != 1).any())

    def _options(self, reading: dict[str, Any]) -> dict[str, Any]:
        options = {"id_base": self.id_base, **reading}
        if options.pop("task", self.task) != self.task:
            raise InputError(f"This run was fitted to the {self.task} task. Leave out --task.")
        items = options.pop("items", None)
        if items is None and reading.get("id_base") is not None and self._has_ids_with_gaps():
            raise InputError(
                "This run's items are ids with gaps, so an id is a label and not a position. "
                "Leave out --id-base, and number the items as in the run's own data."
            )
        if items is not None and read_items(items) != self.items:
            raise InputError("--items differs from the run's own list of items. Leave it out.")
        return options
