import numpy as np
import pyro
import pyro.distributions as dist
import pytest
import torch
from pyro.infer.autoguide import AutoNormal
from scipy import stats

from pyro_vice import (
    FitError,
    InputError,
    NoDimensionsError,
    Settings,
    load_run,
    read_triplets,
    simulate_choices,
)
from pyro_vice.data.example import example_features
from pyro_vice.data.judgments import Design
from pyro_vice.guides import MeanFieldNormal
from pyro_vice.inference.adam import Adam
from pyro_vice.inference.assembly import build_model, searching_guide
from pyro_vice.inference.batches import Batches
from pyro_vice.inference.fitting import fit_once
from pyro_vice.posterior import importance
from pyro_vice.workflow.preparation import prepare


def best_matches(truth, run):
    count = truth.shape[1]
    return np.corrcoef(truth.T, run.embedding.T)[:count, count:].max(1)


@pytest.mark.parametrize("task", ["odd-one-out", "anchor"])
def test_a_planted_sparse_embedding_is_recovered(fit_plain, task):
    random = np.random.default_rng(0)
    truth = (random.random((80, 6)) < 0.25) * random.uniform(1, 2, (80, 6))
    run = fit_plain(simulate_choices(truth, 30_000, task=task))
    assert len(run.dimensions) == 6
    assert best_matches(truth, run).min() > 0.9
    assert (np.diff(importance(run.posterior)) <= 0).all()
    assert run.summary["warnings"] == []


@pytest.mark.parametrize(("n_items", "n_trials"), [(16, 3000), (100, 20_000)])
def test_random_choices_yield_no_dimension(fit_plain, n_items, n_trials):
    with pytest.raises(NoDimensionsError, match="too few"):
        fit_plain(simulate_choices(np.zeros((n_items, 1)), n_trials))


def test_a_seed_decides_the_result_and_the_callers_state_is_untouched(fit_plain, judgments, plain):
    before = torch.get_rng_state(), set(pyro.get_param_store().keys())
    other = fit_plain(judgments, seed=1)
    assert np.array_equal(fit_plain(judgments).posterior.loc, plain.posterior.loc)
    assert not np.array_equal(other.posterior.loc, plain.posterior.loc)
    assert torch.equal(torch.get_rng_state(), before[0])
    assert set(pyro.get_param_store().keys()) == before[1]


@pytest.mark.parametrize(
    "options",
    [
        {"prior": "laplace-spike-and-slab"},
        {"prior": "laplace"},
        {"prior": "normal"},
        {"guide": "point"},
        {"guide": "low-rank"},
        {"guide": AutoNormal},
        {"prior": dist.Exponential(3.0), "guide": "point"},
        {"prior": dist.Normal(torch.zeros(24, 16), 0.5), "dimensions": 16},
        {"method": "spose"},
        {"pruning": "clusters"},
        {"pruning": "threshold"},
        {"recipe": "paper", "epochs": 15, "learning_rate": 0.03, "dimensions": 12},
    ],
    ids=str,
)
def test_other_models_find_the_truth_and_can_be_stored(
    fit_plain, plain, planted, judgments, options, tmp_path
):
    run = fit_plain(judgments, **options)
    assert best_matches(planted, run).min() > 0.8
    if "pruning" in options:  # only the default rule goes on to try new dimensions
        assert "grow" in set(plain.history["stage"]) - set(run.history["stage"])
        assert len(run.dimensions) == planted.shape[1]
    else:
        assert run.history["loss"].iloc[-1] != plain.history["loss"].iloc[-1]
    guide = options.get("guide", "point" if "method" in options else None)
    assert run.posterior.is_point == (guide == "point")
    assert (run.posterior.draws is not None) == (guide in ("low-rank", AutoNormal))
    run.save(tmp_path)
    assert load_run(tmp_path).score(judgments) == run.score(judgments)


@pytest.mark.parametrize(
    ("options", "density"),
    [
        ({"prior": "normal", "scale": 0.7}, stats.norm(0, 0.7).pdf),
        ({"prior": "laplace", "scale": 0.4}, stats.laplace(0, 0.4).pdf),
        ({"method": "spose", "l1": 2}, stats.laplace(0, 0.5).pdf),
        (
            {"prior": "laplace-spike-and-slab", "spike": 0.1, "slab": 2, "pi": 0.3},
            lambda x: 0.3 * stats.laplace(0, 0.1).pdf(x) + 0.7 * stats.laplace(0, 2).pdf(x),
        ),
    ],
)
def test_a_named_prior_has_its_density(judgments, options, density):
    problem, values = prepare(judgments, **options).problem, torch.linspace(-2, 2, 9)
    prior = build_model(problem, problem.resolved(), torch.device("cpu")).prior.distribution
    assert prior.log_prob(values).exp().numpy() == pytest.approx(density(values), rel=1e-4)


def test_every_stage_resumes_to_the_same_bits(judgments):
    problem, states = prepare(judgments[:1500], sampler_steps=40).problem, {}

    def keep(schedule):
        if schedule.can_save:
            states[schedule.position.stage] = {k: v.copy() for k, v in schedule.state().items()}

    whole = fit_once(problem, watcher=keep)
    assert set(states) == {"explore", "cool", "grow", "refit"}
    for state in states.values():
        resumed = fit_once(problem, resume=state)
        assert np.array_equal(resumed.posterior.loc, whole.posterior.loc)
        assert np.array_equal(resumed.full.draws, whole.full.draws)
        assert resumed.history == whole.history


def test_the_papers_settings_and_start(judgments):
    settings = Settings(recipe="paper").resolve(24, 4500)
    paper = {"dimensions": 100, "learning_rate": 0.001, "epochs": 1000, "batch_size": 128}
    paper |= {"spike": 0.125, "slab": 1.0, "pi": 0.4, "draws": 50, "pruning": "clusters"}
    assert {name: getattr(settings, name) for name in paper} == paper
    torch.manual_seed(0)
    model = build_model(prepare(judgments).problem, settings, torch.device("cpu"))
    guide = searching_guide(model, MeanFieldNormal, settings)
    assert guide.loc.var().item() == pytest.approx(2 / 100, rel=0.1)
    assert torch.allclose(guide.scale.log(), -1 / guide.loc.std())


def test_warnings_name_the_setting_to_raise(fit_plain, judgments):
    warnings = " ".join(fit_plain(judgments, epochs=10, dimensions=2).summary["warnings"])
    assert "Raise `epochs`" in warnings
    assert "Raise `dimensions`" in warnings


def test_a_diverging_loss_is_named(fit_plain, judgments, recwarn):
    with pytest.raises(FitError, match=r"diverged.*`learning_rate`"):
        fit_plain(judgments, learning_rate=1000)
    assert not recwarn


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"spike": 1.0, "slab": 1.0}, "narrower than the slab"),
        ({"pi": 1.0}, "`pi` must be between 0 and 1"),
        ({"pi": float("nan")}, "`pi` must be between 0 and 1"),
        ({"device": "cuda:99"}, "CUDA"),
        ({"dimensions": 10**9}, "limits"),
        ({"prior": "normal", "spike": 0.1}, "no effect"),
        ({"method": "spose", "pruning": "evidence"}, "prunes by magnitude"),
        ({"sead": 1}, "'seed'"),
    ],
)
def test_bad_settings_are_refused(fit_plain, judgments, options, message):
    with pytest.raises(InputError, match=message):
        fit_plain(judgments, **options)


def test_adam_takes_torchs_steps():
    ours, theirs = (torch.linspace(-1, 2, 7, requires_grad=True) for _ in range(2))
    adam, stock = Adam({"x": ours}, 0.99), torch.optim.Adam([theirs], 0.1, (0.9, 0.99))
    for _ in range(20):
        stock.zero_grad()
        theirs.pow(4).sum().backward()
        adam.step(0.1, *torch.autograd.grad(ours.pow(4).sum(), ours))
        stock.step()
    torch.testing.assert_close(ours, theirs)


def test_an_epoch_repeats_no_trial_and_those_left_over_come_in_the_next_shuffle(judgments):
    batches = Batches(judgments[:103], Design(), 10, 0, torch.device("cpu"))
    first, later = (torch.stack([batches[at + k][0] for k in range(11)]) for at in (0, 110))
    assert first.shape == later.shape == (11, 9)
    assert len(first.unique()) == len(later.unique()) == 99
    assert torch.cat([first, later]).unique().tolist() == list(range(103))


def test_the_markers_shapes_and_colours_are_found(fit_plain, real_data):
    run = fit_plain(read_triplets(real_data / "lab" / "markers16_odd.csv"))
    groups = {frozenset(items) for items in run.top_items(4).values()}
    ids = np.arange(16).reshape(4, 4).astype(str)  # a row or a column shares a shape or a colour
    assert {frozenset(members) for members in (*ids, *ids.T)} <= groups


def test_a_small_study_keeps_its_real_dimensions_at_no_cost_in_prediction(fit_plain):
    truth = example_features()
    few, test = simulate_choices(truth, 2000), simulate_choices(truth, 10_000, seed=1)
    pruned, unpruned = fit_plain(few), fit_plain(few, pruning="none")
    assert 8 <= len(pruned.dimensions) <= truth.shape[1]
    assert pruned.score(test).cross_entropy < unpruned.score(test).cross_entropy + 0.02


def test_a_signal_that_is_slow_to_catch_is_found(fit_plain, real_data):
    shapes = read_triplets(real_data / "lab" / "shapes300_anchor.csv")
    run = fit_plain(shapes, validation_fraction=0.6)
    assert run.summary["scores"]["validation"]["accuracy"] > 0.8


@pytest.mark.parametrize(
    ("pruning", "count"), [("evidence", 3), ("clusters", 3), ("threshold", 2), ("none", 8)]
)
def test_each_pruning_rule_keeps_its_own_share_of_a_fit(fit_plain, pruning, count):
    """Two groups have ten items, and one has fewer than the threshold of five."""
    truth = np.repeat(2 * np.eye(3), [10, 10, 4], axis=0)
    run = fit_plain(simulate_choices(truth, 5000), pruning=pruning, dimensions=8)
    assert len(run.dimensions) == count
    assert (best_matches(truth, run) > 0.9).tolist() == [True, True, count > 2]


def test_a_setting_of_the_spike_is_refused_beside_a_prior_object(judgments):
    with pytest.raises(InputError, match=r"spike.* has no effect"):
        prepare(judgments, prior=dist.Normal(0.0, 1.0), spike=0.2)
