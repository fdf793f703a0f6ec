import os
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import pyro_vice
from pyro_vice.cli import main
from pyro_vice.posterior.frozen import Posterior

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("PYRO_VICE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no human data in {folder}; set PYRO_VICE_DATA")
    return folder


@pytest.fixture(scope="session")
def planted():
    """24 items in 4 overlapping groups."""
    values = np.kron(np.eye(4), np.full((6, 1), 1.8))
    values[[0, 6, 12, 18], [1, 2, 3, 0]] = 1.2
    return pd.DataFrame(values, [f"item{row:02}" for row in range(24)], list("abcd"))


@pytest.fixture(scope="session")
def mixture():
    """A run of 36 items with a continuum, a circle and two features, made without a fit."""
    random, size = np.random.default_rng(0), 36
    columns = np.linspace(-1.7, 1.7, size), np.arange(size) * np.pi / size
    columns += (np.where(np.arange(size) < 12, 1.6, -0.2),) * 2
    loc = np.column_stack([random.permutation(column) for column in columns])
    sites = {"continuum_gain": np.full((1, 2), 2.0), "continuum_reach": np.full((1, 2), 3.0)}
    posterior = Posterior(
        loc,
        np.full_like(loc, 0.03),
        tuple(f"item{row:02}" for row in range(size)),
        sites=sites,
        axes=dict.fromkeys(sites, ("continuum",)),
        kinds=("continuum", "circle", "feature", "feature"),
    )
    return pyro_vice.Run(posterior)


@pytest.fixture(scope="session")
def judgments(planted):
    return pyro_vice.simulate_choices(planted, 5000)


@pytest.fixture(scope="session")
def fit_plain():
    """The paper's VICE alone, with its validation rows left out: much the quickest fit."""
    return partial(pyro_vice.fit_embedding, likelihood="dot", folds=0, halves="none")


@pytest.fixture(scope="session")
def plain(fit_plain, judgments):
    return fit_plain(judgments)


@pytest.fixture(scope="session")
def fitted(judgments):
    """The default model, with fewer folds and steps."""
    return pyro_vice.fit_embedding(judgments, folds=1, sampler_steps=800)


@pytest.fixture(scope="session")
def study_file(judgments, tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "study.csv"
    labels = np.array(judgments.items)[judgments.indices]
    pd.DataFrame(labels, columns=["pair_1", "pair_2", "odd"]).to_csv(path, index=False)
    return path


@pytest.fixture
def run_folder(fitted, tmp_path):
    fitted.save(tmp_path / "run")
    return tmp_path / "run"


@pytest.fixture
def command(capsys):
    """Run `pyro-vice` in this process, check its status, and return what it printed."""

    def run(*arguments, status=0):
        capsys.readouterr()
        actual = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert actual == status, printed.err
        return printed

    return run


@pytest.fixture(scope="module")
def browser():
    program = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if program is None and not os.environ.get("PYRO_VICE_NEEDS_BROWSER"):
        pytest.skip("no Chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    return browser.new_page()
