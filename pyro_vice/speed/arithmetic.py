"""Many tensor operations in one call of machine code.

Torch takes a few microseconds to start an operation, however small, and a small study's step is
hundreds of them. Most work value by value, which one short loop can do from a table.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pyro_vice.speed.simd import FLOAT, INT64, LANES, Function, Value

MOST_VALUES = 2**17  # beyond this, a fixed home for every result outgrows the cache
MOST_SUMMED = 2048  # a table adds one value at a time
_FIELDS = 15  # of a row of the table: see `_rows`


def _exp(x: Value) -> Value:
    return x.at_most(88).exp()


def _log(x: Value) -> Value:
    beyond = x.sqrt() - 1 / (x * x)  # as the log is at 0, at infinity and below 0
    return x.like(0).if_below(x, x.if_below(np.inf, x.log(), beyond), beyond)


# Of three operands. Most have the name and the arguments of an operator of torch's. A truth value
# is held as 0 or 1.
_FORMULAS: dict[str, Callable[[Value, Value, Value], Value]] = {
    "multiply_add": lambda a, b, c: a * b + c,
    "divide": lambda a, b, _: a / b,
    "clip": lambda x, low, high: x.at_least(low).at_most(high),
    "sqrt": lambda x, *_: x.sqrt(),
    "exp": lambda x, *_: _exp(x),
    "log": lambda x, *_: _log(x),
    "log1p": lambda x, *_: _log(x + 1),
    "relu": lambda x, *_: x.at_least(0),
    "threshold_backward": lambda slope, x, limit: limit.if_below(x, slope, 0),
    "sigmoid": lambda x, *_: 1 / (_exp(-x) + 1),
    "sigmoid_backward": lambda slope, y, _: slope * y * (1 - y),
    "softplus": lambda x, beta, _: ((_exp(x * beta) + 1).log() / beta).at_least(x),
    "softplus_backward": lambda slope, x, beta: slope / (_exp(-x * beta) + 1),
    "ge": lambda a, b, _: a.if_below(b, a.like(0), 1),
    "le": lambda a, b, _: b.if_below(a, a.like(0), 1),
    "where": lambda holds, a, b: holds.if_below(0.5, b, a),
}


class Line(NamedTuple):
    """`out = formula(a, b, c)`. Tensors broadcast, and `out` does so to make a sum."""

    out: Tensor
    a: Any
    b: Any = 1.0
    c: Any = 0.0
    formula: str = "multiply_add"


def _as_named(name: str, out: Tensor, *arguments: Any) -> list[Line]:
    return [Line(out, *arguments[:3])._replace(formula=name)]


def _clamped(out: Tensor, x: Tensor, low: Any = None, high: Any = None) -> list[Line]:
    return [Line(out, x, -np.inf if low is None else low, np.inf if high is None else high, "clip")]


def _summed(out: Tensor, x: Tensor, axes: Any = None, *_: Any, **__: Any) -> list[Line]:
    gone = {axis % max(1, x.ndim) for axis in axes or range(x.ndim)}
    total = out.view([1 if axis in gone else size for axis, size in enumerate(x.shape)])
    return [Line(out, 0.0), Line(total, x, c=total)] * (x.numel() <= MOST_SUMMED)


def _joined(out: Tensor, parts: Sequence[Tensor], axis: int = 0) -> list[Line]:
    parts = [part for part in parts if part.shape != (0,)]  # torch skips those, whatever the axis
    return list(map(Line, out.split([x.shape[axis] for x in parts], axis), parts)) if parts else []


def _power(out: Tensor, x: Any, exponent: Any) -> list[Line]:
    is_simple = not isinstance(exponent, Tensor) and exponent in (1, 2)
    return [Line(out, x, x if exponent == 2 else 1.0)] if is_simple else []


def _padded(
    out: Tensor, x: Tensor, _: Any, axis: int, start: int, end: int, step: int
) -> list[Line]:
    return [
        Line(out, 0.0),
        Line(out[(slice(None),) * (axis % out.ndim) + (slice(start, end, step),)], x),
    ]


# Each takes the result and the arguments of torch's operator of that name. No lines means no way.
LINES: dict[str, Callable[..., list[Line]]] = {
    **{name: partial(_as_named, name) for name in _FORMULAS},
    "clamp": _clamped,
    "logical_and_": lambda out, a, b: [Line(out, a, b)],
    "add": lambda out, a, b, alpha=1.0: [Line(out, b, alpha, a)],
    "sub": lambda out, a, b, alpha=1.0: [Line(out, b, -alpha, a)],
    "rsub": lambda out, a, b, alpha=1.0: [Line(out, a, -alpha, b)],
    "mul": lambda out, a, b: [Line(out, a, b)],
    "neg": lambda out, a: [Line(out, a, -1.0)],
    "addcmul": lambda out, c, a, b, value=1: [Line(out, a, b, c)] * (value == 1),
    "div": lambda out, a, b, rounding_mode=None: (
        [Line(out, a, b, formula="divide")] * (not rounding_mode)
    ),
    "reciprocal": lambda out, a: [Line(out, 1.0, a, formula="divide")],
    "clone": lambda out, a, **_: [Line(out, a)],
    "pow": _power,
    "sum": _summed,
    "cat": _joined,
    "slice_backward": _padded,
}
TRUTH_VALUED = ("ge", "le", "logical_and_")  # of the others, a sum of truth values could reach 2


def is_small(x: Tensor) -> bool:
    """Whether a line can take this, once it is float32, as an operand."""
    is_plain = x.is_cpu and x.dtype in (torch.float32, torch.bool)
    return is_plain and x.ndim <= 2 and x.numel() <= MOST_VALUES


class Table:
    """Lines, as a function that runs them in turn. Their tensors must stay where they are."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines = lines  # which keeps their tensors alive
        rows = [row for line in lines for row in _rows(line) if row[1] and row[2]]
        self._rows, self._size = np.array(rows, np.int64), np.array([_FIELDS * len(rows)], np.int64)
        places = [(self._rows.ctypes.data, 0), (self._size.ctypes.data, 0), (0, 0)]
        self._places = np.array(places, np.int64)
        self._address, self._run = self._places.ctypes.data, _interpreter()

    def __call__(self) -> None:
        if len(self._rows):
            self._run(self._address, 0)


@cache
def _number(value: float) -> tuple[Tensor, int]:
    """Somewhere to keep it, and its address."""
    tensor = torch.tensor(value, dtype=torch.float32, device="cpu")
    return tensor, tensor.data_ptr() // 4


def _rows(line: Line) -> list[list[int]]:
    """A row has a formula, a height and a width; then each operand's address and two strides.

    An odd formula takes the values one at a time, and an even one takes whole vectors.
    """
    height, width, places = 1, 1, []
    for x in line[:4]:
        if isinstance(x, int | float):
            places += [_number(x)[1], 0, 0]
            continue
        (rows, columns), (down, across) = (1, 1, *x.shape)[-2:], (0, 0, *x.stride())[-2:]
        height, width = height if rows == 1 else rows, width if columns == 1 else columns
        places += [x.data_ptr() // 4, down * (rows != 1), across * (columns != 1)]
    if width == 1:
        height, width, places[2::3] = 1, height, places[1::3]
    elif places[1::3] == [width * across for across in places[2::3]]:
        height, width = 1, height * width
    formula = 2 * list(_FORMULAS).index(line.formula)
    if width < LANES or places[2] != 1 or max(places[2::3]) > 1:
        return [[formula + 1, height, width, *places]]
    whole = [formula, height, in_vectors := width - width % LANES, *places]
    places[::3] = [
        x + in_vectors * across for x, across in zip(places[::3], places[2::3], strict=True)
    ]
    return [whole, [formula + 1, height, width - in_vectors, *places]]


@cache
def _interpreter() -> Callable[..., None]:
    function = Function({"rows": INT64, "size": INT64, "memory": FLOAT})
    rows, size, memory = function.arrays.values()

    def read(place: Value, across: Value, out: Value, lanes: int) -> Value:
        if lanes == 1:
            return memory.vector(place, lanes)
        # What follows a lone number may not be ours to read.
        return across.if_below(
            1, memory[place].spread(), memory.vector(across.if_below(1, out, place))
        )

    with function.loop(size[0], _FIELDS) as start:
        chosen, height, width, *fields = (rows[start + k] for k in range(_FIELDS))
        for number, (formula, lanes) in enumerate(product(_FORMULAS.values(), (LANES, 1))):
            with function.when(chosen, number), function.loop(height) as i:
                firsts = {k: fields[k] + i * fields[k + 1] for k in (0, 3, 6, 9)}
                with function.loop(width, lanes) as j:
                    (out, _), *given = (
                        (x + j * fields[k + 2], fields[k + 2]) for k, x in firsts.items()
                    )
                    memory[out] = formula(*(read(*each, out, lanes) for each in given))
    return function.compile()
