"""The Feature Space Decomposition: a head that estimates, and a tail that absorbs the rest."""

from ._bregman import alpha_q, bregman_bound, bregman_constant, bregman_divergence, triple_bar_norm
from ._conditions import Admissibility, Conditions, admissibility, sufficient_conditions
from ._operators import InterpolationOperator, MarginOperator
from ._rerm import RERM, Decomposition, MarginRERM
from ._risk import (
    ClassificationTerms,
    HeadChoice,
    RegressionTerms,
    best_head,
    decompose_classification_risk,
    decompose_risk,
)

__all__ = [
    "RERM",
    "Admissibility",
    "ClassificationTerms",
    "Conditions",
    "Decomposition",
    "HeadChoice",
    "InterpolationOperator",
    "MarginOperator",
    "MarginRERM",
    "RegressionTerms",
    "admissibility",
    "alpha_q",
    "best_head",
    "bregman_bound",
    "bregman_constant",
    "bregman_divergence",
    "decompose_classification_risk",
    "decompose_risk",
    "sufficient_conditions",
    "triple_bar_norm",
]
