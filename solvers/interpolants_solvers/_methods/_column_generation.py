"""q = 1, where passes over A are dear: solve on a few columns, and fetch those that break.

One pass prices every column at λ, and brings back those with the largest |A'λ|. The columns in
hand are solved in memory. Three or four passes usually settle them, however many there are.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from .._base._norms import largest
from .._base._types import Array
from .._operators._blocks import dense
from .._operators._design import Block
from .._operators._operator import Partial
from .._problem import Norm, Point, Problem
from ._interior_point import InteriorPoint, finished
from ._search import Search

METHOD = "native:column-generation"

# A pass brings back so many columns a row, and so many more.
_FETCHED = (8, 64)
_MAX_PASSES = 60


def column_generation(problem: Problem, search: Search) -> Iterator[Point]:
    (n, p), monitor = problem.shape, search.monitor
    count, dual = (
        _FETCHED[0] * n + _FETCHED[1],
        problem.starting_dual(search.start and search.start.dual),
    )
    columns, matrix, solver, bound = np.arange(0), np.empty((n, 0)), None, -1.0
    for _ in range(_MAX_PASSES):
        scores, indices, entries = problem.design.reduce(
            partial(_price, dual, problem.norm, count)
        ).pieces
        new = ~np.isin(indices, columns)
        if solver and (scores[new].max(initial=0.0) <= bound or monitor.exhausted):
            break
        columns, matrix = (
            np.append(columns, indices[new].astype(np.intp)),
            np.hstack([matrix, entries[:, new]]),
        )
        solver = InteriorPoint(problem.with_matrix(matrix), dual, monitor)
        solver.run(monitor.aim)
        dual = solver.point.dual
        bound = problem.dual_norm(dual @ matrix, dual) * (1 + monitor.aim)
    assert solver is not None
    point = finished(solver.problem, solver.point, monitor)
    yield point.on_columns(columns, p)._replace(method=METHOD)


def _price(dual: Array, norm: Norm, count: int, block: Block) -> Partial:
    best = largest(scores := norm.attraction(block.rmatvec(dual)), count)
    entries = dense(block.scaling.on(best).apply(block.stored[:, best]))
    return Partial((), (scores[best], np.add(best, block.indices[0]), entries), keep=count)
