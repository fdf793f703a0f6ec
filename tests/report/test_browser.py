"""The page as a reader uses it, opened from a file: names, search, sounds and print."""

import wave
from dataclasses import replace

import pytest

from pyro_vice import load_run
from pyro_vice.report import figures, media
from pyro_vice.report.page import write_report


@pytest.fixture(autouse=True)
def _without_plots(monkeypatch):
    monkeypatch.setattr(figures, "PLOTS", ())  # which take most of the time


@pytest.fixture
def desk(browser, command, mixed, tmp_path):
    class Desk:
        """A run, and tabs of its report."""

        run, laptop = tmp_path / "run", browser.new_context()

        def tab(self, context=None):
            page = (context or self.laptop).new_page()
            page.on("dialog", lambda dialog: dialog.accept())
            page.goto((self.run / "report.html").as_uri())
            return page

        def save(self, page, **names):
            for dimension, name in names.items():
                field(page, dimension).fill(name)
            with page.expect_download() as download:
                field(page, "dim_1").press("Enter")
            download.value.save_as(tmp_path / "names.csv")
            return tmp_path / "names.csv"

        def give(self, page, **names):
            return command("report", self.run, "--names", self.save(page, **names))

    mixed.save(Desk.run)
    command("report", Desk.run)
    yield Desk()
    Desk.laptop.close()


def field(page, dimension):
    return page.get_by_label(f"Name for {dimension}")


def test_a_correction_in_the_open_page_survives_a_reload(desk):
    page = desk.tab()
    assert "dim_1: 'szie'" in desk.give(page, dim_1="szie").out
    field(page, "dim_1").fill("size")
    page.reload()
    assert field(page, "dim_1").input_value() == "size"
    assert "dim_1: 'szie' is now 'size'" in desk.give(page).out
    assert "No name changed." in desk.give(page).out


def test_a_name_is_cleared_in_the_open_page(desk, browser):
    page = desk.tab()
    desk.give(page, dim_1="size", dim_2="hue")
    elsewhere = desk.tab(browser.new_context())
    assert "dim_1: 'size' is now unnamed" in desk.give(page, dim_1="").out
    desk.give(elsewhere)  # which still shows the name
    page.reload()
    assert field(page, "dim_1").input_value() == ""
    assert load_run(desk.run).names == {"dim_2": "hue"}


@pytest.mark.parametrize("is_same_browser", [True, False])
def test_an_older_tab_does_not_overwrite_a_newer_name(desk, browser, is_same_browser):
    desk.give(desk.tab(), dim_1="size")
    older = desk.tab(None if is_same_browser else browser.new_context())
    desk.give(desk.tab(), dim_1="length")
    printed = desk.give(older, dim_3="道具")
    assert load_run(desk.run).names == {"dim_1": "length", "dim_3": "道具"}
    assert ("stays 'length'" in printed.err) != is_same_browser


def test_names_from_two_sittings_are_all_kept(desk):
    for names in ({"dim_1": "size"}, {"dim_3": "tools"}):
        saved = desk.save(page := desk.tab(), **names)
        page.close()
    saved.replace(desk.run / "dimension_names.csv")
    assert load_run(desk.run).names == {"dim_1": "size", "dim_3": "tools"}


def test_another_studys_names_are_refused(desk, command, mixture, tmp_path):
    saved = desk.save(desk.tab(), dim_1="size")
    mixture.save(tmp_path / "other")
    assert "another study" in command("report", tmp_path / "other", "--names", saved, status=1).err
    assert not load_run(tmp_path / "other").names


def test_back_undoes_a_jump(desk):
    page = desk.tab()
    item = page.locator("article.feature .item").last
    item.scroll_into_view_if_needed()
    place, label = page.evaluate("scrollY"), item.locator("bdi").inner_text()
    item.locator("button").click()
    page.locator("#neighbours button").first.click()
    assert page.evaluate("scrollY") != place
    page.go_back()
    assert page.locator("#found").inner_text() == label
    page.go_back()
    page.wait_for_function(f"() => scrollY === {place}")


def test_search_ignores_punctuation_and_counts_its_matches(page, mixed, tmp_path):
    write_report(replace(mixed, labels={"p07": "T-shirt"}), tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    for query in ("t shirt", "tshirt", "p07"):
        page.get_by_label("Find an item").fill(query)
        assert page.locator("#found bdi").inner_text() == "T-shirt"
    page.get_by_label("Find an item").fill("p")
    assert "8 of 24 matches" in page.locator("#matches").inner_text()


@pytest.mark.parametrize("room", [media.MOST_BYTES, 0])
def test_a_sound_plays_from_the_page_or_from_its_folder(page, mixed, tmp_path, monkeypatch, room):
    monkeypatch.setattr(media, "MOST_BYTES", room)
    (folder := tmp_path / "my #1 sounds").mkdir()
    with wave.open(str(folder / "p00.wav"), "w") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(4000))
    write_report(mixed, tmp_path / "page.html", images=folder)
    assert ("data:audio" in (tmp_path / "page.html").read_text()) == bool(room)
    page.goto((tmp_path / "page.html").as_uri())
    page.get_by_label("Play p00").first.click()
    page.wait_for_function("() => document.querySelector('#player video').duration === 0.5")


def test_long_names_and_the_participants_are_printed_whole(page, with_people, tmp_path):
    name = "things that are round or roughly circular, and small enough to hold in one hand"
    write_report(replace(with_people, names={"dim_3": name}), tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    is_whole = "e => e.scrollHeight <= e.clientHeight + 1 && e.scrollWidth <= e.clientWidth + 1"
    assert field(page, "dim_3").evaluate(is_whole)
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 1000})
    assert field(page, "dim_3").evaluate(is_whole)
    assert page.evaluate("document.documentElement.scrollWidth") <= 700
    page.evaluate(
        "addEventListener('beforeprint', () => {"
        "window.printed = document.querySelector('#people table').checkVisibility(); })"
    )
    page.pdf()
    assert page.evaluate("window.printed")
    assert not page.locator("#people table").is_visible()
