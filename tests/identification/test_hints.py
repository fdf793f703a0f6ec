import numpy as np
import pandas as pd
import pytest

from pyro_vice.errors import InputError
from pyro_vice.identification.hints import dimension_hints

ITEMS = ["polar_bear", "cat", "owl", "wren"]
EMBEDDING = pd.DataFrame({"furry": [3.0, 3, 0, 0], "winged": [0, 0, 2, 1], "dead": 0}, index=ITEMS)
FEATURES = pd.DataFrame(
    {"has fur": [0, 0, 1, 1], "flies": [1, 1, 0, 0], "hunts": [0, 1, 1, 1]},
    index=["wren", "owl", "cat", "Polar bear"],
)


def test_hints_are_collocations_matched_by_label():
    hints = dimension_hints(EMBEDDING, FEATURES)
    assert hints["furry"] == [("has fur", 1), ("hunts", pytest.approx(2 / 3))]
    assert hints["winged"] == [("flies", 0.75), ("hunts", pytest.approx(1 / 3 * 1 / 1.5))]
    assert hints["dead"] == []


def test_raters_are_averaged():
    doubter = FEATURES.assign(**{"has fur": 0})
    assert dict(dimension_hints(EMBEDDING, [FEATURES, doubter])["furry"])["has fur"] == 0.5


def test_unmatched_items_are_counted(caplog):
    assert dimension_hints(EMBEDDING, FEATURES[1:], top=1)["winged"] == [("flies", 1)]
    assert "1 of 4 items are in no feature table" in caplog.text


@pytest.mark.parametrize(
    ("embedding", "top", "message"),
    [
        (EMBEDDING.reset_index(drop=True), 5, "None of the items"),
        (-EMBEDDING, 5, "0 or more"),
        (EMBEDDING * np.nan, 5, "finite"),
        (EMBEDDING, 0, "`top` must be"),
    ],
)
def test_unusable_input(embedding, top, message):
    with pytest.raises(InputError, match=message):
        dimension_hints(embedding, FEATURES, top)
