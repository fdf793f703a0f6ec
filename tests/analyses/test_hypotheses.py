import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from pyro_vice import (
    InputError,
    Run,
    compare_runs,
    load_run,
    place_items,
    simulate_choices,
)
from pyro_vice.data.example import example_features


@pytest.fixture(scope="module")
def world():
    """150 items, whose features are a noisy rotation of their dimensions."""
    random, labels = np.random.default_rng(0), [f"thing{row:03}" for row in range(150)]
    truth = pd.DataFrame(2 * np.eye(5)[np.arange(150) % 5], labels)
    features = truth @ random.normal(size=(5, 20)) + random.normal(size=(150, 20))
    return truth, features, simulate_choices(truth, 5000, seed=9)


def test_compare_is_scipys_paired_test_on_distinct_triplets(planted):
    runs = {"true": load_run(planted), "timid": load_run(planted / 2)}
    test = simulate_choices(planted, 3000)
    questions, counts, _ = test.distinct
    shown = np.array(test.items)[questions]
    scores = [
        (counts * np.log(run.predict(shown).iloc[:, [5, 4, 3]])).sum(axis=1) / counts.sum(1)
        for run in runs.values()
    ]
    row, expected = compare_runs(runs, test).iloc[0], ttest_rel(*scores)
    assert (row["t"], row["p"]) == pytest.approx((expected.statistic, expected.pvalue), rel=1e-4)
    assert (row["triplets"], row["preferred"]) == (len(questions), "true")


def test_compare_sets_aside_what_a_run_was_trained_on(plain, planted, judgments):
    fitted = plain
    runs = {"fitted": fitted, "true": load_run(planted)}
    assert list(compare_runs(runs, judgments).attrs["set_aside"].values()) == [
        len(fitted.split.train) + len(fitted.split.choosing)
    ]
    with pytest.raises(InputError, match="no run was trained on"):
        compare_runs(runs, fitted.split.train)


def test_a_true_hypothesis_beats_a_shuffled_one_and_two_seeds_tie(fit_plain):
    truth = example_features()
    few, test = simulate_choices(truth, 3000), simulate_choices(truth, 5000, seed=1)
    table = truth > 0
    shuffled = table.sample(frac=1, random_state=1).set_axis(table.index)
    tables = {"true": table, "shuffled": shuffled}
    runs = {
        name: fit_plain(few, prior="hypothesis", hypothesis=x, seeds=3, jobs=1)
        for name, x in tables.items()
    }
    assert compare_runs(runs, test)["preferred"][0] == "true"
    run = runs["shuffled"]
    singles = {str(k): Run(seed, split=run.split) for k, seed in enumerate(run.seeds)}
    assert set(compare_runs(singles, test)["preferred"]) == {""}
    assert np.corrcoef(runs["true"].embedding["animal"], truth["animal"])[0, 1] > 0.9


def test_a_difference_within_the_runs_own_seed_spread_is_not_called(planted):
    test, seeds = (
        simulate_choices(planted, 3000),
        [load_run(planted * x).posterior for x in (1, 0.6)],
    )
    single = {"a": Run(seeds[0]), "b": Run(seeds[1])}
    assert compare_runs(single, test)["preferred"][0] == "a"
    several = {name: Run(run.posterior, seeds=tuple(seeds)) for name, run in single.items()}
    assert compare_runs(several, test)["preferred"][0] == ""


def test_features_help_when_they_are_informative_and_do_no_harm_otherwise(fit_plain, world):
    truth, features, test = world
    few = simulate_choices(truth, 2000)
    plain, informed, shuffled = (
        fit_plain(few, features=table)
        for table in (None, features, features.sample(frac=1, random_state=0).to_numpy())
    )
    assert informed.score(test).cross_entropy < plain.score(test).cross_entropy - 0.03
    assert "not from behaviour alone" in informed.summary["notes"][0]
    assert shuffled.score(test).cross_entropy < plain.score(test).cross_entropy + 0.02


def test_new_items_are_placed_and_the_old_stay(world):
    truth, features, test = world
    old = load_run(truth.iloc[:140] + np.random.default_rng(0).uniform(0, 0.05, (140, 5)))
    by_features = place_items(old, features=features)
    by_triplets, by_both = place_items(old, test), place_items(old, test, features=features)
    for placed in (by_features, by_triplets, by_both):
        assert placed.embedding.iloc[:140].equals(old.embedding)
        new = placed.embedding.loc[truth.index[140:]].to_numpy()
        assert new.argmax(1).tolist() == [0, 1, 2, 3, 4] * 2
    scales = [x.posterior.scale[140:].mean() for x in (by_both, by_features, by_triplets)]
    assert 0 < scales[0] < min(scales[1:])


def test_the_place_command_writes_a_run(command, run_folder, tmp_path):
    rows = [f"novel,item0{1 + n % 5},item{13 + n % 11}" for n in range(30)]
    (tmp_path / "new.csv").write_text("\n".join(["pair_1,pair_2,odd", *rows]))
    command("place", run_folder, tmp_path / "new.csv", "--out", tmp_path / "more")
    embedding = load_run(tmp_path / "more").embedding
    assert embedding.loc["novel"].idxmax() == embedding.loc["item02"].idxmax()
    command("report", tmp_path / "more")
    assert "1 item" in (tmp_path / "more" / "report.html").read_text()


def test_a_new_items_features_are_matched_by_name(fit_plain, world, tmp_path):
    truth, features, _ = world
    features = features.rename(columns="f{}".format)
    fit_plain(simulate_choices(truth.iloc[:140], 3000), features=features).save(tmp_path)
    run, new = load_run(tmp_path), features.iloc[140:]
    placed = place_items(run, features=new).embedding
    assert placed.equals(place_items(run, features=new.iloc[:, ::-1]).embedding)
    with pytest.raises(InputError, match="lack the columns 'f0'"):
        place_items(run, features=new.rename(columns={"f0": "other"}))
