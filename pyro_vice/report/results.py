"""A results paragraph, filled in from a run."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pyro_vice.phrases import counted
from pyro_vice.report.sentences.dimensions import in_words, seeds_sentence
from pyro_vice.report.sentences.people import group_sentences
from pyro_vice.report.sentences.scores import (
    describe_ceiling,
    explain_excess,
    score_interval,
    score_sentence,
    stored_ceiling,
)
from pyro_vice.runs.finding import finding
from pyro_vice.runs.run import Run
from pyro_vice.tasks.ceiling import Bounded

DESCRIBED = 8  # dimensions; the table has the others
_VERBS = {"feature": "was highest for", "continuum": "ran", "circle": "went"}


def results_paragraphs(run: Run, best: pd.DataFrame | None = None) -> list[str]:
    """On the dimensions, on prediction, and on whatever else was run. `best` are correlates."""
    summary = run.summary
    if "settings" not in summary:
        return []
    paragraphs = [
        [finding(run.dimension_table), *_dimensions(run, best), seeds_sentence(run)],
        [*_prediction(run), *_curve(run)],
        list(run.tables["hypothesis"]["sentence"]) if "hypothesis" in run.tables else [],
        [*_careless(run), *(group_sentences(run) if "groups" in summary else ())],
    ]
    return [text for each in paragraphs if (text := " ".join(filter(None, each)))]


def ceiling_of(run: Run) -> Bounded | None:
    """That of choices is worked out again if an earlier release stored it, which was biased."""
    scores = run.summary.get("scores", {}).get("validation", {})
    if "pairs" in scores or "ceiling_interval" in scores or run.split is None:
        return stored_ceiling(scores)
    return run.study_of(run.split.validation).ceiling


def _dimensions(run: Run, best: pd.DataFrame | None) -> list[str]:
    rows = in_words(run, 4).to_dict("records")
    firm = [row for row in rows if row.get("Status") != "tentative"]
    sentences = []
    for row in (described := (firm or rows)[:DESCRIBED]):
        name, kind = row["Dimension"], row["Kind"]
        measures = [f"{x.lower()} {row[x]}" for x in ("Share", "Reliability") if x in row]
        status = "tentative " * (not firm)
        sentence = (
            f"The {status}{kind} “{name}” ({', '.join(measures)}) {_VERBS[kind]} {row['Items']}"
        )
        if best is not None and name in best.index:
            sentence += (
                f"; its best correlate was {best['property'][name]} (r = {best['r'][name]:.2f})"
            )
        sentences.append(f"{sentence}.")
    others = "the tentative ones" if firm and described == firm else "the others"
    return sentences + [f"The table also gives {others}."] * (len(described) < len(rows))


def _prediction(run: Run) -> list[str]:
    summary, sentences = run.summary, []
    for key, scores in summary["scores"].items():
        if key.startswith("validation"):
            ceiling = ceiling_of(run) if key == "validation" else stored_ceiling(scores)
            sentences += [score_sentence(scores), *_against_ceiling(scores, ceiling)]
    if alone := summary["scores"].get("dimensions_alone") if run.dimensions else None:
        span = (span := score_interval(alone)) and f" (95% interval {span})"
        score = f"r = {alone['r']:.2f}" if "pairs" in alone else f"{alone['accuracy']:.1%}"
        sentences.append(f"The dimensions alone reached {score}{span}.")
    return sentences + ([summary["remainder"]["sentence"]] if "remainder" in summary else [])


def _against_ceiling(scores: Mapping[str, Any], ceiling: Bounded | None) -> list[str]:
    if "pairs" in scores:
        return [describe_ceiling(ceiling, "{:.2f}")]
    excess = explain_excess(ceiling, scores["accuracy"], scores.get("accuracy_error"))
    return [describe_ceiling(ceiling, "{:.1%}"), excess]


def _curve(run: Run) -> list[str]:
    if not run.dimensions or (curve := run.tables.get("dimension_curve")) is None:
        return []
    scores = curve["cross_entropy"]
    full = (
        f", against {curve['full_model'][0]:.3f} for the full model"
        if "full_model" in curve
        else ""
    )
    return [
        f"The held-out cross-entropy was {scores.iloc[0]:.3f} with no dimension and "
        f"{scores.iloc[-1]:.3f} with all that were found{full}."
    ]


def _careless(run: Run) -> list[str]:
    if "people" not in run.summary:
        return []
    careless, everyone = len(run.summary["people"]["careless"]), len(run.tables["participants"])
    return [
        f"Of {counted(everyone, 'participant')}, {careless or 'none'} probably answered without "
        "regard to the items."
    ]
