"""What a solve returns, reports and raises."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from ._base._types import Array, Indices

Status: TypeAlias = Literal["converged", "rounding_limited", "max_iter", "stalled"]

# Beyond this many rows, a list of them no longer points at a cause.
_FEW_ROWS = 12


@dataclass(frozen=True, repr=False, eq=False)
class Solution:
    """What every solve returns: the coefficients, and a certificate of their optimality.

    The coefficients give an upper bound on the optimum, and the dual point gives a lower bound::

        lower <= optimum <= upper

    Attributes
    ----------
    coef : ndarray of shape (p,)
        The coefficients.
    intercept : float
        The free intercept; 0 unless ``fit_intercept`` was set.
    dual : ndarray of shape (N,)
        One multiplier for each row. Each problem function states its normalisation.
    value : float
        The objective at `coef`; from the ``*_dual`` functions, the dual objective.
    lower, upper : float
        Bounds on the true optimum, widened by an estimate of rounding unless `proved`.
    gap : float
        The relative width of the bracket, (upper - lower) / upper.
    residual : float
        A bound on ``max_i |violation_i| / s_i`` on the caller's X and y, where
        ``s = |X| |coef| + |y|``.
        An intercept is an average over the rows, so with one s_i also includes the mean of s.
        The rounding of the caller's dtypes does not count in a dependent row, or in a target that
        stands for 0. Whole numbers have none.
    status : {"converged", "rounding_limited", "max_iter", "stalled"}
        "converged" exactly when `gap` and `residual` are within the tolerance.
    solver : str
        The method that found the point, such as "native:quasi-newton" or "clarabel".
    n_iter : int
        Iterations, summed over every method that ran.
    support_vectors : ndarray of int or None
        For problems with labels, the rows that hold the solution in place.
    rank : int or None
        The rank of X with its free columns, as used: directions no larger than the data's
        rounding do not count. Where it is below N, the bracket of an interpolant is that of
        the independent rows. None if no method needed it.
    proved : bool
        Whether `lower` and `upper` come from exact and ball arithmetic, for the caller's
        floats and all their rows. Ask for it with ``prove=True``.
    assumption : str
        What was assumed of the data beyond the rounding of their dtype; usually nothing. A
        warning says the same.
    route : tuple of str
        The reductions and the method that gave the point, such as ("whitened", "gram").
    """

    coef: Array
    intercept: float
    dual: Array
    value: float
    lower: float
    upper: float
    gap: float
    residual: float
    status: Status
    solver: str
    n_iter: int
    support_vectors: Indices | None = None
    rank: int | None = None
    proved: bool = False
    assumption: str = ""
    route: tuple[str, ...] = ()

    @property
    def converged(self) -> bool:
        """Whether the gap and the residual are within the tolerance."""
        return self.status == "converged"

    def __repr__(self) -> str:
        return (
            f"Solution(value={self.value:.10g}, gap={self.gap:.1e}, "
            f"status={self.status!r}, solver={self.solver!r}, n_iter={self.n_iter})"
        )


@dataclass(frozen=True)
class Progress:
    """What ``callback`` receives after each iteration.

    Attributes
    ----------
    solver : str
        The method at work.
    n_iter : int
        Iterations so far.
    gap : float
        The method's own estimate of its relative error. It is not certified, and it
        starts afresh with each stage of a solve.
    """

    solver: str
    n_iter: int
    gap: float


class ConvergenceWarning(UserWarning):
    """A solve returned its best point without reaching the tolerance."""


class InfeasibleError(ValueError):
    """No coefficients satisfy the constraints.

    Attributes
    ----------
    witness : ndarray of shape (N,)
        The evidence, w. For interpolation Xᵀw = 0 and <y, w> > 0. For margins w >= 0,
        Xᵀ(y * w) = 0 and <margins, w> > 0. With an intercept, w (y * w for margins)
        also sums to 0. Each sum was checked on the caller's data, and cancels to 2e-11 of its
        terms or to the rounding of the dtype. With ``positive``, they are at most 0 on the
        penalised columns. With a radius, <y, w> > radius ‖w‖₂.
    residual : float or None
        With a radius, the least that can be met.
    rows : ndarray of int or None
        The rows that clash, when there are at most twelve.
    """

    def __init__(self, message: str, witness: Array, residual: float | None = None) -> None:
        super().__init__(message, witness)
        self.witness, self.residual = witness, residual
        rows = np.flatnonzero(witness)
        self.rows = rows if rows.size <= _FEW_ROWS else None

    def __str__(self) -> str:
        rows = None if self.residual else self.rows
        clash = "" if rows is None else f" The clash is in rows {rows.tolist()}."
        return f"{self.args[0]}{clash} The evidence is in this error's `witness`."
