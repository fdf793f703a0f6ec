"""What the whole process shares, and a fit borrows: torch's settings, and the cores."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

import torch
from threadpoolctl import threadpool_limits

PYRO_IN_USE = threading.RLock()  # its handler stack is global, so threads take turns
_kernel_threads: ContextVar[int | None] = ContextVar("kernel_threads", default=None)


@contextmanager
def usual_torch() -> Iterator[None]:
    """Run in float32 and with gradients, whatever the caller has set for code of their own."""
    with PYRO_IN_USE, torch.inference_mode(False), torch.enable_grad():
        before = torch.get_default_dtype()
        torch.set_default_dtype(torch.float32)
        try:
            yield
        finally:
            torch.set_default_dtype(before)


@contextmanager
def cores_to_kernel(threads: int | None = None) -> Iterator[None]:
    """Run torch and BLAS on one thread and the kernel on `threads` (default: as many as torch had).

    Their idle workers spin and would take the kernel's cores. One thread also makes
    their sums, and so a seed's result, the same however many cores there are.
    """
    before = torch.get_num_threads()
    token = _kernel_threads.set(threads or kernel_threads())
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1, user_api="blas"):
            yield
    finally:
        torch.set_num_threads(before)
        _kernel_threads.reset(token)


def kernel_threads() -> int:
    return _kernel_threads.get() or torch.get_num_threads()


def share_out(work: Callable[[int], None], shards: int) -> None:
    """Call `work` on each shard's number, in this thread and the kernel's other ones."""
    waiting = iter(range(shards))

    def take_turns() -> None:
        for shard in waiting:
            work(shard)

    others = min(shards, kernel_threads()) - 1
    helpers = [_helpers(os.getpid()).submit(take_turns) for _ in range(others)]
    try:
        take_turns()
    finally:  # even after Ctrl-C, since the helpers write to the caller's memory
        for helper in helpers:
            if not helper.cancel():
                helper.result()


@cache
def _helpers(process_id: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits a pool without its threads."""
    return ThreadPoolExecutor(thread_name_prefix="pyro_vice")
