"""Record the tensor operations of one step, and repeat them without Pyro or autograd.

On a small study, most of a step goes into building distributions, running handlers and walking
the autograd graph. A recording keeps only the arithmetic that the result depends on. A step that
reads a changing tensor's value, or whose constants change in place, runs unrecorded instead. Other
Python state is out of the recorder's sight, so users' own code is never recorded.
"""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from functools import cache
from typing import Any

import pyro
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from pyro_vice.speed.graph import as_graph
from pyro_vice.speed.program import Operation, Slot, as_function

log = logging.getLogger(__name__)

_READS_MEMORY = ("tolist", "numpy", "__array__", "__dlpack__", "data_ptr", "untyped_storage")
_SHAPE_ONLY = ("ones_like", "zeros_like", "full_like", "new_ones", "new_zeros")
_recorder: ContextVar["_Recorder | None"] = ContextVar("recorder", default=None)


def opaque(function: Callable[..., Sequence[Tensor]], *arguments: Any) -> Sequence[Tensor]:
    """Call code that works outside torch, so that a recording repeats it as one operation.

    Each call of `function` must refill and return the same tensors.
    """
    recorder = _recorder.get()
    if recorder is None:
        return function(*arguments)
    recorder.paused = True
    results = function(*arguments)
    recorder.paused = False
    recorder.note(function, arguments, {}, results, has_effect=False)
    return results


def varies(tensor: Tensor) -> bool:
    """Whether a step is being recorded in which this differs from time to time."""
    return (recorder := _recorder.get()) is not None and recorder.varies([tensor])


class Replayed:
    """`step(*inputs)`, recorded once for each size of its inputs.

    `state` are the tensors that it reads and that change in place between calls.
    """

    def __init__(self, step: Callable[..., Sequence[Tensor]], state: Iterable[Tensor]) -> None:
        self._step, self._state = step, list(state)
        self._programs: dict[tuple[torch.Size, ...], Callable[..., list[Tensor]]] = {}
        self._constants: list[tuple[Tensor, int]] = []
        self.fault: str | None = None  # why the step runs unrecorded

    def __call__(self, *inputs: Tensor) -> Sequence[Tensor]:
        if not self._has_fault():
            try:
                return self._replay(inputs)
            except Exception as error:  # if the step itself is at fault, it raises again below
                self.fault = repr(error)
                log.debug("A step could not be recorded", exc_info=True)
        return self._step(*inputs)

    def _has_fault(self) -> bool:
        if not self.fault and any(x._version != version for x, version in self._constants):
            self.fault = "a constant changed in place"
        return bool(self.fault)

    def _replay(self, inputs: Sequence[Tensor]) -> Sequence[Tensor]:
        sizes = tuple(x.shape for x in inputs)
        if sizes not in self._programs:
            given = [*inputs, *self._state]
            recorder, versions = _Recorder(given), [x._version for x in given]
            token = _recorder.set(recorder)
            # Even the first step is replayed, so that a resumed fit rounds as an unbroken one does.
            random = torch.random.fork_rng(list({x.device for x in given if x.is_cuda}))
            try:
                # Validation reads values, which a recording cannot.
                with random, pyro.validation_enabled(False), _ReadWatcher(recorder), recorder:
                    results = self._step(*inputs)
            finally:
                _recorder.reset(token)
            self._constants += recorder.constants.values()
            self.fault = recorder.fault
            if versions != [x._version for x in given]:
                self.fault = "it changes its inputs"
            if self._has_fault():
                return results
            program = recorder.program(results, (len(inputs), len(self._state)))
            del recorder, results  # which hold every tensor of the step
            self._programs[sizes] = as_graph(program, inputs) if given[0].is_cuda else program
        with torch.no_grad():
            return self._programs[sizes](*inputs)


class _ReadWatcher(TorchFunctionMode):
    """Shows the recorder the reads of a tensor's memory, which torch does not dispatch."""

    def __init__(self, recorder: "_Recorder") -> None:
        super().__init__()
        self.recorder = recorder

    def __torch_function__(
        self, function: Any, types: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        is_read = function.__name__ in _READS_MEMORY and not self.recorder.paused
        if is_read and self.recorder.varies(arguments):
            self.recorder.fault = f"it calls {function.__name__}"
        return function(*arguments, **keywords or {})


class _Recorder(TorchDispatchMode):
    def __init__(self, inputs: list[Tensor]) -> None:
        super().__init__()
        self.paused = False
        self.fault: str | None = None
        self.constants: dict[int, tuple[Tensor, int]] = {}  # with the version that was read
        self._tensors: list[Any] = list(inputs)  # kept alive, so that their ids stay their own
        self._slots = {id(tensor): Slot(place) for place, tensor in enumerate(inputs)}
        self._made: dict[int, Any] = {}  # constants of the step's own making
        self._operations: list[Operation] = []

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # the guard against torch's compiler would import it, which takes seconds

    def __torch_dispatch__(
        self, function: Any, types: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        keywords = keywords or {}
        result = function(*arguments, **keywords)
        if self.paused:
            return result
        varies = self.varies([*arguments, *keywords.values()])
        is_random, mutates, reads_shape_only = _nature(function)
        if not (varies or is_random) or reads_shape_only:
            self._made[id(result)] = result
            return result
        if not isinstance(result, Tensor | tuple | list):
            self.fault = f"it reads a value with {function}"
        elif torch.Tag.inplace_view in function.tags:  # a table trusts the shapes that it was shown
            self.fault = f"it changes a shape with {function}"
        elif mutates and id(arguments[0]) not in self._slots:
            self.fault = f"it changes a constant with {function}"
        elif not (mutates or is_random) and _is_alias(arguments[0], result):
            self._tensors.append(result)
            self._slots[id(result)] = self._slots[id(arguments[0])]
        else:
            self.note(function, arguments, keywords, result, mutates or is_random)
        return result

    def varies(self, values: Sequence[Any]) -> bool:
        """Whether any of these differs from step to step. The others are watched from now on."""
        tensors = _tensors_in(values)
        fixed = [x for x in tensors if id(x) not in self._slots]
        varies = len(fixed) < len(tensors)
        for x in fixed:
            # What the step makes itself it may change, until a recorded operation has read it.
            if varies or id(x) not in self._made:
                self.constants.setdefault(id(x), (x, x._version))
        return varies

    def note(
        self, function: Any, arguments: Any, keywords: Any, result: Any, has_effect: bool
    ) -> None:
        marked = self._marked(arguments), {k: self._marked(v) for k, v in keywords.items()}
        for tensor in [result] if isinstance(result, Tensor) else result:
            self._slots[id(tensor)] = Slot(len(self._tensors))
            self._tensors.append(tensor)
        self._operations.append(Operation(function, *marked, self._marked(result), has_effect))

    def program(
        self, results: Sequence[Tensor], sizes: tuple[int, int]
    ) -> Callable[..., list[Tensor]]:
        return as_function(self._operations, self._tensors, sizes, self._marked(results))

    def _marked(self, value: Any) -> Any:
        if isinstance(value, Tensor):
            return self._slots.get(id(value), value)
        return [self._marked(part) for part in value] if type(value) in (list, tuple) else value


@cache
def _nature(function: Any) -> tuple[bool, bool, bool]:
    is_random = torch.Tag.nondeterministic_seeded in function.tags
    return is_random, function._schema.is_mutable, function.overloadpacket.__name__ in _SHAPE_ONLY


def _is_alias(source: Any, result: Any) -> bool:
    """Whether an operation gave its first argument back, as `detach` does."""
    return (
        isinstance(source, Tensor)
        and isinstance(result, Tensor)
        and source.data_ptr() == result.data_ptr() != 0
        and (source.shape, source.stride()) == (result.shape, result.stride())
    )


def _tensors_in(values: Iterable[Any]) -> list[Tensor]:
    found = []
    for value in values:
        if type(value) in (list, tuple):
            found += _tensors_in(value)
        elif isinstance(value, Tensor):
            found.append(value)
    return found
