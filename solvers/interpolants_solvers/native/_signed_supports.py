"""The square-root LASSO by active sets: given the support and its signs, it has a closed form."""

import math

import numpy as np
from scipy.linalg import solve_triangular

from .._norms import largest
from .._problem import Monitor, Point, Problem
from .._types import Array

METHOD = "native:signed-supports"

# Beyond so many changes of support, the interior-point method is the faster.
_MAX_STEPS = 50


def solve_by_signed_supports(problem: Problem, coef: Array, monitor: Monitor) -> Point | None:
    """Descend from `coef`. None if the support grows long, or the residual vanishes."""
    (n, p), width = problem.shape, problem.width
    unit = problem.free / np.linalg.norm(problem.free, axis=0)
    rhs = problem.rhs - unit @ (problem.rhs @ unit)
    support = np.flatnonzero(coef)
    signs, x = np.sign(coef[support]), np.abs(coef[support])
    longest_support = min(max(n // 2, support.size + 2), n - 1 - unit.shape[1])
    for _ in range(_MAX_STEPS):
        residual = rhs
        if support.size > longest_support:
            break
        if support.size:
            block = problem.design.columns(support, signs)
            basis, triangle = np.linalg.qr(block - unit @ (unit.T @ block))
            if not np.abs(triangle.diagonal()).min() > 1e-12 * np.abs(triangle).max():
                break
            tilt = solve_triangular(triangle, np.ones(x.size), trans="T", check_finite=False)
            fit, room = rhs @ basis, 1 - width**2 * (tilt @ tilt)
            residual = rhs - basis @ fit
            if room > 0:
                pull = width * np.linalg.norm(residual) / math.sqrt(room)
                step, length = solve_triangular(triangle, fit - pull * tilt) - x, 1.0
                residual = residual + pull * (basis @ tilt)
            else:  # with these signs the objective falls without end, so one of them must change
                step, length = -solve_triangular(triangle, tilt), math.inf
            limits = np.where(step < 0, x / -step, np.inf)
            x = x + min(limits.min(), length) * step
            if limits.min() < length:
                kept = limits > limits.min()
                support, signs, x = support[kept], signs[kept], x[kept]
                continue
        size = np.linalg.norm(residual)
        if not size > 1e-9 * np.linalg.norm(rhs):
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
