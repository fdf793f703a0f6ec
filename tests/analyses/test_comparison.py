from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp

from pyro_vice import compare_runs, load_run, simulate_choices
from pyro_vice.analyses.clusters import clustered_variance
from pyro_vice.data.judgments import join
from pyro_vice.data.splits import Split


@pytest.fixture(scope="module")
def runs(planted):
    return {"sure": load_run(planted), "timid": load_run(planted / 2)}


def test_equal_clusters_give_students_test_of_their_means():
    values = np.random.default_rng(0).normal(size=(7, 5))
    variance, freedom = clustered_variance(values.ravel(), np.ones(35) / 35, np.arange(35) // 5)
    expected = ttest_1samp(values.mean(1), 0)
    assert (values.mean() / variance**0.5, freedom) == pytest.approx((expected.statistic, 6))


def test_a_lead_that_rests_on_some_of_the_people_names_no_winner(planted, runs):
    truths = [planted] * 3 + [planted / 1.8]
    test = join([simulate_choices(truth, 1500, seed=k) for k, truth in enumerate(truths)])
    people = np.repeat(np.arange(4), 1500)
    pooled = compare_runs(runs, replace(test, participants=None)).iloc[0]
    row = compare_runs(runs, replace(test, participants=people)).iloc[0]
    assert (pooled["preferred"], row["preferred"], row["people"]) == ("sure", "", 4)
    each = [compare_runs(runs, test[people == k])["difference"][0] for k in range(4)]
    interval = ttest_1samp(each, 0).confidence_interval()
    # Not exactly: a question that several people answered counts once.
    assert (row["low"], row["high"]) == pytest.approx(tuple(interval), rel=0.15)


def test_a_lead_that_all_people_share_is_named(command, planted, runs, tmp_path):
    test = simulate_choices(planted, 3000)
    rows = pd.DataFrame(np.array(test.items)[test.indices], columns=["pair_1", "pair_2", "odd"])
    rows.assign(participant=np.arange(3000) % 10).to_csv(tmp_path / "test.csv", index=False)
    for name, run in runs.items():
        run.save(tmp_path / name)
    out = command("compare", *(tmp_path / x for x in runs), "--test", tmp_path / "test.csv").out
    assert "the 10 people" in out and "sure predicts better" in out
    kl = compare_runs(runs, test).set_index("measure")["first_mean"]["kl"]
    assert abs(kl) < 0.03 < runs["sure"].score(test).paper_kl  # it is the true model


def test_of_ratings_the_smaller_squared_error_is_preferred(planted, runs):
    test = simulate_choices(planted, 3000, task="similarity")
    table = compare_runs(runs, test).set_index("measure")
    assert table["difference"]["squared_error"] < 0
    assert table["preferred"].to_dict() == {"log_score": "sure", "squared_error": "sure"}


def test_single_fits_of_a_small_study_must_differ_by_more_than_seeds_can(planted):
    train, test = simulate_choices(planted, 300, seed=1), simulate_choices(planted, 8000)
    near = {"sure": load_run(planted), "timid": load_run(planted * 0.85)}

    def compared(rows):
        split = Split(train[np.zeros(rows, dtype=int)], train[1:3], train[:0])
        return compare_runs({k: replace(x, split=split) for k, x in near.items()}, test).iloc[0]

    small, large = compared(1200), compared(12_000)
    assert small["p"] == large["p"] < 0.001
    assert (small["seed_noise"], large["seed_noise"]) == pytest.approx((0.03, 0.003))
    assert (small["preferred"], large["preferred"]) == ("", "sure")


def test_seeds_that_cannot_be_averaged_do_not_lower_the_bar(fitted, plain, caplog):
    run = replace(fitted, seeds=(fitted.posterior,) * 2, full_seeds=(fitted.full, plain.posterior))
    single, averaged = (compare_runs({"a": run, "b": run}, average=x) for x in (False, True))
    assert single["seed_noise"][0] > 0.003
    pd.testing.assert_frame_equal(single, averaged)
    assert "not averaged" in caplog.text
