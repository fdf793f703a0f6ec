"""Many small tensor operations in one call of machine code.

Torch takes a few microseconds to start an operation, however small, and a small study's step is
hundreds of them. Most are sums, products and quotients, which one short loop can run from a table.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from pyro_vice.speed.simd import FLOAT, INT64, Function

MOST_VALUES = 2048  # beyond this, torch's vectorised loops are quicker
_FIELDS = 15  # of a row of the table: see `_row`


class Line(NamedTuple):
    """`out = a x b + c`, or `out = a / b`. Tensors broadcast, and `out` does so to make a sum."""

    out: Tensor
    a: Any
    b: Any = 1.0
    c: Any = 0.0
    divides: bool = False


def _summed(out: Tensor, x: Tensor, axes: Any = None, *_: Any, **__: Any) -> list[Line]:
    gone = {axis % max(1, x.ndim) for axis in axes or range(x.ndim)}
    total = out.view([1 if axis in gone else size for axis, size in enumerate(x.shape)])
    return [Line(out, 0.0), Line(total, x, c=total)]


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
    "add": lambda out, a, b, alpha=1.0: [Line(out, b, alpha, a)],
    "sub": lambda out, a, b, alpha=1.0: [Line(out, b, -alpha, a)],
    "rsub": lambda out, a, b, alpha=1.0: [Line(out, a, -alpha, b)],
    "mul": lambda out, a, b: [Line(out, a, b)],
    "neg": lambda out, a: [Line(out, a, -1.0)],
    "addcmul": lambda out, c, a, b, value=1: [Line(out, a, b, c)] * (value == 1),
    "div": lambda out, a, b, rounding_mode=None: (
        [Line(out, a, b, divides=True)] * (not rounding_mode)
    ),
    "reciprocal": lambda out, a: [Line(out, 1.0, a, divides=True)],
    "clone": lambda out, a, **_: [Line(out, a)],
    "pow": _power,
    "sum": _summed,
    "cat": _joined,
    "slice_backward": _padded,
}


def is_small(value: Any) -> bool:
    """Whether a line can take this as an operand."""
    if not isinstance(value, Tensor):
        return not isinstance(value, list) or all(map(is_small, value))
    is_plain = value.is_cpu and value.dtype == torch.float32
    return is_plain and value.ndim <= 2 and value.numel() <= MOST_VALUES


class Table:
    """Lines, as a function that runs them in turn. Their tensors must stay where they are."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines = lines  # which keeps their tensors alive
        rows = [row for line in lines if (row := _row(line))[1] and row[2]]
        self._rows, self._size = np.array(rows, np.int64), np.array([_FIELDS * len(rows)], np.int64)
        places = [(self._rows.ctypes.data, 0), (self._size.ctypes.data, 0), (0, 0)]
        self._places = np.array(places, np.int64)
        self._address, self._run = self._places.ctypes.data, _interpreter()

    def __call__(self) -> None:
        if len(self._rows):
            self._run(self._address, 0)


@cache
def _number(value: float) -> Tensor:
    return torch.tensor(value, dtype=torch.float32, device="cpu")


def _row(line: Line) -> list[int]:
    """Whether it divides, its rows and columns; then each operand's address and two strides."""
    row = [int(line.divides), 1, 1]
    for operand in line[:4]:
        tensor = operand if isinstance(operand, Tensor) else _number(operand)
        sizes, strides = (1, 1, *tensor.shape)[-2:], (0, 0, *tensor.stride())[-2:]
        row.append(tensor.data_ptr() // 4)
        for axis in (0, 1):
            row.append(0 if sizes[axis] == 1 else strides[axis])
            row[1 + axis] = row[1 + axis] if sizes[axis] == 1 else sizes[axis]
    return row


@cache
def _interpreter() -> Callable[..., None]:
    function = Function({"rows": INT64, "size": INT64, "memory": FLOAT})
    rows, size, memory = function.arrays.values()
    with function.loop(size[0], _FIELDS) as start:
        divides, height, width, *fields = (rows[start + k] for k in range(_FIELDS))
        with function.loop(height) as i, function.loop(width) as j:
            out, *given = (fields[k] + i * fields[k + 1] + j * fields[k + 2] for k in (0, 3, 6, 9))
            a, b, c = (memory[place] for place in given)
            memory[out] = divides.if_below(1, a * b + c, a / b)
    return function.compile()
