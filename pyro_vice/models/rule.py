"""The choice rule: from the items' vectors to the probability of each answer.

This is its one definition. `kernel.py` is a fast path for the rules that it can compute.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from pyro_vice.data.judgments import Design
from pyro_vice.errors import InputError
from pyro_vice.models.trials import Trials
from pyro_vice.tasks.response import Response

SOFTNESS = 0.1  # rounds the distance's kink at zero
ROUNDING = 0.001  # does the same along a continuum
MAX_MATRIX_ITEMS = 4096  # beyond this, an items x items matrix is not worth its memory

Similarity = Callable[[Tensor, Tensor], Tensor]  # of two items' vectors, on the last axis


def dot(left: Tensor, right: Tensor) -> Tensor:
    return (left * right).sum(-1)


def distance(left: Tensor, right: Tensor) -> Tensor:
    """The Euclidean distance, negated so that near is similar."""
    return -(SOFTNESS + (left - right).square().sum(-1)).sqrt()


def added(left: Tensor, right: Tensor) -> Tensor:
    """Some items seem like everything, and others like nothing."""
    return (left + right).sum(-1)


def softmax(scores: Tensor) -> Tensor:
    """Log probabilities of the options on the last axis."""
    return scores.mT.log_softmax(-2).mT  # several times faster than along a short last axis


@dataclass(frozen=True, eq=False)
class Term:
    """One part of the similarity of two items."""

    vectors: Tensor  # items x columns
    similarity: Similarity = dot
    weights: Tensor | None = None  # people x columns: how much each column counts for each person

    @property
    def width(self) -> int:
        """How many things a person can weigh."""
        return self.vectors.shape[-1]

    def between(self, left: Tensor, right: Tensor, people: Tensor | None = None) -> Tensor:
        """The similarities of the items at these positions, which broadcast."""
        a, b = self.vectors[..., left, :], self.vectors[..., right, :]
        if self.weights is not None:
            stretch = (self.weights.mean(0) if people is None else self.weights[people]).sqrt()
            a, b = a * stretch, b * stretch
        values = self.similarity(a, b)
        wanted = torch.broadcast_tensors(a, b)[0].shape[:-1]
        _check_shape(values, wanted, "similarity", "one number for each pair of vectors")
        return values

    def matrix(self, rows: Tensor) -> Tensor:
        """`rows` x all items, for the average person."""
        if self.similarity is dot and self.weights is None:
            return self.vectors[..., rows, :] @ self.vectors.mT
        everything = torch.arange(self.vectors.shape[-2], device=rows.device)
        blocks = rows.split(max(1, 2**22 // max(1, self.vectors.numel())))
        return torch.cat([self.between(block[:, None], everything[None]) for block in blocks], -2)

    def of_pairs(self, trials: Trials) -> Tensor:
        """Pairs x trials."""
        left, right = (
            torch.stack([trials.items[:, column] for column in side]).long()
            for side in zip(*trials.task.pairs, strict=True)
        )
        size, width = self.vectors.shape[-2:]
        saving = 3 * width if self.similarity is dot else 1  # of a matrix product, on a gather
        if self.weights is not None or size > MAX_MATRIX_ITEMS or size**2 > saving * left.numel():
            return self.between(left, right, trials.people)
        matrix = self.matrix(torch.arange(size, device=left.device)).flatten(-2)
        cells = right.add(left, alpha=size).flatten()
        # Only indexing has a reproducible gradient on CUDA; index_select is faster on the CPU.
        chosen = matrix.index_select(-1, cells) if cells.is_cpu else matrix[..., cells]
        return chosen.unflatten(-1, left.shape)


def nearness(left: Tensor, right: Tensor) -> Tensor:
    """For each of several planes, whose x come before their y: minus the log of 1 + distance."""
    across, up = (left - right).square().chunk(2, dim=-1)
    return -(ROUNDING + across + up).sqrt().log1p()


@dataclass(frozen=True, eq=False)
class Along(Term):
    """Nearness along each of several continua, which add up one by one and so cannot rotate.

    Each lies in a plane of its own, as a straight line or a circle.
    """

    similarity: Similarity = nearness
    gains: Tensor = field(kw_only=True)  # one a continuum

    @property
    def width(self) -> int:
        return len(self.gains)

    def between(self, left: Tensor, right: Tensor, people: Tensor | None = None) -> Tensor:
        gains = self.gains
        if self.weights is not None:
            gains = gains * (self.weights.mean(0) if people is None else self.weights[people])
        return (gains * nearness(self.vectors[..., left, :], self.vectors[..., right, :])).sum(-1)


class _Given(Term):
    """A number for each pair of some trials. With zeros, autograd gives each pair's gradient."""

    def of_pairs(self, trials: Trials) -> Tensor:
        return self.vectors


@dataclass(frozen=True, eq=False)
class ChoiceRule:
    """How people choose, given one value of everything that is unknown.

        similarity(a, b) = the sum of the terms
        score(option) = sharpness x the sum of its pairs' similarities + the bias to its side
        P(option) = (1 - lapse) exp(choose(scores)) + lapse / options

    A ranking repeats the last line among the options that are left. The first term holds the
    features. `sharpness` and `lapse` are one number, or one for each of `design.people`.

    >>> rule = ChoiceRule.of(torch.tensor([[1.0], [2.0], [0.0]]))
    >>> rule.log_chances(Trials(rule.design.tasks[0], torch.tensor([[0, 1, 2]]))).exp()
    tensor([[0.7870, 0.1065, 0.1065]])
    """

    terms: tuple[Term, ...]
    design: Design = field(default_factory=Design)
    sharpness: Tensor | None = None
    task_sharpness: Mapping[str, Tensor] = field(default_factory=dict)  # a further factor
    lapse: Tensor | None = None
    side_bias: Tensor | None = None  # people x places on the screen
    choose: Callable[[Tensor], Tensor] = softmax
    parameters: Mapping[Response, Any] = field(default_factory=dict)  # each response's own

    @classmethod
    def of(cls, embedding: Tensor, design: Design | None = None) -> "ChoiceRule":
        """The paper's rule: a softmax of dot products."""
        return cls((Term(embedding),), design or Design())

    @property
    def embedding(self) -> Tensor:
        """Items x features."""
        return self.terms[0].vectors

    @property
    def dimension_terms(self) -> list[Term]:
        """The terms that hold the dimensions, in their order: any continua, then the features."""
        return [*(term for term in self.terms if isinstance(term, Along)), self.terms[0]]

    def plus(self, *terms: Term) -> "ChoiceRule":
        return replace(self, terms=(*self.terms, *terms))

    def given(self, similarities: Tensor) -> "ChoiceRule":
        """For only the trials whose `similarities` these are, as pairs x trials."""
        return replace(self, terms=(_Given(similarities),))

    def replace(self, **changes: Any) -> "ChoiceRule":
        return replace(self, **changes)

    def with_dimensions(self, **changes: Any) -> "ChoiceRule":
        """With other `vectors`, `similarity` or `weights` in the first term."""
        return replace(self, terms=(replace(self.terms[0], **changes), *self.terms[1:]))

    def sharpness_in(self, task: str) -> Tensor | None:
        own, factor = self.sharpness, self.task_sharpness.get(task)
        return own if factor is None else factor if own is None else own * factor

    def scores(self, trials: Trials) -> Tensor:
        """Trials x options."""
        task = trials.task
        pairs: Any = sum(term.of_pairs(trials) for term in self.terms)
        if len(task.options[0].pairs) > 1:
            places = [[task.pairs.index(pair) for pair in option.pairs] for option in task.options]
            each = pairs.unbind(-2)
            pairs = torch.stack([torch.stack([each[i] for i in own]).sum(0) for own in places], -2)
        scores = pairs.mT
        if (sharpness := self.sharpness_in(task.name)) is not None:
            scores = scores * _for_each(sharpness, trials.people)
        if self.side_bias is not None and trials.sides is not None:
            scores = scores + self.side_bias[trials.people].gather(-1, trials.sides.long())
        return scores

    def log_choice(self, scores: Tensor, people: Tensor | None = None) -> Tensor:
        """The log probability of each option, from trials x options scores."""
        values = self.choose(scores)
        _check_shape(values, scores.shape, "choose", "a log probability for each option")
        if self.lapse is None:
            return values
        lapse = _for_each(self.lapse, people)
        return torch.logaddexp(values + torch.log1p(-lapse), (lapse / scores.shape[-1]).log())

    def log_chances(self, trials: Trials) -> Tensor:
        """Trials x options: the log probability that each is the first choice."""
        return self.log_choice(self.scores(trials), trials.people)

    def log_answer(self, trials: Trials) -> Tensor:
        """The log probability of each trial's whole answer."""
        return trials.task.response.log_prob(self, trials)

    def pair_gradients(self, trials: Trials) -> Tensor:
        """Trials x pairs: the gradient of `log_answer` with respect to each pair's similarity."""
        with torch.enable_grad():
            probe = self.embedding.new_zeros(len(trials.task.pairs), len(trials)).requires_grad_()
            probed = self.plus(_Given(probe))
            return torch.autograd.grad(probed.log_answer(trials).sum(), probe)[0].mT

    def similarities(self, rows: Tensor) -> Tensor:
        """`rows` x all items, on the scale of the scores, for the average person."""
        total: Any = sum(term.matrix(rows) for term in self.terms)
        return total if self.sharpness is None else total * self.sharpness.mean()


def _for_each(value: Tensor, people: Tensor | None) -> Tensor:
    """One number, or one for each person, in a shape that broadcasts to trials x options."""
    if value.ndim == 1:
        value = value.mean() if people is None else value[people]
    return value[..., None]


def _check_shape(values: Any, wanted: torch.Size, part: str, meaning: str) -> None:
    if not isinstance(values, Tensor) or values.shape != wanted:
        found = f"shape {tuple(values.shape)}" if isinstance(values, Tensor) else type(values)
        raise InputError(
            f"The likelihood's `{part}` returned {found}, not a tensor of shape {tuple(wanted)}. "
            f"It must give {meaning}, and work along the last axis."
        )
