"""Duality: what a primal and a dual point say about the optimum. No rounding is bounded here.

Lower bound. If F'λ = 0 (and λ >= 0, for a hinge), then by Hölder's inequality every feasible b has

    <rhs, λ>  <=  dual norm(A'λ, the loss's entries) × norm(b, the loss's entries).

Upper bound. The norm at a feasible point. For a constraint that is b plus a repair, since ‖b‖
alone can lie far below the optimum of an ill-conditioned problem, however small the residual.
"""

import math

from .._base._types import Array
from .._problem import Problem


def lower_bound(pairing: float, dual_norm: float) -> float:
    """From <rhs, λ> and the dual norm."""
    return max(pairing / dual_norm, 0.0) if dual_norm > 0 else 0.0


def stretch(problem: Problem, shortfall: Array) -> float:
    """The least t >= 1 for which t (b, c) is plainly feasible; inf if there is none."""
    if not problem.loss.violation(shortfall).any():
        return 1.0
    if problem.loss.hinge and (problem.rhs > 0).all():
        reached = float((1 - shortfall / problem.rhs).min())
        return 1 / reached if reached > 0 else math.inf
    return math.inf


def relative_gap(lower: float, upper: float) -> float:
    if upper == lower:
        return 0.0
    return (upper - lower) / upper if upper < math.inf else math.inf
