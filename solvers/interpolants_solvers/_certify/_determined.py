"""Equalities, solved and bracketed on a basis of columns.

With β the coefficients that fit the target by the independent columns alone, the rows say just

    b[independent] + combination @ b[dependent] = β.

A column that takes part in no dependency has its coefficient determined, whatever the norm. The
others make small, well-conditioned problems of their own. So the bracket needs no product Aᵀλ,
which floats cannot cancel well enough where a column is tiny and its coefficient huge.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from .._base._types import SUM_ROUNDING, Array, Indices
from .._base._vectors import power_of_two
from .._linalg._column_basis import ColumnBasis
from .._operators._blocks import row_norms
from .._problem._problem import Point, Problem
from ._bounds import relative_gap
from ._certificate import Certificate, certify_nearby

COLUMN_BASIS = "native:column-basis"
# Families whose coefficients are within 2^this of each other in size are solved as one problem.
# A much smaller one would hardly count in the norm, and so would be left inaccurate.
_EXPONENT_BAND = 8


def on_column_basis(
    problem: Problem, solve: Callable[[Problem], Certificate], unfitted: float = 0.0
) -> Certificate | None:
    """For rows that can all be met. None without a clear basis, or if the norm forbids its use.

    `unfitted` is the length of the residual that least squares took off the target beforehand.
    """
    basis, norm = problem.space.column_basis, problem.norm
    if basis is None or (basis.dependent.size and (norm.is_restricted or not norm.is_separable)):
        return None
    target, coef = problem.free.remove(problem.rhs), np.zeros(problem.shape[1])
    alone, last_change = basis.fit(target)
    tilt = basis.reach_of_tilt(unfitted) if unfitted else 0.0
    doubt = basis.reach_of_rounding(alone, target) + tilt
    is_needed = np.abs(alone) > doubt
    alone = alone * is_needed
    if (norm.nearest_allowed(alone) != alone).any():
        return None
    coef[basis.independent] = alone

    # In these, a part's whole norm stands in the place of its first coefficient.
    values, lowers, uppers = coef.copy(), coef.copy(), coef.copy()
    parts = []
    for rows, others in _parts(basis, alone):
        columns = np.append(basis.independent[rows], basis.dependent[others])
        matrix = np.hstack([np.eye(rows.size), basis.combination[np.ix_(rows, others)]])
        scales = 1 / power_of_two(row_norms(matrix))
        unit = float(power_of_two(np.abs(alone[rows] * scales).max()))
        rhs, no_free = alone[rows] * scales / unit, matrix[:, :0]
        found = solve(Problem.of(matrix * scales[:, None], no_free, rhs, norm, problem.loss))
        coef[columns] = unit * found.point.coef
        for vector, size in (values, found.value), (lowers, found.lower), (uppers, found.upper):
            vector[columns], vector[columns[0]] = 0.0, unit * size
        parts.append((rows, columns[0], found.point.dual * scales))

    slopes = replace(norm, q=norm.dual_q).dual_and_gradient(values)[1]
    correlations = slopes[basis.independent]
    for rows, first, dual in parts:
        correlations[rows] = slopes[first] * dual
    point = Point(coef, basis.dual(correlations), COLUMN_BASIS)

    # The combination is rounded too, which counts where dependent columns cancel each other.
    terms = np.abs(coef[basis.independent])
    terms += np.abs(basis.combination) @ np.abs(coef[basis.dependent])
    doubt = np.maximum(doubt, basis.reach_of_rounding(terms, target) + tilt) + np.abs(last_change)
    # Dependent rows agree only to the rounding of their target, so a coefficient that rounding
    # alone asks for is 0 beyond doubt. With independent rows or an exact target, it may not be.
    has_dependent_rows = alone.size + problem.free.count < target.size
    if has_dependent_rows and (problem.target.epsilon or problem.target.is_feasible):
        doubt *= is_needed | (terms > 0)
    errors = np.zeros_like(coef)
    errors[basis.independent] = doubt
    error, value = norm.value(errors), norm.value(coef)
    lower = max(min(norm.value(lowers), value) - error, 0.0) * (1 - SUM_ROUNDING)
    upper = (max(norm.value(uppers), value) + error) * (1 + SUM_ROUNDING)
    return replace(
        certify_nearby(problem, point),
        point=point,
        dual_value=value,
        lower=lower,
        upper=upper,
        gap=relative_gap(lower, upper),
        rounding_floor=error / value if value else 0.0,
    )


def _parts(basis: ColumnBasis, alone: Array) -> Iterator[tuple[Indices, Indices]]:
    """The rows and the columns of `combination` in each problem that is left."""
    if not basis.dependent.size:
        return
    of_rows, of_columns = np.split(basis.families, [alone.size])
    sizes = np.zeros(basis.families.max() + 1)
    np.maximum.at(sizes, of_rows, np.abs(alone))
    is_open = np.isin(np.arange(sizes.size), of_columns) & (sizes > 0)
    bands = np.frexp(sizes)[1] // _EXPONENT_BAND
    for band in np.unique(bands[is_open]):
        chosen = is_open & (bands == band)
        yield np.flatnonzero(chosen[of_rows]), np.flatnonzero(chosen[of_columns])
