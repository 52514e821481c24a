"""Which fits a sweep still needs, and how they reach the workers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend
from numpy.typing import ArrayLike

from .._threads import one_thread
from ..covariance import DenseCovariance
from . import _fingerprint, _repetition
from ._grid import Plan, Row, canonical
from ._methods import Method
from ._repetition import Fitting
from ._result_file import Store, origin_key
from ._setting import Setting, Source

_Item = TypeVar("_Item")

# So many points have their sources built and checked at a time, before any of them is fitted.
_WAVE = 1000
# A back end that cannot stream its results gets so many tasks for each worker at a time.
_TASKS_A_WORKER = 8


class _Parcel:
    """A source that tells its size, since Dask sends a large argument to its workers only once."""

    def __init__(self, source: Source) -> None:
        self.source, self._size = source, 0

    def packed(self) -> _Parcel:
        if not self._size:
            if isinstance(cov := getattr(self.source, "cov", None), DenseCovariance):
                with one_thread():
                    cov.apply_root(np.zeros(cov.dim))  # factored here, and not in each task
            self._size = _bytes(self.source) + 1
        return self

    def __sizeof__(self) -> int:
        return self._size


@dataclass
class Schedule:
    source: Source | Callable[..., Source]
    head: ArrayLike | None
    plan: Plan
    methods: list[Method]
    fitting: Fitting
    store: Store
    _parcels: dict[int, _Parcel] = field(default_factory=dict)
    _hashes: dict[int, str] = field(default_factory=dict)

    def run(self, n_jobs: int | None) -> Iterator[None]:
        """Fit what the store lacks, and add it there. Yields once for each draw of the plan."""
        for number, wave in enumerate(_chunks(self.plan.points(), _WAVE)):
            self._parcels, self._hashes = {}, {}
            settings = [self._setting(point, labels) for point, labels in wave]
            self._declare(settings, is_first=not number)
            left = len(wave) * self.plan.repetitions
            for rows in _finished(self._tasks(settings, [labels for _, labels in wave]), n_jobs):
                self.store.append(row for row in rows if self._is_news(row))
                left -= 1
                yield None
            yield from [None] * left

    def _setting(self, point: Row, labels: list[Row]) -> Setting:
        setting = Setting.at(self.source, point, self.head)
        setting.require_drawable(labels)
        for method in {each.label["method"]: each for each in self.methods}.values():
            _repetition.require_suited(setting, method)
        self._parcels.setdefault(id(setting.source), _Parcel(setting.source))
        return setting

    def _declare(self, settings: list[Setting], is_first: bool) -> None:
        """Refuse if a stored point or method stood for something else; then record the new ones."""
        if self.store.path is None:
            return
        stored, news = self.store.results, []
        origins = {origin_key(origin): origin for origin in map(self._origin, settings)}
        if is_first:
            points = [
                origin["point"] for (kind, _), origin in stored.origins.items() if kind == "point"
            ]
            if points and not origins.keys() & stored.origins.keys():
                # With no point in common, another source would otherwise go unnoticed.
                source = Setting.at(self.source, points[0], None).source
                origin = {"point": points[0], "sources": _fingerprint.of_source(source)}
                origins[origin_key(origin)] = origin
            for label, *estimators in self.methods:
                labels = label, {"name": label["method"]}
                for each, estimator in zip(labels, estimators, strict=True):
                    origin = {"label": each, "estimator": _fingerprint.of_estimator(estimator)}
                    origins[origin_key(origin)] = origin
            if stored.plans[-1:] != [self.plan]:
                news.append({"plan": self.plan._asdict()})
        for key, origin in origins.items():
            if key in stored.origins:
                facts = {name: value for name, value in origin.items() if name != key[0]}
                self.store.require_same(stored.origins[key], facts, f"That is at {key[1]}. ")
            else:
                news.append(origin)
        self.store.append(news)

    def _origin(self, setting: Setting) -> Row:
        if (key := id(setting.source)) not in self._hashes:
            self._hashes[key] = _fingerprint.of_source(setting.source)
        head = None if setting.head is None else setting.head.tolist()
        return {"point": setting.point, "sources": self._hashes[key], "head": head}

    def _tasks(self, settings: list[Setting], labels: list[list[Row]]) -> Iterator[Any]:
        estimators = {id(label): estimator for label, estimator, _ in self.methods}
        asked: dict[str, tuple[Setting, dict[str, Method]]] = {}
        for setting, own in zip(settings, labels, strict=True):
            methods = asked.setdefault(canonical(setting.point), (setting, {}))[1]
            methods |= {canonical(label): Method(label, estimators.get(id(label))) for label in own}
        for name, (setting, methods) in asked.items():
            stored = self.store.results.rows.get(name, {})
            for i in range(self.plan.repetitions):
                if missing := [
                    m for key, m in methods.items() if not _is_final(stored.get((key, i)))
                ]:
                    parcel = self._parcels[id(setting.source)].packed()
                    yield delayed(_run)(
                        parcel, setting.point, setting.head, i, missing, self.fitting
                    )

    def _is_news(self, row: Row) -> bool:
        """A failure that has come again is not written again."""
        if row["status"] != "failed":
            return True
        point, key = self.store.results.place(row)
        earlier = self.store.results.rows.get(point, {}).get(key, {})
        return bool(earlier.get("reason") != row["reason"])


def _is_final(row: Row | None) -> bool:
    """Infeasible data stay so. Any other failure may have had a passing cause."""
    return row is not None and (row["status"] != "failed" or row["reason"].startswith("Infeasible"))


def _run(parcel: _Parcel, point: Row, head: Any, *rest: Any) -> list[Row]:
    return _repetition.run(Setting(point, parcel.source, head), *rest)


def _finished(tasks: Iterator[Any], n_jobs: int | None) -> Iterator[list[Row]]:
    backend, configured = get_active_backend()
    if backend.supports_return_generator:
        yield from Parallel(n_jobs, return_as="generator_unordered")(tasks)
        return
    workers = backend.effective_n_jobs(n_jobs or configured or 1)
    with Parallel(n_jobs) as parallel:
        for chunk in _chunks(tasks, _TASKS_A_WORKER * workers):
            yield from parallel(chunk)


def _chunks(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    rest = iter(items)
    return iter(lambda: list(islice(rest, size)), [])


def _bytes(value: Any, depth: int = 4) -> int:
    """The size of the arrays that an object holds."""
    if isinstance(value, np.ndarray):
        return value.nbytes
    parts = value if isinstance(value, tuple) else getattr(value, "__dict__", {}).values()
    return sum(_bytes(part, depth - 1) for part in parts) if depth else 0
