"""The energy of the interpolant's tail."""

import numpy as np

from interpolants_solvers._norms import lq_norm

from .. import covariance, geometry, models, solvers
from ._claim import EXPONENTS, ROUNDING, Claim, Trial, series
from ._report import Panel


def _measure(trial: Trial) -> None:
    (n, p), k = trial.size((20, 2000), (60, 20_000)), 3
    cov = covariance.spiked(p, [p / n] * k)
    # Some signal lies in the tail and there is no noise, so a bound by σ alone would be 0.
    model = models.RegressionModel(cov, [*[(n / p) ** 0.5] * k, 0.5, -0.5], noise_std=0.0)
    X, y = model.sample(n, trial.rng)
    truth, rows = model.coef[:k], []
    for q in EXPONENTS:
        fit, shape = solvers.min_norm(X, y, q).coef, geometry.measure(cov, q, head=range(k))
        low = geometry.sandwich(X[:, k:], q, trial.rng, starts=0).certified[0]
        energy, load = cov.tail(range(k)).norm(fit[k:]), n / shape.dimension
        residual, unexplained = (np.linalg.norm(y - X[:, :k] @ b) for b in (fit[:k], truth))
        chain = [energy, shape.radius * lq_norm(fit[k:], q), shape.radius * residual / low]
        worst = max(chain[0] / chain[1], chain[1] / chain[2]) if energy else 0.0
        trial.at_most(
            f"q={q:g}: energy <= R ‖β_Jc‖_q <= R ‖r‖ / m, worst ratio", worst, 1 + ROUNDING, load
        )
        rival = lq_norm(np.append(truth, unexplained / low), q)
        own = lq_norm(np.append(fit[:k], energy / shape.radius), q)
        trial.at_most(f"q={q:g}: the form with ζ and β*_J, ratio", own / rival, 1 + ROUNDING, load)
        if q == 2:
            trial.at_least("q=2: energy at σ = 0, where the talk's bound is 0", energy, 0.01, load)
        rows.append(chain)
    names, x = ("energy ‖S^½ β_Jc‖₂", "R ‖β_Jc‖_q", "R ‖r‖₂ / m"), 1 / np.array(EXPONENTS)
    lines = [series(name, x, y) for name, y in zip(names, np.transpose(rows), strict=True)]
    trial.panels.append(
        Panel(f"No noise, N = {n}, p = {p}", "1 / q", "energy and its bounds", lines, "y")
    )


CLAIM = Claim(
    "energy",
    "inequality",
    "‖S^½ β_Jc‖₂ <= (R/m) ‖y - X_J β_J‖₂. The noise level alone does not bound it.",
    _measure,
)
