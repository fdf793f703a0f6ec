import numpy as np
import pandas as pd
import pytest

from pyro_vice import InputError, assumed_run, simulate_choices
from pyro_vice.planning import assumed

TABLE = pd.DataFrame(
    {"kind": list("abc") * 6, "size": np.arange(18) + 1.0, "hue": np.arange(18) * 140 % 360},
    pd.Index([f"item{row}" for row in range(18)], name="item"),
)


@pytest.mark.parametrize(("task", "accuracy"), [("odd-one-out", 0.6), ("anchor", 0.85)])
def test_assumed_dimensions_predict_as_well_as_was_asked(task, accuracy):
    truth = assumed_run(TABLE, circles=["hue"], accuracy=accuracy, task=task)
    assert truth.posterior.kinds == ("continuum", "circle", "feature", "feature", "feature")
    assert list(truth.embedding["hue"]) == pytest.approx(list(TABLE["hue"]), abs=1e-3)
    scores = truth.score(simulate_choices(truth, 8000))
    assert scores.accuracy == pytest.approx(accuracy, abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"accuracy": 0.9}, "between 0.33, which is chance, and 0.7"),
        ({"circles": ["tint"]}, "names 'tint'"),
        ({"task": "similarity"}, "only for choices"),
    ],
)
def test_what_cannot_be_assumed(options, message):
    with pytest.raises(InputError, match=message):
        assumed_run(TABLE[["kind"]], **options)


def test_plan_counts_the_dimensions_that_a_study_establishes(command, tmp_path, monkeypatch):
    monkeypatch.setattr(assumed, "SIZES", 1)
    TABLE.to_csv(tmp_path / "items.csv")
    options = "--trials", 2000, "--scenarios", 1, "--out", tmp_path / "plan.csv"
    printed = command("plan", f"{tmp_path / 'items.csv'}:size", *options).out
    assert "continuum: 'size'" in printed
    assert list(pd.read_csv(tmp_path / "plan.csv").iloc[0]) == [2000, 1, 1, 1, 1, 1]
    assert (tmp_path / "plan.png").exists()
