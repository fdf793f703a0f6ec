"""VICE as a scikit-learn estimator."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_random_state, column_or_1d
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from pyro_vice.data.judgments import Judgments
from pyro_vice.data.tasks import Task
from pyro_vice.errors import InputError, warn
from pyro_vice.io.cells import cell_text
from pyro_vice.limits import MAX_ITEMS
from pyro_vice.phrases import counted, quoted
from pyro_vice.posterior.coordinates import coordinates
from pyro_vice.settings import CONTINUUM
from pyro_vice.tasks.choice import shared_credit


@dataclass(eq=False, repr=False)
class VICE(TransformerMixin, BaseEstimator):
    """This wraps `fit_embedding` for cross-validation and searches in scikit-learn.

    A row of `X` is a trial, and holds ids or names of items. Without `y`, it is in answer order:

        odd-one-out   the items that were kept together, then the odd one
        anchor, rank  the anchor, the options chosen (best first), then the others
        pairs         the pair judged more alike, then the other pair

    Otherwise `y` is the column of the chosen item, from 0; of a pair, its first column. With two
    options it may also be True or 1 for the first and False or -1 for the second, as in cblearn.

    For example, this compares two priors by five-fold cross-validation:

        search = GridSearchCV(VICE(), {"prior": ["spike-and-slab", "laplace"]}).fit(X)
        search.best_estimator_.embedding_

    Args:
        task: "odd-one-out", "anchor", "rank" or "pairs".
        picks: For "rank": how many options were chosen in turn.
        options: Any further keywords of `fit_embedding`.
        random_state: The fit's seed.

    The other arguments are those of `fit_embedding`; None leaves each at its default.

    Attributes:
        embedding_: Items x dimensions. Where the items are ids, row `i` is item `i`.
        kinds_: For each dimension, "feature", "continuum" (from 0) or "circle" (in degrees).
        items_: The item of each row. An id that no trial showed has zeros, but lies in the middle
            of a continuum.
        classes_: What `predict` can answer, in the order of `predict_proba`'s columns.
        run_: The `Run`, with intervals, scores and `save`.
    """

    task: str = "odd-one-out"
    _: KW_ONLY
    picks: int = 1
    method: str | None = None
    prior: Any = None
    guide: Any = None
    likelihood: Any = None
    dimensions: int | None = None
    spike: float | None = None
    slab: float | None = None
    pi: float | None = None
    l1: float | None = None
    epochs: int | None = None
    device: str | None = None
    options: dict[str, Any] | None = None
    random_state: Any = 0

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to the trials. Catch trials, which show one item twice, are set aside."""
        from pyro_vice.api import fit_embedding

        cells = self._cells(X, reset=True)
        task = Task(self.task, cells.shape[1], self.picks)
        if task.response.is_numeric:
            raise InputError(
                f"The estimator is only for choices. Give {task.name} to fit_embedding."
            )
        codes, items = pd.factorize(cells.ravel(), sort=True)
        rows = _in_answer_order(task, codes.reshape(cells.shape), y)
        if (catch := task.repeats_an_item(rows)).any():
            warn(f"Set aside {counted(catch.sum(), 'row')} with one item twice.")
        judgments = Judgments(rows[~catch], tuple(map(str, items)), task.name, tasks=(task,))
        own = ("task", "picks", "options", "random_state")
        given = {k: v for k, v in self.get_params(False).items() if k not in own and v is not None}
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        # One fold lets the final fit see every row. Further ones would only serve the run's score.
        settings = {"seed": seed, "folds": 1, **given, **(self.options or {})}
        self.run_ = fit_embedding(judgments, **settings)
        self._task, self._known = task, pd.Index(items)
        self.classes_ = np.sort(_codes(task, y))
        self._options = np.argsort(_codes(task, y))
        are_ids = items.dtype.kind in "iu" and items.min() >= 0 and items.max() < MAX_ITEMS
        self.items_ = np.arange(items.max() + 1) if are_ids else items
        self.kinds_ = np.array((posterior := self.run_.posterior).kinds, dtype=object)
        self.embedding_ = self._rows(posterior.embedding, self.kinds_, self.items_)
        return self

    def transform(self, X: Any = None) -> NDArray[np.float64]:
        """Put the vectors of each trial's items side by side. Without `X`, return every item's.

        A vector is a row of `embedding_`, with each circle as its cosine and sine.
        """
        check_is_fitted(self)
        values, owners = coordinates(self.run_.posterior)
        columns = [self.items_] if X is None else self._cells(X).T
        return np.hstack([self._rows(values, self.kinds_[owners], items) for items in columns])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return the probabilities as trials x `classes_`. A trial with a new item is a guess."""
        check_is_fitted(self)
        return self._chances(self._cells(X))[:, self._options]

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the likeliest answer to each trial, as `y` would give it."""
        chances = self.predict_proba(X)
        return self.classes_[chances.argmax(1)]

    def score(self, X: Any, y: Any = None) -> float:
        """Return the share of first choices that are predicted. A tie counts as a guess."""
        check_is_fitted(self)
        chances = self._chances(_in_answer_order(self._task, self._cells(X), y))
        return float(shared_credit(chances).mean())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def _cells(self, X: Any, reset: bool = False) -> NDArray[Any]:
        least = {"ensure_min_features": 3, "ensure_min_samples": 2} if reset else {}
        return _as_items(validate_data(self, X, reset=reset, dtype=None, **least))

    def _rows(self, values: Any, kinds: NDArray[Any], items: NDArray[Any]) -> NDArray[np.float64]:
        unseen = values.mean(0) * (kinds == CONTINUUM)
        return np.vstack([values, unseen], dtype=float)[self._known.get_indexer(items)]

    def _chances(self, cells: NDArray[Any]) -> NDArray[np.float64]:
        """Trials x options, in the task's order."""
        rows = self._known.get_indexer(cells.ravel()).reshape(cells.shape)
        if len(unknown := np.unique(cells[rows < 0])):
            if (rows < 0).any(1).all() and len(unknown) > cells.shape[1]:
                raise InputError(
                    f"Every trial shows an item that the fit did not: {quoted(map(str, unknown))}. "
                    "Name or number the items as in `fit`."
                )
            warn(f"The fit never saw {quoted(map(str, unknown))}; their trials are guesses.")
        usable = (rows >= 0).all(1) & ~self._task.repeats_an_item(rows)
        chances = np.full((len(rows), len(self._task.options)), 1 / len(self._task.options))
        if usable.any():
            asked = Judgments(rows[usable], self.run_.items, self.task, tasks=(self._task,))
            predicted = self.run_.predictions(asked).chances
            chances[usable] = predicted / predicted.sum(1, keepdims=True)
        return chances


def _as_items(cells: NDArray[Any]) -> NDArray[Any]:
    """Integers where all cells are whole numbers, and text otherwise."""
    if cells.dtype.kind == "O":
        if (gaps := pd.isna(cells)).any():
            raise InputError(f"Row {gaps.any(1).argmax()} of `X` lacks an item. Drop such rows.")
        cells = pd.Series(cells.ravel()).infer_objects().to_numpy().reshape(cells.shape)
    if cells.dtype.kind not in "fiu":
        return np.vectorize(cell_text, otypes=[object])(cells)
    if (cells % 1 != 0).any():
        raise InputError("`X` must hold the ids or names of items, but it has fractions.")
    return cells.astype(np.int64)


def _answers(y: Any) -> NDArray[Any]:
    """`y` as a plain array. scikit-learn would make 0 and 1 of pandas' nullable booleans."""
    y = column_or_1d(np.asarray(y, dtype=object))
    if (gaps := pd.isna(y)).any():
        raise InputError(f"Row {gaps.argmax()} of `y` lacks an answer. Drop such rows.")
    return np.array(y.tolist())


def _codes(task: Task, y: Any) -> NDArray[Any]:
    """How `y` writes each option."""
    if y is not None and len(task.options) == 2:
        if (y := _answers(y)).dtype == bool:
            return np.array([True, False])
        if -1 in y or (1 in y and 1 not in task.columns[:, 0]):
            return np.array([1, -1])
    return task.columns[:, 0]


def _in_answer_order(task: Task, rows: NDArray[Any], y: Any) -> NDArray[Any]:
    if y is None:
        return rows
    if task.picks > 1:
        raise InputError("With several `picks`, put the rows of X in answer order and leave out y.")
    y = _answers(y)
    check_consistent_length(rows, y)
    matches = y[:, None] == _codes(task, y)
    if not matches.any(1).all():
        others = ", or else True and False, or 1 and -1" if len(task.options) == 2 else ""
        raise InputError(
            f"y holds {y[~matches.any(1)].tolist()[0]!r}. For this {task.name} task it must give "
            f"the column of the chosen item: {sorted(task.columns[:, 0].tolist())}{others}."
        )
    return task.rearranged(rows, task.answer_order(matches.argmax(1)[:, None]))
