"""A recording gives what its step gives, or gives way to the step."""

import gc
import weakref

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pyro_vice.speed import program
from pyro_vice.speed.tape import Replayed

INPUTS = [torch.tensor([1.0, 2.0]) * factor for factor in (1, -3, 5)]


def with_a_used_constant_changed(x, constant):
    fresh = torch.ones(2)
    product = x * fresh
    return product + fresh.add_(1)


STEPS = {
    "item": lambda x, constant: x * x.sum().item(),
    "branch": lambda x, constant: x if x.sum() > 0 else -x,
    "tolist": lambda x, constant: x * (2 * x).tolist()[0],
    "numpy": lambda x, constant: x * float(x.detach().numpy()[0]),
    "asarray": lambda x, constant: x * float(np.sum(np.asarray(x))),
    "constant's own change": lambda x, constant: x * constant.add_(1).square(),
    "change through a view": lambda x, constant: x * constant[:1].mul_(2).exp(),
    "sum into a constant": lambda x, constant: x * constant.add_(x),
    "sum into fresh zeros": lambda x, constant: x * torch.zeros(2).add_(x),
    "used constant changed": with_a_used_constant_changed,
    "shape changed in place": lambda x, constant: (2 * x).unsqueeze_(1) + x,
    "sum of truth values": lambda x, constant: x * ((x >= 0) + (x >= -4)),
}


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_a_step_that_a_recording_would_freeze_runs_as_it_is(step):
    ours, theirs = torch.ones(2), torch.ones(2)
    replayed = Replayed(lambda x: [step(x, ours)], ())
    for x in INPUTS:
        assert torch.equal(replayed(x)[0], step(x, theirs))


@pytest.mark.parametrize("read", [torch.exp, lambda constant: np.exp(constant.tolist()[0])])
def test_a_constant_may_change_between_steps(read):
    constant = torch.zeros(2)
    replayed = Replayed(lambda x: [x * read(constant)], ())
    for x in INPUTS:
        torch.testing.assert_close(replayed(x)[0], x * constant.exp())
        constant += 1


def test_a_plain_step_runs_once_and_follows_its_state():
    state, constant, calls = torch.ones(2), torch.ones(2), []

    def step(x):
        calls.append(constant.tolist())
        return [x * state + torch.ones(2).mul_(2) * constant]

    replayed = Replayed(step, [state])
    for x in INPUTS:
        assert torch.equal(replayed(x)[0], x * state + 2)
        state += 1
    assert len(calls) == 1


@pytest.mark.parametrize("broken", [None, lambda function: None], ids=["recording", "replay"])
def test_a_recorder_that_fails_gives_way(broken, monkeypatch):
    monkeypatch.setattr(program, "_binding", broken)
    replayed = Replayed(lambda x: [x.erf()], ())
    assert all(torch.equal(replayed(x)[0], x.erf()) for x in INPUTS)
    assert "TypeError" in replayed.fault


def test_a_later_call_leaves_an_earlier_result_alone():
    replayed = Replayed(lambda x: [(x * x[1:, None].expand(2, 2) + x[:, None]).T.flatten()], ())
    results = [replayed(x)[0] for x in INPUTS]
    assert [result.tolist() for result in results[:2]] == [[3, 4, 5, 6], [15, 12, 33, 30]]
    assert replayed.fault is None


def test_a_steps_own_error_is_raised():
    with pytest.raises(IndexError):
        Replayed(lambda x: [x[2]], ())(INPUTS[0])


@given(st.integers(0, 4), st.integers(1, 5), st.sampled_from([1, 900]), st.integers(0, 99))
def test_arithmetic_from_a_table_equals_torchs(rows, columns, times, seed):
    random = torch.Generator().manual_seed(seed)
    matrix, row = (
        torch.rand(*size, generator=random) for size in ([rows * times, columns], [columns])
    )
    matrix.requires_grad_()

    def step(x):
        shifted = torch.addcmul(row, matrix, x).sub(row, alpha=0.5).square() / (2 - x)
        joined = torch.cat([shifted, -matrix.reciprocal()[:, :1], matrix.exp().pow(1.5)], dim=1)
        total = joined.sum(0).log1p().nan_to_num().sum() + joined.T[1:].clone().mul_(3).sum(
            (-2, -1)
        )
        return [joined, joined.sum(1, keepdim=True), *torch.autograd.grad(total, matrix)]

    replayed, results = Replayed(step, [matrix]), []
    for _ in range(3):
        x = torch.rand(columns, generator=random)
        results.append((replayed(x), step(x)))
        matrix.data.add_(0.1)
    torch.testing.assert_close(*zip(*results, strict=True), rtol=1e-3, atol=1e-4)
    assert replayed.fault is None


FUNCTIONS = {
    **{name: getattr(torch, name) for name in ("exp", "log", "log1p", "sqrt", "relu", "sigmoid")},
    "softplus": torch.nn.functional.softplus,
    "clamp": lambda x: x.clamp(-1, 2) + x.clamp(min=0.5) * x.clamp(max=3),
    "a truth value that torch reads": lambda x: x.masked_fill(x >= 1, 7) * x.where(x <= 2, -x),
}


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_a_tables_functions_and_their_slopes_equal_torchs(function):
    def step(x):
        values = function(x := x.clone().requires_grad_())
        return [values, *torch.autograd.grad(values.sum(), x)]

    replayed = Replayed(step, ())
    edges = torch.tensor([0, 1e-9, 0.3, 1, 2, 25, 80, -1e-9, -0.3, -1, -25, -80])
    for x in torch.linspace(-3, 3, len(edges)), edges:
        torch.testing.assert_close(replayed(x), step(x), rtol=2e-5, atol=1e-6, equal_nan=True)
    assert replayed.fault is None


def test_a_recording_that_is_dropped_frees_its_tensors_at_once():
    constant = torch.ones(2)
    replayed, held = (
        Replayed(lambda x, constant=constant: [x * constant], ()),
        weakref.ref(constant),
    )
    gc.disable()
    try:
        replayed(INPUTS[0])
        del replayed, constant
        assert held() is None
    finally:
        gc.enable()
