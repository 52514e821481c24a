"""Try the methods of a table in order, until the certificate accepts a point."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ._certify._certificate import Certificate, certify
from ._certify._witnesses import consistent_part, misfit_beyond_rounding, require_separable
from ._methods._cvxpy import _back_ends
from ._methods._polish import polish
from ._methods._search import Method, Monitor
from ._methods._table import METHODS, needs_gram
from ._problem import Point, Problem

SOLVERS = ("auto", "native", "cvxpy", *_back_ends.NAMES)

# An error this small and at the rounding floor is not worth another method's time.
_NEAR_EPS = 1e-12
# An interpolant should interpolate: a larger residual is polished even if it is within tol.
_TIDY_RESIDUAL = 1e-10
# Short of convergence, a fit that holds is worth this much more than a small gap.
_RESIDUAL_WEIGHT = 1e4
# Native iterations that a solve may take: so many, and so many more for each row that can bind.
_BUDGET = (400, 60)


def solve(
    problem: Problem, solver: str, start: Point | None, monitor: Monitor, *, dual_form: bool = False
) -> tuple[Certificate, int | None]:
    """The best certified point, and the rank if it was needed. Raises NoSolution if none exists."""
    if solver not in ("auto", "native"):
        _back_ends.require_usable(solver, problem)

    def find(part: Problem) -> Certificate:
        return _find(part, solver, start if part is problem else None, monitor, dual_form)

    if not problem.loss.is_constraint or _zero_is_optimal(problem):
        return find(problem), None
    if needs_gram(problem):
        problem.space.expect_gram()
    if problem.is_hard_margin and not problem.space.is_well_conditioned:
        require_separable(problem)
    return _on_basis(problem, monitor.tol, find), problem.space.rank


def judge(problem: Problem, point: Point, tol: float) -> Certificate:
    """The certificate that `solve` would give a point."""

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
    if not problem.is_interpolation or problem.space.rank == n:
        return find(problem)
    found = find(consistent_part(problem, tol))
    point = found.point.on_rows(problem.space.basis.independent, n)
    offsets, misfit = misfit_beyond_rounding(problem, point.coef)
    return replace(found, point=point, offsets=offsets, residual=max(found.residual, misfit))


def _find(
    problem: Problem, solver: str, start: Point | None, monitor: Monitor, dual_form: bool
) -> Certificate:
    if solver not in ("auto", "native"):
        return _best(problem, _back_ends.points(problem, solver, monitor, dual_form), monitor)
    monitor.budget = monitor.n_iter + _BUDGET[0] + _BUDGET[1] * min(problem.shape)
    best = _best(problem, Search(monitor, tuple(METHODS)).points(problem, start), monitor)
    monitor.budget = math.inf
    settled = best.error <= monitor.tol or best.is_rounding_limited or monitor.exhausted
    if solver == "native" or settled or not _back_ends.can_take(problem):
        return best
    points = _back_ends.points(problem, "auto", monitor, dual_form)
    return _better(best, _best(problem, points, monitor), monitor.tol)


@dataclass(frozen=True)
class Search:
    """A walk down the table. Each method sees it without itself, so recursion ends."""

    monitor: Monitor
    methods: tuple[Method, ...]
    start: Point | None = None
    last: Point | None = None

    def points(self, problem: Problem, start: Point | None = None) -> Iterator[Point]:
        last = None
        for method in self.methods:
            if not method.applies(problem):
                continue
            others = tuple(each for each in self.methods if each.points is not method.points)
            try:
                for point in method.points(problem, Search(self.monitor, others, start, last)):
                    yield (last := point)
            except MemoryError:  # a fallback that does not fit must not cost the answer so far
                if last is None:
                    raise
                return
            if method.final:
                return

    def solve(self, problem: Problem, start: Point | None = None) -> Point:
        return _best(problem, self.points(problem, start), self.monitor).point


def _best(problem: Problem, points: Iterable[Point], monitor: Monitor) -> Certificate:
    best, tol = None, monitor.tol
    for point in () if _zero_is_optimal(problem) else points:
        found = certify(problem, point, tol)
        rough = found.error > tol or found.residual > _TIDY_RESIDUAL
        if rough and (polished := polish(problem, point)) is not point:
            found = _better(found, certify(problem, polished, tol), tol)
        best = found if best is None else _better(best, found, tol)
        at_floor = best.is_rounding_limited and best.error < _NEAR_EPS
        if best.error <= tol or at_floor or monitor.exhausted:
            break
    n, p = problem.shape
    return best or certify(problem, Point(np.zeros(p), np.zeros(n), "trivial"), tol)


def _better(first: Certificate, second: Certificate, tol: float) -> Certificate:
    return min(
        first,
        second,
        key=lambda c: (c.error > tol, c.gap + _RESIDUAL_WEIGHT * c.residual, c.residual),
    )


def _zero_is_optimal(problem: Problem) -> bool:
    return not problem.loss.counted(problem.shortfall(np.zeros(0))).any()
