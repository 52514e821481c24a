"""The iterate of the interior-point method, and Newton's step from it.

At the optimum b and z = A'λ are tied by z = sign(b) |b|^(q-1). Whichever of the two has
its exponent e in [1, 2] (b for q <= 2, else z) is called x, the other g, and x is split as
plus - minus with both parts positive:

    parts^(e-1) - signs g = slacks >= 0,    parts * slacks = μ.

For e near 1 the powers barely change, so q = 1.0001 and q = 3000 behave like the linear
programmes q = 1 and q = inf, which are the case e = 1. Linearised, each part moves by

    d_parts = response * (signs dg + mismatch + μ / parts),

with  response = parts / ((e - 1) parts^(e-1) + slacks)  and  mismatch = signs g - parts^(e-1).
Summing the two parts gives  db = weights dz + shift,  and the rows then give the normal equations
(A diag(weights) A' + stiffness) dλ + F dc = rest. A hinge has a `surplus` on each row, and
stiffness = surplus / λ.

A penalised problem has one more entry in b and in z: t >= ‖r‖₂ / width and ζ >= width ‖λ‖₂.

A radius makes the target rhs - radius λ / ‖λ‖₂, whose derivative joins the normal equations.

A positive b has no minus part for q <= 2. For q > 2, the minus part of z has no power.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._base._types import EPS, Array
from .._linalg._normal_equations import NormalEquations
from .._problem import Ball, Norm, Penalised, Problem
from . import _lorentz

_SIGNS = np.array([[1.0], [-1.0]])

# Up to this many entries, A is kept dense so that QR can rescue a failing Cholesky.
_QR_ENTRIES = 2**22
# A relative pivot below this has lost enough digits to need refinement.
_DELICATE_PIVOT = 1e-3
# Above this one, a Gram matrix in single precision still gives three digits of the step.
_ROBUST_PIVOT = 0.05


def cone_width(problem: Problem) -> float:
    """The width of a penalised residual, which lives in a cone; 0 if there is none."""
    return problem.loss.width if isinstance(problem.loss, Penalised) else 0.0


def part_signs(norm: Norm) -> Array:
    """A column with the sign of each part."""
    return _SIGNS[:1] if norm.positive and norm.q <= 2 else _SIGNS


def part_powers(norm: Norm, parts: Array) -> tuple[float, Array | float]:
    """e - 1, and parts^(e-1)."""
    exponent = min(norm.q, norm.dual_q) - 1
    powers = parts**exponent if exponent else 1.0
    return exponent, powers * np.maximum(_SIGNS, 0.0) if norm.positive and norm.q > 2 else powers


def net(parts: Array) -> Array:
    """plus - minus."""
    return np.asarray(parts[0] - parts[1] if len(parts) == 2 else parts[0])


# Changes to the aims of parts * slacks, and of surplus * dual.
Shifts = tuple[Array | float, Array | float]


class State(NamedTuple):
    """An iterate, or a step between two."""

    parts: Array  # rows plus and minus
    slacks: Array
    coef: Array
    correlations: Array
    dual: Array
    offsets: Array  # the multipliers of the free columns
    surplus: Array  # of each row over its target; empty for equalities
    residual: Array  # r / width; empty for hard problems

    def moved(self, step: State, lengths: tuple[float, float], splits_coef: bool) -> State:
        """Move the variables that go with b by one length, and those with λ by the other."""
        primal, dual = lengths
        split = lengths if splits_coef else (dual, primal)
        each = (*split, primal, dual, dual, primal, primal, primal)
        return State(*(v + t * d for v, d, t in zip(self, step, each, strict=True)))

    def scale(self, splits_coef: bool) -> float:
        """τ, the multiple of the target that the iterate fits."""
        return 1.0 if splits_coef else -float(self.offsets[-1])

    def cones(self, width: float) -> tuple[Array, Array]:
        primal = np.append(self.coef[-1], self.residual)
        return primal, np.append(self.correlations[-1], -width * self.dual)

    def complementarity(self, width: float) -> float:
        total = float(np.vdot(self.parts, self.slacks))
        if self.surplus.size:
            total += float(self.surplus @ self.dual)
        return float(total + np.vdot(*self.cones(width)) if width else total)

    def longest_moves(self, step: State, width: float, splits_coef: bool) -> tuple[float, float]:
        """The longest primal and dual moves along `step` that stay in the interior."""
        shrinks = [-(step.parts / self.parts).min(), -(step.slacks / self.slacks).min()]
        primal, dual = shrinks if splits_coef else shrinks[::-1]
        if self.surplus.size:
            primal = max(primal, -(step.surplus / self.surplus).min())
            dual = max(dual, -(step.dual / self.dual).min())
        if width:
            in_primal, in_dual = map(_lorentz.shrink, self.cones(width), step.cones(width))
            primal, dual = max(primal, in_primal), max(dual, in_dual)
        return 1 / max(primal, EPS), 1 / max(dual, EPS)


class Linearisation:
    """The optimality conditions at one state, reduced to normal equations in dλ and factored.

    `shortfall` is the rows' residual before their surplus; `imbalance` is that of `free`'λ.
    `single` asks for single precision, and stays set if the system could bear it.
    """

    def __init__(
        self,
        problem: Problem,
        state: State,
        free: Array,
        shortfall: Array,
        imbalance: Array,
        single: bool,
    ) -> None:
        self._problem, self._state, self._free = problem, state, free
        self._shortfall, self._imbalance = shortfall, imbalance
        self._width, self._splits_coef = cone_width(problem), problem.norm.q <= 2
        self._signs, (exponent, powers) = (
            part_signs(problem.norm),
            part_powers(problem.norm, state.parts),
        )
        self._response = response = state.parts / (exponent * powers + state.slacks)
        self._mismatch = (
            self._signs * (state.correlations if self._splits_coef else state.coef) - powers
        )
        total = response[0] + response[1] if len(response) == 2 else response[0]
        self._weights = total if self._splits_coef else 1 / total
        self._stiffness = state.surplus / state.dual if problem.loss.hinge else None
        self._cone = _Cone(state, self._width, self._weights[-1]) if self._width else None
        self._curvature: _Curvature | None = self._cone
        if isinstance(problem.loss, Ball):
            length, scale = np.linalg.norm(state.dual), state.scale(self._splits_coef)
            self._curvature = _Curvature(
                state.dual / length, scale * problem.loss.radius / length, 0.0
            )
        self._factor = self._factorise(single)
        self.single = single and self._factor.smallest_pivot > _ROBUST_PIVOT
        if single and not self.single:
            self._factor = self._factorise(single=False)

    def step(
        self, target: float, predictor: State | None = None, shifts: Shifts = (0.0, 0.0)
    ) -> State:
        """Aim every product at `target` + `shifts`, less the second-order terms of `predictor`."""
        problem, state, response, cone = self._problem, self._state, self._response, self._cone
        p = problem.shape[1]
        aims = (
            target if predictor is None else target - predictor.parts * predictor.slacks + shifts[0]
        )
        aims = aims / state.parts
        drift = response * (self._mismatch + aims)
        shift = net(drift)  # so that db = weights dz + shift
        if not self._splits_coef:
            shift = self._weights * (state.correlations - net(state.parts) - shift)
        rest = self._shortfall - problem.design.matvec(shift[:p])
        d_surplus, d_residual = state.surplus, state.residual
        if problem.loss.hinge:
            second_order = 0.0 if predictor is None else predictor.surplus * predictor.dual
            d_surplus = (target - second_order + shifts[1]) / state.dual
            rest += d_surplus
        if cone is not None:
            d_zeta, d_residual = cone.drift(target, predictor, shift[-1])
            rest -= self._width * d_residual

        d_dual, d_offsets, d_z = self._solve(rest)
        if self._stiffness is not None:
            d_surplus = d_surplus - state.surplus - self._stiffness * d_dual
        if cone is not None:
            d_z = np.append(d_z, d_zeta + cone.zeta_slope @ d_dual)
            d_residual = d_residual + cone.times(d_dual) / self._width
        d_coef = self._weights * d_z + shift
        d_parts = response * (self._signs * (d_z if self._splits_coef else d_coef)) + drift
        d_slacks = aims - state.slacks * (1 + d_parts / state.parts)
        return State(d_parts, d_slacks, d_coef, d_z, d_dual, d_offsets, d_surplus, d_residual)

    def _solve(self, rest: Array) -> tuple[Array, Array, Array]:
        """dλ, the change of the offsets, and A' dλ."""
        design = self._problem.design
        x, c = self._factor.solve(rest, self._imbalance)
        z = design.rmatvec(x)
        d_dual, d_offsets, d_z = x, c, z
        for _ in range(2 if self._factor.smallest_pivot < _DELICATE_PIVOT else 0):
            # Refining against products with A recovers what forming its Gram matrix lost.
            rest = rest - design.matvec(self._weights[: z.size] * z) - self._free @ c
            if self._stiffness is not None:
                rest -= self._stiffness * x
            if self._curvature is not None:
                rest -= self._curvature.times(x)
            x, c = self._factor.solve(rest, self._imbalance - d_dual @ self._free)
            z = design.rmatvec(x)
            d_dual, d_offsets, d_z = d_dual + x, d_offsets + c, d_z + z
        return d_dual, d_offsets, d_z

    def _factorise(self, single: bool) -> NormalEquations:
        design, (n, p) = self._problem.design, self._problem.shape
        roots, weights = None, self._weights[:p]
        if single or n * p > _QR_ENTRIES or design.operator.has_cheap_gram:
            gram = design.gram(weights, single=single)
        else:
            roots = [design.columns(slice(None), np.sqrt(weights))]
            gram = roots[0] @ roots[0].T
        if self._curvature is not None:
            gram += self._curvature.matrix(1.0)
            roots = roots and [*roots, self._curvature.matrix(0.5)]
        return NormalEquations(gram, self._free, self._stiffness, roots)


class _Curvature:
    """How the residual answers to λ: by one factor `along` an axis, and by another `across` it."""

    def __init__(self, axis: Array, across: float, along: float) -> None:
        self._axis, self._across, self._along = axis, across, along

    def times(self, v: Array) -> Array:
        along = self._axis * (self._axis @ v)
        return np.asarray(self._across * (v - along) + self._along * along)

    def matrix(self, power: float) -> Array:
        across, along = np.power([self._across, self._along], power)
        matrix = np.outer((along - across) * self._axis, self._axis)
        matrix.flat[:: self._axis.size + 1] += across
        return matrix


class _Cone(_Curvature):
    """A penalised residual, eliminated: dr = times(dλ) + drift, and likewise dζ."""

    def __init__(self, state: State, width: float, weight: float) -> None:
        self._width = width
        self._scaling = _lorentz.Scaling(*state.cones(width))
        w, eta_squared = self._scaling.w, self._scaling.eta**2
        length = np.linalg.norm(w[1:])
        self._pivot = weight + eta_squared * (1 + 2 * length**2)
        self._coupling = 2 * eta_squared * w[0] * w[1:]
        self.zeta_slope = width * self._coupling / self._pivot
        across = width**2 * eta_squared
        along = across * (weight * (1 + 2 * length**2) + eta_squared) / self._pivot
        super().__init__(w[1:] / length if length > 0 else w[1:], across, along)

    def drift(self, target: float, predictor: State | None, shift: float) -> tuple[float, Array]:
        """dζ and d(r / width) at dλ = 0."""
        aim = np.zeros(self._axis.size + 1)
        aim[0] = target
        if predictor is not None:
            aim -= self._scaling.product(*predictor.cones(self._width))
        h = self._scaling.drift(aim)
        d_zeta = (h[0] - shift) / self._pivot
        return d_zeta, h[1:] - self._coupling * d_zeta
