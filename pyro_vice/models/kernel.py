"""The fast path behind the choice rule, on the CPU: which rules suit it, and how it is called."""

import weakref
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
from pyro_vice.speed.tape import opaque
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
    log_answers, chances = _Sweep(layout, trials, "chances")(rows, None, *parameters)
    return chances, log_answers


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


class _Sweep:
    """The kernel, bound to some trials. It gives their log answers, then what `output` names:
    the "chances", or the "gradient" for each parameter.
    """

    def __init__(self, layout: Layout, trials: Trials, output: str | None) -> None:
        self.layout, self.trials, self.output = layout, trials, output
        self.names = [name for name in PARAMETERS if name in layout.given]
        self.outputs = {"chances": ["chances"], "gradient": [f"{x}_gradient" for x in self.names]}
        self.data = {
            name: (values.float() if name == "votes" else values.int()).contiguous()
            for name in ("items", "people", "sides", "votes")
            if (values := getattr(trials, name)) is not None
        }
        self.table = [(self.data[k].data_ptr() if k in self.data else 0, 0) for k in ARRAYS]
        self.n_rows, self.given = (
            len(trials),
            layout.given.union(self.outputs.get(output or "", ())),
        )

    def __call__(self, rows: Tensor, factors: Tensor | None, *parameters: Tensor) -> list[Tensor]:
        order = np.ascontiguousarray(rows.numpy(), np.int64)
        count, options = len(order), len(self.layout.task.options)
        if count and order.view(np.uint64).max() >= self.n_rows:
            raise IndexError(f"A row is out of range; there are {self.n_rows} trials.")
        # The shards depend on the sizes alone, so the sum is the same on any number of threads.
        shards = min(max(count // max(MIN_SHARD, 12 * parameters[0].shape[0]), 1), MAX_SHARDS)
        shards -= shards == 3
        length = BLOCK * -(-count // (BLOCK * shards))
        counts = np.array([min(length, count - k * length) for k in range(shards)], np.int64)
        shapes: dict[str, tuple[int, ...]] = {"log_answers": (length,)}
        if self.output == "chances":
            shapes["chances"] = (length // WIDE, options, WIDE)
        elif self.output == "gradient":
            shapes |= zip(self.outputs["gradient"], (x.shape for x in parameters), strict=True)
        make = torch.empty if count else torch.zeros
        own = [make((shards, *x), dtype=torch.float32, device="cpu") for x in shapes.values()]
        table, given = self.table.copy(), self.given
        for name, x in zip(shapes, own, strict=True):
            table[_ROW[name]] = x.data_ptr(), 4 * x.stride(0)
        for name, x in zip(self.names, parameters, strict=True):
            table[_ROW[name]] = x.data_ptr(), 0
        table[_ROW["count"]], table[_ROW["rows"]] = (
            (counts.ctypes.data, 8),
            (order.ctypes.data, 8 * length),
        )
        if factors is not None:
            factors, given = factors.contiguous(), given | {"factors"}
            table[_ROW["factors"]] = factors.data_ptr(), 4 * length
        if count:
            places, kernel = (
                np.array(table, np.int64),
                compiled_sweep(self.layout._replace(given=given)),
            )
            share_out(partial(kernel, places.ctypes.data), shards)
        log_answers, *others = own
        if self.output == "chances":
            others = [others[0].mT.reshape(-1, options)[:count]]
        else:
            others = [x[0] if shards == 1 else reduce(Tensor.add_, x.unbind()) for x in others]
        return [log_answers.view(-1)[:count], *others]

    def gradients(self, rows: Tensor, upstream: Tensor, *saved: Tensor) -> list[Tensor]:
        """From the parameters, followed by the gradients of the plain sum."""
        parameters, plain, values = (
            saved[: len(self.names)],
            saved[len(self.names) :],
            upstream.numpy(),
        )
        # An ELBO weighs all trials alike, and then the forward pass has done the work.
        if plain and len(values) and (not values.strides[0] or (values == values[0]).all()):
            return [gradient * float(values[0]) for gradient in plain]
        return self(rows, upstream, *parameters)[1:]


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, layout: Layout, trials: Trials, rows: Tensor, *parameters: Tensor
    ) -> Tensor:
        ctx.sweep = _Sweep(layout, trials, "gradient" if any(ctx.needs_input_grad) else None)
        # A lone option's score goes on through torch, which weighs each trial differently.
        first = ctx.sweep if len(trials.task.options) > 1 else _Sweep(layout, trials, None)
        log_answers, *ctx.gradients = opaque(first, rows, None, *parameters)
        ctx.save_for_backward(rows, *parameters)
        return log_answers

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        rows, *parameters = ctx.saved_tensors
        gradients = opaque(ctx.sweep.gradients, rows, upstream, *parameters, *ctx.gradients)
        return None, None, None, *gradients
