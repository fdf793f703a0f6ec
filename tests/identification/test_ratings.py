import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pyro_vice.errors import InputError
from pyro_vice.identification.domains import read_domains
from pyro_vice.identification.ratings import read_ratings

WORDS, FEATURES = ["ant", "bee", "cat"], ["flies", "has fur", "stings"]


def table(cells, words=WORDS, features=FEATURES):
    return pd.DataFrame(cells, index=words, columns=features)


@given(
    arrays(bool, (3, 3)).filter(np.any),
    st.sampled_from(
        [("1", "0"), ("Yes", "no"), ("TRUE", "FALSE"), (True, False), ("1,0", "0E+00")]
    ),
    st.permutations(WORDS),
    st.permutations(FEATURES),
)
def test_spelling_and_order_do_not_matter(truth, spelling, words, features):
    other = table(np.where(truth, *spelling)).loc[words, features]
    other = other.rename(index=str.upper, columns=lambda name: name.replace(" ", "_"))
    ratings = read_ratings([table(truth), other])
    assert (list(ratings.words), list(ratings.features)) == (WORDS, FEATURES)
    assert (ratings.values == truth).all()


def test_a_slip_is_reported_with_its_place_and_counts_as_unknown(tmp_path, caplog):
    path = tmp_path / "ann.csv"
    path.write_text("word,flies,stings\nant,0,1\nbee,10,1\n")
    np.testing.assert_array_equal(read_ratings(path).values, [[[0, 1], [np.nan, 1]]])
    assert f"{path}, row 'bee', column 'flies' holds '10'" in caplog.text


def test_blanks_are_no_among_ticks_and_unknown_among_answers(caplog):
    ticks = table([["x", "", ""], ["", "x", ""], ["", "", "x"]])
    assert (read_ratings(ticks).values == np.eye(3)).all()
    assert "a blank counts as no" in caplog.text
    assert np.isnan(read_ratings(table([[1, 0, ""], [0, 1, 0], [0, 0, 1]])).values[0, 0, 2])
    assert "a blank counts as unknown" in caplog.text


def test_a_misspelt_label_is_pointed_out(caplog):
    ratings = read_ratings([table(np.eye(3)), table(np.eye(3), features=["fliess", *FEATURES[1:]])])
    assert np.isnan(ratings.values[1, :, ratings.features.index("flies")]).all()
    assert "Is 'flies' meant to be 'fliess'?" in caplog.text


def test_a_copied_table_is_pointed_out(caplog):
    read_ratings([table(np.eye(3))] * 2)
    assert "table 1 and table 2 hold the same answers" in caplog.text


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "No feature table"),
        (["a.csv", "./a.csv"], "given twice"),
        (table(np.arange(9).reshape(3, 3)), "row 'ant', column 'stings' holds '2', and 7 of 9"),
        (table(np.zeros((3, 3))), "has no yes"),
        (table(np.eye(3), words=["ant", "Ant", "bee"]), "'ant', 'Ant' differ only in case"),
        (table([[1, 0, ""], ["", 1, ""], ["", "", 1]]), "either no or unknown"),
    ],
)
def test_unusable_tables(source, message):
    with pytest.raises(InputError, match=message):
        read_ratings(source)


def test_a_word_may_have_two_domains_or_none(tmp_path, caplog):
    path = tmp_path / "domains.csv"
    path.write_text("word,group,Domain\nAnt,x,insect\nbee,x,Insect\nbee,x,flyer\nowl,x,bird\n")
    expected = {"insect": ["ant", "bee"], "flyer": ["bee"], "(no domain)": ["cat"]}
    assert read_domains(path, WORDS) == expected
    assert "no domain for 1 word: 'cat'" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("word,a,b\nant,x,y\n", "column named 'domain'"),
        ("word,kind\nowl,bird\n", "no domain for any"),
    ],
)
def test_unusable_domains(tmp_path, text, message):
    (tmp_path / "domains.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_domains(tmp_path / "domains.csv", WORDS)
