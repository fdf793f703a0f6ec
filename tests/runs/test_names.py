from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pyro_vice import InputError, load_run
from pyro_vice.runs.names import with_names, write_names


@pytest.fixture
def file(tmp_path):
    def written(text):
        (path := tmp_path / "given.csv").write_bytes(text.encode())
        return path

    return written


@pytest.mark.parametrize(
    "text",
    [
        "dimension,name\ndim_2,soft round café\n",
        "Dimension;Name\r\ndim_1;\r\ndim_2;soft round café\r\n",
        "dimension,note,name\ndim_1,unsure,\ndim_2,,soft round café\n",
        "dimension,name\ndim_1,\ndim_2,soft round café\ndim_3,\ndim_4,\n",
    ],
)
def test_only_the_names_that_are_filled_in_are_read(mixture, file, text):
    assert with_names(mixture, file(text)).names == {"dim_2": "soft round café"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,dimension\nfood,dim_1\n", "header line"),
        ("dimension,name\ndim_5,food\n", "dim_5"),
        ("dimension,name\ndim_1,food\ndim_2,food\n", "two dimensions"),
    ],
)
def test_names_that_do_not_fit_the_run_are_refused(mixture, file, text, message):
    with pytest.raises(InputError, match=message):
        with_names(mixture, file(text))


def test_a_second_file_adds_to_the_earlier_names(mixture, file):
    path = file("dimension,name\ndim_1,\ndim_2,tools\n")
    named = with_names(replace(mixture, names={"dim_1": "food"}), path)
    assert named.names == {"dim_1": "food", "dim_2": "tools"}
    with pytest.raises(InputError, match="dim_1 and dim_2"):
        with_names(replace(mixture, names={"dim_1": "tools"}), path)


def test_a_runs_names_serve_its_embedding_file(tmp_path):
    run = load_run(np.random.default_rng(0).normal(size=(9, 2)))
    run.save(tmp_path / "run")
    write_names(replace(run, names={"dim_2": "food"}), tmp_path / "names.csv")
    imported = load_run(tmp_path / "run" / "embedding.csv")
    assert with_names(imported, tmp_path / "names.csv").dimensions == ("dim_1", "food")


@pytest.mark.parametrize(
    "text",
    [
        "item,label\nitem01,a cat\nitem02,the dog\n",
        "\ufeffid;Words\r\nitem02;the dog\r\nitem01;a cat\r\nother;a cow\r\n",
        "item01,a cat\nitem02,the dog\n",
        'size,Caption,video\n1,"a\ncat",clips/item01.mp4\n2,the dog,clips/item02.mp4\n',
        "item,label\nitem00,\nitem01,a cat\nitem02,the dog\nitem01,a cat\n",
    ],
)
def test_labels_are_read_as_people_save_them(mixture, file, text, caplog):
    assert mixture.with_labels(file(text)).captions[:3] == ("item00", "a cat", "the dog")
    assert "no label for 34 items" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,label\nx,a cat\ny,a dog\n", "none of the run's items"),
        ("item,short,long\nitem01,cat,a cat\n", "Call the one with the labels"),
        ("item,label\nitem01,a cat\nitem01,a dog\n", "more than one label"),
    ],
)
def test_labels_that_are_unclear_are_refused(mixture, file, text, message):
    with pytest.raises(InputError, match=message):
        mixture.with_labels(file(text))


def test_a_label_that_recurs_keeps_its_item(mixture):
    table = pd.DataFrame({"item": ["item00", "item01", "item02"], "label": ["cat", "cat", "dog"]})
    assert mixture.with_labels(table).captions[:3] == ("cat (item00)", "cat (item01)", "dog")


def test_a_run_remembers_its_labels(command, mixture, file, tmp_path):
    mixture.save(run := tmp_path / "run")
    labels = file("item,label\n" + "".join(f"{x},=clip {x[4:]}\n" for x in mixture.items))
    assert (
        "Kept the labels"
        in command("export", run, "--labels", labels, "--out", tmp_path / "e.csv").out
    )
    assert (tmp_path / "e.csv").read_text().splitlines()[1].startswith("'=clip 00,")
    labels.unlink()
    command("figure", run, "--out", tmp_path / "figure.svg")
    assert ">=clip " in (tmp_path / "figure.svg").read_text()
    assert ">item" not in (tmp_path / "figure.svg").read_text()
    assert load_run(run).items == mixture.items
    assert load_run(run).captions[5] == "=clip 05"
