"""Other tools, each in several settings. Every function returns coefficients."""

from functools import partial

import cvxpy as cp
import numpy as np
from scipy.optimize import linprog
from sklearn.linear_model import lars_path
from sklearn.svm import LinearSVC


def cvxpy(X, y, q):
    """The call that researchers write, on each back end that takes it."""

    def solve(solver):
        b = cp.Variable(X.shape[1])
        try:
            cp.Problem(cp.Minimize(cp.norm(b, q)), [X @ b == y]).solve(solver=solver)
        except cp.SolverError:
            return None
        return b.value

    solvers = ["CLARABEL", "ECOS", "SCS", *["HIGHS"] * (q in (1, np.inf))]
    return {f"cvxpy, {s}": partial(solve, s) for s in solvers if s in cp.installed_solvers()}


def highs(X, y, q, margins=False):
    """HiGHS without a modelling layer, in the compact form of each programme."""
    n, p = X.shape

    def solve(method):
        run = partial(linprog, method=method, options={"presolve": False})
        if q == np.inf:  # max t subject to X u = t y, |u| <= 1
            cost, bounds = np.append(np.zeros(p), -1), [(-1, 1)] * p + [(0, None)]
            u = run(cost, A_eq=np.column_stack([X, -y]), b_eq=np.zeros(n), bounds=bounds).x
            return u[:-1] / u[-1]
        if margins:
            rows = y[:, None] * X
            parts = run(np.ones(2 * p), A_ub=np.hstack([-rows, rows]), b_ub=-np.ones(n)).x
        else:
            parts = run(np.ones(2 * p), A_eq=np.hstack([X, -X]), b_eq=y).x
        return parts[:p] - parts[p:]

    return {f"HiGHS, {m}": partial(solve, f"highs-{m}") for m in ("ds", "ipm")}


def lars(X, y, q):
    columns = np.asfortranarray(X)
    options = {"method": "lasso", "max_iter": 10**5, "return_path": False}
    return {"lars_path": lambda: lars_path(columns, y, **options)[2]}


def lstsq(X, y, q):
    return {"numpy lstsq": lambda: np.linalg.lstsq(X, y)[0]}


def liblinear(X, y, q):
    def solve(loss):
        return LinearSVC(C=1e6, loss=loss, dual=True, fit_intercept=False).fit(X, y).coef_[0]

    return {f"liblinear, {loss}": partial(solve, loss) for loss in ("hinge", "squared_hinge")}


def skglm(X, y, alpha):
    from skglm.experimental import SqrtLasso

    columns = np.asfortranarray(X)

    def solve(tol):
        return SqrtLasso(alpha=alpha, tol=tol, fit_intercept=False).fit(columns, y).coef_

    solve(1e-4)  # numba compiles on first use
    return {f"skglm, tol={tol:g}": partial(solve, tol) for tol in (1e-4, 1e-8)}


def piqp(X, y, q):
    """The dual programme, max <y, λ> subject to |X'λ| <= 1, in its dense solver. Returns λ."""
    import piqp

    def solve():
        (n, p), solver = X.shape, piqp.DenseSolver()
        solver.setup(np.zeros((n, n), order="F"), -y, None, None, X.T, -np.ones(p), np.ones(p))
        solver.solve()
        return solver.result.x

    return {"piqp": solve}


def daqp(X, y, q):
    """The same programme, by its active-set method with proximal steps."""
    import daqp

    rows, ones = np.ascontiguousarray(X.T), np.ones(X.shape[1])
    return {"daqp": lambda: daqp.solve(None, -y, rows, ones, -ones, eps_prox=1.0)[0]}
