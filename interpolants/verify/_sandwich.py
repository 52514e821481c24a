"""The Dvoretzky–Milman sandwich for ‖X'λ‖_q', and those that it implies for 𝒜 and ℬ."""

import numpy as np

from interpolants_solvers._norms import conjugate, lq_norm, norm_and_gradient

from .. import covariance, fsd, geometry
from ._claim import EXPONENTS, ROUNDING, Claim, Trial, series
from ._report import Panel

# Gordon's interval is taken at this chance of failure, so that a run almost never meets it.
_FAILURE = 1e-4


def _dual_norm(trial: Trial) -> None:
    n, p = trial.size((10, 4000), (30, 40_000))
    cov = covariance.power_law(p, 0.1)
    X = cov.apply_root(trial.rng.standard_normal((n, p)))
    rows = []
    for q in EXPONENTS:
        shape, found = geometry.measure(cov, q), geometry.sandwich(X, q, trial.rng)
        load, gordon = n / shape.dimension, shape.gordon_interval(n, _FAILURE)
        reach = np.abs(np.array(found.attained) - shape.width).max() / (gordon[1] - shape.width)
        trial.at_most(f"q={q:g}: extremes' distance from ℓ*, over Gordon's", reach, 1, load)
        directions = np.vstack([trial.rng.standard_normal((200, n)), found.directions])
        values = np.array([lq_norm(d @ X, conjugate(q)) / np.linalg.norm(d) for d in directions])
        beyond = max(found.certified[0] / values.min(), values.max() / found.certified[1])
        trial.at_most(f"q={q:g}: values over their certified bounds", beyond, 1 + ROUNDING, load)
        random = values[:-2].min(), values[:-2].max()
        rows.append(np.array([random, found.attained, gordon, found.certified]) / shape.width)
    x = 1 / np.array(EXPONENTS)
    lines = []
    for k, name in enumerate(["200 random directions", "attained", "Gordon", "certified"]):
        for end, label in enumerate((name, "")):
            lines.append(series(label, x, np.array(rows)[:, k, end], group=name))
    title = f"Least and greatest value, N = {n}, p = {p}"
    trial.panels.append(Panel(title, "1 / q", "‖X'λ‖_q' / ℓ*, on the unit sphere", lines))


def _operators(trial: Trial) -> None:
    n, p = trial.size((10, 1000), (30, 10_000))
    X, labels = trial.rng.standard_normal((n, p)), trial.rng.choice([-1.0, 1.0], n)
    rows = []
    for q in EXPONENTS:
        shape, found = (
            geometry.measure(covariance.isotropic(p), q),
            geometry.sandwich(X, q, trial.rng),
        )
        load, (low, high) = n / shape.dimension, found.certified
        A, B = fsd.InterpolationOperator(X, q), fsd.MarginOperator(X, labels, q)
        # 𝒜 reaches each end: at the minimising λ itself, and at X times the maximiser's gradient.
        ends = [
            found.directions[0],
            X @ norm_and_gradient(found.directions[1] @ X, conjugate(q))[1],
        ]
        mus = [*ends, *trial.rng.standard_normal((6, n))]
        ratios = np.array([np.linalg.norm(mu) / A(mu).value for mu in mus])
        short = max(ratios[0] / found.attained[0], found.attained[1] / ratios[1])
        trial.at_most(f"q={q:g}: A falls short of the attained ends by", short, 1 + ROUNDING, load)
        mus = list(trial.rng.normal(-1.0, 1.0, (6, n)) + 5 * np.eye(6, n))
        positive = np.array([np.linalg.norm(np.maximum(mu, 0)) / B(mu).value for mu in mus])
        for name, values in (("‖μ‖ / ‖A[μ]‖", ratios), ("‖μ₊‖ / ‖B[μ]‖", positive)):
            beyond = max(low / values.min(), values.max() / high)
            trial.at_most(f"q={q:g}: {name} over its bounds", beyond, 1 + ROUNDING, load)
        rows.append(np.concatenate([ratios, positive, found.certified]) / shape.width)
    x, table = 1 / np.array(EXPONENTS), np.array(rows)
    lines = [
        series("‖μ‖₂ / ‖A[μ]‖_q", np.repeat(x, 8) - 0.01, table[:, :8].ravel(), "points"),
        series("‖μ₊‖₂ / ‖B[μ]‖_q", np.repeat(x, 6) + 0.01, table[:, 8:14].ravel(), "points"),
        series("certified m and M", x, table[:, -2], "theory"),
        series("", x, table[:, -1], "theory"),
    ]
    trial.panels.append(Panel(f"N = {n}, p = {p}", "1 / q", "ratio / ℓ*", lines))


DUAL_NORM = Claim(
    "sandwich",
    "inequality",
    "On the unit sphere ‖X'λ‖_q' lies in ℓ* ∓ (√N + u) R, and within its certified bounds.",
    _dual_norm,
)
OPERATORS = Claim(
    "operator-sandwich",
    "inequality",
    "‖μ‖₂ / M <= ‖A[μ]‖_q <= ‖μ‖₂ / m, both ends are attained, and B obeys it with μ₊.",
    _operators,
)
