"""A fair SPoSE: its authors choose the penalty on held-out data, so the default does too."""

from pyro_vice.inference.problem import Problem
from pyro_vice.workflow.jobs import Runner

# Of the penalty that the size of the study suggests; the likeliest to be best come first.
FACTORS = (1.5, 1, 2.2, 0.7, 3.3)


def with_tuned_penalty(problem: Problem, runner: Runner) -> Problem:
    """Any other method, a penalty that was given, and the paper's recipe stay as they are."""
    given = problem.settings
    if given.method != "spose" or given.l1 is not None or given.recipe == "paper":
        return problem
    penalties = [round(factor * problem.resolved().l1, 3) for factor in FACTORS]
    jobs = [problem.varied(f"`l1={l1:g}`", l1=l1, folds=0, halves="none") for l1 in penalties]
    fits = {l1: fit for l1, fit in zip(penalties, runner.run(jobs), strict=True) if fit}
    # A fit with no dimension is the last resort, even where chance is the better guess.
    fits = {l1: fit for l1, fit in fits.items() if fit.kept} or fits
    usual, best = next(iter(fits)), min(fits, key=lambda l1: fits[l1].tuning_cross_entropy)
    # A small study keeps few rows for choosing, and their favourite is mostly luck.
    gains = fits[best].choosing.log_answers - fits[usual].choosing.log_answers
    gain, error = problem.split.choosing.mean_and_error(gains) if len(gains) else (0.0, None)
    return problem.varied(problem.label, l1=best if error and gain > 2 * error else usual)
