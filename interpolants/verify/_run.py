"""Choose claims, and run them."""

import math
import zlib
from collections.abc import Iterable, Mapping
from types import MappingProxyType

import numpy as np
from numpy.typing import ArrayLike

from interpolants_solvers import _validation as check
from interpolants_solvers._design import dense
from interpolants_solvers._norms import power_of_two
from interpolants_solvers._rounding import Precision
from interpolants_solvers._system import System
from interpolants_solvers._types import Array, Indices, MatrixLike

from .._head import as_head
from .._progress import track
from . import (
    _back_ends,
    _distortion,
    _duality,
    _energy,
    _feature_learning,
    _filters,
    _growth,
    _pcr,
    _predicted_risk,
    _rerm_identity,
    _sandwich,
    _saturation,
    _spectral_rate,
    _subgradient,
    _surrogate_distance,
    _surrogate_objective,
)
from ._claim import EXPONENTS, Claim, Instance, Trial
from ._report import Report, Result

_ALL = (
    _duality.INTERPOLATION,
    _back_ends.CLAIM,
    _rerm_identity.INTERPOLATION,
    _subgradient.CLAIM,
    _sandwich.DUAL_NORM,
    _sandwich.OPERATORS,
    _distortion.WITH_LOAD,
    _distortion.OTHER_DESIGNS,
    _surrogate_objective.CLAIM,
    _surrogate_distance.SQRT_LASSO,
    _surrogate_distance.GENERAL_Q,
    _duality.MARGIN,
    _rerm_identity.MARGIN,
    _surrogate_distance.SQUARED_HINGE,
    _energy.CLAIM,
    _growth.CLAIM,
    _predicted_risk.GAUSSIAN,
    _predicted_risk.UNIVERSALITY,
    _filters.CLAIM,
    _spectral_rate.ERROR,
    _spectral_rate.ORDER,
    _saturation.SOBOLEV,
    _saturation.SPIKED,
    _pcr.IN_SAMPLE,
    _pcr.OUT_OF_SAMPLE,
    _feature_learning.CLAIM,
)
CLAIMS: Mapping[str, Claim] = MappingProxyType({claim.name: claim for claim in _ALL})


def run(
    claims: str | Iterable[str] | None = None,
    *,
    X: MatrixLike | None = None,
    y: ArrayLike | None = None,
    head: ArrayLike | None = None,
    qs: Iterable[float] | None = None,
    seed: int = 0,
    full: bool = False,
    progress: bool = False,
) -> Report:
    """Measure claims of the theory, on drawn data or on your own.

    Parameters
    ----------
    claims : str or iterable of str, optional
        Names from `CLAIMS`. By default, all but the slow ones; with X, all that can use it.
    X, y, head : array-like, optional
        Your own data, all three or none. Labels -1 and +1 add the classification claims.
    qs : iterable of float, optional
        The exponents for your own data: 1, 1.5, 2, 3 and inf by default.
    seed : int
        A claim's draws depend on the seed and its name, not on what else runs.
    full : bool
        Use larger sizes, and include the slow claims.
    progress : bool
        Show a progress bar on standard error.

    Returns
    -------
    Report

    Examples
    --------
    >>> X = np.random.default_rng(0).standard_normal((10, 50))
    >>> run("rerm", X=X, y=X[:, 0] + 1, head=[0, 1], qs=[1, 1.5]).passed
    True
    """
    seed, full = check.as_count(seed, "seed", 0), check.as_flag(full, "full")
    data = _as_instance(X, y, head)
    if qs is not None and data is None:
        raise ValueError("qs applies to your own data: pass X, y and head with it.")
    exponents = EXPONENTS if qs is None else tuple(check.as_exponents(qs))
    if not exponents:
        raise ValueError("qs is empty, so nothing would be checked.")
    chosen = _choose(claims, data, full)
    if data is not None:
        _require_full_tail(data.X, data.head, Precision.of(X))
    results = []
    for claim in track(chosen, len(chosen), "Verifying", progress):
        rng = np.random.default_rng([seed, zlib.crc32(claim.name.encode())])
        trial = Trial(rng, full, exponents, data)
        claim._measure(trial)
        results.append(
            Result(claim.name, claim.kind, claim.statement, trial.checks, trial.panels, trial.notes)
        )
    return Report(results, seed, full)


def _as_instance(
    X: MatrixLike | None, y: ArrayLike | None, head: ArrayLike | None
) -> Instance | None:
    if X is None and y is None and head is None:
        return None
    if X is None or y is None or head is None:
        raise ValueError("To check your own data, pass all three of X, y and head.")
    matrix = dense(check.as_matrix(X))
    n, p = matrix.shape
    target, indices = check.as_vector(y, "y", n, "row of X"), as_head(head, p)
    if not (target.any() and matrix[:, indices].any()):
        raise ValueError("y or the head's columns are all zero, so there is nothing to check.")
    system = System(X, name="X")
    if system.centred_system(system.as_target(y, "y"), 1e-8, system.precision.target):
        matrix, target = without_constant(matrix), without_constant(target)
    # The claims ignore units, but they take q-th powers. Labels stay as they are.
    if np.ptp(np.abs(target)):
        target = target / power_of_two(np.abs(target).max())
    return Instance(matrix / power_of_two(np.abs(matrix).max()), target, indices)


def without_constant(rows: Array) -> Array:
    """N - 1 orthonormal contrasts of the rows: an intercept's problem, with no intercept."""
    centred, root = rows - rows.mean(axis=0), math.sqrt(len(rows))
    return np.asarray(centred[1:] - centred[0] / (1 + root))


def _require_full_tail(X: Array, head: Indices, precision: Precision) -> None:
    tail = np.delete(np.arange(X.shape[1]), head)
    rank = System(X[:, tail], precision=precision.on_columns(tail)).space.rank
    if rank < len(X):
        raise ValueError(
            f"The tail has rank {rank}, below the {len(X)} rows, so it cannot absorb every "
            "residual, as the claims assume. Drop repeated rows, or use fewer rows or a smaller "
            "head. If the tail is centred, centre the head and y too."
        )


def _choose(names: str | Iterable[str] | None, data: Instance | None, full: bool) -> list[Claim]:
    usable = list(CLAIMS.values())
    if data is not None:
        labels = (np.abs(data.y) == 1).all()
        tasks = ("regression", "classification") if labels else ("regression",)
        usable = [claim for claim in usable if claim.task in tasks]
    if names is None:
        return [claim for claim in usable if full or not claim.slow]
    chosen = []
    for name in dict.fromkeys([names] if isinstance(names, str) else names):
        check.require_choice(name, "claim", tuple(CLAIMS))
        if CLAIMS[name] not in usable:
            need = "draws its own data" if CLAIMS[name].task is None else "needs labels -1 and +1"
            raise ValueError(f"The claim {name!r} {need}, so it cannot use this X and y.")
        chosen.append(CLAIMS[name])
    if not chosen:
        raise ValueError("claims is empty, so nothing would be checked.")
    return chosen
