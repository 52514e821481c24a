"""One repetition of one setting: a draw, a path over q, and a row for each fit."""

import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from interpolants_solvers import Solution
from interpolants_solvers.internal import (
    Array,
    ForgivingFit,
    Indices,
    Matrix,
    Options,
    System,
    shortcoming,
    walk,
)

from .._threads import one_thread
from ..models import ClassificationModel, RegressionModel, Risk
from ._dataset import Dataset
from ._simulate import fitted_draw, needs_lazy, population_measures

Source: TypeAlias = RegressionModel | ClassificationModel | Dataset
Row: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Setting:
    """A point of the grid, but for q. `parameters` includes n."""

    parameters: Row
    source: Source
    qs: list[float]
    head: Indices | None

    @property
    def labelled(self) -> bool:
        if isinstance(self.source, Dataset):
            return self.source.task == "classification"
        return isinstance(self.source, ClassificationModel)

    @property
    def lazy(self) -> bool:
        source = self.source
        return not isinstance(source, Dataset) and needs_lazy(source, self.parameters["n"])

    def measures(self) -> list[str]:
        """The numeric columns of its rows."""
        names = ["value", "gap", "n_iter", "nonzeros", "train_error"]
        names += ["support_fraction"] * self.labelled
        if isinstance(self.source, Dataset):
            return [*names, "test_error"]
        names += ["risk", "risk_standard_error", "excess_risk"]
        if self.head is not None and self.labelled:
            names += ["tail_effect", "head_error", "approximation"]
        elif self.head is not None:
            names += ["head_error", "tail_energy", "tail_signal"]
        return names


@dataclass(frozen=True)
class Fitting:
    fit_intercept: bool
    strict: bool
    options: Options


def run(setting: Setting, repetition: int, entropy: list[int], fitting: Fitting) -> list[Row]:
    """The rows, in the order of the setting's qs."""
    rng = np.random.default_rng(entropy)
    blank = dict.fromkeys(setting.measures(), math.nan)
    rows = {
        q: {
            **setting.parameters,
            "q": q,
            "repetition": repetition,
            "status": "failed",
            "reason": "",
            "exact_fit": False,
            **blank,
        }
        for q in setting.qs
    }
    with one_thread():
        fits = _lazy_fits if setting.lazy else _fits
        for q, outcome in fits(setting, rng, fitting):
            if isinstance(outcome, Exception):
                rows[q]["reason"] = f"{type(outcome).__name__}: {outcome}"
                continue
            fit, exact, measured = outcome
            rows[q] |= {name: float(measured[name]) for name in blank}
            reason = "" if fit.converged else shortcoming(fit, fitting.options.tol)
            rows[q] |= {"status": fit.status, "reason": reason, "exact_fit": exact}
    return list(rows.values())


_Outcomes: TypeAlias = Iterator[tuple[float, tuple[Solution, bool, Row] | Exception]]


def _fits(setting: Setting, rng: np.random.Generator, fitting: Fitting) -> _Outcomes:
    source, n = setting.source, setting.parameters["n"]
    X, y, *test = source.split(n, rng) if isinstance(source, Dataset) else source.sample(n, rng)
    risk_seed = int(rng.integers(2**63))

    @cache
    def problem() -> ForgivingFit:
        precision = source._precision if isinstance(source, Dataset) else None
        labelled, intercept = setting.labelled, fitting.fit_intercept
        system = System(X, y, labelled=labelled, fit_intercept=intercept, precision=precision)
        return ForgivingFit(
            system, system.as_rhs(np.abs(y) if labelled else y, "y"), fitting.strict
        )

    solve = _or_error(lambda q, start: problem().solve(q, fitting.options, start))
    for q, fit in walk(solve, setting.qs, None):
        if isinstance(fit, Exception):
            yield q, fit
            continue
        measured = _sample_measures(setting, fit, X, y)
        if isinstance(source, Dataset):
            measured["test_error"] = _error(setting, fit, *test)
        else:
            measured |= _population_row(*population_measures(source, setting.head, fit, risk_seed))
        yield q, (fit, problem().exact, measured)


def _lazy_fits(setting: Setting, rng: np.random.Generator, fitting: Fitting) -> _Outcomes:
    """What is drawn depends on q, so each q has a draw of its own."""
    model, n, seed = setting.source, setting.parameters["n"], int(rng.integers(2**63))
    assert not isinstance(model, Dataset)
    head = np.arange(0) if setting.head is None else setting.head
    for q in setting.qs:
        own = np.random.default_rng([seed, int(q)])
        draw = fitted_draw(model, n, q, own, True, head, fitting.fit_intercept, fitting.options)
        measured = _sample_measures(setting, draw.solution, draw.X, draw.y)
        if q == 2:  # the stand-ins are not the model's columns, all of which are used
            counts, variances, _ = model.groups
            measured["nonzeros"] = counts[variances > 0].sum()
        measured |= _population_row(draw.risk, draw.excess_risk, draw.terms)
        yield q, (draw.solution, draw.exact_fit, measured)


def _or_error(
    solve: Callable[[float, Array | None], Solution],
) -> Callable[[float, Array | None], Solution | Exception]:
    def attempt(q: float, start: Array | None) -> Solution | Exception:
        try:
            return solve(q, start)
        except Exception as error:  # one bad fit must not cost the sweep; its row says why
            return error

    return attempt


def _error(setting: Setting, fit: Solution, X: Matrix, y: Array) -> float:
    scores = X @ fit.coef + fit.intercept
    return float(np.mean((1 - np.sign(y * scores)) / 2 if setting.labelled else (scores - y) ** 2))


def _sample_measures(setting: Setting, fit: Solution, X: Matrix, y: Array) -> Row:
    measured = {"value": fit.value, "gap": fit.gap, "n_iter": fit.n_iter}
    measured |= {
        "nonzeros": int(np.count_nonzero(fit.coef)),
        "train_error": _error(setting, fit, X, y),
    }
    if fit.support_vectors is not None:
        measured["support_fraction"] = fit.support_vectors.size / y.size
    return measured


def _population_row(risk: Risk, excess: Risk, terms: Any) -> Row:
    return {
        **({} if terms is None else asdict(terms)),
        "risk": risk,
        "risk_standard_error": risk.standard_error,
        "excess_risk": excess,
    }
