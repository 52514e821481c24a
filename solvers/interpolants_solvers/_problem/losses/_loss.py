"""What a problem asks of its residual r = rhs - A b - F c.

The defaults are those of a constraint, that r lie in a convex set around 0. A penalty instead adds
entries to b inside the norm, and as many to Aᵀλ inside the dual norm.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ..._base._rounding import CONSISTENT, ROUNDINGS
from ..._base._types import Array, Indices
from ..._base._vectors import lq_norm
from ..._linalg._least_violation import least_violation
from ..._linalg._normal_equations import NormalEquations
from ..._linalg._rowspace import RowSpace
from .._blocks import Block, Start
from .._free import FreeColumns
from .._rows import Rows
from ..norms import Norm

_NO_ENTRIES = np.empty(0)


class Objective(NamedTuple):
    """The caller's own problem, for a proof: "norm" with a radius, or a penalty's parameter."""

    name: str = "norm"
    parameter: float = 0.0


class Loss(ABC):
    # What an error message says that a problem with this loss has.
    wording: ClassVar[str] = "a loss of its own"
    # Whether it constrains the residual, and so may leave no solution.
    is_constraint: ClassVar[bool] = True
    # Whether each row may be scaled by itself. The loss is then also that of a linear programme.
    is_rowwise: ClassVar[bool] = False
    # Splitting's first step for the residual, as a share of the diagonal of the Gram matrix.
    first_step: ClassVar[float] = 0.4
    # The length of residual that it is sure to allow.
    radius = 0.0

    # Its value, and its term in the dual.

    @abstractmethod
    def prox(self, residual: Array) -> Array:
        """The nearest residual that is allowed."""

    def violation(self, residual: Array) -> Array:
        """The least change of the fit that would satisfy the constraint."""
        return residual - self.prox(residual)

    def net_target(self, rhs: Array, dual: Array) -> Array:
        """The target less the allowed r of largest <r, λ>. The dual objective is <it, λ>."""
        return rhs

    def stretch(self, rhs: Array, residual: Array) -> float:
        """The least t >= 1 for which t times the fit is feasible; inf if none is known."""
        return math.inf if self.violation(residual).any() else 1.0

    def scaled(self, rows: float, target: float) -> Self:
        """The same loss once all rows are multiplied by `rows`, and the target also by `target`."""
        return self

    def entries(self, residual: Array) -> Array:
        """What joins b inside the norm."""
        return _NO_ENTRIES

    def dual_entries(self, dual: Array) -> Array:
        """What joins Aᵀλ inside the dual norm."""
        return _NO_ENTRIES

    def objective(self, norm: float) -> float:
        """The caller's objective, which rises with the norm."""
        return norm

    def objective_slope(self, norm: float) -> float:
        """Its derivative, which turns a normalised λ into the caller's multipliers."""
        return 1.0

    def exact_objective(self) -> Objective:
        raise ValueError(f"prove=True does not know the loss {type(self).__name__}.")

    # For the methods.

    def shrunk(self, residual: Array, entries: Array) -> Array:
        """Its part of splitting's prox, given what the norm's prox has left of its `entries`."""
        return self.prox(residual)

    def prox_slope(self, given: Array, shrunk: Array, reach: Array) -> Array | float:
        """The share of a change, of size `reach`, that its prox passes on. By rows if separable."""
        return lq_norm(shrunk, 2) / (lq_norm(given, 2) or 1.0)

    @abstractmethod
    def blocks(self, start: Start) -> list[Block]:
        """Its part of the interior-point method, at a point well inside."""

    @abstractmethod
    def conic(self, cp: Any, n: int) -> tuple[Any, list[Any], list[Any]]:
        """For cvxpy: the residual that it allows, its `entries`, and their constraints."""

    @abstractmethod
    def conic_dual(self, cp: Any, dual: Any) -> tuple[Any, list[Any], list[Any]]:
        """For cvxpy: what it takes off <rhs, λ>, its `dual_entries`, and their constraints."""

    def ridge(self, length_at: Callable[[float], float]) -> float | None:
        """At q = 2, the multiple of λ that the residual is, given its length at each multiple."""
        return None

    def level(self, rest_squared: float, slope_squared: float) -> float:
        """At q = 1, the correlation of the residual with each column of a given support."""
        raise NotImplementedError

    # When there is no solution.

    def witness(self, rows: Rows, norm: Norm, tol: float) -> Array | None:
        """A λ that seems to show the rows infeasible: the violation at its least."""
        if (residual := self.least_residual(rows, norm)) is None:
            return None
        violation, target = self.violation(residual), rows.target
        allowed = max(tol, CONSISTENT) * np.abs(rows.rhs) + ROUNDINGS * target.epsilon * target.size
        return violation if lq_norm(violation, 2) > lq_norm(allowed, 2) else None

    def least_residual(self, rows: Rows, norm: Norm) -> Array | None:
        return norm.least_residual(rows, self.prox)

    def refusal(self, name: str, obstacle: str, least: float) -> tuple[str, float | None]:
        """What no coefficients do, and the least residual if the caller should have it."""
        return f"satisfy {self}.", None

    # Both signs of the residual count here. `Hinge` overrides all of these.

    def labels(self, y: Any, n: int) -> Array | None:
        """The signs of the rows."""
        return None

    def two_sided(self) -> Loss:
        return self

    def counted(self, residual: Array) -> Array:
        """The part of the residual that counts."""
        return residual

    def worst(self, residual: Array, error: Array) -> Array:
        """The worst residual within `error` of this one."""
        return np.asarray(residual + np.copysign(error, residual))

    def offsets(self, free: FreeColumns, rest: Array, rows: Indices | None = None) -> Array:
        """The best c for a residual of rest - F c, judged on `rows`."""
        rows = np.arange(rest.size) if rows is None else rows
        return least_violation(free.matrix[rows], rest[rows], self.prox)

    def balanced(self, free: FreeColumns, dual: Array) -> Array:
        """A nearby λ that is allowed, and has Fᵀλ = 0."""
        return free.remove(dual)

    def interior(self, dual: Array) -> Array:
        """A nearby λ that is clear of any bound."""
        return dual

    def longest_move(self, dual: Array, step: Array) -> float:
        """The multiple of an allowed step of λ that is allowed too."""
        return math.inf

    def binding(self, dual: Array) -> Array:
        """For each row, how surely it is met exactly."""
        return np.ones_like(dual)

    def may_bind(self, residual: Array, room: Array | float) -> Indices:
        """The rows that have no more than this room to spare."""
        return np.arange(residual.size)

    def dual_minimum(self, space: RowSpace, rhs: Array, ridge: float = 0.0) -> Array | None:
        """argmin λᵀ(A Aᵀ + ridge I)λ / 2 - <rhs, λ>  over the allowed λ with Fᵀλ = 0."""
        return space.ridge_factor(ridge).solve(rhs)[0]

    def dual_step(self, hessian: Array, gradient: Array, free: Array, dual: Array) -> Array | None:
        """argmin dᵀH d / 2 + <gradient, d>  where λ + d is allowed and Fᵀd = 0; None on failure."""
        return NormalEquations(hessian.copy(), free).solve(-gradient)[0]

    def conic_rows(self, fit: Any, rhs: Array) -> tuple[Any, float]:
        """For cvxpy: the constraint on the rows, and the sign that makes its multiplier λ."""
        return fit == rhs, -1.0

    def conic_multipliers(self, cp: Any, n: int) -> Any:
        return cp.Variable(n, name="dual")


class Radial(Loss):
    """A loss that sees only the length of r, so that least squares serves it."""

    def offsets(self, free: FreeColumns, rest: Array, rows: Indices | None = None) -> Array:
        return free.fit(rest, rows)

    def least_residual(self, rows: Rows, norm: Norm) -> Array | None:
        return norm.least_residual(rows)
