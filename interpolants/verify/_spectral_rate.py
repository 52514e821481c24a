"""The rate r: how well it describes the error, and how it orders the methods."""

from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike

from interpolants_solvers._types import Array

from .. import covariance, models, spectral
from ._claim import Claim, Trial, series
from ._report import Panel

# The step is fixed, so that the sample and the population run the same descent.
_METHODS = {
    "PCR": spectral.PCR(),
    "gradient descent": spectral.GradientDescent(step=0.25),
    "gradient flow": spectral.GradientFlow(),
    "ridge": spectral.Ridge(),
}


def rms_errors(
    trial: Trial,
    model: models.RegressionModel,
    n: int,
    ts: ArrayLike,
    methods: Collection[spectral.FilterLike],
) -> Array:
    """Each method's true RMS error at each t, on shared draws of X."""
    samples = (spectral.SampleSpectrum(model.sample(n, trial.rng)[0]) for _ in range(12))
    risks = [[s.expected_risk(model, ts, method) for method in methods] for s in samples]
    return np.asarray(np.sqrt(np.mean(risks, axis=0)))


def _describes_the_error(trial: Trial) -> None:
    n, p = trial.size((120, 500), (200, 1000))
    spectra = {
        "j^-2": covariance.power_law(p, 2),
        "exp(-j/8)": covariance.exponential(p, 1 / 8),
        "5 spikes": covariance.spiked(p, [1.0] * 5, 0.01),
    }
    for name, cov in spectra.items():
        model = models.RegressionModel(cov, 1 / np.arange(1, p + 1))
        ts = [t for t in np.geomspace(1, 1e4, 33) if spectral.rate(model, n, t).in_range]
        ratios, lines = [], []
        found = rms_errors(trial, model, n, ts, _METHODS.values())
        for (label, method), errors in zip(_METHODS.items(), found, strict=True):
            ratios.append(errors / [spectral.rate(model, n, t, method).value for t in ts])
            lines.append(series(label, ts, ratios[-1]))
        trial.at_least(f"{name}: least error / r, over methods and t", np.min(ratios), 0.35)
        trial.at_most(f"{name}: greatest error / r", np.max(ratios), 1.4)
        trial.panels.append(Panel(f"Spectrum {name}", "t", "true RMS error / r", lines, "x"))

    flat = models.RegressionModel(covariance.isotropic(10 * n), [0.0])
    outside, X = spectral.rate(flat, n, 100), flat.sample(n, trial.rng)[0]
    error = np.sqrt(spectral.SampleSpectrum(X).expected_risk(flat, [100])[0])
    trial.at_most(
        "isotropic, flagged out of range: error / r",
        1 if outside.in_range else error / outside.value,
        0.2,
    )


def _order(trial: Trial) -> None:
    p, ts, steps = 200, np.geomspace(1, 1e3, 25), []
    for decay in (0.5, 1.0, 2.0):
        model = models.RegressionModel(
            covariance.power_law(p, decay), trial.rng.standard_normal(p), 0.3
        )
        rates = np.array(
            [[spectral.rate(model, 10_000, t, m).value for t in ts] for m in _METHODS.values()]
        )
        steps.append((rates[:-1] / rates[1:]).max(axis=1))
    for first, second, ratio in zip(_METHODS, [*_METHODS][1:], np.max(steps, axis=0), strict=False):
        trial.at_most(f"greatest r of {first} / r of {second}", ratio, 1 + 1e-12)
    lines = [series(m, ts, r / rates[-1]) for m, r in zip(_METHODS, rates, strict=True)]
    trial.panels.append(Panel("Spectrum j^-2", "t", "r / r of ridge", lines, "x"))


ERROR = Claim(
    "rate",
    "trend",
    "The error of a spectral method is r up to constants, while the effective dimension is <= N/4.",
    _describes_the_error,
)
ORDER = Claim(
    "rate-order",
    "inequality",
    "At every t, r_PCR <= r_GD <= r_GF <= r_ridge, if the descent's step is at most 1 / ‖Σ‖.",
    _order,
)
