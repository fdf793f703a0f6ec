"""Nothing that exists is replaced unasked, and an input never."""

import argparse
import importlib
import json
import os
import shutil
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import pyro_vice
from pyro_vice import InputError, load_run, read_triplets
from pyro_vice.cli import COMMANDS
from pyro_vice.diagnostics import to_netcdf
from pyro_vice.protection import recorded
from pyro_vice.report.page import write_report
from pyro_vice.runs.folder import OWN_FILES

# Each has one of its inputs as its output. The run was fitted to study.csv.
SLIPS = [
    "fit data/history.csv --out data",
    "fit data --out data",
    "fit study.csv --validation data/history.csv --out data/../data",
    "fit study.csv --features run/embedding.csv --out run",
    "tune data/history.csv --out data",
    "curve study.csv --test data/history.csv --out data",
    "place run study.csv --out run",
    "place run data/history.csv --out data",
    "export run --out study.csv",
    "export run --out link.csv",
    "export run --out hard.csv",
    "export run --out moved.csv",
    "export run --out items.txt",
    "report run --out run/summary.json",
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
    "hints run features.csv --out features.csv",
    "design items.txt --trials 5 --out items.txt",
    "experiment lists.csv --stimuli pictures --out pictures",
    "design --from run --trials 5 --out study.csv",
    "plan run --trials 9000 --out study.csv",
    "identify ratings/accuracy.csv ratings/other.csv --out ratings",
]
# Each writer, and every file that it writes. RUN and DATA are in another folder.
RUN_FILES = " ".join(f"o/{name}" for name in OWN_FILES)
BESIDE_NPY = "e_lower.npy e_upper.npy e_items.txt e_dimensions.txt"
WRITERS = {
    "fit DATA --out o": RUN_FILES,
    "fit DATA --out o --resume": "o/report.html o/embedding.csv",
    "tune DATA --out o": "o/tuning.csv",
    "curve DATA --out o": "o/curve.csv o/curve_fits.csv o/curve.png o/curve.pdf",
    "place RUN DATA --out o": "o/embedding.csv o/dimension_names.csv",
    "example --out o": "o/simulated_study.csv o/simulated_features.csv o/simulated_truth.csv",
    "export RUN --out e.csv": "e.csv e_lower.csv e_upper.csv",
    "export RUN --out e.npy": f"e.npy {BESIDE_NPY}",
    "export RUN --out e.mat": "e.mat",
    "report RUN --out report.html": "report.html",
    "report RUN --out p.html --figures f": "f/map.pdf f/training.pdf",
    "report RUN --out p.html --table t.docx": "t.docx",
    "simulate RUN --trials 5 --people 2 --out s.csv --truth t.csv": "s.csv t.csv",
    "predict RUN DATA --out p.csv": "p.csv",
    "compare RUN RUN2 --out c.csv": "c.csv",
    "diagnose RUN --netcdf d.nc": "d.nc",
    "figure RUN --out f.svg": "f.svg",
    "align RUN RUN2 --out a.csv": "a.csv a_dimensions.csv a.pdf a.png",
    "align RUN RUN2 --out o": "o/alignment.csv o/alignment.png",
    "hints RUN RATER --out o": "o/correlates.csv o/correlates.pdf o/correlates.png",
    "design --from RUN --trials 5 --out l.csv": "l.csv",
    "design ITEMS --trials 20 --out l.json": "l.json",
    "experiment LISTS --out s": "s/index.html s/page/trial.js",
    "plan RUN --trials 9000 --out p.csv": "p.csv p.png p.pdf",
    "identify RATER RATER2 --out o": "o/accuracy.csv o/concepts.csv o/predictions.csv "
    "o/residual_ranks.png",
}
PLACES = {"RUN": "run", "RUN2": "run2", "DATA": "study.csv", "ITEMS": "items.txt"}
PLACES |= {"LISTS": "lists.csv", "RATER": "ratings/accuracy.csv", "RATER2": "ratings/other.csv"}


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
    (folder / "pictures/tone.wav").write_bytes(b"a sound")
    (folder / "lists.csv").write_text("participant,item_1,item_2\n1,tone,tone\n")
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
    assert command(*line.split(), "--overwrite", status=1).err.endswith("somewhere else.\n")


@contextmanager
def in_the_way(name, folder, monkeypatch):
    """The user's file `name` is alone in the working folder, and must stay so."""
    file = folder / name.replace("/", "-") / name
    file.parent.mkdir(parents=True)
    file.write_text("mine")
    monkeypatch.chdir(folder / name.replace("/", "-"))
    yield
    assert [x for x in Path.cwd().rglob("*") if x.is_file() and x.name != ".lock"] == [file]
    assert file.read_text() == "mine"


@pytest.mark.parametrize(("line", "names"), WRITERS.items(), ids=WRITERS)
def test_a_command_leaves_any_file_that_exists(
    command, project, tmp_path, monkeypatch, line, names
):
    words = [project / PLACES[word] if word in PLACES else word for word in line.split()]
    for name in names.split():
        with in_the_way(name, tmp_path, monkeypatch):
            assert "--overwrite" in command(*words, status=1).err


@pytest.mark.parametrize(
    ("write", "names"),
    [
        (lambda run: pyro_vice.export_run(run, "e.npy"), f"e.npy {BESIDE_NPY}"),
        (lambda run: write_report(run, "report.html"), "report.html"),
        (lambda run: to_netcdf(run, "d.nc"), "d.nc"),
        (lambda run: run.save("o"), RUN_FILES),
        (lambda run: pyro_vice.fit_embedding(run.split.train, out="o"), "o/embedding.csv"),
    ],
)
def test_a_function_leaves_it_too(plain, tmp_path, monkeypatch, write, names):
    for name in names.split():
        with (
            in_the_way(name, tmp_path, monkeypatch),
            pytest.raises(pyro_vice.ViceError, match="`overwrite=True`"),
        ):
            write(plain)


def test_every_writing_command_is_tried():
    writers = set()
    for name in COMMANDS:
        parser = argparse.ArgumentParser()
        importlib.import_module(f"pyro_vice.cli.{name}").add_arguments(parser)
        writers |= {name} if "--out" in parser.format_usage() or name == "diagnose" else set()
    assert writers == {line.split()[0] for line in WRITERS}
    assert writers - {"example"} == {line.split()[0] for line in SLIPS}


@pytest.mark.parametrize(
    "write",
    [
        lambda run: pyro_vice.export_run(run, "link.csv", overwrite=True),
        lambda run: write_report(run, "study.csv", overwrite=True),
        lambda run: to_netcdf(run, "hard.csv", overwrite=True),
        lambda run: pyro_vice.fit_embedding("data/history.csv", out="data", overwrite=True),
        lambda run: pyro_vice.fit_embedding(read_triplets("data"), out="data"),
        lambda run: load_run("run/embedding.csv").save("run", overwrite=True),
    ],
)
def test_a_function_refuses_it_too(unchanged, write):
    with pytest.raises(InputError, match="somewhere else"):
        write(load_run("run"))


def test_an_older_run_knows_its_source_by_name(command, project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(project / "run", "run")
    summary = json.loads(Path("run/summary.json").read_text())
    del summary["inputs"]
    summary["data"]["reading"]["source"] = "raw.csv"
    Path("run/summary.json").write_text(json.dumps(summary))
    Path("raw.csv").write_text("1 2 3")
    assert (
        "would be lost" in command("export", "run", "--out", "raw.csv", "--overwrite", status=1).err
    )


def test_results_are_not_read_as_judgments(command, project):
    assert "a fit's results" in command("inspect", project / "run", status=1).err


def test_an_input_that_has_changed_since_the_fit_is_still_known(command, plain, tmp_path):
    (study := tmp_path / "study.csv").write_text("the first wave")
    replace(plain, summary=plain.summary | {"inputs": recorded(study)}).save(tmp_path / "run")
    study.write_text("two waves")
    refusal = command("export", tmp_path / "run", "--out", study, "--overwrite", status=1)
    assert "would be lost" in refusal.err


def test_an_earlier_output_is_replaced_when_asked(command, project, tmp_path):
    (target := tmp_path / "e.npy").write_text("earlier")
    command("export", project / "run", "--out", target, "--overwrite")
    assert len(np.load(target)) == 24


def test_a_runs_own_report_and_the_example_may_be_made_again(command, plain, tmp_path):
    plain.save(tmp_path)
    (page := tmp_path / "report.html").write_text("earlier")
    with pytest.raises(InputError, match="would be replaced"):
        write_report(replace(plain, posterior=plain.posterior.select([0])), page)
    command("report", tmp_path)
    assert "The data show four features" in page.read_text(encoding="utf-8")
    for _ in range(2):
        command("example", "--out", tmp_path / "example", "--data-only")
