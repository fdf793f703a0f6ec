"""Every fast path against the plain rule, and the plain rule against enumeration by hand."""

import itertools
from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from pyro_vice.data.judgments import Design
from pyro_vice.data.tasks import Task
from pyro_vice.guides import MeanFieldNormal
from pyro_vice.inference.langevin import Chain
from pyro_vice.inference.trainer import Trainer
from pyro_vice.models import FeaturePrior, HypothesisPrior, ViceModel, kernel
from pyro_vice.models import rule as plain_rule
from pyro_vice.models.kernel import fused_log_answer, fused_prediction, suits_kernel
from pyro_vice.models.rule import Along, ChoiceRule, Term, added, distance, dot
from pyro_vice.models.together import kept_together
from pyro_vice.models.trials import Trials
from pyro_vice.planning.questions import random_trials
from pyro_vice.speed import sweep
from pyro_vice.threads import cores_to_kernel

TASKS = [Task("odd-one-out"), Task("anchor"), Task("odd-one-out", 5), Task("rank", 6, 3)]
TASKS += [Task("pairs")]


def case(task, richness, n_trials=50, width=5, size=0.6, seed=0, n_items=12):
    """A rule, its tensors, and trials: the paper's, one with a remainder, or one with people."""
    random, options = np.random.default_rng(seed), len(task.options)

    def leaf(*shape, low=-size, high=size):
        return torch.tensor(random.uniform(low, high, shape), dtype=torch.float32).requires_grad_()

    items = torch.tensor(random_trials(n_items, n_trials, random, task.size))
    x, signed, place, own = (leaf(n_items, columns) for columns in (width, 3, 9, 1))
    planes, gains = leaf(n_items, 2 * width), leaf(width, low=0.1, high=0.5)
    if richness == "paper":
        return ChoiceRule.of(x), [x], Trials(task, items)
    votes = torch.tensor(random.integers(1, 4, n_trials)).float()
    if richness == "remainder":
        terms = Term(x), Term(signed), Term(place, distance), Term(own, added)
        terms += (Along(planes, gains=gains),)
        lapse = leaf(low=0.01, high=0.4)
        return (
            ChoiceRule(terms, lapse=lapse),
            [x, signed, place, own, planes, gains, lapse],
            Trials(task, items, votes=votes),
        )
    more = [leaf(4, *shape, low=0.1, high=0.9) for shape in ([width], [9], [], [], [options])]
    terms = Term(x, dot, more[0]), Term(signed), Term(place, distance, more[1]), Term(own, added)
    more.append(leaf(4, width, low=0.1, high=0.9))
    terms += (Along(planes, weights=more[-1], gains=gains),)
    rule = ChoiceRule(terms, Design((task,), tuple("abcd")), more[2], {}, more[3], more[4])
    people, sides = random.integers(4, size=n_trials), random.random((n_trials, options)).argsort(1)
    trials = Trials(task, items, torch.tensor(people), torch.tensor(sides), votes)
    return rule, [x, signed, place, own, planes, gains, *more], trials


@given(
    st.sampled_from(TASKS),
    st.sampled_from(["paper", "remainder", "people"]),
    st.integers(1, 300),
    st.sampled_from([1, 16, 21]),
    st.sampled_from([0.1, 1.0, 3.0]),
    st.booleans(),
)
def test_the_kernel_equals_the_plain_rule(task, richness, count, width, size, weighted):
    rule, leaves, trials = case(task, richness, count, width, size)
    rows, votes = torch.arange(count).flip(0), 1 if trials.votes is None else trials.votes
    weights = torch.linspace(-1, 2, count) if weighted else torch.full((count,), 3.0)
    assert suits_kernel(rule, trials)
    fast, plain = fused_log_answer(rule, trials, rows), (rule.log_answer(trials) * votes)[rows]
    torch.testing.assert_close(fast, plain, atol=3e-4, rtol=1e-4)
    gradients = [torch.autograd.grad((x * weights).sum(), leaves) for x in (fast, plain)]
    torch.testing.assert_close(*gradients, atol=3e-3 * size, rtol=1e-3)
    torch.testing.assert_close(fused_prediction(rule, trials)[0], rule.log_chances(trials).exp())


def test_fetching_ahead_for_a_large_matrix_changes_no_bit(monkeypatch):
    rule, leaves, trials = case(TASKS[0], "remainder", 150)
    results = []
    for cached in (2**30, 0):
        monkeypatch.setattr("pyro_vice.models.kernel.CACHED_VALUES", cached)
        total = fused_log_answer(rule, trials, torch.arange(150)).sum()
        results.append([*torch.autograd.grad(total, leaves), *fused_prediction(rule, trials)])
    torch.testing.assert_close(*results, atol=0, rtol=0)


def test_the_matrix_of_all_pairs_equals_the_gather(monkeypatch):
    rule, _, trials = case(TASKS[0], "remainder", 200)
    by_matrix = rule.log_answer(trials)
    monkeypatch.setattr(plain_rule, "MAX_MATRIX_ITEMS", 0)
    torch.testing.assert_close(by_matrix, rule.log_answer(trials))


def test_the_kernel_is_not_chosen_for_a_rule_that_it_cannot_compute():
    rule, _, trials = case(TASKS[0], "paper")
    assert not suits_kernel(rule.with_dimensions(similarity=lambda a, b: dot(a, b) ** 2), trials)
    assert not suits_kernel(rule.replace(choose=lambda x: (2 * x).log_softmax(-1)), trials)


def test_the_kernel_gives_the_same_bits_on_any_number_of_threads():
    rule, leaves, trials = case(TASKS[0], "remainder", 70_000)
    gradients = []
    for threads in (1, 3):
        with cores_to_kernel(threads):
            total = fused_log_answer(rule, trials, torch.arange(70_000)).sum()
        gradients.append(torch.autograd.grad(total, leaves))
    torch.testing.assert_close(*gradients, atol=0, rtol=0)
    plain = torch.autograd.grad((rule.log_answer(trials) * trials.votes).sum(), leaves)
    torch.testing.assert_close(gradients[0], plain, atol=0.05, rtol=1e-3)


@pytest.mark.parametrize(
    ("items", "row"), [([0, 1, 12], 0), ([0, -1, 2], 0), ([0, 1, 2], 1), ([0, 1], 0)]
)
def test_the_kernel_refuses_what_is_out_of_range(items, row):
    rule = case(TASKS[0], "paper")[0]
    with pytest.raises(IndexError):
        fused_log_answer(rule, Trials(TASKS[0], torch.tensor([items])), torch.tensor([row]))


def test_a_fit_is_the_same_where_the_kernel_cannot_be_compiled(
    fit_plain, plain, judgments, monkeypatch, caplog
):
    def refuse(layout):
        raise RuntimeError("LLVM IR parsing error")

    monkeypatch.setattr(sweep, "compiled_sweep", refuse)
    monkeypatch.setattr(kernel, "compiled_sweep", refuse)
    monkeypatch.setattr(kernel, "can_compile", cache(sweep.can_compile.__wrapped__))
    slow = fit_plain(judgments)
    assert caplog.text.count("cannot be compiled: LLVM IR parsing error") == 1
    np.testing.assert_allclose(slow.history["loss"], plain.history["loss"], atol=0.01)
    np.testing.assert_allclose(slow.similarity("dot"), plain.similarity("dot"), atol=0.1)


@pytest.mark.parametrize(
    ("prior", "likelihood"),
    [
        (None, "dot,remainder"),
        (HypothesisPrior(np.ones((24, 1)), ["all"], 4), "distance,lapses"),
        (FeaturePrior(np.eye(24)), "temperature"),
    ],
)
def test_a_recorded_step_equals_pyros_own(judgments, prior, likelihood):
    ends = []
    for replay in (True, False):
        torch.manual_seed(0)
        model = ViceModel(24, 4, prior, likelihood=likelihood)
        guide = MeanFieldNormal(model)
        trainer = Trainer(model, guide, judgments, 2000, 0, replay=replay)
        loss = trainer.run([0.05] * 10)
        chain = Chain(model, guide.sites, dict(guide.locs), 0, replay)
        chain.use(trainer.batches)
        list(chain.run(12))
        ends.append((loss, guide.state_dict(), chain.position))
        assert not replay or (trainer._recording.fault, chain._recording.fault) == (None, None)
    torch.testing.assert_close(*ends, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("task", TASKS, ids=str)
def test_each_task_agrees_with_an_enumeration_and_sums_to_one(task):
    x, lapse = np.random.default_rng(0).normal(size=(task.size, 2)), 0.1
    s, everyone = x @ x.T, range(task.size)
    if task.name == "odd-one-out":  # the odd item is the one least like the others, in sum
        chances = softmax([s[i, i] - s[i].sum() for i in everyone])
        rows = [[*(j for j in everyone if j != i), i] for i in everyone]
        expected = (1 - lapse) * chances + lapse / task.size
    elif task.name == "pairs":
        rows = [[0, 1, 2, 3], [2, 3, 0, 1]]
        expected = (1 - lapse) * softmax([s[0, 1], s[2, 3]]) + lapse / 2
    else:
        rows, expected = [], []
        for picks in itertools.permutations(everyone[1:], task.picks):
            left, chance = list(everyone[1:]), 1
            for pick in picks:
                chance *= (1 - lapse) * softmax(s[0, left])[left.index(pick)] + lapse / len(left)
                left.remove(pick)
            rows.append([0, *picks, *left])
            expected.append(chance)
    rule = ChoiceRule.of(torch.tensor(x)).replace(lapse=torch.tensor(lapse).double())
    found = rule.log_answer(Trials(task, torch.tensor(rows))).exp().numpy()
    assert found == pytest.approx(expected)
    assert found.sum() == pytest.approx(1)


def test_a_ranking_of_two_options_is_the_anchor_task():
    rule, _, trials = case(Task("anchor"), "remainder")
    ranking = Trials(Task("rank", 3, picks=2), trials.items)
    assert torch.equal(rule.log_answer(ranking), rule.log_answer(trials))


def test_choice_similarity_follows_the_rule_on_both_paths():
    rule = case(TASKS[0], "remainder")[0]
    rows, slow = np.array([3, 0, 7]), rule.replace(choose=lambda x: x.log_softmax(-1))
    thirds = torch.tensor([[3, 7, k] for k in range(12) if k not in (3, 7)])
    expected = rule.log_answer(Trials(TASKS[0], thirds)).exp().mean().item()
    assert kept_together([rule], rows)[0, 2] == pytest.approx(expected, abs=1e-5)
    np.testing.assert_allclose(kept_together([slow], rows), kept_together([rule], rows), atol=1e-5)
