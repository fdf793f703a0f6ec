"""Rankings, larger sets, pairs, votes, and what a judgment keeps of its context."""

import numpy as np
import pandas as pd
import pytest

from pyro_vice.data.tasks import Task
from pyro_vice.errors import InputError
from pyro_vice.io.reading import read_for, read_questions, read_triplets

RANK = {"task": "rank", "columns": "q,a,b,c,d"}
FOUR = {"columns": "a,b,c,d", "choice": "r"}
PAIRS = {"task": "pairs", **FOUR}


@pytest.mark.parametrize(
    ("answer", "options"),
    [
        ("r,s/y,w", {"choice": "r,s"}),
        ("r,s/3,1", {"choice": "r,s", "choice_as": "from-1"}),
        ("r,s/2,0", {"choice": ["r", "s"]}),
        ("r,s/c,a", {"choice": "r,s"}),
        ("r,s/j,f", {"choice": "r,s", "keys": "f,g,j,k"}),
        ("r,s,t/y,w,NA", {"choice": "r,s,t"}),
        ('r/"[""y"", ""w""]"', {"choice": "r"}),
        ("r/['y' 'w']", {"choice": "r"}),
        ('r/"c(2, 0)"', {"choice": "r"}),
        ("r/[2 0]", {"choice": "r"}),
        ("r/y|w", {"choice": "r"}),
        ("r/y > w", {"choice": "r"}),
        ("r,s,t,u/2,,1,", {"choice": "r,s,t,u", "choice_as": "ranks"}),
        ("r/0", {"choice": "c,a"}),
    ],
)
def test_the_best_two_of_four_in_every_spelling(saved, trials, answer, options):
    heading, cells = answer.split("/")
    read = read_triplets(saved(f"q,a,b,c,d,{heading}/v,w,x,y,z,{cells}"), **RANK, **options)
    assert (trials(read), read.tasks) == ("v y w x z", (Task("rank", 5, 2),))


@pytest.mark.parametrize(
    ("text", "options", "task", "expected"),
    [
        ("a,b,c,d,r/w,x,y,z,x", FOUR, ("odd-one-out", 4), "w y z x"),
        ("a,b,c,d,r/w,x,y,z,4/w,x,y,z,1", FOUR, ("odd-one-out", 4), "w x y z/x y z w"),
        ("5 6 7 8", {"task": "odd-one-out", "columns": "1,2,3,4"}, ("odd-one-out", 4), "5 6 7 8"),
        ("a,b,c,d,r/w,x,y,z,2/w,x,w,z,1", PAIRS, ("pairs", 4), "y z w x/w x w z"),
        ("a,b,c,d,r/w,x,w,z,z/w,x,w,z,z|w", PAIRS, ("pairs", 4), "w z w x/w z w x"),
        ("s1,s2,s3,pick1,pick2/x,y,z,z,x/x,y,z,x,y", {}, ("odd-one-out", 3), "x z y/x y z"),
        ("left,center,right,answer/x,y,z,y/y,x,z,x", {}, ("odd-one-out", 3), "x z y/y z x"),
        ("s1,s2,s3,choice/x.png,y.png,z.png,x", {}, ("odd-one-out", 3), "y.png z.png x.png"),
        ("5 6 7 8", {"task": "pairs"}, ("pairs", 4), "5 6 7 8"),
        ("a,b,r/w;x,y;z,2", {**PAIRS, "columns": "a,b"}, ("pairs", 4), "y z w x"),
        ("resp,S1,S2,S3,S4/1,1,2,4,9/0,1,5,6,7", {}, ("pairs", 4), "1 2 4 9/6 7 1 5"),
        ("q,a,b,r/x,y,z,z", {**RANK, "columns": "q,a,b", "choice": "r"}, ("rank", 3), "x z y"),
        ("query,o0,o1,o2,choice/w,x,y,z,z", {}, ("rank", 4), "w z x y"),
        ("ref,stim1,stim2,stim3,clicks/w,x,y,z,stim3 stim2 stim1", {}, ("rank", 4, 3), "w z y x"),
        ("a,b,c,d,r/w,x,y,z,y", {**FOUR, "task": "anchor"}, ("rank", 4), "w y x z"),
    ],
)
def test_tasks(saved, trials, text, options, task, expected):
    read = read_triplets(saved(text), **options)
    assert (read.tasks, trials(read)) == ((Task(*task),), expected)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("v,w,x,y,z,y,u", {}, "row 11: .*'u' is none of the options"),
        ("v,w,x,y,z,y,y", {}, "row 11: .*ranks an item twice"),
        ("v,w,x,y,z,v,y", {}, "row 11: .*'v' is none of the options. That is the anchor"),
        ("v,w,x,y,z,,y", {}, "row 11: "),
        ("v,w,x,y,z,y,w", {"choice": None}, "choice='a,b'` for the best two"),
        ("v,w,x,y,z,y,w", {"choice": None, "task": None}, "task='rank'"),
        ("v,w,x,y,z,y,w", {"task": "pairs"}, "four `columns"),
        ("v,w,x,y,z,y,w", {"task": "odd-one-out"}, "task='rank'"),
        ("v,w,x,y,z,y,w", {"carry": ["group"]}, "no column 'group'.*'q', 'a'"),
    ],
)
def test_bad_rankings_name_their_row(saved, text, options, message):
    path = saved("q,a,b,c,d,r,s" + "/v,w,x,y,z,y,w" * 9 + f"/{text}" * 2)
    with pytest.raises(InputError, match=message):
        read_triplets(path, **{**RANK, "choice": "r,s", **options})


def test_a_full_order_of_numbers_says_how_it_was_read(saved, trials):
    path = saved("anchor,o1,o2,o3,rank1,rank2,rank3/w,x,y,z,2,3,1")
    read = read_triplets(path)
    assert trials(read) == "w y z x"
    assert "choice_as='ranks'" in read.reading.warnings[0]
    assert trials(read_triplets(path, choice_as="ranks")) == "w z x y"


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("q,a,b,c,d,r,s/v,w,x,y,z,y,w/v,w,x,,,x,/v,w,,y,z,z,NA", "q,a,b,c,d"),
        ("q,a,r,s/v,w|x|y|z,y,w/v,w|x,x,/v,w|y|z,z,/Done?,1|2|3|4|5,1,", "q,a"),
    ],
)
def test_trials_of_different_sizes_share_a_file(saved, trials, text, columns):
    path = saved(text)
    read = read_triplets(path, task="rank", columns=columns, choice="r,s")
    assert trials(read) == "v y w x z/v x w/v z w y"
    assert [read.tasks[kind] for kind in read.kinds] == [
        Task("rank", 5, 2),
        Task("rank", 3),
        Task("rank", 4),
    ]
    shown = ["".join(read.items[item] for item in row) for row in read.shown()]
    assert shown == ["vwxyz", "vwxvv", "vwyzv"]


@pytest.mark.parametrize(
    ("text", "options", "expected", "votes"),
    [
        ("anchor,o1,o2,votes_1,votes_2/x,y,z,4,1/y,x,z,0,2", {}, "x y z/x z y/y z x", [4, 1, 2]),
        ("5 6 7 0 3/5 7 8 1 0", {"counts": "4,5"}, "5 7 6/5 7 8", [3, 1]),
        ("a,b,c,i,j,k/x,y,z,2,,1", {"counts": "i,j,k"}, "y z x/x y z", [2, 1]),
        ("a1,a2,b1,b2,votes_a,votes_b/w,x,y,z,1,2", {}, "w x y z/y z w x", [1, 2]),
        ("pair1,pair2,odd,n/x,y,z,7/x,z,y,0", {"counts": "n"}, "x y z", [7]),
        ("a,b,c,r,n/x,y,z,x,2.0", {"choice": "r", "counts": "n"}, "y z x", [2]),
        (
            "a;n/x|y|z;[1, 5]",
            {"task": "anchor", "columns": "a", "counts": "n"},
            "x y z/x z y",
            [1, 5],
        ),
    ],
)
def test_votes_are_weights(saved, trials, text, options, expected, votes):
    read = read_triplets(saved(text), **options)
    assert (trials(read), read.votes.tolist(), read.screen) == (expected, votes, None)
    assert read.reading.rows_read == text.count("/") + text[0].isdigit()


@pytest.mark.parametrize(
    ("cells", "message"),
    [("0.8,0.2", "row 2 has the count '0.8'"), ("-1,2", "count '-1'"), ("many,2", "'many'")],
)
def test_bad_votes(saved, cells, message):
    with pytest.raises(InputError, match=message):
        read_triplets(saved(f"q,a,b,i,j/x,y,z,{cells}"), columns="q,a,b", counts="i,j")


def test_tasks_are_pooled_from_files_a_column_or_judgments(saved, trials):
    files = [
        saved("anchor,chosen,other/x,y,z", "ann.csv"),
        saved("query,o1,o2,o3,choice/w,x,y,z,z", "bob.csv"),
        saved("odd,pair_1,pair_2/v,x,y", "cy.csv"),
    ]
    table = saved(
        "task,item_1,item_2,item_3,item_4,answer/anchor,x,y,z,,y/rank,w,x,y,z,z/odd-one-out,v,x,y,,v"
    )
    for source in (files, table, [read_triplets(file) for file in files]):
        read = read_triplets(source)
        assert trials(read) == "x y z/w z x y/x y v"
        assert [read.tasks[kind].name for kind in read.kinds] == ["anchor", "rank", "odd-one-out"]
    assert read_triplets(files).people == ("ann", "bob", "cy")
    assert read_for("vwxyz", "anchor+rank", files[:2]).task == "anchor+rank"
    assert read_for("vwxyz", "odd-one-out+rank", files[0]).task == "rank"
    with pytest.raises(InputError, match="holds odd-one-out trials"):
        read_for("vwxyz", "anchor+rank", files)
    with pytest.raises(InputError, match="row 4 has the task odd-one-out"):
        read_for("vwxyz", "anchor+rank", table)
    with pytest.raises(InputError, match="'anchor'` or `task='odd-one-out'"):
        read_for("vwxyz", "anchor+odd-one-out", [["x", "y", "z"]])


def test_a_list_of_trials_goes_back_in_with_its_answers(saved, trials):
    path = saved(
        "participant,trial,item_1,item_2,item_3,sampling,arm,pick"
        "/p1,1,z,x,y,random,01,z/p1,2,x,x,y,catch,01,y/p2,1,y,z,x,active,02,z"
    )
    read = read_triplets(path, choice="pick", carry=["arm"])
    assert (trials(read), read.screen.tolist()) == ("x y z/y x z", [[1, 2, 0], [0, 2, 1]])
    assert {name: list(values) for name, values in read.columns.items()} == {
        "arm": ["01", "02"],
        "sampling": ["random", "active"],
    }
    asked = read_questions(read.items, "odd-one-out", path)
    assert (trials(asked), asked.people) == ("z x y/y z x", ("p1", "p2"))
    np.testing.assert_array_equal(asked.shown(), read.shown())
    assert read_triplets(pd.DataFrame([["x", "y", "z"]])).screen is None


def test_catch_trials_of_a_ranking(saved):
    path = saved("subject,query,o1,o2,o3,choice/a,w,x,w,z,w/b,w,x,w,z,x/a,w,x,y,z,x/b,w,x,y,z,x")
    read = read_triplets(path, min_catch_accuracy=1)
    assert read.reading.excluded_participants == {"b": "passed 0 of 1 catch trials"}
    assert read.people == ("a",)
