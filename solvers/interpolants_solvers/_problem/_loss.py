"""What a problem asks of its residual r = rhs - A b - F c, or with a hinge of r's positive part.

A loss may add entries to b inside the norm. It then adds as many to A'λ inside the dual norm.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from .._base._norms import lq_norm
from .._base._types import EPS, Array

_NONE = np.empty(0)
# A norm within this factor of the radius may be the same number, computed another way.
_SAME_NORM = 1 + 16 * EPS


@dataclass(frozen=True)
class Loss(ABC):
    """With a `hinge`, only shortfalls count, and the multipliers λ are not negative."""

    hinge: bool = False

    # Whether it constrains the residual, and so may leave no solution.
    is_constraint: ClassVar[bool] = True
    # Whether it involves ‖r‖₂, so that all rows must be scaled alike.
    is_euclidean: ClassVar[bool] = False

    def counted(self, shortfall: Array) -> Array:
        """The part of the residual that counts."""
        return np.maximum(shortfall, 0.0) if self.hinge else shortfall

    def violation(self, shortfall: Array) -> Array:
        """The least change of the fit that would satisfy the constraint."""
        return self.counted(shortfall) if self.is_constraint else 0 * shortfall

    def entries(self, shortfall: Array) -> Array:
        """What joins b inside the norm."""
        return _NONE

    def dual_entries(self, dual: Array) -> Array:
        """What joins A'λ inside the dual norm."""
        return _NONE

    def net_target(self, rhs: Array, dual: Array) -> Array:
        """The target less the residual that is allowed against λ. The dual objective is <it, λ>."""
        return rhs

    def stretch(self, rhs: Array, shortfall: Array) -> float:
        """The least t >= 1 for which t times the fit satisfies the constraint; inf if none does."""
        if not self.counted(shortfall).any():
            return 1.0
        reached = float((1 - shortfall / rhs).min()) if self.hinge and (rhs > 0).all() else 0.0
        return 1 / reached if reached > 0 else math.inf

    def scaled(self, rows: float, target: float) -> Self:
        """The same loss once all rows are multiplied by `rows`, and the target also by `target`."""
        return self

    def objective(self, norm: float) -> float:
        """The caller's objective, which rises with the norm."""
        return norm

    def objective_slope(self, norm: float) -> float:
        """Its derivative, which turns a normalised λ into the caller's multipliers."""
        return 1.0

    @abstractmethod
    def conic(self, cp: Any, n: int) -> tuple[Any, list[Any], list[Any]]:
        """For cvxpy: the residual that it allows, its `entries`, and their constraints."""

    @abstractmethod
    def conic_dual(self, cp: Any, dual: Any) -> tuple[Any, list[Any], list[Any]]:
        """For cvxpy: what it takes off <rhs, λ>, its `dual_entries`, and their constraints."""


@dataclass(frozen=True)
class Exact(Loss):
    """r = 0."""

    def conic(self, cp: Any, n: int) -> tuple[Any, list[Any], list[Any]]:
        return np.zeros(n), [], []

    def conic_dual(self, cp: Any, dual: Any) -> tuple[Any, list[Any], list[Any]]:
        return 0.0, [], []


@dataclass(frozen=True)
class Ball(Loss):
    """‖r‖₂ <= radius."""

    radius: float = 1.0

    is_euclidean = True

    def violation(self, shortfall: Array) -> Array:
        length = lq_norm(shortfall, 2)
        return shortfall * (1 - self.radius / length if length > _SAME_NORM * self.radius else 0.0)

    def net_target(self, rhs: Array, dual: Array) -> Array:
        return rhs - dual / (lq_norm(dual, 2) or 1.0) * self.radius

    def stretch(self, rhs: Array, shortfall: Array) -> float:
        # The smaller root of ‖shortfall - s fit‖₂ = radius, in s = t - 1.
        fit, length = rhs - shortfall, lq_norm(shortfall, 2)
        excess, along = (length - self.radius) * (length + self.radius), float(shortfall @ fit)
        if excess <= 0:
            return 1.0
        discriminant = along * along - excess * float(fit @ fit)
        return 1 + excess / (along + discriminant**0.5) if along > 0 <= discriminant else math.inf

    def scaled(self, rows: float, target: float) -> Self:
        return replace(self, radius=self.radius * rows * target)

    def conic(self, cp: Any, n: int) -> tuple[Any, list[Any], list[Any]]:
        residual = cp.Variable(n)
        return residual, [], [cp.norm2(residual) <= self.radius]

    def conic_dual(self, cp: Any, dual: Any) -> tuple[Any, list[Any], list[Any]]:
        return self.radius * cp.norm2(dual), [], []


@dataclass(frozen=True)
class Penalised(Loss):
    """The objective is  factor ‖(b, ‖r‖₂ / width)‖^power.

    `name` and `parameter` are the caller's own, from which a proof takes the exact problem.
    """

    width: float = 1.0
    name: str = "surrogate"
    parameter: float = 1.0
    factor: float = 1.0
    power: int = 1

    is_constraint = False
    is_euclidean = True

    @classmethod
    def sqrt_lasso(cls, alpha: float) -> Self:
        return cls(False, alpha, "sqrt_lasso", alpha, factor=alpha)

    @classmethod
    def squared_hinge(cls, C: float) -> Self:
        return cls(True, math.sqrt(0.5 / C), "squared_hinge", C, factor=0.5, power=2)

    def entries(self, shortfall: Array) -> Array:
        return np.array([lq_norm(self.counted(shortfall), 2) / self.width])

    def dual_entries(self, dual: Array) -> Array:
        return np.array([self.width * lq_norm(dual, 2)])

    def scaled(self, rows: float, target: float) -> Self:
        return replace(self, width=self.width * rows)

    def objective(self, norm: float) -> float:
        return self.factor * float(np.power(norm, self.power))

    def objective_slope(self, norm: float) -> float:
        return self.factor * self.power * norm ** (self.power - 1)

    def conic(self, cp: Any, n: int) -> tuple[Any, list[Any], list[Any]]:
        residual, size = cp.Variable(n), cp.Variable(1)
        return residual, [size], [cp.norm2(residual) <= self.width * size]

    def conic_dual(self, cp: Any, dual: Any) -> tuple[Any, list[Any], list[Any]]:
        size = cp.Variable(1)
        return 0.0, [size], [self.width * cp.norm2(dual) <= size]
