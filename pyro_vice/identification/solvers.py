"""The paper's three sparse codes. A row of `atoms` is a column of the paper's dictionary D.

    lasso         minimise  |y - D t|^2 / 2 + mu |t|_1
    nonnegative   the same, with t >= 0
    l1_error      minimise  |y - D t|_1 + mu |t|_1

The paper gives no mu. Here it is `penalty` times the loss's steepest slope at t = 0, so that one
value suits any scale of weights and any number of features.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog, nnls

from pyro_vice.errors import FitError
from pyro_vice.identification.collocation import Floats

VARIANTS = ("lasso", "nonnegative", "l1_error")

_ATOMS_A_ROUND = 16
_TOLERANCE = 1e-6


def sparse_codes(atoms: Floats, queries: Floats, variant: str, penalty: float) -> Floats:
    """Return the coefficients t of each query, as queries x atoms."""
    if variant == "nonnegative":
        return _nonnegative_codes(atoms, queries, penalty)
    if variant == "lasso":
        parts = _nonnegative_codes(np.vstack([atoms, -atoms]), queries, penalty)
        return parts[:, : len(atoms)] - parts[:, len(atoms) :]
    mus = penalty * np.abs(np.sign(queries) @ atoms.T).max(axis=1)
    codes = np.zeros((len(queries), len(atoms)))
    # y = D t + e, with t and e each split into a positive and a negative part.
    dictionary, errors = sparse.csc_array(atoms.T), sparse.eye_array(atoms.shape[1])
    constraints = sparse.hstack([dictionary, -dictionary, errors, -errors], format="csc")
    for row in np.flatnonzero(mus > 0):
        codes[row] = _least_absolute_code(constraints, queries[row], mus[row])
    return codes


def _nonnegative_codes(atoms: Floats, queries: Floats, penalty: float) -> Floats:
    """Solve on a few atoms, then add those that break the optimality conditions, until none does.

    Coordinate descent would do without the rounds, but crawls when instances are nearly alike.
    """
    slopes = queries @ atoms.T
    mus = penalty * slopes.max(axis=1)
    codes = np.zeros_like(slopes)
    tried = np.zeros(codes.shape, dtype=bool)
    rows = np.flatnonzero(mus > 0)
    current = slopes[rows]
    while len(rows):
        excess = np.where(tried[rows], 0, current / mus[rows, None] - 1)
        is_open = excess.max(axis=1) > _TOLERANCE
        rows = rows[is_open]
        for row, excesses in zip(rows, excess[is_open], strict=True):
            worst = np.argsort(-excesses)[: max(_ATOMS_A_ROUND, tried[row].sum() // 2)]
            tried[row, worst[excesses[worst] > 0]] = True
            some = tried[row]
            codes[row, some] = _small_nonnegative_code(atoms[some], slopes[row, some] - mus[row])
        current = (queries[rows] - sparse.csr_array(codes[rows]) @ atoms) @ atoms.T
    return codes


def _small_nonnegative_code(atoms: Floats, gains: Floats) -> Floats:
    """Minimise |D t|^2 / 2 - gains . t over t >= 0.

    Its dual is a least-distance problem, which is one non-negative least squares (Lawson and
    Hanson's reduction). That holds for dependent atoms too.
    """
    gram = atoms @ atoms.T
    size, gain = gram.diagonal().max(), gains.max()
    root = np.linalg.cholesky(gram / size + 1e-12 * np.eye(len(gram))).T
    target = np.zeros(len(gram) + 1)
    target[-1] = 1
    weights, _ = nnls(np.vstack([root, gains / gain]), target, maxiter=100 * len(gram))
    return weights / (1 - weights @ gains / gain) * gain / size


def _least_absolute_code(constraints: sparse.csc_array, query: Floats, mu: float) -> Floats:
    # The dual is smaller but so degenerate on yes/no data that it takes several times longer.
    atom_count = constraints.shape[1] // 2 - len(query)
    costs = np.repeat([mu, 1.0], [2 * atom_count, 2 * len(query)])
    solution = linprog(
        costs, A_eq=constraints, b_eq=query, method="highs-ds", options={"presolve": False}
    )
    if not solution.success:
        raise FitError(
            f"The linear programme failed: {solution.message} Use another variant or penalty."
        )
    return solution.x[:atom_count] - solution.x[atom_count : 2 * atom_count]
