import os
import time
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import psutil
import pyro
import pyro.distributions as dist
import pytest
import torch

from pyro_vice import (
    FitError,
    InputError,
    api,
    fit_embedding,
    load_run,
    read_triplets,
    simulate_choices,
)
from pyro_vice.data.judgments import join
from pyro_vice.errors import RunFolderError
from pyro_vice.guides import MeanFieldNormal
from pyro_vice.inference import devices
from pyro_vice.inference.devices import GPU_ROWS, choose_device
from pyro_vice.inference.langevin import Chain, large_batches
from pyro_vice.inference.problem import Fit
from pyro_vice.inference.trainer import Trainer
from pyro_vice.models import FeaturePrior, HypothesisPrior, SpikeAndSlab, ViceModel
from pyro_vice.posterior.coordinates import coordinates
from pyro_vice.workflow import jobs
from pyro_vice.workflow.preparation import prepare

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")

PRIORS = [
    SpikeAndSlab(),
    dist.Laplace(0.0, 1.0),
    HypothesisPrior(np.ones((24, 1)), ["all"], 4),
    FeaturePrior(np.eye(24)),
]


RATED = "similarity", "dissimilarity", "arrangement", "sort"
WHOLE, EVERY_KIND = "dot,own,remainder", (False, True)

# The prior, the task, the likelihood, the number of features, and which continua are circles.
CASES = [(prior, "odd-one-out", "dot", 4, ()) for prior in PRIORS]
CASES += [(None, task, WHOLE, 4, ()) for task in ("anchor", "rank", "pairs", "wide", "mixed")]
CASES += [(None, "odd-one-out", part, 4, ()) for part in ("distance", "temperature", "lapses")]
CASES += [(None, "odd-one-out", "dot,own", 0, closed) for closed in ((), (False,), EVERY_KIND)]
CASES += [(None, task, "dot,own", 4, EVERY_KIND) for task in ("odd-one-out", *RATED)]
CASES += [(None, task, f"{WHOLE},people", 4, EVERY_KIND) for task in ("anchor", "similarity")]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda x: "-".join(str(y)[:14] for y in x))


def judgments_of(planted, task):
    if task == "mixed":
        return join([judgments_of(planted, one) for one in ("anchor", "pairs")])
    if task in RATED:
        return read_triplets(answers_of(planted, task, 3))
    shapes = {"rank": {"shown": 5, "picks": 2}, "wide": {"shown": 4, "task": "odd-one-out"}}
    judged = simulate_choices(planted, 60, **{"task": task} | shapes.get(task, {}))
    return replace(judged, participants=np.resize(["ann", "bob", "cy"], 60))


def answers_of(planted, task, people):
    """Each person sees the planted features through noise, and rates, arranges or sorts them."""
    random, tables = np.random.default_rng(0), {}
    pairs = np.array(np.triu_indices(len(planted), 1))
    for person in range(people):
        view = planted.to_numpy() + random.normal(0, 0.3, planted.shape)
        if task == "sort":
            columns = {"item": planted.index, "pile": view.argmax(1)}
        elif task == "arrangement":
            columns = {"item": planted.index, "x": view @ [1, 0, -1, 0], "y": view @ [0, 1, 0, -1]}
        else:
            rating = (3 + (view @ view.T)[*pairs]).round().clip(1, 7)
            columns = {"item_1": planted.index[pairs[0]], "item_2": planted.index[pairs[1]]}
            columns[task] = rating if task == "similarity" else 8 - rating
        tables[person] = pd.DataFrame(columns)
    return pd.concat(tables, names=["participant", None]).reset_index("participant")


def trainer_and_chain(planted, case, device, replay=True):
    prior, task, likelihood, features, closed = case
    judged = judgments_of(planted, task)
    model = ViceModel(24, 4, prior, judged.design("people" in likelihood), device, likelihood)
    model = model.with_dimensions(model.dimensions[:features], closed)
    guide = MeanFieldNormal(model)
    trainer = Trainer(model, guide, judged, len(judged) // 2, seed=0, replay=replay)
    chain = Chain(model, guide.sites, dict(guide.locs), 0, replay=replay)
    chain.use(trainer.batches)
    trainer.batches[0]
    return trainer, chain


@pytest.mark.filterwarnings("ignore")
@each_case
@pytest.mark.parametrize(("device", "default"), [("cpu", "meta"), ("meta", "cpu")])
def test_real_steps_keep_to_their_device(planted, case, device, default):
    """A tensor made without a device clashes, and reading a meta tensor, as a wait does, fails."""
    with pyro.validation_enabled(False):
        trainer, chain = trainer_and_chain(planted, case, device)
        with torch.device(default):
            assert trainer.steps([0.01] * 3).device.type == device
            assert list(chain.run(4)) == [4]
    assert device == "meta" or chain.position.isfinite().all()


def test_the_sampler_takes_a_batch_in_pieces_of_bounded_size(judgments, planted):
    judged = join([judgments, judgments_of(planted, "anchor")[:7]])
    model, sizes = ViceModel(24, 4, None, judged.design(False), likelihood=WHOLE), []

    def watched(trials, rows):
        sizes.append(sum(map(len, rows)))
        return model(trials, rows)

    guide = MeanFieldNormal(model)
    chain = Chain(watched, guide.sites, dict(guide.locs), 0, replay=False)
    chain.use(batches := large_batches(judged, model.design, chain))
    whole, chain.most_rows = chain.gradient(batches[0]), 1100
    assert chain.gradient(batches[0]).numpy() == pytest.approx(whole.numpy(), rel=1e-3, abs=1e-3)
    assert sizes == [5007, *[1007] * 5]


def test_a_gpu_that_fails_a_small_operation_is_not_used(monkeypatch, caplog):
    def fail(device):
        raise RuntimeError("no kernel image is available\nfor this device")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 8)
    monkeypatch.setattr(devices, "_try_out", fail)
    assert choose_device("auto", GPU_ROWS, 7).type == "cpu"
    assert "no kernel image is available. The fit runs on the CPU" in caplog.text
    with pytest.raises(InputError, match=r"cuda:7 does not work.*`device=.cpu.`"):
        choose_device("cuda:7", 100)


def test_a_full_gpu_gives_one_message_and_the_checkpoint_survives(
    fit_plain, plain, judgments, tmp_path, monkeypatch
):
    real = Trainer.run

    def run(self, rates):
        if self.step >= 100:
            raise torch.cuda.OutOfMemoryError("CUDA out of memory")
        return real(self, rates)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "run", run)
        patch.setattr(api, "Runner", partial(api.Runner, checkpoint_every=0))
        with pytest.raises(FitError, match=r"Out of memory.*`batch_size`"):
            fit_plain(judgments, out=tmp_path)
    assert list(tmp_path.glob(".checkpoints/*.state.npz"))
    assert fit_plain(judgments, out=tmp_path, resume=True).embedding.equals(plain.embedding)
    assert load_run(tmp_path).embedding.equals(plain.embedding)


@pytest.fixture
def two_gpus(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(devices, "_try_out", lambda device: None)


def test_jobs_take_the_gpus_in_turn_unless_the_study_is_small(two_gpus):
    assert [choose_device("auto", GPU_ROWS, job).index for job in range(4)] == [0, 1, 0, 1]
    assert choose_device("auto", GPU_ROWS - 1).type == "cpu"
    assert choose_device("cuda:1", 100).index == 1
    with pytest.raises(InputError, match="finds 2 CUDA"):
        choose_device("cuda:2", 100)


@pytest.mark.parametrize(
    ("settings", "workers", "seeds", "processes"),
    [
        ({"device": "cuda"}, 8, 6, 2),
        ({"device": "cuda"}, None, 2, 2),
        ({"device": "cuda:1"}, 8, 6, 1),
        ({"device": "cpu", "prior": torch.distributions.Normal(0.0, 1.0)}, 2, 2, 2),
    ],
)
def test_each_gpu_has_one_process_and_none_keeps_a_gpu_or_a_users_code(
    two_gpus, judgments, monkeypatch, tmp_path, settings, workers, seeds, processes
):
    def work(key, _, number=None, **__):
        (tmp_path / str(os.getpid())).touch()
        deadline = time.monotonic() + 60
        while len(list(tmp_path.iterdir())) < processes and time.monotonic() < deadline:
            time.sleep(0.05)
        return key, {"place": (os.getpid(), number)}

    monkeypatch.setattr(jobs, "_work", work)
    monkeypatch.setattr(Fit, "from_arrays", lambda arrays, job: arrays["place"])
    monkeypatch.setattr(jobs, "LARGE_STUDY", 100)
    problem = prepare(judgments, **settings).problem
    places = set(jobs.Runner(workers).run([problem.varied("", seed=k) for k in range(seeds)]))
    assert len(places) == len(dict(places)) == len({gpu for _, gpu in places}) == processes
    assert not any(psutil.pid_exists(pid) for pid, _ in places if pid != os.getpid())


def test_a_run_is_not_resumed_on_another_kind_of_device(
    fit_plain, judgments, tmp_path, monkeypatch
):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(devices, "GPU_ROWS", 100)
    monkeypatch.setattr(devices, "_try_out", lambda device: pytest.fail("a context was opened"))
    monkeypatch.setattr(jobs, "fit_once", interrupt)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with pytest.raises(KeyboardInterrupt):
        fit_plain(judgments, out=tmp_path)
    np.savez(tmp_path / ".checkpoints" / "fit.state.npz")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    with pytest.raises(RunFolderError, match="device was cuda, not cpu"):
        fit_plain(judgments, out=tmp_path, resume=True)


@needs_cuda
@each_case
def test_the_gradient_on_cuda_is_the_gradient_on_the_cpu(planted, case):
    gradients = []
    for device in ("cpu", "cuda"):
        trainer, chain = trainer_and_chain(planted, case, device)
        values = np.random.default_rng(0).normal(0, 0.5, len(chain.position))
        chain.gradient(trainer.batches[0])
        chain.position.copy_(torch.from_numpy(values))
        gradients.append(chain.gradient(trainer.batches[1]).cpu().numpy())
        assert chain._recording.fault is None
    assert gradients[1] == pytest.approx(gradients[0], rel=2e-3, abs=2e-3)


@needs_cuda
@each_case
def test_a_cuda_graph_trains_as_pyro_does(planted, case):
    losses = []
    for replay in (False, True):
        torch.manual_seed(0)
        with pyro.validation_enabled(False):
            trainer, _ = trainer_and_chain(planted, case, "cuda:0", replay)
            losses.append([trainer.run([0.01] * 3) for _ in range(2)])
    assert trainer._recording.fault is None
    assert losses[1] == pytest.approx(losses[0], rel=1e-4)


@needs_cuda
def test_a_default_cuda_fit_finds_a_continuum_a_circle_and_features(mixture):
    run = fit_embedding(simulate_choices(mixture, 8000), device="cuda")
    assert run.summary["training"]["device"].startswith("cuda")
    assert sorted(run.posterior.kinds) == sorted(mixture.posterior.kinds)
    true, found = (coordinates(x.posterior) for x in (mixture, run))
    left = true - true.mean(0)
    assert (np.linalg.lstsq(found - found.mean(0), left)[1] / (left**2).sum(0)).max() < 0.15


@needs_cuda
def test_a_cuda_fit_of_peoples_ratings_finds_the_features(planted):
    run = fit_embedding(answers_of(planted, "similarity", 12), people=True, device="cuda")
    assert np.corrcoef(planted.T, run.embedding.loc[planted.index].T)[:4, 4:].max(1).min() > 0.9
    assert len(run.tables["participants"]) == 12


@needs_cuda
@pytest.mark.parametrize("options", [{}, {"method": "spose"}, {"guide": "low-rank"}], ids=str)
def test_a_cuda_fit_repeats_and_opens_anywhere(planted, judgments, options, tmp_path):
    run, again = (fit_embedding(judgments, device="cuda", **options) for _ in range(2))
    assert run.summary["training"]["device"].startswith("cuda")
    assert np.corrcoef(planted.T, run.embedding.T)[:4, 4:].max(1).min() > 0.9
    assert np.array_equal(run.posterior.loc, again.posterior.loc)
    run.save(tmp_path)
    assert load_run(tmp_path).score(judgments) == run.score(judgments)
