"""What a larger study would buy, forecast from a pilot.

Each scenario takes one posterior draw as the truth, lets it answer the further trials, refits,
and scores the refit and the pilot on more of its answers.
"""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from pyro_vice.data.judgments import Judgments, join
from pyro_vice.errors import InputError
from pyro_vice.inference.assembly import design_of
from pyro_vice.models.model import ViceModel
from pyro_vice.models.rule import ChoiceRule
from pyro_vice.models.together import kept_together
from pyro_vice.planning.questions import Questions
from pyro_vice.planning.simulation import answer
from pyro_vice.posterior.frozen import Draw, Posterior
from pyro_vice.posterior.prediction import predict
from pyro_vice.posterior.rules import Asked, rule_of
from pyro_vice.runs.rebuilding import model_of, sample_model
from pyro_vice.runs.run import Run
from pyro_vice.settings import PERSONAL
from pyro_vice.tasks.choice import correct
from pyro_vice.workflow.progress import job_bar

SCENARIOS = 6
MOST_SIZES = 5
STEPS, DRAWS = 600, 50  # of one refit
SCORED_TRIALS = 30_000
COMPARED_ITEMS = 100  # among which the similarities are judged
MASS = 0.9
MOST_SCALING = 3  # of the scenarios' gains, if they all happen to lie near the pilot's estimate
WORTHWHILE = 0.01  # nats, for twice the trials


def forecast_study(
    run: Run, trials: int, *, scenarios: int = SCENARIOS, seed: int = 0, progress: bool = False
) -> pd.DataFrame:
    """A row for each total number of `trials`, from the pilot's to the number given.

    The further trials are random ones of the pilot's kind, and participants are pooled.

        gain                      the expected fall in held-out cross-entropy, in nats
        gain_lower, gain_upper    its 90% interval
        gain_limit                the gain that endless trials would give
        accuracy                  the expected held-out accuracy
        similarity_r              the correlation of the estimated choice similarities with the true
        similarity_error          their root mean square error
    """
    pilot, pooled = _pilot(run)
    pilot.require_choices("A forecast")
    _check(pilot, trials, scenarios, seed)
    sizes = _sizes(pilot.total, trials)
    random = np.random.default_rng(seed)
    compared = np.sort(random.permutation(len(run.items))[:COMPARED_ITEMS])
    bar = job_bar(1 + scenarios * (len(sizes) - 1), progress)

    def refit(judgments: Judgments, start: Draw, length: int = 1) -> Posterior:
        seed = int(random.integers(2**31))
        model = sample_model(pooled, judgments, start, length * STEPS, length * DRAWS, seed)
        bar.update()
        return model

    with bar:
        # The pilot is sampled afresh, since its run may have no chain, or may know each person.
        before = refit(pilot, run.predictor.typical(DRAWS)[-1], length=3)
        draws, rows = list(before.each(scenarios)), []
        for number, draw in enumerate(draws):
            truth = rule_of(before, draw)
            test = _more_like(pilot, truth, SCORED_TRIALS, random)
            further = _more_like(pilot, truth, trials - pilot.total, random)
            scores = [_scores(before, truth, test, compared)]
            start = draws[number - scenarios // 2]  # a real fit does not start at the truth
            for size in sizes[1:]:
                after = refit(join([pilot, further[: size - pilot.total]]), start)
                scores.append(_scores(after, truth, test, compared))
                *_, start = after.each(DRAWS)
            table = pd.DataFrame(scores).assign(trials=sizes)
            loss = table.pop("cross_entropy")
            rows.append(table.assign(gain=loss[0] - loss, gain_limit=loss[0] - _loss(truth, test)))
    return _summarise(pd.concat(rows), scenarios, _gain_limit(before, pilot, random))


def advice(table: pd.DataFrame) -> str:
    """Where more data stop paying, in a sentence."""
    trials, gain = table["trials"].to_numpy(), table["gain"].to_numpy()
    # In nats a doubling. A step shorter than that must not promise more than the whole gain.
    rates = np.minimum(np.diff(gain) / np.diff(np.log2(trials)), gain[-1])
    paying = np.flatnonzero(rates >= WORTHWHILE)
    rule = f"twice the trials lower the cross-entropy by less than {WORTHWHILE} nats"
    if trials[-1] < 1.5 * trials[0]:
        return f"To see where more data stop paying, ask for {2 * trials[0]:,} trials or more."
    if not len(paying):
        return f"More data already pay little: beyond the pilot's {trials[0]:,}, {rule}."
    if paying[-1] < len(rates) - 1:
        return (
            f"More data stop paying at about {trials[paying[-1] + 1]:,} trials: from there, {rule}."
        )
    return (
        f"More data still pay at {trials[-1]:,} trials, where a doubling has gained "
        f"{rates[-1]:.3f} nats; they stop paying when {rule}."
    )


def _scores(
    model: Posterior, truth: ChoiceRule, test: Judgments, items: np.ndarray
) -> dict[str, float]:
    predictions, pairs = predict(model, test), np.triu_indices(len(items), 1)
    rules = [rule_of(model, draw) for draw in model.each(DRAWS // 2)]
    estimated, true = (kept_together(each, items)[pairs] for each in (rules, [truth]))
    return {
        "cross_entropy": -float(predictions.log_answers.mean()),
        "accuracy": float(correct(predictions).mean()),
        "similarity_r": float(np.corrcoef(estimated, true)[0, 1]),
        "similarity_error": float(np.sqrt(np.mean((estimated - true) ** 2))),
    }


def _loss(rule: ChoiceRule, test: Judgments) -> float:
    return -float(Asked(test, rule.design).predict(rule)[1].mean(dtype=float))


def _gain_limit(model: Posterior, pilot: Judgments, random: np.random.Generator) -> float:
    """What knowing the truth would gain. That needs no refit, so many draws can be the truth."""
    truths = [rule_of(model, draw) for draw in model.each(2 * DRAWS)]
    tests = [_more_like(pilot, truth, SCORED_TRIALS // DRAWS, random) for truth in truths]
    least = np.mean([_loss(truth, test) for truth, test in zip(truths, tests, strict=True)])
    return -float(predict(model, join(tests)).log_answers.mean() + least)


def _pilot(run: Run) -> tuple[Judgments, ViceModel]:
    """The run's judgments, and its model without what it knows of each person."""
    model = model_of(run, as_full=True)
    if model is None or run.split is None or run.predictor.is_point:
        raise InputError(
            "A forecast needs a pilot's judgments and its model's uncertainty. This run is a point "
            "estimate, was imported or enlarged, or had a prior of your own. Give one that "
            "`pyro-vice fit` made with the default method."
        )
    pilot = run.split.train if "validation_reading" in run.summary["data"] else run.judgments
    assert pilot is not None
    parts = tuple(part for part in run.predictor.likelihood if part not in PERSONAL)
    return pilot, model.with_likelihood(parts, design_of(pilot, parts))


def _check(pilot: Judgments, trials: int, scenarios: int, seed: int) -> None:
    most = min(Questions(task, len(pilot.items)).most_planned for task in pilot.tasks)
    if not isinstance(trials, int | np.integer) or not pilot.total < trials <= most:
        raise InputError(
            f"`trials` is the study's total, the pilot's {pilot.total:,} included, so it must be "
            f"a whole number above that and at most {most:,}; not {trials}."
        )
    if not 2 <= scenarios <= DRAWS or seed < 0:
        raise InputError(f"`scenarios` must be between 2 and {DRAWS}, and `seed` 0 or more.")


def _sizes(pilot: int, last: int) -> list[int]:
    """From the pilot's to the last, by about doubling, in round numbers."""
    steps = int(np.clip(round(math.log2(last / pilot)), 3, MOST_SIZES))
    between = (int(float(f"{size:.2g}")) for size in np.geomspace(pilot, last, steps + 1)[1:-1])
    return sorted({pilot, *(size for size in between if pilot < size < last), last})


def _more_like(
    pilot: Judgments, truth: ChoiceRule, count: int, random: np.random.Generator
) -> Judgments:
    """Random trials, in the pilot's mixture of tasks, answered by `truth`."""
    like = pilot[random.choice(len(pilot), count, p=pilot.weights / pilot.total)]
    indices = like.indices.copy()
    for task, rows, items in like.parts():
        asked = Questions(task, len(pilot.items)).uniform(len(items), random)
        indices[rows] = asked[:, :1]
        indices[rows, : task.size] = asked
    return answer([truth], replace(like, indices=indices, votes=None, columns={}), random)


def _summarise(rows: pd.DataFrame, scenarios: int, limit: float) -> pd.DataFrame:
    # Truths differ much in how far they are from the pilot's estimate, and little in the share of
    # that gap which more trials close. So only the share is taken from the few scenarios.
    limit = max(limit, 0)
    rows["gain"] *= limit / max(rows["gain_limit"].mean(), limit / MOST_SCALING, 1e-6)
    by_size = rows.groupby("trials")
    if by_size["gain"].std().max() > max(limit, WORTHWHILE):
        raise InputError(
            "This pilot is too small to forecast from: its scenarios differ by more than all that "
            f"there is to gain ({limit:.3f} nats). Give a pilot with more items or more trials."
        )
    table = by_size.mean().assign(gain_limit=limit)
    # On average, more trials cannot harm, nor do more than knowing the truth.
    table["gain"] = table["gain"].clip(0, limit).cummax()
    # For one more scenario, which is the real study; not for the scenarios' mean.
    reach = by_size["gain"].std() * stats.t.ppf(0.5 + MASS / 2, scenarios - 1)
    reach *= math.sqrt(1 + 1 / scenarios)
    table = table.assign(gain_lower=table["gain"] - reach, gain_upper=table["gain"] + reach)
    gains = ["gain", "gain_lower", "gain_upper", "gain_limit"]
    return table[[*gains, "accuracy", "similarity_r", "similarity_error"]].reset_index()
