"""Nothing that the user gave is ever replaced."""

import argparse
import importlib
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import pyro_vice
from pyro_vice import InputError, load_run, read_triplets
from pyro_vice.cli import COMMANDS
from pyro_vice.diagnostics import to_netcdf
from pyro_vice.report.page import write_report

# Each has one of its inputs as its output. The run was fitted to study.csv.
SLIPS = [
    "fit data/history.csv --out data --overwrite",
    "fit data --out data",
    "fit study.csv --validation data/history.csv --out data/../data --overwrite",
    "fit study.csv --features run/embedding.csv --out run --overwrite",
    "tune data/history.csv --out data --overwrite",
    "curve study.csv --test data/history.csv --out data --overwrite",
    "place run study.csv --out run --overwrite",
    "place run data/history.csv --out data --overwrite",
    "export run --out study.csv",
    "export run --out link.csv",
    "export run --out hard.csv",
    "export run --out moved.csv",
    "export run --out items.txt",
    "export run --out own.csv",
    "report run --out study.csv",
    "simulate run --trials 5 --out ./data/../study.csv",
    "predict run data/history.csv --out study.csv",
    "predict run data --out data/history.csv",
    "predict run data --out data/new.csv",
    "compare run run2 --test data/history.csv --out study.csv",
    "diagnose run --netcdf study.csv",
    "figure run --images pictures --out pictures/item00.png",
    "align run features.csv --out features.csv",
    "design items.txt --trials 5 --out items.txt",
    "design --from run --trials 5 --out study.csv",
    "plan run --trials 9000 --out study.csv",
    "identify ratings/accuracy.csv ratings/other.csv --out ratings",
]
READS_NOTHING = {"example"}


@pytest.fixture(scope="module")
def project(tmp_path_factory, fit_plain, study_file, planted):
    folder = tmp_path_factory.mktemp("project")
    for name in ("study.csv", "moved.csv", "data/history.csv"):
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(study_file, folder / name)
    with (folder / "data/history.csv").open("a") as stream:
        stream.write("item01,item02,item20\n")
    (folder / "items.txt").write_text("\n".join(planted.index))
    planted.to_csv(folder / "features.csv")
    for name in ("ratings/accuracy.csv", "ratings/other.csv"):
        (folder / name).parent.mkdir(exist_ok=True)
        (planted > 0).astype(int).to_csv(folder / name)
    (folder / "pictures").mkdir()
    (folder / "pictures/item00.png").write_bytes(b"a picture")
    run = fit_plain(read_triplets(folder / "study.csv", items=folder / "items.txt"))
    for name in ("run", "run2"):
        run.save(folder / name)
    (folder / "link.csv").symlink_to("study.csv")
    (folder / "own.csv").symlink_to("run/embedding.csv")
    os.link(folder / "study.csv", folder / "hard.csv")
    return folder


@pytest.fixture
def unchanged(project, monkeypatch):
    def contents():
        return {path: path.read_bytes() for path in project.rglob("*") if path.is_file()}

    monkeypatch.chdir(project)
    before = contents()
    yield
    assert contents() == before


@pytest.mark.parametrize("line", SLIPS)
def test_a_command_refuses_its_own_input(command, unchanged, line):
    assert command(*line.split(), status=1).err.endswith(("somewhere else.\n", "another name.\n"))


def test_every_writing_command_is_tried():
    writers = set()
    for name in COMMANDS:
        parser = argparse.ArgumentParser()
        importlib.import_module(f"pyro_vice.cli.{name}").add_arguments(parser)
        writers |= {name} if "--out" in parser.format_usage() or name == "diagnose" else set()
    assert writers - READS_NOTHING == {line.split()[0] for line in SLIPS}


@pytest.mark.parametrize(
    "write",
    [
        lambda run: pyro_vice.export_run(run, "link.csv"),
        lambda run: write_report(run, "study.csv"),
        lambda run: write_report(run, "run/summary.json"),
        lambda run: to_netcdf(run, "hard.csv"),
        lambda run: pyro_vice.fit_embedding("data/history.csv", out="data", overwrite=True),
        lambda run: pyro_vice.fit_embedding(read_triplets("data"), out="data"),
        lambda run: load_run("run/embedding.csv").save("run", overwrite=True),
    ],
)
def test_a_function_refuses_it_too(unchanged, write):
    with pytest.raises(InputError, match=r"somewhere else|another name"):
        write(load_run("run"))


def test_an_older_run_knows_its_source_by_name(command, project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(project / "run", "run")
    summary = json.loads(Path("run/summary.json").read_text())
    del summary["inputs"]
    summary["data"]["reading"]["source"] = "raw.csv"
    Path("run/summary.json").write_text(json.dumps(summary))
    Path("raw.csv").write_text("1 2 3")
    assert "would be lost" in command("export", "run", "--out", "raw.csv", status=1).err


def test_results_are_not_read_as_judgments(command, project):
    assert "a fit's results" in command("inspect", project / "run", status=1).err


def test_an_earlier_output_may_be_replaced(command, project, tmp_path):
    for _ in range(2):
        command("export", project / "run", "--out", tmp_path / "e.npy")
        assert np.load(tmp_path / "e.npy").shape[0] == len(load_run(tmp_path / "e.npy").items)
