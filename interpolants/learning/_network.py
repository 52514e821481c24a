"""A shallow ReLU network, and its derivatives."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from interpolants_solvers.internal import Array, MatrixLike, check, dense


@dataclass(frozen=True, eq=False)
class Network:
    """f(x) = scale Σ_j a_j relu<w_j, x>,  for a = `outer` (M,) and w = `inner` (M, d).

    The scale is 1 / √M in the NTK parametrisation, and 1 / M in the mean-field one.
    """

    outer: Array
    inner: Array
    scale: float

    def __call__(self, X: MatrixLike) -> Array:
        """f, at each row of X."""
        return self.scale * (self.activations(X) @ self.outer)

    def activations(self, X: MatrixLike) -> Array:
        """relu<w_j, x_i>, of shape (N, M)."""
        points, d = dense(check.as_matrix(X)), self.inner.shape[1]
        if points.shape[1] != d:
            raise ValueError(f"X has {points.shape[1]} features, but the network takes {d}.")
        hidden = points @ self.inner.T
        return np.maximum(hidden, 0.0, out=hidden)

    def loss_and_gradient(self, X: Array, y: Array) -> tuple[float, Array, Array]:
        """Σ (y_i - f(x_i))² / N, and its gradients in `outer` and `inner`."""
        hidden = self.activations(X)
        errors = self.scale * (hidden @ self.outer) - y
        pulls = 2 * self.scale / y.size * errors
        in_outer = pulls @ hidden
        gates = np.greater(hidden, 0, out=hidden, casting="unsafe")
        in_inner = self.outer[:, None] * (gates.T @ (pulls[:, None] * X))
        return float(errors @ errors) / y.size, in_outer, in_inner

    def tangent_kernel(self, X: MatrixLike) -> Array:
        """<∇f(x_i), ∇f(x_k)>, over both layers; `kernels.relu_ntk` is its NTK limit."""
        points, hidden = dense(check.as_matrix(X)), self.activations(X)
        gates = (hidden > 0) * self.outer
        return np.asarray(
            self.scale**2 * (hidden @ hidden.T + (gates @ gates.T) * (points @ points.T))
        )
