"""The norm at a feasible point near b, when b meets its constraints only to rounding or worse."""

import math
from typing import NamedTuple

import numpy as np

from .._base._norms import lq_norm
from .._base._types import EPS, Array
from .._linalg._rowspace import RowSpace
from .._problem import Problem
from ._bounds import stretch

# Rows that agree to this relative accuracy count as met, if no correction can do better.
CONSISTENT = 2.0**-36
# How far, in units of the violation that it repairs, a correction may move another row.
_CORRECTION_REACH = 1e3


class Repaired(NamedTuple):
    norm: float
    allowance: float = 0.0  # the part of it that is there for rounding


def repaired_norm(
    problem: Problem, coef: Array, dual: Array, shortfall: Array, error: Array
) -> Repaired:
    """`shortfall` is known to within `error`, and `dual` is normalised."""
    value = problem.norm.value(coef)
    worst = shortfall + (error if problem.loss.hinge else np.copysign(error, shortfall))
    stretched = Repaired(value * stretch(problem, worst) if value else math.inf)
    if stretched.norm <= value * (1 + CONSISTENT):
        return stretched
    return min(stretched, _corrected(problem, coef, dual, shortfall, error))


def _corrected(
    problem: Problem, coef: Array, dual: Array, shortfall: Array, error: Array
) -> Repaired:
    """‖b + d‖, where d makes up the violation."""
    space, rows = problem.space, np.arange(shortfall.size)
    size = problem.design.row_bound * lq_norm(coef, 2) + np.abs(problem.rhs)
    if problem.loss.hinge:
        # Rows with more room than the correction can use up need no care.
        worst = (shortfall + error) / np.maximum(size, EPS * size.max())
        tight = worst >= -_CORRECTION_REACH * max(worst.max(), EPS)
        error = error * tight
        if not space.is_well_conditioned:
            rows = np.flatnonzero(tight)
            space = RowSpace(space.design.take_rows(rows), problem.free.take_rows(rows).matrix)
    violation = problem.loss.violation(shortfall)
    # The shortfall is known only to within `error`: a probe of that size, with signs that follow
    # no pattern, shows how far that can reach.
    noise = error * np.cos(np.arange(error.size) ** 2)
    correction: Array | None = np.zeros_like(coef)
    if problem.space.is_well_conditioned and (np.abs(violation) <= error).all():
        noise += violation  # as small as rounding, so one solve serves for both
    else:
        correction = space.solve(violation[rows])
    probe = space.solve(noise[rows])
    if correction is None or probe is None:
        return Repaired(math.inf)
    allowance = problem.norm.value(probe) + float(np.abs(dual) @ error)
    norm = problem.norm.value(coef + correction) + allowance
    if not problem.space.is_well_conditioned:
        # Rows outside the basis, or with room to spare, had no say in the correction.
        left = shortfall - problem.design.matvec(correction)
        left -= problem.free.matrix @ problem.free.fit(left, problem.loss.hinge)
        left = np.abs(problem.loss.violation(left))
        # An offset in the target earns no more than its own rounding.
        met = CONSISTENT * np.maximum(size, size.mean()) + 4 * EPS * problem.target.size
        if (left > 16 * met).any():
            return Repaired(math.inf)
        # The optimal multipliers may well sit on these rows, though ours do not.
        norm += lq_norm(dual, 1) * float(left.max())
    return Repaired(norm, allowance)
