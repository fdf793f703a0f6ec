"""Later draws are predicted from a recording, which must change nothing."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyro
import torch

from pyro_vice.guides import MeanFieldNormal
from pyro_vice.inference.candidates import Candidate
from pyro_vice.inference.devices import isolated
from pyro_vice.inference.trainer import Trainer
from pyro_vice.models import SpikeAndSlab, ViceModel
from pyro_vice.models.priors import Prior
from pyro_vice.posterior.frozen import Posterior
from pyro_vice.posterior.mixing import similarity_draws


def test_a_prior_that_derives_its_weights_can_be_compared(judgments):
    class Derived(Prior):
        def __call__(self, n_items, dimensions):
            return 1 * super().__call__(n_items, dimensions)

    scores = []
    for prior in Prior(SpikeAndSlab()), Derived(SpikeAndSlab()):
        with isolated(torch.device("cpu")):
            torch.manual_seed(0)
            model = ViceModel(24, 4, prior)
            trainer = Trainer(model, MeanFieldNormal(model), judgments, 2000, 0)
            scores.append(Candidate(trainer, judgments, 0.1, 10).foresight)
    np.testing.assert_allclose(*scores, rtol=0.01)


def test_a_recording_waits_for_a_fit_in_another_thread():
    posterior = Posterior(np.ones((3, 1)), np.ones((3, 1)), tuple("abc"))
    with pyro.validation_enabled(True), ThreadPoolExecutor() as pool:
        with isolated(torch.device("cpu")):
            drawn = pool.submit(similarity_draws, posterior, 2)
            time.sleep(0.5)
        assert drawn.result().shape == (2, 3)
        assert pyro.distributions.util.is_validation_enabled()
