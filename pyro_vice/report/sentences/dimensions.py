"""What a run found, and how far to trust it, in the same words wherever it is shown."""

import pandas as pd

from pyro_vice.analyses.agreement import REPRODUCIBLE
from pyro_vice.analyses.trust import RELIABLE
from pyro_vice.runs.run import Run
from pyro_vice.settings import CIRCLE, CONTINUUM, FEATURE

_MEANINGS = {
    CONTINUUM: "Along a continuum, items are alike as far as they are near.",
    CIRCLE: "A circle is an order that closes, as hues do.",
    FEATURE: "A feature is something that items have or lack.",
}


def in_words(run: Run, count: int = 6) -> pd.DataFrame:
    """The `dimension_table` as text, with `count` items. What was not measured is left out."""
    table = run.dimension_table
    words = pd.DataFrame({"Dimension": table["dimension"], "Kind": table["kind"]})
    if table["share"].notna().any():
        words["Share"] = table["share"].map(lambda x: f"{x:.0%}" if x > 0.005 else "<1%")
    words["Reliability"] = list(map(_correlation, table["reliability"]))
    if "seeds" in run.summary:
        words["Seeds"] = list(map(_correlation, _over_seeds(run)))
    if table["reliability"].notna().any():
        words["Status"] = ["tentative" if each else "established" for each in tentative(run)]
    return words.assign(Items=list(run.outlines(count).values()))


def tentative(run: Run) -> list[bool]:
    """For each dimension, whether it was checked and is not established."""
    table = run.dimension_table
    return list(table["reliability"].notna() & ~table["established"])


def kinds_explained(run: Run) -> str:
    return " ".join(text for kind, text in _MEANINGS.items() if kind in run.posterior.kinds)


def measures_explained(run: Run) -> str:
    """What the columns of `in_words` mean."""
    columns, sentences = in_words(run), []
    if "Share" in columns:
        sentences.append(
            "A dimension's share is how much of the prediction is lost without it"
            + ("; shares need not add up to 100%." if len(columns) > 1 else ".")
        )
    if "Status" in columns:
        sentences.append(
            f"Its reliability is its correlation between two halves of the {halved(run)}. It is "
            f"established if that reaches {RELIABLE} and a fresh search in a half finds it again; "
            "otherwise it is tentative, and may not recur in a new study."
        )
    if "Seeds" in columns:
        sentences.append("Seeds is its mean correlation with its best match in the other fits.")
    return " ".join(sentences)


def halved(run: Run) -> str:
    return run.summary["halves"]["by"] if "halves" in run.summary else "data"


def seeds_sentence(run: Run) -> str:
    """How the seeds agree. It counts the reported dimensions, as the table shows them."""
    if not (seeds := run.summary.get("seeds")):
        return ""
    sentence = (
        f"The {len(seeds['seeds'])} seeds gave {seeds['dimensions_mean']:.1f} dimensions on "
        f"average (SD {seeds['dimensions_sd']:.2f})."
    )
    values = _over_seeds(run)
    return sentence + bool(values) * (
        f" Of the {len(values)} reported, {sum(r > REPRODUCIBLE for r in values)} recurred in the "
        f"other seeds at a mean r above {REPRODUCIBLE}."
    )


def _over_seeds(run: Run) -> list[float]:
    return [row["reproducibility"] for row in run.summary["dimensions"]]


def _correlation(r: float) -> str:
    """A dimension that has no partner has an r of zero."""
    return "not checked" if pd.isna(r) else "not found" if r < 0.005 else f"{r:.2f}"
