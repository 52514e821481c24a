"""The cone {(t, ρ): t >= ‖ρ‖₂}, as an interior-point method needs it.

Formulas from Vandenberghe, "The CVXOPT linear and quadratic cone program solvers" (2010).
"""

from __future__ import annotations

import numpy as np

from .._base._types import Array


class Scaling:
    """Nesterov and Todd's W, with W dual = W⁻¹ primal and W² = η² (2 w w' - diag(1, -I))."""

    def __init__(self, primal: Array, dual: Array) -> None:
        primal_size, dual_size = _size(primal), _size(dual)
        s, y = primal / primal_size, dual / dual_size
        self.eta = float(np.sqrt(primal_size / dual_size))
        self.w: Array = (s + _reflect(y)) / np.sqrt(2 + 2 * s @ y)
        self._primal, self._middle = primal, self._apply(dual)
        self._middle_determinant = primal_size * dual_size

    def drift(self, target: Array) -> Array:
        """h in Newton's step d_primal = h - W² d_dual towards primal ∘ dual = target."""
        v = self._middle
        first = (v[0] * target[0] - v[1:] @ target[1:]) / self._middle_determinant
        return self._apply(np.append(first, (target[1:] - first * v[1:]) / v[0])) - self._primal

    def product(self, d_primal: Array, d_dual: Array) -> Array:
        """The second-order term of a step, (W⁻¹ d_primal) ∘ (W d_dual)."""
        a, b = _reflect(self._apply(_reflect(d_primal))) / self.eta**2, self._apply(d_dual)
        return np.append(a @ b, a[0] * b[1:] + b[0] * a[1:])

    def _apply(self, v: Array) -> Array:
        w, inner = self.w, self.w[1:] @ v[1:]
        image: Array = np.append(w[0] * v[0] + inner, v[1:] + (v[0] + inner / (1 + w[0])) * w[1:])
        return self.eta * image


def shrink(point: Array, step: Array) -> float:
    """The reciprocal of the longest move along `step` in the cone; <= 0 if there is no end."""
    size = _size(point)
    x, d = point / size, step / size
    first = x[0] * d[0] - x[1:] @ d[1:]
    return float(np.linalg.norm(d[1:] - (first + d[0]) / (x[0] + 1) * x[1:]) - first)


def _size(v: Array) -> np.float64:
    length = np.linalg.norm(v[1:])
    return np.float64(np.sqrt((v[0] - length) * (v[0] + length)))


def _reflect(v: Array) -> Array:
    return np.append(v[0], -v[1:])
