"""What is done with a fitted run, on a planted continuum, a circle and two features."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

import pyro_vice
from pyro_vice import InputError, Run
from pyro_vice.analyses.careless import screen
from pyro_vice.analyses.profiles import sample_profiles
from pyro_vice.diagnostics.conversion import to_arviz
from pyro_vice.posterior.coordinates import shorter_way


def some(run, rows):
    own = run.posterior
    return Run(replace(own, loc=own.loc[rows], scale=own.scale[rows], items=own.items[rows]))


def similarity_by_hand(run, weights=(1, 1, 1, 1)):
    """With the fixture's gain of 2 and reach of 3."""
    line, degrees, *features = run.embedding.to_numpy(float).T
    chord = 2 * abs(np.sin(np.radians(degrees[:, None] - degrees) / 2))
    near = [
        -2 * np.log1p(np.sqrt(0.001 + (distance / 3) ** 2)) / np.log1p(1 / 3)
        for distance in (line[:, None] - line, chord)
    ]
    return np.tensordot(weights, [*near, *(np.outer(x, x) for x in features)], 1)


def test_top_items_are_a_continuums_ends_and_go_round_a_circle(mixture):
    top, table = mixture.top_items(4), mixture.embedding
    assert list(table["dim_1"].rank()[top["dim_1"]]) == [1, 2, 35, 36]
    assert np.diff(table["dim_2"][top["dim_2"]]) == pytest.approx([90] * 3, abs=0.1)
    assert table["dim_3"][top["dim_3"]].min() > 1


def test_exports_say_the_kinds_and_score_by_nearness(mixture, tmp_path):
    pyro_vice.export_run(mixture, tmp_path / "e.mat")
    assert list(loadmat(tmp_path / "e.mat", simplify_cells=True)["kinds"]) == list(
        mixture.posterior.kinds
    )
    pyro_vice.export_run(mixture, tmp_path / "s.npy", similarity="dot")
    assert np.load(tmp_path / "s.npy") == pytest.approx(similarity_by_hand(mixture), abs=1e-3)


def test_positions_are_not_read_back_as_features(mixture, tmp_path, command, caplog):
    mixture.save(tmp_path / "run")
    files = [tmp_path / "run" / "embedding.csv", tmp_path / "e.csv", tmp_path / "f.npy"]
    for file in files[1:]:
        pyro_vice.export_run(mixture, file)
    for source in (*files, mixture.embedding):
        for use in (
            pyro_vice.load_run,
            lambda x: pyro_vice.simulate_choices(x, 5),
            lambda x: pyro_vice.align_run(mixture, x),
        ):
            with pytest.raises(InputError, match=r"continua or circles \('dim_1', 'dim_2'"):
                use(source)
    assert "Give the run itself" in command("evaluate", files[0], files[0], status=1).err
    assert len(pyro_vice.load_run(mixture.embedding[["dim_3", "dim_4"]]).dimensions) == 2
    pyro_vice.load_run(shutil.copy(files[0], tmp_path / "copy.csv"))
    assert "'dim_1', 'dim_2' may be continua or circles" in caplog.text
    features = pyro_vice.load_run(tmp_path / "run" / "pruned_params.npz")
    assert "lacks the run's 'dim_1', 'dim_2'" in features.summary["warnings"][0]


def test_align_follows_signs_and_circles(mixture):
    line, degrees, first, second = mixture.embedding.to_numpy().T
    angles = np.radians(degrees + 77)
    table = pd.DataFrame(
        {"down": -line, "x": np.cos(angles), "y": np.sin(angles), "not": -first, "has": second},
        mixture.items,
    )
    found = pyro_vice.align_run(mixture, table, pyro_vice.simulate_choices(mixture, 600))
    assert found.dimensions["r2"].min() > 0.99
    assert list(found.dimensions["match_r"]) == pytest.approx([-1, 1, -1, 1], abs=1e-3)
    scores = found.table.iloc[0]
    assert scores["mapped_accuracy"] == pytest.approx(scores["run_accuracy"], abs=0.01)
    turned = replace(mixture.posterior, loc=mixture.posterior.loc * [-1, -1, 1, 1] + [0, 1, 0, 0])
    again = pyro_vice.align_run(mixture, Run(turned)).dimensions
    assert list(again["match"]) == list(mixture.dimensions)
    assert again["match_r"].min() > 0.999


@pytest.mark.parametrize("by", ["features", "judgments"])
def test_new_items_are_placed_round_the_circle(mixture, by, tmp_path, command):
    old, truth = some(mixture, slice(30)), mixture.posterior.loc
    if by == "features":
        values = np.column_stack(
            [truth[:, [0, 2, 3]], np.cos(2 * truth[:, 1]), np.sin(2 * truth[:, 1])]
        )
        pd.DataFrame(values, pd.Index(mixture.items, name="item")).add_prefix("f").to_csv(
            tmp_path / "new.csv"
        )
        source = "--features", tmp_path / "new.csv"
    else:
        mixture.save(tmp_path / "whole")
        command("simulate", tmp_path / "whole", "--trials", 4000, "--out", tmp_path / "new.csv")
        source = (tmp_path / "new.csv",)
    old.save(tmp_path / "old")
    printed = command("place", tmp_path / "old", *source, "--out", tmp_path / "new").out
    placed = pyro_vice.load_run(tmp_path / "new").posterior
    assert abs(shorter_way(placed.loc[:, 1] - truth[:, 1])).max() < 0.2
    assert abs(placed.loc[:, 0] - truth[:, 0]).max() < 0.4
    assert placed.scale[30:, 1].max() < 0.2
    assert f"dim_2 {placed.embedding[-1, 1]:.0f}° (" in printed


def test_peoples_weights_reach_their_own_dimensions(mixture):
    groups = {"usual": {}, "round": {"dim_2": 3}, "first": {"dim_3": 3}}
    judged, truth = pyro_vice.simulate_people(mixture, 9, 500, groups=groups, spread=0, careless=0)
    for _, person in truth[:3].iterrows():
        scores = similarity_by_hand(mixture, person.filter(like="weight_").to_numpy(float))
        a, b, odd = judged.indices[judged.participants == person["participant"]].T
        odds = np.exp([scores[a, b], scores[a, odd], scores[b, odd]])
        chances = odds / odds.sum(0)
        assert chances[0].mean() == pytest.approx((chances**2).sum(0).mean(), abs=0.04)
    logs = sample_profiles(mixture.posterior, judged, 300, 0).weights.mean(0)
    assert list(logs.argmax(1)[truth["group"] != "usual"]) == [1, 2] * 3


def test_someone_who_goes_by_the_circle_alone_is_not_careless(mixture):
    only = dict.fromkeys(["dim_1", "dim_3", "dim_4"], 1e-3)
    groups = {"usual": {}, "round": only}
    judged, _ = pyro_vice.simulate_people(mixture, 3, 200, groups=groups, spread=0, careless=1)
    assert screen(mixture.posterior, mixture.posterior, judged).careless == ["p3"]


def test_the_next_batch_asks_about_the_item_whose_angle_is_unknown(mixture):
    scale = mixture.posterior.scale.copy()
    scale[5, 1] = 1
    lists = pyro_vice.design_batch(Run(replace(mixture.posterior, scale=scale)), 2, 50)
    assert lists.filter(like="item_").stack().mode()[0] == mixture.items[5]


def test_arviz_names_the_kinds(mixture):
    data = to_arviz(mixture, pyro_vice.simulate_choices(mixture, 50), draws=10)["posterior"]
    assert tuple(data["kind"].values) == mixture.posterior.kinds
    assert list(data["continuum_gain"]["continuum"].values) == ["dim_1", "dim_2"]
