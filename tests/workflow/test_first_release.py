"""Calls that the first release accepted."""

import shutil
from pathlib import Path

import pyro.distributions as dist
import pytest

from pyro_vice import RunFolderError, fit_embedding, load_run
from pyro_vice.workflow.preparation import prepare

RELEASED = Path(__file__).parents[1] / "runs" / "released" / "default"


def test_a_spike_beside_a_prior_object_is_only_warned_of(judgments):
    study = prepare(judgments, prior=dist.Normal(0.0, 1.0), spike=0.2)
    assert study.problem.resolved().spike is None
    assert "`spike` has no effect on a prior given as an object." in study.warnings


def test_resuming_recognises_a_folder_of_format_1(tmp_path):
    folder, then = shutil.copytree(RELEASED, tmp_path / "run"), load_run(RELEASED)
    train, validation = then.split.train, then.split.validation
    same = {"out": folder, "resume": True, "dimensions": 6}
    assert fit_embedding(train, validation, **same).embedding.equals(then.embedding)
    with pytest.raises(RunFolderError, match="the data differ"):
        fit_embedding(train[::-1], validation, **same)
    with pytest.raises(RunFolderError, match="likelihood was None, not distance"):
        fit_embedding(train, validation, likelihood="distance", **same)
