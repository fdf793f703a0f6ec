"""Where a fit runs, and the isolation that it runs in."""

import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyro
import torch

from pyro_vice.errors import InputError
from pyro_vice.threads import cores_to_kernel

_PYRO_IN_USE = threading.RLock()  # its handler stack is global, so threads take turns


def choose_device(name: str, job: int = 0) -> torch.device:
    """The device called `name`. Without an index, jobs take the GPUs in turn."""
    match = re.fullmatch(r"auto|cpu|cuda(?::(\d+))?", name)
    if not match:
        raise InputError(f"Unknown device {name!r}. Choose auto, cpu, cuda or cuda:N.")
    count = 0 if name == "cpu" else torch.cuda.device_count()
    if name in ("auto", "cpu") and not count:
        return torch.device("cpu")
    index = int(match[1]) if match[1] else job % max(count, 1)
    if index >= count:
        raise InputError(
            f"The device {name} was asked for, but PyTorch finds {count or 'no'} CUDA "
            "devices here. Use --device cpu, or install a CUDA build of PyTorch."
        )
    return torch.device("cuda", index)


@contextmanager
def isolated(device: torch.device, threads: int | None = None) -> Iterator[None]:
    """Leave the caller's random state and Pyro's parameter store as they were."""
    with (
        _PYRO_IN_USE,
        torch.random.fork_rng([device] if device.type == "cuda" else []),
        pyro.get_param_store().scope(),
        pyro.validation_enabled(False),
        cores_to_kernel(threads),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Encountered (NaN|.inf)")  # the trainer says it once
        yield


def reseed(device: torch.device, seed: int, step: int, stream: int = 0) -> None:
    """Make the draws from here on a function of the seed, the step and the stream."""
    # The CPU generator reads only 32 bits.
    state = int(np.random.SeedSequence([seed, step, stream]).generate_state(1)[0])
    torch.default_generator.manual_seed(state)
    if device.type == "cuda":
        torch.cuda.init()
        torch.cuda.default_generators[device.index].manual_seed(state)
