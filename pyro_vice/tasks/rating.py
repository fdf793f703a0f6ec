"""Ratings: a pair of items gets a place on a scale, by an ordered logit.

    signal = precision x (similarity - the mean similarity of all pairs)
    P(rating <= step k) = logistic((stretch x cut[k] - offset - signal) / noise)

Each person has their own offset, stretch and precision. The cuts are learned, so the steps need not
be equal, and the two ends take all that lies beyond them. On a scale of dissimilarity the signal is
negated. A slider is a scale of 100 steps, and a sort one of a single step: apart, or together.
"""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyro_vice.tasks.pair_scores import PairScores, score_pairs
from pyro_vice.tasks.response import Response

if TYPE_CHECKING:
    from torch import Tensor

    from pyro_vice.data.judgments import Judgments
    from pyro_vice.models.rule import ChoiceRule
    from pyro_vice.models.trials import Trials
    from pyro_vice.posterior.prediction import Predictions

FINEST = 100  # steps
# The scale's width in similarity. With it fixed, weights have the size that they have for choices.
SPAN = 6.0
FREE_GAPS = 14  # between the cuts; on a finer scale, neighbours share one
SPREADS = (1.0, 0.5, 0.5)  # the prior scales of people's offset, log stretch and log precision
_FAR, _LEAST = 1e3, 1e-12
_GRID, _AVERAGED_PEOPLE, _CENTRING_PAIRS = 96, 128, 500


class Scale(NamedTuple):
    """The ends of a scale, and the number of equal steps from one to the other."""

    low: float = 0.0
    high: float = 1.0
    steps: int = FINEST

    @classmethod
    def of(cls, answers: NDArray[Any] | None, given: tuple[float, ...] = ()) -> "Scale":
        """The coarsest scale that holds nearly all the answers, unless its ends or step are given.

        >>> print(Scale.of(np.array([1, 2, 4, 7])))
        1 to 7 in steps of 1
        """
        answers = np.zeros(0) if answers is None else answers
        low, high = map(float, given[:2] or (answers.min(), answers.max()))
        if given[2:]:
            return cls(low, high, int(np.clip(round((high - low) / given[2]), 1, FINEST)))
        shares, counts = np.unique((answers - low) / (high - low), return_counts=True)
        counts = counts * ((shares > 0) & (shares < 1))
        for steps in range(1, FINEST if len(answers) else 0):
            is_off = np.abs(shares * steps - np.rint(shares * steps)) > 0.01
            if counts @ is_off <= 0.01 * counts.sum():
                return cls(low, high, steps)
        return cls(low, high)

    def __str__(self) -> str:
        step = f" in steps of {self.step:.3g}" * (self.steps < FINEST)
        return f"{self.low:.4g} to {self.high:.4g}{step}"

    @property
    def step(self) -> float:
        return (self.high - self.low) / self.steps

    def place(self, values: Any) -> Any:
        """The nearest step of each value, from 0, for an array or a tensor."""
        return ((values - self.low) / self.step).round().clip(0, self.steps)


_SLIDER = Scale()


def stray_values(answers: NDArray[Any]) -> NDArray[Any]:
    """A few whole numbers that lie far from the other answers, as codes for no answer do.

    >>> stray_values(np.array([1, 2, 3, 4, 5, 99]))
    array([99])
    """
    distinct = np.unique(answers)
    for low, high in ((0, 1), (1, 0), (0, 2), (2, 0), (1, 1), (0, 3)):
        rest = distinct[low : len(distinct) - high]
        ends = np.setdiff1d(distinct, rest)
        if len(rest) > 2 and (ends == ends.round()).all():
            is_far = np.maximum(rest[0] - ends, ends - rest[-1]) > np.ptp(rest) / 2 + 1e-9
            is_sign = (ends < 0) & (rest[0] >= 0) & (rest[-1] > 2) & (len(ends) == 1)
            if (is_far | is_sign).all():
                return ends
    return distinct[:0]


class Use(NamedTuple):
    """How a scale is used. The three traits have a value for each person, or one for everyone."""

    centre: "Tensor | float"  # the mean similarity
    cuts: "Tensor"
    noise: "Tensor | float"
    offset: "Tensor"
    stretch: "Tensor"
    precision: "Tensor"
    # How far the whole population's offset, stretch and precision lie from these people's.
    drift: Any = (0.0, 1.0, 1.0)


@dataclass(frozen=True)
class Rating(Response):
    """An answer is a number on the `scale`, which rises with similarity if `sign` is 1."""

    name: str
    sign: int = 1
    scale: Scale = _SLIDER
    derived: str = ""  # how the pairs come from a layout of many items, if they do
    has_lapses: bool = True  # not in a sort, where no slip puts half of the pairs together

    is_personal = True

    @property
    def is_posed(self) -> bool:  # type: ignore[override]
        return not self.derived

    @property
    def methods(self) -> str:
        return self.derived + (
            f"Each pair's {self.name} value (from {self.scale}) was modelled by an ordered logit "
            "of the model's similarity, with learned thresholds and, for each known participant, "
            "an offset, a range and a precision."
        )

    def on(self, scale: tuple[float, ...]) -> "Rating":
        return replace(self, scale=Scale(*scale)) if scale else self  # type: ignore[arg-type]

    def parameters(self, rule: "ChoiceRule") -> Use:
        import pyro
        import pyro.distributions as dist

        twins = [task.response for task in rule.design.tasks if task.name == self.name]
        prefix = self.name + f"_{twins.index(self) + 1}" * (len(twins) > 1)
        use, n_gaps = self.usual(rule), self.scale.steps - 1
        new = use.cuts.new_tensor

        def normal(site: str, scale: float, *shape: int) -> "Tensor":
            prior = dist.Normal(use.cuts.new_zeros(shape), scale).to_event(len(shape))
            return pyro.sample(f"{prefix}_{site}", prior)

        if n_gaps:
            free = min(n_gaps, FREE_GAPS)
            shared = new(np.eye(free)[np.arange(n_gaps) * free // n_gaps])
            gaps = (shared @ normal("gaps", 0.7, free)).softmax(0)
            shares = new(np.tri(n_gaps + 1, n_gaps, -1)) @ gaps
            noise = pyro.sample(f"{prefix}_noise", dist.LogNormal(new(0.0), 0.7))
            use = use._replace(cuts=use.cuts[0] * (1 - 2 * shares), noise=noise)
        use = use._replace(cuts=use.cuts + normal("middle", SPAN / 2))
        if len(rule.design.people) < 2:
            return use
        spread = pyro.sample(f"{prefix}_spread", dist.HalfNormal(new(SPREADS)).to_event(1))
        scores = normal("use", 1.0, 3, len(rule.design.people))
        # No answer depends on the mean score, so it varies just as a sample's mean would.
        mean = spread * scores.mean(1)
        offset, stretch, precision = spread[:, None] * scores - mean[:, None]
        drift = mean[0], *mean[1:].exp()
        use = Use(use.centre, use.cuts, use.noise, offset, stretch.exp(), precision.exp(), drift)
        has_own_precision = rule.sharpness is not None and rule.sharpness.ndim
        return self.with_typical_precision(use) if has_own_precision else use

    def usual(self, rule: "ChoiceRule", answers: NDArray[Any] | None = None) -> Use:
        """Equal steps. Their middle is at the mean similarity, or the mean of `answers` at 0."""
        import torch

        size, (low, high, steps) = len(rule.embedding), self.scale
        one = rule.embedding.new_ones(1)
        cuts = one.new_tensor(SPAN * ((np.arange(steps) + 0.5) / steps - 0.5))
        if answers is not None:
            share = np.clip((answers.mean() - low) / (high - low), 0.01, 0.99)
            shift = SPAN * (share - 0.5) if steps > 1 else np.log(share / (1 - share))
            return Use(0.0, cuts - float(shift), 1.0, 0 * one, one, one)
        # Measured from their mean, similarities can gain or lose a dimension and move no cut.
        # Of many items, an even sample of the pairs gives that mean.
        count = min(size - 1, math.ceil(_CENTRING_PAIRS / size))
        apart = 1 + (2 * np.arange(count)[:, None] + 1) * (size - 1) // (2 * count)
        pairs = np.broadcast_arrays(np.arange(size), (np.arange(size) + apart) % size)
        left, right = torch.tensor(np.reshape(pairs, (2, -1)), device=one.device)
        centre: Any = sum(term.between(left, right).mean() for term in rule.terms)
        return Use(centre, cuts, 1.0, 0 * one, one, one)

    def with_typical_precision(self, parameters: Use) -> Use:
        return parameters._replace(precision=parameters.cuts.new_ones(1))

    def for_people(self, parameters: Use, people: "Tensor") -> Use:
        traits = {name: getattr(parameters, name) for name in ("offset", "stretch", "precision")}
        return parameters._replace(**{name: _each(x, people) for name, x in traits.items()})

    def log_prob(self, rule: "ChoiceRule", trials: "Trials", answers: Any = None) -> "Tensor":
        import torch

        use = self._use(rule)
        place = self.scale.place(trials.values if answers is None else answers).long()
        location, stretch = self._located(rule, use, _similarities(rule, trials), trials.people)
        far = use.cuts.new_tensor([_FAR])
        lower, upper = (
            _each(torch.cat(cuts), place) * stretch - location
            for cuts in ((-far, use.cuts), (use.cuts, far))
        )
        # The difference of two logistics, in a form that is exact in both tails.
        chance = upper.sigmoid() * (-lower).sigmoid() * -(lower - upper).expm1()
        lapse = self._lapse(rule, trials.people)
        logs = (chance * (1 - lapse) + (lapse / (self.scale.steps + 1) + _LEAST)).log()
        return logs if trials.worth is None else logs * trials.worth

    def expected(self, rule: "ChoiceRule", trials: "Trials") -> "Tensor":
        """The mean in the population. It is one smooth curve, so it is read off a grid."""
        import torch

        use, similarity = self._use(rule), _similarities(rule, replace(trials, people=None))
        count, (shift, wider, sharper) = max(1, len(rule.design.people)), use.drift
        use = use._replace(
            offset=use.offset + shift,
            stretch=use.stretch * wider,
            precision=use.precision * sharper,
        )
        order, some = use.offset.expand(count).argsort(), min(count, _AVERAGED_PEOPLE)
        people = order[(2 * torch.arange(some) + 1) * count // (2 * some)]
        grid = SPAN / 4 * torch.linspace(-3, 3, _GRID).to(similarity).sinh() + use.centre
        curve = self._mean(rule, use, grid[:, None], people).mean(1)
        at = ((similarity - use.centre) / (SPAN / 4)).asinh().add(3).mul((_GRID - 1) / 6)
        below = at.long().clamp(0, _GRID - 2)
        share = (similarity - _each(grid, below)) / _each(grid.diff(), below)
        return (_each(curve, below) + share.clamp(0, 1) * _each(curve.diff(), below))[:, None]

    def expected_of_each(self, rule: "ChoiceRule", trials: "Trials") -> "Tensor":
        similarity = _similarities(rule, trials)
        return self._mean(rule, self._use(rule), similarity, trials.people)[:, None]

    def sample(self, rule: "ChoiceRule", trials: "Trials", random: np.random.Generator) -> "Tensor":
        use, (low, _, steps), size = self._use(rule), self.scale, len(trials)
        location, stretch = self._located(rule, use, _similarities(rule, trials), trials.people)
        felt = (location + location.new_tensor(random.logistic(size=size))) / stretch
        place = (felt[:, None] > use.cuts).sum(1).to(felt)
        attends = felt.new_tensor(random.random(size)) >= self._lapse(rule, trials.people)
        guess = felt.new_tensor(random.integers(steps + 1, size=size))
        return low + self.scale.step * place.where(attends, guess)

    def score(
        self, judgments: "Judgments", predictions: "Predictions", study: "Judgments"
    ) -> PairScores:
        assert judgments.values is not None
        place = self.scale.place(judgments.values).astype(int)
        guesses = np.log(np.bincount(place)[place] / len(place))
        worth = 1.0 if judgments.worth is None else judgments.worth
        return score_pairs(judgments, predictions, guesses * worth, study)

    def _use(self, rule: "ChoiceRule") -> Use:
        """A model that was fitted to other answers knows nothing of this scale."""
        return rule.parameters.get(self) or self.usual(rule)

    def _lapse(self, rule: "ChoiceRule", people: "Tensor | None") -> Any:
        return _each(rule.lapse, people) if self.has_lapses and rule.lapse is not None else 0.0

    def _located(
        self, rule: "ChoiceRule", use: Use, similarity: "Tensor", people: "Tensor | None"
    ) -> tuple["Tensor", "Tensor"]:
        """The offset plus the signal, and the stretch, both in units of the noise."""
        slope = use.precision * (self.sign / use.noise)
        if (sharpness := rule.sharpness_in(self.name)) is not None:
            slope = slope * sharpness
        signal = _each(slope, people) * (similarity - use.centre)
        offset, stretch = (_each(own / use.noise, people) for own in (use.offset, use.stretch))
        return signal + offset, stretch

    def _mean(
        self, rule: "ChoiceRule", use: Use, similarity: "Tensor", people: "Tensor | None"
    ) -> "Tensor":
        location, stretch = self._located(rule, use, similarity, people)
        share = (location[..., None] - stretch[..., None] * use.cuts).sigmoid_().mean(-1)
        lapse, (low, high, _) = self._lapse(rule, people), self.scale
        return low + (high - low) * (share * (1 - lapse) + lapse / 2)


def _similarities(rule: "ChoiceRule", trials: "Trials") -> "Tensor":
    return rule.replace(sharpness=None, task_sharpness={}, side_bias=None).scores(trials)[..., 0]


def _each(values: "Tensor", at: "Tensor | None") -> "Tensor":
    """The values at some positions; or their mean, if there is only one or no positions."""
    if at is None or values.numel() == 1:
        return values.mean()
    # Only indexing has a reproducible gradient on CUDA; index_select is faster on the CPU.
    return values.index_select(0, at.flatten()).view(at.shape) if at.is_cpu else values[at]
