"""Problems that trade a residual against the norm. All three are one problem underneath."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from . import _validation as check
from ._solution import Solution
from ._system import Callback, Options, System
from ._types import MatrixLike


def surrogate(
    X: MatrixLike,
    y: ArrayLike,
    q: float,
    width: float,
    *,
    hinge: bool = False,
    fit_intercept: bool = False,
    solver: str = "auto",
    tol: float = 1e-8,
    max_iter: int | None = None,
    callback: Callback | None = None,
    prove: bool = False,
) -> Solution:
    """min (‖r‖₂^q / width^q + ‖b‖_q^q)^(1/q),  with r = y - X b - c.

    At q = inf the objective is max(‖r‖₂ / width, ‖b‖_inf). The q-th root is part of the
    value, so that it cannot overflow. The other keywords are those of `min_norm`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (N, p)
    y : array-like of shape (N,)
    q : float in [1, inf]
    width : float
        Positive. At q = 1 it is the square-root LASSO's alpha; at q = 2, the root of ridge's.
    hinge : bool
        If set, y holds labels -1 and +1, and r = (1 - y (X b + c))₊.

    Returns
    -------
    Solution
        With ‖(X'dual, width ‖dual‖₂)‖_q' = 1; for the hinge, X'(y * dual).
    """
    options, q = Options(solver, tol, max_iter, callback, prove), check.as_exponent(q)
    width, hinge = check.as_positive(width, "width"), check.as_flag(hinge, "hinge")
    fit, finish = _solve(X, y, q, width, hinge, fit_intercept, options)
    return finish(fit, options, ("surrogate", width))


def sqrt_lasso(
    X: MatrixLike,
    y: ArrayLike,
    alpha: float,
    *,
    fit_intercept: bool = False,
    solver: str = "auto",
    tol: float = 1e-8,
    max_iter: int | None = None,
    callback: Callback | None = None,
    prove: bool = False,
) -> Solution:
    """min ‖y - X b - c‖₂ + alpha ‖b‖₁.

    For small alpha and wide X the residual is zero, and b is the min-ℓ1 interpolant. The
    keywords are those of `min_norm`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (N, p)
    y : array-like of shape (N,)
    alpha : float
        Positive. Neither term is divided by N.

    Returns
    -------
    Solution
        With ‖dual‖₂ <= 1, ‖X'dual‖_inf <= alpha and <y, dual> the dual objective.

    Examples
    --------
    >>> sqrt_lasso([[1, 0, 0], [0, 1, 0]], [3, 4], alpha=0.1).coef
    array([3., 4., 0.])
    """
    options, alpha = (
        Options(solver, tol, max_iter, callback, prove),
        check.as_positive(alpha, "alpha"),
    )
    fit, finish = _solve(X, y, 1.0, alpha, False, fit_intercept, options)
    scaled = replace(
        fit,
        dual=alpha * fit.dual,
        value=alpha * fit.value,
        lower=alpha * fit.lower,
        upper=alpha * fit.upper,
    )
    return finish(scaled, options, ("sqrt_lasso", alpha))


def squared_hinge(
    X: MatrixLike,
    y: ArrayLike,
    C: float,
    *,
    fit_intercept: bool = False,
    solver: str = "auto",
    tol: float = 1e-8,
    max_iter: int | None = None,
    callback: Callback | None = None,
    prove: bool = False,
) -> Solution:
    """min ‖b‖₂² / 2 + C Σ (1 - y_i (<x_i, b> + c))₊².

    The intercept is not penalised. The keywords are those of `min_norm`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (N, p)
    y : array-like of shape (N,)
        Labels, -1 or +1.
    C : float
        Positive.

    Returns
    -------
    Solution
        With dual = a >= 0, b = X'(y * a), and the dual objective
        Σ a - ‖X'(y * a)‖₂² / 2 - ‖a‖₂² / (4 C).
    """
    options, C = Options(solver, tol, max_iter, callback, prove), check.as_positive(C, "C")
    # The objective is half the square of the surrogate's, which doubles a relative gap.
    fit, finish = _solve(
        X, y, 2.0, math.sqrt(0.5 / C), True, fit_intercept, replace(options, tol=tol / 2)
    )
    squared = replace(
        fit,
        dual=fit.dual.sum() * fit.dual,
        value=fit.value**2 / 2,
        lower=fit.lower**2 / 2,
        upper=fit.upper**2 / 2,
        gap=fit.gap * (2 - fit.gap) if fit.gap < 1 else fit.gap,
    )
    if squared.gap <= tol:
        squared = replace(squared, status="converged")
    return finish(squared, options, ("squared_hinge", C))


def _solve(
    X: MatrixLike,
    y: ArrayLike,
    q: float,
    width: float,
    hinge: bool,
    fit_intercept: bool,
    options: Options,
) -> tuple[Solution, Callable[[Solution, Options, tuple[str, float]], Solution]]:
    system = System(X, y, labelled=hinge, fit_intercept=fit_intercept, soft=True)
    rhs = np.ones(system.shape[0]) if hinge else system.as_rhs(y, "y")
    fit = system.solve_quietly(rhs, q, options, width=width)
    return fit, lambda fit, options, objective: system.finish(fit, rhs, q, options, objective)
