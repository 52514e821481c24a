"""The caller's data, validated and scaled once, and the way back to the caller's units."""

import math
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _validation as check
from ._certificate import Certificate, certify
from ._design import Design, row_norms
from ._dispatch import SOLVERS, solve
from ._norms import power_of_two
from ._problem import Monitor, NoSolution, Point, Problem
from ._rowspace import RowSpace
from ._solution import ConvergenceWarning, InfeasibleError, Progress, Solution, Status
from ._types import Array, MatrixLike
from .conic._back_ends import MAX_ENTRIES

Callback = Callable[[Progress], object]

# Rows within this factor of each other share one scale, which keeps isotropic data isotropic.
_SIMILAR_ROWS = 1.5
# Coefficients outside this range would overflow, or lose digits as subnormal numbers.
_RANGE = (1e-305, 1e305)

_ADVICE: dict[Status, str] = {
    "rounding_limited": "Rounding allows no better proof on this data: rescale its columns, "
    "drop nearly dependent rows, or raise tol.",
    "max_iter": "Raise max_iter, or pass this solution as warm_start.",
    "stalled": "Try another solver (cvxpy takes up to "
    f"{MAX_ENTRIES:,} entries), rescale the columns of X, or raise tol.",
}


@dataclass(frozen=True)
class Options:
    """The keywords that every problem takes."""

    solver: str = "auto"
    tol: float = 1e-8
    max_iter: int | None = None
    callback: Callback | None = None

    def __post_init__(self) -> None:
        check.require_choice(self.solver, "solver", SOLVERS)
        if check.as_positive(self.tol, "tol") >= 1:
            raise ValueError(f"tol is a relative gap, so it must be below 1; got {self.tol}.")
        if self.max_iter is not None:
            check.as_count(self.max_iter, "max_iter")
        if self.callback is not None and not callable(self.callback):
            raise TypeError(f"callback must be callable; got {self.callback!r}.")


class System:
    """The left-hand side of  X b + c = rhs,  or with labels of  y (X b + c) >= rhs.

    It keeps its factorisations, so further right-hand sides and exponents come cheaper.
    A `soft` system takes a width, and must scale all rows alike to keep ‖r‖₂ Euclidean.
    """

    def __init__(
        self,
        X: MatrixLike,
        labels: Any = None,
        *,
        labelled: bool = False,
        fit_intercept: bool = False,
        penalty_weights: ArrayLike | None = None,
        soft: bool = False,
        name: str = "X",
    ) -> None:
        matrix = check.as_matrix(X, name, check_finite=False)
        n, p = self.shape = matrix.shape
        if not isinstance(matrix, np.ndarray) and 3 * matrix.nnz >= 2 * n * p:
            matrix = matrix.toarray()  # no larger than it was, and it can now be centred
        self._name = name
        self._signs = check.as_labels(labels, n) if labelled else None
        self._weights = column_scale = None
        if penalty_weights is not None:
            weights = check.as_vector(penalty_weights, "penalty_weights", p, f"column of {name}")
            check.require_all(weights > 0, weights, "penalty_weights", "be positive")
            self._weights, column_scale = weights, 1 / weights
        sizes = row_norms(matrix, column_scale, name)

        present = sizes[sizes > 0] if sizes.any() else np.ones(1)
        if labelled and fit_intercept:  # a tiny row still has the intercept's 1 in it
            present = np.maximum(present, np.median(present))
        if soft or present.max() <= _SIMILAR_ROWS * present.min():
            self._scale = np.full(n, 1 / power_of_two(present.max()))
        else:
            self._scale = 1 / power_of_two(np.maximum(sizes, present.min()))
        signed = self._scale if self._signs is None else self._scale * self._signs

        self._mean_weights = self._shift = None
        free = np.empty((n, 0))
        self._free_unit = float(self._scale.max())
        if check.as_flag(fit_intercept, "fit_intercept"):
            free = signed[:, None] / self._free_unit
            self._mean_weights = free[:, 0] ** 2 / np.sum(free**2)
            # The intercept absorbs any shift, and this one makes A orthogonal to its column.
            if isinstance(matrix, np.ndarray):
                self._shift = self._mean_weights @ matrix
        design = Design(matrix, signed, sizes * self._scale, column_scale, self._shift)
        self.space = RowSpace(design, free)

    def as_rhs(self, values: ArrayLike, name: str) -> Array:
        return check.as_vector(values, name, self.shape[0], f"row of {self._name}")

    def as_start(self, warm_start: Solution | None) -> Array | None:
        if warm_start is None:
            return None
        if not isinstance(warm_start, Solution):
            raise TypeError(f"warm_start must be a Solution; got {type(warm_start).__name__}.")
        return self.as_rhs(warm_start.dual, "warm_start.dual")

    def solve(
        self,
        rhs: Array,
        q: float,
        options: Options,
        *,
        start: Array | None = None,
        dual_form: bool = False,
    ) -> Solution:
        """Solve for one right-hand side. `start` is a guess at the dual."""
        solution = self.solve_quietly(rhs, q, options, start=start, dual_form=dual_form)
        return warn_unless_converged(solution, options.tol)

    @np.errstate(all="ignore")  # a method may overflow; its certificate will show it
    def solve_quietly(
        self,
        rhs: Array,
        q: float,
        options: Options,
        *,
        width: float = 0.0,
        start: Array | None = None,
        dual_form: bool = False,
    ) -> Solution:
        """`solve`, leaving the warning to the caller."""
        problem, unit, centre = self._pose(rhs, q, width)
        monitor = Monitor(options.tol, options.max_iter, options.callback)
        start = None if start is None else self._scaled_dual(start)
        try:
            certificate = solve(problem, options.solver, start, monitor, dual_form=dual_form)
        except NoSolution as proof:
            raise self._infeasible(proof.witness) from None
        return self._restore(certificate, monitor, unit, centre, dual_form)

    @np.errstate(all="ignore")
    def judge(self, rhs: Array, q: float, point: Point, tol: float) -> Solution:
        """Certify a point that was found elsewhere, in the caller's units."""
        problem, unit, centre = self._pose(rhs, q, 0.0)
        coef = point.coef if self._weights is None else point.coef * self._weights
        scaled = Point(coef / unit, self._scaled_dual(point.dual), point.method)
        return self._restore(certify(problem, scaled, tol), Monitor(tol), unit, centre, False)

    def project(self, rhs: Array) -> Array:
        """The nearest right-hand side, in least squares, that the equalities can meet."""
        span = self._span()
        orthonormal, triangle = np.linalg.qr(span)
        # Through `span`, each dependent row is consistent on its own scale, however small.
        return np.asarray(span @ np.linalg.solve(triangle, rhs @ orthonormal))

    def range_basis(self) -> Array:
        """Orthonormal columns that span every value of the left-hand side."""
        return np.asarray(np.linalg.qr(self._span())[0])

    def _span(self) -> Array:
        basis = self.space.basis
        span = np.zeros((self.shape[0], basis.independent.size))
        span[basis.independent], span[basis.dependent] = np.eye(span.shape[1]), basis.combination
        return np.asarray(span * (self._scale[basis.independent] / self._scale[:, None]))

    def _pose(self, rhs: Array, q: float, width: float) -> tuple[Problem, float, float]:
        """The problem with a right-hand side of size 1, its unit, and the centre taken off."""
        centre = 0.0
        if self._mean_weights is not None and self._signs is None:
            anchor = rhs[self._mean_weights.argmax()]  # so that a constant centres to zero
            centre = float(anchor + self._mean_weights @ (rhs - anchor))
        scaled = (rhs - centre) * self._scale
        size = np.abs(scaled).max()
        if (rhs != centre).any() and not _RANGE[0] < size < _RANGE[1]:
            raise _out_of_range()
        unit = float(power_of_two(size))
        rhs_size = np.abs(rhs) * self._scale / unit
        inequality = self._signs is not None
        problem = Problem(
            self.space, scaled / unit, rhs_size, q, inequality, width * self._free_unit
        )
        return problem, unit, centre

    def _scaled_dual(self, dual: Array) -> Array:
        scaled = dual / self._scale
        return np.asarray(scaled / power_of_two(np.abs(scaled).max()))

    def _restore(
        self,
        certificate: Certificate,
        monitor: Monitor,
        unit: float,
        centre: float,
        dual_form: bool,
    ) -> Solution:
        coef = certificate.point.coef * unit
        if self._weights is not None:
            coef /= self._weights
        if not (np.isfinite(coef).all() and math.isfinite(certificate.value * unit)):
            raise _out_of_range()
        intercept = centre + certificate.offset * (unit / self._free_unit)
        if self._shift is not None:
            intercept -= float(self._shift @ coef)
        status: Status = "stalled"
        if certificate.error <= monitor.tol:
            status = "converged"
        elif monitor.exhausted:
            status = "max_iter"
        elif certificate.is_rounding_limited:
            status = "rounding_limited"
        value = certificate.value
        if dual_form:
            value = min(max(certificate.dual_value, certificate.lower), certificate.upper)
        return Solution(
            coef=coef,
            intercept=intercept,
            dual=certificate.point.dual * self._scale,
            value=value * unit,
            lower=certificate.lower * unit,
            upper=certificate.upper * unit,
            gap=certificate.gap,
            residual=certificate.residual,
            status=status,
            solver=certificate.point.method,
            n_iter=monitor.n_iter,
            support_vectors=None if self._signs is None else certificate.tight_rows,
        )

    def _infeasible(self, witness: Array) -> InfeasibleError:
        witness = witness * (self._scale / self._free_unit)
        if self._signs is None:
            message = (
                f"No coefficients interpolate: the target is outside the range of {self._name}, "
                f"whose {self.shape[0]} rows have rank {self.space.basis.independent.size}."
            )
        else:
            message = (
                f"No coefficients reach the margins: the rows of {self._name} are not separable."
            )
        return InfeasibleError(message, witness / np.abs(witness).max())


def _out_of_range() -> OverflowError:
    return OverflowError("The coefficients lie outside the range of float64; rescale X or y.")


def shortcoming(solution: Solution, tol: float) -> str:
    """How a solution missed its tolerance, and what to try."""
    return (
        f"{solution.solver} ended as {solution.status!r} with gap {solution.gap:.1e} and "
        f"residual {solution.residual:.1e}, against tol={tol:.1e}; the optimum is in "
        f"[{solution.lower:.10g}, {solution.upper:.10g}]. {_ADVICE[solution.status]}"
    )


def warn_unless_converged(solution: Solution, tol: float) -> Solution:
    if not solution.converged:
        warn(shortcoming(solution, tol), ConvergenceWarning)
    return solution


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the first frame outside this project."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("interpolants"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
