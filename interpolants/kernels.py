"""Kernels and feature maps that scikit-learn lacks, and one way to call them all."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from interpolants_solvers.internal import (
    Array,
    MatrixLike,
    arrays,
    check,
    dense,
    epsilon_of,
    require_memory,
    warn_if_rounded,
)

from ._util._random import RandomLike, as_generator

__all__ = [
    "KernelLike",
    "RandomReLUFeatures",
    "kernel_matrix",
    "laplace",
    "relu",
    "relu_ntk",
    "spiky_smooth",
]

KernelLike: TypeAlias = str | Callable[..., ArrayLike]

# A squared distance below this share of the squared lengths has lost a digit to their expansion.
_CANCELS = 1 / 16
# A kernel is evaluated this many entries (4 MB) at a time, so that its work space stays small.
_BLOCK_ENTRIES = 2**19
# But a product with fewer rows than this is slow.
_LEAST_HEIGHT = 128
# Beyond this cosine arccos loses a digit, and near 1 half of them, so angles come from chords.
_ALIGNED = 0.99
_TAKE_SPARSE = ("linear", "poly", "polynomial", "sigmoid", "cosine", "rbf", "laplacian")
# Sparse points with fewer entries than this are made dense, for which distances are exact.
_WORTH_SPARSE = 1e7
TOO_LARGE = (
    "Use a linear estimator after sklearn.kernel_approximation.Nystroem (the Nyström method), or "
    "after random features: RBFSampler, or interpolants.kernels.RandomReLUFeatures."
)


def relu(X: MatrixLike, Y: MatrixLike | None = None) -> Array:
    """The kernel of infinitely many random ReLU features::

        k(x, y) = E relu<w, x> relu<w, y>
                = ‖x‖ ‖y‖ (sin θ + (π - θ) cos θ) / 2π

    Here w is a standard normal vector, and θ is the angle between x and y.

    Parameters
    ----------
    X : array-like of shape (N, p)
        Points, one in each row.
    Y : array-like of shape (M, p), optional
        Other points. By default they are X.

    Returns
    -------
    ndarray of shape (N, M)
        The kernel at each pair of a row of X and a row of Y.

    See Also
    --------
    RandomReLUFeatures : Finitely many of those features.
    relu_ntk : The kernel when both layers are trained.

    Examples
    --------
    A unit vector has the kernel 1/2 with itself, and 1 / 2π with one at a right angle.

    >>> from interpolants import kernels
    >>> kernels.relu([[1, 0]], [[1, 0], [0, 1]]).round(3)
    array([[0.5  , 0.159]])
    """
    sizes, angles = _polar(X, Y)
    return np.asarray(sizes * (np.sin(angles) + (np.pi - angles) * np.cos(angles)) / (2 * np.pi))


def relu_ntk(X: MatrixLike, Y: MatrixLike | None = None, *, depth: int = 1) -> Array:
    """The neural tangent kernel (NTK) of a wide ReLU network. With one hidden layer it is::

        k(x, y) = ‖x‖ ‖y‖ (sin θ + 2 (π - θ) cos θ) / 2π

    Here θ is the angle between x and y. The weights are standard normal, and all are trained. A
    hidden layer of width m is scaled by √(2 / m), and the last one by √(1 / m). So k(x, x) is
    ‖x‖² (depth + 1) / 2. Append a constant feature to give the first layer biases.

    Parameters
    ----------
    X : array-like of shape (N, p)
        Points, one in each row.
    Y : array-like of shape (M, p), optional
        Other points. By default they are X.
    depth : int
        The number of hidden layers.

    Returns
    -------
    ndarray of shape (N, M)
        The kernel at each pair of a row of X and a row of Y.

    See Also
    --------
    relu : The kernel when only the outer layer is trained.
    interpolants.learning.NTKGradientFlow : The finite network.

    Examples
    --------
    >>> from interpolants import kernels
    >>> kernels.relu_ntk([[1, 0]], [[1, 0], [0, 1]]).round(3)
    array([[1.   , 0.159]])
    """
    sizes, angles = _polar(X, Y)
    tangent = np.cos(angles)
    for _ in range(check.as_count(depth, "depth")):
        # A layer draws two points together. `apart` is 1 - the cosine of their new angle, in a
        # form that keeps the digits of a small one.
        pull = (np.sin(angles) - angles * np.cos(angles)) / np.pi
        apart = np.maximum(2 * np.sin(angles / 2) ** 2 - pull, 0.0)
        tangent = tangent * (1 - angles / np.pi) + (1 - apart)
        angles = 2 * np.arcsin(np.sqrt(apart / 2))
    return np.asarray(sizes * tangent / 2)


def laplace(X: MatrixLike, Y: MatrixLike | None = None, *, gamma: float = 1.0) -> Array:
    """The Laplace kernel, of the Euclidean distance::

        k(x, y) = exp(-gamma ‖x - y‖₂)

    scikit-learn's "laplacian" has the ℓ1 distance instead.

    Parameters
    ----------
    X, Y
        As in `relu`.
    gamma : float
        How fast it decays.

    Returns
    -------
    ndarray of shape (N, M)
        The kernel at each pair of a row of X and a row of Y.

    See Also
    --------
    spiky_smooth : It has this kernel as its spike.

    Examples
    --------
    >>> from interpolants import kernels
    >>> kernels.laplace([[0, 0]], [[0, 0], [3, 4]], gamma=0.2).round(3)
    array([[1.   , 0.368]])
    """
    left, right = _as_whole(X, Y)
    distances = np.sqrt(_Points(right).squared_distances(left))
    return np.asarray(np.exp(-check.as_positive(gamma, "gamma") * distances))


def spiky_smooth(
    X: MatrixLike,
    Y: MatrixLike | None = None,
    *,
    gamma: float = 1.0,
    spike_weight: float = 1.0,
    spike_width: float = 1e-3,
) -> Array:
    """A smooth kernel plus a narrow spike (Haas et al., 2023)::

        k(x, y) = exp(-gamma ‖x - y‖²)
          + spike_weight exp(-‖x - y‖ / spike_width)

    If the spike is narrower than the gaps between points, the interpolant is kernel ridge with
    alpha = spike_weight everywhere but beside the data. The smooth part is a head, and the spike a
    tail that absorbs the noise.

    Parameters
    ----------
    X : array-like of shape (N, p)
        Points, one in each row.
    Y : array-like of shape (M, p), optional
        Other points. By default they are X.
    gamma : float
        How fast the smooth part decays.
    spike_weight : float
        The height of the spike.
    spike_width : float
        The distance over which the spike decays.

    Returns
    -------
    ndarray of shape (N, M)
        The kernel at each pair of a row of X and a row of Y.

    See Also
    --------
    interpolants.estimators.KernelInterpolator : Fits with it.

    Examples
    --------
    A short step away from a point, the spike has gone and the smooth part has barely moved.

    >>> from interpolants import kernels
    >>> kernels.spiky_smooth([[0.0]], [[0.0], [0.02], [1.0]]).round(2)
    array([[2.  , 1.  , 0.37]])
    """
    left, right = _as_whole(X, Y)
    distances = np.sqrt(_Points(right).squared_distances(left))
    smooth = np.exp(-check.as_positive(gamma, "gamma") * distances**2)
    spike = np.exp(-distances / check.as_positive(spike_width, "spike_width"))
    return np.asarray(
        smooth + check.as_positive(spike_weight, "spike_weight", or_zero=True) * spike
    )


_OWN: dict[str, Callable[..., Array]] = {
    f.__name__: f for f in (laplace, relu, relu_ntk, spiky_smooth)
}


def kernel_matrix(
    X: MatrixLike, Y: MatrixLike | None = None, kernel: KernelLike = "rbf", **params: Any
) -> Array:
    """Evaluate any kernel k at all pairs of points::

        K_ij = k(X_i, Y_j)

    Parameters
    ----------
    X : array-like of shape (N, p)
        Points, one in each row.
    Y : array-like of shape (M, p), optional
        Other points. By default they are X.
    kernel : str or callable
        "laplace", "relu", "relu_ntk", "spiky_smooth", "precomputed", a name from scikit-learn's
        `pairwise_kernels`, or a function of two matrices that returns the whole of K.
    **params
        The kernel's keywords.

    Returns
    -------
    ndarray of shape (N, M)
        The matrix K.

    Raises
    ------
    MemoryError
        At once, if K would not fit.

    See Also
    --------
    laplace, relu, relu_ntk, spiky_smooth

    Examples
    --------
    >>> from interpolants import kernels
    >>> kernels.kernel_matrix([[0.0], [1.0]], kernel="rbf", gamma=1.0).round(3)
    array([[1.   , 0.368],
           [0.368, 1.   ]])
    """
    left, right = _as_points(X, Y, keep_sparse=kernel in _TAKE_SPARSE)
    require_memory(*(shape := (left.shape[0], right.shape[0])), 1, "The kernel matrix", TOO_LARGE)
    return assembled(in_blocks(left, right, kernel, params), shape)[0]


def in_blocks(
    X: MatrixLike, Y: MatrixLike | None, kernel: KernelLike, params: dict[str, Any]
) -> Iterator[tuple[Array, float]]:
    """Some rows of K at a time, each with the precision in which the kernel computed it."""
    left, right = _as_points(X, Y, keep_sparse=kernel in _TAKE_SPARSE)
    if not callable(kernel):
        check.require_choice(kernel, "kernel", (*_OWN, "precomputed", *kernel_metrics()))
    # The caller's function may look at all its rows, as a median bandwidth does, so it gets them.
    rows = left.shape[0] if callable(kernel) else _BLOCK_ENTRIES // right.shape[0]
    height = max(rows, _LEAST_HEIGHT)
    if kernel == "rbf" and isinstance(left, np.ndarray) and isinstance(right, np.ndarray):
        kernel = _Rbf(right)
    for top in range(0, left.shape[0], height):
        yield _evaluate(
            left if height >= left.shape[0] else left[top : top + height], right, kernel, params
        )


def assembled(blocks: Iterable[tuple[Array, float]], shape: tuple[int, int]) -> tuple[Array, float]:
    """K from those blocks, and the coarsest of their precisions."""
    K, top, epsilon = np.empty(shape), 0, 0.0
    for block, precision in blocks:
        K[top : top + len(block)] = block
        top, epsilon = top + len(block), max(epsilon, precision)
    return K, epsilon


def as_given(X: MatrixLike, n: int) -> Array:
    """A precomputed kernel matrix of n points with themselves."""
    if (K := dense(check.as_matrix(X))).shape != (n, n):
        raise ValueError(f"A precomputed kernel matrix must be square; its shape is {K.shape}.")
    return K


def is_always_definite(kernel: KernelLike) -> bool:
    """Whether it is a kernel at any value of its keywords, so that no matrix need be checked."""
    return isinstance(kernel, str) and kernel in (*_OWN, "linear", "rbf", "laplacian", "cosine")


def _evaluate(
    left: Any, right: Any, kernel: KernelLike, params: dict[str, Any]
) -> tuple[Array, float]:
    function = kernel if callable(kernel) else _OWN.get(kernel)
    try:
        if function is None:
            values = pairwise_kernels(*_writable(left, right), metric=kernel, **params)
        else:
            values = function(*_writable(left, right), **params)
    except TypeError as error:
        if callable(kernel) and not isinstance(kernel, _Rbf):
            raise
        name = "rbf" if isinstance(kernel, _Rbf) else kernel
        raise TypeError(
            f"The kernel {name!r} cannot take {params}; its keywords are numbers: {error}"
        ) from error
    K = dense(check.as_matrix(values, "The kernel matrix"))
    if K.shape != (shape := (left.shape[0], right.shape[0])):
        raise ValueError(f"kernel must return shape {shape}; got {K.shape}.")
    return K, float(np.max(epsilon_of(values)))


def _writable(left: Any, right: Any) -> tuple[Any, Any]:
    """Compiled loops, such as scikit-learn's for chi2, refuse the read-only views of a frame."""

    def writable(points: Any) -> Any:
        entries = points if isinstance(points, np.ndarray) else points.data
        return points if entries.flags.writeable else points.copy()

    points = writable(left)
    return points, points if right is left else writable(right)


class _Points:
    """Points to which distances are wanted. They are centred once, for all the blocks."""

    def __init__(self, points: Array) -> None:
        self._given, self._centre = points, points.mean(axis=0)
        self._centred = points - self._centre
        self._sizes = np.vecdot(self._centred, self._centred)

    def squared_distances(self, others: Array) -> Array:
        """By expanding the square, which is one product.

        Where that cancels they are found again, from points that have lost no digits to centring.
        """
        centred = others - self._centre
        sizes = np.vecdot(centred, centred)[:, None] + self._sizes
        squares = sizes - 2 * (centred @ self._centred.T)
        is_close = squares < _CANCELS * sizes
        for i in np.flatnonzero(is_close.any(axis=1)):
            near = self._given[is_close[i]]
            squares[i, is_close[i]] = cdist(others[i : i + 1], near, "sqeuclidean")[0]
        return np.asarray(squares)


class _Rbf(_Points):
    """The Gaussian kernel, whose `right` is always these points."""

    def __call__(self, left: Array, right: Array, gamma: float | None = None) -> Array:
        rate = (
            1 / left.shape[1] if gamma is None else check.as_positive(gamma, "gamma", or_zero=True)
        )
        squares = self.squared_distances(left)
        return np.asarray(np.exp(np.multiply(squares, -rate, out=squares), out=squares))


class RandomReLUFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Map each point to the outputs of a random, untrained ReLU layer::

        φ(x) = relu(Wᵀ x) / √n_components

    W has standard normal entries. As the layer widens, <φ(x), φ(y)> tends to the kernel `relu`.
    Append a constant feature for biases.

    Parameters
    ----------
    n_components : int
        The number of random features.
    random_state : int, Generator or None
        None takes fresh entropy, never numpy's global state.

    Attributes
    ----------
    weights_ : ndarray of shape (p, n_components)
        The matrix W.
    n_features_in_ : int
        The number of columns of X, p.

    See Also
    --------
    relu : The limit of many features.

    Examples
    --------
    >>> import numpy as np
    >>> from interpolants import kernels
    >>> X = [[1.0, 0.0], [0.0, 1.0]]
    >>> Z = kernels.RandomReLUFeatures(100_000, random_state=0).fit_transform(X)
    >>> np.allclose(Z @ Z.T, kernels.relu(X), atol=0.02)
    True
    """

    # Given its seed, it maps a row in the same way whichever rows it was fitted to.
    is_feature_map = True

    def __init__(self, n_components: int = 100, *, random_state: RandomLike = None) -> None:
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """Draw W for the p columns of X, and return the transformer. y is ignored."""
        self._points(X, reset=True)
        self._n_features_out = check.as_count(self.n_components, "n_components")
        shape = self.n_features_in_, self._n_features_out
        self.weights_ = as_generator(self.random_state).standard_normal(shape)
        return self

    def transform(self, X: MatrixLike) -> Array:
        """The features φ(x) of each row of X, as an array with `n_components` columns."""
        check_is_fitted(self)
        points = self._points(X, reset=False)
        return np.asarray(np.maximum(points @ self.weights_, 0.0) / math.sqrt(self._n_features_out))

    def _points(self, X: MatrixLike, reset: bool) -> Any:
        X = arrays.collected(X)
        warn_if_rounded(array := arrays.as_array(X, "X"), "X")
        points = check_array(array, accept_sparse="csr", dtype=np.float64, input_name="X")
        X = points if arrays.column_labels(X) is None else X
        validate_data(self, X, reset=reset, skip_check_array=True)  # the columns' count and names
        return points

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _as_points(X: MatrixLike, Y: MatrixLike | None, keep_sparse: bool = False) -> tuple[Any, Any]:
    left = check.as_matrix(X)
    right = left if Y is None or Y is X else check.as_matrix(Y, "Y")
    (n, p), (m, width) = left.shape, right.shape
    if p != width:
        raise ValueError(f"X has {p} features, but Y has {width}.")
    if keep_sparse and (n + m) * p > _WORTH_SPARSE:
        return left, right
    require_memory(
        n + m, p, 1, "X, for this kernel,", f"These take it sparse: {', '.join(_TAKE_SPARSE)}."
    )
    points = dense(left)
    return points, points if right is left else dense(right)


def _as_whole(X: MatrixLike, Y: MatrixLike | None) -> tuple[Array, Array]:
    """The points of a kernel that is evaluated in one piece, with several arrays of its size."""
    left, right = _as_points(X, Y)
    require_memory(len(left), len(right), 7, "The kernel matrix", TOO_LARGE)
    return left, right


def _polar(X: MatrixLike, Y: MatrixLike | None) -> tuple[Array, Array]:
    """‖x‖ ‖y‖ and θ, for each pair."""
    left, right = _as_whole(X, Y)
    norms = np.linalg.norm(left, axis=1), np.linalg.norm(right, axis=1)
    u, v = (
        points / np.where(lengths > 0, lengths, 1.0)[:, None]
        for points, lengths in zip((left, right), norms, strict=True)
    )
    cosines = np.clip(u @ v.T, -1.0, 1.0)
    angles, aligned = np.arccos(cosines), np.abs(cosines) > _ALIGNED
    for i in np.flatnonzero(aligned.any(axis=1)):
        apart, together = cdist([u[i], -u[i]], v[aligned[i]])
        angles[i, aligned[i]] = 2 * np.arctan2(apart, together)
    return np.outer(*norms), angles
