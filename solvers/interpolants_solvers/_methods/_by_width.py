"""A radius, as the penalised problem whose residual has that length.

For q > 1 the length grows steadily with the width, so the width is a bracketed root. At the
optimum  ‖r‖₂^(q-1) / width^q = ‖b‖_q^(q-1) ‖λ‖₂,  which gives a first guess.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.optimize import brentq

from .._base._norms import lq_norm
from .._problem import Ball, Penalised, Point, Problem
from ._search import Search

METHOD = "native:by-width"

# The bracket widens from a factor of e by doubling its logarithm, so many times at most.
_WIDENINGS = 7
# Within this, the square of a width neither overflows nor vanishes.
_LOG_RANGE = 300


def by_width(problem: Problem, search: Search) -> Iterator[Point]:
    assert isinstance(problem.loss, Ball)
    radius = problem.loss.radius

    @cache
    def solved(log_width: float) -> Point:
        return search.solve(
            replace(
                problem,
                loss=Penalised(width=math.exp(min(max(log_width, -_LOG_RANGE), _LOG_RANGE))),
            )
        )

    def excess(log_width: float) -> float:
        if search.monitor.exhausted:
            return 0.0
        return float(
            np.log(lq_norm(problem.shortfall(solved(log_width).coef), 2) / radius + 1e-300)
        )

    dual = problem.starting_dual(None)
    level = np.log(problem.norm.dual(problem.design.rmatvec(dual)) + 1e-300)
    share = 1 / problem.norm.q
    near = float(level + (1 - share) * math.log(radius) - share * math.log(lq_norm(dual, 2)))
    if not math.isfinite(near):
        return
    side = -math.copysign(1.0, excess(near))
    for step in 2.0 ** np.arange(_WIDENINGS):
        if side * excess(far := near + side * step) >= 0:
            root = brentq(excess, near, far, xtol=search.monitor.aim, disp=False)
            yield solved(root)._replace(method=METHOD)
            return
        near = far
