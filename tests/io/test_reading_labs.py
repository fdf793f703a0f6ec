"""Kinds of file that labs have, in which something could be dropped, merged or misread unseen."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from pyro_vice import InputError, load_run, read_triplets
from pyro_vice.io.items import read_items
from pyro_vice.protection import check_targets

ABC = {"columns": "a,b,c", "choice": "r"}
ANCHOR = {**ABC, "task": "anchor"}
TWELVE = "/x,y,z,1,2/x,z,w,3,3/w,y,z,2,1/w,x,y,3,1" * 3


@pytest.mark.parametrize(
    ("text", "options", "expected", "votes"),
    [
        ("5 6 7 4 6", {"counts": 4, "total": 5}, "5 6 7/5 7 6", [4, 2]),
        (
            "anchor,left,right,n_left,n_total/x,y,z,4,6/y,x,z,0,3",
            {},
            "x y z/x z y/y z x",
            [4, 2, 3],
        ),
        ("anchor,left,right,total,votes_right/x,y,z,6,4", {}, "x y z/x z y", [2, 4]),
        ("a,b,c,i,j,n/x,y,z,1,0,4", {"counts": "i,j", "total": "n"}, "y z x/x y z", [1, 3]),
    ],
)
def test_votes_out_of_a_total(saved, trials, text, options, expected, votes):
    read = read_triplets(saved(text), **options)
    assert (trials(read), read.votes.tolist(), read.reading.warnings) == (expected, votes, ())


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a,b,c,r/Ant,Bee,Cow,cow/Ant,Bee,Cow,**BEE.**", ANCHOR, "Ant Cow Bee/Ant Bee Cow"),
        ("a,b,c,r/x,y.png,z.png,Z", ANCHOR, "x z.png y.png"),
        ("a,b,c,r/x,ice cream,hot dog,Hot Dog", ANCHOR, "x hot dog ice cream"),
        ("image1,image2,image3,choice/5,6,7,0/5,6,7,2", {}, "6 7 5/5 6 7"),
        ("image1,image2,image3,choice/x,y,z,y", {}, "x z y"),
        ("k 5 6 7 8/k 6 5 7 8", {"columns": "2,3,4,5", "odd_first": True}, "6 7 8 5/5 7 8 6"),
        ("head,winner,loser,center,left,right/1,2,3,x,z,y/2,3,1,y,z,x", {}, "x y z/y z x"),
        ("head,winner,loser,center,left,right/1,2,3,x,z,y", {}, "1 2 3"),
        (
            "head_html,winner_html,loser_html,head_filename,winner_filename,loser_filename"
            "/<img src=x>,<img src=y>,<img src=z>,x.png,y.png,z.png",
            {},
            "x.png y.png z.png",
        ),
        (
            "participant,a,b,c,r,participant/u,x,y,z,x,u",
            ABC | {"participant": "participant"},
            "y z x",
        ),
        *[
            (
                f"query,o1,o2,o3,o4,rank1,rank2/5,6,7,{pad},{pad},7,{pad}/5,6,7,8,9,8,6",
                {},
                "5 7 6/5 8 6 7 9",
            )
            for pad in ("-1", "0", "-99")
        ],
    ],
)
def test_the_right_trials_without_a_doubt(saved, trials, text, options, expected):
    read = read_triplets(saved(text), **options)
    assert (trials(read), read.reading.warnings, read.reading.set_aside) == (expected, (), {})


@pytest.mark.parametrize(
    ("usual", "odd", "options", "expected"),
    [
        ("x,y,z,['a']/x,y,z,['c']", "x,y,z,\"['a', 'b']\"", ABC, "y z x/x y z"),
        ("x,y,z,['b']/x,y,z,['c']", "x,y,z,\"['c', 'b']\"", ANCHOR, "x y z/x z y"),
        ("x,y,z,1|2/x,y,z,2|3", "x,y,z,[skipped]", ABC, "x y z/y z x"),
        ("x,y,z,y/x,y,z,z", "x,y,z,y or z", ANCHOR, "x y z/x z y"),
    ],
)
def test_one_odd_row_changes_no_other(saved, trials, usual, odd, options, expected):
    read = read_triplets(saved(f"a,b,c,r/{usual}/{odd}/{usual}"), **options)
    assert (trials(read), read.reading.set_aside) == (f"{expected}/{expected}", {"unreadable": 1})
    assert "row 4" in read.reading.warnings[-1]


def test_an_answer_in_another_case_must_fit_only_one_option(saved, trials):
    read = read_triplets(saved("a,b,c,r/x,Ab,ab,ab/x,y,Ab,AB/x,Ab,ab,AB/x,y,z,y"), **ANCHOR)
    assert (trials(read), read.reading.set_aside) == ("x ab Ab/x Ab y/x y z", {"unreadable": 1})


def test_unreadable_rows_are_set_aside_on_request(saved, trials):
    strays = "".join(f"/x,y,z,I would say {word}" for word in ("both", "none", "either"))
    path = saved("a,b,c,r" + "/x,y,z,y/x,y,z,z" * 6 + strays)
    with pytest.raises(InputError, match=r"3 of 15 .*`unreadable='skip'`"):
        read_triplets(path, **ANCHOR)
    read = read_triplets(path, **ANCHOR, unreadable="skip")
    assert trials(read) == "/".join(["x y z/x z y"] * 6)
    assert read.reading.set_aside == {"unreadable": 3}


@pytest.mark.parametrize(
    ("text", "options", "warning"),
    [
        ("a,b,c,r,Bob" + TWELVE, ABC, "'Bob' may hold answers like those in 'r'"),
        ("a,b,c,r,s" + "/x,y,z,x,y/x,z,w,w,w/w,y,z,y,w" * 4, ABC, "'s' may hold answers"),
        ("tester_id,a,b,odd" + "/u,x,y,z/v,x,z,y" * 3, {"columns": "a,b,odd"}, "='tester_id'"),
        ("site,subject,pair1,pair2,odd/A,1,x,y,z/B,1,x,z,y", {}, "participant='site,subject'"),
        ("set,pair1,pair2,odd/birds,1,2,3/tools,1,3,2", {}, "recur in more than one set"),
        ("a,b,c,k,n" + "/x,y,z,4,6/x,z,w,1,6" * 5, {"columns": "a,b,c", "counts": "k"}, "total"),
    ],
)
def test_nothing_is_dropped_or_merged_in_silence(saved, text, options, warning):
    [found] = read_triplets(saved(text), **options).reading.warnings
    assert re.search(warning, found)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("word1,word2,rating/x,y,6/x,z,1", {}, "ratings of pairs.*'rating'"),
        ("x y 0.5/x z 0.1/y z 0.9", {}, "ratings of pairs.*'column 3'"),
        ("/".join(f"{n % 20} {n % 19} {1 + n % 5}" for n in range(99)), {}, "ratings of pairs"),
        ("a,b,c,r,s,t,u/x,y,z,1,2,3,1", ABC | {"choice": "r,s,t,u"}, "each person have a column"),
        ("a,b,c,k,total/x,y,z,4,6", {"columns": "a,b,c", "counts": "k,total"}, "total='total'"),
        ("a,b,c,k,n/x,y,z,7,6", {"counts": "k", "total": "n"}, "no more than any total"),
        (",".join(f"item_{n + 1}" for n in range(33)) + ",answer/" + "x," * 33 + "x", {}, "is 32"),
        ('[{"item_1": "x", "item_2": "y", "ite', {}, "JSON that is cut short"),
    ],
)
def test_the_cause_is_named(saved, text, options, message):
    with pytest.raises(InputError, match=message):
        read_triplets(saved(text), **options)


def test_a_platforms_other_columns_raise_no_doubt(saved):
    header = "a,b,c,r,picked,correct,trials.thisN,trials.thisRepN,n_options,Click Count,word_freq"
    rows = [
        f"x,y,z,{n % 3},{'xyz'[n % 3]},{n % 2},{n},{n // 9},3,{n % 4},{n % 7}" for n in range(30)
    ]
    assert read_triplets(saved("/".join([header, *rows])), **ABC).reading.warnings == ()


def test_a_ranking_may_mostly_stop_at_the_first_choice(saved, trials):
    path = saved("q,a,b,c,r" + "/w,x,y,z,y" * 3 + "/w,x,y,z,z|y")
    read = read_triplets(path, task="rank", columns="q,a,b,c", choice="r")
    assert trials(read) == "w y x z/" * 3 + "w z y x"


@pytest.mark.parametrize("name", ["ResponseId", "individual", "child_id"])
def test_participants_stay_known_without_the_other_columns(saved, name):
    assert read_triplets(saved(f"{name},a,b,c/R_1,5,6,7/R_2,6,7,8")).people == ("R_1", "R_2")


def test_ids_that_recur_across_files_can_be_kept_apart(saved, tmp_path):
    files = [
        saved(f"subject,pair1,pair2,odd/1,x,y,{odd}/2,x,{odd},y", f"{odd}.csv") for odd in "wz"
    ]
    merged = read_triplets(tmp_path / "*.csv")
    assert merged.people == ("1", "2")
    assert "2 participants recur in more than one file" in merged.reading.warnings[0]
    apart = read_triplets(files, participant="file,subject")
    assert (apart.people, apart.reading.warnings) == (("w 1", "w 2", "z 1", "z 2"), ())
    with pytest.raises(InputError):
        check_targets([files[0]], tmp_path / "*.csv", overwrite=True)


@pytest.mark.parametrize(
    ("text", "items", "warning"),
    [
        ('"x"/"ant"/"bee"', "ant bee", ""),
        ("0/ant/bee", "ant bee", ""),
        ("x/y/z", "x y z", ""),
        ("Word/ant/bee", "ant bee", "read as a header"),
        ("Animal/ant/bee/cow", "Animal ant bee cow", "read as an item"),
    ],
)
def test_a_header_among_the_stimuli(saved, caplog, text, items, warning):
    assert read_items(saved(text)) == tuple(items.split())
    assert warning in caplog.text if warning else not caplog.text


def test_matlab_structs(tmp_path, trials):
    table = pd.DataFrame({"pair1": [1, 2], "pair2": [2, 3], "odd": [3, 4]})
    for content in (
        table.to_dict("list") | {"subject": "u"},
        table.to_records(index=False),
        {"triplets": table.to_numpy(), "n": 4},
    ):
        savemat(tmp_path / "study.mat", {"data": content})
        assert trials(read_triplets(tmp_path / "study.mat")) == "1 2 3/2 3 4"


@pytest.mark.parametrize("n_columns", [6, 7])
def test_ids_that_fit_the_columns_of_a_bare_matrix(n_columns):
    weights, rows = np.random.default_rng(0).random((20, n_columns)), [[1, 2, 3], [4, 5, 6]]
    with pytest.raises(InputError, match="`transposed=True`"):
        load_run(weights).read(rows)
    turned = load_run(weights, transposed=True).read(rows, id_base=7 - n_columns)
    assert turned.indices.max() == n_columns - 1
