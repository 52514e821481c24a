"""Which native methods run, and in what order: the cheapest first, the sturdiest last."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from .._problem import Monitor, Point, Problem
from .._reductions import drop_dependent_rows, rotate, whiten
from .._types import Array
from ._active_set import solve_by_active_set
from ._corner import corner
from ._finite_newton import solve_by_finite_newton
from ._gram import solve_by_gram, solve_by_ridge
from ._interior_point import InteriorPoint
from ._quasi_newton import NEARLY_ONE, solve_by_quasi_newton
from ._row_generation import solve_by_row_generation
from ._signed_supports import solve_by_signed_supports
from ._vertex import vertex
from ._working_set import solve_on_large_columns, solve_on_small_columns

# Outside this range of q the dual is too far from quadratic for BFGS.
_SMOOTH = (1.04, 4.0)


@dataclass(frozen=True)
class Native:
    """Candidates for a problem, computed only as they are asked for.

    `pick` takes the best candidate of a subproblem, so that no method has to judge one.
    """

    monitor: Monitor
    pick: Callable[[Problem, Iterator[Point]], Point]

    def points(self, problem: Problem, start: Array | None) -> Iterator[Point]:
        n, p = problem.shape
        tall = n > 4 * p + 64
        if not problem.inequality:
            yield from (self._soft if problem.width else self._equalities)(problem, start)
        elif problem.width:
            newton_first = tall or (problem.q == 2 and n > p)
            if not newton_first:
                yield from self._direct(problem, start)
            yield solve_by_finite_newton(problem, self.monitor, self._solve)
            if newton_first:  # nearly separable data leaves too few rows with a loss for Newton
                yield self._by_rows(problem, self._direct)
        elif tall or _has_idle_rows(problem):
            yield self._by_rows(problem, self._margins)
        else:
            yield from self._margins(problem, start)

    def _solve(self, problem: Problem) -> Point:
        return self.pick(problem, self.points(problem, None))

    def _by_rows(
        self, problem: Problem, points: Callable[[Problem, None], Iterator[Point]]
    ) -> Point:
        return solve_by_row_generation(
            problem, self.monitor, lambda part: self.pick(part, points(part, None))
        )

    def _equalities(self, problem: Problem, start: Array | None) -> Iterator[Point]:
        reduced, invert = drop_dependent_rows(problem)
        if reduced.space.is_well_conditioned or not reduced.space.can_whiten:
            yield from map(invert, self._direct(reduced, start if reduced is problem else None))
        if reduced.space.can_whiten:
            white, unwhiten = whiten(reduced)
            yield from map(invert, map(unwhiten, self._direct(white, None)))

    def _margins(self, problem: Problem, start: Array | None) -> Iterator[Point]:
        for point in self._direct(problem, start):
            yield point
        yield solve_by_active_set(problem, point.dual, self.monitor, self._solve)

    def _soft(self, problem: Problem, start: Array | None) -> Iterator[Point]:
        n, p = problem.shape
        if problem.q == 1 and n <= 4 * p:
            yield from filter(None, [solve_by_signed_supports(problem, np.zeros(p), self.monitor)])
        if n <= p + 2:
            yield from self._direct(problem, start)
        rotated, invert = rotate(problem)
        yield from map(invert, self._direct(rotated, None))

    def _direct(self, problem: Problem, start: Array | None) -> Iterator[Point]:
        """The methods that take the problem as it stands."""
        (n, p), q, monitor = problem.shape, problem.q, self.monitor
        wide = n <= p + problem.free.shape[1]
        if q == 2 and problem.width and n > p and not problem.inequality:
            yield solve_by_ridge(problem, monitor)
        if q == 2 and (wide or problem.width):
            if (point := solve_by_gram(problem, monitor)) is not None:
                yield point
        elif _SMOOTH[0] <= q <= _SMOOTH[1] and wide and not problem.width:
            yield solve_by_quasi_newton(problem, start, monitor)

        # The coefficients trail the gap, so the gap is taken well below the tolerance.
        accuracy = max(min(0.02 * monitor.tol, 1e-4), 1e-14)
        if p > 6 * n and not problem.design.is_sparse:
            if q < NEARLY_ONE:
                yield self._finish(
                    problem, solve_on_large_columns(problem, start, monitor, accuracy)
                )
            elif q == math.inf and not problem.width:
                yield self._finish(
                    problem, solve_on_small_columns(problem, start, monitor, accuracy)
                )
        solver = InteriorPoint(problem, start, monitor)
        solver.run(accuracy)
        yield self._finish(problem, solver.point)
        if q == 1 and problem.width:
            yield solver.point  # only a hard problem promises a vertex

    def _finish(self, problem: Problem, point: Point) -> Point:
        """Trade an interior point of a linear programme for a vertex."""
        if problem.q == math.inf and not (problem.width or problem.inequality):
            return corner(problem, point)
        if problem.q != 1:
            return point
        point = vertex(problem, point)
        if problem.width and not problem.inequality and not self.monitor.exhausted:
            return solve_by_signed_supports(problem, point.coef, self.monitor) or point
        return point


def _has_idle_rows(problem: Problem) -> bool:
    """Whether some margins are so far below the others that they would set the wrong scale."""
    shortfall = problem.shortfall(np.zeros(problem.shape[1]))
    return bool(-shortfall.min() > 1e4 * shortfall.max())
