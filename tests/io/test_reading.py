"""Layouts, labels, rows set aside, and reading onto a model's items."""

import json
import re
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from pyro_vice.errors import InputError
from pyro_vice.io.reading import read_for, read_questions, read_triplets

ITEMS = ("cat", "dog", "car", "bus")
ABC = {"columns": "a,b,c", "choice": "r"}


@pytest.mark.parametrize(
    ("text", "options", "task", "expected"),
    [
        ("image1,image2,image3,choice/5,6,7,1/5,6,7,2", {}, "odd-one-out", "6 7 5/5 7 6"),
        ("n,Loser,Head,Winner/1,z,x,y", {}, "anchor", "x y z"),
        ("Center,Left,Right,Answer/x,y,z,z/x,y,z,y", {}, "anchor", "x z y/x y z"),
        ("z,x,y/y,x,z", {"odd_first": True}, "odd-one-out", "x y z/x z y"),
        ("9 5 6 7 6", {"columns": [2, 3, 4], "choice": 5}, "odd-one-out", "5 7 6"),
        ("a,b,c,r/x,y,z,0/x,y,z,2", ABC, "odd-one-out", "y z x/x y z"),
        ("a,b,c,r/x,y,z,1.0/x,y,z,3.0", ABC, "odd-one-out", "y z x/x y z"),
        ("a,b,c,r/x,y,z,1/x,y,z,2", {**ABC, "task": "anchor"}, "anchor", "x y z/x z y"),
        ("a,b,c,r/x,y,z,J", {**ABC, "task": "anchor", "keys": "j=2,f=1"}, "anchor", "x z y"),
        ("a,b,c,r/x,y,z,g", {**ABC, "keys": {"g": 1, "h": 2, "j": 3}}, "odd-one-out", "y z x"),
        ("a;b;r/x;['y', 'z'];z", {"columns": "a,b", "choice": "r"}, "anchor", "x z y"),
        ("left,mid,right/x,y,z", {"choice": "right"}, "odd-one-out", "x y z"),
        ("NA,null,007/007,x,NA", {}, "odd-one-out", "NA null 007/007 x NA"),
        ("007,01,1.10/08,02,1.1", {}, "odd-one-out", "007 01 1.10/08 02 1.1"),
        ("0.5,1.0,1.5", {}, "odd-one-out", "0.5 1.0 1.5"),
        ("1;999;1.000/1;999;1.001", {}, "odd-one-out", "1 999 1000/1 999 1001"),
        ("0 1 2", {"items": ITEMS}, "odd-one-out", "cat dog car"),
        ("2 3 4", {"items": ITEMS}, "odd-one-out", "dog car bus"),
        ("1 2 3", {"items": ITEMS, "id_base": 1}, "odd-one-out", "cat dog car"),
        ("30 10 20", {"items": [20, 30, 10]}, "odd-one-out", "30 10 20"),
    ],
)
def test_layouts(saved, text, options, task, expected, trials):
    triplets = read_triplets(saved(text), **options)
    assert (triplets.task, trials(triplets)) == (task, expected)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b,c,r/x,y,z,1/x,y,z,2", ABC, "'from-0'` or `choice_as='from-1'"),
        ("a,b,c,r/3,1,2,3/2,3,1,1", ABC, "'item'` or `choice_as='from-1'"),
        ("a,b,c,r/x,y,z,f/x,y,z,j", ABC, "holds 'f', 'j'.*`keys"),
        ("a,b,c,r/x,y,z,f", {**ABC, "keys": "f,j"}, "3 options"),
        ("a,b,c,r" + "/x,y,z,x" * 9 + "/x,y,z,w" * 2, ABC, r"2 of 11 .* row 11: .* choice 'w'"),
        ("a,b,c,r/x,y,z,x", {}, "columns='A,B,C'"),
        ("subject,a,b,c/1,5,6,7", {"columns": "1,2,3"}, "participants, not items"),
        ("trial,a,b/1,5,6", {}, "columns='A,B,C'"),
        ("a,b,c,choice/x,y,z,1", {"columns": "a,b,c"}, "order shown"),
        ("target,left,right/x,y,z", {"task": "anchor"}, "order shown"),
        ("target,a,b/5,6,7", {}, "task='anchor'"),
        ("a,b,target/5,6,7", {"task": "anchor"}, "anchor has to come first"),
        ("a,b,odd/5,6,7", {"odd_first": True}, "has a column 'odd'"),
        ("head,winner,loser/x,y,z", {"task": "odd-one-out"}, "holds anchor trials"),
        ("stimulus,choices,response/x,[],0", {}, "'stimulus,choices', choice='response'"),
        ("stim1,b,c/5,6,7", {"columns": "stm1,b,c"}, "meant to be 'stim1'"),
        ("a,a,c/5,6,7", {"columns": "a,2,3"}, "2 columns called 'a'"),
        ("5,6,5/6,7,7/5,7,5", {}, "too many for catch trials"),
        ("1 2 3", {"items": ITEMS}, "`id_base=0` or `id_base=1`"),
        ("0 1 4", {"items": ITEMS}, "neither from 0 nor from 1"),
        ("0 1 1000000000", {"items": ITEMS, "id_base": 0}, "row 1 .*'1000000000'"),
        ("cat,dog,cars", {"items": ITEMS}, "meant to be 'car'"),
        ("1 2 3", {"id_base": 1}, "Give that list too"),
        ("1 2 3", {"colums": "1,2,3"}, "Unknown option 'colums'"),
        ("1 2 3", {"min_catch_accuracy": 80}, "between 0 and 1"),
        ("1 2 3", {"min_catch_accuracy": 0.8}, "`participant"),
        ("1 2 3", {"min_rt": 200}, "`rt"),
        ("a,b,c,r/x,y,z,x", {**ABC, "keep": "a=w"}, "'w', which a never is"),
        ("a,b,c,r/x,y,z,x", {**ABC, "drop": "a=x"}, "No trial is left.*1 filtered by a"),
        (
            "head,winner,loser,Center,Left,Right,Answer" + "/0,1,2,x,y,z,y" * 2 + "/0,1,2,x,y,z,z",
            {},
            "row 4 is recorded one way.*columns='head,winner,loser'",
        ),
        (
            "head,winner,loser,Center,Left,Right,Answer" + "/0,1,2,x,y,z,y" * 2 + "/0,1,2,X,y,z,y",
            {},
            "row 4 is recorded one way",
        ),
    ],
)
def test_what_is_unclear_is_refused(saved, text, options, message):
    with pytest.raises(InputError, match=message):
        read_triplets(saved(text), **options)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("cat,dog,ice cream/Cat,dog,icecream", "'Cat' and 'cat'; 'ice cream' and 'icecream'"),
        ("1 2 3/2 3 1000000000", "'1000000000'"),
        ("1 2 3/2 3 -1", "missing='-1'"),
        ("x,y,z/x,y,NA", "missing='NA'"),
        ("0,1,2/5,6,7", "`header"),
        ("eins,zwei,drei" + "/x,y,z" * 10, "read as a header"),
        ("u,v,w/x,y,z", "read as a trial"),
        ("1,2,3/" * 9 + "1,2,3x", "1 of 10 trials cannot be read. The first is .*row 10"),
        ("1,2,3" + "/1,2," * 3, "3 of 4 trials lack an answer"),
    ],
)
def test_doubts_are_reported(saved, text, warning):
    [found] = read_triplets(saved(text)).reading.warnings
    assert re.search(warning, found)


def test_every_row_is_kept_or_counted(saved):
    rows = ["main,x,y,z,x"] * 3 + [
        "practice,x,y,z,x",
        "main,Welcome,,,",
        "main,NA,NA,NA,NA",
        "main,x,y,z,null",
        "main,x,y,z,-1",
        "main,x,x,z,z",
        "main,x,y,z,w",
    ]
    path = saved("/".join(["block,a,b,c,r", *rows]))
    triplets = read_triplets(path, **ABC, keep={"block": "Main"}, missing=[-1])
    reading = json.loads(json.dumps(asdict(triplets.reading)))
    assert (len(triplets), triplets.items, reading["rows_read"]) == (3, ("x", "y", "z"), 10)
    assert reading["set_aside"] == {
        "filtered by block": 1,
        "not a trial": 2,
        "unanswered": 2,
        "unreadable": 1,
        "catch trial (one item twice)": 1,
    }


def test_na_among_ids_is_no_item(saved):
    triplets = read_triplets(saved("1,2,3/1,2,NA"))
    assert triplets.items == ("1", "2", "3")
    assert triplets.reading.set_aside == {"incomplete or unanswered": 1}


def test_a_dataframe_may_hold_lists_and_gaps(trials):
    frame = pd.DataFrame({"options": [[7, 8, 9], None, [7, 8, 9]], "r": [0, None, np.nan]})
    triplets = read_triplets(frame, columns=["options"], choice="r")
    assert trials(triplets) == "8 9 7"
    assert triplets.reading.set_aside == {"not a trial": 1, "unanswered": 1}


@pytest.mark.parametrize("task", ["anchor", "odd-one-out"])
def test_participants_are_excluded_with_reasons(saved, task):
    rows = "ann,900,1,2,3/ann,800,1,1,3/bob,900,1,2,3/bob,900,1,3,1/cy,90,1,2,3/di,9000,1,2,3"
    path = saved(f"subject,RT,a,b,c/{rows}")
    triplets = read_triplets(
        path, task=task, columns="a,b,c", min_catch_accuracy=0.8, min_rt=200, max_rt=5000
    )
    assert triplets.participants.tolist() == ["ann"]
    assert triplets.reading.set_aside["excluded participant"] == 4
    assert triplets.reading.excluded_participants == {
        "bob": "passed 0 of 1 catch trials",
        "cy": "median response time 90",
        "di": "median response time 9000",
    }


def test_reading_onto_a_model(saved):
    for source, id_base in [([["bus", "cat", "dog"]], 1), ([[4, 1, 2]], 1), ([[3, 0, 1]], 0)]:
        for given in (source, read_triplets(source)):
            triplets = read_for(ITEMS, "odd-one-out", given, id_base=id_base)
            assert (triplets.items, triplets.indices.tolist()) == (ITEMS, [[3, 0, 1]])
    assert read_for(("2", "5", "9"), "anchor", [[9, 2, 5]]).indices.tolist() == [[2, 0, 1]]
    with pytest.raises(InputError, match="`id_base"):
        read_for(ITEMS, "anchor", [[0, 1, 2]], unknown="skip")
    with pytest.raises(InputError, match="holds anchor trials"):
        read_for(ITEMS, "odd-one-out", saved("head,winner,loser/cat,dog,car"))


def test_unknown_items_are_refused_or_counted(trials):
    rows = [["cat", "dog", "car"], ["cat", "cow", "car"]]
    for source in (rows, read_triplets(rows)):
        with pytest.raises(InputError, match=r" 2 shows .*'cow'.*unknown='skip'"):
            read_for(ITEMS, "odd-one-out", source)
        triplets = read_for(ITEMS, "odd-one-out", source, unknown="skip")
        assert trials(triplets) == "cat dog car"
        assert triplets.reading.set_aside == {"item unknown to the model": 1}


@pytest.mark.parametrize(
    "text",
    ["Center,Left,Right/cat,bus,dog", "Center,Left,Right,Answer/cat,bus,dog,dog", "cat bus dog"],
)
def test_questions_keep_the_order_shown(saved, text, trials):
    assert trials(read_questions(ITEMS, "anchor", saved(text))) == "cat bus dog"
