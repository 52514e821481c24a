"""Least squares from one factor of the columns that every target shares."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from .._base._types import Array
from .._base._vectors import lq_norm
from .._certify._determined import COLUMN_BASIS
from .._certify._last_check import checked_as_least_loss
from .._dispatch import Walk
from .._methods._search import Monitor
from .._problem.losses import Equalities
from .._solution import Solution
from .._stages import by_columns
from .._table import ON_ROWS, worth_products
from ._options import Options
from ._posed import Posed
from ._system import System

# Fitted values stray if they are off by this share of the target, or by more than the residual.
_STRAY = 1e-3


class LeastSquares(NamedTuple):
    """The minimiser of least norm, with its certificate, and what it leaves of the target.

    If it `is_stray`, its coefficients leave far more than that.
    """

    solution: Solution
    residual: Array
    is_stray: bool


def least_squares(system: System, target: Array, q: float, options: Options) -> LeastSquares | None:
    """None where this route does not serve, or its answer fails the normal equations."""
    data = system.data
    is_plain = data.signs is None and not data.positive
    if not (is_plain and options.allows(COLUMN_BASIS)):
        return None
    prepared, epsilon = system.evenly_scaled, data.precision.target
    problem = (posed := Posed(prepared, target, epsilon, q, Equalities())).problem
    if worth_products(problem) or (basis := prepared.space.column_basis) is None:
        return None
    rest = problem.free.remove(problem.rhs)
    residual = rest - basis.fitted(basis.fit(rest)[0])
    posed.problem = replace(problem, rhs=problem.rhs - residual)
    posed.take_as_feasible()
    monitor = Monitor(options.tol, options.max_iter, options.callback)
    unfitted = lq_norm(residual, 2)
    found = by_columns(posed.problem, Walk(ON_ROWS, monitor), unfitted)
    if found is None:
        return None
    rank = basis.independent.size + problem.free.count
    # The rows that count are those of the normal equations, which the last check judges.
    solution = posed.solution(replace(found, residual=0.0, rank=rank), monitor)
    solution = checked_as_least_loss(data, solution, target, options.tol)
    if solution.residual > options.tol:
        return None
    # The last check measures against |X| |b|, which hides a stray fit if large coefficients cancel.
    misfit, size = lq_norm(posed.problem.shortfall(found.point.coef), 2), lq_norm(rest, 2)
    is_stray = misfit > min(_STRAY * size, unfitted + options.tol * size)
    return LeastSquares(solution, residual * posed.unit / prepared.row_scale, is_stray)
