import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from pyro_vice.identification.solvers import VARIANTS, sparse_codes


@st.composite
def problems(draw):
    """Weighted yes/no atoms and queries, often with more atoms than features."""
    random = np.random.default_rng(draw(st.integers(0, 10_000)))
    features = draw(st.integers(2, 30))
    weights = random.uniform(0.1, 1, features)
    atoms = (random.random((draw(st.integers(1, 50)), features)) < 0.4) * weights
    queries = (random.random((draw(st.integers(1, 2)), features)) < 0.4) * weights
    atoms[0, 0] = queries[:, 0] = weights[0]
    return atoms, queries, draw(st.sampled_from([0.02, 0.3, 0.7]))


@pytest.mark.parametrize("variant", ["lasso", "nonnegative"])
@given(problem=problems())
def test_the_lassos_meet_the_karush_kuhn_tucker_conditions(variant, problem):
    atoms, queries, penalty = problem
    for query, code in zip(queries, sparse_codes(atoms, queries, variant, penalty), strict=True):
        mu = penalty * (atoms @ query).max()
        slopes = atoms @ (query - code @ atoms) / mu
        assert code.any()
        assert slopes[code != 0] == pytest.approx(np.sign(code[code != 0]), abs=1e-5)
        assert (np.abs(slopes) if variant == "lasso" else slopes).max() <= 1 + 1e-5
        assert variant == "lasso" or code.min() >= 0


@given(problems())
def test_the_l1_error_code_closes_the_duality_gap(problem):
    atoms, queries, penalty = problem
    for query, code in zip(queries, sparse_codes(atoms, queries, "l1_error", penalty), strict=True):
        mu = penalty * (atoms @ (query > 0)).max()
        dual = linprog(-query, np.vstack([atoms, -atoms]), [mu] * 2 * len(atoms), bounds=(-1, 1))
        primal = np.abs(query - code @ atoms).sum() + mu * np.abs(code).sum()
        assert primal == pytest.approx(-dual.fun, abs=1e-6)


def test_only_the_plain_lasso_subtracts_an_atom():
    atoms, query = np.array([[1.0, 1], [0, 1]]), np.array([[1.0, 0]])
    assert sparse_codes(atoms, query, "lasso", 0.001)[0] == pytest.approx([1, -1], abs=0.01)
    assert sparse_codes(atoms, query, "nonnegative", 0.001)[0] == pytest.approx([0.5, 0], abs=0.01)


@pytest.mark.parametrize("variant", VARIANTS)
def test_an_empty_query_has_an_empty_code(variant):
    assert not sparse_codes(np.eye(3), np.zeros((1, 3)), variant, 0.1).any()
