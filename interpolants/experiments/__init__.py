"""Reproducible sweeps over models and real data, and their result files."""

from ._dataset import Dataset
from ._simulate import Draw, simulate
from ._sweep import load, sweep

__all__ = ["Dataset", "Draw", "load", "simulate", "sweep"]
