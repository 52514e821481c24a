"""Ill-conditioned margins: find the support vectors, and solve them as equalities.

Equalities can be whitened and inequalities cannot, so this reaches data that defeats the
normal equations.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._problem import Monitor, Point, Problem
from .._types import EPS, Array

METHOD = "native:active-set"


def solve_by_active_set(
    problem: Problem, guess: Array, monitor: Monitor, solve: Callable[[Problem], Point]
) -> Point:
    """Lawson and Hanson's method on the dual, from the rows where `guess` is not small."""
    n, p = problem.shape
    dual = problem.starting_dual(guess)
    dual[dual < 1e-9 * dual.max()] = 0.0
    rows = np.flatnonzero(dual)
    point = Point(np.zeros(p), dual, METHOD)
    for _ in range(2 * min(n, p) + 20):
        if monitor.exhausted or not rows.size:
            break
        part = replace(problem.take_rows(rows), inequality=False)
        if part.space.is_well_conditioned or not part.space.basis.dependent.size:
            point = solve(part).on_rows(rows, n)
            target = point.dual / (problem.rhs @ point.dual)
            direction, longest = target - dual, 1.0
        else:  # along a dependency A'λ stands still, so follow it uphill until a row leaves
            direction, longest = np.zeros(n), np.inf
            direction[rows] = part.space.basis.dependency(0)
            gain = problem.rhs @ direction
            direction *= -1.0 if gain < 0 or (gain == 0 and direction.min() >= 0) else 1.0
        limits = np.where(direction < 0, dual / -direction, np.inf)
        if limits.min() < longest:
            dual = np.maximum(dual + limits.min() * direction, 0.0)
            dual[limits.argmin()] = 0.0
            rows = rows[rows != limits.argmin()]
            continue
        if longest == np.inf:
            break
        dual = target
        broken = problem.shortfall(point.coef, rows)
        broken -= 16 * EPS * np.abs(problem.rhs).max() + np.abs(broken[rows]).max()
        if not broken.max() > 0:
            break
        rows = np.union1d(rows, broken.argmax())
    return point._replace(method=METHOD)
