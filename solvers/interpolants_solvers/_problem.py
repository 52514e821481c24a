"""The one problem that every public function reduces to."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from ._design import Design
from ._norms import conjugate, lq_norm
from ._rowspace import RowSpace
from ._solution import Progress
from ._types import EPS, Array, Indices, Matrix


class Point(NamedTuple):
    """A method's answer, unjudged. The dual may have any positive scale."""

    coef: Array
    dual: Array
    method: str

    def on_rows(self, rows: Indices, n: int) -> "Point":
        """The point in a problem of n rows, of which it knew only `rows`."""
        dual = np.zeros(n)
        dual[rows] = self.dual
        return self._replace(dual=dual)


class NoSolution(Exception):
    """Carries a witness of infeasibility up to the caller's coordinates."""

    def __init__(self, witness: Array) -> None:
        self.witness = witness


@dataclass(frozen=True, eq=False)
class Problem:
    """min ‖(b, ‖r‖₂ / width)‖_q  subject to  A b + F c + r = rhs  (>= rhs if `inequality`).

    A width of 0 makes the problem hard: r = 0. The dual is

        max <rhs, λ>  subject to  ‖(A'λ, width ‖λ‖₂)‖_q' <= 1,  F'λ = 0  (and λ >= 0).

    F is the intercept's column, or has no columns. `rhs_size` is |rhs| before centring,
    the scale on which the caller's rounding, `target_epsilon`, lives. Where the target is
    rounding that stands for zero, `excused` holds its size: a miss by so much is no violation.
    A `projected` target is known to be consistent.
    """

    space: RowSpace
    rhs: Array
    rhs_size: Array
    q: float
    inequality: bool = False
    width: float = 0.0
    target_epsilon: float = EPS
    excused: Array | float = 0.0
    projected: bool = False

    @property
    def design(self) -> Design:
        return self.space.design

    @property
    def free(self) -> Array:
        return self.space.free

    @property
    def shape(self) -> tuple[int, int]:
        return self.space.design.shape

    @property
    def dual_q(self) -> float:
        return conjugate(self.q)

    def take_rows(self, rows: Indices, space: RowSpace | None = None) -> "Problem":
        """The problem on some of its rows, whose `space` may be at hand already."""
        space = space or self.space.take_rows(rows)
        excused = np.broadcast_to(self.excused, self.rhs.shape)[rows]
        return replace(
            self, space=space, rhs=self.rhs[rows], rhs_size=self.rhs_size[rows], excused=excused
        )

    def with_matrix(self, matrix: Matrix) -> "Problem":
        """The problem on other columns."""
        return replace(self, space=RowSpace(Design.of(matrix), self.free))

    def with_slack(self, entries: Array, slack_entry: float) -> Array:
        """The vector whose norm counts: soft problems have one entry more."""
        return np.append(entries, slack_entry) if self.width else entries

    def dual_norm(self, correlations: Array, dual: Array) -> float:
        """‖(A'λ, width ‖λ‖₂)‖_q', given A'λ."""
        return lq_norm(self.with_slack(correlations, self.width * lq_norm(dual, 2)), self.dual_q)

    def objective(self, coef: Array, violation: Array) -> float:
        slack = lq_norm(violation, 2) / self.width if self.width else 0.0
        return lq_norm(self.with_slack(coef, slack), self.q)

    def violation(self, shortfall: Array) -> Array:
        """The part of rhs - A b - F c that breaks the constraints."""
        return np.maximum(shortfall, 0.0) if self.inequality else shortfall

    def best_offset(self, shortfall: Array) -> float:
        """The intercept c that leaves the least violation in `shortfall` - F c."""
        if not self.free.size:
            return 0.0
        column = self.free[:, 0]
        if not self.inequality:
            return float(column @ shortfall / (column @ column))
        breaks = shortfall / column
        at_least, at_most = breaks[column > 0], breaks[column < 0]
        if not (at_least.size and at_most.size):
            return float(at_least.max() if at_least.size else at_most.min())
        low, high = float(at_most.min()), float(at_least.max())

        def pull(c: float) -> float:
            return float(column @ np.maximum(shortfall - column * c, 0.0))

        if not pull(low) > 0 > pull(high):
            return (low + high) / 2
        return float(brentq(pull, low, high, xtol=EPS * (high - low), disp=False))

    def shortfall(self, coef: Array, exact_rows: Indices | None = None) -> Array:
        """rhs - A b - F c, at the best c; or at the c that best fits `exact_rows` exactly."""
        rest = self.rhs - self.design.matvec(coef) if coef.any() else self.rhs
        if not self.free.size:
            return rest.copy()
        column = self.free[:, 0]
        if exact_rows is None:
            return rest - column * self.best_offset(rest)
        part = column[exact_rows]
        return np.asarray(rest - column * (part @ rest[exact_rows] / (part @ part)))

    def feasible_dual(self, dual: Array) -> Array:
        """A nearby λ with F'λ = 0 and, for inequalities, λ >= 0."""
        if self.inequality:
            dual = np.maximum(dual, 0.0)
        if not self.free.size:
            return dual
        column = self.free[:, 0]
        if not self.inequality:
            return np.asarray(dual - column * (column @ dual / (column @ column)))
        pulls = column * dual
        up, down = pulls[column > 0].sum(), -pulls[column < 0].sum()
        if not min(up, down) > 0:
            return np.zeros_like(dual)
        return np.asarray(dual * min(up, down) / np.where(column > 0, up, down))

    def starting_dual(self, guess: Array | None) -> Array:
        """A feasible λ with <rhs, λ> = 1: along `guess` if it serves, else along the residual."""
        dual = np.zeros_like(self.rhs) if guess is None else self.feasible_dual(guess)
        if not self.rhs @ dual > 1e-6 * (np.abs(self.rhs) @ np.abs(dual)):
            dual = self.feasible_dual(self.shortfall(np.zeros(0)))
        return np.asarray(dual / (self.rhs @ dual))


@dataclass
class Monitor:
    """Counts iterations across methods, reports them, and enforces the caller's limit."""

    tol: float
    max_iter: int | None = None
    callback: Callable[[Progress], object] | None = None
    n_iter: int = field(default=0, init=False)
    # Methods nest, so their own limits multiply. This bounds them all together.
    budget: float = field(default=math.inf, init=False)

    @property
    def reached_max_iter(self) -> bool:
        return self.max_iter is not None and self.n_iter >= self.max_iter

    @property
    def exhausted(self) -> bool:
        return self.reached_max_iter or self.n_iter >= self.budget

    def record(self, method: str, gap: float, iterations: int = 1) -> None:
        self.n_iter += iterations
        if self.callback is not None:
            self.callback(Progress(method, self.n_iter, gap))
