"""Results as plain text."""

from collections.abc import Mapping
from textwrap import shorten, wrap
from typing import Any

import numpy as np
import pandas as pd

from pyro_vice.data.judgments import Judgments
from pyro_vice.phrases import counted, quoted
from pyro_vice.report.sentences.dimensions import (
    in_words,
    measures_explained,
    seeds_sentence,
)
from pyro_vice.report.sentences.people import group_sentences
from pyro_vice.report.sentences.scores import (
    describe_ceiling,
    describe_pair_scores,
    explain_excess,
    stored_ceiling,
)
from pyro_vice.runs.finding import finding
from pyro_vice.runs.run import Run

_KINDS = {
    "graded": "Numbers, read as amounts",
    "categorical": "Words, read as categories",
    "classes": "Classes, also tested together",
}


def describe_run(run: Run) -> str:
    summary = run.summary
    lines = [finding(run.dimension_table)]
    if run.dimensions:
        lines += [*_as_table(in_words(run)), *_wrapped(measures_explained(run)), *_curve(run)]
    lines.append("")
    for key, scores in summary["scores"].items():
        if key.startswith(("validation", "seed_average")):
            lines.append(describe_scores(scores, scores["rows"], run.model_name))
    if "remainder" in summary:
        lines.append(summary["remainder"]["sentence"])
    if "seeds" in summary:
        lines.append(
            f"{seeds_sentence(run)} The run is that of the median seed, {summary['seed']}."
        )
    if "hypothesis" in run.tables:
        lines += ["", describe_verdicts(run.tables["hypothesis"]), ""]
    if "people" in summary:
        lines += ["", "People (participants.csv)", *_indented(summary["people"]["sentences"])]
    if "groups" in summary:
        lines += ["", "Groups (groups.csv)", *_indented(group_sentences(run))]
    if summary["notes"] and lines[-1]:
        lines.append("")
    return "\n".join([*lines, *summary["notes"]])


def _as_table(table: pd.DataFrame) -> list[str]:
    columns = [[str(name).lower(), *values] for name, values in table.items()]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return _indented(["  ".join(row).rstrip() for row in zip(*padded, strict=True)])


def _curve(run: Run) -> list[str]:
    if (curve := run.tables.get("dimension_curve")) is None:
        return []
    rows = np.unique(np.geomspace(1, len(curve), 8).round().astype(int) - 1)
    shown = curve if len(curve) <= 10 else curve.iloc[rows]
    scores = dict(zip(map(str, shown["dimensions"]), shown["cross_entropy"], strict=True))
    if "full_model" in curve:
        scores["full model"] = curve["full_model"][0]
    table = {"dimensions": ["cross-entropy"]} | {k: [f"{v:.3f}"] for k, v in scores.items()}
    title = "Why this many? The error on held-out judgments, where lower is better:"
    return ["", title, *_as_table(pd.DataFrame(table))]


def _wrapped(text: str) -> list[str]:
    return _indented(wrap(text, 96))


def _indented(sentences: list[str]) -> list[str]:
    return [f"  {sentence}" for sentence in sentences]


def describe_strangers(run: Run, judgments: Judgments) -> str:
    """Who got their own prediction and who the population's; nothing for a run of pooled people."""
    if not (counts := run.known_people(judgments)):
        return ""
    if judgments.participants is None:
        return "The file names no participants, so every row got the population's prediction."
    return (
        f"The run knows {counts['known_people']:,} of these participants, who got their own "
        f"predictions; {counts['unknown_people']:,} unknown got the population's "
        f"({counted(counts['unknown_rows'], 'row')})."
    )


def describe_scores(scores: Mapping[str, Any], rows: str, model: str) -> str:
    title = f"{model.capitalize()}, on {counted(scores['judgments'], 'judgment')} ({rows}):"
    if "pairs" in scores:
        return "\n".join([title, *_indented(describe_pair_scores(scores))])
    lines = [
        title,
        f"  accuracy {scores['accuracy']:.4f} (chance {scores['chance']:.2f}), "
        f"cross-entropy {scores['cross_entropy']:.4f}",
    ]
    if guessing := scores.get("chance_cross_entropy"):
        lines[-1] += f" (chance {guessing:.2f})"
    if error := scores.get("cross_entropy_error"):
        lines.append(f"  their standard errors are {scores['accuracy_error']:.4f} and {error:.4f}")
    if scores.get("ties", 0) >= 0.01:
        lines.append(
            f"  on {scores['ties']:.0%} the model's top choices tie, which counts as wrong"
        )
    if interval := scores.get("kl_interval"):
        lines.append(
            f"  KL {scores['kl']:.3f} (90% interval: {interval[0]:.3f} to {interval[1]:.3f}) on "
            f"{counted(scores['repeated_triplets'], 'repeated triplet')}; 0 is a perfect match"
        )
    if ceiling := stored_ceiling(scores):
        excess = explain_excess(ceiling, scores["accuracy"], scores["accuracy_error"])
        lines += _indented([text for text in (describe_ceiling(ceiling), excess) if text])
    return "\n".join(lines)


def describe_verdicts(table: pd.DataFrame) -> str:
    labels = [
        shorten(name, 40, placeholder=" ...") if kind == "classes" else name
        for name, kind in zip(table["column"], table["kind"], strict=True)
    ]
    width = max(map(len, labels))
    lines = [
        "Do the answers follow the hypothesis? (hypothesis.csv has a sentence for each column)",
        f"  {'':<{width}}  {'verdict':<10}{'effect':>7}{'95% interval':>18}{'p':>9}",
    ]
    for label, row in zip(labels, table.itertuples(), strict=True):
        interval = f"{row.low:.2f} to {row.high:.2f}"
        lines.append(
            f"  {label:<{width}}  {row.verdict:<10}{row.effect:7.2f}{interval:>18}{row.p:9.4f}"
        )
    lines.append(
        "  Effects are log odds, and p compares a column with its shuffles. Absent rules out an "
        f"effect of {table['smallest_effect'].iloc[0]:g}."
    )
    for kind, words in _KINDS.items():
        if names := list(table.loc[table["kind"] == kind, "column"]):
            lines.append(f"  {words}: {quoted(names)}")
    return "\n".join([*lines, *(f"  {note}" for note in table["note"] if note)])
