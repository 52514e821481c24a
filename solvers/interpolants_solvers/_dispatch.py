"""Try methods until one is certified, and keep the best."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from ._certificate import Certificate, certify
from ._feasibility import consistent_part, misfit_beyond_rounding, require_separable
from ._polish import polish
from ._problem import Monitor, Point, Problem
from ._types import Array
from .conic import _back_ends
from .native._choice import Native

SOLVERS = ("auto", "native", "cvxpy", *_back_ends.NAMES)

# An error this small and at the rounding floor is not worth another method's time.
_NEAR_EPS = 1e-12
# An interpolant should interpolate: a larger residual is polished even if it is within tol.
_TIDY_RESIDUAL = 1e-10
# Native iterations that a solve may take: so many, and so many more for each row that can bind.
_BUDGET = (400, 60)


def solve(
    problem: Problem, solver: str, start: Array | None, monitor: Monitor, *, dual_form: bool = False
) -> tuple[Certificate, int | None]:
    """The best certified point, and the rank if it was needed. Raises NoSolution if none exists."""
    if solver not in ("auto", "native"):
        _back_ends.require_usable(solver, problem)
    if _zero_is_optimal(problem):
        return certify(problem, _origin(problem), monitor.tol), None
    if problem.width:
        return _search(problem, solver, start, monitor, dual_form), None
    if problem.q == 2 and problem.shape[0] <= problem.shape[1]:
        _ = problem.design.row_gram  # needed anyway, and it settles the rank at no further cost
    if problem.inequality and not problem.space.is_well_conditioned:
        require_separable(problem)
    certificate = _on_basis(
        problem, monitor.tol, lambda part: _search(part, solver, start, monitor, dual_form)
    )
    return certificate, problem.space.rank


def judge(problem: Problem, point: Point, tol: float) -> Certificate:
    """The certificate that `solve` would give a point of a hard problem."""

    def on_part(part: Problem) -> Certificate:
        if part is problem:
            return certify(part, point, tol)
        basis = problem.space.basis  # a dependent row's multiplier passes to its basis rows
        dual = point.dual[basis.independent] + point.dual[basis.dependent] @ basis.combination
        return certify(part, point._replace(dual=dual), tol)

    return _on_basis(problem, tol, on_part)


def _on_basis(problem: Problem, tol: float, find: Callable[[Problem], Certificate]) -> Certificate:
    """Equalities are solved and bracketed on independent rows. The others add to the residual."""
    n = problem.shape[0]
    if problem.inequality or problem.space.rank == n:
        return find(problem)
    found = find(consistent_part(problem, tol))
    point = found.point.on_rows(problem.space.basis.independent, n)
    misfit = misfit_beyond_rounding(problem, point.coef, found.offset)
    return replace(found, point=point, residual=max(found.residual, misfit))


def _search(
    problem: Problem, solver: str, start: Array | None, monitor: Monitor, dual_form: bool
) -> Certificate:
    def pick(part: Problem, points: Iterable[Point]) -> Point:
        return _origin(part) if _zero_is_optimal(part) else _best(part, points, monitor).point

    if _zero_is_optimal(problem):
        return certify(problem, _origin(problem), monitor.tol)
    if solver not in ("auto", "native"):
        return _best(problem, _back_ends.conic_points(problem, solver, monitor, dual_form), monitor)
    if start is not None and start.size != problem.shape[0]:
        start = None
    monitor.budget = _BUDGET[0] + _BUDGET[1] * min(problem.shape)
    best = _best(problem, Native(monitor, pick).points(problem, start), monitor)
    monitor.budget = math.inf
    settled = best.error <= monitor.tol or best.is_rounding_limited or monitor.exhausted
    if solver == "native" or settled or not _back_ends.is_small_enough(problem):
        return best
    points = _back_ends.conic_points(problem, "auto", monitor, dual_form)
    return _better(best, _best(problem, points, monitor), monitor.tol)


def _best(problem: Problem, points: Iterable[Point], monitor: Monitor) -> Certificate:
    best = None
    for point in _while_memory_lasts(points):
        found = certify(problem, point, monitor.tol)
        rough = found.error > monitor.tol or found.residual > _TIDY_RESIDUAL
        if rough and (polished := polish(problem, point)) is not point:
            found = _better(found, certify(problem, polished, monitor.tol), monitor.tol)
        best = found if best is None else _better(best, found, monitor.tol)
        at_floor = best.is_rounding_limited and best.error < _NEAR_EPS
        if best.error <= monitor.tol or at_floor or monitor.exhausted:
            break
    return best or certify(problem, _origin(problem), monitor.tol)


def _while_memory_lasts(points: Iterable[Point]) -> Iterator[Point]:
    """A fallback that does not fit in memory must not cost the answer found before it."""
    found = False
    try:
        for point in points:
            found = True
            yield point
    except MemoryError:
        if not found:
            raise


def _better(first: Certificate, second: Certificate, tol: float) -> Certificate:
    """Short of convergence, a fit that holds is worth more than a slightly smaller gap."""
    return min(first, second, key=lambda c: (c.error > tol, c.gap + 1e4 * c.residual, c.residual))


def _origin(problem: Problem) -> Point:
    return Point(np.zeros(problem.shape[1]), np.zeros(problem.shape[0]), "trivial")


def _zero_is_optimal(problem: Problem) -> bool:
    return not problem.violation(problem.shortfall(np.zeros(problem.shape[1]))).any()
