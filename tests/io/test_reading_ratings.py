import itertools

import numpy as np
import pandas as pd
import pytest

from pyro_vice import InputError, read_triplets
from pyro_vice.io.misreading import misreading_signs

PAIRS = "a,b,1/a,c,4/b,c,7/a,d,2/b,d,3/c,d,5"
RATED = "a b 1/a c 4/b c 7/a d 2/b d 3/c d 5"
MATRIX = ",a,b,c,d/a,9,1,4,2/b,1,9,7,3/c,4,7,9,5/d,2,3,5,9"


def spelt(judged):
    rows = zip(judged.indices, judged.values, strict=True)
    return sorted(f"{' '.join(sorted(judged.items[i] for i in pair))} {x:.3g}" for pair, x in rows)


@pytest.mark.parametrize(
    ("text", "options", "task"),
    [
        (f"item_1,item_2,similarity/{PAIRS}", {}, "similarity"),
        (f"Left,Right,Distance/{PAIRS}", {}, "dissimilarity"),
        (f"word1,word2,rating/{PAIRS}", {"task": "dissimilarity"}, "dissimilarity"),
        (PAIRS, {"task": "similarity"}, "similarity"),
        (f"p,q,r/{PAIRS}", {"task": "similarity", "columns": "p,q", "choice": "r"}, "similarity"),
        (
            f"this,that,similarity/{PAIRS}".replace("1", "1 - unlike").replace("7", "7 (alike)"),
            {},
            "similarity",
        ),
        (MATRIX, {"task": "similarity"}, "similarity"),
        ("distance,a,b,c,d/a,0/b,1,0/c,4,7,0/d,2,3,5,0", {}, "dissimilarity"),
        ("similarity,a,b,c,d/d,0,0,0,0/b,0,0,7,3/c,0,0,0,5/a,0,1,4,2", {}, "similarity"),
        ("a,b,c,d/9,1,4,2/1,9,7,3/4,7,9,5/2,3,5,9", {"task": "similarity"}, "similarity"),
    ],
)
def test_ratings_and_matrices_give_the_same_pairs(saved, text, options, task):
    judged = read_triplets(saved(text), **options)
    assert (judged.task, judged.tasks[0].scale) == (task, (1, 7, 6))
    assert spelt(judged) == sorted(RATED.split("/"))


def test_a_matrix_may_be_a_frame_an_array_or_one_for_each_person(saved):
    frame = pd.read_csv(saved(MATRIX), index_col=0)
    for source, items in ((frame, None), (frame.to_numpy(), list("abcd"))):
        judged = read_triplets(source, task="similarity", items=items)
        assert spelt(judged) == sorted(RATED.split("/"))
    files = [saved(MATRIX, "ann.csv"), saved(MATRIX.replace("7", "NA"), "bob.csv")]
    stacked = pd.concat(
        {"ann": frame, "bob": frame.replace(7, None)}, names=["participant", "item"]
    )
    for source in (files, stacked.reset_index()):
        people = read_triplets(source, task="similarity").participants
        assert people.tolist() == ["ann"] * 6 + ["bob"] * 5


def test_an_asymmetric_matrix_keeps_both_orders_and_says_so(saved):
    judged = read_triplets(saved(MATRIX.replace("b,1", "b,7")), task="similarity")
    assert spelt(judged)[:2] == ["a b 1", "a b 7"]
    assert (
        "not symmetric: the two orders of 6 pairs differ by 1 on average" in judged.reading.layout
    )


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (f"word1,word2,rating/{PAIRS}", {}, "Say which way the numbers run"),
        (MATRIX, {}, "matrix of items by items. Say which way"),
        (MATRIX.replace("/d,", "/e,"), {"task": "similarity"}, "only one of the two has 'e', 'd'"),
        (
            MATRIX.replace("7", "high", 1),
            {"task": "similarity"},
            "row 'b', column 'c' holds 'high'",
        ),
        (f"item_1,item_2,distance/{PAIRS}", {"task": "similarity"}, "is dissimilarity, not"),
        (f"item_1,item_2,similarity/{PAIRS}/a,e,99", {}, "row 8 has 99, but the other answers"),
        (f"item_1,item_2,similarity/{PAIRS}/a,e,-1", {}, "row 8 has -1"),
        (f"item_1,item_2,similarity/{PAIRS}", {"rating_scale": "1,3"}, "3 rows cannot be used"),
        (f"item_1,item_2,similarity/{PAIRS}", {"rating_scale": "7,1"}, "takes the lowest"),
        (MATRIX.replace("d,2", "d,99"), {"task": "similarity"}, "row 5 has 99"),
        ("/".join([",".join("123456789")] * 9), {}, "matrix of items by items"),
        ("item_1,item_2,similarity/a,b,low/a,c,high/b,c,low", {}, "'low'. Write each .* number"),
        ("item_1,item_2,similarity,n/a,b,1,5/a,c,2,3", {"counts": "n"}, "only for choices"),
        (
            "item_1,item_2,rating,task/a,b,1,similarity/a,c,2,dissimilarity",
            {},
            "row 3 has the task dissimilarity",
        ),
        (
            "item_1,item_2,item_3,answer,task/a,b,c,a,odd-one-out/a,b,,2,similarity",
            {},
            "row 3 has the task similarity",
        ),
        ("participant,item,group/p,a,1/p,b,2", {}, "Check `task` and `columns`"),
        ("item_1,item_2,similarity/a,b,2/a,c,2", {}, "are the same"),
        ("item,pile/a,1/b,1/c,2/a,1/b,2/c,2", {}, "'a', which stands twice"),
        ("who,what,where/p,a,1/p,b,2", {"task": "sort"}, "in the order item, pile"),
    ],
)
def test_what_is_unclear_is_refused(saved, text, options, message):
    with pytest.raises(InputError, match=message):
        read_triplets(saved(text), **options)


def test_slips_are_set_aside_and_counted(saved):
    text = f"item_1,item_2,similarity/{PAIRS}/a,a,7/a,e,99/b,e,/c,e,seven"
    judged = read_triplets(saved(text), rating_scale="0,10,1")
    assert spelt(judged) == sorted(RATED.split("/"))
    assert judged.tasks[0].scale == (0, 10, 10)
    reasons = "catch trial (one item twice)", "off the scale", "unanswered", "unreadable"
    assert judged.reading.set_aside == dict.fromkeys(reasons, 1)


def test_files_on_different_scales_are_not_pooled_in_silence(saved):
    def rated(name, highest):
        pairs = itertools.combinations("abcdefg", 2)
        rows = [f"{a},{b},{1 + n % 7 * (highest - 1) / 6:g}" for n, (a, b) in enumerate(pairs)]
        return saved("/".join(["item_1,item_2,similarity", *rows]), name)

    files = [rated("likert.csv", 7), rated("slider.csv", 97)]
    with pytest.raises(InputError, match=r"7 in .*likert.csv, but 97 in .* `rating_scale='1,97'`"):
        read_triplets(files)
    assert len(read_triplets(files, rating_scale="1,97").tasks) == 1
    apart = read_triplets([read_triplets(file) for file in files])
    assert [task.scale for task in apart.tasks] == [(1, 7, 6), (1, 97, 6)]
    assert len(read_triplets([files[0], rated("timid.csv", 4)]).tasks) == 1


def test_other_raters_are_not_passed_over_in_silence():
    table = pd.DataFrame(itertools.combinations("abcdefg", 2), columns=["item_1", "item_2"])
    table["ann"], table["bob"] = np.arange(21) % 7, np.arange(21) * 2 % 7
    read = {"task": "similarity", "columns": "item_1,item_2,ann"}
    assert "'bob' may hold answers" in read_triplets(table, **read).reading.warnings[0]
    table = table.drop(columns="bob").assign(ID=np.arange(21) // 7)
    assert "`participant='ID'`" in read_triplets(table, **read).reading.warnings[0]


def test_each_file_is_a_sort_of_its_own_and_a_pile_may_be_called_none(saved):
    first = saved("participant,item,pile/p,a,none/p,b,none/p,c,x", "monday.csv")
    second = saved("participant,item,pile/p,a,x/p,b,none/p,c,x", "friday.csv")
    assert read_triplets([first, second]).values.tolist() == [1, 0, 0, 0, 1, 0]


def test_a_rater_passes_a_catch_trial_by_calling_it_alike(saved):
    rows = [f"{who},{row}" for who in ("ann", "bob") for row in PAIRS.split("/")]
    text = "/".join(["participant,item_1,item_2,distance", *rows, "ann,a,a,1", "bob,a,a,6"])
    assert read_triplets(saved(text), min_catch_accuracy=1).people == ("ann",)


def test_a_sort_gives_each_pair_a_share_of_a_judgment(saved):
    text = "participant,item,pile/p,a,x/p,b,X/p,c,y/p,d,y/q,a,1/q,b,2/q,c,1/q,d,1/q,d,2"
    judged = read_triplets(saved(text))
    assert judged.reading.set_aside == {"an item placed twice": 2}
    assert judged.values.tolist() == [1, 0, 0, 0, 0, 1, 0, 1, 0]
    assert judged.worth == pytest.approx([1 / 2] * 6 + [2 / 3] * 3)


def test_the_trials_of_a_multi_arrangement_are_brought_to_one_scale():
    points = pd.DataFrame(np.random.default_rng(0).random((8, 2)), columns=["x", "y"])
    trials = {1: points, 2: 5 * points[:4], 3: 0.1 * points[3:]}
    judged = read_triplets(pd.concat(trials, names=["trial", "item"]).reset_index())
    true = np.linalg.norm(np.subtract(*points.to_numpy()[judged.indices.T]), axis=1)
    assert judged.values == pytest.approx(true / np.mean(true**2) ** 0.5, rel=1e-3)
    assert judged.worth.sum() == pytest.approx(13 + 5 + 7)


def test_files_of_several_kinds_are_pooled_by_their_items(saved):
    rated = saved("participant,item_1,item_2,similarity/p,b,a,1/p,a,e,2/q,b,e,3", "rated.csv")
    judged = read_triplets([saved("pair_1,pair_2,odd/a,b,c"), rated])
    assert (judged.task, judged.items) == ("odd-one-out+similarity", tuple("abce"))
    assert judged.indices[1:, :2].tolist() == [[1, 0], [0, 3], [1, 3]]
    assert judged.participants.tolist() == ["study", "p", "p", "q"]


def test_a_scale_that_runs_the_other_way_is_noticed(planted):
    pairs, x = np.array(list(itertools.combinations(range(24), 2))), planted.to_numpy()
    values = np.random.default_rng(0).normal((x @ x.T)[*pairs.T])
    table = pd.DataFrame({"item_1": pairs[:, 0], "item_2": pairs[:, 1], "rating": values})
    assert not misreading_signs(read_triplets(table, task="similarity"))
    assert "reversed" in misreading_signs(read_triplets(table, task="dissimilarity"))[0]
