"""Hinge losses, by the finite Newton method (Keerthi and DeCoste, 2005).

On the rows with positive loss a hinge is a plain residual. Solve that problem, move towards
its answer as far as helps, and repeat until those rows stop changing.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar

from .._problem import Monitor, Point, Problem
from .._types import Array

METHOD = "native:finite-newton"

_MAX_ROUNDS = 60


def solve_by_finite_newton(
    problem: Problem, monitor: Monitor, solve: Callable[[Problem], Point]
) -> Point:
    """The cost is linear in N, since `solve` compresses the rows of a tall problem."""
    n, p = problem.shape
    coef = np.zeros(p)
    shortfall = problem.shortfall(coef)
    rows = np.arange(0)
    for _ in range(_MAX_ROUNDS):
        before, rows = rows, np.flatnonzero(shortfall >= min(shortfall.max(), 0.0))
        if np.array_equal(rows, before):  # only rounding kept the last answer from settling
            break
        point = solve(replace(problem.take_rows(rows), inequality=False)).on_rows(rows, n)
        target = problem.shortfall(point.coef, rows)
        settled = (point.dual >= 0).all() and (np.delete(target, rows) <= 0).all()
        if settled or monitor.exhausted:
            break
        length = _best_length(problem, coef, point.coef - coef, shortfall, target - shortfall)
        if length < 1e-12:
            break
        coef = coef + length * (point.coef - coef)
        shortfall = shortfall + length * (target - shortfall)
    return point._replace(method=METHOD)


def _best_length(
    problem: Problem, coef: Array, step: Array, shortfall: Array, change: Array
) -> float:
    def objective(length: float) -> float:
        return problem.objective(
            coef + length * step, problem.violation(shortfall + length * change)
        )

    return float(minimize_scalar(objective, bounds=(0.0, 1.0), options={"xatol": 1e-13}).x)
