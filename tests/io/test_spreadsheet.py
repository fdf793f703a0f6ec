import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyro_vice.errors import RunFolderError
from pyro_vice.io.reading import read_triplets
from pyro_vice.io.spreadsheet import write_csv
from pyro_vice.io.tables import read_matrix

labels = st.text("=+-@'\t\r\", aé1", min_size=1, max_size=5).map(lambda text: f"{text}x")


def test_text_is_made_safe_and_numbers_are_not_touched():
    frame = pd.DataFrame({"=h": ["=1+1", "plain", "'@x"], "n": [-1.5, 2, 3], "o": [-1, "-1", None]})
    before, stream = frame.copy(), io.StringIO()
    write_csv(frame, stream)
    assert stream.getvalue() == "'=h,n,o\n'=1+1,-1.5,-1\nplain,2.0,'-1\n''@x,3.0,\n"
    pd.testing.assert_frame_equal(frame, before)


@given(st.lists(labels.filter(lambda text: text[0] != " "), min_size=2, max_size=6, unique=True))
def test_labels_are_no_formulas_and_come_back_exactly(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "embedding.csv"
    values = -np.arange(len(names) ** 2).reshape(len(names), -1) / 7
    frame = pd.DataFrame(values, columns=names)
    frame.insert(0, "item", names)
    write_csv(frame, path)
    with path.open(newline="", encoding="utf-8") as stream:
        header, *rows = csv.reader(stream)
    assert not any(cell[0] in "=+-@\t\r" for cell in [*header, *(row[0] for row in rows)])
    read, row_labels, column_labels = read_matrix(path)
    assert row_labels == column_labels == tuple(names)
    np.testing.assert_array_equal(read, values)


def test_triplets_come_back_with_their_labels(tmp_path):
    frame = pd.DataFrame([["-ing", "=x", "+1"]], columns=["anchor", "chosen", "other"])
    write_csv(frame.astype("category"), tmp_path / "t.csv")
    assert "'=x" in (tmp_path / "t.csv").read_text()
    assert read_triplets(tmp_path / "t.csv").items == ("+1", "-ing", "=x")


def test_an_unwritable_target_is_explained(tmp_path):
    with pytest.raises(RunFolderError, match="Cannot write"):
        write_csv(pd.DataFrame({"a": [1]}), tmp_path / "absent" / "t.csv")
