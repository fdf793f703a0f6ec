"""Features, continua and circles, on planted studies that share no code with the model."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import spearmanr

from pyro_vice import InputError, Judgments, fit_embedding, forecast_study, load_run
from pyro_vice.diagnostics import to_arviz
from pyro_vice.inference import shapes
from pyro_vice.inference.fitting import fit_once
from pyro_vice.workflow.preparation import prepare

SIZE = 24
ITEMS = tuple(f"item{row:02}" for row in range(SIZE))
PLACES = np.random.default_rng(0).permutation(np.linspace(-1.7, 1.7, SIZE))
ANGLES = np.random.default_rng(1).permutation(np.arange(SIZE) * 2 * np.pi / SIZE)
MEMBERS = 1.7 * (np.random.default_rng(2).permutation(SIZE) < 7)
LINE = -1.5 * abs(PLACES[:, None] - PLACES)
RING = -3 * abs(np.sin((ANGLES[:, None] - ANGLES) / 2))

# The default search, without the full model and the halves, on which it does not depend.
search = partial(fit_embedding, likelihood="dot,own", folds=0, halves="none")


def answers(similarity, count, seed=0):
    random = np.random.default_rng(seed)
    rows = random.random((count, SIZE)).argsort(1)[:, :3]
    orders = np.array([[0, 1, 2], [0, 2, 1], [1, 2, 0]])
    scores = similarity[rows[:, orders[:, 0]], rows[:, orders[:, 1]]]
    chosen = (scores + random.gumbel(size=scores.shape)).argmax(1)
    return Judgments(np.take_along_axis(rows, orders[chosen], axis=1), ITEMS)


def agreement_in_angle(degrees):
    return max(abs(np.exp(1j * (np.radians(degrees) + way * ANGLES)).mean()) for way in (1, -1))


@pytest.fixture(scope="module")
def line_run(tmp_path_factory):
    """Under the default settings."""
    folder = tmp_path_factory.mktemp("line")
    return fit_embedding(answers(LINE, 1500), out=folder), folder


def test_a_line_is_one_established_continuum(line_run):
    _, folder = line_run
    (row,) = pd.read_csv(folder / "dimensions.csv").to_dict("records")
    assert (row["dimension"], row["kind"], row["established"]) == ("dim_1", "continuum", True)
    assert min(row["share"], row["reliability"]) > 0.9
    values = pd.read_csv(folder / "embedding.csv")["dim_1"]
    assert values.min() == 0
    assert abs(spearmanr(values, PLACES).statistic) > 0.98
    assert np.load(folder / "pruned_params.npz")["pruned_loc"].shape == (SIZE, 0)


def test_the_curve_runs_from_chance_to_the_dimensions_score(line_run):
    run, _ = line_run
    curve, scores = run.tables["dimension_curve"], run.summary["scores"]
    assert curve["cross_entropy"].iloc[0] == pytest.approx(np.log(3), abs=0.02)
    alone, full = (scores[key]["cross_entropy"] for key in ("dimensions_alone", "validation"))
    assert list(curve.iloc[-1, 1:]) == pytest.approx([alone, full], abs=1e-4)


def test_a_stored_run_keeps_its_kinds_intervals_and_predictions(line_run):
    run, folder = line_run
    again, test = load_run(folder), answers(LINE, 50, seed=1)
    pd.testing.assert_frame_equal(again.dimension_table, run.dimension_table)
    np.testing.assert_array_equal(again.posterior.interval(), run.posterior.interval())
    assert again.dimensions_alone().score(test) == run.dimensions_alone().score(test)


def test_a_ring_is_one_circle_in_degrees():
    run = search(answers(RING, 2000))
    assert run.posterior.kinds == ("circle",)
    assert run.embedding["dim_1"].between(0, 360).all()
    assert agreement_in_angle(run.embedding["dim_1"]) > 0.97


def test_a_mixture_gives_each_kind():
    run = search(answers(LINE + np.outer(MEMBERS, MEMBERS), 4000))
    assert run.posterior.kinds == ("continuum", "feature")
    assert abs(np.corrcoef(run.embedding["dim_1"], PLACES)[0, 1]) > 0.97
    assert np.corrcoef(run.embedding["dim_2"], MEMBERS)[0, 1] > 0.95


def test_features_that_know_a_continuum_sharpen_it():
    judged, known = answers(LINE, 250), np.column_stack([PLACES, ANGLES])
    plain = prepare(judged, likelihood="dot,own", folds=0, halves="none").problem
    found = [fit_once(x).posterior for x in (plain, replace(plain, features=known))]
    assert [each.kinds for each in found] == [("continuum",)] * 2
    without, informed = (1 - np.corrcoef(x.loc[:, 0], PLACES)[0, 1] ** 2 for x in found)
    assert informed < without / 2


def test_categories_that_resemble_each_other_do_not_pass_for_a_line():
    group = np.arange(SIZE) % 4
    run = search(
        answers(2.5 * (group[:, None] == group) + (group[:, None] // 2 == group // 2), 4000)
    )
    assert set(run.posterior.kinds) == {"feature"}
    assert np.corrcoef(np.eye(4)[group].T, run.embedding.T)[:4, 4:].max(1).min() > 0.8


def test_the_kinship_terms_are_categories_and_no_circle(real_data):
    run = search(real_data / "ratings" / "kinship15_sorting.csv")
    assert set(run.posterior.kinds) == {"feature"}
    grand = [item.startswith("grand") for item in run.items]
    assert np.corrcoef(grand, run.embedding.T)[0, 1:].max() > 0.9


def test_the_strongest_continuum_comes_first():
    other = np.random.default_rng(1).permutation(PLACES)
    for strong, weak in ((PLACES, other), (other, PLACES)):
        run = search(
            answers(-2 * abs(strong[:, None] - strong) - 0.8 * abs(weak[:, None] - weak), 4000)
        )
        assert run.posterior.kinds == ("continuum",) * 2
        assert abs(np.corrcoef(run.embedding["dim_1"], strong)[0, 1]) > 0.95


def test_among_many_thinly_sampled_items_the_remainder_predicts_the_continuum(tmp_path):
    random, places = np.random.default_rng(0), np.linspace(0, 8, 110)
    shown = random.random((2200, 110)).argsort(1)[:, :3]
    apart = abs(places[shown[:, 1:]] - places[shown[:, :1]]) + random.gumbel(size=(2200, 2)) / 2
    rows = np.where(apart[:, :1] < apart[:, 1:], shown, shown[:, [0, 2, 1]])
    judged = Judgments(rows, tuple(f"i{k}" for k in range(110)), "anchor")
    fit_embedding(judged[:1400], folds=1, halves="none", out=tmp_path)
    run = load_run(tmp_path)
    assert (run.posterior.kinds, run.full.kinds) == (("continuum",), ())
    assert to_arviz(run, model="full")["prior"].sizes["column"] == 0
    assert forecast_study(run, 2800, scenarios=2)["gain"].iloc[-1] > 0
    assert min(x.score(judged[1400:]).accuracy for x in (run, run.dimensions_alone())) > 0.8


def test_noise_gives_no_dimension():
    run = fit_embedding(answers(0 * LINE, 1500), folds=1, sampler_steps=200)
    assert run.dimensions == ()
    assert run.dimension_table.empty


@pytest.mark.parametrize("options", [{"kinds": "feature"}, {"likelihood": "dot"}], ids=str)
def test_features_alone_can_be_asked_for(options):
    assert set(search(answers(LINE, 1500), **options).posterior.kinds) == {"feature"}


def test_unknown_kinds_are_refused():
    with pytest.raises(InputError, match="feature, continuum, circle"):
        search(answers(LINE, 100), kinds="feature,line")


def test_the_three_kinds_follow_the_formula_in_any_order(mixture):
    exact = replace(mixture.posterior, scale=0 * mixture.posterior.scale)
    z, half_angle, *features = exact.loc.T.astype(float)
    similarity = sum(np.outer(x.clip(0), x.clip(0)) for x in features)
    for apart in (z[:, None] - z, 2 * np.sin(half_angle[:, None] - half_angle)):
        similarity -= 2 * np.log1p(np.sqrt(0.001 + (apart / 3) ** 2)) / np.log1p(1 / 3)
    expected = softmax([similarity[1, 2], similarity[0, 2], similarity[0, 1]])
    for posterior in (exact, exact.select([2, 1, 3, 0])):
        predicted = type(mixture)(posterior).predict([exact.items[:3]])
        np.testing.assert_allclose(predicted.filter(like="p_odd").iloc[0], expected, atol=1e-5)


def test_clumps_gaps_and_stretches_are_told_from_even_spreads():
    random = np.random.default_rng(0)
    assert np.mean([shapes.is_clumped(random.random(SIZE), False) for _ in range(200)]) < 0.03
    assert shapes.is_clumped(np.arange(SIZE) % 4 + random.normal(0, 0.05, SIZE), False)
    assert shapes.is_clumped(np.arange(SIZE) % 4 * np.pi / 4, True)
    assert not shapes.is_clumped(ANGLES / 2, True)
    assert shapes.goes_round(ANGLES / 2)
    assert not shapes.goes_round(ANGLES / 3)
    columns = np.column_stack([np.exp(-2 * PLACES**2).clip(0.1), MEMBERS])
    stretch, other = shapes.explained(columns, PLACES, False)
    assert stretch > 0.6 > 0.3 > other
