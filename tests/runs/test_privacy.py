"""What is for sharing names no folder and no participant's id."""

import base64
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pyro_vice import load_run
from pyro_vice.report.page import render_report
from pyro_vice.runs.privacy import codes_for, without_folders

IDS = [f"5f3a9c0b7d2e4a1c8b6f{number:04x}" for number in range(6)]
SECRET = re.compile("Jane|5f3a9c0b")


def with_figures(page):
    plots = re.findall(r"data:image/svg\+xml;base64,([^\"]+)", page)
    assert plots
    return page + "".join(base64.b64decode(plot).decode() for plot in plots)


def test_a_study_with_a_file_for_each_person(command, judgments, tmp_path):
    (home := tmp_path / "Jane Doe" / "my study").mkdir(parents=True)
    (home / "data").mkdir()
    labels = np.array([f"/home/Jane/stimuli/{item}.jpg" for item in judgments.items])
    random = np.random.default_rng(0)
    for number, person in enumerate(IDS):
        rows = labels[judgments.indices[300 * number :][:300]]
        rows = random.permuted(rows, axis=1) if number == 1 else rows
        table = pd.DataFrame(rows, columns=["pair_1", "pair_2", "odd"])
        table.assign(rt=900 if number else 90).to_csv(home / f"data/{person}.csv", index=False)
    quick = "--people --min-rt 200 --folds 0 --sampler-steps 200 --recipe quick"
    files, out = sorted(home.glob("data/*")), home / "run"
    printed = command("fit", *files, "--out", out, "--images", home, *quick.split()).out

    page, summary = (
        (out / name).read_text(encoding="utf-8") for name in ("report.html", "summary.json")
    )
    assert not SECRET.findall(with_figures(page) + summary)
    assert IDS[0] in printed
    key = pd.read_csv(out / "participants.csv", index_col="code")["participant"]
    assert list(key) == IDS[1:]
    assert list(key[json.loads(summary)["people"]["careless"]]) == [IDS[1]]
    assert "<bdi>P1</bdi>" in page


@pytest.mark.parametrize("folder", ["/home/Jane Doe/my study/", "C:\\Users\\Jane\\"])
def test_a_folder_of_an_earlier_release(tmp_path, folder):
    old = shutil.copytree(Path(__file__).parent / "format_2" / "people", tmp_path / "old")
    summary, source = json.loads((old / "summary.json").read_text()), f"{folder}study.csv"
    summary["inputs"] = [{"path": source}]
    summary["warnings"] = [f"In {source}, a row is cut off."]
    excluded = {IDS[0]: "median response time 90"}
    summary["data"]["reading"] |= {"source": source, "files": [source]}
    summary["data"]["reading"]["excluded_participants"] = excluded
    (old / "summary.json").write_text(json.dumps(summary))
    run = load_run(old)
    secret, table = np.frompyfunc("5f3a9c0b{}".format, 1, 1), run.tables["participants"]
    tables = run.tables | {"participants": table.assign(participant=secret(table["participant"]))}
    train = replace(run.split.train, participants=secret(run.split.train.participants))
    page = render_report(replace(run, tables=tables, split=replace(run.split, train=train)))
    assert "is the most unlike the others" in page
    assert not SECRET.findall(with_figures(page))
    assert "In study.csv, a row is cut off." in page


def test_a_path_is_cut_however_it_was_typed():
    texts = ["../Jane/data/a.csv and ./data/a.csv", "metadata/a.csv, yes/no, 3/4"]
    assert without_folders(texts, ["/home/Jane/data/a.csv"]) == ["a.csv and a.csv", texts[1]]


def test_a_code_is_never_someone_elses_id():
    assert codes_for(["ann", "P1"]) == {"ann": "PP1", "P1": "PP2"}
