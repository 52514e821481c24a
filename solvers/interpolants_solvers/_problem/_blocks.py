"""What a norm or a loss brings to the interior-point method.

A block is a set of pairs of positive variables, whose products the method drives to zero. The
`primal` ones move with b, and the `dual` ones with λ. Aiming the products at `aims` makes Newton's
step of a loss's block linear in dλ:

    d(its part of the residual) = curvature dλ + drift.

To find the two terms, linearise that aim together with the equation that ties `dual` to λ. At q > 2
the method fits a multiple `Iterate.scale` of the target, and both terms carry that factor.
"""

from __future__ import annotations

from typing import NamedTuple, Self

from .._base._types import Array
from .._linalg._weighted_rows import Curvature as Curvature


class Step(NamedTuple):
    primal: Array
    dual: Array


class Start(NamedTuple):
    """λ, the mean product of the norm's pairs, and the loss's entries of b and of Aᵀλ."""

    dual: Array
    product: float
    entries: Array
    dual_entries: Array


class Iterate(NamedTuple):
    """λ, and the multiple of the target that is being fitted.

    The loss's entries of b will move by  weights * (the step of its dual entries) + shifts.
    """

    dual: Array
    scale: float
    weights: Array
    shifts: Array | float = 0.0


class Pairs:
    """Two arrays of one shape, positive in each entry. Another cone overrides all but `moved`."""

    def __init__(self, primal: Array, dual: Array) -> None:
        self.primal, self.dual, self.degree = primal, dual, primal.size

    def aims(self, target: float, predictor: Step | None) -> Array | float:
        """Each product's aim: the target, less the second-order term of the predictor."""
        return target if predictor is None else target - predictor.primal * predictor.dual

    def shrinkage(self, step: Step) -> tuple[float, float]:
        """The reciprocals of the longest primal and dual moves that stay in the interior."""
        if not self.degree:
            return 0.0, 0.0
        return -(step.primal / self.primal).min(), -(step.dual / self.dual).min()

    def after(self, step: Step, lengths: tuple[float, float]) -> Step:
        return Step(self.primal + lengths[0] * step.primal, self.dual + lengths[1] * step.dual)

    def moved(self, step: Step, lengths: tuple[float, float]) -> Self:
        moved = object.__new__(type(self))  # a copy, at a third of the cost of copy.copy
        vars(moved).update(vars(self))
        moved.primal, moved.dual = self.after(step, lengths)
        return moved


class Block(Pairs):
    """The pairs of a loss. The defaults are for one that has none."""

    def allowance(self, dual: Array) -> Array | float:
        """The residual that a constraint allows at present, if the scale is 1."""
        return 0.0

    def residual(self, dual: Array, scale: float) -> Array | float:
        """Its part of the residual."""
        return scale * self.allowance(dual)

    def curvature(self, at: Iterate) -> Curvature:
        """The matrix that multiplies dλ. `Curvature(d)` is the diagonal matrix of d."""
        raise NotImplementedError

    def drift(self, at: Iterate, aims: Array | float) -> Array | float:
        return 0.0

    def step(self, at: Iterate, aims: Array | float, d_dual: Array) -> Step:
        """The step of its own variables, given that of λ."""
        return Step(self.primal, self.dual)

    def next_scale(self, now: float, proposed: float) -> float:
        """The scale after a step. A block may hold it back: the next step mends the shortfall.

        Slacks do not carry the scale, so on tall data the method can stall if it falls quickly. A
        block of slacks should let it fall by no more than a quarter.
        """
        return proposed

    def entry_steps(self, step: Step) -> list[Array]:
        """The step of the entries that the loss adds to Aᵀλ."""
        return []
