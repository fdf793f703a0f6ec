"""Work that goes to a folder: checkpoints while it runs, and taking it up again."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from pyro_vice.errors import NoDimensionsError
from pyro_vice.inference.devices import devices_for
from pyro_vice.runs.folder import OutputFolder, Plan
from pyro_vice.runs.opening import load_run
from pyro_vice.runs.run import Run
from pyro_vice.runs.storage import write_run
from pyro_vice.workflow.jobs import Runner
from pyro_vice.workflow.preparation import Study

log = logging.getLogger(__name__)

Work = Callable[[Study, Runner], Run]


@contextmanager
def working_in(folder: OutputFolder, study: Study, runner: Runner, plan: Plan) -> Iterator[bool]:
    """Lock the folder and keep `runner`'s checkpoints there. Yield False if `plan` is finished."""
    plan = _on_its_device(plan, study, runner)
    with folder.claim(study.inputs):
        if not folder.begin(plan):
            log.info(f"{folder.path} is already finished.")
            yield False
            return
        runner.checkpoints = folder.checkpoints
        try:
            yield True
        except NoDimensionsError:
            folder.discard_checkpoints()  # resuming would only end here again
            raise
        if runner.failures:
            log.warning("Repeat with `resume=True` to try the failed fits again.")
        else:
            folder.discard_checkpoints()


def run_in(folder: OutputFolder, study: Study, runner: Runner, work: Work, plan: Plan) -> Run:
    """Do `work` and store its run, or open the run if the folder has it already."""
    with working_in(folder, study, runner, plan) as has_work:
        if not has_work:
            own = study.problem.settings.own_objects().get("likelihood")
            return load_run(folder.path, likelihood=own)
        run = work(study, runner)
        run = replace(run, summary=run.summary | {"plan": _on_its_device(plan, study, runner)})
        folder.publish(lambda staging: write_run(run, staging))
    return run


def _on_its_device(plan: Plan, study: Study, runner: Runner) -> Plan:
    """With what "auto" means here, so that a run is not resumed on another kind of device."""
    if runner.scheduler:
        return plan
    return plan | {"device": devices_for(study.problem.settings.device, study.problem.rows)[0].type}
