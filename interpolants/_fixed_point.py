"""The equations that tie the coordinates of `_scalar_map` into one fit.

With γ the noise on each coordinate, and m_j = s_j β*_j / γ, a fit of n rows that has D
degrees of freedom solves

    Σ E du_j/dg = D,        n γ² = σ² + risk,        risk = γ² Σ E (u_j - m_j)².

The first fixes the level θ, and the second γ. The interpolant has D = n.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq, elementwise
from scipy.special import logsumexp

from ._kinds import Kinds
from ._scalar_map import Moments, moments

# Kinds of coordinate in successive passes, which stop once two agree to `_SETTLED`.
_RESOLUTIONS = (24, 96, 384, 1536)
_SETTLED = 0.02
# Without noise, an error this far below the weakest signal counts as exact recovery.
_RECOVERED = 1e-7
# Doubling a first step of 0.05 so many times passes every logarithm that float64 can hold.
_DOUBLINGS = 17


class State(NamedTuple):
    """A solution: log θ, log γ (-inf for exact recovery), and the moments there."""

    level: float
    log_noise: float
    moments: Moments
    kinds: Kinds

    def in_units_of_y(self, sums: np.ndarray) -> float:
        """γ² times the total of a second moment."""
        total = float(sums.sum())
        return math.exp(min(2 * self.log_noise + math.log(total), 709.0)) if total > 0 else 0.0

    @property
    def risk(self) -> float:
        return self.in_units_of_y(self.moments.error)


def increasing_root(f: Callable[[float], float], guess: float, xtol: float = 1e-9) -> float:
    """The root of an increasing function, bracketed by stepping out from `guess`."""
    f = cache(f)
    below = f(guess) < 0
    found = elementwise.bracket_root(
        np.vectorize(lambda x: f(float(x)), otypes=[float]),
        *((guess, guess + 0.05) if below else (guess - 0.05, guess)),
        **{"xmin" if below else "xmax": guess},
        maxiter=_DOUBLINGS,
    )
    if not found.success:
        raise ArithmeticError("The scalar model has no solution within the range of float64.")
    return float(brentq(f, *map(float, found.bracket), xtol=xtol))


def calibrate(kinds: Kinds, q: float, freedom: float, log_noise: float, guess: float) -> State:
    """The level at which the fit has so many degrees of freedom."""

    @cache
    def at(level: float) -> Moments:
        return moments(kinds.counts, kinds.log_scales, kinds.log_signals - log_noise, q, level)

    def excess(level: float) -> float:
        return math.log(freedom) - math.log(max(at(level).freedom.sum(), 1e-300))

    level = increasing_root(excess, guess)
    return State(level, log_noise, at(level), kinds)


def solve(
    kinds: Kinds, q: float, n: float, noise_std: float, freedom: float, near: State | None = None
) -> State:
    """Both equations, starting from a `near` solution if there is one."""
    log_sigma = math.log(noise_std) if noise_std else -math.inf
    log_total = np.logaddexp(2 * log_sigma, logsumexp(2 * kinds.log_signals, b=kinds.counts))
    level, guess = kinds.turning_scale(freedom), (float(log_total) - math.log(n)) / 2
    if near is not None and near.log_noise > -math.inf:
        level, guess = near.level, near.log_noise

    @cache
    def at(log_noise: float) -> State:
        nonlocal level
        state = calibrate(kinds, q, freedom, log_noise, level)
        level = state.level
        return state

    def surplus(log_noise: float) -> float:
        """log(n γ² / (σ² + risk)), which rises with γ."""
        log_error = math.log(min(max(at(log_noise).moments.error.sum(), 1e-300), 1e300))
        return math.log(n) - float(np.logaddexp(log_error, 2 * (log_sigma - log_noise)))

    if not noise_std:
        weakest = kinds.log_signals[np.isfinite(kinds.log_signals)].min() + math.log(_RECOVERED)
        if surplus(weakest) >= 0:
            return at(weakest)._replace(log_noise=-math.inf)
        level = kinds.turning_scale(freedom)
    return at(increasing_root(surplus, guess, 1e-8))


def refined(
    kinds: Kinds,
    n: float,
    solve_on: Callable[[Kinds, State | None], State],
    measure: Callable[[State], float],
) -> tuple[State, bool]:
    """Solve on ever more kinds, binned around the last solution; and whether that settled."""
    state, last, turn = None, math.nan, kinds.turning_scale(n)
    log_noise = max(float(kinds.log_signals.max()) - math.log(n) / 2, -700.0)
    for limit in _RESOLUTIONS:
        merged = kinds.merged(limit, turn, log_noise)
        state = solve_on(merged, state)
        if merged is kinds or abs(measure(state) - last) <= _SETTLED * measure(state):
            return state, True
        last, log_noise = measure(state), max(state.log_noise, -700.0)
    assert state is not None
    return state, False
