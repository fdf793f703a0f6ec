"""However a table is saved, it gives the same trials or a message that names the cause."""

import gzip
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyro_vice.errors import InputError
from pyro_vice.io import files
from pyro_vice.io.folders import authors_folder
from pyro_vice.io.reading import read_triplets
from pyro_vice.io.sources import table

TRIALS = [["3", "1", "20"], ["1", "20", "4"], ["4", "3", "1"]]
CLEAN = "a,b,odd\n3,1,20\n1,20,4\n4,3,1\n"
BARE = "3 1 20\n1 20 4\n4 3 1\n"


def trials(triplets):
    return np.array(triplets.items)[triplets.indices].tolist()


def read(tmp_path, content, **options):
    path = tmp_path / "study.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_triplets(path, **options)


RESAVED = {
    "clean": CLEAN,
    "no header": BARE,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": "  3   1 20\n  1\t20  4 \n  4   3  1\n",
    "stray spaces": CLEAN.replace(",", " , "),
    "quoted": '"a","b","odd"\n"3","1","20"\n"1", "20", "4"\n4,3,1',
    "upper case": CLEAN.upper(),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": BARE.replace("\n", "\r"),
    "blank rows": CLEAN.replace("\n", "\n\n  \n,,\n"),
    "blank rows between spaces": "\n" + BARE.replace("\n", "\n\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "title": "Pilot study,,\nExported,today\n\n" + CLEAN,
    "title above spaces": "Data of the pilot, day 2\n" + BARE,
    "comments": "sep=,\n# made by a script\n" + CLEAN,
    "pasted together": CLEAN.replace("4,3,1", "a,b,odd\n4,3,1"),
    "odd column first": "odd,a,b\n20,3,1\n4,1,20\n1,4,3\n",
    "pandas index": ",a,b,odd\n0,3,1,20\n1,1,20,4\n2,4,3,1\n",
    "R row names": '"a" "b" "odd"\n"1" 3 1 20\n"2" 1 20 4\n"3" 4 3 1\n',
    "floats": "3.0,1.0,20.0\n1,20,4\n4.000e+00,3.000000000000000000e+00,1\n",
    "decimal commas": "3,0;1,0;20,0\n1,0;20,0;4,0\n4,0;3,0;1,0\n",
    "bom": BARE.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
}


@pytest.mark.parametrize("form", RESAVED)
def test_resaved_text(tmp_path, form):
    triplets = read(tmp_path, RESAVED[form])
    assert trials(triplets) == TRIALS
    assert triplets.items == ("1", "3", "4", "20")
    assert (triplets.reading.rows_read, triplets.reading.warnings) == (3, ())


def test_other_containers(tmp_path):
    array = np.array(TRIALS, dtype=int)
    frame = pd.DataFrame(array, columns=["a", "b", "c"])
    np.save(tmp_path / "t.npy", array.astype(">f8"))
    frame.to_excel(tmp_path / "t.xlsx", startrow=2, index=False)
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", CLEAN)
        archive.writestr("__MACOSX/", "")
        archive.writestr("__MACOSX/._t.csv", "\0")
    for suffix in ("gz", "bz2", "xz"):
        frame.to_csv(tmp_path / f"t.{suffix}", index=False)
    paths = [tmp_path / f"t.{suffix}" for suffix in ("npy", "xlsx", "zip", "gz", "bz2", "xz")]
    for source in (array, frame, frame.astype("Int64"), TRIALS, read_triplets(array), *paths):
        assert trials(read_triplets(source)) == TRIALS


def test_one_of_several_sheets_has_to_be_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame([["notes"]]).to_excel(book, sheet_name="About")
        pd.DataFrame(TRIALS).to_excel(book, sheet_name="Data", index=False, header=False)
    with pytest.raises(InputError, match=r"'About', 'Data'.*`sheet"):
        read_triplets(tmp_path / "t.xlsx")
    assert trials(read_triplets(tmp_path / "t.xlsx", sheet="Data")) == TRIALS


def test_encodings(tmp_path):
    assert read(tmp_path, "café,thé,œuf".encode("cp1252")).items == ("café", "thé", "œuf")
    japanese = "犬、,猫,車\n".encode("shift_jis")
    with pytest.raises(InputError, match="`encoding"):
        read(tmp_path, japanese)
    assert trials(read(tmp_path, japanese, encoding="shift_jis")) == [["犬、", "猫", "車"]]


@pytest.mark.parametrize("late", ["123456789 123456788 4", "5\t6  7 ", "5 6 7 ", " 5  6 7"])
def test_late_rows_may_differ_from_the_first(tmp_path, late):
    triplets = read(tmp_path, BARE * 400 + late + "\n")
    assert trials(triplets)[-2:] == [TRIALS[-1], late.split()]


def test_a_late_row_may_pad_its_quotes(tmp_path):
    assert trials(read(tmp_path, CLEAN * 100 + '5, "6", "7"\n'))[-1] == ["5", "6", "7"]


@pytest.mark.parametrize("rows_before", [999, 1000, 1001])
def test_a_long_row_is_caught_at_the_edge_of_a_chunk(tmp_path, monkeypatch, rows_before):
    monkeypatch.setattr(table, "_CHUNK_CELLS", 1)
    with pytest.raises(InputError, match="more cells"):
        read(tmp_path, "5,6,7\n" * rows_before + "1,2,3,4\n5,6,7\n")


def test_chunks_share_their_items(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "_CHUNK_CELLS", 1)
    rows = np.arange(7500).reshape(-1, 3) % 1100
    text = "".join(f"{a},{b},{c}\n" for a, b, c in rows)
    np.testing.assert_array_equal(read(tmp_path, "a_long_name,b,c\n" + text).indices, rows)


def test_a_folder_has_one_participant_a_file(tmp_path):
    (tmp_path / "ann.csv").write_text("head,winner,loser\n0,1,2\n")
    (tmp_path / "bob.tsv").write_text("loser\thead\twinner\n0\t1\t2\n1\t2\t0\n")
    (tmp_path / "names.txt").write_text("cat\ndog\ncar\n")
    triplets = read_triplets(tmp_path, items=tmp_path / "names.txt")
    assert triplets.indices.tolist() == [[0, 1, 2], [1, 2, 0], [2, 0, 1]]
    assert triplets.participants.tolist() == ["ann", "bob", "bob"]
    assert authors_folder(tmp_path) is None
    (tmp_path / "odd.csv").write_text(CLEAN)
    assert read_triplets([tmp_path / "ann.csv", tmp_path / "odd.csv"]).task == "anchor+odd-one-out"
    with pytest.raises(InputError, match="named twice"):
        read_triplets([tmp_path / "ann.csv"] * 2)


def test_the_authors_folder(tmp_path):
    pair = (tmp_path / "train_90.txt", tmp_path / "test_10.txt")
    for path in pair:
        path.write_text(BARE)
    assert authors_folder(tmp_path) == pair
    triplets = read_triplets(tmp_path)
    assert (trials(triplets), triplets.participants) == (TRIALS * 2, None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("similar_1,similar_2,odd\n", "no rows below"),
        ("1,2\n3,4\n", "has 2 columns"),
        (CLEAN + "1,3,4,20\n", "row 5 has more cells than row 1"),
        ("title\n" + CLEAN * 99 + "1,3,4,20\n", "row 398 has more cells than row 2"),
        (CLEAN + '"1,3,4\n', "row 5 opens a quote"),
        (CLEAN + '"1,3,4\n3",4,1\n', "row 5 has a stray quote"),
        ('start {"trials": [1, 2, 3]} end', "JSON"),
        (bytes(range(256)), "not text"),
    ],
    ids=lambda value: value[:20],
)
def test_broken_files_are_explained(tmp_path, content, message):
    with pytest.raises(InputError, match=f"study.csv.*{message}"):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("ending", "content", "message"),
    [
        ("gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut short"),
        ("zip", b"PK\x03\x04broken", "damaged"),
        ("npy", b"\x93NUMPY\x01", "damaged"),
        ("mat", b"MATLAB 7.3 MAT-file", "MATLAB 7.3"),
        ("xls", b"\xd0\xcf\x11\xe0\0\0\0\0", "not text.*xlsx"),
        ("rds", b"X", "an R data file"),
        ("sav", b"$FL2@(#)", "SPSS"),
        ("parquet", b"PAR1", "Parquet"),
        ("pkl", b"\x80\x04\x95", "pickle"),
        ("txt", b'[begin---{"trials": []}---end]', "JSON"),
    ],
)
def test_a_format_that_is_not_read_is_named(tmp_path, ending, content, message):
    (path := tmp_path / f"study.{ending}").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_triplets(path)


@pytest.mark.parametrize(
    ("names", "people"),
    [
        (["a/ann.csv", "b/bob.csv"], ("ann", "bob")),
        (["sub-1/beh/data.csv", "sub-2/beh/data.csv"], ("sub-1", "sub-2")),
        (["a/p1.csv", "a/p2.csv", "b/p1.csv"], ("a p1", "a p2", "b p1")),
        (["p.csv", "p.txt"], ("p (1)", "p (2)")),
    ],
)
def test_a_path_is_no_participants_id(saved, names, people):
    assert read_triplets([saved(CLEAN, name) for name in names]).people == people


def test_rows_keep_their_items_beyond_the_range_of_small_integers():
    rng = np.random.default_rng(0)
    shown, odd = rng.random((40_000, 9)).argsort(axis=1)[:, :3] + 10, rng.integers(3, size=40_000)
    read = read_triplets(np.c_[shown, odd], columns=[1, 2, 3], choice=4)
    np.testing.assert_array_equal(read.indices[:, 2] + 10, shown[np.arange(40_000), odd])
    np.testing.assert_array_equal(read.shown() + 10, shown)


def test_absent_files_and_pickles_are_refused(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_triplets(tmp_path / "absent.csv")
    np.save(tmp_path / "t.npy", np.array(TRIALS, dtype=object))
    with pytest.raises(InputError, match="pickled"):
        read_triplets(tmp_path / "t.npy")


def test_limits(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="limit is 50,000,000"):
        read_triplets(np.broadcast_to(np.arange(3), (10**9, 3)))
    with pytest.raises(InputError, match="100,002 different items"):
        read_triplets(np.arange(100_002).reshape(-1, 3))
    monkeypatch.setattr(files, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="limits of 2 rows"):
        read(tmp_path, CLEAN)


NAMES = ["NA", "null", "007", "ice cream", "a,b", 'say "hi"', "x;y", "é.png", "#f00", "it's"]


@st.composite
def studies(draw):
    items = draw(st.sampled_from([NAMES, ["0", "1", "2", "3"], ["5", "17", "1000000000", "40"]]))
    trial = st.lists(st.sampled_from(items), min_size=3, max_size=3, unique=True)
    rows = draw(st.lists(trial, min_size=1, max_size=12))
    task = draw(st.sampled_from(["odd-one-out", "anchor"]))
    form = draw(st.sampled_from(["order", "item", "from-0", "from-1", "keys"]))
    options = {"task": task, "columns": ["s1", "s2", "s3"], "participant": "who"}
    records = []
    for first, second, third in rows:
        if task == "anchor":
            fixed, offered, answer = [first], [third], second
        else:
            fixed, offered, answer = [], [first, second], third
        place = draw(st.integers(0, len(offered)))
        offered.insert(place, answer)
        shown = [first, second, third] if form == "order" else fixed + offered
        pick = {"from-0": place, "from-1": place + 1, "keys": "fgh"[place]}.get(form, answer)
        records.append([*shown, json.dumps(offered), pick, "p1"])
    if form != "order":
        options["choice"] = "pick"
        options |= {"keys": list("fgh"[: len(offered)])} if form == "keys" else {"choice_as": form}
        if draw(st.booleans()):
            options["columns"] = ["s1", "list"] if task == "anchor" else ["list"]
    frame = pd.DataFrame(records, columns=["s1", "s2", "s3", "list", "pick", "who"])
    text = frame[draw(st.permutations(list(frame)))].to_csv(
        sep=draw(st.sampled_from(",;\t| ")),
        index=draw(st.booleans()),
        quoting=draw(st.sampled_from([0, 1])),
        lineterminator=draw(st.sampled_from(["\n", "\r\n"])),
    )
    text = draw(st.sampled_from(["", "\n", "Results\n"])) + text
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return rows, text.encode(encoding), options


@given(studies())
def test_random_studies_in_random_layouts_read_back_equal(tmp_path_factory, study):
    rows, content, options = study
    triplets = read(tmp_path_factory.getbasetemp(), content, **options)
    assert (trials(triplets), triplets.task) == (rows, options["task"])
    assert triplets.participants.tolist() == ["p1"] * len(rows)
