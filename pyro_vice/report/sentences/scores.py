"""Scores and the noise ceiling in words, the same wherever they are shown."""

import math
from collections.abc import Mapping
from typing import Any

from pyro_vice.phrases import counted
from pyro_vice.tasks.ceiling import Bounded


def describe_ceiling(ceiling: Bounded | None, form: str = "{:.3f}") -> str:
    if ceiling is None:
        return "Too few questions were repeated to give a noise ceiling."
    span = f"{form.format(ceiling.low)} to {form.format(ceiling.high)}"
    if ceiling.value is None:
        return f"The repeats are too few to fix the noise ceiling (90% interval: {span})."
    return f"The noise ceiling is {form.format(ceiling.value)} (90% interval: {span})."


def explain_excess(ceiling: Bounded | None, accuracy: float, error: float | None) -> str:
    """Why an accuracy with this standard error lies above the ceiling; nothing if it does not."""
    # Both are shown to three places, and what looks equal needs no explanation.
    if ceiling is None or round(accuracy, 3) <= round(ceiling.value or ceiling.high, 3):
        return ""
    if accuracy - 2 * (error or 0) <= ceiling.high:
        return "The accuracy lies above it, but within the sampling error of the two."
    return (
        "The accuracy lies above it, since it binds only a score on all the questions, by a model "
        "that was not trained on these answers and does not know who gave them."
    )


def score_interval(scores: Mapping[str, Any]) -> str:
    """The 95% interval of the accuracy or, by Fisher's z, of the r. Empty if there is none."""
    if scores.get("pairs", 0) > 3 and abs(scores["r"]) < 1:
        z, reach = math.atanh(scores["r"]), 1.96 / math.sqrt(scores["pairs"] - 3)
        return f"{math.tanh(z - reach):.2f} to {math.tanh(z + reach):.2f}"
    if not (error := scores.get("accuracy_error")):
        return ""
    low, high = scores["accuracy"] - 1.96 * error, scores["accuracy"] + 1.96 * error
    return f"{max(low, 0):.1%} to {min(high, 1):.1%}"


def stored_ceiling(scores: Mapping[str, Any]) -> Bounded | None:
    interval = scores.get("ceiling_interval")
    return Bounded(scores["noise_ceiling"], *interval) if interval else None


def describe_pair_scores(scores: Mapping[str, Any]) -> list[str]:
    """Sentences for the fields of `PairScores`."""
    ceiling = stored_ceiling(scores)
    sentences = [
        f"The predictions correlate with the mean answers for {counted(scores['pairs'], 'pair')} "
        f"at r = {scores['r']:.3f}, with an RMSE of {scores['rmse']:.3g} (guessing their mean: "
        f"{scores['chance_rmse']:.3g}).",
        describe_ceiling(ceiling),
    ]
    if ceiling and scores["r"] > ceiling.high:
        sentences.append(
            "The r lies above it, since the ceiling is for all the pairs and for a model that "
            "was fitted to other people."
        )
    return sentences


def score_sentence(scores: Mapping[str, Any]) -> str:
    """The held-out score of any kind of answer, for a paper."""
    span = (span := score_interval(scores)) and f"95% interval {span}; "
    if "pairs" in scores:
        return (
            f"Before it saw them, the model predicted the mean answers for {scores['pairs']:,} "
            f"held-out pairs at r = {scores['r']:.2f} ({span}RMSE = {scores['rmse']:.3g})."
        )
    return (
        f"Before it saw them, the model predicted {scores['accuracy']:.1%} of "
        f"{scores['judgments']:,} held-out judgments ({span}chance {scores['chance']:.1%})."
    )
