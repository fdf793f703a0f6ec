"""A recorded step as a CUDA graph, which starts all of its operations in one call."""

from collections.abc import Callable, Sequence
from functools import cache

import torch
from torch import Tensor

Program = Callable[..., list[Tensor]]


@torch.no_grad()
def as_graph(program: Program, example: Sequence[Tensor]) -> Program:
    """`program` for inputs of the sizes of `example`. Its random draws are fresh at each call."""
    inputs, graph = [x.clone() for x in example], torch.cuda.CUDAGraph()
    device = inputs[0].device
    with torch.cuda.device(device), torch.cuda.graph(graph, stream=_stream(device)):
        outputs = program(*inputs)

    def run(*given: Tensor, _constants: Program = program) -> list[Tensor]:
        # The graph reads the program's constants, so they must live as long.
        for fixed, value in zip(inputs, given, strict=True):
            fixed.copy_(value)
        graph.replay()
        return [x.clone() for x in outputs]

    return run


@cache
def _stream(device: torch.device) -> torch.cuda.Stream:
    """Torch's own stream for capturing belongs to whichever GPU came first."""
    return torch.cuda.Stream(device)
