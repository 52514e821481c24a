"""Margins of f = K a + c, found along the path of penalties, and certified on K.

With labels y, weights w and margins m = y f, the problems and their duals are

    hard margin      min √(a'K a),  with m >= 1            max Σ λ / √(v'K v)
    squared hinge    min a'K a / 2 + C Σ w (1 - m)₊²       max Σ λ - v'K v / 2 - Σ λ² / 4 C w

where λ >= 0 and v = y λ, and with an intercept Σ v = 0. At the optimum a = v. Each `Solution`
here has a as its `coef`, and c as its `intercept`.

As the penalty falls, a grows. If the kernel is nearly singular, rounding swamps K a before the path
ends, and the fit backs off to the last stage that can be evaluated.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np
from scipy.optimize import nnls

from interpolants_solvers import Solution
from interpolants_solvers.internal import (
    EPS,
    Array,
    HingePath,
    Options,
    PathStage,
    RidgeOnRows,
    product,
    regraded,
    rounding,
)

from .._fitting.kernel_gram import KernelGram, sparse_first

TOL = Options.tol
_METHOD = "hinge-path"


class BinaryProblem(ABC):
    """One class against the rest. `backed_off` turns True if rounding forced a smoother fit."""

    def __init__(self, gram: KernelGram, ridge: RidgeOnRows, y: Array) -> None:
        self.gram, self.y, self.weights, self.backed_off = gram, y, gram.roots**2, False
        self._on_rows = ridge
        self._path, self._steps = HingePath(ridge, y * gram.roots, y, self._count_step), 0

    @abstractmethod
    def solve(self) -> Solution:
        """A function that can be evaluated, and is no worse than zero."""

    @abstractmethod
    def certify(self, fit: Solution, scores: Array) -> Solution:
        """The fit with its bracket, residual and status, given its values at the points."""

    def _count_step(self, unsettled: float) -> bool:
        self._steps += 1
        return False

    def _as_solution(self, stage: PathStage | None) -> Solution:
        """Not yet certified. With no stage it is the best constant."""
        gram, coef = self.gram, np.zeros(self.y.size)
        intercept = float(gram.shares @ self.y) if gram.centred else 0.0
        support = np.arange(coef.size)
        if stage is not None:
            coef, support = stage.fit.coef * gram.roots, np.flatnonzero(stage.fit.coef)
            intercept = float(stage.fit.offsets.sum() / np.linalg.norm(gram.roots))
        return Solution(
            *(coef, intercept, self.y * coef),
            *(math.nan, 0.0, math.inf, math.inf, 0.0),
            status="rounding_limited",
            solver=f"native:{_METHOD}",
            n_iter=self._steps,
            support_vectors=support,
            route=(_METHOD,),
        )

    def _compact(self, fit: Solution) -> Solution:
        """Nearly the same function, by the least coefficients: none along a null direction of K."""
        self._on_rows.forget()  # the spectrum needs its room
        gram, U = self.gram, self.gram.spectrum.resolved.vectors
        coef = U @ (fit.coef / gram.roots @ U) * gram.roots
        return replace(fit, coef=coef, intercept=fit.intercept + gram.intercept(coef - fit.coef))

    def _scores(self, fit: Solution) -> Array:
        return product(self.gram.kernel, fit.coef) + fit.intercept

    def _loss(self, scores: Array) -> float:
        return float(self.weights @ np.maximum(1 - self.y * scores, 0.0) ** 2)

    def _judged(self, fit: Solution) -> Solution | None:
        """Certified; None if it cannot be evaluated. A score far past its margin may be noisy."""
        scores = self._scores(fit)
        can_evaluate = self.gram.can_evaluate(fit.coef, np.maximum(self.y * scores, 1.0))
        return self.certify(fit, scores) if can_evaluate else None

    def _feasible_dual(self, dual: Array) -> Array:
        """λ >= 0, and with an intercept the heavier class scaled down so that Σ y λ = 0."""
        dual, positive = np.maximum(dual, 0.0), self.y > 0
        if not self.gram.centred:
            return np.asarray(dual)
        totals = np.where(positive, dual[positive].sum(), dual[~positive].sum())
        return np.asarray(dual * (totals.min() / totals) if totals.min() > 0 else 0 * dual)


class HardMargin(BinaryProblem):
    """If no function that can be evaluated separates, the least norm at the least hinge loss."""

    def solve(self) -> Solution:
        stages = list(self._path.descent())
        fits = [self._as_solution(stage) for stage in stages]
        if stages[-1].alpha == 0 and (limit := self._judged(fits[-1])) and limit.converged:
            return limit
        judged = [self._judged(each) for fit in fits for each in (fit, self._compact(fit))]
        limits = judged[-2:] if stages[-1].alpha == 0 else []
        for candidates in limits, judged:
            if separators := [f for f in candidates if f and self.separates(self._scores(f))]:
                return min(separators, key=lambda fit: fit.gap)
        if limits and (limit := limits[-1]) and limit.converged:
            return limit
        self.backed_off, smoother = True, [self._as_solution(None), *filter(None, judged)]
        return min(smoother, key=lambda fit: self._loss(self._scores(fit)))

    def separates(self, scores: Array) -> bool:
        return bool((self.y * scores).min() >= 1 - TOL)

    def certify(self, fit: Solution, scores: Array) -> Solution:
        (square, error), margins = self.gram.squared_norm(fit.coef), self.y * scores
        value, upper, dual = math.sqrt(square), math.sqrt(square + error), fit.dual
        if self.separates(scores):
            residual = max(1 - margins.min(), 0.0)
            least = (margins - self.gram.arithmetic(fit.coef, fit.intercept)).min()
            upper /= min(least, 1.0)
            dual = self._feasible_dual(dual)
            dual = dual / (math.sqrt(sum(self.gram.squared_norm(self.y * dual))) or 1.0)
            lower = _below(value, _pairing(dual, fit.intercept))
        elif self.backed_off:  # a function that misses the least loss bounds nothing
            lower, upper, dual = 0.0, math.inf, dual / (value or 1.0)
            residual = self._slopes(margins)
        else:  # it is the least norm that has these margins, since a is made of their rows
            lower, dual = math.sqrt(max(square - error, 0.0)), dual / (value or 1.0)
            residual = self._slopes(margins)
        return regraded(
            fit,
            TOL,
            dual=dual,
            value=value,
            lower=float(min(lower, value)),
            upper=float(upper),
            residual=float(residual),
        )

    def witness(self) -> Array | None:
        """A w >= 0 with K (y w) = 0, and with an intercept Σ y w = 0; None if none is found."""
        conditions, scales = self.gram.null_conditions()
        matrix = np.vstack([conditions * self.y, np.ones_like(scales)])
        try:
            found = nnls(matrix, np.append(np.zeros(len(conditions)), 1.0))[0]
        except RuntimeError:  # out of iterations
            return None
        for witness in map(self._feasible_dual, scales * sparse_first(found)):
            if self.gram.annihilates(self.y * witness):
                return np.asarray(witness / witness.max())
        return None

    def _judged(self, fit: Solution) -> Solution | None:
        """If it separates, it is scaled to a least margin of 1, however the sum is rounded."""
        scores, room = self._scores(fit), self.gram.arithmetic(fit.coef, fit.intercept)
        if (least := float((self.y * scores - room).min())) > 0:
            stretched = replace(fit, coef=fit.coef / least, intercept=fit.intercept / least)
            if found := super()._judged(stretched):
                return found
        return super()._judged(fit)

    def _slopes(self, margins: Array) -> float:
        """The largest slope of the loss beyond rounding, as a share of that slope's terms."""
        gram, pull = self.gram, self.y * self.weights * np.maximum(1 - margins, 0.0)
        terms = self.weights * (1 + np.abs(margins)) * (margins < 1 + TOL)
        sizes = gram.lengths * (gram.lengths @ terms)
        shares = np.abs(gram.kernel @ pull) / np.where(sizes > 0, sizes, 1.0)
        shares = np.maximum(shares - gram.entry_rounding, 0.0)
        return max(float(shares.max()), abs(pull.sum()) / terms.sum() if gram.centred else 0.0)


class SquaredHinge(BinaryProblem):
    """The squared hinge loss, at the cost C."""

    def __init__(self, gram: KernelGram, ridge: RidgeOnRows, y: Array, C: float) -> None:
        super().__init__(gram, ridge, y)
        self.C, self._ridge = C, 0.5 / C / self.weights

    def solve(self) -> Solution:
        fits = [self._as_solution(stage) for stage in self._path.descent(0.5 / self.C)]
        if (exact := self._judged(fits[-1])) and exact.converged:
            return exact
        own = list(filter(None, [exact, self._judged(self._compact(fits[-1]))]))
        smoother = [self._as_solution(None), *fits[:-1], *map(self._compact, fits[:-1])]
        best = min([*own, *filter(None, map(self._judged, smoother))], key=lambda fit: fit.upper)
        self.backed_off = best not in own
        return best

    def certify(self, fit: Solution, scores: Array) -> Solution:
        square, error = self.gram.squared_norm(fit.coef)
        room = self.gram.arithmetic(fit.coef, fit.intercept)
        value = square / 2 + self.C * self._loss(scores)
        upper = (square + error) / 2 + self.C * self._loss(scores - self.y * room)
        dual = self._feasible_dual(fit.dual)
        spent = sum(self.gram.squared_norm(self.y * dual)) + float(self._ridge * dual @ dual)
        pairing = _pairing(dual, fit.intercept)
        lower = _below(value, pairing * (pairing / (2 * spent or 1.0)))  # at the best multiple of λ
        return regraded(fit, TOL, dual=dual, value=value, lower=lower, upper=upper, residual=0.0)


def _below(value: float, bound: float) -> float:
    """A dual bound passes the value only if rounding left K indefinite. That is a gap too."""
    return max(value - abs(value - bound), 0.0)


def _pairing(dual: Array, intercept: float) -> float:
    """Σ λ, less its rounding and what an intercept gains from the rounding of Σ y λ = 0."""
    return max(float(dual.sum()) * (1 - rounding.ROUNDINGS * EPS * (1 + abs(intercept))), 0.0)
