"""Checks of a fit to answers that are numbers, such as ratings."""

import numpy as np
from scipy.special import ndtri

from pyro_vice.data.judgments import Judgments
from pyro_vice.diagnostics.checks import Check
from pyro_vice.phrases import quoted
from pyro_vice.planning.simulation import answer
from pyro_vice.posterior.prediction import Predictions
from pyro_vice.posterior.rules import rule_of
from pyro_vice.runs.run import Run
from pyro_vice.tasks.pair_scores import pair_means

# With enough data every model is wrong, so a check fails only by a margin that matters.
SLOPE_MARGIN, SHARE_MARGIN, ITEM_MARGIN = 0.15, 0.05, 0.25
DRAWS = 50


def check_numbers(run: Run, judged: Judgments, predictions: Predictions, seed: int) -> list[Check]:
    observed, predicted = pair_means(judged), pair_means(judged, predictions.chances[:, 0])
    return [
        _check_slope(observed, predicted),
        _check_scale(run, judged, seed),
        _check_items(judged, observed, predicted),
    ]


def _check_slope(observed: np.ndarray, predicted: np.ndarray) -> Check:
    x, y = predicted - predicted.mean(), observed - observed.mean()
    if len(x) < 3 or not np.ptp(x):
        return Check("Calibration", None, "The predictions for the held-out pairs do not vary.")
    slope = float(x @ y / (x @ x))
    error = float(np.linalg.norm(x * (y - slope * x)) / (x @ x))
    return Check(
        "Calibration",
        abs(slope - 1) < max(SLOPE_MARGIN, 3 * error),
        f"The pairs' mean answers rise by {slope:.2f} (s.e. {error:.2f}) for each unit that the "
        "model predicts; 1 is right.",
        f"Its predictions are too {'timid' if slope > 1 else 'extreme'}: try `pyro-vice tune`.",
        {"slope": slope},
    )


def _check_scale(run: Run, judged: Judgments, seed: int) -> Check:
    model, random = run.predictor, np.random.default_rng(seed)
    rules = [rule_of(model, draw) for draw in model.each(DRAWS, seed, mirrored=False)]
    given, simulated = np.asarray(judged.values), np.asarray(answer(rules, judged, random).values)
    # Halfway between the simulated steps, so that rounding to them makes no gap.
    steps = np.unique(simulated)
    cuts = (steps[1:] + steps[:-1]) / 2
    below = [np.searchsorted(np.sort(x), cuts) / len(x) for x in (given, simulated)]
    gap = float(np.abs(below[0] - below[1]).max(initial=0))
    units = min(len(judged.distinct.questions), len(judged))
    return Check(
        "Posterior predictive: use of the scale",
        gap < max(SHARE_MARGIN, 1.5 / units**0.5),
        f"The shares of real and of simulated answers below a value differ by at most {gap:.3f}.",
        "People use the scale otherwise than the model does, so its expected answers may be off.",
        {"gap": gap},
    )


def _check_items(judged: Judgments, observed: np.ndarray, predicted: np.ndarray) -> Check:
    items, size = judged.distinct.questions[:, :2].ravel(), len(judged.items)
    misses = np.repeat(observed - predicted - np.mean(observed - predicted), 2)
    pairs = np.bincount(items, minlength=size)
    means = np.bincount(items, misses, size) / pairs.clip(1)
    z = np.abs(means) * np.sqrt(pairs) / (misses.std() + 1e-12)
    tested = np.count_nonzero(pairs)
    clear = (z > ndtri(1 - 0.025 / tested)) & (np.abs(means) > ITEM_MARGIN * observed.std())
    misfits = [judged.items[row] for row in np.argsort(-z) if clear[row]]
    return Check(
        "Posterior predictive: items",
        bool(len(misfits) <= 0.01 * tested),
        f"Of {tested:,} items, those whose pairs are clearly predicted too high or too low: "
        f"{quoted(misfits) or 'none'}.",
        f"Treat the weights of {quoted(misfits, 3)} with care.",
        {"misfits": misfits},
    )
