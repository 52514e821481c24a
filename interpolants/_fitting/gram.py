"""The Gram matrix K = A Aᵀ of a sample's rows, which is all that a fit at q = 2 reads.

Each row of A is a row of X, or a point in a kernel's feature space, times the root of its weight.
The free columns F, such as the intercept's, fit at no cost and are projected out.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from interpolants_solvers.internal import (
    Array,
    Design,
    DesignRidge,
    GramRidge,
    Indices,
    Penalised,
    Precision,
    RidgeOnRows,
    RowSpace,
    System,
    fits_in_memory,
    gram_of,
    lq_norm,
    product,
    require_memory,
    row_norms,
)

from .spectrum import Spectrum

# Above this share of the largest, an eigenvalue of a Gram matrix keeps nine digits.
_ACCURATE = 1e-7
# Above this share it keeps seven, and so does a fit with such a penalty.
USABLE = 1e-9
# A singular value below this share of the largest would cost half of the digits.
_CONDITIONED = 1e-8
# The solver may take a direction for rounding up to this many roundings of the entries.
_ROUNDINGS = 64.0
# A penalty this many times the square of that makes such a direction matter to about 1e-6.
_DAMPS_ROUNDING = 250.0
# A sparse X, or one that is read in place, is copied to a dense array up to this many entries.
_MOST_COPIED = 2**24
# Up to this many rows a column, a margin costs less from the Gram matrix than from the columns.
_NEARLY_WIDE = 1.5
# The arrays of its size that the decomposition of a matrix needs.
_COPIES = 5


class Gram(ABC):
    """Of N rows.

    Attributes
    ----------
    roots : ndarray of shape (N,)
        Those of the rows' weights.
    free : ndarray of shape (N, k)
        Orthonormal columns that span F.
    unit : float
        A was divided by it, so the caller's width L is L / unit here.
    """

    roots: Array
    free: Array
    unit = 1.0
    # The number of columns of A. A kernel has infinitely many.
    dimension: float = np.inf

    @property
    def is_affordable(self) -> bool:
        """Whether its shorter side can be decomposed."""
        return True

    @property
    @abstractmethod
    def matrix(self) -> Array:
        """K, from which F need not have been projected out."""

    @property
    @abstractmethod
    def spectrum(self) -> Spectrum: ...

    @abstractmethod
    def take_rows(self, rows: Indices) -> Gram:
        """In the same unit. A row may be taken twice."""

    @abstractmethod
    def ridge_on_rows(self) -> RidgeOnRows:
        """For margins, whose rows change from step to step."""

    def ridge(self, targets: Array, train: Indices, test: Indices, alphas: Array) -> Array:
        """The fit to `train` at `test`, of shape (α, test rows, outputs); NaN if uncertain."""
        inverse, rank = scipy.linalg.pinv(self.free[train], return_rank=True)
        if rank < self.free.shape[1]:  # the training rows leave a free coefficient undecided
            return np.full((alphas.size, test.size, targets.shape[1]), np.nan)
        spectrum = (part := self.take_rows(train)).spectrum
        images = self._images(part, train, test, inverse)
        parts = spectrum.vectors.T @ targets[train]
        by_free = self.free[test] @ (inverse @ targets[train])
        return np.array([images * spectrum.gains(alpha) @ parts + by_free for alpha in alphas])

    def squared_weights(self, train: Indices, test: Indices) -> Array:
        """The interpolant of `train` is a weighted sum of their targets. These are Σ weights²."""
        inverse = scipy.linalg.pinv(self.free[train])
        spectrum = (part := self.take_rows(train)).spectrum
        # The two parts of the weights are orthogonal, and so are the vectors of the spectrum.
        by_vectors = self._images(part, train, test, inverse) * spectrum.gains(0.0)
        return row_norms(by_vectors) ** 2 + row_norms(self.free[test] @ inverse) ** 2

    def _images(self, part: Any, train: Indices, test: Indices, inverse: Array) -> Array:
        """K[test, train] U for the U of the `part`, less what F[test] inverse predicts of it."""
        through_free = self.free[test] @ (inverse @ part.matrix)
        return np.asarray((self.matrix[np.ix_(test, train)] - through_free) @ part.spectrum.vectors)


class _Axes(NamedTuple):
    """matrix = left diag(√values) rightᵀ. `right` is None unless it came at no cost."""

    left: Array
    values: Array
    right: Array | None


class LinearGram(Gram):
    """For X in any storage. It reads the solver's own scaled view, and asks it for the rank."""

    def __init__(self, space: RowSpace, roots: Array, unit: float) -> None:
        self._space, self.roots, self.unit = space, roots, unit
        self.free, self.dimension = np.linalg.qr(space.free)[0], space.design.shape[1]
        self._is_wide = roots.size <= self.dimension

    @classmethod
    def of(
        cls,
        X: Any,
        fit_intercept: bool,
        precision: Precision,
        row_weights: Array | None = None,
        penalty_weights: Any = None,
    ) -> LinearGram:
        keywords: dict[str, Any] = {"row_weights": row_weights, "precision": precision}
        system = System(X, Penalised(1.0), None, fit_intercept, penalty_weights, **keywords)
        roots = np.ones(system.shape[0]) if row_weights is None else np.sqrt(row_weights)
        return cls(system.prepared.space, roots, 1 / system.prepared.common_scale)

    def with_columns(self, A: Array) -> LinearGram:
        """The same rows and free columns, with other penalised columns."""
        return LinearGram(RowSpace(Design.of(A), self.free), self.roots, self.unit)

    @property
    def is_affordable(self) -> bool:
        n = self.roots.size
        return fits_in_memory(n, n, _COPIES) if self._is_wide else self.has_columns

    @property
    def has_columns(self) -> bool:
        """Whether a dense copy of A is affordable."""
        (n, p), operator = self._space.design.shape, self._space.design.operator
        is_small = n * p <= _MOST_COPIED
        is_held = operator.allows_copy() and not (operator.has_cheap_gram and self._is_wide)
        return fits_in_memory(n, p, _COPIES) and (is_small or is_held)

    @cached_property
    def columns(self) -> Array:
        """A as a dense array, with F projected out."""
        require_memory(*self._space.design.shape, _COPIES, "X", "Use fewer rows or columns.")
        A = np.ascontiguousarray(self._space.design.columns())
        for _ in range(2 if self.free.size else 0):  # the first pass leaves its own rounding
            A -= product(self.free, product(self.free.T, A))
        return A

    @property
    def matrix(self) -> Array:
        return self._space.gram

    @property
    def spectrum(self) -> Spectrum:
        return self._decomposition[0]

    @property
    def axes(self) -> Array:
        """The right singular vectors of A, one for each resolved value."""
        resolved, right = self.spectrum.resolved, self._decomposition[1]
        if right is None:
            return self._space.design.rmatvec(resolved.vectors / np.sqrt(resolved.values))
        return right[:, : resolved.rank]

    def correlations(self, vector: Array) -> Array:
        """Aᵀ vector, for one that is orthogonal to F."""
        return self._space.design.rmatvec(vector)

    def take_rows(self, rows: Indices) -> LinearGram:
        def block() -> Array:
            return self.matrix[np.ix_(rows, rows)]

        design, gram = self._space.design.take_rows(rows), block if self._is_wide else None
        return LinearGram(RowSpace(design, self.free[rows], gram=gram), self.roots[rows], self.unit)

    def ridge_on_rows(self) -> RidgeOnRows:
        if self.roots.size <= _NEARLY_WIDE * self.dimension:
            return GramRidge(self.matrix, self.free)
        return DesignRidge(RowSpace(Design.of(self.columns), self.free))

    def _images(self, part: Any, train: Indices, test: Indices, inverse: Array) -> Array:
        if self._is_wide and part._decomposition[1] is None:
            return super()._images(part, train, test, inverse)
        rows = self.columns[test] - self.free[test] @ (inverse @ self.columns[train])
        return np.asarray(rows @ (part.columns.T @ part.spectrum.vectors))

    @cached_property
    @np.errstate(all="ignore")  # as in a solve, a row of zeros gives 0 / 0 on the way to the rank
    def _decomposition(self) -> tuple[Spectrum, Array | None]:
        """By the cheapest way that resolves every direction which the solver would keep."""
        design, k = self._space.design, self.free.shape[1]
        most = min(self.roots.size - k, design.shape[1])
        rounding = (_ROUNDINGS * np.max(design.epsilon) * lq_norm(design.row_bound, 2)) ** 2
        if self._is_wide:
            self._space.expect_gram()
            values, vectors = eigenpairs(self.matrix.copy(), self.free)
            found = _Axes(vectors, values, None)
        else:
            found = _by_gram(self.columns)
        values = np.maximum(found.values[:most], 0.0)
        top = values.max(initial=0.0)
        if self._is_wide:  # the matrix was rounded before F was projected out
            top = max(top, self.matrix.diagonal().max())
        rank = most
        if not values.min(initial=np.inf) > max(_ACCURATE * top, rounding):
            rank = min(max(self._space.rank - k, 0), most)
        least = values[:rank].min(initial=np.inf)
        if not rank or least > _ACCURATE * top or not self.has_columns:
            count = most if self._is_wide else rank  # a tall X has no vectors for its null values
            is_clear = bool(least > max(USABLE * top, rounding))
            least_alpha = 0.0 if is_clear and rank == count else USABLE * top
            fields = self.free, rank, least_alpha, is_clear, is_clear
            return Spectrum(found.left[:, :count], values[:count], *fields), found.right
        return self._by_singular_values(rank, rounding)

    def _by_singular_values(self, rank: int, rounding: float) -> tuple[Spectrum, Array | None]:
        """The range comes first, from columns of one size, so that a tiny one keeps its part."""
        A, design, has_clear_range = self.columns, self._space.design, False
        if rank + self.free.shape[1] == len(A):
            left, values, right = _by_svd(A, rank)
        else:
            offsets = np.abs(design.weighted_shift) * lq_norm(design.scaling.rows, 2)
            sizes = row_norms(A.T) + (offsets if offsets.size else 0.0)
            units = A / np.where(sizes > 0, sizes, 1.0)
            span = _by_svd(units, rank) if self._is_wide else _by_gram(units)
            if not span.values[rank - 1] > _ACCURATE * span.values[0]:
                span = span if self._is_wide else _by_svd(units, rank)
            size = lq_norm(units.ravel("K"), 2)
            doubt = max(_CONDITIONED, _ROUNDINGS * np.max(design.epsilon)) * size
            has_clear_range = bool(span.values[rank - 1] > doubt**2)
            basis = np.ascontiguousarray(span.left[:, :rank])
            left, values, right = _by_svd(product(basis.T, A), rank)
            left = product(basis, left)
        is_clear = bool(values[-1] > max(_CONDITIONED**2 * values[0], rounding))
        least_alpha = 0.0 if is_clear else _CONDITIONED**2 * values[0]
        if rank < min(len(A) - self.free.shape[1], A.shape[1]) and not is_clear:
            least_alpha = max(least_alpha, _DAMPS_ROUNDING * rounding)
        fields = self.free, rank, least_alpha, is_clear, is_clear or has_clear_range
        return Spectrum(left, values, *fields), right


def eigenpairs(matrix: Array, free: Array, driver: str = "evd") -> tuple[Array, Array]:
    """Those of P K P off F, in descending order, where P projects F out. K is overwritten."""
    if k := free.shape[1]:
        # F gets the eigenvalue -level, which sets it apart from any null direction of K.
        level, images = float(matrix.diagonal().max()) or 1.0, product(matrix, free)
        half = images - free @ (free.T @ images - level * np.eye(k)) / 2
        matrix = scipy.linalg.blas.dsyr2k(-1.0, half, free, 1.0, matrix.T, overwrite_c=1).T
    values, vectors = scipy.linalg.eigh(
        matrix.T, lower=False, overwrite_a=True, check_finite=False, driver=driver
    )
    del matrix  # before the vectors are copied
    return values[k:][::-1], np.asfortranarray(vectors[:, k:][:, ::-1])


def _by_gram(tall: Array) -> _Axes:
    """Through the Gram matrix of the columns. Only the vectors of large values are accurate."""
    values, right = eigenpairs(gram_of(tall.T), tall[:0, :0])
    return _Axes(product(tall, right / np.sqrt(np.abs(values))), values, right)


def _by_svd(matrix: Array, rank: int) -> _Axes:
    left, singular, right = scipy.linalg.svd(matrix, full_matrices=False, check_finite=False)
    return _Axes(left[:, :rank], singular[:rank] ** 2, right[:rank].T)
