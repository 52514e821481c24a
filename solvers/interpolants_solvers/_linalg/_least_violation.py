"""Least squares in which only shortfalls count."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from .._base._types import EPS, Array

# Finite Newton takes a handful of rounds; past this, rounding is deciding which rows fall short.
_MAX_ROUNDS = 60


def least_squares(matrix: Array, rhs: Array) -> Array:
    """The least-norm minimiser of ‖rhs - matrix x‖₂; zero if the data are not finite."""
    if matrix.shape[1] == 1:
        return np.asarray(rhs @ matrix / (np.vdot(matrix, matrix) or 1.0))
    if not (np.isfinite(rhs).all() and np.isfinite(matrix).all()):
        return np.zeros(matrix.shape[1])
    return np.asarray(np.linalg.lstsq(matrix, rhs)[0])


def least_hinge(
    matrix: Array, rhs: Array, solve: Callable[[Array, Array, Array], Array] | None = None
) -> Array:
    """argmin ‖(rhs - matrix x)₊‖₂, by least squares on the rows that fall short, until they settle.

    `solve(rows of matrix, their rhs, x)` may keep x in a convex set that holds 0.
    """
    x, short = np.zeros(matrix.shape[1]), np.empty(0, dtype=bool)
    for _ in range(_MAX_ROUNDS):
        rest = rhs - matrix @ x
        before, short = short, rest > 0
        if not short.any() or np.array_equal(short, before):
            break
        if solve is None:
            step = least_squares(matrix[short], rest[short])
        else:
            step = solve(matrix[short], rhs[short], x) - x
        change = matrix @ step

        def descent(length: float, rest: Array = rest, change: Array = change) -> float:
            return float(change @ np.maximum(rest - length * change, 0.0))

        if descent(0.0) > 0 > descent(1.0):
            step *= brentq(descent, 0.0, 1.0, xtol=EPS, disp=False)
        x = x + step
    return x
