"""Work that goes to a folder: checkpoints while it runs, and taking it up again."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from pyro_vice.errors import NoDimensionsError
from pyro_vice.inference.devices import choose_device
from pyro_vice.runs.folder import OutputFolder, claim
from pyro_vice.runs.opening import load_run
from pyro_vice.runs.run import Run
from pyro_vice.runs.storage import write_run
from pyro_vice.workflow.jobs import Runner
from pyro_vice.workflow.preparation import Study

log = logging.getLogger(__name__)

Work = Callable[[Study, Runner], Run]


@contextmanager
def working_in(
    path: str | os.PathLike[str],
    study: Study,
    runner: Runner,
    plan: dict[str, Any],
    resume: bool,
    overwrite: bool,
) -> Iterator[OutputFolder | None]:
    """Lock the folder and keep `runner`'s checkpoints there. Yield None if `plan` is finished."""
    if not runner.scheduler:
        choose_device(study.problem.settings.device)
    with claim(path, resume, overwrite, study.inputs) as folder:
        if not folder.begin(plan):
            yield None
            return
        runner.checkpoints = folder.checkpoints
        try:
            yield folder
        except NoDimensionsError:
            folder.discard_checkpoints()  # resuming would only end here again
            raise
        if runner.failures:
            log.warning("Repeat with `resume=True` to try the failed fits again.")
        else:
            folder.discard_checkpoints()


def run_in(
    path: str | os.PathLike[str],
    study: Study,
    runner: Runner,
    work: Work,
    plan: dict[str, Any],
    resume: bool,
    overwrite: bool,
) -> tuple[Run, bool]:
    """Do `work` and store its run. Also says whether the folder had it already."""
    with working_in(path, study, runner, plan, resume, overwrite) as folder:
        if folder is None:
            own = study.problem.settings.own_objects().get("likelihood")
            return load_run(path, likelihood=own), True
        run = work(study, runner)
        run = replace(run, summary=run.summary | {"plan": plan})
        folder.publish(lambda staging: write_run(run, staging))
    return run, False
