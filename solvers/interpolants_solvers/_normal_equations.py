"""The one linear system that every native method solves."""

import numpy as np
from scipy.linalg import blas, lapack

from ._types import EPS, Array

# Multiples of the diagonal to add, in turn, until a semidefinite matrix factors.
_RIDGES = (0.0, 16 * EPS, 1e-13, 1e-10, 1e-6, 1.0)
# Relative pivots below these have lost half their digits, and most of them.
_DELICATE_PIVOT = 1e-3
_FAILING_PIVOT = 1e-5


class NormalEquations:
    """A factor for  (G + diag(extra)) x + F c = r,  F'x = e,  with G semidefinite.

    F holds the free columns: the intercept's, and for some methods the right-hand side.
    G may be singular along them, as it is for centred data, so G + ρ F F' is factored.
    If `roots` are given, with G = Σ root root', an ill-conditioned system is factored again
    by QR, which does not square the condition number.
    """

    def __init__(
        self, gram: Array, free: Array, extra: Array | None = None, roots: list[Array] | None = None
    ) -> None:
        n = gram.shape[0]
        level = float(gram.trace()) / n or 1.0
        self._unit = np.sqrt(level / np.einsum("ij,ij->j", free, free))
        self._free = free = free * self._unit
        matrix = gram + free @ free.T if free.size else gram.copy()
        if extra is not None:
            matrix.flat[:: n + 1] += extra
        self._diagonal = np.where(matrix.diagonal() > 0, matrix.diagonal(), level)
        self._upper, self._ridged = _cholesky(matrix, self._diagonal)
        self.is_delicate = self._smallest_pivot() < _DELICATE_PIVOT
        if roots is not None and self._smallest_pivot() < _FAILING_PIVOT:
            padding = EPS**2 * self._diagonal + (0.0 if extra is None else extra)
            stacked = np.hstack([*roots, free, np.diag(np.sqrt(padding))]).T
            self._upper = np.asfortranarray(np.linalg.qr(stacked, mode="r"))
        self._solved_free = np.array([self._invert(f) for f in free.T]).reshape(-1, n)
        self._schur_inverse = _small_inverse(self._solved_free @ free)

    def solve(self, r: Array, e: Array | None = None) -> tuple[Array, Array]:
        """x and c."""
        x = self._invert(r)
        if not self._free.size:
            return x, np.empty(0)
        target = 0.0 if e is None else e * self._unit
        c = self._schur_inverse @ (x @ self._free - target)
        return x - c @ self._solved_free, (c + target) * self._unit

    def condition(self) -> float:
        """An estimate of the condition number, once the diagonal is scaled to 1."""
        if self._ridged:
            return np.inf
        reciprocal, _ = lapack.dpocon(self._upper / np.sqrt(self._diagonal), 1.0)
        return 1 / float(reciprocal) if reciprocal > 0 else np.inf

    def _smallest_pivot(self) -> float:
        pivots = self._upper.diagonal() / np.sqrt(self._diagonal)
        return 0.0 if self._ridged else float(pivots.min())

    def _invert(self, r: Array) -> Array:
        return np.asarray(blas.dtrsv(self._upper, blas.dtrsv(self._upper, r, trans=1)))


def _cholesky(matrix: Array, diagonal: Array) -> tuple[Array, bool]:
    """The upper factor, and whether it needed a ridge.

    numpy and scipy each bring a BLAS with its own threads, which fight for the cores when
    calls alternate. So matrix-sized work goes to numpy, and only vector solves to scipy.
    """
    for ridge in _RIDGES:
        if ridge:
            np.fill_diagonal(matrix, diagonal * (1 + ridge))
        try:
            return np.asarray(np.linalg.cholesky(matrix.T)).T, ridge > 0
        except np.linalg.LinAlgError:
            continue
    return np.full_like(matrix, np.nan), True


def _small_inverse(matrix: Array) -> Array:
    """The inverse of a matrix of order 0, 1 or 2; not finite if there is none."""
    if matrix.size < 2:
        return 1 / matrix
    (a, b), (c, d) = matrix
    return np.asarray(np.array([[d, -b], [-c, a]]) / (a * d - b * c))
