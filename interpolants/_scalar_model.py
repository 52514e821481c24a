"""The Gaussian min-max heuristic: each coordinate of the interpolant as a scalar problem.

In units of γ = τ / √N, and with u = s v for a coordinate of scale s and coefficient v,

    u(g) = argmin (u - m - g)² / 2 + (θ / s)^q |u|^q / q,    m = s β* / γ,    g ~ N(0, 1),

and the level θ is fixed by Σ E[du/dg] = N. At q = inf, u is m + g clipped at ±s / θ.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp

from interpolants_solvers._norms import conjugate
from interpolants_solvers._types import Array

# |g| beyond this has probability 1e-23, which even 10¹⁵ coordinates do not reach.
_REACH = 10.0
# Gauss–Legendre under t = sin(πx/2), which crowds the nodes at the kinks on either end.
_PLAIN_NODES, _PLAIN_WEIGHTS = np.polynomial.legendre.leggauss(56)
_NODES = np.sin(np.pi / 2 * _PLAIN_NODES)
_WEIGHTS = _PLAIN_WEIGHTS * np.cos(np.pi / 2 * _PLAIN_NODES)
# Coordinates are merged into at most this many kinds, at a cost near 1e-3 in accuracy.
MAX_KINDS = 300


class Moments(NamedTuple):
    """Sums over the coordinates."""

    freedom: float  # Σ E[du/dg]
    error: float  # Σ E (u - m)²
    bias: float  # Σ (E u - m)²
    norm: float  # (Σ E |u / s|^q)^(1/q)


def merge(counts: Array, variances: Array, energies: Array, limit: int) -> tuple[Array, ...]:
    """At most `limit` kinds of coordinate, keeping the totals of s² and of (s β*)²."""
    logs = np.log(np.maximum([variances, energies], 1e-300))
    resolution = 1e-9
    while True:
        first, second = (
            np.unique(row, return_inverse=True)[1] for row in np.rint(logs / resolution)
        )
        _, kind = np.unique(first * counts.size + second, return_inverse=True)
        if kind.max() < limit:
            totals = np.bincount(kind, counts).astype(np.float64)
            return totals, *(np.bincount(kind, counts * v) / totals for v in (variances, energies))
        resolution = max(resolution * 2, 1 / limit)


def calibrate(
    counts: Array, scales: Array, means: Array, q: float, n: int, guess: float = 0.0
) -> tuple[float, Moments]:
    """log θ at which the fit has n degrees of freedom, and the moments there."""
    q = math.inf if q > 1e10 else q  # indistinguishable, and q log θ would lose its digits

    def excess(level: float) -> float:
        return math.log(n) - math.log(
            max(_moments(counts, scales, means, q, level).freedom, 1e-300)
        )

    level = increasing_root(excess, guess)
    return level, _moments(counts, scales, means, q, level)


def increasing_root(f: Callable[[float], float], guess: float) -> float:
    """The root of an increasing function, by stepping out from `guess` until it is bracketed."""
    side = 1.0 if f(guess) < 0 else -1.0
    for step in 0.1 * 2.0 ** np.arange(16):
        if side * f(guess + side * step) >= 0:
            return float(brentq(f, guess, guess + side * step, xtol=1e-10))
        guess += side * step
    raise ArithmeticError("The scalar model has no solution within the range of float64.")


def _moments(counts: Array, scales: Array, means: Array, q: float, level: float) -> Moments:
    log_ratio, means = (level - np.log(scales))[:, None], means[:, None]
    # u has a kink, or nearly one, at 0 and at ±knee: integrate between them.
    edges = np.clip(_knee(log_ratio, q) * [-np.inf, -1, 0, 1, np.inf] - means, -_REACH, _REACH)
    half = np.diff(edges)[:, :, None] / 2
    g = (edges[:, :-1, None] + half * (1 + _NODES)).reshape(counts.size, -1)
    weights = (half * _WEIGHTS).reshape(g.shape) * np.exp(-(g**2) / 2)
    weights /= weights.sum(axis=1, keepdims=True)

    sign = np.sign(means + g)
    size, shrinkage, slope = _shrink(np.maximum(np.abs(means + g), 1e-300), log_ratio, q)
    error = np.where(shrinkage < size, g - sign * shrinkage, sign * size - means)
    norm = math.exp(min(-level, 700.0))
    if q < math.inf:
        logs = q * (np.log(np.maximum(size, 1e-300)) - np.log(scales)[:, None])
        norm = math.exp(logsumexp(logs, b=weights * counts[:, None]) / q)
    return Moments(
        freedom=float(counts @ np.sum(weights * slope, axis=1)),
        error=float(counts @ np.sum(weights * error**2, axis=1)),
        bias=float(counts @ np.sum(weights * error, axis=1) ** 2),
        norm=norm,
    )


def _knee(log_ratio: Array, q: float) -> Array:
    """Where du/dx = 1/2."""
    if q in (1, 2, math.inf):  # at q = 2 there is no kink, and any place will do
        log_knee = np.sign(2 - q) * log_ratio
    else:
        log_knee = (q * log_ratio + math.log(q - 1)) / (2 - q) + math.log(conjugate(q))
    return np.asarray(np.exp(np.clip(log_knee, -300, 300)))


def _shrink(x: Array, log_ratio: Array, q: float) -> tuple[Array, Array, Array]:
    """u, x - u and du/dx, where u + (θ/s)^q u^(q-1) = x > 0."""
    if q in (1, math.inf):
        knee = _knee(log_ratio, q)
        inside, beyond = np.minimum(x, knee), np.maximum(x - knee, 0.0)
        return (
            (beyond, inside, np.sign(beyond)) if q == 1 else (inside, beyond, 1 - np.sign(beyond))
        )
    log_x = np.log(x)
    log_u = np.minimum(log_x, (log_x - q * log_ratio) / (q - 1))
    for _ in range(100):  # the equation is convex in log u, so Newton descends from the right
        share = np.exp(log_u - log_x)
        rest = np.exp(q * log_ratio + (q - 1) * log_u - log_x)
        total, slope = share + rest, share + (q - 1) * rest
        step = np.log(total) * total / slope
        if (np.abs(step) <= 1e-11 * (1 + np.abs(log_u))).all():
            break
        log_u = log_u - step
    return x * share, x * rest, share / slope
