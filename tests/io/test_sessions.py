"""Results as the experiment's site saves them; its browser tests read the real ones."""

import pandas as pd
import pytest

from pyro_vice import read_triplets
from pyro_vice.data.consistency import self_agreement

HEADER = "participant,trial,item_1,item_2,item_3,sampling,task,answer,rt,session,list,list_length,"
HEADER += "site_lists,PROLIFIC_PID,STUDY_ID,SESSION_ID,SONA_ID\n"
# Items that are numbers, a question that is asked twice, and a catch trial.
TRIALS = ["1,2,3,active", "4,4,1,catch", "3,1,2,active repeat", "2,4,3,random"]


def saved(person, number, answers):
    end = f'list{number}-{person},{number},4,"1 to 4, 9",,,,\n'
    return HEADER + "".join(
        f"{person},{trial + 1},{TRIALS[trial]},odd-one-out,{answer},900,{end}"
        for trial, answer in enumerate(answers)
    )


FILES = {
    "ann-early.csv": saved("ann", 1, "31"),
    "ann.csv": saved("ann", 1, "3132"),
    "ann (1).csv": saved("ann", 1, "3132"),
    "bob.csv": saved("bob", 1, "3132"),  # the same list, and by chance the same answers
    "cay.csv": saved("cay", 2, "1"),
    "dan.csv": saved("dan", 3, "1423"),  # fails the catch trial
}


@pytest.fixture(params=["a file each", "one export from JATOS"])
def results(request, tmp_path):
    files = FILES if request.param == "a file each" else {"all.txt": "\n".join(FILES.values())}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_each_answer_counts_once(results):
    judgments = read_triplets(results)
    odd = pd.Series([judgments.items[row[2]] for row in judgments.indices])
    by_person = odd.groupby(judgments.participants).agg("".join).to_dict()
    assert by_person == {"ann": "332", "bob": "332", "cay": "1", "dan": "123"}
    assert judgments.is_active.sum() == 7
    assert judgments.reading.set_aside == {"saved twice": 6, "catch trial (one item twice)": 3}
    assert judgments.reading.open_lists == [2, 4, 9]
    [warning] = judgments.reading.warnings
    assert "1 unfinished session" in warning
    assert read_triplets(results, drop={"participant": "cay"}).reading.warnings == ()


def test_inspect_says_who_finished_and_which_lists_are_open(command, results):
    printed = command("inspect", results, "--min-catch-accuracy", 0.5).out
    assert printed.endswith(
        "  ann: 1.00 on 1 repeated question\n"
        "  bob: 1.00 on 1 repeated question\n\n"
        "Sessions: 3 of 4 finished\n"
        "  list 1: ann finished\n"
        "  list 1: bob finished\n"
        "  list 2: cay stopped after 1 of 4\n"
        "  list 3: dan finished, left out\n"
        "  lists still open: 2 to 4, 9\n"
    )


def test_self_agreement_by_hand():
    rows = ["ann abc", "ann bac", "ann acb", "ann abd", "ann bad", "ann bcd", "bob abc"]
    table = pd.DataFrame([(row[:3], *row[4:]) for row in rows])
    table.columns = ["participant", "pair_1", "pair_2", "odd"]
    # Of the three answers to abc, one pair in three agrees; both answers to abd do.
    assert self_agreement(read_triplets(table)).to_dict("index") == {
        "ann": {"questions": 2, "agreement": pytest.approx((1 / 3 + 1) / 2)}
    }
    assert self_agreement(read_triplets(table.drop(columns="participant"))).empty
