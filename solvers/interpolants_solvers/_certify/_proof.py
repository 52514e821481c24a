"""Turn a solution into two exactly feasible points, and have `_checker` judge them.

Nothing here needs to be trusted: a mistake can only make the proved bracket wider.
"""

import math
import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.linalg
from flint import arb, ctx, fmpq, fmpq_mat

from .._base._types import Array, Indices
from . import _checker
from ._checker import Statement, Vector, exact

# Bits in a ball's midpoint: enough for a power of 10^16 to keep all the digits of a float.
_PRECISION = 128
# A repair overshoots by this factor, since its own length is rounded.
_OVERSHOOT = 1.001
# A row is near its margin if the repair of the worst one, times this, could use up its room.
_NEAR = 1e6
# python-flint keeps its precision in one global.
_precision_lock = threading.Lock()


class Objective(NamedTuple):
    """The function that a caller minimises: "norm", or a penalised one with its parameter."""

    name: str = "norm"
    parameter: float = 0.0


def prove(
    A: Array,
    target: Array,
    weights: Array,
    q: float,
    objective: Objective,
    coef: Array,
    dual: Array,
    separate: Callable[[Indices], Array | None] | None,
) -> tuple[float, float]:
    """lower and upper. For margins, `separate` finds a b with A[rows] b >= 1, if it can."""
    parameter = exact([objective.parameter])[0]
    hinge = objective.name == "squared_hinge"
    problem = Statement(
        fmpq_mat(*A.shape, exact(A.ravel().tolist())),
        exact(target.tolist()),
        exact(weights.tolist()),
        q,
        margins=separate is not None,
        squared_width=1 / (2 * parameter) if hinge else parameter**2,
    )
    b = exact(coef.tolist())
    if objective.name == "norm" and separate is None:
        b = _interpolating(problem, A, weights, coef)
    elif objective.name == "norm" and separate is not None:
        b = _separating(problem, A, target, coef, separate)
    balanced = _balanced(problem, A[:, weights == 0], dual)

    def own_value(norm: arb) -> arb:
        factor = parameter if objective.name == "sqrt_lasso" else 1
        return norm * norm / 2 if hinge else norm * factor

    with _precision_lock, ctx.workprec(_PRECISION):
        upper = _checker.upper_bound(problem, b)
        return (
            _checker.float_below(own_value(_checker.lower_bound(problem, balanced))),
            math.inf if upper is None else _checker.float_above(own_value(upper)),
        )


def _interpolating(problem: Statement, A: Array, weights: Array, coef: Array) -> list[fmpq]:
    """b + d with A (b + d) = target, for d on the columns where a change costs least."""
    b = exact(coef.tolist())
    rest = _checker.residual(problem, b)
    if not any(rest):
        return b
    cheap = A / np.where(weights > 0, weights, np.finfo(float).eps * weights.max())
    sizes = np.abs(A).max(axis=1, keepdims=True)
    columns = _pivot_order(cheap / np.where(sizes > 0, sizes, 1.0))
    # Floats cannot tell which columns are exactly independent, so a second try has spares.
    return (
        _corrected(b, A, rest, columns[: len(A)])
        or _corrected(b, A, rest, columns[: 2 * len(A)])
        or b
    )


def _separating(
    problem: Statement,
    A: Array,
    target: Array,
    coef: Array,
    separate: Callable[[Indices], Array | None],
) -> list[fmpq]:
    """b + t u with A (b + t u) >= target, for a u that raises every margin that is in doubt."""
    b = exact(coef.tolist())
    rest = np.array([float(value) for value in _checker.residual(problem, b)])
    if rest.max() <= 0:
        return b
    rows = np.flatnonzero(rest >= -_NEAR * rest.max())
    direction = coef if (target[rows] > 0).all() else separate(rows)
    if direction is None:
        return b
    length = _OVERSHOOT * float(np.max(rest[rows] / (A[rows] @ direction)))
    if not math.isfinite(length):
        return b
    t = exact([length])[0]
    return [value + t * step for value, step in zip(b, exact(direction.tolist()), strict=True)]


def _balanced(problem: Statement, free: Array, dual: Array) -> list[fmpq]:
    """λ + d with F'(λ + d) = 0, for d on the rows whose multipliers are largest."""
    multipliers = exact(dual.tolist())
    if not free.size:
        return multipliers
    z = _checker.correlations(problem, multipliers)
    excess = [-value for value, w in zip(z, problem.weights, strict=True) if w == 0]
    rows = _pivot_order(free.T * np.abs(dual))
    return _corrected(multipliers, free.T, excess, rows) or multipliers


def _pivot_order(matrix: Array) -> Indices:
    return np.asarray(scipy.linalg.qr(matrix, mode="r", pivoting=True, check_finite=False)[1])


def _corrected(x: list[fmpq], matrix: Array, rhs: Vector, columns: Indices) -> list[fmpq] | None:
    """x + d with matrix d = rhs exactly, on the first independent ones among `columns`; or None."""
    rows = [
        [*exact(row), value] for row, value in zip(matrix[:, columns].tolist(), rhs, strict=True)
    ]
    echelon, rank = fmpq_mat(rows).rref()
    x = list(x)
    for row in echelon.tolist()[:rank]:
        pivot = next(j for j, value in enumerate(row) if value != 0)
        if pivot == columns.size:
            return None
        x[columns[pivot]] += row[-1]
    return x
