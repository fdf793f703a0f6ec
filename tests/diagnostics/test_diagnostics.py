from dataclasses import replace

import numpy as np
import pytest
import torch
import xarray
from scipy.special import log_softmax
from scipy.stats import norm

from pyro_vice import Judgments, Run, fit_embedding, load_run, simulate_choices
from pyro_vice.diagnostics import conversion, diagnose, sample_nuts, to_arviz
from pyro_vice.diagnostics.checks import check_repeats, gather_evidence
from pyro_vice.diagnostics.mixing import check_chain, check_nuts
from pyro_vice.inference import nuts
from pyro_vice.inference.nuts import Chains, run_chains
from pyro_vice.models import FeaturePrior, ViceModel
from pyro_vice.posterior import Posterior
from pyro_vice.posterior.mixing import r_hat, split_chain


def failed(diagnosis):
    return [check.name for check in diagnosis.checks if check.passed is False]


def test_arviz_data_are_labelled_and_consistent(plain):
    fitted = plain
    data = to_arviz(fitted, draws=20, max_trials=50)
    weights = data.posterior["weights"]
    assert tuple(weights["item"].values) == fitted.items
    assert data.prior["weights"].shape == weights.shape == (1, 20, 24, 4)
    assert data.posterior_predictive["choice"].shape == (1, 20, 50)
    for place, row in enumerate(data.observed_data["trial"].values):
        a, b, c = weights.values[0, 7, fitted.split.train.indices[row]].clip(0)
        expected = log_softmax([a @ b, a @ c, b @ c])[0]
        assert data.log_likelihood["choice"].values[0, 7, place] == pytest.approx(
            expected, abs=1e-5
        )
        odd = data.constant_data["shown"].values[
            place, 2 - data.observed_data["choice"].values[place]
        ]
        assert odd == fitted.items[fitted.split.train.indices[row, 2]]


def test_arviz_gets_one_model_at_a_time(fitted):
    ours, full = (to_arviz(fitted, model=x, max_trials=5).posterior for x in ("dimensions", "full"))
    assert np.allclose(ours["weights"].mean("draw")[0], fitted.posterior.loc, atol=0.15)
    assert "remainder" in full
    assert "remainder" not in ours
    assert "dimension" not in full.dims
    assert set(full["column"].values).isdisjoint(fitted.dimensions)


def test_a_chain_that_is_cut_short_or_stuck_fails_its_check(fitted, judgments):
    whole = check_chain(fitted)
    assert whole.passed
    assert whole.values["r_hat"] == pytest.approx(np.median(r_hat(split_chain(fitted.full))))
    assert not any("mixed" in warning for warning in fitted.summary["warnings"])
    short = fit_embedding(judgments, folds=0, sampler_steps=80, halves="none", kinds="feature")
    assert check_chain(short).passed is False
    assert any("has not mixed" in warning for warning in short.summary["warnings"])
    full = fitted.full
    sites = {name: values[[0] * len(values)] for name, values in full.sites.items()}
    stuck = replace(full, draws=full.draws[[0] * len(full.draws)], sites=sites)
    assert check_chain(replace(fitted, full=stuck)).passed is False


def test_arviz_data_are_bounded(fitted, monkeypatch):
    monkeypatch.setattr(conversion, "MAX_VALUES", 4000)
    assert to_arviz(fitted).posterior["weights"].size <= 4000


def test_the_command_passes_a_good_fit_and_writes_netcdf(command, run_folder, tmp_path):
    printed = command("diagnose", run_folder, "--netcdf", tmp_path / "run.nc").out
    assert "found nothing wrong" in printed
    assert "median R-hat" in printed
    with xarray.open_dataset(tmp_path / "run.nc", group="posterior") as posterior:
        assert posterior["weights"].sel(item="item03").shape == (1, 200, 4)


def test_each_kind_of_misfit_is_found(planted):
    test = simulate_choices(planted, 8000, seed=3)
    assert failed(diagnose(load_run(planted), test)) == []
    bold = diagnose(load_run(3 * planted), test)
    assert {"Calibration", "Posterior predictive: repeated triplets"} <= set(failed(bold))
    assert "too confident" in bold.verdict
    lacking = planted.copy()
    lacking.loc["item03"] = 0
    items = diagnose(load_run(lacking), test).checks[5]
    assert items.passed is False and items.values["misfits"][0] == "item03"


def test_loo_is_near_the_true_cross_entropy(fitted, planted):
    truth = load_run(planted).score(fitted.split.train).cross_entropy
    assert diagnose(fitted).checks[6].values["cross_entropy"] == pytest.approx(truth, abs=0.03)


def test_replicates_come_from_draws_and_not_from_their_mean(planted):
    """Each draw is sure, so people agree; their mean is unsure, and would have them disagree."""
    x = planted.to_numpy(np.float32)
    draws = np.array([np.random.default_rng(seed).permutation(x) for seed in range(40)])
    run = Run(Posterior(draws.mean(0), draws.std(0), tuple(planted.index), draws=draws))
    judged = simulate_choices(planted, 4000)
    evidence = gather_evidence(run, judged, run.predictions(judged), seed=0)
    assert check_repeats(evidence).passed


def test_loo_is_left_out_with_few_draws(plain):
    draws = np.array(list(plain.posterior.sample(10)))
    few = replace(plain, posterior=replace(plain.posterior, draws=draws))
    assert {check.name: check.passed for check in diagnose(few).checks}["PSIS-LOO"] is None


def test_a_short_fit_is_called_unconverged(fit_plain, judgments):
    assert "Convergence" in failed(diagnose(fit_plain(judgments, epochs=10)))


def test_nuts_recovers_a_posterior_known_by_quadrature():
    import pyro.distributions as dist

    train = Judgments(np.array([[0, 1, 2]] * 5 + [[0, 2, 1]]), tuple("abc"))
    grid = np.linspace(-4, 4, 81)
    w = np.stack(np.meshgrid(grid, grid, grid, indexing="ij"))
    a, b, c = w.clip(0)
    choices = log_softmax([a * b, a * c, b * c], axis=0)
    density = np.exp(5 * choices[0] + choices[1]) * norm.pdf(w).prod(0)
    exact = (w * density).sum((1, 2, 3)) / density.sum()
    starts = [{"weights": np.ones((3, 1), dtype=np.float32)}]
    chains = run_chains(ViceModel(3, 1, dist.Normal(0.0, 1.0)), train, starts, 800, 0, replay=True)
    assert chains.weights.mean((0, 1)).ravel() == pytest.approx(exact, abs=0.15)


def test_nuts_meets_the_same_energies_and_gradients_on_a_recording(judgments, planted, monkeypatch):
    """At each point of a chain. Two chains would not do: they part at the first rounding."""
    real, visited = nuts._replayed, []

    def checked(potential, names):
        recorded = real(potential, names)

        def energy(values):
            leaves = {name: x.detach().requires_grad_() for name, x in values.items()}
            with torch.enable_grad():
                both = [each(leaves) for each in (recorded, potential)]
            visited.append([(x, *torch.autograd.grad(x, list(leaves.values()))) for x in both])
            return recorded(values)

        return energy

    monkeypatch.setattr(nuts, "_replayed", checked)
    model = ViceModel(24, 4, FeaturePrior(planted.to_numpy(np.float32)), likelihood="lapses")
    chains = run_chains(model, judgments[:200], [{"weights": planted.to_numpy()}], 4, 0, True)
    assert np.ptp(chains.weights, axis=1).any()
    assert len(visited) > 50
    for ours, theirs in visited:
        torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4, equal_nan=True)


@pytest.mark.parametrize("apart", [0, 0.1])
def test_chains_pass_as_mixed_only_if_they_agree(plain, apart):
    draws = np.array(list(plain.posterior.sample(400, mirrored=False)))
    draws[200:] += apart
    chains = Chains(replace(plain.posterior, draws=draws, chains=2), np.zeros((2, 200), bool))
    mixing = check_nuts(plain, chains, 0)[0]
    assert mixing.passed == (mixing.values["r_hat"] < 1.02) == (not apart)


def test_nuts_agrees_with_the_guide_and_exposes_a_narrow_one(plain):
    fitted = plain
    chains = sample_nuts(fitted, chains=2, samples=30)
    against = diagnose(fitted, chains=chains).checks[-1]
    assert against.values["correlation"] > 0.99
    assert to_arviz(fitted, chains=chains).posterior["weights"].shape == (2, 30, 24, 4)
    narrow = Run(replace(fitted.posterior, scale=fitted.posterior.scale / 5), split=fitted.split)
    assert "too narrow" in diagnose(narrow, chains=chains).verdict
