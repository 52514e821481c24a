"""The risk of the min-ℓq interpolant, predicted without simulation."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import ndtr

from interpolants_solvers.internal import check

from . import _fixed_point
from ._kinds import Kinds
from .models import RegressionModel

__all__ = ["Prediction", "predict_risk"]

# If unlucky draws add this share to the risk, the prediction is a median and not a mean.
_SKEWED = 0.25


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
    statistic : {"mean", "median"}
        Near exact recovery a few unlucky draws can carry the mean, far above the prediction,
        which then follows the median.
    caveat : str
        Why the prediction may be outside its range; empty if there is no known reason.
    """

    bias: float
    variance: float
    exact: bool
    statistic: Literal["mean", "median"] = "mean"
    caveat: str = ""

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
    where p - n is small or the spectrum decays exponentially. Near exact recovery it follows
    the median, and `Prediction.statistic` says so.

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
    return replace(slope, variance=slope.variance + intercept_error)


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
    kinds, noise = Kinds.of(*model.groups, n), model.noise_std**2
    p, signal = float(kinds.counts.sum()), float(kinds.counts @ np.exp(2 * kinds.log_signals))
    peak = math.inf if model.noise_std and abs(p - n) <= 1 else 0.0
    if p <= n or not (model.noise_std or signal):
        return Prediction(0.0, peak or (noise and noise * p / (n - p - 1)), exact=True)
    if q == 2 and np.ptp(kinds.log_scales) == 0:
        missed = 1 - n / p
        from_noise = peak or (noise and noise * n / (p - n - 1))
        return Prediction(signal * missed**2, signal * missed * (n / p) + from_noise, True)

    state, settled = _fixed_point.refined(
        kinds,
        n,
        lambda merged, near: _fixed_point.solve(merged, q, n, model.noise_std, n, near),
        lambda state: state.risk,
    )
    bias = state.in_units_of_y(state.moments.bias)
    found = Prediction(bias, peak or max(state.risk - bias, 0.0), exact=False)
    if not settled:
        found = replace(found, caveat="The coordinates are too varied to be merged within 2%.")
    if q != 2 and _is_skewed(kinds, state, q, n, model.noise_std, signal):
        caveat = (
            "The risk rises steeply as rows are removed, as it does near exact recovery. A few "
            "unlucky draws then carry the mean, and this is the median."
        )
        found = replace(found, statistic="median", caveat=caveat)
    return found


def _is_skewed(
    kinds: Kinds, state: _fixed_point.State, q: float, n: int, noise_std: float, signal: float
) -> bool:
    """Whether draws that act as if they had fewer rows would move the mean.

    The number of rows that a draw needs for recovery varies by about √(2 n).
    """
    risk, merged = state.risk, kinds.merged(24, kinds.turning_scale(n), max(state.log_noise, -700))
    for sigmas in (1, 2, 4):
        chance, rows = float(ndtr(-sigmas)), n - sigmas * math.sqrt(2 * n)
        if chance * signal <= _SKEWED * risk or rows < 1:
            return False
        unlucky = _fixed_point.solve(merged, q, rows, noise_std, rows).risk
        if chance * (unlucky - risk) > _SKEWED * risk:
            return True
    return False
