import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from scipy.stats import norm

from pyro_vice import align_run, fit_embedding, load_run, make_figure
from pyro_vice.data.judgments import Judgments, join
from pyro_vice.report import plots
from pyro_vice.report.page import render_report, write_report
from pyro_vice.report.pictures import find_pictures

HOSTILE = "<script>alert(1)</script>"


def test_a_reader_searches_names_and_saves(page, command, fitted, tmp_path):
    items = ("item00", HOSTILE, "猫 $x^{$", *fitted.items[3:])
    replace(fitted, posterior=replace(fitted.posterior, items=items)).save(tmp_path / "run")
    Image.new("RGB", (300, 200), "red").save(tmp_path / "item03.png")
    command("report", tmp_path / "run", "--images", tmp_path)
    trouble, address = [], (tmp_path / "run" / "report.html").as_uri()
    for event in ("console", "pageerror", "dialog"):
        page.on(event, trouble.append)
    page.on("request", lambda r: r.url.startswith(("data:", address)) or trouble.append(r.url))
    page.goto(address)

    assert page.locator("article bdi", has_text=HOSTILE).first.inner_text() == HOSTILE
    assert page.locator("article .picture").first.evaluate("e => e.style.backgroundImage")
    assert set(page.evaluate("[...document.images].map(image => image.naturalWidth > 0)")) == {True}
    page.get_by_label("Find an item").fill("<SCR")
    assert page.locator("#found").inner_text() == HOSTILE
    nearest = page.locator("#neighbours bdi").all_inner_texts()[:4]
    assert set(nearest) == {"猫 $x^{$", "item03", "item04", "item05"}

    name = '=round, "soft" 丸'
    page.get_by_label("Name for dim_2").fill(name)
    assert name in page.locator("#profile").inner_text()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save names").press("Enter")
    download.value.save_as(tmp_path / "names.csv")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert trouble == []

    assert "\"'=round" in (tmp_path / "names.csv").read_text(encoding="utf-8")
    command("report", tmp_path / "run", "--names", tmp_path / "names.csv")
    assert load_run(tmp_path / "run").dimensions == ("dim_1", name, "dim_3", "dim_4")


def test_missing_and_broken_pictures_are_counted(fitted, tmp_path):
    Image.new("RGBA", (50, 50)).save(tmp_path / "ITEM01.png")
    (tmp_path / "item02.jpg").write_text("not a picture")
    write_report(fitted, tmp_path / "report.html", images=tmp_path)
    text = (tmp_path / "report.html").read_text()
    assert "22 of 24 items have none" in text
    assert "1 could not be read" in text


def test_pictures_match_by_path_name_or_folder(tmp_path):
    names = ["a/1.png", "b/1.png", "ice_cream.JPG", "dog/dog_01b.jpg"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = find_pictures(tmp_path, ["a/1.png", "stimuli/b/1.png", "Ice cream", "dog", "../x"])
    assert found == {row: tmp_path / name for row, name in enumerate(names)}


def test_the_methods_paragraph_is_the_runs_own(fitted, tmp_path):
    write_report(fitted, tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text()
    assert f"trained on {len(fitted.split.train):,} odd-one-out judgments" in text
    assert "Muttenthaler, L." in text
    assert "SPoSE" not in text


def test_a_report_does_not_wait_for_libraries_that_it_does_not_need(run_folder, tmp_path):
    script = (
        "import sys; from pyro_vice.cli import main; assert main(sys.argv[1:]) == 0;"
        "assert not {'sklearn', 'scipy.stats', 'matplotlib.pyplot'} & sys.modules.keys()"
    )
    arguments = "report", run_folder, "--out", tmp_path / "page.html"
    subprocess.run([sys.executable, "-c", script, *arguments], check=True)


def test_plots_draw_the_runs_numbers_on_a_given_ax(fitted):
    def drawn(plot):
        return plot(fitted, Figure().subplots())

    assert np.array_equal(drawn(plots.plot_training).lines[0].get_ydata(), fitted.history["loss"])
    x, y = drawn(plots.plot_weights).lines[0].get_data()
    spike, slab, pi = (fitted.summary["settings"][name] for name in ("spike", "slab", "pi"))
    np.testing.assert_allclose(
        y, pi * norm.pdf(x, 0, spike) + (1 - pi) * norm.pdf(x, 0, slab), rtol=1e-4
    )
    ax = drawn(plots.plot_similarity)
    order = [label.get_text() for label in ax.get_yticklabels()]
    np.testing.assert_allclose(ax.images[0].get_array(), fitted.similarity("dot", order), atol=1e-5)


@pytest.mark.parametrize(("suffix", "start"), [("pdf", b"%PDF"), ("svg", b"<?xml")])
def test_an_imported_matrix_gets_a_report_and_figures(command, run_folder, tmp_path, suffix, start):
    options = ["--out", tmp_path / "page.html", "--figures", tmp_path / "plots", "--format", suffix]
    command("report", run_folder / "embedding.csv", *options)
    assert "four features; reliability was not checked" in (tmp_path / "page.html").read_text()
    assert [file.read_bytes().startswith(start) for file in (tmp_path / "plots").iterdir()] == [
        True
    ] * 4


def test_the_page_says_what_the_remainder_adds_and_maps_it(fitted):
    text = render_report(fitted)
    assert text.index(fitted.summary["remainder"]["sentence"]) < text.index('id="dimensions"')
    drawn = make_figure(fitted, "remainder").axes[0].collections[0].get_offsets()
    np.testing.assert_allclose(drawn, fitted.tables["remainder"][["x", "y"]])


def test_a_run_without_dimensions_still_has_a_page_and_figures(page, command, tmp_path):
    """Rankings and pairs of pairs of items along a line."""
    random, items = np.random.default_rng(0), tuple("abcdefghijkl")
    shown = random.random((120, 12)).argsort()[:, :4]
    ranked = np.take_along_axis(shown, np.abs(shown - shown[:, :1]).argsort(), axis=1)
    pairs = shown[abs(shown[:, 0] - shown[:, 1]) < abs(shown[:, 2] - shown[:, 3])]
    judged = join([Judgments(ranked, items, "rank"), Judgments(pairs, items, "pairs")])
    settings = {"pruning": "threshold", "min_items": 99, "epochs": 20, "sampler_steps": 400}
    fit_embedding(judged, folds=0, kinds="feature", halves="none", out=tmp_path / "run", **settings)

    command("report", tmp_path / "run")
    trouble = []
    page.on("pageerror", lambda error: trouble.append(error))
    page.goto((tmp_path / "run" / "report.html").as_uri())
    assert page.locator("h1").inner_text() == "The data show no dimension."
    assert not page.get_by_role("button", name="Save names").is_visible()
    assert page.locator("#plot-map, #plot-similarity").count() == 2
    page.get_by_label("Find an item").fill("a")
    assert page.locator("#neighbours bdi").first.inner_text() == "b"
    assert trouble == []
    refusal = command("figure", tmp_path / "run", "--out", tmp_path / "top.pdf", status=1).err
    assert "no dimension" in refusal
    assert "map, remainder, similarity" in refusal

    line = align_run(
        load_run(tmp_path / "run"), np.arange(12.0)[:, None], judged, similarity="distance"
    )
    assert line.table.loc[0, ["accuracy", "mapped_accuracy"]].min() > 0.8
    assert line.dimensions.empty
