"""One table of the items' properties, in every command that takes one."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pyro_vice
from pyro_vice import InputError, dimension_correlates
from pyro_vice.analyses.correlates import best_correlates
from pyro_vice.identification.hints import dimension_hints
from pyro_vice.io.properties import table_source
from pyro_vice.workflow.preparation import prepare


@pytest.fixture(scope="module")
def properties(mixture):
    line, degrees, first, second = mixture.embedding.to_numpy(float).T
    random = np.random.default_rng(0)
    verbs = np.where(first > 0, "Barks at", random.choice(["sees", "likes", "finds"], 36))
    columns = {
        "size": (7 - line + random.normal(0, 0.3, 36)).round(2),
        "hue": ((40 - degrees) % 360).round(),
        "mute": np.where(first > 0, "no", "yes"),
        "home": np.where(second > 0, "sea", random.choice(["air", "land"], 36)),
        "noise": random.normal(size=36).round(2),
        "caption": [f"{verb} the toy number {row}." for row, verb in enumerate(verbs)],
        "lab": "ours",
    }
    return pd.DataFrame(columns, pd.Index(mixture.items, name="item"))[::-1]


@pytest.fixture
def files(mixture, properties, tmp_path):
    mixture.save(tmp_path / "run")
    properties.to_csv(tmp_path / "items.csv")
    return tmp_path / "run", tmp_path / "items.csv"


def test_planted_correlates_are_found_with_their_signs(mixture, properties, caplog):
    table = dimension_correlates(mixture, properties)
    best = best_correlates(table).loc[list(mixture.dimensions)]
    assert list(best["property"]) == ["size", "hue", "mute", "home: sea"]
    assert list(best["r"]) == pytest.approx([-0.96, 1, -1, 1], abs=0.02)
    assert not table.query("property == 'noise'")["clear"].any()
    assert set(table.query("kind == 'word' and clear and dimension == 'dim_3'")["property"]) == {
        "barks",
        "at",
    }
    assert "column 'lab' is constant" in caplog.text


def test_shuffled_properties_are_seldom_clear(mixture, properties):
    random, table = np.random.default_rng(0), properties.drop(columns=["caption", "lab"])
    shuffled = (table.set_axis(random.permutation(table.index)) for _ in range(20))
    assert sum(dimension_correlates(mixture, x)["clear"].any() for x in shuffled) <= 3


def test_each_r_rests_on_the_items_that_have_a_value(mixture, properties):
    some = properties[["size", "noise"]][3:].copy()
    some.iloc[:9, 0] = np.nan
    found = dimension_correlates(mixture, some).set_index(["dimension", "property"])
    size = some["size"].dropna()
    own = mixture.embedding.loc[size.index]
    assert found.loc[("dim_1", "size"), "items"] == 24
    assert found.loc[("dim_3", "size"), "r"] == pytest.approx(stats.pearsonr(own["dim_3"], size)[0])
    angles = np.radians(own["dim_2"].to_numpy(float))
    design = np.column_stack([np.cos(angles), np.sin(angles), np.ones(24)])
    cosine = 3 * np.cos(angles + 1) + size
    multiple = stats.pearsonr(design @ np.linalg.lstsq(design, cosine)[0], cosine)[0]
    table = dimension_correlates(mixture, cosine.to_frame()).set_index("dimension")
    assert table.loc["dim_2", "r"] == pytest.approx(multiple, abs=1e-5)


def test_binary_features_keep_their_collocation(mixture):
    random = np.random.default_rng(0)
    raters = [pd.DataFrame(random.random((36, 3)) < 0.4, mixture.items, list("abc")) for _ in "12"]
    found = dimension_correlates(mixture, raters).set_index(["dimension", "property"])
    hints = dimension_hints(mixture.embedding[["dim_3"]], raters)["dim_3"]
    assert dict(found.loc["dim_3", "collocation"]) == pytest.approx(dict(hints))
    assert found.loc["dim_1", "collocation"].isna().all()


def test_hints_prints_and_draws_them(files, command, tmp_path):
    printed = command("hints", *files, "--out", tmp_path / "out").out
    assert "dim_1 (continuum): from item" in printed
    assert "barks (+1.00)" in printed
    assert len(pd.read_csv(tmp_path / "out" / "correlates.csv").query("kind != 'word'")) == 4 * 7
    assert (tmp_path / "out" / "correlates.pdf").read_bytes().startswith(b"%PDF")
    command("report", files[0], "--hints", f"{files[1]}:size")
    assert "size r =" in (files[0] / "report.html").read_text()
    assert "no column 'sise'" in command("hints", files[0], f"{files[1]}:sise", status=1).err
    arguments = files[0], f"{files[1]}:size", "--out", files[1], "--overwrite"
    assert "would be lost" in command("hints", *arguments, status=1).err


def test_fits_take_what_they_can_use_and_name_the_rest(mixture, files, caplog):
    judged, table = pyro_vice.simulate_choices(mixture, 300), str(files[1])
    study = prepare(judged, hypothesis=table, features=table)
    assert [x.name for x in study.hypothesis] == ["size", "hue", "mute", "home", "noise"]
    assert study.facts["feature_names"][3:6] == ("home: air", "home: land", "home: sea")
    assert caplog.text.count("column 'caption' is free text") == 2
    picked = prepare(judged, hypothesis=table_source(f"{table}:Home, size"))
    assert [x.name for x in picked.hypothesis] == ["home", "size"]
    with pytest.raises(InputError, match="no column that can be used"):
        prepare(judged, features=table_source(f"{table}:caption"))


def test_simulate_takes_categories_for_features(files, properties, command, tmp_path):
    out = tmp_path / "choices.csv"
    command("simulate", f"{files[1]}:home", "--trials", 200, "--noise-free", "--out", out)
    a, b, odd = (properties["home"][column].to_numpy() for _, column in pd.read_csv(out).items())
    assert ((a == b) | ((a != odd) & (b != odd))).all()


def test_align_says_which_columns_add_to_the_others(mixture, files, command, tmp_path):
    run, table = files
    command("simulate", run, "--trials", 3000, "--out", tmp_path / "test.csv")
    sets = f"{table}:mute,home,size", f"{table}:size,noise"
    printed = command("align", run, *sets, "--test", tmp_path / "test.csv", "--out", tmp_path / "a")
    assert "items.csv:mute,home,size beyond items.csv:size,noise" in printed.out
    found = pd.read_csv(tmp_path / "a" / "alignment_contrasts.csv").set_index("contrast")
    scores = pd.read_csv(tmp_path / "a" / "alignment.csv")["mapped_cross_entropy"]
    assert found.loc["after a map", "difference"] == pytest.approx(scores[1] - scores[0])
    assert found.loc["first adds", "lower"] > 0
    assert found.loc["first adds", "p"] < 0.05
    assert found.loc["second adds", "lower"] < 0


def test_a_table_with_ids_and_names_joins_by_the_one_that_the_run_has(mixture, properties):
    table = properties[["size"]][2:].rename_axis("name").reset_index().rename_axis("item")
    assert dimension_correlates(mixture, table.reset_index())["r"][0] < -0.9
