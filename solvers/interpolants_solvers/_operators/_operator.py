"""What the solver asks of X, however it is stored."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._base._blas import gram_of, product
from .._base._memory import WORK_COPIES, fits_in_memory
from .._base._types import EPS, Array, Indices, Matrix
from .._base._validation import require_finite
from ._blocks import Scaling, row_norms, row_squares

# A block of this many entries (8 MB) amortises a BLAS call and stays small beside X.
_BLOCK_ENTRIES = 2**20
# However tall X is, a narrower block would leave its product with itself bound by memory.
_NARROWEST_BLOCK = 256
# Reading more entries than this by products takes many thousands of them.
_READ_BY_PRODUCTS = 2**24


class NeverCopied(ValueError):
    """A step needs all of X in memory, and the caller's storage does not allow that."""


class Costs(NamedTuple):
    """Rough times of a product and of the smaller Gram matrix, in dense multiply-adds."""

    product: float
    gram: float


class Source(NamedTuple):
    """The caller's own operator, and how X comes of it. The last check starts again from here."""

    operator: Any
    # The relative rounding of its products.
    epsilon: float = EPS
    # Whether X is its real form on pairs, and whether that has a column of ones appended.
    is_paired: bool = False
    with_ones: bool = False
    # The rows of that which X has, if not all.
    rows: Indices | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """That of X with all the rows."""
        n, p = map(int, self.operator.shape)
        return (2 * n, 2 * (p + int(self.with_ones))) if self.is_paired else (n, p)

    def take_rows(self, rows: Indices) -> Source:
        return self._replace(rows=rows if self.rows is None else self.rows[rows])


class Partial(NamedTuple):
    """What a block contributes to a pass: terms to add up, and pieces to set side by side."""

    sums: tuple[Array, ...] = ()
    pieces: tuple[Array, ...] = ()

    @staticmethod
    def combine(partials: Iterable[Partial]) -> Partial:
        sums: tuple[Array, ...] = ()
        pieces = []
        for each in partials:
            sums = tuple(map(np.add, sums, each.sums)) if sums else each.sums
            pieces.append(each.pieces)
        joined = (np.concatenate(each, axis=-1) for each in zip(*pieces, strict=True))
        return Partial(sums, tuple(joined))


# Takes a float64 block, and the block's part of each vector that has an entry a column.
Visit: TypeAlias = Callable[..., Partial]


class Operator(ABC):
    """A matrix X. A new storage must give `accepts`, `of`, `shape` and `columns`.

    All else is built from passes over blocks of columns; override what the storage does better.
    """

    shape: tuple[int, int]
    # Whether a weighted Gram matrix costs about as little as a product, as it does if X is sparse.
    has_cheap_gram = False
    # Whether reading X costs more than a Gram matrix does, so that methods must count their passes.
    has_slow_passes = False
    # Whether a column costs as much as a product with all of X.
    has_only_products = False
    # If X must not be copied whole: what it is, and how its owner can make an ndarray of it.
    stays_put: tuple[str, str] | None = None
    # If the caller gave an operator in place of a matrix.
    source: Source | None = None
    block_entries = _BLOCK_ENTRIES

    @staticmethod
    def accepts(X: Any) -> bool:
        """Whether the caller's X is of this kind. It never is of a view's kind."""
        return False

    @classmethod
    def of(cls, X: Any, name: str) -> Operator:
        """Wrap X, or raise an error that calls it `name`."""
        raise NotImplementedError

    @abstractmethod
    def columns(self, columns: Indices | slice) -> Matrix:
        """X[:, columns] in float64. It may be a view, which nobody will change."""

    @property
    def block_width(self) -> int:
        return max(self.block_entries // self.shape[0], _NARROWEST_BLOCK)

    def spans(self) -> Iterator[slice]:
        """Consecutive ranges of columns, each small enough to hold."""
        p, width = self.shape[1], self.block_width
        return (slice(start, min(start + width, p)) for start in range(0, p, width))

    def reduce(self, visit: Visit, *vectors: Any) -> Partial:
        """One pass over X."""
        return Partial.combine(
            visit(self.columns(span), *parts_of(vectors, span)) for span in self.spans()
        )

    def matvec(self, coef: Array) -> Array:
        """X coef, for a vector or a matrix."""
        return self.reduce(lambda block, part: Partial((block @ part,)), coef).sums[0]

    def rmatvec(self, dual: Array) -> Array:
        """Xᵀ dual, for a vector or a matrix."""
        return self.reduce(lambda block: Partial((), (dual.T @ block,))).pieces[0].T

    def gram(self, scaling: Scaling, dtype: type = np.float64) -> Array:
        """B Bᵀ in float64, for the scaled matrix B, with the products taken in `dtype`."""
        found = self._reduce_scaled(lambda B: Partial((gram_of(B),)), scaling, dtype)
        return found.sums[0].astype(np.float64, copy=False)

    def row_norms(self, weights: Array | None) -> Array:
        """Those of X diag(weights). One that is not finite shows that X is not."""

        def visit(block: Matrix, part: Array | None) -> Partial:
            return Partial((), (row_norms(block if part is None else block * part)[:, None],))

        return row_norms(self.reduce(visit, weights).pieces[0])

    def column_squares(self, scaling: Scaling) -> Array:
        """The squared norms of the scaled columns. They only steer, so an estimate will do."""
        return self._reduce_scaled(lambda B: Partial((), (row_squares(B.T),)), scaling).pieces[0]

    def _reduce_scaled(self, visit: Visit, scaling: Scaling, dtype: type = np.float64) -> Partial:
        rows, shift, weights = scaling
        return self.reduce(lambda X, *on: visit(Scaling(rows, *on).apply(X, dtype)), shift, weights)

    def column_moments(self, first: int | None = None) -> tuple[Array, ...]:
        """The means and the root mean squares of the `first` columns, or of all."""
        found = self.reduce(_moments) if first is None else _moments(self.columns(slice(first)))
        return found.pieces

    def centre(self, weights: Array) -> Array:
        """A shift that takes any large offset out of the columns: their weighted means."""
        return self.rmatvec(weights)

    def take_rows(self, rows: Indices) -> Operator:
        return _SomeRows(self, rows)

    def costs(self) -> Costs:
        """Beside a product with a stored dense X, a Gram matrix is so cheap that it always pays."""
        return Costs(math.inf, 0.0)

    @property
    def can_be_factored(self) -> bool:
        """Whether the smaller Gram matrix fits in memory, with its work space."""
        return fits_in_memory(order := min(self.shape), order, WORK_COPIES)

    @property
    def product_epsilon(self) -> float:
        """The relative rounding of the caller's own products."""
        return self.source.epsilon if self.source else EPS

    @property
    def has_noisy_products(self) -> bool:
        """Whether `matvec` and `rmatvec` are in single precision."""
        return self.has_only_products and self.product_epsilon > EPS

    @property
    def has_entries_in_reach(self) -> bool:
        """Whether a check can afford a pass over the entries."""
        return not self.has_only_products or self.shape[0] * self.shape[1] <= _READ_BY_PRODUCTS

    def allows_copy(self, *, if_small: bool = False) -> bool:
        """Whether X may be read whole, or `if_small`, whether it is no more than a block."""
        return not self.stays_put or (if_small and self.shape[0] * self.shape[1] <= _BLOCK_ENTRIES)

    def require_copy(self, user: str, *, if_small: bool = False) -> None:
        if self.stays_put and not self.allows_copy(if_small=if_small):
            kind, remedy = self.stays_put
            raise NeverCopied(
                f"{user} needs all of X in memory, and {kind} is never copied there unasked. "
                f"If it fits, pass {remedy}."
            )

    def require_finite(self, name: str) -> None:
        for span in self.spans():
            require_finite(self.columns(span), name, first_column=span.start)


def parts_of(vectors: Iterable[Any], span: slice) -> list[Any]:
    """Each vector on a span of columns. None, or a number, stands for all of them."""
    return [v if v is None or np.isscalar(v) else v[span] for v in vectors]


def _moments(block: Matrix) -> Partial:
    n = block.shape[0]
    return Partial((), (product(block.T, np.ones(n)) / n, np.sqrt(row_squares(block.T) / n)))


class _SomeRows(Operator):
    """X[rows], without a copy of X."""

    def __init__(self, whole: Operator, rows: Indices) -> None:
        self._whole, self._rows, self.shape = whole, rows, (rows.size, whole.shape[1])
        self.has_slow_passes, self.stays_put = whole.has_slow_passes, whole.stays_put

    def columns(self, columns: Indices | slice) -> Matrix:
        return self._whole.columns(columns)[self._rows]

    def reduce(self, visit: Visit, *vectors: Any) -> Partial:
        rows = self._rows
        return self._whole.reduce(lambda block, *parts: visit(block[rows], *parts), *vectors)

    def matvec(self, coef: Array) -> Array:
        return self._whole.matvec(coef)[self._rows]

    def rmatvec(self, dual: Array) -> Array:
        totals = np.zeros((self._whole.shape[0], *dual.shape[1:]))
        np.add.at(totals, self._rows, dual)  # a row that was taken twice gets both its values
        return self._whole.rmatvec(totals)

    def take_rows(self, rows: Indices) -> Operator:
        return self._whole.take_rows(self._rows[rows])

    def costs(self) -> Costs:
        return self._whole.costs()
