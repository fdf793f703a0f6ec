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
from sklearn.linear_model import enet_path

from pyro_vice.errors import FitError
from pyro_vice.identification.collocation import Floats

VARIANTS = ("lasso", "nonnegative", "l1_error")

_MAX_GRAM_ATOMS = 4_000
_ATOMS_A_ROUND = 24


def sparse_codes(atoms: Floats, queries: Floats, variant: str, penalty: float) -> Floats:
    """The coefficients t of each query, as queries x atoms."""
    slopes = (np.sign(queries) if variant == "l1_error" else queries) @ atoms.T
    mus = penalty * (slopes if variant == "nonnegative" else np.abs(slopes)).max(axis=1)
    codes = np.zeros_like(slopes)
    solvable = np.flatnonzero(mus > 0)
    if variant == "l1_error":
        for row in solvable:
            codes[row] = _least_absolute_code(atoms, queries[row], mus[row])
        return codes

    design = np.asfortranarray(atoms.T)
    use_gram = len(queries) > 1 and len(atoms) <= _MAX_GRAM_ATOMS
    gram = atoms @ atoms.T if use_gram else False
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


def _least_absolute_code(atoms: Floats, query: Floats, mu: float) -> Floats:
    """Solve the dual, max y.z with |z| <= 1 and |D'z| <= mu, whose multipliers are the code.

    Few atoms are used, so their constraints are added only once they are violated.
    """
    used = np.zeros(len(atoms), dtype=bool)
    code = np.zeros(len(atoms))
    dual = np.sign(query)
    while True:
        excess = np.where(used, 0, np.abs(atoms @ dual) / mu - 1)
        worst = np.argsort(-excess)[: max(_ATOMS_A_ROUND, used.sum() // 2)]
        if excess[worst[0]] <= 1e-7:
            return code
        used[worst[excess[worst] > 0]] = True
        count = used.sum()
        touched = atoms[used].any(axis=0)
        # Slack variables carry the bounds on D'z, which halves the rows.
        solution = linprog(
            np.concatenate([-query[touched], np.zeros(count)]),
            A_eq=sparse.csc_array(np.hstack([atoms[used][:, touched], -np.eye(count)])),
            b_eq=np.zeros(count),
            bounds=np.repeat([[-1, 1], [-mu, mu]], [touched.sum(), count], axis=0),
            method="highs-ds",
            options={"presolve": False},
        )
        if not solution.success:
            raise FitError(
                f"The linear programme failed: {solution.message} Use another variant or penalty."
            )
        dual[touched] = solution.x[:-count]
        code[used] = -solution.eqlin.marginals
