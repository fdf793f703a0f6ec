"""Write a report from a second process, which loads the plotting libraries during the fit."""

import contextlib
import logging
import logging.handlers
import multiprocessing
import os
import signal
import threading
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any, Self

log = logging.getLogger(__name__)

SAFE_PATH = "PYTHONSAFEPATH"  # keeps modules in the working folder from standing in for libraries


class ReportWriter:
    def __init__(self, warm_up: bool) -> None:
        self._executor, self._cleanup = None, contextlib.ExitStack()
        if warm_up:
            from joblib.externals.loky import ProcessPoolExecutor

            if SAFE_PATH not in os.environ:  # loky's own helpers start from this environment too
                os.environ[SAFE_PATH] = "1"
                self._cleanup.callback(os.environ.pop, SAFE_PATH)
            # The second end closes when the command ends, however it ends.
            watched, lifeline = multiprocessing.Pipe(duplex=False)
            threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
            self._executor = ProcessPoolExecutor(
                1, initializer=_start, initargs=(watched,), env=threads
            )
            self._cleanup.callback(self._executor.shutdown)
            self._cleanup.callback(lifeline.close)
            self._executor.submit(_warm_up)

    def write(self, run: Path, target: Path, images: str | None, hints: Any) -> None:
        """Write the report of the run folder `run`."""
        if self._executor is not None:
            with contextlib.suppress(BrokenExecutor):
                for message in self._executor.submit(_serve, run, target, images, hints).result():
                    log.warning(message)
                return
        _write(run, target, images, hints)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._cleanup.close()


def _start(lifeline: Any) -> None:
    def end_with_the_command() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the command's to answer
    threading.Thread(target=end_with_the_command, daemon=True).start()


def _warm_up() -> None:
    import numpy as np

    from pyro_vice.report.page import render_report
    from pyro_vice.runs.opening import load_run

    render_report(load_run(np.tri(3)))


def _serve(*request: Any) -> list[str]:
    """Write the report, and return its warnings."""
    kept = logging.handlers.BufferingHandler(1000)
    logging.getLogger("pyro_vice").addHandler(kept)
    _write(*request)
    return [record.getMessage() for record in kept.buffer]


def _write(run: Path, target: Path, images: str | None, hints: Any) -> None:
    from pyro_vice.report.page import write_report
    from pyro_vice.runs.opening import load_run

    write_report(load_run(run), target, images=images, hints=hints)
