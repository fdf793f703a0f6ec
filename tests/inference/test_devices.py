import numpy as np
import pyro
import pyro.distributions as dist
import pytest
import torch
from pyro.infer import Trace_ELBO

from pyro_vice import InputError, fit_embedding, load_run
from pyro_vice.guides import MeanFieldNormal
from pyro_vice.inference.devices import choose_device
from pyro_vice.inference.trainer import Trainer
from pyro_vice.models import FeaturePrior, HypothesisPrior, SpikeAndSlab, ViceModel

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")

PRIORS = [
    SpikeAndSlab(),
    dist.Laplace(0.0, 1.0),
    HypothesisPrior(np.ones((24, 1)), ["all"], 4),
    FeaturePrior(np.eye(24)),
]


@pytest.mark.parametrize("prior", PRIORS, ids=lambda prior: type(prior).__name__)
def test_a_step_makes_no_tensor_on_the_default_device(judgments, prior):
    model = ViceModel(24, 4, prior)
    trainer = Trainer(model, MeanFieldNormal(model), judgments, 1000, seed=0)
    with torch.device("meta"), pyro.validation_enabled(False):
        assert np.isfinite(trainer.run([0.01] * 2))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("prior", PRIORS, ids=lambda prior: type(prior).__name__)
def test_model_and_guide_run_on_a_device_that_the_host_cannot_read(judgments, prior):
    """Reading a value of a meta tensor fails, so this finds any wait for the device."""
    with pyro.validation_enabled(False):
        model = ViceModel(24, 4, prior, device="meta")
        guide = MeanFieldNormal(model)
        trainer = Trainer(model, guide, judgments, 1000, seed=0)
        arguments = trainer.triplets, trainer.batches[0]
        ((model_trace, guide_trace),) = Trace_ELBO()._get_traces(model, guide, arguments, {})
        (guide_trace.log_prob_sum() - model_trace.log_prob_sum()).backward()
        assert guide.loc.grad.is_meta
        trainer.optimiser.step(0.1)


def test_jobs_take_the_gpus_in_turn(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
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
