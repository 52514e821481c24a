"""Hashes that tell whether stored rows came from this source, or this estimator.

They are part of the file format, so they must not change.
"""

from __future__ import annotations

import hashlib
import inspect
import json
from collections.abc import Mapping
from functools import partial
from types import CodeType, FunctionType
from typing import Any

import joblib
import numpy as np

from ..covariance import DenseCovariance
from ._dataset import Dataset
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


def _described(value: Any) -> Any:
    """Defaults are left out, so that a library's new parameter does not disown stored rows."""
    if isinstance(value, np.generic | np.ndarray):
        return _described(value.tolist())
    if isinstance(value, bool | int | float | str | None):
        return int(value) if isinstance(value, float) and value.is_integer() else value
    if isinstance(value, Mapping):
        return {str(key): _described(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_described(each) for each in value]
    if isinstance(value, partial):
        return _described([value.func, value.args, value.keywords])
    if isinstance(value, FunctionType) and (
        value.__module__ == "__main__" or "<" in value.__qualname__
    ):
        # A function of the user's own is known by what it does: its name may be "<lambda>".
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        used = [value.__globals__.get(name) for name in value.__code__.co_names]
        data = [each for each in used if isinstance(each, int | float | str | np.ndarray)]
        return _described(
            [value.__code__, value.__defaults__, [c for c in cells if c is not value], data]
        )
    if isinstance(value, CodeType):
        return _described([value.co_code.hex(), value.co_consts, value.co_names])
    if hasattr(value, "get_params") and not isinstance(value, type):
        signature = inspect.signature(type(value)).parameters
        changed = {
            name: described
            for name, each in value.get_params(deep=False).items()
            for described in [_described(each)]
            if name not in signature or described != _described(signature[name].default)
        }
        return [type(value).__name__, changed]
    return getattr(value, "__qualname__", None) or joblib.hash(value)
