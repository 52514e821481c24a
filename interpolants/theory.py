"""The risk of the min-ℓq interpolant, predicted without simulation."""

import math
from dataclasses import dataclass

import numpy as np

from interpolants_solvers import _validation as check

from . import _scalar_model
from .models import RegressionModel

__all__ = ["Prediction", "predict_risk"]

# Without noise, an error below this share of the signal counts as exact recovery.
_RECOVERED = 1e-7


@dataclass(frozen=True)
class Prediction:
    """An expected excess risk, over the draw of the data.

    Attributes
    ----------
    bias : float
        ‖Σ^(1/2) (E β̂ - β*)‖₂².
    variance : float
        The rest: the spread that the noise and the design cause.
    exact : bool
        True for a formula that holds at this N; False for the asymptotic one.
    """

    bias: float
    variance: float
    exact: bool

    @property
    def excess_risk(self) -> float:
        """bias + variance."""
        return self.bias + self.variance


def predict_risk(
    model: RegressionModel, n: int, q: float, *, fit_intercept: bool = False
) -> Prediction:
    """E ‖Σ^(1/2) (β̂ - β*)‖₂², for the min-ℓq interpolant β̂ of n rows.

    For p > n each coordinate is modelled as

        b_j = argmin_v (s_j (v - β*_j) - τ g / √n)² / 2 + κ |v|^q / q,    g ~ N(0, 1),

    with τ² = σ² + risk, and κ such that the fit has n degrees of freedom. This is the
    Gaussian min-max heuristic. It is asymptotic: good to about 5% at n = 100, and poorer
    where p - n is small or the spectrum decays exponentially.

    For p <= n the fit is least squares, whatever q, with risk σ² p / (n - p - 1). That and
    the isotropic case at q = 2 are exact. With noise the variance is infinite for |p - n| <= 1.

    Parameters
    ----------
    model : RegressionModel
        With a Gaussian design and a diagonal covariance; others are refused. Only the
        variance of the noise matters. The cost depends on the number of distinct pairs
        (s_j, β*_j), not on p.
    n : int
    q : float in [1, inf]
    fit_intercept : bool
        Whether the fit has a free intercept, whose error is then part of the risk.

    Examples
    --------
    >>> from interpolants import covariance
    >>> model = RegressionModel(covariance.isotropic(5000), coef=[1.0], noise_std=1.0)
    >>> round(predict_risk(model, n=100, q=1.1).excess_risk, 3)
    0.289
    """
    q, fit_intercept = check.as_exponent(q), check.as_flag(fit_intercept, "fit_intercept")
    n = check.as_count(n, "n", 1 + fit_intercept)
    _require_assumptions(model, fit_intercept)
    slope = _without_intercept(model, n - fit_intercept, q)
    if not fit_intercept:
        return slope
    # Centring costs one row, and the mean row is independent of what is left.
    intercept_error = (model.noise_std**2 + slope.excess_risk) / n
    return Prediction(slope.bias, slope.variance + intercept_error, slope.exact)


def _require_assumptions(model: RegressionModel, fit_intercept: bool) -> None:
    if not isinstance(model, RegressionModel):
        raise TypeError(f"predict_risk needs a RegressionModel; got {type(model).__name__}.")
    if model.design != "gaussian":
        raise ValueError(
            f"predict_risk assumes a Gaussian design, and this one is {model.design!r}. "
            "Predict for the Gaussian model, and compare: they differ most near q = 1."
        )
    if not model.cov.is_diagonal:
        raise ValueError(
            "predict_risk assumes a diagonal covariance, and this one is dense. "
            "At q = 2, and only there, you may rotate the model to its eigenbasis."
        )
    if model.intercept and not fit_intercept:
        raise ValueError("The model has an intercept, so predict_risk needs fit_intercept=True.")


def _without_intercept(model: RegressionModel, n: int, q: float) -> Prediction:
    lengths, variances, coefs = model._kinds()
    kinds = np.array([lengths, variances, variances * coefs**2])
    counts, variances, energies = kinds[:, variances > 1e-250 * variances.max()]
    noise = model.noise_std**2
    p, signal = float(counts.sum()), float(counts @ energies)
    peak = math.inf if noise and abs(p - n) <= 1 else 0.0
    if p <= n or not (noise or signal):
        return Prediction(0.0, peak or (noise and noise * p / (n - p - 1)), exact=True)
    if q == 2 and variances.min() == variances.max():
        missed = 1 - n / p
        from_noise = peak or (noise and noise * n / (p - n - 1))
        return Prediction(signal * missed**2, signal * missed * (1 - missed) + from_noise, True)

    unit = noise + signal
    counts, variances, energies = _scalar_model.merge(
        counts, variances / variances.max(), energies / unit, _scalar_model.MAX_KINDS
    )
    level = 0.0

    def moments(log_tau: float) -> _scalar_model.Moments:
        nonlocal level
        means = np.sqrt(n * energies) / math.exp(log_tau)
        level, found = _scalar_model.calibrate(counts, np.sqrt(variances), means, q, n, level)
        return found

    def surplus(log_tau: float) -> float:
        """1 - (σ² + risk) / τ², which rises with τ."""
        return 1 - moments(log_tau).error / n - noise / unit * math.exp(-2 * log_tau)

    if not noise and surplus(math.log(_RECOVERED)) >= 0:
        return Prediction(0.0, 0.0, exact=False)
    log_tau = _scalar_model.increasing_root(surplus, 0.0)
    found, scale = moments(log_tau), unit * math.exp(2 * log_tau) / n
    return Prediction(scale * found.bias, peak or scale * (found.error - found.bias), exact=False)
