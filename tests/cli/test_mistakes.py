"""Ordinary slips must not cost a file, or give a wrong number without a word."""

import io
import sys

import numpy as np
import pandas as pd
import pytest

from pyro_vice import InputError, Run, compare_runs, load_run, simulate_choices, tune_prior
from pyro_vice.cli import main


@pytest.fixture
def here(tmp_path, monkeypatch, planted, run_folder):
    monkeypatch.chdir(tmp_path)
    np.save("matrix.npy", planted.to_numpy())
    (tmp_path / "x_items.txt").write_text("\n".join(planted.index))
    (tmp_path / "other.txt").write_text("\n".join(f"thing{n}" for n in range(24)))
    return tmp_path


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("export matrix.npy --items x_items.txt --out x.npy", "is an input"),
        ("export run --subset x_items.txt --out x.npy", "is an input"),
        ("simulate matrix.npy --items x_items.txt --trials 3 --out x_items.txt", "is an input"),
        ("report matrix.npy --out run/embedding.csv", "would be replaced"),
        ("predict run STUDY --out x.xlsx", "would hold CSV text"),
        ("plan run --trials 9000 --out forecast.png", "would hold CSV text"),
        ("export run --items other.txt --out x.csv", "its own labels"),
        ("tune STUDY --grid pi=0.3,0.6 --pi 0.5 --out tuned", "both fixed and in the grid"),
        ("tune STUDY --grid pi=0.3 pi=0.6 --out tuned", "twice"),
        ("tune STUDY --grid spike=0.1,nan --out tuned", "a name and numbers"),
    ],
)
def test_a_slip_is_refused_and_changes_no_file(command, here, study_file, line, message):
    before = {path: path.read_bytes() for path in here.rglob("*") if path.is_file()}
    arguments = [study_file if word == "STUDY" else word for word in line.split()]
    assert message in command(*arguments, status=1).err
    assert {path: path.read_bytes() for path in here.rglob("*") if path.is_file()} == before


def test_intervals_from_an_earlier_export_are_pointed_out(command, here):
    assert not command("export", "run", "--out", "e.csv").err
    assert "earlier export" in command("export", "matrix.npy", "--out", "e.csv", "--overwrite").err


def test_ids_with_gaps_are_never_read_as_positions(planted):
    run = load_run(planted.to_numpy(), items=[n for n in range(25) if n != 4])
    assert run.score([(5, 6, 20)]).accuracy == 1
    with pytest.raises(InputError, match="ids with gaps"):
        run.score([(5, 6, 20)], id_base=0)


def test_runs_that_counted_ids_differently_need_the_base_of_the_test_data(fitted):
    runs = {str(base): Run(fitted.posterior, {"data": {"id_base": base}}) for base in (0, 1)}
    with pytest.raises(InputError, match="`id_base`"):
        compare_runs(runs, [(1, 2, 9), (3, 4, 20)])
    assert not compare_runs(runs, [(1, 2, 9), (3, 4, 20)], id_base=0)["difference"].any()


def test_predict_says_when_it_drops_a_row(fitted, caplog):
    one = "item01", "item02", "item20"
    assert fitted.predict(one)["prediction"].tolist() == ["item20"]
    assert not caplog.text
    assert len(fitted.predict([one, ("item01", "item01", "item20")])) == 1
    assert "1 catch trial" in caplog.text


def test_the_share_of_ties_is_printed(command, here):
    rows = ["item01,item02,item20", "item01,item08,item20"]
    (here / "two.csv").write_text("\n".join(["pair_1,pair_2,odd", *rows]))
    printed = command("evaluate", "matrix.npy", "two.csv", "--items", "x_items.txt").out
    assert "accuracy 0.5000" in printed
    assert "on 50% the model's top choices tie" in printed


def test_place_names_the_rows_of_a_bare_matrix(command, here, planted):
    np.save("old.npy", planted.to_numpy()[:-1])
    trials = simulate_choices(load_run(planted), 2000)
    pd.DataFrame(trials.indices).to_csv("new.csv", header=False, index=False)
    command("place", "old.npy", "new.csv", "--items", "x_items.txt", "--out", "more")
    assert load_run("more").embedding.loc["item23"].argmax() == 3


def test_tuning_checks_its_last_step_before_the_search(judgments, monkeypatch):
    monkeypatch.delattr("pyro_vice.workflow.jobs.Runner.run")
    with pytest.raises(InputError, match="needs two participants"):
        tune_prior(judgments, halves="participants")


def test_redirected_output_is_utf_8_whatever_the_system_uses(tmp_path, monkeypatch):
    (items := tmp_path / "items.txt").write_text("猫\ncafé\ndog", encoding="utf-8")
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(file := io.BytesIO(), encoding="cp1252"))
    assert main(["design", str(items), "--trials", "1"]) == 0
    sys.stdout.flush()
    assert {"猫", "café"} < set(file.getvalue().decode().split(","))
