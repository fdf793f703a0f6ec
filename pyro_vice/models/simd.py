"""Explicit vector arithmetic on three rows of a matrix, for the Numba kernel.

Rows are a few dozen floats long. At that length LLVM's auto-vectorised loops spend their time in
set-up and remainder code, so these intrinsics state the vectors; LLVM maps them to any CPU.
Matrices must be C-contiguous float32, with a width that is a multiple of LANES.
"""

import math
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

intrinsic: Any = extending.intrinsic  # its type hints keep an argument that Numba supplies

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FUSE = ("contract",)


def _row_pointers(
    context: Any, builder: Any, kind: Any, matrix: Any, rows: Any
) -> tuple[list[Any], Any]:
    """A vector pointer to each row, and the number of vectors in a row."""
    array = context.make_array(kind)(context, builder, matrix)
    width = builder.extract_value(array.shape, 1)
    starts = [
        builder.gep(array.data, [builder.mul(builder.sext(row, width.type), width)])
        for row in cgutils.unpack_tuple(builder, rows)
    ]
    pointers = [builder.bitcast(start, _VECTOR.as_pointer()) for start in starts]
    return pointers, builder.udiv(width, width.type(LANES))


def _load(builder: Any, pointers: list[Any], index: Any) -> list[Any]:
    return [builder.load(builder.gep(pointer, [index]), align=4) for pointer in pointers]


def _add_product(builder: Any, total: Any, left: Any, right: Any) -> Any:
    return builder.fadd(total, builder.fmul(left, right, flags=_FUSE), flags=_FUSE)


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(vector, vector, mask)


def _sum_lanes(builder: Any, vector: Any) -> Any:
    while (half := vector.type.count // 2) > 0:
        lower = _shuffle(builder, vector, list(range(half)))
        vector = builder.fadd(lower, _shuffle(builder, vector, list(range(half, 2 * half))))
    return builder.extract_element(vector, ir.IntType(32)(0))


@intrinsic
def pair_products(typing_context: Any, matrix: Any, rows: Any) -> Any:
    """For rows (a, b, c): the dot products (a.b, a.c, b.c)."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointers, vectors = _row_pointers(context, builder, matrix, *args)
        totals = [cgutils.alloca_once_value(builder, _VECTOR(None)) for _ in range(3)]
        with cgutils.for_range(builder, vectors) as loop:
            a, b, c = _load(builder, pointers, loop.index)
            for total, pair in zip(totals, ((a, b), (a, c), (b, c)), strict=True):
                builder.store(_add_product(builder, builder.load(total), *pair), total)
        sums = [_sum_lanes(builder, builder.load(total)) for total in totals]
        return context.make_tuple(builder, signature.return_type, sums)

    return types.UniTuple(types.float32, 3)(matrix, rows), generate


@intrinsic
def add_pair_gradients(
    typing_context: Any, gradient: Any, matrix: Any, rows: Any, weights: Any
) -> Any:
    """Add to `gradient` the derivative of `weights . pair_products(matrix, rows)`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        targets, _ = _row_pointers(context, builder, gradient, args[0], args[2])
        sources, vectors = _row_pointers(context, builder, matrix, args[1], args[2])
        first = ir.IntType(32)(0)
        ab, ac, bc = (
            _shuffle(builder, builder.insert_element(_VECTOR(None), weight, first), [0] * LANES)
            for weight in cgutils.unpack_tuple(builder, args[3])
        )
        with cgutils.for_range(builder, vectors) as loop:
            a, b, c = _load(builder, sources, loop.index)
            terms = (((ab, b), (ac, c)), ((ab, a), (bc, c)), ((ac, a), (bc, b)))
            for target, (one, other) in zip(targets, terms, strict=True):
                (total,) = _load(builder, [target], loop.index)
                total = _add_product(builder, _add_product(builder, total, *one), *other)
                builder.store(total, builder.gep(target, [loop.index]), align=4)
        return context.get_dummy_value()

    return types.void(gradient, matrix, rows, weights), generate


def _constant(value: float) -> Any:
    return ir.Constant(_VECTOR, [value] * LANES)


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    total = _constant(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = _add_product(builder, _constant(coefficient), total, x)
    return total


# The C library's exp and log do not vectorise. These series are good to 1e-6 on their ranges.
def _exp_of_negative(builder: Any, x: Any) -> Any:
    sixteenth = builder.fmul(_larger(builder, _constant(-20), x), _constant(1 / 16))
    total = _polynomial(builder, sixteenth, [1 / math.factorial(order) for order in range(10)])
    for _ in range(4):
        total = builder.fmul(total, total)
    return total


def _log_of_one_to_three(builder: Any, x: Any) -> Any:
    z = builder.fdiv(builder.fsub(x, _constant(1)), builder.fadd(x, _constant(1)))
    series = _polynomial(builder, builder.fmul(z, z), [2 / order for order in range(1, 20, 2)])
    return builder.fmul(z, series)


@intrinsic
def softmax_in_place(typing_context: Any, scores: Any, column: Any, anchored: Any) -> Any:
    """For LANES columns of `scores`, whose rows 0 to 2 hold the options' logits.

    Row 3 gets the first option's log probability, and rows 0 to 2 its derivatives.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows = cgutils.pack_array(builder, [ir.IntType(32)(row) for row in range(4)])
        pointers, _ = _row_pointers(context, builder, scores, args[0], rows)
        index = builder.udiv(args[1], args[1].type(LANES))
        ab, ac, bc = _load(builder, pointers[:3], index)
        bc = builder.select(args[2], _constant(-math.inf), bc)
        top = _larger(builder, _larger(builder, ab, ac), bc)
        e_ab, e_ac, e_bc = (_exp_of_negative(builder, builder.fsub(x, top)) for x in (ab, ac, bc))
        e_bc = builder.select(args[2], _constant(0), e_bc)
        others = builder.fadd(e_ac, e_bc)
        total = builder.fadd(e_ab, others)
        share = builder.fdiv(_constant(1), total)
        results = [builder.fmul(x, share) for x in (others, builder.fneg(e_ac), builder.fneg(e_bc))]
        results.append(builder.fsub(builder.fsub(ab, top), _log_of_one_to_three(builder, total)))
        for pointer, result in zip(pointers, results, strict=True):
            builder.store(result, builder.gep(pointer, [index]), align=4)
        return context.get_dummy_value()

    return types.void(scores, column, anchored), generate
