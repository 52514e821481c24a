"""Warnings that point at the caller's line."""

from __future__ import annotations

import sys
import warnings


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the first frame outside this project."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("interpolants"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
