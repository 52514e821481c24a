"""The Feature Space Decomposition: a head that estimates, and a tail that absorbs the rest."""

from ._operators import InterpolationOperator, MarginOperator
from ._rerm import RERM, Decomposition, MarginRERM

__all__ = ["RERM", "Decomposition", "InterpolationOperator", "MarginOperator", "MarginRERM"]
