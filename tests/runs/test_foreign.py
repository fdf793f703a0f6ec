"""Other tools' embeddings, and what a run says where its data cannot."""

import numpy as np
import pandas as pd
import pytest

from pyro_vice import InputError, export_run, load_run, simulate_choices
from pyro_vice.diagnostics import diagnose

ITEMS = list("uvwxyz")
TRIALS = [(0, 1, 3), (4, 5, 2), (2, 1, 5)]


@pytest.mark.parametrize("n_dimensions", [2, 9])
def test_dimensions_by_items_is_never_scored_as_items(command, tmp_path, n_dimensions):
    weights = np.zeros((n_dimensions, 6))
    weights[0, :3] = weights[1, 3:] = 2
    np.savetxt(matrix := tmp_path / "weights.txt", weights)
    np.savetxt(trials := tmp_path / "trials.txt", TRIALS)
    for name in ("evaluate", "predict"):
        message = command(name, matrix, trials, status=1).err
        assert "add --transposed" in message and "--unknown" not in message
    assert "accuracy 1.0000" in command("evaluate", matrix, trials, "--transposed").out
    for run in (load_run(matrix, items=ITEMS), load_run(matrix, items=ITEMS, transposed=True)):
        np.testing.assert_array_equal(run.embedding, weights.T)
    assert load_run(weights.T).score(TRIALS).accuracy == 1


def test_the_authors_unpruned_file(tmp_path, planted):
    np.savez(tmp_path / "parameters.npz", loc=planted, scale=np.full(planted.shape, 0.1))
    run = load_run(tmp_path / "parameters.npz")
    np.testing.assert_allclose(run.embedding, planted, rtol=1e-6)
    np.testing.assert_allclose(run.posterior.scale, 0.1)


@pytest.mark.parametrize(("items", "interval"), [(8000, None), (2001, 0.9)])
def test_similarities_that_would_take_too_long_are_refused(items, interval):
    run = load_run(np.ones((items, 2)))
    with pytest.raises(InputError, match="Choose some items with `subset`"):
        run.similarity_interval() if interval else run.similarity()


def test_a_label_with_a_line_break_is_not_listed_as_two(tmp_path):
    run = load_run(np.eye(3), items=["ice\ncream", "b", "c"])
    with pytest.raises(InputError, match="line break"):
        export_run(run, tmp_path / "s.npy", similarity="choice")
    assert not list(tmp_path.iterdir())


def test_a_run_remembers_the_ids_of_its_table_of_items(fit_plain, judgments):
    ids = np.arange(24) * 7 + 100
    table = pd.DataFrame({"id": ids, "name": judgments.items})
    run = fit_plain(ids[judgments.indices[:2000]], ids[judgments.indices[2000:2400]], items=table)
    assert run.items == judgments.items
    np.testing.assert_array_equal(run.read([[114, 100, 261]]).indices, [[2, 0, 23]])


def test_unconnected_sets_are_named_in_the_fit_and_its_checks(fit_plain, planted):
    halves = [simulate_choices(planted[start::2], 1500) for start in (0, 1)]
    run = fit_plain(halves)
    assert any("2 unconnected sets" in warning for warning in run.summary["warnings"])
    [check] = [check for check in diagnose(run).checks if check.name == "Connected items"]
    assert check.passed is False
