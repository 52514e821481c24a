"""ℓ_* = E ‖S^(1/2) g‖_q', for independent coordinates."""

import math

import numpy as np
from scipy.integrate import quad
from scipy.interpolate import CubicSpline
from scipy.optimize import brentq
from scipy.special import erfc, logsumexp

from interpolants_solvers._norms import conjugate
from interpolants_solvers._types import Array

from .._kinds import Kinds

# More distinct variances than this are merged, at a cost near 1e-7 in accuracy.
_MAX_KINDS = 20_000
# From this q' on, the integrand is Gaussian in its tail, and has vanished by τ = e³ max s_j.
_STEEP = 100
# The trapezoid rule in log E, for E ~ Exp(1), is exact to 1e-10 on this grid.
_LOG_E = np.arange(-90.0, 4.0, 0.2)


def diagonal_width(variances: Array, counts: Array, q: float) -> float:
    """By ℓ_* Γ(1/q) = ∫ 1 - Π_j H(τ / s_j) dτ,  where H(x) = E exp(-|g / x|^q').

    At q = 1, H is erf(x / √2), and this is the tail formula for the mean of a maximum.
    """
    if q == math.inf:
        return math.sqrt(2 / math.pi) * float(counts @ np.sqrt(variances))
    top, dual_q = float(variances.max()), conjugate(q)
    kinds = Kinds.of(counts, variances / top, 0.0, 1).merged(_MAX_KINDS, 0.0)
    counts, log_scales, ratios = kinds.counts, kinds.log_scales, np.exp(2 * kinds.log_scales)

    # Past `end` the integrand is 0 or, to 1e-10, its leading term (U / τ)^q'.
    log_jensen = math.log(jensen_bound(ratios, counts, q))
    start, end = -16.0, log_jensen + 23 / dual_q if dual_q < _STEEP else 3.0
    reach = end + min(-log_scales.min(), 60.0)
    grid = np.arange(start - 0.1, reach + 0.1, 0.005 if dual_q > 6 else 0.02)
    table = CubicSpline(grid, np.log(-np.log1p(-_exceedance(np.exp(grid), 1 / dual_q))))

    def hazard(log_tau: float) -> float:
        log_x = log_tau - log_scales
        return float(counts @ (np.exp(table(np.minimum(log_x, grid[-1]))) * (log_x < grid[-1])))

    def integrand(log_tau: float) -> float:
        return -math.expm1(-hazard(log_tau)) * math.exp(log_tau)

    middle = brentq(lambda log_tau: hazard(log_tau) - 1, start, end)
    breaks = [t for t in middle + np.array([-2, -0.3, 0, 0.3, 2]) if start < t < end]
    area = quad(integrand, start, end, points=breaks, epsabs=0, epsrel=1e-9, limit=200)[0]
    area += math.exp(start)
    if dual_q < _STEEP:
        area += (q - 1) * math.exp(dual_q * (log_jensen - end) + end)
    return math.sqrt(top) * float(area) / math.gamma(1 / q)


def jensen_bound(variances: Array, counts: Array, q: float) -> float:
    """U >= ℓ_*, whatever the correlations: (E ‖·‖_q'^q')^(1/q'), or the union bound at q = 1."""
    if q == 1:
        return math.sqrt(2 * math.log(2 * counts.sum()) * variances.max())
    m, present = conjugate(q), variances > 0
    log_moment = m / 2 * math.log(2) + math.lgamma((m + 1) / 2) - math.log(math.pi) / 2
    return math.exp(
        (log_moment + logsumexp(m / 2 * np.log(variances[present]), b=counts[present])) / m
    )


def _exceedance(x: Array, power: float) -> Array:
    """1 - H(x) = P(|g| > x E^power), kept off 0 so that it has a logarithm."""
    weights = np.exp(_LOG_E - np.exp(_LOG_E))
    thresholds = np.outer(x, np.exp(power * _LOG_E)) if power else x[:, None]
    tails = erfc(thresholds / math.sqrt(2))
    return np.asarray((tails @ weights / weights.sum() if power else tails[:, 0]) + 1e-45)
