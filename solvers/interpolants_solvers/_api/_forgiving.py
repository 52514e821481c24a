"""Interpolate or separate if possible; else take the least-norm minimiser of the squared loss."""

from dataclasses import replace

import numpy as np

from .._base._rounding import ROUNDINGS
from .._base._types import Array
from .._problem import Penalised
from .._solution import InfeasibleError, Solution
from ._options import Options
from ._system import System

# On an orthonormal basis, a hinge loss with this width is unpenalised to about 1e-12.
_NEGLIGIBLE_WIDTH = 1e-6
# The least hinge loss pins its rows exactly; this much room gives the solver an interior.
_ROOM = 1e-9


class ForgivingFit:
    """One data set, to be solved at any q. `exact` turns False once it is found infeasible.

    `target` is y, or for a system with labels the margins. A `strict` fit raises instead.
    """

    def __init__(self, system: System, target: Array, strict: bool = False) -> None:
        self._system, self._rhs, self._strict, self.exact = system, target, strict, True
        self._room = max(_ROOM, ROUNDINGS**2 * float(np.max(system.space.design.epsilon)))

    def solve(self, q: float, options: Options, start: Array | None = None) -> Solution:
        """The solution, without a warning of any kind."""
        system = self._system
        if self.exact:
            try:
                return system.solve_quietly(self._rhs, q, options, start=start)
            except InfeasibleError:
                if self._strict:
                    raise
            # All minimisers of either loss share their residuals, which become the constraints.
            labelled = system.signs is not None
            self._rhs = _best_margins(system) if labelled else project(system, self._rhs)
            self.exact = False
        if system.signs is None:
            return system.solve_quietly(self._rhs, q, options, start=start, projected=True)
        return self._on_losing_rows(system.signs, q, options) or system.solve_quietly(
            self._rhs - self._room, q, options
        )

    def _on_losing_rows(self, y: Array, q: float, options: Options) -> Solution | None:
        """Least squares on the rows with a hinge loss, if that keeps the others' margins.

        It usually does, and then the certificate is that of a well-posed problem.
        """
        system, rows = self._system, np.flatnonzero(self._rhs < 1 - self._room)
        if not rows.size:
            return None
        fit = ForgivingFit(system.like(system.operator.take_rows(rows)), y[rows]).solve(q, options)
        if (y * (system.operator.matvec(fit.coef) + fit.intercept) < self._rhs - self._room).any():
            return None
        dual = np.zeros_like(y)
        dual[rows] = y[rows] * fit.dual
        return replace(fit, dual=dual, support_vectors=rows)


def project(system: System, rhs: Array) -> Array:
    """The nearest right-hand side, in least squares, that the equalities can meet."""
    if system.with_free_constant is not None:
        fitted = project(system.with_free_constant, rhs - rhs.mean())
        return np.asarray(fitted - fitted.mean())
    span = _span(system)
    orthonormal, triangle = np.linalg.qr(span)
    # Through `span`, each dependent row is consistent on its own scale, however small.
    return np.asarray(span @ np.linalg.solve(triangle, rhs @ orthonormal))


def _span(system: System) -> Array:
    """Columns that span every value of the left-hand side."""
    basis, scale = system.space.basis, system.row_scale
    span = np.zeros((system.shape[0], basis.independent.size))
    span[basis.independent], span[basis.dependent] = np.eye(span.shape[1]), basis.combination
    return np.asarray(span * (scale[basis.independent] / scale[:, None]))


def _best_margins(system: System) -> Array:
    """min(1, margin) at a minimiser of the squared hinge loss."""
    basis, ones = np.asarray(np.linalg.qr(_span(system))[0]), np.ones(system.shape[0])
    if not basis.size:
        return 0 * ones
    unpenalised = System(basis, ones, labelled=True, euclidean=True)
    fit = unpenalised.solve_quietly(
        ones, 2.0, Options("native"), loss=Penalised(width=_NEGLIGIBLE_WIDTH)
    )
    return np.asarray(np.minimum(basis @ fit.coef, 1.0))
