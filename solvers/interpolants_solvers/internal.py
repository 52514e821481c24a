"""The one door through which `interpolants` reaches the solver's parts. It is not public."""

from __future__ import annotations

from ._api._for_cvxpy import to_cvxpy
from ._api._forgiving import ForgivingFit, project
from ._api._margins import as_margins
from ._api._options import Options, shortcoming, warn_unless_converged
from ._api._system import System
from ._base import _arrays as arrays
from ._base import _rounding as rounding
from ._base import _validation as check
from ._base._blas import gram_of, product
from ._base._integers import first_rounded, warn_if_rounded
from ._base._memory import fits_in_memory, require_memory
from ._base._precision import Precision, epsilon_of
from ._base._types import EPS, Array, Indices, Matrix, MatrixLike
from ._base._unreadable import require_readable
from ._base._vectors import (
    conjugate,
    lq_norm,
    norm_and_gradient,
    power_of_two,
    signed_power,
    unit_power,
)
from ._base._warnings import warn
from ._certify._bounds import regraded
from ._linalg._hinge_path import HingePath, PathStage
from ._linalg._ridge_on_rows import DesignRidge, GramRidge, RidgeOnRows
from ._linalg._rowspace import RowSpace
from ._linalg._semidefinite import NULL_PIVOT, Semidefinite
from ._operators import Operator, as_operator, is_read_in_place
from ._operators._blocks import dense, holds_whole_numbers, row_norms
from ._operators._contrasts import Contrasts
from ._operators._design import Design
from ._problem._blocks import Block, Curvature, Step
from ._problem._problem import Point
from ._problem.losses import Loss, Penalised, PenalisedHinge, as_loss, exact_loss
from ._problem.norms import Norm, as_norm
