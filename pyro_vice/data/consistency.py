"""How far people agree with themselves."""

import numpy as np
import pandas as pd

from pyro_vice.data.judgments import Judgments


def self_agreement(judgments: Judgments) -> pd.DataFrame:
    """A row for each participant who answered some question more than once.

    `questions` counts those questions. `agreement` is the chance that two of the person's answers
    to one of them have the same first choice, in whatever order the items were shown. Ratings are
    left out.
    """
    judgments = judgments if judgments.values is None else judgments[np.isnan(judgments.values)]
    rows = pd.DataFrame(
        {
            "participant": judgments.participants,
            "question": judgments.distinct.group,
            "choice": judgments.question_order().argmin(axis=1),
            "times": judgments.weights.astype(float),
        }
    )
    alike = rows.groupby(["participant", "question", "choice"], sort=False)["times"].sum()
    counts = pd.DataFrame({"times": alike, "pairs": alike * (alike - 1)})
    asked = counts.groupby(level=["participant", "question"], sort=False).sum()
    asked = asked[asked["times"] > 1]
    shares = asked["pairs"] / (asked["times"] * (asked["times"] - 1))
    return shares.groupby(level="participant").agg(questions="size", agreement="mean")
