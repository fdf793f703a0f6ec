import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pyro_vice.analyses.permutation import compare_groups
from pyro_vice.analyses.profiles import unshrunk


def one_column(first, second, paired):
    people = [*range(len(first)), *(range(len(second)) if paired else range(50, 50 + len(second)))]
    groups = ["a"] * len(first) + ["b"] * len(second)
    return compare_groups(pd.DataFrame({"x": [*first, *second]}), people, groups).iloc[0]


@pytest.mark.parametrize("paired", [False, True])
def test_the_p_value_is_that_of_scipys_exact_test(paired):
    random = np.random.default_rng(1)
    first, second = random.normal(1, 2, 8), random.normal(0, 1, 8 if paired else 5)

    def statistic(a, b, axis):
        if paired:
            return abs(stats.ttest_rel(a, b, axis=axis).statistic)
        return abs(stats.ttest_ind(a, b, axis=axis, equal_var=False).statistic)

    kind = "samples" if paired else "independent"
    exact = stats.permutation_test(
        (first, second), statistic, permutation_type=kind, alternative="greater"
    )
    row = one_column(first, second, paired)
    assert row["p"] == pytest.approx(exact.pvalue, abs=0.015)
    assert row["difference"] == pytest.approx(first.mean() - second.mean())


def test_a_change_within_people_is_found_under_large_differences_between_them():
    random = np.random.default_rng(0)
    own = random.normal(0, 5, 8)
    first, second = own + 1 + random.normal(0, 0.2, 8), own
    assert one_column(first, second, paired=True)["differs"]
    assert not one_column(first, second, paired=False)["differs"]


def test_many_comparisons_keep_the_error_rate_and_agree_with_their_intervals():
    random, groups, alarms = np.random.default_rng(0), np.repeat(list("abc"), 6), 0
    for seed in range(40):
        table = compare_groups(
            pd.DataFrame(random.normal(size=(18, 8))), range(18), groups, seed=seed
        )
        assert table["differs"].equals((table["low"] > 0) | (table["high"] < 0))
        alarms += table["differs"].any()
    assert alarms <= 5  # uncorrected, 24 comparisons would give about 28


@pytest.mark.parametrize(
    ("sizes", "paired", "tested"),
    [((1, 40), False, False), ((3, 3), False, False), ((4, 4), False, True), ((5, 5), True, False)],
)
def test_too_few_people_are_described_but_not_tested(sizes, paired, tested):
    row = one_column(100 + np.arange(sizes[0]), np.arange(sizes[1]) / 2, paired)
    assert row["difference"] > 50
    assert (row["tested"], row["differs"], np.isfinite(row["p"])) == (tested,) * 3


def test_unshrinking_recovers_the_estimates_behind_a_normal_posterior():
    random = np.random.default_rng(0)
    observed = random.normal(0, 2, 2000)  # a prior variance of 1, and an error variance of 3
    draws = observed / 4 + random.normal(0, 0.75**0.5, (400, 2000))
    assert np.polyfit(observed, unshrunk(draws), 1)[0] == pytest.approx(1, abs=0.1)
