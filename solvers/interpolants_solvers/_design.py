"""The design matrix, as every method sees it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import sparse

from ._memory import require_memory
from ._norms import power_of_two
from ._types import EPS, Array, Indices, Matrix
from ._validation import require_finite

# A block of this many entries (8 MB) amortises a BLAS call and stays small beside X.
_BLOCK_ENTRIES = 2**20
# Sums of squares inside this range have neither overflowed nor lost digits.
_SAFE_SQUARES = (1e-280, 1e280)
# Column sizes only steer preconditioners, so this many rows estimate them well enough.
_SAMPLED_ROWS = 32


@dataclass(frozen=True, eq=False)
class Design:
    """A = diag(row_scale) (X[rows] - 1 shift') diag(column_scale), never formed whole.

    `row_scale` holds signed powers of two, so it adds no rounding. `row_bound` is the
    Euclidean norm of each row of A before the shift. A sparse X is shifted only in columns
    that have no zero. `epsilon` is the precision to which the columns of X are known.
    """

    matrix: Matrix
    row_scale: Array
    row_bound: Array
    column_scale: Array | None = None
    shift: Array | None = None
    rows: Indices | None = None
    epsilon: Array | float = EPS

    @classmethod
    def of(cls, matrix: Matrix) -> "Design":
        """The matrix as it stands."""
        return cls(matrix, np.ones(matrix.shape[0]), row_norms(matrix))

    @property
    def shape(self) -> tuple[int, int]:
        return self.row_scale.size, self.matrix.shape[1]

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.matrix, np.ndarray)

    @property
    def is_exact(self) -> bool:
        """Whether `block` reproduces A without rounding."""
        return self.shift is None and self.column_scale is None

    @property
    def unshifted(self) -> "Design":
        return replace(self, shift=None)

    def matvec(self, coef: Array) -> Array:
        """A coef."""
        if self.column_scale is not None:
            coef = coef * self.column_scale
        product: Array = self.matrix @ coef
        if self.rows is not None:
            product = product[self.rows]
        if self.shift is not None:
            product -= self.shift @ coef
        return product * self.row_scale

    def rmatvec(self, dual: Array) -> Array:
        """A' dual."""
        dual = dual * self.row_scale
        if self.rows is not None:
            dual = np.bincount(self.rows, dual, self.matrix.shape[0]).astype(np.float64)
        product: Array = self.matrix.T @ dual
        if self.shift is not None:
            product -= dual.sum() * self.shift
        if self.column_scale is not None:
            product *= self.column_scale
        return product

    def block(
        self, columns: Indices | slice, weights: Array | None = None, out: Array | None = None
    ) -> Matrix:
        """A[:, columns] diag(weights), sparse if X is; else a new array, or `out`."""
        if self.column_scale is not None:
            scale = self.column_scale[columns]
            weights = scale if weights is None else weights * scale
        part = self.matrix[:, columns]
        if self.rows is not None:
            part = part[self.rows]
        if not isinstance(part, np.ndarray):
            data = part.data
            if self.shift is not None:
                data = data - np.repeat(self.shift[columns], np.diff(part.indptr))
            data = data * self.row_scale[part.indices]
            if weights is not None:
                data *= np.repeat(weights, np.diff(part.indptr))
            return sparse.csc_array((data, part.indices, part.indptr), shape=part.shape)
        if out is None and not np.may_share_memory(part, self.matrix):
            out = part  # fresh pages cost more than the arithmetic
        if self.shift is not None:
            narrow = out is not None and out.dtype != part.dtype
            part = np.subtract(part, self.shift[columns], out=None if narrow else out)
            out = part if out is None else out
        if weights is not None and self._common_scale is not None:
            return np.multiply(part, weights * self._common_scale, out=out)
        part = np.multiply(part, self.row_scale[:, None], out=out)
        return part if weights is None else np.multiply(part, weights, out=part)

    @cached_property
    def _common_scale(self) -> float | None:
        return float(self.row_scale[0]) if (self.row_scale == self.row_scale[0]).all() else None

    def columns(
        self, columns: Indices | slice = slice(None), weights: Array | None = None
    ) -> Array:
        """`block`, dense."""
        return dense(self.block(columns, weights))

    def spans(self, entries: int | None = None) -> Iterator[slice]:
        """Consecutive ranges of columns, each small enough for `block`."""
        n, p = self.shape
        width = p if self.is_sparse else max((entries or _BLOCK_ENTRIES) // n, 256)
        return (slice(start, start + width) for start in range(0, p, width))

    def gram(self, weights: Array | None = None, *, single: bool = False) -> Array:
        """A diag(weights) A', for weights >= 0. `single` precision takes half the time."""
        n, p = self.shape
        self._require_room_for_gram()
        roots = None if weights is None else np.sqrt(weights)
        spans, unit = list(self.spans()), 1.0
        buffer: Any = None
        if not self.is_sparse:
            order: Literal["C", "F"] = "C" if self.matrix.strides[1] == 8 else "F"
            buffer = np.empty((n, min(spans[0].stop, p)), np.float32 if single else float, order)
            if single and roots is not None:  # float32 has a short range, and slow subnormals
                unit = float(roots.max())
                roots = np.maximum(roots / unit, 1e-10)
        total = np.zeros((n, n))
        for span in spans:
            out = None if buffer is None else buffer[:, : min(span.stop, p) - span.start]
            block = self.block(span, None if roots is None else roots[span], out)
            total += dense(block @ block.T)
        return total if unit == 1 else total * unit**2

    @cached_property
    def row_gram(self) -> Array:
        """A A', which several methods and every later right-hand side share."""
        scale = self.row_scale
        in_range = np.abs(np.log10(np.abs(scale))).max() < 100
        if self.is_sparse or not (self.is_exact and self.rows is None and in_range):
            return self.gram()
        self._require_room_for_gram()
        gram: Array = self.matrix @ self.matrix.T
        gram *= scale
        gram *= scale[:, None]
        return gram

    def _require_room_for_gram(self) -> None:
        n = self.shape[0]
        require_memory(n, n, 5, "The Gram matrix of the rows", "Use fewer rows.")

    @cached_property
    def column_squares(self) -> Array:
        """A positive estimate of each column's squared norm, from a sample of the rows."""
        n = self.shape[0]
        stride = 1 if self.is_sparse else max(n // _SAMPLED_ROWS, 1)
        rows = slice(None, None, stride)
        if self.rows is not None:
            sample = self.take_rows(np.arange(n)[rows])
        else:
            sample = replace(self, matrix=self.matrix[rows], row_scale=self.row_scale[rows])
        parts = [_row_squares(sample.block(span).T) for span in sample.spans(2**15)]
        squares = np.concatenate(parts) * (n / sample.shape[0])
        return np.asarray(np.maximum(squares, 1e-30 * self.row_bound.max() ** 2))

    def take_rows(self, rows: Indices) -> "Design":
        """A[rows]. A few rows are copied; most of X is indexed in place."""
        stored = rows if self.rows is None else self.rows[rows]
        kept = replace(self, row_scale=self.row_scale[rows], row_bound=self.row_bound[rows])
        few = rows.size * self.shape[1] <= 4 * _BLOCK_ENTRIES
        if few or self.is_sparse:
            return replace(kept, matrix=self.matrix[stored], rows=None)
        return replace(kept, rows=stored)


def dense(matrix: Matrix) -> Array:
    """The matrix as an ndarray."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def row_norms(matrix: Matrix, column_scale: Array | None = None, name: str = "X") -> Array:
    """The Euclidean norms of the rows of matrix diag(column_scale).

    The same pass finds NaN and infinity, which spares validation a pass of its own.
    """
    ones = np.ones(matrix.shape[0])
    if not isinstance(matrix, np.ndarray):
        matrix = matrix.tocsc()
    design = Design(matrix, ones, ones, column_scale)
    with np.errstate(all="ignore"):
        if column_scale is None:
            squares = _row_squares(matrix)
        else:
            squares = np.sum([_row_squares(design.block(s)) for s in design.spans()], axis=0)
    if np.all((squares > _SAFE_SQUARES[0]) & (squares < _SAFE_SQUARES[1])):
        return np.sqrt(squares)
    require_finite(matrix, name)
    tops = [dense(abs(design.block(s)).max(axis=1)).ravel() for s in design.spans()]
    unit = power_of_two(np.max(tops, axis=0))
    design = replace(design, row_scale=1 / unit)
    squares = np.sum([_row_squares(design.block(s)) for s in design.spans()], axis=0)
    return np.asarray(unit * np.sqrt(squares))


def _row_squares(matrix: Matrix) -> Array:
    if not isinstance(matrix, np.ndarray):
        return np.asarray(matrix.multiply(matrix).sum(axis=1)).ravel()
    if matrix.strides[1] == matrix.itemsize:
        return np.asarray(np.vecdot(matrix, matrix))
    return np.asarray(np.einsum("ij,ij->i", matrix, matrix))
