"""Independent columns of A, and each other column as a combination of them.

This is elimination from the side of the columns, so their sizes play no part in it. A network's
dead unit, at 1e-33 of the others, is then a column like any other.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.linalg
from scipy.linalg import lapack
from scipy.sparse import coo_array, csgraph

from .._base._blas import product, triangle_of
from .._base._rounding import ROUNDINGS
from .._base._types import EPS, Array, Indices
from .._base._vectors import lq_norm
from .._operators._blocks import dense, holds_whole_numbers, row_norms
from .._operators._design import Design, Slab
from .._operators._operator import Partial

# Of dependent columns the larger are kept, so that the combinations are small. But their sizes are
# squeezed into this range, or the rounding of a large column would outrank a real small one.
_PRIORITY_RANGE = 1e4
# The columns are independent beyond doubt if their rounding moves a solution by this share at most.
_CLEAR_OF_ROUNDING = 0.01
# Each round of refinement gains the digits that the condition number leaves.
_REFINEMENTS = 2


@dataclass(frozen=True)
class ColumnBasis:
    """With the free columns projected out, A[:, dependent] = A[:, independent] @ combination.

    `matrix` holds the independent columns, each divided by its entry of `sizes`, and `inverse` is
    R⁻¹ for its QR factor R. `maxima` are their largest entries before the projection, which set
    its rounding. Columns that are zero are neither independent nor dependent.
    """

    independent: Indices
    dependent: Indices
    combination: Array
    matrix: Array
    sizes: Array
    inverse: Array
    maxima: Array

    @classmethod
    def of(cls, design: Design, free: Array, rank: Callable[[], int]) -> ColumnBasis | None:
        """None if no basis is clear of rounding. `rank` is that of [A, F], asked if in doubt."""
        columns, lengths, sizes, rounding = design.reduce(_measured).pieces
        present = np.flatnonzero(lengths)
        if not present.size:
            return None
        matrix, sizes, rounding = columns[:, present], sizes[present], rounding[present]
        matrix /= sizes
        maxima = np.abs(matrix).max(axis=0)
        if free.size:
            orthonormal = np.linalg.qr(free)[0]
            matrix -= product(orthonormal, product(matrix.T, orthonormal).T)
        triangle = triangle_of(matrix)
        if (inverse := _clear_inverse(triangle, rounding)) is not None:
            return cls(present, present[:0], triangle[:, :0], matrix, sizes, inverse, maxima)

        logs = np.log(sizes) - np.log(sizes.max())
        priority = np.exp(logs / max(-logs.min() / np.log(_PRIORITY_RANGE), 1.0))
        triangle, order = scipy.linalg.qr(triangle * priority, mode="r", pivoting=True)
        triangle = triangle[: min(triangle.shape)] / priority[order]
        count = _clear_count(triangle, rounding[order], at_least=max(rank() - free.shape[1], 0))
        kept, others = np.split(order, [count])
        corner, beside = np.split(triangle[:count], [count], axis=1)
        if not count or (inverse := _clear_inverse(corner, rounding[kept])) is None:
            return None
        weights = inverse @ beside
        # A weight that rounding could have made would be enormous for a tiny column.
        noise = ROUNDINGS * (rounding[others] + rounding[kept] @ np.abs(weights))
        weights[np.abs(weights) <= np.outer(row_norms(inverse), noise)] = 0.0
        is_used = weights.any(axis=0)
        combination = weights[:, is_used] * sizes[others[is_used]] / sizes[kept, None]
        dependent = present[others[is_used]]
        matrix, sizes, maxima = matrix[:, kept], sizes[kept], maxima[kept]
        return cls(present[kept], dependent, combination, matrix, sizes, inverse, maxima)

    def fit(self, target: Array) -> tuple[Array, Array]:
        """The least-squares coefficients of the independent columns, and their last change."""
        scaled = np.zeros(self.sizes.size)
        for _ in range(1 + _REFINEMENTS):
            change = self._solve(product(self.matrix.T, target - product(self.matrix, scaled)))
            scaled += change
        return scaled / self.sizes, change / self.sizes

    def fitted(self, coef: Array) -> Array:
        return product(self.matrix, coef * self.sizes)

    def reach_of_rounding(self, coef: Array, target: Array) -> Array:
        """How far each coefficient moves if every row is rounded, on the scale of its terms."""
        terms = self.maxima @ np.abs(coef * self.sizes) + np.abs(target).max()
        return np.asarray(ROUNDINGS * EPS * terms * self._sensitivities)

    def reach_of_tilt(self, unfitted: float) -> Array:
        """How far each least-squares coefficient moves if rounding tilts the columns.

        They then catch some of a residual of length `unfitted`. This error grows with the square
        of the condition number.
        """
        return np.asarray(ROUNDINGS * EPS * unfitted * self._tilt_sensitivities)

    def dual(self, correlations: Array) -> Array:
        """The least λ that has these correlations with the independent columns."""
        return product(self.matrix, self._solve(correlations / self.sizes))

    def _solve(self, correlations: Array) -> Array:
        """With the Gram matrix of the scaled columns."""
        return product(self.inverse, product(self.inverse.T, correlations))

    @cached_property
    def families(self) -> Indices:
        """A label for each row of `combination`, and then each column: those it ties share one."""
        (rows, columns), (height, width) = np.nonzero(self.combination), self.combination.shape
        ties = coo_array((np.ones(rows.size), (rows, height + columns)), (height + width,) * 2)
        return np.asarray(csgraph.connected_components(ties, directed=False)[1], np.intp)

    @cached_property
    def _sensitivities(self) -> Array:
        return row_norms(self.inverse) / self.sizes

    @cached_property
    def _tilt_sensitivities(self) -> Array:
        return row_norms(product(self.inverse, self.inverse.T) * self.maxima) / self.sizes


def _measured(block: Slab) -> Partial:
    """The entries; and each column's length, size before centring and relative rounding."""
    entries, (rows, shift, weights) = dense(block.entries), block.scaling
    lengths, is_rounded = row_norms(entries.T), ~holds_whole_numbers(block.stored, block.epsilon)
    offsets = 0.0 if shift is None else np.abs(shift if weights is None else shift * weights)
    # The intercept absorbs the rounding of the largest row, which may be far above the others.
    other_rows = np.delete(rows, np.abs(rows).argmax())
    sizes = lengths + is_rounded * offsets * lq_norm(other_rows, 2)
    return Partial((), (entries, lengths, sizes, EPS + is_rounded * block.epsilon))


def _clear_count(triangle: Array, rounding: Array, at_least: int) -> int:
    """How many leading columns of a factor are independent.

    The rows can show too few, since one that holds only tiny columns hides their other entries.
    """

    def is_in_doubt(count: int) -> bool:
        return _clear_inverse(triangle[:count, :count], rounding[:count]) is None

    larger = range(at_least + 1, len(triangle) + 1)
    if not larger or is_in_doubt(larger[0]):  # as it nearly always is
        return at_least
    return at_least + bisect_left(larger, True, key=is_in_doubt)


def _clear_inverse(triangle: Array, rounding: Array) -> Array | None:
    """The inverse of a factor of unit columns; None if their `rounding` could make it singular."""
    if triangle.shape[0] != triangle.shape[1]:
        return None
    inverse, is_singular = lapack.dtrtri(triangle)
    is_clear = not is_singular and lq_norm(row_norms(inverse) * rounding, 2) < _CLEAR_OF_ROUNDING
    return np.asarray(inverse) if is_clear else None
