"""The verdict, from held-out errors that run from the interpolant to the constant."""

from __future__ import annotations

import math
from typing import Literal, TypeAlias, get_args

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from interpolants_solvers.internal import Array, Indices

from .._fitting.task import SAME_ERROR
from ._errors import Errors

Verdict: TypeAlias = Literal["benign", "tempered", "harmful", "no signal"]

# The interpolant is benign if its error is within this share of the best.
MARGIN = 0.15
# A share of wrong labels may be this much more again: a count of 0 or 1 has no ratio to speak of.
FEW_LABELS = 0.02
# So may a squared error, by this share of the constant's, which is the rounding of an exact fit.
_ROUNDING = 1e-9
# Standard errors are themselves too rough to trust with fewer rows, or groups, than this.
_FEWEST_TO_BE_SURE = 20
# Pure noise passes the test on ranks, for one fit, with about this chance.
_FALSE_ALARMS = 0.01


def best_fit(errors: Errors) -> int:
    return int(np.argmax(errors.means[:-1] <= errors.means[:-1].min() * (1 + SAME_ERROR)))


def beats_the_constant(errors: Errors) -> bool:
    gain = errors.of(errors.fit(-1) - errors.fit(best_fit(errors)))
    return gain.value > gain.radius


def ranks_agree(scores: Array, targets: Array, groups: Indices, choices: int) -> bool:
    """Whether some fit's held-out scores, of shape (fits, rows, outputs), rise with the targets.

    Ranks show a signal that a few huge targets, or the rarity of a class, hide from the errors.
    `choices` is the number of columns among which the fit may pick a few, or 1.
    """
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)

    def standardised(values: Array) -> Array:
        """Each group's mean rank, along the first axis."""
        means = np.zeros((sizes.size, *values.shape[1:]))
        np.add.at(means, groups, rankdata(values, axis=0))
        means = (means.T / sizes).T
        means -= means.mean(axis=0)
        lengths = np.linalg.norm(means, axis=0)
        return np.asarray(means / np.where(lengths > 0, lengths, 1.0))

    correlations = np.sum(standardised(scores.swapaxes(0, 1)) * standardised(targets)[:, None], 0)
    chance, spread = _FALSE_ALARMS / targets.shape[1], 1 / math.sqrt(max(sizes.size - 1, 1))
    # Each of two rows helps to score the other, which doubles the variance of a correlation.
    by_sharing = -ndtri(chance) * math.sqrt(2)
    # A column that is lucky in this sample, with either sign, is picked in every fold.
    by_picking = -ndtri(chance / (2 * choices))
    return bool(correlations.max() > max(by_sharing, by_picking) * spread)


def verdict_on(
    errors: Errors, by_ranks: bool, by_ridge: bool, noise_gain: float | None
) -> tuple[Verdict, tuple[Verdict, ...]]:
    """The verdict, and the others that are within reach.

    The flags say whether the ranks show a signal, and whether ridge finds one that this q misses.
    `noise_gain` is given if the error is a squared one that includes the noise of independent rows.
    """
    interpolant, best, constant = (errors.fit(k) for k in (0, best_fit(errors), -1))
    allowed = FEW_LABELS if errors.labelled else _ROUNDING * errors.means[-1]
    limit, is_clear = (1 + MARGIN) * best, beats_the_constant(errors)

    def with_signal(harm: float, excess: float) -> Verdict:
        # If only the ranks show it, no fit need beat the constant, and none is blamed for that.
        if harm >= 0 and (excess > allowed or is_clear or not by_ranks):
            return "harmful"
        return "benign" if excess <= allowed else "tempered"

    verdict = with_signal(*(errors.of(interpolant - other).value for other in (constant, limit)))
    harms, fits = errors.differences(interpolant, constant), np.eye(constant.size)[:-1]
    # In truth another fit may be the best, even if here that is the interpolant itself.
    most = max(errors.differences(interpolant, (1 + MARGIN) * fit)[1] for fit in fits)
    # Noise adds its variance times the gain, and that variance is at most the best fit's error.
    if verdict == "benign" and noise_gain is not None and noise_gain <= MARGIN:
        most = 0.0
    excesses = errors.differences(interpolant, limit)[0], most
    possible = {with_signal(harm, excess) for harm in harms for excess in excesses}
    if by_ranks and not is_clear:
        if errors.of(best - constant / 2).value > 0:  # a signal in the ranks may be of no use
            possible.add("no signal")
    elif not (is_clear or (by_ridge and verdict == "harmful")):
        verdict = "no signal"
        # Every fit counts: the best may be the constant itself, whose gain is surely 0.
        gains = [errors.differences(constant, fit)[1] for fit in fits]
        if max(gains) <= MARGIN * errors.means[-1] and not by_ridge:
            possible = set()  # any signal that there may be is too weak to matter
    if errors.n_groups < _FEWEST_TO_BE_SURE:
        possible = set(get_args(Verdict))
    return verdict, tuple(each for each in get_args(Verdict) if each in possible - {verdict})
