"""A kernel matrix K, and what rounding does to a function f = K a + c.

An entry of K is rounded in proportion to d_i d_j, where d_i = √K_ii. A direction of f with the
eigenvalue v needs coefficients of size 1 / v, so for a small v rounding swamps the sum K a.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from interpolants_solvers.internal import (
    EPS,
    NULL_PIVOT,
    Array,
    GramRidge,
    Indices,
    RidgeOnRows,
    Semidefinite,
    product,
    require_memory,
    rounding,
    row_norms,
)

from .gram import USABLE, Gram, eigenpairs
from .spectrum import Spectrum
from .warning import SingularKernelWarning, warn

# Asymmetry or a negative eigenvalue this large, relative to the kernel, is not rounding.
_NOT_ROUNDING = 1e-6
# A function can be evaluated if `noise` is below this share of its targets. That estimate is
# generous: the true error is ten to a hundred times smaller.
_EVALUABLE = 0.1
# Each step of backing off gives up one digit.
_BACK_OFF = 10.0
# In a computed null vector, entries below this share of the largest are probably zeros.
_TRACE = 1e-10
# A penalty this many times an eigenvalue leaves that direction unfitted, whatever its rounding.
DAMPS = 1e2
# An eigenvalue this many times the cutoff is no rounding in any subset of the rows either.
_CLEAR_OF_CUTOFF = 1e3
# Rows that differ in size by more than this hide each other's directions.
_UNEVEN = 1e2
# The matrix is scanned this many entries (4 MB) at a time.
_BLOCK_ENTRIES = 2**19
# The search for a witness holds this many, with the singular vectors and their work space.
_MATRICES_FOR_A_WITNESS = 10


def balancing_weights(K: Array) -> Array:
    """Weights that scale down the large rows of K, lest they hide the others' directions."""
    sizes = np.abs(K.diagonal())
    usual = np.median(sizes[sizes > 0]) if sizes.any() else 1.0
    return np.asarray(usual / np.maximum(sizes, usual))


def sparse_first(vector: Array) -> tuple[Array, Array]:
    """Two forms of a witness to try. Without its traces it names the rows that clash."""
    return np.where(np.abs(vector) > _TRACE * np.abs(vector).max(), vector, 0.0), vector


class KernelGram(Gram):
    """From the `kernel` matrix of the points, which is given to the precision `epsilon`."""

    def __init__(self, kernel: Array, epsilon: float, weights: Array | None, centred: bool) -> None:
        self.kernel, self.epsilon, self.centred = kernel, epsilon, centred
        self.entry_rounding = rounding.ROUNDINGS * max(epsilon, rounding.ROUNDINGS * EPS)
        self.lengths = np.sqrt(np.abs(kernel.diagonal()))
        self.roots = roots = np.ones(len(kernel)) if weights is None else np.sqrt(weights)
        self.shares = roots**2 / (roots @ roots)
        self.free = np.sqrt(self.shares)[:, None] if centred else np.empty((roots.size, 0))
        self._means = product(kernel.T, self.shares) if centred else np.zeros(roots.size)

    @cached_property
    def matrix(self) -> Array:
        return self.kernel if (self.roots == 1).all() else self._weighted()

    def _weighted(self) -> Array:
        """A new array, for a factorisation to overwrite."""
        weighted = self.kernel * self.roots
        weighted *= self.roots[:, None]
        return weighted

    def require_a_kernel(self) -> None:
        """Raise unless the matrix is symmetric and, off the intercept, positive semidefinite."""
        K, share = self.kernel, self._not_rounding
        allowed = share * max(K.max(), -K.min())
        for span in self._spans():
            if np.abs(K[span] - K[:, span].T).max() > allowed:
                raise ValueError("The kernel matrix is not symmetric.")
        if Semidefinite(self._weighted, self.free, share * self._sizes[0]).nullity:
            self.spectrum  # noqa: B018  # it raises, if the fault is not along the intercept

    def factor(self, alpha: float) -> Semidefinite | None:
        """Of K + α I. None unless each direction is null, as of a copy, or far from it."""
        factor = Semidefinite(self._weighted, self.free, alpha, self._null_pivot)
        diagonal = (self.roots * self.lengths) ** 2 + alpha
        least = diagonal[diagonal > 0].min(initial=np.inf) / factor.condition()
        if not least > _CLEAR_OF_CUTOFF**0.5 * self.least_cutoff:
            return None
        if not factor.nullity:
            return factor
        if alpha or (null := factor.null_vectors) is None:
            return None
        lengths = np.zeros(factor.nullity)
        for span in self._spans():
            images = self.kernel[span] * self.roots @ null * self.roots[span, None]
            lengths = np.hypot(lengths, row_norms(images.T))
        return factor if lengths.max() <= self.least_cutoff else None

    def ridge_on_rows(self) -> RidgeOnRows:
        return GramRidge(self.kernel, self.free, self._null_pivot, self.roots)

    @property
    def least_cutoff(self) -> float:
        """`cutoff`, as far as it is known without the spectrum."""
        return rounding.eigenvalue_cutoff(self.roots.size, *self._sizes, self.epsilon)

    @property
    def _null_pivot(self) -> float:
        return max(NULL_PIVOT, rounding.ROUNDINGS * self.epsilon)

    @property
    def _not_rounding(self) -> float:
        return max(_NOT_ROUNDING, rounding.ROUNDINGS**3 * self.epsilon)

    @cached_property
    def _sizes(self) -> tuple[float, float]:
        """The largest ℓ1 norm and the largest ℓ2 norm of a row of the weighted matrix."""
        sums, lengths = [], []
        for span in self._spans():
            block = np.abs(self.kernel[span] * self.roots)
            sums.append((block.sum(axis=1) * self.roots[span]).max())
            lengths.append((row_norms(block) * self.roots[span]).max())
        return float(max(sums)) or 1.0, float(max(lengths))

    def _spans(self) -> Iterator[slice]:
        """Sets of rows, each small enough to copy."""
        height = max(_BLOCK_ENTRIES // self.roots.size, 1)
        return (slice(top, top + height) for top in range(0, self.roots.size, height))

    @property
    def spectrum(self) -> Spectrum:
        return self._decomposition[0]

    @property
    def cutoff(self) -> float:
        """Eigenvalues below it may be rounding."""
        return self._decomposition[1]

    @cached_property
    def _decomposition(self) -> tuple[Spectrum, float]:
        # This driver needs no work space of the matrix's size.
        values, vectors = eigenpairs(self._weighted(), self.free, "evr")
        if values.min(initial=0.0) < -self._not_rounding * self._sizes[0]:
            raise ValueError(
                "The kernel is not positive semidefinite: it has an eigenvalue of "
                f"{values[-1]:.3g} or less."
            )
        # A kernel has no negative eigenvalue, so one that is found measures its rounding.
        cutoff = max(self.least_cutoff, -2 * float(values.min(initial=0.0)))
        values, rank = np.maximum(values, 0.0), int(np.count_nonzero(values > cutoff))
        usable = USABLE * values.max(initial=0.0)
        is_clear = values[:rank].min(initial=np.inf) > max(usable, _CLEAR_OF_CUTOFF * cutoff)
        if rank < values.size:
            is_clear &= self.lengths.max() ** 2 <= _UNEVEN * np.median(self.lengths) ** 2
        least_alpha = 0.0 if is_clear and rank == values.size else max(usable, DAMPS * cutoff)
        fields = self.free, rank, least_alpha, bool(is_clear), bool(is_clear)
        return Spectrum(vectors, values, *fields), cutoff

    def take_rows(self, rows: Indices) -> KernelGram:
        block = self.kernel[np.ix_(rows, rows)]
        return KernelGram(block, self.epsilon, self.roots[rows] ** 2, self.centred)

    def floors(self) -> Iterator[float]:
        """Rising levels at which to cut or damp the spectrum, from `cutoff` to above it all."""
        floor = self.cutoff
        while floor < self.spectrum.values.max(initial=0.0):
            yield floor
            floor *= _BACK_OFF
        yield floor

    def intercept(self, coef: Array) -> float:
        """The c that centres K a + c; 0 without an intercept."""
        return 0.0 - float(self._means @ coef)

    def arithmetic(self, coef: Array, intercept: float = 0.0) -> Array:
        """How far each entry of K a + c may move with the order in which it is summed."""
        terms = self.lengths * (self.lengths @ np.abs(coef)) + abs(intercept)
        return np.asarray(rounding.ROUNDINGS * EPS * terms)

    def noise(self, coef: Array) -> Array:
        """That, and how far it moves with the rounding of K's entries, which is independent."""
        spread = self.lengths * np.linalg.norm(self.lengths * coef)
        return np.asarray(self.arithmetic(coef) + rounding.ROUNDINGS * self.epsilon * spread)

    def can_evaluate(self, coef: Array, size: float | Array) -> bool:
        """Whether rounding is small beside values of this size."""
        return bool((self.noise(coef) <= _EVALUABLE * size).all())

    def squared_norm(self, coef: Array) -> tuple[float, float]:
        """‖f‖_H² = aᵀK a, and an estimate of its rounding."""
        error = np.linalg.norm(coef * self.arithmetic(coef))
        return max(float(coef @ product(self.kernel, coef)), 0.0), float(error)

    def annihilates(self, vector: Array) -> bool:
        """Whether K v = 0 to the rounding of K's entries, and with an intercept Σ v = 0."""
        allowed = self.entry_rounding * np.abs(vector)
        cancels = np.abs(self.kernel @ vector) <= self.lengths * (self.lengths @ allowed)
        balances = not self.centred or abs(vector.sum()) <= allowed.sum()
        return bool(vector.any() and cancels.all() and balances)

    def null_conditions(self) -> tuple[Array, Array]:
        """A with entries up to 1, and s, such that `annihilates` asks for A (v / s) = 0."""
        n, advice = self.roots.size, "With on_infeasible='warn' no witness is sought."
        require_memory(n, n, _MATRICES_FOR_A_WITNESS, "The kernel matrix", advice)
        scales = 1 / np.where(self.lengths > 0, self.lengths, self.lengths.max() or 1.0)
        total = scales / scales.max() * self.centred
        return np.vstack([self.kernel * scales * scales[:, None], total]), scales

    def warn_singular(self, outcome: str, null: int | None = None) -> None:
        """`null` counts the null directions, if a factor has shown them."""
        state = "nearly singular"
        if null := self.spectrum.nullity if null is None else null:
            state = f"numerically singular, with {null} null directions"
        warn(
            f"The kernel matrix of these {len(self.kernel)} points is {state}: some points repeat, "
            f"the kernel is too smooth for so many, or the features need scaling. {outcome}",
            SingularKernelWarning,
        )
