"""The built-in example as a study: simulated people judge everyday things."""

import numpy as np
import pandas as pd

from pyro_vice.data.example import example_features
from pyro_vice.planning.simulation import simulate_choices

PARTICIPANTS, TRIALS_EACH, CATCH_EVERY = 40, 500, 50


def example_export() -> pd.DataFrame:
    """The simulated study as an experiment would write it, catch trials included."""
    count = PARTICIPANTS * TRIALS_EACH
    triplets = simulate_choices(example_features(), count)
    random = np.random.default_rng(1)
    judged = np.array(triplets.items)[triplets.indices]
    judged[::CATCH_EVERY, 1] = judged[::CATCH_EVERY, 0]
    shown = random.permuted(judged, axis=1)
    return pd.DataFrame(
        {
            "participant": [f"simulated_{row // TRIALS_EACH + 1:02}" for row in range(count)],
            "trial": np.arange(count) % TRIALS_EACH + 1,
            "left": shown[:, 0],
            "middle": shown[:, 1],
            "right": shown[:, 2],
            "odd_one": judged[:, 2],
        }
    )
