import re

import pandas as pd
import pytest
from PIL import Image

from pyro_vice import InputError, design_trials, write_experiment

LISTS = pd.DataFrame({"participant": [1, 2], "item_1": "a", "item_2": "b", "item_3": ["c", "é"]})


def refusal(tmp_path, lists=LISTS, **options):
    with pytest.raises(InputError) as refused:
        write_experiment(lists, tmp_path / "site", **options)
    assert not (tmp_path / "site").exists()
    return str(refused.value)


def test_the_researcher_edits_the_settings_and_writes_again(command, tmp_path):
    lists, site = tmp_path / "lists.csv", tmp_path / "site"
    design_trials(list("abcde"), 3, 4, task="anchor").to_csv(lists, index=False)
    printed = command("experiment", lists, "--out", site)
    assert "3 anchor lists (1 to 3)" in printed.out
    assert "no consent text" in printed.err

    text = (site / "settings.toml").read_text(encoding="utf-8")
    text = text.replace('consent = """', 'consent = """同意').replace(
        "Similarity study", "</title>"
    )
    (site / "settings.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")  # as Notepad
    design_trials(list("abcde"), 2, 4, task="anchor").to_csv(lists, index=False)
    assert command("experiment", lists, "--out", site, "--overwrite").err == ""
    assert (site / "settings.toml").read_text(encoding="utf-8-sig") == text
    assert r"\u540c\u610f" in (site / "page/study.js").read_text()
    assert "<title>&lt;/title&gt;</title>" in (site / "index.html").read_text()
    assert len(list(site.glob("page/list-*"))) == 2

    LISTS.to_csv(lists, index=False)
    refused = command("experiment", lists, "--out", site, "--overwrite", status=1).err
    assert "for the task 'anchor', but the lists are for 'odd-one-out'" in refused


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('consnt = "x"', "meant to be 'consent'"),
        ("consent = true", "consent must be text"),
        ("question = “x”", "line 1.*straight quotes"),
        ('question = ""', "question is empty"),
        ("fixation_ms = -1", "whole number"),
        ("break_every = true", "whole number"),
        ("picks = 2", "no setting of this task"),
        ('save = "osf"', "save must be"),
        ('save = "datapipe"', "datapipe_id must be"),
        ('datapipe_id = "abc"', "but save is 'download'"),
        ('return_to = "https://a.test"', "still on their own computer"),
        ('save = "jatos"\nreturn_to = "javascript:x"', "whole address"),
        ('save = "jatos"\nreturn_to = "https://a.test/?c={id}"', "not be filled in"),
        ('save = "jatos"\nreturn_to = "https://a.test/?survey_code=XXXX"', "not be filled in"),
        ('other_parameters = ["trial"]', "name of a column"),
        ('scripts = ["gone.js"]', "no such file"),
    ],
)
def test_a_bad_setting_is_refused(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8")
    assert re.search(cause, refusal(tmp_path, settings=tmp_path / "mine.toml"))


@pytest.mark.parametrize(
    ("lists", "cause"),
    [
        (LISTS.drop(columns="item_2"), "needs trials in the columns"),
        (LISTS.assign(answer="a"), "already has the column 'answer'"),
        (LISTS.assign(participant=["1", "x"]), "whole number as its participant"),
        (LISTS.assign(participant=1, trial=1), "occurs twice"),
        (LISTS.assign(item_3=["c", ""]), "list 2, trial 1 lacks an item"),
        (LISTS.assign(item_4="d"), "'task' of .* is missing"),
        (LISTS.assign(task=["anchor", "rank"]), "one task"),
        (LISTS.assign(task="pairs"), "shows 4 items"),
        (LISTS.assign(task="similarity"), "Lists of two items"),
        (LISTS.assign(item_1="a.jpg"), "names of files"),
    ],
)
def test_lists_that_cannot_be_shown_are_refused(tmp_path, lists, cause):
    assert re.search(cause, refusal(tmp_path, lists))


def test_each_item_needs_one_stimulus_that_browsers_show(tmp_path):
    (pictures := tmp_path / "pictures" / "set").mkdir(parents=True)
    for width, name in enumerate(["a.PNG", "b.jpg", "e\u0301.png"]):
        Image.new("RGB", (width + 1, 1)).save(pictures / name)
    assert "for 1 item: 'c'" in refusal(tmp_path, stimuli=pictures.parent)
    for name, cause in [
        ("c.tif", "Convert it"),
        ("c.png", "cannot be read"),
        ("c.mp3", "could be"),
    ]:
        (pictures / name).write_text("something else")
        assert cause in refusal(tmp_path, stimuli=pictures.parent)
    (pictures / "c.png").unlink()
    write_experiment(LISTS, tmp_path / "site", stimuli=pictures.parent)
    published = {file.read_bytes() for file in tmp_path.glob("site/page/*")}
    assert {file.read_bytes() for file in pictures.iterdir()} <= published


def test_another_jspsych_is_refused(tmp_path):
    assert "npm install jspsych@" in refusal(tmp_path, jspsych=tmp_path)


@pytest.mark.parametrize(
    ("names", "out", "warned"),
    [("007 cat dog", "l.csv", True), ("007 cat dog", "l.json", False), ("1 2 3", "l.csv", False)],
)
def test_design_warns_of_names_that_psychopy_changes(command, tmp_path, names, out, warned):
    (tmp_path / "items.txt").write_text(names.replace(" ", "\n"))
    printed = command("design", tmp_path / "items.txt", "--trials", 1, "--out", tmp_path / out)
    assert ("PsychoPy would change" in printed.err) == warned
