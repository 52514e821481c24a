"""Decide whether a hard problem has a solution, and prove it when it has none."""

import numpy as np
from scipy.optimize import nnls

from ._certificate import CONSISTENT, consistency
from ._design import row_norms
from ._norms import largest
from ._problem import NoSolution, Problem
from ._types import EPS, Array


def require_consistent(problem: Problem) -> None:
    """Raise NoSolution unless each dependent row's target follows from the others'."""
    basis, rhs, size = problem.space.basis, problem.rhs, np.abs(problem.rhs)
    if not basis.dependent.size:
        return
    spread = np.abs(basis.combination)
    mismatch = rhs[basis.dependent] - basis.combination @ rhs[basis.independent]
    each = consistency(size, problem.rhs_size)
    allowed = each[basis.dependent] + spread @ each[basis.independent]
    clashes = np.abs(mismatch) > allowed
    if clashes.any() and basis.independent.size:
        # y = X b carries the rounding of |X| |b|, which cancellation can leave far above |y|.
        coef = problem.space.solve(rhs)
        bound = problem.design.row_bound * (0.0 if coef is None else np.linalg.norm(coef))
        rounding = 16 * EPS * (bound[basis.dependent] + spread @ bound[basis.independent])
        clashes = np.abs(mismatch) > allowed + np.minimum(rounding, 1e-8 * size.max())
    if clashes.any():
        # Of the clear clashes, the one with the fewest rows explains the most.
        strength = clashes * np.abs(mismatch) / np.where(allowed > 0, allowed, 1.0)
        clear = strength >= 1e-3 * strength.max()
        worst = np.argmin(np.where(clear, np.count_nonzero(spread, axis=1), np.inf))
        raise NoSolution(basis.dependency(int(worst)) * np.sign(mismatch[worst]))


def require_separable(problem: Problem) -> None:
    """Raise NoSolution if some w >= 0 has [A, F]'w = 0 and <rhs, w> > 0 (Farkas)."""
    sizes = row_norms(problem.space.sketch)
    sizes[sizes == 0] = 1.0
    rows: Array = problem.space.sketch / sizes[:, None]
    rhs = problem.rhs / sizes
    rhs /= np.abs(rhs).max()
    if rows.shape[1] > rows.shape[0]:
        rows = np.asarray(np.linalg.qr(rows.T, mode="r")).T
    try:
        witness = _nearest_witness(np.column_stack([rows, rhs]))
    except RuntimeError:
        return  # undecided: the methods will fail to certify a point if there is none
    witness[witness < 16 * EPS * witness.max()] = 0.0
    cancels = np.linalg.norm(witness @ rows) <= 64 * EPS * witness.sum()
    if cancels and rhs @ witness > CONSISTENT * np.abs(rhs) @ witness:
        raise NoSolution(witness / sizes)


def _nearest_witness(rows: Array) -> Array:
    """argmin over w >= 0 of ‖rows'w - (0, ..., 0, 1)‖₂, on a growing set of the rows."""
    n, k = rows.shape
    target = np.append(np.zeros(k - 1), 1.0)
    chosen, witness = largest(rows[:, -1], 4 * k), np.zeros(n)
    while True:
        witness[chosen], distance = nnls(rows[chosen].T, target, maxiter=30 * (chosen.size + k))
        gains = rows @ (target - witness[chosen] @ rows[chosen])
        gains[chosen] = 0.0
        added = largest(gains, 2 * k)
        if distance <= 16 * EPS * witness.sum() or not gains.max() > 0:
            return witness
        chosen = np.union1d(chosen, added[gains[added] > 0])
