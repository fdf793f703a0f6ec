import pandas as pd
import pytest

from pyro_vice import export_run, fit_embedding, simulate_choices


@pytest.fixture(scope="module")
def empty(judgments):
    run = fit_embedding(judgments[:7], sampler_steps=100, folds=0)
    assert not run.dimensions
    return run


def test_its_dimensions_alone_simulate_guessing(empty):
    counts = simulate_choices(empty.dimensions_alone(), 3000).distinct.counts.sum(0)
    assert counts / 3000 == pytest.approx([1 / 3] * 3, abs=0.04)


def test_its_choice_similarities_have_intervals(empty, tmp_path):
    files = export_run(empty, tmp_path / "s.csv", similarity="choice", interval=0.9, draws=5)
    _, lower, upper = (pd.read_csv(file, index_col=0) for file in files)
    assert lower.iloc[0, 1] < upper.iloc[0, 1]
