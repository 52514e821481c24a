"""The scaled, centred view of X that every method sees."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._base._blas import product
from .._base._memory import WORK_COPIES, require_memory
from .._base._types import EPS, Array, Indices, Matrix
from .._base._vectors import lq_norm
from ._blocks import Scaling, dense, row_norms
from ._dense import Dense
from ._operator import Operator, Partial

# In single precision, smaller weights than this beside the largest would give slow subnormals.
_SMALLEST_SINGLE_ROOT = 1e-10
# A column's squared norm is never taken below this share of a row's.
_SMALLEST_SQUARE = 1e-30
# A row smaller than this share of the mean must not count for more by being small.
_SMALL_ROW = 1e-3


class Slab(NamedTuple):
    """Some consecutive columns, during a pass."""

    stored: Matrix
    scaling: Scaling
    epsilon: Array | float
    indices: range

    @property
    def entries(self) -> Matrix:
        """Those of A."""
        return self.scaling.apply(self.stored)

    def matvec(self, coef: Array) -> Array:
        return self.scaling.matvec(self.stored.__matmul__, coef)

    def rmatvec(self, dual: Array) -> Array:
        return self.scaling.rmatvec(self.stored.T.__matmul__, dual)

    @property
    def sizes(self) -> Matrix:
        """|A| before the shift, on which scale the caller's rounding lives."""
        return abs(self.scaling._replace(shift=None).apply(self.stored))

    def rounding_in(self, coef: Array) -> Array:
        """How far the rounding of the caller's entries can move A coef."""
        return product(self.sizes, np.abs(coef) * self.epsilon)


@dataclass(frozen=True, eq=False)
class Design:
    """A = the `scaling` of X, never formed whole.

    But for sample weights, row scales are signed powers of two. `row_bound` is the Euclidean
    norm of each row of A before the shift. `epsilon` is the precision of the columns of X.
    """

    operator: Operator
    scaling: Scaling
    row_bound: Array
    epsilon: Array | float = EPS

    @classmethod
    def of(cls, matrix: Array) -> Design:
        """An array as it stands."""
        return cls(Dense(matrix), Scaling(np.ones(len(matrix))), row_norms(matrix))

    @property
    def shape(self) -> tuple[int, int]:
        return self.operator.shape

    @property
    def is_exact(self) -> bool:
        """Whether a block reproduces A without rounding."""
        rows, shift, weights = self.scaling
        return shift is weights is None and bool((np.abs(np.frexp(rows)[0]) == 0.5).all())

    @property
    def weighted_shift(self) -> Array:
        """What is taken off each row of X diag(column scales); empty if nothing is."""
        _, shift, weights = self.scaling
        return np.empty(0) if shift is None else shift if weights is None else shift * weights

    @property
    def row_sizes(self) -> Array:
        """What to divide the rows by, to make them alike."""
        return np.asarray(np.maximum(self.row_bound, _SMALL_ROW * self.row_bound.mean()))

    @cached_property
    def shifted_bound(self) -> Array:
        """A bound on the norms of the rows of A, since the mean row can dwarf a small one."""
        return self.row_bound + np.abs(self.scaling.rows) * lq_norm(self.weighted_shift, 2)

    def matvec(self, coef: Array) -> Array:
        """A coef, for a vector or a matrix."""
        return self.scaling.matvec(self.operator.matvec, coef)

    def rmatvec(self, dual: Array) -> Array:
        """Aᵀ dual, for a vector or a matrix."""
        return self.scaling.rmatvec(self.operator.rmatvec, dual)

    def block(self, columns: Indices | slice, weights: Array | None = None) -> Matrix:
        """A[:, columns] diag(weights), as a new array that is sparse if X is."""
        return self.scaling.on(columns, weights).apply(self.operator.columns(columns))

    def columns(
        self, columns: Indices | slice = slice(None), weights: Array | None = None
    ) -> Array:
        """`block`, dense."""
        return dense(self.block(columns, weights))

    def reduce(self, visit: Callable[..., Partial], *vectors: Array) -> Partial:
        """One pass. `visit` takes a `Slab`, and its part of each of the `vectors`."""
        rows, p = self.scaling.rows, self.shape[1]

        def on_stored(stored: Matrix, shift: Any, weights: Any, *parts: Any) -> Partial:
            return visit(Slab(stored, Scaling(rows, shift, weights), *parts[:2]), *parts[2:])

        return self.operator.reduce(on_stored, *self.scaling[1:], self.epsilon, range(p), *vectors)

    def gram(self, weights: Array | None = None, *, single: bool = False) -> Array:
        """A diag(weights) Aᵀ, for weights >= 0. `single` precision takes half the time."""
        n = self.shape[0]
        require_memory(n, n, WORK_COPIES, "The Gram matrix of the rows", "Use fewer rows.")
        if weights is None:
            return self.operator.gram(self.scaling)
        roots = np.sqrt(weights)
        if not single:
            return self.operator.gram(self.scaling.on(slice(None), roots))
        unit = float(roots.max())
        roots = np.maximum(roots / unit, _SMALLEST_SINGLE_ROOT)
        return self.operator.gram(self.scaling.on(slice(None), roots), np.float32) * unit**2

    @cached_property
    def column_squares(self) -> Array:
        """A positive estimate of each column's squared norm."""
        squares = self.operator.column_squares(self.scaling)
        return np.asarray(np.maximum(squares, _SMALLEST_SQUARE * self.row_bound.max() ** 2))

    def column_lengths(self) -> Array:
        """Exact, however tiny a column is."""
        return self.reduce(lambda block: Partial((), (row_norms(block.entries.T),))).pieces[0]

    def take_rows(self, rows: Indices) -> Design:
        """A[rows]."""
        scaling = self.scaling._replace(rows=self.scaling.rows[rows])
        operator = self.operator.take_rows(rows)
        return replace(self, operator=operator, scaling=scaling, row_bound=self.row_bound[rows])
