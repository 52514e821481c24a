"""The caller's data, validated and scaled once, and the way back to the caller's units."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _dispatch
from .._base import _rounding
from .._base import _validation as check
from .._base._norms import power_of_two
from .._base._rounding import Precision
from .._base._types import Array, MatrixLike
from .._certify._certificate import Certificate
from .._linalg._rowspace import RowSpace
from .._methods._search import Monitor
from .._operators import as_operator
from .._operators._blocks import Scaling
from .._operators._design import Design
from .._operators._operator import Operator
from .._problem import Exact, FreeColumns, Loss, Norm, NoSolution, Point, Problem
from .._problem._problem import Target
from .._solution import InfeasibleError, Solution, Status
from . import _centred
from ._options import Options, warn_unless_converged
from ._proving import proved, require_provable

# Rows within this factor of each other share one scale, which keeps isotropic data isotropic.
_SIMILAR_ROWS = 1.5
# Coefficients outside this range would overflow, or lose digits as subnormal numbers.
_RANGE = (1e-305, 1e305)


class _Posed(NamedTuple):
    """A problem whose right-hand side has size 1, its unit, and the centre that was taken off."""

    problem: Problem
    unit: float
    centre: float


class System:
    """The left-hand side of  X b + c = rhs,  or with labels of  y (X b + c) >= rhs.

    It keeps its factorisations, so further right-hand sides and exponents come cheaper.
    A `euclidean` system takes a loss in ‖r‖₂, and so scales all rows alike.
    `precision` is that of the caller's dtypes, if X has been converted since.
    """

    def __init__(
        self,
        X: MatrixLike | Operator,
        labels: Any = None,
        *,
        labelled: bool = False,
        fit_intercept: bool = False,
        penalty_weights: ArrayLike | None = None,
        euclidean: bool = False,
        name: str = "X",
        precision: Precision | None = None,
    ) -> None:
        self.operator, self.name = as_operator(X, name), name
        self.precision = precision or Precision.of(X)
        n, p = self.shape = self.operator.shape
        self.signs = check.as_labels(labels, n) if labelled else None
        self.fit_intercept = check.as_flag(fit_intercept, "fit_intercept")
        self.weights = column_scale = None
        if penalty_weights is not None:
            weights = check.as_vector(penalty_weights, "penalty_weights", p, f"column of {name}")
            check.require_all(weights > 0, weights, "penalty_weights", "be positive")
            self.weights, column_scale = weights, 1 / weights
        with np.errstate(all="ignore"):
            sizes = self.operator.row_norms(column_scale)
            if not np.isfinite(sizes).all():
                self.operator.require_finite(name)
            self.means = (
                None if euclidean else _centred.relative_means(self.operator, self.precision)
            )
        self.row_scale = _row_scales(sizes, euclidean, labelled and self.fit_intercept)
        signed = self.row_scale if self.signs is None else self.row_scale * self.signs

        free, shift, self._mean_weights = np.empty((n, 0)), None, np.zeros(n)
        self._free_unit = float(self.row_scale.max())
        if self.fit_intercept:
            free = signed[:, None] / self._free_unit
            self._mean_weights = free[:, 0] ** 2 / np.sum(free**2)
            # The intercept absorbs any shift, and this one makes A orthogonal to its column.
            shift = self.operator.centre(self._mean_weights)
        epsilon = _rounding.inferred_epsilon(self.means, self.precision.columns)
        scaling = Scaling(signed, shift, column_scale)
        self.free = FreeColumns.exactly(free)
        self.space = RowSpace(Design(self.operator, scaling, sizes * self.row_scale, epsilon), free)

    def like(self, operator: Any = None, labels: Array | None = None, **changes: Any) -> "System":
        """A system with the same settings, on other rows or with some settings changed."""
        settings: dict[str, Any] = {
            "labelled": labels is not None,
            "fit_intercept": self.fit_intercept,
            "penalty_weights": self.weights,
            "name": self.name,
            "precision": self.precision._replace(columns=self.space.design.epsilon),
        }
        return System(operator or self.operator, labels, **settings | changes)

    def as_rhs(self, values: ArrayLike, name: str) -> Array:
        return check.as_vector(values, name, self.shape[0], f"row of {self.name}")

    def as_target(self, values: ArrayLike, name: str) -> Array:
        """`as_rhs`, for the target whose dtype the system is to remember."""
        self.precision = self.precision._replace(target=Precision.of(None, values).target)
        return self.as_rhs(values, name)

    def as_start(self, warm_start: Solution | None) -> Array | None:
        if warm_start is None:
            return None
        if not isinstance(warm_start, Solution):
            raise TypeError(f"warm_start must be a Solution; got {type(warm_start).__name__}.")
        return self.as_rhs(warm_start.dual, "warm_start.dual")

    def solve(self, rhs: Array, q: float, options: Options, **keywords: Any) -> Solution:
        """`solve_quietly`, and then `finish`."""
        solution = self.solve_quietly(rhs, q, options, **keywords)
        return self.finish(solution, rhs, q, options, keywords.get("loss"))

    @np.errstate(all="ignore")  # a method may overflow; its certificate will show it
    def solve_quietly(
        self,
        rhs: Array,
        q: float,
        options: Options,
        *,
        loss: Loss | None = None,
        start: Array | None = None,
        dual_form: bool = False,
        projected: bool = False,
    ) -> Solution:
        """Solve for one right-hand side, exactly by default. `start` is a guess at the dual."""
        if options.prove:
            require_provable(self)
        system = self.centred_system(rhs, options.tol) or self
        posed = system._pose(rhs, q, loss, self.precision.target, projected)
        monitor = Monitor(options.tol, options.max_iter, options.callback)
        guess = None if start is None else Point(np.empty(0), system._scaled_dual(start), "")
        try:
            found, rank = _dispatch.solve(
                posed.problem, options.solver, guess, monitor, dual_form=dual_form
            )
        except NoSolution as proof:
            raise system._infeasible(proof.witness) from None
        solution = system._restore(found, posed, monitor, rank, dual_form)
        return solution if system is self else _centred.without_intercept(solution)

    def finish(
        self, solution: Solution, rhs: Array, q: float, options: Options, loss: Loss | None = None
    ) -> Solution:
        """Prove the bracket if that was asked, and warn unless the solution has converged."""
        if options.prove:
            solution = proved(self, solution, rhs, q, loss, options.tol)
        return warn_unless_converged(solution, options.tol)

    @np.errstate(all="ignore")
    def judge(self, rhs: Array, q: float, point: Point, tol: float) -> Solution:
        """Certify a point that was found elsewhere, in the caller's units."""
        system = self.centred_system(rhs, tol) or self
        posed = system._pose(rhs, q, None, self.precision.target)
        coef = point.coef if self.weights is None else point.coef * self.weights
        scaled = Point(coef / posed.unit, system._scaled_dual(point.dual), point.method)
        try:
            found = _dispatch.judge(posed.problem, scaled, tol)
        except NoSolution as proof:
            raise system._infeasible(proof.witness) from None
        solution = system._restore(found, posed, Monitor(tol), None, False)
        return solution if system is self else _centred.without_intercept(solution)

    @cached_property
    def with_free_constant(self) -> "System | None":
        """If X was centred by hand, the same system with the constant direction set free."""
        return _centred.with_free_constant(self)

    def centred_system(self, rhs: Array, tol: float) -> "System | None":
        """The system that stands in if X and `rhs` were both centred by hand."""
        stand_in = self.with_free_constant
        return stand_in if stand_in and _centred.is_centred_too(self, rhs, tol) else None

    def _pose(
        self, rhs: Array, q: float, loss: Loss | None, epsilon: float, projected: bool = False
    ) -> _Posed:
        centre, loss = 0.0, replace(loss or Exact(), hinge=self.signs is not None)
        if self.fit_intercept and not loss.hinge:
            anchor = rhs[self._mean_weights.argmax()]  # so that a constant centres to zero
            centre = float(anchor + self._mean_weights @ (rhs - anchor))
        scaled = (rhs - centre) * self.row_scale
        size = np.abs(scaled).max()
        if (rhs != centre).any() and not _RANGE[0] < size < _RANGE[1]:
            raise _out_of_range()
        unit = float(power_of_two(size))
        sizes = np.abs(rhs) * self.row_scale / unit
        excusable = isinstance(loss, Exact) and not loss.hinge
        excused = sizes * (excusable and _rounding.noise_for_zero(rhs, self.row_scale, epsilon))
        target, loss = (
            Target(sizes, excused, epsilon, projected),
            loss.scaled(self._free_unit, 1 / unit),
        )
        return _Posed(
            Problem(self.space, self.free, scaled / unit, target, Norm(q), loss), unit, centre
        )

    def _scaled_dual(self, dual: Array) -> Array:
        scaled = dual / self.row_scale
        return np.asarray(scaled / power_of_two(np.abs(scaled).max()))

    def _restore(
        self, found: Certificate, posed: _Posed, monitor: Monitor, rank: int | None, dual_form: bool
    ) -> Solution:
        unit, loss, shift = posed.unit, posed.problem.loss, self.space.design.scaling.shift
        coef = found.point.coef * unit
        if self.weights is not None:
            coef /= self.weights
        if not (np.isfinite(coef).all() and math.isfinite(found.value * unit)):
            raise _out_of_range()
        intercept = 0.0
        if shift is not None:
            intercept = posed.centre + found.offsets[0] * (unit / self._free_unit) - shift @ coef
        status: Status = "stalled"
        if found.error <= monitor.tol:
            status = "converged"
        elif monitor.reached_max_iter:
            status = "max_iter"
        elif found.is_rounding_limited:
            status = "rounding_limited"
        value = min(max(found.dual_value, found.lower), found.upper) if dual_form else found.value
        slope = loss.objective_slope(found.dual_value * unit)
        return Solution(
            coef=coef,
            intercept=float(intercept),
            dual=found.point.dual * self.row_scale * slope,
            value=loss.objective(value * unit),
            lower=loss.objective(found.lower * unit),
            upper=loss.objective(found.upper * unit),
            gap=found.gap,
            residual=found.residual,
            status=status,
            solver=found.point.method,
            n_iter=monitor.n_iter,
            support_vectors=None if self.signs is None else found.tight_rows,
            rank=rank,
        )

    def _infeasible(self, witness: Array) -> InfeasibleError:
        witness = witness * (self.row_scale / self._free_unit)
        if self.signs is None:
            message = (
                f"No coefficients interpolate: the target is outside the range of {self.name}, "
                f"whose {self.shape[0]} rows have rank {self.space.rank}."
            )
        else:
            message = (
                f"No coefficients reach the margins: the rows of {self.name} are not separable."
            )
        return InfeasibleError(message, witness / np.abs(witness).max())


def _row_scales(sizes: Array, alike: bool, has_constant: bool) -> Array:
    """Powers of two that bring each row's norm near 1, or the largest if all must be `alike`."""
    present = sizes[sizes > 0] if sizes.any() else np.ones(1)
    if has_constant:  # a tiny row still has the intercept's 1 in it
        present = np.maximum(present, np.median(present))
    if alike or present.max() <= _SIMILAR_ROWS * present.min():
        return np.full(sizes.size, 1 / power_of_two(present.max()))
    return 1 / power_of_two(np.maximum(sizes, present.min()))


def _out_of_range() -> OverflowError:
    return OverflowError("The coefficients lie outside the range of float64; rescale X or y.")
