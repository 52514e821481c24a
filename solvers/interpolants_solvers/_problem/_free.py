"""Free columns F, such as the intercept's: they fit at no cost, and the dual must ignore them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._base._types import EPS, Array, Indices
from .._linalg._least_violation import least_hinge, least_squares

# Each round of balancing squares the imbalance, unless it has to drop a row.
_BALANCING_ROUNDS = 8
# An imbalance below this share of its terms is rounding, for which the certificate allows.
_BALANCED = 1e-13
# Shortfalls below this share of the largest term may be all that rounding has left.
_NEARLY_MET = 1e-9


@dataclass(frozen=True, eq=False)
class FreeColumns:
    """Any number of independent columns. `sizes` bounds the terms that were summed to make them."""

    matrix: Array
    sizes: Array

    @classmethod
    def exactly(cls, matrix: Array) -> FreeColumns:
        return cls(matrix, np.abs(matrix))

    @property
    def count(self) -> int:
        return int(self.matrix.shape[1])

    def fit(self, shortfall: Array, hinge: bool = False, rows: Indices | None = None) -> Array:
        """The c that leaves the least of shortfall - F c, or of its positive part, on `rows`."""
        if not self.count:
            return np.empty(0)
        matrix, rest = (
            (self.matrix, shortfall) if rows is None else (self.matrix[rows], shortfall[rows])
        )
        if not hinge:
            return least_squares(matrix, rest)
        offsets = least_hinge(matrix, rest)
        left = (rest - matrix @ offsets).max()
        if 0 < left < _NEARLY_MET * np.abs(rest).max():
            # If every row can be met, Newton ends on the edge of that set. Step inside it.
            inside = least_hinge(matrix, rest + left + 16 * EPS * np.abs(rest).max())
            return inside if (rest - matrix @ inside).max() <= 0 else offsets
        return offsets

    def remove(self, vectors: Array) -> Array:
        """A vector, or each column of a matrix, less its projection on F."""
        if not self.count:
            return vectors
        basis = (
            self.matrix / np.linalg.norm(self.matrix)
            if self.count == 1
            else np.linalg.qr(self.matrix)[0]
        )
        return np.asarray(vectors - basis @ (basis.T @ vectors))

    def balance(self, dual: Array, hinge: bool) -> Array:
        """A nearby λ with F'λ = 0 and, for a hinge, λ >= 0; zero if there is none."""
        if not hinge:
            return self.remove(dual)
        dual = np.maximum(dual, 0.0)
        if not self.count:
            return dual
        for _ in range(_BALANCING_ROUNDS):
            # Each multiplier changes in proportion to itself, so zeros stay zero.
            roots = np.sqrt(dual)
            change = self.matrix @ least_squares(self.matrix * roots[:, None], roots)
            dual = dual * np.maximum(1 - change, 0.0)
            if (np.abs(dual @ self.matrix) <= _BALANCED * (dual @ np.abs(self.matrix))).all():
                return dual
        return np.zeros_like(dual)

    def take_rows(self, rows: Indices) -> FreeColumns:
        """Independent columns that span F[rows]."""
        matrix, sizes = self.matrix[rows], self.sizes[rows]
        if self.count <= 1:
            return FreeColumns(matrix[:, matrix.any(axis=0)], sizes[:, matrix.any(axis=0)])
        _, values, directions = np.linalg.svd(matrix, full_matrices=False)
        real = values > 16 * EPS * np.linalg.norm(np.abs(directions) @ sizes.T, axis=1)
        real &= values > 16 * EPS * values.max(initial=0.0)
        mixing = directions[real].T / values[real]
        return FreeColumns(matrix @ mixing, sizes @ np.abs(mixing))
