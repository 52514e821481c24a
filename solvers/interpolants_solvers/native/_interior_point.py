"""Any q: a primal-dual interior-point method with Mehrotra's predictor and corrector.

`_newton_step` has the optimality conditions. For q > 2 they fix no scale, so <rhs, λ> = 1
is imposed, and the right-hand side becomes one more free column, with multiplier -τ.
"""

import math

import numpy as np

from .._norms import lq_norm
from .._problem import Monitor, Point, Problem
from .._types import Array, Indices
from ._newton_step import SIGNS, Linearisation, State

METHOD = "native:interior-point"

_MAX_STEPS = 120
# Steps without a new best point after which rounding has taken over.
_PATIENCE = 10
# Iterates this large are running off along a ray, as they do on a working set that is too small.
_DIVERGED = 1e60
# The share of the way to the boundary that a step may take.
_STEP_FRACTION = 0.99
# From this many operations on, the Gram matrix is most of a step, so its precision matters.
_WORTH_SINGLE = 1e7


class InteriorPoint:
    """A solve in progress, which a working set can pause to look at the other columns."""

    def __init__(self, problem: Problem, start: Array | None, monitor: Monitor) -> None:
        self.problem, self._monitor = problem, monitor
        self._splits_coef = problem.q <= 2
        self._free, self._pairings = problem.free, np.zeros(problem.free.shape[1])
        if not self._splits_coef:
            self._free = np.column_stack([problem.free, problem.rhs])
            self._pairings = np.append(self._pairings, 1.0)
        n, p = problem.shape
        self._single = n * n * p > _WORTH_SINGLE and not problem.design.is_sparse
        self.state = self._start(problem.starting_dual(start))

    @property
    def point(self) -> Point:
        coef = self.state.coef[: self.problem.shape[1]] / self._scale(self.state)
        return Point(coef, self.state.dual, METHOD)

    def run(self, accuracy: float) -> None:
        """Iterate until the error is `accuracy` or stops falling, and keep the best state."""
        state, least, stale = self.state, math.inf, 0
        for _ in range(_MAX_STEPS):
            shortfall = self._shortfall(state)
            error = self._error(state, shortfall)
            stale += 1
            if error < least or least > 1e-4:  # far from the optimum the error may rise
                self.state, least, stale = state, error, 0
            if not error > accuracy or stale > _PATIENCE or self._monitor.exhausted:
                break
            self._monitor.record(METHOD, error)
            # The last steps must also clear the infeasibility that inexact ones leave.
            self._single &= error > 1e3 * accuracy or error > 1e-4
            state = self._advance(state, shortfall)
            if not np.abs(state.dual).max() + np.abs(state.coef).max() < _DIVERGED:
                break

    def exchange(self, problem: Problem, kept: Indices, places: Indices, z: Array) -> None:
        """Carry on with other columns, for q <= 2: old column kept[i] is now at places[i].

        `z` is A'λ for the new problem. New columns enter as near the central path as they can.
        """
        state, p = self.state, self.problem.shape[1]
        if problem.width:
            z, kept, places = np.append(z, 0.0), np.append(kept, p), np.append(places, z.size)
        level = np.abs(state.correlations).max()
        product = np.mean(state.parts * state.slacks)
        slacks = np.maximum(np.abs(level - SIGNS * z), np.quantile(state.slacks.min(axis=0), 0.5))
        parts = product / slacks
        parts[:, places], slacks[:, places] = state.parts[:, kept], state.slacks[:, kept]
        z[places] = state.correlations[kept]
        self.problem = problem
        self.state = state._replace(
            parts=parts, slacks=slacks, coef=parts[0] - parts[1], correlations=z
        )

    def _start(self, dual: Array) -> State:
        """A well-centred point on the scale of the least-squares fit along A'λ."""
        problem = self.problem
        bend = min(problem.q, problem.dual_q) - 1
        if problem.inequality:
            dual = dual + 0.1 * dual.mean()
        z = problem.with_slack(problem.design.rmatvec(dual), 2 * problem.width * lq_norm(dual, 2))
        sizes = np.abs(z) + 1e-8 * problem.design.row_bound.max() * lq_norm(dual, 2)
        if self._splits_coef:
            coef = z / (sizes @ sizes)
            spread = sizes.mean() / (sizes @ sizes)
            if problem.width:
                coef[-1] = max(coef[-1], spread)
            parts = np.maximum(SIGNS * coef, 0.0) + spread
            shrink = 0.95 / (sizes / parts.max(axis=0) ** bend).max()
            dual, z = shrink * dual, shrink * z
            slacks, offsets = parts**bend - SIGNS * z, 0 * self._pairings
        else:
            spread = 0.5 * sizes.mean()
            parts = np.maximum(SIGNS * z, 0.0) + spread
            coef = spread**bend * z / (np.abs(z) + spread)
            slacks, offsets = parts**bend - SIGNS * coef, -self._pairings * (coef @ z)
        surplus = np.mean(parts * slacks) / dual if problem.inequality else np.empty(0)
        residual = np.zeros(dual.size if problem.width else 0)
        return State(parts, slacks, coef, z, dual, offsets, surplus, residual)

    def _scale(self, state: State) -> float:
        return 1.0 if self._splits_coef else -state.offsets[-1]

    def _shortfall(self, state: State) -> Array:
        problem = self.problem
        rest = -problem.design.matvec(state.coef[: problem.shape[1]]) - self._free @ state.offsets
        if problem.width:
            rest -= problem.width * state.residual
        return rest + problem.rhs if self._splits_coef else rest

    def _error(self, state: State, shortfall: Array) -> float:
        problem, scale = self.problem, self._scale(state)
        pairing = float(problem.rhs @ state.dual) * scale
        if not (pairing > 0 and scale > 0):
            return 1.0
        norms = lq_norm(state.coef, problem.q) * lq_norm(state.correlations, problem.dual_q)
        size = scale * np.abs(problem.rhs).max()
        if problem.inequality:
            shortfall = (shortfall + state.surplus) * size / (size + state.surplus)
        gap = max(state.complementarity(problem.width) / pairing, abs(norms / pairing - 1))
        return float(max(gap, np.abs(shortfall).max() / size))

    def _advance(self, state: State, shortfall: Array) -> State:
        width = self.problem.width
        imbalance = self._pairings - state.dual @ self._free
        newton = Linearisation(self.problem, state, self._free, shortfall, imbalance, self._single)
        self._single = newton.single
        predictor = newton.step(0.0)
        now = state.complementarity(width)
        predicted = self._move(state, predictor, 1.0).complementarity(width)
        pairs = state.parts.size + state.surplus.size + (width > 0)
        step = newton.step(min(predicted / now, 1.0) ** 3 * now / pairs, predictor)
        return self._move(state, step, _STEP_FRACTION)

    def _move(self, state: State, step: State, fraction: float) -> State:
        problem = self.problem
        room = state.room(step, problem.width, self._splits_coef)
        primal, dual = (min(fraction * length, 1.0) for length in room)
        if problem.width or problem.q not in (1, math.inf):  # only a linear programme uncouples
            primal = dual = min(primal, dual)
        return state.moved(step, (primal, dual), self._splits_coef)
