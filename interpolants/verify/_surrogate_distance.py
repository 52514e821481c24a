"""How near the surrogate's minimiser is to the head of the interpolant."""

import math

import numpy as np

from interpolants_solvers._types import Array

from .. import covariance, fsd, geometry, models, solvers
from ._claim import Claim, Trial, relative_error, series, slope
from ._report import Panel

_N, _HEAD = 50, np.arange(3)
_SIGNS = np.array([1.0, -1.0, 1.0])


def _regression(trial: Trial, q: float, p: int, variance: float, draws: int) -> Array:
    """Median distances with ℓ_* and with ℓ_eff, the median shrinkage, and the share of zeros."""
    cov = covariance.spiked(p, [variance] * 3)
    model = models.RegressionModel(cov, _SIGNS / math.sqrt(variance), 0.5)
    widths = (
        geometry.measure(cov, q, head=_HEAD).width,
        geometry.effective_width(cov, q, _N, head=_HEAD),
    )
    rows = []
    for _ in range(draws):
        X, y = model.sample(_N, trial.rng)
        head, rerm = solvers.min_norm(X, y, q).coef[_HEAD], fsd.RERM(X, y, _HEAD, q)
        fits = [rerm.surrogate(width).coef for width in widths]
        shrinkage = np.linalg.norm(head) * math.sqrt(variance / 3)
        rows.append([*(relative_error(fit, head) for fit in fits), shrinkage, not fits[1].any()])
    return np.append(np.median(rows, axis=0)[:3], np.mean(rows, axis=0)[3])


def _sqrt_lasso(trial: Trial) -> None:
    ps = [500, 1500, 5000]
    # A head no larger than the tail: with a huge one any width gives least squares, and fits.
    plain, effective, shrinkage, zeros = np.transpose(
        [_regression(trial, 1, p, 1.0, 41) for p in ps]
    )
    loads = [_N / geometry.measure(covariance.isotropic(p - 3), 1).dimension for p in ps]
    for p, distance, load in zip(ps, effective, loads, strict=True):
        trial.at_most(f"p={p}: distance with ℓ_eff", distance, 0.2, load)
    trial.at_least(f"p={ps[-1]}: distance with ℓ* (no convergence)", plain[-1], 0.3, loads[-1])
    trial.at_most("shrinkage ‖β_J‖ / ‖β*_J‖ (so the width matters)", shrinkage.max(), 0.92)
    trial.at_most("share of draws with a zero surrogate", zeros.max(), 0.25)
    trial.notes.append(
        f"With ℓ* the head is not a square-root LASSO at any feasible size: the distance goes from "
        f"{plain[0]:.0%} to {plain[-1]:.0%} as p grows, since N < d* ≈ 2 log p is out of reach. "
        f"With the effective width it is {effective.min():.0%} to {effective.max():.0%}."
    )
    lines = [
        series("distance, width ℓ*", ps, plain),
        series("distance, effective width", ps, effective),
        series("shrinkage ‖β_J‖ / ‖β*_J‖", ps, shrinkage),
    ]
    trial.panels.append(Panel(f"q = 1, N = {_N}", "p", "median, relative to the head", lines, "x"))
    if trial.full:
        _near_the_threshold(trial, 50_000)


def _near_the_threshold(trial: Trial, p: int) -> None:
    """The width grows with p until a head of variance 1 is barely used, so try a larger one too."""
    load = _N / geometry.measure(covariance.isotropic(p - 3), 1).dimension
    plain, effective, shrinkage, _ = _regression(trial, 1, p, 1.0, 41)
    trial.at_least(f"p={p}: distance with ℓ* (no convergence)", plain, 0.3, load)
    trial.at_most(f"p={p}: distance with ℓ_eff over that with ℓ*", effective / plain, 0.5, load)
    _, restored, restored_shrinkage, _ = _regression(trial, 1, p, 2.0, 41)
    trial.at_most(f"p={p}, head variance 2: distance with ℓ_eff", restored, 0.2, load)
    trial.at_most(f"p={p}, head variance 2: shrinkage", restored_shrinkage, 0.92)
    trial.notes.append(
        f"At p = {p} the head keeps only {shrinkage:.0%} of its true size, and relative to that "
        f"even the effective width is {effective:.0%} off."
    )


def _general_q(trial: Trial) -> None:
    ps, lines = trial.size([500, 1700, 6000], [500, 4000, 30_000]), []
    ratios = _N / np.array(ps)
    for q in (1.5, 2.0, 3.0):
        shapes = [geometry.measure(covariance.isotropic(p - 3), q) for p in ps]
        # This head variance keeps the shrinkage the same at every p.
        rows = [
            _regression(trial, q, p, 2 * s.width**2 / _N, 51)
            for p, s in zip(ps, shapes, strict=True)
        ]
        plain, effective, shrinkage, _ = np.transpose(rows)
        load = _N / shapes[-1].dimension
        _require_root_rate(trial, f"q={q:g}, ℓ_eff", ratios, effective, 0.3, load)
        trial.at_most(f"q={q:g}, ℓ*: the same", plain[-1] / ratios[-1] ** 0.5, 0.3, load)
        trial.at_most(f"q={q:g}: shrinkage (so the width matters)", shrinkage.max(), 0.92)
        lines.append(series(f"q = {q:g}", ratios, effective))
    lines.append(series("0.1 √(N/p)", ratios, 0.1 * ratios**0.5, "theory"))
    trial.panels.append(
        Panel(f"Effective width, N = {_N}", "N / p", "median relative distance", lines, "xy")
    )


def _squared_hinge(trial: Trial) -> None:
    ps, trace, distances = trial.size([500, 2000, 8000], [500, 5000, 50_000]), 10.0, []
    for p in ps:
        model = models.LogisticModel(covariance.spiked(p, [1.0] * 3, trace / (p - 3)), _SIGNS)
        errors = []
        for X, y in (model.sample(_N, trial.rng) for _ in range(41)):
            svm = solvers.squared_hinge(X[:, _HEAD], y, C=1 / (2 * trace))
            errors.append(relative_error(svm.coef, solvers.max_margin(X, y).coef[_HEAD]))
        distances.append(np.median(errors))
    ratios = _N / np.array(ps)
    _require_root_rate(trial, "q=2", ratios, np.array(distances), 0.45, ratios[-1])
    lines = [
        series("q = 2", ratios, distances),
        series("0.3 √(N/p)", ratios, 0.3 * ratios**0.5, "theory"),
    ]
    trial.panels.append(
        Panel(f"Tr S = {trace:g}, N = {_N}", "N / p", "median relative distance", lines, "xy")
    )


def _require_root_rate(
    trial: Trial, name: str, ratios: Array, distances: Array, constant: float, load: float
) -> None:
    trial.at_most(
        f"{name}: |slope of the distance in N/p - 1/2|",
        abs(slope(ratios, distances) - 0.5),
        0.3,
        load,
    )
    trial.at_most(
        f"{name}: distance / √(N/p), at the largest p",
        distances[-1] / ratios[-1] ** 0.5,
        constant,
        load,
    )


SQRT_LASSO = Claim(
    "sqrt-lasso",
    "trend",
    "At q = 1 the head is near a square-root LASSO with the effective width, and not with ℓ*.",
    _sqrt_lasso,
)
GENERAL_Q = Claim(
    "surrogate",
    "trend",
    "For q > 1 the distance from the head to the surrogate's minimiser falls like √(N/p).",
    _general_q,
)
SQUARED_HINGE = Claim(
    "squared-hinge",
    "trend",
    "The head of the hard-margin SVM nears the squared-hinge SVM, C = 1 / (2 Tr S), like √(N/p).",
    _squared_hinge,
)
