"""Methods that hand an equivalent, easier problem to the others."""

from collections.abc import Iterator

from .._problem import Point, Problem
from .._problem._reductions import rotate, whiten
from ._search import Search


def whitened(problem: Problem, search: Search) -> Iterator[Point]:
    """Orthonormal rows take the conditioning out of the normal equations."""
    part, invert = whiten(problem)
    return map(invert, search.points(part))


def rotated(problem: Problem, search: Search) -> Iterator[Point]:
    """At most p + 1 rows, graded by size."""
    part, invert = rotate(problem)
    return map(invert, search.points(part))
