"""What a run holds. `Run` adds what can be done with it, and `storage` its folder."""

from dataclasses import dataclass, field

import pandas as pd

from pyro_vice.data.splits import Split
from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.posterior.prediction import Predictions
from pyro_vice.runs.summary import Summary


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
