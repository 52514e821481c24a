"""Interpolate or separate if possible; else take the least-norm minimiser of the squared loss."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from .._base._memory import WORK_COPIES, require_memory
from .._base._rounding import ROUNDINGS
from .._base._types import EPS, Array
from .._base._vectors import scattered
from .._certify._bounds import regraded
from .._certify._determined import COLUMN_BASIS
from .._certify._last_check import checked_as_least_loss
from .._certify._shortcuts import is_clear_of_rounding, is_witness
from .._methods._hinge import rough_margin
from .._problem.losses import Equalities, PenalisedHinge, exact_loss
from .._problem.norms._nonnegative import HELD_PER_ROW
from .._solution import InfeasibleError, Solution
from .._stages import Unsuitable
from .._table import worth_products
from ._centred import with_assumption
from ._clashes import opposed_rows
from ._least_squares import LeastSquares, least_squares
from ._options import Options
from ._projection import spanning_columns
from ._system import System

# On an orthonormal basis, a hinge loss with this width is unpenalised to about 1e-12.
_NEGLIGIBLE_WIDTH = 1e-6
# The least hinge loss pins its rows exactly; this much room gives the solver an interior.
_ROOM = 1e-9
# A least loss that misses the target by this share of it is no accident of rounding.
_CLEAR_MISS = 1e-3


class ForgivingFit:
    """One data set, to be solved at any q. `exact` turns False once it is found infeasible.

    `target` is y, or for a system with labels the margins, which must be 1. A `strict` fit raises
    instead.
    """

    def __init__(self, system: System, target: Array, strict: bool = False) -> None:
        self._system, self._target, self._strict = system, target, strict
        self._rhs, self.exact, self._is_projected = target, True, False
        epsilon = float(np.max(system.prepared.space.design.epsilon))
        self._room = max(_ROOM, ROUNDINGS**2 * epsilon)

    @np.errstate(all="ignore")
    def solve(self, q: float, options: Options, start: Solution | Array | None = None) -> Solution:
        """The solution, without a warning of any kind."""
        system, (n, p) = self._system, self._system.shape
        # Tall data seldom have an exact fit, so least squares goes before any witness.
        is_tall = n > p + system.data.fit_intercept
        found = None
        if is_tall and not self._strict:
            found = least_squares(system, self._target, q, options)
        if found and self._misses_by(_CLEAR_MISS, found.residual):
            self.exact = False
            if not found.is_stray:
                return found.solution
        fit = None if self._is_projected else self._exactly(q, options, start)
        # With a radius that may be within reach, least squares would answer another problem.
        if fit and (self._is_final(fit, options) or system.loss.radius):
            return fit
        if found and not found.is_stray:
            return self._accepted(found, options.tol)
        fit = fit or self._at_best_fit(q, options, start)
        if found:  # the rows give the better point, but their bracket misses what led it astray
            lower, upper = found.solution.lower, found.solution.upper
            lower, upper = min(lower, fit.lower), max(upper, fit.upper)
            return regraded(fit, options.tol, lower=lower, upper=upper)
        return fit if is_tall else self._or_by_columns(fit, q, options)

    def _or_by_columns(self, fit: Solution, q: float, options: Options) -> Solution:
        """Least squares in place of a doubtful fit to wide data, if it converges.

        A basis of columns gives a narrow bracket, which holds only with that basis's own residual.
        """
        if (fit.converged and fit.solver != COLUMN_BASIS) or self._system.with_free_constant:
            return fit
        found = least_squares(self._system, self._target, q, options)
        if found and found.solution.converged and not found.is_stray:
            return self._accepted(found, options.tol)
        return fit

    def _accepted(self, found: LeastSquares, tol: float) -> Solution:
        if found.solution.rank == self._target.size:  # the rows only seemed to be dependent
            self.exact = True
        elif self._misses_by(tol, found.residual):
            self.exact = False
        return found.solution

    def _is_final(self, fit: Solution, options: Options) -> bool:
        """Whether an attempt at an exact fit leaves no call for the least loss."""
        was_stopped = fit.status == "max_iter" and options.max_iter  # by the caller
        return bool(fit.upper < math.inf or was_stopped or self._strict)

    def _at_best_fit(self, q: float, options: Options, start: Solution | Array | None) -> Solution:
        system, signs = self._system, self._system.data.signs
        fit = None
        if signs is not None:
            with suppress(Unsuitable):  # a named method may take margins, and no equalities
                fit = self._on_losing_rows(signs, q, options)
        if fit is None:
            rhs = self._rhs if signs is None else self._rhs - self._room
            fit = self._at_least_loss.solve_quietly(rhs, q, options, start=start, projected=True)
        fit = checked_as_least_loss(system.data, fit, self._target, options.tol)
        return with_assumption(system.prepared, fit, options.tol)

    def _misses_by(self, share: float, residual: Array) -> bool:
        roots = self._system.data.roots
        missed = self._system.loss.violation(residual * roots) / roots
        return bool(np.abs(missed).max() > share * np.abs(self._target).max())

    def _exactly(
        self, q: float, options: Options, start: Solution | Array | None
    ) -> Solution | None:
        """None if the target is out of reach. The best that can be reached then takes its place."""
        if (lowered := self._margins_left_by_clashes(q)) is not None:
            self.exact = False
        try:
            fit = self._solved(self._target if lowered is None else lowered, q, options, start)
        except InfeasibleError:
            if self._strict:
                raise
            fit = None
        if fit and fit.upper < math.inf and lowered is not None:
            # No fit loses less on the clashing rows, and this one loses nothing on the others.
            return checked_as_least_loss(self._system.data, fit, self._target, options.tol)
        if fit and self._is_final(fit, options):
            return fit
        # All minimisers of either loss share their residuals, which become the constraints.
        try:
            best = self._best_fit()
        except MemoryError:
            if fit is None:
                raise
            return fit  # its status says that it meets no target
        # If it found neither a feasible point nor a witness, the least loss must decide.
        if fit and not self._misses_by(_CLEAR_MISS, self._target - best):
            return fit
        self._rhs, self.exact, self._is_projected = best, False, True
        return None

    def _margins_left_by_clashes(self, q: float) -> Array | None:
        """The target, lowered on opposed rows to the best that they allow; None if none clash.

        Products alone cannot show that there is no margin, and would use up all their steps. A few
        rows can, by a small factorisation.
        """
        system, ones = self._system, self._target
        if system.data.signs is None or not worth_products(system.pose(ones, q).problem):
            return None
        if not 0 < (rows := opposed_rows(system.data)).size < ones.size:
            return None
        part = system.on(system.data.take_rows(rows), system.loss)
        clash = ForgivingFit(part, ones[rows], self._strict)
        try:
            clash.solve(2.0, Options("native"))
        except InfeasibleError as error:
            witness = scattered(error.witness, rows, ones.size)
            raise InfeasibleError(error.args[0], witness) from None
        if clash.exact:
            return None
        margins = ones.copy()
        margins[rows] = clash._rhs - clash._room
        return margins

    def _solved(
        self, rhs: Array, q: float, options: Options, start: Solution | Array | None
    ) -> Solution:
        try:
            return self._system.solve_quietly(rhs, q, options, start=start)
        except Unsuitable:
            # The named method may yet suit the least loss. One step shows whether it comes to that.
            self._system.solve_quietly(rhs, q, Options("native", options.tol, max_iter=1))
            raise

    def _best_fit(self) -> Array:
        """The fitted values, or min(1, margin), at a minimiser of the squared loss."""
        system, data = self._system, self._system.data
        exact = exact_loss(data.signs is not None)
        self._at_least_loss = system.with_loss(exact)
        if not data.positive:
            return project(system, self._target) if data.signs is None else self._best_margins()
        n, p = system.shape
        what = "The columns of a least-squares fit with positive=True"
        require_memory(n, min(p, HELD_PER_ROW * n), WORK_COPIES, what, "Use fewer rows.")
        prepared = system.evenly_scaled
        problem = (posed := self._at_least_loss.pose(self._target, 2.0, prepared)).problem
        if (residual := exact.least_residual(problem, problem.norm)) is None:
            raise ArithmeticError("Non-negative least squares did not converge on these data.")
        best = self._target - exact.counted(residual) * posed.unit / prepared.row_scale
        if data.signs is None:
            # A column that the residual pushes against must stay at zero. Without those, the
            # fitted values lie inside the cone of the rest, and not on its edge.
            sizes = problem.design.column_lengths() * np.linalg.norm(residual)
            pushed = -problem.design.rmatvec(residual) > _ROOM * sizes
            weights = np.where(pushed, math.inf, 1.0 if data.weights is None else data.weights)
            self._at_least_loss = system.on(data.weighted(weights), exact)
            # Where zero fits best, the subtraction leaves rounding, which no b >= 0 need reach.
            if np.abs(best).max() <= ROUNDINGS**2 * EPS * np.abs(self._target).max():
                return np.zeros_like(best)
        return best

    def _best_margins(self) -> Array:
        """min(1, margin) at a minimiser of the squared hinge loss."""
        system, ones, prepared = self._system, self._target, self._system.evenly_scaled
        problem = (posed := self._at_least_loss.pose(ones, 2.0, prepared)).problem
        point = rough_margin(problem)
        if point and is_witness(problem, point.dual) and is_clear_of_rounding(problem, point.coef):
            self._room = _ROOM  # X itself reaches these margins, and not just X to its rounding
            return np.asarray(ones - point.dual * posed.unit / prepared.row_scale)
        # The columns are too ill-conditioned for that, so an orthonormal basis takes their place.
        basis = np.asarray(np.linalg.qr(spanning_columns(system.prepared))[0])
        if not basis.size:
            return 0 * ones
        loss, weights = PenalisedHinge(_NEGLIGIBLE_WIDTH), system.data.row_weights
        on_basis = System(basis, loss, ones, row_weights=weights)
        fit = on_basis.solve_quietly(ones, 2.0, Options("native"))
        return np.asarray(np.minimum(basis @ fit.coef, 1.0))

    def _on_losing_rows(self, y: Array, q: float, options: Options) -> Solution | None:
        """Least squares on the rows with a hinge loss, if that keeps the others' margins.

        It usually does, and then the certificate is that of a well-posed problem.
        """
        data, rows = self._system.data, np.flatnonzero(self._rhs < 1 - self._room)
        if not rows.size:
            return None
        part = self._system.on(data.take_rows(rows)._replace(signs=None), Equalities())
        fit = ForgivingFit(part, y[rows]).solve(q, options)
        if (y * (data.operator.matvec(fit.coef) + fit.intercept) < self._rhs - self._room).any():
            return None
        return replace(fit, dual=scattered(y[rows] * fit.dual, rows, y.size), support_vectors=rows)


def project(system: System, rhs: Array) -> Array:
    """The nearest right-hand side, in weighted least squares, that the equalities can meet."""
    return system.projection(rhs)
