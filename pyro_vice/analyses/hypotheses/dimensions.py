"""What became of the dimensions that a hypothesis named in the prior."""

from collections.abc import Sequence

from pyro_vice.analyses.agreement import correlations
from pyro_vice.data.hypothesis import Property, membership
from pyro_vice.phrases import quoted
from pyro_vice.posterior.frozen import Posterior
from pyro_vice.runs.summary import Summary

AGREEMENT = 0.5  # a named dimension that follows its column less is flagged


def add_named_dimensions(
    summary: Summary, posterior: Posterior, hypothesis: Sequence[Property]
) -> None:
    values, names = membership(hypothesis)
    r, kept = correlations(values, posterior.embedding), posterior.dimensions
    found = summary["hypothesis"] = {
        name: float(r[row, kept.index(name)]) if name in kept else None
        for row, name in enumerate(names)
    }
    summary["notes"].append(
        "The hypothesis steered the dimensions, and so any weights on them. For dimensions that "
        "rest on the choices alone, fit without it. The verdicts do not depend on the dimensions."
    )
    if pruned := [name for name in names if name not in kept]:
        summary["notes"].append(
            f"No dimension of the embedding is named {quoted(pruned, 8)}. That is no verdict: a "
            "free dimension or the remainder may have taken its place."
        )
    for name, value in found.items():
        if value is not None and value < AGREEMENT:
            summary["warnings"].append(
                f"The dimension {name!r} has moved away from the hypothesis (r = {value:.2f}), "
                "so its name may mislead."
            )
