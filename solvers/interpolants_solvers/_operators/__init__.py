"""How X is stored, one kind a file; and the scaled, centred view of any of them."""

from typing import Any

from ._dense import Dense
from ._operator import Operator
from ._sparse import Sparse

# Each is asked in turn whether X is of its kind. The last takes anything that numpy does.
KINDS: list[type[Operator]] = [Sparse, Dense]


def as_operator(X: Any, name: str = "X") -> Operator:
    if isinstance(X, Operator):
        return X
    return next(kind for kind in KINDS if kind.accepts(X)).of(X, name)
