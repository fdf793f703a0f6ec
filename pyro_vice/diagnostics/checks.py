"""Single checks of a fit. Each says what it found, and what follows if that is bad."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pyro_vice.data.judgments import Judgments
from pyro_vice.diagnostics.conversion import arviz, to_arviz
from pyro_vice.phrases import counted, quoted
from pyro_vice.posterior.frozen import central_interval
from pyro_vice.posterior.prediction import Predictions, predict_each
from pyro_vice.posterior.scores import score_predictions
from pyro_vice.runs.run import Run
from pyro_vice.tasks.choice import calibration

REPLICATES = 200
MIN_REPEATED = 20
# With enough data every model is wrong, so a check fails only by a margin that matters.
MARGIN = 0.03
HIGH_K, MIN_LOO_DRAWS = 0.7, 25  # with fewer draws, no tail can be fitted


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool | None  # None where it does not apply
    finding: str
    advice: str = ""  # what follows from a failure; other checks have none
    values: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.passed or self.passed is None:
            object.__setattr__(self, "advice", "")


class Evidence(NamedTuple):
    """Held-out judgments, and what the model says of them."""

    judged: Judgments
    predictions: Predictions
    replicates: np.ndarray = np.zeros(0)  # of `judged.distinct.counts`, each from one draw


def gather_evidence(run: Run, judged: Judgments, stored: Predictions | None, seed: int) -> Evidence:
    """A final fit has seen its validation rows, so only `stored` predictions can score those."""
    model, random = run.predictor, np.random.default_rng(seed)
    asked, (_, counts, group) = judged, judged.distinct
    if known := model.design.people:  # each stranger answers as one of the people who are known
        own = np.arange(len(judged)) if judged.participants is None else judged.participants
        codes, names = pd.factorize(own)
        is_known = np.isin(names.astype(str), known) & (judged.participants is not None)
        names = np.where(is_known, names.astype(str), random.choice(known, len(names)))
        asked = replace(judged, participants=names[codes])
    cells = (group[:, None] * counts.shape[1] + np.arange(counts.shape[1])).ravel()
    replicates: list[np.ndarray] = []
    while len(replicates) < REPLICATES:  # few draws are used again
        for each in predict_each(model, asked, model.each(REPLICATES, seed, False)):
            chances = np.take_along_axis(each.chances, judged.question_order(), 1).astype(float)
            votes = random.multinomial(judged.weights, chances / chances.sum(1, keepdims=True))
            replicates.append(np.bincount(cells, votes.ravel()).reshape(counts.shape))
    return Evidence(judged, stored or run.predictions(judged), np.array(replicates, np.int32))


def check_sites(run: Run) -> Check:
    """Not a test: it reports the latent sites that have one value, or one a dimension."""
    sites = dict(run.posterior.sites)
    sites |= {f"the full model's {k}": v for k, v in run.full.sites.items()} if run.full else {}
    values, found = {}, []
    for name, draws in sites.items():
        draws = draws.astype(float)
        values[name] = draws.mean(0)
        if draws[0].size == 1:
            low, high = central_interval(draws.ravel(), 0.9)
            found.append(f"{name} {draws.mean():.3g} (90%: {low:.3g} to {high:.3g})")
        elif draws[0].size:
            span = f"{values[name].min():.3g} to {values[name].max():.3g}"
            found.append(f"{name}, {draws[0].size:,} means from {span}")
    finding = "; ".join(found) or "The model has none but the weights"
    return Check("Other parameters", None, f"{finding}.", values=values)


def check_convergence(run: Run) -> Check:
    name = "Convergence"
    if run.history is None:
        return Check(name, None, "This run holds no training history.")
    history = run.history
    search = history[history["stage"].isin(["explore", "train"])]["loss"].to_numpy()
    quarter = max(1, len(search) // 4)
    gain = float(search[-2 * quarter :][:quarter].mean() - search[-quarter:].mean())
    final = history[history["stage"] == history["stage"].iloc[-1]]["dimensions"]
    last = final.iloc[-max(2, len(final) // 4) :]
    steady = last.max() - last.min() <= 0.05 * last.max()
    return Check(
        name,
        bool(run.summary["training"]["converged"] and steady),
        f"The ELBO gained {gain:.4f} nats a judgment over the last quarter of the search, and the "
        f"number of dimensions with a significant item ended "
        f"{'steady' if steady else 'still changing'} ({last.min()} to {last.max()}).",
        "Training had not settled: fit again with more `epochs`.",
        {"elbo_gain": gain},
    )


def check_accuracy(evidence: Evidence, model: str) -> Check:
    scores = score_predictions(evidence.judged, evidence.predictions)
    return Check(
        "Held-out prediction",
        scores.beats_chance(),
        f"{model.capitalize()}: {scores.against_chance()}, and cross-entropy "
        f"{scores.cross_entropy:.3f} on {counted(scores.judgments, 'judgment')}.",
        "The model is not clearly better than chance: do not interpret its dimensions.",
        {"cross_entropy": scores.cross_entropy},
    )


def check_calibration(evidence: Evidence) -> Check:
    judged, predictions, _ = evidence
    counts, chances = judged.distinct.counts, predictions.by_question(judged)
    predicted, chosen, shown = calibration(judged, predictions).T
    error = float(np.average(np.abs(chosen - predicted), weights=shown))
    times, best = counts.sum(1), chances.argmax(1)
    confidence = float(np.average(chances.max(1), weights=times))
    surplus = counts[np.arange(len(best)), best] - times * chances.max(1)
    # The standard error treats a triplet's repeats as one unit.
    gap, noise = surplus.sum() / judged.total, np.linalg.norm(surplus) / judged.total
    return Check(
        "Calibration",
        bool(abs(gap) < max(MARGIN, 3 * noise)),
        f"The model gives its first choice {confidence:.3f} on average, and people chose it "
        f"{confidence + gap:.3f} of the time. Over ten bins, probabilities are off by {error:.3f}.",
        f"Its probabilities are too {'timid' if gap > 0 else 'confident'}: try `pyro-vice tune`.",
        {"gap": float(gap), "calibration_error": error},
    )


def check_repeats(evidence: Evidence) -> Check:
    name = "Posterior predictive: repeated triplets"
    repeated = evidence.judged.distinct.counts.sum(1) > 1
    count = int(repeated.sum())
    if count < MIN_REPEATED:
        return Check(name, None, f"Only {counted(count, 'held-out triplet')} had repeats.")

    def agreement(counts: np.ndarray) -> float:
        times = counts.sum(1)
        return float(np.mean((counts * (counts - 1)).sum(1) / (times * (times - 1))))

    observed = agreement(evidence.judged.distinct.counts[repeated])
    expected = [agreement(counts[repeated]) for counts in evidence.replicates]
    mean, (low, high) = float(np.mean(expected)), np.quantile(expected, [0.025, 0.975])
    return Check(
        name,
        bool(abs(observed - mean) < max(MARGIN, 3 * np.std(expected))),
        f"Two judgments of one triplet agree {observed:.3f} of the time; the model expects "
        f"{mean:.3f} (95%: {low:.3f} to {high:.3f}), over {count:,} triplets.",
        "People agree more than the model expects, so it misses some structure; more data may "
        "reveal it."
        if observed > mean
        else "People agree less than the model expects: it may be overfitted, or they may differ.",
        {"observed": observed, "expected": mean},
    )


def check_items(run: Run, evidence: Evidence) -> Check:
    judged, size = evidence.judged, len(run.items)
    questions, counts, group = judged.distinct
    cells, items = [], []  # each option of each question, once for each item that it points at
    for task, rows, _ in judged.parts():
        asked = np.unique(group[rows])
        for option, columns in enumerate(task.columns):
            cells += [asked * counts.shape[1] + option] * len(columns)
            items += [questions[asked, column] for column in columns]
    cell, item = np.concatenate(cells), np.concatenate(items)
    shown = np.bincount(item, counts.sum(1)[cell // counts.shape[1]], size)
    observed, *others = (
        np.bincount(item, x.ravel()[cell], size) for x in (counts, *evidence.replicates)
    )
    copies = np.array(others)
    surplus, tested = observed - copies.mean(0), shown > 0
    z = np.maximum(np.abs(surplus) - 0.5, 0) / np.maximum(copies.std(0), 0.5)
    clear = (z > ndtri(1 - 0.025 / tested.sum())) & (np.abs(surplus) > MARGIN * shown)
    misfits = [run.items[row] for row in np.argsort(-z) if clear[row]]
    outside = float(np.mean(z[tested] > 1.96))
    return Check(
        "Posterior predictive: items",
        bool(len(misfits) <= 0.01 * tested.sum()),
        f"How often an item is chosen lies outside the model's 95% interval for {outside:.1%} of "
        f"{tested.sum():,} items. Clear misfits: {quoted(misfits) or 'none'}.",
        f"Treat the weights of {quoted(misfits, 3)} with care.",
        {"outside": outside, "misfits": misfits},
    )


def check_loo(run: Run, evidence: Evidence, seed: int) -> Check:
    name = "PSIS-LOO"
    if run.split is None or len(list(run.predictor.each(MIN_LOO_DRAWS))) < MIN_LOO_DRAWS:
        return Check(name, None, f"It needs {MIN_LOO_DRAWS} posterior draws and the training data.")
    data = to_arviz(run, model="full" if run.full else "dimensions", draws=400, seed=seed)
    # Rectified draws can give a trial one likelihood, and ArviZ cannot fit a tail to a constant.
    values = data["log_likelihood"]["choice"].values
    values += np.random.default_rng(seed).normal(0, 1e-6, values.shape)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the finding says the same
        loo = arviz.loo(data, pointwise=True, reff=1.0)
    k = np.asarray(loo.pareto_k)
    total = int(run.split.train.weights[data["observed_data"]["trial"].values].sum())
    estimate = -float(loo.elpd_loo if hasattr(loo, "elpd_loo") else loo.elpd) / total
    high = float(np.mean(k > HIGH_K))
    actual, _ = evidence.judged.mean_and_error(-evidence.predictions.log_answers)
    return Check(
        name,
        high <= 0.05,
        f"Cross-entropy {estimate:.3f} (s.e. {loo.se / total:.3f}) on {total:,} training "
        f"judgments, beside {actual:.3f} held out, which counts for more. Pareto k is above "
        f"{HIGH_K} for {high:.1%}.",
        "Single judgments sway the fit, so ignore the LOO estimate.",
        {"cross_entropy": estimate, "high_k": high},
    )
