"""Ridge at every penalty α, from one decomposition of K = A Aᵀ = U diag(values) Uᵀ.

The free columns F are projected out of A. With P = I - F Fᵀ - U Uᵀ, the part of the rows' space
that no fit reaches, the residual of the target t is  H t.  If the rows T are left out, theirs is

    H_TT⁻¹ (H t)_T,    where  H = P + U diag(α / (values + α)) Uᵀ.

Along a null direction of P_TT the factor α cancels, so that holds for the interpolant too.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from interpolants_solvers.internal import Array, Indices, product

# An eigenvalue of P_TT is found by subtraction, so below this it is found again as ‖P z‖².
_CANCELLED = 1e-4
# Then it is 0 below this, which is the square of the error in an eigenvector.
_ZERO = 1e-16
# Between the two it is too uncertain to divide by.
_NOT_ZERO = 1e-12
# Sets are left out in batches, each with its own copies of this many entries of U (4 MB) or more.
_BATCH_ENTRIES = 2**19
# With this many batches the copies are smaller than U, and more would only repeat the products.
_MOST_BATCHES = 8


@dataclass(frozen=True)
class Spectrum:
    """U, the `values` in descending order, and F as orthonormal columns, if there are any.

    Attributes
    ----------
    rank : int
        The later values may be rounding. A penalty damps them, and the interpolant drops them.
    least_alpha : float
        Below this penalty the errors in the small values would show. It is 0 if none is small.
    is_clear : bool
        Whether the first `rank` values are accurate, and so clear of rounding that they give the
        interpolant.
    has_clear_range : bool
        Whether at least their vectors are. That gives least squares, however tiny a column is.
    """

    vectors: Array
    values: Array
    free: Array
    rank: int
    least_alpha: float = 0.0
    is_clear: bool = True
    has_clear_range: bool = True

    @cached_property
    def resolved(self) -> Spectrum:
        """Without the values that may be rounding."""
        return replace(self, vectors=self.vectors[:, : self.rank], values=self.values[: self.rank])

    @property
    def nullity(self) -> int:
        """If it is 0, every target can be interpolated."""
        return len(self.vectors) - self.rank - len(self.free.T)

    def serves(self, alpha: float) -> bool:
        return self.is_clear if alpha == 0 else alpha >= self.least_alpha

    def gains(self, alpha: float) -> Array:
        """What stands for 1 / values. It is NaN at a penalty that is not served."""
        gains = np.zeros(self.values.size)
        count = self.values.size if alpha else self.rank
        gains[:count] = 1 / (self.values[:count] + alpha) if self.serves(alpha) else np.nan
        return gains

    def left_out(self, targets: Array, alphas: Array, blocks: Indices) -> Array:
        """Residuals of shape (α, blocks, their rows, outputs), or NaN where they are uncertain.

        `targets` has a column for each output, and `blocks` a row for each set that is left out.
        """
        residuals = np.empty((alphas.size, *blocks.shape, targets.shape[1]))
        batches = min(blocks.size * self.values.size // _BATCH_ENTRIES + 1, _MOST_BATCHES)
        size = math.ceil(len(blocks) / batches)
        for spectrum, chosen in (self.resolved, alphas == 0), (self, alphas != 0):
            for start in range(0, len(blocks) if chosen.any() else 0, size):
                batch = LeftOutBlocks(spectrum, blocks[start : start + size])
                residuals[chosen, start : start + size] = batch.residuals(targets, alphas[chosen])
        return residuals

    def residual_matrix(self, alpha: float, rows: Indices) -> Array:
        """A positive definite multiple of H among these rows, to a few digits."""
        U, values, F = self.resolved.vectors[rows], self.resolved.values, self.free[rows]
        alpha = max(alpha, self.least_alpha)
        if self.nullity:  # a small α stands for 0, where some H_ii would vanish
            alpha = max(alpha, _CANCELLED * values.min(initial=1.0))
            H = np.eye(len(U)) - F @ F.T - U * (values / (values + alpha)) @ U.T
        else:
            H = U / (values + alpha) @ U.T
        return np.asarray(H + _NOT_ZERO * (H.diagonal().max() or 1.0) * np.eye(len(H)))

    def unreached(self, vectors: Array) -> Array:
        """P, applied to each column."""
        U, F = self.vectors, self.free
        return vectors - (product(U, product(U.T, vectors)) + F @ (F.T @ vectors))


class LeftOutBlocks:
    """Sets T of rows, all of one size. Each has the coordinates in which its P_TT is diagonal."""

    def __init__(self, spectrum: Spectrum, blocks: Indices) -> None:
        self._spectrum, self._blocks = spectrum, blocks
        U, F, n = spectrum.vectors[blocks], spectrum.free[blocks], len(spectrum.vectors)
        identity = np.eye(blocks.shape[1])
        if spectrum.values.size + spectrum.free.shape[1] == n:  # P = 0
            self._unreached, self._axes = np.zeros(blocks.shape), identity
        else:
            self._unreached, self._axes = np.linalg.eigh(identity - U @ U.mT - F @ F.mT)
            self._refine_small_values()
        self._vectors = self._axes.mT @ U
        # If only these rows have some free column, the others say nothing of its coefficient.
        is_lost = np.linalg.eigvalsh(identity - F @ F.mT)[:, 0] < _NOT_ZERO
        self._unreached[is_lost] = np.nan

    @property
    def is_spanned(self) -> NDArray[np.bool_]:
        """For each set, whether the other rows span it."""
        return np.asarray((self._unreached > 0).all(axis=1))

    def residuals(self, targets: Array, alphas: Array | list[float]) -> Array:
        spectrum, is_unreached = self._spectrum, (self._unreached > 0)[..., None]
        missed = spectrum.unreached(spectrum.unreached(targets))[self._blocks]
        missed, parts, found = (
            is_unreached * (self._axes.mT @ missed),
            product(spectrum.vectors.T, targets),
            [],
        )
        for alpha in alphas:
            matrix, reach = self._equations(alpha)
            found.append(self._axes @ np.linalg.solve(matrix, missed + reach @ parts))
        return np.array(found)

    def variances(self, alpha: float) -> Array:
        """Those of the residuals, if the target is white noise."""
        matrix, reach = self._equations(alpha)
        covariance = _diagonal_matrices(self._unreached) + reach @ reach.mT
        weights = self._axes @ np.linalg.inv(matrix)
        return np.asarray(np.vecdot(weights @ covariance, weights))

    def _equations(self, alpha: float) -> tuple[Array, Array]:
        """H_TT, and the rows T of H U, each without the factor α where that cancels."""
        spectrum = self._spectrum
        factors = np.where(self._unreached > 0, alpha, 1.0)
        reach = factors[..., None] * self._vectors * spectrum.gains(alpha)
        if alpha == 0 and spectrum.has_clear_range:  # least squares needs no values
            reach[self.is_spanned] = 0.0
        matrix = _diagonal_matrices(self._unreached) + reach @ self._vectors.mT
        # A row that dwarfs the others has so small an entry that it is the error of their vectors.
        least = _NOT_ZERO * spectrum.gains(alpha).max(initial=0.0)
        matrix[((self._unreached == 0) & (np.linalg.diagonal(matrix) < least)).any(axis=1)] = np.nan
        return matrix, reach

    def _refine_small_values(self) -> None:
        sets, places = np.nonzero(self._unreached < _CANCELLED)
        directions = np.zeros((len(self._spectrum.vectors), sets.size))
        directions[self._blocks[sets].T, np.arange(sets.size)] = self._axes[sets, :, places].T
        again = np.sum(self._spectrum.unreached(directions) ** 2, axis=0)
        self._unreached[sets, places] = np.select(
            [again < _ZERO, again < _NOT_ZERO], [0.0, np.nan], again
        )


def _diagonal_matrices(diagonals: Array) -> Array:
    return np.asarray(diagonals[..., None] * np.eye(diagonals.shape[-1]))
