"""A fitted embedding with everything needed to use, judge and store it."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pyro_vice.data.judgments import Judgments
from pyro_vice.data.tasks import Task
from pyro_vice.errors import InputError, warn
from pyro_vice.io.items import read_item_list, read_items
from pyro_vice.io.labels import is_integer, positions_of
from pyro_vice.io.reading import Unknown, read_for, read_questions, read_triplets
from pyro_vice.phrases import by_reason, captions, quoted, suggestion
from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.posterior.layout import at_each_end, telling_rows
from pyro_vice.posterior.prediction import (
    DRAWS,
    Predictions,
    expected_answers,
    predict,
    predict_each,
)
from pyro_vice.posterior.scores import score_predictions
from pyro_vice.posterior.similarity import Rows, similarity, similarity_interval
from pyro_vice.runs.finding import finding
from pyro_vice.runs.names import with_labels
from pyro_vice.runs.record import Record
from pyro_vice.runs.storage import save_run
from pyro_vice.runs.summary import DIMENSIONS, FULL_MODEL
from pyro_vice.settings import CIRCLE, CONTINUUM, is_personal
from pyro_vice.tasks.choice import Scores

UNAVERAGED = (
    "Only the median seed has held-out predictions for a run's own rows, so the seeds are not "
    "averaged. To score their average, give a separate test file."
)
_OTHER_SCALE = (
    "The run was not fitted to {} answers on this scale. Its predictions have the right order, so "
    "r holds, but their level and spread, and with them the RMSE, are rough."
)


class Run(Record):
    """The result of `fit_embedding` or `load_run`. `Record` lists its fields.

    Methods that take judgments take whatever `read_triplets` does, with its keywords.
    """

    def __repr__(self) -> str:
        return f"Run({len(self.items):,} items, {len(self.dimensions)} dimensions, {self.task})"

    def _repr_html_(self) -> str:
        """What a notebook shows: the finding, and a row for each dimension."""
        table = self.dimension_table
        about = f"<p>{len(self.items):,} items. {finding(table)}</p>"
        table = table.assign(items=list(self.outlines().values())).dropna(axis=1, how="all")
        return about + (table.round(2).to_html(index=False, na_rep="") if len(table) else "")

    @property
    def items(self) -> tuple[str, ...]:
        return self.posterior.items

    @property
    def task(self) -> str:
        return self.posterior.design.task

    @property
    def dimensions(self) -> tuple[str, ...]:
        """The dimensions' names, the most important first."""
        return tuple(self.names.get(name, name) for name in self.posterior.dimensions)

    @property
    def embedding(self) -> pd.DataFrame:
        """Items x dimensions, non-negative: a continuum starts at 0, and a circle is in degrees."""
        index = pd.Index(self.items, name="item")
        table = pd.DataFrame(self.posterior.embedding, index, list(self.dimensions))
        table.attrs["kinds"] = dict(zip(self.dimensions, self.posterior.kinds, strict=True))
        return table

    @property
    def predictor(self) -> Posterior:
        """The model that predicts: the full one or, where there is none, the dimensions."""
        return self.full or self.posterior

    @property
    def model_name(self) -> str:
        """The `predictor` in words, for every figure that comes from it."""
        return FULL_MODEL if self.full else DIMENSIONS

    @property
    def judgments(self) -> Judgments | None:
        """All the rows of the study. An embedding made elsewhere has none."""
        if self.split is None:
            return None
        return self.split.train if self.is_cross_validated else self.split.everything

    @property
    def draws(self) -> int:
        """How many posterior draws a prediction averages over."""
        return self.summary.get("settings", {}).get("draws", DRAWS)

    @property
    def id_base(self) -> int | None:
        """Where the training file's ids began, if they were positions in a list of items."""
        return self.summary.get("data", {}).get("id_base")

    @property
    def is_cross_validated(self) -> bool:
        """Whether the final fit saw the validation rows too, after they were scored."""
        return bool(self.summary.get("data", {}).get("folds"))

    @cached_property
    def captions(self) -> tuple[str, ...]:
        """The items as pages and figures show them. Labels that recur keep their item too."""
        short = dict(zip(self.items, captions(self.items), strict=True))
        times = Counter((short | self.labels).values())
        return tuple(
            f"{text} ({short[item]})" if times[text] > 1 and item in self.labels else text
            for item, text in (short | self.labels).items()
        )

    def with_labels(self, table: Any) -> "Run":
        """The same run, whose reports, figures and exports show labels in place of its items.

        `table` is a file or a DataFrame with a column of the items and a column "label".
        """
        return with_labels(self, table)

    def top_items(self, count: int = 6) -> dict[str, list[str]]:
        """For each dimension, up to `count` items by which it is read.

        A feature has its highest items, without those under a quarter of its top weight. A
        continuum has both its ends and some items between, in order. A circle has items that are
        evenly spaced round it, in order.
        """
        return {
            name: [self.items[row] for row in telling_rows(self.posterior, column, count)]
            for column, name in enumerate(self.dimensions)
        }

    def outlines(self, count: int = 6) -> dict[str, str]:
        """The `top_items` as a line of text, such as "from ant, bee via cat, dog to cow, whale"."""
        lines = {}
        for column, kind in enumerate(self.posterior.kinds):
            words = [self.captions[row] for row in telling_rows(self.posterior, column, count)]
            join = ("; " if any("," in word for word in words) else ", ").join
            line, end = join(words), at_each_end(len(words))
            if kind == CONTINUUM:
                low, between, high = map(join, (words[:end], words[end:-end], words[-end:]))
                line = f"from {low}{f' via {between}' if between else ''} to {high}"
            elif kind == CIRCLE:
                line = f"round {line} and back"
            lines[self.dimensions[column]] = line
        return lines

    def read(self, judgments: Any, *, unknown: Unknown = "error", **reading: Any) -> Judgments:
        """Judgments on this run's items."""
        is_read = isinstance(judgments, Judgments) and not reading
        if is_read and (judgments.items, judgments.task) == (self.items, self.task):
            return self._scaled(judgments)
        options = self._options(reading)
        if reading.get("items") is not None and options["id_base"] is None and unknown == "error":
            # An imported matrix has no id base of its own, so the file must show it.
            listed = read_item_list(reading["items"])._replace(file=None)
            options.pop("ids")
            return read_triplets(judgments, items=listed, **options)
        return self._scaled(self._read_with(read_for, judgments, unknown=unknown, **options))

    def read_questions(
        self, shown: Any, *, unknown: Unknown = "error", **reading: Any
    ) -> Judgments:
        """Judgments that need no answer, on this run's items."""
        options = self._options(reading)
        return self._scaled(self._read_with(read_questions, shown, unknown=unknown, **options))

    def dimensions_alone(self) -> "Run":
        """The same run, predicting from its nameable dimensions without the remainder."""
        return replace(self, full=None, full_seeds=(), held_out=self.held_out_alone)

    def predict(self, shown: Any, *, average: bool = False, **reading: Any) -> pd.DataFrame:
        """For each trial, the probability that each item is odd, or each option chosen first.

        For a pair, it gives the `expected` rating and its 90% interval, from `low` to `high`.
        With `average`, predictions are averaged over all seeds.
        """
        asked = self._asked(shown, reading)
        labels, models, tables = np.array(self.items, dtype=object), self.models(average), []
        for task, rows, items in asked.parts():
            if task.response.is_numeric:
                expected = expected_answers(models, asked[rows], self.draws)
            else:
                expected = predict(models, asked[rows], self.draws).chances
            index = np.arange(len(asked))[rows]
            tables.append(_prediction_table(task, labels[items], expected).set_axis(index))
        table = pd.concat(tables).sort_index()
        if self.predictor.design.people and asked.participants is not None:
            table.insert(0, "participant", asked.participants)
        return table[sorted(table.columns, key="prediction".__eq__)]

    def predict_draws(self, shown: Any, **reading: Any) -> Floats:
        """Draws x trials x options: what each draw predicts, in the order of `predict`."""
        asked, model = self._asked(shown, reading), self.predictor
        draws = predict_each(model, asked, model.each(self.draws, mirrored=False))
        chances = np.stack([each.chances for each in draws])
        for task, rows, _ in asked.parts():
            chances[:, rows, : len(task.options)] = chances[:, rows][..., task.listed]
        return chances

    def predictions(self, judgments: Judgments, average: bool = False) -> Predictions:
        """For judgments on this run's items. For its own validation rows, the held-out ones."""
        if (stored := self._stored(judgments)) and average and self.seeds:
            warn(UNAVERAGED)
        return stored or predict(self.models(average), judgments, self.draws)

    def score(self, judgments: Any, *, average: bool = False, **reading: Any) -> Scores:
        """Accuracy, cross-entropy, the noise ceiling and KL; for ratings, r and RMSE."""
        judged = self.read(judgments, **reading)
        if self._stored(judged) is None and (seen := int(self.seen(judged).sum())):
            warn(
                f"{seen:,} of these {len(judged):,} rows ask questions that the run was trained on "
                "or chose its dimensions with, so they are not held out."
            )
        return score_predictions(judged, self.predictions(judged, average), self.study_of(judged))

    def study_of(self, judgments: Judgments) -> Judgments:
        """All the run's judgments if these are its validation rows; otherwise just these."""
        return (self._is_validation(judgments) and self.judgments) or judgments

    def models(self, average: bool = False) -> Sequence[Posterior]:
        """The posteriors that a prediction averages over."""
        members = self.full_seeds if self.full else self.seeds
        return members if average and members else (self.predictor,)

    def seen(self, judgments: Judgments) -> np.ndarray:
        """For each row of judgments on this run's items, whether the fit used its question."""
        if self.split is None:
            return np.zeros(len(judgments), dtype=bool)
        used = [part.question_keys() for part in (self.split.train, self.split.choosing)]
        return np.isin(judgments.question_keys(), np.concatenate(used))

    def known_people(self, judgments: Judgments) -> dict[str, int]:
        """How many get their own prediction, and how many the population's. Empty if pooled."""
        model = self.predictor
        own = set(model.design.people)
        if not own or not (judgments.values is not None or is_personal(model.likelihood)):
            return {}
        people: Any = [] if judgments.participants is None else judgments.participants
        rows = pd.Series(people, dtype=object).astype(str).value_counts()
        is_known = rows.index.isin(own)
        return {
            "known_people": int(is_known.sum()),
            "unknown_people": int((~is_known).sum()),
            "unknown_rows": len(judgments) - int(rows[is_known].sum()),
        }

    def similarity(self, kind: str = "choice", subset: Any = None) -> pd.DataFrame:
        """The probability that a pair is kept together or, for "dot", the dimensions' own score.

        That score is the features' dot product plus the nearness along continua and circles.
        """
        rows = self.rows(subset)
        return self._square(similarity(self._source(kind), kind, rows), rows)

    def similarity_interval(
        self, kind: str = "choice", subset: Any = None, mass: float = 0.9, draws: int = 50
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The lower and upper ends of each similarity's central credible interval."""
        rows = self.rows(subset)
        lower, upper = similarity_interval(self._source(kind), kind, rows, mass, draws)
        return self._square(lower, rows), self._square(upper, rows)

    def rows(self, subset: Any = None) -> Rows:
        """The positions of some items, given as a list or a file of labels."""
        if subset is None:
            return np.arange(len(self.items))
        rows = positions_of(wanted := read_items(subset), self.items, "The list of items")
        if absent := [item for item, row in zip(wanted, rows, strict=True) if row < 0]:
            raise InputError(
                f"The run has no item {quoted(absent)}.{suggestion(absent[0], self.items)}"
            )
        return np.array(rows)

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the run folder that `load_run` and the commands read."""
        save_run(self, folder, overwrite)

    def _source(self, kind: str) -> Posterior:
        return self.predictor if kind == "choice" else self.posterior

    def _stored(self, judgments: Judgments) -> Predictions | None:
        """The held-out predictions, for the validation rows of a fit that went on to see them."""
        return self.held_out if self.is_cross_validated and self._is_validation(judgments) else None

    def _is_validation(self, judgments: Judgments) -> bool:
        own = self.split.validation if self.split else None
        return (
            own is not None
            and len(own) == len(judgments)
            and own.fingerprint() == judgments.fingerprint()
        )

    def _asked(self, shown: Any, reading: dict[str, Any]) -> Judgments:
        is_row = isinstance(shown, tuple | list) and len(shown) >= 2
        if is_row and all(isinstance(item, str) and item in self.items for item in shown):
            shown = [shown]
        asked = self.read_questions(shown, **reading)
        if asked.reading.set_aside and not isinstance(shown, Judgments):
            reasons = by_reason(asked.reading.set_aside)
            warn(f"The predictions have fewer rows than the input. Set aside: {reasons}.")
        return asked

    def _scaled(self, judgments: Judgments) -> Judgments:
        """On the run's own scales, with a warning where it has none for some answers."""
        judgments = judgments.on_scales_of(fitted := self.posterior.design.tasks)
        others = [x for x in judgments.tasks if x.response.is_numeric and x not in fitted]
        if not others:
            return judgments
        warnings = {*judgments.reading.warnings, *(_OTHER_SCALE.format(x.name) for x in others)}
        return replace(judgments, reading=replace(judgments.reading, warnings=(*sorted(warnings),)))

    def _square(self, values: Floats, rows: Rows) -> pd.DataFrame:
        labels = [self.items[row] for row in rows]
        return pd.DataFrame(values, pd.Index(labels, name="item"), labels)

    def _read_with(self, read: Any, source: Any, task: str, **options: Any) -> Judgments:
        """The ids in the source may fit a bare matrix's columns better than its rows."""
        n_rows, n_columns = self.posterior.loc.shape
        if not self.summary.get("unlabelled") or n_rows == n_columns:
            return read(self.items, task, source, **options)
        turn = (
            f"{self.summary['imported_from']} has {n_rows:,} rows and {n_columns:,} columns. If it "
            "has a column for each item, as SPoSE saves it, add `transposed=True`."
        )
        try:
            judged = read(self.items, task, source, **options)
        except InputError as error:
            try:
                read(tuple(map(str, range(n_columns))), task, source, **options)
            except InputError:
                raise error from None
            raise InputError(f"The trials' ids fit the columns, not the rows. {turn}") from None
        shown = np.flatnonzero(judged.times_shown())
        # For ids from 1, SPoSE saves a spare first column.
        if len(shown) < n_rows and n_columns - 1 <= shown[-1] <= n_columns < 2 * len(shown):
            raise InputError(
                f"The trials show no id above {shown[-1]:,}, and {turn} If it has a row "
                "for each, name them with `items`."
            )
        return judged

    def _has_ids_with_gaps(self) -> bool:
        if self.id_base is not None or not all(map(is_integer, self.items)):
            return False
        return bool((np.diff([int(item) for item in self.items]) != 1).any())

    def _options(self, reading: dict[str, Any]) -> dict[str, Any]:
        ids = self.summary.get("data", {}).get("reading", {}).get("ids", ())
        options = {"id_base": self.id_base, "ids": ids, "task": self.task, **reading}
        names = {*self.task.split("+"), *options["task"].split("+")}
        is_across = any(Task(name).response.is_numeric for name in names)
        if options["task"] not in (self.task, *self.task.split("+")) and not is_across:
            raise InputError(f"This run was fitted to the {self.task} task. Leave out `task`.")
        items = options.pop("items", None)
        if items is None and reading.get("id_base") is not None and self._has_ids_with_gaps():
            raise InputError(
                "This run's items are ids with gaps, so an id is a label and not a position. "
                "Leave out `id_base`, and number the items as in the run's own data."
            )
        if items is not None and read_items(items) != self.items:
            raise InputError("`items` differs from the run's own list of items. Leave it out.")
        return options


def _prediction_table(task: Task, labels: np.ndarray, chances: Floats) -> pd.DataFrame:
    items = pd.DataFrame(labels, columns=task.headings[0])
    return items.join(task.response.table(task, chances, labels))
