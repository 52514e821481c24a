"""The surrogates on the caller's model or data.

The talk's width comes first, then our extensions, until one fits. To fit, it must be near the head,
and nearer than with a width that is off either way.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from interpolants import covariance, fsd, geometry, solvers
from interpolants._util._floats import TINY
from interpolants.verify._claim import (
    EXTENSION,
    REFUTABLE,
    TALK,
    Task,
    Trial,
    estimates,
    q_label,
    relative_error,
    series,
)
from interpolants.verify._observed import ObservedTail
from interpolants.verify._population import Population
from interpolants_solvers.internal import Array, lq_norm

from ._heads import (
    DISTANCE,
    NEAR,
    Head,
    Surrogate,
    blurred,
    can_blur,
    heads,
    require_heads,
    widths,
    with_width,
)

# A width is told from a wrong one if that one's surrogate is this many times as far.
_TOLD_APART = 1.1
# A distance below this may be the solves' own error, so it tells no width from another.
_UNRESOLVED = 1e-5
# The wrong one is off by this factor. One data set tells less than a median of draws does: at
# q = 1 its own best width is often 20% from the typical one.
_WRONG_ON_MODEL = 1 + REFUTABLE
_WRONG_ON_DATA = 2.0
# This many random residuals give the effective width to about 1%.
_RESIDUALS = 12
# The figure tries these multiples of the measured ℓ*, which errs on the wide side.
_WIDENINGS = np.geomspace(0.25, 2, 25)
_TALKS, _EFFECTIVE = "ℓ*", "the effective width"


class _Case(NamedTuple):
    """The heads at one q, and the surrogates to try on them."""

    q: float
    hinge: bool
    heads: list[Head]
    surrogates: Iterator[tuple[str, Surrogate]]
    # It maps rows of coefficients to vectors whose length is that of their predictions.
    metric: Callable[[Array], Array]
    # The sandwich's half-width over ℓ*, and why the statement need not hold, if it need not.
    spread: float
    outside: str
    load: float | None = None

    def distances(self, fit: Surrogate, widening: float = 1.0) -> Array:
        """From each head. Shrinking X is widening the tail."""
        pairs = ([fit(each.X / widening, each.y) / widening, each.coef] for each in self.heads)
        return np.array([relative_error(*self.metric(np.array(pair))) for pair in pairs])


def on_own_model(trial: Trial, population: Population) -> None:
    cov = covariance.as_covariance(population.model.cov.block(population.head))
    hinge, found, lines = not population.is_regression, [], dict[str, dict[float, Array]]()
    for q in trial.each(trial.qs):
        drawn, load = heads(trial, population, q, trial.size(41, 101)), population.load(q)
        regime = math.sqrt(load), population.outside(q), load
        case = _Case(q, hinge, drawn, _of_model(population, q), cov.apply_root, *regime)
        found.append(_judge(trial, case))
        for name, row in found[-1].distances.items():
            lines.setdefault(name, {})[1 / q] = row
    _conclude(trial, hinge, found)
    trial.tried_at(population.n, population.p, trial.qs)
    points = [estimates(name, rows, rows.values(), "points") for name, rows in lines.items()]
    trial.plot(f"$N = {population.n}$", "$1 / q$", DISTANCE, points)


def _of_model(population: Population, q: float) -> Iterator[tuple[str, Surrogate]]:
    yield _TALKS, with_width(population, q, geometry.measure(population.tail, q).width)
    if population.tail_can_absorb:
        yield _EFFECTIVE, with_width(population, q, widths(population, q)[1])
        if can_blur(population, q):
            yield "the blurred hinge", blurred(population, q)


def on_own_data(trial: Trial, task: Task) -> None:
    data, centred = trial.instance(task), trial.data["regression"]
    X_tail, rows = centred.X_tail, centred.X[:, data.head]
    hinge, X_head = task == "classification", data.X[:, data.head]
    intercept = hinge and trial.fit_intercept  # for regression it has been rotated away
    solve = solvers.max_margin if hinge else solvers.min_norm
    found, points, curves, marks = [], [], [], {}
    for q in trial.each(trial.qs):
        whole = solve(data.X, data.y, q, fit_intercept=intercept)
        head = Head(X_head, data.y, whole.coef[data.head], whole.intercept)
        tail = ObservedTail(X_tail, q, trial.rng)
        tried = {_TALKS: tail.width, _EFFECTIVE: _effective_width(trial, X_tail, q)}
        fits = {name: _surrogate(q, width, hinge, intercept) for name, width in tried.items()}
        regime = tail.spread, tail.outside
        case = _Case(q, hinge, [head], iter(fits.items()), lambda b: b @ rows.T, *regime)
        found.append(best := _judge(trial, case))

        label, unit = q_label(q), np.abs(head.coef).max() or 1.0
        fitted = fits[best.name](X_head, data.y)
        points.append(
            series(f"{label}, with {best.name}", head.coef / unit, fitted / unit, "points")
        )
        curve = [case.distances(fits[_TALKS], widening)[0] for widening in _WIDENINGS]
        curves.append(series(label, _WIDENINGS, curve))
        marks[tried[_EFFECTIVE] / tail.width] = case.distances(fits[_EFFECTIVE])[0]
    _conclude(trial, hinge, found)
    points.append(series("equality", [-1, 1], [-1, 1], "theory"))
    curves.append(series(_EFFECTIVE, marks, marks.values(), "points"))
    trial.plot("Coefficients, over the head's largest", "head of the fit", "surrogate", points)
    trial.plot("The surrogate at each width", r"width / measured $\ell^*$", DISTANCE, curves)


def _surrogate(q: float, width: float, hinge: bool, intercept: bool) -> Surrogate:
    return lambda X, y: solvers.surrogate(X, y, q, width, hinge=hinge, fit_intercept=intercept).coef


def _effective_width(trial: Trial, X_tail: Array, q: float) -> float:
    """The mean of ‖μ‖₂ / ‖𝒜[μ]‖_q over Gaussian μ."""
    absorb = fsd.InterpolationOperator(X_tail, q)
    residuals = trial.rng.standard_normal((_RESIDUALS, len(X_tail)))
    return float(np.mean([lq_norm(mu, 2) / absorb(mu).value for mu in residuals]))


class _Finding(NamedTuple):
    """The surrogate that fits, or else the nearest; and the distances of each that was tried."""

    q: float
    name: str
    distances: dict[str, Array]

    def __str__(self) -> str:
        own, talks = (np.median(self.distances[name]) for name in (self.name, _TALKS))
        found = f"{own:.1%} with {self.name} at q = {self.q:g}"
        if self.name == _TALKS:
            return found
        but = ", but a wrong width does as well" if talks <= NEAR else ""
        return f"{found} ({talks:.1%} with {_TALKS}{but})"


def _judge(trial: Trial, case: _Case) -> _Finding:
    wrong, rows, medians, contrasts = _wrong_by(trial), {}, {}, {}
    for name, fit in case.surrogates:
        rows[name] = case.distances(fit)
        medians[name], contrasts[name] = float(np.median(rows[name])), 0.0
        if medians[name] <= NEAR:
            rival = min(float(np.median(case.distances(fit, each))) for each in (wrong, 1 / wrong))
            contrasts[name] = rival / max(medians[name], _UNRESOLVED)
        if contrasts[name] >= _TOLD_APART:
            break
    else:
        name = min(medians, key=lambda name: medians[name])
    place, distance = f"q={case.q:g}: ", medians[name]
    unused = np.array([not each.coef.any() for each in case.heads])
    if not np.median(unused):  # otherwise the median is the distance from zero to zero
        trial.at_most(f"{place}the distance with {name}", distance, NEAR, case.load)
        trial.excuse(case.outside)
        if not case.outside and distance <= NEAR + case.spread * _leverage(case):
            trial.guard()  # a sandwich as loose as this one allows such a miss
    require_heads(trial, place, unused)
    if distance <= NEAR:
        setting = f"{place}the distance with a width {wrong:g} times off, over that with {name}"
        trial.at_least(setting, contrasts[name], _TOLD_APART, case.load)
        trial.guard()
    return _Finding(case.q, name, rows)


def _wrong_by(trial: Trial) -> float:
    return _WRONG_ON_MODEL if trial.population else _WRONG_ON_DATA


def _conclude(trial: Trial, hinge: bool, found: list[_Finding]) -> None:
    """The talk has the width ℓ*, and for labels only q = 2. All else is ours."""
    kind = "a square-root LASSO" if trial.qs == (1,) else "the Euclidean surrogate"
    if hinge:
        kind = "a squared-hinge SVM" if trial.qs == (2,) else "the hinge surrogate"
    trial.statement = (
        f"{'At this one size' if trial.population else 'On these data'} the head is within "
        f"{NEAR:.0%} of {kind}, and a width that is {_wrong_by(trial):g} times off fits worse."
    )
    is_talks = all(each.name == _TALKS and (each.q == 2 or not hinge) for each in found)
    trial.source = TALK if is_talks else EXTENSION
    distance = "median distance" if trial.population else "distance"
    trial.figure = f"the {distance} is {', '.join(map(str, found))}"


def _leverage(case: _Case) -> float:
    """About how far the head moves, for its size, if the residual is distorted by its own size."""
    ratios = []
    for X, y, coef, intercept in case.heads:
        left = y - X @ coef - intercept
        left = np.maximum(y * left, 0.0) if case.hinge else left
        ratios.append(lq_norm(left, 2) / (lq_norm(X @ coef, 2) or TINY))
    return float(np.median(ratios))
