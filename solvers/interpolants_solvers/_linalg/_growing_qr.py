"""A QR factorisation whose columns come and go."""

from __future__ import annotations

import numpy as np
import scipy.linalg

from .._base._types import Array, Indices

# A column with less than this share of itself outside the others' span is dependent.
_DEPENDENT = 1e-9


class GrowingQR:
    """columns = basis @ triangle."""

    def __init__(self, n: int) -> None:
        self.basis, self.triangle = np.empty((n, 0), order="F"), np.empty((0, 0), order="F")

    def add(self, block: Array) -> Indices:
        """Append those columns of `block` that are independent. Returns which, in their order."""
        sizes = np.linalg.norm(block, axis=0)
        rest = block / np.where(sizes > 0, sizes, 1.0)
        above = self.basis.T @ rest
        rest = rest - self.basis @ above
        again = self.basis.T @ rest  # twice is enough (Kahan)
        rest -= self.basis @ again
        basis, corner, order = scipy.linalg.qr(
            rest, mode="economic", pivoting=True, check_finite=False
        )
        (n, k), solid = self.basis.shape, np.abs(corner.diagonal()) > _DEPENDENT
        count = min(int(np.append(solid, False).argmin()), n - k)
        taken = np.asarray(order[:count], dtype=np.intp)
        triangle = np.zeros((k + count, k + count), order="F")
        triangle[:k, :k] = self.triangle
        triangle[:, k:] = (
            np.vstack([(above + again)[:, taken], corner[:count, :count]]) * sizes[taken]
        )
        self.basis, self.triangle = np.vstack([self.basis.T, basis[:, :count].T]).T, triangle
        return taken

    def remove(self, places: Indices) -> None:
        for place in np.sort(places)[::-1]:
            if (k := len(self.triangle) - 1) == place:
                basis, triangle = self.basis, self.triangle
            else:
                basis, triangle = scipy.linalg.qr_delete(
                    self.basis,
                    self.triangle,
                    place,
                    which="col",
                    overwrite_qr=True,
                    check_finite=False,
                )
            self.basis, self.triangle = basis[:, :k], np.asfortranarray(triangle[:k, :k])

    def solve(self, vector: Array, *, transposed: bool = False) -> Array:
        """triangle⁻¹ vector, or triangle⁻ᵀ vector."""
        if not vector.size:
            return vector
        return np.asarray(scipy.linalg.blas.dtrsv(self.triangle, vector, trans=transposed))
