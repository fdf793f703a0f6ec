"""The paper's three sparse codes. A row of `atoms` is a column of the paper's dictionary D.

    lasso         minimise  |y - D t|^2 / 2 + mu |t|_1
    nonnegative   the same, with t >= 0
    l1_error      minimise  |y - D t|_1 + mu |t|_1

The paper gives no mu. Here it is `penalty` times the loss's steepest slope at t = 0, so that one
value suits any scale of weights and any number of features.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from sklearn import config_context
from sklearn.linear_model import enet_path

from pyro_vice.errors import FitError
from pyro_vice.identification.collocation import Floats

VARIANTS = ("lasso", "nonnegative", "l1_error")

_MAX_GRAM_ATOMS = 4_000


def sparse_codes(atoms: Floats, queries: Floats, variant: str, penalty: float) -> Floats:
    """The coefficients t of each query, as queries x atoms."""
    slopes = (np.sign(queries) if variant == "l1_error" else queries) @ atoms.T
    mus = penalty * (slopes if variant == "nonnegative" else np.abs(slopes)).max(axis=1)
    codes = np.zeros_like(slopes)
    solvable = np.flatnonzero(mus > 0)
    if variant == "l1_error":
        constraints = _signed_parts(atoms)
        for row in solvable:
            codes[row] = _least_absolute_code(constraints, queries[row], mus[row])
        return codes

    design = np.asfortranarray(atoms.T)
    use_gram = len(queries) > 1 and len(atoms) <= _MAX_GRAM_ATOMS
    gram = atoms @ atoms.T if use_gram else False
    # Checking the same parameters for every query would take as long as solving.
    with config_context(skip_parameter_validation=True):
        for row in solvable:
            _, path, _ = enet_path(
                design,
                np.ascontiguousarray(queries[row]),
                l1_ratio=1.0,
                alphas=[mus[row] / len(design)],  # scikit-learn averages the loss over features
                precompute=gram,
                Xy=slopes[row] if use_gram else None,
                positive=variant == "nonnegative",
                check_input=False,
                tol=1e-5,
                max_iter=100_000,
            )
            codes[row] = path[:, 0]
    return codes


def _signed_parts(atoms: Floats) -> sparse.csc_array:
    """y = D t + e, with t and e each split into a positive and a negative part."""
    dictionary, errors = sparse.csc_array(atoms.T), sparse.eye_array(atoms.shape[1])
    return sparse.hstack([dictionary, -dictionary, errors, -errors], format="csc")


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
