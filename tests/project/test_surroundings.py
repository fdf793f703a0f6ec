"""Results do not depend on what a caller has set in torch for code of their own."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pyro.distributions as dist
import pytest
import torch

import pyro_vice
from pyro_vice.models import SpikeAndSlab


@contextmanager
def float64():
    torch.set_default_dtype(torch.float64)
    try:
        yield
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.fixture(scope="module")
def work(judgments, planted, fitted):
    few = replace(judgments[:600], participants=np.array(list("abcd") * 150))
    short = {"epochs": 30, "dimensions": 4, "folds": 0, "sampler_steps": 20, "draws": 4}
    short["pruning"] = "none"
    renamed = replace(few, items=("new", *few.items[1:]))

    def results():
        run = pyro_vice.fit_embedding(few, people=True, **short)
        own = [
            pyro_vice.fit_embedding(few, prior=prior, likelihood="dot", halves="none", **short)
            for prior in (SpikeAndSlab(), dist.Normal(0.0, 0.5))
        ]
        return {
            "embeddings": [each.embedding for each in (run, *own)],
            "people": run.tables["participants"].select_dtypes(float),
            "predictions": [each.predict(few).filter(like="p_odd") for each in (run, fitted)],
            "similarity": fitted.similarity(),
            "verdicts": pyro_vice.hypothesis_verdicts(few, planted[["a"]])["effect"],
            "placed": pyro_vice.place_items(fitted, renamed).embedding,
            "simulated": pyro_vice.simulate_choices(fitted, 50).indices,
        }

    return results, results()


@pytest.mark.parametrize("surroundings", [float64, torch.no_grad, torch.inference_mode])
def test_fits_and_predictions_are_as_usual(work, surroundings):
    results, usual = work
    with surroundings():
        found = results()
    assert np.isfinite(usual["predictions"]).all()
    for name, values in found.items():
        np.testing.assert_allclose(values, usual[name], atol=1e-3, err_msg=name)
