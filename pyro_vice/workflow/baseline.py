"""A fair SPoSE: its authors choose the penalty on held-out data, so the default does too."""

from pyro_vice.inference.problem import Problem
from pyro_vice.workflow.jobs import Runner

FACTORS = (0.7, 1, 1.5, 2.2, 3.3)  # of the penalty that the size of the study suggests


def with_tuned_penalty(problem: Problem, runner: Runner) -> Problem:
    """Any other method, a penalty that was given, and the paper's recipe stay as they are."""
    given = problem.settings
    if given.method != "spose" or given.l1 is not None or given.recipe == "paper":
        return problem
    penalties = [round(factor * problem.resolved().l1, 3) for factor in FACTORS]
    jobs = [problem.varied(f"`l1={l1:g}`", l1=l1, folds=0, halves="none") for l1 in penalties]
    fits = runner.run(jobs)
    # A fit with no dimension is the last resort, even where chance is the better guess.
    _, _, best = max(
        (bool(fit.kept), -fit.tuning_cross_entropy, l1)
        for fit, l1 in zip(fits, penalties, strict=True)
        if fit is not None
    )
    return problem.varied(problem.label, l1=best)
