"""The norm on the coefficients."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from .._base._norms import conjugate, lq_norm, norm_and_gradient
from .._base._types import Array

# Second-order cones express 1 / q as a fraction with at most this denominator.
_MAX_DENOMINATOR = 1024


@dataclass(frozen=True)
class Norm:
    """‖b‖_q, whose dual is ‖z‖_q'. If b must be `positive`, the dual is ‖z₊‖_q'."""

    q: float
    positive: bool = False

    @property
    def dual_q(self) -> float:
        return conjugate(self.q)

    @property
    def is_polyhedral(self) -> bool:
        return self.q in (1, math.inf)

    def value(self, coef: Array) -> float:
        return lq_norm(coef, self.q)

    def nearest_allowed(self, coef: Array) -> Array:
        return np.maximum(coef, 0.0) if self.positive else coef

    def attraction(self, z: Array) -> Array:
        """How strongly each correlation z_j draws its coefficient from zero."""
        return np.abs(self.nearest_allowed(z))

    def dual(self, z: Array) -> float:
        return lq_norm(self.nearest_allowed(z), self.dual_q)

    def dual_and_gradient(self, z: Array) -> tuple[float, Array]:
        """The dual norm, and the b of norm 1 at which <b, z> attains it."""
        return norm_and_gradient(self.nearest_allowed(z), self.dual_q)

    def conic(self, cp: Any, coef: Any, power_cones: bool) -> tuple[Any, list[Any]]:
        """For cvxpy: an upper bound on the norm, and the constraints that make it one."""
        norm, constraints = _conic(cp, coef, self.q, power_cones)
        return norm, constraints + [coef >= 0] * self.positive

    def conic_dual(self, cp: Any, z: Any, power_cones: bool) -> tuple[Any, list[Any]]:
        above = cp.Variable(z.size) if self.positive else z
        norm, constraints = _conic(cp, above, self.dual_q, power_cones)
        return norm, constraints + [above >= z] * self.positive


def _conic(cp: Any, entries: Any, q: float, power_cones: bool) -> tuple[Any, list[Any]]:
    """Without power cones 1 / q is rounded. The certificate still uses the true q."""
    from cvxpy.utilities.power_tools import gm_constrs

    power = Fraction(1 / q).limit_denominator(_MAX_DENOMINATOR)
    if power_cones and q not in (1, 2, math.inf):
        return cp.pnorm(entries, q, approx=False), []
    if power in (0, Fraction(1, 2), 1):
        return cp.norm(entries, int(1 / power) if power else math.inf), []
    # |x_j| <= share_j^(1/q) norm^(1 - 1/q). cvxpy's own pnorm is this, but comes with a warning.
    norm, sizes, shares = cp.Variable(), cp.Variable(entries.size), cp.Variable(entries.size)
    means = gm_constrs(sizes, [shares, norm * np.ones(entries.size)], (power, 1 - power))
    return norm, [cp.abs(entries) <= sizes, cp.sum(shares) == norm, *means]
