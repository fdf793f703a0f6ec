import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from pyro_vice import load_run, read_triplets, simulate_choices
from pyro_vice.cli import COMMANDS

QUICK = "--folds", 1, "--sampler-steps", 200, "--halves", "none", "--kinds", "feature"


def test_the_module_fits_the_authors_folder_and_is_quiet_in_a_log(judgments, tmp_path):
    np.savetxt(tmp_path / "train_90.txt", judgments.indices[:4500], fmt="%d")
    np.savetxt(tmp_path / "test_10.txt", judgments.indices[4500:], fmt="%d")
    arguments = [sys.executable, "-m", "pyro_vice.fit", tmp_path, "--out", tmp_path / "run"]
    arguments += ["--sampler-steps", "400", "--folds", "1"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert "4 dimensions" in done.stdout
    assert "on 250 judgments" in done.stdout  # the other half of the file chose the dimensions
    assert all(line.startswith("warning: ") for line in done.stderr.splitlines())
    assert load_run(tmp_path / "run").items == tuple(map(str, range(24)))
    assert "The data show four features" in (tmp_path / "run" / "report.html").read_text()


def test_help_and_inspect_do_not_import_torch(study_file):
    script = f"""
import contextlib, sys
from pyro_vice.cli import main
for arguments in (["--help"], *([name, "--help"] for name in {list(COMMANDS)})):
    with contextlib.suppress(SystemExit):
        main(arguments)
main(["inspect", {str(study_file)!r}])
sys.exit("torch" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "were kept" in done.stdout


def test_evaluate_scores_and_owns_up_to_training_rows(command, fitted, run_folder, study_file):
    printed = command("evaluate", run_folder, study_file, "--json")
    scores = json.loads(printed.out)
    assert scores["accuracy"] == fitted.score(study_file).accuracy
    assert scores["trained_on"] == len(fitted.split.train)
    assert "not held out" in printed.err


def test_predict_names_the_odd_item_wherever_it_stands(command, run_folder, tmp_path):
    file = tmp_path / "new.csv"
    file.write_text("item08,item01,item02\nitem01,item08,item02\nitem01,item02,unicorn\n")
    assert "--unknown skip" in command("predict", run_folder, file, status=1).err
    printed = command("predict", run_folder, file, "--unknown", "skip")
    table = pd.read_csv(io.StringIO(printed.out))
    assert table["prediction"].tolist() == ["item08", "item08"]
    assert table["p_odd_1"][0] == table["p_odd_2"][1] > 0.8
    assert "1  item unknown" in printed.err


@pytest.mark.parametrize("task", ["odd-one-out", "anchor"])
def test_simulated_files_read_back_with_their_task(command, planted, tmp_path, task):
    planted.to_csv(tmp_path / "features.csv", index_label="item")
    out = tmp_path / "simulated.csv"
    command("simulate", tmp_path / "features.csv", "--trials", 300, "--task", task, "--out", out)
    assert (
        read_triplets(out).fingerprint() == simulate_choices(planted, 300, task=task).fingerprint()
    )


def test_random_choices_predict_chance_and_say_why(command, tmp_path):
    np.save(tmp_path / "noise.npy", simulate_choices(np.zeros((12, 1)), 600).indices)
    arguments = "fit", tmp_path / "noise.npy", "--out", tmp_path / "run"
    assert "too few" in command(*arguments, "--likelihood", "dot", "--no-report", status=1).err
    assert not (tmp_path / "run" / "summary.json").exists()
    printed = command(*arguments, "--sampler-steps", 500)
    assert "The data show no dimension." in printed.out
    assert "not clearly better than chance" in printed.err
    run = load_run(tmp_path / "run")
    assert run.embedding.shape == (12, 0)
    assert run.summary["scores"]["validation"]["cross_entropy"] == pytest.approx(
        np.log(3), abs=0.03
    )
    assert "The data show no dimension." in (tmp_path / "run" / "report.html").read_text()
    command("diagnose", tmp_path / "run")
    command("export", tmp_path / "run", "--similarity", "choice", "--out", tmp_path / "s.csv")


def test_an_unwritable_folder_fails_before_the_fit(command, study_file, monkeypatch):
    monkeypatch.delattr("pyro_vice.workflow.jobs.fit_once")
    printed = command("fit", study_file, "--out", study_file / "run", "--no-report", status=1)
    assert "Cannot write to" in printed.err


def test_tune_ends_with_a_run_at_the_best_setting(command, study_file, tmp_path):
    grid = ["--grid", "spike=0.01,0.2", "slab=0.1,1"]
    command("tune", study_file, "--out", tmp_path, *grid, "--jobs", 1, "--no-report", *QUICK)
    assert len(pd.read_csv(tmp_path / "tuning.csv")) == 3  # a spike of 0.2 is above a slab of 0.1
    summary = load_run(tmp_path).summary
    best = min(summary["tuning"]["fits"], key=lambda fit: fit["tuning_cross_entropy"])
    assert (summary["settings"]["spike"], summary["settings"]["slab"]) == (best["spike"], 1)


def test_curve_shows_that_more_data_help(command, study_file, tmp_path):
    design = ["--fractions", 0.05, 0.5, "--subsets", 2, "--seeds", 1, "--jobs", 1, *QUICK]
    assert "would probably help" in command("curve", study_file, "--out", tmp_path, *design).out
    table = pd.read_csv(tmp_path / "curve.csv").set_index(["method", "rows"])
    assert table.index.levshape == (2, 2)
    assert table.loc["SPoSE", "cross_entropy"].is_monotonic_decreasing
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")


def test_hints_find_the_planted_features(command, planted, run_folder, tmp_path):
    table = tmp_path / "features.csv"
    (planted > 0).astype(int).add_prefix("is ").to_csv(table, index_label="item")
    lines = command("hints", run_folder, table, "--top", 1).out.splitlines()
    assert sorted(line.split()[-1] for line in lines[2::2]) == list("abcd")
    command("report", run_folder, "--hints", table)
    assert "Hints: is " in (run_folder / "report.html").read_text()
