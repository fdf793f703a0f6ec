import errno
import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import loadmat
from scipy.stats import norm

from pyro_vice import InputError, Run, RunFolderError, export_run, load_run
from pyro_vice.posterior import Posterior
from pyro_vice.runs import storage
from pyro_vice.runs.folder import OutputFolder


def test_the_fixed_files_hold_what_they_promise(fitted, run_folder):
    table = pd.read_csv(run_folder / "embedding.csv", index_col=0)
    arrays = np.load(run_folder / "pruned_params.npz")
    assert tuple(table.index) == fitted.items
    assert arrays["pruned_loc"].min() < 0 < arrays["pruned_scale"].min()
    np.testing.assert_allclose(table, np.maximum(arrays["pruned_loc"], 0), rtol=1e-6)
    summary = json.loads((run_folder / "summary.json").read_text())
    assert summary["format_version"] == 3
    assert {"settings", "seed", "versions", "scores"} <= set(summary)
    assert len(summary["data"]["hash"]) == 64
    pd.testing.assert_frame_equal(load_run(run_folder).history, fitted.history)


@given(st.lists(st.text("=+-@'\"a, \n\t猫0", min_size=1), min_size=3, max_size=6, unique=True))
def test_any_label_comes_back_and_is_no_formula(tmp_path_factory, labels):
    folder, ones = tmp_path_factory.mktemp("labels"), np.ones((len(labels), 1))
    Run(Posterior(ones, ones, tuple(labels))).save(folder)
    assert load_run(folder).items == tuple(labels)
    written = pd.read_csv(folder / "embedding.csv", dtype=str, keep_default_na=False)["item"]
    assert not written.str.match(r"[=+\-@\t]").any()


@pytest.mark.parametrize(
    "name",
    ["summary.json", "labels.json", "pruned_params.npz", "params.npz", "data.npz", "model.npz"],
)
def test_a_damaged_file_is_named(run_folder, name):
    (run_folder / name).write_bytes((run_folder / name).read_bytes()[:100])
    with pytest.raises(RunFolderError, match=f"{name} is missing or damaged"):
        load_run(run_folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 4}, "newer.*Upgrade"),
        ({"dimensions": []}, "damaged"),
        ({"settings": 1}, "damaged"),
    ],
)
def test_a_newer_or_edited_summary_is_refused(run_folder, change, message):
    path = run_folder / "summary.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(RunFolderError, match=message):
        load_run(run_folder)


@pytest.mark.parametrize("name", ["pruned_params.npz", "model.npz", "data.npz", "summary.json"])
def test_a_file_from_another_run_is_noticed(plain, run_folder, tmp_path, name):
    plain.save(tmp_path / "other")
    shutil.copy(tmp_path / "other" / name, run_folder)
    with pytest.raises(RunFolderError, match="from different runs"):
        load_run(run_folder)


def test_a_table_that_was_saved_again_does_not_close_the_run(fitted, run_folder, caplog):
    (run_folder / "history.csv").write_text("step;epoch")
    assert load_run(run_folder).history.equals(fitted.history)
    assert "history.csv was changed" in caplog.text


def test_who_answered_and_what_they_saw_are_stored(fit_plain, judgments, tmp_path):
    rows = np.arange(len(judgments))
    more = {"participants": np.array(["=a", "007"])[rows % 2], "votes": 1 + rows % 3}
    more |= {
        "screen": np.tile([2, 0, 1], (len(rows), 1)),
        "columns": {"age": (rows % 5).astype(str)},
    }
    run = fit_plain(replace(judgments, **more), epochs=10, out=tmp_path)
    assert load_run(tmp_path).split.fingerprint == run.split.fingerprint
    assert set(load_run(tmp_path).split.train.people) == {"=a", "007"}


def test_pickles_are_not_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", pruned_loc=np.array([{}]), pruned_scale=np.ones(1))
    with pytest.raises(RunFolderError, match="pickle"):
        load_run(tmp_path / "a.npz")


def test_overwriting_removes_only_the_runs_own_files(fitted, run_folder):
    (run_folder / "notes.txt").write_text("mine")
    (run_folder / "dimension_names.csv").write_text("dimension,name\ndim_1,old\n")
    with pytest.raises(RunFolderError, match="`overwrite=True`"):
        fitted.save(run_folder)
    fitted.save(run_folder, overwrite=True)
    assert (run_folder / "notes.txt").read_text() == "mine"
    assert "old" in (run_folder / "dimension_names.old1.csv").read_text()
    assert load_run(run_folder).names == {}


def test_a_users_table_under_one_of_our_names_is_never_lost(fitted, run_folder):
    (run_folder / "groups.csv").write_text("mine")
    fitted.save(run_folder, overwrite=True)
    assert (run_folder / "groups.csv").read_text() == "mine"
    with_groups = replace(fitted, tables={"groups": pd.DataFrame({"p": [0.5]})})
    with_groups.save(run_folder, overwrite=True)
    assert (run_folder / "groups.old1.csv").read_text() == "mine"
    fitted.save(run_folder, overwrite=True)
    assert [file.name for file in run_folder.glob("groups*")] == ["groups.old1.csv"]


def test_a_full_disk_leaves_the_last_result(fitted, run_folder, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = {file.name: file.read_bytes() for file in run_folder.iterdir()}
    monkeypatch.setattr(storage, "write_json", full)
    with pytest.raises(RunFolderError, match="No space"):
        Run(fitted.posterior.select([0])).save(run_folder, overwrite=True)
    assert {file.name: file.read_bytes() for file in run_folder.iterdir()} == before


def test_a_folder_has_one_writer(fitted, tmp_path):
    with OutputFolder(tmp_path).claim(), pytest.raises(RunFolderError, match="Another process"):
        fitted.save(tmp_path)


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_takes_a_run(plain, tmp_path, monkeypatch, code):
    def refuse(*arguments):
        raise OSError(code, "no locks")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    (tmp_path / ".lock").write_text("1\nanother-node\n")  # as a job that was killed leaves it
    plain.save(tmp_path)
    assert load_run(tmp_path).dimensions == plain.dimensions


def test_the_authors_file_and_a_matrix_load(fitted, run_folder, judgments):
    theirs = load_run(run_folder / "pruned_params.npz", items=fitted.items)
    weights = Posterior(fitted.posterior.loc, fitted.posterior.scale, fitted.items)  # no own terms
    assert theirs.score(judgments) == Run(weights).score(judgments)
    assert np.allclose(load_run(run_folder / "embedding.csv").embedding, fitted.embedding)
    with pytest.raises(InputError, match="`items` lists 3"):
        load_run(run_folder / "pruned_params.npz", items=["a", "b", "c"])


def test_the_three_formats_export_the_same_similarities(fitted, tmp_path):
    subset = ["item07", "item01", "item02"]
    for suffix in ("csv", "npy", "mat"):
        export_run(fitted, tmp_path / f"s.{suffix}", similarity="dot", subset=subset, interval=0.9)
    rows = fitted.embedding.loc[subset].to_numpy()
    matlab = loadmat(tmp_path / "s.mat", simplify_cells=True)
    table = pd.read_csv(tmp_path / "s.csv", index_col=0)
    for values in (table, np.load(tmp_path / "s.npy"), matlab["similarity"]):
        np.testing.assert_allclose(values, rows @ rows.T, rtol=1e-5, atol=1e-7)
    assert list(matlab["items"]) == list(table) == (tmp_path / "s_items.txt").read_text().split()
    assert matlab["similarity_lower"][1, 2] < table.iloc[1, 2] < matlab["similarity_upper"][1, 2]


def test_the_exported_embedding_has_names_and_intervals(fitted, tmp_path):
    export_run(replace(fitted, names={"dim_2": "=round"}), tmp_path / "e.csv")
    upper = pd.read_csv(tmp_path / "e_upper.csv", index_col=0)
    assert list(upper)[:2] == ["dim_1", "'=round"]
    posterior = fitted.posterior
    assert min(posterior.widening) > 1
    expected = norm.ppf(0.95, posterior.loc, posterior.scale * posterior.widening).clip(0)
    np.testing.assert_allclose(upper, expected, atol=1e-5)
