import numpy as np
import pandas as pd
import pytest

from pyro_vice.errors import InputError
from pyro_vice.identification.description import rank_concepts
from pyro_vice.identification.ratings import read_ratings

PETS = pd.DataFrame(
    [[1, 0, 1], [1, 1, 0], [0, 1, 0]],
    index=["cat", "dog", "frog"],
    columns=["has a tail", "can swim", "is small, soft"],
)


def test_probabilities_follow_bayes_rule():
    ranking = rank_concepts(read_ratings(PETS), has="has a tail", lacks="can swim")
    base_rate = 2.5 / 4
    tail, swims = ((PETS[name] + base_rate) / 2 for name in PETS.columns[:2])
    joint = tail * (1 - swims)
    assert ranking.set_index("concept")["probability"].to_dict() == pytest.approx(
        (joint / joint.sum()).to_dict()
    )
    assert ranking.iloc[0, [0, 2, 3]].tolist() == ["cat", "1 of 1", "1 of 1"]


def test_an_unlisted_feature_counts_for_nothing():
    ranking = rank_concepts(read_ratings(PETS), "can swim").set_index("concept")["probability"]
    assert ranking["dog"] == ranking["frog"] > ranking["cat"]


def test_raters_who_agree_are_trusted_more_than_raters_who_do_not():
    agreeing = rank_concepts(read_ratings([PETS] * 4), "is small, soft")
    others = [PETS.assign(**{"has a tail": 1 - PETS["has a tail"], "can swim": [1, 0, 0]})] * 2
    quarrelling = rank_concepts(read_ratings([PETS, PETS, *others]), "is small, soft")
    assert agreeing["probability"][0] > quarrelling["probability"][0]


def test_commas_separate_features_and_repeats_count_once():
    ranking = rank_concepts(read_ratings(PETS), ["Has a tail, can swim", "can  swim"])
    assert list(ranking.columns[2:]) == ["+ has a tail", "+ can swim"]
    assert ranking["concept"][0] == "dog"


def test_concepts_rated_on_other_features_are_left_out():
    tools = pd.DataFrame(np.eye(2), index=["axe", "saw"], columns=["chops", "has teeth"])
    assert rank_concepts(read_ratings([PETS, tools]), "chops")["concept"].tolist() == ["axe", "saw"]


@pytest.mark.parametrize(
    ("has", "lacks", "message"),
    [
        ("has a tale", (), "nearest: 'has a tail'"),
        ("swim", (), "nearest: 'can swim'"),
        ("cannot swim", (), "`lacks`"),
        ("zzz", (), "such as 'can swim'"),
        ("can swim", "can swim", "both present and absent"),
        (" ", (), "at least one"),
    ],
)
def test_unusable_lists(has, lacks, message):
    with pytest.raises(InputError, match=message):
        rank_concepts(read_ratings(PETS), has, lacks)
