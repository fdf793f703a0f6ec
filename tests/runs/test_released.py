"""Run folders that releases wrote from simulated data. They must never be regenerated.

Release b18fe77 wrote those in `format_1`, and f22e228 those in `format_2`. Each `predicted` table
holds what that release predicted. Only the folders of the input files were taken out of them.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pyro_vice import load_run
from pyro_vice.report.page import write_report

HERE = Path(__file__).parent


def each(pattern):
    found = sorted(HERE.glob(pattern))
    return pytest.mark.parametrize("path", found, ids=lambda x: x.relative_to(HERE).as_posix())


def table(path, **options):
    return pd.read_csv(path, keep_default_na=False, **options)


@each("format_*/*/predicted*.csv")
def test_a_released_run_predicts_as_it_did_and_again_once_saved(path, tmp_path):
    then, folder = table(path), path.parent
    load_run(folder).save(tmp_path)
    for run in (load_run(folder), load_run(tmp_path)):
        if folder.parent.name == "format_1":
            shown = then.iloc[:, :3].to_numpy()
        else:
            shown = run.split.train[np.arange(len(then))]
        model = run.dimensions_alone() if path.stem.endswith("dimensions") else run
        now = model.predict(shown, average=folder.name == "seeds")
        pd.testing.assert_frame_equal(now, then, atol=1e-5, check_dtype=False)


@each("format_*/*")
def test_a_released_run_opens_whole_and_gives_a_report(path, tmp_path):
    run = load_run(path)
    np.testing.assert_allclose(run.embedding, table(path / "embedding.csv", index_col=0), 1e-6)
    assert run.history["step"].iloc[-1] == run.summary["training"]["steps"]
    assert run.unpruned.loc.shape == (12, run.summary["settings"]["dimensions"])
    assert len(run.seeds) == (2 if (path / "seeds.npz").exists() else 0)
    for name in ("participants", "groups", "hypothesis"):
        if (file := path / f"{name}.csv").exists():
            then = pd.read_csv(file).select_dtypes(float).dropna(axis=1, how="all")
            np.testing.assert_allclose(run.tables[name][then.columns], then, rtol=1e-3, atol=1e-4)
    write_report(run, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("<article") == len(run.dimensions)


def test_labels_names_and_scores_of_format_1_are_kept():
    run = load_run(HERE / "format_1" / "named")
    assert run.items[:2] == ("007", "=1+1")
    assert run.dimensions[0] == "first"
    assert run.consensus.loc.shape == run.posterior.loc.shape
    stored = run.summary["scores"]["validation"]["cross_entropy"]
    assert run.score(run.split.validation).cross_entropy == pytest.approx(stored, abs=0.01)
