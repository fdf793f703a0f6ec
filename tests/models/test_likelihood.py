import numpy as np
import pyro.distributions as dist
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pyro_vice.data.tasks import Task
from pyro_vice.models import ChoiceRule, LaplaceSpikeAndSlab, SpikeAndSlab
from pyro_vice.models.answers import Answers
from pyro_vice.models.trials import Trials


@pytest.mark.parametrize(("task", "logits"), [("odd-one-out", [2, 3, 0]), ("anchor", [2, 3])])
def test_choice_by_hand(task, logits):
    embedding = torch.tensor([[1.0, 1.0], [2.0, 0.0], [0.0, 3.0]])
    trials = Trials(Task(task), torch.tensor([[0, 1, 2]]))
    choice = Answers(ChoiceRule.of(embedding), trials, torch.tensor([0]))
    expected = np.array(logits) - np.log(np.exp(logits).sum())
    assert choice.log_prob(choice.observed).item() == pytest.approx(expected[0])
    assert choice.log_prob(torch.tensor([1])).item() == pytest.approx(expected[1])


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
