"""Problems that trade a residual against the norm. All three are one problem underneath."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from .._base import _validation as check
from .._base._types import MatrixLike
from .._problem.losses import Penalised, PenalisedHinge
from .._solution import Solution
from ._complex import system_for
from ._options import Callback, Options
from ._paths import descend
from ._system import System


def surrogate(
    X: MatrixLike,
    y: ArrayLike,
    q: float,
    width: float,
    *,
    hinge: bool = False,
    positive: bool = False,
    fit_intercept: bool = False,
    penalty_weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    warm_start: Solution | None = None,
    solver: str = "auto",
    tol: float = 1e-8,
    max_iter: int | None = None,
    callback: Callback | None = None,
    prove: bool = False,
) -> Solution:
    """Solve the penalised regression that stands in for the head of an interpolant::

        min ((‖r‖₂ / width)^q + ‖w * b‖_q^q)^(1/q)
        r = y - X b - c

    By default the weights w are 1 and the intercept c is 0. At q = inf the objective is max(‖r‖₂ /
    width, ‖b‖_inf). The q-th root is part of the value, so that it cannot overflow.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (N, p)
        The data, one row for each observation.
    y : array-like of shape (N,)
        The response.
    q : float in [1, inf]
        The exponent of the norm.
    width : float
        The positive strength of the penalty. At q = 1 it is the square-root LASSO's alpha, and at q
        = 2 the root of ridge's.
    hinge : bool
        If set, y holds labels -1 and +1, and r = (1 - y (X b + c))₊.
    positive, fit_intercept, penalty_weights, groups, warm_start
        As in `interpolants.min_norm`.
    solver, tol, max_iter, callback, prove
        As in `interpolants.min_norm`.

    Returns
    -------
    Solution
        Its `coef` is b, of shape (p,). Its `dual`, of shape (N,), has
        ``‖(Xᵀ dual / w, width ‖dual‖₂)‖_q' = 1``. For the hinge, ``Xᵀ(y * dual)`` takes the place
        of ``Xᵀ dual``.

    See Also
    --------
    interpolants.sqrt_lasso : The case q = 1.
    interpolants.squared_hinge : The case of the hinge at q = 2.
    interpolants.geometry.effective_width : The width that a tail gives.

    Examples
    --------
    At q = 2 it is ridge regression, which here shrinks the slope from 3 to 2.

    >>> from interpolants import solvers
    >>> solvers.surrogate([[1], [-1]], [3, -3], q=2, width=1).coef.round(6)
    array([2.])
    """
    options, q = Options(solver, tol, max_iter, callback, prove), check.as_exponent(q)
    width, hinge = check.as_positive(width, "width"), check.as_flag(hinge, "hinge")
    keywords = fit_intercept, penalty_weights, positive, groups
    if hinge:
        system = System(X, PenalisedHinge(width), y, *keywords)
    else:
        system = system_for(X, y, Penalised(width), *keywords)
    return _solve(system, y, q, options, warm_start)


def sqrt_lasso(
    X: MatrixLike,
    y: ArrayLike,
    alpha: float,
    *,
    positive: bool = False,
    fit_intercept: bool = False,
    penalty_weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    warm_start: Solution | None = None,
    solver: str = "auto",
    tol: float = 1e-8,
    max_iter: int | None = None,
    callback: Callback | None = None,
    prove: bool = False,
) -> Solution:
    """Fit the square-root LASSO, whose loss is the length of the residual and not its square::

        min ‖y - X b - c‖₂ + alpha ‖w * b‖₁

    By default the weights w are 1 and the intercept c is 0. For small alpha and wide X the residual
    is zero, and b is the min-ℓ1 interpolant.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (N, p)
        The data, one row for each observation.
    y : array-like of shape (N,)
        The response.
    alpha : float
        The positive strength of the penalty. Neither term is divided by N.
    positive, fit_intercept, penalty_weights, groups, warm_start
        As in `min_norm`.
    solver, tol, max_iter, callback, prove
        As in `min_norm`.

    Returns
    -------
    Solution
        Its `coef` is b, of shape (p,). Its `dual`, of shape (N,), has ‖dual‖₂ <= 1 and
        ‖Xᵀ dual / w‖_inf <= alpha, and <y, dual> is the dual objective.

    See Also
    --------
    sqrt_lasso_path : Several alphas at once.
    interpolants.solvers.surrogate : The same for any q.
    interpolants.estimators.SqrtLasso : The same as a scikit-learn estimator.

    Examples
    --------
    A weak penalty interpolates. A stronger one drops the small coefficient and shrinks the other.

    >>> import interpolants as ip
    >>> X, y = [[1, 0], [0, 1]], [3, 10]
    >>> ip.sqrt_lasso(X, y, alpha=0.1).coef.round(4)
    array([ 3., 10.])
    >>> ip.sqrt_lasso(X, y, alpha=0.8).coef.round(4)
    array([0., 6.])
    """
    options = Options(solver, tol, max_iter, callback, prove)
    loss = Penalised.sqrt_lasso(check.as_positive(alpha, "alpha"))
    system = system_for(X, y, loss, fit_intercept, penalty_weights, positive, groups)
    return _solve(system, y, 1.0, options, warm_start)


def squared_hinge(
    X: MatrixLike,
    y: ArrayLike,
    C: float,
    *,
    positive: bool = False,
    fit_intercept: bool = False,
    penalty_weights: ArrayLike | None = None,
    warm_start: Solution | None = None,
    solver: str = "auto",
    tol: float = 1e-8,
    max_iter: int | None = None,
    callback: Callback | None = None,
    prove: bool = False,
) -> Solution:
    """Fit the soft-margin support vector machine (SVM) with the squared hinge loss::

        min ‖w * b‖₂² / 2
          + C sum_i (1 - y_i (<x_i, b> + c))₊²

    Here (t)₊ = max(t, 0). By default the weights w are 1 and the intercept c is 0. The intercept is
    never penalised. There are no groups, since they make no difference to a Euclidean norm.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (N, p)
        The data, one row for each observation.
    y : array-like of shape (N,)
        Labels, -1 or +1.
    C : float
        The positive weight of the loss. As it grows, the fit tends to the hard margin.
    positive, fit_intercept, penalty_weights, warm_start
        As in `min_norm`.
    solver, tol, max_iter, callback, prove
        As in `min_norm`.

    Returns
    -------
    Solution
        Its `coef` is b, of shape (p,). Its `dual` is a vector a >= 0 of shape (N,), with
        ``w² * b = Xᵀ(y * a)`` and the dual objective ``sum(a) - ‖w * b‖₂² / 2 - ‖a‖₂² / (4 C)``.

    See Also
    --------
    max_margin : The hard margin.
    interpolants.estimators.SquaredHingeSVC : The same as a scikit-learn estimator.

    Examples
    --------
    This minimises b² / 2 + 2 (1 - b)².

    >>> import interpolants as ip
    >>> ip.squared_hinge([[1], [-1]], [1, -1], C=1).coef.round(6)
    array([0.8])
    """
    options, C = Options(solver, tol, max_iter, callback, prove), check.as_cost(C)
    loss = PenalisedHinge.squared_hinge(C)
    system = System(X, loss, y, fit_intercept, penalty_weights, positive)
    return _solve(system, y, 2.0, options, warm_start)


def sqrt_lasso_path(
    X: MatrixLike,
    y: ArrayLike,
    alphas: Iterable[float],
    *,
    positive: bool = False,
    fit_intercept: bool = False,
    penalty_weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    warm_start: Solution | None = None,
    solver: str = "auto",
    tol: float = 1e-8,
    max_iter: int | None = None,
    callback: Callback | None = None,
    prove: bool = False,
) -> list[Solution]:
    """Fit the square-root LASSO for each of several penalties alpha::

        min ‖y - X b‖₂ + alpha ‖b‖₁

    The solves share their set-up, and each starts from the last.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (N, p)
        The data, one row for each observation.
    y : array-like of shape (N,)
        The response.
    alphas : iterable of float
        The positive strengths of the penalty.
    positive, fit_intercept, penalty_weights, groups, warm_start
        As in `min_norm`.
    solver, tol, max_iter, callback, prove
        As in `min_norm`.

    Returns
    -------
    list of Solution
        One for each alpha, in the order of `alphas`.

    See Also
    --------
    sqrt_lasso, radius_path

    Examples
    --------
    The stronger the penalty, the fewer coefficients are left.

    >>> import numpy as np
    >>> import interpolants as ip
    >>> fits = ip.sqrt_lasso_path([[1, 0], [0, 1]], [3, 10], alphas=[0.1, 0.8, 1.5])
    >>> [int(np.count_nonzero(fit.coef)) for fit in fits]
    [2, 1, 0]
    """
    options = Options(solver, tol, max_iter, callback, prove)
    given = check.as_sequence(alphas, "alphas")
    system = system_for(X, y, Penalised(1.0), fit_intercept, penalty_weights, positive, groups)
    losses = {alpha: Penalised.sqrt_lasso(alpha) for alpha in given}
    found = descend(system, y, 1.0, losses, options, warm_start)
    return [found[alpha] for alpha in given]


def _solve(
    system: System, y: ArrayLike, q: float, options: Options, start: Solution | None
) -> Solution:
    rhs = system.as_rhs(y, "y") if system.data.signs is None else np.ones(system.shape[0])
    return system.solve(rhs, q, options, start=system.as_start(start))
