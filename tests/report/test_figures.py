import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from pyro_vice import InputError, make_figure
from pyro_vice.phrases import captions
from pyro_vice.report import figures, lettering

AWKWARD = (
    "a long description of a stimulus that somebody typed into a spreadsheet",
    "Donaudampfschifffahrtsgesellschaftskapitän",
    "кошка на окне",
    "قطة صغيرة",
    "$x^{$ & <b>",
    "x" * 300,
)


@pytest.fixture(scope="module")
def awkward(mixed):
    items = (*AWKWARD, *(f"item{row:02}" for row in range(len(AWKWARD), 24)))
    names = {"dim_1": "things that are round or roughly circular", "dim_2": "Σχήμα" * 6}
    return replace(mixed, posterior=replace(mixed.posterior, items=items), names=names)


@pytest.fixture
def pictures(planted, tmp_path):
    (tmp_path / "pictures").mkdir()
    for item in planted.index[1:]:
        Image.new("RGB", (60, 40), "red").save(tmp_path / "pictures" / f"{item}.png")
    return tmp_path / "pictures"


def texts(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def test_the_main_figure_shows_the_top_weights_and_their_intervals(fitted):
    figure = make_figure(replace(fitted, names={"dim_3": "food"}), dimensions=["food", 1], top=3)
    best = [fitted.embedding[name].nlargest(3) for name in ("dim_3", "dim_1")]
    words = [text for text in texts(figure) if text.startswith(("item", "dim_", "food"))]
    assert words == [*best[0].index, "food", *best[1].index, "dim_1"]

    whiskers, _ = figure.axes[0].collections
    starts, ends = np.array([bar.get_bbox().intervalx for bar in figure.axes[0].patches]).T
    weights = np.concatenate(best)
    unit = (ends - starts)[0] / weights[0]
    np.testing.assert_allclose((ends - starts) / unit, weights, rtol=1e-4)
    rows, columns = fitted.rows([*best[0].index]), 2
    reach = 1.645 * fitted.posterior.scale[rows, columns, None] * [-1, 1]
    reach *= fitted.posterior.widening[columns]
    drawn = (np.array(whiskers.get_segments())[:, :, 0] - starts[:3, None]) / unit
    np.testing.assert_allclose(drawn[:3], weights[:3, None] + reach, atol=1e-3)


@pytest.mark.parametrize(
    ("plot", "options"),
    [
        ("top-items", {}),
        ("top-items", {"width": "single", "top": 7}),
        ("top-items", {"width": "single", "images": True}),
        ("profile", {"item": AWKWARD[0]}),
        ("map", {"width": "single"}),
        ("map", {"images": True}),
        ("similarity", {}),
        ("similarity", {"width": "single"}),
    ],
)
def test_nothing_overlaps_or_is_cut(awkward, pictures, plot, options):
    options = options | ({"images": pictures} if "images" in options else {})
    figure = make_figure(awkward, plot, **options)
    figure.set_dpi(200)
    FigureCanvasAgg(figure).draw()
    ax = figure.axes[0]
    parts = [*figure.texts, *ax.texts, *(ax.get_yticklabels() if ax.axison else ())]
    parts += [] if plot == "similarity" else ax.images
    boxes = [part.get_window_extent().padded(-1) for part in parts]
    assert len(boxes) > 4
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not [(a, b) for a, b in itertools.combinations(boxes, 2) if a.overlaps(b)]


@given(st.text("ab W_/é\u0301ж$", min_size=1, max_size=60), st.floats(10, 40))
def test_a_fitted_label_keeps_its_text_within_the_width(text, width):
    label = lettering.fitted(text, width, most=60)
    assert label.width <= width
    assert "".join(label.lines).replace(" ", "") == text.replace(" ", "")


def test_a_missing_or_broken_picture_leaves_its_name(command, run_folder, fitted, pictures):
    (pictures / "item01.png").write_text("not a picture")
    figure = make_figure(fitted, images=pictures, top=7)
    assert {text for text in texts(figure) if text.startswith("item")} == {"item00", "item01"}
    assert len(figure.axes[0].images) == 28 - 3  # the first item loads on two dimensions
    printed = command("figure", run_folder, "--images", pictures, "--out", pictures / "figure.pdf")
    assert "no readable picture of 2 items" in printed.err
    replacing = ("figure", run_folder, "--images", pictures, "--out", pictures / "item02.png")
    assert "would be lost" in command(*replacing, status=1).err


def test_files_have_a_columns_width_and_editable_text(command, run_folder, fitted, tmp_path):
    command("figure", run_folder, "--out", tmp_path / "figure.png", "--width", "single")
    assert Image.open(tmp_path / "figure.png").width == pytest.approx(85 / 25.4 * 300, abs=1)
    figure = make_figure(fitted, width=120)
    for suffix in ("pdf", "svg"):
        figure.savefig(tmp_path / f"figure.{suffix}")
    assert b"/FontFile2" in (tmp_path / "figure.pdf").read_bytes()
    assert b"/Type3" not in (tmp_path / "figure.pdf").read_bytes()
    assert ">item00</text>" in (tmp_path / "figure.svg").read_text()
    assert 'width="340.15' in (tmp_path / "figure.svg").read_text()


def test_characters_that_no_font_has_get_a_warning(fitted, caplog, monkeypatch):
    monkeypatch.setattr(lettering, "_family_with", lambda character: None)
    make_figure(replace(fitted, names={"dim_1": "猫"}), dimensions=1)
    assert "No installed font has '猫'" in caplog.text


def test_one_entry_adds_a_plot_to_the_command_and_the_report(
    command, run_folder, tmp_path, monkeypatch
):
    extra = figures.Plot("extra", lambda run, ax: ax.set_title(run.items[3]), "An extra", "")
    monkeypatch.setattr(figures, "PLOTS", (extra,))
    command("figure", run_folder, "--plot", "extra", "--out", tmp_path / "extra.svg")
    assert ">item03<" in (tmp_path / "extra.svg").read_text()
    command("report", run_folder)
    assert "Plot: An extra" in (run_folder / "report.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"plot": "mpa"}, "Choose from: top-items"),
        ({"dimensions": "2-9"}, "numbers from 1 to 4"),
        ({"top": 0}, "between 1 and 100"),
        ({"width": 3.5}, "millimetres"),
        ({"item": "item00"}, "serves the plot profile"),
        ({"plot": "profile"}, "whose profile"),
        ({"plot": "profile", "item": "itme00"}, "meant to be 'item00'"),
    ],
)
def test_a_mistake_is_named(fitted, options, message):
    with pytest.raises(InputError, match=message):
        make_figure(fitted, **options)


@pytest.mark.parametrize(
    ("items", "shown"),
    [
        (("img/set/cat.png", "img/set/cow.png"), ("cat", "cow")),
        (("img\\a\\1.jpeg", "img\\b\\1.jpeg"), ("a\\1", "b\\1")),
        (("cat.png", "cat.jpg"), ("cat.png", "cat.jpg")),
        (("1.125", "2.125"), ("1.125", "2.125")),
        (("and/or", "and/not"), ("and/or", "and/not")),
    ],
)
def test_file_names_lose_only_what_all_share(items, shown):
    assert captions(items) == shown
