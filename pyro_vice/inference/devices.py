"""Where a fit runs, and the isolation that it runs in."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import pyro
import torch

from pyro_vice.errors import FitError, InputError
from pyro_vice.threads import cores_to_kernel, usual_torch

log = logging.getLogger(__name__)

GPU_ROWS = 100_000  # with fewer, the CPU's kernel is as quick


def devices_for(name: str, rows: int) -> list[torch.device]:
    """The devices that `name` allows a study of so many `rows`. This opens no context on a GPU."""
    match = re.fullmatch(r"auto|cpu|cuda(?::(\d+))?", name)
    if not match:
        raise InputError(f"Unknown device {name!r}. Choose auto, cpu, cuda or cuda:N.")
    if name == "cpu" or (name == "auto" and rows < GPU_ROWS):
        return [torch.device("cpu")]
    gpus = [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
    if name == "auto":
        return gpus or [torch.device("cpu")]
    if int(match[1] or 0) >= len(gpus):
        raise InputError(
            f"The device {name} was asked for, but PyTorch finds {len(gpus) or 'no'} CUDA "
            'devices here. Use `device="cpu"`, or install a CUDA build of PyTorch.'
        )
    return [gpus[int(match[1])]] if match[1] else gpus


def choose_device(name: str, rows: int, job: int = 0) -> torch.device:
    """A device that works. Jobs take the GPUs in turn."""
    allowed = devices_for(name, rows)
    device = allowed[job % len(allowed)]
    if device.type == "cpu":
        return device
    if trouble := _trouble_with(device, name == "auto"):
        if name != "auto":
            raise InputError(f'{trouble} Use `device="cpu"`, or a PyTorch build for this GPU.')
        return torch.device("cpu")
    return device


@cache
def _trouble_with(device: torch.device, falls_back: bool) -> str | None:
    """Torch also counts GPUs that it cannot use. Only an operation on one tells."""
    try:
        _try_out(device)
    except (RuntimeError, AssertionError) as error:
        trouble = f"The GPU {device} does not work: {str(error).strip().splitlines()[0]}."
        if falls_back:
            log.warning(f"{trouble} The fit runs on the CPU.")
        return trouble
    return None


def _try_out(device: torch.device) -> None:
    ones = torch.ones(2, 2, device=device)
    (ones @ ones).exp().sum().item()


@contextmanager
def out_of_memory(device: torch.device) -> Iterator[None]:
    """Torch's error for a full GPU is no MemoryError."""
    try:
        yield
    except (MemoryError, torch.cuda.OutOfMemoryError) as error:
        instead = ', or use `device="cpu"`' if device.type == "cuda" else ", or `jobs`"
        raise FitError(
            f"Out of memory on {device}. Lower `batch_size` or `dimensions`{instead}. The "
            "last checkpoint is kept: if other programs held the memory, close them and add "
            "`resume=True`."
        ) from error


@contextmanager
def isolated(device: torch.device, threads: int | None = None) -> Iterator[None]:
    """Keep a fit apart from the caller's torch settings, random state and Pyro parameters."""
    with (
        usual_torch(),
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
