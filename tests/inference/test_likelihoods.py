"""A swapped likelihood governs everything, and its latent sites outlive the fit."""

from dataclasses import replace

import numpy as np
import pyro
import pyro.distributions as dist
import pytest
import torch
from scipy.special import softmax

from pyro_vice import InputError, Run, load_run, simulate_choices
from pyro_vice.diagnostics import diagnose, sample_nuts, to_arviz
from pyro_vice.models import Prior
from pyro_vice.posterior import Posterior, prune_by_evidence
from pyro_vice.report.page import write_report


def by_hand(x, rows, lapse):
    a, b, c = np.asarray(x)[rows.T]
    chances = softmax([(a * b).sum(1), (a * c).sum(1), (b * c).sum(1)], axis=0).T
    return (1 - lapse) * chances + lapse / 3


def with_lapses(judgments, rate, seed=0):
    random, rows = np.random.default_rng(seed), judgments.indices.copy()
    lapsed = random.random(len(rows)) < rate
    rows[lapsed] = random.permuted(rows[lapsed], axis=1)
    return replace(judgments, indices=rows)


@pytest.fixture(scope="module")
def sloppy(planted):
    return with_lapses(simulate_choices(1.4 * planted, 12_000), 0.2)


@pytest.fixture(scope="module")
def run(fit_plain, sloppy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lapses")
    fit_plain(sloppy, likelihood="lapses", out=folder)
    return load_run(folder)


def test_the_lapse_rate_is_recovered_and_reaches_arviz_and_diagnose(run):
    assert to_arviz(run).posterior["lapse"].mean() == pytest.approx(0.2, abs=0.03)
    assert diagnose(run).checks[7].values["lapse"] == pytest.approx(0.2, abs=0.03)
    assert len(run.dimensions) == 4


def test_predictions_and_scores_have_the_lapses(run, sloppy):
    test = sloppy[:500]
    draws = run.posterior.each(run.draws)
    expected = np.mean([by_hand(x["weights"].clip(0), test.indices, x["lapse"]) for x in draws], 0)
    np.testing.assert_allclose(run.predict(test).iloc[:, [5, 4, 3]], expected, atol=1e-5)
    assert run.score(test).cross_entropy == pytest.approx(-np.log(expected[:, 0]).mean(), abs=1e-5)
    each = run.predict_draws(test)
    assert each.shape == (100, 500, 3)
    np.testing.assert_allclose(each.mean(0)[:, ::-1], expected, atol=0.03)


def test_simulations_have_the_lapses(run):
    questions, counts, _ = simulate_choices(run, 60_000).distinct
    expected = by_hand(run.embedding, questions, run.posterior.sites["lapse"].mean())
    clear = expected.max(1) > 0.8
    agreed = counts[clear, expected[clear].argmax(1)].sum() / counts[clear].sum()
    assert agreed == pytest.approx(expected[clear].max(1).mean(), abs=0.01)


def test_pruning_weighs_a_dimension_under_the_lapses(planted, sloppy):
    """So bold a dimension loses likelihood under a plain softmax, and gains it with lapses."""
    x = planted.to_numpy() * [1.4, 1.4, 1.4, 4]
    held_out = sloppy[:3000]
    gains = [
        np.log(by_hand(x, held_out.indices, rate) / by_hand(x[:, :3], held_out.indices, rate))[
            :, 0
        ].sum()
        for rate in (0, 0.2)
    ]
    assert gains[0] < 0 < np.log(1000) < gains[1]
    bold = Posterior(x, np.full_like(x, 0.01), sloppy.items)
    lapsing = replace(bold, likelihood=("lapses",), sites={"lapse": np.array([0.2])})
    assert len(prune_by_evidence(lapsing, sloppy, held_out)) == 4
    assert len(prune_by_evidence(bold, sloppy, held_out)) < 4


def test_built_in_parts_combine_as_written(fit_plain, judgments):
    run = fit_plain(judgments, likelihood="distance,temperature,lapses")
    rows, expected = judgments.indices[:50], []
    for draw in run.posterior.each(run.draws):
        a, b, c = draw["weights"].clip(0)[rows.T]
        near = [-np.sqrt(0.1 + ((p - q) ** 2).sum(1)) for p, q in ((b, c), (a, c), (a, b))]
        chances = softmax(np.array(near) / draw["temperature"], axis=0).T
        expected.append((1 - draw["lapse"]) * chances + draw["lapse"] / 3)
    np.testing.assert_allclose(
        run.predict(judgments[:50]).iloc[:, 3:6], np.mean(expected, 0), atol=1e-5
    )
    assert run.summary["scores"]["validation"]["accuracy"] > 0.6


class Shrunk(Prior):
    def __init__(self):
        pass

    def __call__(self, n_items, dimensions):
        tau = pyro.sample("tau", dist.LogNormal(0.0, 1.0))
        return pyro.sample(
            "weights", dist.Laplace(0, tau).expand([n_items, len(dimensions)]).to_event(2)
        )


def test_a_priors_own_site_is_fitted_saved_and_sampled(fit_plain, judgments, tmp_path):
    fit_plain(judgments[:1500], prior=Shrunk(), likelihood="lapses", out=tmp_path)
    run = load_run(tmp_path)
    tau = to_arviz(run).posterior["tau"].mean()
    assert tau == pytest.approx(np.abs(list(run.posterior.sample(50))).mean(), rel=0.25)
    assert "tau" in diagnose(run).checks[7].finding
    with pytest.raises(InputError, match=r"sample_nuts\(run, prior"):
        sample_nuts(run)
    sampled = to_arviz(run, chains=sample_nuts(run, chains=2, samples=10, prior=Shrunk())).posterior
    assert sampled["lapse"].shape == (2, 10)
    assert sampled["tau"].mean() == pytest.approx(tau, rel=0.5)


def squared(rule):
    return rule.with_dimensions(similarity=lambda a, b: (a * b).sum(-1) ** 2)


def test_a_run_without_its_own_likelihood_refuses_to_predict(
    fit_plain, judgments, tmp_path, command
):
    run = fit_plain(judgments, likelihood=squared, epochs=50, out=tmp_path)
    bare = load_run(tmp_path)
    for use in (
        bare.predict,
        bare.score,
        lambda _: simulate_choices(bare, 5),
        lambda _: diagnose(bare),
    ):
        with pytest.raises(InputError, match=r"load_run\(folder, likelihood=squared\)"):
            use(judgments)
    write_report(bare, tmp_path / "report.html")
    assert "of your own" in command("simulate", tmp_path, "--trials", 3, status=1).err
    assert load_run(tmp_path, likelihood=squared).score(judgments) == run.score(judgments)
    assert Run(replace(run.posterior, likelihood=())).score(judgments) != run.score(judgments)
    with pytest.raises(InputError, match="fitted with squared, not with <lambda>"):
        load_run(tmp_path, likelihood=lambda rule: rule)


@pytest.mark.parametrize(
    ("likelihood", "message"),
    [
        (lambda rule: rule.embedding, r"Tensor of shape \(24, 48\). It must take a ChoiceRule"),
        (lambda rule: rule.with_dimensions(similarity=torch.mul), "`similarity` returned shape"),
        (lambda rule: rule.replace(choose=lambda x: x.sum(-1)), "`choose` returned shape"),
        (lambda rule: rule.replace(choose=lambda x: x.softmax(-1)), "do not add up to 1"),
        (lambda rule: rule.replace(choose=lambda x: (-1 - x).log()), "NaN at the start"),
        ("lapse", "takes a list from dot"),
        ("dot,distance", "only one of"),
    ],
)
def test_a_faulty_likelihood_is_named_before_training(
    fit_plain, judgments, monkeypatch, likelihood, message
):
    monkeypatch.delattr("pyro_vice.inference.trainer.Trainer.run")
    with pytest.raises(InputError, match=message):
        fit_plain(judgments, likelihood=likelihood)
