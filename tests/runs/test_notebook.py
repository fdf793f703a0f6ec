"""A run as it is met in a notebook."""

from dataclasses import replace

import pandas as pd
import pytest

from pyro_vice import InputError, Run, export_run, load_run
from pyro_vice.diagnostics.checks import Check


def test_a_run_shows_its_finding_and_its_table_as_text(mixture):
    page = replace(mixture, names={"dim_1": "<b>size"})._repr_html_()
    assert "one continuum, one circle and two features" in page
    assert "&lt;b&gt;size" in page
    assert mixture.outlines()["dim_1"] in page


def test_every_table_of_the_folder_is_among_the_runs(fitted, run_folder):
    files = {file.stem: pd.read_csv(file) for file in run_folder.glob("*.csv")}
    for run in (fitted, load_run(run_folder)):
        assert {name: x.shape for name, x in run.tables.items()} == {
            name: x.shape for name, x in files.items()
        }
        pd.testing.assert_frame_equal(
            run.tables["embedding"], files["embedding"], check_dtype=False
        )


def test_only_a_failed_check_shows_advice():
    shown = [repr(Check("Chain", passed, "Seen.", "Refit.")) for passed in (True, None, False)]
    assert ["Refit" in text for text in shown] == [False, False, True]


def test_no_dimension_is_no_embedding_to_export(mixture, tmp_path):
    with pytest.raises(InputError, match="no embedding to export"):
        export_run(Run(mixture.posterior.select([])), tmp_path / "e.csv")
    assert not list(tmp_path.iterdir())
