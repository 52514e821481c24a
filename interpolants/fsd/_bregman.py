"""The curvature of ‖·‖_q^q, and the norm that measures the head's bias."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize, minimize_scalar

from interpolants_solvers.internal import Array, check, lq_norm, signed_power

from ..covariance import CovarianceLike, as_covariance

# Within this relative step, times q, the divergence's three terms would cancel to few digits.
_NEAR = 0.1
# There each term of its series is at most a tenth of the last, so these reach float64.
_SERIES_TERMS = 17
# c_q is near 2^(1-q) q, which beyond this q is at the end of float64.
_LARGEST_Q = 1000
# The infimum of c_q is bracketed on this grid of |y|,
_SIZES = np.geomspace(1e-2, 1e3, 2000)
# and it, like the triple-bar norm, is then found to this.
_ACCURACY = 1e-10
# SLSQP meets its constraints to about the root of that. A greater miss is a failure.
_FEASIBLE = 1e-6
# Its mode for a line search that rounding has stopped, which happens only at the optimum.
_STOPPED_BY_ROUNDING = 8


def alpha_q(x: ArrayLike, y: ArrayLike, q: float) -> Array:
    """A function of y that is quadratic up to the knee x, and grows as a q-th power beyond::

        α_q(x, y) = (q/2) x^(q-2) y²    if |y| <= x
        α_q(x, y) = |y|^q + (q/2 - 1) x^q    if not

    It describes how the q-th power curves around x. It is ``|y|^q`` at x = 0, y² at q = 2, and
    Huber's function at q = 1.

    Parameters
    ----------
    x : array-like
        The knee, which must not be negative.
    y : array-like
        The argument, which is broadcast with x.
    q : float in [1, inf)
        The exponent of the norm.

    Returns
    -------
    ndarray of their broadcast shape
        The value of α_q at each pair.

    See Also
    --------
    bregman_bound, triple_bar_norm

    Examples
    --------
    >>> from interpolants import fsd
    >>> fsd.alpha_q(1.0, [0.5, 1.0, 3.0], q=1)
    array([0.125, 0.5  , 2.5  ])
    """
    q = finite_exponent(q)
    knee, size = np.broadcast_arrays(check.as_real(x, "x"), np.abs(check.as_real(y, "y")))
    check.require_finite(knee, "x")
    check.require_finite(size, "y")
    check.require_all(knee >= 0, knee, "x", "not be negative")
    inside = q / 2 * knee**q * (np.minimum(size, knee) / np.where(knee > 0, knee, 1.0)) ** 2
    return np.asarray(np.where(size <= knee, inside, size**q + (q / 2 - 1) * knee**q))


def bregman_divergence(v: ArrayLike, base: ArrayLike, q: float) -> float:
    """How far ‖v‖_q^q lies above its tangent at `base`::

        D(v, base) = ‖v‖_q^q - ‖base‖_q^q
          - q <sign(base) |base|^(q-1), v - base>

    Parameters
    ----------
    v : array-like of shape (k,)
        The point at which the gap to the tangent is measured.
    base : array-like of shape (k,)
        The point at which the tangent is taken.
    q : float in [1, inf)
        The exponent of the norm.

    Returns
    -------
    float
        The divergence D, which is never negative.

    See Also
    --------
    bregman_bound : A simpler quantity that lies below it.

    Examples
    --------
    At q = 2 it is the squared distance.

    >>> from interpolants import fsd
    >>> fsd.bregman_divergence([4, 5], [1, 1], q=2)
    25.0
    """
    q, (point, origin) = finite_exponent(q), _as_pair(v, base)
    return float(np.maximum(_divergences(point, origin, q), 0.0).sum())


def bregman_bound(v: ArrayLike, base: ArrayLike, q: float) -> float:
    """A lower bound on the Bregman divergence D(v, base) of ‖·‖_q^q::

        c_q · sum_j α_q(|base_j|, v_j - base_j)

    Parameters
    ----------
    v, base, q
        As in `bregman_divergence`.

    Returns
    -------
    float
        The bound. It is exact at q = 2, and 0 at q = 1.

    See Also
    --------
    bregman_divergence : The divergence D.
    bregman_constant : The constant factor.
    alpha_q : The curvature of one coordinate.

    Examples
    --------
    >>> from interpolants import fsd
    >>> round(fsd.bregman_bound([2.0], [1.0], q=3), 2)
    0.87
    >>> fsd.bregman_divergence([2.0], [1.0], q=3)
    4.0
    """
    point, origin = _as_pair(v, base)
    return bregman_constant(q) * float(alpha_q(np.abs(origin), point - origin, q).sum())


def bregman_constant(q: float) -> float:
    """The best constant in `bregman_bound`::

        c_q = inf over y of D(1 + y, 1) / α_q(1, y)

    It is at most the natural guess, q - 1. For q >= 2 it also gives D >= c_q ‖v - base‖_q^q.

    Parameters
    ----------
    q : float in [1, inf)
        The exponent of the norm.

    Returns
    -------
    float
        The constant c_q.

    See Also
    --------
    bregman_divergence : The divergence D.
    alpha_q : The curvature of one coordinate.

    Examples
    --------
    >>> from interpolants import fsd
    >>> [round(fsd.bregman_constant(q), 2) for q in (1, 1.5, 2, 3)]
    [0.0, 0.43, 1.0, 0.58]
    """
    q = finite_exponent(q)
    if q in (1, 2):
        return q - 1
    if q > _LARGEST_Q:
        return 0.0

    def ratio(y: Array) -> Array:
        with np.errstate(all="ignore"):  # far out both sides overflow, and the ratio is near 1
            values = _divergences(1 + y, np.ones_like(y), q) / alpha_q(1.0, y, q)
        return np.where(np.isfinite(values), values, 1.0)

    # The infimum lies at a positive y for q < 2, and at a negative one for q > 2.
    grid = _SIZES * np.sign(2 - q)
    i = int(np.clip(ratio(grid).argmin(), 1, grid.size - 2))
    found = minimize_scalar(
        ratio, bounds=sorted(grid[[i - 1, i + 1]]), options={"xatol": _ACCURACY}
    )
    return float(found.fun)


def triple_bar_norm(
    v: ArrayLike, cov_head: CovarianceLike, coef_head: ArrayLike, q: float, rho: float
) -> float:
    """The norm in which the theory measures the head's bias::

        |||v||| = max <v, u>
        subject to  uᵀ Σ_J u <= 1  and  u in ρK

    The set ρK holds the errors u that the penalty allows. For q >= 2 it is the ball ‖u‖_q <= ρ. For
    q < 2 it is not a dilation of one set, but is given by::

        sum_j α_q(|β*_j|, u_j) <= ρ^q

    Parameters
    ----------
    v : array-like of shape (k,)
        The vector to measure.
    cov_head : array-like or Covariance
        The head's covariance Σ_J.
    coef_head : array-like of shape (k,)
        The true head β*_J, in units of the noise's standard deviation.
    q : float in [1, inf]
        The exponent of the norm.
    rho : float
        The size ρ of the set. The talk takes ρ = C₁ √N / ℓ*, for a constant C₁.

    Returns
    -------
    float
        The norm of v.

    See Also
    --------
    sufficient_conditions : Uses it for the head's bias.
    alpha_q : The curvature of one coordinate.

    Examples
    --------
    With Σ_J = I at q = 2, it is ‖v‖₂ times the smaller of ρ and 1.

    >>> import numpy as np
    >>> from interpolants import fsd
    >>> round(fsd.triple_bar_norm([3, 4], np.ones(2), [1, 1], q=2, rho=0.5), 4)
    2.5
    """
    cov, q, rho = as_covariance(cov_head), check.as_exponent(q), check.as_positive(rho, "rho")
    k, S = cov.dim, cov.block(range(cov.dim))
    vector = check.as_vector(v, "v", k, "head feature")
    knees = np.abs(check.as_vector(coef_head, "coef_head", k, "head feature")) / rho
    if not vector.any():
        return 0.0
    # u = units (plus - minus) keeps the constraints smooth, and each variable near 1.
    reach = np.maximum(1.0, knees ** (1 - q / 2)) if q < 2 else 1.0
    units = rho / np.maximum(1 / reach, rho * np.sqrt(S.diagonal()))
    scale = lq_norm(vector * units, 2)
    slope, S = np.append(vector * units, -vector * units) / scale, S * np.outer(units, units)

    def rooms(w: Array) -> Array:
        """What is left of each constraint, at w = (plus, minus)."""
        u, size = w[:k] - w[k:], np.abs(w[:k] + w[k:]) * units / rho
        if q == math.inf:  # one constraint for each entry, since their maximum is not smooth
            return np.asarray(1 - np.append(size, u @ S @ u))
        penalty = alpha_q(knees, size, q).sum() if q < 2 else lq_norm(size, q)
        return np.asarray(1 - np.append(penalty, u @ S @ u))

    found = minimize(
        lambda w: (-slope @ w, -slope),
        np.maximum(slope, 0.0) / (2 * k),
        jac=True,
        method="SLSQP",
        bounds=[(0, None)] * (2 * k),
        constraints={"type": "ineq", "fun": rooms},
        options={"ftol": _ACCURACY, "maxiter": 100 + 30 * k},
    )
    if found.status not in (0, _STOPPED_BY_ROUNDING) or rooms(found.x).min() < -_FEASIBLE:
        raise ArithmeticError(f"The triple-bar norm did not converge: {found.message}.")
    return -float(found.fun) * scale


def finite_exponent(q: float) -> float:
    if (q := check.as_exponent(q)) == math.inf:
        raise ValueError("q must be finite: this quantity is built on ‖·‖_q^q.")
    return q


def _divergences(v: Array, base: Array, q: float) -> Array:
    """Entry by entry. Near `base` the three terms cancel, so the binomial series is summed."""
    direct = np.abs(v) ** q - np.abs(base) ** q - q * signed_power(base, q - 1) * (v - base)
    near = q * np.abs(v - base) < _NEAR * np.abs(base)
    step = np.where(near, v - base, 0.0) / np.where(near, base, 1.0)
    term, series = q * step, np.zeros_like(step)
    for k in range(1, _SERIES_TERMS):
        term = term * step * (q - k) / (k + 1)
        series += term
    return np.where(near, np.abs(base) ** q * series, direct)


def _as_pair(v: ArrayLike, base: ArrayLike) -> tuple[Array, Array]:
    point = check.as_vector(v, "v")
    return point, check.as_vector(base, "base", point.size, "entry of v")
