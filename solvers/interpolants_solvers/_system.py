"""The caller's data, validated and scaled once, and the way back to the caller's units."""

import importlib.util
import math
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _rounding
from . import _validation as check
from ._certificate import Certificate
from ._design import Design, dense, row_norms
from ._dispatch import SOLVERS, judge, solve
from ._norms import lq_norm, power_of_two
from ._problem import Monitor, NoSolution, Point, Problem
from ._rounding import Precision
from ._rowspace import RowSpace
from ._solution import ConvergenceWarning, InfeasibleError, Progress, Solution, Status
from ._types import EPS, Array, Indices, MatrixLike

Callback = Callable[[Progress], object]

# Rows within this factor of each other share one scale, which keeps isotropic data isotropic.
_SIMILAR_ROWS = 1.5
# Coefficients outside this range would overflow, or lose digits as subnormal numbers.
_RANGE = (1e-305, 1e305)

# Dropping the constant that centred data leave must move no row by more than this share.
_ISOLATED = 0.1
# A proof converts every entry of X, and solves a square system exactly.
_PROOF_ENTRIES, _PROOF_ORDER = 10**7, 1000

# These reach users of every function and estimator, so they name no keyword that one may lack.
_EXPLANATIONS: dict[Status, str] = {
    "rounding_limited": "Rounding allows no narrower bracket: the optimum moves this much with "
    "the last digits of the data, so look for nearly dependent rows or columns.",
    "max_iter": "Raise max_iter.",
    "stalled": "No method got further. The usual cause is rows or columns of very different sizes.",
}


@dataclass(frozen=True)
class Options:
    """The keywords that every problem takes."""

    solver: str = "auto"
    tol: float = 1e-8
    max_iter: int | None = None
    callback: Callback | None = None
    prove: bool = False

    def __post_init__(self) -> None:
        if check.as_flag(self.prove, "prove") and importlib.util.find_spec("flint") is None:
            raise ImportError(
                "prove=True needs python-flint, which is the extra 'prove': run "
                '`pip install ".[prove]"` in the clone, or `pip install python-flint`.'
            )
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
    `precision` is that of the caller's dtypes, if X has been converted since.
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
        precision: Precision | None = None,
    ) -> None:
        self.precision = precision or Precision.of(X)
        matrix = check.as_matrix(X, name, check_finite=False)
        n, p = self.shape = matrix.shape
        if not isinstance(matrix, np.ndarray) and 3 * matrix.nnz >= 2 * n * p:
            matrix = matrix.toarray()  # no larger than it was, and it can now be centred
        self._name, self._matrix = name, matrix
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
            self._shift = self._mean_weights @ matrix
            if not isinstance(matrix, np.ndarray):  # a column with a zero has no large offset
                self._shift *= np.diff(matrix.indptr) == n
        with np.errstate(all="ignore"):
            self._means = None if soft else _rounding.relative_means(matrix, self.precision.columns)
        epsilon = _rounding.inferred_epsilon(self._means, self.precision.columns)
        design = Design(
            matrix, signed, sizes * self._scale, column_scale, self._shift, None, epsilon
        )
        self.space = RowSpace(design, free)

    @cached_property
    def _with_intercept(self) -> "System | None":
        """If X was centred by hand, the same system with the constant direction set free."""
        n = self.shape[0]
        if self._means is None or self._signs is not None or self.space.free.size or n < 3:
            return None
        free = System(
            self._matrix,
            fit_intercept=True,
            penalty_weights=self._weights,
            name=self._name,
            precision=self.precision,
        )
        # The constant is an isolated null direction if fitting any residual barely stirs it.
        mean_row, sizes = np.ones(n) @ self._matrix / n, row_norms(self._matrix)
        real = sizes > np.sqrt(np.max(self.precision.columns)) * sizes.max()
        for residual in np.random.default_rng(0).standard_normal((2, n)):
            coef = free.space.solve(residual)
            if coef is None:
                return None
            constant = mean_row @ (coef if self._weights is None else coef / self._weights)
            if not abs(constant) * self._scale[real].max() * math.sqrt(n) <= _ISOLATED:
                return None
        return free

    def centred_system(self, rhs: Array, tol: float, epsilon: float) -> "System | None":
        """The system that stands in if X and `rhs` were both centred by hand."""
        if self._means is None or self._with_intercept is None:
            return None
        remains = max(_rounding.centring_leaves(epsilon), 100 * self._means.max())
        spread = lq_norm(rhs, 2) / math.sqrt(rhs.size)
        if abs(rhs.mean()) <= max(min(remains, _rounding.MAY_BE_CENTRED), tol) * spread:
            return self._with_intercept
        if self._means.max() > _rounding.centring_leaves(self.precision.columns):
            return None
        raise InfeasibleError(
            f"No coefficients interpolate: the columns of {self._name} are centred, so every fit "
            f"has mean 0, and the target has mean {rhs.mean():.3g}. Centre y, or pass "
            "fit_intercept=True.",
            np.full(rhs.size, np.sign(rhs.mean())),
        )

    def as_target(self, values: ArrayLike, name: str) -> Array:
        """`as_rhs`, for the one target whose dtype the system is to remember."""
        self.precision = self.precision._replace(target=Precision.of(None, values).target)
        return self.as_rhs(values, name)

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
        return self.finish(solution, rhs, q, options)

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
        projected: bool = False,
    ) -> Solution:
        """`solve`, leaving the proof and the warning to `finish`."""
        if options.prove and (
            math.prod(self.shape) > _PROOF_ENTRIES or min(self.shape) > _PROOF_ORDER
        ):
            raise ValueError(
                f"prove=True takes at most {_PROOF_ENTRIES:,} entries, and at most "
                f"{_PROOF_ORDER:,} rows or else columns; {self._name} has shape {self.shape}."
            )
        if free := self.centred_system(rhs, options.tol, self.precision.target):
            free.precision = self.precision
            return _without_intercept(
                free.solve_quietly(
                    rhs, q, options, start=start, dual_form=dual_form, projected=projected
                )
            )
        problem, unit, centre = self._pose(rhs, q, width)
        problem = replace(problem, projected=projected)
        monitor = Monitor(options.tol, options.max_iter, options.callback)
        start = None if start is None else self._scaled_dual(start)
        try:
            certificate, rank = solve(problem, options.solver, start, monitor, dual_form=dual_form)
        except NoSolution as proof:
            raise self._infeasible(proof.witness) from None
        return replace(self._restore(certificate, monitor, unit, centre, dual_form), rank=rank)

    def finish(
        self,
        solution: Solution,
        rhs: Array,
        q: float,
        options: Options,
        objective: tuple[str, float] = ("norm", 0.0),
    ) -> Solution:
        """Prove the bracket if that was asked, and warn unless the solution has converged."""
        if options.prove:
            solution = self._proved(solution, rhs, q, objective, options.tol)
        return warn_unless_converged(solution, options.tol)

    @np.errstate(all="ignore")
    def _proved(
        self, solution: Solution, rhs: Array, q: float, objective: tuple[str, float], tol: float
    ) -> Solution:
        from ._proof import Objective, prove

        (n, p), free = self.shape, self.space.free.shape[1]
        A = np.hstack([dense(self._matrix), np.ones((n, free))])
        weights = np.append(np.ones(p) if self._weights is None else self._weights, [0.0] * free)

        def separate(rows: Indices) -> Array | None:
            assert self._signs is not None
            part = System(
                self._matrix[rows],
                self._signs[rows],
                labelled=True,
                fit_intercept=free > 0,
                penalty_weights=self._weights,
            )
            try:
                fit = part.solve_quietly(np.ones(rows.size), q, Options("native"))
            except InfeasibleError:
                return None
            return np.append(fit.coef, [fit.intercept] * free)

        lower, upper = prove(
            A if self._signs is None else A * self._signs[:, None],
            rhs,
            weights,
            q,
            Objective(*objective),
            np.append(solution.coef, [solution.intercept] * free),
            solution.dual,
            None if self._signs is None else separate,
        )
        # Widened as every bracket is, so that an optimum evaluated in floats also lies inside.
        lower = min(lower, solution.value) * (1 - 8 * EPS)
        upper = max(upper, solution.value) * (1 + 8 * EPS)
        gap = 0.0 if upper == lower else (upper - lower) / upper if upper < math.inf else math.inf
        status = "rounding_limited" if solution.converged else solution.status
        status = "converged" if max(gap, solution.residual) <= tol else status
        return replace(solution, lower=lower, upper=upper, gap=gap, status=status, proved=True)

    @np.errstate(all="ignore")
    def judge(self, rhs: Array, q: float, point: Point, tol: float) -> Solution:
        """Certify a point that was found elsewhere, in the caller's units."""
        if free := self.centred_system(rhs, tol, self.precision.target):
            return _without_intercept(free.judge(rhs, q, point, tol))
        problem, unit, centre = self._pose(rhs, q, 0.0)
        coef = point.coef if self._weights is None else point.coef * self._weights
        scaled = Point(coef / unit, self._scaled_dual(point.dual), point.method)
        try:
            certificate = judge(problem, scaled, tol)
        except NoSolution as proof:
            raise self._infeasible(proof.witness) from None
        return self._restore(certificate, Monitor(tol), unit, centre, False)

    def project(self, rhs: Array) -> Array:
        """The nearest right-hand side, in least squares, that the equalities can meet."""
        if self._with_intercept is not None:
            fitted = self._with_intercept.project(rhs - rhs.mean())
            return np.asarray(fitted - fitted.mean())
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
        epsilon, excused = self.precision.target, 0 * rhs_size
        if not (inequality or width):
            excused = rhs_size * _rounding.noise_for_zero(rhs, self._scale, epsilon)
        width *= self._free_unit
        problem = Problem(
            self.space, scaled / unit, rhs_size, q, inequality, width, epsilon, excused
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
        elif monitor.reached_max_iter:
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
                f"whose {self.shape[0]} rows have rank {self.space.rank}."
            )
        else:
            message = (
                f"No coefficients reach the margins: the rows of {self._name} are not separable."
            )
        return InfeasibleError(message, witness / np.abs(witness).max())


def _out_of_range() -> OverflowError:
    return OverflowError("The coefficients lie outside the range of float64; rescale X or y.")


def _without_intercept(solution: Solution) -> Solution:
    """For centred data, whose intercept is zero but for rounding, and is no column of theirs."""
    return replace(solution, intercept=0.0, rank=solution.rank and solution.rank - 1)


def shortcoming(solution: Solution, tol: float) -> str:
    """How a solution missed its tolerance, and why."""
    cause = _EXPLANATIONS[solution.status]
    if solution.proved and (solution.rank or math.inf) < solution.dual.size:
        cause = (
            f"The solution takes X to have rank {solution.rank}, and the rest for rounding; "
            "a proof is for the exact floats in all the rows."
        )
    if solution.proved and solution.upper == math.inf:
        cause = f"Feasibility could not be proved. {cause}"
    return (
        f"{solution.solver} ended as {solution.status!r} with gap {solution.gap:.1e} and "
        f"residual {solution.residual:.1e}, against tol={tol:.1e}; the optimum is in "
        f"[{solution.lower:.10g}, {solution.upper:.10g}]. {cause}"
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
