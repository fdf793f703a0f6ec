"""Write a report from a second process, which loads the plotting libraries during the fit."""

import json
import logging
import subprocess
import sys
from pathlib import Path
from typing import Any, Self

log = logging.getLogger(__name__)


class ReportWriter:
    def __init__(self, warm_up: bool) -> None:
        self._process: subprocess.Popen[str] | None = None
        if warm_up and sys.executable:
            # -P: modules in the working folder must not stand in for libraries.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
            )

    def write(self, run: Path, target: Path, images: str | None, hints: Any) -> None:
        """Write the report of the run folder `run`."""
        request: list[Any] = [str(run), str(target), images, hints]
        if self._process is not None:
            assert self._process.stdin and self._process.stdout
            try:
                print(json.dumps(request), file=self._process.stdin, flush=True)
                for line in self._process.stdout:
                    if not line.strip():
                        return
                    log.warning(line.strip())
            except OSError:
                pass
        _write(*request)  # the other process failed; here, any cause gets its usual message

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.communicate()


def _write(run: str, target: str, images: str | None, hints: Any) -> None:
    from pyro_vice.report.page import write_report
    from pyro_vice.runs.opening import load_run

    write_report(load_run(run), target, images=images, hints=hints)


def _serve() -> None:
    """Warm up on a tiny run, then answer one request. A closed input ends the process."""
    import os
    import tempfile

    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from pyro_vice.report.page import write_report
    from pyro_vice.runs.opening import load_run

    with tempfile.TemporaryDirectory() as folder:
        import numpy as np

        write_report(load_run(np.tri(3)), Path(folder, "warm-up.html"))
    logging.getLogger("pyro_vice").addHandler(logging.StreamHandler(sys.stdout))
    if line := sys.stdin.readline():
        _write(*json.loads(line))
        print(flush=True)


if __name__ == "__main__":
    _serve()
