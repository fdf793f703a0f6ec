"""What the benchmarks share: the human data, timed commands, and Markdown tables."""

import argparse
import contextlib
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from pyro_vice import Judgments, read_triplets

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("PYRO_VICE_DATA", ROOT.parent / "shared" / "data"))
THINGS, LAB = DATA / "things", DATA / "lab"


@cache
def things(name: str) -> Judgments:
    return read_triplets(THINGS / f"{name}.txt", items=THINGS / "items.txt", id_base=0)


def hardware() -> str:
    name = platform.processor() or platform.machine()
    if (info := Path("/proc/cpuinfo")).exists() and "model name" in info.read_text():
        name = info.read_text().split("model name")[1].split(":")[1].splitlines()[0].strip()
    return f"{os.cpu_count()} cores of {name}, Python {platform.python_version()}"


def timed_python(*arguments: Any) -> tuple[float, float]:
    """Seconds, and the peak memory in GB of the process with its children, sampled every 50 ms."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    while True:
        with contextlib.suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        with contextlib.suppress(psutil.TimeoutExpired):
            if process.wait(0.05):
                raise SystemExit(f"Failed: {arguments}")
            return time.perf_counter() - start, peak / 1e9


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def run_sections(description: str | None, *sections: Callable[[], str]) -> None:
    """Print all the sections, or those named on the command line."""
    named = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(named)} (default: all)")
    chosen = parser.parse_args().sections or named
    if unknown := set(chosen) - set(named):
        parser.error(f"unknown section {unknown.pop()!r}")
    if not DATA.is_dir():
        parser.error(f"no human data in {DATA}; set PYRO_VICE_DATA")
    print(hardware())
    for name in chosen:
        print(f"\n## {name}\n\n{named[name]()}", flush=True)
