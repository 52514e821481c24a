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


class LeastSquares(NamedTuple):
    """The minimiser of least norm, with its certificate, and what it leaves of the target."""

    solution: Solution
    residual: Array


def is_tall(system: System) -> bool:
    n, p = system.shape
    return n > p + system.data.fit_intercept


def least_squares(system: System, target: Array, q: float, options: Options) -> LeastSquares | None:
    """None where this route does not serve, or its answer fails the normal equations."""
    data = system.data
    is_plain = data.signs is None and not data.positive
    if not (is_plain and options.allows(COLUMN_BASIS)):
        return None
    prepared, epsilon = system.evenly_scaled, data.precision.target
    problem = (posed := Posed(prepared, target, epsilon, q, Equalities())).problem
    if worth_products(problem) or _is_for_rows(system):
        return None
    if (basis := prepared.space.column_basis) is None:
        return None
    rest = problem.free.remove(problem.rhs)
    residual = rest - basis.fitted(basis.fit(rest)[0])
    posed.problem = replace(problem, rhs=problem.rhs - residual)
    posed.take_as_feasible()
    monitor = Monitor(options.tol, options.max_iter, options.callback)
    found = by_columns(posed.problem, Walk(ON_ROWS, monitor), lq_norm(residual, 2))
    if found is None:
        return None
    rank = basis.independent.size + problem.free.count
    # The rows that count are those of the normal equations, which the last check judges.
    solution = posed.solution(replace(found, residual=0.0, rank=rank), monitor)
    solution = checked_as_least_loss(data, solution, target, options.tol)
    if solution.residual > options.tol:
        return None
    return LeastSquares(solution, residual * posed.unit / prepared.row_scale)


def _is_for_rows(system: System) -> bool:
    """Whether X is wide, and its rows depend on each other only by repeats or by centring.

    The rows then give the residual as accurately as the columns would, and sooner.
    """
    return not is_tall(system) and bool(system.with_free_constant or system.prepared.space.repeats)
