import numpy as np
import pandas as pd
import pytest

from pyro_vice.errors import InputError
from pyro_vice.io.items import read_items
from pyro_vice.io.labels import positions_of
from pyro_vice.io.lists import read_lists
from pyro_vice.io.reading import read_for, read_triplets
from pyro_vice.io.tables import read_labelled_table, read_matrix


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table.csv").write_bytes(text.encode())
        return tmp_path / "table.csv"

    return save


@pytest.mark.parametrize(
    ("text", "rows", "columns"),
    [
        ("1 0.5\n0 2\n", None, None),
        ("a,b\n1,0.5\n0,2\n", None, ("a", "b")),
        ("item,a,b\nNA,yes,0.5\n007,FALSE,2\n", ("NA", "007"), ("a", "b")),
        ("item,a,b\n7,1,0.5\n3,0,2\n", ("7", "3"), ("a", "b")),
        (",0,1\ncat,1,0.5\ndog,0,2\n", ("cat", "dog"), ("0", "1")),
        ("```csv\na,b\n1,0.5\n0,2\n```\n", None, ("a", "b")),
        ("cat 1 0.5\ndog 0 2\n", ("cat", "dog"), None),
        ('"a"\t"b"\n"cat"\t1\t0.5\n"dog"\t0\t2\n', ("cat", "dog"), ("a", "b")),
        ('"a" "b"\n"cat" 1 0.5\n"dog" 0 2\n', ("cat", "dog"), ("a", "b")),
        ("Norms;;\n\nword;a;b;\ncat;1;0,5;\n;;;\ndog;0;2;\n", ("cat", "dog"), ("a", "b")),
    ],
)
def test_matrix_forms(saved, text, rows, columns):
    values, *labels = read_matrix(saved(text))
    assert values.tolist() == [[1, 0.5], [0, 2]]
    assert labels == [rows, columns]


def test_rows_follow_the_items_in_every_kind_of_source(tmp_path):
    frame = pd.DataFrame({"a": [1, 2, 3]}, index=["cat", "dog", "unused"])
    frame.to_excel(tmp_path / "t.xlsx")
    for source in (frame, frame.reset_index(), tmp_path / "t.xlsx"):
        values, rows, columns = read_matrix(source, ["dog", "cat"])
        assert (values.tolist(), rows, columns) == ([[2], [1]], ("dog", "cat"), ("a",))
    np.save(tmp_path / "t.npy", np.eye(2, dtype=np.float16))
    values, rows, _ = read_matrix(tmp_path / "t.npy", ["dog", "cat"])
    assert (values.tolist(), values.dtype, rows) == ([[1, 0], [0, 1]], np.float64, None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,a\ncat,1\ndog,maybe\n", r"table.csv, row 'dog', column 'a' holds 'maybe'"),
        ("item,a,b\ncat,1,2\ndog,,2\n", "row 'dog', column 'a' has no value"),
        ("1 2\ninf 3\n", "row 2, column 1 holds 'inf'"),
        ("item;a\ncat;1,234\ndog;5\n", "holds '1,234'"),
        ("item,a\ncat,1\ndogs,2\n", "no row for 1 of the 2 items.*meant to be 'dogs'"),
        ("1 2 3\n3 4 5\n5 6 7\n", "3 rows without labels for 2 items"),
        ("0 .1\n1 .2\n2 .3\n3 .4\n", "counts up like item ids"),
        ("item,a\ncat,1\ndog,2\ncat,3\n", "more than one row has the label 'cat'"),
        ("item,a,a\ncat,1,1\ndog,2,2\n", "more than one column has the label 'a'"),
        ("item,a\ncat,1\ndog,2\nTotal,3\n", "adds up the others"),
        ("item,a\n", "holds no numbers"),
    ],
)
def test_bad_matrices_are_explained(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_matrix(saved(text), ["cat", "dog"])


def test_labelled_table_keeps_text(saved):
    table = read_labelled_table(saved('word, has tail ,"a, b"\r\nnull, Yes ,\r\n007,2,no\r\n'))
    assert table.to_dict("index") == {
        "null": {"has tail": "Yes", "a, b": ""},
        "007": {"has tail": "2", "a, b": "no"},
    }
    pd.testing.assert_frame_equal(read_labelled_table(table), table)
    with pytest.raises(InputError, match="the row after 'cat' has no label"):
        read_labelled_table(saved("word,a\ncat,1\n,0\n"))


def test_items(saved, tmp_path):
    names = ("ice cream", "NA", "nut, brazil", "007")
    assert read_items(saved('\ufeffice cream \r\nNA\r\n"nut, brazil"\r\n007\r\n\r\n')) == names
    np.save(tmp_path / "items.npy", names)
    assert read_items(tmp_path / "items.npy") == read_items(list(names)) == names
    for text, message in [
        ("", "empty"),
        ("a\nb\na", "label 'a'"),
        ("id,name\n1,\n2,", "do not fill"),
    ]:
        with pytest.raises(InputError, match=message):
            read_items(saved(text))


@pytest.mark.parametrize("spelling", ["Teddy_Bear", "img/teddy bear.PNG", "TeddyBear."])
def test_every_reader_matches_labels_in_the_same_way(saved, spelling, caplog):
    items = ("cat", "dog", "teddy bear")
    values, *_ = read_matrix(saved(f"item,a\n{spelling},3\ncat,1\ndog,2\n"), items)
    assert values.ravel().tolist() == [1, 2, 3]
    assert "1 label matched apart from case" in caplog.text
    trial = saved(f"item_1,item_2,item_3\ncat,{spelling},dog\n")
    assert read_lists(trial, items)[1].tolist() == [[0, 2, 1]]
    for read in (read_for(items, "odd-one-out", trial), read_triplets(trial, items=items)):
        assert read.indices.tolist() == [[0, 2, 1]]
        assert "matched apart from case" in read.reading.warnings[0]


def test_a_loose_spelling_counts_only_where_it_is_unambiguous():
    assert positions_of(["a", "A", "B", "1_12"], ["a", "b", "11_2"]) == [0, -1, 1, -1]
    assert positions_of(["1.jpg", "cow/2.jpg"], ["cat/1.jpg", "dog/1.jpg", "2"]) == [-1, 2]
