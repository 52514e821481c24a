"""Moderate q: minimise ‖A'λ‖_q' on the hyperplane <rhs, λ> = 1, by preconditioned BFGS.

When p >> N the Dvoretzky–Milman theorem makes that norm nearly Euclidean, so a few steps of
two passes over A suffice. What is not Euclidean comes from a few heavy columns, and the
preconditioner holds those exactly.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from .._design import dense
from .._normal_equations import NormalEquations
from .._norms import largest, norm_and_gradient, unit_power
from .._problem import Monitor, Point, Problem
from .._types import Array
from ._metrics import DirectMetric, Hessian, InverseMetric
from ._nonnegative import nonnegative_minimum

METHOD = "native:quasi-newton"

_MAX_STEPS = 150
# Below this q one column can hold all the curvature of a cold start, so the start comes from here.
NEARLY_ONE = 1.1
# If so many steps do not cut the error tenfold, the exact Hessian is worth its price.
_PATIENCE = 14
# The curvature is never taken nearer to z = 0 than this share of the mean of |z|.
_FLAT = 1e-8


@dataclass(frozen=True)
class _Iterate:
    """λ, z = A'λ, h = ‖z‖_q', and its gradient u in z, which has ‖u‖_q = 1."""

    dual: Array
    correlations: Array
    norm: float
    direction: Array

    @classmethod
    def at(cls, dual: Array, correlations: Array, dual_q: float) -> "_Iterate":
        return cls(dual, correlations, *norm_and_gradient(correlations, dual_q))

    def curvatures(self, dual_q: float, error: float = 0.0) -> Array:
        """w, with A diag(w) A' the Hessian of h along the hyperplane near the optimum.

        For q > 2 it is infinite at z = 0, and capped at what a step of size `error` would feel.
        """
        ratio = np.abs(self.correlations) / self.norm
        if dual_q >= 2:
            return (dual_q - 1) / self.norm * unit_power(ratio, dual_q - 2)
        floored = np.maximum(ratio, max(_FLAT, 0.1 * error) * ratio.mean())
        return np.asarray((dual_q - 1) / self.norm * floored ** (dual_q - 2))


def solve_by_quasi_newton(problem: Problem, start: Array | None, monitor: Monitor) -> Point:
    """Descend until the coefficients, not only the value, are accurate."""
    # The gap is the square of the coefficients' error, for which the aim is 1e-6 at tol = 1e-8.
    accuracy = max(2e-3 * math.sqrt(monitor.tol), 1e-11)
    if start is None and problem.q < NEARLY_ONE:
        start, _ = dual_near_one(problem, None, monitor)
    iterate, fit = _descend(problem, start, monitor, accuracy, _MAX_STEPS)
    return _recover_primal(problem, iterate, fit)


def rough_dual(
    problem: Problem, start: Array | None, monitor: Monitor, accuracy: float, steps: int
) -> tuple[Array, Array]:
    """λ and A'λ after a few steps: enough to tell which columns matter."""
    iterate, _ = _descend(problem, start, monitor, accuracy, steps)
    return iterate.dual, iterate.correlations


def dual_near_one(problem: Problem, start: Array | None, monitor: Monitor) -> tuple[Array, Array]:
    """A rough λ and A'λ of the hard problem at the least q that takes any start well."""
    return rough_dual(replace(problem, q=NEARLY_ONE, width=0.0), start, monitor, 0.1, 12)


def _descend(
    problem: Problem, start: Array | None, monitor: Monitor, accuracy: float, steps: int
) -> tuple[_Iterate, Array]:
    """The last iterate, and A u there."""
    design, dual_q = problem.design, problem.dual_q
    free = np.column_stack([problem.free, problem.rhs])
    exact = design.is_sparse or design.shape[1] <= 4 * design.shape[0]
    dual = problem.starting_dual(_euclidean_guess(problem, exact) if start is None else start)
    iterate = _Iterate.at(dual, design.rmatvec(dual), dual_q)
    fit = design.matvec(iterate.direction)
    kind = DirectMetric if problem.inequality else InverseMetric
    errors = [0.3]  # a guess, until the first step measures it
    hessian, age = None, 0
    while len(errors) <= steps and not monitor.exhausted:
        if len(errors) % _PATIENCE == 0 and errors[-1] > errors[1 - _PATIENCE] / 10:
            exact, hessian = True, None
        curvatures, age = iterate.curvatures(dual_q, errors[-1]), age + 1
        if hessian is None or hessian.is_stale(curvatures * design.column_squares, age):
            hessian = (Hessian.exact if exact else Hessian.sketch)(design, curvatures)
            metric, age = kind(hessian, free), 0
        # Less its part along the free columns, the gradient is small and keeps its digits.
        gradient = -iterate.norm * _shortfall(problem, iterate, fit)
        step = metric.descent(gradient, iterate.dual)
        slope = math.nan if step is None else float(gradient @ step)
        if step is None or not slope < 0:
            break
        errors.append(math.sqrt(-slope / iterate.norm))
        monitor.record(METHOD, errors[-1] ** 2)
        if errors[-1] <= accuracy:
            break
        moved = _line_search(problem, iterate, step, slope)
        moved_fit = design.matvec(moved.direction)
        step, change = moved.dual - iterate.dual, moved_fit - fit
        if step @ change > 0:
            metric.update(step, change)
        iterate, fit = moved, moved_fit
    return iterate, fit


def _euclidean_guess(problem: Problem, exact: bool) -> Array | None:
    """Roughly the dual at q = 2, which keeps a few huge columns from dominating the start."""
    design, rhs, free = problem.design, problem.rhs, problem.free
    if exact and not problem.inequality:
        return problem.space.gram_factor.solve(rhs)[0]
    hessian = (Hessian.exact if exact else Hessian.sketch)(design, np.ones(design.shape[1]))
    if problem.inequality:
        return nonnegative_minimum(hessian.matrix(), rhs, free)
    return hessian.factor(free).solve(rhs)[0]


def _shortfall(problem: Problem, iterate: _Iterate, fit: Array) -> Array:
    """rhs - A b - F c at b = u / h."""
    rest = problem.rhs - fit / iterate.norm
    free = problem.free.sum(axis=1)
    weights = free * (iterate.dual if problem.inequality else 1.0)
    return rest - free * (weights @ rest / (weights @ free)) if weights.any() else rest


def _line_search(problem: Problem, iterate: _Iterate, step: Array, slope: float) -> _Iterate:
    """A point along `step` where the slope has mostly vanished.

    It looks at slopes alone, which stay accurate after differences of h have drowned.
    """
    change = problem.design.rmatvec(step)
    longest = math.inf
    if problem.inequality and (step < 0).any():
        longest = max(float((iterate.dual[step < 0] / -step[step < 0]).min()), 1.0)
    low, low_slope, high, high_slope, length = 0.0, slope, math.inf, math.inf, 1.0
    for _ in range(30):
        dual = iterate.dual + length * step
        moved = _Iterate.at(dual, iterate.correlations + length * change, problem.dual_q)
        new_slope = slope + float((moved.direction - iterate.direction) @ change)
        if abs(new_slope) <= -0.05 * slope or (new_slope < 0 and length >= longest):
            break
        if new_slope < 0:
            low, low_slope = length, new_slope
        else:
            high, high_slope = length, new_slope
        if high < math.inf:
            share = min(max(low_slope / (low_slope - high_slope), 0.05), 0.95)
            length = low + share * (high - low)
        else:
            length = min(length * slope / min(slope - new_slope, 0.1 * slope), longest)
    if problem.inequality:
        moved.dual[moved.dual < 1e-14 * iterate.dual] = 0.0
    return moved


def _recover_primal(problem: Problem, iterate: _Iterate, fit: Array) -> Point:
    """b = u / h, moved onto the constraints through the entries that cost least to move."""
    design, (n, p) = problem.design, problem.shape
    coef = iterate.direction / iterate.norm
    if problem.q >= 1.3 and not problem.inequality:  # no entry is much dearer than another
        correction = problem.space.solve(_shortfall(problem, iterate, fit))
        return Point(coef if correction is None else coef + correction, iterate.dual, METHOD)
    curvatures = iterate.curvatures(problem.dual_q)
    columns = largest(curvatures * design.column_squares, p if design.is_sparse else 2 * n)
    roots = np.sqrt(curvatures[columns])
    shortfall, rows = _shortfall(problem, iterate, fit), np.arange(n)
    if problem.inequality:  # a line search can leave a trace of a multiplier on a slack row
        rows = np.flatnonzero(iterate.dual * problem.rhs.max() > -shortfall * iterate.dual.max())
    if not rows.size:
        return Point(coef, iterate.dual, METHOD)
    block = design.block(columns, roots)[rows]
    factor = NormalEquations(dense(block @ block.T), problem.free[rows])
    multiplier, _ = factor.solve(shortfall[rows])
    coef[columns] += roots * (block.T @ multiplier)
    return Point(coef, iterate.dual, METHOD)
