"""Large products and factors, by scipy's BLAS alone.

numpy and scipy each bring a BLAS with its own threads, and those spin for a while after their work.
If a solve took turns between the two, each would find the cores taken by the other.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.linalg
from scipy.linalg import blas

from ._types import Array, Matrix

# With fewer multiply-adds numpy wakes no thread, and is the quicker to call.
_THREADED = 2**17
# OpenBLAS shares out a dot product of more entries than this.
THREADED_DOT = 10_000
# A triangle is mirrored this many columns at a time, so that the copy of each strip is small.
_STRIP = 128


def product(left: Matrix, right: Array) -> Array:
    """left @ right, for a vector or a matrix on the right."""
    work = left.shape[0] * right.size
    is_large = work >= _THREADED or (work > 0 and len(right) >= THREADED_DOT)
    if not (is_large and _is_read_in_place(left) and left.dtype == right.dtype):
        return np.asarray(left @ right)
    matrix, is_transposed = _by_columns(left)
    if right.ndim == 1:
        gemv = blas.get_blas_funcs("gemv", [matrix])
        return np.asarray(gemv(1.0, matrix, right, trans=is_transposed))
    # As the transpose of rightᵀ leftᵀ, which leaves its rows in order.
    other, is_other_transposed = _by_columns(right.T)
    gemm = blas.get_blas_funcs("gemm", [matrix])
    transposed = gemm(1.0, other, matrix, trans_a=is_other_transposed, trans_b=not is_transposed)
    return np.asarray(transposed.T)


def dot(first: Array, second: Array) -> np.float64:
    """The sum of the products of their entries."""
    if first.size < THREADED_DOT:
        return np.float64(np.vdot(first, second))
    return np.float64(blas.ddot(first.ravel(), second.ravel()))


def qr(matrix: Array) -> tuple[Array, Array]:
    """Q and R, both thin."""
    orthonormal, triangle = scipy.linalg.qr(matrix, mode="economic", check_finite=False)
    return orthonormal, triangle


def triangle_of(matrix: Array) -> Array:
    """R alone."""
    return np.asarray(scipy.linalg.qr(matrix, mode="raw", check_finite=False)[1])


def gram_of(block: Matrix) -> Array:
    """block blockᵀ, dense."""
    if not isinstance(block, np.ndarray):
        return np.asarray((block @ block.T).toarray())
    if len(block) * block.size < _THREADED or not _is_read_in_place(block):
        return np.asarray(block @ block.T)
    return gram_of_blocks([block])


def gram_of_blocks(blocks: Iterable[Array]) -> Array:
    """The sum of block blockᵀ, in their precision."""
    lower = None
    for block in blocks:
        if lower is None:
            lower = np.zeros((len(block), len(block)), block.dtype, order="F")
        syrk, (matrix, is_transposed) = blas.get_blas_funcs("syrk", [lower]), _by_columns(block)
        lower = syrk(1.0, matrix, beta=1.0, c=lower, trans=is_transposed, lower=1, overwrite_c=1)
    assert lower is not None
    return _mirrored(lower).T


def _mirrored(lower: Array) -> Array:
    """The symmetric matrix of this lower triangle, in its own memory."""
    for top in range(0, len(lower), _STRIP):
        strip, below = slice(top, top + _STRIP), slice(top + _STRIP, None)
        lower[strip, strip] += np.tril(lower[strip, strip], -1).T
        lower[strip, below] = lower[below, strip].T
    return lower


def _is_read_in_place(matrix: Matrix) -> bool:
    """scipy would copy any other."""
    if not isinstance(matrix, np.ndarray):
        return False
    is_contiguous = matrix.flags.c_contiguous or matrix.flags.f_contiguous
    return bool(is_contiguous and matrix.flags.aligned and matrix.dtype in (np.float32, np.float64))


def _by_columns(matrix: Any) -> tuple[Any, bool]:
    """The matrix or its transpose, whichever has Fortran's order; and whether it is the latter."""
    return (matrix, False) if matrix.flags.f_contiguous else (matrix.T, True)
