"""Hashes that tell whether stored rows came from this source, or this estimator.

They are part of the file format, so they must not change.
"""

from __future__ import annotations

import hashlib
import inspect
import json
from collections.abc import Mapping
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import joblib
import numpy as np

from ..covariance import DenseCovariance
from ._dataset import Dataset
from ._grid import plain
from ._setting import Source


def of_source(source: Source) -> str:
    facts, arrays = _contents(source)
    digest = hashlib.sha256(json.dumps(facts).encode())
    for array in arrays:
        for start in range(0, len(array), 1024):
            digest.update(np.ascontiguousarray(array[start : start + 1024], dtype="<f8").tobytes())
    return digest.hexdigest()


def of_estimator(estimator: Any) -> str:
    return hashlib.sha256(json.dumps(_described(estimator), sort_keys=True).encode()).hexdigest()


def _contents(source: Source) -> tuple[list[Any], list[Any]]:
    if isinstance(source, Dataset):
        arrays: list[Any] = []
        for X, y in filter(None, [(source.X, source.y), source.test]):
            arrays += [X, y] if isinstance(X, np.ndarray) else [X.data, X.indices, X.indptr, y]
        return [source.task, source.label_noise, source.X.shape], arrays
    names = ("design", "df", "noise", "noise_std", "intercept", "flip")
    facts: list[Any] = [type(source).__name__, *(getattr(source, name, None) for name in names)]
    arrays = [*source.groups]
    if isinstance(source.cov, DenseCovariance):
        arrays.append(source.cov.matrix)
    if source._part_of is not None:
        facts, arrays = _contents(source._part_of.whole)
        return [*facts, "observed", str(source.cov.dim)], [*arrays, source._part_of.indices]
    if not type(source).__module__.startswith("interpolants."):
        arrays += source.sample(2, 0)  # a subclass may draw from more than these facts
    return facts, arrays


def _described(value: Any, within: tuple[int, ...] = ()) -> Any:
    """Plain JSON that changes when the value's behaviour may. `within` stops a recursion."""
    if id(value) in within:
        return None

    def inner(part: Any) -> Any:
        return _described(part, (*within, id(value)))

    match value:
        case np.generic() | np.ndarray():
            return inner(value.tolist())
        case bool() | int() | float() | str() | None:
            return plain("", value)
        case Mapping():
            return {
                str(key): plain(str(key), each) if type(each) is float else inner(each)
                for key, each in value.items()
            }
        case list() | tuple():
            return [inner(each) for each in value]
        case set() | frozenset():
            return sorted(json.dumps(inner(each)) for each in value)
        case ModuleType():
            return value.__name__
        case partial():
            return inner([value.func, value.args, value.keywords])
        case MethodType():
            return inner([value.__func__, value.__self__])
        case CodeType():
            return inner([value.co_code.hex(), value.co_consts, value.co_names])
        case FunctionType() if "site-packages" not in value.__code__.co_filename:
            # The user's own function is known by what it does and reads, not by its name.
            used = inspect.getclosurevars(value)
            defaults = value.__defaults__, value.__kwdefaults__
            return inner([value.__code__, defaults, used.nonlocals, used.globals])
        case type():
            return value.__qualname__
    if hasattr(value, "get_params"):
        # Defaults are left out, so that a library's new parameter does not disown stored rows.
        signature = inspect.signature(type(value)).parameters
        defaults = inner({name: each.default for name, each in signature.items()})
        changed = {
            name: each
            for name, each in inner(value.get_params(deep=False)).items()
            if name not in defaults or json.dumps(each) != json.dumps(defaults[name])
        }
        fitted = {name: each for name, each in vars(value).items() if name.endswith("_")}
        return [type(value).__name__, changed, inner(fitted)]
    if hasattr(value, "rvs") and hasattr(value, "dist"):  # it also holds the global random state
        return inner([value.dist.name, value.args, value.kwds])
    return getattr(value, "__name__", None) or joblib.hash(value)
