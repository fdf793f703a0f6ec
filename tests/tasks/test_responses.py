import itertools
from dataclasses import dataclass, replace

import numpy as np
import pyro
import pyro.distributions as dist
import pytest
import torch

from pyro_vice import InputError, Judgments, Run, Settings
from pyro_vice.data.judgments import join
from pyro_vice.data.splits import hold_out
from pyro_vice.data.tasks import TASKS, Description, Option, Task
from pyro_vice.inference.fitting import fit_once
from pyro_vice.inference.problem import Problem
from pyro_vice.models import ChoiceRule
from pyro_vice.models.answers import Answers
from pyro_vice.models.trials import Trials
from pyro_vice.planning.simulation import simulate_choices
from pyro_vice.posterior.gradients import similarity_gradients
from pyro_vice.posterior.scores import score_predictions
from pyro_vice.tasks.response import Response


@dataclass
class Misses:
    rmse: float


class Slider(Response):
    """A pair's similarity, with Normal noise of an unknown size."""

    def parameters(self, rule):
        return pyro.sample("noise", dist.LogNormal(0.0, 1.0))

    def expected(self, rule, trials):
        return rule.scores(trials)

    def log_prob(self, rule, trials, answers=None):
        normal = dist.Normal(rule.scores(trials)[..., 0], rule.parameters[self])
        return normal.log_prob(trials.values if answers is None else answers)

    def sample(self, rule, trials, random):
        noise = torch.from_numpy(random.standard_normal(len(trials), np.float32))
        return rule.scores(trials)[:, 0] + rule.parameters[self] * noise

    def score(self, judgments, predictions, study):
        return Misses(np.mean((judgments.values - predictions.chances[:, 0]) ** 2) ** 0.5)


@pytest.fixture
def slid(planted, monkeypatch):
    """Each pair's similarity, four times, with noise of 0.5."""
    options = [Option((0, 1), ((0, 1),))]
    line = Description(Slider(), lambda size: options, range(2, 3), "pair", ("a_{}", "b_{}"))
    monkeypatch.setitem(TASKS, "slider", line)
    pairs, x = np.array(list(itertools.combinations(range(24), 2)) * 4), planted.to_numpy()
    values = np.random.default_rng(0).normal((x @ x.T)[*pairs.T], 0.5).astype(np.float32)
    return Judgments(pairs, tuple(planted.index), "slider", values=values)


def test_a_new_response_is_fitted_predicted_simulated_and_scored(slid, planted):
    split = hold_out(slid, 0.2)
    settings = Settings(likelihood="dot", folds=0, dimensions=8)
    run = Run(fit_once(Problem(split, settings)).posterior)
    assert np.corrcoef(planted.T, run.embedding.T)[:4, 4:].max(1).min() > 0.95
    assert run.posterior.sites["noise"].mean() == pytest.approx(0.5, abs=0.06)
    assert run.score(split.validation).rmse == pytest.approx(0.5, abs=0.1)

    x = planted.to_numpy()
    table = run.predict(replace(slid[:276], values=None))
    assert np.corrcoef(table["expected"], (x @ x.T)[*slid.indices[:276].T])[0, 1] > 0.98
    simulated = simulate_choices(run, 2000)
    misses = simulated.values - (x @ x.T)[*simulated.indices.T]
    assert misses.std() == pytest.approx(0.5, abs=0.08)


def test_kinds_of_response_share_a_model_and_are_scored_apart(slid, judgments, planted):
    both, x = join([slid, judgments]), torch.tensor(planted.to_numpy(np.float32))
    rule = ChoiceRule.of(x).replace(parameters={TASKS["slider"].response: 0.5})
    by_hand = np.zeros((24, 24))
    np.add.at(by_hand, tuple(slid.indices.T), (slid.values - (x @ x.T).numpy()[*slid.indices.T]))
    expected = (by_hand + by_hand.T) / 0.5**2 + similarity_gradients([rule], judgments)
    assert similarity_gradients([rule], both) == pytest.approx(expected, abs=1e-3)
    with pytest.raises(InputError, match="several kinds of response"):
        score_predictions(both, None)


@pytest.mark.parametrize("task", [Task("odd-one-out", 4), Task("pairs")], ids=str)
def test_the_fast_gradient_is_that_of_autograd(planted, task):
    judged = simulate_choices(planted, 300, task=task.name, shown=task.size)
    rule = ChoiceRule.of(torch.tensor(planted.to_numpy(np.float32)))
    slow = similarity_gradients([rule.replace(sharpness=torch.tensor(1.0))], judged)
    assert similarity_gradients([rule], judged) == pytest.approx(slow, abs=1e-4)


@pytest.mark.parametrize("task", [Task("odd-one-out"), Task("rank", 5, 2)], ids=str)
def test_answers_are_a_distribution_whatever_tensor_holds_them(task):
    torch.manual_seed(0)
    rule = ChoiceRule.of(torch.rand(5, 3)).replace(lapse=torch.tensor(0.1))
    trials = Trials(task, torch.arange(task.size)[None], votes=torch.tensor([3.0]))
    answers = Answers(rule, trials, torch.tensor([0]))
    observed = answers.log_prob(answers.observed)
    torch.testing.assert_close(answers.log_prob(answers.observed.clone()), observed)

    every = torch.tensor(list(itertools.permutations(range(len(task.options)), task.picks)))
    chances = (answers.log_prob(every[:, None].squeeze(-1))[:, 0] / 3).exp()
    assert chances.sum() == pytest.approx(1, abs=1e-5)
    drawn = Answers(rule, trials, torch.zeros(20_000, dtype=torch.long)).sample()
    shares = (drawn.view(20_000, 1, -1) == every).all(-1).float().mean(0)
    assert shares == pytest.approx(chances, abs=0.012)
