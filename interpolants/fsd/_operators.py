"""𝒜 and ℬ: the cheapest way for the tail to absorb a residual."""

from __future__ import annotations

from typing import Self

from numpy.typing import ArrayLike

from interpolants_solvers import Solution
from interpolants_solvers.internal import MatrixLike, Options, System, check


class _Operator:
    def __init__(self, system: System, q: float, solver: str, tol: float) -> None:
        self._system, self._options = system, Options(solver, tol)
        self._q = check.as_exponent(q)

    @classmethod
    def _on(cls, system: System, q: float, solver: str, tol: float) -> Self:
        operator = cls.__new__(cls)
        _Operator.__init__(operator, system, q, solver, tol)
        return operator

    @property
    def q(self) -> float:
        """The exponent of the norm."""
        return self._q

    def __call__(self, mu: ArrayLike, *, warm_start: Solution | None = None) -> Solution:
        """The operator at μ: `coef` is its image, `value` that image's norm, `dual` is λ*[μ]."""
        return self._solve(mu, warm_start, dual_form=False)

    def solve_dual(self, mu: ArrayLike, *, warm_start: Solution | None = None) -> Solution:
        """max <μ, λ> over the dual ball; cvxpy is given this programme as it stands."""
        return self._solve(mu, warm_start, dual_form=True)

    def _solve(self, mu: ArrayLike, warm_start: Solution | None, dual_form: bool) -> Solution:
        system = self._system
        rhs, start = system.as_target(mu, "mu"), system.as_start(warm_start)
        return system.solve(rhs, self._q, self._options, start=start, dual_form=dual_form)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self._system.shape}, q={self._q:g})"


class InterpolationOperator(_Operator):
    """𝒜[μ] = argmin ‖ν‖_q  subject to  X_tail ν = μ.

    By duality ‖𝒜[μ]‖_q = max <μ, λ> subject to ‖X_tail'λ‖_q' <= 1, attained at λ*[μ].
    Validation, scaling and factorisations are kept between calls. X_tail is not copied, so
    do not change it while the operator is in use.

    Parameters
    ----------
    X_tail : array-like or sparse matrix of shape (N, p)
    q : float in [1, inf]
    fit_intercept : bool
        Whether a free constant may absorb part of μ.
    solver, tol
        As in `interpolants.min_norm`.

    Examples
    --------
    >>> A = InterpolationOperator([[1, 2]], q=1)
    >>> A([6]).coef, A([6]).dual
    (array([0., 3.]), array([0.5]))
    """

    def __init__(
        self,
        X_tail: MatrixLike,
        q: float,
        *,
        fit_intercept: bool = False,
        solver: str = "auto",
        tol: float = 1e-8,
    ) -> None:
        super().__init__(System(X_tail, fit_intercept=fit_intercept, name="X_tail"), q, solver, tol)


class MarginOperator(_Operator):
    """ℬ[μ] = argmin ‖ν‖_q  subject to  y_i <x_i, ν> >= μ_i,  over the rows x_i of X_tail.

    By duality ‖ℬ[μ]‖_q = max <μ, λ> subject to λ >= 0 and ‖X_tail'(y * λ)‖_q' <= 1. It is 0
    wherever μ <= 0, so it is not a norm. `y` holds labels -1 and +1; the other parameters
    are those of `InterpolationOperator`.
    """

    def __init__(
        self,
        X_tail: MatrixLike,
        y: ArrayLike,
        q: float,
        *,
        fit_intercept: bool = False,
        solver: str = "auto",
        tol: float = 1e-8,
    ) -> None:
        system = System(X_tail, y, labelled=True, fit_intercept=fit_intercept, name="X_tail")
        super().__init__(system, q, solver, tol)
