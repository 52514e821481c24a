"""What a claim measured, as data."""

import json
import math
from dataclasses import asdict, dataclass
from typing import Any, Literal

Kind = Literal["identity", "inequality", "trend"]


@dataclass(frozen=True)
class Check:
    """One measured number against its tolerance.

    Attributes
    ----------
    setting : str
        What was measured, and where.
    measured, tolerance : float
    at_least : bool
        Whether `measured` must reach the tolerance, and not stay within it.
    load : float or None
        N / d_*, where it matters. The Dvoretzky–Milman hypothesis is that it is below 1.
    """

    setting: str
    measured: float
    tolerance: float
    at_least: bool = False
    load: float | None = None

    @property
    def passed(self) -> bool:
        """False for a measurement that is NaN."""
        if self.at_least:
            return bool(self.measured >= self.tolerance)
        return bool(self.measured <= self.tolerance)

    @property
    def hypothesis_met(self) -> bool | None:
        """Whether N < d_*; None where the statement needs no such hypothesis."""
        return None if self.load is None else bool(self.load < 1)


@dataclass(frozen=True)
class Series:
    """Measured points, or the theory's curve. Series that share a `group` share a colour."""

    label: str
    x: list[float]
    y: list[float]
    style: Literal["line", "points", "theory"] = "line"
    group: str | None = None


@dataclass(frozen=True)
class Panel:
    """Series that belong on one pair of axes. `log` names the logarithmic ones."""

    title: str
    xlabel: str
    ylabel: str
    series: list[Series]
    log: Literal["", "x", "y", "xy"] = ""


@dataclass(frozen=True)
class Result:
    """One claim's checks, the series behind them, and remarks that carry no verdict."""

    name: str
    kind: Kind
    statement: str
    checks: list[Check]
    panels: list[Panel]
    notes: list[str]

    @property
    def passed(self) -> bool:
        """Whether there were checks, and all of them passed."""
        return bool(self.checks) and all(check.passed for check in self.checks)


@dataclass(frozen=True, repr=False)
class Report:
    """The results of a run, which can be indexed by claim name."""

    results: list[Result]
    seed: int
    full: bool

    @property
    def passed(self) -> bool:
        """Whether every claim passed."""
        return all(result.passed for result in self.results)

    @property
    def failures(self) -> list[tuple[str, Check]]:
        """Each failed check, with its claim's name."""
        return [(r.name, check) for r in self.results for check in r.checks if not check.passed]

    def __getitem__(self, name: str) -> Result:
        return {result.name: result for result in self.results}[name]

    def __bool__(self) -> bool:
        return self.passed

    def to_json(self) -> str:
        """The whole report as strict JSON, in which a number that is not finite is null."""
        claims = []
        for result in self.results:
            checks = [
                {**asdict(check), "hypothesis_met": check.hypothesis_met, "passed": check.passed}
                for check in result.checks
            ]
            claims.append({**asdict(result), "checks": checks, "passed": result.passed})
        document = {"passed": self.passed, "seed": self.seed, "full": self.full, "claims": claims}
        return json.dumps(_strict(document), indent=1)

    def __repr__(self) -> str:
        checks = sum(len(result.checks) for result in self.results)
        return f"Report(claims={len(self.results)}, checks={checks}, failed={len(self.failures)})"


def _strict(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
