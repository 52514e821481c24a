"""Linear estimators, thin over the problem functions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from interpolants_solvers import Solution, sqrt_lasso, squared_hinge
from interpolants_solvers.internal import (
    Array,
    ForgivingFit,
    Matrix,
    Options,
    Precision,
    System,
    check,
    warn,
    warn_unless_converged,
)

from .. import spectral
from ._base import Classifier, InfeasibleWarning, OnInfeasible, Regressor


class _MinimumNorm:
    def __init__(
        self,
        q: float = 2.0,
        *,
        fit_intercept: bool = True,
        penalty_weights: ArrayLike | None = None,
        on_infeasible: OnInfeasible = "warn",
        solver: str = "auto",
        tol: float = 1e-8,
        max_iter: int | None = None,
    ) -> None:
        self.q = q
        self.fit_intercept = fit_intercept
        self.penalty_weights = penalty_weights
        self.on_infeasible = on_infeasible
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter

    def _solve(
        self, X: Matrix, y: Array, precision: Precision, labelled: bool
    ) -> tuple[Solution, bool]:
        check.require_choice(self.on_infeasible, "on_infeasible", ("warn", "raise"))
        system = System(
            X,
            y,
            labelled=labelled,
            fit_intercept=self.fit_intercept,
            penalty_weights=self.penalty_weights,
            precision=precision,
        )
        problem = ForgivingFit(system, np.abs(y) if labelled else y, self.on_infeasible == "raise")
        options = Options(self.solver, self.tol, self.max_iter)
        solution = problem.solve(check.as_exponent(self.q), options)
        return warn_unless_converged(solution, self.tol), problem.exact


class _CertifiedRegressor(Regressor):
    def _keep(self, solution: Solution) -> None:
        self.solution_, self.n_iter_ = solution, solution.n_iter
        self.coef_, self.intercept_ = solution.coef, solution.intercept


class _CertifiedClassifier(Classifier):
    def _keep(self, solutions: list[Solution]) -> None:
        self.solutions_, self.n_iter_ = solutions, max(s.n_iter for s in solutions)
        self.coef_ = np.array([s.coef for s in solutions])
        self.intercept_ = np.array([s.intercept for s in solutions])
        supports = [s.support_vectors for s in solutions if s.support_vectors is not None]
        self.support_ = np.unique(np.concatenate(supports))


class MinNormRegressor(_MinimumNorm, _CertifiedRegressor):
    """min ‖w * b‖_q  among the minimisers of  ‖y - X b - c‖₂.

    Parameters
    ----------
    q : float in [1, inf]
    on_infeasible : {"warn", "raise"}
        What to do if y cannot be interpolated: fit least squares with an
        `InfeasibleWarning`, or raise `InfeasibleError`.
    fit_intercept, penalty_weights, solver, tol, max_iter
        As in `interpolants.min_norm`.

    Attributes
    ----------
    coef_, intercept_, n_iter_
    interpolates_ : bool
    solution_ : Solution
        With its certificate. If `interpolates_` is False, it is that of the fitted values.
    """

    def _fit(self, X: Matrix, y: Array, precision: Precision) -> None:
        solution, self.interpolates_ = self._solve(X, y, precision, labelled=False)
        self._keep(solution)
        if not self.interpolates_:
            warn(
                f"y cannot be interpolated from these {X.shape[0]} rows and {X.shape[1]} "
                "features, so the fit is the least-squares one of least norm.",
                InfeasibleWarning,
            )


class MaxMarginClassifier(_MinimumNorm, _CertifiedClassifier):
    """min ‖w * b‖_q  among the minimisers of  Σ (1 - y_i (<x_i, b> + c))₊².

    On separable data this is the hard margin. The parameters are those of `MinNormRegressor`.

    Attributes
    ----------
    classes_, coef_, intercept_, n_iter_
        Shaped as in scikit-learn's `LinearSVC`.
    separable_ : bool
        Whether every class could be separated from the rest.
    support_ : ndarray of int
        The rows that are support vectors of some binary problem.
    solutions_ : list of Solution
        One for each row of `coef_`. For classes that cannot be separated, it certifies the
        norm given the least loss, and its `dual` may have either sign.
    """

    def _fit(self, X: Matrix, signs: Array, precision: Precision) -> None:
        solved = [self._solve(X, y, precision, labelled=True) for y in signs]
        self._keep([solution for solution, _ in solved])
        self.separable_ = all(exact for _, exact in solved)
        if not self.separable_:
            warn(
                "The classes cannot be separated, so the fit is the minimiser of the squared "
                "hinge loss that has least norm.",
                InfeasibleWarning,
            )


class SqrtLasso(_CertifiedRegressor):
    """min ‖y - X b - c‖₂ + alpha ‖b‖₁.

    The parameters are those of `interpolants.sqrt_lasso`. It sets `coef_`, `intercept_`,
    `n_iter_` and `solution_`.
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        solver: str = "auto",
        tol: float = 1e-8,
        max_iter: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter

    def _fit(self, X: Matrix, y: Array, precision: Precision) -> None:
        self._keep(sqrt_lasso(X, y, self.alpha, **_keywords(self)))


class SquaredHingeSVC(_CertifiedClassifier):
    """min ‖b‖₂² / 2 + C Σ (1 - y_i (<x_i, b> + c))₊².

    The parameters are those of `interpolants.squared_hinge`, and the attributes those of
    `MaxMarginClassifier` but for `separable_`. Unlike `LinearSVC`, it does not penalise c.
    """

    def __init__(
        self,
        C: float = 1.0,
        *,
        fit_intercept: bool = True,
        solver: str = "auto",
        tol: float = 1e-8,
        max_iter: int | None = None,
    ) -> None:
        self.C = C
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter

    def _fit(self, X: Matrix, signs: Array, precision: Precision) -> None:
        self._keep([squared_hinge(X, y, self.C, **_keywords(self)) for y in signs])


class SpectralRegressor(Regressor):
    """b = φ_t(X'X / N) X'y / N.

    Parameters
    ----------
    filter : {"ridge", "gradient_flow", "gradient_descent", "pcr"}, Filter or callable
        As in `spectral.as_filter`.
    t : float
        Time: the larger, the less regularisation. For ridge, scikit-learn's alpha is N / t.
        Only eigenvalues above about 1 / t are fitted, so the default suits standardised X.
    fit_intercept : bool
        Whether X and y are centred first.

    Attributes
    ----------
    coef_, intercept_
    """

    _accepts_sparse = False

    def __init__(
        self, filter: spectral.FilterLike = "ridge", t: float = 1.0, *, fit_intercept: bool = True
    ) -> None:
        self.filter = filter
        self.t = t
        self.fit_intercept = fit_intercept

    def _fit(self, X: Matrix, y: Array, precision: Precision) -> None:
        spectrum = spectral.SampleSpectrum(
            X, fit_intercept=self.fit_intercept, _precision=precision
        )
        coefs, intercepts = spectrum.path(y, [check.as_positive(self.t, "t")], self.filter)
        self.coef_, self.intercept_ = coefs[0], float(intercepts[0])


def _keywords(estimator: SqrtLasso | SquaredHingeSVC) -> dict[str, Any]:
    return {
        name: getattr(estimator, name) for name in ("fit_intercept", "solver", "tol", "max_iter")
    }
