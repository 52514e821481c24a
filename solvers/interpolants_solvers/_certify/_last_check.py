"""The last check: on the caller's X and y, with the coefficients as they are returned.

The certificate judges a scaled, centred and perhaps reduced problem. Nothing here knows of
that. Each violation is measured against the size of the terms that make it, |X| |b| + |y|, and
only the rounding of the caller's own dtypes is taken off it. An operator is multiplied `afresh`,
and since its products are the caller's own code, the lower bound is checked again too.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .._base import _rounding
from .._base._blas import product
from .._base._types import EPS, Array, Matrix
from .._base._vectors import or_ones
from .._linalg._accurate import split_product
from .._operators._blocks import Scaling, holds_whole_numbers, row_norms
from .._operators._operator import Partial
from .._problem._data import Data
from .._problem.losses import Loss
from .._solution import Solution
from ._afresh import afresh
from ._bounds import regraded
from ._noise import term_sizes
from ._products import Evaluation, evaluate, subtract_columns

# A fit to rounded data misses a row by that row's roundings, and by the others' through b.
_CARRIED_ROUNDINGS = _rounding.ROUNDINGS**2
# An objective that plain products place within this share of tol needs no accurate ones.
_UNSEEN_OF_TOL = 0.01
# The reciprocal of a column's length must be finite.
_SMALLEST_LENGTH = float(np.finfo(np.float64).tiny)

_NOT_ONE_MAP = (
    "{name} was taken to be one fixed linear map, but its products in the last check do not bear "
    "out those of the solve."
)


class _Terms(NamedTuple):
    """For each row: X b, |X| |b|, the rounding that X carries into X b, and the norm of the row.

    `balanced_norms` are those with each column at unit length.
    """

    fit: Array
    sizes: Array
    rounding: Array
    norms: Array
    balanced_norms: Array


def checked(
    data: Data,
    solution: Solution,
    rhs: Array,
    q: float,
    loss: Loss,
    tol: float,
    known: Evaluation | None = None,
) -> Solution:
    """The solution with the residual and the status that it earns.

    `known` spares a pass over X, if it happens to be of these very coefficients on all the rows.
    """
    coef = solution.coef
    if data.operator.source:
        data, known = afresh(data), None
        solution = _with_checked_lower_bound(data, solution, rhs, q, loss, tol)
    if known is None or known.fit.size != rhs.size or not np.array_equal(known.coef, coef):
        known = evaluate(data.operator, coef)
    if not loss.is_constraint:
        return _with_objective(data, solution, rhs, known, q, loss, tol)
    roots = data.roots
    shortfall, sizes = _shortfall(data, solution, rhs, known.fit, known.sizes)
    residual = _largest_share(np.abs(loss.violation(shortfall * roots)) / roots, sizes)
    if residual <= tol:
        return regraded(solution, tol, residual=residual)
    # `known` bounds |X| |b| only from below, and knows nothing of the data's rounding.
    terms = _terms(data, coef)
    shortfall, sizes = _shortfall(data, solution, rhs, terms.fit, terms.sizes)
    has_dependent_rows = data.signs is None and (solution.rank or rhs.size) < rhs.size
    # A row that holds only tiny columns is no small row: their coefficients may be huge.
    units = _without_zeros(terms.balanced_norms) if has_dependent_rows else None
    rounding = _excusable(data, rhs, terms, units) + EPS * sizes
    beyond = np.copysign(np.maximum(np.abs(shortfall) - rounding, 0.0), shortfall)
    misses = np.abs(loss.violation(beyond * roots)) / roots
    residual = 0.0 if _are_noise(data, misses, terms) else _largest_share(misses, sizes)
    # The upper bound needs a feasible point nearby. It saw no dependent row, and no plain miss.
    is_plain_miss = solution.gap <= tol and residual > math.sqrt(tol)
    if is_plain_miss or (has_dependent_rows and residual > tol):
        return regraded(solution, tol, residual=residual, upper=math.inf)
    return regraded(solution, tol, residual=residual)


def checked_as_least_loss(data: Data, solution: Solution, rhs: Array, tol: float) -> Solution:
    """For a fit that cannot meet its target. Its constraint is that no column lowers the loss."""
    data = afresh(data)
    if (residual := _rough_slopes(data, solution, rhs)) <= _UNSEEN_OF_TOL * tol:
        return regraded(solution, tol, residual=max(residual, solution.residual))
    terms = _terms(data, solution.coef)
    shortfall, sizes = _shortfall(data, solution, rhs, terms.fit, terms.sizes)
    weights = np.ones(rhs.size) * data.roots**2
    if data.signs is not None:
        weights = weights * (shortfall > -tol * sizes)
        shortfall = np.maximum(shortfall, 0.0) * data.signs
    pull, reach = weights * shortfall, weights * sizes
    rounding = _excusable(data, rhs, terms, np.ones(rhs.size) / data.roots)
    if (epsilon := data.operator.product_epsilon) > EPS:
        rounding = rounding + _rounding.product_noise(terms.sizes, epsilon)
    rounding = weights * rounding

    def visit(block: Matrix, part: Array, epsilon: Array | float) -> Partial:
        entries, epsilon = abs(block), column_rounding(block, epsilon)
        carried = _CARRIED_ROUNDINGS * epsilon * product(entries.T, np.abs(pull))
        slack = product(entries.T, rounding) + carried
        # The slope that a step to zero would undo.
        room = product((entries * part * entries).T, weights)
        return Partial((), (product(block.T, pull), slack, product(entries.T, reach), room))

    if data.operator.has_entries_in_reach:
        found = data.operator.reduce(visit, solution.coef, data.precision.columns)
        slopes, slack, scales, room = found.pieces
    else:  # a column's ℓ2 norm stands for its ℓ1 norm, which is larger, so the check is stricter
        slack, scales, lengths = (
            np.sqrt(data.operator.column_squares(Scaling(rows)))
            for rows in (rounding, reach, np.sqrt(weights))
        )
        slopes, room = data.operator.rmatvec(pull), lengths**2 * solution.coef
    slopes = np.where(data.is_bounded_below, np.maximum(slopes, -room), slopes)
    residual = _largest_share(np.abs(slopes) - slack, scales)
    if data.fit_intercept:
        residual = max(residual, _largest_share(abs(pull.sum()) - rounding.sum(), reach.sum()))
    return regraded(solution, tol, residual=max(residual, solution.residual))


def _rough_slopes(data: Data, solution: Solution, rhs: Array) -> float:
    """At least the residual of `checked_as_least_loss`, from a few products."""
    known = evaluate(data.operator, solution.coef)
    shortfall, sizes = _shortfall(data, solution, rhs, known.fit, known.sizes)
    weights = np.ones(rhs.size) * data.roots**2
    if data.signs is not None:
        weights = weights * (shortfall > 0) * data.signs
    pull, reach = weights * shortfall, np.abs(weights) * sizes
    slopes = data.operator.rmatvec(pull)
    residual = _largest_share(np.abs(slopes), term_sizes(data.operator.rmatvec, reach, 0 * slopes))
    if data.fit_intercept:
        return max(residual, _largest_share(abs(pull.sum()), reach.sum()))
    return residual


def _with_checked_lower_bound(
    data: Data, solution: Solution, rhs: Array, q: float, loss: Loss, tol: float
) -> Solution:
    """The solution, unless its dual fails to give `lower` even with the benefit of rounding."""
    operator, norm, dual = data.operator, data.norm(q), solution.dual / data.roots
    weights = np.ones(operator.shape[1]) if data.weights is None else data.weights
    charges = np.where(weights > 0, weights, math.inf)  # a free column has no part in the norm
    z = operator.rmatvec(signed := solution.dual * data.row_signs)
    terms = loss.net_target(rhs * data.roots, dual) * dual

    def bound(noise: Array | float, doubt: float) -> float:
        """With each correlation nearer to zero by `noise`, and the pairing larger by `doubt`."""
        least = np.copysign(np.maximum(np.abs(z) - noise, 0.0), z) / charges
        size = norm.dual(np.append(least, loss.dual_entries(dual)))
        return loss.objective(max(terms.sum() + doubt, 0.0) / size) if size else math.inf

    if (plain := bound(0.0, 0.0)) >= solution.lower * (1 - _UNSEEN_OF_TOL * tol):
        return solution
    # Dependent rows may have shared out a disagreement of up to tol.
    epsilon = max(operator.product_epsilon, float(np.max(data.precision.columns)))
    doubt = max(tol, _CARRIED_ROUNDINGS * max(epsilon, data.precision.target))
    sizes = term_sizes(operator.rmatvec, signed, z)
    noise = _CARRIED_ROUNDINGS * _rounding.product_noise(sizes, epsilon)
    if bound(noise, doubt * float(np.abs(terms).sum())) >= solution.lower:
        return solution
    return regraded(solution, tol, lower=plain, assumption=_NOT_ONE_MAP.format(name=data.name))


def _are_noise(data: Data, misses: Array, terms: _Terms) -> bool:
    """Whether the rounding of an operator's products could show these misses in an exact fit."""
    if not data.operator.source:
        return False
    epsilon, norms = data.operator.product_epsilon, or_ones(terms.norms)
    return _rounding.is_product_noise(misses / norms, terms.sizes / norms, epsilon)


def column_rounding(block: Matrix, epsilon: Array | float) -> Array:
    """The relative rounding of each column. Whole numbers have none."""
    return np.where(holds_whole_numbers(block, epsilon), 0.0, epsilon)


def _terms(data: Data, coef: Array) -> _Terms:
    if not data.operator.has_entries_in_reach:
        _, fit, lower_sizes = evaluate(data.operator, coef)
        norms = data.operator.row_norms(None)
        return _Terms(fit, lower_sizes, 0 * fit, norms, norms)

    def visit(block: Matrix, part: Array, epsilon: Array | float) -> Partial:
        entries, sizes = abs(block), np.abs(part)
        roundings = sizes * column_rounding(block, epsilon)
        sums = product(block, part), product(entries, sizes), product(entries, roundings)
        balanced = entries * (1 / np.maximum(row_norms(block.T), _SMALLEST_LENGTH))
        return Partial(sums, (row_norms(block)[:, None], row_norms(balanced)[:, None]))

    sums, (norms, balanced) = data.operator.reduce(visit, coef, data.precision.columns)
    return _Terms(sums[0], sums[1], sums[2], row_norms(norms), row_norms(balanced))


def _shortfall(
    data: Data, solution: Solution, rhs: Array, fit: Array, sizes: Array
) -> tuple[Array, Array]:
    """What each row lacks, and the size of its terms."""
    sizes = np.maximum(sizes, np.abs(fit)) + np.abs(rhs)
    if data.fit_intercept:  # an intercept is an average over the rows, and is rounded like one
        fit, sizes = fit + solution.intercept, sizes + sizes.mean()
    return rhs - data.row_signs * fit, sizes


def _excusable(data: Data, rhs: Array, terms: _Terms, units: Array | None) -> Array:
    """The misfit of each row that the rounding of the caller's dtypes accounts for.

    Dependent rows share their roundings, in proportion to `units`. Independent ones have None.
    """
    if data.signs is not None:  # a margin is met or not, whatever the entries once were
        return 0 * rhs
    epsilon = _rounding.target_rounding(rhs, data.precision.target)
    norms = _without_zeros(terms.norms)
    stands_for_zero = np.abs(rhs) * _rounding.noise_for_zero(rhs, 1 / norms, epsilon)
    if units is None:  # then nothing kept the fit from meeting every row
        return np.asarray(stands_for_zero)
    own = terms.rounding + epsilon * np.abs(rhs)
    others = units * np.mean(own / units) + (own.mean() if data.fit_intercept else 0.0)
    return np.asarray(stands_for_zero + _CARRIED_ROUNDINGS * np.maximum(own, others))


def _without_zeros(norms: Array) -> Array:
    """An empty row counts as the smallest of the others."""
    present = norms[norms > 0]
    return np.asarray(np.maximum(norms, present.min() if present.size else 1.0))


def _with_objective(
    data: Data, solution: Solution, rhs: Array, known: Evaluation, q: float, loss: Loss, tol: float
) -> Solution:
    """A penalty has no constraint to miss, but its objective at `coef` must lie in the bracket."""
    coef = solution.coef if data.weights is None else solution.coef * data.finite_weights

    def objective(misses: Array) -> float:
        joined = np.append(coef, loss.entries(misses * data.roots))
        return loss.objective(data.norm(q).value(joined))

    shortfall, sizes = _shortfall(data, solution, rhs, known.fit, known.sizes)
    misses, rounding = np.abs(loss.counted(shortfall)), _CARRIED_ROUNDINGS * EPS * sizes
    if (epsilon := data.operator.product_epsilon) > EPS:  # the bracket has allowed for the noise
        value = objective(np.maximum(misses - _rounding.product_noise(sizes, epsilon), 0.0))
    elif not solution.upper:  # the free columns fit alone, which floats can do only to rounding
        value = objective(np.maximum(misses - _rounding.ROUNDINGS * rounding, 0.0))
    elif objective(misses + rounding) <= solution.upper * (1 + _UNSEEN_OF_TOL * tol):
        return solution
    elif not data.operator.has_entries_in_reach:
        value = objective(misses + rounding)
    else:
        value = objective(np.abs(loss.counted(_exact_shortfall(data, solution, rhs))))
    if value <= solution.upper:
        return solution
    return regraded(solution, tol, value=value, upper=value * (1 + _CARRIED_ROUNDINGS * EPS))


def _exact_shortfall(data: Data, solution: Solution, rhs: Array) -> Array:
    """Without the cancellation of a plain product."""

    def visit(block: Matrix, part: Array) -> Partial:
        return Partial((), (np.column_stack(split_product(block, part)[:2]),))

    (terms,) = data.operator.reduce(visit, solution.coef).pieces
    terms = np.column_stack([terms, np.full(rhs.size, solution.intercept)])
    return subtract_columns(rhs, (terms.T * data.row_signs).T)


def _largest_share(violations: Array, sizes: Array) -> float:
    shares = np.where(violations <= 0, 0.0, violations / sizes)
    return float(np.fmin(np.max(shares), 1.0))  # a NaN counts as a whole miss
