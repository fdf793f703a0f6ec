"""The built-in example: everyday things, with model-labelled features."""

import pandas as pd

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


def example_features() -> pd.DataFrame:
    """Items x features: the embedding that the example's choices come from."""
    columns = {
        feature: dict.fromkeys(typical.split(), 1.9) | dict.fromkeys(partial.split(), 1.1)
        for feature, (typical, partial) in _FEATURES.items()
    }
    frame = pd.DataFrame(columns).fillna(0.0).sort_index()
    return frame.rename(index=lambda name: name.replace("_", " ")).rename_axis("item")
