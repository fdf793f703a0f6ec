import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import pdist, squareform
from scipy.special import log_softmax
from sklearn.linear_model import Ridge

from pyro_vice import InputError, align_run, load_run, simulate_choices
from pyro_vice.analyses import item_statistics
from pyro_vice.analyses.descriptions import describe
from pyro_vice.analyses.item_statistics import LeftOut, LinearMaps, matrix_correlation


@pytest.fixture(scope="module")
def truth():
    """80 items on 5 sparse dimensions."""
    random = np.random.default_rng(0)
    values = random.uniform(0.8, 2.2, (80, 5)) * (random.random((80, 5)) < 0.35)
    return pd.DataFrame(values, [f"item{row:02}" for row in range(80)], list("abcde"))


@pytest.fixture(scope="module")
def choices(truth):
    return simulate_choices(truth, 6000)


@pytest.fixture(scope="module")
def network(truth):
    """Signed, more numerous than the items, blind to `e`, and loud about something irrelevant."""
    random = np.random.default_rng(1)
    sources = np.column_stack([truth[list("abcd")], 4 * random.normal(size=(80, 3))])
    values = sources @ random.normal(size=(7, 200)) + 0.1 * random.normal(size=(80, 200))
    return pd.DataFrame(values, truth.index).add_prefix("unit")


@pytest.fixture(scope="module")
def result(truth, choices, network):
    shuffled = network.set_axis(np.random.default_rng(2).permutation(truth.index))
    features = {"truth": truth[::-1], "network": network, "shuffled": shuffled}
    return align_run(load_run(truth), features, choices)


def test_planted_features_align_and_shuffled_ones_do_not(result):
    same, network, shuffled = result.table.itertuples()
    assert same.accuracy == pytest.approx(same.run_accuracy, abs=0.002)
    assert same.mapped_cross_entropy == pytest.approx(same.run_cross_entropy, abs=0.002)
    assert network.accuracy_upper < network.mapped_accuracy_lower
    assert network.run_accuracy - 0.1 < network.mapped_accuracy < network.run_accuracy
    assert shuffled.accuracy_lower < 1 / 3 < shuffled.accuracy_upper
    assert shuffled.mapped_accuracy_lower < 1 / 3 < shuffled.mapped_accuracy_upper
    assert shuffled.mapped_cross_entropy == pytest.approx(np.log(3), abs=0.005)
    assert shuffled.pearson_lower < 0 < shuffled.pearson_upper

    r2 = result.dimensions.pivot(index="dimension", columns="features", values="r2")
    assert r2["network"][:4].min() > 0.95
    assert max(r2.loc["e", "network"], r2["shuffled"].max()) < 0.1


def test_features_as_they_are_score_as_a_softmax_by_hand(result, choices, network):
    a, b, c = (network.loc[list(choices.items)].to_numpy()[x] for x in choices.indices.T)
    scores = np.column_stack([(a * b).sum(1), (a * c).sum(1), (b * c).sum(1)])
    best = minimize_scalar(lambda x: -log_softmax(x * scores / scores.std(), 1)[:, 0].mean())
    assert result.table.loc[1, "accuracy"] == pytest.approx((scores.argmax(1) == 0).mean())
    assert result.table.loc[1, "cross_entropy"] == pytest.approx(best.fun, abs=1e-4)


@pytest.mark.parametrize("kind", ["cosine", "correlation", "distance"])
def test_the_correlations_are_scipys(truth, network, kind):
    run = load_run(truth)
    row = align_run(run, network, similarity=kind).table.iloc[0]
    ours = squareform(run.similarity("choice"), checks=False).astype(float)
    theirs = -pdist(network, "euclidean" if kind == "distance" else kind)
    assert row["pearson"] == pytest.approx(stats.pearsonr(ours, theirs)[0])
    assert row["spearman"] == pytest.approx(stats.spearmanr(ours, theirs)[0])


def test_the_interval_covers_the_correlation_among_all_items():
    random = np.random.default_rng(0)
    covered = 0
    for _ in range(300):
        shared, first, second = random.normal(size=(3, 30, 3))
        x, y = (np.hstack([shared, own]) for own in (first, second))
        _, lower, upper = matrix_correlation(x @ x.T, y @ y.T)
        covered += lower < 0.5 < upper
    assert 0.92 < covered / 300 < 0.995


@given(st.sampled_from([2, 40]), st.lists(st.integers(0, 14), min_size=3, max_size=6))
def test_a_left_out_trial_gets_what_a_refit_without_its_items_predicts(width, trial):
    random = np.random.default_rng(0)
    features, targets = stats.zscore(random.normal(size=(15, width))), random.normal(size=(15, 2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(item_statistics, "_PENALTIES", np.array([0.1]))
        maker = LinearMaps(features, targets).residual_maker()
    standard, others = features / width**0.5, np.setdiff1d(range(15), trial)
    refitted = Ridge(1.5).fit(standard[others], targets[others]).predict(standard[trial])
    np.testing.assert_allclose(LeftOut(maker, np.array([trial])).predict(targets)[0], refitted)


def test_two_runs_are_matched_one_to_one_on_their_shared_items(truth):
    twins = truth.assign(twin=truth["a"] * np.random.default_rng(0).uniform(0.8, 1.2, 80))
    other = load_run(truth.iloc[:20:-1, ::-1].add_prefix("old_"))
    found = align_run(load_run(twins), other)
    assert len(found.items) == 59
    assert list(found.dimensions["match"]) == [*(f"old_{name}" for name in "abcde"), ""]
    np.testing.assert_allclose(found.dimensions["match_r"], [1] * 5 + [np.nan])


def test_the_command_prints_and_saves_one_table(command, run_folder, fitted, planted, tmp_path):
    planted[2:].rename("pictures/{}.JPG".format).to_csv(tmp_path / "ratings.csv")
    np.save(tmp_path / "network.npy", planted[::-1] - 1)
    (tmp_path / "network_items.txt").write_text("\n".join(planted.index[::-1]))
    sources = [tmp_path / "ratings.csv", tmp_path / "network.npy", run_folder]
    printed = command("align", run_folder, *sources, "--out", tmp_path / "out")
    assert "ratings.csv: 4 columns; shares 22 of the run's 24 items" in printed.out
    assert "run matches 4 of 4 at |r| > 0.8" in printed.out
    assert "matched apart from case" in printed.err
    assert "flatters" in printed.err
    table = pd.read_csv(tmp_path / "out" / "alignment.csv")
    assert list(table["items"]) == [22] * 3
    assert (table["mapped_accuracy"] > table["run_accuracy"] - 0.05).all()
    assert table["pearson"].iloc[2] == pytest.approx(1)
    assert len(pd.read_csv(tmp_path / "out" / "alignment_dimensions.csv")) == 12
    assert (tmp_path / "out" / "alignment.pdf").read_bytes().startswith(b"%PDF")
    assert (
        "would be lost" in command("align", run_folder, *sources, "--out", sources[0], status=1).err
    )


def test_the_runs_own_score_is_its_held_out_one(fitted, planted):
    row = align_run(fitted, planted).table.iloc[0]
    scores = fitted.summary["scores"]["validation"]
    assert row["judgments"] == scores["judgments"]
    assert row["run_cross_entropy"] == pytest.approx(scores["cross_entropy"], abs=1e-3)


def test_features_in_an_archive_keep_their_signs(truth, network, tmp_path):
    np.savez(tmp_path / "network.npz", values := network.loc[truth.index].to_numpy())
    assert values.min() < 0
    described = describe(load_run(truth), "network", tmp_path / "network.npz", list(truth.index))
    np.testing.assert_array_equal(described.values, values)


def test_an_accent_joins_however_it_is_stored(truth):
    run = load_run(truth[:12].rename({"item00": "caf\u00e9"}))
    assert len(align_run(run, truth.rename({"item00": "cafe\u0301"})).items) == 12


def test_features_that_cannot_be_joined_are_refused(truth):
    run, ids = load_run(truth), load_run(truth.to_numpy())
    from_one = truth.set_axis(pd.RangeIndex(1, 81, name="item"))
    for own, features, message in [
        (run, truth[:9], "shares 9 items with the run, which is too few"),
        (run, {"a": truth[:40], "b": truth[35:]}, "together share 5 items"),
        (run, truth.to_numpy()[:70], "70 rows without labels"),
        (run, truth.to_numpy().T, "transpose"),
        (run, truth * 0, "same values"),
        (ids, from_one, "counts its items from 1"),
    ]:
        with pytest.raises(InputError, match=message):
            align_run(own, features)
