"""Methods that hand an equivalent, easier problem to the others."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from .._problem import Point, Problem
from .._problem._reductions import onto_range, rotate, whiten
from ._search import Search


def whitened(problem: Problem, search: Search) -> Iterator[Point]:
    """Orthonormal rows take the conditioning out of the normal equations."""
    part, invert = whiten(problem)
    return map(invert, search.points(part))


def rotated(problem: Problem, search: Search) -> Iterator[Point]:
    """At most p + 1 rows, graded by size."""
    part, invert = rotate(problem)
    return map(invert, search.points(part))


def on_range(problem: Problem, search: Search) -> Iterator[Point]:
    """As many rows as the rank, and what is left of the radius."""
    part, invert = onto_range(problem)
    return map(
        invert, search.points(part, search.start and search.start._replace(dual=0 * part.rhs))
    )


def without_signs(problem: Problem, search: Search) -> Iterator[Point]:
    """A square system has one solution, which is positive if any is."""
    yield search.solve(replace(problem, norm=replace(problem.norm, positive=False)))
