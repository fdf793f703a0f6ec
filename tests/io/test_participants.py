"""Groups from a table of participants."""

import pandas as pd
import pytest

from pyro_vice import InputError, read_triplets

TRIALS = "subject_id,similar_1,similar_2,odd\n007,a,b,c\n010,a,c,d\n007,b,d,a\n"


def read(folder, sheet, carry="diagnosis", trials=TRIALS):
    (folder / "trials.csv").write_text(trials)
    (folder / "people.csv").write_text(sheet)
    return read_triplets(folder, group_table=folder / "people.csv", carry=carry)


@pytest.mark.parametrize(
    "sheet",
    [
        "id,age,diagnosis\n010,31,patient\n007,40,control\n011,22,control\n",
        "id;diagnosis\r\n7;control \r\n10;patient\r\n",
        "id,diagnosis\n7.0,control\n10.0,patient\n",
        "Diagnosis,Subject ID\npatient,010\ncontrol,007\ncontrol,011\n",
        "id,prolific_id,diagnosis\n007,x9,control\n010,y2,patient\n",
    ],
)
def test_people_are_joined_by_id_also_from_within_the_folder_of_trials(tmp_path, sheet):
    judgments = read(tmp_path, sheet)
    assert list(judgments.columns["diagnosis"]) == ["control", "patient", "control"]
    assert str(tmp_path / "people.csv") in judgments.reading.files


def test_ids_that_differ_only_in_zeros_stay_apart(tmp_path):
    trials = TRIALS.replace("010", "7")
    judgments = read(tmp_path, "id,diagnosis\n7,patient\n007,control\n", trials=trials)
    assert list(judgments.columns["diagnosis"]) == ["control", "patient", "control"]
    with pytest.raises(InputError, match="no row for 1 participant: '007'"):
        read(tmp_path, "id,diagnosis\n7,patient\n8,control\n", trials=trials)


@pytest.mark.parametrize(
    ("sheet", "carry", "message"),
    [
        ("id,diagnosis\n007,control\n", "diagnosis", "no row for 1 participant: '010'"),
        ("id,diagnosis\n007,a\n010,b\n", "diagnose", "meant to be 'diagnosis'"),
        ("id,diagnosis\n007,a\n007,b\n010,b\n", "diagnosis", "'007'"),
        ("id,diagnosis\n007,a\n010,b\n", (), "`carry`"),
        ("row,subject,diagnosis\n7,10,a\n10,7,b\n", "diagnosis", "both 'subject' and 'row'"),
    ],
)
def test_an_unclear_table_is_refused(tmp_path, sheet, carry, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, sheet, carry)


def test_a_table_must_agree_with_the_judgments_own_column(tmp_path):
    trials = "subject,pair_1,pair_2,odd,diagnosis\n1,a,b,c,control\n2,a,c,d,Patient\n3,a,c,d,\n"
    for ill, well in (("patient", "control"), ("1", "0")):
        sheet = f"id,diagnosis\n1,{well}\n2,{ill}\n3,{ill}\n"
        assert list(read(tmp_path, sheet, trials=trials).columns["diagnosis"]) == [well, ill, ill]
    with pytest.raises(InputError, match="disagree about 1 participant: '2'"):
        read(tmp_path, "id,diagnosis\n1,control\n2,control\n3,patient\n", trials=trials)


def test_inspect_counts_each_groups_people_and_trials(command, tmp_path):
    read(tmp_path, "id,diagnosis\n007,control\n010,patient\n")
    sheet = tmp_path / "people.csv"
    printed = command("inspect", tmp_path, "--group", "diagnosis", "--group-table", sheet).out
    assert "control: 1 participant, 2 trials\n  patient: 1 participant, 1 trial" in printed


def test_fit_compares_the_listed_groups_and_reports_its_exclusions(study_file, command, tmp_path):
    trials = pd.read_csv(study_file)[:1200]
    trials.assign(participant=trials.index % 4, rt=500 * (trials.index % 4)).to_csv(
        tmp_path / "trials.csv", index=False
    )
    (sheet := tmp_path / "people.csv").write_text("id,age\n1,young\n2,old\n3,old\n")
    command(
        *("fit", tmp_path / "trials.csv", "--group", "age", "--group-table", sheet),
        *("--min-rt", 200, "--recipe", "quick", "--sampler-steps", 40, "--out", tmp_path / "run"),
    )
    people = pd.read_csv(tmp_path / "run" / "participants.csv")
    assert list(people["group"]) == ["young", "old", "old"]
    page = (tmp_path / "run" / "report.html").read_text()
    assert "We excluded 1 participant who had a median response time below 200." in page
    assert "young, n = 1; old, n = 2" in page
