"""What a run holds. `Run` adds what can be done with it, and `storage` its folder."""

from dataclasses import dataclass, field

import pandas as pd

from pyro_vice.data.splits import Split
from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.posterior.prediction import Predictions
from pyro_vice.runs.summary import Summary

# The tables that follow from a run's other fields.
DERIVED = ("embedding", "dimensions", "history", "consensus", "reproducibility", "tuning")


@dataclass(frozen=True, eq=False)
class Record:
    posterior: Posterior  # of the dimensions
    summary: Summary = field(default_factory=Summary)
    full: Posterior | None = None  # of the full model, which has the remainder or the people
    unpruned: Posterior | None = None
    history: pd.DataFrame | None = None
    # The rows that the final fit saw, and those that the score rests on. After cross-validation
    # the second are among the first.
    split: Split | None = None
    seeds: tuple[Posterior, ...] = ()  # every seed's dimensions, if there are several
    full_seeds: tuple[Posterior, ...] = ()  # and their full models
    consensus: Posterior | None = None
    hypothesis: Floats | None = None
    features: Floats | None = None
    names: dict[str, str] = field(default_factory=dict)  # dimension -> the user's name for it
    named_at: dict[str, str] = field(default_factory=dict)  # when each was typed, or cleared
    labels: dict[str, str] = field(default_factory=dict)  # item -> what is shown in its place
    # For the validation rows, from fits that had not seen them: the full model's predictions,
    # and those of the dimensions alone.
    held_out: Predictions | None = None
    held_out_alone: Predictions | None = None
    people: dict[str, Floats] = field(default_factory=dict)  # the draws behind participants.csv
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # each is saved as NAME.csv

    def __post_init__(self) -> None:
        own = {name: table for name, table in self.tables.items() if name not in DERIVED}
        object.__setattr__(self, "tables", self._derived_tables() | own)

    def _derived_tables(self) -> dict[str, pd.DataFrame]:
        """As in the folder, where dimensions keep their labels when the user names them."""
        summary = self.summary
        tables = {
            "embedding": _embedding_table(self.posterior),
            "dimensions": self.dimension_table.assign(dimension=list(self.posterior.dimensions)),
        }
        if self.history is not None:
            tables["history"] = self.history
        if self.consensus is not None:
            tables["consensus"] = _embedding_table(self.consensus)
        is_halved = summary.get("settings", {}).get("halves") in ("participants", "trials")
        if "seeds" in summary or is_halved:
            rows = [{**row, "kept": True} for row in summary["dimensions"]]
            pruned = summary["seeds"]["pruned"] if "seeds" in summary else []
            tables["reproducibility"] = pd.DataFrame(rows + [{**x, "kept": False} for x in pruned])
        if "tuning" in summary:
            tables["tuning"] = pd.DataFrame(summary["tuning"]["fits"])
        return tables

    @property
    def dimension_table(self) -> pd.DataFrame:
        """A row for each dimension: its kind, share, reliability, and whether it is established.

        What a run did not measure is NaN, and then no dimension is established.
        """
        labels = self.posterior.dimensions
        facts = pd.DataFrame(self.summary.get("dimensions", ())).reindex(
            range(len(labels)), columns=["share", "split_half", "established"]
        )
        is_judged = facts["established"].notna()  # before format 3, halves meant something else
        return pd.DataFrame(
            {
                "dimension": [self.names.get(label, label) for label in labels],
                "kind": self.posterior.kinds,
                "share": facts["share"].astype(float),
                "reliability": facts["split_half"].astype(float).where(is_judged),
                "established": facts["established"].eq(True),
            }
        )


def _embedding_table(posterior: Posterior) -> pd.DataFrame:
    frame = pd.DataFrame(posterior.embedding, columns=list(posterior.dimensions))
    frame.insert(0, "item", posterior.items, allow_duplicates=True)
    frame.attrs["kinds"] = dict(zip(posterior.dimensions, posterior.kinds, strict=True))
    return frame
