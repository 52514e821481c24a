"""The effective surrogate for margins, in which the tail also blurs the hinge.

For shortfalls μ, a blur r and a standard normal Z, put

    e_i = E (μ_i - r Z)₊,    support = Σ Φ(μ_i / r),    Q = Σ μ_i e_i.

The blur solves r² = T Q / support, and then ‖ℬ[μ]‖_q ≈ √Q / ℓ, where ℓ and T are the tail's
effective width and energy at `support` rows. The gradient of that norm in μ is e / (ℓ √Q).
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq, minimize

from interpolants_solvers import surrogate
from interpolants_solvers.internal import Array, MatrixLike, check, dense, lq_norm, unit_power

from .._util._floats import TINY
from .._util._normal import positive_part
from .._util._pickles import Rebuilt
from ..covariance import CovarianceLike
from ..covariance.internal import as_tail
from ..geometry.internal import absorption_curve
from ._bregman import finite_exponent

# A blur this far below the largest shortfall leaves the plain hinge.
_NO_BLUR = 1e-12


@dataclass(frozen=True, eq=False)
class BlurredFit:
    """The head that the blurred hinge predicts for the hard margin.

    Attributes
    ----------
    coef : ndarray of shape (k,)
        The predicted head.
    intercept : float
        The predicted intercept, or 0 if none was fitted.
    value : float
        The predicted ‖β̂‖_q of the whole fit.
    support : float
        The predicted number of support vectors.
    tail_energy : float
        The squared blur r², which predicts ‖S^(1/2) β̂_Jc‖₂².
    """

    coef: Array
    intercept: float
    value: float
    support: float
    tail_energy: float


class BlurredHinge(Rebuilt):
    """What a Gaussian tail pays to make up the shortfalls μ in the margins::

        ‖ℬ[μ]‖_q ≈ √(sum_i μ_i E (μ_i - r Z)₊) / ℓ_eff

    Here Z is standard normal, and ℓ_eff is the tail's effective width. The blur r is the tail's own
    noise on each margin. It tends to 0 with N / d*, which leaves the talk's ‖μ₊‖₂ / ℓ*. This is a
    heuristic, asymptotic in N, for a tail independent of μ. Call it on μ for the norm.

    Parameters
    ----------
    cov : array-like or Covariance
        The features' covariance, which must be diagonal unless q = 2.
    n : int
        The number of rows, below the rank of the tail.
    q : float in [1, inf)
        The exponent of the norm.
    head : array-like, optional
        If given, the tail is the rest of `cov`; otherwise all of it.

    See Also
    --------
    MarginOperator : The exact cost, on one matrix.

    Examples
    --------
    The predicted cost is within 10% of the exact one on a single draw.

    >>> import numpy as np
    >>> from interpolants import fsd
    >>> mu = np.linspace(-10, 10, 100)
    >>> print(round(fsd.BlurredHinge(np.ones(2000), q=2, n=100)(mu), 2))
    0.93
    >>> X_tail = np.random.default_rng(0).standard_normal((100, 2000))
    >>> round(fsd.MarginOperator(X_tail, np.ones(100), q=2)(mu).value, 2)
    0.95
    """

    _derived = ("_absorption",)

    def __init__(
        self, cov: CovarianceLike, *, n: int, q: float, head: ArrayLike | None = None
    ) -> None:
        self.q, self.n = finite_exponent(q), check.as_count(n, "n")
        self._tail = as_tail(cov, head)
        self._derive()

    def _derive(self) -> None:
        self._absorption = absorption_curve(self._tail, self.q, self.n)

    def __call__(self, mu: ArrayLike) -> float:
        return _blur(check.as_vector(mu, "mu", self.n, "row"), self._absorption)[0]

    def fit(self, X_head: MatrixLike, y: ArrayLike, *, fit_intercept: bool = False) -> BlurredFit:
        """Predict the head of the hard margin, with the blurred norm in the place of the true one::

            min over b of
              ‖ℬ[1 - y * X_head b]‖_q^q + ‖b‖_q^q

        Parameters
        ----------
        X_head : array-like of shape (N, k)
            The head's columns.
        y : array-like of shape (N,)
            The labels, -1 and +1.
        fit_intercept : bool
            Whether the fit has an intercept, which is not penalised.

        Returns
        -------
        BlurredFit
            With the head as `coef`, of shape (k,).
        """
        X, labels, q = dense(check.as_matrix(X_head, "X_head")), check.as_labels(y, self.n), self.q
        width, k = self._absorption(self.n)[0], X.shape[1]
        plain = surrogate(X, labels, q, width, hinge=True, fit_intercept=fit_intercept)
        # The variables are the two signed parts of b, in units that move the margins by about 1.
        sizes = np.sqrt(np.mean(X**2, axis=0))
        units = 1 / np.where(sizes > 0, sizes, 1.0)
        rows = labels[:, None] * np.hstack([X * units, -X * units, np.ones((self.n, 1))])

        def objective(x: Array) -> tuple[float, Array]:
            """With its gradient, in units of the plain hinge's optimum."""
            loss, slope, *_ = _blur(1 - rows @ x, self._absorption)
            terms = np.append((x[:k] + x[k:-1]) * units, loss)
            norm = lq_norm(terms, q)
            shares = unit_power(terms / (norm or 1.0), q - 1)
            gradient = np.append(np.tile(shares[:-1] * units, 2), 0.0) - shares[-1] * slope @ rows
            return norm / (plain.value or 1.0), gradient / (plain.value or 1.0)

        intercept_bounds = (None, None) if fit_intercept else (0, 0)
        start = np.maximum(np.append(plain.coef / units, -plain.coef / units), 0.0)
        x = minimize(
            objective,
            np.append(start, plain.intercept),
            jac=True,
            method="L-BFGS-B",
            bounds=[(0, None)] * 2 * k + [intercept_bounds],
            options={"ftol": 1e-12, "gtol": 1e-7},
        ).x
        coef = (x[:k] - x[k:-1]) * units
        loss, _, support, blur = _blur(1 - rows @ x, self._absorption)
        return BlurredFit(coef, float(x[-1]), lq_norm(np.append(coef, loss), q), support, blur**2)


def _blur(
    mu: Array, absorption: Callable[[float], tuple[float, float]]
) -> tuple[float, Array, float, float]:
    """The norm, its gradient, the support and the blur."""
    if not (top := float(mu.max())) > 0:
        return 0.0, np.zeros_like(mu), 0.0, 0.0

    def excess(log_blur: float) -> float:
        blur = top * math.exp(log_blur)
        means, _, chances = positive_part(mu, blur)
        support = float(chances.sum())
        return blur**2 * support - absorption(support)[1] * float(mu @ means)

    low, high = math.log(_NO_BLUR), -math.log(_NO_BLUR)
    blur = top * math.exp(brentq(excess, low, high) if excess(low) < 0 else low)
    means, _, chances = positive_part(mu, blur)
    support = float(chances.sum())
    root, width = math.sqrt(max(float(mu @ means), TINY)), absorption(support)[0]
    return root / width, means / (width * root), support, blur
