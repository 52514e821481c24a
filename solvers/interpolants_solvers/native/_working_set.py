"""q near 1 and q = inf: run the interior-point method on the few columns that are in doubt.

Near q = 1 all but about N coefficients vanish; at q = inf all but about N sit at a bound.
A rough dual from a smooth q tells which, and pricing the rest corrects its mistakes.
"""

import math
from dataclasses import replace

import numpy as np

from .._norms import largest, lq_norm, unit_power
from .._problem import Monitor, Point, Problem
from .._types import Array
from ._interior_point import METHOD, InteriorPoint
from ._quasi_newton import rough_dual

# The gaps at which the other columns are priced: a missing one shows early, when
# restarting is cheap.
_FIRST_PRICING = 1e-3


def solve_on_large_columns(
    problem: Problem, start: Array | None, monitor: Monitor, accuracy: float
) -> Point:
    """q near 1: keep the columns where |A'λ| is largest."""
    design, (n, p) = problem.design, problem.shape
    if problem.width:
        dual = problem.starting_dual(start)
        z = design.rmatvec(dual)
    else:
        dual, z = rough_dual(replace(problem, q=1.1), start, monitor, 1e-2, 20)
    columns = largest(np.abs(z), 3 * n)
    while True:
        solver = InteriorPoint(problem.with_matrix(design.columns(columns)), dual, monitor)
        for gap in (_FIRST_PRICING, accuracy):
            solver.run(gap)
            dual = solver.point.dual
            z = design.rmatvec(dual)
            scores = np.abs(z) / problem.dual_norm(z[columns], dual)
            scores[columns] = 0.0
            missing = _missing(scores, problem.dual_q, gap)
            if missing:
                break
        if not missing or monitor.exhausted:
            coef = np.zeros(p)
            coef[columns] = solver.point.coef
            return Point(coef, dual, METHOD)
        columns = np.union1d(
            columns, largest(scores, min(max(2 * missing, n // 2 + 1), columns.size))
        )


def _missing(scores: Array, dual_q: float, gap: float) -> int:
    """How many columns would change the answer, given |z_j| / ‖z‖_q' for those left out."""
    if dual_q == math.inf:
        return int(np.count_nonzero(scores > 1))
    loads = unit_power(np.minimum(scores, 1.0), dual_q - 1)
    return int(np.count_nonzero(loads > gap / scores.size)) if loads.sum() > gap else 0


def solve_on_small_columns(
    problem: Problem, start: Array | None, monitor: Monitor, accuracy: float
) -> Point:
    """q = inf: keep the columns where A'λ is near zero, and add up the rest with their signs."""
    design, (n, p) = problem.design, problem.shape
    sizes = np.sqrt(design.column_squares)
    dual, z = rough_dual(replace(problem, q=5.0), start, monitor, 1e-2, 20)
    signs = np.where(z < 0, -1.0, 1.0)
    columns = largest(-np.abs(z) / sizes, int(1.5 * math.sqrt(n * p)))
    while True:
        signs[columns] = 0.0
        matrix = np.column_stack([design.columns(columns), design.matvec(signs)])
        solver = InteriorPoint(problem.with_matrix(matrix), dual, monitor)
        for gap in (_FIRST_PRICING, accuracy):
            solver.run(gap)
            dual = solver.point.dual
            z = design.rmatvec(dual)
            agreement = np.where(signs == 0, np.inf, signs * z)
            missing = int(np.count_nonzero(agreement < -accuracy * lq_norm(z, 1) / p))
            if missing:
                break
        if not missing or monitor.exhausted:
            coef = signs * solver.point.coef[-1]
            coef[columns] = solver.point.coef[:-1]
            return Point(coef, dual, METHOD)
        columns = np.union1d(columns, largest(-agreement / sizes, max(4 * missing, n)))
