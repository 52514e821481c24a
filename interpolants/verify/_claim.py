"""What a claim is, and what it is given to work with."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from interpolants_solvers._types import Array, Indices

from ._report import Check, Kind, Panel, Series

Task = Literal["regression", "classification"]
EXPONENTS = (1.0, 1.5, 2.0, 3.0, math.inf)
# What an exact inequality may miss by, when its sides come from solves certified to 1e-8.
ROUNDING = 1e-6

_Size = TypeVar("_Size")


class Instance(NamedTuple):
    X: Array
    y: Array
    head: Indices

    @property
    def X_tail(self) -> Array:
        return np.delete(self.X, self.head, axis=1)


@dataclass
class Trial:
    """One run of one claim: its randomness and data going in, its evidence coming out."""

    rng: np.random.Generator
    full: bool = False
    qs: tuple[float, ...] = EXPONENTS
    data: Instance | None = None
    checks: list[Check] = field(default_factory=list)
    panels: list[Panel] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def size(self, default: _Size, full: _Size) -> _Size:
        return full if self.full else default

    def instance(self, task: Task = "regression") -> Instance:
        """The caller's data, or a small Gaussian problem whose head is strong enough to be used."""
        if self.data is not None:
            return self.data
        n, p, k = self.size((15, 80, 4), (40, 400, 12))
        X = self.rng.standard_normal((n, p))
        X[:, :k] *= 3
        y = X[:, :2] @ [1.0, -1.0] + self.rng.standard_normal(n)
        return Instance(X, y if task == "regression" else np.sign(y), np.arange(k))

    def at_most(
        self, setting: str, measured: float, tolerance: float, load: float | None = None
    ) -> None:
        self.checks.append(Check(setting, float(measured), float(tolerance), False, load))

    def at_least(
        self, setting: str, measured: float, tolerance: float, load: float | None = None
    ) -> None:
        self.checks.append(Check(setting, float(measured), float(tolerance), True, load))


@dataclass(frozen=True)
class Claim:
    """A statement that can fail.

    Attributes
    ----------
    name : str
    kind : {"identity", "inequality", "trend"}
        An identity or a finite-sample inequality holds draw by draw. A trend is about
        averages, and has a calibrated tolerance.
    statement : str
    task : {"regression", "classification"} or None
        The kind of X, y and head that the caller may supply; None if it draws its own.
    slow : bool
        Whether it runs only by name or with `full`.
    """

    name: str
    kind: Kind
    statement: str
    _measure: Callable[[Trial], None] = field(repr=False)
    task: Task | None = None
    slow: bool = False


def series(
    label: str,
    x: Iterable[float],
    y: Iterable[float],
    style: Literal["line", "points", "theory"] = "line",
    group: str | None = None,
) -> Series:
    return Series(label, [float(v) for v in x], [float(v) for v in y], style, group)


def relative_error(found: Array | float, expected: Array | float) -> float:
    """‖found - expected‖₂ / ‖expected‖₂, where 0 / 0 is 0."""
    error, size = np.linalg.norm(found - expected), np.linalg.norm(expected)
    return float(error / size) if size else (math.inf if error else 0.0)


def slope(x: Iterable[float], y: Iterable[float]) -> float:
    """The exponent of the power law that fits y against x."""
    logs = np.log([list(x), list(y)])
    return float(np.polyfit(logs[0], logs[1], 1)[0]) if np.isfinite(logs).all() else math.nan
