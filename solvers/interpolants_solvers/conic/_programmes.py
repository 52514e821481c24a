"""The primal and the dual programme, as cvxpy sees them.

Scales and labels are folded into the matrix beforehand: multiplying the expression A @ b
can make cvxpy give HiGHS wrong bounds.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.utilities.power_tools import gm_constrs

from .._norms import conjugate
from .._problem import Point, Problem
from .._types import Array

# cvxpy's second-order form of a norm rounds 1/q to a fraction with this denominator at most.
_MAX_DENOMINATOR = 1024

_Programme = tuple[Any, Callable[[], tuple[Any, Any]]]


def solve_programme(
    problem: Problem,
    name: str,
    options: dict[str, Any],
    dual_form: bool,
    power_cones: bool,
    units: Array,
) -> tuple[Point, int]:
    """The back end's point, whatever it says of it, and its iterations. Zero if it has none.

    The programme's variable is b / units.
    """
    n, p = problem.shape
    q = problem.q if power_cones else _representable(problem.q)
    programme, read = (_dual if dual_form else _primal)(problem, q, power_cones, units)
    # Step by step, since `solve` warns and raises where the certificate should judge, and
    # silencing it would change the warning filters under other threads.
    data, chain, inverse = programme.get_problem_data(name.upper(), solver_opts=options)
    raw = chain.solve_via_data(programme, data, warm_start=False, solver_opts=dict(options))
    _raise_if_interrupted(name, raw)
    solution = chain.invert(raw, inverse)
    n_iter = int(solution.attr.get(cp.settings.NUM_ITERS) or 0)
    if solution.status not in cp.settings.SOLUTION_PRESENT:
        return Point(np.zeros(p), np.zeros(n), name), n_iter
    programme.unpack(solution)
    coef, dual = read()
    return Point(units * _or_zeros(coef, p), _or_zeros(dual, n), name), n_iter


def _primal(problem: Problem, q: float, power_cones: bool, units: Array) -> _Programme:
    n, p = problem.shape
    coef = cp.Variable(p)
    fit = problem.design.columns(slice(None), units) @ coef
    entries = cp.multiply(units / units.max(), coef)
    constraints = []
    if problem.free.size:
        fit = fit + problem.free @ cp.Variable(1)
    if problem.width:
        residual, size = cp.Variable(n), cp.Variable(1)
        fit, entries = fit + residual, cp.hstack([entries, size])
        constraints.append(cp.norm2(residual) <= problem.width * size)
    rows = fit >= problem.rhs if problem.inequality else fit == problem.rhs
    objective = cp.Minimize(_norm(entries, q, power_cones, constraints))
    sign = 1.0 if problem.inequality else -1.0  # cvxpy's multiplier of an equality is -λ

    def read() -> tuple[Any, Any]:
        return coef.value, None if rows.dual_value is None else sign * rows.dual_value

    return cp.Problem(objective, [rows, *constraints]), read


def _dual(problem: Problem, q: float, power_cones: bool, units: Array) -> _Programme:
    n, p = problem.shape
    dual, correlations = cp.Variable(n, nonneg=problem.inequality), cp.Variable(p)
    scaled = cp.multiply(units / units.max(), correlations)
    # Its multiplier is b. Against an expression, Python may swap the sides and so the sign.
    link = problem.design.columns(slice(None), units).T @ dual - scaled == 0
    entries, constraints = correlations, [link]
    if problem.free.size:
        constraints.append(problem.free.T @ dual == 0)
    if problem.width:
        size = cp.Variable(1)
        entries = cp.hstack([correlations, size])
        constraints.append(problem.width * cp.norm2(dual) <= size)
    constraints.append(_norm(entries, conjugate(q), power_cones, constraints) <= 1)
    programme = cp.Problem(cp.Maximize(problem.rhs @ dual), constraints)
    return programme, lambda: (link.dual_value, dual.value)


def _norm(entries: Any, q: float, power_cones: bool, constraints: list[Any]) -> Any:
    """A bound on ‖entries‖_q, which may add to `constraints`."""
    if q in (1, 2, math.inf):
        return cp.norm(entries, q)
    if power_cones:
        return cp.pnorm(entries, q, approx=False)
    # |x_j| <= share_j^(1/q) norm^(1 - 1/q). cvxpy's own pnorm is this, but comes with a warning.
    norm, sizes, shares = cp.Variable(), cp.Variable(entries.size), cp.Variable(entries.size)
    power = Fraction(1 / q).limit_denominator(_MAX_DENOMINATOR)
    constraints += [cp.abs(entries) <= sizes, cp.sum(shares) == norm]
    constraints += gm_constrs(sizes, [shares, norm * np.ones(entries.size)], (power, 1 - power))
    return norm


def _representable(q: float) -> float:
    """The nearest q that second-order cones can express. The certificate uses the true one."""
    reciprocal = Fraction(1 / q).limit_denominator(_MAX_DENOMINATOR)
    return float(1 / reciprocal) if reciprocal else math.inf


def _raise_if_interrupted(name: str, raw: Any) -> None:
    """SCS and ECOS swallow Ctrl-C and return a status, after which the next attempt would start."""
    if (name == "scs" and raw["info"]["status_val"] == -5) or (
        name == "ecos" and raw["info"]["exitFlag"] == -4
    ):
        raise KeyboardInterrupt


def _or_zeros(values: Any, size: int) -> Array:
    return np.zeros(size) if values is None else np.array(values, dtype=np.float64).reshape(size)
