"""q = 2: the dual is a quadratic in the Gram matrix A A'."""

import numpy as np
from scipy.linalg import solve_triangular

from .._normal_equations import NormalEquations
from .._problem import Monitor, Point, Problem
from ._nonnegative import nonnegative_minimum

METHOD = "native:gram"


def solve_by_gram(problem: Problem, monitor: Monitor) -> Point | None:
    """Minimise λ'(A A' + width² I)λ / 2 - <rhs, λ>; then b = A'λ."""
    design, rhs, free = problem.design, problem.rhs, problem.free
    gram = design.row_gram
    if problem.width:
        gram = gram + problem.width**2 * np.eye(rhs.size)
    monitor.record(METHOD, 0.0)
    if problem.inequality:
        dual = nonnegative_minimum(gram, rhs, free)
        return None if dual is None else Point(design.rmatvec(dual), dual, METHOD)
    factor = NormalEquations(gram, free) if problem.width else problem.space.gram_factor
    dual, _ = factor.solve(rhs)
    return Point(design.rmatvec(dual), dual, METHOD)


def solve_by_ridge(problem: Problem, monitor: Monitor) -> Point:
    """Soft equalities with more rows than columns, where b = A'λ would cancel: find b itself."""
    p = problem.shape[1]
    rows = np.hstack([problem.design.columns(), problem.free])
    stacked = np.vstack([rows, problem.width * np.eye(p, rows.shape[1])])
    basis, triangle = np.linalg.qr(stacked)
    fit = problem.rhs @ basis[: len(rows)]
    monitor.record("native:ridge", 0.0)
    coef = solve_triangular(triangle, fit, check_finite=False)[:p]
    return Point(coef, problem.rhs - basis[: len(rows)] @ fit, "native:ridge")
