"""What happens around the methods. Each stage answers a problem, or passes it to the next.

It gets the problem and the `walk`, in which `points` come from the stage's own methods, and
`certified` runs the stages after it. `_table` says when each one runs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ._base._vectors import scattered
from ._certify._certificate import Certificate, better
from ._certify._dependent_rows import consistent_part, on_independent_rows
from ._certify._determined import COLUMN_BASIS, on_column_basis
from ._certify._polish import certify_denoised
from ._certify._shortcuts import separates
from ._dispatch import TRIVIAL, NoStageLeft, Walk
from ._methods._cvxpy import _back_ends
from ._methods._hinge import rough_margin
from ._methods._interior_point import with_exact_zeros
from ._methods._search import Method
from ._operators._operator import NeverCopied
from ._problem._problem import NoSolution, Point, Problem
from ._problem.losses import Equalities
from ._problem.norms import Norm

# Methods nest, so their own limits would multiply. Together they get this many iterations, and
# more for each row that can bind, since an active set changes by one row a step.
_BUDGET, _BUDGET_PER_ROW = 400, 60
# The default max_iter where only products are possible. Their steps are cheap, and many are needed.
_MAX_STEPS_BY_PRODUCTS = 10_000
# Factoring that costs no more steps than this takes a second or so, and keeps half of max_iter.
_CHEAP_FACTORING_STEPS = 2500


class Unsuitable(ValueError):
    """The method that was asked for by name cannot solve the problem."""


def as_requested(by_name: Mapping[str, Method], problem: Problem, walk: Walk) -> Certificate:
    """Refuse a solver that cannot take the problem, or a named method that finds no point."""
    if walk.solver in _back_ends.SOLVERS:
        _back_ends.require_usable(walk.solver, problem)
    if (method := by_name.get(walk.solver)) is None:
        return walk.certified(problem)
    if not (reason := method.needs.unmet(problem)):
        walk.monitor.is_last_resort, reason = True, method.gives_way
        with suppress(NoStageLeft):
            found = walk.certified(problem)
            if found.point.method != TRIVIAL or problem.zero_is_optimal:
                return found
        if walk.monitor.reached_max_iter:
            found = zero(problem, walk)
            return replace(found, point=found.point._replace(method=walk.solver))
    raise Unsuitable(
        f"solver={walk.solver!r} cannot solve this problem: {reason}. "
        "With solver='auto' or 'native', a method that can is chosen."
    )


def zero(problem: Problem, walk: Walk) -> Certificate:
    return walk.best(problem, [])


def shortcut(
    accepted: Callable[[Problem, Point, float], Certificate | None], problem: Problem, walk: Walk
) -> Certificate:
    """A point that is `accepted` without knowing the rank. Any other is a hint for the rest."""
    hint = walk.last
    for hint in walk.points(problem):
        if found := accepted(problem, hint, walk.monitor.tol):
            return found
    return replace(walk, last=hint).certified(problem)


def euclidean_first(problem: Problem, walk: Walk) -> Certificate:
    """The margin at q = 2 shows whether there is any other, and which rows are likely to bind."""
    point = rough_margin(problem)
    if point is not None and separates(problem, point):
        problem, walk = problem.taken_as_feasible(), replace(walk, last=point)
    return walk.certified(problem)


def products_alone(problem: Problem, walk: Walk) -> Certificate:
    walk.monitor.is_last_resort = True
    walk.monitor.max_iter = walk.monitor.max_iter or _MAX_STEPS_BY_PRODUCTS
    return walk.best(problem, walk.points(problem, walk.start), certify_denoised)


def products_first(
    cost_in_steps: Callable[[Problem], float], problem: Problem, walk: Walk
) -> Certificate:
    """Products get as many steps as factoring would cost, and then the factors take over."""
    monitor, steps = walk.monitor, cost_in_steps(problem)
    if monitor.max_iter and steps <= _CHEAP_FACTORING_STEPS:
        steps = min(steps, (monitor.max_iter - monitor.n_iter) // 2)
    with monitor.allowing(steps):
        found = walk.best(problem, walk.points(problem, walk.start), certify_denoised)
    if found.error <= monitor.tol or monitor.reached_max_iter:
        return found
    # Work space that does not fit, or a copy that is not allowed, leaves only products.
    with suppress(MemoryError, NeverCopied):
        return walk.certified(problem)
    return better(found, products_alone(problem, replace(walk, start=found.point)), monitor.tol)


def expecting_gram(problem: Problem, walk: Walk) -> Certificate:
    problem.space.expect_gram()
    return walk.certified(problem)


def with_rank(problem: Problem, walk: Walk) -> Certificate:
    """Independent rows can meet any target. Others may clash, which raises NoSolution."""
    if problem.has_dependent_rows:
        # Signs can wait, unless the error is to state the least residual that they allow.
        norm = problem.norm if problem.loss.radius else Norm(problem.norm.q)
        _require_feasible(problem, norm, walk.monitor.tol)
    return replace(walk.certified(problem), rank=problem.space.rank)


def columns_first(problem: Problem, walk: Walk) -> Certificate:
    tol = walk.monitor.tol
    if problem.has_dependent_rows:
        consistent_part(problem, tol)  # the columns take it for granted that no rows clash
    if (found := by_columns(problem, walk)) is None:
        return walk.certified(problem)
    if found.error > tol:
        with suppress(NoStageLeft):
            return better(walk.certified(problem), found, tol)
    return found


def columns_second(problem: Problem, walk: Walk) -> Certificate:
    found, tol = walk.certified(problem), walk.monitor.tol
    if found.error <= tol or walk.monitor.exhausted:
        return found
    return better(found, by_columns(problem, walk) or found, tol)


def by_columns(problem: Problem, walk: Walk, unfitted: float = 0.0) -> Certificate | None:
    """Equalities that can all be met, on a basis of the columns; None if there is no clear one."""
    found = on_column_basis(problem, Walk(walk.stages, walk.monitor).certified, unfitted)
    if found is not None:
        walk.monitor.record(COLUMN_BASIS, found.gap)
    return found


def independent_rows(problem: Problem, walk: Walk) -> Certificate:
    from_scratch = replace(walk, start=None, last=None)  # their duals are for all the rows
    return on_independent_rows(problem, walk.monitor.tol, from_scratch.certified)


def cvxpy_if_unsettled(problem: Problem, walk: Walk) -> Certificate:
    found, monitor = walk.certified(problem), walk.monitor
    is_settled = found.error <= monitor.tol or found.is_rounding_limited or monitor.exhausted
    if walk.solver != "auto" or is_settled or not _back_ends.can_take(problem):
        return found

    def points() -> Iterator[Point]:
        for point in _back_ends.points(problem, "auto", monitor, walk.dual_form):
            yield from with_exact_zeros(problem, point, monitor)
            yield point

    return better(found, walk.best(problem, points()), monitor.tol)


def doubting_signs(problem: Problem, walk: Walk) -> Certificate:
    """Signs are seldom the obstacle, and the test costs several solves, so it waits for a hint."""
    monitor = walk.monitor
    monitor.when_lost = lambda: _require_feasible(problem, problem.norm, monitor.tol)
    found = walk.certified(problem)
    if found.error > monitor.tol:
        monitor.declare_lost()
    return found


def by_factors(problem: Problem, walk: Walk) -> Certificate:
    if isinstance(problem.loss, Equalities) and not problem.space.is_well_conditioned:
        problem.design.operator.require_copy("The rows are ill-conditioned. Whitening them")
    with walk.monitor.allowing(_BUDGET + _BUDGET_PER_ROW * min(problem.shape)):
        return walk.best(problem, walk.points(problem, walk.start, walk.last))


def by_cvxpy(problem: Problem, walk: Walk) -> Certificate:
    points = _back_ends.points(problem, walk.solver, walk.monitor, walk.dual_form)
    return walk.best(problem, points)


def _require_feasible(problem: Problem, norm: Norm, tol: float) -> None:
    if problem.target.is_feasible:
        return
    n = problem.shape[0]
    rows, part = np.arange(n), problem
    if problem.space.repeats and not norm.is_restricted:  # the other rows can take any values
        rows = problem.space.basis.entangled
        part = problem.take_rows(rows)
    if (witness := problem.loss.witness(part, norm, tol)) is not None:
        raise NoSolution(scattered(witness, rows, n))
