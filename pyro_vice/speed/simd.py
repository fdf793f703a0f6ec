"""Just enough of a vector language to write a kernel in Python and have LLVM compile it.

An item's row is a few dozen floats long. At that length a compiler's own vectorised loops spend
their time in set-up and remainder code, so the kernel states its vectors, and is compiled for the
widths at hand. That takes a fraction of a second. LLVM maps the vectors to any CPU.
"""

import ctypes
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from llvmlite import ir

LANES = 8
FLOAT, INT32, INT64 = ir.FloatType(), ir.IntType(32), ir.IntType(64)
VECTOR, _POINTER = ir.VectorType(FLOAT, LANES), ir.PointerType()
_CACHE_LINE = 16  # numbers
_COMPILER = threading.Lock()


class Value:
    """A 64-bit integer, a float or a vector of floats, in the function being built."""

    def __init__(self, builder: Any, code: Any) -> None:
        self.builder, self.code = builder, code

    def __add__(self, other: Any) -> "Value":
        return self if isinstance(other, int) and not other else self._apply("add", other)

    __radd__ = __add__

    def __sub__(self, other: Any) -> "Value":
        return self._apply("sub", other)

    def __rsub__(self, other: Any) -> "Value":
        return self.like(other) - self

    def __mul__(self, other: Any) -> "Value":
        return self._apply("mul", other)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> "Value":
        return self._apply("div", other)

    def __rtruediv__(self, other: Any) -> "Value":
        return self.like(other) / self

    def __neg__(self) -> "Value":
        return self._new(self.builder.fneg(self.code))

    def like(self, other: Any) -> "Value":
        """A Python number as a constant of this value's type."""
        if isinstance(other, Value):
            return other
        kind = self.code.type
        is_vector = isinstance(kind, ir.VectorType)
        return self._new(kind([float(other)] * kind.count if is_vector else other))

    def if_below(self, limit: Any, then: "Value", otherwise: Any) -> "Value":
        """Integers compare as unsigned, so a negative one is never below."""
        compare = self.builder.icmp_unsigned if self._is_integer else self.builder.fcmp_ordered
        below = compare("<", self.code, self.like(limit).code)
        return self._new(self.builder.select(below, then.code, then.like(otherwise).code))

    def at_least(self, other: Any) -> "Value":
        return self.if_below(other, self.like(other), self)

    def at_most(self, other: Any) -> "Value":
        return self.like(other).if_below(self, self.like(other), self)

    def spread(self) -> "Value":
        """A float in every lane."""
        first = self._new(self.builder.insert_element(VECTOR(None), self.code, INT32(0)))
        return first._shuffle(first, [0] * LANES)

    def sqrt(self) -> "Value":
        kind, module = self.code.type, self.builder.module
        name = f"llvm.sqrt.v{kind.count}f32"
        root = _intrinsic(module, name, ir.FunctionType(kind, [kind]))
        return self._new(self.builder.call(root, [self.code]))

    # The C library's exp and log do not vectorise. These series are good to 1e-6.
    def exp(self) -> "Value":
        """Of values up to 88; below -60, that of -60."""
        twos, builder = self.at_least(-60) * (1 / math.log(2)), self.builder
        kind, shift = self.code.type, self._bits(23)
        whole = builder.fptosi((twos + 127.5).code, shift.type)  # as a float's biased exponent
        rest = twos - (self._new(builder.sitofp(whole, kind)) - 127)
        series = rest._polynomial([math.log(2) ** k / math.factorial(k) for k in range(7)])
        return series * self._new(builder.bitcast(builder.shl(whole, shift), kind))

    def log(self) -> "Value":
        builder, kind, shift = self.builder, self.code.type, self._bits(23)
        bits = builder.bitcast(self.code, shift.type)
        twos = builder.ashr(builder.sub(bits, self._bits(0x3F3504F3)), shift)  # from sqrt(1/2)
        rest = self._new(builder.bitcast(builder.sub(bits, builder.shl(twos, shift)), kind))
        ratio = (rest - 1) / (rest + 1)
        series = ratio * (ratio * ratio)._polynomial([2 / order for order in (1, 3, 5, 7)])
        return series + self._new(builder.sitofp(twos, kind)) * math.log(2)

    @property
    def _is_integer(self) -> bool:
        return bool(self.code.type == INT64)

    def _new(self, code: Any) -> "Value":
        return Value(self.builder, code)

    def _apply(self, operation: str, other: Any) -> "Value":
        codes = self.code, self.like(other).code
        if self._is_integer:
            return self._new(getattr(self.builder, operation)(*codes))
        return self._new(getattr(self.builder, f"f{operation}")(*codes, flags=("contract",)))

    def _polynomial(self, coefficients: list[float]) -> "Value":
        total = self.like(coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            total = total * self + coefficient
        return total

    def _shuffle(self, other: "Value", lanes: list[int]) -> "Value":
        mask = ir.VectorType(INT32, len(lanes))(lanes)
        return self._new(self.builder.shuffle_vector(self.code, other.code, mask))

    def _bits(self, number: int) -> Any:
        return ir.VectorType(INT32, self.code.type.count)([number] * self.code.type.count)


def sum_each(vectors: Sequence[Value]) -> Value:
    """The sums of eight vectors, one in each lane."""
    for lanes, step in (
        ([0, 2, 8, 10, 4, 6, 12, 14], 1),
        ([0, 2, 8, 10, 4, 6, 12, 14], 1),
        ([0, 1, 2, 3, 8, 9, 10, 11], 4),
    ):
        vectors = [
            one._shuffle(other, lanes) + one._shuffle(other, [lane + step for lane in lanes])
            for one, other in zip(vectors[::2], vectors[1::2], strict=True)
        ]
    return vectors[0]


class Array:
    """Memory, read and written as single numbers or, with `vector`, as LANES floats."""

    def __init__(self, builder: Any, pointer: Any, kind: Any) -> None:
        self.builder, self.pointer, self.kind = builder, pointer, kind

    def at(self, index: Value | int) -> "Array":
        """The same memory from `index` on."""
        offset = index.code if isinstance(index, Value) else INT64(index)
        pointer = self.builder.gep(self.pointer, [offset], source_etype=self.kind)
        return Array(self.builder, pointer, self.kind)

    def __getitem__(self, index: Value | int) -> Value:
        code = self.builder.load(self.at(index).pointer, typ=self.kind)
        return Value(self.builder, self.builder.sext(code, INT64) if self.kind == INT32 else code)

    def vector(self, index: Value | int, lanes: int = LANES) -> Value:
        kind = ir.VectorType(FLOAT, lanes)
        return Value(self.builder, self.builder.load(self.at(index).pointer, typ=kind, align=4))

    def prefetch(self, size: int) -> None:
        """Have the first `size` numbers brought to the cache, without waiting for them."""
        kind = ir.FunctionType(ir.VoidType(), [_POINTER, INT32, INT32, INT32])
        fetch = _intrinsic(self.builder.module, "llvm.prefetch.p0", kind)
        for index in range(0, size, _CACHE_LINE):
            self.builder.call(fetch, [self.at(index).pointer, INT32(0), INT32(2), INT32(1)])

    def __setitem__(self, index: Value | int, value: Value) -> None:
        self.builder.store(value.code, self.at(index).pointer, align=4)


class Function:
    """A function of a table and a shard's number, which returns nothing.

    For each of the named `arrays`, the table has an address and the bytes from shard to shard.
    """

    def __init__(self, arrays: dict[str, Any]) -> None:
        self._module = ir.Module()
        signature = ir.FunctionType(ir.VoidType(), [_POINTER, INT64])
        function = ir.Function(self._module, signature, "kernel")
        self._builder = builder = ir.IRBuilder(function.append_basic_block())
        table, shard = Array(builder, function.args[0], INT64), Value(builder, function.args[1])
        self.arrays, self._strides = {}, {}
        for row, (name, kind) in enumerate(arrays.items()):
            self._strides[name] = table[2 * row + 1]
            address = table[2 * row] + shard * self._strides[name]
            self.arrays[name] = Array(builder, builder.inttoptr(address.code, _POINTER), kind)

    def clear(self, name: str) -> None:
        """Fill this shard's part of an array with zeros."""
        byte, flag = ir.IntType(8), ir.IntType(1)
        kind = ir.FunctionType(ir.VoidType(), [_POINTER, byte, INT64, flag])
        fill = _intrinsic(self._module, "llvm.memset.p0.i64", kind)
        start, size = self.arrays[name].pointer, self._strides[name].code
        self._builder.call(fill, [start, byte(0), size, flag(0)])

    def constant(self, number: float) -> Value:
        return Value(self._builder, (INT64 if isinstance(number, int) else FLOAT)(number))

    def scratch(self, size: int, kind: Any = FLOAT) -> Array:
        """Stack memory, which lives as long as the call."""
        with self._builder.goto_entry_block():
            pointer = self._builder.alloca(kind, size)
        pointer.align, pointer.type = 32, _POINTER
        return Array(self._builder, pointer, kind)

    def when(self, value: Value, equals: int) -> AbstractContextManager[Any]:
        return self._builder.if_then(self._builder.icmp_signed("==", value.code, INT64(equals)))

    @contextmanager
    def loop(self, stop: Value | int, step: int = 1) -> Iterator[Value]:
        """From 0, at least once."""
        builder, before = self._builder, self._builder.block
        body = builder.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        index = Value(builder, builder.phi(INT64))
        yield index
        following, after = (index + step).code, builder.append_basic_block()
        index.code.add_incoming(INT64(0), before)
        index.code.add_incoming(following, builder.block)
        builder.cbranch(builder.icmp_signed("<", following, index.like(stop).code), body, after)
        builder.position_at_end(after)

    def compile(self) -> Callable[..., None]:
        """Return the machine code as a Python function, which releases the GIL."""
        from llvmlite import binding  # this loads LLVM, which may fail

        self._builder.ret_void()
        with _COMPILER:
            binding.initialize_native_target()
            binding.initialize_native_asmprinter()
            target = binding.Target.from_triple(binding.get_process_triple())
            machine = target.create_target_machine(
                binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten(), jit=True
            )
            module = binding.parse_assembly(str(self._module))
            engine = binding.create_mcjit_compiler(module, machine)
            engine.finalize_object()
            address = engine.get_function_address("kernel")
        compiled: Any = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)(address)
        compiled.engine = engine  # it owns the machine code
        return compiled


def _intrinsic(module: Any, name: str, kind: Any) -> Any:
    return module.globals.get(name) or ir.Function(module, kind, name)
