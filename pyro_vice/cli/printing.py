"""Results as plain text."""

from collections.abc import Mapping
from textwrap import shorten
from typing import Any

import pandas as pd

from pyro_vice.data.judgments import Judgments
from pyro_vice.phrases import captions, counted, quoted
from pyro_vice.report.sentences.scores import (
    describe_ceiling,
    describe_pair_scores,
    explain_excess,
    stored_ceiling,
)
from pyro_vice.runs.run import Run

_KINDS = {
    "graded": "Numbers, read as amounts",
    "categorical": "Words, read as categories",
    "classes": "Classes, also tested together",
}


def describe_run(run: Run) -> str:
    summary = run.summary
    lines = [f"{counted(len(run.dimensions), 'dimension')}, with their top items"]
    lines = lines if run.dimensions else ["No dimension is clear enough to be named."]
    width = max(map(len, run.dimensions), default=0)
    short = dict(zip(run.items, captions(run.items), strict=True))
    for (name, items), facts in zip(run.top_items().items(), summary["dimensions"], strict=True):
        measures = {"seeds": facts.get("reproducibility"), "halves": facts.get("split_half")}
        agreement = [f"{word} {r:.2f}" for word, r in measures.items() if r is not None]
        r = f"(r: {', '.join(agreement)})  " if agreement else ""
        lines.append(f"  {name:<{width}}  {r}{', '.join(short[item] for item in items)}")
    lines.append("")
    for key, scores in sorted(summary["scores"].items(), key=lambda x: x[0] == "seed_average"):
        if key.startswith(("validation", "seed_average")):
            lines.append(describe_scores(scores, scores["rows"], run.model_name))
    if "remainder" in summary:
        lines.append(summary["remainder"]["sentence"])
    if seeds := summary.get("seeds"):
        lines.append(
            f"Across {len(seeds['seeds'])} seeds: {seeds['dimensions_mean']:.1f} dimensions "
            f"(sd {seeds['dimensions_sd']:.2f}), {seeds['consensus_dimensions']} in their "
            f"consensus. The median model is seed {summary['seed']}."
        )
        shares = {"kept": seeds["reproducible_kept"], "pruned": seeds["reproducible_pruned"]}
        for kind, share in shares.items():
            if share:
                lines.append(f"  {share['mean']:.0%} of {kind} dimensions reproduce at r > 0.8")
    if halves := summary.get("halves"):
        lines.append(
            f"Across halves of the {halves['by']}: {halves['reliable']:.0%} of the dimensions "
            "agree at r > 0.8"
        )
    if "hypothesis" in run.tables:
        lines += ["", describe_verdicts(run.tables["hypothesis"]), ""]
    if "people" in summary:
        lines += ["", "People (participants.csv)", *_indented(summary["people"]["sentences"])]
    if "groups" in summary:
        lines += ["", "Groups (groups.csv)", *_indented(summary["groups"]["sentences"])]
    if summary["notes"] and lines[-1]:
        lines.append("")
    return "\n".join([*lines, *summary["notes"]])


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
            f"  KL {scores['kl']:.4f} (90% interval: {interval[0]:.3f} to {interval[1]:.3f}) on "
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
