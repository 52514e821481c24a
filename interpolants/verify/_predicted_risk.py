"""`theory.predict_risk` against simulation, on Gaussian designs and on others."""

import numpy as np

from interpolants_solvers._types import Array

from .. import covariance, models, solvers, theory
from ..models._population import Law
from ._claim import Claim, Trial, series
from ._report import Panel

_QS = (1.0, 1.1, 1.3, 2.0, 3.0)
_CURVE = np.geomspace(1, 3, 13)


def _model(trial: Trial, law: Law) -> tuple[models.RegressionModel, int]:
    n, p = trial.size((60, 800), (100, 2000))
    cov = covariance.GroupedCovariance([(64.0, 3), (2.25, p // 4 - 3), (0.49, p - p // 4)])
    return models.RegressionModel(cov, [0.1] * 3, design=law, noise=law), n


def _simulate(trial: Trial, law: Law, qs: tuple[float, ...]) -> Array:
    model, n = _model(trial, law)
    samples = (model.sample(n, trial.rng) for _ in range(trial.size(200, 400)))
    risks = [
        [model.excess_risk(fit.coef) for fit in solvers.min_norm_path(*s, qs)] for s in samples
    ]
    return np.asarray(np.mean(risks, axis=0))


def _compare(trial: Trial, laws: tuple[Law, ...], qs: tuple[float, ...], tolerance: float) -> None:
    model, n = _model(trial, "gaussian")
    predicted = [theory.predict_risk(model, n, q).excess_risk for q in (*qs, *_CURVE)]
    lines = [series("predicted, Gaussian", _CURVE, predicted[len(qs) :], "theory")]
    for law in laws:
        risks = _simulate(trial, law, qs)
        for q, risk, expected in zip(qs, risks, predicted, strict=False):
            trial.at_most(
                f"{law}, q={q:g}: |simulated / predicted - 1|", abs(risk / expected - 1), tolerance
            )
        lines.append(series(f"simulated, {law}", qs, risks, "points"))
    title = f"Three levels of variance, N = {n}, p = {model.cov.dim}"
    trial.panels.append(Panel(title, "q", "mean excess risk", lines))


GAUSSIAN = Claim(
    "risk",
    "trend",
    "The scalar model predicts the mean excess risk of the min-ℓq interpolant.",
    lambda trial: _compare(trial, ("gaussian",), _QS, 0.12),
)
UNIVERSALITY = Claim(
    "universality",
    "trend",
    "For q >= 1.3 that prediction also holds with Rademacher and Student t9 designs and noise.",
    lambda trial: _compare(trial, ("rademacher", "student_t"), _QS[2:], 0.12),
)
