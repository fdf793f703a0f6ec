import numpy as np
import pyro.distributions as dist
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pyro_vice.models import LaplaceSpikeAndSlab, SpikeAndSlab, TripletChoice
from pyro_vice.models.choice import gather_logits, product_logits
from pyro_vice.models.kernel import fused_log_prob
from pyro_vice.planning.simulation import random_triplets
from pyro_vice.threads import cores_to_kernel


def problem(n_items, n_dimensions, n_trials, seed=0, size=1.0):
    random = np.random.default_rng(seed)
    embedding = torch.tensor(size * random.random((n_items, n_dimensions)), dtype=torch.float32)
    return embedding.requires_grad_(), torch.tensor(random_triplets(n_items, n_trials, random))


@pytest.mark.parametrize(("task", "logits"), [("odd-one-out", [2, 3, 0]), ("anchor", [2, 3])])
def test_choice_by_hand(task, logits):
    embedding = torch.tensor([[1.0, 1.0], [2.0, 0.0], [0.0, 3.0]])
    choice = TripletChoice(embedding, torch.tensor([[0, 1, 2]]), torch.tensor([0]), task)
    expected = np.array(logits) - np.log(np.exp(logits).sum())
    assert choice.log_prob(choice.first_option).item() == pytest.approx(expected[0])
    assert choice.log_prob(torch.tensor([1])).item() == pytest.approx(expected[1])


@given(
    st.integers(3, 40),
    st.integers(1, 37),
    st.integers(1, 300),
    st.sampled_from([2, 3]),
    st.sampled_from([0.1, 1.0, 6.0]),
    st.booleans(),
)
def test_fast_likelihoods_equal_the_plain_one(items, dimensions, trials, options, size, weighted):
    embedding, triplets = problem(items, dimensions, trials, size=size)
    rows = torch.arange(trials).flip(0)
    weights = torch.linspace(-1, 2, trials) if weighted else torch.full((trials,), 3.0)
    plain = gather_logits(embedding.double(), triplets[rows], options).log_softmax(0)[0]
    (expected,) = torch.autograd.grad((plain * weights).sum(), embedding)
    for fast in (
        fused_log_prob(embedding, triplets, rows, options == 2),
        product_logits(embedding, triplets[rows], options).log_softmax(0)[0],
    ):
        torch.testing.assert_close(fast, plain.float(), atol=3e-4, rtol=1e-4)
        (gradient,) = torch.autograd.grad((fast * weights).sum(), embedding)
        torch.testing.assert_close(gradient, expected, atol=3e-3 * size, rtol=1e-3)


def test_kernel_gives_the_same_bits_on_any_number_of_threads():
    embedding, triplets = problem(50, 10, 70_000)
    gradients = []
    for threads in (1, 3):
        with cores_to_kernel(threads):
            total = fused_log_prob(embedding, triplets, torch.arange(70_000), False).sum()
        gradients += torch.autograd.grad(total, embedding)
    assert torch.equal(*gradients)
    plain = gather_logits(embedding.double(), triplets, 3).log_softmax(0)[0].sum()
    torch.testing.assert_close(
        gradients[0], torch.autograd.grad(plain, embedding)[0], atol=0.01, rtol=1e-4
    )


def test_kernel_refuses_an_item_out_of_range():
    embedding, _ = problem(5, 2, 1)
    with pytest.raises(IndexError):
        fused_log_prob(embedding, torch.tensor([[0, 1, 5]]), torch.tensor([0]), False)


@given(
    st.sampled_from([SpikeAndSlab, LaplaceSpikeAndSlab]),
    st.floats(0.05, 1),
    st.floats(1.1, 20),
    st.floats(0.01, 0.99),
)
def test_fast_prior_equals_the_stock_mixture(family, spike, ratio, pi):
    fast = family(spike, spike * ratio, pi)
    stock = dist.MixtureSameFamily(
        dist.Categorical(torch.tensor([pi, 1 - pi])),
        family.family(torch.zeros(2), torch.tensor([spike, spike * ratio])),
    )
    values = torch.linspace(-6, 6, 50, requires_grad=True)
    assert isinstance(fast, dist.MixtureSameFamily)
    ours, theirs = fast.log_prob(values), stock.log_prob(values)
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
    gradients = [torch.autograd.grad(density.sum(), values)[0] for density in (ours, theirs)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=2e-3)
