"""The square-root LASSO by active sets: given the support and its signs, it has a closed form.

Let the signed columns of the support be B = basis × triangle, and x > 0 their coefficients. At
the optimum every column of the support has the same correlation with the residual, `level`:

    B'residual = level 1,    level = width ‖residual‖₂.

With `lean` = triangle⁻ᵀ 1 and `fit` = basis'rhs, that gives

    x = triangle⁻¹ (fit - level lean),    level = width ‖rhs - basis fit‖₂ / √(1 - width² ‖lean‖²).

x moves towards that until an entry reaches zero and leaves. Then the columns whose correlation
passes the level join.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.linalg import solve_triangular

from .._base._norms import largest
from .._base._types import Array
from .._problem import Penalised, Point, Problem
from ._search import Monitor, Search

METHOD = "native:signed-supports"

# Beyond so many changes of support, the interior-point method is the faster.
_MAX_STEPS = 50
# A pivot below this share of the largest marks a dependent column.
_DEPENDENT = 1e-12
# A residual below this share of the target has no direction left to serve as the dual.
_INTERPOLATES = 1e-9


def signed_supports(problem: Problem, search: Search) -> Iterator[Point]:
    if point := descend(problem, np.zeros(problem.shape[1]), search.monitor):
        yield point


def descend(problem: Problem, coef: Array, monitor: Monitor) -> Point | None:
    """Descend from `coef`. None if the support grows long, or the residual vanishes."""
    assert isinstance(problem.loss, Penalised)
    (n, p), width, rhs = problem.shape, problem.loss.width, problem.free.remove(problem.rhs)
    support = np.flatnonzero(coef)
    signs, x = np.sign(coef[support]), np.abs(coef[support])
    longest_support = min(max(n // 2, support.size + 2), n - 1 - problem.free.count)
    for _ in range(_MAX_STEPS):
        residual = rhs
        if support.size > longest_support:
            break
        if support.size:
            block = problem.design.columns(support, signs)
            basis, triangle = np.linalg.qr(problem.free.remove(block))
            if not np.abs(triangle.diagonal()).min() > _DEPENDENT * np.abs(triangle).max():
                break
            lean = solve_triangular(triangle, np.ones(x.size), trans="T", check_finite=False)
            fit, discriminant = rhs @ basis, 1 - width**2 * (lean @ lean)
            residual = rhs - basis @ fit
            if discriminant > 0:
                level = width * np.linalg.norm(residual) / math.sqrt(discriminant)
                step, length = solve_triangular(triangle, fit - level * lean) - x, 1.0
                residual = residual + level * (basis @ lean)
            else:  # with these signs the objective falls without end, so one of them must change
                step, length = -solve_triangular(triangle, lean), math.inf
            limits = np.where(step < 0, x / -step, np.inf)
            x = x + min(limits.min(), length) * step
            if limits.min() < length:
                kept = limits > limits.min()
                support, signs, x = support[kept], signs[kept], x[kept]
                continue
        size = np.linalg.norm(residual)
        if not size > _INTERPOLATES * np.linalg.norm(rhs):
            break
        z = problem.design.rmatvec(residual)
        excess = np.abs(z) / (width * size) - 1
        excess[support] = 0.0
        monitor.record(METHOD, max(excess.max(), 0.0))
        broken = int(np.count_nonzero(excess > 1e-3 * monitor.tol))
        if not broken or monitor.exhausted:
            coef = np.zeros(p)
            coef[support] = signs * x
            return Point(coef, residual, METHOD)
        added = largest(excess, min(broken, 4 + support.size // 2))
        support, signs = np.append(support, added), np.append(signs, np.sign(z[added]))
        x = np.append(x, np.zeros(added.size))
    return None
