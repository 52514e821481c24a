"""Any q: a primal-dual interior-point method with Mehrotra's predictor and corrector.

`_newton_step` has the optimality conditions. For q > 2 they fix no scale, so <rhs, λ> = 1
is imposed, and the right-hand side becomes one more free column, with multiplier -τ.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from .._base._norms import lq_norm
from .._base._types import Array, Indices
from .._problem import Point, Problem
from ._corner import corner
from ._newton_step import Linearisation, Shifts, State, cone_width, net, part_powers, part_signs
from ._search import Monitor, Search
from ._signed_supports import descend
from ._vertex import vertex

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
# Below this error the iterate is near the optimum, and each step should improve it.
_NEAR = 1e-4
# Within this factor of the aim, steps are taken in double precision.
_LAST_STEPS = 1e3
# A corrector costs two passes, which beside a factorisation is less the more rows there are.
_ROWS_A_CORRECTOR, _MOST_CORRECTORS = 150, 4
# It tries for a step this much longer, unless the step is long enough, and keeps each product
# within this factor of the target.
_LONGER, _LONG_ENOUGH, _BAND = 0.2, 0.9, 10.0


def interior_point(problem: Problem, search: Search) -> Iterator[Point]:
    start = None if search.start is None else search.start.dual
    solver = InteriorPoint(problem, start, search.monitor, corrects=True)
    solver.run(search.monitor.aim)
    yield finished(problem, solver.point, search.monitor)
    if problem.norm.q == 1 and problem.loss.is_euclidean:
        yield solver.point  # only an exact fit promises a vertex


def finished(problem: Problem, point: Point, monitor: Monitor) -> Point:
    """Trade an interior point of a linear programme for a vertex."""
    if problem.norm.q == math.inf and problem.is_interpolation:
        return corner(problem, point)
    if problem.norm.q != 1:
        return point
    point = vertex(problem, point)
    if problem.loss.is_euclidean and not (problem.loss.hinge or monitor.exhausted):
        return descend(problem, point.coef, monitor) or point
    return point


class InteriorPoint:
    """A solve in progress, which a working set can pause to look at the other columns.

    A working set should not ask for correctors: their long steps settle on the wrong columns.
    """

    def __init__(
        self, problem: Problem, start: Array | None, monitor: Monitor, corrects: bool = False
    ) -> None:
        self.problem, self._monitor = problem, monitor
        self._width, self._splits_coef = cone_width(problem), problem.norm.q <= 2
        self._signs = part_signs(problem.norm)
        self._pairings = np.append(np.zeros(problem.free.count), [] if self._splits_coef else [1.0])
        n, p = problem.shape
        self._single = n * n * p > _WORTH_SINGLE and not problem.design.operator.has_cheap_gram
        # Only a linear programme lets the primal and the dual take steps of their own lengths.
        self._is_linear = problem.norm.is_polyhedral and not problem.loss.is_euclidean
        wanted = corrects and not self._width
        self._correctors = min(n // _ROWS_A_CORRECTOR, _MOST_CORRECTORS) if wanted else 0
        self.state = self._start(problem.starting_dual(start))

    @property
    def point(self) -> Point:
        coef = self.state.coef[: self.problem.shape[1]] / self.state.scale(self._splits_coef)
        return Point(coef, self.state.dual, METHOD)

    def run(self, accuracy: float) -> None:
        """Iterate until the error is `accuracy` or stops falling, and keep the best state."""
        state, least, stale = self.state, math.inf, 0
        for _ in range(_MAX_STEPS):
            shortfall = self._shortfall(state)
            error = self._error(state, shortfall)
            stale += 1
            if error < least or least > _NEAR:  # far from the optimum the error may rise
                self.state, least, stale = state, error, 0
            if not error > accuracy or stale > _PATIENCE or self._monitor.exhausted:
                break
            self._monitor.record(METHOD, error)
            # The last steps must also clear the infeasibility that inexact ones leave.
            self._single &= error > min(_LAST_STEPS * accuracy, _NEAR)
            state = self._advance(state, shortfall)
            if not np.abs(state.dual).max() + np.abs(state.coef).max() < _DIVERGED:
                break

    def exchange(self, problem: Problem, kept: Indices, places: Indices, z: Array) -> None:
        """Carry on with other columns, for q <= 2: old column kept[i] is now at places[i].

        `z` is A'λ for the new problem. New columns enter as near the central path as they can.
        """
        state, p = self.state, self.problem.shape[1]
        if self._width:
            z, kept, places = np.append(z, 0.0), np.append(kept, p), np.append(places, z.size)
        level = problem.norm.attraction(state.correlations).max()
        product = np.mean(state.parts * state.slacks)
        slacks = np.maximum(
            np.abs(level - self._signs * z), np.quantile(state.slacks.min(axis=0), 0.5)
        )
        parts = product / slacks
        parts[:, places], slacks[:, places] = state.parts[:, kept], state.slacks[:, kept]
        z[places] = state.correlations[kept]
        self.problem = problem
        self.state = state._replace(parts=parts, slacks=slacks, coef=net(parts), correlations=z)

    def _start(self, dual: Array) -> State:
        """A well-centred point on the scale of the least-squares fit along A'λ.

        Its shares only keep every variable clear of its bound, and the method is not sensitive
        to them.
        """
        problem = self.problem
        exponent = min(problem.norm.q, problem.norm.dual_q) - 1
        if problem.loss.hinge:
            dual = dual + 0.1 * dual.mean()
        z = np.append(problem.design.rmatvec(dual), 2 * problem.loss.dual_entries(dual))
        sizes = np.abs(z) + 1e-8 * problem.design.row_bound.max() * lq_norm(dual, 2)
        if self._splits_coef:
            coef = z / (sizes @ sizes)
            spread = sizes.mean() / (sizes @ sizes)
            if self._width:
                coef[-1] = max(coef[-1], spread)
            parts = np.maximum(self._signs * coef, 0.0) + spread
            coef = net(parts)
            shrink = 0.95 / (sizes / parts.max(axis=0) ** exponent).max()
            dual, z = shrink * dual, shrink * z
            slacks, offsets = parts**exponent - self._signs * z, 0 * self._pairings
        else:
            spread = 0.5 * sizes.mean()
            parts = np.maximum(self._signs * z, 0.0) + spread
            coef = spread**exponent * z / (np.abs(z) + spread)
            offsets, powers = -self._pairings * (coef @ z), part_powers(problem.norm, parts)[1]
            if problem.norm.positive:
                coef = (coef + spread**exponent) / 2
            slacks = powers - self._signs * coef
        surplus = np.mean(parts * slacks) / dual if problem.loss.hinge else np.empty(0)
        residual = np.zeros(dual.size if self._width else 0)
        return State(parts, slacks, coef, z, dual, offsets, surplus, residual)

    def _free(self, state: State) -> Array:
        free, problem = self.problem.free.matrix, self.problem
        if self._splits_coef:
            return free
        return np.column_stack([free, problem.loss.net_target(problem.rhs, state.dual)])

    def _shortfall(self, state: State) -> Array:
        problem = self.problem
        rest = (
            -problem.design.matvec(state.coef[: problem.shape[1]])
            - self._free(state) @ state.offsets
        )
        if self._width:
            rest -= self._width * state.residual
        return (
            rest + problem.loss.net_target(problem.rhs, state.dual) if self._splits_coef else rest
        )

    def _error(self, state: State, shortfall: Array) -> float:
        problem, scale = self.problem, state.scale(self._splits_coef)
        pairing = problem.pairing(state.dual) * scale
        if not (pairing > 0 and scale > 0):
            return 1.0
        norms = lq_norm(state.coef, problem.norm.q) * problem.norm.dual(state.correlations)
        size = scale * np.abs(problem.rhs).max()
        if problem.loss.hinge:
            shortfall = (shortfall + state.surplus) * size / (size + state.surplus)
        gap = max(state.complementarity(self._width) / pairing, abs(norms / pairing - 1))
        return float(max(gap, np.abs(shortfall).max() / size))

    def _advance(self, state: State, shortfall: Array) -> State:
        width = self._width
        free = self._free(state)
        imbalance = self._pairings - state.dual @ free
        newton = Linearisation(self.problem, state, free, shortfall, imbalance, self._single)
        self._single = newton.single
        predictor = newton.step(0.0)
        now = state.complementarity(width)
        predicted = self._move(state, predictor, 1.0).complementarity(width)
        pairs = state.parts.size + state.surplus.size + (width > 0)
        target = min(predicted / now, 1.0) ** 3 * now / pairs
        step = newton.step(target, predictor)
        shifts: Shifts = 0.0, 0.0
        # Gondzio's correctors: pull the products that a longer step would leave far out of line.
        for _ in range(self._correctors):
            lengths = self._lengths(state, step, 1.0)
            if min(lengths) > _LONG_ENOUGH:
                break
            primal, dual = (min(length + _LONGER, 1.0) for length in lengths)
            trial = state.moved(step, (primal, dual), self._splits_coef)
            products = trial.parts * trial.slacks, trial.surplus * trial.dual[: trial.surplus.size]
            band = target / _BAND, target * _BAND
            pulls = [np.maximum(np.clip(each, *band) - each, -band[1]) for each in products]
            shifts = shifts[0] + pulls[0], shifts[1] + pulls[1]
            corrected = newton.step(target, predictor, shifts)
            if sum(self._lengths(state, corrected, 1.0)) < sum(lengths) + 0.1 * _LONGER:
                break
            step = corrected
        return self._move(state, step, _STEP_FRACTION)

    def _lengths(self, state: State, step: State, fraction: float) -> tuple[float, float]:
        longest = state.longest_moves(step, self._width, self._splits_coef)
        primal, dual = (min(fraction * length, 1.0) for length in longest)
        return (primal, dual) if self._is_linear else (min(primal, dual),) * 2

    def _move(self, state: State, step: State, fraction: float) -> State:
        return state.moved(step, self._lengths(state, step, fraction), self._splits_coef)
