"""Other processes, which take a share of independent jobs while this one works too."""

import gc
import importlib
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from functools import partial
from multiprocessing.util import Finalize
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

Result = TypeVar("Result")

IDLE_SECONDS = 300
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "MKL", "OPENBLAS")}
_workers: dict[tuple[int, int], Any] = {}  # by the process that owns it, and its number there
_CHANGING = threading.Lock()


def usable_cores() -> int:
    """No more than OMP_NUM_THREADS, by which clusters and other pools share out a machine."""
    from joblib import cpu_count

    allowed = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cpu_count(), int(allowed))) if allowed.isdecimal() else cpu_count()


def shared_out(
    calls: Sequence[Callable[[int], Result]], processes: int, keep: bool = True
) -> Iterator[Result]:
    """The results as they come. Each call is given the number of its process; this one has 0.

    A worker gets a job only once it has started, so short jobs never wait for one. If it fails,
    say for lack of memory, this process does that job after all. Do not `keep` workers that hold
    a GPU, or a user's own code, which may be edited before the next fit.
    """
    waiting, returned = deque(calls), SimpleQueue[Callable[[int], Result]]()

    def feed(number: int) -> None:
        with suppress(Exception):  # no job is left, or the worker is of no use
            worker = started(number)
            worker.submit(int).result()
            while True:
                call = waiting.pop()
                try:
                    call = partial(_known, worker.submit(call, number).result())
                finally:
                    returned.put(call)

    def following() -> Callable[[int], Result]:
        while True:
            with suppress(Empty):  # on Windows, Ctrl-C cannot end an endless wait
                return returned.get(timeout=0 if waiting else 0.2)
            with suppress(IndexError):
                return waiting.popleft()

    for number in range(1, min(processes, len(calls))):
        threading.Thread(target=feed, args=[number], daemon=True).start()
    try:
        for _ in calls:
            yield following()(0)
    except BaseException:
        keep = False
        raise
    finally:
        waiting.clear()
        if not keep:
            stop_workers()


def _known(result: Result, _process: int) -> Result:
    return result


def started(number: int) -> Any:
    """A worker, which stays for further jobs until it has long been idle."""
    from joblib.externals.loky import ProcessPoolExecutor

    key = os.getpid(), number
    with _CHANGING:
        try:
            _workers[key].submit(int)
        except (KeyError, BrokenExecutor):
            _workers[key] = ProcessPoolExecutor(
                1, timeout=IDLE_SECONDS, initializer=_prepare, initargs=key[:1], env=_ONE_THREAD
            )
            _workers[key].submit(int)  # which starts it
            # A user's own child process would wait for it at the end. This precedes loky's queues.
            Finalize(None, stop_workers, exitpriority=100)
        return _workers[key]


def stop_workers() -> None:
    with _CHANGING:
        for key in [key for key in _workers if key[0] == os.getpid()]:
            _workers.pop(key).shutdown(kill_workers=True)


def _prepare(parent: int) -> None:
    from joblib.externals.loky import process_executor

    # Loky would take all that a first fit loads for a leak, warn, and start another worker.
    process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches both, and the parent stops us
    end_with(parent)
    gc.set_threshold(200_000)  # or Python would search torch's many objects again and again
    importlib.import_module("pyro_vice.inference.fitting")
    gc.freeze()


def end_with(parent: int) -> None:
    """In a worker: end when `parent` does, however it ends, and whether busy or idle."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":  # elsewhere an orphan keeps its parent's id
        threading.Thread(target=watch, daemon=True).start()
