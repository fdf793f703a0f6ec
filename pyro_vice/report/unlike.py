"""Which participant is most unlike the others?"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyro_vice.phrases import counted
from pyro_vice.posterior.prediction import predict
from pyro_vice.runs.privacy import codes_for
from pyro_vice.runs.run import Run
from pyro_vice.tasks.choice import shared_credit

FEWEST_PEOPLE, FEWEST_ROWS, DRAWS = 3, 10, 2


class Unlike(NamedTuple):
    participant: str
    code: str
    sentence: str


@lru_cache(1)  # the page and two of its plots ask
def most_unlike(run: Run) -> Unlike | None:
    """The one whose answers most clearly agree less than the median person's with the dimensions.

    The dimensions are everyone's, so they stand for the majority even where no question recurs.
    """
    judged, is_own = run.judgments, "likelihood" in run.summary.get("own_objects", ())
    if judged is None or len(judged.people) < FEWEST_PEOPLE or is_own or not run.dimensions:
        return None
    task, rows = judged.by_response()[0]
    own = judged[rows]
    chances = predict(run.posterior, own, DRAWS).chances
    people = pd.Series(own.participants, dtype=str)
    counts = pd.Series(own.weights).groupby(people).sum()
    if task.response.is_numeric:
        pairs = pd.DataFrame({"given": own.values, "expected": chances[:, 0]}).groupby(people)
        agreement = pairs.corr()["given"].xs("expected", level=1)
        claim = "their {} correlate with the dimensions' predictions at r = {:.2f}, against {:.2f}"
    else:
        agreement = pd.Series(shared_credit(chances) * own.weights).groupby(people).sum() / counts
        claim = "of their {}, {:.0%} are those that the dimensions predict, against {:.0%}"
    ids = run.tables["participants"]["participant"] if "participants" in run.tables else None
    codes = codes_for(list(map(str, judged.people if ids is None else ids)))
    agreement = agreement[(counts >= FEWEST_ROWS) & counts.index.isin(codes)].dropna()
    if len(agreement) < FEWEST_PEOPLE:
        return None
    person = str(((agreement - agreement.median()) * np.sqrt(counts)).idxmin())
    code = codes[person]
    facts = counted(int(counts[person]), "answer"), agreement[person], agreement.median()
    sentence = f"Participant {code} is the most unlike the others: {claim.format(*facts)}"
    sentence += " for the median person."
    if ids is None and code != person:
        sentence += " People are numbered in the order of the data."
    return Unlike(person, code, sentence)
