"""Numerical checks of the theory, each of which can fail."""

from ._claim import Claim
from ._report import Check, Panel, Report, Result, Series
from ._run import CLAIMS, run

__all__ = ["CLAIMS", "Check", "Claim", "Panel", "Report", "Result", "Series", "run"]
