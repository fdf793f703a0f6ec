"""The default model: the dimensions, the remainder, and the sampler that fits them together."""

import numpy as np
import pyro.distributions as dist
import pytest
import torch
from scipy import stats
from scipy.special import softmax

from pyro_vice import Judgments, Settings, fit_embedding, load_run, place_items, simulate_choices
from pyro_vice.inference.devices import isolated
from pyro_vice.inference.full import FullModel
from pyro_vice.models import ViceModel
from pyro_vice.models.lean import Normals, Rare, Scales
from pyro_vice.report.methods import methods_paragraph

CPU = torch.device("cpu")
BRIEF = {"folds": 1, "sampler_steps": 600, "draws": 60, "halves": "none", "kinds": "feature"}


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Rare(20, CPU), stats.beta(1, 20)),
        (Rare(4, CPU, most=0.25), stats.beta(1, 4, scale=0.25)),
        (Scales(0.3, 1.4, 1, CPU), stats.lognorm(1.4, scale=0.3)),
        (Normals(1.0, (1, 1), CPU), stats.norm()),
    ],
)
def test_lean_distributions_are_scipys(ours, theirs):
    torch.manual_seed(0)
    draws = ours.sample((500,))
    assert stats.kstest(draws.ravel(), theirs.cdf).pvalue > 0.01
    np.testing.assert_allclose(ours.log_prob(draws), theirs.logpdf(draws.ravel()), atol=1e-4)


def test_the_sampler_recovers_a_posterior_known_by_quadrature():
    train = Judgments(np.array([[0, 1, 2]] * 10 + [[0, 2, 1]] * 2), tuple("abc"))
    grid, rates = np.linspace(-4, 4, 41), np.linspace(0.0025, 0.4975, 100)
    *w, lapse = np.meshgrid(grid, grid, grid, rates, indexing="ij", sparse=True)
    a, b, c = np.broadcast_arrays(*(x.clip(0) for x in w))
    chances = (1 - lapse) * softmax([a * b, a * c, b * c], axis=0) + lapse / 3
    density = chances[0] ** 10 * chances[1] ** 2 * stats.beta.pdf(lapse, 1, 20)
    density = density * np.exp(-sum(x**2 for x in w) / 2)
    means = [(x * density).sum() / density.sum() for x in (*w, lapse)]
    spreads = [
        ((x - m) ** 2 * density).sum() ** 0.5 / density.sum() ** 0.5
        for x, m in zip(w, means[:3], strict=True)
    ]
    with isolated(CPU):
        torch.manual_seed(0)
        model = ViceModel(3, 1, dist.Normal(0.0, 1.0), likelihood="lapses")
        found = FullModel(model, {}, 0, replay=True).sample(train, 120_000, 4000)
    assert found.loc.ravel() == pytest.approx(means[:3], abs=0.08)
    assert found.scale.ravel() == pytest.approx(spreads, rel=0.1)
    assert found.sites["lapse"].mean() == pytest.approx(means[3], abs=0.01)


def test_the_full_model_predicts_by_its_formula_and_one_option_leaves_it_out(fitted, judgments):
    rows, full, each = judgments.indices[:40], fitted.full, []
    for draw in full.each(fitted.draws):
        x, z = draw["weights"].clip(0), draw["remainder"] * draw["remainder_scale"]
        apart = np.sqrt(0.1 + ((z[:, None, :-1] - z[:, :-1]) ** 2).sum(-1))
        s = (x * draw["gain"]) @ x.T - apart + z[:, -1:] + z[:, -1]
        a, b, c = rows.T
        chances = softmax([s[b, c], s[a, c], s[a, b]], axis=0).T
        each.append((1 - draw["lapse"]) * chances + draw["lapse"] / 3)
    np.testing.assert_allclose(
        fitted.predict(judgments[:40]).iloc[:, 3:6], np.mean(each, 0), atol=1e-5
    )
    each = []
    for draw in fitted.posterior.each(fitted.draws):
        x, own = draw["weights"].clip(0), draw["own"] * draw["own_scale"]
        s = x @ x.T + own + own.T
        chances = softmax([s[b, c], s[a, c], s[a, b]], axis=0).T
        each.append((1 - draw["lapse"]) * chances + draw["lapse"] / 3)
    np.testing.assert_allclose(
        fitted.dimensions_alone().predict(judgments[:40]).iloc[:, 3:6], np.mean(each, 0), atol=1e-5
    )


def test_where_sparse_dimensions_are_the_truth_they_carry_it(fitted, planted):
    assert np.corrcoef(planted.T, fitted.embedding.T)[:4, 4:].max(1).min() > 0.95
    assert len(fitted.dimensions) == 4
    assert fitted.summary["remainder"]["dimensions_share"] > 0.9
    assert "Langevin" in methods_paragraph(fitted)[0]
    test = simulate_choices(planted, 5000, seed=5)
    assert fitted.score(test).cross_entropy < load_run(planted).score(test).cross_entropy + 0.015


def along_a_line(count, seed):
    random = np.random.default_rng(seed)
    rows = random.random((count, 40)).argsort(1)[:, :3]
    nearer = np.abs(rows[:, 2] - rows[:, 0]) - np.abs(rows[:, 1] - rows[:, 0])
    wrong = 0.3 * nearer + random.logistic(size=count) < 0
    rows[wrong] = rows[wrong][:, [0, 2, 1]]
    return Judgments(rows, tuple(map(str, range(40))), "anchor")


@pytest.fixture(scope="module")
def continuum():
    """Only features may be dimensions, so the line is left to the remainder."""
    return fit_embedding(along_a_line(400, 0), **BRIEF | {"folds": None})


def test_a_continuum_is_predicted_and_mapped_from_few_rows(continuum):
    test = along_a_line(4000, 1)
    assert (
        continuum.score(test).cross_entropy
        < 0.39
        < 0.45
        < continuum.dimensions_alone().score(test).cross_entropy
    )
    assert abs(stats.spearmanr(continuum.tables["remainder"]["x"], range(40))[0]) > 0.95
    simulated = simulate_choices(continuum, 2000).indices
    assert (
        np.mean(
            np.abs(simulated[:, 1] - simulated[:, 0]) < np.abs(simulated[:, 2] - simulated[:, 0])
        )
        > 0.75
    )
    similarity = continuum.similarity().to_numpy()
    assert similarity[5, 6] > 0.5 > 0.2 > similarity[5, 35]


def test_the_score_is_of_held_out_rows_and_the_final_fit_saw_them_all(continuum, caplog):
    stored, split = continuum.summary["scores"]["validation"], continuum.split
    assert len(split.train) == continuum.summary["data"]["training_rows"] == 400
    assert stored["judgments"] == 380  # the rest chose the dimensions
    assert continuum.seen(split.validation).all()
    assert continuum.score(split.validation).cross_entropy == stored["cross_entropy"]
    on_training, on_new = (
        continuum.score(x).cross_entropy for x in (split.train, along_a_line(4000, 1))
    )
    assert caplog.text.count("400 of these 400 rows") == 1
    assert on_training < stored["cross_entropy"] - 0.05
    assert stored["cross_entropy"] == pytest.approx(on_new, abs=3 * stored["cross_entropy_error"])


def test_a_new_item_finds_its_place_in_the_remainder(continuum):
    test = along_a_line(4000, 1)
    rows = test.indices[(test.indices == 8).any(1)]
    labels = np.where(rows == 8, "new", rows.astype(str))
    placed = place_items(continuum, labels[:80])
    assert (
        placed.score(labels[80:]).cross_entropy
        < continuum.score(rows[80:].astype(str)).cross_entropy + 0.08
    )
    old = along_a_line(50, 2)
    assert placed.score(old).cross_entropy == pytest.approx(continuum.score(old).cross_entropy)


@pytest.mark.parametrize("rows", [1, 2, 7])
def test_no_study_is_too_small(judgments, rows, command, tmp_path):
    run = fit_embedding(judgments[:rows], sampler_steps=100, folds=1, out=tmp_path)
    assert not run.dimensions
    assert run.score(judgments).cross_entropy == pytest.approx(np.log(3), abs=0.1)
    assert run.summary["warnings"]
    command("report", tmp_path)


def test_seeds_average_their_full_models(judgments, tmp_path):
    fit_embedding(judgments[:1500], seeds=2, jobs=1, out=tmp_path, **BRIEF)
    run, shown = load_run(tmp_path), judgments[:20]
    each = [type(run)(seed).predict(shown)["p_odd_3"] for seed in run.full_seeds]
    np.testing.assert_allclose(run.predict(shown, average=True)["p_odd_3"], np.mean(each, 0))


def test_the_quick_recipe_is_shorter_and_finds_the_same(fitted, judgments, planted):
    run = fit_embedding(judgments, recipe="quick")
    assert run.summary["training"]["steps"] < 0.7 * fitted.summary["training"]["steps"]
    assert np.corrcoef(planted.T, run.embedding.T)[:4, 4:].max(1).min() > 0.95
    assert not run.posterior.is_point


def test_a_quick_fit_of_a_large_study_samples_the_remainder_only_on_request():
    quick, asked = Settings(recipe="quick"), Settings(recipe="quick", likelihood="dot,remainder")
    assert quick.resolve(500, 99_999).is_sampled
    assert not quick.resolve(500, 100_000).is_sampled
    assert asked.resolve(500, 100_000).is_sampled
    assert Settings().resolve(500, 100_000).is_sampled
