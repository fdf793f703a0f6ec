"""The fast path behind the choice rule, on the CPU: which rules suit it, and how it is called."""

import weakref
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from pyro_vice.models.rule import (
    ROUNDING,
    SOFTNESS,
    Along,
    ChoiceRule,
    Term,
    added,
    distance,
    dot,
    nearness,
    softmax,
)
from pyro_vice.models.trials import Trials
from pyro_vice.speed.simd import LANES
from pyro_vice.speed.sweep import (
    ARRAYS,
    BLOCK,
    PARAMETERS,
    WIDE,
    Layout,
    can_compile,
    compiled_sweep,
)
from pyro_vice.speed.tape import opaque, varies
from pyro_vice.tasks.choice import Choice
from pyro_vice.threads import share_out

MIN_SHARD = 12_288  # fewer trials do not repay a second thread
MAX_SHARDS = 4
CACHED_VALUES = 2**17  # with their gradient, a megabyte
MAX_CODE = 16_384  # pairs x columns; beyond it, compiling takes longer than it saves

_ROW = {name: row for row, name in enumerate(ARRAYS)}
_bounds: "weakref.WeakKeyDictionary[Trials, dict[str, int]]" = weakref.WeakKeyDictionary()


def suits_kernel(rule: ChoiceRule, trials: Trials) -> bool:
    """Whether the kernel computes just what the rule does."""
    return isinstance(trials.task.response, Choice) and _can_sweep(rule, trials)


def _can_sweep(rule: ChoiceRule, trials: Trials) -> bool:
    numbers = rule.sharpness_in(trials.task.name), rule.lapse
    personal = [term.weights for term in rule.terms if term.weights is not None]
    personal += [x for x in (*numbers, rule.side_bias) if x is not None and x.ndim]
    columns = sum(term.vectors.shape[-1] for term in rule.terms)
    return (
        rule.choose is softmax
        and all(map(_suits, rule.terms))
        and all(x is None or x.ndim < 2 for x in numbers)
        and (trials.people is not None or not personal)
        and 0 < columns * len(trials.task.pairs) <= MAX_CODE
        and not torch.jit.is_tracing()
        and can_compile()
    )


def _suits(term: Term) -> bool:
    known = term.similarity in (dot, distance, nearness) or (
        term.similarity is added and term.weights is None
    )
    vectors = term.vectors
    return known and vectors.is_cpu and vectors.ndim == 2 and vectors.dtype == torch.float32


def fused_log_answer(rule: ChoiceRule, trials: Trials, rows: Tensor) -> Tensor:
    """`rule.log_answer(trials[rows])` times the votes, with a gradient."""
    layout, parameters = _packed(rule, trials)
    return _Fused.apply(layout, trials, rows, *parameters)


@torch.no_grad()
def fused_prediction(rule: ChoiceRule, trials: Trials) -> tuple[Tensor, Tensor]:
    """The first choice's probabilities, and `rule.log_answer(trials)` times the votes."""
    layout, parameters = _packed(rule, trials)
    rows = torch.arange(len(trials), device="cpu")
    log_answers, chances = _swept(layout, trials, "chances", rows, parameters)
    return chances.mT.reshape(-1, chances.shape[1])[: len(rows)], log_answers


def with_similarities(rule: ChoiceRule, trials: Trials, rows: Tensor) -> ChoiceRule | None:
    """The rule for just `trials[rows]`, with their similarities from the kernel and a gradient.

    It serves any fitted response to one pair, and is None for other trials or an unsuited rule.
    """
    bare = rule.replace(sharpness=None, task_sharpness={}, lapse=None, side_bias=None)
    is_fitted = trials.task.size == 2 and trials.task.response in rule.parameters
    if not (is_fitted and trials.votes is None and _can_sweep(bare, trials)):
        return None
    return rule.given(fused_log_answer(bare, trials, rows)[None])


def _packed(rule: ChoiceRule, trials: Trials) -> tuple[Layout, list[Tensor]]:
    """Those of PARAMETERS that the rule has."""
    like, n_people = rule.embedding.detach(), max(1, len(rule.design.people))
    terms = [term for term in rule.terms if term.vectors.shape[1]]
    shared = [term for term in terms if term.similarity is dot] or [
        Term(like.new_zeros(len(like), 1))
    ]
    groups = [shared, *([term] for term in terms if term.similarity is distance)]
    padded, shapes = [], []
    for group in groups:
        width = sum(term.width for term in group)
        padded += [*group, Term(like.new_zeros(len(like), -width % LANES))]
        shapes.append((group[0].similarity is distance, width + -width % LANES))
    planes, gains = [], []
    for term in terms:
        if isinstance(term, Along):
            planes.append(term.vectors.chunk(2, dim=1))
            gains.append(
                term.gains.expand(n_people, -1) * (1 if term.weights is None else term.weights)
            )
    if spare := -sum(each.shape[1] for each in gains) % LANES:
        planes.append((like.new_zeros(len(like), spare),) * 2)
        gains.append(like.new_zeros(n_people, spare))

    def joined(parts: list[Tensor]) -> Tensor:
        if len(parts := [part for part in parts if part.shape[1]]) == 1:
            return parts[0].contiguous()
        return torch.cat(parts, dim=1) if parts else like.new_empty(0)

    own = [term.vectors.sum(1, keepdim=True) for term in terms if term.similarity is added]
    weights = [
        like.new_ones(n_people, term.vectors.shape[1])
        if term.weights is None
        else term.weights.float()
        for term in padded
        if any(term.weights is not None for term in padded)
    ]
    numbers = {"sharpness": rule.sharpness_in(trials.task.name), "lapse": rule.lapse}
    traits = {k: x.float().expand(n_people)[:, None] for k, x in numbers.items() if x is not None}
    if rule.side_bias is not None and trials.sides is not None:
        traits["side"] = rule.side_bias.float()
    parameters = [
        joined([term.vectors for term in padded]),
        joined([sum(own[1:], own[0])] if own else []),
        joined(weights),
        joined(list(traits.values())),
        joined([axis for axes in zip(*planes, strict=True) for axis in axes]),
        joined(gains),
    ]
    given = {name for name, values in zip(PARAMETERS, parameters, strict=True) if values.numel()}
    given |= {name for name in ("people", "votes") if getattr(trials, name) is not None}
    names = tuple(name for name, columns in traits.items() for _ in range(columns.shape[1]))
    _check_bounds(trials, parameters, names.count("side"), n_people)
    is_large = parameters[0].numel() > CACHED_VALUES
    n_planes, rounding = sum(each.shape[1] for each in gains), (SOFTNESS, ROUNDING)
    layout = Layout(
        trials.task, tuple(shapes), n_planes, names, frozenset(given), is_large, rounding
    )
    return layout, [x for x in parameters if x.numel()]


def _check_bounds(trials: Trials, parameters: list[Tensor], n_sides: int, n_people: int) -> None:
    """The kernel trusts its indices."""
    if trials not in _bounds:
        if trials.items.shape[1:] != (trials.task.size,):
            raise IndexError(f"Each trial of this task needs {trials.task.size} items.")
        _bounds[trials] = {
            name: int(values.numpy().astype(np.uint32).max(initial=0))
            for name in ("items", "people", "sides")
            if (values := getattr(trials, name)) is not None
        }
    largest, (matrix, item_terms, weights, traits, planes, gains) = _bounds[trials], parameters
    limits = {"items": len(matrix), "people": n_people, "sides": n_sides or 2**32}
    sizes = [(x, len(matrix)) for x in (item_terms, planes)]
    sizes += [(x, n_people) for x in (weights, traits, gains)]
    if any(value >= limits[name] for name, value in largest.items()) or any(
        len(values) not in (0, size) for values, size in sizes
    ):
        raise IndexError(f"A trial is out of range; the model has {len(matrix)} items.")


def _swept(
    layout: Layout,
    trials: Trials,
    output: str | None,
    rows: Tensor,
    parameters: Sequence[Tensor],
    factors: Tensor | None = None,
) -> Sequence[Tensor]:
    """The log answers times any `factors`, then what `output` names: the "chances", in blocks of
    options x trials, or the "gradient" for each parameter.
    """
    given = dict(zip([x for x in PARAMETERS if x in layout.given], parameters, strict=True))
    given |= {} if factors is None else {"factors": factors.contiguous()}
    return opaque(_Sweep(layout, trials, output, len(rows), given), rows, *given.values())


class _Sweep:
    """The kernel, bound to `count` of some trials and to the memory for its results."""

    def __init__(
        self,
        layout: Layout,
        trials: Trials,
        output: str | None,
        count: int,
        given: dict[str, Tensor],
    ) -> None:
        # The shards depend on the sizes alone, so the sum is the same on any number of threads.
        shards = min(max(count // max(MIN_SHARD, 12 * given["matrix"].shape[0]), 1), MAX_SHARDS)
        shards -= shards == 3
        length = BLOCK * -(-count // (BLOCK * shards))
        shapes: dict[str, tuple[int, ...]] = {"log_answers": (length,)}
        if output == "chances":
            shapes["chances"] = (length // WIDE, len(layout.task.options), WIDE)
        elif output == "gradient":
            shapes |= {
                f"{name}_gradient": given[name].shape for name in PARAMETERS if name in given
            }
        make = torch.empty if count else torch.zeros
        self._own = {
            k: make((shards, *x), dtype=torch.float32, device="cpu") for k, x in shapes.items()
        }
        self._data = {
            name: (values.float() if name == "votes" else values.int()).contiguous()
            for name in ("items", "people", "sides", "votes")
            if (values := getattr(trials, name)) is not None
        }
        self._counts = np.array([min(length, count - k * length) for k in range(shards)], np.int64)
        places = {name: (x.data_ptr(), 0) for name, x in self._data.items()}
        places |= {name: (x.data_ptr(), 4 * x.stride(0)) for name, x in self._own.items()}
        places |= {
            "count": (self._counts.ctypes.data, 8),
            "rows": (0, 8 * length),
            "factors": (0, 4 * length),
        }
        self._table = np.array([places.get(name, (0, 0)) for name in ARRAYS], np.int64)
        self._places, self._n_rows = [_ROW[name] for name in ("rows", *given)], len(trials)
        kernel = compiled_sweep(
            layout._replace(given=layout.given.union(given, shapes.keys() - {"log_answers"}))
        )
        self._run = partial(
            share_out, partial(kernel, self._table.ctypes.data), shards if count else 0
        )
        log_answers, *others = self._own.values()
        self._parts = [x.unbind() for x in others] if output == "gradient" else []
        others = [parts[0] for parts in self._parts] or [x.flatten(0, 1) for x in others]
        self._results = [log_answers.view(-1)[:count], *others]

    def __call__(self, rows: Tensor, *given: Tensor) -> list[Tensor]:
        rows = rows.long().contiguous()
        if len(rows) and rows.numpy().view(np.uint64).max() >= self._n_rows:
            raise IndexError(f"A row is out of range; there are {self._n_rows} trials.")
        for place, x in zip(self._places, (rows, *given), strict=True):
            self._table[place, 0] = x.data_ptr()
        self._run()
        for parts in self._parts:
            reduce(Tensor.add_, parts)
        return self._results


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, layout: Layout, trials: Trials, rows: Tensor, *parameters: Tensor
    ) -> Tensor:
        # A lone option's score goes on through torch, which weighs each trial differently.
        output = "gradient" if any(ctx.needs_input_grad) and len(trials.task.options) > 1 else None
        log_answers, *ctx.gradients = _swept(layout, trials, output, rows, parameters)
        ctx.layout, ctx.trials = layout, trials
        ctx.save_for_backward(rows, *parameters)
        return log_answers

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        # An ELBO weighs all trials alike, and then the forward pass has done the work.
        if (
            ctx.gradients
            and len(upstream)
            and not varies(upstream)
            and (upstream == upstream[0]).all()
        ):
            return None, None, None, *(x * float(upstream[0]) for x in ctx.gradients)
        rows, *parameters = ctx.saved_tensors
        _, *gradients = _swept(ctx.layout, ctx.trials, "gradient", rows, parameters, upstream)
        return None, None, None, *gradients
