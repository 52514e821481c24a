"""What the talk's definition of feature learning names, measured on held-out data.

The definition is informal and asymptotic, so these are measurements and certify nothing.
Features and target are centred first: otherwise the constant, which tops the spectrum of any
ReLU features, would make every target with a mean look aligned.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from interpolants_solvers.internal import Array, MatrixLike, check, dense

from ..spectral import SampleSpectrum
from ._network import Network


def approximation_error(features: MatrixLike, target: ArrayLike) -> float:
    """min over g of  ‖f* - <g, φ>‖² / ‖f*‖²: how much of the target lies outside the features.

    g is fitted on one half of the rows and scored on the other, with the best ridge on a grid,
    so that many features cannot win by interpolating. The estimate errs upwards unless the
    rows far outnumber the features.

    Parameters
    ----------
    features : array-like of shape (N, M)
        φ at held-out points.
    target : array-like of shape (N,)
        f* at those points, without noise.
    """
    matrix, values = _as_sample(features, target)
    errors = []
    for fitted, scored in (
        (slice(0, None, 2), slice(1, None, 2)),
        (slice(1, None, 2), slice(0, None, 2)),
    ):
        times = np.logspace(0, 12, 25) / (np.mean(matrix**2) * matrix.shape[1] or 1.0)
        coefs, _ = SampleSpectrum(matrix[fitted]).path(values[fitted], times)
        errors.append(np.sum((coefs @ matrix[scored].T - values[scored]) ** 2, axis=1))
    return float(np.sum(errors, axis=0).min() / (values @ values))


def alignment(features: MatrixLike, target: ArrayLike, k: int) -> float:
    """‖P_k f*‖² / ‖f*‖²,  where P_k projects on the top k eigenfunctions of Cov φ.

    The arguments are those of `approximation_error`. By chance alone it is about k / N.
    """
    matrix, values = _as_sample(features, target)
    spectrum, k = SampleSpectrum(matrix), check.as_count(k, "k")
    moments = values @ matrix @ spectrum.vectors[:, :k]
    return float(np.sum(moments**2 / spectrum.values[:k]) / (values.size * (values @ values)))


def kernel_drift(before: Network, after: Network, X: MatrixLike) -> float:
    """‖K_after - K_before‖_F / ‖K_before‖_F,  for the tangent kernels on the rows of X."""
    if not (isinstance(before, Network) and isinstance(after, Network)):
        raise TypeError("before and after must be Networks: a learner's initial_ and network_.")
    start = before.tangent_kernel(X)
    return float(np.linalg.norm(after.tangent_kernel(X) - start) / np.linalg.norm(start))


def _as_sample(features: MatrixLike, target: ArrayLike) -> tuple[Array, Array]:
    matrix = dense(check.as_matrix(features, "features"))
    values = check.as_vector(target, "target", len(matrix), "row of features")
    if values.min() == values.max():
        raise ValueError("target is constant, so there is nothing to measure.")
    return matrix - matrix.mean(axis=0), values - values.mean()
