"""The geometry of the tail: how Euclidean the norm ‖X'λ‖_q' is, and on what scale."""

from ._effective import effective_width, tail_energy
from ._measure import Geometry, effective_ranks, measure
from ._sandwich import Sandwich, lazy_sandwich, sandwich

__all__ = [
    "Geometry",
    "Sandwich",
    "effective_ranks",
    "effective_width",
    "lazy_sandwich",
    "measure",
    "sandwich",
    "tail_energy",
]
