"""Margins on tall data: solve on a few rows, add those that break, and repeat."""

from collections.abc import Callable

import numpy as np

from .._norms import largest
from .._problem import Monitor, Point, Problem


def solve_by_row_generation(
    problem: Problem, monitor: Monitor, solve: Callable[[Problem], Point]
) -> Point:
    """At most about p rows are support vectors, so no N x N matrix is ever needed."""
    n, p = problem.shape
    batch = 2 * p + 16
    sizes = np.maximum(problem.design.row_bound, 1e-3 * problem.design.row_bound.mean())
    broken = problem.shortfall(np.zeros(p))
    sides = np.sign(problem.free.sum(axis=1))
    # The hardest row of each class keeps the first subproblem from being trivial.
    hardest = [np.argmax(np.where(sides == side, broken, -np.inf)) for side in np.unique(sides)]
    needy = np.flatnonzero(broken > 0)
    rows = np.union1d(needy[:: max(needy.size // batch, 1)], hardest)
    while True:
        part = problem.take_rows(rows)
        point = solve(part)
        rest = problem.rhs - problem.design.matvec(point.coef)
        broken = (rest - problem.free.sum(axis=1) * part.best_offset(rest[rows])) / sizes
        # The subproblem meets its own rows only to its tolerance; ask no more of the others.
        allowed = 0.0 if problem.width else max(broken[rows].max(), 0.0)
        broken[rows] = -np.inf
        if not broken.max() > allowed or monitor.exhausted:
            return point.on_rows(rows, n)
        rows = np.union1d(rows, largest(broken, min(batch, int(np.sum(broken > allowed)))))
