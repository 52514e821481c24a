"""q = 2, where the dual is a quadratic in the Gram matrix:

    minimise  λ'(A A' + width² I)λ / 2 - <rhs, λ>  subject to  F'λ = 0;    then  b = A'λ.

A constraint has width 0, and a hinge adds λ >= 0. For a radius, width² is the `ridge` at which
the residual, ridge × λ, has that length.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import brentq

from .._base._norms import lq_norm
from .._linalg._normal_equations import NormalEquations
from .._problem import Ball, Penalised, Point, Problem
from ._nonnegative import nonnegative_minimum
from ._search import Search

METHOD = "native:gram"

# The rows have norms near 1, so every ridge that matters has a logarithm within this.
_LOG_RANGE = 200.0


def gram(problem: Problem, search: Search) -> Iterator[Point]:
    rhs, free, matrix = problem.rhs, problem.free.matrix, problem.space.gram
    penalised = isinstance(problem.loss, Penalised)
    if isinstance(problem.loss, Penalised):
        matrix = matrix + problem.loss.width**2 * np.eye(rhs.size)
    search.monitor.record(METHOD, 0.0)
    if problem.loss.hinge:
        dual = nonnegative_minimum(matrix, rhs, free)
    else:
        dual, _ = (NormalEquations(matrix, free) if penalised else problem.space.gram_factor).solve(
            rhs
        )
    if dual is not None:
        yield Point(problem.design.rmatvec(dual), dual, METHOD)


def gram_spectrum(problem: Problem, search: Search) -> Iterator[Point]:
    assert isinstance(problem.loss, Ball)
    (values, vectors), radius = problem.space.gram_spectrum, problem.loss.radius
    parts = problem.free.remove(problem.rhs) @ vectors

    def excess(log_ridge: float) -> float:
        return lq_norm(parts / (1 + values * math.exp(-log_ridge)), 2) - radius

    search.monitor.record(METHOD, 0.0)
    if excess(-_LOG_RANGE) < 0 < excess(_LOG_RANGE):
        ridge = math.exp(brentq(excess, -_LOG_RANGE, _LOG_RANGE, xtol=1e-14, disp=False))
        dual = problem.free.remove(vectors @ (parts / (values + ridge)))
        yield Point(problem.design.rmatvec(dual), dual, METHOD)


def ridge(problem: Problem, search: Search) -> Iterator[Point]:
    """With more rows than columns b = A'λ would cancel, so b itself is found, by least squares."""
    assert isinstance(problem.loss, Penalised)
    p = problem.shape[1]
    rows = np.hstack([problem.design.columns(), problem.free.matrix])
    stacked = np.vstack([rows, problem.loss.width * np.eye(p, rows.shape[1])])
    basis, triangle = np.linalg.qr(stacked)
    fit = problem.rhs @ basis[: len(rows)]
    search.monitor.record("native:ridge", 0.0)
    coef = solve_triangular(triangle, fit, check_finite=False)[:p]
    yield Point(coef, problem.rhs - basis[: len(rows)] @ fit, "native:ridge")
