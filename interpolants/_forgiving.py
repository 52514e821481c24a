"""Interpolate or separate if possible; else take the least-norm minimiser of the squared loss."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from interpolants_solvers import InfeasibleError, Solution
from interpolants_solvers import _validation as check
from interpolants_solvers._rounding import ROUNDINGS, Precision
from interpolants_solvers._system import Options, System
from interpolants_solvers._types import Array, MatrixLike

OnInfeasible = Literal["warn", "raise"]

# On an orthonormal basis, a hinge loss with this width is unpenalised to about 1e-12.
_NEGLIGIBLE_WIDTH = 1e-6
# The least hinge loss pins its rows exactly; this much room gives the solver an interior.
_ROOM = 1e-9


class ForgivingProblem:
    """One data set, to be solved at any q. `exact` turns False once it proves infeasible."""

    def __init__(
        self,
        X: MatrixLike,
        y: ArrayLike,
        *,
        labelled: bool,
        fit_intercept: bool,
        strict: bool,
        penalty_weights: ArrayLike | None = None,
        precision: Precision | None = None,
    ) -> None:
        precision = precision or Precision.of(X, y)
        self._X = check.as_matrix(X, check_finite=False)
        self._keywords: dict[str, Any] = {
            "fit_intercept": fit_intercept,
            "penalty_weights": penalty_weights,
            "precision": precision,
        }
        self._system = System(self._X, y, labelled=labelled, **self._keywords)
        # A part of the rows is no longer centred, but still has the rounding that centring left.
        self._keywords["precision"] = precision._replace(columns=self._system.space.design.epsilon)
        self._room = max(_ROOM, ROUNDINGS**2 * float(np.max(self._system.space.design.epsilon)))
        self._y = self._system.as_rhs(y, "y")
        self._rhs = np.ones_like(self._y) if labelled else self._y
        self._labelled, self._strict, self.exact = labelled, strict, True

    def solve(self, q: float, options: Options, start: Array | None = None) -> Solution:
        """The solution, without a warning of any kind."""
        system, q = self._system, check.as_exponent(q)
        if self.exact:
            try:
                return system.solve_quietly(self._rhs, q, options, start=start)
            except InfeasibleError:
                if self._strict:
                    raise
            # All minimisers of either loss share their residuals, which become the constraints.
            self._rhs = _best_margins(system) if self._labelled else system.project(self._rhs)
            self.exact = False
        if not self._labelled:
            return system.solve_quietly(self._rhs, q, options, start=start, projected=True)
        return self._on_losing_rows(q, options) or system.solve_quietly(
            self._rhs - self._room, q, options
        )

    def _on_losing_rows(self, q: float, options: Options) -> Solution | None:
        """Least squares on the rows with a hinge loss, if that keeps the others' margins.

        It usually does, and then the certificate is that of a well-posed problem.
        """
        y, rows = self._y, np.flatnonzero(self._rhs < 1 - self._room)
        if not rows.size:
            return None
        part = ForgivingProblem(
            self._X[rows], y[rows], labelled=False, strict=False, **self._keywords
        )
        fit = part.solve(q, options)
        if (y * (self._X @ fit.coef + fit.intercept) < self._rhs - self._room).any():
            return None
        dual = np.zeros_like(y)
        dual[rows] = y[rows] * fit.dual
        return replace(fit, dual=dual, support_vectors=rows)


def _best_margins(system: System) -> Array:
    """min(1, margin) at a minimiser of the squared hinge loss."""
    basis, ones = system.range_basis(), np.ones(system.shape[0])
    if not basis.size:
        return 0 * ones
    loss = System(basis, ones, labelled=True, soft=True)
    fit = loss.solve_quietly(ones, 2.0, Options("native"), width=_NEGLIGIBLE_WIDTH)
    return np.asarray(np.minimum(basis @ fit.coef, 1.0))
