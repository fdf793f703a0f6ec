"""The model in which a hypothesis is tested: its columns compete with free dimensions.

    similarity(a, b) = the sum over columns of effect x vectors[a] . vectors[b]
                       + item term[a] + item term[b] + the sum of sign x free[a] x free[b]

The free dimensions pay a penalty that grows with the data, and the effects next to none. So
whatever a column can explain goes to the column, and only the rest to the free dimensions. With
both signs, that penalty is the nuclear norm: a column that merely overlaps the structure which
people do follow earns little, as an outlier moves a median little.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy import sparse, special
from torch import Tensor

from pyro_vice.analyses.clusters import clustered_variance
from pyro_vice.data.judgments import Design, Judgments
from pyro_vice.models.rule import ChoiceRule, Term, added
from pyro_vice.models.trials import trials_of

Vector = NDArray[np.float64]

FREE_SIGNS = (1.0,) * 10 + (-1.0,) * 4
PENALTY = 0.35  # times the root of an item's trials; from about 1, noise alone would earn nothing
EFFECT_SCALE = 5.0  # keeps an effect finite when no choice goes against it
DAMPING = 0.05  # of the free dimensions' penalty: turning them into each other changes nothing
NUDGE = 1e-5  # the step of a finite difference
# Far more judgments than this for each pair of items would let every trace of misfit outweigh the
# penalty, and a true column stand out no more than those. So they count only as this many.
MAX_PER_PAIR = 1000
MAX_STEPS = 150
MAX_REDUCED_STEPS = 60  # a permutation test is exact however rough the fit beneath it


class Effect(NamedTuple):
    size: float
    margin: float  # half the width of its 95% interval


@dataclass(frozen=True, eq=False)
class _Weighted(Term):
    """A dot product whose columns count with any weight, negative ones too."""

    counts: Tensor | float = 1.0

    def between(self, left: Tensor, right: Tensor, people: Tensor | None = None) -> Tensor:
        return ((self.vectors * self.counts)[left] * self.vectors[right]).sum(-1)

    def matrix(self, rows: Tensor) -> Tensor:
        return (self.vectors * self.counts)[rows] @ self.vectors.T


class Regression:
    """Parameters are one vector: effects, the columns' item terms, free item terms, free weights.

    Its start is fixed, so nothing here depends on a seed.
    """

    def __init__(self, judgments: Judgments, columns: Sequence[Vector]) -> None:
        self.judgments, self.n_items = judgments, len(judgments.items)
        distinct, self._row = _distinct_rows(judgments)
        pairs = min(math.comb(self.n_items, 2), len(distinct))
        worth = min(1.0, MAX_PER_PAIR * pairs / judgments.total)
        self._weights = worth * judgments.weights
        self._votes = torch.tensor(np.bincount(self._row, self._weights))
        self._parts = list(trials_of(distinct, Design(judgments.tasks)))
        vectors = np.hstack([np.empty((self.n_items, 0)), *columns])
        widths = [column.shape[1] for column in columns]
        self._owner = torch.tensor(np.repeat(np.arange(len(columns)), widths or 0))
        self._vectors = torch.tensor(vectors)
        self._usual = {
            task.response: task.response.usual(ChoiceRule.of(self._vectors), judgments.values[rows])
            for task, rows in judgments.by_response()
            if judgments.values is not None
        }
        # Items that have a property may seem like everything; that is not following it.
        trends = np.hstack([vectors, vectors**2])
        self._trends = torch.tensor(trends)

        shown, rank = worth * judgments.times_shown(), len(FREE_SIGNS)
        self._sizes = [len(columns), trends.shape[1], self.n_items, self.n_items * rank]
        self._block = np.repeat(np.arange(4), self._sizes)
        self._precision = np.concatenate(
            [
                np.full(sum(self._sizes[:2]), EFFECT_SCALE**-2),
                np.ones(self.n_items),
                np.repeat(PENALTY * np.sqrt(shown + 1), rank),
            ]
        )
        rough_information = np.concatenate(
            [
                [0.2 * self._weights.sum() * np.square(x.T @ x / len(x)).sum() for x in columns],
                0.1 * shown @ trends**2,
                0.1 * shown,
                np.repeat(0.05 * shown, rank),
            ]
        )
        self._unit = (rough_information + self._precision) ** -0.5
        noise = np.random.default_rng(0).normal(0, 0.1, len(self._block))
        self._start = noise * (self._block == 3)

    def effects(self) -> Iterator[Effect]:
        best = self._fit(self._start, self._block >= 0, MAX_STEPS)
        return (Effect(best[k], self._margin(best, k)) for k in range(self._sizes[0]))

    def residuals(self) -> sparse.csr_array:
        """Items x items: how much more often each pair won than the model expects.

        The columns take their share first, and the free dimensions then cap each pattern that is
        left at one size. A strong pattern therefore cannot drown a weaker one.
        """
        first = self._fit(np.zeros_like(self._start), self._block < 3, MAX_REDUCED_STEPS)
        best = self._fit(first + self._start, self._block > 0, MAX_REDUCED_STEPS)
        rule, size = self._rule(torch.tensor(best)), (self.n_items, self.n_items)
        total = sparse.csr_array(size)
        for rows, trials in self._parts:
            slope = rule.pair_gradients(trials).mT * self._votes[rows]
            left, right = trials.items.numpy().T[np.array(trials.task.pairs).T].reshape(2, -1)
            total += sparse.csr_array((slope.numpy().ravel(), (left, right)), size)
        return total + total.T

    def _rule(self, parameters: Tensor) -> ChoiceRule:
        effects, trends, own, free = parameters.split(self._sizes)
        vectors = torch.cat([self._vectors, free.view(self.n_items, -1)], 1)
        counts = torch.cat([effects[self._owner], effects.new_tensor(FREE_SIGNS)])
        item_terms = Term((own + self._trends @ trends)[:, None], added)
        return ChoiceRule((_Weighted(vectors, counts=counts), item_terms), parameters=self._usual)

    def _log_answers(self, parameters: Tensor) -> Tensor:
        rule, values = self._rule(parameters), torch.empty_like(self._votes)
        for rows, trials in self._parts:
            values[rows] = rule.log_answer(trials)
        return values

    def _loss(self, parameters: Vector) -> tuple[float, Vector]:
        """The penalised negative log likelihood, and its gradient."""
        leaf = torch.tensor(parameters, requires_grad=True)
        likelihood = self._log_answers(leaf) @ self._votes
        (slope,) = torch.autograd.grad(likelihood, leaf)
        pull = self._precision * parameters
        return pull @ parameters / 2 - likelihood.item(), pull - slope.numpy()

    def _fit(self, start: Vector, moving: NDArray[np.bool_], steps: int) -> Vector:
        from scipy.optimize import minimize  # slow to import

        unit = self._unit * moving

        def loss(step: Vector) -> tuple[float, Vector]:
            value, gradient = self._loss(start + unit * step)
            return value, unit * gradient

        options = {"maxiter": steps, "ftol": 1e-10, "gtol": 3e-3}
        found = minimize(loss, 0 * start, jac=True, method="L-BFGS-B", options=options)
        return np.asarray(start + unit * found.x)

    def _margin(self, best: Vector, column: int) -> float:
        """The wider of two: from the model's curvature, and from the spread among people."""
        response = self._response(best, column)
        margin = special.ndtri(0.975) * response[column] ** 0.5
        if len(self.judgments.people) < 2:
            return float(margin)
        before, after = (
            self._log_answers(torch.tensor(at)).numpy() for at in (best, best + NUDGE * response)
        )
        influence = (after - before)[self._row] / NUDGE
        person = pd.factorize(self.judgments.participants)[0]
        variance, freedom = clustered_variance(influence, self._weights, person)
        return float(max(margin, special.stdtrit(freedom, 0.975) * variance**0.5))

    def _response(self, best: Vector, column: int) -> Vector:
        """One column of the inverse Hessian, by conjugate gradients.

        Unlike SciPy's, these stop where the loss curves down, as it may at a rough optimum.
        """
        gradient = self._loss(best)[1]
        damping = DAMPING * self._precision * (self._block == 3)
        solution = np.zeros_like(best)
        left = self._unit * (np.arange(len(best)) == column)
        direction, enough = left, 0.02**2 * (left @ left)
        for _ in range(MAX_STEPS):
            step = self._unit * direction
            bend = (self._loss(best + NUDGE * step)[1] - gradient) / NUDGE + damping * step
            if (size := left @ left) < enough or (curvature := step @ bend) <= 0:
                break
            solution += size / curvature * step
            left = left - size / curvature * self._unit * bend
            direction = left + (left @ left) / size * direction
        return solution


def _distinct_rows(judgments: Judgments) -> tuple[Judgments, NDArray[np.intp]]:
    """One of each set of equal rows, and where each row went."""
    more = {name: getattr(judgments, name) for name in ("kinds", "values", "worth")}
    cells = pd.DataFrame(judgments.indices).assign(
        **{k: v for k, v in more.items() if v is not None}
    )
    row = cells.groupby(list(cells.columns), dropna=False).ngroup().to_numpy()
    return judgments[np.unique(row, return_index=True)[1]], row
