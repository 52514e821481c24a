"""Equivalent problems that are smaller or better conditioned, each with its way back."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.linalg

from ._design import Design
from ._memory import require_memory
from ._norms import lq_norm, power_of_two
from ._problem import Point, Problem
from ._rowspace import RowSpace


class Reduction(NamedTuple):
    problem: Problem
    invert: Callable[[Point], Point]


def drop_dependent_rows(problem: Problem) -> Reduction:
    """For consistent equalities."""
    space = problem.space
    if space.is_well_conditioned or not space.basis.dependent.size:
        return Reduction(problem, lambda point: point)
    rows = space.basis.independent
    return Reduction(
        problem.take_rows(rows, space.independent_rows),
        lambda point: point.on_rows(rows, problem.shape[0]),
    )


def whiten(problem: Problem) -> Reduction:
    """For independent equalities: orthonormal rows, and a right-hand side of norm near 1."""
    whitening = problem.space.whitening
    rhs = whitening.apply(problem.rhs)
    free = whitening.space.free
    rhs = rhs - free @ (rhs @ free / np.sum(free**2, axis=0))
    unit = float(power_of_two(lq_norm(rhs, 2)))
    return Reduction(
        Problem(whitening.space, rhs / unit, np.abs(rhs) / unit, problem.q),
        lambda point: Point(point.coef * unit, whitening.apply_transpose(point.dual), point.method),
    )


def rotate(problem: Problem) -> Reduction:
    """For soft equalities, whose ‖r‖₂ ignores rotations: at most p + 2 rows, graded by size."""
    n, p = problem.shape
    require_memory(n, p, 6, "The QR factor of X", "Use fewer rows or columns.")
    columns = problem.design.columns()
    _, order = scipy.linalg.qr(columns, mode="r", pivoting=True)
    joint = np.column_stack([problem.free, columns[:, order], problem.rhs])
    rotation, triangle = np.linalg.qr(joint)
    k = problem.free.shape[1]  # the intercept fits the first rotated row, so that row goes
    matrix = np.empty((triangle.shape[0] - k, p))
    matrix[:, order] = triangle[k:, k:-1]
    rhs = triangle[k:, -1]
    space = RowSpace(Design.of(matrix), np.empty((rhs.size, 0)))
    return Reduction(
        Problem(space, rhs, np.abs(rhs), problem.q, width=problem.width),
        lambda point: point._replace(dual=rotation[:, k:] @ point.dual),
    )
