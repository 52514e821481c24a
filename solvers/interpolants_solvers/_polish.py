"""Move a point onto the hard constraints, row by row."""

import numpy as np

from ._problem import Point, Problem
from ._types import Array

# A term this small beside the others in its row is rounding, not signal.
_NEGLIGIBLE = 1e-11


def polish(problem: Problem, point: Point) -> Point:
    """Refine the coefficients; at a vertex, only those that are not zero."""
    if problem.width or not np.isfinite(point.coef).all() or not point.coef.any():
        return point
    coef = point.coef.copy()
    support = np.arange(coef.size)
    if problem.q == 1 and np.count_nonzero(coef) <= problem.shape[0]:
        support = np.flatnonzero(coef)
        problem = problem.with_matrix(problem.design.columns(support))
    part = coef[support]
    if problem.inequality:
        shortfall = problem.shortfall(part)
        near = 1e3 * max(shortfall.max(), _NEGLIGIBLE * np.abs(problem.rhs).max())
        problem = problem.take_rows(np.flatnonzero(shortfall >= min(-near, shortfall.max())))
    for _ in range(2):
        correction = problem.space.solve(problem.shortfall(part))
        if correction is not None:
            part = part + correction
    coef[support] = _without_noise(problem, part)
    return point._replace(coef=coef)


def _without_noise(problem: Problem, coef: Array) -> Array:
    """Zero the entries that keep a row with target 0 from being met: only 0 meets it exactly."""
    design, spans = problem.design, list(problem.design.spans())
    negligible = np.abs(coef) < _NEGLIGIBLE * np.abs(coef).max()
    while (negligible & (coef != 0)).any():
        sizes = np.sum([abs(design.block(s)) @ np.abs(coef[s]) for s in spans], axis=0)
        violation = np.abs(problem.violation(problem.shortfall(coef)))
        unmet = (problem.rhs_size == 0) & (violation > _NEGLIGIBLE * sizes)
        touching = np.concatenate([abs(design.block(s)).T @ unmet for s in spans]) > 0
        if not (touching & negligible & (coef != 0)).any():
            break
        coef = np.where(touching & negligible, 0.0, coef)
    return coef
