"""Files that are easily misread. Each gives the right trials, or a message with the cause."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from pyro_vice.errors import InputError
from pyro_vice.io.items import read_items
from pyro_vice.io.misreading import misreading_signs
from pyro_vice.io.reading import read_for, read_triplets
from pyro_vice.io.tables import read_labelled_table, read_matrix

NAMES = ("ant", "bee", "cow", "doe")
IDS = "0 1 2/1 3 0"
ANCHOR = {"task": "anchor", "columns": "q,a,b", "choice": "r"}


@pytest.mark.parametrize(
    ("items", "study"),
    [
        ("id,label/0,ant/1,bee/2,cow/3,doe", IDS),
        ("Name;Nr/doe;4/ant;1/cow;3/bee;2", "1 2 3/2 4 1"),
        ("code,animal,legs/70,ant,6/5,bee,6/12,cow,4/1,doe,4", "70 5 12/5 1 70"),
        (",item_id,name/0,1,ant/1,2,bee/2,3,cow/3,4,doe", "1 2 3/2 4 1"),
        ("1 ant/2 bee/3 cow/4 doe", "1 2 3/2 4 1"),
        ("0\tant/1\tbee/2\tcow/3\tdoe", IDS),
        ("name,kind/ant,insect/bee,insect/cow,mammal/doe,mammal", IDS),
        (
            "file,label/a.png,ant/b.png,bee/c.png,cow/d.png,doe",
            "a.png b.png c.png/b.png d.png a.png",
        ),
        ("label/ant/bee/cow/doe", IDS),
        ("ant,/bee,/cow,/doe,", IDS),
    ],
)
def test_ids_and_names_are_joined_by_value(saved, trials, items, study):
    read = read_triplets(saved(study), items=saved(items, "items.csv"))
    assert (trials(read), read.items) == ("ant bee cow/bee doe ant", NAMES)
    again = read_for(
        NAMES, read.task, saved(study), id_base=read.reading.id_base, ids=read.reading.ids
    )
    assert trials(again) == trials(read)


def test_other_forms_of_the_list_of_items(saved):
    frame = pd.DataFrame({"name": NAMES[::-1]}, index=[3, 2, 1, 0])
    for source in (frame, frame["name"], frame.reset_index(), frame["name"].to_dict()):
        assert read_items(source) == NAMES
    assert read_items(saved("face 1/face 2/face 3")) == ("face 1", "face 2", "face 3")


@pytest.mark.parametrize("study", [IDS, "1 2 3/2 4 1"])
def test_an_unknown_header_does_not_shift_the_names(saved, study):
    with pytest.raises(InputError, match="If 'animal' is a header"):
        read_triplets(saved(study), items=saved("animal/ant/bee/cow/doe", "items.txt"))


def test_a_dataframe_gives_what_its_file_gives(saved):
    path = saved("picture_no,big/12,0/10,1/11,0.5")
    by_index = pd.read_csv(path, index_col=0)
    frames = [by_index, by_index.rename_axis(None), pd.read_csv(path), pd.read_csv(path)[::-1]]
    for source in (path, *frames):
        values, _, columns = read_matrix(source, ["10", "11", "12"])
        assert (values.ravel().tolist(), columns) == ([1, 0.5, 0], ("big",))
        assert dict(zip(*read_matrix(source)[1::-1], strict=True))["12"] == 0
        assert read_labelled_table(source).loc["10", "big"] == "1"
    with pytest.raises(InputError, match="no row for 3"):
        read_matrix(by_index.rename_axis(None), NAMES[:3])


@pytest.mark.parametrize(
    "text", [",item,big/0,bee,0/1,ant,1", "big,name/0,bee/1,ant", "feature,bee,ant/big,0,1"]
)
def test_labels_are_found_where_they_are(saved, text):
    values, _, columns = read_matrix(saved(text), ["ant", "bee"])
    assert (values.tolist(), columns) == ([[1], [0]], ("big",))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("head,winner,loser,head_file,winner_file,loser_file/0,1,2,x,z,y", {}),
        ("Input.head,Input.winner,Input.loser/x,z,y", {"columns": "1,2,3"}),
        ("target_center,target_left,target_right,target_winner/x,y,z,z", {}),
        ("Left,Center,Right,Answer/y,x,z,z", {"columns": "Left,Center,Right"}),
        ("left_img,probe_img,right_img,r/y,x,z,right", {"columns": "1,2,3", "choice": "r"}),
        ("cueWord,w1,w2,r/x,y,z,m", {"columns": "1,2,3", "choice": "r", "keys": "c,m"}),
        ("s1,s2,s3,Response/y,x,z,0", {}),
        ("s1,s2,s3,Response/z,x,y,1", {"columns": "s1,s2,s3", "choice": "Response"}),
        ("q,a,b,r,flip/x,z,y,j,yes", {**ANCHOR, "keys": "f,j", "mirrored": {"flip": "yes"}}),
        ("q,a,b,r/x,y,z,3", ANCHOR),
        ("q,a,b,r/x,y,z,['j']", {**ANCHOR, "keys": "f,j"}),
        ("q,a,b,r/x,y,z,z/x,y,z,Equal/y,x,z,same", ANCHOR),
        ("q,a,b,r/x,y,z,z" + "/x,y,z,?" * 5, {**ANCHOR, "missing": "?"}),
        ('q,a,r/x,"y,z",1', {**ANCHOR, "columns": "q,a", "choice_as": "from-0"}),
        ('q,a,b,r/Top,Left,Right,Pick/"{""ImportId"":""Q1""}",,,/x,y,z,z', ANCHOR),
        ("StartDate,q,a,b,r/Start Date,Top,Left,Right,Pick/today,x,y,z,z", ANCHOR),
    ],
)
def test_anchor_trials(saved, trials, text, options):
    read = read_triplets(saved(text), **options)
    assert (read.task, trials(read), read.reading.warnings) == ("anchor", "x z y", ())


def test_a_column_that_is_never_chosen_is_an_anchor(saved, trials):
    path = saved("a,b,c,r" + "/x,y,z,y/z,x,y,y" * 10)
    read = read_triplets(path, columns="a,b,c", choice="r")
    assert (read.task, trials(read[:2])) == ("anchor", "x y z/z y x")
    assert "a is never chosen in 20 trials" in read.reading.warnings[0]
    with pytest.raises(InputError, match="task='anchor', columns='a,b,c'`;"):
        read_triplets(path, columns="b,a,c", choice="r")
    stated = read_triplets(path, columns="a,b,c", choice="r", task="odd-one-out")
    assert "suggests an anchor task" in stated.reading.warnings[0]


def test_a_binary_answer_is_checked_against_the_data():
    rng = np.random.default_rng(0)
    shown = rng.random((1500, 20)).argsort(axis=1)[:, :3]
    gaps = np.abs(shown[:, 1:] - shown[:, :1]) + 3 * rng.gumbel(size=(1500, 2))
    frame = pd.DataFrame(shown, columns=["q", "a", "b"]).add(10).assign(r=gaps.argmin(axis=1))
    read = read_triplets(frame, **ANCHOR)
    assert "0 means a and 1 means b, which the answers bear out" in read.reading.layout
    assert (read.reading.warnings, misreading_signs(read)) == ((), [])
    assert "assumed that 0 means a" in read_triplets(frame[:12], **ANCHOR).reading.warnings[0]
    with pytest.raises(InputError, match="by its name 1 may mean a"):
        read_triplets(frame[:12].rename(columns={"r": "choseA"}), **ANCHOR | {"choice": "choseA"})
    opposite = frame.assign(r=1 - frame["r"])
    with pytest.raises(InputError, match=r"judged unlike.*1 means a, add `keys='1,0'"):
        read_triplets(opposite, **ANCHOR)
    mended = read_triplets(opposite, **ANCHOR, keys="1,0")
    np.testing.assert_array_equal(mended.indices, read.indices)
    assert "reversed" in misreading_signs(read_triplets(opposite, **ANCHOR, keys="0,1"))[0]


@pytest.mark.parametrize(
    "name",
    [
        "puid",
        "prolific_id",
        "PROLIFIC_PID",
        "participant_uid",
        "WorkerId",
        "subject_nr",
        "run_id",
        "Participant Private ID",
        "sona_id",
        "rater",
    ],
)
def test_participant_columns(saved, name):
    assert read_triplets(saved(f"{name},a,b,c/u,5,6,7/v,6,7,8")).people == ("u", "v")


def test_a_named_column_leaves_the_others_as_the_items(saved, trials):
    read = read_triplets(saved("5 6 7 1/6 7 8 2"), participant=4)
    assert (trials(read), read.people) == ("5 6 7/6 7 8", ("1", "2"))


@pytest.mark.parametrize(
    ("first", "second", "options"),
    [
        ("u,v,outlier/x,y,z", "outlier,u,v/w,x,y", {}),
        ("i,j,k/x,y,z", "k,i,j/w,x,y", {"header": True}),
        ("i,j,k,n/x,y,z,1", "n,k,i,j/1,w,x,y", {"header": True, "columns": "1,2,3"}),
        ("pair1,pair2,odd,pair1_name,pair2_name,odd_name/0,1,2,x,y,z",) * 1
        + ("pair1,pair2,odd,pair1_name,pair2_name,odd_name/2,0,1,x,y,w", {}),
    ],
)
def test_files_are_matched_by_names(saved, trials, first, second, options):
    read = read_triplets([saved(first, "1.csv"), saved(second, "2.csv")], **options)
    assert trials(read) == "x y z/x y w"


def test_columns_that_changed_places_are_not_read_by_number(saved):
    files = [saved("i,j,k/5,6,7", "1.csv"), saved("n,i,j,k/1,5,6,7", "2.csv")]
    with pytest.raises(InputError, match="columns='i,j,k'"):
        read_triplets(files, columns="1,2,3")


def test_copies_and_subfolders_are_pointed_out(saved, tmp_path):
    rows = "pair1,pair2,odd/w,x,y/x,y,z/w,z,y"
    for name, text in {
        "a": rows + "/x,z,w",
        "b": rows,
        "c": rows[:-3] + "y,z",
        "more/d": rows,
    }.items():
        saved(text, f"{name}.csv")
    subfolder, copy = read_triplets(tmp_path).reading.warnings
    assert re.search(r"1 file .*b\.csv repeats \S*a\.csv\. ", copy)
    assert re.search("Subfolders are not read.*more", subfolder)
    assert len(read_triplets([tmp_path, tmp_path / "more"]).people) == 4


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("x y z y z w/z w x w x y", {"side_by_side": True, "task": "anchor"}),
        (
            "q1,a1,b1,r1,t1,q2,a2,b2,r2,t2/x,y,z,y,9,y,w,z,z,9/z,w,x,w,9,w,y,x,x,9",
            {"side_by_side": True, "task": "anchor", "columns": "q1,a1,b1", "choice": "r1"},
        ),
        (
            "q1,q2,a1,a2,b1,b2/x,y,y,z,z,w/z,w,w,x,x,y",
            {"side_by_side": True, "task": "anchor", "columns": "q1,a1,b1"},
        ),
        ("q,a,b,r/x y,y w,z z,A B/z w,w y,x x,A B", {**ANCHOR, "keys": "A,B"}),
        ("q,a,b,r/x|y,y|w,z|z,y|z/z|w,w|y,x|x,w|x", ANCHOR),
    ],
)
def test_several_trials_in_a_row(saved, trials, text, options):
    read = read_triplets(saved(text), **options)
    assert trials(read) == "x y z/y z w/z w x/w x y"
    assert read.participants.tolist() == ["row 1", "row 1", "row 2", "row 2"]


@pytest.mark.parametrize(
    ("text", "options", "warning"),
    [
        ("1 2 3 2 3 4/3 4 1 4 1 2", {"columns": "1,2,3"}, "more trials side by side"),
        ("a1,b1,c1,a2,b2,c2/5,6,7,6,7,8", {"columns": "a1,b1,c1"}, "more trials side by side"),
        ("q,a,b,n_a,n_b/x,y,z,4,1", {"columns": "q,a,b"}, "vote counts.*counts='n_a,n_b'"),
        ("q,a,b,i,j" + "/x,y,z,4,1/x,z,w,2,3" * 2, {"columns": "q,a,b"}, "counts='i,j'"),
        ("5 6 7 0/6 7 8 1/5 7 8 0", {"columns": "1,2,3", "task": "anchor"}, "choice='4'"),
        ("u,v,w,pressed/x,y,z,x/x,y,z,z", {"columns": "u,v,w"}, "choice='pressed'"),
        ("pair1,pair2,odd,count/x,y,z,4", {}, "counts='count'"),
        ("q,a,b,r,side/x,y,z,1,L/x,y,z,2,R", ANCHOR, "mirrored={'side': VALUE}"),
    ],
)
def test_unused_columns_that_matter_are_pointed_out(saved, text, options, warning):
    [found] = read_triplets(saved(text), **options).reading.warnings
    assert re.search(warning, found)


@pytest.mark.parametrize(
    ("text", "options", "hint", "then"),
    [
        ("1 2 3 2 3 4/3 4 1 4 1 2", {}, "`side_by_side", {"side_by_side": True}),
        ("q,a,b,r/x,y,z,f", {**ANCHOR, "task": None, "keys": "f,j"}, "task='anchor'", ANCHOR),
        (
            "q,a,b,r/x,y,z,f" + "/x,y,z,pass" * 2,
            {**ANCHOR, "keys": "f,j"},
            "missing=.'pass'",
            {"missing": "pass"},
        ),
        (
            "q,a,b,c,r/w,x,y,z,c|a|b/w,x,y,z,c|b|a",
            ANCHOR,
            "task='rank', columns='q,a,b,c'",
            {"task": "rank", "columns": "q,a,b,c"},
        ),
    ],
)
def test_a_hint_leads_to_a_reading_and_is_not_what_was_given(saved, text, options, hint, then):
    with pytest.raises(InputError, match=hint) as refusal:
        read_triplets(saved(text), **options)
    assert "`keys" not in str(refusal.value)
    assert len(read_triplets(saved(text), **options | then))


@pytest.mark.parametrize(
    ("times", "medians"),
    [
        (['"1,450"', "850"], [1450, 850]),
        (["1.450", "850"], [1450, 850]),
        (['"1,450"', '"0,85"'], [1.45, 0.85]),
        (["1.450", "2.100"], [1.45, 2.1]),
        (['"1,450.5"', "1 450"], [1450.5, 1450]),
        (['"1,450"', '"2,100"'], None),
    ],
)
def test_marks_of_thousands(saved, times, medians):
    path = saved("subject,rt,a,b,c/u,{},5,6,7/v,{},5,6,7/w,,5,6,7".format(*times))
    if medians is None:
        with pytest.raises(InputError, match="decimals or thousands"):
            read_triplets(path, max_rt=0)
        return
    reasons = read_triplets(path, max_rt=0).reading.excluded_participants.values()
    assert [float(reason.split()[-1]) for reason in reasons] == medians


def test_unconnected_sets():
    chain = [(n, n + 1, n + 2) for n in range(40, 0, -2)]
    assert misreading_signs(read_triplets(chain[:15] * 2))[1:] == []
    [sign] = misreading_signs(read_triplets([*chain[:3], *chain[4:6]]))
    assert "2 unconnected sets that share no trial: 7 items, such as '36'; 5 items" in sign


def test_matlab_and_json(tmp_path, saved, trials):
    rows = [["x", "y", "z"], ["y", "z", "w"]]
    savemat(tmp_path / "ids.mat", {"triplets": [[1.0, 2, 3], [2, 3, 4]], "n": 4})
    savemat(tmp_path / "two.mat", {"names": np.array(rows, dtype=object), "rt": np.eye(2)})
    assert trials(read_triplets(tmp_path / "ids.mat")) == "1 2 3/2 3 4"
    with pytest.raises(InputError, match="arrays 'names', 'rt'"):
        read_triplets(tmp_path / "two.mat")
    assert trials(read_triplets(tmp_path / "two.mat", sheet="names")) == "x y z/y z w"
    records = [dict(zip(["pair_1", "pair_2", "odd"], row, strict=True)) for row in rows]
    for text in (
        *map(json.dumps, (rows, records, {"trials": records, "subject": "u"})),
        json.dumps(pd.DataFrame(records).to_dict("list")),
        "/".join(map(json.dumps, records)),
        "/".join(json.dumps([record]) for record in records),
    ):
        assert trials(read_triplets(saved(text))) == "x y z/y z w"


def test_the_recipes_in_the_manual(saved, trials, tmp_path, monkeypatch):
    over_rows = saved(
        "stimulus,options,response/x,,/y,,/z,,/silence,y;z,1/w,,/x,,/y,,/silence,x;y,0", "raw.csv"
    )
    with pytest.raises(InputError, match="spread over several rows"):
        read_triplets(over_rows, columns="stimulus,options", choice="response")
    saved(
        "participant,trial,item,picked/u,1,x,0/u,1,y,1/u,1,z,0/u,2,w,1/u,2,x,0/u,2,y,0", "long.csv"
    )
    with pytest.raises(InputError, match="several rows"):
        read_triplets(tmp_path / "long.csv")
    trial = {"top": "x", "left": "y", "right": "z", "key": "m"}
    saved(f'[a---{{"trials": []}}---a]/[b---{json.dumps({"trials": [trial]})}---b]', "result.txt")
    saved("item1,item2,item3,Ann,Bob/x,y,z,x,z", "people.csv")
    saved("participant,x|y|z,w|x|y,w|y|z,w|x|z/u,x,y,,", "questions.csv")
    saved("stimulus_set,anchor,chosen,other/a,1,2,3/b,1,3,2", "sets.csv")
    kinds = ["content:query", *(f"content:reference_{k}" for k in range(3)), "behavior:rank_0"]
    parts = [{"kind": kind, "detail": item} for kind, item in zip(kinds, "wxyzy", strict=True)]
    person = {
        "anonymous_id": "u",
        "n_timestep": 1,
        "grade": 9,
        "sequence": [{"interactions": parts}],
    }
    saved(json.dumps({"data": [person]}), "psiz.json")
    places = {"left": "y", "center": "x", "right": "z"}
    targets = [{"label": place, "target_id": item} for place, item in places.items()]
    trial = {"target_indices": targets, "target_winner": "z"}
    saved(json.dumps({"participant_responses": {"u": [trial]}}), "next.json")
    for name in ("questions.csv", "psiz.json", "next.json"):
        with pytest.raises(InputError, match="Other shapes"):
            read_triplets(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    manual = (Path(__file__).parents[2] / "docs" / "input.md").read_text(encoding="utf-8")
    found, names = [], {}
    for code in re.findall(r"```python\n(.*?)```", manual.split("## Other shapes")[1], re.DOTALL):
        exec(code, names)
        found.append((names["judgments"].task, trials(names["judgments"])))
    assert found == [
        ("anchor", "x z y/w x y"),
        ("odd-one-out", "x z y/x y w"),
        ("odd-one-out", "y z x/x y z"),
        ("odd-one-out", "y z x/w x y"),
        ("anchor", "a 1 a 2 a 3/b 1 b 3 b 2"),
        ("anchor", "x z y"),
        ("rank", "w y x z"),
        ("anchor", "x z y"),
    ]


def test_a_feature_called_number_is_no_label(saved):
    values, _, columns = read_matrix(saved("item,id,number/ant,7,1/bee,8,2/cow,9,4"), NAMES[:3])
    assert (values.ravel().tolist(), columns) == ([1, 2, 4], ("number",))


def test_texts_that_look_the_same_are_one_item(saved):
    composed, decomposed = "caf\xe9 noir", "cafe\u0301\xa0noir"
    read = read_triplets([[composed, "x", "y"], [composed, "y", "z"], [decomposed, "x", "z"]])
    assert read.items == (composed, "x", "y", "z")
    assert len(read_for((decomposed, "x", "y"), read.task, [[composed, "x", "y"]])) == 1
    table = saved(f"item;a/x;2,5/{decomposed};1.200,5")
    assert read_matrix(table, [composed, "x"])[0].tolist() == [[1200.5], [2.5]]


def test_one_named_item_among_numbered_ones_makes_no_column_a_rating():
    rows = [["new", f"{k}", f"{k + 40}"][:: (-1) ** k] for k in range(12)]
    judged = read_triplets(pd.DataFrame(rows, columns=["anchor", "chosen", "other"]))
    assert np.array(judged.items)[judged.indices].tolist() == rows
