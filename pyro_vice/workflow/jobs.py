"""Independent fits, run here, on local cores or on a Dask cluster."""

import hashlib
import json
import logging
import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import cloudpickle

from pyro_vice.errors import FitError, InputError, RunFolderError
from pyro_vice.inference.devices import devices_for
from pyro_vice.inference.fitting import fit_once
from pyro_vice.inference.problem import Fit, Problem
from pyro_vice.inference.schedule import Schedule
from pyro_vice.posterior.packing import Arrays
from pyro_vice.runs.folder import read_arrays, reading, write_arrays
from pyro_vice.settings import LARGE_STUDY
from pyro_vice.workers import shared_out, usable_cores
from pyro_vice.workflow.progress import fit_bar, job_bar, show_fit

log = logging.getLogger(__name__)

Result = tuple[str, Arrays | Exception]  # a job's key, and its fit or its failure


def key_of(problem: Problem) -> str:
    """Equal for problems that give the same fit."""
    settings = problem.settings
    described = settings.described() | {"device": None}  # a folder's plan holds it to one kind
    digest = hashlib.sha256(json.dumps([problem.fingerprint, described]).encode())
    if objects := settings.own_objects():
        digest.update(cloudpickle.dumps(objects))  # only hashed; nothing is ever unpickled
    return digest.hexdigest()[:20]


@dataclass
class Runner:
    """Runs jobs, each at most once. A result depends only on its job."""

    workers: int | None = None  # local processes; by default one a core, or one a GPU
    scheduler: str | None = None
    progress: bool = False
    checkpoints: Path | None = None
    checkpoint_every: float = 10.0  # seconds
    failures: list[str] = field(default_factory=list)
    _finished: dict[str, Arrays] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise InputError(f"`jobs` must be 1 or more, not {self.workers}.")

    def run(
        self, jobs: Sequence[Problem], required: bool = True, ahead: Sequence[Problem] = ()
    ) -> list[Fit | None]:
        """Each job's fit, or None where it failed. If all `required` ones fail, it raises.

        The jobs `ahead` will be asked for next, and meanwhile keep the other cores busy.
        """
        keys = [key_of(job) for job in jobs]
        every = dict(zip(keys, jobs, strict=True)) | {key_of(job): job for job in ahead}
        pending = {key: job for key, job in every.items() if not self._has(key)}
        errors = {}
        with job_bar(len(pending), self.progress and len(pending) > 1) as bar:
            for key, outcome in self._dispatch(pending):
                bar.update()
                if not isinstance(outcome, Exception):
                    self._keep(key, outcome)
                elif key in keys:
                    errors[key] = outcome
                    if required and len(errors) == len(set(keys)):
                        raise errors[keys[0]]
        for key in filter(errors.__contains__, pending):
            self.failures.append(f"The fit for {pending[key].label} failed: {errors[key]}")
        return [
            None if k in errors else self._fit(k, job) for k, job in zip(keys, jobs, strict=True)
        ]

    def _keep(self, key: str, fit: Arrays) -> None:
        if self.checkpoints:
            write_arrays(self.checkpoints / f"{key}.npz", fit)
            (self.checkpoints / f"{key}.state.npz").unlink(missing_ok=True)
        else:
            self._finished[key] = fit

    def _has(self, key: str) -> bool:
        on_disk = self.checkpoints is not None and (self.checkpoints / f"{key}.npz").exists()
        return on_disk or key in self._finished

    def _fit(self, key: str, job: Problem) -> Fit:
        if self.checkpoints is None:
            return Fit.from_arrays(self._finished[key], job)
        with reading(path := self.checkpoints / f"{key}.npz"):
            return Fit.from_arrays(read_arrays(path), job)

    def _dispatch(self, jobs: dict[str, Problem]) -> Iterator[Result]:
        if self.scheduler and jobs:  # its workers need not share a disk, so they save no state
            return _on_cluster(jobs, self.scheduler)
        calls = [
            partial(_work, key, job, state=self._state(key), every=self.checkpoint_every)
            for key, job in jobs.items()
        ]
        devices = {x for job in jobs.values() for x in devices_for(job.settings.device, job.rows)}
        gpus = sum(device.type == "cuda" for device in devices)
        # A second process on a GPU would only take its memory, if it were let in at all.
        processes = min(self.workers or gpus or usable_cores(), gpus or len(jobs), len(jobs))
        # Two large jobs keep the cores busy through the kernel's threads, in half the memory.
        is_large = any(2 * job.rows >= LARGE_STUDY for job in jobs.values())
        if processes > 1 and (self.workers or gpus or len(jobs) > 2 or not is_large):
            is_own = any(job.settings.own_objects() for job in jobs.values())
            return shared_out(calls, processes, keep=not (gpus or is_own))
        return (call(bar=self.progress and len(jobs) == 1) for call in calls)

    def _state(self, key: str) -> Path | None:
        # A worker stays in the directory where it began.
        return self.checkpoints.absolute() / f"{key}.state.npz" if self.checkpoints else None


def _on_cluster(jobs: dict[str, Problem], address: str) -> Iterator[Result]:
    """Not by joblib's Dask backend, which runs every job here if only one worker has started."""
    try:
        import distributed

        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (ImportError, OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler can be reached at {address} ({error}). Install Dask (pip install "
            "distributed) and start one, or leave out `scheduler`."
        ) from error
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        futures = {
            client.submit(partial(_work, key, job, number), pure=False): key
            for number, (key, job) in enumerate(jobs.items())
        }
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                yield future.result()
            except Exception as error:
                yield futures[future], FitError(f"the cluster reported {error!r}")


def _work(
    key: str,
    problem: Problem,
    number: int | None = None,
    *,
    state: Path | None = None,
    every: float = 0,
    bar: bool = False,
) -> Result:
    """One job. The process has a `number` if it is one of several, and then keeps to one thread."""
    saved = time.monotonic()

    def watch(schedule: Schedule) -> None:
        nonlocal saved
        show_fit(schedule, shown)
        if state and schedule.can_save and time.monotonic() - saved >= every:
            write_arrays(state, schedule.state())
            saved = time.monotonic()

    try:
        with fit_bar(bar) as shown:
            resume = read_arrays(state) if state and state.exists() else None
            threads = None if number is None else 1
            fit = fit_once(problem, watcher=watch, resume=resume, threads=threads, job=number or 0)
        return key, fit.to_arrays()
    except RunFolderError:
        raise
    except Exception as error:  # in a user's own prior or guide, say
        log.debug("A job failed", exc_info=True)
        return key, error
