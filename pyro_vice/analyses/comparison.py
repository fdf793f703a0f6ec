"""Paired comparisons of runs on held-out judgments."""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from pyro_vice.analyses.clusters import clustered_variance
from pyro_vice.data.judgments import Judgments
from pyro_vice.errors import InputError, warn
from pyro_vice.posterior.frozen import Floats
from pyro_vice.posterior.prediction import Predictions, predict
from pyro_vice.runs.run import UNAVERAGED, Run
from pyro_vice.runs.summary import DIMENSIONS, FULL_MODEL
from pyro_vice.tasks.ceiling import divergence_bias
from pyro_vice.tasks.choice import correct

# The t-test treats two fits as fixed, but one seed may find a weak dimension that another misses.
# Two seeds were measured to differ by up to this many nats an item, over all training judgments...
SEED_NOISE_AN_ITEM = 1.5
SEED_NOISE = (0.003, 0.03)  # ...within these bounds for one judgment
MODELS = ("dimensions", "full")
_PARTS = {
    "prior": ("prior", "spike", "slab", "pi", "scale", "l1"),
    "guide": ("guide",),
    "search": ("recipe", "pruning"),
}
COLUMNS = ("first", "second", "measure", "first_mean", "second_mean", "difference", "se", "t", "p")


class _Measure(NamedTuple):
    """A score for each of some judgments."""

    judged: Judgments
    values: Floats

    @property
    def weights(self) -> Floats:
        """They sum to 1, and every distinct question counts the same."""
        _, counts, question = self.judged.distinct
        return self.judged.weights / counts.sum(1)[question] / len(counts)

    @property
    def mean(self) -> float:
        return float(self.weights @ self.values)


def compare_runs(
    runs: Mapping[str, Run],
    test: Any = None,
    *,
    model: str | None = None,
    average: bool = False,
    **reading: Any,
) -> pd.DataFrame:
    """Differences, first less second, between each two runs, with a paired two-sided t-test.

    `model` is "dimensions" or "full". By default it is the one in which the runs differ, and
    `attrs["model"]` and `attrs["differences"]` say which and how.

    Means are over distinct questions. The standard error, and the 95% interval from `low` to
    `high`, treat the questions as a sample and, where the judgments name several, the people too.
    Judgments that any run was trained on are set aside, and counted in `attrs["set_aside"]`.
    Without `test`, the rows that all the runs held out are used. `preferred` names the better run
    where p < 0.05 and the difference exceeds `seed_noise`, which is what seeds alone could give:
    0.003 to 0.03 by the size of the study, or less where the runs' own seeds show less.
    """
    if not isinstance(runs, Mapping):
        raise InputError('Give the runs with their names, as in {"plain": a, "informed": b}.')
    if len(runs) < 2:
        raise InputError("Name two different runs or more to compare.")
    first = next(iter(runs.values()))
    if test is None and any(run.task != first.task for run in runs.values()):
        raise InputError("These runs were fitted to different tasks. Compare them on a `test`.")
    differences = _differences(runs)
    if model not in (None, *MODELS):
        raise InputError(f"`model` must be one of {', '.join(MODELS)}, not {model!r}.")
    if model == "dimensions" or (model is None and differences):
        runs = {name: run.dimensions_alone() for name, run in runs.items()}
    set_aside: dict[str, int] = {}
    if test is None:
        if average and any(run.is_cross_validated and run.seeds for run in runs.values()):
            warn(UNAVERAGED)
            average = False
        judged, predictions = _shared_held_out(runs, average)
    else:
        judged, set_aside = _unseen(runs, first.read(test, **reading), reading)
        predictions = {
            name: predict(run.models(average), _onto(run, judged), 4 * run.draws)
            for name, run in runs.items()
        }
    measures = {name: _measures(judged, each) for name, each in predictions.items()}
    variances = {name: _seed_variance(run, judged, average) for name, run in runs.items()}
    rows = []
    for a, b in itertools.combinations(runs, 2):
        noise = max(SEED_NOISE[0], 2 * (variances[a] + variances[b]) ** 0.5)
        rows += [_test(a, b, m, measures[a][m], measures[b][m], noise) for m in measures[a]]
    table = pd.DataFrame(rows)
    table.attrs = {"set_aside": set_aside, "judgments": judged.total}
    scored = FULL_MODEL if any(run.full for run in runs.values()) else DIMENSIONS
    table.attrs |= {"model": scored, "differences": differences}
    return table


def _differences(runs: Mapping[str, Run]) -> list[str]:
    """The parts of the dimensions' model that are not the same in all the runs.

    The full model would hide such a difference: it has no guide, and its remainder makes up for
    a poor prior.
    """

    def parts(run: Run) -> dict[str, Any]:
        if not (settings := run.summary.get("settings")):
            return {"origin": run.summary.get("imported_from", "")}
        return {
            "origin": None,
            **{part: [settings.get(name) for name in names] for part, names in _PARTS.items()},
            "likelihood": [x for x in run.posterior.likelihood if x != "dot"],
            "features": run.summary.get("features", {}).get("used", False),
        }

    first, *others = map(parts, runs.values())
    return [k for k in first if any(one.get(k, first[k]) != first[k] for one in others)]


def _unseen(
    runs: Mapping[str, Run], judged: Judgments, reading: dict[str, Any]
) -> tuple[Judgments, dict[str, int]]:
    """The test judgments that every run can fairly predict, and the rows set aside, by reason."""
    bases = {run.id_base for run in runs.values()} - {None}
    if len(bases) > 1 and judged.reading.id_base is not None and reading.get("id_base") is None:
        raise InputError(
            "Some of these runs counted ids from 0, and some from 1. Say how the test data count "
            "them, with `id_base`."
        )
    set_aside = dict(judged.reading.set_aside)
    for name, run in runs.items():
        if run.split is None:
            warn(f"{name} does not record its training rows, so they cannot be set aside.")
        known = np.asarray(np.isin(judged.items, run.items)[judged.indices].all(1))
        if not known.all() and reading.get("unknown") != "skip":
            raise InputError(
                f"{name} lacks items that the test data show. Check that the runs label their "
                "items alike, or add `unknown='skip'` to set such rows aside."
            )
        judged = _without(judged, ~known, f"item unknown to {name}", set_aside)
        judged = _without(
            judged, run.seen(_onto(run, judged)), f"{name} was trained on it", set_aside
        )
    if len(judged.distinct.questions) < 2:
        reasons = ", ".join(f"{count:,} because {why}" for why, count in set_aside.items())
        raise InputError(
            f"Fewer than 2 test triplets are left (set aside: {reasons or 'none'}). Compare on "
            "triplets that no run was trained on."
        )
    return judged, set_aside


def _shared_held_out(
    runs: Mapping[str, Run], average: bool
) -> tuple[Judgments, dict[str, Predictions]]:
    """The validation rows that all the runs held out, and what each predicted for them."""
    splits = {name: run.split for name, run in runs.items() if run.split is not None}
    if len(splits) == len(runs):
        # The first fold's rows come first, so a run with fewer folds has a part of another's.
        fewest = min(splits.values(), key=lambda split: len(split.validation))
        rows = np.arange(len(fewest.validation))
        judged = fewest.validation[rows]
        if len(rows) > 1 and all(
            split.validation.items == judged.items
            and np.array_equal(split.validation.indices[rows], judged.indices)
            for split in splits.values()
        ):
            each = {k: run.predictions(splits[k].validation, average) for k, run in runs.items()}
            return judged, {name: predictions.of(rows) for name, predictions in each.items()}
    raise InputError("These runs do not share their validation data. Give `test`.")


def _without(triplets: Judgments, rows: np.ndarray, why: str, tally: dict[str, int]) -> Judgments:
    if rows.any():
        tally[why] = int(rows.sum())
    return triplets[~rows]


def _onto(run: Run, triplets: Judgments) -> Judgments:
    positions = pd.Index(run.items).get_indexer(pd.Index(triplets.items))
    return replace(triplets, indices=positions[triplets.indices], items=run.items)


def _measures(judged: Judgments, predictions: Predictions) -> dict[str, _Measure]:
    measures = {"log_score": _Measure(judged, predictions.log_answers)}
    task, rows = judged.by_response()[0]
    judged, predictions = judged[rows], predictions.of(rows)
    if task.response.is_numeric and judged.values is not None:
        errors = (judged.values - predictions.chances[:, 0]) ** 2
        return measures | {"squared_error": _Measure(judged, errors)}
    measures["accuracy"] = _Measure(judged, correct(predictions).astype(float))
    _, counts, question = judged.distinct
    total = counts.sum(1)
    if (total > 1).sum() > 1:
        # Over a question's judgments, this log ratio averages to its KL divergence.
        chosen, repeated = (question, judged.question_order().argmin(1)), total[question] > 1
        expected = total[question] * np.maximum(predictions.by_question(judged)[chosen], 1e-30)
        bias = np.median(divergence_bias([votes for _, votes in judged.choice_counts(2)]))
        ratios = np.log(counts[chosen] / expected)[repeated]
        measures["kl"] = _Measure(judged[repeated], ratios - bias)
    return measures


def _seed_variance(run: Run, judged: Judgments, average: bool) -> float:
    """Of the mean log score across seeds: from the run's own, or else from the study's size."""
    if len(run.seeds) > 1:
        each = (predict(seed, _onto(run, judged), run.draws) for seed in run.models(True))
        scores = [_Measure(judged, predictions.log_answers).mean for predictions in each]
        return float(np.var(scores, ddof=1)) / len(run.models(average))
    if run.split is None:  # made elsewhere, so it is taken as it is
        return 0.0
    gap = min(SEED_NOISE[1], SEED_NOISE_AN_ITEM * len(run.items) / run.split.train.total)
    return gap**2 / 8  # two such runs then differ by `gap` at two standard deviations


def _error(measure: _Measure) -> tuple[float, float]:
    """The standard error of the mean, and its degrees of freedom."""
    judged, scores = measure.judged, (measure.values, measure.weights)
    question = judged.distinct.group
    variance, freedom = clustered_variance(*scores, question)
    if judged.participants is not None and len(judged.people) > 1:
        person = pd.factorize(judged.participants)[0]
        by_person, among_people = clustered_variance(*scores, person)
        # Both variances hold the noise of one person's answer to one question.
        twice, _ = clustered_variance(*scores, pd.factorize(question * len(judged) + person)[0])
        variance = max(variance, by_person, variance + by_person - twice)
        freedom = min(freedom, among_people)
    return variance**0.5, freedom


def _test(
    a: str, b: str, measure: str, first: _Measure, second: _Measure, noise: float
) -> dict[str, Any]:
    difference = _Measure(first.judged, first.values - second.values)
    mean, (error, freedom) = difference.mean, _error(difference)
    t = mean / error if error else np.sign(mean) * np.inf if mean else 0.0
    p, margin = 2 * stdtr(freedom, -abs(t)), stdtrit(freedom, 0.975) * error
    if measure == "squared_error":  # a small gain in nats is half the share by which this falls
        noise *= first.mean + second.mean
    clear = p < 0.05 and abs(mean) > noise
    better = a if (mean > 0) != (measure in ("kl", "squared_error")) else b
    values = a, b, measure, first.mean, second.mean, mean, error, t, p
    return dict(zip(COLUMNS, values, strict=True)) | {
        "triplets": len(first.judged.distinct.questions),
        "preferred": better if clear else "",
        "low": mean - margin,
        "high": mean + margin,
        "people": len(first.judged.people),
        "seed_noise": noise,
    }
