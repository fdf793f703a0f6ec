"""The built-in example: simulated people judge everyday things by model-labelled features."""

import numpy as np
import pandas as pd

from pyro_vice.data.simulation import simulate_choices

# Typical members, then partial ones.
_FEATURES = {
    "animal": ("dog cat horse cow sparrow eagle duck bee salmon whale crab frog", "teddy_bear"),
    "food": ("apple banana carrot bread cheese pizza soup cake", "salmon crab tea duck"),
    "vehicle": ("car bus bicycle train airplane helicopter canoe ferry", "horse skateboard"),
    "tool": ("hammer saw wrench shovel scissors knife", "spoon pan rake ladder"),
    "clothing": ("shirt coat boot scarf hat swimsuit", "umbrella blanket"),
    "plant": ("oak rose fern cactus seaweed", "apple banana carrot rake shovel bee"),
    "water": ("salmon whale crab canoe ferry swimsuit seaweed", "duck frog umbrella bathtub"),
    "flying": ("sparrow eagle airplane helicopter kite", "duck bee ball"),
    "home": ("sofa bed lamp table bathtub blanket", "pan spoon cat ladder teddy_bear tea"),
    "play": ("ball kite teddy_bear skateboard dice", "bicycle canoe dog"),
}
PARTICIPANTS, TRIALS_EACH, CATCH_EVERY = 40, 500, 50


def example_features() -> pd.DataFrame:
    """Items x features: the embedding that the example's choices come from."""
    columns = {
        feature: dict.fromkeys(typical.split(), 1.9) | dict.fromkeys(partial.split(), 1.1)
        for feature, (typical, partial) in _FEATURES.items()
    }
    frame = pd.DataFrame(columns).fillna(0.0).sort_index()
    return frame.rename(index=lambda name: name.replace("_", " ")).rename_axis("item")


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
