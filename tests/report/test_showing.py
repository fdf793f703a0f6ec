"""Each kind of dimension is shown as it is read, and a tentative one is marked."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from pyro_vice import InputError, load_run, make_figure
from pyro_vice.cli.printing import describe_run
from pyro_vice.report import plots
from pyro_vice.report.page import render_report, write_report
from pyro_vice.report.sentences.people import group_sentences

FINDING = "The data show one continuum, one circle and two features, three of them established."


def numbers(labels):
    return np.array([int(label[1:]) for label in labels])


def steps_round(labels):
    return 7 * numbers(labels) % 24


def only(run, *columns):
    return replace(run, posterior=run.posterior.select(columns), summary={}, tables={})


def test_top_items_follow_the_kind(mixed):
    line, ring, feature, _ = mixed.top_items(6).values()
    assert list(numbers(line)) == [0, 1, 8, 15, 22, 23]
    assert list(steps_round(ring)) == [0, 4, 8, 12, 16, 20]
    assert list(numbers(feature)) == [0, 4, 8, 12, 16, 20]
    assert list(numbers(mixed.top_items(99)["dim_1"])) == list(range(24))
    assert mixed.outlines(2)["dim_1"] == "from p00 to p23"


def test_the_terminal_gives_the_finding_the_table_and_the_curve(mixed):
    lines = [
        " ".join(x.split())
        for x in describe_run(replace(mixed, names={"dim_1": "size"})).split("\n")
    ]
    assert lines[0] == FINDING
    assert lines[2] == "size continuum 52% 0.97 established from p00, p01 via p08, p15 to p22, p23"
    assert lines[3].startswith("dim_2 circle 31% 0.91 established round p00, ")
    assert lines[5].startswith("dim_4 feature <1% not found tentative p01, p05")
    assert "cross-entropy 1.100 0.800 0.700 0.660 0.659 0.650" in lines


def test_the_seeds_count_is_that_of_the_table(mixed):
    rows = zip(mixed.summary["dimensions"], (0.95, 0.85, 0.7, 0.0), strict=True)
    seeds = {"seeds": [0, 1, 2], "dimensions_mean": 4, "dimensions_sd": 1, "pruned": []}
    facts = {"dimensions": [row | {"reproducibility": r} for row, r in rows], "seeds": seeds}
    text = describe_run(replace(mixed, summary=mixed.summary | facts | {"seed": 1}))
    assert "Of the 4 reported, 2 recurred" in text
    assert text.count("not found") == 2


def test_an_old_folder_says_that_reliability_was_not_checked():
    run = load_run(Path(__file__).parents[1] / "runs" / "format_2" / "seeds")
    for text in (describe_run(run), render_report(run).split("<main>")[1]):
        assert "not checked" in text
        assert "tentative" not in text


def test_the_groups_sentence_has_the_users_names(mixed):
    rows = {"dimension": ["dim_1", "dim_3"], "difference": [1, -1]}
    table = pd.DataFrame(rows).assign(group_a="a", group_b="b", differs=True)
    summary = {"groups": {"sentences": ["Sizes.", "Stored."], "overall_p": 0.001}}
    run = replace(mixed, summary=summary, tables={"groups": table}, names={"dim_1": "size"})
    assert "more weight to size and less weight to dim_3" in group_sentences(run)[1]


def test_the_main_figure_draws_a_line_and_a_ring(mixed):
    ax = make_figure(mixed, dimensions=1).axes[0]
    shown = sorted((t for t in ax.texts if t.get_text() in mixed.items), key=lambda t: t._x)
    along = numbers(text.get_text() for text in shown)
    assert (along[0], along[-1]) == (0, 23)
    assert (np.diff(along) > 0).all()
    dots = ax.collections[-1].get_offsets()
    assert np.corrcoef(dots[:, 0], numbers(mixed.items))[0, 1] > 0.9999

    ax = make_figure(mixed, dimensions=2).axes[0]
    dots = np.array(ax.collections[-1].get_offsets())
    x, y = (dots - dots.mean(0)).T
    assert np.ptp(np.hypot(x, y)) < 1e-3
    clockwise = np.degrees(np.arctan2(x, -y)) % 360
    np.testing.assert_allclose(clockwise, 15 * steps_round(mixed.items) + 1, atol=0.01)


def test_only_a_tentative_row_is_marked_and_lettering_has_one_size(mixed):
    firm = ["continuum\n52%", "circle\n31%", "12%"]
    for dimensions, notes in (("established", firm), (None, [*firm, "<1%, tentative"])):
        *texts, key = make_figure(mixed, dimensions=dimensions).axes[0].texts
        assert [text.get_text() for text in texts if "%" in text.get_text()] == notes
    assert {text.get_fontsize() for text in [*texts, key]} == {7}
    with pytest.raises(InputError, match="No dimension of this run is established"):
        make_figure(only(mixed, 0), dimensions="established")


def test_the_matrix_follows_the_leading_continuum_or_circle(mixed):
    turned = replace(mixed, summary={"dimensions": [{"share": x} for x in (0.2, 0.3, 0.5, 0)]})
    for run, place in ((mixed, numbers), (turned, steps_round), (only(mixed, 1, 2), steps_round)):
        labels = plots.plot_similarity(run, Figure().subplots()).get_yticklabels()
        assert list(place(label.get_text() for label in labels)) == list(range(24))


def test_a_circles_map_is_a_ring_and_positions_are_no_weights(mixed):
    ring = only(mixed, 1)
    points = make_figure(ring, "map").axes[0].collections[0].get_offsets()
    np.testing.assert_allclose(np.hypot(*points.T), 1, atol=1e-5)
    for plot in ("weights", "importances"):
        with pytest.raises(InputError, match="no data"):
            make_figure(ring, plot)
    assert len(make_figure(mixed, "importances").axes[0].collections[0].get_offsets()) == 2
    bars = make_figure(mixed, "profile", item="p04").axes[0].patches
    assert [bar.get_width() for bar in bars] == pytest.approx([1.92, 0])


def test_the_curve_is_drawn_beside_the_full_model(mixed):
    curve, doubted, full = make_figure(mixed, "dimension-curve").axes[0].lines
    assert list(curve.get_ydata()) == [1.1, 0.8, 0.7, 0.66, 0.659]
    assert (list(doubted.get_xdata()), full.get_ydata()[0]) == ([4], 0.65)


def test_the_page_shows_each_kind(page, mixed, tmp_path):
    write_report(mixed, tmp_path / "mixed.html")
    page.goto((tmp_path / "mixed.html").as_uri())
    assert page.locator("h1").inner_text() == FINDING
    assert page.locator(".status").all_inner_texts() == ["established"] * 3 + ["tentative"]
    along = numbers(page.locator(".line bdi").all_inner_texts())
    assert [*along[:3], *along[-3:]] == [0, 1, 2, 21, 22, 23]
    assert list(steps_round(page.locator(".ring bdi").all_inner_texts())) == list(range(0, 24, 2))

    write_report(only(mixed, 1), tmp_path / "ring.html")
    page.goto((tmp_path / "ring.html").as_uri())
    page.get_by_label("Find an item").fill("p00")
    assert page.locator("#profile .value").inner_text() == "1°"
    assert set(steps_round(page.locator("#neighbours bdi").all_inner_texts()[:2])) == {1, 23}
