"""The curvature of ‖·‖_q^q, and the norm that measures the head's bias."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize, minimize_scalar

from interpolants_solvers.internal import Array, check, lq_norm, signed_power

from ..covariance import CovarianceLike, as_covariance

# Within this relative step, times q, so many terms of the series reach float64.
_NEAR, _SERIES_TERMS = 0.1, 17


def alpha_q(x: ArrayLike, y: ArrayLike, q: float) -> Array:
    """α_q(x, y) = (q/2) x^(q-2) y²  if |y| <= x,  else  |y|^q + (q/2 - 1) x^q.

    It is |y|^q at x = 0, y² at q = 2, and Huber's function at q = 1. x >= 0 and y broadcast.
    """
    q = finite_exponent(q)
    knee, size = np.broadcast_arrays(check.as_real(x, "x"), np.abs(check.as_real(y, "y")))
    check.require_finite(knee, "x")
    check.require_finite(size, "y")
    check.require_all(knee >= 0, knee, "x", "not be negative")
    inside = q / 2 * knee**q * (np.minimum(size, knee) / np.where(knee > 0, knee, 1.0)) ** 2
    return np.asarray(np.where(size <= knee, inside, size**q + (q / 2 - 1) * knee**q))


def bregman_divergence(v: ArrayLike, base: ArrayLike, q: float) -> float:
    """D(v, base) = ‖v‖_q^q - ‖base‖_q^q - q <sign(base) |base|^(q-1), v - base>."""
    q, (point, origin) = finite_exponent(q), _as_pair(v, base)
    return float(np.maximum(_divergences(point, origin, q), 0.0).sum())


def bregman_bound(v: ArrayLike, base: ArrayLike, q: float) -> float:
    """c_q Σ_j α_q(|base_j|, v_j - base_j), a lower bound on D(v, base). It is 0 at q = 1."""
    point, origin = _as_pair(v, base)
    return bregman_constant(q) * float(alpha_q(np.abs(origin), point - origin, q).sum())


def bregman_constant(q: float) -> float:
    """c_q = inf over y of D(1 + y, 1) / α_q(1, y): the best constant in `bregman_bound`.

    It lies below the natural guess q - 1. For q >= 2 it also gives D >= c_q ‖v - base‖_q^q.
    """
    q = finite_exponent(q)
    if q in (1, 2):
        return q - 1
    if q > 1000:  # c_q is near 2^(1-q) q, at the end of float64
        return 0.0

    def ratio(y: Array) -> Array:
        with np.errstate(all="ignore"):  # far out both sides overflow, and the ratio is near 1
            values = _divergences(1 + y, np.ones_like(y), q) / alpha_q(1.0, y, q)
        return np.where(np.isfinite(values), values, 1.0)

    grid = np.geomspace(1e-2, 1e3, 2000) * (1 if q < 2 else -1)
    i = int(np.clip(ratio(grid).argmin(), 1, grid.size - 2))
    found = minimize_scalar(ratio, bounds=sorted(grid[[i - 1, i + 1]]), options={"xatol": 1e-10})
    return float(found.fun)


def triple_bar_norm(
    v: ArrayLike, cov_head: CovarianceLike, coef_head: ArrayLike, q: float, rho: float
) -> float:
    """⦀v⦀ = max <v, u>  subject to  u'Σ_J u <= 1  and  u in ρK.

    For q < 2, ρK is the sublevel set Σ_j α_q(|β*_j|, u_j) <= ρ^q, which is not a dilation of
    one set. For q >= 2 it is the ball ‖u‖_q <= ρ. The talk takes ρ = C₁ √N / ℓ_*.

    Parameters
    ----------
    v : array-like of shape (k,)
    cov_head : array-like or Covariance
        Σ_J.
    coef_head : array-like of shape (k,)
        β*_J, in units of the noise's standard deviation.
    q : float in [1, inf]
    rho : float
    """
    cov, q, rho = as_covariance(cov_head), check.as_exponent(q), check.as_positive(rho, "rho")
    k, S = cov.dim, cov.block(range(cov.dim))
    vector = check.as_vector(v, "v", k, "head feature")
    knees = np.abs(check.as_vector(coef_head, "coef_head", k, "head feature")) / rho * (q < 2)
    if not vector.any():
        return 0.0
    # u = units (plus - minus) keeps the constraints smooth, and each variable near 1.
    reach = np.maximum(1.0, knees ** max(1 - q / 2, 0))
    units = rho / np.maximum(1 / reach, rho * np.sqrt(S.diagonal()))
    scale = lq_norm(vector * units, 2)
    slope, S = np.append(vector * units, -vector * units) / scale, S * np.outer(units, units)

    def rooms(w: Array) -> Array:
        u, size = w[:k] - w[k:], np.abs(w[:k] + w[k:]) * units / rho
        used = (
            [alpha_q(knees, size, q).sum()]
            if q < 2
            else size
            if q == math.inf
            else [lq_norm(size, q)]
        )
        return np.asarray(1 - np.append(used, u @ S @ u))

    found = minimize(
        lambda w: (-slope @ w, -slope),
        np.maximum(slope, 0.0) / (2 * k),
        jac=True,
        method="SLSQP",
        bounds=[(0, None)] * (2 * k),
        constraints={"type": "ineq", "fun": rooms},
        options={"ftol": 1e-10, "maxiter": 100 + 30 * k},
    )
    # Mode 8 is a line search that rounding has stopped, which happens only at the optimum.
    if found.status not in (0, 8) or rooms(found.x).min() < -1e-6:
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
