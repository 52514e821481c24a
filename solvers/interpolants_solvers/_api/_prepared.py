"""The caller's data, scaled and centred once, with the factorisations that all solves share."""

from __future__ import annotations

import copy

import numpy as np

from .._base import _rounding
from .._base._types import Array
from .._base._vectors import power_of_two
from .._linalg._rowspace import RowSpace
from .._operators._blocks import Scaling, holds_whole_numbers
from .._operators._design import Design
from .._problem._data import Data
from .._problem._free import FreeColumns
from ._free_columns import Unpenalised

# Rows within this factor of each other share one scale, which keeps isotropic data isotropic.
_SIMILAR_ROWS = 1.5
# A glance at this many columns shows that most data are not centred.
_GLANCE = 16
# A sum that is recovered from a mean may be a whole number if it is within this share of one.
_NEARLY_WHOLE = 1e-9


class Prepared:
    """Each row has a scale of its own if `rowwise`; otherwise one, times its weight's root.

    `means` are those of the columns, relative to their sizes, if all look centred.
    """

    @np.errstate(all="ignore")
    def __init__(self, data: Data, rowwise: bool) -> None:
        self.data, self.rowwise, operator = data, rowwise, data.operator
        free, column_scale = np.arange(0), None
        if data.weights is not None:
            free = np.flatnonzero(data.weights == 0)
            column_scale = np.where(data.weights > 0, 1 / data.weights, 0.0)
        sizes = operator.row_norms(column_scale)
        if not np.isfinite(sizes).all():
            operator.require_finite(data.name)
            if column_scale is not None:
                raise OverflowError(
                    "Dividing X by penalty_weights leaves the range of float64. Rescale the "
                    "weights, or pass 0 to leave a column free."
                )
        self.means = _relative_means(data)
        has_constant = (data.signs is not None and data.fit_intercept) or free.size > 0
        scale = _row_scales(sizes, not rowwise, has_constant)
        self.common_scale = float(scale.max())
        self.row_scale = scale if rowwise else scale * data.roots
        signed = self.row_scale * data.row_signs
        epsilon = _rounding.inferred_epsilon(self.means, data.precision.columns)
        self.unpenalised = Unpenalised(operator, free, signed, data.fit_intercept, epsilon)
        # An intercept absorbs any shift, and this one makes A orthogonal to its column.
        shift = operator.centre(self.unpenalised.mean_weights) if data.fit_intercept else None
        scaling = Scaling(signed, shift, column_scale)
        self.free = self.unpenalised.columns
        design = Design(operator, scaling, sizes * self.row_scale, epsilon)
        self.space = RowSpace(design, self.free.matrix)

    def relabelled(self, labels: Array) -> Prepared:
        """For other labels. Only signs change, so the work on X is shared."""
        other = copy.copy(self)
        other.data = self.data._replace(signs=labels)
        other.space = self.space.with_signs(labels * self.data.row_signs)
        other.free = FreeColumns(other.space.free, self.free.sizes)
        return other


def _row_scales(sizes: Array, alike: bool, has_constant: bool) -> Array:
    """Powers of two that bring each row's norm near 1, or the largest if all must be `alike`."""
    present = sizes[sizes > 0] if sizes.any() else np.ones(1)
    if has_constant:  # a tiny row still has the intercept's 1 in it
        present = np.maximum(present, np.median(present))
    if alike or present.max() <= _SIMILAR_ROWS * present.min():
        return np.full(sizes.size, 1 / power_of_two(present.max()))
    return 1 / power_of_two(np.maximum(sizes, present.min()))


def _relative_means(data: Data) -> Array | None:
    operator, precision = data.operator, data.precision
    if not operator.can_be_factored:
        return None  # products alone will solve it, and they need not know the rank
    if not _rounding.may_be_centred(*operator.column_moments(_GLANCE)):
        return None
    means, sizes = operator.column_moments()
    ratios = _rounding.relative_means(means, sizes, epsilon=precision.columns)
    # Whole numbers have no rounding, so a column of them with any sum at all is not centred.
    sums = operator.shape[0] * np.abs(means)
    suspects = np.flatnonzero((sums > 0.5) & np.isclose(sums, np.rint(sums), rtol=_NEARLY_WHOLE))
    if ratios is not None and suspects.size:
        epsilon = precision.on_columns(suspects[:_GLANCE]).columns
        if holds_whole_numbers(operator.columns(suspects[:_GLANCE]), epsilon).any():
            return None
    return ratios
