"""From the caller's grid to settings, and a description that tells one sweep from another."""

import hashlib
import inspect
import json
from collections.abc import Callable, Iterable, Mapping
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from interpolants_solvers.internal import check

from .._head import as_indices
from ..covariance import DenseCovariance
from ._dataset import Dataset
from ._repetition import Row, Setting, Source
from ._simulate import require_lazy

Grid: TypeAlias = Mapping[str, Any] | Iterable[Mapping[str, Any]]

_FIXED_COLUMNS = ("repetition", "status", "reason", "exact_fit")


def expand(
    source: Source | Callable[..., Source], grid: Grid, head: ArrayLike | None
) -> list[Setting]:
    """One setting for each distinct point of the grid, but for q."""
    points: dict[str, tuple[Row, list[float]]] = {}
    for part in [grid] if isinstance(grid, Mapping) else grid:
        if not isinstance(part, Mapping) or "n" not in part:
            raise ValueError("grid must be a dict with the key 'n', or a list of such dicts.")
        axes = {name: _as_axis(name, values) for name, values in {"q": 2.0, **part}.items()}
        qs = check.as_exponents(axes.pop("q"))
        for values in product(*axes.values()):
            point = dict(zip(axes, values, strict=True))
            check.as_count(point["n"], "n")
            points.setdefault(canonical(point), (point, []))[1].extend(qs)
    if len({frozenset(point) for point, _ in points.values()}) != 1:
        raise ValueError("grid must not be empty, and all its dicts must have the same keys.")
    return [_setting(source, point, list(dict.fromkeys(qs)), head) for point, qs in points.values()]


def canonical(parameters: Row) -> str:
    """A text that is the same for equal parameters: 2 and 2.0 are one value."""
    plain = {
        k: int(v) if isinstance(v, float) and v.is_integer() else v for k, v in parameters.items()
    }
    return json.dumps(plain, sort_keys=True)


def entropy(seed: int, setting: Setting, repetition: int) -> list[int]:
    """A draw depends on its own parameters, and not on where they stand in the grid."""
    digest = hashlib.sha256(canonical(setting.parameters).encode()).digest()
    return [repetition, int.from_bytes(digest[:16], "big") | 1 << 127, seed]


def fingerprint(source: Source) -> str:
    """A hash of what defines a source. It is part of the file format, so it must not change."""
    if isinstance(source, Dataset):
        X = source.X
        stored = [X] if isinstance(X, np.ndarray) else [X.data, X.indices, X.indptr]
        facts, arrays = [source.task, source.label_noise, X.shape], [*stored, source.y]
    else:
        names = ("design", "df", "noise", "noise_std", "intercept", "flip")
        facts = [type(source).__name__, *(getattr(source, name, None) for name in names)]
        arrays = [
            *source.groups,
            *([source.cov.matrix] if isinstance(source.cov, DenseCovariance) else []),
        ]
        if not type(source).__module__.startswith("interpolants."):
            arrays += source.sample(2, 0)  # a subclass may draw from more than these facts
    digest = hashlib.sha256(json.dumps(facts).encode())
    for array in arrays:
        for start in range(0, len(array), 1024):
            digest.update(np.ascontiguousarray(array[start : start + 1024], dtype="<f8").tobytes())
    return digest.hexdigest()


def _as_axis(name: str, given: Any) -> list[Any]:
    values = [given] if isinstance(given, str) or not np.iterable(given) else list(given)
    values = [v.item() if isinstance(v, np.generic) else v for v in values]
    if not values:
        raise ValueError(f"grid[{name!r}] is empty.")
    for value in values:
        if not isinstance(value, bool | int | float | str | None):
            raise TypeError(
                f"grid[{name!r}] holds {value!r}. Values must be numbers, strings or None; "
                "pass a name, and look it up in the function that builds the model."
            )
    return values


def _setting(
    source: Source | Callable[..., Source], point: Row, qs: list[float], head: ArrayLike | None
) -> Setting:
    arguments = {name: value for name, value in point.items() if name != "n"}
    if callable(source):
        signature = inspect.signature(source)
        if "q" in signature.parameters:
            raise ValueError("The source cannot depend on q, since all q share each draw.")
        if "n" in signature.parameters:
            arguments["n"] = point["n"]
        source = source(**arguments)
    elif arguments:
        raise ValueError(
            f"grid has {', '.join(map(repr, arguments))}, which a fixed source would ignore. "
            "Pass a function that takes it and returns the model."
        )
    if not isinstance(source, Source):
        raise TypeError(
            "source must be a RegressionModel, a ClassificationModel or a Dataset, or return "
            f"one; got {source!r}."
        )
    indices = None
    if isinstance(source, Dataset):
        if head is not None:
            raise ValueError("head needs a model: a Dataset has no population risk to split.")
        source._require_test_rows(point["n"])
    elif head is not None:
        indices = as_indices(head, source.cov.dim)
    setting = Setting(point, source, qs, indices)
    if setting.lazy and not isinstance(source, Dataset):
        for q in qs:
            require_lazy(source, point["n"], q)
    if taken := point.keys() & {*_FIXED_COLUMNS, *setting.measures()}:
        raise ValueError(f"grid has {taken.pop()!r}, which is the name of a result column.")
    return setting
