"""A swap changes one thing, and `compare` looks where it shows. All under the default settings."""

import pyro.distributions as dist

from pyro_vice import compare_runs, fit_embedding, load_run, simulate_choices


def test_two_guides_are_level_on_the_faces(command, real_data, tmp_path):
    lines = (real_data / "ladder" / "faces36_train.csv").read_text().splitlines()
    (study := tmp_path / "faces.csv").write_text("\n".join(lines[:5001]))
    command("fit", study, "--out", tmp_path / "a", "--no-report")
    command("fit", study, "--guide", "point", "--out", tmp_path / "b", "--no-report")
    test = real_data / "ladder" / "faces36_test.csv"
    printed = command("compare", tmp_path / "a", tmp_path / "b", "--test", test).out
    assert "Scoring the dimensions, since the runs differ in their guide." in printed
    assert "No clear difference" in printed
    assert load_run(tmp_path / "a").full.likelihood == load_run(tmp_path / "b").full.likelihood


def test_a_prior_that_is_wrong_loses(planted, judgments):
    runs = {
        "usual": fit_embedding(judgments),
        "cramped": fit_embedding(judgments, prior=dist.Normal(0.0, 0.1)),
    }
    test = simulate_choices(planted, 3000, seed=9)
    table = compare_runs(runs, test)
    assert (table.attrs["model"], table.attrs["differences"]) == ("the dimensions", ["prior"])
    assert table["preferred"].iloc[0] == "usual"
    assert compare_runs(runs, test, model="full").attrs["model"] == "the full model"
