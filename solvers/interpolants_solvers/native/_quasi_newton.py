"""Moderate q: minimise ‖A'λ‖_q' on the hyperplane <rhs, λ> = 1, by preconditioned BFGS.

When p >> N the Dvoretzky–Milman theorem makes that norm nearly Euclidean, so a few steps of
two passes over A suffice. What is not Euclidean comes from a few heavy columns, and the
preconditioner holds those exactly.
"""

import math
from dataclasses import dataclass

import numpy as np

from .._design import dense
from .._normal_equations import NormalEquations
from .._norms import largest, norm_and_gradient, unit_power
from .._problem import Monitor, Point, Problem
from .._types import Array
from ._nonnegative import nonnegative_step

METHOD = "native:quasi-newton"

_MAX_STEPS = 150
# A column is heavy if it adds this much to one eigenvalue, relative to the light ones' mean.
_HEAVY = 0.3
# If so many steps do not cut the error thirtyfold, the exact Hessian is worth its price.
_PATIENCE = 8
# For q > 2 the curvature is infinite at z = 0; below this share of max |z| it is capped.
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

    def curvatures(self, dual_q: float) -> Array:
        """w, with A diag(w) A' the Hessian of h along the hyperplane near the optimum."""
        ratio = np.abs(self.correlations) / self.norm
        if dual_q >= 2:
            return (dual_q - 1) / self.norm * unit_power(ratio, dual_q - 2)
        floored = np.maximum(ratio, _FLAT * ratio.max())
        return np.asarray((dual_q - 1) / self.norm * floored ** (dual_q - 2))


class _InverseMetric:
    """Equalities: L-BFGS over one factorisation."""

    def __init__(self, hessian: Array, free: Array) -> None:
        self._factor = NormalEquations(hessian, free)
        self._pairs: list[tuple[Array, Array, float]] = []

    def update(self, step: Array, change: Array) -> None:
        self._pairs.append((step, change, float(step @ change)))

    def descent(self, gradient: Array, dual: Array) -> Array | None:
        v, shares = -gradient, []
        for step, change, curvature in reversed(self._pairs):
            shares.append(step @ v / curvature)
            v = v - shares[-1] * change
        v, _ = self._factor.solve(v)
        for (step, change, curvature), share in zip(self._pairs, reversed(shares), strict=True):
            v += (share - change @ v / curvature) * step
        return v


class _DirectMetric:
    """Inequalities: dense BFGS, since each step is a quadratic programme over λ >= 0."""

    def __init__(self, hessian: Array, free: Array) -> None:
        self._hessian, self._free = hessian, free

    def update(self, step: Array, change: Array) -> None:
        image = self._hessian @ step
        pair = np.column_stack([change, image])
        self._hessian = self._hessian + (pair / (step @ pair) * [1, -1]) @ pair.T

    def descent(self, gradient: Array, dual: Array) -> Array | None:
        return nonnegative_step(self._hessian, gradient, self._free, dual, dual > 0)


def solve_by_quasi_newton(problem: Problem, start: Array | None, monitor: Monitor) -> Point:
    """Descend until the coefficients, not only the value, are accurate."""
    # The gap is the square of the coefficients' error, for which the aim is 1e-6 at tol = 1e-8.
    accuracy = max(1e-3 * math.sqrt(monitor.tol), 1e-11)
    iterate, fit = _descend(problem, start, monitor, accuracy, _MAX_STEPS)
    return _recover_primal(problem, iterate, fit)


def rough_dual(
    problem: Problem, start: Array | None, monitor: Monitor, accuracy: float, steps: int
) -> tuple[Array, Array]:
    """λ and A'λ after a few steps: enough to tell which columns matter."""
    iterate, _ = _descend(problem, start, monitor, accuracy, steps)
    return iterate.dual, iterate.correlations


def _descend(
    problem: Problem, start: Array | None, monitor: Monitor, accuracy: float, steps: int
) -> tuple[_Iterate, Array]:
    """The last iterate, and A u there."""
    design, dual_q = problem.design, problem.dual_q
    free = np.column_stack([problem.free, problem.rhs])
    dual = problem.starting_dual(start)
    iterate = _Iterate.at(dual, design.rmatvec(dual), dual_q)
    fit = design.matvec(iterate.direction)
    kind = _DirectMetric if problem.inequality else _InverseMetric
    exact = design.is_sparse or design.shape[1] <= 4 * design.shape[0]
    errors: list[float] = []
    drift, hessian = math.inf, None
    while len(errors) < steps and not monitor.exhausted:
        if len(errors) > _PATIENCE and errors[-1] > errors[-1 - _PATIENCE] / 30 and not exact:
            exact, drift = True, math.inf
        if drift > 0.2 or len(errors) % _PATIENCE == 0:
            hessian = _hessian(problem, iterate.curvatures(dual_q), exact)
            metric, drift = kind(hessian, free), 0.0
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
        drift += errors[-1] * math.sqrt(abs(dual_q - 2))
        iterate, fit = moved, moved_fit
    return iterate, fit


def _shortfall(problem: Problem, iterate: _Iterate, fit: Array) -> Array:
    """rhs - A b - F c at b = u / h."""
    rest = problem.rhs - fit / iterate.norm
    free = problem.free.sum(axis=1)
    weights = free * (iterate.dual != 0)
    return rest - free * (weights @ rest / (weights @ free)) if weights.any() else rest


def _hessian(problem: Problem, curvatures: Array, exact: bool) -> Array:
    """A diag(curvatures) A', or its heavy columns plus a multiple of the identity."""
    design, (n, _) = problem.design, problem.shape
    if exact:
        return design.gram(curvatures)
    loads = curvatures * design.column_squares
    candidates = largest(loads, 2 * n)
    candidates = candidates[np.argsort(-loads[candidates])]
    total = loads.sum()
    lighter = total - np.cumsum(loads[candidates])
    heavy = candidates[: np.count_nonzero(loads[candidates] * n > _HEAVY * lighter)]
    block = design.columns(np.sort(heavy), np.sqrt(curvatures[np.sort(heavy)]))
    hessian = block @ block.T
    level = max(total - loads[heavy].sum(), 1e-12 * total) / n
    hessian.flat[:: n + 1] += level
    return hessian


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
    curvatures = iterate.curvatures(problem.dual_q)
    columns = largest(curvatures * design.column_squares, p if design.is_sparse else 2 * n)
    roots = np.sqrt(curvatures[columns])
    rows = np.flatnonzero(iterate.dual) if problem.inequality else slice(None)
    block = design.block(columns, roots)[rows]
    factor = NormalEquations(dense(block @ block.T), problem.free[rows])
    multiplier, _ = factor.solve(_shortfall(problem, iterate, fit)[rows])
    coef[columns] += roots * (block.T @ multiplier)
    return Point(coef, iterate.dual, METHOD)
