"""Equivalent problems that are smaller or better conditioned, each with its way back."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.linalg

from .._base._memory import require_memory
from .._base._norms import lq_norm, power_of_two
from .._base._types import EPS
from ._free import FreeColumns
from ._loss import Ball, Exact
from ._problem import Point, Problem, Target


class Reduction(NamedTuple):
    problem: Problem
    invert: Callable[[Point], Point]


def whiten(problem: Problem) -> Reduction:
    """For independent equalities: orthonormal rows, and a right-hand side of norm near 1."""
    whitening = problem.space.whitening
    free = FreeColumns.exactly(whitening.space.free)
    rhs = free.remove(whitening.apply(problem.rhs))
    unit = float(power_of_two(lq_norm(rhs, 2)))
    rhs = rhs / unit
    return Reduction(
        Problem(whitening.space, free, rhs, Target.exactly(rhs), problem.norm, problem.loss),
        lambda point: Point(point.coef * unit, whitening.apply_transpose(point.dual), point.method),
    )


def onto_range(problem: Problem) -> Reduction:
    """For a radius on dependent rows: what no fit can reach uses up a part of the radius."""
    assert isinstance(problem.loss, Ball)
    basis, (_, p) = problem.space.range.orthonormal, problem.shape
    problem.design.operator.require_copy("A radius on dependent rows", if_small=True)
    require_memory(basis.shape[1], p, 4, "X on its range", "Use fewer rows or columns.")
    rhs, outside = problem.rhs @ basis, problem.space.range.outside(problem.rhs)
    least, whole = lq_norm(outside, 2), problem.loss.radius
    radius = math.sqrt(max((whole - least) * (whole + least), 0.0))
    loss = Ball(radius=radius) if radius else Exact()

    def invert(point: Point) -> Point:
        # λ is parallel to the whole residual. With no radius to spare it would be infinite.
        share = lq_norm(point.dual, 2) / max(radius, math.sqrt(EPS) * whole)
        return point._replace(dual=basis @ point.dual + share * outside)

    matrix, free = problem.design.rmatvec(basis).T, basis.T @ problem.free.matrix
    return Reduction(
        Problem.of(np.ascontiguousarray(matrix), free, rhs, problem.norm, loss), invert
    )


def rotate(problem: Problem) -> Reduction:
    """For a two-sided loss in ‖r‖₂, which ignores rotations: at most p + 1 rows, graded by size."""
    (n, p), k = problem.shape, problem.free.count
    problem.design.operator.require_copy("A penalised fit to a tall X", if_small=True)
    require_memory(n, p, 6, "The QR factor of X", "Use fewer rows or columns.")
    columns = problem.design.columns()
    _, order = scipy.linalg.qr(columns, mode="r", pivoting=True)
    joint = np.column_stack([problem.free.matrix, columns[:, order], problem.rhs])
    rotation, triangle = np.linalg.qr(joint)
    # The free columns fit the first k rotated rows, so those go.
    matrix, rhs = np.empty((triangle.shape[0] - k, p)), triangle[k:, -1]
    matrix[:, order] = triangle[k:, k:-1]
    return Reduction(
        Problem.of(matrix, np.empty((rhs.size, 0)), rhs, problem.norm, problem.loss),
        lambda point: point._replace(dual=rotation[:, k:] @ point.dual),
    )
