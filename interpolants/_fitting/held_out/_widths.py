"""The widths at which a penalised fit is neither the interpolant nor the constant.

If the residual points along the unit vector v, the fit and the residual share the target as
(‖Aᵀv‖_q' / L)^q' to 1. At large widths v is the target's own direction. At small ones it is that of
the interpolant's dual, for which the one at q = 2 stands in.
"""

from __future__ import annotations

import numpy as np

from interpolants_solvers.internal import Array, HingePath, conjugate, lq_norm, product

from ..gram import Gram, LinearGram
from ..model import solutions
from ..warning import unwarned
from ._held_out import HeldOut

# The path ends where the fit, or the residual, is this share of the target.
_LEAST_SHARE = 0.01
# The dual at q = 1 evens out Aᵀv, so its ‖Aᵀv‖_inf is up to this many times less than at q = 2.
_EVENED_OUT = 4.0
# The path starts this far above the least width that the spectrum serves, to leave the folds room.
_ABOVE_LEAST = 2.0
# An eigenvalue below this share of the median, as of a dead unit, would draw the path far down.
_FAINT = 1e-8


def width_path(held_out: HeldOut, count: int) -> Array:
    """0, and `count` widths evenly spaced in their logarithms."""
    problem, sample, spectrum = held_out.problem, held_out.sample, None
    assert problem is not None
    assert sample is not None
    gram, exponent = held_out.gram, conjugate(problem.q)
    assert gram is not None
    targets = sample.targets * gram.roots
    if gram.is_affordable:
        if not (spectrum := gram.spectrum.resolved).rank:
            return np.zeros(1)  # every width gives the constant
        felt = np.count_nonzero(spectrum.values > _FAINT * np.median(spectrum.values))
        U, values = spectrum.vectors[:, :felt], spectrum.values[:felt]
        duals = product(product(targets, U) / values, U.T)
        if problem.hinge:  # only the support vectors count
            ridge = gram.ridge_on_rows()
            ends = ([*HingePath(ridge, each, np.sign(each)).descent()][-1] for each in targets)
            duals = product(product(np.array([end.fit.dual for end in ends]), U), U.T)
    else:
        with unwarned():
            fits = solutions(held_out.fit(0.0))
        signs = sample.targets if problem.hinge else 1.0
        duals = np.array([fit.dual[sample.rows] for fit in fits]) / gram.roots * signs

    if not (high := _balances(gram, targets, exponent)):
        return np.zeros(1)
    reach = _LEAST_SHARE ** (1 / exponent)
    least = min(_balances(gram, duals, exponent) + high) * reach
    least /= _EVENED_OUT ** max(1 - 2 / exponent, 0.0)
    if spectrum:  # a smaller width would act only on directions that are all but rounding
        least = max(least, min(_ABOVE_LEAST * spectrum.least_alpha**0.5, min(high)))
    return np.append(0.0, gram.unit * np.geomspace(least, max(high) / reach, count))


def _balances(gram: Gram, vectors: Array, exponent: float) -> list[float]:
    """‖Aᵀv‖_q' for each vector's direction v, unless the free columns fit it to rounding."""
    found = []
    for whole in vectors:
        v = whole - gram.free @ (whole @ gram.free)
        if np.abs(v).max() <= len(v) * np.spacing(np.abs(whole).max()):
            continue
        v = v / lq_norm(v, 2)
        if isinstance(gram, LinearGram):
            found.append(lq_norm(gram.correlations(v), exponent))
        else:
            found.append(lq_norm(v @ gram.spectrum.vectors * np.sqrt(gram.spectrum.values), 2))
    return [each for each in found if each > 0]
