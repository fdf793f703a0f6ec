"""Who gets the cores: the likelihood kernel's threads, while torch keeps to one."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import torch
from threadpoolctl import threadpool_limits

Result = TypeVar("Result")

PYRO_IN_USE = threading.RLock()  # its handler stack is global, so threads take turns
_kernel_threads: ContextVar[int | None] = ContextVar("kernel_threads", default=None)


@contextmanager
def cores_to_kernel(threads: int | None = None) -> Iterator[None]:
    """Run torch and BLAS on one thread and the kernel on `threads` (default: as many as torch had).

    Their idle workers spin and would take the kernel's cores. One thread also makes
    their sums, and so a seed's result, the same however many cores there are.
    """
    before = torch.get_num_threads()
    token = _kernel_threads.set(threads or _kernel_threads.get() or before)
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1, user_api="blas"):
            yield
    finally:
        torch.set_num_threads(before)
        _kernel_threads.reset(token)


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits a pool without its threads."""
    return ThreadPoolExecutor(thread_name_prefix="pyro_vice")


def run_in_threads(job: Callable[[int], Result], count: int) -> list[Result]:
    """`[job(0), ..., job(count - 1)]`, for jobs that release the GIL."""
    if count == 1:
        return [job(0)]
    threads = max(1, min(count, _kernel_threads.get() or torch.get_num_threads()))

    def share(thread: int) -> list[Result]:
        return [job(i) for i in range(count * thread // threads, count * (thread + 1) // threads)]

    others = [_pool(os.getpid()).submit(share, thread) for thread in range(1, threads)]
    return share(0) + [result for other in others for result in other.result()]


def worker_pool() -> AbstractContextManager[Any]:
    """Within this, joblib's workers have one thread each, and do not outlive this process."""
    from joblib import parallel_config

    return parallel_config(
        "loky", inner_max_num_threads=1, initializer=end_with, initargs=(os.getpid(),)
    )


def end_with(parent: int) -> None:
    """In a worker: end when `parent` does, however it ends, and whether busy or idle."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":  # elsewhere an orphan keeps its parent's id
        threading.Thread(target=watch, daemon=True).start()
