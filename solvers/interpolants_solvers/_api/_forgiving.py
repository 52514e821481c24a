"""Interpolate or separate if possible; else take the least-norm minimiser of the squared loss."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .._base._rounding import ROUNDINGS
from .._base._types import Array, Indices
from .._problem import Loss, Penalised
from .._solution import InfeasibleError, Solution
from ._options import Options
from ._system import System

# On an orthonormal basis, a hinge loss with this width is unpenalised to about 1e-12.
_NEGLIGIBLE_WIDTH = 1e-6
# The least hinge loss pins its rows exactly; this much room gives the solver an interior.
_ROOM = 1e-9


class ForgivingFit:
    """One data set, to be solved at any q. `exact` turns False once it is found infeasible.

    `target` is y, or for a system with labels the margins, which must be 1. A `strict` fit raises
    instead. The squared loss has these `row_weights`.
    """

    def __init__(
        self,
        system: System,
        target: Array,
        strict: bool = False,
        loss: Loss | None = None,
        row_weights: Array | None = None,
    ) -> None:
        self._system, self._rhs, self._strict, self.exact = system, target, strict, True
        self._loss, self._weights = loss, row_weights
        self._room = max(_ROOM, ROUNDINGS**2 * float(np.max(system.space.design.epsilon)))
        self._usable: Indices | None = None

    def solve(self, q: float, options: Options, start: Solution | Array | None = None) -> Solution:
        """The solution, without a warning of any kind."""
        system = self._system
        if self.exact:
            try:
                return system.solve_quietly(self._rhs, q, options, loss=self._loss, start=start)
            except InfeasibleError:
                if self._strict:
                    raise
            # All minimisers of either loss share their residuals, which become the constraints.
            self._rhs, self.exact = self._best_fit(), False
        if system.signs is not None:
            fit = self._on_losing_rows(system.signs, q, options)
            return fit or system.solve_quietly(self._rhs - self._room, q, options)
        if self._usable is None:
            return system.solve_quietly(self._rhs, q, options, start=start, projected=True)
        columns, coef = self._usable, np.zeros(system.shape[1])
        part = system.like(
            system.operator.columns(columns),
            penalty_weights=None if system.weights is None else system.weights[columns],
            precision=system.precision.on_columns(columns),
        )
        fit = part.solve_quietly(self._rhs, q, options, projected=True)
        coef[columns] = fit.coef
        return replace(fit, coef=coef)

    def _best_fit(self) -> Array:
        """The fitted values, or min(1, margin), at a minimiser of the squared loss."""
        system, weights = self._system, self._weights
        if not system.positive:
            return (
                project(system, self._rhs, weights)
                if system.signs is None
                else _best_margins(system, weights)
            )
        euclidean = system.like(labels=system.signs, euclidean=True, row_weights=weights)
        if (residual := euclidean.least_residual(self._rhs)) is None:
            raise InfeasibleError(
                "No non-negative coefficients fit, and NNLS failed.", 0 * self._rhs
            )
        if system.signs is None:
            # A column that the residual pushes against must stay at zero. Without those, the
            # fitted values lie inside the cone of the rest, and not on its edge.
            design, pull = euclidean.space.design, residual * euclidean.row_scale
            sizes = np.sqrt(design.column_squares) * np.linalg.norm(pull)
            push = -design.rmatvec(pull) / sizes
            self._usable = np.flatnonzero(push <= max(_ROOM, push.min()))
        return self._rhs - residual

    def _on_losing_rows(self, y: Array, q: float, options: Options) -> Solution | None:
        """Least squares on the rows with a hinge loss, if that keeps the others' margins.

        It usually does, and then the certificate is that of a well-posed problem.
        """
        system, rows = self._system, np.flatnonzero(self._rhs < 1 - self._room)
        if not rows.size:
            return None
        weights = None if self._weights is None else self._weights[rows]
        part = system.like(system.operator.take_rows(rows))
        fit = ForgivingFit(part, y[rows], row_weights=weights).solve(q, options)
        if (y * (system.operator.matvec(fit.coef) + fit.intercept) < self._rhs - self._room).any():
            return None
        dual = np.zeros_like(y)
        dual[rows] = y[rows] * fit.dual
        return replace(fit, dual=dual, support_vectors=rows)


def project(system: System, rhs: Array, weights: Array | None = None) -> Array:
    """The nearest right-hand side, in weighted least squares, that the equalities can meet."""
    roots, span = np.ones_like(rhs) if weights is None else np.sqrt(weights), _span(system)
    orthonormal, triangle = np.linalg.qr(span * roots[:, None])
    # Through `span`, each dependent row is consistent on its own scale, however small.
    return np.asarray(span @ np.linalg.solve(triangle, (roots * rhs) @ orthonormal))


def _span(system: System) -> Array:
    """Columns that span every value of the left-hand side."""
    if (free := system.with_free_constant) is not None and not system.euclidean:
        span = _span(free)
        return np.asarray(np.linalg.svd(span - span.mean(axis=0), full_matrices=False)[0][:, :-1])
    basis, scale = system.space.basis, system.row_scale
    span = np.zeros((system.shape[0], basis.independent.size))
    span[basis.independent], span[basis.dependent] = np.eye(span.shape[1]), basis.combination
    return np.asarray(span * (scale[basis.independent] / scale[:, None]))


def _best_margins(system: System, weights: Array | None) -> Array:
    """min(1, margin) at a minimiser of the squared hinge loss."""
    basis, ones = np.asarray(np.linalg.qr(_span(system))[0]), np.ones(system.shape[0])
    if not basis.size:
        return 0 * ones
    unpenalised = System(basis, ones, labelled=True, euclidean=True, row_weights=weights)
    fit = unpenalised.solve_quietly(
        ones, 2.0, Options("native"), loss=Penalised(width=_NEGLIGIBLE_WIDTH)
    )
    return np.asarray(np.minimum(basis @ fit.coef, 1.0))
