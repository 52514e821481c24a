"""Reproducible sweeps over models and real data, and their result files."""

from ._dataset import Dataset
from ._simulate import Draw, simulate
from ._sweep import sweep
from ._table import best_tuned, load

__all__ = ["Dataset", "Draw", "best_tuned", "load", "simulate", "sweep"]
