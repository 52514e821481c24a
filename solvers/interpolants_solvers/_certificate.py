"""Judge a primal and a dual point: the only code that decides how good an answer is.

The lower bound is weak duality. The upper bound is the objective at a point that is
truly feasible: b plus a correction, since ‖b‖ alone can lie far below the optimum of an
ill-conditioned problem, however small the residual.
"""

import math
from dataclasses import dataclass

import numpy as np

from ._accurate import split_product
from ._norms import largest, lq_norm
from ._problem import Point, Problem
from ._types import EPS, Array, Indices

# Dependent rows that agree to this relative accuracy count as consistent.
CONSISTENT = 2.0**-36
# A gap within this factor of what rounding the two points causes cannot be improved.
_ROUNDING_REACH = 100.0
# How far, in units of the violation that it repairs, a correction may move another row.
_CORRECTION_REACH = 1e3
# A row this near its margin is a support vector if it has any multiplier at all.
_ON_MARGIN = 1e-6
# So many terms of |A| |b| bound it from below, for the price of no pass over A.
_LEADING_TERMS = 32


@dataclass(frozen=True)
class Certificate:
    """A point with its dual normalised, and what it proves."""

    point: Point
    offset: float
    value: float
    dual_value: float
    lower: float
    upper: float
    residual: float
    rounding_floor: float
    tight_rows: Indices

    @property
    def gap(self) -> float:
        if self.upper == self.lower:
            return 0.0
        return (self.upper - self.lower) / self.upper if self.upper < math.inf else math.inf

    @property
    def error(self) -> float:
        return max(self.gap, self.residual)

    @property
    def is_rounding_limited(self) -> bool:
        return min(self.error, 1.0) <= _ROUNDING_REACH * self.rounding_floor


@dataclass(frozen=True)
class _Products:
    """rhs - A b, A'λ and <rhs, λ>, each with an estimate of its rounding error."""

    shortfall: Array
    shortfall_error: Array
    correlations: Array
    correlations_error: float
    pairing: float
    pairing_error: float
    row_size: Array  # at most |A| |b| + |rhs|
    rounding_floor: float = 0.0


def consistency(size: Array, uncentred_size: Array) -> Array:
    """How far dependent rows may disagree. An offset earns no more than its own rounding."""
    return CONSISTENT * size + 4 * EPS * uncentred_size


def certify(problem: Problem, point: Point, tol: float) -> Certificate:
    """Bracket the optimum: cheaply if that suffices, else with accurate products."""
    coef = point.coef if np.isfinite(point.coef).all() else np.zeros_like(point.coef)
    dual = point.dual if np.isfinite(point.dual).all() else np.zeros_like(point.dual)
    point = Point(coef, problem.feasible_dual(dual), point.method)
    certificate = _judge(problem, point, _plain_products(problem, point))
    if certificate.error > tol:
        certificate = _judge(problem, point, _accurate_products(problem, point))
    return certificate


def _plain_products(problem: Problem, point: Point) -> _Products:
    """Two passes over A, with |A| |b| and |A|'|λ| bounded through the row norms."""
    design, (n, p) = problem.design, problem.shape
    fit, correlations = design.matvec(point.coef), design.rmatvec(point.dual)
    bound = design.row_bound
    if design.shift is not None:  # the mean row can dwarf a small one
        shift = design.shift if design.column_scale is None else design.shift * design.column_scale
        bound = bound + np.abs(design.row_scale) * lq_norm(shift, 2)
    # Terms of one sign let rounding grow like the root of their number.
    fit_size = 2 * bound * lq_norm(point.coef, 2) + math.sqrt(p) * np.abs(fit)
    column_size = 2 * float(bound @ np.abs(point.dual))
    leading = largest(np.abs(point.coef), p if design.is_sparse else _LEADING_TERMS)
    return _Products(
        shortfall=problem.rhs - fit,
        shortfall_error=EPS * (fit_size + np.abs(problem.rhs)),
        correlations=correlations,
        correlations_error=EPS * column_size * p ** max(1 / problem.dual_q - 0.5, 0.0),
        pairing=float(problem.rhs @ point.dual),
        pairing_error=EPS * math.sqrt(n + 4) * float(np.abs(problem.rhs) @ np.abs(point.dual)),
        row_size=abs(design.unshifted.block(leading)) @ np.abs(point.coef[leading]),
    )


def accurate_shortfall(problem: Problem, coef: Array) -> tuple[Array, Array]:
    """rhs - A b without cancellation, and how far the rounding in the data can move it."""
    design, rest = problem.design, problem.rhs
    small, rounding = np.zeros((2, rest.size))
    for span in design.spans():
        fit = split_product(design.block(span), coef[span])
        # Knuth's two-sum: `small` gathers what each subtraction rounds away.
        after = rest - fit.exact
        taken = rest - after
        rest, small = after, small + (rest - (after + taken)) + (taken - fit.exact) - fit.rest
        rounding += abs(design.unshifted.block(span)) @ (np.abs(coef) * design.epsilon)[span]
    return rest + small, rounding


def _accurate_products(problem: Problem, point: Point) -> _Products:
    design, (n, p) = problem.design, problem.shape
    coef, dual = point.coef, point.dual
    pieces, fit_size, rest_size = [problem.rhs], np.zeros(n), np.zeros(n)
    correlations, column_size, column_rest = np.empty(p), np.empty(p), np.empty(p)
    row_size = np.zeros(n)
    for span in design.spans():
        block = design.block(span)
        fit = split_product(block, coef[span])
        pieces += [-fit.exact, -fit.rest]
        rest_size += fit.rest_size
        fit_size += abs(block) @ np.abs(coef[span])
        row_size += abs(design.unshifted.block(span)) @ np.abs(coef[span])
        exact, rest, column_rest[span] = split_product(block.T, dual)
        correlations[span] = exact + rest
        column_size[span] = abs(block).T @ np.abs(dual)
    pairing = split_product(problem.rhs[None, :], dual)
    rhs_size = np.abs(problem.rhs)
    # Centring and weighting round the entries themselves, which no product can undo.
    inexact = 0.0 if design.is_exact else 1.0
    centred = float(problem.free.size > 0)
    sensitivity = float(np.abs(dual) @ (fit_size + rhs_size))
    pairing_value = float(pairing.exact[0] + pairing.rest[0])
    floors = [
        _ratio(lq_norm(column_size, problem.dual_q), problem.dual_norm(correlations, dual)),
        _ratio(sensitivity, abs(pairing_value)),
    ]
    if problem.width:
        size = lq_norm(fit_size, 2) + _intercept_rounding(problem, coef) / EPS
        floors.append(_ratio(size / problem.width, lq_norm(coef, problem.q)))
    return _Products(
        shortfall=np.array([math.fsum(terms) for terms in np.transpose(pieces)]),
        shortfall_error=EPS * (2 * rest_size + inexact * fit_size + centred * rhs_size),
        correlations=correlations,
        correlations_error=EPS * lq_norm(2 * column_rest + inexact * column_size, problem.dual_q),
        pairing=pairing_value,
        pairing_error=EPS * float(2 * pairing.rest_size[0] + centred * rhs_size @ np.abs(dual)),
        row_size=row_size,
        rounding_floor=EPS * max(*floors, 1.0),
    )


def _judge(problem: Problem, point: Point, products: _Products) -> Certificate:
    coef, dual, method = point
    free = problem.free.sum(axis=1)
    offset = problem.best_offset(products.shortfall)
    shortfall = products.shortfall - free * offset
    error = products.shortfall_error + EPS * np.abs(free * offset)
    violation = np.abs(problem.violation(shortfall))
    row_size = products.row_size + problem.rhs_size
    if problem.free.size:  # the intercept is an average over rows, and is rounded like one
        row_size = row_size + np.abs(free) * (np.abs(free) @ row_size) / (free @ free)

    norm = problem.dual_norm(products.correlations, dual)
    # F'λ is zero only to rounding, and the intercept is free to exploit what is left.
    imbalance = abs(math.fsum(free * dual)) if offset else 0.0
    pairing = products.pairing - products.pairing_error - abs(offset) * imbalance
    lower = max(_ratio(pairing, norm + products.correlations_error), 0.0)
    dual = dual / norm if norm > 0 else np.zeros_like(dual)

    value, floor = problem.objective(coef, violation), products.rounding_floor
    if value == 0 and not violation.any():
        upper = residual = 0.0
    elif problem.width:
        worst = problem.violation(shortfall + np.copysign(error, shortfall))
        upper = problem.objective(coef, np.append(worst, _intercept_rounding(problem, coef)))
        residual = 0.0
    else:
        upper, allowance = _feasible_value(problem, coef, dual, shortfall, error)
        floor = floor and max(floor, 0.1 * _ratio(allowance, value))
        violation = np.maximum(violation - problem.excused, 0.0)
        residual = float(np.where(violation > 0, violation / row_size, 0.0).max())

    widening = EPS * (8 + math.sqrt(problem.shape[0]))  # the norms are rounded too
    # Of a row's multiplier and its slack, each on its own scale, one tends to zero.
    slack = -shortfall - 16 * error - _ON_MARGIN * np.abs(problem.rhs)
    slack = np.maximum(slack, 0.0) / max(problem.rhs.max(), EPS)
    return Certificate(
        point=Point(coef, dual, method),
        offset=offset,
        value=value,
        dual_value=_ratio(products.pairing, norm),
        lower=min(lower, value) * (1 - widening),
        upper=max(upper, value) * (1 + widening) if upper < math.inf else math.inf,
        residual=min(residual, 1.0),
        rounding_floor=floor,
        tight_rows=np.flatnonzero(dual > slack * dual.max()),
    )


def _feasible_value(
    problem: Problem, coef: Array, dual: Array, shortfall: Array, error: Array
) -> tuple[float, float]:
    """The objective at a feasible point near `coef`, and how much of it is for rounding."""
    value = lq_norm(coef, problem.q)
    worst = shortfall + error
    if problem.inequality and worst.max() <= 0:
        return value, 0.0
    if not (shortfall.any() or error.any()):
        return value, 0.0
    scaled = math.inf
    if problem.inequality and (problem.rhs > 0).all():
        reached = float((1 - worst / problem.rhs).min())
        scaled = value / reached if reached > 0 else math.inf
    if scaled <= value * (1 + CONSISTENT):
        return scaled, 0.0
    return min((scaled, 0.0), _corrected_value(problem, coef, dual, shortfall, error))


def _corrected_value(
    problem: Problem, coef: Array, dual: Array, shortfall: Array, error: Array
) -> tuple[float, float]:
    """‖b + d‖ plus an allowance for rounding, where d makes up the shortfall; and the allowance."""
    space, rows = problem.space, np.arange(shortfall.size)
    size = problem.design.row_bound * lq_norm(coef, 2) + np.abs(problem.rhs)
    if problem.inequality:
        # Rows with more room than the correction can use up need no care.
        worst = (shortfall + error) / np.maximum(size, EPS * size.max())
        tight = worst >= -_CORRECTION_REACH * max(worst.max(), EPS)
        error = error * tight
        if not space.is_well_conditioned:
            rows = np.flatnonzero(tight)
            space = space.take_rows(rows)
    target = problem.violation(shortfall)
    # The shortfall is known only to within `error`: the probe shows how far that can reach.
    noise = error * np.cos(np.arange(error.size) ** 2)
    correction: Array | None = np.zeros_like(coef)
    if problem.space.is_well_conditioned and (np.abs(target) <= error).all():
        noise += target  # as small as rounding, so one solve serves for both
    else:
        correction = space.solve(target[rows])
    probe = space.solve(noise[rows])
    if correction is None or probe is None:
        return math.inf, 0.0
    allowance = rounding = lq_norm(probe, problem.q) + float(np.abs(dual) @ error)
    if not problem.space.is_well_conditioned:
        # Rows outside the basis, or with room to spare, had no say in the correction.
        left = shortfall - problem.design.matvec(correction)
        left = np.abs(
            problem.violation(left - problem.free.sum(axis=1) * problem.best_offset(left))
        )
        if (left > 16 * consistency(np.maximum(size, size.mean()), problem.rhs_size)).any():
            return math.inf, 0.0
        # The optimal multipliers may well sit on these rows, though ours do not.
        allowance += lq_norm(dual, 1) * float(left.max())
    return lq_norm(coef + correction, problem.q) + allowance, rounding


def _intercept_rounding(problem: Problem, coef: Array) -> float:
    """How far storing the intercept as a float can move the residual, at right angles to it."""
    shift, scale = problem.design.shift, problem.design.column_scale
    size = lq_norm(problem.rhs_size, 2) if problem.free.size else 0.0
    if shift is not None:
        terms = shift * coef if scale is None else shift * scale * coef
        size += lq_norm(terms, 1) * lq_norm(problem.design.row_scale, 2)
    return EPS * size


def _ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator > 0 else 0.0
