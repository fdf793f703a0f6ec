import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax

import pyro_vice
from pyro_vice import InputError, forecast_study, simulate_choices
from pyro_vice.planning import forecast


@pytest.fixture(autouse=True)
def short_chains(monkeypatch):
    monkeypatch.setattr(forecast, "STEPS", 200)
    monkeypatch.setattr(forecast, "SCORED_TRIALS", 5000)


def test_the_forecast_matches_what_a_planted_study_goes_on_to_gain(
    command, planted, judgments, fitted, tmp_path
):
    pilot = pyro_vice.fit_embedding(judgments[:500], folds=1, sampler_steps=800, halves="none")
    pilot.save(tmp_path / "pilot")
    sizes = "--trials", 5000, "--scenarios", 3
    printed = command("plan", tmp_path / "pilot", *sizes, "--out", tmp_path / "plan.csv").out
    table = pd.read_csv(tmp_path / "plan.csv")
    first, last = table.iloc[0], table.iloc[-1]
    assert (first["trials"], first["gain"], last["trials"]) == (500, 0, 5000)
    assert table["similarity_r"].is_monotonic_increasing
    assert table["similarity_error"].is_monotonic_decreasing

    test = simulate_choices(planted, 10_000, seed=1)
    before, after = pilot.score(test), fitted.score(test)
    gain = before.cross_entropy - after.cross_entropy
    assert last["gain"] == pytest.approx(gain, rel=0.5)
    assert last["gain_lower"] < gain < last["gain_upper"]
    assert last["accuracy"] == pytest.approx(after.accuracy, abs=0.08)
    a, b, c = planted.to_numpy()[test.indices.T]
    least = -log_softmax([(a * b).sum(1), (a * c).sum(1), (b * c).sum(1)], axis=0)[0].mean()
    assert last["gain_limit"] == pytest.approx(before.cross_entropy - least, rel=0.5)
    assert "too faint to show in the pilot" in printed
    assert (tmp_path / "plan.png").read_bytes().startswith(b"\x89PNG")


def test_a_forecast_is_seeded_and_serves_other_tasks(planted, fit_plain, monkeypatch):
    monkeypatch.setattr(forecast, "STEPS", 20)
    run = fit_plain(simulate_choices(planted, 600, task="rank", shown=5, picks=2))
    first, again = (forecast_study(run, 601, scenarios=2) for _ in range(2))
    assert list(first["trials"]) == [600, 601]
    assert first.equals(again)
    assert first["accuracy"].between(0.3, 0.8).all()


@pytest.mark.parametrize(
    ("gains", "sentence"),
    [
        ([0, 0.04, 0.06, 0.065], "stop paying at about 4,000 trials"),
        ([0, 0.04, 0.06, 0.075], "still pay at 8,000 trials, where a doubling has gained 0.015"),
        ([0, 0.005, 0.008, 0.009], "already pay little"),
    ],
)
def test_where_more_data_stop_paying(gains, sentence):
    table = pd.DataFrame({"trials": 1000 * 2 ** np.arange(4), "gain": gains})
    assert sentence in forecast.advice(table)


def scenarios(*gains):
    rows = [{"trials": 100 * 2**n, "gain": x} for own in gains for n, x in enumerate(own)]
    return pd.DataFrame(rows).assign(
        gain_limit=0.04, accuracy=1, similarity_r=1, similarity_error=0
    )


def test_noisy_scenarios_give_a_forecast_that_agrees_with_itself_or_none():
    table = forecast._summarise(scenarios([0, -0.02, 0.06, 0.02], [0, 0.01, 0.04, 0.03]), 2, 0.04)
    assert list(table["gain"]) == [0, 0, 0.04, 0.04]
    with pytest.raises(InputError, match="too small to forecast"):
        forecast._summarise(scenarios([0, -0.2, 0.1], [0, 0.1, 0.0]), 2, 0.04)


def test_what_cannot_be_forecast_is_refused(command, run_folder, planted):
    for trials in (4000, 5000, 40_000_000):
        assert "pilot's 5,000" in command("plan", run_folder, "--trials", trials, status=1).err
    with pytest.raises(InputError, match="needs a pilot's judgments"):
        forecast_study(pyro_vice.load_run(planted), 9000)
