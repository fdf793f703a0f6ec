import io
import json
import re
import wave
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from pyro_vice import design_trials, load_run, read_triplets

PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
ONLINE = {"save": "datapipe", "datapipe_id": "abc123", "return_to": "https://recruiter.test/?cc=C1"}
AWKWARD = ["<img src=x onerror=alert(1)>", "=1+1", 'a, "b"', "007", "7", "NA", "same", "猫"]


@pytest.fixture(scope="module")
def truth():
    """12 items in 3 groups."""
    return pd.DataFrame(np.kron(np.eye(3), np.full((4, 1), 1.8)), [*AWKWARD, *"wxyz"])


@pytest.fixture(scope="module")
def lists(truth):
    return design_trials(list(truth.index), participants=3, trials=4)


def table(file):
    return pd.read_csv(file, dtype=str, keep_default_na=False)


def press(page, name):
    page.get_by_role("button", name=name).click()


def as_clicked(judgments):
    """For each judgment, the items in screen order and the places of the options chosen."""
    shown = np.array(judgments.items)[judgments.shown()].tolist()
    places = judgments.sides()[:, : judgments.tasks[0].picks].tolist()
    return [list(trial) for trial in zip(shown, places, strict=True)]


@pytest.mark.parametrize(
    ("task", "shown", "picks"),
    [("odd-one-out", 3, 1), ("anchor", 3, 1), ("rank", 6, 2), ("pairs", 4, 1)],
)
def test_files_are_read_as_they_were_clicked(lab, modules, truth, task, shown, picks):
    lists = design_trials(list(truth.index), 2, 16, task=task, shown=shown, catch=2, repeats=2)
    settings = {"picks": picks} if task == "rank" else {}
    lab.write(lists, jspsych=modules / "jspsych", break_every=8, **settings)
    page = lab.open("?list=2", from_disk=True, offline=True)
    with page.expect_download() as download:
        clicked = lab.answer(page, truth, 20, picks)
    lab.collect(download)

    planned = lists[lists["participant"] == 2]
    assert [items for items, _ in clicked] == planned.filter(like="item_").to_numpy().tolist()
    judgments = read_triplets(lab.results, min_rt=0)
    is_real = (planned["sampling"] != "catch").to_numpy()
    assert judgments.task == task
    assert as_clicked(judgments) == [
        one for one, real in zip(clicked, is_real, strict=True) if real
    ]
    assert list(judgments.columns["sampling"]) == list(planned["sampling"][is_real])
    assert judgments.reading.set_aside == {"catch trial (one item twice)": 2}
    assert lab.requests == []


def test_ratings_are_saved_as_they_were_clicked(lab, truth):
    lab.write(pd.DataFrame({"participant": 1, "item_1": "w", "item_2": ["x", "=1+1", "猫"]}))
    page = lab.open("?list=1&PROLIFIC_PID=p1")
    with page.expect_download() as download:
        clicked = lab.answer(page, truth, 3)
    saved = table(file := lab.collect(download))[["participant", "item_1", "item_2", "similarity"]]
    judged = read_triplets(file)
    assert judged.values.tolist() == [point + 1 for _, [point] in clicked]
    assert (judged.tasks[0].scale, len(judged.reading.sessions)) == ((1, 7, 6), 1)
    assert saved.to_numpy().tolist() == [
        ["p1", "w", second, str(point + 1)]
        for second, (_, [point]) in zip(["x", "'=1+1", "猫"], clicked, strict=True)
    ]


def test_a_study_through_datapipe_recovers_the_planted_dimensions(lab, truth, command, tmp_path):
    lab.write(design_trials(list(truth.index), 2, 150), **ONLINE)
    for person in range(3):  # The counter gives the third person the first list again.
        page = lab.open(f"?PROLIFIC_PID=p{person}&STUDY_ID=s&SESSION_ID=t{person}")
        lab.answer(page, truth, 150, seed=1000 + person)
        page.get_by_text(f"Credit, with {person + 1} saved").wait_for()
        assert page.url == ONLINE["return_to"]
    saved = pd.concat(map(table, lab.results.iterdir()))
    people = saved[["PROLIFIC_PID", "SESSION_ID", "list"]].to_numpy()
    assert set(map(" ".join, people)) == {"p0 t0 1", "p1 t1 2", "p2 t2 1"}

    command("fit", lab.results, "--recipe", "quick", "--out", tmp_path / "run")
    assert "p1" not in (tmp_path / "run" / "summary.json").read_text()
    found = load_run(tmp_path / "run").embedding.loc[truth.index]
    assert found.shape[1] == 3
    assert np.corrcoef(truth.T, found.T)[:3, 3:].max(axis=1).min() > 0.9


def test_a_reload_goes_on_and_the_next_person_starts_anew(lab, truth, lists):
    lab.write(lists)
    page = lab.open(from_disk=True)
    clicked = lab.answer(page, truth, 2)
    page.reload()
    with page.expect_download() as download:
        clicked += lab.answer(page, truth, 2)
    assert as_clicked(read_triplets(lab.collect(download))) == clicked
    assert [items for items, _ in clicked] == lists.filter(like="item_")[:4].to_numpy().tolist()

    page.reload()
    press(page, "Start as a new participant")
    lab.answer(page, truth, 1)
    page.reload()
    with page.expect_download() as download:  # The answers of someone who left are not lost.
        press(page, "Start as a new participant")
    assert len(table(lab.collect(download))) == 1
    assert len(read_triplets(lab.results).people) == 2


def test_a_second_tab_takes_over(lab, truth, lists):
    lab.write(lists)
    lab.answer(first := lab.open(), truth, 1)
    (second := first.context.new_page()).goto(first.url)
    lab.answer(second, truth, 1)
    first.get_by_text("Your answers so far are kept").wait_for()
    assert first.locator(".option").count() == 0


def test_a_failed_save_is_retried_and_counts_once(lab, truth, lists):
    lab.write(lists, **ONLINE)
    lab.failures = ["down", "reply lost"]
    clicked = lab.answer(page := lab.open(), truth, 4)
    page.get_by_text("Credit, with 2 saved").wait_for()
    assert as_clicked(read_triplets(lab.results)) == clicked


def test_a_save_that_never_succeeds_is_offered_as_a_file(lab, truth, lists):
    lab.write(lists, **ONLINE)
    lab.failures = ["refused"] * 4
    clicked = lab.answer(page := lab.open(), truth, 4)
    with page.expect_download() as download:
        press(page, "Download my answers")
    assert as_clicked(read_triplets(lab.collect(download))) == clicked
    assert page.get_by_text("Your answers could not be sent").is_visible()
    assert not any("recruiter" in address for address in lab.requests)
    page.reload()
    press(page, "Continue")
    page.get_by_text("Credit, with 2 saved").wait_for()


def test_jatos_has_the_answers_before_sona_gives_credit(lab, truth):
    back = "https://recruiter.test/credit?survey_code={SONA_ID}"
    lab.write(design_trials(list(truth.index), 2, 12), save="jatos", return_to=back)
    page = lab.open("")
    with page.expect_response("**/jatos-result"):
        clicked = lab.answer(page, truth, 11)
    assert len(table(lab.results / "jatos.txt")) == 10
    lab.failures = ["refused"]
    clicked += lab.answer(page, truth, 1)
    page.wait_for_url("https://recruiter.test/credit?survey_code=a%26b")
    judgments = read_triplets(lab.results)
    assert (as_clicked(judgments), judgments.people) == (clicked, ("a&b",))


def test_nobody_starts_without_consent_a_list_and_a_way_back(lab, lists):
    lab.write(lists, **ONLINE | {"consent": AWKWARD[0], "return_to": "https://r.test/{SONA_ID}"})
    page = lab.open("?SONA_ID=%SURVEY_CODE%")
    page.get_by_text("This link is incomplete").wait_for()
    page.goto("https://lab.test/index.html?SONA_ID=1&list=9")
    page.get_by_text("no list with that number").wait_for()
    page.goto("https://lab.test/index.html?SONA_ID=1")
    page.get_by_text(AWKWARD[0]).wait_for()
    press(page, "I do not agree")
    page.get_by_text("Nothing was recorded").wait_for()
    assert (lab.condition, page.evaluate("localStorage.length")) == (0, 0)
    lab.write(lists, consent="")
    page.reload()
    page.get_by_text("no consent text").wait_for()


def test_the_keyboard_alone(lab, truth):
    lab.write(design_trials(list(truth.index), 2, 2, task="rank", shown=9), picks=2, break_every=1)
    page = lab.open("")
    steps = {
        "I take part": "Tab Enter",
        "number of your list": "5 Enter",
        "no list with that number": "Backspace 2 Enter",
        "You will see": "Enter",
        "most similar first": "3 3 8 1",  # The first choice is taken back.
        "short break": "Space",
        "Choose the most similar": "Tab Tab Enter Tab Space",
    }
    with page.expect_download() as download:
        for text, keys in steps.items():
            page.get_by_text(text).wait_for()
            for key in keys.split():
                page.keyboard.press(key)
    judgments = read_triplets(lab.collect(download))
    assert [places for _, places in as_clicked(judgments)] == [[7, 0], [1, 2]]


def test_of_500_pictures_a_phone_loads_its_own_and_waits_for_a_broken_one(lab, tmp_path):
    names = [f"{number} é#.png" for number in range(500)]
    for number, name in enumerate(names):  # A picture is known by its width.
        Image.new("1", (number + 1, 400)).save(tmp_path / name)
    shown = np.random.default_rng(0).permuted(np.tile(np.arange(600) % 500, (3, 1)), axis=1).T
    lists = pd.DataFrame(np.array(names)[shown], columns=["item_1", "item_2", "item_3"])
    lab.write(lists.assign(participant=np.arange(600) // 3 + 1), stimuli=tmp_path)
    own, pictures = shown[-3:], list(lab.site.rglob("*.png"))
    by_number = {Image.open(io.BytesIO(x.read_bytes())).width - 1: x.name for x in pictures}
    lab.broken = {by_number[own[2, 0]]}

    page = lab.open("?list=200", **PHONE)
    press(page, "I agree")
    page.get_by_text("could not be loaded").wait_for()
    lab.broken = set()
    press(page, "Try again")
    press(page, "Continue")
    with page.expect_download() as download:
        for trial in own.tolist():
            page.locator(".option").first.wait_for()
            assert page.evaluate("[...document.images].map(x => x.naturalWidth - 1)") == trial
            box = page.locator(".trial").bounding_box()
            assert 0 <= box["x"] <= 360 - box["width"] and 0 <= box["y"] <= 640 - box["height"]
            page.locator(".option").nth(1).tap()
    assert list(table(lab.collect(download))["answer"]) == [names[at] for at in own[:, 1]]
    fetched = [address.rsplit("/", 1)[1] for address in lab.requests]
    assert len(pictures) == 500
    assert {x for x in fetched if x.endswith(".png")} == {by_number[at] for at in own.ravel()}
    assert sum(name.startswith("list-") for name in fetched) == 1


def test_sounds_and_videos_play_before_an_answer_counts(lab, tmp_path):
    with wave.open(str(tmp_path / "tone.wav"), "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(bytes([128]) * 2400)
    (tmp_path / "film.webm").write_bytes(Path(__file__).with_name("film.webm").read_bytes())
    lab.write(pd.DataFrame({"participant": [1], "item_1": "tone", "item_2": "film"}), tmp_path)
    page = lab.open(from_disk=True)
    press(page, "I agree")
    page.evaluate("addEventListener('ended', () => (window.ends = (window.ends ?? 0) + 1), true)")
    press(page, "Continue")
    with page.expect_download() as download:
        press(page, "5")
    assert page.evaluate("ends") == 2
    assert list(table(lab.collect(download))["similarity"]) == ["5"]


def test_the_researchers_own_trial_becomes_a_column(lab, modules, truth, lists, tmp_path):
    (tmp_path / "hand.js").write_text(manual_code("before.push"))
    plugin = modules / "@jspsych/plugin-html-button-response/dist/index.browser.min.js"
    lab.write(lists, consent=False, scripts=[str(plugin), str(tmp_path / "hand.js")])
    page = lab.open()
    press(page, "Right")
    lab.answer(page, truth, 1)
    page.reload()
    with page.expect_download() as download:
        lab.answer(page, truth, 3)
    judgments = read_triplets(lab.collect(download), carry="before_1")
    assert list(judgments.columns["before_1"]) == ["1"] * 4


def manual_code(containing):
    manual = (Path(__file__).parents[3] / "docs" / "experiment.md").read_text(encoding="utf-8")
    return next(code for code in re.findall(r"```js\n(.*?)```", manual, re.S) if containing in code)


def test_the_manuals_lines_for_an_experiment_of_ones_own(lab, modules, command, tmp_path):
    lab.site.mkdir()
    (tmp_path / "items.txt").write_text("\n".join("abcdef"))
    design = "--participants", 2, "--trials", 3, "--out", lab.site / "lists.json"
    command("design", tmp_path / "items.txt", *design)
    packages = "jspsych", "@jspsych/plugin-html-button-response"
    code = [(modules / name / "dist/index.browser.min.js").read_text() for name in packages]
    (lab.site / "libraries.js").write_text("\n".join(code))
    own = f'<script type="module">{manual_code("timeline_variables")}</script>'
    (lab.site / "index.html").write_text(f'<script src="libraries.js"></script>{own}')
    page = lab.open("?list=2")
    with page.expect_download() as download:
        for place in (2, 0, 1):
            page.locator("button:enabled").nth(place).click()
    rows = json.loads((lab.site / "lists.json").read_text())[3:]
    shown = [[row[f"item_{place}"] for place in (1, 2, 3)] for row in rows]
    judgments = read_triplets(lab.collect(download))
    assert as_clicked(judgments) == [[shown[0], [2]], [shown[1], [0]], [shown[2], [1]]]
    assert judgments.people == ("2",)
