"""Move a point onto the hard constraints, row by row."""

import numpy as np

from ._norms import largest, lq_norm
from ._problem import Point, Problem
from ._types import Array

# A term this small beside the others in its row is rounding, not signal.
_NEGLIGIBLE = 1e-11


def polish(problem: Problem, point: Point) -> Point:
    """Refine the coefficients; at a vertex, only those that are not zero."""
    if problem.width or not np.isfinite(point.coef).all() or not point.coef.any():
        return point
    coef, n = point.coef, problem.shape[0]
    if problem.inequality:
        shortfall = problem.shortfall(coef)
        near = 1e3 * max(shortfall.max(), _NEGLIGIBLE * np.abs(problem.rhs).max())
        problem = problem.take_rows(np.flatnonzero(shortfall >= min(-near, shortfall.max())))
    if problem.q == 1 and np.count_nonzero(coef) <= n:
        coef = _refine_vertex(problem, coef)
    else:
        coef = _refine(problem, coef)
    return point._replace(coef=_without_noise(problem, coef))


def _refine(problem: Problem, coef: Array) -> Array:
    for _ in range(2):
        correction = problem.space.solve(problem.shortfall(coef))
        coef = coef if correction is None else coef + correction
    return coef


def _refine_vertex(problem: Problem, coef: Array) -> Array:
    """Refine on the support, and fill it up if a huge column's tiny entry was taken for 0."""
    design, coef = problem.design, coef.copy()
    support = np.flatnonzero(coef)
    room = problem.shape[0] - problem.free.shape[1] - support.size
    correction = problem.space.solve(problem.shortfall(coef)) if room > 0 else None
    if correction is not None and lq_norm(correction, 1) < _NEGLIGIBLE * lq_norm(coef, 1):
        sizes = np.sqrt(design.column_squares)
        effects = np.where(coef == 0, np.abs(correction) * sizes, 0.0)
        lost = largest(effects, room)
        support = np.union1d(support, lost[effects[lost] > _NEGLIGIBLE * (np.abs(coef) @ sizes)])
    coef[support] = _refine(problem.with_matrix(design.columns(support)), coef[support])
    return coef


def _without_noise(problem: Problem, coef: Array) -> Array:
    """Zero the entries that keep a row with target 0 from being met: only 0 meets it exactly."""
    design, spans = problem.design, list(problem.design.spans())
    negligible = np.abs(coef) < _NEGLIGIBLE * np.abs(coef).max()
    while (negligible & (coef != 0)).any():
        sizes = np.sum([abs(design.block(s)) @ np.abs(coef[s]) for s in spans], axis=0)
        violation = np.abs(problem.violation(problem.shortfall(coef)))
        unmet = (problem.rhs_size <= problem.excused) & (violation > _NEGLIGIBLE * sizes)
        touching = np.concatenate([abs(design.block(s)).T @ unmet for s in spans]) > 0
        if not (touching & negligible & (coef != 0)).any():
            break
        coef = np.where(touching & negligible, 0.0, coef)
    return coef
