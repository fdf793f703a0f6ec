from functools import partial

import numpy as np
import pyro
import pyro.distributions as dist
import pytest
import torch

from pyro_vice import FitError, InputError, api, fit_embedding, load_run, simulate_choices
from pyro_vice.data.judgments import join
from pyro_vice.guides import MeanFieldNormal
from pyro_vice.inference import devices
from pyro_vice.inference.devices import choose_device
from pyro_vice.inference.langevin import Chain
from pyro_vice.inference.trainer import Trainer
from pyro_vice.models import FeaturePrior, HypothesisPrior, SpikeAndSlab, ViceModel

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")

PRIORS = [
    SpikeAndSlab(),
    dist.Laplace(0.0, 1.0),
    HypothesisPrior(np.ones((24, 1)), ["all"], 4),
    FeaturePrior(np.eye(24)),
]


CASES = [(prior, "odd-one-out", "dot") for prior in PRIORS]
CASES += [(None, task, "dot,remainder") for task in ("anchor", "rank", "pairs", "wide", "mixed")]
CASES += [(None, "odd-one-out", part) for part in ("distance", "temperature", "lapses")]


def judgments_of(planted, task):
    if task == "mixed":
        return join([judgments_of(planted, one) for one in ("anchor", "pairs")])
    shapes = {"rank": {"shown": 5, "picks": 2}, "wide": {"shown": 4, "task": "odd-one-out"}}
    return simulate_choices(planted, 60, **{"task": task} | shapes.get(task, {}))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("prior", "task", "likelihood"), CASES, ids=lambda x: str(x)[:14])
@pytest.mark.parametrize(("device", "default"), [("cpu", "meta"), ("meta", "cpu")])
def test_real_steps_keep_to_their_device(planted, prior, task, likelihood, device, default):
    """A tensor made without a device clashes, and reading a meta tensor, as a wait does, fails."""
    judged = judgments_of(planted, task)
    with pyro.validation_enabled(False):
        model = ViceModel(24, 4, prior, judged.design(False), device, likelihood)
        guide = MeanFieldNormal(model)
        trainer = Trainer(model, guide, judged, 30, seed=0, replay=True)
        chain = Chain(model, guide.sites, dict(guide.locs), 0, replay=True)
        chain.use(trainer.batches)
        trainer.batches[0]
        with torch.device(default):
            assert trainer.steps([0.01] * 3).device.type == device
            assert list(chain.run(4)) == [4]
    assert device == "meta" or chain.position.isfinite().all()


def test_a_gpu_that_fails_a_small_operation_is_not_used(monkeypatch, caplog):
    def fail(device):
        raise RuntimeError("no kernel image is available\nfor this device")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 8)
    monkeypatch.setattr(devices, "_try_out", fail)
    assert choose_device("auto", 7).type == "cpu"
    assert "no kernel image is available. The fit runs on the CPU" in caplog.text
    with pytest.raises(InputError, match=r"cuda:7 does not work.*`device=.cpu.`"):
        choose_device("cuda:7")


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


def test_jobs_take_the_gpus_in_turn(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(devices, "_try_out", lambda device: None)
    assert [choose_device("auto", job).index for job in range(4)] == [0, 1, 0, 1]
    assert choose_device("cuda:1", 0).index == 1
    with pytest.raises(InputError, match="finds 2 CUDA"):
        choose_device("cuda:2")


@needs_cuda
def test_the_loss_on_cuda_is_the_loss_on_the_cpu(judgments):
    weights, triplets = torch.randn(24, 4), torch.from_numpy(judgments.indices)
    totals = []
    for device in ("cpu", "cuda"):
        model = pyro.condition(ViceModel(24, 4, device=device), {"weights": weights.to(device)})
        totals.append(
            pyro.poutine.trace(model).get_trace(triplets.to(device)).log_prob_sum().item()
        )
    assert totals[0] == pytest.approx(totals[1], rel=1e-4)


@needs_cuda
@pytest.mark.parametrize("options", [{}, {"method": "spose"}, {"guide": "low-rank"}], ids=str)
def test_a_cuda_fit_repeats_and_opens_anywhere(planted, judgments, options, tmp_path):
    run, again = (fit_embedding(judgments, device="cuda", **options) for _ in range(2))
    assert run.summary["training"]["device"].startswith("cuda")
    assert np.corrcoef(planted.T, run.embedding.T)[:4, 4:].max(1).min() > 0.9
    assert np.array_equal(run.posterior.loc, again.posterior.loc)
    run.save(tmp_path)
    assert load_run(tmp_path).score(judgments) == run.score(judgments)
