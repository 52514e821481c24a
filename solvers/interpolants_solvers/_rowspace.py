"""The rows of [A, F]: which are independent, and how to solve A d + F c = r."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.linalg
from scipy import sparse

from ._accurate import split_product
from ._design import Design, dense, row_norms
from ._memory import fits_in_memory, require_memory
from ._normal_equations import NormalEquations
from ._norms import largest, power_of_two
from ._types import EPS, Array, Indices

# Below this condition number of A A', Cholesky leaves five digits or more.
_WELL_CONDITIONED = 1e10
# Dense copies of A that are alive while it is whitened.
_WHITENING_COPIES = 10
# Entries per column of the random embedding; 8 is the usual choice for sparse sign maps.
_EMBEDDING_ENTRIES = 8


class _ColumnFactor(NamedTuple):
    """The factor of B B', for B = A[:, columns] held in `block`; or for all of A."""

    factor: NormalEquations
    columns: Indices | None = None
    block: Array | None = None


@dataclass(frozen=True)
class Basis:
    """Independent rows, and each other row as a combination of them."""

    independent: Indices
    dependent: Indices
    combination: Array

    def dependency(self, k: int) -> Array:
        """The w with [A, F]'w = 0 that belongs to the k-th dependent row."""
        weights = np.zeros(self.independent.size + self.dependent.size)
        weights[self.independent], weights[self.dependent[k]] = -self.combination[k], 1.0
        return weights


@dataclass(frozen=True)
class Whitening:
    """An invertible T, and the space of T [A, F], whose rows are orthonormal."""

    transform: Array
    space: "RowSpace"

    def apply(self, r: Array) -> Array:
        """T r, without the cancellation of a plain product."""
        exact, rest, _ = split_product(self.transform, r)
        return exact + rest

    def apply_transpose(self, dual: Array) -> Array:
        """T' dual, likewise."""
        exact, rest, _ = split_product(self.transform.T, dual)
        return exact + rest


@dataclass(frozen=True, eq=False)
class RowSpace:
    """A design A, its free columns F, and all that holds for every right-hand side.

    Each fact is worked out on first use, so easy data never pays for a QR.
    """

    design: Design
    free: Array

    def take_rows(self, rows: Indices) -> "RowSpace":
        free = self.free[rows]
        return RowSpace(self.design.take_rows(rows), free[:, free.any(axis=0)])

    @cached_property
    def gram_factor(self) -> NormalEquations:
        """The factor of A A'."""
        return NormalEquations(self.design.row_gram.copy(), self.free)

    @property
    def is_well_conditioned(self) -> bool:
        """Whether the rows are independent by a margin that normal equations can resolve."""
        return self._quick_factor is not None

    @cached_property
    def _quick_factor(self) -> "_ColumnFactor | None":
        """A good factor: of the 2N largest columns if they suffice, else of all."""
        design, (n, p) = self.design, self.design.shape
        if n > p + self.free.shape[1]:
            return None
        if p > 4 * n and not design.is_sparse and "row_gram" not in vars(design):
            columns = largest(design.column_squares, 2 * n)
            block = design.columns(columns)
            # A row that these columns barely touch would make every correction large.
            share = row_norms(block) / design.row_bound
            factor = NormalEquations(block @ block.T, self.free)
            if factor.condition() < 1e6 and share.min() > 1e-2 * share.max():
                return _ColumnFactor(factor, columns, block)
        if self.gram_factor.condition() < _WELL_CONDITIONED:
            return _ColumnFactor(self.gram_factor)
        return None

    def solve(self, r: Array) -> Array | None:
        """A small d with A d + F c = r on the independent rows; None if out of reach."""
        if self._quick_factor is not None:
            factor, columns, block = self._quick_factor
            multiplier, _ = factor.solve(r)
            if block is None:
                return self.design.rmatvec(multiplier)
            d = np.zeros(self.design.shape[1])
            d[columns] = multiplier @ block
            return d
        if self.basis.independent.size == 0:
            return np.zeros(self.design.shape[1])
        if self.basis.dependent.size:
            return self.independent_rows.solve(r[self.basis.independent])
        if not self.can_whiten:
            return None
        white = self.whitening.space
        return white.design.rmatvec(white.gram_factor.solve(self.whitening.apply(r))[0])

    @cached_property
    def sketch(self) -> Array:
        """A dense matrix of at most about 4N columns with the left null space of [A, F].

        Its columns are scaled to one size first: a small column constrains as a large one does.
        """
        n, p = self.design.shape
        width = 4 * n + 64
        require_memory(n, min(p, width), 5, "The rank analysis of X", "Use fewer rows.")
        rng = np.random.default_rng(0)  # any draw will do; a fixed one keeps solves repeatable
        design, rescale = self.design, np.ones(n)
        if design.column_scale is not None:  # the rank owes nothing to weights, or their row scales
            sizes = row_norms(design.matrix)[slice(None) if design.rows is None else design.rows]
            rescale = 1 / (power_of_two(sizes) * np.abs(design.row_scale))
            design = replace(design, column_scale=None, row_scale=design.row_scale * rescale)
        parts = []
        total = np.zeros((n, width if p > width else 0))
        for span in design.spans():
            block = design.block(span)
            block = block * _reciprocal(row_norms(block.T))
            if p > width:
                total += dense(block @ _embedding(block.shape[1], width, rng))
            else:
                parts.append(dense(block))
        columns = np.hstack([total, *parts, self.free * rescale[:, None]])
        return np.asarray(columns * _reciprocal(row_norms(columns.T)) / rescale[:, None])

    @cached_property
    def basis(self) -> Basis:
        """The numerical rank, by pivoted QR."""
        sizes = row_norms(self.sketch)
        triangle, order = scipy.linalg.qr(
            self.sketch.T * _reciprocal(sizes), mode="r", pivoting=True
        )
        cutoff = 8 * EPS * np.sqrt(min(self.sketch.shape) + 16)
        rank = int(np.count_nonzero(np.abs(triangle.diagonal()) > cutoff))
        independent, dependent = order[:rank].astype(np.intp), order[rank:].astype(np.intp)
        weights = scipy.linalg.solve_triangular(triangle[:rank, :rank], triangle[:rank, rank:])
        weights[np.abs(weights) < cutoff] = 0.0
        combination = sizes[dependent, None] * weights.T / sizes[independent]
        return Basis(independent, dependent, combination)

    @cached_property
    def independent_rows(self) -> "RowSpace":
        space = self.take_rows(self.basis.independent)
        n = space.design.shape[0]
        # Judged afresh, a row near the cutoff might be dropped without a consistency check.
        vars(space)["basis"] = Basis(np.arange(n), np.arange(0), np.empty((0, n)))
        return space

    @property
    def can_whiten(self) -> bool:
        return fits_in_memory(*self.design.shape, _WHITENING_COPIES)

    @cached_property
    def whitening(self) -> Whitening:
        """Orthonormalise the rows, which must be independent."""
        n, p = self.design.shape
        require_memory(n, p, _WHITENING_COPIES, "Whitened X", "Use fewer rows or columns.")
        columns = self.design.columns()
        unit = (row_norms(columns).max() or 1.0) / row_norms(self.free.T)
        joint = np.hstack([columns, self.free * unit])
        # With its rows in descending size, pivoted QR is accurate for each column of A alone.
        by_size = np.argsort(-row_norms(joint.T))
        orthonormal, triangle, order = scipy.linalg.qr(
            joint.T[by_size], mode="economic", pivoting=True
        )
        transform = scipy.linalg.solve_triangular(triangle, np.eye(n)[order], trans="T")
        white = np.empty_like(joint)
        white[:, by_size] = orthonormal.T
        if np.abs(triangle[-1, -1]) < 1e-4 * np.abs(triangle[0, 0]):
            # Q spans the rows only to eps * cond(A); an accurate T A spans them exactly.
            exact, rest, _ = split_product(transform, joint)
            if np.abs(exact + rest - white).max() < 0.1 / n:
                white = exact + rest
        design = Design.of(np.ascontiguousarray(white[:, :p]))
        return Whitening(transform, RowSpace(design, white[:, p:] / unit))


def _reciprocal(sizes: Array) -> Array:
    return 1 / np.where(sizes > 0, sizes, 1.0)


def _embedding(rows: int, width: int, rng: np.random.Generator) -> "sparse.csr_array[np.float64]":
    count = rows * _EMBEDDING_ENTRIES
    starts = np.arange(0, count + 1, _EMBEDDING_ENTRIES)
    entries = (rng.standard_normal(count), rng.integers(width, size=count), starts)
    return sparse.csr_array(entries, shape=(rows, width))
