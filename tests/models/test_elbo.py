import numpy as np
import pyro
import pyro.distributions as dist
import pytest
import torch
from pyro import poutine
from pyro.infer import SVI, Trace_ELBO
from scipy.special import log_softmax
from scipy.stats import norm

from pyro_vice import InputError
from pyro_vice.guides import MeanFieldNormal, PointEstimate
from pyro_vice.models import FeaturePrior, HypothesisPrior, SpikeAndSlab, ViceModel
from pyro_vice.planning.questions import random_trials


@pytest.fixture(params=["plain", "kernel"])
def either_path(request, monkeypatch):
    """Runs a test on one way of computing the likelihood, with the other out of reach."""
    if request.param == "plain":
        monkeypatch.setattr("pyro_vice.models.kernel.can_compile", lambda: False)
        monkeypatch.delattr("pyro_vice.models.kernel.compiled_sweep")
    else:
        monkeypatch.delattr("pyro_vice.models.rule.Term.of_pairs")


def trials(n_items, count):
    return torch.tensor(random_trials(n_items, count, np.random.default_rng(0)))


def log_likelihoods(weights, triplets):
    a, b, c = np.maximum(weights, 0)[triplets.T]
    return log_softmax([(a * b).sum(1), (a * c).sum(1), (b * c).sum(1)], axis=0)[0]


@pytest.mark.usefixtures("either_path")
def test_elbo_is_the_papers_equation_6():
    triplets, rows = trials(8, 200), torch.arange(0, 200, 5)
    model = ViceModel(8, 3, SpikeAndSlab(0.25, 1.0, 0.4))
    guide = MeanFieldNormal(model)
    pyro.set_rng_seed(1)
    loss = Trace_ELBO().loss(model, guide, triplets, rows)
    pyro.set_rng_seed(1)
    weights = poutine.trace(guide).get_trace().nodes["weights"]["value"].detach().numpy()

    log_q = norm.logpdf(weights, guide.loc.detach(), guide.scale.detach()).sum()
    log_p = np.log(0.4 * norm.pdf(weights, 0, 0.25) + 0.6 * norm.pdf(weights, 0, 1)).sum()
    by_hand = (log_q - log_p) / 200 - log_likelihoods(weights, triplets[rows].numpy()).mean()
    assert loss / 200 == pytest.approx(by_hand, rel=1e-5)


@pytest.mark.usefixtures("either_path")
def test_spose_loss_is_an_l1_penalty_less_the_log_likelihood():
    triplets, model = trials(8, 50), ViceModel(8, 3, dist.Laplace(0.0, 1 / 5.75))
    guide = PointEstimate(model)
    weights = guide.loc.detach().numpy()
    by_hand = 5.75 * weights.sum() - log_likelihoods(weights, triplets.numpy()).sum()
    constant = weights.size * np.log(2 / 5.75)
    assert Trace_ELBO().loss(model, guide, triplets) == pytest.approx(by_hand + constant, rel=1e-5)


@pytest.mark.usefixtures("either_path")
def test_a_point_weight_at_zero_is_still_drawn_up_by_the_data():
    model = ViceModel(8, 1, dist.Laplace(0.0, 1 / 2))
    guide = PointEstimate(model)
    guide.loc.data.zero_()[1] = 1
    Trace_ELBO().differentiable_loss(model, guide, torch.tensor([[0, 1, 2]] * 30)).backward()
    assert guide.loc.grad[0].item() == pytest.approx(2 - 30 * (1 - 1 / 3), rel=1e-3)


@pytest.mark.usefixtures("either_path")
def test_minibatch_gradients_average_to_the_full_gradient():
    triplets, model = trials(8, 120), ViceModel(8, 3)
    guide = MeanFieldNormal(model)

    def gradient(rows):
        pyro.set_rng_seed(0)
        loss = Trace_ELBO().differentiable_loss(model, guide, triplets, rows)
        return torch.stack(torch.autograd.grad(loss, list(guide.parameters())))

    batches = torch.stack([gradient(rows) for rows in torch.randperm(120).split(20)])
    torch.testing.assert_close(batches.mean(0), gradient(None), atol=1e-4, rtol=1e-4)
    assert not torch.allclose(batches[0], batches[1])


def test_vectorised_particles_give_the_sequential_loss():
    triplets, model = trials(8, 100), ViceModel(8, 3)
    guide = MeanFieldNormal(model)
    pyro.set_rng_seed(0)
    losses = [
        Trace_ELBO(300, max_plate_nesting=1, vectorize_particles=vectorised).loss(
            model, guide, triplets
        )
        for vectorised in (False, True)
    ]
    assert losses[0] == pytest.approx(losses[1], rel=0.01)


def test_stock_svi_trains_one_guide_and_leaves_another_alone():
    triplets, model = trials(8, 100), ViceModel(8, 3)
    guides = [MeanFieldNormal(model) for _ in range(2)]
    for trained, idle in (guides, guides[::-1]):
        before = trained.loc.clone(), idle.loc.clone()
        SVI(model, trained, pyro.optim.Adam({"lr": 0.1}), Trace_ELBO()).step(triplets)
        assert not torch.equal(trained.loc, before[0])
        assert torch.equal(idle.loc, before[1])


def test_a_hypothesis_sets_spike_probabilities_on_its_own_columns_only():
    prior = HypothesisPrior([[1], [0], [0.5]], ["animate"], 2, SpikeAndSlab(pi=0.3))
    expected = torch.tensor([[0.01, 0.3], [0.99, 0.3], [0.5, 0.3]])
    torch.testing.assert_close(prior.distribution.pi, expected)


def test_the_feature_priors_marginal_scale_is_that_of_its_draws():
    pyro.set_rng_seed(0)
    model = ViceModel(6, 2, FeaturePrior(np.random.default_rng(0).normal(size=(6, 4))))
    guide = MeanFieldNormal(model)
    draws = [
        poutine.replay(model.prior, poutine.trace(guide).get_trace())(6, model.dimensions)
        for _ in range(1000)
    ]
    exact = model.prior.marginal_scale({k: v.exp() for k, v in guide.log_scales.items()})
    torch.testing.assert_close(torch.stack(draws).std(0), exact, rtol=0.1, atol=0)


@pytest.mark.parametrize(
    ("prior", "guide", "reason"),
    [
        (dist.Exponential(1.0), MeanFieldNormal, "support is restricted"),
        (dist.Bernoulli(0.5), MeanFieldNormal, "not continuous"),
        (FeaturePrior(np.eye(5)), PointEstimate, "collapses"),
    ],
)
def test_pairings_that_cannot_work_are_refused(prior, guide, reason):
    with pytest.raises(InputError, match=reason):
        guide(ViceModel(5, 2, prior))
