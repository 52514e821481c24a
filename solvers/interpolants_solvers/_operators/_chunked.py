"""A Dask array. Each block is reduced where it is computed, under Dask's own scheduler."""

from __future__ import annotations

import sys
from itertools import pairwise
from typing import Any

import numpy as np

from .._base import _validation as check
from .._base._types import Array, Indices, Matrix
from ._blocks import Scaling, dense, row_norms, row_squares
from ._operator import Operator, Partial, Visit, parts_of

# So many partial results are combined by one task.
_FAN_IN = 8
# With row weights within this factor of each other, the plain means centre as well as theirs.
_EVEN_WEIGHTS = 1e4


class Chunked(Operator):
    has_dear_passes = True
    stays_put = "a Dask array", "X.compute()"

    def __init__(self, array: Any) -> None:
        self._array, self.shape = array, array.shape
        # The columns' means and variances, which the first pass gathers along with the row norms.
        self._moments: tuple[Array, ...] | None = None

    @staticmethod
    def accepts(X: Any) -> bool:
        module = sys.modules.get("dask.array")  # whoever made X has imported it
        return module is not None and isinstance(X, module.Array)

    @classmethod
    def of(cls, X: Any, name: str) -> Operator:
        check.require_matrix(X, name)
        check.as_real(np.empty(0, X.dtype), name)
        if np.isnan(X.shape).any():
            raise ValueError(f"The shape of {name} is unknown; call {name}.compute_chunk_sizes().")
        if X.numblocks[0] > 1:  # blocks of whole columns, no larger than the old ones if possible
            X = X.rechunk((-1, max(X.chunksize[1] // X.numblocks[0], 1)))
        return cls(X)

    def columns(self, columns: Indices | slice) -> Array:
        places = np.arange(self.shape[1])[columns]
        chosen, order = np.unique(places, return_inverse=True)
        tasks = [
            (_take, block, inside - span.start)
            for span, block in self._blocks()
            if (inside := chosen[(span.start <= chosen) & (chosen < span.stop)]).size
        ]
        return _compute(tasks).pieces[0][:, order] if tasks else np.empty((self.shape[0], 0))

    def reduce(self, visit: Visit, *vectors: Any) -> Partial:
        return _compute(
            [(_reduce, block, visit, parts_of(vectors, span)) for span, block in self._blocks()]
        )

    def row_norms(self, weights: Array | None) -> Array:
        norms, *moments = self.reduce(_survey, weights).pieces
        self._moments = tuple(moments)
        return row_norms(norms)

    def column_moments(self, first: int | None = None) -> tuple[Array, ...]:
        means, variances = self._surveyed()
        return means[:first], np.sqrt(variances[:first] + means[:first] ** 2)

    def column_squares(self, scaling: Scaling) -> Array:
        (means, variances), (rows, shift, weights) = self._surveyed(), scaling
        squares = (variances + (means if shift is None else means - shift) ** 2) * (rows @ rows)
        return np.asarray(squares if weights is None else squares * weights**2)

    def centre(self, weights: Array) -> Array:
        even = weights.max() <= _EVEN_WEIGHTS * weights.min()
        return self._surveyed()[0] if even else super().centre(weights)

    def require_finite(self, name: str) -> None:
        suspect = int(np.isfinite(self._surveyed()[0]).argmin())
        check.require_finite(self.columns(slice(suspect, suspect + 1)), name, suspect)

    def _surveyed(self) -> tuple[Array, ...]:
        if self._moments is None:
            self.row_norms(None)
        assert self._moments is not None
        return self._moments

    def _blocks(self) -> list[tuple[slice, Any]]:
        edges = np.cumsum([0, *self._array.chunks[1]]).tolist()
        blocks = zip(pairwise(edges), self._array.to_delayed()[0], strict=True)
        return [(slice(*ends), block) for ends, block in blocks if ends[0] < ends[1]]


def _compute(tasks: list[tuple[Any, ...]]) -> Partial:
    """Combine function(block, *arguments), for each task."""
    import dask

    def call(function: Any, *arguments: Any) -> Any:
        return dask.delayed(function, pure=False)(*arguments)

    # Wrapped, the arguments are neither searched for Dask's collections nor hashed.
    partials = [
        call(function, block, *(dask.delayed(a, pure=False, traverse=False) for a in arguments))
        for function, block, *arguments in tasks
    ]
    while len(partials) > 1:
        groups = (partials[i : i + _FAN_IN] for i in range(0, len(partials), _FAN_IN))
        partials = [call(Partial.combine, group) for group in groups]
    # A vector of p entries travels in the graph: scattered, it would be lost with its worker.
    # Without a cluster the key must not be set: restoring it would delete distributed's defaults.
    limit = "distributed.admin.large-graph-warning-threshold"
    with dask.config.set({limit: "1 TB"} if dask.config.get(limit, None) else {}):
        return Partial(*partials[0].compute())


@np.errstate(all="ignore")  # as in the caller's thread
def _reduce(block: Any, visit: Visit, vectors: list[Any]) -> Partial:
    return _stored(block).reduce(visit, *vectors)


def _take(block: Any, columns: Indices) -> Partial:
    return Partial((), (dense(_stored(block).columns(columns)),))


def _stored(block: Any) -> Operator:
    from . import as_operator

    return as_operator(block)


def _survey(block: Matrix, weights: Array | None) -> Partial:
    means = np.ones(block.shape[0]) @ block / block.shape[0]
    variances = row_squares((dense(block) - means).T) / block.shape[0]
    norms = row_norms(block if weights is None else block * weights)
    return Partial((), (norms[:, None], means, variances))
