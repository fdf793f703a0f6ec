import pytest

from pyro_vice import InputError
from pyro_vice.runs.names import read_names

DIMENSIONS = ["dim_1", "dim_2"]


@pytest.mark.parametrize(
    "text",
    [
        "dimension,name\ndim_2,café\n",
        "Dimension;Name\r\ndim_1;\r\ndim_2;café\r\n",
        "dimension,note,name\ndim_1,unsure,\ndim_2,,café\n",
    ],
)
def test_only_the_names_that_are_filled_in_are_read(tmp_path, text):
    (path := tmp_path / "names.csv").write_bytes(text.encode())
    assert read_names(path, DIMENSIONS) == {"dim_2": "café"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,dimension\nfood,dim_1\n", "header line"),
        ("dimension,name\ndim_3,food\n", "dim_3"),
        ("dimension,name\ndim_1,food\ndim_2,food\n", "two dimensions"),
    ],
)
def test_names_that_do_not_fit_the_run_are_refused(tmp_path, text, message):
    (path := tmp_path / "names.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_names(path, DIMENSIONS)


def test_a_spreadsheets_file_with_one_name_of_several_words_is_read(tmp_path):
    rows = "dimension,name\ndim_1,\ndim_2,soft round things\ndim_3,\ndim_4,\n"
    (path := tmp_path / "names.csv").write_text(rows)
    assert read_names(path, [*DIMENSIONS, "dim_3", "dim_4"]) == {"dim_2": "soft round things"}


def test_a_second_file_adds_to_the_earlier_names(tmp_path):
    (path := tmp_path / "names.csv").write_text("dimension,name\ndim_1,\ndim_2,tools\n")
    assert read_names(path, DIMENSIONS, {"dim_1": "food"}) == {"dim_1": "food", "dim_2": "tools"}
    with pytest.raises(InputError, match="dim_1 and dim_2"):
        read_names(path, DIMENSIONS, {"dim_1": "tools"})
