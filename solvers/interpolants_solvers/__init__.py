"""Certified solvers for minimum-norm problems: arrays in, a `Solution` out.

Import these names from `interpolants` or `interpolants.solvers`.
"""

from ._api._interpolation import min_norm, min_norm_dual, min_norm_many, min_norm_path, radius_path
from ._api._margins import max_margin, max_margin_dual, max_margin_path
from ._api._penalised import sqrt_lasso, sqrt_lasso_path, squared_hinge, surrogate
from ._solution import ConvergenceWarning, InfeasibleError, Progress, Solution

__all__ = [
    "ConvergenceWarning",
    "InfeasibleError",
    "Progress",
    "Solution",
    "max_margin",
    "max_margin_dual",
    "max_margin_path",
    "min_norm",
    "min_norm_dual",
    "min_norm_many",
    "min_norm_path",
    "radius_path",
    "sqrt_lasso",
    "sqrt_lasso_path",
    "squared_hinge",
    "surrogate",
]
