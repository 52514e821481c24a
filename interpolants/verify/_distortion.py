"""Where the sandwich is tight, where it breaks, and what other designs keep of it."""

import numpy as np

from .. import covariance, geometry, models
from ._claim import Claim, Trial, series, slope
from ._report import Panel


def _with_load(trial: Trial) -> None:
    p, lines = 1500, []
    for q, sizes in ((1.0, (3, 10, 30, 90)), (1.5, (4, 16, 64, 300)), (2.0, (8, 32, 128, 750))):
        shape = geometry.measure(covariance.isotropic(p), q)
        loads, ends = np.array(sizes) / shape.dimension, []
        for n in sizes:
            draws = (
                trial.rng.standard_normal((n, p))
                for _ in range((6 if n < 20 else 1) * trial.size(1, 4))
            )
            found = [
                geometry.sandwich(X, q, trial.rng, starts=2 * (n < 50)).attained for X in draws
            ]
            ends.append(np.mean(found, axis=0) / shape.width)
        low, high = np.transpose(ends)
        spread = np.log(high / low)
        centre = abs(np.log(low[0] * high[0])) / 2
        trial.at_most(f"q={q:g}: |log| of the centre over ℓ*, N={sizes[0]}", centre, 0.12, loads[0])
        rate = slope(loads[:3], spread[:3])
        trial.at_least(f"q={q:g}: slope of log(M/m) in N/d*", rate, 0.3, loads[2])
        trial.at_least(
            f"q={q:g}: M/m at N={sizes[-1]}, where it breaks", high[-1] / low[-1], 2, loads[-1]
        )
        lines.append(series(f"q = {q:g}", loads, spread))
    x = np.geomspace(3e-3, 0.8, 40)
    lines.append(series("Gordon, u = 0", x, np.log((1 + x**0.5) / (1 - x**0.5)), "theory"))
    trial.panels.append(Panel(f"Attained distortion, p = {p}", "N / d*", "log(M / m)", lines, "xy"))


def _other_designs(trial: Trial) -> None:
    n, p = trial.size((6, 5000), (12, 40_000))
    cov, qs, lines = covariance.isotropic(p), (1.0, 1.25, 1.5, 2.0, 3.0), []
    shapes = [geometry.measure(cov, q) for q in qs]
    designs: dict[str, models.RegressionModel] = {
        "Gaussian": models.RegressionModel(cov, [0.0]),
        "Rademacher": models.RegressionModel(cov, [0.0], design="rademacher"),
        "Student t9": models.RegressionModel(cov, [0.0], design="student_t", df=9),
    }
    for name, model in designs.items():
        ends = np.zeros((len(qs), 2))
        for X, _ in (model.sample(n, trial.rng) for _ in range(4)):
            ends += [geometry.sandwich(X, q, trial.rng, starts=1).attained for q in qs]
        ends /= 4 * np.array([[shape.width] for shape in shapes])
        for q, shape, (low, high) in zip(qs, shapes, ends, strict=True):
            worst, load = max(1 / low, high), n / shape.dimension
            if q >= 1.5:
                trial.at_most(f"{name}, q={q:g}: max(ℓ*/m, M/ℓ*)", worst, 1.25, load)
            elif q == 1 and name != "Gaussian":
                trial.at_least(
                    f"{name}, q=1: the same, where ℓ* is not universal", worst, 1.4, load
                )
        lines += [series(name, qs, ends[:, 0], group=name), series("", qs, ends[:, 1], group=name)]
    trial.panels.append(
        Panel(f"N = {n}, p = {p}", "q", "attained m and M, over the Gaussian ℓ*", lines)
    )


WITH_LOAD = Claim(
    "distortion",
    "trend",
    "M / m tends to 1 around ℓ* as N / d* falls, and is large once N nears or passes d*.",
    _with_load,
)
OTHER_DESIGNS = Claim(
    "designs",
    "trend",
    "Rademacher and heavy-tailed designs keep the Gaussian sandwich for q >= 1.5, not at q = 1.",
    _other_designs,
)
