"""Decide whether a hard problem has a solution, and find a witness when it has none."""

from dataclasses import replace

import numpy as np
from scipy.optimize import nnls

from ._certificate import CONSISTENT, accurate_shortfall
from ._design import row_norms
from ._norms import largest
from ._problem import NoSolution, Problem
from ._rounding import ROUNDINGS
from ._types import EPS, Array

# The rounding of X b excuses no clash beyond this share of the target, however large b is.
_LARGEST_EXCUSE = 1e-3
# A clash of this share of the target needs no second look.
_PLAIN_CLASH = 0.1


def consistent_part(problem: Problem, tol: float) -> Problem:
    """The equalities on independent rows. Raises NoSolution if the others clash with them.

    Rows that agree only to their rounding or to `tol` share the disagreement, by least squares.
    """
    basis, rhs = problem.space.basis, problem.rhs
    kept, dependent, combination = basis.independent, basis.dependent, basis.combination
    part, spread = independent_part(problem), np.abs(combination)

    def combined(sizes: Array) -> Array:
        return np.asarray(sizes[dependent] + spread @ sizes[kept])

    mismatch, top = rhs[dependent] - combination @ rhs[kept], np.abs(rhs).max()
    if (np.abs(mismatch) <= 1e3 * EPS * combined(np.abs(rhs))).all():
        return part
    # An offset in the target earns no more than its own rounding.
    rounding = ROUNDINGS * problem.target_epsilon * problem.rhs_size
    allowed = combined(max(tol, CONSISTENT, 2.0 * problem.projected) * np.abs(rhs) + rounding)
    if (np.abs(mismatch) <= allowed + _PLAIN_CLASH * top).all():
        # The combination is only as accurate as X is well conditioned, so apply it to a
        # residual. And y = X b carries the rounding of |X| |b|, which can be far above |y|.
        coef = problem.space.solve(rhs)
        if coef is not None and np.isfinite(coef).all():
            rest, terms = accurate_shortfall(problem, coef)
            rest -= problem.free.sum(axis=1) * part.best_offset(rest[kept])
            mismatch = rest[dependent] - combination @ rest[kept]
            allowed += np.minimum(ROUNDINGS * combined(terms), _LARGEST_EXCUSE * top)
    clashes = np.abs(mismatch) > allowed
    if clashes.any():
        # Of the clear clashes, the one with the fewest rows explains the most.
        strength = clashes * np.abs(mismatch) / np.where(allowed > 0, allowed, 1.0)
        clear = strength >= 1e-3 * strength.max()
        worst = np.argmin(np.where(clear, np.count_nonzero(spread, axis=1), np.inf))
        raise NoSolution(basis.dependency(int(worst)) * np.sign(mismatch[worst]))
    share = np.linalg.solve(np.eye(kept.size) + combination.T @ combination, mismatch @ combination)
    return replace(part, rhs=part.rhs + share)


def independent_part(problem: Problem) -> Problem:
    """The problem on a basis of its rows."""
    return problem.take_rows(problem.space.basis.independent, problem.space.independent_rows)


def misfit_beyond_rounding(problem: Problem, coef: Array, offset: float) -> float:
    """How far a point misses rows that had no say in it, relative to the largest row."""
    design, (sizes, rounding) = problem.design.unshifted, np.zeros((2, problem.shape[0]))
    for span in design.spans():
        block = abs(design.block(span))
        sizes += block @ np.abs(coef[span])
        rounding += block @ (np.abs(coef) * design.epsilon)[span]
    rounding += problem.target_epsilon * problem.rhs_size
    misfit = np.abs(problem.rhs - problem.design.matvec(coef) - problem.free.sum(axis=1) * offset)
    # A row may be small by nature, or only because centring took most of it away.
    reach = np.maximum(rounding.max(), design.row_scale * (rounding / design.row_scale).mean())
    excess = (misfit - ROUNDINGS**2 * reach).max()
    return float(excess / np.max(sizes + problem.rhs_size)) if excess > 0 else 0.0


def require_separable(problem: Problem) -> None:
    """Raise NoSolution if some w >= 0 has [A, F]'w = 0 and <rhs, w> > 0 (Farkas)."""
    span = problem.space.range
    sizes = row_norms(span.vectors) if span.rank else np.zeros(problem.shape[0])
    sizes[sizes == 0] = 1.0
    rows = span.vectors / sizes[:, None]
    rhs = problem.rhs / (sizes * span.row_units)
    rhs /= np.abs(rhs).max()
    try:
        witness = _nearest_witness(np.column_stack([rows, rhs]))
    except RuntimeError:
        return  # undecided: the methods will fail to certify a point if there is none
    witness[witness < 16 * EPS * witness.max()] = 0.0
    cancels = np.linalg.norm(witness @ rows) <= 64 * EPS * witness.sum()
    if (cancels or span.is_null(witness / sizes)) and (
        rhs @ witness > CONSISTENT * np.abs(rhs) @ witness
    ):
        raise NoSolution(witness / (sizes * span.row_units))


def _nearest_witness(rows: Array) -> Array:
    """argmin over w >= 0 of ‖rows'w - (0, ..., 0, 1)‖₂, on a growing set of the rows."""
    n, k = rows.shape
    target = np.append(np.zeros(k - 1), 1.0)
    chosen, witness = largest(rows[:, -1], 4 * k), np.zeros(n)
    while True:  # each round adds a row that is not yet chosen
        witness[chosen], distance = nnls(rows[chosen].T, target, maxiter=30 * (chosen.size + k))
        gains = rows @ (target - witness[chosen] @ rows[chosen])
        gains[chosen] = 0.0
        added = largest(gains, 2 * k)
        if distance <= 16 * EPS * witness.sum() or not gains.max() > 0:
            return witness
        chosen = np.union1d(chosen, added[gains[added] > 0])
