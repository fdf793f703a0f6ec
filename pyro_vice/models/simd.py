"""Explicit vector arithmetic on three rows of a matrix, for the Numba kernel.

Rows are a few dozen floats long. At that length LLVM's auto-vectorised loops spend their time in
set-up and remainder code, so these intrinsics state the vectors; LLVM maps them to any CPU.
Matrices must be C-contiguous float32, with a width that is a multiple of LANES.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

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
