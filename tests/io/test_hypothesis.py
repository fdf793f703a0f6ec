import numpy as np
import pytest

from pyro_vice import InputError
from pyro_vice.io.hypothesis import read_hypothesis

ITEMS = ("ant", "bee", "cow", "dog")


@pytest.fixture
def read(tmp_path):
    def read(*lines):
        (tmp_path / "table.csv").write_text("\n".join(lines))
        return read_hypothesis(tmp_path / "table.csv", ITEMS)

    return read


def test_each_kind_of_column_is_joined_by_item(read):
    flies, legs, kind, sure = read(
        "item;flies;legs;kind;sure",
        "dog;no;4;Mammal;0,5",
        "bee;Yes;6;insect;0,75",
        "eel;no;0;fish;0",
        "cow;no;4;mammal ;0,25",
        "ant;no;5;insect;0,5",
    )
    assert [x.kind for x in (flies, legs, kind)] == ["binary", "graded", "categorical"]
    assert flies.values.ravel().tolist() == [0, 1, 0, 0]
    assert legs.values.ravel().tolist() == [0.5, 1, 0, 0]
    assert sure.values.ravel().tolist() == [0.5, 0.75, 0.25, 0.5]
    assert kind.dimensions == ("kind: insect", "kind: mammal")
    np.testing.assert_array_equal(kind.values, np.eye(2)[[0, 0, 1, 1]])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("1,1,1,1", "column 'x' is constant"),
        ("red,Red,red,red", "column 'x' is constant"),
        ("yes,no,yess,no", "row 'cow', column 'x' holds 'yess'"),
        ("red,red,blue,3", "row 'dog', column 'x' holds '3'"),
        ("red,NA,blue,red", "row 'bee', column 'x' has no value"),
        ("1,0,,1", "row 'cow', column 'x' has no value"),
        ("1,0,inf,1", "row 'cow', column 'x' holds 'inf'"),
        ("5 cm,1 m,5 cm,2 m", "several units: 'cm', 'm'"),
        ("a,b,c,d", "free text, or its 4 categories are too many"),
        ("1,0,1", "no row for 1 of the 4 items: 'dog'"),
    ],
)
def test_a_faulty_column_is_named(read, cells, message):
    with pytest.raises(InputError, match=message):
        read("item,x", *map(",".join, zip(ITEMS, cells.split(","), strict=False)))


@pytest.mark.parametrize("form", ["{}%", "{} cm", "${}", "{}°C"])
def test_numbers_with_one_unit_are_numbers(read, form):
    (column,) = read("item,x", *map(f"{{}},{form}".format, ITEMS, [10, 50, 10, 20]))
    assert column.values.ravel().tolist() == [0, 1, 0, 0.25]


def test_a_table_of_other_items_is_refused(read):
    with pytest.raises(InputError, match="no row for 4 of the 4 items"):
        read("item,x", "axe,1", "saw,0", "awl,1", "file,0")


def test_items_named_by_their_files_match_plain_names(tmp_path):
    (table := tmp_path / "table.csv").write_text("item,alive\ncar,no\ncat,yes\ndog,yes\n")
    (alive,) = read_hypothesis(table, ["img/cat.png", "img/car.png", "img/dog.png"])
    assert alive.values.ravel().tolist() == [1, 0, 1]
