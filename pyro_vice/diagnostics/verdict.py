"""All the checks that apply to a run, and their sum in plain words."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pyro_vice.data.judgments import Judgments
from pyro_vice.diagnostics import checks
from pyro_vice.diagnostics.checks import Check
from pyro_vice.diagnostics.mixing import check_chain, check_nuts
from pyro_vice.diagnostics.numeric import check_numbers
from pyro_vice.errors import InputError
from pyro_vice.inference.nuts import Chains
from pyro_vice.io.misreading import unconnected
from pyro_vice.posterior.prediction import Predictions
from pyro_vice.runs.run import Run

MAX_TRIPLETS = 50_000


@dataclass(frozen=True)
class Diagnosis:
    checks: tuple[Check, ...]

    @property
    def verdict(self) -> str:
        applied = [check for check in self.checks if check.passed is not None]
        failed = [check for check in applied if not check.passed]
        if not failed:
            return f"All {len(applied)} checks that apply found nothing wrong with this fit."
        advice = " ".join(check.advice for check in failed)
        return f"{len(applied) - len(failed)} of {len(applied)} checks passed. {advice}"


def diagnose(
    run: Run, test: Any = None, *, chains: Chains | None = None, seed: int = 0
) -> Diagnosis:
    """Check a run on `test` (default: its validation data) and against any NUTS `chains`."""
    judged, stored, scope = _held_out(run, test, seed)
    predictions = stored or run.predictions(judged)
    found, kinds = [checks.check_convergence(run), check_chain(run)], judged.by_response()
    for task, rows in kinds:
        own = checks.Evidence(judged[rows], predictions.of(rows))
        accuracy = checks.check_accuracy(own, run.model_name)
        each = [replace(accuracy, finding=f"{accuracy.finding} {scope}")]
        if task.response.is_numeric:
            each += check_numbers(run, own.judged, own.predictions, seed)
        else:
            own = checks.gather_evidence(run, own.judged, own.predictions, seed)
            each += checks.check_calibration(own), checks.check_repeats(own)
            each.append(checks.check_items(run, own))
        found += [replace(x, name=x.name + f" ({task.name})" * (len(kinds) > 1)) for x in each]
    found += (
        checks.check_loo(run, checks.Evidence(judged, predictions), seed),
        checks.check_sites(run),
    )
    if run.split is not None and (apart := unconnected(run.split.train)):
        found.append(Check("Connected items", False, apart, "Compare items only within a set."))
    return Diagnosis((*found, *([] if chains is None else check_nuts(run, chains, seed))))


def _held_out(run: Run, test: Any, seed: int) -> tuple[Judgments, Predictions | None, str]:
    stored = None
    if test is not None:
        judged = run.read(test)
        seen = run.seen(judged)
        if seen.all():
            raise InputError("The run was trained on every test triplet. Give held-out ones.")
        judged, scope = judged[~seen], f"They are from {judged.reading.source or 'the test data'}"
        scope += f", less {seen.sum():,} whose triplet was trained on." if seen.any() else "."
    elif run.split is None or not len(run.split.validation):
        raise InputError("This run holds no held-out judgments. Give some, as `test`.")
    else:
        judged, scope = run.split.validation, "They are from the validation data."
        stored = run.held_out if run.is_cross_validated else None
    order = np.random.default_rng(seed).permutation(len(judged.distinct.questions))
    rows = order[judged.distinct.group] < MAX_TRIPLETS
    return judged[rows], stored and stored.of(rows), scope
