"""Recorded operations as one straight function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from pyro_vice.speed.arithmetic import LINES, TRUTH_VALUED, Line, Table, is_small
from pyro_vice.speed.sweep import can_compile


class Slot(int):
    """Stands for a tensor that differs from step to step."""


@dataclass
class Operation:
    function: Any  # one of torch's operators, or any other function of tensors
    arguments: list[Any]
    keywords: dict[str, Any]
    results: Any  # a slot, or a list of them
    has_effect: bool  # it changes a tensor, or the random state

    def __post_init__(self) -> None:
        self.name = getattr(getattr(self.function, "overloadpacket", None), "__name__", "")
        self.inputs = _all(Slot, [*self.arguments, *self.keywords.values()])


def as_function(
    operations: Sequence[Operation], tensors: Sequence[Tensor], sizes: tuple[int, int], outputs: Any
) -> Callable[..., list[Tensor]]:
    """The `operations` that `outputs` need, as a function of the inputs.

    `tensors` are what each slot held when it was recorded. `sizes` are the numbers of inputs, which
    come first, and of the tensors after them that only ever change in place.
    """
    n_inputs, n_state = sizes
    homes = {Slot(k): tensors[k].detach() for k in range(n_inputs, n_inputs + n_state)}
    planner = _Planner(tensors, homes)
    with torch.no_grad():
        for operation in _needed(operations, outputs):
            planner.add(operation)
    for slot in set(_all(Slot, outputs)) & homes.keys():
        planner.move_out(slot)
    return _written(planner.finished(), n_inputs, outputs)


class _Planner:
    """Gives small tensors a fixed home, so that their arithmetic can run from tables."""

    def __init__(self, tensors: Sequence[Tensor], homes: dict[Slot, Tensor]) -> None:
        self.tensors, self.homes = tensors, homes
        self._copies: dict[Slot, Tensor] = {}  # fixed copies of the tensors that have no home
        self._operations: list[Operation] = []
        self._lines: list[Line] = []

    def add(self, operation: Operation) -> None:
        function, arguments, keywords = operation.function, operation.arguments, operation.keywords
        made, has_effect = operation.results, operation.has_effect
        name, is_home = operation.name, all(slot in self.homes for slot in operation.inputs)
        if name and is_home and (function.is_view or name in ("_unsafe_view", "new_empty")):
            views = function(*self._fixed(arguments), **keywords)
            self.homes |= zip(
                _all(Slot, [made]), [views] if type(made) is Slot else views, strict=True
            )
            return
        if name in LINES and self._is_small(operation):
            out = torch.empty_like(self.tensors[made], dtype=torch.float32)
            if out.stride() == self.tensors[made].stride() and (
                lines := LINES[name](out, *self._fixed(arguments), **keywords)
            ):
                self._lines += lines
                self.homes[made] = out
                return
        for slot in operation.inputs:
            if slot in self.homes and self.homes[slot].dtype != self.tensors[slot].dtype:
                self.move_out(slot)
        if not name:  # `opaque` code refills the tensors that it gave
            self._emit(replace(operation, results=[]))
            self.homes |= {slot: self.tensors[slot].detach() for slot in made}
        elif has_effect and function._schema.is_mutable and arguments[0] in self.homes:
            self._emit(replace(operation, results=[]))
            self.homes[made] = self.homes[arguments[0]]
        else:
            self._emit(operation)
            if has_effect:
                self._copies.clear()

    def move_out(self, slot: Slot) -> None:
        """From here on, the slot is a tensor of its own, of the type that it had."""
        copy = {"dtype": self.tensors[slot].dtype, "copy": True}
        self._emit(Operation(Tensor.to, [slot], copy, slot, False))
        del self.homes[slot]

    def _emit(self, operation: Operation) -> None:
        """Leave this one to torch."""
        self.finished()
        arguments = self._fixed(operation.arguments, copying=False)
        keywords = {k: self._fixed(v, copying=False) for k, v in operation.keywords.items()}
        function = _binding(operation.function) if operation.name else operation.function
        self._operations.append(
            replace(operation, function=function, arguments=arguments, keywords=keywords)
        )

    def finished(self) -> list[Operation]:
        if self._lines:
            self._operations.append(Operation(Table(self._lines), [], {}, [], True))
            self._lines = []
        return self._operations

    def _is_small(self, operation: Operation) -> bool:
        recorded = [self.tensors[slot] for slot in (operation.results, *operation.inputs)]
        constants = _all(Tensor, operation.arguments)
        is_float = all(x.dtype == torch.float32 for x in constants)
        is_float &= recorded[0].dtype != torch.bool or operation.name in TRUTH_VALUED
        return is_float and all(map(is_small, recorded + constants)) and can_compile()

    def _fixed(self, value: Any, copying: bool = True) -> Any:
        if type(value) is list:
            return [self._fixed(part, copying) for part in value]
        if type(value) is not Slot or (value not in self.homes and not copying):
            return value
        if value not in self.homes and value not in self._copies:
            self._copies[value] = copy = self.tensors[value].new_empty(
                self.tensors[value].shape, dtype=torch.float32
            )
            # No waiting line reads or writes the copy, so it need not wait for them.
            self._operations.append(Operation(Tensor.copy_, [copy, value], {}, [], True))
        return self.homes[value] if value in self.homes else self._copies[value]


def _needed(operations: Sequence[Operation], outputs: Any) -> list[Operation]:
    needed, kept = set(_all(Slot, outputs)), []
    for operation in reversed(operations):
        if operation.has_effect or needed.intersection(_all(Slot, [operation.results])):
            needed.update(operation.inputs)
            kept.append(operation)
    return kept[::-1]


def _written(operations: Sequence[Operation], n_inputs: int, outputs: Any) -> Callable[..., Any]:
    """As Python, which frees each tensor after its last use."""
    constants: dict[str, Any] = {}
    text = partial(_text, constants)
    needed, lines = set(_all(Slot, outputs)), [f"return {text(outputs)}"]
    for operation in reversed(operations):
        function, arguments, keywords = operation.function, operation.arguments, operation.keywords
        made = operation.results
        if last_used := set(operation.inputs) - needed:
            lines.append(f"del {text(list(last_used))}")
        needed |= last_used
        given = [*map(text, arguments), *(f"{k}={text(v)}" for k, v in keywords.items())]
        lines.append(
            f"{text(made) + ' = ' if made != [] else ''}{text(function)}({', '.join(given)})"
        )
    inputs = ", ".join(text(Slot(place)) for place in range(n_inputs))
    exec("\n ".join([f"def run({inputs}):", *reversed(lines)]), constants)
    return constants.pop("run")  # or it and its tensors would keep each other alive


def _text(constants: dict[str, Any], value: Any) -> str:
    if type(value) is list:
        return f"[{', '.join(_text(constants, part) for part in value)}]"
    if type(value) is Slot:
        return f"v{value:d}"
    constants[name := f"c{len(constants)}"] = value
    return name


def _all(kind: type, values: list[Any]) -> list[Any]:
    """Those of a `kind`, in lists within the list too."""
    found = []
    for value in values:
        if type(value) is list:
            found += _all(kind, value)
        elif isinstance(value, kind):
            found.append(value)
    return found


@cache
def _binding(function: Any) -> Any:
    """Torch's own Python function for an operator, which is a few times quicker to call."""
    name = function.overloadpacket.__name__
    homes = torch._C.TensorBase, torch._C._VariableFunctions, torch._C._nn
    found = (getattr(home, name) for home in homes if hasattr(home, name) and name != "where")
    return next(found, function)
