"""Results as plain text."""

from collections.abc import Mapping
from typing import Any

from pyro_vice.phrases import counted
from pyro_vice.runs.run import Run


def describe_run(run: Run) -> str:
    summary = run.summary
    lines = [f"{counted(len(run.dimensions), 'dimension')}, with their top items"]
    width = max(map(len, run.dimensions))
    for (name, items), facts in zip(run.top_items().items(), summary["dimensions"], strict=True):
        measures = {"reproducibility": "seeds", "split_half": "halves"}
        agreement = [f"{word} {facts[key]:.2f}" for key, word in measures.items() if key in facts]
        r = f"(r: {', '.join(agreement)})  " if agreement else ""
        lines.append(f"  {name:<{width}}  {r}{', '.join(items)}")
    lines.append("")
    for key in ("validation", "seed_average"):
        if scores := summary["scores"].get(key):
            lines.append(describe_scores(scores, scores["rows"]))
    if seeds := summary.get("seeds"):
        lines.append(
            f"Across {len(seeds['seeds'])} seeds: {seeds['dimensions_mean']:.1f} dimensions "
            f"(sd {seeds['dimensions_sd']:.2f}), {seeds['consensus_dimensions']} in their "
            f"consensus. The median model is seed {summary['seed']}."
        )
        for kind in ("kept", "pruned"):
            if share := seeds[f"reproducible_{kind}"]:
                lines.append(f"  {share['mean']:.0%} of {kind} dimensions reproduce at r > 0.8")
    if halves := summary.get("halves"):
        lines.append(
            f"Across halves of the {halves['by']}: {halves['reliable']:.0%} of the dimensions "
            "agree at r > 0.8"
        )
    return "\n".join([*lines, *summary["notes"]])


def describe_scores(scores: Mapping[str, Any], rows: str) -> str:
    lines = [
        f"On {counted(scores['judgments'], 'judgment')} ({rows}):",
        f"  accuracy {scores['accuracy']:.4f} (chance {scores['chance']:.2f}), "
        f"cross-entropy {scores['cross_entropy']:.4f}",
    ]
    if scores.get("ties", 0) >= 0.01:
        lines.append(
            f"  on {scores['ties']:.0%} the model's top choices tie, which counts as wrong"
        )
    if scores["kl"] is not None:
        lines.append(
            f"  noise ceiling {scores['noise_ceiling']:.4f} and KL {scores['kl']:.4f}, from the "
            f"{counted(scores['repeated_triplets'], 'repeated triplet')} among them"
        )
        if scores["judgments"] < 10 * scores["repeated_triplets"]:
            lines[-1] += " (few repeats inflate both)"
    return "\n".join(lines)
