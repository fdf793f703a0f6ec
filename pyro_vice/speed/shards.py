"""Share a kernel's shards among threads that stay awake between the steps of a fit.

Waking a sleeping thread takes about as long as a shard does. So a helper keeps looking for the
next shard for some milliseconds, outside the GIL, and offers its core to others while it looks.
"""

import ctypes
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyro_vice.speed.simd import compile_function
from pyro_vice.threads import kernel_threads

PATIENCE = 20_000  # looks at an empty board before a helper goes to sleep

# The board holds: shards not yet claimed, shards not yet finished, the kernel, and its table.
# The leader posts `count` shards and returns when they are finished. A helper posts none.
_WORK = """
define void @work(ptr %board, i64 %count, i64 %patience, ptr %yield) {
start:
  %unfinished = getelementptr i64, ptr %board, i64 1
  %leads = icmp ne i64 %count, 0
  br i1 %leads, label %post, label %look
post:
  store atomic i64 %count, ptr %unfinished seq_cst, align 8
  store atomic i64 %count, ptr %board seq_cst, align 8
  br label %look
look:
  %idle = phi i64 [0, %start], [0, %post], [0, %claim], [0, %run], [%longer, %wait]
  %unclaimed = load atomic i64, ptr %board seq_cst, align 8
  %is_empty = icmp eq i64 %unclaimed, 0
  br i1 %is_empty, label %rest, label %claim
claim:
  %shard = sub i64 %unclaimed, 1
  %attempt = cmpxchg ptr %board, i64 %unclaimed, i64 %shard seq_cst seq_cst
  %is_mine = extractvalue {i64, i1} %attempt, 1
  br i1 %is_mine, label %run, label %look
run:
  %kernel_at = getelementptr i64, ptr %board, i64 2
  %table_at = getelementptr i64, ptr %board, i64 3
  %kernel = load ptr, ptr %kernel_at
  %table = load ptr, ptr %table_at
  call void %kernel(ptr %table, i64 %shard)
  atomicrmw sub ptr %unfinished, i64 1 seq_cst
  br label %look
rest:
  %left = load atomic i64, ptr %unfinished seq_cst, align 8
  %is_finished = icmp eq i64 %left, 0
  %is_tired = icmp sge i64 %idle, %patience
  %leaves = select i1 %leads, i1 %is_finished, i1 %is_tired
  br i1 %leaves, label %end, label %wait
wait:
  call i32 %yield()
  %longer = add i64 %idle, 1
  br label %look
end:
  ret void
}
"""


class _Team(threading.local):
    """One calling thread's board and helpers."""

    def __init__(self) -> None:
        self.board = (ctypes.c_int64 * 4)()
        self.pool = ThreadPoolExecutor(thread_name_prefix="pyro_vice")
        self.helpers: list[Future[None]] = []


@cache
def _team(process_id: int) -> _Team:
    """Keyed by process, because a forked child inherits a pool without its threads."""
    return _Team()


@cache
def _work() -> Callable[[Any, int], None]:
    work = compile_function(_WORK, "work", 4)
    windows = getattr(ctypes, "windll", None)
    give_way = windows.kernel32.SwitchToThread if windows else ctypes.CDLL(None).sched_yield
    return lambda board, count: work(board, count, PATIENCE, give_way)


def run_shards(kernel: Any, table: NDArray[np.int64], count: int) -> None:
    """`kernel(table, shard)` for each of `count` shards."""
    if (threads := min(count, kernel_threads())) == 1:
        for shard in range(count):
            kernel(table.ctypes.data, shard)
        return
    team, work = _team(os.getpid()), _work()
    team.board[2:] = [ctypes.cast(kernel, ctypes.c_void_p).value or 0, table.ctypes.data]
    team.helpers = [helper for helper in team.helpers if not helper.done()]
    for _ in range(threads - 1 - len(team.helpers)):
        team.helpers.append(team.pool.submit(work, team.board, 0))
    work(team.board, count)
